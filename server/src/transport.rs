//! Feeds messages to a tower-lsp service, in place of `tower_lsp::Server`.
//!
//! That loop lets a request overtake an earlier edit, stalls behind four waiting handlers, ends at
//! the first malformed message or panic, and does not end at `exit`. This one promises:
//!
//! - Handlers start in the order of their messages, and each runs to its first await before the next
//!   message is looked at. From there on, any number may wait.
//! - Every request is answered exactly once, even if its handler panics.
//! - `exit`, the end of input, a closed output and the end of the client's process all end the loop promptly.

use std::io::{BufReader, Read, Write};
use std::panic::AssertUnwindSafe;
use std::time::Duration;

use futures_util::{FutureExt, SinkExt, StreamExt};
use tokio::sync::mpsc;
use tokio::task::JoinSet;
use tokio::time::timeout;
use tower_lsp::jsonrpc::{Error, ErrorCode, Request, Response};
use tower_lsp::{ClientSocket, LanguageServer, LspService};
use tower_service::Service;
use tracing::Instrument;

use crate::incoming::{self, Incoming};
use crate::outbox::Outbox;
use crate::{client_process, frames};

/// When the loop ends, the last answers get this long to be computed, and as long again to be written.
const SHUTDOWN_GRACE: Duration = Duration::from_millis(500);

/// How a conversation with a client ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    AfterShutdown,
    WithoutShutdown,
}

pub(crate) async fn run<S: LanguageServer>(
    input: impl Read + Send + 'static,
    output: impl Write + Send + 'static,
    client_process_id: Option<u32>,
    service: impl FnOnce(Outbox) -> (LspService<S>, ClientSocket),
) -> Ending {
    let (outbox, mut output_closed) = Outbox::new(output);
    let (mut service, socket) = service(outbox.clone());
    let (mut calls_to_client, mut replies) = socket.split();
    let mut messages = read_in_background(input);
    let mut waiting = JoinSet::new();
    let mut ending = Ending::WithoutShutdown;
    let mut client_exits = JoinSet::new();
    if let Some(process_id) = client_process_id {
        client_process::watch(process_id, &mut client_exits);
    }
    loop {
        let message = tokio::select! {
            message = messages.recv() => message,
            Some(call) = calls_to_client.next() => {
                outbox.send(call);
                continue;
            }
            Some(_) = waiting.join_next() => continue,
            Some(_) = client_exits.join_next() => break,
            _ = &mut output_closed => return ending,
        };
        match message {
            None => break,
            Some(Incoming::Call(call)) if call.method() == "exit" => break,
            // The library's state changes when these finish, and the next message must see that.
            Some(Incoming::Call(call)) if matches!(call.method(), "initialize" | "shutdown") => {
                if let Some(process_id) = process_id_in(&call) {
                    client_process::watch(process_id, &mut client_exits);
                }
                let is_shutdown = call.method() == "shutdown";
                if answer(&mut service, call, outbox.clone()).await && is_shutdown {
                    ending = Ending::AfterShutdown;
                }
            }
            Some(Incoming::Call(call)) => {
                let mut handler = Box::pin(answer(&mut service, call, outbox.clone()));
                // Polling it once here runs it to its first await before the next message is read.
                if (&mut handler).now_or_never().is_none() {
                    waiting.spawn(handler);
                }
            }
            // The library panics at a reply that nobody awaits any more, and no harm is done.
            Some(Incoming::Reply(reply)) => {
                if AssertUnwindSafe(replies.send(reply)).catch_unwind().await.is_err() {
                    tracing::debug!("a reply came after its handler had ended");
                }
            }
            Some(Incoming::Refused(response)) => {
                tracing::warn!(error = ?response.error(), "a malformed message is refused");
                outbox.send(response);
            }
        }
    }
    if timeout(SHUTDOWN_GRACE, waiting.join_all()).await.is_err() {
        tracing::debug!("the server ends with requests unanswered");
    }
    outbox.end();
    if timeout(SHUTDOWN_GRACE, output_closed).await.is_err() {
        tracing::debug!("the server ends with messages unwritten");
    }
    ending
}

fn process_id_in(initialize: &Request) -> Option<u32> {
    initialize.params()?["processId"].as_u64()?.try_into().ok()
}

/// Reads and decodes frames on a thread of its own, since a read that blocks cannot be interrupted.
fn read_in_background(input: impl Read + Send + 'static) -> mpsc::Receiver<Incoming> {
    let (sender, messages) = mpsc::channel(256);
    std::thread::spawn(move || {
        let mut input = BufReader::new(input);
        while let Some(frame) = frames::read(&mut input) {
            if sender.blocking_send(incoming::decode(frame)).is_err() {
                break;
            }
        }
    });
    messages
}

/// Runs the handler, answers if the call is a request, and tells whether the answer was a result.
fn answer<S: LanguageServer>(
    service: &mut LspService<S>,
    call: Request,
    outbox: Outbox,
) -> impl Future<Output = bool> + Send + use<S> {
    let id = call.id().cloned();
    let span = match &id {
        Some(id) => tracing::debug_span!("request", method = call.method(), %id),
        None => tracing::debug_span!("notification", method = call.method()),
    };
    let handler = AssertUnwindSafe(service.call(call)).catch_unwind();
    let answering = async move {
        let outcome = handler.await;
        if outcome.is_err() {
            tracing::error!("the handler panicked");
        }
        let Some(id) = id else { return false };
        let response = match outcome {
            Ok(Ok(Some(response))) => response,
            // The library leaves an unknown `$/` request unanswered.
            Ok(Ok(None)) => Response::from_error(id, Error::method_not_found()),
            Ok(Err(_)) | Err(_) => Response::from_error(id, internal_error()),
        };
        if let Some(error) = response.error() {
            tracing::debug!(%error, "the request failed");
        }
        outbox.send(&response);
        response.is_ok()
    };
    answering.instrument(span)
}

/// The answer to a request that panicked. The panic hook has written the details to standard error.
pub(crate) fn internal_error() -> Error {
    let message = "Lanekeeper failed on this request, which is a bug. The server's log has the details.";
    Error { code: ErrorCode::InternalError, message: message.into(), data: None }
}

/// The answer to a sound request that cannot be met. Editors show the message.
pub(crate) fn request_failed(message: String) -> Error {
    Error { code: ErrorCode::ServerError(-32803), message: message.into(), data: None }
}

#[cfg(test)]
mod tests;
