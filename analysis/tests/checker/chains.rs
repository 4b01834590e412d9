use insta::assert_snapshot;
use lanekeeper_analysis::{Diagnostic, LinkRole, check};
use lanekeeper_testing::database;

use crate::{diagnostics, in_main};

/// The first diagnostic's message, then a line for each link.
fn explained(text: &str) -> Vec<String> {
    let (db, file) = database(text);
    let diagnostic = check(&db, file).diagnostics.remove(0);
    let links = diagnostic
        .chain
        .iter()
        .map(|link| format!("{:?} {} {}", link.role, link.span.start(&db).line, link.span.text(&db)));
    std::iter::once(diagnostic.message.clone()).chain(links).collect()
}

#[test]
fn the_chain_ends_with_the_reader_that_kept_the_origin_from_healing() {
    assert_eq!(
        explained(&in_main(
            "partial := sum(x)\nother := partial * 2\nreplay total := sum(x - partial)\nreturn total + other"
        )),
        [
            "`total` demands replay, but is approx: it depends on the free `sum` in `partial` (line 4).",
            "Step 6 sum",
            "Step 6 -",
            "Origin 4 sum",
            "Escape 5 *"
        ]
    );
}

#[test]
fn each_obstacle_to_healing_is_named() {
    for (lines, obstacle) in [
        ("approx s := sum(x)\nreplay t := s\nreturn t", "Barrier 4 approx"),
        ("s := sum(x, order: tree)\nexact t := s\nreturn t", "Barrier 4 order: tree"),
        ("exact t := fsum(scan(x))\nreturn t", "Barrier 4 scan"),
        ("s := sum(x)\nreplay t := s\nreturn s", "Escape 6 s"),
    ] {
        assert_eq!(explained(&in_main(lines)).last().unwrap(), obstacle);
    }
}

#[test]
fn of_two_classes_that_are_too_weak_the_weaker_is_blamed() {
    let lines = "pinned := sum(x, order: tree)\nfree := sum(x)\nexact t := pinned + free\nreturn t + free";
    assert_eq!(explained(&in_main(lines))[1..3], ["Step 6 +", "Origin 5 sum"]);
}

#[test]
fn a_decision_on_a_free_sum_blames_that_sum_before_what_it_reads() {
    assert_eq!(explained(&in_main("return sum(scan(x)) > 0"))[1..], ["Origin 4 sum", "OtherOrigin 4 scan"]);
}

#[test]
fn the_chain_shows_the_calls_that_it_crosses() {
    let text = "package p\nfunc total(x Column[Float]) Float { return sum(x) }\nfunc needs(replay v Float) Float { return v }\n\
        func main() Float {\ns := total([1, 2]) + scan(3)\nreturn needs(s) + s\n}";
    assert_eq!(
        explained(text),
        [
            "The parameter `v` of `needs` demands replay, but is approx: it depends on the free `sum` in the result of `total` (line 2).",
            "Call 6 needs",
            "Argument 6 needs",
            "Step 5 +",
            "Call 5 total",
            "Origin 2 sum",
            "Escape 6 +",
            "OtherOrigin 5 scan"
        ]
    );
}

#[test]
fn an_expansion_is_one_link_of_a_chain() {
    let mut listing = String::new();
    for value in [
        "variance(s, ddof: 1, where: x, axis: 1, order: tree)",
        "mean(s, key: 0, groups: 1, order: blocks)",
        "beside(s, x, x, x, x)",
        "accumulate(s, from: 0, with: (c, row) => c + row)",
        "accumulate(x, from: s, with: (c, row) => c)",
        "mean(s, order: tree)",
    ] {
        let lines = format!(
            "s := variance(x, ddof: 0, axis: 1)\nreplay t := {value}\nreturn fsum(fsum(t + s), axis: 1)"
        );
        listing += &format!("{value}\n");
        for link in &diagnostics(&in_main(&lines))[0].chain {
            listing += &format!("    {}\n", link.message);
        }
    }
    assert_snapshot!(listing);
}

#[test]
fn no_link_is_repeated() {
    for value in [
        "mean(s, order: tree)",
        "dot(s, x, order: tree)",
        "iterate(times: 3, from: {a: 0, b: 0, c: 0}, with: (c, t) => {a: c.b, b: c.c, c: s}).a",
    ] {
        let chain = diagnostics(&in_main(&format!("s := mean(x)\nreplay t := {value}\nreturn t + s")))
            .remove(0)
            .chain;
        assert!(chain.len() > 4 && chain.windows(2).all(|pair| pair[0] != pair[1]), "{chain:#?}");
    }
}

#[test]
fn blame_on_an_identical_expression_says_that_the_two_are_one_value() {
    let mut listing = String::new();
    for lines in [
        "a := sum(x)\nother := sum(x)\nb := sum(x)\nreplay t := b * 2\nreturn t + a + other",
        "a := sum(x) * 2\nb := {v: sum(x) * 2}\nreplay t := fsum(x + 1, where: b.v)\nreturn t + a",
        "s := sum(x)\na := s * 2\nb := s * 2\nreplay t := b\nreturn t + a",
        "a := sum(x)\nb := mean(x)\nreplay t := b\nreturn t + a",
        "a := total(x)\nb := total(x)\nreplay t := b\nreturn t + a",
        "a := sum(x)\nb := iterate(times: 2, from: 0, with: (c, i) => c + sum(x))\nreplay t := b\nreturn t + a",
        "a := sum(x)\nreplay t := a * 2\nb := sum(x)\nreturn t + b",
        "a := sum(x)\n_b := sum(x)\nreplay t := a * 2\nreturn t + a",
    ] {
        let text = in_main(lines) + "\nfunc total(x Column) Float { return sum(x) }";
        listing += &format!("{lines}\n    {}\n\n", explained(&text).join("\n    "));
    }
    assert_snapshot!(listing);
}

#[test]
fn a_decision_along_rows_is_no_step_of_its_own_chain() {
    for value in ["argsort(s, axis: 1)", "argmax(s, axis: 1)", "fsum(1, where: s, axis: 1)"] {
        let chain = diagnostics(&in_main(&format!("s := sum(x)\nreturn {value}"))).remove(0).chain;
        let roles: Vec<_> = chain.iter().map(|link| link.role).collect();
        assert_eq!(roles, [LinkRole::Origin], "{value}");
    }
}

#[test]
fn a_long_chain_keeps_64_steps() {
    for (steps, elided) in [(64, 0), (65, 1), (5000, 1)] {
        let text = in_main(&format!("s := sum(x)\nreplay t := s{}\nreturn t + s", " + 1".repeat(steps)));
        let chain = diagnostics(&text).remove(0).chain;
        let count = |role| chain.iter().filter(|link| link.role == role).count();
        assert_eq!([LinkRole::Step, LinkRole::Elided, LinkRole::Origin].map(count), [64, elided, 1]);
    }
}

#[test]
fn a_misspelt_word_is_told_what_was_meant() {
    let mut messages = Vec::new();
    for lines in [
        "pressure := 1\nreturn presure",
        "return summ(x)",
        "return sum(x, ordre: tree)",
        "return sum(x, order: tre)",
        "return {mean: 1}.maen",
    ] {
        let mut found = diagnostics(&in_main(lines));
        assert_eq!(found.len(), 1, "{found:?}");
        messages.push(found.remove(0).message);
    }
    assert_snapshot!(messages.join("\n"));
}

#[test]
fn failures_behind_one_value_keep_their_own_readers_and_origins() {
    let text = in_main(
        "s := sum(x)\nv := s + 1\nw := v * 2\nreplay a := v - 1\nreplay b := v - len(w)\n\
        exact c := v - sum(x + 1, order: tree)\nreplay d := w - v\nreturn w / 3",
    );
    let (db, file) = database(&text);
    let links = |diagnostic: &Diagnostic| {
        let links = diagnostic.chain.iter().filter(|link| link.role != LinkRole::Step);
        links.map(|link| format!("{:?} {}", link.role, link.span.text(&db))).collect::<Vec<_>>().join(", ")
    };
    assert_eq!(
        check(&db, file).diagnostics.iter().map(links).collect::<Vec<_>>(),
        [
            "Origin sum, Escape *",
            "Origin sum, Escape *",
            "Origin sum, Escape *, OtherOrigin sum",
            "Origin sum, Escape /"
        ]
    );
}

#[test]
fn a_label_of_another_form_is_not_called_unknown() {
    let found = diagnostics(&in_main("return source(count: 3, file: \"a.npy\")"));
    let start = "`count:` does not go with the other arguments. The call is `source(file: ";
    assert!(found[0].message.starts_with(start), "{}", found[0].message);
}
