//! Incremental sync, position encodings and URI spellings.

use serde_json::json;

use crate::buffer::{Buffer, CLEAN, POISONED, signature};
use crate::client::Client;

#[test]
fn positions_count_in_the_negotiated_encoding_after_any_line_end() {
    let widths: [fn(char) -> usize; 3] = [char::len_utf8, char::len_utf16, |_| 1];
    for (encoding, width) in ["utf-8", "utf-16", "utf-32"].into_iter().zip(widths) {
        let mut client = Client::uninitialized();
        let offered = json!({"general": {"positionEncodings": ["utf-7", encoding, "utf-16"]}});
        assert_eq!(client.initialize(offered)["positionEncoding"], encoding);

        for line_end in ["\n", "\r\n", "\r"] {
            let text = "\u{feff}package p // é\n\nfunc main() Float {\n\
                        x := source(file: \"合計😀.npy\") y := x + missing\nreturn y }\n";
            let mut buffer = Buffer::open(&mut client, "untitled:wide", &text.replace('\n', line_end));
            buffer.width = width;
            assert_eq!(buffer.diagnostics(&mut client)[0]["range"], buffer.range_of("missing"), "{encoding}");

            buffer.replace(&mut client, "missing", "x");
            assert!(buffer.diagnostics(&mut client).iter().all(|found| found["severity"] != 1));
            assert_eq!(buffer.hover(&mut client, "y :=")["range"]["start"], buffer.range_of("y :=")["start"]);
            buffer.close(&mut client);
        }
    }
}

#[test]
fn uris_come_back_in_the_clients_spelling() {
    let mut client = Client::new();
    for uri in [
        "file:///nowhere/raw space/día.lane",
        "file:///nowhere/escaped%20space/d%c3%ada.lane",
        "file:///nowhere/[raw].lane",
        "file:///c%3A/nowhere/drive.lane",
        "file://localhost/nowhere/./host.lane",
        "file:/nowhere/one-slash.lane",
        "file:///nowhere/no-extension",
        "file://",
        "untitled:Untitled-1",
        "git:/nowhere/old.lane?{\"ref\":\"HEAD\"}",
    ] {
        let buffer = Buffer::open(&mut client, uri, POISONED);
        let diagnostics = buffer.diagnostics(&mut client);
        assert_eq!(diagnostics[0]["relatedInformation"][0]["location"]["uri"], uri);
        let actions = buffer.actions(&mut client, "replay", &[]);
        assert_eq!(actions[0]["edit"]["documentChanges"][0]["textDocument"]["uri"], uri);
        buffer.close(&mut client);
    }
}

#[test]
fn two_buffers_of_one_path_keep_their_own_texts() {
    let mut client = Client::new();
    let first = Buffer::open(&mut client, "file:///nowhere/a b.lane", CLEAN);
    assert!(first.diagnostics(&mut client).is_empty());
    let second = Buffer::open(&mut client, "file:///nowhere/a%20b.lane", POISONED);
    assert_eq!(second.codes(&mut client), ["class-violation"]);
    assert_eq!(signature(&first.hover(&mut client, "one")), "exact one Float");
    first.close(&mut client);
    assert_eq!(signature(&second.hover(&mut client, "gross")), "approx gross Float");
}

#[test]
fn opening_again_replaces_the_text() {
    let mut client = Client::new();
    assert!(Buffer::open(&mut client, "untitled:twice", CLEAN).diagnostics(&mut client).is_empty());
    let again = Buffer::open(&mut client, "untitled:twice", POISONED);
    assert_eq!(again.codes(&mut client), ["class-violation"]);
    again.close(&mut client);
}

#[test]
fn texts_at_and_past_the_limits_get_their_verdicts() {
    let nested = |depth| CLEAN.replace('1', &format!("{}1{}", "abs(".repeat(depth), ")".repeat(depth)));
    let mut client = Client::new();
    let mut buffer = Buffer::open(&mut client, "untitled:limits", &nested(250));
    assert!(buffer.diagnostics(&mut client).is_empty());
    buffer.set_text(&mut client, &nested(100_000));
    assert_eq!(buffer.codes(&mut client), ["limit-exceeded"]);

    // The server keeps up with the edits to a text that is too large to check.
    buffer.set_text(&mut client, &format!("{CLEAN}//{}\n", "x".repeat(17 << 20)));
    assert_eq!(buffer.codes(&mut client), ["limit-exceeded"]);
    let comment = json!({"start": {"line": 5, "character": 0}, "end": {"line": 6, "character": 0}});
    buffer.send_changes(&mut client, json!([{"range": comment, "text": ""}]));
    assert!(buffer.diagnostics(&mut client).is_empty());
}
