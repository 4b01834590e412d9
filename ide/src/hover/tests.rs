use insta::assert_snapshot;

use super::*;
use crate::testing::{Fixture, in_main};

fn shown(Fixture { db, file, cursor }: Fixture) -> Option<String> {
    hover(&db, file, cursor).map(|hover| hover.markdown)
}

/// Each case's lines of `main`, followed by the hover at its cursor.
fn hovers_in_main(cases: &[&str]) -> String {
    let mut listing = String::new();
    for lines in cases {
        let hover = shown(Fixture::new(&in_main(lines))).expect("there is no hover");
        listing += &format!(">>> {}\n{hover}\n\n", lines.replace('\n', "\n>>> "));
    }
    listing
}

#[test]
fn a_weak_value_names_its_origin() {
    assert_eq!(
        shown(Fixture::new(&in_main("s := sum(x)\ny := x / s\nreturn sum($0y)"))).unwrap(),
        "```lane\napprox y Column[Float]\n```\n\n\
         **approx**: the bits may move with the schedule. It depends on the free `sum` in `s` (line 4).\n\n\
         - Length 100.\n\n\
         **Plan**: computed in loop 1 (group 1), and never stored."
    );
}

#[test]
fn an_origin_that_is_an_identical_expression_is_explained() {
    let hover = shown(Fixture::new(&in_main("a := sum(x)\n$0b := sum(x)\nreturn a + b"))).unwrap();
    assert!(hover.contains("It reads the `sum` in `b` (line 5), which is one value with"), "{hover}");
}

#[test]
fn a_stored_column_shows_its_slot_and_conflicts() {
    assert_snapshot!(hovers_in_main(&["a := scan(x)\n$0b := scan(a)\nreturn sum(a * b)"]));
}

#[test]
fn a_kernel_says_what_chose_it() {
    assert_snapshot!(hovers_in_main(&[
        "$0s := sum(x)\nreplay t := s * 2\nreturn t",
        "$0s := sum(x)\nreturn s",
        "$0s := sum(x, order: tree)\nreturn s",
        "exact s$0 := sum(x)\nreturn s",
        "return f$0sum(x)"
    ]));
}

#[test]
fn a_written_class_does_not_hide_the_real_one() {
    assert_snapshot!(hovers_in_main(&[
        "s := sum(x)\nreplay $0t := s * 2\nreturn s + t",
        "replay $0t := fsum(x)\nreturn t",
        "$0d := source(count: 100)\nreturn sum(d * x)"
    ]));
}

#[test]
fn a_parameter_says_what_its_callers_must_pass() {
    assert_snapshot!(shown(Fixture::new("package p func f(replay $0a Float) Float { return a }")).unwrap());
}

#[test]
fn a_record_lists_its_fields() {
    assert_snapshot!(hovers_in_main(&["$0r := {all: x, total: sum(x)}\nreturn r.total"]));
}

#[test]
fn a_field_has_its_own_class_wherever_it_is_written() {
    let text = "package p
func split(x Column) Record[top Float, loose Float] { return {loose: sum(x), top: max(x)} }
func pick(r Record[top Float, loose Float]) Float { return r.top }
func main() Float {
r := split([1, 2])
c := iterate(times: 2, from: {top: 1, loose: 2}, with: (c, t) => {top: c.top + 1, loose: c.loose + r.loose})
return r.top + split([3, 4]).loose + pick({top: 2, loose: sum([5, 6])}) + {top: 7, loose: c.loose}.top
}";
    for (place, expected) in [
        ("r.$0top + split", "exact top Float"),
        ("r.$0loose})", "approx loose Float"),
        ("$0top Float, loose Float] {", "exact top Float"),
        ("$0loose Float] {", "approx loose Float"),
        ("$0loose: sum(x)", "approx loose Float"),
        ("$0top: max", "exact top Float"),
        ("4]).$0loose", "approx loose Float"),
        ("$0loose: sum([5", "approx loose Float"),
        ("}.$0top", "exact top Float"),
        ("c.$0top", "exact top Float"),
        ("c.$0loose +", "approx loose Float"),
        ("$0loose: 2}", "exact loose Float"),
        ("$0loose: c.loose +", "approx loose Float"),
    ] {
        let hover = shown(Fixture::new(&text.replacen(&place.replace("$0", ""), place, 1))).expect(place);
        assert_eq!(hover.lines().nth(1), Some(expected), "{place}");
    }
    let parameter = shown(Fixture::new(&text.replace("loose Float]) F", "$0loose Float]) F")));
    let parameter = parameter.unwrap();
    assert!(parameter.contains("Called from `main` (line 7), it is **approx**"), "{parameter}");
}

#[test]
fn a_matrix_shows_its_shape_and_a_product_its_kernel() {
    assert_snapshot!(hovers_in_main(&[
        "$0m := reshape(x, width: 4)\nreturn len(m)",
        "$0r := {row: [[1, 2, 3]], x}\nreturn len(r.row)",
        "replay p := transpose(x) $0@ x\nreturn p",
        "$0p := matmul(transpose(x), x, order: blocks)\nreturn p",
        "return p$0i",
    ]));
    let parameter = shown(Fixture::new("package p func f($0m Matrix) Matrix { return m }")).unwrap();
    assert_eq!(parameter.lines().nth(1), Some("exact m Matrix"));
}

#[test]
fn a_constant_shows_its_text_its_comment_and_its_shape() {
    let lib = "package lib\n// A quarter turn.\nconst turn := [[0, -1], [1, 0]]";
    let main = "package m\nimport \"lib.lane\"\nfunc main() Matrix { return lib.$0turn }";
    assert_eq!(
        shown(Fixture::importing(main, &[("lib.lane", lib)])).unwrap(),
        "```lane\nconst turn := [[0, -1], [1, 0]]\n```\n\nA quarter turn.\n\nA matrix of 2 rows and width 2."
    );
}

#[test]
fn a_long_list_is_cut_short() {
    let sums: Vec<_> = (0..20).map(|factor| format!("sum(x * {factor})")).collect();
    assert_snapshot!(hovers_in_main(&[&format!("$0s := {}\nreturn s", sums.join(" + "))]));
}

#[test]
fn broken_code_spoils_only_what_reads_it() {
    assert_snapshot!(hovers_in_main(&[
        "a := x *\nb := a + 1\nc := x * 2\nreturn $0b + c",
        "a := x *\nb := a + 1\nc := x * 2\nreturn b + $0c"
    ]));
}

#[test]
fn a_file_name_stays_text() {
    let lib = "package lib\nfunc total(x Column[Float]) Float { return sum(x) }";
    let main = "package m\nimport \"lib.lane\"\nfunc main() Float { $0s := lib.total([1, 2]) return s }";
    let shown = shown(Fixture::importing(main, &[("![a](b)\n*<i>`.lane", lib)])).unwrap();
    assert_snapshot!(shown);
}

#[test]
fn a_builtin_shows_the_page_of_the_form_that_is_called() {
    assert_snapshot!(hovers_in_main(&["return $0min(x)", "return $0min(x, 1)", "return $0sum(x)"]));
}

#[test]
fn a_function_shows_its_header_and_the_comment_above_it() {
    let lib = "package lib\n// Apart.\n\n// Twice <b>,\r\n// at once.\nfunc abs(\n  exact x Column[Float], // Rows.\n  \
               r Record[a Float, b Float],\n) replay Float { return 2 }";
    let expected = "```lane\nfunc abs(exact x Column[Float], r Record[a Float, b Float]) replay Float\n```\n\n\
                    Twice \\<b\\>,\nat once.";
    assert_eq!(shown(Fixture::new(&lib.replace("abs", "a$0bs"))).unwrap(), expected);
    let main = "package m\nimport \"lib.lane\"\nfunc main() Float { return lib.$0abs(1) }";
    assert_eq!(shown(Fixture::importing(main, &[("lib.lane", lib)])).unwrap(), expected);
    let second = "package p\n// Of f.\nfunc f() Float { return 1 } func $0g() Float { return 1 }";
    assert_eq!(shown(Fixture::new(second)).unwrap(), "```lane\nfunc g() Float\n```");
}

#[test]
fn a_caller_that_sees_it_differently_is_named() {
    let text = "package p\nfunc f(x Column[Float]) Float { s := sum(x) return s }\n\
                func main() Float {\nreplay t := f([1, 2])\nreturn t }";
    let hover_on = |name: &str| shown(Fixture::new(&text.replace(name, &format!("$0{name}")))).unwrap();
    assert_snapshot!("a_binding_seen_from_its_caller", hover_on("s :="));
    assert_snapshot!("a_reduction_seen_from_its_caller", hover_on("sum"));
    let alike = shown(Fixture::new(&text.replace("replay ", "").replace("s :=", "$0s :="))).unwrap();
    assert!(!alike.contains("Called from"), "{alike}");
}

#[test]
fn other_places_have_no_hover() {
    for lines in ["ret$0urn x", "return x // $0x", "return x * 2$05", "return $0missing"] {
        assert_eq!(shown(Fixture::new(&in_main(lines))), None, "{lines}");
    }
}
