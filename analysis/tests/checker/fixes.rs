use insta::assert_snapshot;
use lanekeeper_analysis::{Code, Verdict, apply_edits, check, fixes, pin_all};
use lanekeeper_base::checksum::Checksum;
use lanekeeper_testing::{Style, database, random_program};

use crate::{diagnostics, in_main};

/// The lines after the first diagnostic's fix with this title, if it is offered.
fn fixed(lines: &str, title: &str) -> Option<String> {
    let (db, file) = database(&in_main(lines));
    let mut fix =
        fixes(&db, &check(&db, file).diagnostics[0]).into_iter().find(|fix| fix.title.starts_with(title))?;
    if !fix.needs_checksums.is_empty() {
        fix.fill_in(&[Checksum::Fnv(0xabc)]);
    }
    let text = apply_edits(&db, file, &fix.edits);
    Some(text.lines().skip(3).take_while(|line| *line != "}").collect::<Vec<_>>().join("\n"))
}

#[test]
fn each_fix_mends_its_diagnostic() {
    let escaping = "s := sum(x)\nreplay t := s\nreturn t + s";
    let unblessed = "y := source(count: 4)\nreplay t := sum(y)\nreturn t + sum(x)";
    for (before, title, from, to) in [
        (escaping, "Use a fixed tree", "sum(x)", "sum(x, order: tree)"),
        (escaping, "Demand it at the producer", "s :=", "replay s :="),
        (escaping, "Round once", "sum", "fsum"),
        (escaping, "Weaken", "replay", "approx"),
        ("s := sum(x,)\nexact t := s\nreturn t + s", "Use the serial order", "x,", "x, order: oracle,"),
        ("s := sum(order: tree, x)\nexact t := s\nreturn t", "Use the serial order", "tree", "oracle"),
        ("s := sum(order: tree, x)\nexact t := s\nreturn t", "Round once", "sum(order: tree, ", "fsum("),
        ("s := sum(x, order: tree)\nexact t := s\nreturn t", "Weaken", "exact", "replay"),
        (
            "s := scan(x)\nreplay t := s\nreturn sum(t + s)",
            "Use fixed blocks",
            "scan(x)",
            "scan(x, order: blocks)",
        ),
        ("s := sum_by(x, key: 0, groups: 1)\nreplay t := s\nreturn t + s", "Round once", "sum_by", "fsum_by"),
        ("approx s := sum(x)\nreplay t := s\nreturn t", "Demand it at the producer", "approx", "replay"),
        (
            "a := sum(x)\nb := sum(x)\nreplay t := a\nreturn t + b",
            "Use a fixed tree",
            "sum(x)",
            "sum(x, order: tree)",
        ),
        (
            "s := sum(x * x) + sum(1 + x)\nreplay t := s\nreturn t + s",
            "Pin every origin",
            "x)",
            "x, order: tree)",
        ),
        (
            "s := variance(x, ddof: 1)\nreplay t := s\nreturn t + s",
            "Use a fixed tree",
            "ddof: 1",
            "ddof: 1, order: tree",
        ),
        (
            "s := mean(x, key: 0, groups: 1)\nreplay t := s\nreturn t + s",
            "Use fixed blocks",
            "groups: 1",
            "groups: 1, order: blocks",
        ),
        (
            "s := sum(x, where: x, key: 0, groups: 1)\nreplay t := s\nreturn t + s",
            "Round once",
            "sum",
            "fsum",
        ),
        (
            "s := transpose(x) @ x\nexact t := s\nreturn t + s",
            "Use the serial order: `matmul(…, order: oracle)` (exact, parallel)",
            "transpose(x) @ x",
            "matmul(transpose(x), x, order: oracle)",
        ),
        (
            "s := matmul(transpose(x), x)\nreplay t := s\nreturn t + s",
            "Use fixed blocks",
            ", x)",
            ", x, order: blocks)",
        ),
        (unblessed, "Bless this", "y :=", "@bless y :="),
        (unblessed, "Bless with the checksum", "y :=", "@bless(0x00000abc) y :="),
        (
            "replay t := dot(x, source(count: 100))\nreturn t",
            "Bless this",
            "replay t := dot(x, source(count: 100))",
            "@bless data := source(count: 100)\nreplay t := dot(x, data)",
        ),
        ("s := sum(x)\nreturn s > 0", "Use a fixed tree", "sum(x)", "sum(x, order: tree)"),
        ("up := sum(x) > 0\nreturn up", "Accept it", "up :=", "approx up :="),
        ("s = fsum(x)\nreturn s", "Change to", " = ", " := "),
        ("s := 1\nreturn sum(x)", "Rename", "s :=", "_s :="),
    ] {
        let after = before.replace(from, to);
        assert_eq!(fixed(before, title).as_ref(), Some(&after), "{title}");
        assert_eq!(diagnostics(&in_main(&after)), [], "{after}");
    }
}

#[test]
fn a_fix_that_would_not_help_is_not_offered() {
    for (lines, title) in [
        ("s := scan(x)\nexact t := s\nreturn sum(t + s)", "Demand it at the producer"),
        // Demanding `s` would fail for want of a blessing.
        (
            "a := sum(x)\ns := {a: sum(x), y: source(count: 1)}\nreplay t := a\nreturn t + s.a",
            "Demand it at the producer",
        ),
        ("s := mean(x)\nreplay t := s\nreturn t + s", "Round once"),
        ("s := transpose(x) @ x\nreplay t := s\nreturn t + s", "Round once"),
        // The sum is shared with the first of the variance's, and no builtin rounds a variance once.
        ("s := sum(x)\nv := variance(x, ddof: 1)\nreplay t := s\nreturn t + v", "Round once"),
        ("s := sum(x)\nreplay t := s\nreturn t + s", "Pin every origin"),
    ] {
        assert_eq!(fixed(lines, title), None, "{lines}");
    }
}

#[test]
fn a_fix_does_not_lower_what_another_caller_runs_serially() {
    let text = "package p\nfunc total(x Column[Float]) Float { return sum(x) }\n\
        func audit(x Column[Float]) exact Float { return total(x) }\n\
        func main() Float { s := total([1, 2]) replay t := s return t + s }";
    let (db, file) = database(text);
    let best = fixes(&db, &check(&db, file).diagnostics[0]).remove(0);
    assert!(best.preferred);
    assert_eq!(apply_edits(&db, file, &best.edits), text.replace("sum(x)", "sum(x, order: oracle)"));
}

#[test]
fn one_round_pins_the_origins_of_hidden_failures_too() {
    let (db, file) = database(&in_main(
        "a := sum(x)\nb := sum(x + 1)\nreplay s := a\nreplay t := s + b\nreturn t + a + b",
    ));
    assert_eq!(check(&db, file).diagnostics.len(), 1);
    assert_eq!(diagnostics(&apply_edits(&db, file, &pin_all(&db, file, |_| true))), []);
    assert_eq!(pin_all(&db, file, |_| false), []);
}

/// The text after one round of `lane fix`, which must leave it accepted.
fn after_one_round(text: &str) -> String {
    let (db, file) = database(text);
    let after = apply_edits(&db, file, &pin_all(&db, file, |_| true));
    let (db, file) = database(&after);
    assert_eq!(check(&db, file).verdict, Verdict::Accepted, "{after}");
    after
}

#[test]
fn a_pinned_operator_becomes_a_call_around_its_own_operands() {
    let program = |value: &str| {
        format!(
            "package p\nfunc f(x Matrix, y Matrix, z Matrix) Matrix {{ return{value} }}\n\
             func g(x Matrix) Matrix {{ s := f(x, x + 1, x + 2) replay t := s return t + s }}"
        )
    };
    for (before, after) in [
        (" -x * 2 @ y / 3 @ z", " matmul(matmul(-x * 2, y, order: blocks) / 3, z, order: blocks)"),
        (" z + x@y@z - 1", " z + matmul(matmul(x, y, order: blocks), z, order: blocks) - 1"),
        (
            "(x @ y) @ (y @ z)",
            " matmul((matmul(x, y, order: blocks)), (matmul(y, z, order: blocks)), order: blocks)",
        ),
        (" sum(x @ -y)", " sum(matmul(x, -y, order: blocks), order: tree)"),
        (" x ** 2 @ y[z] * z", " matmul(x ** 2, y[z], order: blocks) * z"),
        (
            " x @ // first\n y // second\n @ z",
            " matmul(matmul(x, // first\n y, order: blocks), // second\n z, order: blocks)",
        ),
    ] {
        assert_eq!(after_one_round(&program(before)), program(after));
    }
}

#[test]
fn a_chain_is_left_alone_if_its_calls_would_nest_too_deeply() {
    let program = |count| in_main(&format!("s := 1{}\nreplay t := s\nreturn t + s", " @ 1".repeat(count)));
    after_one_round(&program(200));
    let (db, file) = database(&program(300));
    assert_eq!(pin_all(&db, file, |_| true), []);
}

#[test]
fn a_function_that_hides_the_product_is_renamed_unless_it_is_a_librarys() {
    let text = "package p\nfunc matmul(a Matrix, b Matrix) Matrix { return a @ b }\n\
        func main() Float { s := matmul(2, 3) @ 4 replay t := s return t + s }";
    assert_eq!(
        after_one_round(text),
        "package p\nfunc own_matmul(a Matrix, b Matrix) Matrix { return matmul(a, b, order: blocks) }\n\
         func main() Float { s := matmul(own_matmul(2, 3), 4, order: blocks) replay t := s return t + s }"
    );
    let (db, file) = database(&text.replace("main", "entry"));
    assert_eq!(pin_all(&db, file, |_| true), []);
    let help = check(&db, file).diagnostics.remove(0).help.unwrap();
    assert_snapshot!(help, @"Write the `@` as `matmul(a, b, order: blocks)`, and rename the function `matmul`, which hides that builtin.");
}

#[test]
fn on_random_programs_every_fix_is_well_formed_and_the_preferred_ones_end_accepted() {
    let mut violations = 0;
    for seed in 0..300 {
        let (mut db, file) = database(&random_program(seed, Style { unblessed: false, ..Style::default() }));
        for diagnostic in
            check(&db, file).diagnostics.iter().filter(|found| found.code == Code::ClassViolation)
        {
            violations += 1;
            let offered = fixes(&db, diagnostic);
            assert_eq!(offered.iter().filter(|fix| fix.preferred).count(), 1, "seed {seed}");
            for fix in offered {
                let (db, file) = database(&apply_edits(&db, file, &fix.edits));
                assert_ne!(check(&db, file).verdict, Verdict::Malformed, "seed {seed}: {}", fix.title);
            }
        }
        for round in 0.. {
            let edits = pin_all(&db, file, |_| true);
            if edits.is_empty() {
                break;
            }
            assert!(round < 10, "seed {seed}");
            db.set_contents(file, Ok(apply_edits(&db, file, &edits).into()));
        }
        assert_eq!(check(&db, file).verdict, Verdict::Accepted, "seed {seed}");
    }
    assert!(violations > 100, "only {violations} violations were tried");
}
