//! Everything that the server sends, in one queue, so that messages leave in the order they were made.

use std::io::Write;
use std::sync::mpsc;

use serde::Serialize;
use serde_json::{Value, json};
use tokio::sync::oneshot;
use tower_lsp::lsp_types::notification::{Notification, ShowMessage};
use tower_lsp::lsp_types::{MessageType, ShowMessageParams};

use crate::{frames, uri};

enum Outgoing {
    Message(Value),
    End,
}

/// Sending never waits, so a client that stops reading cannot stop the server from reading.
#[derive(Clone)]
pub(crate) struct Outbox(mpsc::Sender<Outgoing>);

impl Outbox {
    /// Starts the thread that writes. The receiver resolves when it stops: at [`Outbox::end`], or
    /// when the client has closed the output.
    pub(crate) fn new(mut output: impl Write + Send + 'static) -> (Self, oneshot::Receiver<()>) {
        let (sender, queue) = mpsc::channel();
        let (stopping, stopped) = oneshot::channel();
        std::thread::spawn(move || {
            while let Ok(Outgoing::Message(mut message)) = queue.recv() {
                uri::restore(&mut message);
                if let Err(error) = frames::write(&mut output, &message.to_string()) {
                    tracing::warn!(%error, "cannot write to the client");
                    break;
                }
            }
            let _ = stopping.send(());
        });
        (Self(sender), stopped)
    }

    pub(crate) fn send(&self, message: impl Serialize) {
        // This fails only once the writer has stopped, and then the server is ending.
        let _ = self.0.send(Outgoing::Message(json!(message)));
    }

    pub(crate) fn notify<N: Notification>(&self, params: N::Params) {
        self.send(json!({"jsonrpc": "2.0", "method": N::METHOD, "params": params}));
    }

    /// Puts a message in front of the user.
    pub(crate) fn show(&self, severity: MessageType, message: String) {
        self.notify::<ShowMessage>(ShowMessageParams { typ: severity, message });
    }

    /// Stops the writer after what is queued now.
    pub(crate) fn end(&self) {
        let _ = self.0.send(Outgoing::End);
    }
}
