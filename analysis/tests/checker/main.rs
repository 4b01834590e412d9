mod chains;
mod constants;
mod definitions;
mod divisors;
mod drawing;
mod fixes;
mod habits;
mod imports;
mod incremental;
mod keys;
mod lengths;
mod limits;
mod messages;
mod model;
mod pages;
mod specification;
mod tables;

use lanekeeper_analysis::{Code, Diagnostic, check};
use lanekeeper_testing::database;

fn diagnostics(text: &str) -> Vec<Diagnostic> {
    let (db, file) = database(text);
    check(&db, file).diagnostics
}

/// The message of the program's one diagnostic, which must have this code.
fn only_message(text: &str, code: Code) -> String {
    let mut found = diagnostics(text);
    assert!(found.len() == 1 && found[0].code == code, "{found:?}");
    found.remove(0).message
}

/// A program whose `main` has these lines, from line 4 on, with the column `x` in scope.
fn in_main(lines: &str) -> String {
    format!("package p\nfunc main() Float {{\nx := indices(count: 100)\n{lines}\n}}\n")
}
