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

struct Unruly {
    client: Client,
    version: AtomicI32,
}

#[tower_lsp::async_trait]
impl LanguageServer for Unruly {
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

struct Peer {
    input: PipeWriter,
    output: Receiver<Value>,
}

impl Peer {
    /// Sends `initialize` and leaves its answer unread.
    fn connect() -> Self {
        let ((server_input, input), (output, server_output)) = (pipe().unwrap(), pipe().unwrap());
        std::thread::spawn(move || {
            let service = |_| LspService::new(|client| Unruly { client, version: AtomicI32::new(0) });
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
        let mut peer = Self { input, output: messages };
        peer.send(json!({"id": "first", "method": "initialize", "params": {"capabilities": {}}}));
        peer
    }

    fn initialized() -> Self {
        let peer = Self::connect();
        assert_eq!(peer.receive()["id"], "first");
        peer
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
    let mut peer = Peer::connect();
    for version in 1..=500 {
        peer.edit(version);
        peer.command(version, "version");
    }
    assert_eq!(peer.receive()["id"], "first");
    for _ in 1..=500 {
        let answer = peer.receive();
        assert_eq!(answer["result"], answer["id"]);
    }
}

#[test]
fn waiting_handlers_hold_up_nothing() {
    let mut peer = Peer::initialized();
    (0..1000).for_each(|id| peer.command(id, "wait"));
    peer.assert_answers();
}

#[test]
fn a_reply_after_its_handler_was_cancelled_is_ignored() {
    let mut peer = Peer::initialized();
    peer.command(1, "ask the client");
    let question = peer.receive();
    assert_eq!(question["method"], "workspace/workspaceFolders");
    peer.send(json!({"method": "$/cancelRequest", "params": {"id": 1}}));
    assert_eq!(peer.receive()["error"]["code"], -32800);
    peer.send(json!({"id": question["id"], "result": null}));

    peer.command(2, "ask the client");
    let question = peer.receive();
    peer.send(json!({"id": question["id"], "result": null}));
    assert_eq!(peer.receive(), json!({"jsonrpc": "2.0", "id": 2, "result": null}));
}

#[test]
fn a_panic_costs_one_answer() {
    let mut peer = Peer::initialized();
    for (id, command) in [(1, "panic"), (2, "panic later")] {
        peer.command(id, command);
        let answer = peer.receive();
        assert_eq!((&answer["id"], &answer["error"]["code"]), (&json!(id), &json!(-32603)));
    }
    peer.edit(0);
    peer.assert_answers();
}
