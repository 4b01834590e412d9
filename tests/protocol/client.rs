//! A strict client for the real `lane lsp`: a test fails on any message that it did not consume.
//!
//! It speaks plain JSON, so that it sees what an editor sees, URI spellings included.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};

pub(crate) const INVALID_PARAMS: i64 = -32602;
pub(crate) const CANCELLED: i64 = -32800;
pub(crate) const CONTENT_MODIFIED: i64 = -32801;
pub(crate) const FAILED: i64 = -32803;

/// This limit is only there to turn a hang into a failure.
const DEADLINE: Duration = Duration::from_secs(120);

/// Dropping it shuts the server down, and checks that it had nothing more to say.
pub(crate) struct Client {
    server: Child,
    input: Option<ChildStdin>,
    output: Receiver<Value>,
    unconsumed: Vec<Value>,
    last_id: i64,
    published_versions: HashMap<String, i64>,
    ended: bool,
}

pub(crate) fn server_command() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_lane"));
    command.args(["lsp", "--stdio"]).stdin(Stdio::piped()).stdout(Stdio::piped());
    command
}

pub(crate) fn frame(body: &[u8]) -> Vec<u8> {
    [format!("Content-Length: {}\r\n\r\n", body.len()).as_bytes(), body].concat()
}

/// Frames a message, after adding the version of JSON-RPC.
pub(crate) fn framed_message(mut message: Value) -> Vec<u8> {
    message["jsonrpc"] = "2.0".into();
    frame(message.to_string().as_bytes())
}

/// What each item of `list` holds at a JSON pointer.
pub(crate) fn each(list: &Value, pointer: &str) -> Vec<Value> {
    list.as_array().unwrap().iter().map(|item| item.pointer(pointer).unwrap().clone()).collect()
}

/// What VS Code and Neovim both declare, of the things that shape the server's usual answers.
fn usual_capabilities() -> Value {
    json!({"textDocument": {
        "hover": {"contentFormat": ["markdown", "plaintext"]},
        "publishDiagnostics": {"relatedInformation": true, "tagSupport": {"valueSet": [1, 2]}},
        "codeAction": {
            "codeActionLiteralSupport": {"codeActionKind": {"valueSet": ["quickfix", "source"]}},
            "isPreferredSupport": true,
            "dataSupport": true,
        },
    }})
}

fn merge(base: &mut Value, more: Value) {
    match more {
        Value::Object(fields) if base.is_object() => {
            for (name, value) in fields {
                merge(&mut base[name], value);
            }
        }
        other => *base = other,
    }
}

/// Anything on standard output that is not a frame becomes a message that no test consumes.
fn read_message(output: &mut impl BufRead) -> Option<Value> {
    let mut header = String::new();
    while !header.ends_with("\r\n\r\n") && output.read_line(&mut header).ok()? > 0 {}
    let length = header.strip_prefix("Content-Length: ").and_then(|length| length.trim().parse().ok());
    let Some(length) = length else { return (!header.is_empty()).then(|| header.into()) };
    let mut body = String::new();
    output.take(length).read_to_string(&mut body).ok()?;
    Some(serde_json::from_str(&body).unwrap_or_else(|_| body.into()))
}

impl Client {
    pub(crate) fn uninitialized() -> Self {
        Self::of(&mut server_command())
    }

    pub(crate) fn of(command: &mut Command) -> Self {
        let mut server = command.spawn().unwrap();
        let mut stdout = BufReader::new(server.stdout.take().unwrap());
        let (sender, output) = channel();
        thread::spawn(move || {
            while let Some(message) = read_message(&mut stdout) {
                if sender.send(message).is_err() {
                    break;
                }
            }
        });
        Self {
            input: server.stdin.take(),
            server,
            output,
            unconsumed: Vec::new(),
            last_id: 0,
            published_versions: HashMap::new(),
            ended: false,
        }
    }

    /// A present-day editor that counts in UTF-16, and checks the version of an edit.
    pub(crate) fn new() -> Self {
        Self::with(json!({"workspace": {"workspaceEdit": {"documentChanges": true}}}))
    }

    /// A client that has these capabilities beside the usual ones.
    pub(crate) fn with(capabilities: Value) -> Self {
        let mut client = Self::uninitialized();
        client.initialize(capabilities);
        client
    }

    /// A client that has sent `initialize` with exactly these parameters.
    pub(crate) fn started_by(params: Value) -> Self {
        let mut client = Self::uninitialized();
        client.request("initialize", params);
        client.notify("initialized", json!({}));
        client
    }

    /// Declares these capabilities beside the usual ones, and returns the server's.
    pub(crate) fn initialize(&mut self, capabilities: Value) -> Value {
        let mut declared = usual_capabilities();
        merge(&mut declared, capabilities);
        let mut result = self.request("initialize", json!({"capabilities": declared}));
        self.notify("initialized", json!({}));
        result["capabilities"].take()
    }

    pub(crate) fn send_bytes(&mut self, bytes: &[u8]) {
        self.input.as_mut().unwrap().write_all(bytes).expect("the server has stopped reading");
    }

    pub(crate) fn notify(&mut self, method: &str, params: Value) {
        self.send_bytes(&framed_message(json!({"method": method, "params": params})));
    }

    /// Answers a request of the server's with an empty result.
    pub(crate) fn grant(&mut self, request: &Value) {
        self.send_bytes(&framed_message(json!({"id": request["id"], "result": null})));
    }

    /// Sends a request without waiting for its answer, and returns its id.
    pub(crate) fn send_request(&mut self, method: &str, params: Value) -> Value {
        self.last_id += 1;
        let request = json!({"id": self.last_id, "method": method, "params": params});
        self.send_bytes(&framed_message(request));
        self.last_id.into()
    }

    /// Waits for the answer to a request, and returns its result or its error's code.
    pub(crate) fn response(&mut self, id: &Value) -> Result<Value, i64> {
        let mut response =
            self.take(|message| message.get("method").is_none() && message.get("id") == Some(id));
        match response.get_mut("result") {
            Some(result) => Ok(result.take()),
            None => Err(response["error"]["code"].as_i64().unwrap()),
        }
    }

    pub(crate) fn try_request(&mut self, method: &str, params: Value) -> Result<Value, i64> {
        let id = self.send_request(method, params);
        self.response(&id)
    }

    pub(crate) fn request(&mut self, method: &str, params: Value) -> Value {
        self.try_request(method, params).unwrap_or_else(|code| panic!("{method} failed with {code}"))
    }

    /// The parameters of the next diagnostics for `uri`.
    pub(crate) fn next_publication(&mut self, uri: &str) -> Value {
        let wanted = |message: &Value| {
            message["method"] == "textDocument/publishDiagnostics" && message["params"]["uri"] == uri
        };
        let params = self.take(wanted)["params"].take();
        match params["version"].as_i64() {
            Some(version) => {
                let before = self.published_versions.insert(uri.to_owned(), version);
                assert!(before <= Some(version), "{uri} went back from {before:?} to {version}");
            }
            None => {
                self.published_versions.remove(uri);
            }
        }
        params
    }

    /// The next diagnostics for `uri`, which must be for `version`.
    pub(crate) fn diagnostics(&mut self, uri: &str, version: i64) -> Vec<Value> {
        let params = self.next_publication(uri);
        assert_eq!(params["version"], version, "{params}");
        params["diagnostics"].as_array().unwrap().clone()
    }

    /// The diagnostics for `version`, after those of any earlier versions that happened to settle.
    pub(crate) fn settled_diagnostics(&mut self, uri: &str, version: i64) -> Vec<Value> {
        loop {
            let params = self.next_publication(uri);
            if params["version"] == version {
                return params["diagnostics"].as_array().unwrap().clone();
            }
        }
    }

    pub(crate) fn take(&mut self, wanted: impl Fn(&Value) -> bool) -> Value {
        if let Some(index) = self.unconsumed.iter().position(&wanted) {
            return self.unconsumed.remove(index);
        }
        loop {
            match self.output.recv_timeout(DEADLINE) {
                Ok(message) if wanted(&message) => return message,
                Ok(message) => self.unconsumed.push(message),
                Err(error) => panic!("{error}; unconsumed: {:#?}", self.unconsumed),
            }
        }
    }

    #[cfg(target_os = "linux")]
    pub(crate) fn process_id(&self) -> u32 {
        self.server.id()
    }

    pub(crate) fn close_input(&mut self) {
        self.input = None;
    }

    /// Waits for the process to end, leaving its input as it is.
    pub(crate) fn exit_status(&mut self) -> Option<i32> {
        loop {
            match self.output.recv_timeout(DEADLINE) {
                Ok(message) => self.unconsumed.push(message),
                Err(RecvTimeoutError::Disconnected) => break,
                Err(RecvTimeoutError::Timeout) => panic!("the server did not end"),
            }
        }
        self.ended = true;
        self.server.wait().unwrap().code()
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        if thread::panicking() {
            let _ = self.server.kill();
            let _ = self.server.wait();
            return;
        }
        if !self.ended {
            self.request("shutdown", Value::Null);
            self.notify("exit", Value::Null);
            assert_eq!(self.exit_status(), Some(0));
        }
        assert!(self.unconsumed.is_empty(), "unconsumed messages: {:#?}", self.unconsumed);
    }
}
