//! The quick fix that writes a checksum.

use lanekeeper_backend::checksum::Today;
use lanekeeper_base::source::{Data, FileSource};
use serde_json::{Value, json};

use crate::buffer::Buffer;
use crate::client::{CONTENT_MODIFIED, Client, FAILED};
use crate::folder::Folder;

const UNBLESSED: &str = "package app
func main() Float {
    x := source(file: \"t.csv\", column: \"x\")
    replay total := sum(x)
    return total
}
";

fn resolving_client() -> Client {
    Client::with(json!({"textDocument": {"codeAction": {"resolveSupport": {"properties": ["edit"]}}}}))
}

fn offered(buffer: &Buffer, client: &mut Client) -> Option<Value> {
    let actions = buffer.actions(client, "replay", &[]);
    actions.into_iter().find(|action| action["title"].as_str().unwrap().contains("checksum"))
}

#[test]
fn the_data_is_read_when_the_action_is_picked() {
    let folder = Folder::with(&[]);
    let mut client = resolving_client();
    let uri = folder.uri("main.lane");
    let mut buffer = Buffer::open(&mut client, &uri, UNBLESSED);
    assert!(!buffer.diagnostics(&mut client).is_empty());

    let action = offered(&buffer, &mut client).unwrap();
    assert!(action["edit"].is_null());
    assert_eq!(client.try_request("codeAction/resolve", action.clone()), Err(FAILED));

    folder.write("t.csv", "x\n0.1\n2\n");
    let resolved = client.request("codeAction/resolve", action.clone());
    buffer.apply(&mut client, &resolved["edit"]["changes"][&uri]);
    let path = folder.path("t.csv");
    let data = Data::File(FileSource::new(path, Some("x")));
    let blessed = format!("@bless({})\n    x :=", Today::read([&data], 1).checksum(&data).unwrap());
    assert_eq!(buffer.text, UNBLESSED.replace("x :=", &blessed));
    assert!(buffer.diagnostics(&mut client).is_empty());
    assert_eq!(client.try_request("codeAction/resolve", action), Err(CONTENT_MODIFIED));
}

#[test]
fn the_action_resolves_under_a_uri_that_a_parser_would_respell() {
    let folder = Folder::with(&[("t.csv", "x\n1\n")]);
    let mut client = resolving_client();
    let mut buffer = Buffer::checked(&mut client, &folder.uri("my día.lane"), UNBLESSED);
    let action = offered(&buffer, &mut client).unwrap();
    let edits = client.request("codeAction/resolve", action)["edit"]["changes"][&buffer.uri].take();
    buffer.apply(&mut client, &edits);
    assert!(buffer.diagnostics(&mut client).is_empty());
}

#[test]
fn a_client_that_cannot_resolve_is_not_offered_it() {
    let mut client = Client::new();
    let buffer = Buffer::checked(&mut client, "file:///nowhere/main.lane", UNBLESSED);
    assert_eq!(offered(&buffer, &mut client), None);
}

#[test]
fn a_key_is_blessed_with_its_labels() {
    let folder = Folder::with(&[("t.csv", "x\neast\nwest\n")]);
    let mut client = resolving_client();
    let text = UNBLESSED.replace("column: \"x\"", "column: \"x\", as: key");
    let mut buffer = Buffer::checked(&mut client, &folder.uri("main.lane"), &text);
    let action = offered(&buffer, &mut client).unwrap();
    let edits = client.request("codeAction/resolve", action)["edit"]["changes"][&buffer.uri].take();
    buffer.apply(&mut client, &edits);
    assert!(buffer.text.contains("@bless(\"blake3+labels:"), "{}", buffer.text);
    assert!(buffer.diagnostics(&mut client).is_empty());
}
