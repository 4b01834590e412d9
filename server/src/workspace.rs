//! The workspace's `.lane` files, open or not, for the requests that must see every importer.
//!
//! They are kept in a [`Replica`]. So searching the disk never holds up an edit, and no edit interrupts a search.
//! Between requests, unchanged files stay parsed.

use std::path::PathBuf;
use std::sync::Arc;

use lanekeeper_analysis::{File, with_imports};
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;
use tower_lsp::jsonrpc::Result;

use crate::replica::{ClientState, Replica};
use crate::search::{self, FoundSources};
use crate::snapshot::Snapshot;
use crate::worker::{Worker, WorkerMessage};
use crate::{transport, uri};

#[derive(Default)]
pub(crate) struct Workspace {
    replica: Arc<Mutex<Replica>>,
}

/// The files that a request needs, beside the open buffers and their imports.
pub(crate) enum SearchScope {
    Buffers,
    Workspace,
    /// The workspace, and every other file that might import one of these.
    ImportersOf(Vec<PathBuf>),
}

/// The files to look in.
#[derive(Default)]
pub(crate) struct SearchResult {
    pub(crate) files: Vec<File>,
    /// Whether the search of the workspace stopped at its limits.
    pub(crate) is_partial: bool,
    /// A place that the search for importers had to leave out.
    pub(crate) gap: Option<SearchGap>,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum SearchGap {
    #[error("the search stopped in {}, after {}", .0.display(), search::LIMITS)]
    Limit(PathBuf),
    #[error("a folder cannot be listed ({0})")]
    Denied(ignore::Error),
}

impl Workspace {
    /// Answers from the buffers as they were when the request came, and from as much of the disk as `scope` says.
    pub(crate) async fn ask<T: Send + 'static>(
        &self,
        worker: &Worker,
        scope: impl FnOnce(&Snapshot) -> SearchScope + Send + 'static,
        question: impl FnOnce(&Snapshot, &SearchResult) -> T + Send + 'static,
    ) -> Result<T> {
        let (sending, sent) = tokio::sync::oneshot::channel();
        worker.send(WorkerMessage::Read(Box::new(move |snapshot, _| {
            let _ = sending.send(ClientState::of(&snapshot));
        })));
        let state = sent.await.map_err(|_| transport::internal_error())?;
        // Waiting here, and not on a thread, lets a cancelled request leave the queue.
        let mut replica = self.replica.clone().lock_owned().await;
        let span = tracing::Span::current();
        let work = spawn_blocking(move || {
            let _span = span.entered();
            replica.copy(state);
            // The search writes, so this snapshot must be gone by then.
            let scope = replica.snapshot().attempt(scope)?;
            let found = find(&mut replica, &scope);
            replica.snapshot().attempt(|snapshot| question(snapshot, &found))
        });
        // Nothing interrupts this work, so any failure is a bug.
        match work.await {
            Ok(Ok(answer)) => Ok(answer),
            Ok(Err(_)) | Err(_) => Err(transport::internal_error()),
        }
    }
}

/// Loads the files of `scope` into the replica, and lists them with all that they import.
fn find(replica: &mut Replica, scope: &SearchScope) -> SearchResult {
    let mut found = SearchResult::default();
    let open: Vec<_> = replica.open.iter().filter(|document| !document.file.is_python(&replica.db)).collect();
    let mut files: Vec<_> = open.iter().map(|document| document.file).collect();
    if !matches!(scope, SearchScope::Buffers) {
        let saved = open.iter().filter(|document| uri::to_path(&document.uri).is_some());
        let documents: Vec<_> = saved.map(|document| document.file.path(&replica.db).clone()).collect();
        let FoundSources { mut paths, stopped_in, .. } = search::workspace(&replica.folders, &documents);
        found.is_partial = stopped_in.is_some();
        if let SearchScope::ImportersOf(imported) = scope
            && !found.is_partial
        {
            let importers = search::possible_importers(&replica.folders, imported);
            let denied = importers.denied.map(SearchGap::Denied);
            found.gap = importers.stopped_in.map(SearchGap::Limit).or(denied);
            paths.extend(importers.paths);
            paths.sort();
            paths.dedup();
        }
        files.extend(paths.iter().map(|path| replica.loader.file(&mut replica.db, path)));
        replica.loader.refresh(&mut replica.db, files.iter().copied());
        replica.loader.keep_only(&mut replica.db, files.iter().copied());
    }
    found.files = files.into_iter().flat_map(|file| with_imports(&replica.db, file)).collect();
    found.files.sort_by_key(|file| file.path(&replica.db));
    found.files.dedup();
    found
}
