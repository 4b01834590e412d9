use std::path::Path;

use insta::assert_snapshot;
use lanekeeper_analysis::{Checker, Code, Database, File, Verdict, check, fixes, with_imports};

/// Files named `0.lane`, `1.lane` and so on. Any other import is missing.
pub(crate) fn linked(texts: &[&str]) -> (Database, File) {
    let mut db = Database::default();
    let files: Vec<_> = (0..10).map(|index| db.add_file(Path::new(&format!("{index}.lane")))).collect();
    for (&file, &text) in files.iter().zip(texts) {
        db.set_contents(file, Ok(text.into()));
        let imports = file
            .parse(&db)
            .file()
            .imports()
            .map(|import| Some(files[import.path()?[..1].parse::<usize>().ok()?]))
            .collect();
        db.link_imports(file, imports);
    }
    (db, files[0])
}

const STATS: &str = "package stats\nfunc total(x Column[Float]) Float { return sum(x) }\nfunc needs(replay v Float) Float { return v }";

#[test]
fn blame_and_fixes_cross_into_an_import() {
    let (db, file) = linked(&[
        "package p import \"1.lane\" func main() Float { s := stats.total([1, 2]) replay t := s return t + s }",
        STATS,
    ]);
    let diagnostic = check(&db, file).diagnostics.remove(0);
    assert_snapshot!(diagnostic.message, @"`t` demands replay, but is approx: it depends on the free `sum` in the result of `total` (line 2 of 1.lane).");
    assert_eq!(fixes(&db, &diagnostic)[0].edits[0].span.file.name(&db), "1.lane");
}

#[test]
fn a_failure_in_an_import_is_anchored_at_what_leads_there() {
    let (db, file) = linked(&[
        "package p import \"1.lane\" func main() Float { s := sum([1, 2]) return stats.needs(s) + s }",
        STATS,
    ]);
    let diagnostic = check(&db, file).diagnostics.remove(0);
    assert_eq!(
        (diagnostic.span.text(&db), diagnostic.anchor.text(&db), diagnostic.anchor.file),
        ("replay", "needs", file)
    );

    let (db, file) = linked(&[
        "package p import \"1.lane\"",
        "package q import \"2.lane\"",
        "package r func f() Float { return y }",
    ]);
    let report = check(&db, file);
    assert_eq!(
        (report.verdict, report.diagnostics[0].anchor.text(&db)),
        (Verdict::Malformed, "import \"1.lane\"")
    );
}

#[test]
fn a_bad_import_costs_one_message_in_each_file_that_has_it() {
    let mut messages = Vec::new();
    for (texts, count) in [
        (&["package p import \"9.lane\" func f() Float { return gone.f() }"][..], 1),
        (&["package p import \"data.csv\""], 1),
        (&["package p import \"0.lane\""], 1),
        (
            &[
                "package p import \"1.lane\" func f() Float { return q.f() }",
                "package q import \"0.lane\" func f() Float { return p.f() }",
            ],
            2,
        ),
        (&["package p import \"1.lane\" import \"2.lane\"", STATS, STATS], 1),
    ] {
        let (db, file) = linked(texts);
        let found = check(&db, file).diagnostics;
        assert_eq!(found.len(), count, "{found:?}");
        for diagnostic in found {
            assert_eq!(diagnostic.code, Code::BadImport);
            messages.push(diagnostic.message);
        }
    }
    assert_snapshot!(messages.join("\n"));
}

#[test]
fn one_checker_for_many_files_reports_what_a_fresh_one_does() {
    let (db, first) = linked(&[
        "package a import \"1.lane\" import \"3.lane\" func f() Float { return b.f() }",
        "package b import \"2.lane\" func f() Float { s := sum([1, 2]) return stats.needs(s) + s }",
        STATS,
        "package d import \"2.lane\" import \"4.lane\" func f() Float { spare := 1 return stats.total([1]) }",
        "package e import \"2.lane\" func f() Float { return stats.needs(1) }",
    ]);
    let files = with_imports(&db, first);
    let verdicts: Vec<_> = files.iter().map(|&file| check(&db, file).verdict).collect();
    assert_eq!(verdicts.iter().filter(|&&verdict| verdict == Verdict::Rejected).count(), 2);
    let mut checker = Checker::default();
    for &file in files.iter().rev().chain(&files) {
        assert_eq!(checker.check(&db, file), check(&db, file));
    }
}

#[test]
fn a_long_chain_of_imports_is_checked_without_deep_recursion() {
    const LENGTH: usize = 2000;
    let mut db = Database::default();
    let files: Vec<_> = (0..LENGTH).map(|index| db.add_file(Path::new(&format!("{index}.lane")))).collect();
    for (index, pair) in files.windows(2).enumerate() {
        let next = index + 1;
        let text = format!("package p{index} import \"{next}.lane\" func f() Float {{ return p{next}.f() }}");
        db.set_contents(pair[0], Ok(text.into()));
        db.link_imports(pair[0], vec![Some(pair[1])]);
    }
    for result in [1, 2] {
        let last = format!("package p{} func f() Float {{ return {result} }}", LENGTH - 1);
        db.set_contents(files[LENGTH - 1], Ok(last.into()));
        let codes: Vec<_> = check(&db, files[0]).diagnostics.iter().map(|found| found.code).collect();
        assert_eq!(codes, [Code::LimitExceeded]);
    }
}
