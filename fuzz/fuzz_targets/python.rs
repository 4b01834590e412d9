//! The checker of Python source, with its hovers and fixes. A form feed cuts the text into two modules, `main` and
//! `other`, which can import each other.
#![no_main]

use std::path::Path;

use lanekeeper_analysis::{Database, Modules, Span, Verdict, apply_edits};
use lanekeeper_python_checker::{check, contracts, fix_all, fixes, value_at};

libfuzzer_sys::fuzz_target!(|text: &str| {
    // A NUL byte is refused before the checker sees the file.
    if text.contains('\0') {
        return;
    }
    let (main_text, other_text) = text.split_once('\u{c}').unwrap_or((text, ""));
    let mut db = Database::default();
    let main = db.add_file(Path::new("main.py"));
    let other = db.add_file(Path::new("other.py"));
    for (file, text) in [(main, main_text), (other, other_text)] {
        db.set_contents(file, Ok(text.into()));
        db.link_modules(file, Modules::from([("main".to_owned(), main), ("other".to_owned(), other)]));
    }

    let report = check(&db, main);
    let is_in_text =
        |span: Span| span.file.text(&db).get(std::ops::Range::<usize>::from(span.range)).is_some();
    for diagnostic in &report.diagnostics {
        assert_eq!(diagnostic.anchor.file, main, "a diagnostic is anchored in the checked file");
        assert!(is_in_text(diagnostic.span) && is_in_text(diagnostic.anchor));
        assert!(diagnostic.chain.iter().all(|link| is_in_text(link.span)));
    }
    for diagnostic in report.diagnostics.iter().take(3) {
        for fix in fixes(&db, diagnostic) {
            apply_edits(&db, main, &fix.edits);
            apply_edits(&db, other, &fix.edits);
        }
    }
    for contract in contracts(&db, main).iter().take(3) {
        value_at(&db, main, contract.statement.start());
    }

    if report.verdict != Verdict::Malformed {
        let fixed = apply_edits(&db, main, &fix_all(&db, main, |file| file == main));
        db.set_contents(main, Ok(fixed.into()));
        assert_ne!(check(&db, main).verdict, Verdict::Malformed, "preferred fixes keep a file well formed");
    }
});
