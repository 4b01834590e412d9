use insta::assert_snapshot;
use lanekeeper_syntax::ast::{self, AstNode};
use lanekeeper_syntax::{Parse, SyntaxKind};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use rowan::{NodeOrToken, WalkEvent};

fn messages(text: &str) -> Vec<String> {
    Parse::new(text.to_owned()).errors().map(|error| error.message).collect()
}

fn only_message(text: &str) -> String {
    let mut messages = messages(text);
    assert_eq!(messages.len(), 1, "{text}\n{messages:?}");
    messages.remove(0)
}

fn in_main(line: &str) -> String {
    format!("package p\nfunc main() Float {{\n    a := 1\n    {line}\n    replay b := a\n    return b\n}}\n")
}

#[test]
fn a_mistake_costs_one_message_that_names_it() {
    let mut listing = String::new();
    for line in [
        "x = 1",
        "replayy x := 1",
        "x replay := 1",
        "x := replay sum(a)",
        "exact approx x := 1",
        "replay @bless x := a",
        "x := iterate(times: 2, from: 0, with: (c) => c)",
        "x := iterate(times: 2, from: 0, with: c => c)",
        "x := indices(count = 2)",
        "x := 1;",
        "x := a ^ 2",
        "x := a * * 2",
        "x := a && a",
        "x := not a",
        "x := a[0, 1]",
        "x := a[0:1]",
        "x := a[:]",
        "x := [[1, 2], [3]]",
        "x := [[1, 2], 3]",
        "x := {a + 1}",
        "const x := 1",
        "x := .5",
        "x := 1 < a < 3",
        "x := []",
        "x := 1e999",
        "x := sum(a",
        "x := sum(a))",
        "x: Float = 1",
        "return := 1",
        "# note",
        "/* note */",
        "x := 1 /* note */ + 2",
        "größe := 1",
        r#"x := source(file: "data\new.csv")"#,
        r#"x := source(file: "open)"#,
    ] {
        listing += &format!("{line}\n    {}\n", only_message(&in_main(line)));
    }
    assert_snapshot!(listing);
}

#[test]
fn what_cannot_start_a_statement_is_blamed_itself() {
    let text = "package p\nfunc main() Float {\n    * 2\n    return 1\n}\n";
    let errors: Vec<_> =
        Parse::new(text.to_owned()).errors().map(|error| (&text[error.range], error.message)).collect();
    assert_eq!(errors, [("*", "Expected a binding or `return`, but found `*`.".to_owned())]);
    assert_eq!(
        messages("package p\nimport stats\n"),
        ["Expected a file name in quotes, such as `\"stats.lane\"`, but found `stats`."]
    );
}

#[test]
fn a_mistake_in_a_header_costs_one_message() {
    let mut listing = String::new();
    for header in [
        "replay func f() Float",
        "func f() Float replay",
        "func f() replayy Float",
        "func f(x replay Float) Float",
        "func f(x: Float) Float",
        "func f(x float) Float",
        "func f(x Column[Int]) Float",
        "func f(x Matrix[Float]) Float",
        "func f(x Matrx) Float",
        "func f()",
        "fn f() Float",
    ] {
        listing += &format!(
            "{header}\n    {}\n",
            only_message(&format!("package p\n{header} {{\n    return 1\n}}\n"))
        );
    }
    assert_snapshot!(listing);
}

#[test]
fn every_prefix_of_a_line_costs_one_message_at_most() {
    for line in [
        "due := \"AIR\" != t.mode and t.shipped <= date(\"1998-09-02\") or t.flag == (\"R\")",
        "@bless(12) replay x := source(file: \"a.csv\", column: \"b\") * [1, -2.5e3]",
        "x := iterate(times: 3, from: {u: a, v: -a}, with: (s, t) => {u: s.v, v: stats.f(s.u) <= (t + 1)})",
        "x := {a, m: [[1, -2], [3, 4]] @ a[a > 0 and a < 2 or a] ** -2}",
    ] {
        assert_eq!(messages(&in_main(line)), [""; 0]);
        for end in 0..line.len() {
            let text = in_main(&line[..end]);
            assert!(messages(&text).len() <= 1, "{}: {:?}", &line[..end], messages(&text));
            let body = Parse::new(text).file().functions().next().unwrap().body().unwrap();
            let last = body.bindings().last().unwrap();
            assert_eq!(last.name().unwrap().text(), "b", "{}", &line[..end]);
        }
    }
}

#[test]
fn only_four_words_are_reserved_and_line_breaks_are_blanks() {
    let words = "package func func sum ( replay return Float , exact Float Column [ Float ] , ) replay Float { \
        func := return package := func import := { return : 1 } return ( func ) } \
        func main ( ) ungrounded exact Float { replay Float := 1 return sum ( return : Float ) }";
    for blank in [" ", "\n", "\r\n\t"] {
        assert_eq!(messages(&words.replace(' ', blank)), [""; 0], "{blank:?}");
    }
}

#[test]
fn nesting_stops_at_its_limit_and_a_flat_chain_is_not_nesting() {
    let nested = |open: &str, close: &str, depth| {
        in_main(&format!("x := {}a{}", open.repeat(depth), close.repeat(depth)))
    };
    for (open, close) in [
        ("(", ")"),
        ("-", ""),
        ("f(", ")"),
        ("", ".f"),
        ("{f: ", "}"),
        ("a ** ", ""),
        ("a[", "]"),
        ("", "[0]"),
    ] {
        // The function's own brace is the first level.
        assert_eq!(messages(&nested(open, close, 255)), [""; 0]);
        for depth in [256, 100_000] {
            let errors: Vec<_> = Parse::new(nested(open, close, depth)).errors().collect();
            assert!(matches!(&errors[..], [only] if only.past_limit), "{open}{close} {depth}: {errors:?}");
        }
    }
    for link in ["a + ", "a @ ", "a[0] and ", "a ** 2 or "] {
        assert_eq!(messages(&nested(link, "", 100_000)), [""; 0]);
    }
}

#[test]
fn indexes_after_closed_brackets_count_together() {
    let indexed = |count: usize| {
        let indexes = "[0]".repeat(count);
        Parse::new(in_main(&format!("x := ((a{indexes}){indexes}){indexes}")))
    };
    assert_eq!(indexed(85).errors().count(), 0);
    assert!(indexed(86).errors().any(|error| error.past_limit));
}

/// The first binding's value, with brackets around each operation.
fn grouped(value: &str) -> String {
    let parse = Parse::new(format!("package p func f() Float {{ x := {value} return 1 }}"));
    assert_eq!(parse.errors().next(), None, "{value}");
    let binding = parse.syntax().descendants().find_map(ast::Binding::cast).unwrap();
    let is_operation = |kind| {
        matches!(kind, SyntaxKind::Chain | SyntaxKind::Negation | SyntaxKind::Index | SyntaxKind::Body)
    };
    let mut shown = String::new();
    for event in binding.value().unwrap().syntax().preorder_with_tokens() {
        match event {
            WalkEvent::Enter(NodeOrToken::Token(token)) => shown += token.text(),
            WalkEvent::Enter(part) if is_operation(part.kind()) => shown += "(",
            WalkEvent::Leave(part) if is_operation(part.kind()) => shown += ")",
            _ => {}
        }
    }
    shown
}

#[test]
fn operators_group_by_precedence_and_end_before_a_binding() {
    for (value, expected) in [
        ("a or b and c < d + e @ f * g or h", "(a or (b and (c < (d + (e @ f * g)))) or h)"),
        ("-a ** -b ** c[0].d", "(-(a ** (-(b ** (c[0]).d))))"),
        ("and and or or and", "((and and or) or and)"),
        ("a and := 1", "a"),
        ("a\nreplay or := 1", "a"),
        ("a @ bless y := 1", "a"),
        ("a\n@blessed y := 1", "(a\n@blessed)"),
        ("const y := 1", "const"),
        ("\nfunc and (a)", "(func and (a))"),
        ("f(with: (c, t) => {t})", "f(with: (c, t) => {t})"),
        ("f(with: (c, t) => {t, c})", "f(with: (c, t) => {t, c})"),
        ("f(with: (c, t) => {return t})", "f(with: (c, t) => ({return t}))"),
    ] {
        assert_eq!(grouped(value), expected);
    }
}

#[test]
fn const_is_a_keyword_only_between_declarations() {
    let words = "package const const const := 1 const func := const func const ( const Column ) Matrix { \
        const := const return const } const and := func func or ( ) Column { return and }";
    for blank in [" ", "\n"] {
        let parse = Parse::new(words.replace(' ', blank));
        assert_eq!(parse.errors().next(), None);
        let kinds: Vec<_> = parse.file().declarations().map(|it| it.is_constant()).collect();
        assert_eq!(kinds, [true, true, false, true, false]);
    }
}

#[test]
fn a_mistake_in_a_constant_costs_one_message_and_spares_the_next() {
    let in_file = |line: &str| format!("package p\n{line}\nconst last := 1\n");
    let mut listing = String::new();
    for line in ["const a = 1", "const a Float := 1", "const exact a := 1", "const a := 1 2", "a := 1"] {
        listing += &format!("{line}\n    {}\n", only_message(&in_file(line)));
    }
    assert_snapshot!(listing);
    let line = "const a := max(units.foot, -[1, 2]) ** 2";
    for end in "const".len()..line.len() {
        let parse = Parse::new(in_file(&line[..end]));
        assert!(parse.errors().count() <= 1, "{}", &line[..end]);
        let last = parse.file().declarations().last().unwrap();
        assert_eq!(last.syntax().to_string(), "const last := 1", "{}", &line[..end]);
    }
}

#[test]
fn an_edit_reuses_the_other_functions() {
    let text =
        "package p\nfunc a() Float { return 1 }\nfunc b() Float { return 2 }\nfunc c() Float { return 3 }\n";
    let before = Parse::new(text.to_owned());
    let after = before.reparse(text.replace("return 2 }", "return 4 }\nfunc d() Float { return 5 }"));
    let greens = |parse: &Parse| {
        parse.syntax().children().map(|node| std::ptr::from_ref(node.green())).collect::<Vec<_>>()
    };
    let old = greens(&before);
    assert_eq!(
        greens(&after).iter().map(|node| old.contains(node)).collect::<Vec<_>>(),
        [true, true, false, false, true]
    );
}

fn soup() -> impl Strategy<Value = String> {
    let pieces: Vec<_> =
        "package p|\nfunc f(|func |import |\"a\"|\"|x|y | Float|Column|Record|return |replay |ungrounded \
        |const | and | or |**|Matrix|@|bless|(|)|[|]|{|}|,|:|:=|=>|=|.|-|*|<|1|1e|\n|\r| |// é\n|\u{feff}|\0|with: (a, b) => "
            .split('|')
            .collect();
    prop::collection::vec(prop::sample::select(pieces), 0..60).prop_map(|pieces| pieces.concat())
}

proptest! {
    #![proptest_config(Config { cases: 4000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn the_tree_holds_exactly_its_text(text in prop_oneof![soup(), soup().prop_map(|line| in_main(&line)), ".*"]) {
        let parse = Parse::new(text.clone());
        prop_assert_eq!(parse.syntax().to_string(), &*text);
        prop_assert!(parse.errors().all(|error| text.get(std::ops::Range::<usize>::from(error.range)).is_some()));
    }

    #[test]
    fn reparsing_equals_parsing((start, old, new, end) in (soup(), soup(), soup(), soup())) {
        let edited = format!("{start}{new}{end}");
        prop_assert_eq!(Parse::new(format!("{start}{old}{end}")).reparse(edited.clone()), Parse::new(edited));
    }
}
