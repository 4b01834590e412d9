//! Formatting, applied as an editor would.

use serde_json::{Value, json};

use crate::buffer::Buffer;
use crate::client::Client;

const MESSY: &str = "package app\nfunc main( )Float{\n\tx:=[1,2,] // 😀 a,  b \n\n\n\treturn sum(x,\n)}";
const TIDY: &str = "package app\n\nfunc main() Float {\n    x := [1, 2] // 😀 a,  b\n\n    return sum(\n        x,\n    )\n}\n";

fn edits(client: &mut Client, buffer: &Buffer) -> Value {
    buffer.diagnostics(client);
    let options = json!({"tabSize": 8, "insertSpaces": false});
    client
        .request("textDocument/formatting", json!({"textDocument": {"uri": buffer.uri}, "options": options}))
}

#[test]
fn edits_touch_only_blanks_and_commas_and_leave_nothing_to_do() {
    let mut client = Client::uninitialized();
    assert!(client.initialize(json!({})).to_string().contains("\"documentFormattingProvider\":true"));
    for line_end in ["\n", "\r\n", "\r"] {
        let mut buffer = Buffer::open(&mut client, "untitled:messy", &MESSY.replace('\n', line_end));
        let changes = edits(&mut client, &buffer);
        for edit in changes.as_array().unwrap() {
            assert!(edit["newText"].as_str().unwrap().chars().all(|new| " ,\r\n".contains(new)), "{edit}");
        }
        buffer.apply(&mut client, &changes);
        assert_eq!(buffer.text, TIDY.replace('\n', line_end));
        assert_eq!(edits(&mut client, &buffer), json!([]));
        buffer.close(&mut client);
    }
}

#[test]
fn a_buffer_with_a_syntax_error_is_left_alone() {
    let mut client = Client::new();
    let buffer = Buffer::open(&mut client, "untitled:broken", &MESSY.replace(":=", "="));
    assert_eq!(edits(&mut client, &buffer), Value::Null);
}
