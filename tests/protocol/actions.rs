//! Quick fixes and fix-all, applied as an editor would.

use serde_json::json;

use crate::buffer::{Buffer, CLEAN, POISONED};
use crate::client::Client;

#[test]
fn the_preferred_fix_comes_first_at_both_ends_and_clears_the_error() {
    let mut client = Client::new();
    for end in ["replay", "sum(amounts)"] {
        let mut buffer = Buffer::open(&mut client, "untitled:ends", POISONED);
        let published = buffer.diagnostics(&mut client);
        let actions = buffer.actions(&mut client, end, &["quickfix"]);
        assert!(
            actions.len() > 1 && actions.iter().all(|action| action["kind"] == "quickfix"),
            "{actions:?}"
        );
        assert_eq!(actions[0]["isPreferred"], true);
        assert!(actions[1..].iter().all(|action| action["isPreferred"] != true));
        let mended = &actions[0]["diagnostics"][0];
        assert_eq!(mended["range"]["start"], buffer.range_of(end)["start"]);
        assert!(published.contains(mended), "{mended}");

        let change = &actions[0]["edit"]["documentChanges"][0];
        assert_eq!(change["textDocument"], json!({"uri": buffer.uri, "version": 1}));
        buffer.apply(&mut client, &change["edits"]);
        assert_eq!(buffer.text, POISONED.replace("sum(amounts)", "sum(amounts, order: tree)"));
        assert!(buffer.diagnostics(&mut client).is_empty());
        buffer.close(&mut client);
    }
}

#[test]
fn a_client_without_versioned_edits_gets_plain_ones() {
    let mut client = Client::with(json!({}));
    let mut buffer = Buffer::checked(&mut client, "file:///nowhere/plain edits.lane", POISONED);
    let actions = buffer.actions(&mut client, "replay", &["quickfix"]);
    buffer.apply(&mut client, &actions[0]["edit"]["changes"]["file:///nowhere/plain edits.lane"]);
    assert!(buffer.diagnostics(&mut client).is_empty());
}

#[test]
fn fix_all_mends_every_violation_from_anywhere() {
    let text = format!(
        "{POISONED}\nfunc strict(x Column[Float]) Float {{\n  s := sum(x)\n  exact t := s * 2\n  return s + t\n}}\n"
    );
    let mut client = Client::new();
    for only in ["source", "source.fixAll", "source.fixAll.lane"] {
        let mut buffer = Buffer::open(&mut client, "untitled:all", &text);
        assert_eq!(buffer.codes(&mut client), ["class-violation"; 2]);
        let [action] = &buffer.actions(&mut client, "package", &[only])[..] else {
            panic!("expected one action")
        };
        assert_eq!(action["kind"], "source.fixAll.lane");
        buffer.apply(&mut client, &action["edit"]["documentChanges"][0]["edits"]);
        let mended = text.replace("(amounts)", "(amounts, order: tree)").replace("(x)", "(x, order: oracle)");
        assert_eq!(buffer.text, mended);
        assert!(buffer.diagnostics(&mut client).is_empty());
        buffer.close(&mut client);
    }
}

#[test]
fn only_the_kinds_asked_for_are_offered() {
    let mut client = Client::new();
    let mut buffer = Buffer::checked(&mut client, "untitled:kinds", POISONED);
    for only in ["refactor", "quick", "source.organizeImports"] {
        assert!(buffer.actions(&mut client, "replay", &[only]).is_empty(), "{only}");
    }
    buffer.set_text(&mut client, CLEAN);
    buffer.diagnostics(&mut client);
    assert!(buffer.actions(&mut client, "one", &["quickfix", "source"]).is_empty());
}
