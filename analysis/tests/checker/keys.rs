//! The warnings about keys, and the fix that writes a `lookup`.

use insta::assert_snapshot;
use lanekeeper_analysis::{Code, apply_edits, check, fixes, pin_all};
use lanekeeper_base::checksum::Checksum;
use lanekeeper_testing::database;

use crate::diagnostics;

const START: &str = "package p
func main() Matrix {
@bless s := table(file: \"sales.csv\")
@bless t := table(file: \"staff.csv\")
_j := key(s.region)
_k := key(t.region)
_a := fsum(s.amount, key: _j)
_b := count(key: _k)
";

/// `_a` and `_b` are per group of the keys `_j` and `_k`. `rest` ends the body, and may go on with functions.
fn program(rest: &str) -> String {
    let (body, functions) = rest
        .split_once("\nfunc")
        .map_or((rest, String::new()), |(body, functions)| (body, format!("func{functions}")));
    format!("{START}{body}\n}}\n{functions}")
}

fn codes(rest: &str) -> Vec<Code> {
    diagnostics(&program(rest)).iter().map(|found| found.code).collect()
}

/// The text after the first fix for the first diagnostic. Each checksum that it needs is its position, from 1.
fn fixed(text: &str) -> Option<String> {
    let (db, file) = database(text);
    let diagnostic = check(&db, file).diagnostics.remove(0);
    assert_eq!(diagnostic.code, Code::KeyMismatch, "{text}");
    assert_eq!(pin_all(&db, file, |_| true), [], "`lane fix` leaves it alone");
    let mut fix = fixes(&db, &diagnostic).into_iter().next()?;
    assert!(!fix.preferred);
    let checksums: Vec<_> =
        (1..=fix.needs_checksums.len() as u8).map(|byte| Checksum::Blake3WithLabels([byte; 32])).collect();
    fix.fill_in(&checksums);
    Some(apply_edits(&db, file, &fix.edits))
}

#[test]
fn one_key_is_no_mismatch_however_it_is_reached() {
    for rest in [
        "return _a / count(key: s.region)",
        "return _a / count(key: key(key(s.region)))",
        "exact r := s.region\nreturn _a / count(key: r)",
        "return _a[_j] + _b[range(count: 1)]",
        "return _a / sum(_b)",
        "return _a / lookup(_b, at: _a) + lookup(t.pay, key: t.region, at: _a)",
        "return count(key: key(s.a, s.b)) + count(key: key(key(s.a), s.b))",
        "return _a / sort(_b) + scan(_b) + transpose(transpose(_b))",
        "return _a / iterate(from: _b, times: 2, with: (c, i) => c)",
        "return f(_j, s.region)\nfunc f(p Column, q Column) Column { return count(key: p) / count(key: q) }",
        "return f(_a, _j)\nfunc f(x Column, k Column) Column { return lookup(x * 2, at: k) + (k == \"a\") }",
    ] {
        assert_eq!(codes(rest), [], "{rest}");
    }
}

#[test]
fn labels_are_missed_only_where_the_text_shows_it() {
    for rest in [
        "return key(s.a + 1)",
        "return key(s.a, _a)",
        "return (_j * 1) == \"north\"",
        "return key(iterate(from: _j, times: 2, with: (c, i) => c))",
        "return lookup(s.amount, at: _j)",
        "return lookup(sort(_a), at: _j)",
        "return lookup(scan(s.amount, key: _j), at: _j)",
        "return lookup(_a * [1, 2], at: _j)",
        "return lookup(s.amount, key: s.a + 1, at: _j)",
        "return lookup(_a, at: _a[_j])",
    ] {
        assert_eq!(codes(rest), [Code::NotAKey], "{rest}");
    }
    for rest in
        ["return lookup(_a * s.rate, at: _j)", "return lookup(sum(s.amount, key: _j, groups: 4), at: _j)"]
    {
        assert_eq!(codes(rest), [], "{rest}");
    }
}

#[test]
fn the_messages_name_the_keys_and_their_lines() {
    let programs = [
        "return _a / _b",
        "return _a[_k]",
        "return count(key: key(s.a, s.b)) - count(key: t.a)",
        "return key(s.a + 1)",
        "x := source(file: \"t.csv\", column: \"x\")\nreturn x == \"a\"",
        "return lookup(s.amount, at: _j)",
        "return lookup(_a, at: s.a + 1)",
    ];
    let worded = programs.map(|rest| {
        let found = diagnostics(&program(rest)).remove(0);
        format!("{}\n{}", found.message, found.help.unwrap_or_default())
    });
    assert_snapshot!(worded.join("\n"));
}

#[test]
fn the_fix_writes_a_lookup_that_leaves_no_warning() {
    for (before, after) in [
        ("return _a / _b", "return _a / lookup(_b, at: _a)"),
        ("return 2 * _a / (_b + 1)", "return 2 * _a / lookup(_b + 1, at: 2 * _a)"),
        ("return _a - -_b ** 2", "return _a - lookup(-_b ** 2, at: _a)"),
        ("return _a and(_b)", "return _a and lookup(_b, at: _a)"),
        ("return _a[_k]", "return lookup(_a, at: _k)"),
        ("return(_a + 1)[_k]", "return lookup((_a + 1), at: _k)"),
        ("return gather(_a, at: _k, axis: 0, fill: 0)", "return lookup(_a, at: _k, fill: 0)"),
        ("return fma(_a, _b, _b)", "return fma(_a, lookup(_b, at: _a), lookup(_b, at: _a))"),
        (
            "return choose(when: _a, then: 0, else: _b)",
            "return choose(when: _a, then: 0, else: lookup(_b, at: _a))",
        ),
        ("return dot(_a, _b, order: tree)", "return dot(_a, lookup(_b, at: _a), order: tree)"),
        ("return fsum(_a, where: _b > 1)", "return fsum(_a, where: lookup(_b > 1, at: _a))"),
        ("return max(_a, where: _b)", "return max(_a, where: lookup(_b, at: _a))"),
        ("return beside(_a, 1, _a, _b)", "return beside(_a, 1, _a, lookup(_b, at: _a))"),
        (
            "exact r := sum(s.n, key: _j) / _b\nreturn r",
            "exact per_group := sum(s.n, key: _j)\nexact r := per_group / lookup(_b, at: per_group)\nreturn r",
        ),
        (
            "return iterate(from: 1, times: 2, with: (c, i) => max(_a, i) / _b)",
            "return iterate(from: 1, times: 2, with: (c, i) => max(_a, i) / lookup(_b, at: max(_a, i)))",
        ),
        ("return _a / count(key: _k, groups: groups(_j))", "return _a / lookup(count(key: _k), at: _a)"),
        (
            "return f(1, _a, _b)\nfunc f(n Float, x Column, y Column) Column { return n * x / y }",
            "return f(1, _a, lookup(_b, at: _a))\nfunc f(n Float, x Column, y Column) Column { return n * x / y }",
        ),
        (
            "return lookup(_a) / lookup(_b)\nfunc lookup(x Column) Column { return x }",
            "per_group := own_lookup(_a)\nreturn per_group / lookup(own_lookup(_b), at: per_group)\n\
             func own_lookup(x Column) Column { return x }",
        ),
    ] {
        assert_eq!(fixed(&program(before)), Some(program(after)));
        assert_eq!(codes(after), [], "{after}");
    }
}

#[test]
fn a_library_keeps_its_function_named_lookup() {
    let library =
        program("return _a / _b\nfunc lookup(x Column) Column { return x }").replace("main", "report");
    assert_eq!(fixed(&library), None);
}

#[test]
fn the_fix_upgrades_the_checksums_of_both_keys_and_no_other() {
    let source = |name: &str| format!("{name} := source(file: \"{name}.csv\", column: \"region\", as: key)");
    let (j, k, other) = (source("j"), source("k"), source("_other"));
    let upgraded = |byte| format!("@bless({})\n", Checksum::Blake3WithLabels([byte; 32]));
    let before = format!("@bless(7) {j}\n@bless(8) {other}\n@bless(9) {k}\nreturn count(key: k)[j]");
    let after = format!(
        "{}{j}\n@bless(8) {other}\n{}{k}\nreturn lookup(count(key: k), at: j)",
        upgraded(1),
        upgraded(2)
    );
    assert_eq!(fixed(&program(&before)), Some(program(&after)));
}
