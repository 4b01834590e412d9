//! Programs for the features' tests, with `$0` for the cursor.

use std::path::Path;

use lanekeeper_analysis::{Database, File};
use lanekeeper_syntax::TextSize;

pub(crate) struct Fixture {
    pub(crate) db: Database,
    pub(crate) file: File,
    pub(crate) cursor: TextSize,
}

impl Fixture {
    pub(crate) fn new(text: &str) -> Self {
        Self::importing(text, &[])
    }

    /// `imports` has a name and a text for each `import` line.
    pub(crate) fn importing(text: &str, imports: &[(&str, &str)]) -> Self {
        let mut db = Database::default();
        let mut add = |name: &str, text: &str| {
            let file = db.add_file(Path::new(name));
            db.set_contents(file, Ok(text.into()));
            file
        };
        let file = add("main.lane", &text.replacen("$0", "", 1));
        let imports = imports.iter().map(|(name, text)| Some(add(name, text))).collect();
        db.link_imports(file, imports);
        Self { db, file, cursor: TextSize::new(text.find("$0").unwrap_or(0) as u32) }
    }
}

/// A program whose `main` has `x`, a column of 100, on line 3, and these lines from line 4 on.
pub(crate) fn in_main(lines: &str) -> String {
    format!("package test\nfunc main() Float {{\nx := indices(count: 100)\n{lines}\n}}\n")
}
