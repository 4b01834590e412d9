//! The parser and the checker, with the fixes, and the plan of whatever is accepted.
#![no_main]

use lanekeeper_analysis::{Verdict, apply_edits, check, entry_named, fixes, pin_all, values};
use lanekeeper_plan::planner::{Options, Plan};
use lanekeeper_plan::view::PlanView;
use lanekeeper_syntax::Parse;

libfuzzer_sys::fuzz_target!(|text: &str| {
    let parse = Parse::new(text.to_owned());
    assert_eq!(parse.syntax().to_string(), text, "the tree holds every byte");

    let (mut db, file) = lanekeeper_testing::database(text);
    let report = check(&db, file);
    values(&db, file, &report);
    for diagnostic in report.diagnostics.iter().take(3) {
        for fix in fixes(&db, diagnostic) {
            apply_edits(&db, file, &fix.edits);
        }
    }
    match report.verdict {
        Verdict::Accepted => {
            if let Ok(entry) = entry_named(&db, file, "main")
                && let Ok(plan) = Plan::from_text(&entry, Options::default())
            {
                PlanView::new(&entry, &plan).text();
            }
        }
        Verdict::Rejected => {
            let fixed = apply_edits(&db, file, &pin_all(&db, file, |_| true));
            db.set_contents(file, Ok(fixed.into()));
            assert_ne!(
                check(&db, file).verdict,
                Verdict::Malformed,
                "a preferred fix keeps a program well formed"
            );
        }
        Verdict::Malformed => {}
    }
});
