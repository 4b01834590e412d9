//! One moment of the workspace, for work on another thread.

use std::cell::RefCell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use lanekeeper_analysis::{Database, File, Span};
use lanekeeper_syntax::{TextRange, TextSize};
use rustc_hash::FxHashMap;
use tower_lsp::lsp_types::{Location, Position, Range, Url};

use super::abilities::Abilities;
use super::positions::Positions;
use super::uri;

/// Rises with every event that can make a result stale. The client's versions cannot do that job:
/// they start again when a document is reopened, and stay put when its import changes.
pub(super) type Stamp = u64;

/// An open document, without its text.
#[derive(Clone)]
pub(super) struct Opened {
    pub(super) uri: Url,
    pub(super) version: i32,
    pub(super) file: File,
    pub(super) edited: Stamp,
}

/// The next write waits until this is dropped, so it must never be held across an await.
pub(super) struct Snapshot {
    pub(super) db: Database,
    pub(super) abilities: Abilities,
    documents: Vec<Opened>,
    positions: RefCell<FxHashMap<File, Arc<Positions>>>,
}

pub(super) enum Failure {
    /// By a write, or because the client cancelled the request.
    Interrupted,
    Panicked,
}

impl Snapshot {
    pub(super) fn new(db: Database, abilities: Abilities, documents: Vec<Opened>) -> Self {
        Self { db, abilities, documents, positions: RefCell::default() }
    }

    pub(super) fn attempt<T>(&self, work: impl FnOnce(&Self) -> T) -> Result<T, Failure> {
        match catch_unwind(AssertUnwindSafe(|| self.db.attempt(|_| work(self)))) {
            Ok(outcome) => outcome.map_err(|_| Failure::Interrupted),
            Err(_) => Err(Failure::Panicked),
        }
    }

    pub(super) fn documents(&self) -> &[Opened] {
        &self.documents
    }

    pub(super) fn document(&self, uri: &Url) -> Option<&Opened> {
        self.documents.iter().find(|document| document.uri == *uri)
    }

    /// The file's URI, in the client's spelling and with its version if it is open.
    pub(super) fn identify(&self, file: File) -> Option<(Url, Option<i32>)> {
        match self.documents.iter().find(|document| document.file == file) {
            Some(document) => Some((document.uri.clone(), Some(document.version))),
            None => Some((uri::from_path(file.path(&self.db))?, None)),
        }
    }

    fn positions(&self, file: File) -> Arc<Positions> {
        let index = || Arc::new(Positions::new(file.parse(&self.db).text(), self.abilities.encoding));
        self.positions.borrow_mut().entry(file).or_insert_with(index).clone()
    }

    pub(super) fn offset(&self, file: File, position: Position) -> TextSize {
        self.positions(file).offset(position)
    }

    pub(super) fn text_range(&self, file: File, range: Range) -> TextRange {
        self.positions(file).text_range(range)
    }

    pub(super) fn range(&self, span: Span) -> Range {
        self.positions(span.file).range(span.range)
    }

    pub(super) fn location(&self, span: Span) -> Option<Location> {
        Some(Location::new(self.identify(span.file)?.0, self.range(span)))
    }
}
