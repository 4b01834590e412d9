use super::collector::MAX_OF_A_KIND;
use super::*;
use crate::testing::{Fixture, in_main};

const STATS: &str = "package stats
func of(rows Column[Float]) Record[mean Float, spread Float] { return {mean: 1, spread: 2} }
func score(r Record[mean Float, spread Float]) Float { return r.mean }
const level := 0.95";

fn offered(text: &str) -> Option<Completions> {
    let text = text.replacen("package test\n", "package test\nimport \"stats.lane\"\n", 1);
    let Fixture { db, file, cursor } = Fixture::importing(&text, &[("stats.lane", STATS)]);
    completions(&db, file, cursor)
}

fn items(text: &str) -> Vec<Completion> {
    offered(text).map_or_else(Vec::new, |offered| offered.items)
}

fn is_predefined(item: &Completion) -> bool {
    item.kind == CompletionKind::Constant && item.documentation.is_some()
}

/// The labels, with `…` for all the builtins. The predefined constants are left out.
fn labels(text: &str) -> String {
    let shown = |item: Completion| match item.kind {
        CompletionKind::Function if item.documentation.is_some() => "…".to_owned(),
        _ => item.label,
    };
    let mut labels: Vec<_> = items(text).into_iter().filter(|item| !is_predefined(item)).map(shown).collect();
    labels.dedup();
    labels.join(" ")
}

fn check_in_main(cases: &[(&str, &str)]) {
    for (line, expected) in cases {
        assert_eq!(labels(&in_main(&format!("{line}\nlater := 1\nreturn later"))), *expected, "{line}");
    }
}

#[test]
fn only_names_in_scope_are_offered() {
    check_in_main(&[
        ("y := $0", "x stats …"),
        ("y := 2 * (x + la$0", "x stats …"),
        ("y := iterate(times: 2, from: x, with: (c, t) => $0", "t c x stats …"),
        ("y := iterate(with: (x, t) => {\nz := 1\nreturn -$0\n})", "z t x stats …"),
        ("y := iterate(times: 2, with: (c, t) => c, from: $0)", "x stats …"),
        ("y := iterate(times: 2, from: x, with: (c, t) => c)\nz := {a: $0}", "y x stats …"),
    ]);
    assert_eq!(
        labels("package test\nfunc g() Float { return 1 }\nfunc f(a Float) Float {\nreturn $0"),
        "a g stats …"
    );
}

#[test]
fn constants_are_offered_unless_hidden_or_not_yet_declared() {
    let constants = |text: &str| -> Vec<_> {
        let text = format!("package p\nconst a := 1\n{text}\nconst z := 1");
        items(&text)
            .into_iter()
            .filter(|item| item.kind == CompletionKind::Constant)
            .map(|item| item.label)
            .collect()
    };
    assert_eq!(constants("func f() Float { return $0 }"), ["a", "z", "nan", "inf", "pi"]);
    assert_eq!(constants("func f(a Float, pi Float) Float { return a[$0] }"), ["z", "nan", "inf"]);
    assert_eq!(constants("const b := 2 ** $0"), ["a", "nan", "inf", "pi"]);

    let in_constant = items("package p\nfunc f() Float { return 1 }\nconst b := $0");
    let is_offered = |name: &str| in_constant.iter().any(|item| item.label == name);
    assert_eq!(["sqrt", "sum", "f"].map(is_offered), [true, false, false]);
    assert_eq!(labels("package p\nconst a := 1\n$0"), "func const");
    assert_eq!(labels("package p\nconst $0"), "");
}

#[test]
fn the_new_operators_and_labels_have_their_words() {
    check_in_main(&[
        ("y := x > 1 a$0", "and or"),
        ("y := x and $0", "x stats …"),
        ("y := x @ $0", "x stats …"),
        ("y := iterate(times: $0)", "x stats …"),
        ("y := sum(x, axis: $0)", "1 0"),
        ("y := sum(x, key: x, order: $0)", "oracle blocks"),
        ("y := accumulate(x, with: $0)", "(carry, row) =>"),
    ]);
}

#[test]
fn values_show_their_classes_in_a_broken_function() {
    let items = items(&in_main("free := sum(x)\nreplay pinned := {a: sum(x)}\nreturn $0"));
    let details: Vec<_> = items[..3].iter().map(|item| item.detail.as_deref().unwrap()).collect();
    assert_eq!(details, ["replay Record", "approx", "exact"]);
}

#[test]
fn items_carry_their_kinds_details_and_snippets() {
    let show = |item: Completion| {
        let detail = item.detail.as_deref().unwrap_or("-");
        let snippet = item.snippet.as_deref().unwrap_or("-");
        format!("{:?} {} | {detail} | {snippet}\n", item.kind, item.label)
    };
    let mut listing = String::new();
    for line in ["y := sum(x, $0)", "y := sum(x, order: $0)", "y := iterate(with: $0)", "y := stats.$0", "$0"]
    {
        listing += &format!("> {line}\n");
        listing.extend(items(&in_main(&format!("{line}\nreturn x"))).into_iter().map(show));
    }
    insta::assert_snapshot!(listing);
}

#[test]
fn calls_offer_the_labels_and_words_that_are_left() {
    check_in_main(&[
        ("y := sum($0", "where: key: groups: axis: order: x stats …"),
        ("y := sum(x, $0)", "where: key: groups: axis: order:"),
        ("y := sum_by(x, groups: 2, k$0", "where: key: order:"),
        ("y := shift(x, b$0: 1)", "by fill axis"),
        ("y := choose(when: x, $0)", "then:"),
        (
            "y := source(file: \"a.csv\", $0)",
            "column: missing: as: from: to: separator: decimal: comment: blank_rows: header:",
        ),
        ("y := source(file: \"a.csv\", blank_rows: $0)", "skip keep"),
        ("y := source(file: \"a.csv\", missing: $0)", "nan inf"),
        ("y := source(file: \"a.csv\", as: $0)", "key matrix"),
        ("y := scan(x, order: $0", "oracle blocks"),
        ("y := sum(x, order: t$0)", "oracle tree blocks"),
        ("y := stats.of($0)", "rows: x stats …"),
    ]);
}

#[test]
fn a_dot_offers_fields_or_functions() {
    check_in_main(&[
        ("y := stats.$0", "level of score"),
        ("y := stats.sc$0(x)", "of score"),
        ("y := stats.of(x).$0", "mean spread"),
        ("r := {a: 1, b: 2}\ny := 1 + r.a$0", "a b"),
        ("y := iterate(from: {a: 1}, with: (c, t) => c.$0", "a"),
        ("y := stats.score({spread: 1, $0})", "mean"),
        ("y := stats.score({mean$0", "mean spread"),
    ]);
}

#[test]
fn keywords_and_types_come_where_they_fit() {
    check_in_main(&[("re$0", "exact replay approx return @bless"), ("@$0", "bless")]);
    for (text, expected) in [
        ("pa$0", "package"),
        ("package p\n$0", "import func const"),
        ("package p\nfunc f() Float { return 1 }\nfu$0", "func const"),
        ("package p\nfunc f($0", "exact replay approx"),
        ("package p\nfunc f(x C$0) Float {}", "Float Column[Float] Matrix Record"),
        ("package p\nfunc f(x Record[a $0", "Float Column[Float] Matrix"),
        ("package p\nfunc f(x Column[$0]) Float {}", "Float"),
        ("package p\nfunc f() $0 {}", "Float Column[Float] Matrix Record exact replay approx ungrounded"),
        ("package p\nfunc f() exact $0", "Float Column[Float] Matrix Record"),
    ] {
        assert_eq!(labels(text), expected, "{text}");
    }
}

#[test]
fn nothing_is_offered_in_comments_literals_or_new_names() {
    let lines = [
        "// x$0",
        "y := 1.$0",
        "y := [1, $0]",
        "y := x $0",
        "y := x.$0",
        "exact n$0",
        "y := source(column: \"$0\")",
        "y := iterate(with: (c, t$0) => c)",
    ];
    check_in_main(&lines.map(|line| (line, "")));
    assert_eq!(labels("package p\nfunc na$0"), "");
    assert_eq!(labels(&in_main("return x\n$0")), "");
}

#[test]
fn a_call_gets_brackets_unless_it_has_them() {
    let snippets = |text: &str, name: &str| -> Vec<_> {
        items(text).into_iter().filter(|item| item.label == name).map(|item| item.snippet).collect()
    };
    let keyed = "sum_by(${1:x}, key: ${2:value})$0";
    assert_eq!(snippets(&in_main("return su$0"), "sum_by"), [Some(keyed.to_owned())]);
    assert_eq!(snippets(&in_main("return su$0(x)"), "sum_by"), [None]);
    let hiding = in_main("return $0") + "func dot(v Float) Float { return v }";
    assert_eq!(snippets(&hiding, "dot"), [Some("dot(${1:v})$0".to_owned())]);
}

#[test]
fn a_long_list_is_cut_to_the_closest() {
    let bindings: String = (0..3 * MAX_OF_A_KIND).map(|number| format!("v{number} := 1\n")).collect();
    let offered = |word: &str| offered(&in_main(&format!("{bindings}return {word}$0"))).unwrap();
    let values = offered("").items.into_iter().filter(|item| item.kind == CompletionKind::Value);
    assert_eq!(values.count(), MAX_OF_A_KIND);
    assert!(offered("").is_incomplete);
    assert_eq!(offered("v1").items[0].label, "v1");
}

#[test]
fn a_path_names_the_folder_to_list() {
    let wanted = |text: &str| offered(text)?.wanted_files.map(|it| (it.folder, it.extensions.join(" ")));
    assert_eq!(wanted("package p\nimport \"lib/st$0"), Some(("lib/".into(), "lane".into())));
    assert_eq!(
        wanted(&in_main("return source(file: \"$0\")")),
        Some((String::new(), "csv npy parquet".into()))
    );
    assert_eq!(wanted("package p\nimport \"a.lane\"$0"), None);
}

#[test]
fn no_cursor_in_any_prefix_of_a_program_panics() {
    let step =
        "@bless y := iterate(times: 2, from: {a: x}, with: (c, t) => { return {a: -c.a} }) // é\nreturn y.a";
    let text = format!("{STATS}\n{}", &in_main(step)["package test".len()..]);
    let mut answers = 0;
    for (end, _) in text.char_indices() {
        let Fixture { db, file, .. } = Fixture::new(&text[..end]);
        for cursor in (0..=end).filter(|&at| text.is_char_boundary(at)).rev().take(24) {
            let cursor = TextSize::new(cursor as u32);
            answers += usize::from(completions(&db, file, cursor).is_some());
            crate::signature_help(&db, file, cursor);
            crate::definition(&db, file, cursor);
            let _ = crate::rename(&db, &[file], file, cursor, "x");
        }
    }
    assert!(answers > text.len());
}

#[test]
fn a_table_asks_for_its_columns_and_meanwhile_offers_the_fields_that_are_read() {
    let table = r#"table(file: "a.csv", header: 2)"#;
    for (line, expected) in [
        ("y := t.$0", "price"),
        ("y := fsum(t.am$0)", "price"),
        ("u := (t)\ny := key(u.$0", "price"),
        (&format!("y := {table}.$0"), ""),
    ] {
        let text = in_main(&format!("t := {table}\np := t.price\n{line}\nreturn p"));
        assert_eq!(labels(&text), expected, "{line}");
        let source = offered(&text).unwrap().wanted_columns.expect(line).source;
        assert_eq!(source.path.to_str(), Some("a.csv"));
        assert_eq!(source.options.header, lanekeeper_base::table_options::HeaderLine::At(2));
    }
}

#[test]
fn a_column_is_offered_in_a_spelling_that_is_a_name() {
    let wanted = offered(&in_main("return table(file: \"a.csv\").$0")).unwrap().wanted_columns.unwrap();
    let columns =
        ["# t", "Unit  Price", "shipDate", "L_TAX", "2024", "Exact", "Cost ($)", "é", "_", "unitprice"];
    let (items, is_incomplete) = wanted.completions(&columns.map(String::from));
    let labels: Vec<_> = items.iter().map(|item| &item.label).collect();
    assert_eq!(labels, ["t", "unit_price", "ship_date", "l_tax", "_2024", "_exact"]);
    assert_eq!((items[1].detail.as_deref(), is_incomplete), (Some("Unit  Price"), false));

    let (items, is_incomplete) = wanted.completions(&(0..500).map(|n| format!("c{n}")).collect::<Vec<_>>());
    assert_eq!((items.len(), is_incomplete), (MAX_OF_A_KIND, true));
}

#[test]
fn a_string_ends_a_value() {
    check_in_main(&[
        ("y := x == \"R\" a$0", "and or"),
        ("y := x == \"R\"\n$0", "exact replay approx return @bless"),
    ]);
}
