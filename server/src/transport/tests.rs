//! The guards that the real handlers give no way to provoke, tried on handlers that misbehave.

use std::io::{BufReader, PipeWriter, pipe};
use std::sync::atomic::{AtomicI32, Ordering};
use std::sync::mpsc::{Receiver, channel};

use serde_json::{Value, json};
use tower_lsp::Client;
use tower_lsp::jsonrpc::Result;
use tower_lsp::lsp_types::*;

use super::*;
use crate::frames::MessageFrame;

struct FaultyHandlers {
    client: Client,
    version: AtomicI32,
}

#[tower_lsp::async_trait]
impl LanguageServer for FaultyHandlers {
    async fn initialize(&self, _: InitializeParams) -> Result<InitializeResult> {
        tokio::task::yield_now().await;
        Ok(InitializeResult::default())
    }

    async fn shutdown(&self) -> Result<()> {
        Ok(())
    }

    async fn did_change(&self, params: DidChangeTextDocumentParams) {
        assert!(params.text_document.version > 0, "a panic in a notification");
        self.version.store(params.text_document.version, Ordering::SeqCst);
    }

    async fn execute_command(&self, params: ExecuteCommandParams) -> Result<Option<Value>> {
        match params.command.as_str() {
            "version" => Ok(Some(self.version.load(Ordering::SeqCst).into())),
            "ask the client" => self.client.workspace_folders().await.map(|_| None),
            "wait" => std::future::pending().await,
            "panic later" => {
                tokio::task::yield_now().await;
                panic!("a panic after an await")
            }
            _ => panic!("a panic at once"),
        }
    }
}

struct TestClient {
    input: PipeWriter,
    output: Receiver<Value>,
}

impl TestClient {
    /// Sends `initialize` and leaves its answer unread.
    fn connect() -> Self {
        let (server_input, input) = pipe().unwrap();
        let (output, server_output) = pipe().unwrap();
        std::thread::spawn(move || {
            let service = |_| LspService::new(|client| FaultyHandlers { client, version: AtomicI32::new(0) });
            let runtime = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
            runtime.block_on(run(server_input, server_output, None, service))
        });
        let (sender, messages) = channel();
        std::thread::spawn(move || {
            let mut output = BufReader::new(output);
            while let Some(MessageFrame::Body(body)) = frames::read(&mut output) {
                let _ = sender.send(serde_json::from_slice(&body).unwrap());
            }
        });
        let mut client = Self { input, output: messages };
        client.send(json!({"id": "first", "method": "initialize", "params": {"capabilities": {}}}));
        client
    }

    fn initialized() -> Self {
        let client = Self::connect();
        assert_eq!(client.receive()["id"], "first");
        client
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        frames::write(&mut self.input, &message.to_string()).unwrap();
    }

    fn command(&mut self, id: i32, command: &str) {
        self.send(json!({"id": id, "method": "workspace/executeCommand", "params": {"command": command}}));
    }

    fn edit(&mut self, version: i32) {
        let params = json!({"textDocument": {"uri": "untitled:a", "version": version}, "contentChanges": []});
        self.send(json!({"method": "textDocument/didChange", "params": params}));
    }

    fn receive(&self) -> Value {
        self.output.recv_timeout(Duration::from_secs(60)).expect("the server has stopped answering")
    }

    fn assert_answers(&mut self) {
        self.command(-1, "version");
        let answer = self.receive();
        assert!(answer["id"] == -1 && answer["result"].is_i64(), "{answer}");
    }
}

#[test]
fn a_request_sees_exactly_the_edits_before_it() {
    let mut client = TestClient::connect();
    for version in 1..=500 {
        client.edit(version);
        client.command(version, "version");
    }
    assert_eq!(client.receive()["id"], "first");
    for _ in 1..=500 {
        let answer = client.receive();
        assert_eq!(answer["result"], answer["id"]);
    }
}

#[test]
fn waiting_handlers_hold_up_nothing() {
    let mut client = TestClient::initialized();
    for id in 0..1000 {
        client.command(id, "wait");
    }
    client.assert_answers();
}

#[test]
fn a_reply_after_its_handler_was_cancelled_is_ignored() {
    let mut client = TestClient::initialized();
    client.command(1, "ask the client");
    let question = client.receive();
    assert_eq!(question["method"], "workspace/workspaceFolders");
    client.send(json!({"method": "$/cancelRequest", "params": {"id": 1}}));
    assert_eq!(client.receive()["error"]["code"], -32800);
    client.send(json!({"id": question["id"], "result": null}));

    client.command(2, "ask the client");
    let question = client.receive();
    client.send(json!({"id": question["id"], "result": null}));
    assert_eq!(client.receive(), json!({"jsonrpc": "2.0", "id": 2, "result": null}));
}

#[test]
fn a_panic_costs_one_answer() {
    let mut client = TestClient::initialized();
    for (id, command) in [(1, "panic"), (2, "panic later")] {
        client.command(id, command);
        let answer = client.receive();
        assert_eq!((&answer["id"], &answer["error"]["code"]), (&json!(id), &json!(-32603)));
    }
    client.edit(0);
    client.assert_answers();
}
