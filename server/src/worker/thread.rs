//! The analysis thread. It owns the database, and takes the handlers' messages in order.
//!
//! It never checks a file itself, so it is always ready for the next edit: checks and requests run on
//! snapshots, on blocking threads, and a write interrupts them. There is no debounce. Edits that
//! arrive while the thread is busy are parsed together, and an overtaken check is dropped.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::time::{Duration, Instant};

use lanekeeper_analysis::{function_named, plan_of};
use lanekeeper_ide::{LENS_ENTRY, Settings};
use tokio::task::spawn_blocking;
use tower_lsp::lsp_types::notification::PublishDiagnostics;
use tower_lsp::lsp_types::{Diagnostic, MessageType, PublishDiagnosticsParams, Url};

use super::{ReadGuard, WorkerMessage};
use crate::client_requests::ClientRequests;
use crate::documents::Documents;
use crate::outbox::Outbox;
use crate::snapshot::{OpenDocument, Snapshot, Stamp, WorkError};
use crate::{STACK_BYTES, convert};

/// How long an edit waits for the requests before it, so that quick ones are answered and not interrupted.
const READER_GRACE: Duration = Duration::from_millis(20);

/// How long the client must be silent before plans are prepared. While someone types, the next key would only throw a
/// large plan away, and would have to wait for that.
const PAUSE_BEFORE_PLANS: Duration = Duration::from_millis(300);

/// How often imports are compared with the disk.
const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// Polling goes on more slowly beside a client's watcher, which misses the files outside its workspace.
const POLL_INTERVAL_WITH_WATCHER: Duration = Duration::from_secs(5);

/// Starts the thread. This must be called inside the runtime whose blocking threads are to do the work.
pub(super) fn start(outbox: Outbox) -> Sender<WorkerMessage> {
    let (sender, inbox) = mpsc::channel();
    let state = AnalysisThread {
        documents: Documents::default(),
        client_requests: ClientRequests::new(outbox.clone()),
        outbox,
        settings: Arc::default(),
        polled: Instant::now(),
        to_self: sender.clone(),
        readers: None,
        is_checking: false,
        unplanned: Vec::new(),
    };
    let runtime = tokio::runtime::Handle::current();
    let thread = std::thread::Builder::new().name("analysis".into()).stack_size(STACK_BYTES);
    let work = move || {
        let _runtime = runtime.enter();
        state.run(&inbox);
    };
    thread.spawn(work).expect("the system has no room for another thread");
    sender
}

struct AnalysisThread {
    documents: Documents,
    outbox: Outbox,
    client_requests: ClientRequests,
    settings: Arc<Settings>,
    /// When imports were last compared with the disk.
    polled: Instant,
    to_self: Sender<WorkerMessage>,
    /// The requests that have started since the last write.
    readers: Option<ReadGuards>,
    is_checking: bool,
    /// The open documents that have been checked since plans were last prepared.
    unplanned: Vec<Url>,
}

/// A channel that carries nothing. Each [`ReadGuard`] holds a sender, so the channel closes when all are dropped.
struct ReadGuards {
    sender: Sender<()>,
    all_dropped: Receiver<()>,
}

impl ReadGuards {
    fn new() -> Self {
        let (sender, all_dropped) = mpsc::channel();
        Self { sender, all_dropped }
    }

    fn guard(&self) -> ReadGuard {
        ReadGuard { _held: self.sender.clone() }
    }

    fn wait(self, limit: Duration) {
        drop(self.sender);
        if self.all_dropped.recv_timeout(limit) == Err(RecvTimeoutError::Timeout) {
            tracing::debug!("a write goes ahead of requests that are still at work");
        }
    }
}

impl AnalysisThread {
    fn run(mut self, inbox: &Receiver<WorkerMessage>) {
        while let Some(first) = self.next_message(inbox) {
            for message in std::iter::once(first).chain(inbox.try_iter()) {
                self.catch_panic(|state| state.handle(message));
            }
            self.catch_panic(Self::store_edits);
            self.catch_panic(Self::start_checks);
            self.refresh_decorations();
        }
    }

    /// Waits for the next message, and has plans prepared if that takes a while. When a poll of the disk is due first,
    /// that is the message.
    fn next_message(&mut self, inbox: &Receiver<WorkerMessage>) -> Option<WorkerMessage> {
        if !self.is_checking && !self.unplanned.is_empty() {
            if let Ok(message) = inbox.recv_timeout(PAUSE_BEFORE_PLANS) {
                return Some(message);
            }
            self.catch_panic(Self::start_plans);
        }
        if !self.documents.depends_on_disk() {
            return inbox.recv().ok();
        }
        let period = if self.documents.capabilities.watches_files {
            POLL_INTERVAL_WITH_WATCHER
        } else {
            POLL_INTERVAL
        };
        let message =
            period.checked_sub(self.polled.elapsed()).and_then(|rest| inbox.recv_timeout(rest).ok());
        Some(message.unwrap_or(WorkerMessage::DiskChanged))
    }

    /// Waits for the checks, so that a burst of edits in an import costs one refresh.
    fn refresh_decorations(&mut self) {
        if !self.is_checking && self.documents.take_stale_decorations() {
            self.client_requests.refresh_decorations(self.documents.capabilities);
        }
    }

    fn change_settings(&mut self, new: Arc<Settings>) {
        let old = &self.settings;
        if old.origin_hints != new.origin_hints || old.warnings != new.warnings || old.python != new.python {
            self.documents.invalidate_all();
        }
        if old.class_hints != new.class_hints
            || old.kernel_hints != new.kernel_hints
            || old.lenses != new.lenses
            || old.python != new.python
        {
            self.documents.mark_decorations_stale();
        }
        self.settings = new;
    }

    /// Without this thread no request would be answered again, so it outlasts a panic.
    fn catch_panic(&mut self, step: impl FnOnce(&mut Self)) {
        if catch_unwind(AssertUnwindSafe(|| step(self))).is_err() {
            tracing::error!("the analysis thread caught a panic");
            let message = "Lanekeeper failed to read a change, which is a bug. Results may be out of date.";
            self.outbox.show(MessageType::ERROR, message.to_owned());
        }
    }

    fn handle(&mut self, message: WorkerMessage) {
        match message {
            WorkerMessage::Configure(capabilities) => self.documents.capabilities = capabilities,
            WorkerMessage::Initialized if self.documents.capabilities.watches_files => {
                self.client_requests.watch_files()
            }
            WorkerMessage::Initialized => {}
            WorkerMessage::Settings(settings) => self.change_settings(settings),
            WorkerMessage::Folders(change) => self.documents.folders.change(&change),
            WorkerMessage::ApplyEdit(edit) if self.documents.capabilities.applies_edits => {
                self.client_requests.apply_edit(edit)
            }
            WorkerMessage::ApplyEdit(_) => {}
            WorkerMessage::DiskChanged => {
                self.polled = Instant::now();
                self.store_edits();
                self.documents.reread_imports();
            }
            WorkerMessage::Open(document) => {
                self.let_readers_finish();
                self.documents.open(document);
            }
            WorkerMessage::Change(change) => self.documents.change(change),
            WorkerMessage::Close(uri) => {
                self.let_readers_finish();
                self.unplanned.retain(|unplanned| *unplanned != uri);
                if self.documents.close(&uri) {
                    self.publish(uri, Vec::new(), None);
                }
            }
            WorkerMessage::Read(start) => {
                self.store_edits();
                let guard = self.readers.get_or_insert_with(ReadGuards::new).guard();
                start(self.documents.snapshot(), guard);
            }
            WorkerMessage::Checked { uri, stamp, diagnostics } => {
                if let Some(version) = self.documents.mark_checked(&uri, stamp) {
                    if !self.unplanned.contains(&uri) {
                        self.unplanned.push(uri.clone());
                    }
                    self.publish(uri, diagnostics, Some(version));
                }
            }
            WorkerMessage::ChecksEnded => self.is_checking = false,
        }
    }

    fn let_readers_finish(&mut self) {
        if let Some(readers) = self.readers.take() {
            readers.wait(READER_GRACE);
        }
    }

    fn store_edits(&mut self) {
        if self.documents.has_unstored_edits() {
            let _span = tracing::debug_span!("store_edits").entered();
            self.let_readers_finish();
            self.documents.store_edits();
        }
    }

    /// Starts a round of checks, unless one is running. A round that is interrupted ends, and the next takes up the
    /// documents that are still unchecked.
    fn start_checks(&mut self) {
        let unchecked = self.documents.unchecked();
        if self.is_checking || unchecked.is_empty() {
            return;
        }
        self.is_checking = true;
        let snapshot = self.documents.snapshot();
        let results = self.to_self.clone();
        let settings = self.settings.clone();
        spawn_blocking(move || check_documents(&snapshot, &unchecked, &settings, &results));
    }

    fn start_plans(&mut self) {
        let snapshot = self.documents.snapshot();
        let uris = std::mem::take(&mut self.unplanned);
        spawn_blocking(move || prepare_plans(&snapshot, &uris));
    }

    fn publish(&self, uri: Url, diagnostics: Vec<Diagnostic>, version: Option<i32>) {
        self.outbox.notify::<PublishDiagnostics>(PublishDiagnosticsParams { uri, diagnostics, version });
    }
}

/// Sends each document's diagnostics to the analysis thread. A send cannot fail, as that thread outlives all work.
fn check_documents(
    snapshot: &Snapshot,
    documents: &[(OpenDocument, Stamp)],
    settings: &Settings,
    results: &Sender<WorkerMessage>,
) {
    for (document, stamp) in documents {
        let _span = tracing::debug_span!("check_document", uri = %document.uri, document.version).entered();
        let diagnostics =
            match snapshot.attempt(|snapshot| convert::diagnostics(snapshot, document.file, settings)) {
                Ok(diagnostics) => diagnostics,
                Err(WorkError::Interrupted) => break,
                Err(WorkError::Panicked) => vec![convert::failed_check()],
            };
        let _ =
            results.send(WorkerMessage::Checked { uri: document.uri.clone(), stamp: *stamp, diagnostics });
    }
    let _ = results.send(WorkerMessage::ChecksEnded);
}

/// Plans each document's `main`, so that hovers find the plan ready. The next edit interrupts this like any other work.
fn prepare_plans(snapshot: &Snapshot, uris: &[Url]) {
    let _span = tracing::debug_span!("prepare_plans").entered();
    let _ = snapshot.attempt(|Snapshot { db, .. }| {
        for document in uris.iter().filter_map(|uri| snapshot.document(uri)) {
            if let Some(main) = function_named(db, document.file, LENS_ENTRY.into()) {
                plan_of(db, main);
            }
        }
    });
}
