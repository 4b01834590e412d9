//! Imports read open buffers before the disk, and importers follow their imports.

use serde_json::json;

use crate::buffer::{Buffer, CLEAN};
use crate::client::Client;
use crate::folder::Folder;

const FREE: &str = "package stats\nfunc total(x Column[Float]) Float {\n    return sum(x)\n}\n";
const PINNED: &str =
    "package stats\nfunc total(x Column[Float]) Float {\n    return sum(x, order: tree)\n}\n";
const MAIN: &str = "\
package report
import \"stats.lane\"
func main() Float {
    gross := stats.total(indices(count: 4096))
    replay net := gross * 0.8
    return net + gross
}
";

#[test]
fn an_importer_is_published_again_when_its_import_opens_changes_or_closes() {
    let folder = Folder::with(&[("stats.lane", FREE)]);
    let mut client = Client::new();
    // The strict client fails if this one is published again.
    Buffer::checked(&mut client, &folder.uri("bystander.lane"), CLEAN);
    let main = Buffer::open(&mut client, &folder.uri("main.lane"), MAIN);
    assert_eq!(main.codes(&mut client), ["class-violation"]);

    let mut stats = Buffer::open(&mut client, &folder.uri("stats.lane"), PINNED);
    assert!(stats.diagnostics(&mut client).is_empty());
    assert!(main.diagnostics(&mut client).is_empty());

    stats.replace(&mut client, "func total", "func renamed");
    assert!(stats.diagnostics(&mut client).is_empty());
    assert_eq!(main.diagnostics(&mut client)[0]["range"]["start"]["line"], 3);

    stats.close(&mut client);
    assert_eq!(main.codes(&mut client), ["class-violation"]);
}

#[test]
fn a_never_saved_import_counts_through_other_imports() {
    let middle =
        "package middle\nimport \"stats.lane\"\nfunc twice(x Float) Float { return 2 * stats.total(x) }\n";
    let folder = Folder::with(&[("middle.lane", middle)]);
    let mut client = Client::new();
    let text = "package top\nimport \"middle.lane\"\nfunc main() Float { return middle.twice(1) }\n";
    let top = Buffer::open(&mut client, &folder.uri("top.lane"), text);
    let missing = top.diagnostics(&mut client);
    assert_eq!(missing[0]["range"]["start"]["line"], 1, "the import's error is shown at the import");

    let stats = Buffer::checked(&mut client, &folder.uri("stats.lane"), FREE);
    assert!(top.diagnostics(&mut client).is_empty());
    stats.close(&mut client);
    assert_eq!(top.diagnostics(&mut client), missing);
}

#[test]
fn chains_and_fixes_reach_into_an_import() {
    let folder = Folder::with(&[("stats.lane", FREE)]);
    let mut client = Client::new();
    let main = Buffer::open(&mut client, &folder.uri("main.lane"), MAIN);
    let diagnostics = main.diagnostics(&mut client);
    let origin = json!({
        "uri": folder.uri("stats.lane"),
        "range": {"start": {"line": 2, "character": 11}, "end": {"line": 2, "character": 14}},
    });
    let links = diagnostics[0]["relatedInformation"].as_array().unwrap();
    assert!(links.iter().any(|link| link["location"] == origin), "{links:#?}");

    let actions = main.actions(&mut client, "replay", &[]);
    let edited = &actions[0]["edit"]["documentChanges"][0]["textDocument"];
    assert_eq!(*edited, json!({"uri": folder.uri("stats.lane"), "version": null}));
}

#[test]
fn a_change_on_disk_that_one_importer_finds_reaches_the_others() {
    let folder = Folder::with(&[("stats.lane", FREE)]);
    let mut client = Client::new();
    let [mut edited, idle] = ["edited.lane", "idle.lane"].map(|name| {
        let buffer = Buffer::open(&mut client, &folder.uri(name), MAIN);
        assert_eq!(buffer.codes(&mut client), ["class-violation"]);
        buffer
    });
    folder.write("stats.lane", PINNED);
    edited.replace(&mut client, "0.8", "0.9");
    assert!(edited.diagnostics(&mut client).is_empty());
    assert!(idle.diagnostics(&mut client).is_empty());
}
