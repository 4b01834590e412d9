use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, Mutex};

use lanekeeper_analysis::{Code, Database, File, Verdict, check, fixes, value_at, values};
use lanekeeper_testing::{Style, database, random_program};

const TEXT: &str = "package p
func leaf(x Column[Float]) Float { part := sum(x) return part * 2 }
func middle(x Column[Float]) Float { return leaf(x) + 1 }
func apart(x Column[Float]) Float { return sum(x) + 3 }
func main() Float { replay total := middle([1, 2]) return total }
";

/// How many bodies are lowered, how many roots are summarised, and how many graphs are kept, after an edit.
fn work_after(from: &str, to: &str) -> [usize; 3] {
    work_between(TEXT, &TEXT.replace(from, to))
}

fn work_between(before: &str, after: &str) -> [usize; 3] {
    let executed = Arc::new(Mutex::new(Vec::new()));
    let log = executed.clone();
    let mut db = Database::observed(move |query| log.lock().unwrap().push(query.to_owned()));
    let file = db.add_file(Path::new("main.lane"));
    for text in [before, after] {
        executed.lock().unwrap().clear();
        db.set_contents(file, Ok(text.into()));
        assert_eq!(check(&db, file).diagnostics, []);
    }
    ["lowered", "summary", "graph"]
        .map(|query| executed.lock().unwrap().iter().filter(|name| *name == query).count())
}

#[test]
fn comments_blank_lines_and_local_names_rebuild_no_graph() {
    assert_eq!(work_after("package p", "// A note.\n\npackage p"), [0, 0, 0]);
    assert_eq!(work_after(" return part", " // A note.\n\n return part"), [1, 0, 0]);
    assert_eq!(work_after(" part ", " piece "), [1, 0, 0]);
}

#[test]
fn a_body_edit_rebuilds_only_the_roots_that_reach_it() {
    assert_eq!(work_after("* 2", "* 4"), [1, 3, 1]);
    assert_eq!(work_after("+ 1", "+ 4"), [1, 2, 1]);
    assert_eq!(work_after("+ 3", "+ 4"), [1, 1, 0]);
    assert_eq!(work_after("func main", "func added() Float { return 1 }\nfunc main"), [1, 1, 0]);
}

#[test]
fn editing_a_constant_lowers_no_reader_again() {
    let [before, after] =
        ["3", "4"].map(|value| format!("{}const k := {value}\n", TEXT.replace("+ 3", "+ k")));
    assert_eq!(work_between(&before, &after), [1, 2, 0]);
    assert_eq!(work_between(&before, &before.replace("const k", "const added := 1 const k")), [1, 1, 0]);
}

#[test]
fn a_large_root_is_built_once_on_a_second_thread_and_follows_edits() {
    let doublings: String = (0..14)
        .map(|level| {
            format!("func twice{}(x Float) Float {{ return twice{level}(twice{level}(x)) }}\n", level + 1)
        })
        .collect();
    let text = format!(
        "package p\nfunc twice0(x Float) Float {{ return x * 3 + 1 }}\n{doublings}
        func main() Float {{ part := sum([1, 2]) replay total := twice14(part) return total + 0 }}"
    );
    let builders = Arc::new(Mutex::new(Vec::new()));
    let log = builders.clone();
    let mut db = Database::observed(move |query| {
        if query == "graph" {
            log.lock().unwrap().push(std::thread::current().id());
        }
    });
    let file = db.add_file(Path::new("main.lane"));
    for (added, verdict) in
        [("+ 0", Verdict::Accepted), ("+ part", Verdict::Rejected), ("+ 2", Verdict::Accepted)]
    {
        db.set_contents(file, Ok(text.replace("+ 0", added).into()));
        assert_eq!(check(&db, file).verdict, verdict);
        let builders = std::mem::take(&mut *builders.lock().unwrap());
        assert!(matches!(builders[..], [builder] if builder != std::thread::current().id()), "{builders:?}");
    }
}

fn everything(db: &Database, file: File, offset: u32) -> String {
    let report = check(db, file);
    let offered: Vec<_> = report.diagnostics.iter().take(3).map(|diagnostic| fixes(db, diagnostic)).collect();
    format!("{report:?} {:?} {offered:?} {:?}", values(db, file, &report), value_at(db, file, offset.into()))
}

#[test]
fn an_edited_database_answers_as_a_fresh_one() {
    let mut rng = fastrand::Rng::with_seed(1);
    for seed in 0..60 {
        let original = random_program(seed, Style::default());
        let donor = random_program(seed + 1, Style::default());
        let (mut db, file) = database(&original);
        let mut text = original.clone();
        for _ in 0..25 {
            let at = rng.usize(..=text.len());
            let from = rng.usize(..donor.len() - 60);
            match rng.u32(..6) {
                0 => text.replace_range(at..(at + rng.usize(1..40)).min(text.len()), ""),
                1 => text.insert_str(at, &donor[from..from + rng.usize(1..60)]),
                2 => text = text.replacen("replay ", rng.choice(["", "exact "]).unwrap(), 1),
                3 => text = text.replacen("    v", "\n    replay v", 1),
                4 => text = text.replacen("func f", "func g", 1),
                _ => text = original.clone(),
            }
            db.set_contents(file, Ok(text.clone().into()));
            let (fresh, fresh_file) = database(&text);
            let offset = rng.u32(..=text.len() as u32);
            assert_eq!(everything(&db, file, offset), everything(&fresh, fresh_file, offset), "{text}");
        }
    }
}

/// Edits that mostly leave a program well formed, as pairs of texts. Each is made in either direction.
const REWRITES: &[(&str, &str)] = &[
    ("    v", "    replay v"),
    ("    v", "    exact v"),
    ("    v", "    approx v"),
    ("replay ", "exact "),
    (") Float {", ") replay Float {"),
    (") Float {", ") ungrounded Float {"),
    (", k Float", ", replay k Float"),
    ("sum(x)", "sum(x, order: tree)"),
    (", order: blocks)", ")"),
    ("order: blocks", "order: oracle"),
    (" sum(", " fsum("),
    ("@bless ", "       "),
    ("(x", "(y"),
    (" + ", " > "),
    (" + ", " + + "),
    (" * ", " * [1, 2] * "),
    // The caller and its callees then share these sums, which makes one escape the demand on another.
    ("    return ", "    return sum(x) + "),
    ("    return ", "    part := sum(x)\n    replay _probe := part\n    return "),
    ("    return ", "    spare := scan(x)\n    return "),
    ("\n", "\n\n"),
];

fn rewrite(text: &str, rng: &mut fastrand::Rng) -> Option<String> {
    let (one, other) = REWRITES[rng.usize(..REWRITES.len())];
    let (from, to) = if rng.bool() { (one, other) } else { (other, one) };
    let (at, _) = rng.choice(text.match_indices(from).collect::<Vec<_>>())?;
    Some([&text[..at], to, &text[at + from.len()..]].concat())
}

#[test]
fn edits_of_demands_orders_and_lines_answer_as_a_cold_check() {
    let mut rng = fastrand::Rng::with_seed(2);
    let mut seen = HashMap::<Code, u32>::new();
    let mut changes_of_healing = 0;
    for seed in 0..60 {
        let mut text = random_program(seed, Style::default());
        let (mut db, file) = database(&text);
        let mut healed = check(&db, file).healed;
        for _ in 0..40 {
            let Some(edited) = rewrite(&text, &mut rng) else { continue };
            db.set_contents(file, Ok(edited.clone().into()));
            let (cold, cold_file) = database(&edited);
            let offset = rng.u32(..=edited.len() as u32);
            assert_eq!(everything(&db, file, offset), everything(&cold, cold_file, offset), "{edited}");

            let report = check(&db, file);
            for diagnostic in &report.diagnostics {
                *seen.entry(diagnostic.code).or_default() += 1;
            }
            // The next edit takes a malformed one back, since broken code would hide all warnings from then on.
            if report.verdict != Verdict::Malformed {
                changes_of_healing += u32::from(report.healed != healed);
                healed = report.healed;
                text = edited;
            }
        }
    }
    assert!(changes_of_healing > 20, "too little was tried: {changes_of_healing}");
    for code in [
        Code::SyntaxError,
        Code::ClassViolation,
        Code::UngroundedDemand,
        Code::UnstableDecision,
        Code::LengthMismatch,
        Code::UnusedBinding,
    ] {
        assert!(seen.get(&code) > Some(&20), "too little was tried: {seen:?}");
    }
}
