//! The graph that tables and keys build, and what is refused of them. `programs/tables.lane` has their classes.

use std::sync::Arc;

use insta::assert_snapshot;
use lanekeeper_analysis::{Code, Drawing, LinkRole, Verdict, check, entry_named, values};
use lanekeeper_lattice::operation::Op;
use lanekeeper_lattice::{Class, NodeId};
use lanekeeper_plan::entry::Entry;
use lanekeeper_testing::database;

use crate::{diagnostics, only_message};

/// A program whose `main` has the table `t` on line 3, and these lines from line 4 on.
fn with_table(lines: &str) -> String {
    format!("package p\nfunc main() Column {{\nt := table(file: \"t.csv\", missing: 0)\n{lines}\n}}\n")
}

fn main_of(text: &str) -> Entry {
    let (db, file) = database(text);
    entry_named(&db, file, "main").unwrap()
}

fn bound(entry: &Entry, name: &str) -> NodeId {
    entry.bindings().into_iter().find(|(bound, _)| bound == name).expect(name).1
}

#[test]
fn a_field_sits_at_its_table_and_knows_where_it_is_first_read() {
    let entry = main_of(&with_table("a := t.Unit_Price\nb := t.unitprice\nreturn a + b"));
    let graph = &entry.checked.graph;
    let field = bound(&entry, "a");
    assert_eq!(bound(&entry, "b"), field);
    assert_eq!(entry.location_of(field).text(), "table");
    assert_eq!(entry.location(graph.field_site(field).unwrap()).text(), "t.Unit_Price");
    let [source] = &graph.files[..] else { panic!("{:?}", graph.files) };
    assert!(source.is_field() && source.options.missing == Some(0));
    assert_eq!(source.column.as_deref(), Some("Unit_Price"));
    assert_eq!(graph.field_site(graph.result[0]), None);
}

#[test]
fn a_checksum_stays_with_the_table_even_if_no_field_is_read() {
    let bless = format!("@bless(\"blake3:{}\")", "0".repeat(64));
    let entry =
        main_of(&with_table(&format!("{bless} u := table(file: \"u.csv\")\n{bless} v := t\nreturn v.a")));
    let graph = &entry.checked.graph;
    assert!(graph.tables.iter().all(|table| table.blessing.unwrap().checksum.is_some()));
    assert_eq!(graph.tables.iter().map(|table| table.fields.len()).collect::<Vec<_>>(), [1, 0]);
    assert!(graph.checksummed().is_empty() && !entry.checked.is_ungrounded(graph.result[0]));
}

#[test]
fn each_expansion_has_a_table_of_its_own() {
    let text = "package p func f() Column { return table(file: \"t.csv\").a } func main() Column { return f() + f() }";
    let entry = main_of(text);
    let graph = &entry.checked.graph;
    let owners =
        graph[graph.result[0]].operands.iter().map(|&field| graph.table_of(field).unwrap().site.frame);
    assert_eq!(owners.collect::<Vec<_>>(), [1, 2]);
}

#[test]
fn a_bound_table_is_listed_as_exact() {
    let (db, file) = database(&with_table("return t.a"));
    let listed = values(&db, file, &check(&db, file));
    assert_eq!((&*listed[0].name, listed[0].class), ("t", Some(Class::Exact)));
}

#[test]
fn a_key_is_the_same_whatever_is_around_it() {
    let lines = "plain := key(t.a, t.b, t.c)\napprox classed := key(t.a, t.b, t.c)\npromised := f(t)\n\
                 approx a := t.a\ndemanded := key(a, t.b, t.c)\nagain := key(plain)\nother := key(t.b, t.a, t.c)\nreturn 1";
    let function =
        "func f(r Record[a Column, b Column, c Column]) approx Column { return key(r.a, r.b, r.c) }";
    let entry = main_of(&(with_table(lines) + function));
    let graph = &entry.checked.graph;
    let plain = bound(&entry, "plain");
    for name in ["classed", "promised"] {
        assert_eq!(graph.under_demands(bound(&entry, name)), plain, "{name}");
    }
    for name in ["demanded", "again"] {
        assert_eq!(graph.canonical_key(bound(&entry, name)), plain, "{name}");
    }
    assert_ne!(graph.canonical_key(bound(&entry, "other")), plain);
}

#[test]
fn a_key_with_its_groups_given_is_read_as_numbers() {
    let entry = main_of(&with_table("return sum_by(t.x, key: t.a, groups: groups(t.b))"));
    let graph = &entry.checked.graph;
    assert!(matches!(graph[graph[graph.result[0]].operands[1]].op, Op::FileSource(_)));
}

#[test]
fn equal_comparisons_are_one_node_and_draw_their_text() {
    let entry =
        main_of(&with_table(r#"a := t.m == "R\"" b := "R\"" == t.m c := t.m == "S" return a + b + c"#));
    assert_eq!(bound(&entry, "a"), bound(&entry, "b"));
    assert_eq!(entry.checked.graph.texts, ["R\"", "S"].map(Arc::from));
    let dot = Drawing::new(&entry).to_dot();
    assert!(dot.contains(r#"a := == \"R\"\""#) && dot.contains("table t.csv:m"), "{dot}");
}

#[test]
fn a_date_is_a_constant_of_days() {
    for (text, days) in
        [("1998-09-02", 10471.0), ("1969-12-31 18:00:00", -0.25), ("1970-01-01T06:00:00+06:00", 0.0)]
    {
        let entry = main_of(&format!("package p func main() Float {{ return date(\"{text}\") }}"));
        let graph = &entry.checked.graph;
        assert_eq!(graph[graph.result[0]].op, Op::Constant(f64::to_bits(days)), "{text}");
    }
}

#[test]
fn a_function_hides_each_new_builtin_but_not_the_implicit_key() {
    let functions =
        ["table", "key", "lookup", "date"].map(|name| format!("func {name}(x Float) Float {{ return x }}\n"));
    let text = format!(
        "package p\n{}func f(k Column) Column {{ return table(key(lookup(date(1)))) + count(key: k) }}",
        functions.concat()
    );
    assert_eq!(diagnostics(&text).len(), 0);
}

#[test]
fn a_chain_names_each_written_step_once() {
    let lines = "_first := count(key: t.a)\nfound := lookup(count(key: t.a), at: key(t.b, t.c, t.d))\n\
                 exact e := found\nreturn e";
    let unequal = "exact e := count(key(t.a, t.b, t.c) == \"x\" or t.a != \"y\")\nreturn e";
    for (lines, expected) in
        [(lines, &["lookup", "count", "table"][..]), (unequal, &["count", "or", "==", "key", "table"])]
    {
        let (db, file) = database(&with_table(lines));
        let diagnostic =
            check(&db, file).diagnostics.into_iter().find(|it| it.code == Code::UngroundedDemand).unwrap();
        let links = diagnostic.chain.iter().filter(|link| link.role != LinkRole::SameValue);
        assert_eq!(links.map(|link| link.span.text(&db)).collect::<Vec<_>>(), expected);
    }
}

#[test]
fn each_misuse_has_one_message() {
    const FUNCTIONS: &str = "func one(x Column) Column { return x }";
    let labels = format!("@bless(\"blake3+labels:{}\") u := t return u.a", "0".repeat(64));
    let mut listing = String::new();
    for lines in [
        "return t",
        "return t + 1",
        "return one(t)",
        "return len(t)",
        "return key(t)",
        "return {t}.t",
        "exact u := t return u.a",
        "return iterate(times: 2, from: t, with: (c, _) => c).a",
        "return iterate(times: 2, from: {a: t.a}, with: (c, _) => t).a",
        "return accumulate(t, from: 0, with: (c, row) => c + row.a)",
        "return t.a.b",
        "@bless(7) u := t return u.a",
        &labels,
        "@bless u := t @bless v := t return u.a + v.a",
        "@bless u := t @bless a := u.a return a",
        "@bless a := t.a @bless u := t return a + u.b",
        "@bless k := key(t.a) return k",
        "return t.a + table(file: \"\").a",
        "return t.a + table(\"u.csv\").a",
        "return t.a + table(file: \"u.csv\", column: \"a\").a",
        "return t.a + key()",
        "return lookup(t.a, t.b)",
        "wanted := \"R\" return t.a == wanted",
        "return t.a < \"R\"",
        "return t.a == \"R\" + 1",
        "return t.a + (\"R\" == \"R\")",
        "return t.a <= \"1998-09-02\"",
        "return t.a <= date(\"02/09/1998\")",
        "return t.a <= date(\"1998-02-30\")",
        "return date(t.a)",
    ] {
        let found = diagnostics(&(with_table(lines) + FUNCTIONS));
        assert!(found.len() == 1 && found[0].code.verdict() == Verdict::Malformed, "{lines}: {found:?}");
        listing += &format!("{lines}\n    {}: {}\n", found[0].code.name(), found[0].message);
    }
    assert_snapshot!(listing);
}

#[test]
fn a_table_is_neither_a_result_nor_a_constant() {
    let returned = "package p func f() Record[a Column] { return table(file: \"t.csv\") }";
    assert!(only_message(returned, Code::RecordMismatch).contains("`{a: t.a}`"));
    only_message("package p const c := table(file: \"t.csv\").a", Code::BadConstant);
}

#[test]
fn the_fields_that_a_call_takes_count_toward_the_expanded_size() {
    let fields: Vec<_> = (0..1000).map(|n| format!("f{n} Column")).collect();
    let mut text = format!("package p\nfunc wide(r Record[{}]) Float {{ return 1 }}\n", fields.join(", "));
    text += "func level0() Float { return wide(table(file: \"t.csv\")) }\n";
    for level in 1..=13 {
        text += &format!("func level{level}() Float {{ return level{0}() + level{0}() }}\n", level - 1);
    }
    assert!(only_message(&text, Code::LimitExceeded).contains("`level13`"));
}
