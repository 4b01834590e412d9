//! The analysis thread. It owns the database, and takes the handlers' messages in order.
//!
//! It never checks a file itself, so it is always ready for the next edit: checks and requests run on
//! snapshots, on blocking threads, and a write interrupts them. There is no debounce. Edits that
//! arrive while the thread is busy are parsed together, and an overtaken check is dropped.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver, Sender};
use std::time::{Duration, Instant};

use lanekeeper_analysis::{function_named, plan_of};
use lanekeeper_ide::Settings;
use tokio::task::spawn_blocking;
use tower_lsp::lsp_types::notification::PublishDiagnostics;
use tower_lsp::lsp_types::{Diagnostic, MessageType, PublishDiagnosticsParams, Url};

use super::{ReadGuard, WorkerMessage};
use crate::client_requests::ClientRequests;
use crate::documents::Documents;
use crate::outbox::Outbox;
use crate::snapshot::{Snapshot, WorkError};
use crate::{STACK_BYTES, convert};

/// How long an edit waits for the requests before it, so that quick ones are answered and not interrupted.
const READER_GRACE: Duration = Duration::from_millis(20);

/// How often imports are compared with the disk.
const POLL_INTERVAL: Duration = Duration::from_secs(1);
/// A client's watcher misses the files outside its workspace.
const POLL_INTERVAL_WITH_WATCHER: Duration = Duration::from_secs(5);

/// Call it inside the runtime whose blocking threads are to do the work.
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
    readers: Option<(Sender<()>, Receiver<()>)>,
    is_checking: bool,
}

impl AnalysisThread {
    fn run(mut self, inbox: &Receiver<WorkerMessage>) {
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
    fn next_message(&self, inbox: &Receiver<WorkerMessage>) -> Option<WorkerMessage> {
        if !self.documents.has_imports() {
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

    fn adopt(&mut self, settings: Arc<Settings>) {
        let old = std::mem::replace(&mut self.settings, settings);
        let new = &self.settings;
        if (old.origin_hints, &old.warnings) != (new.origin_hints, &new.warnings) {
            self.documents.invalidate_all();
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
            WorkerMessage::Settings(settings) => self.adopt(settings),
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
                if self.documents.close(&uri) {
                    self.publish(uri, Vec::new(), None);
                }
            }
            WorkerMessage::Read(start) => {
                self.store_edits();
                let (held, _) = self.readers.get_or_insert_with(mpsc::channel);
                start(self.documents.snapshot(), ReadGuard { _held: held.clone() });
            }
            WorkerMessage::Checked { uri, stamp, diagnostics } => {
                if let Some(version) = self.documents.mark_checked(&uri, stamp) {
                    self.publish(uri, diagnostics, Some(version));
                }
            }
            WorkerMessage::ChecksEnded => self.is_checking = false,
        }
    }

    fn let_readers_finish(&mut self) {
        if let Some((held, all_dropped)) = self.readers.take() {
            drop(held);
            let _ = all_dropped.recv_timeout(READER_GRACE);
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
                    Err(WorkError::Interrupted) => break,
                    Err(WorkError::Panicked) => vec![convert::failed_check()],
                };
                let _ = results.send(WorkerMessage::Checked { uri: document.uri, stamp, diagnostics });
            }
            let _ = results.send(WorkerMessage::ChecksEnded);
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
