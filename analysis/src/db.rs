//! The database and its one kind of input, a file.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lanekeeper_base::lines::{IndexedText, LineColumn, LineIndex};
use lanekeeper_syntax::{Parse, TextRange, TextSize};
use salsa::Setter;

/// The limit on the text of a file, together with all that it imports.
pub const MAX_SOURCE_BYTES: usize = 16 << 20;

pub(crate) type Db = dyn salsa::Database;

/// A clone is a snapshot. A write cancels every snapshot's work, and waits until they are dropped.
#[salsa::db]
#[derive(Clone)]
pub struct Database {
    storage: salsa::Storage<Self>,
}

#[salsa::db]
impl salsa::Database for Database {}

impl Default for Database {
    fn default() -> Self {
        Self::with_storage(salsa::Storage::default())
    }
}

/// The files that have imports. Cycles are looked for among these.
#[salsa::input(singleton)]
pub(crate) struct Importers {
    pub(crate) files: BTreeSet<File>,
}

/// A source file. There is one even for a path that is missing.
///
/// Inputs are never freed, so the loader gives unused ones new paths.
#[salsa::input(debug)]
#[derive(PartialOrd, Ord)]
pub struct File {
    pub path: PathBuf,
    pub language: Language,
    pub source: Arc<IndexedText>,
    /// The tree of a `.lane` file. In any other language it is the tree of an empty text.
    pub parse: Arc<Parse>,
    pub defect: Option<Defect>,
    /// The file that each `import` line names, in order; `None` for a line without a usable path.
    pub imports: Vec<Option<File>>,
    /// The project's own modules that a Python file imports. These may form cycles.
    pub modules: Modules,
    /// Other Python files of the project that may seed a global generator. Only a file with contracts has any.
    pub seeders: Vec<File>,
}

/// Modules by the dotted name that an import gives them, leading dots included, such as `a.b`, `.c` or `..`.
///
/// Each package on the way has an entry, and so has a name after `from … import` that is itself a module. A folder
/// without `__init__.py` has no file, and so no entry.
pub type Modules = BTreeMap<String, File>;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Lane,
    Python,
}

impl Language {
    /// A file is Python if its name ends in `.py`, and `.lane` whatever else it is called.
    pub fn of_path(path: &Path) -> Self {
        let is_python = path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("py"));
        if is_python { Self::Python } else { Self::Lane }
    }
}

/// Why a file's bytes cannot be taken as a program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Defect {
    /// It cannot be read, for this reason, such as "no such file".
    Unreadable(String),
    TooLarge,
    /// The bytes stop being UTF-8 at this offset.
    NotUtf8(TextSize),
    /// There is a NUL byte at this offset.
    Nul(TextSize),
}

impl Defect {
    fn unread() -> Self {
        Self::Unreadable("it has not been read".to_owned())
    }

    fn unreadable(error: &io::Error) -> Self {
        Self::Unreadable(match error.kind() {
            io::ErrorKind::NotFound => "there is no such file".to_owned(),
            io::ErrorKind::PermissionDenied => "permission is denied".to_owned(),
            _ => error.to_string(),
        })
    }
}

/// A range of bytes in a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Span {
    pub file: File,
    pub range: TextRange,
}

impl Span {
    pub fn start(self, db: &Database) -> LineColumn {
        self.file.lines(db).line_column(self.range.start())
    }

    pub fn end(self, db: &Database) -> LineColumn {
        self.file.lines(db).line_column(self.range.end())
    }

    pub fn text(self, db: &Database) -> &str {
        &self.file.text(db)[self.range]
    }

    /// Gives "line 5", or "line 5 of stats.lane" for a reader of another file.
    pub fn line_seen_from(self, db: &Database, reader: File) -> String {
        let line = self.start(db).line;
        if self.file == reader {
            format!("line {line}")
        } else {
            format!("line {line} of {}", self.file.name(db))
        }
    }
}

impl File {
    pub fn text(self, db: &Db) -> &str {
        self.source(db).text()
    }

    pub fn lines(self, db: &Db) -> &LineIndex {
        self.source(db).lines()
    }

    pub fn is_python(self, db: &Db) -> bool {
        *self.language(db) == Language::Python
    }

    /// The last part of the path.
    pub fn name(self, db: &Database) -> String {
        self.path(db).file_name().unwrap_or_default().to_string_lossy().into_owned()
    }
}

/// The work was given up, for a write or because its token was cancelled.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Interrupted {
    ByWrite,
    ByToken,
}

impl Database {
    /// A database that tells `observe` the name of each query that it executes.
    pub fn observed(observe: impl Fn(&str) + Send + Sync + 'static) -> Self {
        let callback = move |event: salsa::Event| {
            if let salsa::EventKind::WillExecute { database_key } = event.kind {
                observe(format!("{database_key:?}").split('(').next().unwrap_or_default());
            }
        };
        Self::with_storage(salsa::Storage::new(Some(Box::new(callback))))
    }

    fn with_storage(storage: salsa::Storage<Self>) -> Self {
        let db = Self { storage };
        Importers::new(&db, BTreeSet::new());
        db
    }

    /// A file that has not been read yet, in the language that its name shows.
    pub fn add_file(&self, path: &Path) -> File {
        let empty = Arc::new(Parse::new(String::new()));
        File::new(
            self,
            path.to_owned(),
            Language::of_path(path),
            empty.indexed_text().clone(),
            empty,
            Some(Defect::unread()),
            Vec::new(),
            Modules::new(),
            Vec::new(),
        )
    }

    /// Has a file read in this language from now on. If that is a change, its text is dropped.
    pub fn assign_language(&mut self, file: File, language: Language) {
        if language != *file.language(self) {
            self.forget_contents(file);
            file.set_language(self).to(language);
        }
    }

    /// Gives a file its bytes, or the reason why it has none.
    pub fn set_contents(&mut self, file: File, contents: io::Result<Vec<u8>>) {
        let (text, defect) = decode(contents);
        self.set_text(file, text, defect);
    }

    /// Drops a file's text, which leaves it as if it had not been read.
    pub fn forget_contents(&mut self, file: File) {
        self.set_text(file, String::new(), Some(Defect::unread()));
    }

    fn set_text(&mut self, file: File, text: String, defect: Option<Defect>) {
        if text != file.text(self) {
            // Running work is about to be stale, and should not compete with the parser.
            salsa::Database::trigger_cancellation(self);
            let source = match *file.language(self) {
                Language::Lane => {
                    let parse = Arc::new(file.parse(self).reparse(text));
                    file.set_parse(self).to(parse.clone());
                    parse.indexed_text().clone()
                }
                Language::Python => Arc::new(IndexedText::new(text)),
            };
            file.set_source(self).to(source);
        }
        if defect != *file.defect(self) {
            file.set_defect(self).to(defect);
        }
    }

    /// Says which file each `import` line of `file` names.
    pub fn link_imports(&mut self, file: File, imports: Vec<Option<File>>) {
        if imports == *file.imports(self) {
            return;
        }
        let importers = Importers::get(self);
        // A setter gives the old value back, which saves copying the set for each file.
        let mut files = importers.set_files(self).to(BTreeSet::new());
        if imports.is_empty() {
            files.remove(&file);
        } else {
            files.insert(file);
        }
        importers.set_files(self).to(files);
        file.set_imports(self).to(imports);
    }

    /// Says which of the project's files the imports of a Python file name.
    pub fn link_modules(&mut self, file: File, modules: Modules) {
        if modules != *file.modules(self) {
            file.set_modules(self).to(modules);
        }
    }

    pub fn link_seeders(&mut self, file: File, seeders: Vec<File>) {
        if seeders != *file.seeders(self) {
            file.set_seeders(self).to(seeders);
        }
    }

    /// Cancels the work of this snapshot alone.
    pub fn token(&self) -> salsa::CancellationToken {
        salsa::Database::cancellation_token(self)
    }

    /// Runs `work`, and stops the unwinding that cancels it. A real panic passes through.
    pub fn attempt<T>(&self, work: impl FnOnce(&Self) -> T) -> Result<T, Interrupted> {
        salsa::Cancelled::catch(AssertUnwindSafe(|| work(self))).map_err(|cancelled| match cancelled {
            salsa::Cancelled::Local => Interrupted::ByToken,
            _ => Interrupted::ByWrite,
        })
    }
}

fn decode(contents: io::Result<Vec<u8>>) -> (String, Option<Defect>) {
    let offset = |at: usize| TextSize::new(at as u32);
    match contents {
        Err(error) => (String::new(), Some(Defect::unreadable(&error))),
        Ok(bytes) if bytes.len() > MAX_SOURCE_BYTES => (String::new(), Some(Defect::TooLarge)),
        Ok(bytes) => match String::from_utf8(bytes) {
            Ok(text) => {
                let nul = text.find('\0').map(|at| Defect::Nul(offset(at)));
                (text, nul)
            }
            Err(error) => {
                let defect = Defect::NotUtf8(offset(error.utf8_error().valid_up_to()));
                (String::from_utf8_lossy(error.as_bytes()).into_owned(), Some(defect))
            }
        },
    }
}

/// The callback for a [`lanekeeper_lattice::Poll`] that stops a pure pass when its revision is cancelled.
pub(crate) fn cancellation(db: &Db) -> impl Fn() {
    || db.unwind_if_revision_cancelled()
}
