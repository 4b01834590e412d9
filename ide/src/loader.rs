//! Supplies the database with text: open buffers first, then the disk. The server and the command line share it.

use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};
use std::time::{Duration, SystemTime};

use lanekeeper_analysis::{Database, File, MAX_SOURCE_BYTES, imports_first};
use rustc_hash::{FxHashMap, FxHashSet};
use salsa::Setter;

/// How many paths may be known, beyond twice those in use, before [`Loader::recycle`] looks for unused ones.
const RECYCLING_SLACK: usize = 32;

/// About how much text [`Loader::load_batch`] holds at once.
const BATCH_BYTES: usize = 1 << 20;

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
}

#[derive(Clone, Copy, PartialEq)]
enum TextOrigin {
    Buffer,
    /// The text was read from disk. The stamp is `None` if it could fail to reveal a later change.
    Disk(Option<FileStamp>),
}

/// What a file's metadata said when it was read. While that stays the same, the file is not read again.
#[derive(Clone, Copy, PartialEq)]
struct FileStamp {
    size: u64,
    modified: SystemTime,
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
                file
            }
            None => db.add_file(&path),
        };
        self.files.insert(path, file);
        file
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
        self.refresh(db, [file]);
        file
    }

    /// Goes back to the disk's text where an open buffer imports the file, and drops the text otherwise.
    pub fn close(&mut self, db: &mut Database, file: File) {
        self.origins.insert(file, TextOrigin::Disk(None));
        let buffers: Vec<_> = self.buffers().collect();
        self.refresh(db, buffers);
        self.keep_only(db, []);
    }

    /// Drops the text of every file but open buffers, `wanted`, and what those import.
    pub fn keep_only(&mut self, db: &mut Database, wanted: impl IntoIterator<Item = File>) {
        let kept: FxHashSet<_> =
            imports_first(db, self.buffers().chain(wanted), |_| true).into_iter().collect();
        for (file, _) in self.origins.extract_if(|file, _| !kept.contains(file)) {
            db.forget_contents(file);
            db.link_imports(file, Vec::new());
            // Asking again is what frees the functions that the old text declared, and all that hangs on them.
            lanekeeper_analysis::functions(db, file);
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
        let _span = tracing::debug_span!("load_files").entered();
        let mut seen = FxHashSet::default();
        for file in files {
            self.read_with_imports(db, file, &mut seen);
        }
    }

    /// Reads as many of `files`, from the first, as are worth holding at once, and drops the text of all else.
    /// Returns how many. Files that share imports then share the work, and a large folder needs little more
    /// memory than its largest program.
    pub fn load_batch(&mut self, db: &mut Database, files: &[File]) -> usize {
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

    /// Reads `file` and its imports, apart from those in `seen`, and returns the size of their text.
    fn read_with_imports(&mut self, db: &mut Database, file: File, seen: &mut FxHashSet<File>) -> usize {
        let mut pending = vec![file];
        let mut bytes = 0;
        while let Some(file) = pending.pop() {
            if !seen.insert(file) {
                continue;
            }
            self.read(db, file);
            bytes += file.parse(db).text().len();
            let folder = file.path(db).parent().unwrap_or(Path::new("")).to_owned();
            let mut imports = Vec::new();
            for import in file.parse(db).file().imports() {
                let path = import.path().filter(|path| path.ends_with(".lane"));
                imports.push(path.map(|path| self.file(db, &folder.join(path))));
            }
            pending.extend(imports.iter().flatten());
            db.link_imports(file, imports);
        }
        bytes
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
    }
}

/// Returns `None` for a file that was written just now, since a coarse clock could give its next version the same
/// time.
fn stamp(path: &Path) -> Option<FileStamp> {
    const COARSEST_CLOCK: Duration = Duration::from_secs(2);
    let metadata = path.metadata().ok()?;
    let modified = metadata.modified().ok()?;
    (modified.elapsed().ok()? > COARSEST_CLOCK).then_some(FileStamp { size: metadata.len(), modified })
}

fn read_source(path: &Path) -> io::Result<Vec<u8>> {
    // Opening a named pipe would wait for ever.
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    // One byte past the limit is enough to refuse the file.
    let limit = MAX_SOURCE_BYTES as u64 + 1;
    let mut bytes = Vec::with_capacity(metadata.len().min(limit) as usize);
    std::fs::File::open(path)?.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// The path with its links followed, as far as it exists.
fn real_path(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let existing = path
        .ancestors()
        .find_map(|ancestor| Some((dunce::canonicalize(ancestor).ok()?, path.strip_prefix(ancestor).ok()?)));
    let Some((mut real, missing)) = existing else { return path };
    for component in missing.components() {
        if component == Component::ParentDir {
            real.pop();
        } else {
            real.push(component);
        }
    }
    real
}
