//! A rename updates every importer as the editor will load it, or is refused with the name of the file in the way.

use std::fs;

use insta::assert_snapshot;
use serde_json::{Value, json};

use crate::buffer::Buffer;
use crate::client::{Client, FAILED};
use crate::folder::Folder;

const STATS: &str = "package stats\nfunc total(rows Float) Record[low Float] { return {low: rows} }\n";

fn importer(path: &str) -> String {
    format!("package app\nimport \"{path}\"\nfunc main() Float {{ return stats.total(rows: 1).low }}\n")
}

/// A client whose workspace is `root`, with `STATS` open as `name`.
fn editing(folder: &Folder, root: Option<&str>, name: &str) -> (Client, Buffer) {
    let root = root.map(|root| folder.uri(root));
    let mut client = Client::started_by(json!({"capabilities": {}, "rootUri": root}));
    let buffer = Buffer::checked(&mut client, &folder.uri(name), STATS);
    (client, buffer)
}

/// The edits by URI, or the message of the refusal.
fn rename(client: &mut Client, buffer: &Buffer, old: &str) -> Result<Value, String> {
    let mut params = buffer.at(old);
    params["newName"] = "fresh".into();
    let id = client.send_request("textDocument/rename", params);
    let mut response = client.take(|message| message["id"] == id);
    if response.get("result").is_some() {
        return Ok(response["result"]["changes"].take());
    }
    assert_eq!(response["error"]["code"], FAILED);
    Err(response["error"]["message"].as_str().unwrap().to_owned())
}

/// The message with `DIR/` in place of the scratch folder, whose name changes with each run.
fn without_folder(folder: &Folder, message: &str) -> String {
    message.replace(&folder.path("").display().to_string(), "DIR/")
}

/// The files that renaming `total` edits, named from the folder.
fn edited(folder: &Folder, root: Option<&str>, name: &str) -> Vec<String> {
    let (mut client, buffer) = editing(folder, root, name);
    let changes = rename(&mut client, &buffer, "total").unwrap();
    let mut names: Vec<_> =
        changes.as_object().unwrap().keys().map(|uri| uri.replace(&folder.uri(""), "")).collect();
    names.sort();
    names
}

#[test]
fn places_in_a_closed_file_are_those_of_the_text_that_an_editor_loads() {
    let widths: [fn(char) -> usize; 3] = [char::len_utf8, char::len_utf16, |_| 1];
    for (encoding, width) in ["utf-8", "utf-16", "utf-32"].into_iter().zip(widths) {
        let folder = Folder::with(&[("é😀.lane", STATS)]);
        let capabilities = json!({"general": {"positionEncodings": [encoding]}});
        let mut client = Client::started_by(json!({"capabilities": capabilities, "rootUri": folder.uri("")}));
        let stats = Buffer::checked(&mut client, &folder.uri("é😀.lane"), STATS);
        for line_end in [" ", "\n", "\r\n", "\r"] {
            let text = importer("é😀.lane").replace('\n', line_end);
            folder.write("app.lane", &format!("\u{feff}{text}"));
            let loaded = Buffer { uri: folder.uri("app.lane"), text, version: 0, width };

            let changes = rename(&mut client, &stats, "total").unwrap();
            assert_eq!(
                changes[&loaded.uri],
                json!([{"range": loaded.range_of("total"), "newText": "fresh"}])
            );
            let symbols = client.request("workspace/symbol", json!({"query": "main"}));
            assert_eq!(symbols[0]["location"]["range"], loaded.range_of("main"), "{encoding}, {line_end:?}");
        }
    }
}

#[test]
fn neovim_gets_no_edit_for_lines_that_it_does_not_count() {
    let folder = Folder::with(&[("app.lane", &importer("stats.lane").replace('\n', "\r"))]);
    let mut client = Client::started_by(json!({"capabilities": {}, "clientInfo": {"name": "Neovim"}}));
    let stats = Buffer::checked(&mut client, &folder.uri("stats.lane"), STATS);
    let refusal = rename(&mut client, &stats, "total").unwrap_err();
    assert_snapshot!(without_folder(&folder, &refusal), @"DIR/app.lane has a line that ends in a lone CR, which this editor does not count. Save it with LF or CRLF first.");
}

#[test]
fn importers_are_found_in_the_places_that_other_searches_skip() {
    let names = [".hidden/a.lane", "ignored/a.lane", "node_modules/a.lane", "target/a.lane"];
    let folder = Folder::with(&[(".gitignore", "ignored"), (".ignore", "ignored")]);
    for name in names {
        folder.write(name, &importer("../stats.lane"));
    }
    let mut expected = [&names[..], &["stats.lane"]].concat();
    expected.sort();
    assert_eq!(edited(&folder, Some(""), "stats.lane"), expected);
}

#[test]
fn without_a_workspace_importers_are_found_above_below_and_across_the_repository() {
    let folder = Folder::with(&[
        ("above.lane", &importer("lib/stats.lane")),
        ("lib/tests/below.lane", &importer("../stats.lane")),
    ]);
    assert_eq!(
        edited(&folder, None, "lib/stats.lane"),
        ["above.lane", "lib/stats.lane", "lib/tests/below.lane"]
    );

    folder.write(".git/HEAD", "");
    folder.write("app/across.lane", &importer("../lib/stats.lane"));
    assert!(edited(&folder, None, "lib/stats.lane").contains(&"app/across.lane".to_owned()));
}

#[test]
#[cfg(unix)]
fn importers_are_found_through_links_and_keep_the_spelling_of_the_workspace() {
    let folder = Folder::with(&[
        ("real/stats.lane", STATS),
        ("real/deep/app.lane", &importer("../stats.lane")),
        ("outside/file.lane", &importer("../real/stats.lane")),
        ("shared/app.lane", &importer("../real/stats.lane")),
    ]);
    for (link, target) in [
        ("link", "real"),
        ("real/file.lane", "outside/file.lane"),
        ("real/shared", "shared"),
        ("real/circle", "real"),
        ("real/dangling.lane", "nowhere"),
    ] {
        std::os::unix::fs::symlink(folder.path(target), folder.path(link)).unwrap();
    }
    assert_eq!(
        edited(&folder, Some("link"), "link/stats.lane"),
        ["link/deep/app.lane", "link/stats.lane", "outside/file.lane", "shared/app.lane"]
    );

    let (mut client, _first) = editing(&folder, Some("link"), "link/stats.lane");
    let second = Buffer::checked(&mut client, &folder.uri("real/stats.lane"), STATS);
    let refusal = rename(&mut client, &second, "total").unwrap_err();
    assert_snapshot!(without_folder(&folder, &refusal), @"DIR/real/stats.lane is open under two paths, and its importers see the other buffer. Rename it there.");
}

#[test]
fn an_error_that_hides_a_use_in_an_importer_refuses_the_rename() {
    let folder = Folder::with(&[]);
    let (mut client, stats) = editing(&folder, Some(""), "stats.lane");
    let mut refusals = String::new();
    for (sound, broken, hidden) in [
        ("return ", "return 1 ? ", &["stats", "total", "rows", "low"][..]),
        ("return ", "return \"", &["stats", "total", "rows", "low"]),
        ("func main() Float {", "", &["stats", "total", "rows", "low"]),
        ("\"stats.lane\"", "stats.lane", &["stats", "total", "rows", "low"]),
        ("import", "imprt", &["stats", "total", "rows", "low"]),
        ("stats.total", "stats total", &["stats", "total", "rows"]),
        ("total(", "total ", &["total", "rows"]),
        ("rows:", "rows", &["rows"]),
        ("total(", "totl(", &["low"]),
    ] {
        folder.write("app.lane", &importer("stats.lane").replace(sound, broken));
        for name in hidden {
            let refusal = rename(&mut client, &stats, name).expect_err(&format!("{name} with {broken:?}"));
            refusals += &format!("{sound:?} as {broken:?}: {refusal}\n");
        }
    }
    assert_snapshot!(refusals);
}

#[test]
fn an_error_that_hides_no_use_does_not() {
    let broken = "func other() Float {\n    subtotal := 1 ? 2 // total\n    return subtotal\n}\n";
    let folder = Folder::with(&[
        ("app.lane", &(importer("stats.lane") + broken)),
        ("unrelated.lane", "package u\nimport \"gone.lane\"\nfunc f() Float { return 1 ? total(1) }"),
    ]);
    assert_eq!(edited(&folder, Some(""), "stats.lane"), ["app.lane", "stats.lane"]);
}

#[test]
fn an_importer_that_cannot_be_read_as_text_refuses_the_rename() {
    let text = importer("stats.lane");
    let latin_1 = [b"// caf\xe9\n", text.as_bytes()].concat();
    let utf_16 = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let too_large = [text.as_bytes(), &vec![b' '; lanekeeper_analysis::MAX_SOURCE_BYTES]].concat();
    let mut refusals = String::new();
    for (kind, bytes) in [("Latin-1", latin_1), ("UTF-16", utf_16), ("too large", too_large)] {
        let folder = Folder::with(&[]);
        fs::write(folder.path("app.lane"), bytes).unwrap();
        let (mut client, stats) = editing(&folder, Some(""), "stats.lane");
        let refusal = rename(&mut client, &stats, "total").unwrap_err();
        refusals += &format!("{kind}: {}\n", without_folder(&folder, &refusal));
    }
    assert_snapshot!(refusals);
}

#[test]
fn a_limit_refuses_the_rename_in_the_workspace_and_warns_in_a_skipped_folder() {
    let folder = Folder::with(&[("node_modules/huge.lane", "")]);
    let huge = folder.path("node_modules/huge.lane");
    fs::File::create(&huge).unwrap().set_len(65 << 20).unwrap();
    let (mut client, stats) = editing(&folder, Some(""), "stats.lane");
    assert!(rename(&mut client, &stats, "total").is_ok());
    let warning = client.take(|message| message["method"] == "window/showMessage");
    let warning = without_folder(&folder, warning["params"]["message"].as_str().unwrap());
    assert_snapshot!(warning, @"The rename may have missed an importer: the search stopped in DIR/node_modules, after 200,000 files and folders, or 64 MiB of `.lane` files.");

    fs::rename(huge, folder.path("huge.lane")).unwrap();
    let refusal = rename(&mut client, &stats, "total").unwrap_err();
    assert_snapshot!(refusal, @"The workspace has over 200,000 files and folders, or 64 MiB of `.lane` files, so some uses might be missed. Open a smaller folder.");
}
