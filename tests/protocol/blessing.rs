//! The quick fix that writes a checksum.

use lanekeeper_analysis::{Data, FileSource};
use lanekeeper_backend::checksum;
use serde_json::{Value, json};

use crate::buffer::Buffer;
use crate::client::Client;

const UNBLESSED: &str = "package app
func main() Float {
    x := source(file: \"t.csv\", column: \"x\")
    replay total := sum(x)
    return total
}
";

fn offered(buffer: &Buffer, client: &mut Client) -> Option<Value> {
    let actions = buffer.actions(client, "replay", &[]);
    actions.into_iter().find(|action| action["title"].as_str().unwrap().contains("checksum"))
}

#[test]
fn the_data_is_read_when_the_action_is_picked() {
    let folder = tempfile::tempdir().unwrap();
    let mut client = Client::uninitialized();
    client.initialize(json!({"textDocument": {"codeAction": {"resolveSupport": {"properties": ["edit"]}}}}));
    let uri = format!("file://{}/main.lane", folder.path().display());
    let mut buffer = Buffer::open(&mut client, &uri, UNBLESSED);
    assert!(!buffer.diagnostics(&mut client).is_empty());

    let action = offered(&buffer, &mut client).unwrap();
    assert!(action["edit"].is_null());
    assert_eq!(client.try_request("codeAction/resolve", action.clone()), Err(-32803));

    let path = folder.path().join("t.csv");
    std::fs::write(&path, "x\n0.1\n2\n").unwrap();
    let resolved = client.request("codeAction/resolve", action.clone());
    buffer.apply(&mut client, &resolved["edit"]["changes"][&uri]);
    let data = Data::File(FileSource { path, column: Some("x".into()), missing: None, as_key: false });
    let blessed = format!("@bless({})\n    x :=", checksum::of_data(&data, 1).unwrap());
    assert_eq!(buffer.text, UNBLESSED.replace("x :=", &blessed));
    assert!(buffer.diagnostics(&mut client).is_empty());
    assert_eq!(client.try_request("codeAction/resolve", action), Err(-32801));
}

#[test]
fn a_client_that_cannot_resolve_is_not_offered_it() {
    let mut client = Client::new();
    let buffer = Buffer::open(&mut client, "file:///nowhere/main.lane", UNBLESSED);
    buffer.diagnostics(&mut client);
    assert_eq!(offered(&buffer, &mut client), None);
}
