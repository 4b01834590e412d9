//! The workspace's `.lane` files, open or not, for the requests that must see every importer.
//!
//! They are kept in a database of their own, with a copy of the open buffers. So searching the disk never
//! holds up an edit, and no edit interrupts a search. Between requests, unchanged files stay parsed.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use lanekeeper_analysis::{Database, File, with_imports};
use lanekeeper_syntax::Parse;
use rustc_hash::FxHashSet;
use tokio::task::spawn_blocking;
use tower_lsp::jsonrpc::{Error, Result};
use tower_lsp::lsp_types::{
    InitializeParams, OneOf, Url, WorkspaceFoldersChangeEvent, WorkspaceFoldersServerCapabilities,
    WorkspaceServerCapabilities,
};
use walkdir::{DirEntry, WalkDir};

use super::abilities::Abilities;
use super::snapshot::{Failure, Opened, Snapshot};
use super::worker::{Message, Worker};
use super::{transport, uri};
use crate::Loader;

const MOST_ENTRIES: usize = 200_000;
const MOST_SOURCE_BYTES: u64 = 64 << 20;
pub(super) const LIMITS: &str = "200,000 files and folders, or 64 MiB of `.lane` files";

#[derive(Default)]
pub(super) struct Workspace {
    folders: Mutex<Vec<PathBuf>>,
    index: Arc<tokio::sync::Mutex<Index>>,
}

#[derive(Default)]
struct Index {
    db: Database,
    loader: Loader,
    open: Vec<Opened>,
}

/// The files to look in.
pub(super) struct Found {
    pub(super) files: Vec<File>,
    /// The search of the disk stopped at its limits.
    pub(super) is_partial: bool,
}

impl Workspace {
    pub(super) fn capabilities() -> WorkspaceServerCapabilities {
        let folders = WorkspaceFoldersServerCapabilities {
            supported: Some(true),
            change_notifications: Some(OneOf::Left(true)),
        };
        WorkspaceServerCapabilities { workspace_folders: Some(folders), file_operations: None }
    }

    pub(super) fn start(&self, params: &InitializeParams) {
        let folders = params.workspace_folders.iter().flatten().map(|folder| &folder.uri);
        self.folders().extend(folders.chain(&params.root_uri).filter_map(uri::to_path));
    }

    pub(super) fn change_folders(&self, change: &WorkspaceFoldersChangeEvent) {
        let removed: Vec<_> = change.removed.iter().filter_map(|folder| uri::to_path(&folder.uri)).collect();
        let mut folders = self.folders();
        folders.retain(|folder| !removed.contains(folder));
        folders.extend(change.added.iter().filter_map(|folder| uri::to_path(&folder.uri)));
    }

    fn folders(&self) -> MutexGuard<'_, Vec<PathBuf>> {
        self.folders.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Answers from the buffers as they were when the request came. The disk is searched if `needs_search` says so.
    pub(super) async fn ask<T: Send + 'static>(
        &self,
        worker: &Worker,
        needs_search: impl FnOnce(&Snapshot) -> bool + Send + 'static,
        question: impl FnOnce(&Snapshot, &Found) -> T + Send + 'static,
    ) -> Result<T> {
        let (sending, sent) = tokio::sync::oneshot::channel();
        worker.send(Message::Read(Box::new(move |snapshot, _| {
            let db = &snapshot.db;
            let buffer = |it: &Opened| (it.clone(), it.file.path(db).clone(), it.file.parse(db).clone());
            let _ = sending.send((snapshot.abilities, snapshot.documents().iter().map(buffer).collect()));
        })));
        let folders = self.folders().clone();
        let (abilities, buffers) = sent.await.map_err(|_| transport::internal_error())?;
        // Waiting here, and not on a thread, lets a cancelled request leave the queue.
        let mut index = self.index.clone().lock_owned().await;
        let work = spawn_blocking(move || {
            index.copy(buffers);
            // The search writes, so this snapshot must be gone by then.
            let searches = index.snapshot(abilities).attempt(needs_search)?;
            let found = if searches { index.search(folders) } else { index.with_buffers(Vec::new(), false) };
            index.snapshot(abilities).attempt(|snapshot| question(snapshot, &found))
        });
        match work.await {
            Ok(Ok(answer)) => Ok(answer),
            Ok(Err(Failure::Interrupted)) => Err(Error::content_modified()),
            Ok(Err(Failure::Panicked)) | Err(_) => Err(transport::internal_error()),
        }
    }
}

impl Index {
    fn copy(&mut self, buffers: Vec<(Opened, PathBuf, Arc<Parse>)>) {
        let before = std::mem::take(&mut self.open);
        for (opened, path, parse) in buffers {
            let file = self.loader.open(&mut self.db, &path, parse.text().into());
            self.open.push(Opened { file, ..opened });
        }
        for closed in before.iter().filter(|old| self.open.iter().all(|new| new.file != old.file)) {
            self.loader.close(&mut self.db, closed.file);
            self.loader.recycle(&mut self.db);
        }
    }

    fn snapshot(&self, abilities: Abilities) -> Snapshot {
        Snapshot::new(self.db.clone(), abilities, self.open.clone())
    }

    fn search(&mut self, mut folders: Vec<PathBuf>) -> Found {
        folders.sort();
        folders.dedup_by(|inner, outer| inner.starts_with(outer));
        // A document outside the workspace still has its neighbours.
        let strays: FxHashSet<_> =
            self.open.iter().filter_map(|it| stray_folder(&it.uri, &folders)).collect();
        let walks =
            folders.iter().map(WalkDir::new).chain(strays.iter().map(|it| WalkDir::new(it).max_depth(1)));
        let (paths, is_partial) = sources(walks, MOST_ENTRIES, MOST_SOURCE_BYTES);
        let files: Vec<_> = paths.iter().map(|path| self.loader.file(&mut self.db, path)).collect();
        self.loader.refresh(&mut self.db, files.iter().copied());
        self.loader.keep_only(&mut self.db, files.iter().copied());
        self.with_buffers(files, is_partial)
    }

    fn with_buffers(&self, files: Vec<File>, is_partial: bool) -> Found {
        let all = self.open.iter().map(|document| document.file).chain(files);
        let mut files: Vec<_> = all.flat_map(|file| with_imports(&self.db, file)).collect();
        files.sort_by_key(|file| file.path(&self.db));
        files.dedup();
        Found { files, is_partial }
    }
}

fn stray_folder(document: &Url, folders: &[PathBuf]) -> Option<PathBuf> {
    let path =
        uri::to_path(document).filter(|path| !folders.iter().any(|folder| path.starts_with(folder)))?;
    path.parent().map(Path::to_owned)
}

/// The `.lane` files that the walks meet, and whether a limit stopped them. Links are not followed.
fn sources(
    walks: impl Iterator<Item = WalkDir>,
    most_entries: usize,
    most_bytes: u64,
) -> (Vec<PathBuf>, bool) {
    let is_searched = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !(name.starts_with('.') || name == "node_modules" || name == "target")
    };
    let (mut paths, mut bytes) = (Vec::new(), 0);
    for (count, entry) in
        walks.flat_map(|walk| walk.into_iter().filter_entry(is_searched)).flatten().enumerate()
    {
        let is_source =
            entry.file_type().is_file() && entry.path().extension().is_some_and(|it| it == "lane");
        bytes += if is_source { entry.metadata().map_or(0, |metadata| metadata.len()) } else { 0 };
        if count >= most_entries || bytes > most_bytes {
            return (paths, true);
        }
        paths.extend(is_source.then(|| entry.into_path()));
    }
    (paths, false)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_search_says_when_a_limit_stopped_it() {
        let examples = Path::new(env!("CARGO_MANIFEST_DIR")).join("../examples");
        let search = |entries, bytes| sources([WalkDir::new(&examples)].into_iter(), entries, bytes);
        let (all, is_partial) = search(MOST_ENTRIES, MOST_SOURCE_BYTES);
        assert!(all.len() > 1 && !is_partial);
        assert_eq!(search(1, MOST_SOURCE_BYTES), (Vec::new(), true));
        assert_eq!(search(MOST_ENTRIES, 1), (Vec::new(), true));
    }
}
