//! Starting, and every way of ending.

use std::io::Write;

use serde_json::{Value, json};

use crate::buffer::{Buffer, CLEAN, signature, slow_program};
use crate::client::{Client, framed_message, server_command};

#[test]
fn the_server_announces_what_it_does() {
    let capabilities = Client::uninitialized().initialize(json!({}));
    assert_eq!(capabilities["positionEncoding"], "utf-16");
    assert_eq!(capabilities["textDocumentSync"]["change"], 2);
    assert_eq!(capabilities["hoverProvider"], true);
    assert_eq!(
        capabilities["codeActionProvider"]["codeActionKinds"],
        json!(["quickfix", "source.fixAll.lane"])
    );
}

#[test]
fn requests_are_refused_before_initialize_and_after_shutdown() {
    let mut client = Client::uninitialized();
    let buffer = Buffer::open(&mut client, "untitled:early", CLEAN);
    assert_eq!(client.try_request("textDocument/hover", buffer.at("one")), Err(-32002));
    client.initialize(json!({}));
    assert_eq!(client.try_request("initialize", json!({"capabilities": {}})), Err(-32600));
    client.request("shutdown", Value::Null);
    assert_eq!(client.try_request("textDocument/hover", buffer.at("one")), Err(-32600));
    client.notify("exit", Value::Null);
    assert_eq!(client.exit_status(), Some(0));
}

#[test]
fn a_client_need_not_wait_for_the_answer_to_initialize() {
    let mut client = Client::uninitialized();
    let capabilities = json!({"textDocument": {"hover": {"contentFormat": ["markdown"]}}});
    let initialize = client.send_request("initialize", json!({"capabilities": capabilities}));
    let buffer = Buffer::open(&mut client, "untitled:eager", CLEAN);
    assert_eq!(signature(&buffer.hover(&mut client, "one")), "exact one Float");
    assert!(buffer.diagnostics(&mut client).is_empty());
    assert!(client.response(&initialize).is_ok());
}

#[test]
fn the_status_is_zero_only_after_shutdown() {
    for (shuts_down, status) in [(true, 0), (false, 1)] {
        for sends_exit in [true, false] {
            let mut client = Client::new();
            if shuts_down {
                client.request("shutdown", Value::Null);
            }
            if sends_exit {
                client.notify("exit", Value::Null);
            } else {
                client.close_input();
            }
            assert_eq!(client.exit_status(), Some(status), "shutdown: {shuts_down}, exit: {sends_exit}");
        }
    }
}

#[test]
fn a_refused_shutdown_does_not_count() {
    let mut client = Client::uninitialized();
    assert_eq!(client.try_request("shutdown", Value::Null), Err(-32002));
    client.notify("exit", Value::Null);
    assert_eq!(client.exit_status(), Some(1));
}

#[test]
fn input_may_end_in_the_middle_of_a_message() {
    let mut client = Client::new();
    client.send_bytes(b"Content-Length: 100\r\n\r\n{\"jsonrpc\"");
    client.close_input();
    assert_eq!(client.exit_status(), Some(1));
}

#[test]
fn the_server_ends_when_nobody_takes_its_output() {
    let initialize = framed_message(json!({"id": 1, "method": "initialize", "params": {"capabilities": {}}}));

    let mut closed = server_command().spawn().unwrap();
    drop(closed.stdout.take());
    let mut input = closed.stdin.take().unwrap();
    input.write_all(&initialize).unwrap();
    assert_eq!(closed.wait().unwrap().code(), Some(1));

    // The refusals of the repeats are more than a pipe holds.
    let mut unread = server_command().spawn().unwrap();
    unread.stdin.take().unwrap().write_all(&initialize.repeat(5000)).unwrap();
    assert_eq!(unread.wait().unwrap().code(), Some(1));
}

#[test]
fn the_server_ends_in_the_middle_of_a_check() {
    let mut server = server_command().spawn().unwrap();
    let document =
        json!({"uri": "untitled:slow", "languageId": "lane", "version": 1, "text": slow_program()});
    let mut input = server.stdin.take().unwrap();
    for message in [
        json!({"id": 1, "method": "initialize", "params": {"capabilities": {}}}),
        json!({"method": "textDocument/didOpen", "params": {"textDocument": document}}),
        json!({"id": 2, "method": "shutdown"}),
        json!({"method": "exit"}),
    ] {
        input.write_all(&framed_message(message)).unwrap();
    }
    assert_eq!(server.wait().unwrap().code(), Some(0));
}

#[test]
#[cfg(unix)]
fn the_server_ends_with_the_editor_although_its_input_stays_open() {
    use std::process::{Command, Stdio};

    for way in ["one argument", "two arguments", "initialize"] {
        let mut editor = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
        let mut command = server_command();
        let mut params = json!({"capabilities": {}});
        match way {
            "one argument" => _ = command.arg(format!("--clientProcessId={}", editor.id())),
            "two arguments" => _ = command.arg("--clientProcessId").arg(editor.id().to_string()),
            _ => params["processId"] = editor.id().into(),
        }
        let mut client = Client::of(&mut command);
        client.request("initialize", params);
        // Waiting closes the editor's input, and that ends it.
        editor.wait().unwrap();
        assert_eq!(client.exit_status(), Some(1), "{way}");
    }
}

#[test]
fn an_editor_whose_process_cannot_be_seen_is_served() {
    // No system gives out the first number, so it stands for an editor outside the server's container.
    for process_id in [json!(i32::MAX), json!(0), json!(-1), Value::Null] {
        let mut client = Client::started_by(json!({"capabilities": {}, "processId": process_id}));
        let buffer = Buffer::open(&mut client, "untitled:remote", CLEAN);
        assert!(buffer.diagnostics(&mut client).is_empty());
    }
}

#[test]
#[should_panic(expected = "unconsumed messages")]
fn the_test_client_is_strict() {
    Client::new().send_request("lane/unheard", Value::Null);
}
