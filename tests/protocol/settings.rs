//! Settings, at the start and as they change.

use serde_json::{Value, json};

use crate::buffer::{Buffer, HEALED, POISONED};
use crate::client::{Client, each};

/// A warning with an origin, and one without.
const WARNED: &str = "package p\nfunc main() Float {\nidle := 1\ns := sum([1, 2])\nreturn floor(s)\n}\n";

fn started(options: Value) -> Client {
    let capabilities = json!({"workspace": {"inlayHint": {"refreshSupport": true}}});
    Client::started_by(json!({"capabilities": capabilities, "initializationOptions": options}))
}

fn change(client: &mut Client, settings: Value) {
    client.notify("workspace/didChangeConfiguration", json!({"settings": settings}));
}

fn severities(client: &mut Client, buffer: &Buffer) -> Vec<Value> {
    each(&buffer.diagnostics(client).into(), "/severity")
}

#[test]
fn a_change_is_laid_over_the_initial_options() {
    let mut client = started(json!({"codeLens": false}));
    let buffer = Buffer::checked(&mut client, "untitled:a", HEALED);
    for (settings, labels) in [
        (json!({"lane": {"inlayHints": {"classes": false}}}), &["healed to replay"][..]),
        (json!({"inlayHints.kernels": false}), &["replay"]),
        (json!({"lane": {"server": {"path": "lane"}, "warnings": []}}), &["replay", "healed to replay"]),
    ] {
        change(&mut client, settings);
        change(&mut client, Value::Null);
        client.take(|message| message["method"] == "workspace/inlayHint/refresh");
        assert_eq!(each(&buffer.ask(&mut client, "inlayHint"), "/label"), labels);
        assert_eq!(buffer.ask(&mut client, "codeLens"), json!([]));
    }
}

#[test]
fn warnings_take_their_levels_and_a_hidden_one_takes_its_origin_along() {
    let mut client = started(json!({"lane": {"warnings": {"unused-binding": "error"}}}));
    let buffer = Buffer::open(&mut client, "untitled:a", WARNED);
    assert_eq!(severities(&mut client, &buffer), [1, 2, 4]);
    change(&mut client, json!({"warnings": {"unstable-decision": "off"}}));
    assert_eq!(severities(&mut client, &buffer), [2]);
    change(&mut client, json!({"warnings": {"unused-binding": "hint"}, "originHints": false}));
    assert_eq!(severities(&mut client, &buffer), [4, 2]);
}

#[test]
fn bad_settings_are_reported_once_and_the_good_ones_apply() {
    let warnings = json!({"class-violation": "off", "unused-binding": "loud"});
    let options = json!({"codeLens": "no", "codelens": true, "inlayHints": 3, "originHints": false, "warnings": warnings});
    let mut client = started(options.clone());
    change(&mut client, options);
    let message =
        client.take(|message| message["method"] == "window/showMessage")["params"]["message"].take();
    insta::assert_snapshot!(message.as_str().unwrap());
    let buffer = Buffer::open(&mut client, "untitled:a", POISONED);
    assert_eq!(severities(&mut client, &buffer), [1]);
}
