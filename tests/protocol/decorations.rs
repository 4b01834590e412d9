//! Tokens, hints, lenses, links and ranges, and what keeps them fresh.

use std::fs;

use serde_json::{Value, json};

use crate::buffer::{Buffer, CLEAN, HEALED, signature};
use crate::client::{Client, each, server_command};
use crate::folder::Folder;

const FREE: &str = "package stats\nfunc total(x Column[Float]) Float { return sum(x) }\n";
const IMPORTER: &str = "\
package report
import \"stats.lane\"
func main() Float {
    gross := stats.total(source(file: \"é.npy\")) + later
    return gross
}
";

fn open_importer(client: &mut Client, text: &str) -> (Folder, Buffer) {
    let folder = Folder::with(&[("stats.lane", FREE)]);
    let buffer = Buffer::checked(client, &folder.uri("main.lane"), text);
    (folder, buffer)
}

#[test]
fn tokens_decode_by_the_legend_after_wide_characters() {
    let mut client = Client::uninitialized();
    let legend = client.initialize(json!({}))["semanticTokensProvider"]["legend"].take();
    let text = "package p\nfunc main() Float {\n    d := source(file: \"😀\") s := sum(d)\n    return s\n}\n";
    let buffer = Buffer::checked(&mut client, "untitled:tokens", text);
    let decode = |tokens: Value| {
        let numbers: Vec<usize> = serde_json::from_value(tokens["data"].clone()).unwrap();
        let mut line = 0;
        let mut column = 0;
        let show = |token: &[usize]| {
            line += token[0];
            column = if token[0] == 0 { column + token[1] } else { token[1] };
            let units: Vec<_> = text.lines().nth(line).unwrap().encode_utf16().collect();
            let modifiers =
                (0..32).filter(|bit| token[4] >> bit & 1 == 1).map(|bit| &legend["tokenModifiers"][bit]);
            let words = [&legend["tokenTypes"][token[3]]].into_iter().chain(modifiers);
            let words: Vec<_> = words.map(|word| word.as_str().unwrap()).collect();
            format!("{} {}", String::from_utf16(&units[column..][..token[2]]).unwrap(), words.join("."))
        };
        numbers.chunks(5).map(show).collect::<Vec<_>>()
    };
    let expected = [
        "p namespace.declaration",
        "main function.declaration",
        "Float type.defaultLibrary",
        "d variable.declaration.exact",
        "source function.defaultLibrary",
        "s variable.declaration.approx",
        "sum function.defaultLibrary",
        "d variable.exact",
        "s variable.approx",
    ];
    assert_eq!(decode(buffer.ask(&mut client, "semanticTokens/full")), expected);
    let params = json!({"textDocument": {"uri": buffer.uri}, "range": buffer.range_of("sum(d)")});
    assert_eq!(decode(client.request("textDocument/semanticTokens/range", params)), expected[6..8]);
}

#[test]
fn hints_follow_an_edit_at_once() {
    let mut client = Client::new();
    let mut buffer = Buffer::checked(&mut client, "untitled:hints", HEALED);
    let hints = buffer.ask(&mut client, "inlayHint");
    assert_eq!(each(&hints, "/label"), ["replay", "healed to replay"]);
    let places = [buffer.range_of("gross")["start"].take(), buffer.range_of("2])")["end"].take()];
    assert_eq!(each(&hints, "/position"), places);

    buffer.replace(&mut client, "replay", "exact");
    assert_eq!(each(&buffer.ask(&mut client, "inlayHint"), "/label"), ["exact", "healed to exact, serial"]);
    buffer.diagnostics(&mut client);
}

#[test]
fn every_lens_carries_a_command_that_works() {
    let cache = tempfile::tempdir().unwrap();
    let mut client = Client::of(server_command().env("XDG_CACHE_HOME", cache.path()));
    client.initialize(json!({}));
    let buffer = Buffer::checked(&mut client, "untitled:a b/../[1]", HEALED);
    let lenses = buffer.ask(&mut client, "codeLens");
    let titles = each(&lenses, "/command/title");
    assert_eq!(titles[..4], ["Run", "Verify", "Lower", "Graph"]);
    assert_eq!(each(&lenses, "/range"), vec![buffer.range_of("func main"); 5]);
    let run =
        |command| client.request("workspace/executeCommand", command)["text"].as_str().unwrap().to_owned();
    let texts: Vec<_> = each(&lenses, "/command").into_iter().map(run).collect();
    assert_eq!(texts[0], "result  replay  6\n");
    assert!(texts[3].contains("digraph"), "{}", texts[3]);
    assert!(texts[4].contains(titles[4].as_str().unwrap()), "{}", texts[4]);
}

#[test]
fn links_lead_to_imports_that_exist_and_to_data() {
    let mut client = Client::new();
    let (folder, buffer) = open_importer(&mut client, &IMPORTER.replace("func", "import \"no.lane\"\nfunc"));
    let links = buffer.ask(&mut client, "documentLink");
    let targets = ["stats.lane", "%C3%A9.npy"].map(|name| folder.uri(name));
    assert_eq!(each(&links, "/target"), targets);
    assert_eq!(each(&links, "/range"), ["stats.lane", "é.npy"].map(|path| buffer.range_of(path)));
}

#[test]
fn a_body_folds_and_a_selection_grows() {
    let mut client = Client::new();
    let buffer = Buffer::checked(&mut client, "untitled:ranges", CLEAN);
    assert_eq!(buffer.ask(&mut client, "foldingRange"), json!([{"startLine": 1, "endLine": 3}]));
    let positions = [buffer.range_of("one")["start"].take(), json!({"line": 99, "character": 0})];
    let params = json!({"textDocument": {"uri": buffer.uri}, "positions": positions});
    let steps = client.request("textDocument/selectionRange", params);
    assert_eq!(each(&steps, "/range"), [buffer.range_of("one"), buffer.range_of(CLEAN)]);
    assert_eq!(steps[0]["parent"]["range"], buffer.range_of("one := 1"));
}

#[test]
fn a_changed_import_is_polled_and_the_refreshes_are_not_awaited() {
    let able = json!({"refreshSupport": true});
    let mut client =
        Client::with(json!({"workspace": {"semanticTokens": able, "inlayHint": able, "codeLens": able}}));
    let (folder, mut buffer) = open_importer(&mut client, IMPORTER);
    // The client sees its own edits, so this one must bring no refresh.
    buffer.replace(&mut client, " + later", "");
    buffer.diagnostics(&mut client);
    for (sum, class) in [("fsum", "exact"), ("sum", "approx")] {
        folder.write("stats.lane", &FREE.replace("sum", sum));
        buffer.diagnostics(&mut client);
        for feature in ["semanticTokens", "inlayHint", "codeLens"] {
            client.take(|message| message["method"] == format!("workspace/{feature}/refresh"));
        }
        assert_eq!(each(&buffer.ask(&mut client, "inlayHint"), "/label"), [class]);
    }
}

#[test]
fn a_watcher_is_registered_and_heard_before_the_next_request() {
    let mut client =
        Client::with(json!({"workspace": {"didChangeWatchedFiles": {"dynamicRegistration": true}}}));
    let request = client.take(|message| message["method"] == "client/registerCapability");
    assert_eq!(request["params"]["registrations"][0]["method"], "workspace/didChangeWatchedFiles");
    client.grant(&request);

    let (folder, buffer) = open_importer(&mut client, &IMPORTER.replace(" + later", ""));
    let changes = json!({"changes": [{"uri": buffer.uri.replace("main.lane", "stats.lane"), "type": 2}]});
    folder.write("stats.lane", &FREE.replace("sum", "fsum"));
    client.notify("workspace/didChangeWatchedFiles", changes.clone());
    assert_eq!(signature(&buffer.hover(&mut client, "gross")), "exact gross Float");
    assert!(buffer.diagnostics(&mut client).is_empty());

    fs::remove_file(folder.path("stats.lane")).unwrap();
    client.notify("workspace/didChangeWatchedFiles", changes);
    assert_eq!(buffer.codes(&mut client), ["bad-import"]);
}
