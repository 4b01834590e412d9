mod chains;
mod definitions;
mod divisors;
mod fixes;
mod imports;
mod incremental;
mod limits;
mod model;
mod pages;
mod specification;

use lanekeeper_analysis::{Diagnostic, check};
use lanekeeper_testing::database;

fn diagnostics(text: &str) -> Vec<Diagnostic> {
    let (db, file) = database(text);
    check(&db, file).diagnostics
}

/// A program whose `main` has these lines, from line 4 on, with the column `x` in scope.
fn in_main(lines: &str) -> String {
    format!("package p\nfunc main() Float {{\nx := indices(count: 100)\n{lines}\n}}\n")
}
