//! A place in a program's text that outlives any edit.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use lanekeeper_base::TextRange;
use lanekeeper_base::lines::{IndexedText, LineColumn};

/// A `.lane` file as it was when an entry was taken from it.
#[derive(Debug)]
pub struct SourceFile {
    pub path: PathBuf,
    pub package: String,
    pub contents: Arc<IndexedText>,
}

#[derive(Clone, Debug)]
pub struct Location {
    pub file: Arc<SourceFile>,
    pub range: TextRange,
}

impl Location {
    pub fn start(&self) -> LineColumn {
        self.file.contents.lines().line_column(self.range.start())
    }

    pub fn text(&self) -> &str {
        &self.file.contents.text()[self.range]
    }

    pub fn file_name(&self) -> String {
        self.file.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }
}

/// As in `stats.lane:5:16`.
impl fmt::Display for Location {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let LineColumn { line, column } = self.start();
        write!(formatter, "{}:{line}:{column}", self.file_name())
    }
}
