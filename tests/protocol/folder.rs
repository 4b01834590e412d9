//! A scratch folder for the files that a buffer imports or reads.

use std::fs;
use std::path::PathBuf;

use tempfile::TempDir;

pub(crate) struct Folder(TempDir);

impl Folder {
    pub(crate) fn with(files: &[(&str, &str)]) -> Self {
        // The default prefix would make it a hidden folder.
        let folder = Self(tempfile::Builder::new().prefix("lane").tempdir().unwrap());
        for (name, text) in files {
            folder.write(name, text);
        }
        folder
    }

    /// Writes the file in one step, so that the server's polling cannot see half of the text.
    pub(crate) fn write(&self, name: &str, text: &str) {
        let draft = self.path("draft");
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&draft, text).unwrap();
        fs::rename(draft, path).unwrap();
    }

    /// The file's path with links followed, which is how the server names a file that is not open.
    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.0.path().canonicalize().unwrap().join(name)
    }

    /// The file's URI, in which `name` is not escaped.
    pub(crate) fn uri(&self, name: &str) -> String {
        format!("file://{}", self.path(name).display())
    }
}
