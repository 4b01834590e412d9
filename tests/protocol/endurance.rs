//! Memory levels off, what it recycles leaves no trace, and no client can stall it.

use std::io::{Read, Write};

use serde_json::json;

use crate::buffer::{Buffer, CLEAN, POISONED, signature};
use crate::client::{Client, framed_message, server_command};
use crate::folder::Folder;

#[test]
fn recycled_files_forget_their_old_paths_and_texts() {
    let folder = Folder::with(&[]);
    let uri = |name: &str| folder.uri(&format!("{name}.lane"));
    let write_library = |name: &str| {
        let text = format!("package {name}\nfunc total(xs Column[Float]) Float {{ return sum(xs) }}\n");
        folder.write(&format!("{name}.lane"), &text);
    };
    let importer = |name: &str| {
        let text = POISONED.replace("sum(amounts)", &format!("{name}.total(amounts)"));
        text.replace("ledger\n", &format!("ledger\nimport \"{name}.lane\"\n"))
    };
    let assert_blames = |client: &mut Client, buffer: &Buffer, name: &str| {
        let violation = buffer.diagnostics(client).into_iter().find(|found| found["severity"] == 1).unwrap();
        let chain = violation["relatedInformation"].as_array().unwrap();
        assert!(chain.iter().any(|step| step["location"]["uri"] == uri(name)), "{violation}");
    };

    let mut client = Client::new();
    write_library("steady");
    let mut steady = Buffer::open(&mut client, &uri("stays"), &importer("steady"));
    assert_blames(&mut client, &steady, "steady");
    // Enough paths for several rounds of recycling, and then the same paths again.
    for round in (0..100).chain(0..100) {
        let name = format!("library{round}");
        write_library(&name);
        let buffer = Buffer::open(&mut client, &uri(&format!("main{round}")), &importer(&name));
        assert_blames(&mut client, &buffer, &name);
        buffer.close(&mut client);
    }
    steady.replace(&mut client, "4096", "4097");
    assert_blames(&mut client, &steady, "steady");
}

#[test]
fn a_client_that_stops_reading_for_a_while_loses_nothing() {
    let mut server = server_command().spawn().unwrap();
    let mut input = server.stdin.take().unwrap();
    let mut send = |message| input.write_all(&framed_message(message)).unwrap();
    send(json!({"id": 0, "method": "initialize", "params": {"capabilities": {}}}));
    // Both the requests and their answers are far more than a pipe holds.
    const REQUESTS: usize = 5000;
    for id in 1..=REQUESTS {
        send(json!({"id": id, "method": "no/suchMethod"}));
    }
    let mut output = server.stdout.take().unwrap();
    let mut answers = String::new();
    while !answers.contains(&format!("\"id\":{REQUESTS}")) {
        let mut chunk = [0; 1 << 16];
        let length = output.read(&mut chunk).unwrap();
        assert_ne!(length, 0, "the server ended");
        answers += &String::from_utf8_lossy(&chunk[..length]);
    }
    drop(input);
    output.read_to_string(&mut answers).unwrap();
    assert_eq!(answers.matches("-32601").count(), REQUESTS);
    assert_eq!(server.wait().unwrap().code(), Some(1));
}

/// Only Linux says how much memory another process holds without a library.
#[cfg(target_os = "linux")]
mod memory {
    use super::*;

    const WARM_UP: usize = 300;
    const ROUNDS: usize = 2000;
    /// What the allocator and a late thread may add.
    const NOISE_KIB: usize = 1500;

    /// The heap and the stacks, without the pages of the binary.
    fn resident_kib(client: &Client) -> usize {
        let status = std::fs::read_to_string(format!("/proc/{}/status", client.process_id())).unwrap();
        let line = status.lines().find_map(|line| line.strip_prefix("RssAnon:")).unwrap();
        line.trim_end_matches("kB").trim().parse().unwrap()
    }

    /// Gives each round a fresh name. It is long, so that keeping even one copy of each is well over the noise.
    fn assert_levels_off(client: &mut Client, mut round: impl FnMut(&mut Client, &str)) {
        let mut names = (0..).map(|number| format!("n{number}{}", "x".repeat(1000)));
        let [warm, later] = [WARM_UP, ROUNDS].map(|rounds| {
            for name in names.by_ref().take(rounds) {
                round(client, &name);
            }
            resident_kib(client)
        });
        assert!(later <= warm + NOISE_KIB, "{warm} KiB grew to {later} KiB in {ROUNDS} rounds");
    }

    /// Each round replaces the text by `template` with its `NAME`s fresh, and asks about the first.
    fn assert_edits_level_off(template: &str, codes: &[&str]) {
        let mut client = Client::new();
        let mut buffer = Buffer::checked(&mut client, "file:///nowhere/edited.lane", CLEAN);
        assert_levels_off(&mut client, |client, name| {
            buffer.set_text(client, &template.replace("NAME", name));
            assert_eq!(buffer.codes(client), codes);
            for request in ["hover", "completion", "definition", "semanticTokens/full"] {
                client.request(&format!("textDocument/{request}"), buffer.at(name));
            }
        });
    }

    #[test]
    fn levels_off_over_fresh_values() {
        assert_edits_level_off(&POISONED.replace("gross", "NAME"), &["class-violation"]);
    }

    #[test]
    fn levels_off_over_fresh_functions() {
        let template =
            "package p\nfunc NAME(x Float) Float { return x }\nfunc main() Float { return NAME(1) }";
        assert_edits_level_off(template, &[]);
    }

    #[test]
    fn levels_off_over_names_that_name_nothing() {
        let template = "package p\nfunc main() Float { return NAME + NAME_call(1) }";
        assert_edits_level_off(template, &["unknown-name", "unknown-name"]);
    }

    #[test]
    fn levels_off_over_fresh_imports() {
        let template = CLEAN.replace("clean\n", "clean\nimport \"NAME.lane\"\n");
        assert_edits_level_off(&template, &["bad-import"]);
    }

    #[test]
    fn levels_off_over_opening_and_closing() {
        for uri in ["file:///nowhere/NAME/a.lane", "untitled:NAME"] {
            assert_levels_off(&mut Client::new(), |client, name| {
                let buffer = Buffer::open(client, &uri.replace("NAME", name), &CLEAN.replace("one", name));
                assert!(buffer.diagnostics(client).is_empty());
                assert_eq!(signature(&buffer.hover(client, name)), format!("exact {name} Float"));
                // The workspace's index has a database of its own.
                let symbols = client.request("workspace/symbol", json!({"query": "main"}));
                assert_eq!(symbols.as_array().unwrap().len(), 1);
                buffer.close(client);
            });
        }
    }
}
