use std::path::Path;

use lanekeeper_analysis::{Code, Database, File, Verdict, check, fixes};

/// Files named `0.lane`, `1.lane` and so on. Any other import is missing.
fn linked(texts: &[&str]) -> (Database, File) {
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
    assert!(diagnostic.message.ends_with("(line 2 of 1.lane)."), "{}", diagnostic.message);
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
    for (texts, cause, count) in [
        (&["package p import \"9.lane\" func f() Float { return gone.f() }"][..], "cannot be imported", 1),
        (&["package p import \"data.csv\""], "names a `.lane` file", 1),
        (&["package p import \"0.lane\""], "cycle", 1),
        (
            &[
                "package p import \"1.lane\" func f() Float { return q.f() }",
                "package q import \"0.lane\" func f() Float { return p.f() }",
            ],
            "cycle",
            2,
        ),
        (&["package p import \"1.lane\" import \"2.lane\"", STATS, STATS], "as an earlier import does", 1),
    ] {
        let (db, file) = linked(texts);
        let found = check(&db, file).diagnostics;
        assert_eq!(found.len(), count, "{found:?}");
        assert!(
            found.iter().all(|found| found.code == Code::BadImport && found.message.contains(cause)),
            "{found:?}"
        );
    }
}
