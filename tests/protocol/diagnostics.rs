//! What is published, and when.

use serde_json::json;

use crate::buffer::{Buffer, CLEAN, POISONED, slow_program};
use crate::client::Client;

#[test]
fn a_violation_has_its_chain_and_a_hint_at_the_origin() {
    let mut client = Client::new();
    let buffer = Buffer::open(&mut client, "untitled:chain", POISONED);
    let [error, hint] = &buffer.diagnostics(&mut client)[..] else { panic!("expected two diagnostics") };

    assert_eq!((&error["severity"], &error["code"]), (&json!(1), &json!("class-violation")));
    assert_eq!(error["range"], buffer.range_of("replay"));
    insta::assert_snapshot!(error["message"].as_str().unwrap());
    let links = error["relatedInformation"].as_array().unwrap();
    let starts: Vec<_> = links.iter().map(|link| link["location"]["range"]["start"].clone()).collect();
    let steps_origin_and_escape = ["sum(share)", "/ gross", "sum(amounts)", "+ gross"];
    assert_eq!(starts, steps_origin_and_escape.map(|part| buffer.range_of(part)["start"].clone()));

    assert_eq!(hint["severity"], 4);
    assert_eq!(hint["range"], buffer.range_of("sum"));
    assert_eq!(hint["relatedInformation"][0]["location"]["range"], error["range"]);
}

#[test]
fn every_settled_version_is_published_even_when_nothing_changed() {
    let mut client = Client::new();
    let mut buffer = Buffer::open(&mut client, "untitled:versions", POISONED);
    let first = buffer.diagnostics(&mut client);
    buffer.replace(&mut client, "4096", "4096");
    assert_eq!(buffer.diagnostics(&mut client), first);
    buffer.send_changes(&mut client, json!([]));
    assert_eq!(buffer.diagnostics(&mut client), first);
    buffer.replace(&mut client, "total + gross", "total");
    assert!(buffer.diagnostics(&mut client).is_empty());
}

#[test]
fn a_warning_is_not_an_error_and_an_unused_name_is_faded() {
    let mut client = Client::new();
    let buffer = Buffer::open(&mut client, "untitled:unused", &CLEAN.replace("return one", "return 2"));
    let [warning] = &buffer.diagnostics(&mut client)[..] else { panic!("expected one diagnostic") };
    assert_eq!((&warning["severity"], &warning["tags"]), (&json!(2), &json!([1])));
}

#[test]
fn an_empty_document_has_one_error() {
    let mut client = Client::new();
    assert_eq!(Buffer::open(&mut client, "untitled:empty", "").codes(&mut client).len(), 1);
}

#[test]
fn slow_broken_text_cannot_overtake_the_clean_text_after_it() {
    let mut client = Client::new();
    let mut buffer = Buffer::checked(&mut client, "untitled:overtaken", CLEAN);
    for _ in 0..5 {
        buffer.set_text(&mut client, &slow_program());
        // Once this is answered, the check has started.
        buffer.hover(&mut client, "package");
        buffer.set_text(&mut client, CLEAN);
        assert!(client.settled_diagnostics(&buffer.uri, buffer.version).is_empty());
    }
}

#[test]
fn closing_during_a_check_ends_with_one_empty_list() {
    let mut client = Client::new();
    let buffer = Buffer::open(&mut client, "untitled:closing", &slow_program());
    buffer.hover(&mut client, "package");
    client.notify("textDocument/didClose", json!({"textDocument": {"uri": buffer.uri}}));
    let mut last = client.next_publication(&buffer.uri);
    if last["version"] == 1 {
        last = client.next_publication(&buffer.uri);
    }
    assert_eq!(last, json!({"uri": buffer.uri, "diagnostics": []}));

    // The same work again gives a stray result the time to arrive.
    let other = Buffer::open(&mut client, "untitled:other", &slow_program());
    assert_eq!(other.codes(&mut client), ["class-violation"]);
}

#[test]
fn a_check_that_another_documents_edit_interrupts_starts_again() {
    let mut client = Client::new();
    let slow = Buffer::open(&mut client, "untitled:slow", &slow_program());
    slow.hover(&mut client, "package");
    let quick = Buffer::open(&mut client, "untitled:quick", CLEAN);
    assert!(quick.diagnostics(&mut client).is_empty());
    assert_eq!(slow.codes(&mut client), ["class-violation"]);
}
