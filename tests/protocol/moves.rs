//! Imports and data paths follow the files and folders that move.

use serde_json::{Value, json};

use crate::buffer::Buffer;
use crate::client::Client;
use crate::folder::Folder;

const APP: &str = r#"package app
import "./lib/stats.lane"
func main() Float { return stats.total() + sum(table(file: "data/t.csv").x) }
"#;
const STATS: &str = r#"package stats
import "base.lane"
func total() Float { return sum(source(file: "../data/t.csv", column: "x")) }
"#;

fn project() -> (Folder, Client) {
    let folder = Folder::with(&[
        ("app.lane", APP),
        ("lib/stats.lane", STATS),
        ("lib/base.lane", "package base\n"),
        ("data/t.csv", "x\n1\n"),
    ]);
    let client = Client::started_by(json!({"capabilities": {}, "rootUri": folder.uri("")}));
    (folder, client)
}

fn changes(client: &mut Client, folder: &Folder, moves: &[(&str, &str)]) -> Value {
    let files: Vec<_> = moves
        .iter()
        .map(|(old, new)| json!({"oldUri": folder.uri(old), "newUri": folder.uri(new)}))
        .collect();
    client.request("workspace/willRenameFiles", json!({"files": files}))["changes"].take()
}

/// Each new path, after the name of the file that gets it.
fn new_paths(client: &mut Client, folder: &Folder, moves: &[(&str, &str)]) -> Vec<String> {
    let mut paths = Vec::new();
    for (uri, edits) in changes(client, folder, moves).as_object().into_iter().flatten() {
        let name = uri.replace(&folder.uri(""), "");
        let texts = edits.as_array().unwrap().iter().map(|edit| edit["newText"].as_str().unwrap());
        paths.extend(texts.map(|text| format!("{name}: {text}")));
    }
    paths.sort();
    paths
}

#[test]
fn closed_files_follow_each_kind_of_move() {
    let (folder, mut client) = project();
    let mut after = |moves: &[(&str, &str)]| new_paths(&mut client, &folder, moves);
    assert_eq!(after(&[("lib/stats.lane", "lib/é%20%22s%22.lane")]), [r#"app.lane: ./lib/é \"s\".lane"#]);
    assert_eq!(
        after(&[("lib/stats.lane", "stats.lane")]),
        ["app.lane: ./stats.lane", "lib/stats.lane: data/t.csv", "lib/stats.lane: lib/base.lane"]
    );
    assert_eq!(
        after(&[("lib", "src/lib")]),
        ["app.lane: ./src/lib/stats.lane", "lib/stats.lane: ../../data/t.csv"]
    );
    assert_eq!(after(&[("data/t.csv", "u.csv")]), ["app.lane: u.csv", "lib/stats.lane: ../u.csv"]);
    assert_eq!(
        after(&[("app.lane", "new/app.lane"), ("lib", "new/lib")]),
        ["app.lane: ../data/t.csv", "lib/stats.lane: ../../data/t.csv"]
    );
    assert_eq!(after(&[("li", "other")]), [""; 0]);
}

#[test]
fn an_open_buffer_is_edited_as_it_is_now() {
    let (folder, mut client) = project();
    let text = format!("// Not saved.\n{APP}");
    let app = Buffer::checked(&mut client, &folder.uri("app.lane"), &text);
    assert_eq!(
        changes(&mut client, &folder, &[("lib/stats.lane", "lib/sums.lane")]),
        json!({&app.uri: [{"range": app.range_of("./lib/stats.lane"), "newText": "./lib/sums.lane"}]})
    );
}

#[test]
fn a_misplaced_program_keeps_the_paths_that_its_move_mends() {
    let (folder, mut client) = project();
    folder.write("lib/stray.lane", APP);
    assert_eq!(new_paths(&mut client, &folder, &[("lib/stray.lane", "stray.lane")]), [""; 0]);
}

#[cfg(unix)]
#[test]
fn a_path_through_a_link_stays_one() {
    let (folder, mut client) = project();
    std::fs::rename(folder.path("data"), folder.path("store")).unwrap();
    std::os::unix::fs::symlink("store", folder.path("data")).unwrap();
    assert_eq!(
        new_paths(&mut client, &folder, &[("app.lane", "bin/app.lane")]),
        ["app.lane: ../data/t.csv", "app.lane: ../lib/stats.lane"]
    );
}

#[test]
fn a_file_that_cannot_be_edited_is_named_and_the_others_follow() {
    let (folder, mut client) = project();
    std::fs::write(folder.path("old.lane"), [APP.as_bytes(), b"// \xe9\n"].concat()).unwrap();
    assert_eq!(
        new_paths(&mut client, &folder, &[("lib/stats.lane", "lib/sums.lane")]),
        ["app.lane: ./lib/sums.lane"]
    );
    let warning = client.take(|message| message["method"] == "window/showMessage");
    assert!(warning["params"]["message"].as_str().unwrap().contains("old.lane is not UTF-8"), "{warning}");
}
