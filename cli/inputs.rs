//! The programs that a command line names: finding, reading and saving them, and the paths to show for them.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use lanekeeper_analysis::{Database, Defect, File, Language, MAX_SOURCE_BYTES, Span};
use lanekeeper_data::atomic;
use lanekeeper_ide::Loader;
use lanekeeper_plan::entry::Location;

use crate::console::{Console, cannot_write, printable, reason};
use crate::folders::{Purpose, PythonFiles, sources_under};
use crate::status::{CommandOutcome, Status};

const STANDARD_INPUT: &str = "-";
const STANDARD_INPUT_LABEL: &str = "<stdin>";

pub(crate) struct Inputs {
    pub(crate) db: Database,
    loader: Loader,
    /// How each file was spelt on the command line, or found under a folder there.
    given: HashMap<File, PathBuf>,
    working_folder: Option<PathBuf>,
}

impl Inputs {
    /// The inputs are leaked, because freeing a large database takes a good part of the time that filling it did.
    pub(crate) fn new() -> &'static mut Self {
        Box::leak(Box::new(Self::empty()))
    }

    pub(crate) fn empty() -> Self {
        let working_folder = dunce::canonicalize(".").ok();
        Self { db: Database::default(), loader: Loader::default(), given: HashMap::new(), working_folder }
    }

    /// The files that `paths` name or hold, each once and in order. None of them is read yet.
    pub(crate) fn collect(
        &mut self,
        paths: &[PathBuf],
        purpose: Purpose,
        python: PythonFiles,
        console: &mut Console,
    ) -> Vec<File> {
        let mut files = Vec::new();
        for path in paths {
            let found = if is_folder(path) {
                sources_under(path, purpose, python, console)
            } else {
                vec![path.clone()]
            };
            for path in found {
                // Standard input gets a place in the working folder, where its imports are looked for.
                let place =
                    if path == Path::new(STANDARD_INPUT) { Path::new(STANDARD_INPUT_LABEL) } else { &path };
                let language = language_of(&path, python);
                if language == Language::Python && python == PythonFiles::None {
                    console.error(format_args!(
                        "{} is Python, which only `lane check`, `lane fix` and `lane verify` take",
                        path.display()
                    ));
                    continue;
                }
                let file = self.loader.file(&mut self.db, place);
                if let Entry::Vacant(slot) = self.given.entry(file) {
                    self.loader.set_language(&mut self.db, file, language);
                    slot.insert(path);
                    files.push(file);
                }
            }
        }
        files
    }

    /// Reads some collected files from the disk, with their imports.
    pub(crate) fn load(&mut self, files: &[File]) {
        self.loader.refresh(&mut self.db, files.iter().copied());
    }

    /// Reads the next few of `remaining` in place of those before, and takes them off it.
    pub(crate) fn load_batch<'a>(&mut self, remaining: &mut &'a [File]) -> Option<&'a [File]> {
        let count = self.loader.load_batch(&mut self.db, remaining);
        remaining.split_off(..count).filter(|batch| !batch.is_empty())
    }

    /// Reports a loaded file that could not be read. Standard input is only read now.
    pub(crate) fn require_text(&mut self, file: File, console: &mut Console) -> CommandOutcome<()> {
        if self.is_standard_input(file) {
            let mut bytes = Vec::new();
            // One byte past the limit is enough to refuse the text.
            let read = io::stdin().take(MAX_SOURCE_BYTES as u64 + 1).read_to_end(&mut bytes);
            read.map_err(|error| {
                console.error(format_args!("cannot read standard input: {}", reason(&error)))
            })?;
            self.set_text(file, bytes);
        }
        match file.defect(&self.db) {
            Some(Defect::Unreadable(why)) => {
                Err(console.error(format_args!("cannot read {}: {why}", self.label(file, file))))
            }
            _ => Ok(()),
        }
    }

    /// Reads the program of a command that takes just one, with its imports.
    pub(crate) fn load_one(&mut self, path: &Path, console: &mut Console) -> CommandOutcome<File> {
        if is_folder(path) {
            return Err(console.error(format_args!("{} is a folder; name one .lane file", path.display())));
        }
        let mut files = self.collect(&[path.to_owned()], Purpose::Read, PythonFiles::None, console);
        let file = files.pop().ok_or(Status::Usage)?;
        self.load(&[file]);
        self.require_text(file, console)?;
        Ok(file)
    }

    /// Reads a Python file that a report is about to quote.
    pub(crate) fn load_python(&mut self, path: &Path, console: &mut Console) -> CommandOutcome<File> {
        let mut files = self.collect(&[path.to_owned()], Purpose::Read, PythonFiles::All, console);
        let file = files.pop().unwrap_or_else(|| self.loader.file(&mut self.db, path));
        self.load(&[file]);
        self.require_text(file, console)?;
        Ok(file)
    }

    /// Reads one program with its imports. A file that is among `texts` is not read from the disk.
    pub(crate) fn load_with_texts(&mut self, path: &Path, texts: Vec<(PathBuf, String)>) -> File {
        let file = self.loader.file(&mut self.db, path);
        self.loader.set_language(&mut self.db, file, Language::Lane);
        for (path, text) in texts {
            self.loader.open(&mut self.db, &path, text.into_bytes());
        }
        self.load(&[file]);
        self.given.insert(file, path.to_owned());
        file
    }

    /// Changes the file in the database alone.
    pub(crate) fn set_text(&mut self, file: File, text: Vec<u8>) {
        let path = file.path(&self.db).clone();
        self.loader.open(&mut self.db, &path, text);
    }

    /// Writes `text` over a collected file, unless the disk no longer holds `original`.
    pub(crate) fn save(
        &self,
        file: File,
        original: &str,
        text: &str,
        console: &mut Console,
    ) -> CommandOutcome<()> {
        let path = file.path(&self.db);
        let saved = std::fs::read(path).and_then(|present| {
            if present != original.as_bytes() {
                return Err(io::Error::other("it changed since it was read"));
            }
            atomic::replace(path, |out| out.write_all(text.as_bytes()))
        });
        saved.map_err(|error| console.error(cannot_write(self.label(file, file), &error)))
    }

    /// Where a location of an entry is in the database that the entry was taken from.
    pub(crate) fn span(&self, location: &Location) -> Span {
        let file = self.loader.known_file(&location.file.path).expect("the entry's files are loaded");
        Span { file, range: location.range }
    }

    pub(crate) fn text(&self, file: File) -> &str {
        file.text(&self.db)
    }

    pub(crate) fn is_standard_input(&self, file: File) -> bool {
        self.given.get(&file).is_some_and(|path| path == Path::new(STANDARD_INPUT))
    }

    /// The path as it was given. An import's is relative to the working folder if that of `checked` was.
    pub(crate) fn path(&self, file: File, checked: File) -> PathBuf {
        if let Some(given) = self.given.get(&file) {
            return given.clone();
        }
        let absolute = file.path(&self.db);
        if self.given[&checked].is_relative()
            && let Some(working_folder) = &self.working_folder
            && let Some(relative) = pathdiff::diff_paths(absolute, working_folder)
        {
            return relative;
        }
        absolute.clone()
    }

    /// [`Inputs::path`], for a person to read.
    pub(crate) fn label(&self, file: File, checked: File) -> String {
        if self.is_standard_input(file) {
            return STANDARD_INPUT_LABEL.to_owned();
        }
        printable(&self.path(file, checked).to_string_lossy()).into_owned()
    }
}

/// With `--python`, standard input and a script without an extension are Python too.
fn language_of(path: &Path, python: PythonFiles) -> Language {
    if python == PythonFiles::All && path.extension().is_none_or(|extension| extension != "lane") {
        return Language::Python;
    }
    Language::of_path(path)
}

fn is_folder(path: &Path) -> bool {
    path != Path::new(STANDARD_INPUT) && path.is_dir()
}
