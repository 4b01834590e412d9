//! Supplies the database with text: open buffers first, then the disk. The server and the command line share it.

mod disk;
mod import_lines;
mod projects;

use std::path::{Path, PathBuf};

use lanekeeper_analysis::{Database, File, Language, Modules};
use rustc_hash::{FxHashMap, FxHashSet};
use salsa::Setter;

pub(crate) use self::disk::real_path;
use self::disk::{FileStamp, stamp};
pub use self::disk::{belongs_to_a_tool, read_source};
use self::projects::Projects;

/// How many paths may be known, beyond twice those in use, before [`Loader::recycle`] looks for unused ones.
const RECYCLING_SLACK: usize = 32;

/// About how much text [`Loader::load_batch`] holds at once.
const BATCH_BYTES: usize = 1 << 20;

/// A batch holds this many times more Python, since nothing in it is expanded and its files share most imports.
const PYTHON_BATCH_FACTOR: usize = 16;

#[derive(Default)]
pub struct Loader {
    /// The files are kept by real path, so that a file reached by two spellings is one file.
    files: FxHashMap<PathBuf, File>,
    /// Where the text came from, for each file that holds text now.
    origins: FxHashMap<File, TextOrigin>,
    /// Empty files that no path leads to. The database never frees an input, so new paths take these first.
    spare: Vec<File>,
    /// How many files were in use when the others were last recycled.
    in_use: usize,
    projects: Projects,
    /// The Python files whose modules were looked up for their present text, in the present folders.
    linked: FxHashSet<File>,
}

#[derive(Clone, Copy, PartialEq)]
enum TextOrigin {
    Buffer,
    /// The text was read from disk. The stamp is `None` if it could fail to reveal a later change.
    Disk(Option<FileStamp>),
}

impl Loader {
    /// The database's input for a path. This reads nothing.
    pub fn file(&mut self, db: &mut Database, path: &Path) -> File {
        let path = real_path(path);
        if let Some(&file) = self.files.get(&path) {
            return file;
        }
        let file = match self.spare.pop() {
            Some(file) => {
                file.set_path(db).to(path.clone());
                db.assign_language(file, Language::of_path(&path));
                file
            }
            None => db.add_file(&path),
        };
        self.files.insert(path, file);
        file
    }

    /// Has a file read in this language whatever its name is, until it is closed. Load or open it next.
    pub fn set_language(&mut self, db: &mut Database, file: File, language: Language) {
        if language != *file.language(db) {
            self.origins.remove(&file);
            self.forget(db, file);
            db.assign_language(file, language);
        }
    }

    /// The input that has this real path, if there is one.
    pub fn known_file(&self, real_path: &Path) -> Option<File> {
        self.files.get(real_path).copied()
    }

    /// Brings a file and all that it imports up to date with the disk. An open buffer stays as it is.
    pub fn load(&mut self, db: &mut Database, path: &Path) -> File {
        let file = self.file(db, path);
        self.refresh(db, [file]);
        file
    }

    /// Gives a file the text of a buffer, which hides the disk until it is closed, and loads its imports.
    pub fn open(&mut self, db: &mut Database, path: &Path, contents: Vec<u8>) -> File {
        let file = self.file(db, path);
        self.origins.insert(file, TextOrigin::Buffer);
        db.set_contents(file, Ok(contents));
        self.linked.remove(&file);
        self.read_all(db, [file]);
        file
    }

    /// Goes back to the disk's text where an open buffer imports the file, and drops the text otherwise.
    pub fn close(&mut self, db: &mut Database, file: File) {
        let language = Language::of_path(file.path(db));
        self.set_language(db, file, language);
        self.origins.insert(file, TextOrigin::Disk(None));
        let buffers: Vec<_> = self.buffers().collect();
        self.refresh(db, buffers);
        self.keep_only(db, []);
    }

    /// Drops the text of every file but open buffers, `wanted`, and what those import.
    pub fn keep_only(&mut self, db: &mut Database, wanted: impl IntoIterator<Item = File>) {
        let kept: FxHashSet<_> = with_dependencies(db, self.buffers().chain(wanted)).into_iter().collect();
        let dropped: Vec<_> = self.origins.extract_if(|file, _| !kept.contains(file)).collect();
        for (file, _) in dropped {
            self.forget(db, file);
        }
        if self.linked.is_empty() {
            self.projects = Projects::default();
        }
    }

    fn forget(&mut self, db: &mut Database, file: File) {
        db.forget_contents(file);
        db.link_imports(file, Vec::new());
        db.link_modules(file, Modules::new());
        db.link_seeders(file, Vec::new());
        self.linked.remove(&file);
        // Asking again is what frees the functions that the old text declared, and all that hangs on them.
        match file.language(db) {
            Language::Lane => {
                lanekeeper_analysis::functions(db, file);
            }
            Language::Python => {
                lanekeeper_python_checker::check(db, file);
            }
        }
    }

    /// Now and then, forgets all but the open buffers and what they import: closed files, and each path that an
    /// `import` line passed through as it was typed. Any other [`File`] may name another path afterwards.
    pub fn recycle(&mut self, db: &mut Database) {
        if self.files.len() <= 2 * self.in_use + RECYCLING_SLACK {
            return;
        }
        self.keep_only(db, []);
        let unused = self.files.extract_if(|_, file| !self.origins.contains_key(file));
        self.spare.extend(unused.map(|(_, file)| file));
        self.in_use = self.files.len();
    }

    /// Reads again what has changed on disk among `files` and their imports.
    pub fn refresh(&mut self, db: &mut Database, files: impl IntoIterator<Item = File>) {
        if self.projects.refresh_seeders() {
            self.linked.clear();
        }
        self.read_all(db, files);
    }

    /// Like [`Loader::refresh`], but quick enough for each keystroke, since it searches no project for seeds.
    fn read_all(&mut self, db: &mut Database, files: impl IntoIterator<Item = File>) {
        let _span = tracing::debug_span!("load_files").entered();
        if self.projects.refresh_listings() {
            self.linked.clear();
        }
        let mut seen = FxHashSet::default();
        for file in files {
            self.read_with_imports(db, file, &mut seen);
        }
    }

    /// Reads as many of `files`, from the first, as are worth holding at once, and drops the text of all else.
    /// Returns how many. Files that share imports then share the work, and a large folder needs little more
    /// memory than its largest program.
    pub fn load_batch(&mut self, db: &mut Database, files: &[File]) -> usize {
        // Freeing the last batch would only delay the end of the command.
        if files.is_empty() {
            return 0;
        }
        let mut seen = FxHashSet::default();
        let mut bytes = 0;
        let mut budget = BATCH_BYTES;
        let mut count = 0;
        while count < files.len() && bytes <= budget {
            bytes += self.read_with_imports(db, files[count], &mut seen);
            if count == 0 {
                // The next files may import as much, and each batch walks all that again.
                budget = budget.max(bytes + bytes / 2);
            }
            count += 1;
        }
        self.keep_only(db, files[..count].iter().copied());
        count
    }

    /// Reads `file` and its imports, apart from those in `seen`, and returns how much of a batch they fill.
    fn read_with_imports(&mut self, db: &mut Database, file: File, seen: &mut FxHashSet<File>) -> usize {
        let mut pending = vec![file];
        let mut bytes = 0;
        while let Some(file) = pending.pop() {
            if !seen.insert(file) {
                continue;
            }
            self.read(db, file);
            match *file.language(db) {
                Language::Lane => {
                    bytes += file.text(db).len();
                    self.link_lane(db, file);
                }
                Language::Python => {
                    bytes += file.text(db).len() / PYTHON_BATCH_FACTOR;
                    self.link_python(db, file);
                }
            }
            pending.extend(dependencies(db, file).filter(|dependency| !seen.contains(dependency)));
        }
        bytes
    }

    fn link_lane(&mut self, db: &mut Database, file: File) {
        let folder = file.path(db).parent().unwrap_or(Path::new("")).to_owned();
        let mut imports = Vec::new();
        for import in file.parse(db).file().imports() {
            let path = import.path().filter(|path| path.ends_with(".lane"));
            imports.push(path.map(|path| self.file(db, &folder.join(path))));
        }
        db.link_imports(file, imports);
    }

    fn link_python(&mut self, db: &mut Database, file: File) {
        if !self.linked.insert(file) {
            return;
        }
        let module_paths = self.projects.modules(file.path(db), file.text(db));
        let may_have_contracts = file.text(db).contains("lane:");
        let seeder_paths = if may_have_contracts { self.projects.seeders(file.path(db)) } else { Vec::new() };

        // These paths start from a real one, so most are known without following their links.
        let mut python_file = |path: PathBuf| {
            let found = self.known_file(&path).unwrap_or_else(|| self.file(db, &path));
            found.is_python(db).then_some(found)
        };
        let modules =
            module_paths.into_iter().filter_map(|(name, path)| Some((name, python_file(path)?))).collect();
        let seeders =
            seeder_paths.into_iter().filter_map(python_file).filter(|&other| other != file).collect();
        db.link_modules(file, modules);
        db.link_seeders(file, seeders);
    }

    fn buffers(&self) -> impl Iterator<Item = File> {
        self.origins.iter().filter(|(_, origin)| **origin == TextOrigin::Buffer).map(|(&file, _)| file)
    }

    fn read(&mut self, db: &mut Database, file: File) {
        let origin = self.origins.get(&file).copied();
        if origin == Some(TextOrigin::Buffer) {
            return;
        }
        let stamp = stamp(file.path(db));
        if stamp.is_some() && origin == Some(TextOrigin::Disk(stamp)) {
            return;
        }
        self.origins.insert(file, TextOrigin::Disk(stamp));
        let path = file.path(db);
        let contents =
            read_source(path).inspect_err(|error| tracing::debug!(?path, %error, "cannot read a source"));
        db.set_contents(file, contents);
        self.linked.remove(&file);
    }
}

/// The files that a check of `file` reads directly.
fn dependencies(db: &Database, file: File) -> impl Iterator<Item = File> {
    file.imports(db).iter().flatten().chain(file.modules(db).values()).chain(file.seeders(db)).copied()
}

/// Gives `files`, and then all that a check of them may read, each once.
pub fn with_dependencies(db: &Database, files: impl IntoIterator<Item = File>) -> Vec<File> {
    let mut seen = FxHashSet::default();
    let mut found: Vec<_> = files.into_iter().filter(|&file| seen.insert(file)).collect();
    let mut next = 0;
    while let Some(&file) = found.get(next) {
        found.extend(dependencies(db, file).filter(|&dependency| seen.insert(dependency)));
        next += 1;
    }
    found
}
