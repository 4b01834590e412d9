//! The open documents, the database that holds them, and which of them need new diagnostics.

use std::path::PathBuf;
use std::sync::Arc;

use lanekeeper_analysis::{Database, Defect, File, Language};
use lanekeeper_base::lines::IndexedText;
use lanekeeper_ide::{Loader, with_dependencies};
use tower_lsp::lsp_types::{DidChangeTextDocumentParams, TextDocumentItem, Url};

use crate::capabilities::ClientCapabilities;
use crate::folders::Folders;
use crate::snapshot::{OpenDocument, Snapshot, Stamp};
use crate::{positions, uri};

#[derive(Default)]
pub(crate) struct Documents {
    pub(crate) capabilities: ClientCapabilities,
    pub(crate) folders: Folders,
    db: Database,
    loader: Loader,
    open: Vec<Document>,
    clock: Stamp,
    /// Whether a document's tokens, hints and lenses may have changed with no edit of its own.
    has_stale_decorations: bool,
}

struct Document {
    opened: OpenDocument,
    language: Language,
    text: String,
    /// Whether the database has `text`. A burst of edits is stored, and so parsed, once.
    is_stored: bool,
    /// The file itself and all that it imports.
    dependencies: Vec<Dependency>,
    /// The latest event since its diagnostics were published. Only a check made after it may be published.
    invalidated_at: Option<Stamp>,
}

/// One state of a file that a document's diagnostics depend on.
struct Dependency {
    file: File,
    /// Each version has a text of its own, so comparing the pointers tells whether the file has changed.
    text: Arc<IndexedText>,
    defect: Option<Defect>,
}

impl PartialEq for Dependency {
    fn eq(&self, other: &Self) -> bool {
        self.file == other.file && Arc::ptr_eq(&self.text, &other.text) && self.defect == other.defect
    }
}

impl Documents {
    pub(crate) fn open(&mut self, item: TextDocumentItem) {
        self.close(&item.uri);
        let file = self.free_file(&item.uri);
        let language = language_of(&item);
        let edited = self.tick();
        let opened = OpenDocument { uri: item.uri, version: item.version, file, edited };
        self.open.push(Document {
            opened,
            language,
            text: item.text,
            is_stored: false,
            dependencies: Vec::new(),
            invalidated_at: Some(edited),
        });
        self.store_edits();
    }

    /// The file that the URI names, unless it names none or another document holds it. Then it is a
    /// stand-in that no import can name, and whose own imports count from the same folder, or from the
    /// server's. The first free one is taken.
    fn free_file(&mut self, uri: &Url) -> File {
        let named = uri::to_path(uri);
        let folder = named.as_ref().and_then(|path| path.parent()).map(PathBuf::from).unwrap_or_default();
        let stand_ins = (1..).map(|number| folder.join(format!("untitled-{number}")));
        let mut files = named.into_iter().chain(stand_ins).map(|path| self.loader.file(&mut self.db, &path));
        let is_free = |file: &File| self.open.iter().all(|document| document.opened.file != *file);
        files.find(is_free).expect("there are more stand-ins than documents")
    }

    pub(crate) fn change(&mut self, change: DidChangeTextDocumentParams) {
        let Some(index) = self.index_of(&change.text_document.uri) else {
            tracing::warn!(uri = %change.text_document.uri, "a change to a document that is not open is ignored");
            return;
        };
        let now = self.tick();
        let document = &mut self.open[index];
        let stored = document.opened.file.source(&self.db);
        let index = (stored.text() == document.text).then(|| stored.lines());
        positions::apply(&mut document.text, index, change.content_changes, self.capabilities.encoding);
        document.opened.version = change.text_document.version;
        document.opened.edited = now;
        document.is_stored = false;
        document.invalidated_at = Some(now);
    }

    /// Returns whether it was open.
    pub(crate) fn close(&mut self, uri: &Url) -> bool {
        let Some(index) = self.index_of(uri) else { return false };
        let file = self.open.remove(index).opened.file;
        self.loader.close(&mut self.db, file);
        self.invalidate_importers_of(Some(file));
        true
    }

    pub(crate) fn has_unstored_edits(&self) -> bool {
        self.open.iter().any(|document| !document.is_stored)
    }

    /// Interrupts the work on every snapshot, if a text has changed.
    pub(crate) fn store_edits(&mut self) {
        while let Some(document) = self.open.iter_mut().find(|document| !document.is_stored) {
            document.is_stored = true;
            let before = document.opened.file;
            let path = before.path(&self.db).clone();
            let file = self.loader.file(&mut self.db, &path);
            self.loader.set_language(&mut self.db, file, document.language);
            self.loader.open(&mut self.db, &path, document.text.clone().into_bytes());
            // The path leads elsewhere once a link takes its place on disk.
            if file != before {
                document.opened.file = file;
                self.loader.close(&mut self.db, before);
            }
            self.invalidate_importers_of(Some(file));
            if !self.has_unstored_edits() {
                self.loader.recycle(&mut self.db);
            }
        }
    }

    /// Whether a change on disk could matter. Any import of a Python document may come to name a new file.
    pub(crate) fn depends_on_disk(&self) -> bool {
        self.open
            .iter()
            .any(|document| document.dependencies.len() > 1 || document.language == Language::Python)
    }

    /// Interrupts the work on every snapshot, if an import has changed on disk.
    pub(crate) fn reread_imports(&mut self) {
        self.loader.refresh(&mut self.db, self.open.iter().map(|document| document.opened.file));
        self.invalidate_importers_of(None);
    }

    pub(crate) fn mark_decorations_stale(&mut self) {
        self.has_stale_decorations = !self.open.is_empty();
    }

    pub(crate) fn take_stale_decorations(&mut self) -> bool {
        std::mem::take(&mut self.has_stale_decorations)
    }

    /// Marks the diagnostics of every document as stale.
    pub(crate) fn invalidate_all(&mut self) {
        let now = self.tick();
        for document in &mut self.open {
            document.invalidated_at = Some(now);
        }
    }

    /// Marks as stale the diagnostics that depend on `written`, or on any file that the loader has just found
    /// changed on disk.
    fn invalidate_importers_of(&mut self, written: Option<File>) {
        let now = self.tick();
        let db = &self.db;
        let dependency =
            |file: File| Dependency { file, text: file.source(db).clone(), defect: file.defect(db).clone() };
        for document in &mut self.open {
            let dependencies: Vec<_> =
                with_dependencies(db, [document.opened.file]).into_iter().map(dependency).collect();
            let has_changed = dependencies != document.dependencies;
            // The one lens of a Python document rests on its own text alone.
            self.has_stale_decorations |=
                has_changed && written != Some(document.opened.file) && document.language == Language::Lane;
            if has_changed || dependencies.iter().any(|dependency| Some(dependency.file) == written) {
                document.dependencies = dependencies;
                document.invalidated_at = Some(now);
            }
        }
    }

    /// The documents whose diagnostics are stale, with the one that is being typed in first.
    pub(crate) fn unchecked(&self) -> Vec<(OpenDocument, Stamp)> {
        let mut unchecked = Vec::new();
        for document in &self.open {
            if let Some(stamp) = document.invalidated_at {
                unchecked.push((document.opened.clone(), stamp));
            }
        }
        unchecked.sort_by_key(|(opened, _)| std::cmp::Reverse(opened.edited));
        unchecked
    }

    /// The version to publish a check's result under, or `None` if the result is stale.
    pub(crate) fn mark_checked(&mut self, uri: &Url, stamp: Stamp) -> Option<i32> {
        let index = self.index_of(uri)?;
        let document = &mut self.open[index];
        if document.invalidated_at != Some(stamp) {
            return None;
        }
        document.invalidated_at = None;
        Some(document.opened.version)
    }

    pub(crate) fn snapshot(&self) -> Snapshot {
        let documents = self.open.iter().map(|document| document.opened.clone()).collect();
        Snapshot::new(self.db.clone(), self.capabilities, self.folders.clone(), documents)
    }

    fn index_of(&self, uri: &Url) -> Option<usize> {
        self.open.iter().position(|document| document.opened.uri == *uri)
    }

    /// Advances the clock, and returns the new time.
    fn tick(&mut self) -> Stamp {
        self.clock += 1;
        self.clock
    }
}

fn language_of(item: &TextDocumentItem) -> Language {
    if item.language_id == "python" {
        return Language::Python;
    }
    uri::to_path(&item.uri).map_or(Language::Lane, |path| Language::of_path(&path))
}

#[cfg(test)]
mod tests {
    use tower_lsp::lsp_types::VersionedTextDocumentIdentifier;

    use super::*;

    fn opened(documents: &mut Documents, uri: &Url) -> (OpenDocument, Stamp) {
        documents.open(TextDocumentItem::new(uri.clone(), "lane".into(), 1, "package p".into()));
        documents.unchecked().remove(0)
    }

    #[test]
    fn only_the_latest_check_is_published_and_only_once() {
        let mut documents = Documents::default();
        let uri = Url::parse("untitled:a").unwrap();
        let (_, before_closing) = opened(&mut documents, &uri);
        documents.close(&uri);
        assert_eq!(documents.mark_checked(&uri, before_closing), None);

        let (_, before_editing) = opened(&mut documents, &uri);
        assert_eq!(documents.mark_checked(&uri, before_closing), None);
        let text_document = VersionedTextDocumentIdentifier::new(uri.clone(), 2);
        documents.change(DidChangeTextDocumentParams { text_document, content_changes: Vec::new() });
        assert_eq!(documents.mark_checked(&uri, before_editing), None);

        documents.store_edits();
        let (_, latest) = documents.unchecked().remove(0);
        assert_eq!(documents.mark_checked(&uri, latest), Some(2));
        assert_eq!(documents.mark_checked(&uri, latest), None);
    }

    #[test]
    fn untitled_documents_reuse_one_file() {
        let mut documents = Documents::default();
        let [first, second] = ["untitled:a", "untitled:b"].map(|uri| {
            let (document, _) = opened(&mut documents, &Url::parse(uri).unwrap());
            documents.close(&document.uri);
            document.file
        });
        assert_eq!(first, second);
    }
}
