//! The server uses only what a client has declared, and ignores what it does not know.

use serde_json::{Value, json};

use crate::buffer::{Buffer, CLEAN, POISONED, signature};
use crate::client::{Client, each, framed_message};

fn declaring_only(capabilities: Value) -> Client {
    Client::started_by(json!({"capabilities": capabilities}))
}

#[test]
fn a_client_that_declares_nothing_is_offered_no_options() {
    let mut client = Client::uninitialized();
    let offered = client.request("initialize", json!({"capabilities": {}}))["capabilities"].take();
    assert_eq!(offered["codeActionProvider"], true);
    assert_eq!(offered["renameProvider"], true);

    let offered =
        Client::uninitialized().initialize(json!({"textDocument": {"rename": {"prepareSupport": true}}}));
    assert_eq!(offered["renameProvider"], json!({"prepareProvider": true}));
}

#[test]
fn diagnostics_have_no_chain_or_tag_unless_declared() {
    let mut client = declaring_only(json!({}));
    let text = POISONED.replace("    return", "    idle := 1\n    return");
    let diagnostics = Buffer::open(&mut client, "untitled:bare", &text).diagnostics(&mut client);
    assert_eq!(diagnostics.len(), 3);
    for diagnostic in diagnostics {
        assert!(diagnostic.get("relatedInformation").is_none(), "{diagnostic}");
        assert!(diagnostic.get("tags").is_none(), "{diagnostic}");
    }
}

#[test]
fn markdown_goes_only_where_it_was_declared() {
    let formats = json!(["markdown"]);
    let declarations = [
        json!({}),
        json!({"hover": {"contentFormat": formats}}),
        json!({"completion": {"completionItem": {"documentationFormat": formats}}}),
        json!({"signatureHelp": {"signatureInformation": {"documentationFormat": formats}}}),
    ];
    for (index, declared) in declarations.into_iter().enumerate() {
        let mut client = declaring_only(json!({"textDocument": declared}));
        let buffer = Buffer::checked(&mut client, "untitled:markup", POISONED);
        let hover = buffer.hover(&mut client, "gross")["contents"].take();
        let list = client.request("textDocument/completion", buffer.at("um(amounts)"));
        let sum = list["items"].as_array().unwrap().iter().find(|item| item["label"] == "sum").unwrap();
        let help = client.request("textDocument/signatureHelp", buffer.at("amounts)"));
        let texts = [&hover, &sum["documentation"], &help["signatures"][0]["documentation"]];
        assert_eq!(texts.map(|text| text["kind"] == "markdown"), [index == 1, index == 2, index == 3]);
        if index == 0 {
            assert!(
                hover["value"].as_str().unwrap().starts_with("approx gross Float\n\napprox: "),
                "{hover}"
            );
            assert!(texts[1].is_string() && texts[2].is_string());
        }
    }
}

#[test]
fn later_kinds_of_completion_need_a_declaration() {
    for (declared, kind) in [(json!({}), 12), (json!({"completionItemKind": {"valueSet": [20]}}), 20)] {
        let mut client = declaring_only(json!({"textDocument": {"completion": declared}}));
        let text = POISONED.replace("sum(amounts)", "sum(amounts, order: tree)");
        let buffer = Buffer::checked(&mut client, "untitled:kinds", &text);
        let list = client.request("textDocument/completion", buffer.at("tree"));
        assert_eq!(each(&list["items"], "/kind"), [kind; 3]);
    }
}

#[test]
fn no_parameter_is_marked_where_none_matches() {
    for per_signature in [false, true] {
        let information = json!({"activeParameterSupport": per_signature});
        let mut client =
            Client::with(json!({"textDocument": {"signatureHelp": {"signatureInformation": information}}}));
        let text = "package p\nfunc f(a Float) Float { return a }\nfunc main() Float { return f(1, 2) }";
        let buffer = Buffer::checked(&mut client, "untitled:surplus", text);

        let help = client.request("textDocument/signatureHelp", buffer.at("1,"));
        assert_eq!(help["activeParameter"], 0);
        assert_eq!(help["signatures"][0].get("activeParameter").is_some(), per_signature);

        let help = client.request("textDocument/signatureHelp", buffer.at("2)"));
        let unmarked = json!({"label": "func f(a Float) Float", "parameters": []});
        assert_eq!(help, json!({"signatures": [unmarked], "activeSignature": 0}));
    }
}

#[test]
fn without_literals_the_lowerings_are_commands() {
    let mut client = declaring_only(json!({}));
    let buffer = Buffer::checked(&mut client, "untitled:commands", POISONED);
    let actions = buffer.actions(&mut client, "replay", &[]);
    assert_eq!(each(&actions.into(), "/command"), ["lane.lower"; 3]);
}

#[test]
fn without_literals_a_fix_is_a_command_that_has_the_client_apply_it() {
    let mut client = Client::uninitialized();
    let offered = client.request("initialize", json!({"capabilities": {"workspace": {"applyEdit": true}}}));
    let mut buffer = Buffer::checked(&mut client, "file:///nowhere/my día.lane", POISONED);
    let fix = buffer.actions(&mut client, "replay", &[]).remove(0);
    let commands = offered["capabilities"]["executeCommandProvider"]["commands"].as_array().unwrap();
    assert!(commands.contains(&fix["command"]), "{fix}");

    client.request(
        "workspace/executeCommand",
        json!({"command": fix["command"], "arguments": fix["arguments"]}),
    );
    let request = client.take(|message| message["method"] == "workspace/applyEdit");
    client.send_bytes(&framed_message(json!({"id": request["id"], "result": {"applied": true}})));
    let edits = request["params"]["edit"]["changes"][&buffer.uri].clone();
    buffer.apply(&mut client, &edits);
    assert!(buffer.diagnostics(&mut client).is_empty());
}

#[test]
fn a_fix_is_marked_as_preferred_only_if_that_was_declared() {
    let mut client = Client::with(json!({"textDocument": {"codeAction": {"isPreferredSupport": false}}}));
    let buffer = Buffer::checked(&mut client, "untitled:preferred", POISONED);
    let actions = buffer.actions(&mut client, "replay", &["quickfix"]);
    assert!(!actions.is_empty() && actions.iter().all(|action| action.get("isPreferred").is_none()));
}

#[test]
fn values_from_a_later_protocol_are_ignored() {
    let mut client = Client::started_by(json!({
        "trace": "compact",
        "rootUri": "not a URI",
        "capabilities": {
            "general": {"positionEncodings": ["utf-7", 7]},
            "workspace": {"workspaceEdit": {"resourceOperations": ["copy"], "failureHandling": "retry"}},
            "textDocument": {
                "hover": {"contentFormat": ["html", "markdown"]},
                "completion": {"completionItem": {"documentationFormat": ["html"], "snippetSupport": {"version": 2}}},
                "foldingRange": {"foldingRangeKind": {"valueSet": ["section"]}},
                "publishDiagnostics": {"tagSupport": {"valueSet": [1, 99, "stale"]}},
            },
        },
    }));
    let buffer = Buffer::checked(&mut client, "untitled:future", CLEAN);
    assert_eq!(signature(&buffer.hover(&mut client, "one")), "exact one Float");
    client.notify("$/setTrace", json!({"value": "compact"}));

    let range = buffer.range_of("one");
    let shown = json!({"signatures": [{"label": "f()", "documentation": {"kind": "html", "value": ""}}]});
    let foreign = json!({"range": range, "message": {"kind": "html", "value": ""}, "severity": 9});
    for (method, context) in [
        ("completion", json!({"triggerKind": 9})),
        ("signatureHelp", json!({"triggerKind": 9, "isRetrigger": true, "activeSignatureHelp": shown})),
        ("codeAction", json!({"triggerKind": 9, "diagnostics": [foreign], "only": ["notebook"]})),
    ] {
        let mut params = buffer.at("one");
        params["range"] = range.clone();
        params["context"] = context;
        let answer = client.try_request(&format!("textDocument/{method}"), params);
        assert!(answer.is_ok(), "{method}: {answer:?}");
    }
}
