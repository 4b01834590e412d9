//! Python documents, beside the user's own Python server.

use serde_json::{Value, json};

use crate::buffer::Buffer;
use crate::client::{CANCELLED, Client, FAILED, each};
use crate::folder::Folder;

const RISK: &str = "\
import numpy as np

def risk(returns, weights):
    pnl = np.dot(returns, weights)
    size = len(weights)
    loss = size * pnl  # lane: replay
    return loss
";

const MOVING: &str = "import numpy as np\n\ndef total(x):\n    return np.dot(x, x)\n";
const STEADY: &str = "def total(x):\n    return 2 * x\n";
const IMPORTER: &str = "from sums import total\n\ndef report(x):\n    return total(x)  # lane: replay\n";

/// A client with [`RISK`] open, and its first diagnostics.
fn with_risk(folder: &Folder) -> (Client, Buffer, Vec<Value>) {
    let mut client = Client::new();
    let buffer = Buffer::open_as(&mut client, &folder.uri("risk.py"), "python", RISK);
    let diagnostics = buffer.diagnostics(&mut client);
    (client, buffer, diagnostics)
}

#[test]
fn a_demand_has_its_chain_and_its_origin_a_hint() {
    let folder = Folder::with(&[]);
    let (mut client, mut buffer, diagnostics) = with_risk(&folder);
    let diagnostics = Value::from(diagnostics);
    assert_eq!(each(&diagnostics, "/severity"), [1, 4]);
    assert_eq!(each(&diagnostics, "/range/start/line"), [5, 3]);
    assert!(
        each(&diagnostics[0]["relatedInformation"], "/location/range").contains(&diagnostics[1]["range"])
    );

    // The syntax error is the other server's to show.
    buffer.set_text(&mut client, &format!("{RISK}\ndef typing(x):\n    return x +\n"));
    assert_eq!(buffer.codes(&mut client), ["class-violation"]);
}

#[test]
fn the_language_id_or_the_name_makes_a_document_python() {
    let folder = Folder::with(&[]);
    let mut client = Client::new();
    for (uri, language) in
        [("untitled:a", "python"), (&folder.uri("tool"), "python"), (&folder.uri("a.py"), "")]
    {
        let buffer = Buffer::open_as(&mut client, uri, language, RISK);
        assert_eq!(buffer.codes(&mut client), ["class-violation"], "{uri}");
        buffer.close(&mut client);
    }
    assert!(Buffer::open(&mut client, "untitled:a", "package p\n").codes(&mut client).is_empty());
}

#[test]
fn the_fix_with_its_import_is_offered_at_both_ends_and_for_the_whole_file() {
    let folder = Folder::with(&[]);
    for (place, kind) in [("loss =", "quickfix"), ("np.dot", "quickfix"), ("import", "source.fixAll.lane")] {
        let (mut client, mut buffer, _) = with_risk(&folder);
        let actions = buffer.actions(&mut client, place, &[kind]);
        buffer.apply(&mut client, &actions[0]["edit"]["documentChanges"][0]["edits"]);
        assert!(
            buffer.text.contains("import lanekeeper as lk\n") && buffer.text.contains("lk.dot("),
            "{place}"
        );
        assert!(buffer.diagnostics(&mut client).is_empty());
    }
}

#[test]
fn hover_speaks_only_of_approx_values_and_demands() {
    let folder = Folder::with(&[]);
    let (mut client, buffer, _) = with_risk(&folder);
    for (place, start) in [("pnl =", "approx pnl"), ("loss =", "approx loss")] {
        let hover = buffer.hover(&mut client, place);
        let mut lines = hover["contents"]["value"].as_str().unwrap().lines();
        assert!(lines.find(|line| !line.starts_with("```")).unwrap().starts_with(start), "{hover}");
    }
    assert_eq!(buffer.hover(&mut client, "size ="), Value::Null);
}

#[test]
fn only_a_file_with_a_demand_has_the_lens() {
    let folder = Folder::with(&[]);
    let (mut client, mut buffer, _) = with_risk(&folder);
    let lenses = buffer.ask(&mut client, "codeLens");
    let verify = json!({"title": "Verify", "command": "lane.verify", "arguments": [{"uri": buffer.uri}]});
    assert_eq!(each(&lenses, "/command"), [verify]);
    assert_eq!(lenses[0]["range"]["start"], buffer.range_of("loss =")["start"]);
    buffer.replace(&mut client, "replay", "approx");
    assert!(buffer.diagnostics(&mut client).is_empty());
    assert_eq!(buffer.ask(&mut client, "codeLens"), json!([]));
}

#[test]
fn every_other_request_gets_nothing() {
    let folder = Folder::with(&[]);
    let (mut client, buffer, _) = with_risk(&folder);
    let mut params = buffer.at("pnl  #");
    params["positions"] = json!([params["position"]]);
    params["range"] = buffer.range_of(RISK);
    params["newName"] = "other".into();
    params["options"] = json!({"tabSize": 4, "insertSpaces": true});
    let methods = "completion signatureHelp definition documentHighlight prepareRename rename documentSymbol formatting \
                   foldingRange selectionRange documentLink inlayHint semanticTokens/full semanticTokens/range";
    for method in methods.split(' ') {
        assert_eq!(
            client.request(&format!("textDocument/{method}"), params.clone()),
            Value::Null,
            "{method}"
        );
    }
    params["context"] = json!({"includeDeclaration": true});
    assert_eq!(client.request("textDocument/references", params), Value::Null);
    assert_eq!(client.request("workspace/symbol", json!({"query": ""})), json!([]));
    assert!(buffer.actions(&mut client, "def", &[]).is_empty());
    let run = json!({"command": "lane.run", "arguments": [{"uri": buffer.uri}]});
    assert_eq!(client.try_request("workspace/executeCommand", run), Err(FAILED));
}

#[test]
fn an_importer_follows_its_module_on_disk_and_in_a_buffer() {
    let folder = Folder::with(&[]);
    let mut client = Client::new();
    let main = Buffer::open_as(&mut client, &folder.uri("main.py"), "python", IMPORTER);
    assert_eq!(main.codes(&mut client), ["unchecked-demand"]);

    folder.write("sums.py", MOVING);
    client.notify("workspace/didChangeWatchedFiles", json!({"changes": []}));
    assert_eq!(main.codes(&mut client), ["class-violation"]);

    let sums = Buffer::open_as(&mut client, &folder.uri("sums.py"), "python", STEADY);
    assert!(sums.diagnostics(&mut client).is_empty());
    assert!(main.diagnostics(&mut client).is_empty());
    sums.close(&mut client);
    assert_eq!(main.codes(&mut client), ["class-violation"]);
}

#[test]
fn a_setting_turns_python_off_and_on() {
    let folder = Folder::with(&[]);
    let (mut client, buffer, diagnostics) = with_risk(&folder);
    let enable = |is_on: bool| json!({"settings": {"lane": {"python": {"enable": is_on}}}});
    client.notify("workspace/didChangeConfiguration", enable(false));
    assert!(buffer.diagnostics(&mut client).is_empty());
    assert_eq!(buffer.hover(&mut client, "pnl ="), Value::Null);
    assert_eq!(buffer.ask(&mut client, "codeLens"), json!([]));
    assert!(buffer.actions(&mut client, "loss =", &[]).is_empty());
    client.notify("workspace/didChangeConfiguration", enable(true));
    assert_eq!(buffer.diagnostics(&mut client), diagnostics);
}

#[test]
fn verify_runs_only_what_is_saved_and_names_a_missing_interpreter() {
    let folder = Folder::with(&[("risk.py", STEADY)]);
    let (mut client, buffer, _) = with_risk(&folder);
    let mut refusal = || {
        let argument = json!({"uri": buffer.uri, "pythonPath": folder.path("no-python")});
        let id = client.send_request(
            "workspace/executeCommand",
            json!({"command": "lane.verify", "arguments": [argument]}),
        );
        client.take(|message| message["id"] == id)["error"]["message"].as_str().unwrap().to_owned()
    };
    assert!(refusal().contains("Save risk.py first"));
    // An editor may drop the byte-order mark and change the line ends as it loads a file.
    folder.write("risk.py", &format!("\u{feff}{}", RISK.replace('\n', "\r\n")));
    assert!(refusal().contains("no-python"));
}

#[cfg(target_os = "linux")]
#[test]
fn verify_takes_the_interpreter_of_the_settings_and_ends_it_when_cancelled() {
    use std::os::unix::fs::PermissionsExt;
    use std::time::Duration;

    fn wait_for<T>(what: &str, outcome: impl Fn() -> Option<T>) -> T {
        let mut attempts = (0..6000).inspect(|_| std::thread::sleep(Duration::from_millis(10)));
        attempts.find_map(|_| outcome()).unwrap_or_else(|| panic!("{what} did not happen"))
    }

    let endless = "#!/bin/sh\necho $$ >\"$0.started\"\nexec sleep 600\n";
    let folder = Folder::with(&[("risk.py", RISK), ("python", endless)]);
    std::fs::set_permissions(folder.path("python"), PermissionsExt::from_mode(0o700)).unwrap();
    let (mut client, buffer, _) = with_risk(&folder);
    client.notify(
        "workspace/didChangeConfiguration",
        json!({"settings": {"python.path": folder.path("python")}}),
    );
    let verify = json!({"command": "lane.verify", "arguments": [{"uri": buffer.uri}]});
    let id = client.send_request("workspace/executeCommand", verify);
    let process: u32 = wait_for("the start", || {
        std::fs::read_to_string(folder.path("python.started")).ok()?.trim().parse().ok()
    });

    client.notify("$/cancelRequest", json!({"id": id}));
    assert_eq!(client.response(&id), Err(CANCELLED));
    wait_for("the end", || std::fs::metadata(format!("/proc/{process}")).err());
}
