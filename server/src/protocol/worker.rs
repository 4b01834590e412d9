//! The analysis thread. It owns the database, and takes the handlers' messages in order.
//!
//! It never checks a file itself, so it is always ready for the next edit: checks and requests run on
//! snapshots, on blocking threads, and a write interrupts them. There is no debounce. Edits that
//! arrive while the thread is busy are parsed together, and an overtaken check is dropped.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::{self, Receiver, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use lanekeeper_analysis::plan::plan_of;
use lanekeeper_analysis::{File, function_named};
use serde_json::Value;
use tokio::task::spawn_blocking;
use tower_lsp::jsonrpc::{self, Error};
use tower_lsp::lsp_types::notification::{PublishDiagnostics, ShowMessage};
use tower_lsp::lsp_types::{
    Diagnostic, DidChangeTextDocumentParams, MessageType, PublishDiagnosticsParams, ShowMessageParams,
    TextDocumentItem, Url,
};

use super::abilities::Abilities;
use super::documents::Documents;
use super::outbox::Outbox;
use super::prompts::Prompts;
use super::snapshot::{Failure, Snapshot, Stamp};
use super::{STACK_BYTES, convert, settings, transport};
use crate::features::Settings;

/// How long an edit waits for the requests before it, so that quick ones are answered and not interrupted.
const PATIENCE: Duration = Duration::from_millis(20);

/// How often imports are compared with the disk.
const POLL: Duration = Duration::from_secs(1);
/// A client's watcher misses the files outside its workspace.
const POLL_BESIDE_A_WATCHER: Duration = Duration::from_secs(5);

pub(super) enum Message {
    Configure(Abilities),
    /// The server may send requests from now on.
    Initialized,
    Settings(Arc<Settings>),
    DiskChanged,
    Open(TextDocumentItem),
    Change(DidChangeTextDocumentParams),
    Close(Url),
    /// Starts a request's work, on a snapshot that holds every edit before it.
    Read(Box<dyn FnOnce(Snapshot, Reading) + Send>),
    Checked {
        uri: Url,
        stamp: Stamp,
        diagnostics: Vec<Diagnostic>,
    },
    /// A round of checks is over, whether it finished or not.
    ChecksEnded,
}

/// Held by a request while it works. Nothing is sent: the channel only tells when all are dropped.
pub(super) struct Reading {
    _held: Sender<()>,
}

/// The handlers' end of the analysis thread.
pub(super) struct Worker {
    sender: Sender<Message>,
    outbox: Outbox,
    choices: Mutex<Choices>,
}

#[derive(Default)]
struct Choices {
    /// Each later change is laid over these, so a setting that the user removes goes back.
    initial: Settings,
    current: Arc<Settings>,
    /// Clients send the same settings several times, and one complaint is enough.
    reported: Vec<String>,
}

impl Worker {
    pub(super) fn start(outbox: Outbox) -> Self {
        let (sender, inbox) = mpsc::channel();
        let state = State {
            documents: Documents::default(),
            outbox: outbox.clone(),
            prompts: Prompts::new(outbox.clone()),
            settings: Arc::default(),
            polled: Instant::now(),
            to_self: sender.clone(),
            readers: None,
            is_checking: false,
        };
        let runtime = tokio::runtime::Handle::current();
        let thread = std::thread::Builder::new().name("analysis".into()).stack_size(STACK_BYTES);
        let work = move || {
            let _runtime = runtime.enter();
            state.run(&inbox);
        };
        thread.spawn(work).expect("the system has no room for another thread");
        Self { sender, outbox, choices: Mutex::default() }
    }

    pub(super) fn configure(&self, abilities: Abilities, options: Option<&Value>) {
        self.change_settings(options.unwrap_or(&Value::Null));
        let initial = Settings::clone(&self.settings());
        self.choices().initial = initial;
        self.send(Message::Configure(abilities));
    }

    pub(super) fn change_settings(&self, given: &Value) {
        // `null` only says that something has changed, to a server that would ask what.
        if given.is_null() {
            return;
        }
        let mut choices = self.choices();
        let (settings, problems) = settings::read(&choices.initial, given);
        if !problems.is_empty() && problems != choices.reported {
            let message = format!("Lanekeeper skipped some of its settings. {}", problems.join(" "));
            self.outbox.notify::<ShowMessage>(ShowMessageParams { typ: MessageType::WARNING, message });
        }
        (choices.current, choices.reported) = (Arc::new(settings), problems);
        self.send(Message::Settings(choices.current.clone()));
    }

    pub(super) fn settings(&self) -> Arc<Settings> {
        self.choices().current.clone()
    }

    fn choices(&self) -> MutexGuard<'_, Choices> {
        self.choices.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn send(&self, message: Message) {
        // The thread outlives every handler.
        let _ = self.sender.send(message);
    }

    /// Answers from the document as it was when the request came, or `None` if it was not open.
    ///
    /// Work that a write interrupts starts again, unless the document itself has changed by then.
    /// Dropping the future cancels the work.
    pub(super) async fn ask<T: Send + 'static>(
        &self,
        uri: Url,
        question: impl Fn(&Snapshot, File) -> T + Clone + Send + 'static,
    ) -> jsonrpc::Result<Option<T>> {
        self.answer(uri, true, question).await
    }

    /// Like [`Worker::ask`], but no edit waits for it.
    pub(super) async fn ask_giving_way<T: Send + 'static>(
        &self,
        uri: Url,
        question: impl Fn(&Snapshot, File) -> T + Clone + Send + 'static,
    ) -> jsonrpc::Result<Option<T>> {
        self.answer(uri, false, question).await
    }

    async fn answer<T: Send + 'static>(
        &self,
        uri: Url,
        holds_edits: bool,
        question: impl Fn(&Snapshot, File) -> T + Clone + Send + 'static,
    ) -> jsonrpc::Result<Option<T>> {
        let mut asked_of = None;
        loop {
            let (starting, started) = tokio::sync::oneshot::channel();
            let (uri, question) = (uri.clone(), question.clone());
            self.send(Message::Read(Box::new(move |snapshot, reading| {
                let document = snapshot.document(&uri).cloned();
                let edited = document.as_ref().map(|document| document.edited);
                if starting.is_closed() || asked_of.is_some_and(|asked_of| asked_of != edited) {
                    let _ = starting.send(None);
                    return;
                }
                let cancel = CancelOnDrop(snapshot.db.token());
                let reading = holds_edits.then_some(reading);
                let work = spawn_blocking(move || {
                    let _reading = reading;
                    snapshot.attempt(|snapshot| Some(question(snapshot, document?.file)))
                });
                let _ = starting.send(Some((edited, work, cancel)));
            })));
            let started = started.await.map_err(|_| transport::internal_error())?;
            let (edited, work, _cancel) = started.ok_or_else(Error::content_modified)?;
            asked_of = Some(edited);
            match work.await {
                Ok(Ok(answer)) => return Ok(answer),
                Ok(Err(Failure::Interrupted)) => {}
                Ok(Err(Failure::Panicked)) | Err(_) => return Err(transport::internal_error()),
            }
        }
    }
}

struct CancelOnDrop(salsa::CancellationToken);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

struct State {
    documents: Documents,
    outbox: Outbox,
    prompts: Prompts,
    settings: Arc<Settings>,
    /// When imports were last compared with the disk.
    polled: Instant,
    to_self: Sender<Message>,
    /// The requests that have started since the last write.
    readers: Option<(Sender<()>, Receiver<()>)>,
    is_checking: bool,
}

impl State {
    fn run(mut self, inbox: &Receiver<Message>) {
        while let Some(first) = self.next_message(inbox) {
            for message in std::iter::once(first).chain(inbox.try_iter()) {
                self.survive(|state| state.handle(message));
            }
            self.survive(Self::store_edits);
            self.survive(Self::start_checks);
            self.refresh_decorations();
        }
    }

    /// Polling is a message that comes when it is due.
    fn next_message(&self, inbox: &Receiver<Message>) -> Option<Message> {
        if !self.documents.has_imports() {
            return inbox.recv().ok();
        }
        let period = if self.documents.abilities.watches_files { POLL_BESIDE_A_WATCHER } else { POLL };
        let message =
            period.checked_sub(self.polled.elapsed()).and_then(|rest| inbox.recv_timeout(rest).ok());
        Some(message.unwrap_or(Message::DiskChanged))
    }

    /// Waits for the checks, so that a burst of edits in an import costs one refresh.
    fn refresh_decorations(&mut self) {
        if !self.is_checking && self.documents.take_stale_decorations() {
            self.prompts.refresh_decorations(self.documents.abilities);
        }
    }

    fn adopt(&mut self, settings: Arc<Settings>) {
        let old = std::mem::replace(&mut self.settings, settings);
        let new = &self.settings;
        if (old.origin_hints, &old.warnings) != (new.origin_hints, &new.warnings) {
            self.documents.owe_all();
        }
        if (old.class_hints, old.kernel_hints, old.lenses) != (new.class_hints, new.kernel_hints, new.lenses)
        {
            self.documents.mark_decorations_stale();
        }
    }

    /// Without this thread no request would be answered again, so it outlasts a panic.
    fn survive(&mut self, step: impl FnOnce(&mut Self)) {
        if catch_unwind(AssertUnwindSafe(|| step(self))).is_err() {
            let message = "Lanekeeper failed to read a change, which is a bug. Results may be out of date.";
            self.outbox.notify::<ShowMessage>(ShowMessageParams {
                typ: MessageType::ERROR,
                message: message.into(),
            });
        }
    }

    fn handle(&mut self, message: Message) {
        match message {
            Message::Configure(abilities) => self.documents.abilities = abilities,
            Message::Initialized if self.documents.abilities.watches_files => self.prompts.watch_files(),
            Message::Initialized => {}
            Message::Settings(settings) => self.adopt(settings),
            Message::DiskChanged => {
                self.polled = Instant::now();
                self.store_edits();
                self.documents.reread_imports();
            }
            Message::Open(document) => {
                self.let_readers_finish();
                self.documents.open(document);
            }
            Message::Change(change) => self.documents.change(change),
            Message::Close(uri) => {
                self.let_readers_finish();
                if self.documents.close(&uri) {
                    self.publish(uri, Vec::new(), None);
                }
            }
            Message::Read(start) => {
                self.store_edits();
                let (held, _) = self.readers.get_or_insert_with(mpsc::channel);
                start(self.documents.snapshot(), Reading { _held: held.clone() });
            }
            Message::Checked { uri, stamp, diagnostics } => {
                if let Some(version) = self.documents.mark_checked(&uri, stamp) {
                    self.publish(uri, diagnostics, Some(version));
                }
            }
            Message::ChecksEnded => self.is_checking = false,
        }
    }

    fn let_readers_finish(&mut self) {
        if let Some((held, all_dropped)) = self.readers.take() {
            drop(held);
            let _ = all_dropped.recv_timeout(PATIENCE);
        }
    }

    fn store_edits(&mut self) {
        if self.documents.has_unstored_edits() {
            self.let_readers_finish();
            self.documents.store_edits();
        }
    }

    /// One round at a time. A round that is interrupted ends, and the next takes up what is still owed.
    fn start_checks(&mut self) {
        let owed = self.documents.unchecked();
        if self.is_checking || owed.is_empty() {
            return;
        }
        self.is_checking = true;
        let (snapshot, results) = (self.documents.snapshot(), self.to_self.clone());
        let settings = self.settings.clone();
        spawn_blocking(move || {
            let files: Vec<_> = owed.iter().map(|(document, _)| document.file).collect();
            for (document, stamp) in owed {
                let diagnostics = match snapshot
                    .attempt(|snapshot| convert::diagnostics(snapshot, document.file, &settings))
                {
                    Ok(diagnostics) => diagnostics,
                    Err(Failure::Interrupted) => break,
                    Err(Failure::Panicked) => vec![convert::failed_check()],
                };
                let _ = results.send(Message::Checked { uri: document.uri, stamp, diagnostics });
            }
            let _ = results.send(Message::ChecksEnded);
            // So that hovers find the plan ready. The next edit interrupts this like any other work.
            let _ = snapshot.attempt(|Snapshot { db, .. }| {
                for main in files.into_iter().filter_map(|file| function_named(db, file, "main".into())) {
                    plan_of(db, main);
                }
            });
        });
    }

    fn publish(&self, uri: Url, diagnostics: Vec<Diagnostic>, version: Option<i32>) {
        self.outbox.notify::<PublishDiagnostics>(PublishDiagnosticsParams { uri, diagnostics, version });
    }
}

#[cfg(test)]
mod tests;
