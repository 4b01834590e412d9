//! Requests are never stale, and each is answered exactly once.

use serde_json::json;

use crate::buffer::{Buffer, CLEAN, POISONED, signature, slow_program};
use crate::client::{CANCELLED, Client};

#[test]
fn hover_gives_the_class_and_the_range_of_the_name() {
    let mut client = Client::new();
    let buffer = Buffer::checked(&mut client, "untitled:hover", POISONED);
    let hover = buffer.hover(&mut client, "hare :=");
    assert_eq!(signature(&hover), "approx share Column[Float]");
    assert_eq!(hover["contents"]["kind"], "markdown");
    assert_eq!(hover["range"], buffer.range_of("share"));
}

#[test]
fn a_hover_after_a_burst_of_edits_sees_the_last() {
    let mut client = Client::new();
    let mut buffer = Buffer::open(&mut client, "untitled:burst", &CLEAN.replace("one :=", "v0 :="));
    for edit in 1..=200 {
        buffer.replace(&mut client, &format!("v{}", edit - 1), &format!("v{edit}"));
    }
    assert_eq!(signature(&buffer.hover(&mut client, "v200")), "exact v200 Float");
    client.settled_diagnostics(&buffer.uri, buffer.version);
}

#[test]
fn a_hover_between_edits_never_sees_another_version() {
    let mut client = Client::new();
    let mut buffer = Buffer::open(&mut client, "untitled:between", &CLEAN.replace("one :=", "v0 :="));
    let ids: Vec<_> = (1..=100)
        .map(|edit| {
            buffer.replace(&mut client, &format!("v{}", edit - 1), &format!("v{edit}"));
            (edit, client.send_request("textDocument/hover", buffer.at(&format!("v{edit}"))))
        })
        .collect();
    for (edit, id) in ids {
        assert_eq!(signature(&client.response(&id).unwrap()), format!("exact v{edit} Float"));
    }
    client.settled_diagnostics(&buffer.uri, buffer.version);
}

#[test]
fn a_slow_request_survives_edits_to_another_document() {
    let mut client = Client::new();
    let slow = Buffer::open(&mut client, "untitled:slow", &slow_program());
    let id = client.send_request("textDocument/hover", slow.at("x Float) Float { return f14"));
    let mut other = Buffer::checked(&mut client, "untitled:other", CLEAN);
    other.replace(&mut client, "1", "2");
    other.diagnostics(&mut client);
    assert_eq!(signature(&client.response(&id).unwrap()), "exact x Float");
    slow.diagnostics(&mut client);
}

#[test]
fn a_slow_request_is_answered_from_the_text_that_it_was_sent_for() {
    let mut client = Client::new();
    let mut buffer = Buffer::open(&mut client, "untitled:slow", &slow_program());
    let id = client.send_request("textDocument/hover", buffer.at("x Float) Float { return f14"));
    buffer.set_text(&mut client, CLEAN);
    assert_eq!(signature(&client.response(&id).unwrap()), "exact x Float");
    client.settled_diagnostics(&buffer.uri, buffer.version);
}

#[test]
fn cancelled_requests_are_answered_once() {
    let mut client = Client::new();
    let buffer = Buffer::open(&mut client, "untitled:cancelled", &slow_program());
    let params = buffer.at("x Float) Float { return f14");
    let mut ids = Vec::new();
    for _ in 0..50 {
        ids.push(client.send_request("textDocument/hover", params.clone()));
        client.notify("$/cancelRequest", json!({"id": ids.last()}));
    }
    let codes: Vec<_> = ids.iter().filter_map(|id| client.response(id).err()).collect();
    assert!(!codes.is_empty() && codes.iter().all(|&code| code == CANCELLED), "{codes:?}");

    assert_eq!(signature(&client.request("textDocument/hover", params)), "exact x Float");
    assert_eq!(buffer.codes(&mut client), ["class-violation"]);
}
