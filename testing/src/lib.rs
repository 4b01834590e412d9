//! What the tests of several crates share: seeded random programs, and a database holding one text.

pub mod arguments;
mod matrix_programs;
mod programs;
mod record_loops;

use std::path::Path;

use lanekeeper_analysis::{Database, File, Verdict, apply_edits, check, entry_named, pin_all};
use lanekeeper_plan::entry::Entry;
pub use matrix_programs::matrix_program;
pub use programs::{Style, random_program};
pub use record_loops::record_loop_program;

/// A database whose one file holds `text`. What it imports is missing.
pub fn database(text: &str) -> (Database, File) {
    let mut db = Database::default();
    let file = db.add_file(Path::new("main.lane"));
    db.set_contents(file, Ok(text.into()));
    let missing = db.add_file(Path::new("missing.lane"));
    db.link_imports(file, file.parse(&db).file().imports().map(|_| Some(missing)).collect());
    (db, file)
}

/// Returns the entry `main` of a program, which must be accepted.
pub fn entry(text: &str) -> Entry {
    let (db, file) = database(text);
    let report = check(&db, file);
    assert_eq!(report.verdict, Verdict::Accepted, "{text}\n{}", report.diagnostics[0].message);
    entry_named(&db, file, "main").expect("the program has a `main`")
}

/// Returns a random program that is accepted and runs. The preferred fixes mend whatever it violates.
pub fn runnable_program(seed: u64, style: Style) -> String {
    let (mut db, file) = database(&random_program(seed, Style { unblessed: false, ..style }));
    while check(&db, file).verdict == Verdict::Rejected {
        let edits = pin_all(&db, file, |_| true);
        assert!(!edits.is_empty(), "seed {seed} is rejected and has no fix");
        let fixed = apply_edits(&db, file, &edits);
        db.set_contents(file, Ok(fixed.into()));
    }
    file.parse(&db).text().to_owned()
}
