//! A second database, with a copy of the open buffers. No edit interrupts work on it, or waits for that work.

use std::path::PathBuf;
use std::sync::Arc;

use lanekeeper_analysis::{Database, Language};
use lanekeeper_base::lines::IndexedText;
use lanekeeper_ide::Loader;

use crate::capabilities::ClientCapabilities;
use crate::folders::Folders;
use crate::snapshot::{OpenDocument, Snapshot};

/// What the client had told the server at one moment. Unlike a snapshot, it can be kept while edits go on.
pub(crate) struct ClientState {
    capabilities: ClientCapabilities,
    folders: Folders,
    buffers: Vec<BufferCopy>,
}

struct BufferCopy {
    opened: OpenDocument,
    path: PathBuf,
    language: Language,
    text: Arc<IndexedText>,
}

impl ClientState {
    pub(crate) fn of(snapshot: &Snapshot) -> Self {
        let buffer = |opened: &OpenDocument| BufferCopy {
            opened: opened.clone(),
            path: opened.file.path(&snapshot.db).clone(),
            language: *opened.file.language(&snapshot.db),
            text: opened.file.source(&snapshot.db).clone(),
        };
        Self {
            capabilities: snapshot.capabilities,
            folders: snapshot.folders.clone(),
            buffers: snapshot.documents().iter().map(buffer).collect(),
        }
    }
}

#[derive(Default)]
pub(crate) struct Replica {
    pub(crate) db: Database,
    pub(crate) loader: Loader,
    pub(crate) open: Vec<OpenDocument>,
    pub(crate) folders: Folders,
    capabilities: ClientCapabilities,
}

impl Replica {
    /// Opens the buffers of `state`, and closes all others.
    pub(crate) fn copy(&mut self, state: ClientState) {
        self.capabilities = state.capabilities;
        self.folders = state.folders;
        let before = std::mem::take(&mut self.open);
        for BufferCopy { opened, path, language, text } in state.buffers {
            let file = self.loader.file(&mut self.db, &path);
            self.loader.set_language(&mut self.db, file, language);
            let file = self.loader.open(&mut self.db, &path, text.text().into());
            self.open.push(OpenDocument { file, ..opened });
        }
        for closed in before.iter().filter(|old| self.open.iter().all(|new| new.file != old.file)) {
            self.loader.close(&mut self.db, closed.file);
            self.loader.recycle(&mut self.db);
        }
    }

    pub(crate) fn snapshot(&self) -> Snapshot {
        Snapshot::new(self.db.clone(), self.capabilities, self.folders.clone(), self.open.clone())
    }
}
