//! One moment of the workspace, for work on another thread.

use std::panic::{AssertUnwindSafe, catch_unwind};

use lanekeeper_analysis::{Database, Defect, File, Span};
use lanekeeper_base::{TextRange, TextSize};
use tower_lsp::lsp_types::{Location, Position, Range, TextDocumentPositionParams, Url};

use crate::capabilities::ClientCapabilities;
use crate::folders::Folders;
use crate::positions::Positions;

/// A counter that rises with every event that can make a result stale. The client's versions cannot do that job:
/// they start again when a document is reopened, and stay put when its import changes.
pub(crate) type Stamp = u64;

/// An open document, without its text.
#[derive(Clone)]
pub(crate) struct OpenDocument {
    pub(crate) uri: Url,
    pub(crate) version: i32,
    pub(crate) file: File,
    /// When its text last changed.
    pub(crate) edited: Stamp,
}

/// A read-only view of the workspace. The next write waits until this is dropped, so it must never be held across an
/// await.
pub(crate) struct Snapshot {
    pub(crate) db: Database,
    pub(crate) capabilities: ClientCapabilities,
    pub(crate) folders: Folders,
    documents: Vec<OpenDocument>,
}

/// Why work on a snapshot gave no result.
pub(crate) enum WorkError {
    /// A write interrupted the work, or the client cancelled the request.
    Interrupted,
    Panicked,
}

/// Why an edit could land in the wrong place in the file that is named.
#[derive(Debug, thiserror::Error)]
pub(crate) enum UnsafeEdit {
    #[error("{0} is not UTF-8 text, so an edit could damage it. Save it as UTF-8 first.")]
    NotUtf8(String),
    #[error(
        "{0} has a line that ends in a lone CR, which this editor does not count. Save it with LF or CRLF first."
    )]
    LoneCr(String),
}

impl Snapshot {
    pub(crate) fn new(
        db: Database,
        capabilities: ClientCapabilities,
        folders: Folders,
        documents: Vec<OpenDocument>,
    ) -> Self {
        Self { db, capabilities, folders, documents }
    }

    /// Runs `work`, and catches both an interruption and a panic.
    pub(crate) fn attempt<T>(&self, work: impl FnOnce(&Self) -> T) -> Result<T, WorkError> {
        match catch_unwind(AssertUnwindSafe(|| self.db.attempt(|_| work(self)))) {
            Ok(outcome) => outcome.map_err(|_| WorkError::Interrupted),
            Err(_) => {
                tracing::error!("work on a snapshot panicked");
                Err(WorkError::Panicked)
            }
        }
    }

    pub(crate) fn documents(&self) -> &[OpenDocument] {
        &self.documents
    }

    pub(crate) fn document(&self, uri: &Url) -> Option<&OpenDocument> {
        self.documents.iter().find(|document| document.uri == *uri)
    }

    /// The file's URI, in the client's spelling and with its version if it is open.
    pub(crate) fn identify(&self, file: File) -> Option<(Url, Option<i32>)> {
        match self.documents.iter().find(|document| document.file == file) {
            Some(document) => Some((document.uri.clone(), Some(document.version))),
            None => Some((self.folders.uri_of(file.path(&self.db))?, None)),
        }
    }

    pub(crate) fn is_open(&self, file: File) -> bool {
        self.documents.iter().any(|document| document.file == file)
    }

    /// Checks that the client has, or will load, the lines and columns that the server sees.
    pub(crate) fn check_editable(&self, file: File) -> Result<(), UnsafeEdit> {
        let path = || file.path(&self.db).display().to_string();
        if matches!(file.defect(&self.db), Some(Defect::NotUtf8(_))) {
            return Err(UnsafeEdit::NotUtf8(path()));
        }
        if self.capabilities.keeps_lone_cr {
            let text = file.text(&self.db);
            let has_lone_cr = text.match_indices('\r').any(|(at, _)| !text[at..].starts_with("\r\n"));
            // A buffer that comes with no LF at all was loaded with CR as its line end.
            let is_split_at_cr = self.is_open(file) && !text.contains('\n');
            if has_lone_cr && !is_split_at_cr {
                return Err(UnsafeEdit::LoneCr(path()));
            }
        }
        Ok(())
    }

    fn positions(&self, file: File) -> Positions<'_> {
        Positions::new(file.lines(&self.db), self.is_open(file), self.capabilities.encoding)
    }

    pub(crate) fn offset(&self, file: File, position: Position) -> TextSize {
        self.positions(file).offset(position)
    }

    /// The file and the offset that `at` names, or `None` if that is not in an open `.lane` document.
    pub(crate) fn cursor(&self, at: &TextDocumentPositionParams) -> Option<(File, TextSize)> {
        let file = self.document(&at.text_document.uri)?.file;
        (!file.is_python(&self.db)).then(|| (file, self.offset(file, at.position)))
    }

    pub(crate) fn text_range(&self, file: File, range: Range) -> TextRange {
        self.positions(file).text_range(range)
    }

    pub(crate) fn range(&self, span: Span) -> Range {
        self.positions(span.file).range(span.range)
    }

    pub(crate) fn location(&self, span: Span) -> Option<Location> {
        Some(Location::new(self.identify(span.file)?.0, self.range(span)))
    }
}
