//! The handlers' end of the analysis thread: the messages that it takes, the settings, and asking it questions.

mod thread;

use std::sync::mpsc::Sender;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use lanekeeper_analysis::File;
use lanekeeper_base::TextSize;
use lanekeeper_ide::Settings;
use serde_json::Value;
use tokio::task::{JoinHandle, spawn_blocking};
use tower_lsp::jsonrpc::{self, Error};
use tower_lsp::lsp_types::{
    Diagnostic, DidChangeTextDocumentParams, MessageType, TextDocumentItem, TextDocumentPositionParams, Url,
    WorkspaceFoldersChangeEvent,
};

use crate::capabilities::ClientCapabilities;
use crate::outbox::Outbox;
use crate::replica::{ClientState, Replica};
use crate::settings::{self, SettingError};
use crate::snapshot::{Snapshot, Stamp, WorkError};
use crate::transport;

pub(crate) enum WorkerMessage {
    Configure(ClientCapabilities),
    /// The server may send requests from now on.
    Initialized,
    Settings(Arc<Settings>),
    Folders(WorkspaceFoldersChangeEvent),
    /// Has the client apply this `WorkspaceEdit`.
    ApplyEdit(Value),
    DiskChanged,
    Open(TextDocumentItem),
    Change(DidChangeTextDocumentParams),
    Close(Url),
    /// Starts a request's work, on a snapshot that holds every edit before it.
    Read(Box<dyn FnOnce(Snapshot, ReadGuard) + Send>),
    Checked {
        uri: Url,
        stamp: Stamp,
        diagnostics: Vec<Diagnostic>,
    },
    /// A round of checks is over, whether it finished or not.
    ChecksEnded,
}

/// A request holds this while it works, so that an edit can wait for it. Nothing is sent: the channel only tells
/// when all guards are dropped.
pub(crate) struct ReadGuard {
    _held: Sender<()>,
}

pub(crate) struct Worker {
    sender: Sender<WorkerMessage>,
    outbox: Outbox,
    capabilities: OnceLock<ClientCapabilities>,
    settings_state: Mutex<SettingsState>,
    /// Overtaken requests take turns, so that they leave the other cores to the latest text.
    replaying: Arc<tokio::sync::Mutex<()>>,
}

/// What a later edit of its document does to a request that is still at work.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum OnEdit {
    /// The edit waits a moment, and then the request starts again on a copy of the old text.
    Replay,
    /// The edit waits a moment, and then the request fails.
    Fail,
    /// The request fails at once.
    GiveWay,
}

/// One attempt at a request, which the analysis thread has started on a snapshot.
struct RunningRequest<T> {
    /// When the document was last edited, or `None` if it is not open.
    edited: Option<Stamp>,
    /// The buffers to replay the request on, if an edit overtakes it.
    replay_state: Option<ClientState>,
    work: JoinHandle<Result<Option<T>, WorkError>>,
    cancel: CancelOnDrop,
}

#[derive(Default)]
struct SettingsState {
    /// Each later change is laid over these, so a setting that the user removes goes back.
    initial: Settings,
    current: Arc<Settings>,
    /// The problems that the user has last been told of. Clients send the same settings several times, and one
    /// complaint is enough.
    reported: Vec<SettingError>,
}

impl Worker {
    pub(crate) fn start(outbox: Outbox) -> Self {
        Self {
            sender: thread::start(outbox.clone()),
            outbox,
            capabilities: OnceLock::new(),
            settings_state: Mutex::default(),
            replaying: Arc::default(),
        }
    }

    pub(crate) fn configure(&self, capabilities: ClientCapabilities, options: Option<&Value>) {
        self.change_settings(options.unwrap_or(&Value::Null));
        let initial = Settings::clone(&self.settings());
        self.settings_state().initial = initial;
        self.capabilities.get_or_init(|| capabilities);
        self.send(WorkerMessage::Configure(capabilities));
    }

    pub(crate) fn capabilities(&self) -> ClientCapabilities {
        self.capabilities.get().copied().unwrap_or_default()
    }

    pub(crate) fn change_settings(&self, given: &Value) {
        // `null` only says that something has changed, to a server that would ask what.
        if given.is_null() {
            return;
        }
        let mut settings_state = self.settings_state();
        let (settings, problems) = settings::read(&settings_state.initial, given);
        if !problems.is_empty() && problems != settings_state.reported {
            let sentences: Vec<_> = problems.iter().map(ToString::to_string).collect();
            let message = format!("Lanekeeper skipped some of its settings. {}", sentences.join(" "));
            self.outbox.show(MessageType::WARNING, message);
        }
        settings_state.current = Arc::new(settings);
        settings_state.reported = problems;
        self.send(WorkerMessage::Settings(settings_state.current.clone()));
    }

    pub(crate) fn settings(&self) -> Arc<Settings> {
        self.settings_state().current.clone()
    }

    fn settings_state(&self) -> MutexGuard<'_, SettingsState> {
        self.settings_state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn show(&self, severity: MessageType, message: String) {
        self.outbox.show(severity, message);
    }

    pub(crate) fn send(&self, message: WorkerMessage) {
        // The thread outlives every handler.
        let _ = self.sender.send(message);
    }

    /// Answers from the document as it was when the request came, or `None` if it was not an open `.lane` document.
    ///
    /// Work that a write interrupts starts again, unless the document itself has changed by then. Then the request
    /// fails with `ContentModified`, so this is for answers that hold edits, which would damage the new text.
    /// Dropping the future cancels the work.
    pub(crate) async fn ask<T: Send + 'static>(
        &self,
        uri: Url,
        question: impl Fn(&Snapshot, File) -> T + Clone + Send + 'static,
    ) -> jsonrpc::Result<Option<T>> {
        self.answer_for_lane(uri, OnEdit::Fail, question).await
    }

    /// Like [`Worker::ask`], but it answers from the old text even if the document has changed. The protocol leaves
    /// it to the client to cancel a request whose answer it no longer wants.
    pub(crate) async fn ask_as_sent<T: Send + 'static>(
        &self,
        uri: Url,
        question: impl Fn(&Snapshot, File) -> T + Clone + Send + 'static,
    ) -> jsonrpc::Result<Option<T>> {
        self.answer_for_lane(uri, OnEdit::Replay, question).await
    }

    /// Like [`Worker::ask_as_sent`], about one place in the document.
    pub(crate) async fn ask_at<T: Send + 'static>(
        &self,
        at: TextDocumentPositionParams,
        question: impl Fn(&Snapshot, File, TextSize) -> Option<T> + Clone + Send + 'static,
    ) -> jsonrpc::Result<Option<T>> {
        let placed =
            move |snapshot: &Snapshot, file| question(snapshot, file, snapshot.offset(file, at.position));
        Ok(self.ask_as_sent(at.text_document.uri, placed).await?.flatten())
    }

    /// Like [`Worker::ask`], but no edit waits for it.
    pub(crate) async fn ask_giving_way<T: Send + 'static>(
        &self,
        uri: Url,
        question: impl Fn(&Snapshot, File) -> T + Clone + Send + 'static,
    ) -> jsonrpc::Result<Option<T>> {
        self.answer_for_lane(uri, OnEdit::GiveWay, question).await
    }

    /// Like [`Worker::ask`], for the few requests that a Python document gets too, unless the user has turned that off.
    pub(crate) async fn ask_in_any_language<T: Send + 'static>(
        &self,
        uri: Url,
        on_edit: OnEdit,
        question: impl Fn(&Snapshot, File) -> T + Clone + Send + 'static,
    ) -> jsonrpc::Result<Option<T>> {
        let settings = self.settings();
        let guarded = move |snapshot: &Snapshot, file: File| {
            settings.covers(&snapshot.db, file).then(|| question(snapshot, file))
        };
        Ok(self.answer(uri, on_edit, guarded).await?.flatten())
    }

    /// A Python document has another server for these requests, so it gets nothing.
    async fn answer_for_lane<T: Send + 'static>(
        &self,
        uri: Url,
        on_edit: OnEdit,
        question: impl Fn(&Snapshot, File) -> T + Clone + Send + 'static,
    ) -> jsonrpc::Result<Option<T>> {
        let guarded = move |snapshot: &Snapshot, file: File| {
            (!file.is_python(&snapshot.db)).then(|| question(snapshot, file))
        };
        Ok(self.answer(uri, on_edit, guarded).await?.flatten())
    }

    async fn answer<T: Send + 'static>(
        &self,
        uri: Url,
        on_edit: OnEdit,
        question: impl Fn(&Snapshot, File) -> T + Clone + Send + 'static,
    ) -> jsonrpc::Result<Option<T>> {
        // Both are known once the first attempt has started.
        let mut first_edited: Option<Option<Stamp>> = None;
        let mut replay_state = None;
        loop {
            let (sender, started) = tokio::sync::oneshot::channel();
            let asked_uri = uri.clone();
            let asked = question.clone();
            let span = tracing::Span::current();
            self.send(WorkerMessage::Read(Box::new(move |snapshot, guard| {
                let document = snapshot.document(&asked_uri).cloned();
                let edited = document.as_ref().map(|document| document.edited);
                let is_overtaken = first_edited.is_some_and(|first| first != edited);
                // A send here fails only if the request was cancelled, and then nobody needs the answer.
                if sender.is_closed() || is_overtaken {
                    let _ = sender.send(None);
                    return;
                }
                let cancel = CancelOnDrop(snapshot.db.token());
                let guard = (on_edit != OnEdit::GiveWay).then_some(guard);
                let replay_state = (on_edit == OnEdit::Replay).then(|| ClientState::of(&snapshot));
                let work = spawn_blocking(move || {
                    let _span = span.entered();
                    let _guard = guard;
                    snapshot.attempt(|snapshot| Some(asked(snapshot, document?.file)))
                });
                let _ = sender.send(Some(RunningRequest { edited, replay_state, work, cancel }));
            })));
            let Some(running) = started.await.map_err(|_| transport::internal_error())? else {
                let state = replay_state.ok_or_else(Error::content_modified)?;
                tracing::debug!("an edit overtook the request, which is replayed on the old text");
                return self.replay(state, uri, question).await;
            };
            let _cancel = running.cancel;
            replay_state = running.replay_state;
            first_edited = Some(running.edited);
            match running.work.await {
                Ok(Ok(answer)) => return Ok(answer),
                Ok(Err(WorkError::Interrupted)) => tracing::debug!("a write interrupted the request"),
                Ok(Err(WorkError::Panicked)) | Err(_) => return Err(transport::internal_error()),
            }
        }
    }

    /// Answers from a new database that holds the buffers of `state`.
    async fn replay<T: Send + 'static>(
        &self,
        state: ClientState,
        uri: Url,
        question: impl FnOnce(&Snapshot, File) -> T + Send + 'static,
    ) -> jsonrpc::Result<Option<T>> {
        let turn = self.replaying.clone().lock_owned().await;
        let copying = spawn_blocking(move || {
            let mut replica = Replica::default();
            replica.copy(state);
            replica.snapshot()
        });
        let snapshot = copying.await.map_err(|_| transport::internal_error())?;
        let _cancel = CancelOnDrop(snapshot.db.token());
        let span = tracing::Span::current();
        let work = spawn_blocking(move || {
            let _span = span.entered();
            let _turn = turn;
            snapshot.attempt(|snapshot| Some(question(snapshot, snapshot.document(&uri)?.file)))
        });
        match work.await {
            Ok(Ok(answer)) => Ok(answer),
            Ok(Err(_)) | Err(_) => Err(transport::internal_error()),
        }
    }
}

/// Stops the work on a snapshot when the future of its request is dropped.
struct CancelOnDrop(salsa::CancellationToken);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

#[cfg(test)]
mod tests;
