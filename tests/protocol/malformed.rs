//! Bad messages get an error or a repair, and the server carries on.

use serde_json::{Value, json};

use crate::buffer::{Buffer, CLEAN, signature};
use crate::client::{Client, INVALID_PARAMS, frame};

#[test]
fn what_is_not_a_message_is_refused() {
    let mut client = Client::new();
    let deep = "[".repeat(100_000);
    for (bytes, id, code) in [
        (frame(b"{\"jsonrpc\": "), Value::Null, -32700),
        (frame(b""), Value::Null, -32700),
        (frame(b"\xff\xfe"), Value::Null, -32700),
        (frame(deep.as_bytes()), Value::Null, -32700),
        (b"Content-Length: many\r\n\r\n".to_vec(), Value::Null, -32700),
        (frame(b"[]"), Value::Null, -32600),
        (frame(br#"{"jsonrpc": "2.0", "id": "a"}"#), json!("a"), -32600),
        (frame(br#"{"jsonrpc": "1.0", "id": "b", "method": "textDocument/hover"}"#), json!("b"), -32600),
        (frame(br#"{"jsonrpc": "2.0", "id": "c", "method": 7}"#), json!("c"), -32600),
    ] {
        client.send_bytes(&bytes);
        assert_eq!(client.response(&id), Err(code), "{}", String::from_utf8_lossy(&bytes));
    }
    let buffer = Buffer::open(&mut client, "untitled:after", CLEAN);
    assert!(buffer.diagnostics(&mut client).is_empty());
}

#[test]
fn unknown_requests_are_answered_and_the_rest_is_ignored() {
    let mut client = Client::new();
    client.notify("lane/unheard", json!({}));
    client.notify("textDocument/didOpen", json!({"textDocument": 3}));
    client.notify("$/cancelRequest", json!({"id": 99}));
    client.send_bytes(&frame(br#"{"jsonrpc": "2.0", "id": 99, "result": null}"#));
    assert_eq!(client.try_request("lane/unheard", json!({})), Err(-32601));
    assert_eq!(client.try_request("$/unheard", json!({})), Err(-32601));
    assert_eq!(client.try_request("textDocument/hover", json!({})), Err(INVALID_PARAMS));
}

#[test]
fn broken_characters_keep_their_width() {
    for (encoding, broken, width) in [("utf-16", &br"\ud83d"[..], 1), ("utf-8", b"\xe2\x82", 2)] {
        let mut client = Client::with(json!({"general": {"positionEncodings": [encoding]}}));
        let mut buffer = Buffer::checked(&mut client, "untitled:broken", CLEAN);

        let change = br#"{"jsonrpc": "2.0", "method": "textDocument/didChange", "params": {
            "textDocument": {"uri": "untitled:broken", "version": 2},
            "contentChanges": [{"text": "package p\nfunc main() Float {\n//"#;
        client.send_bytes(&frame(&[change, broken, br#"one := 1\nreturn one }"}]}}"#].concat()));
        buffer.version = 2;
        assert_eq!(buffer.codes(&mut client).len(), 1, "`one` is bound only in a comment");

        let after = json!({"line": 2, "character": 2 + width});
        buffer.send_changes(&mut client, json!([{"range": {"start": after, "end": after}, "text": "\n"}]));
        assert!(buffer.diagnostics(&mut client).is_empty(), "{encoding}");
    }
}

#[test]
fn positions_outside_the_text_are_clamped() {
    let mut client = Client::new();
    let mut buffer = Buffer::checked(&mut client, "untitled:clamped", CLEAN);

    let line = json!({"start": {"line": 2, "character": -1}, "end": {"line": 2, "character": f64::MAX}});
    let end = json!({"start": {"line": 900, "character": 0}, "end": {"line": 1u64 << 53, "character": 5}});
    let changes = json!([{"range": line, "text": "approx one := [1, 2]"}, {"range": end, "text": "// end"}]);
    buffer.text = CLEAN.replace("    one := 1", "approx one := [1, 2]") + "// end";
    buffer.send_changes(&mut client, changes);
    assert!(buffer.diagnostics(&mut client).iter().all(|found| found["severity"] != 1));
    assert!(signature(&buffer.hover(&mut client, "one")).ends_with("one Column[Float]"));

    let beyond = json!({"textDocument": {"uri": buffer.uri}, "position": {"line": 900, "character": 900}});
    assert_eq!(client.request("textDocument/hover", beyond), Value::Null);
}

#[test]
fn a_document_that_is_not_open_has_nothing() {
    let mut client = Client::new();
    let mut buffer = Buffer::checked(&mut client, "untitled:gone", CLEAN);
    buffer.close(&mut client);

    buffer.replace(&mut client, "1", "2");
    client.notify("textDocument/didClose", json!({"textDocument": {"uri": buffer.uri}}));
    assert_eq!(buffer.hover(&mut client, "one"), Value::Null);
    assert!(buffer.actions(&mut client, "one", &[]).is_empty());
}
