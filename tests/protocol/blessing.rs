//! The quick fixes that write a checksum.

use std::process::Command;

use lanekeeper_backend::checksum::Today;
use lanekeeper_base::source::{Data, FileSource};
use lanekeeper_data::hashing::Hasher;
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

#[track_caller]
fn assert_shown(client: &mut Client, part: &str) {
    let shown = client.take(|message| message["method"] == "window/showMessage");
    assert!(shown["params"]["message"].as_str().unwrap().contains(part), "{shown}");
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
    assert_shown(&mut client, "t.csv");

    folder.write("t.csv", "x\n0.1\n2\n");
    let resolved = client.request("codeAction/resolve", action.clone());
    buffer.apply(&mut client, &resolved["edit"]["changes"][&uri]);
    let path = folder.path("t.csv");
    let data = Data::File(FileSource::new(path, Some("x")));
    let checksum = Today::read([&data], 1, &Default::default()).checksum(&data).unwrap();
    let blessed = format!("@bless({checksum})\n    x :=");
    assert_eq!(buffer.text, UNBLESSED.replace("x :=", &blessed));
    assert!(buffer.diagnostics(&mut client).is_empty());
    assert_eq!(client.try_request("codeAction/resolve", action), Err(CONTENT_MODIFIED));
    assert_shown(&mut client, "the program changed");
}

#[test]
fn a_checksum_is_renewed_from_any_line_of_its_binding() {
    let folder = Folder::with(&[("t.csv", "x\n2\n")]);
    let mut client = resolving_client();
    let blessed_with = |data: &str| {
        let annotation = format!("@bless(\"blake3:{}\")", blake3::hash(data.as_bytes()));
        format!(
            "package app\nfunc main() Float {{\n    {annotation}\n    t := table(file: \"t.csv\")\n    return sum(t.x)\n}}\n"
        )
    };
    let mut buffer = Buffer::checked(&mut client, &folder.uri("main.lane"), &blessed_with("x\n1\n"));
    assert_eq!(buffer.actions(&mut client, "    return", &["quickfix"]), [Value::Null; 0]);
    for place in ["@bless", "table"] {
        let [action] = &buffer.actions(&mut client, place, &["quickfix"])[..] else { panic!("{place}") };
        assert_eq!(action["title"], "Renew the checksum of `t`: bless the data as it is now");
        let edits =
            client.request("codeAction/resolve", action.clone())["edit"]["changes"][&buffer.uri].take();
        buffer.apply(&mut client, &edits);
        assert_eq!(buffer.text, blessed_with("x\n2\n"));
        assert!(buffer.diagnostics(&mut client).is_empty());
    }
    assert_shown(&mut client, "has not changed");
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

#[test]
fn a_table_is_blessed_with_the_bytes_of_its_file() {
    let folder = Folder::with(&[("t.csv", "x\n1\n")]);
    let mut client = resolving_client();
    let text = UNBLESSED.replace("source(file: \"t.csv\", column: \"x\")", "table(file: \"t.csv\").x");
    let mut buffer = Buffer::checked(&mut client, &folder.uri("main.lane"), &text);
    let action = offered(&buffer, &mut client).unwrap();
    let edits = client.request("codeAction/resolve", action)["edit"]["changes"][&buffer.uri].take();
    buffer.apply(&mut client, &edits);
    let blessed = format!("@bless(\"blake3:{}\")\n    data := table(", blake3::hash(b"x\n1\n"));
    assert!(buffer.text.contains(&blessed), "{}", buffer.text);
    assert!(buffer.diagnostics(&mut client).is_empty());
}

/// The words in capitals stand for checksums of the keys' numbers alone.
const JOINED_BY_POSITION: &str = "package app
func main() Column {
    @bless(OFFICES) office := source(file: \"offices.csv\", column: \"region\", as: key)
    @bless budget := source(file: \"offices.csv\", column: \"budget\")
    @bless(ORDERS) region := source(file: \"orders.csv\", column: \"region\", as: key)
    return gather(fsum_by(budget, key: office, groups: groups(office)), at: region)
}
";

#[test]
fn the_lookup_fix_mends_a_join_by_position_and_upgrades_only_unchanged_keys() {
    const ORDERS: &str = "region\neast\nwest\n";
    let folder = Folder::with(&[("offices.csv", "region,budget\neast,100\nnorth,300\nwest,400\n")]);
    let older = |numbers: &[f64]| Hasher::fnv().of_column(numbers).to_string();
    let text = JOINED_BY_POSITION
        .replace("OFFICES", &older(&[0.0, 1.0, 2.0]))
        .replace("ORDERS", &older(&[0.0, 1.0]));
    let run = |text: &str| {
        folder.write("main.lane", text);
        let ran = Command::new(env!("CARGO_BIN_EXE_lane"))
            .arg("run")
            .arg(folder.path("main.lane"))
            .output()
            .unwrap();
        String::from_utf8(if ran.status.success() { ran.stdout } else { ran.stderr }).unwrap()
    };
    folder.write("orders.csv", ORDERS);
    assert_eq!(run(&text), "100\n300\n");

    let mut client = resolving_client();
    let mut buffer = Buffer::open(&mut client, &folder.uri("main.lane"), &text);
    assert_eq!(buffer.codes(&mut client), ["key-mismatch"]);
    let action = buffer.actions(&mut client, "gather", &["quickfix"]).remove(0);
    folder.write("orders.csv", "region\nwest\neast\n");
    assert_eq!(client.try_request("codeAction/resolve", action.clone()), Err(FAILED));
    assert_shown(&mut client, "has changed since it was blessed");

    folder.write("orders.csv", ORDERS);
    let edits = client.request("codeAction/resolve", action)["edit"]["changes"][&buffer.uri].take();
    buffer.apply(&mut client, &edits);
    assert!(buffer.diagnostics(&mut client).is_empty());
    assert_eq!(buffer.text.matches("blake3+labels:").count(), 2);
    assert_eq!(run(&buffer.text), "100\n400\n");
}
