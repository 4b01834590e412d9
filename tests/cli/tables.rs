//! Which row of a CSV file is its header, the options of `source`, and what is refused or warned of.

use crate::harness::{Project, Ran, program};

/// Runs a program that returns one source of `t.csv`, which has these arguments after `file:`.
fn run(text: impl AsRef<[u8]>, arguments: &str) -> Ran {
    let body = format!("return source(file: \"t.csv\", {arguments})");
    project(text, &body).lane("run p.lane")
}

fn project(text: impl AsRef<[u8]>, body: &str) -> Project {
    let program = program(body).replace("() Float", "() Column[Float]");
    Project::new().with("t.csv", text).with("p.lane", program)
}

/// Holds a source to its values, with no warning, under each kind of line end.
#[track_caller]
fn reads(text: &str, arguments: &str, expected: &str) {
    for line_end in ["\n", "\r\n", "\r"] {
        let ran = run(text.replace('\n', line_end), arguments);
        assert_eq!(ran.stderr, "", "{text:?} with {arguments}");
        assert_eq!(values(&ran), expected, "{text:?} with {arguments}");
    }
}

#[track_caller]
fn refuses(text: &str, arguments: &str, cause: &str) {
    run(text, arguments).exits(4).says("t.csv").says(cause);
}

fn values(ran: &Ran) -> String {
    ran.stdout.split_whitespace().collect::<Vec<_>>().join(" ")
}

const X: &str = r#"column: "x""#;
const KEY: &str = r#"column: "k", as: key"#;

#[test]
fn a_name_that_recurs_in_the_data_does_not_move_the_header() {
    let pandas = ",0,1,2\n0,oak,8,0\n1,elm,6,1\n2,ash,7,2\n";
    reads(pandas, r#"column: "1""#, "8 6 7");
    reads(pandas, r#"column: "2""#, "0 1 2");
    reads(pandas, r#"column: "0", as: key"#, "2 1 0");
    refuses(pandas, r#"column: "0""#, "`oak` is not a number");
    refuses(",0,1\n0,oak,red\n1,elm,tan\n2,ash,grey\n", r#"column: "1""#, "`red` is not a number");
    reads("k,x\nk,5\nj,6\n", KEY, "1 0");
    reads("k,note\nb,k\na,c\n", KEY, "1 0");
}

#[test]
fn data_is_never_skipped_as_a_title() {
    for text in [
        "k,x\na,1\nb,2\n\nk,x,unit\nmean,1.5,kg\n",
        "k,x\na,1\nb,2\nk,x,note\nc,3,new\n",
        "k,x,\na,1,\n,,\nk,x,note\nc,3,new\n",
        "k,x\na,1,old\nk,x,note\nc,3,new\n",
        "k;x\na;1\nk,x,note\nc,3,new\n",
        "k,x\na,$1\nk,x,note\nc,3,new\n",
        "k,x\na,NA\nk,x,note\nc,3,new\n",
    ] {
        refuses(text, X, "`header:`");
    }
    refuses("x\n1\nx,y\n2,3\n", X, "row 3, column `x`: this row names the column, and so does row 1");
    refuses("k,town\na,Oslo\nk,town,x\nb,Rome,3\n", KEY, "`header:`");
    refuses("k\na\nb\nk,x\nc,3\n", KEY, "`header:`");
    refuses("k,note\na,\nk,note,x\nb,,3\n", KEY, "`header:`");
    refuses("k,,\na,,\nb,,\n2026,x,k\n1,2,c\n", KEY, "`header:`");
    refuses("k,q1\na,1\nk,q1\nb,2\n", KEY, "`header:`");
    let long_log = format!("k,x\n{}k,x,note\nc,3,new\n", "a,1\n".repeat(200));
    refuses(&long_log, X, "row 202: this row looks like a second header");
}

#[test]
fn titles_are_skipped_even_if_they_name_the_column() {
    for title in [
        "Stock,2026\n",
        "Stock,of,the,north,yard\n",
        "X\n",
        "K\nCounted in May\n\n",
        "X\n2026-05-01\n",
        "X,,\nK,,\n",
        "x,in tonnes\n",
        "K,North\n",
        "K,North\nCounted in May,\n",
    ] {
        let text = format!("{title}k,x\nb,4\na,5\n");
        reads(&text, X, "4 5");
        reads(&text, KEY, "1 0");
    }
}

#[test]
fn run_and_bless_both_refuse_sources_whose_headers_disagree() {
    let body = r#"@bless a := source(file: "t.csv", column: "a")
                  @bless b := source(file: "t.csv", column: "b")
                  exact both := a + b
                  return both"#;
    let project = project("a,n\n1,2\n3,b\n5,6\n", body);
    project.lane("run p.lane").exits(4).says("the header of `b` is not that of `a`").says("`header:`");
    project.lane("bless p.lane").exits(4).says("the header of `b` is not that of `a`");
}

#[test]
fn header_counts_every_line_or_says_that_there_is_none() {
    reads("x\n7\n\n# note\nk,x\na,1\n", r##"column: "x", header: 5, comment: "#""##, "1");
    reads("# k,x\n# note\na,1\n", r##"column: "x", header: 1, comment: "#""##, "1");
    reads("1.5,7\n2.5,8\n", r#"column: "c2", header: 0"#, "7 8");
    reads("1,5;7\n2,5;8\n", r#"column: "c1", header: 0"#, "1.5 2.5");
    reads("1,5\n2,5\n", r#"column: "c1", header: 0, decimal: ",""#, "1.5 2.5");
    refuses("x\n\n1\n", r#"column: "x", header: 2"#, "names line 2, which is empty");
    refuses("x\n1\n", r#"column: "x", header: 9"#, "past the end");
    refuses("1,2\n", r#"column: "c3", header: 0"#, "its columns are `c1`, `c2`");
}

#[test]
fn missing_stands_in_for_every_spelling_of_a_gap() {
    let text = "x,k\nNA,a\nn/a,a\n#N/A,a\nnull,a\n NONE ,a\n,a\n2,NA\n";
    reads(text, r#"column: "x", missing: -1"#, "-1 -1 -1 -1 -1 -1 2");
    reads(text, r#"column: "k", as: key, missing: 9"#, "1 1 1 1 1 1 0");
    refuses(text, X, "`missing:`");
    for word in ["nan", "inf", "-inf"] {
        let filled = run("x\nNA\n", &format!("column: \"x\", missing: {word}")).exits(0);
        assert_eq!(filled.stdout, run(format!("x\n{word}\n"), X).exits(0).stdout);
    }
    refuses("k,x\na,1\nb,NA\nc,2\nTotal,3\n", r#"column: "x", missing: nan"#, "this row is the total");
}

#[test]
fn separator_and_decimal_say_what_is_not_worked_out() {
    reads("k:x\na,b:1\n", r#"column: "x", separator: ":""#, "1");
    reads("k,j\tx\na\t1\n", r#"column: "x", separator: "\\t""#, "1");
    let blanks = "  k \t x\n\"a \"\"b\"\"\"  1 \n\n  c\t\"\"\nd 3";
    reads(blanks, r#"column: "x", separator: " ", missing: 0"#, "1 0 3");
    reads("# w x\n1 2\n3 4\n", r#"column: "x", separator: " ""#, "2 4");
    refuses("k x\na 1\n", X, "`separator:`");
    refuses("k x\n\"a 1\n", r#"column: "x", separator: " ""#, "never closed");

    reads("x\n12,345\n6\n", r#"column: "x", decimal: ".""#, "12345 6");
    reads("x\n12,375\n1.000\n", r#"column: "x", decimal: ",""#, "12.375 1000");
    refuses("x\n12,345\n", X, "`decimal: \".\"` for thousands");
    refuses("x\n1,5\n", r#"column: "x", decimal: ".""#, "`1,5` is not a number with `decimal: \".\"`");
}

#[test]
fn a_comment_mark_is_never_guessed() {
    let text = "k,x\na,1\n#b,2\n#c,3\n";
    let ran = run(text, X).exits(0).says("t.csv, row 3: this row starts with `#`").says("2 such rows");
    assert_eq!(values(&ran), "1 2 3");
    reads(text, r##"column: "x", comment: "#""##, "1");
    reads(text, r#"column: "x", comment: """#, "1 2 3");
    reads("k,x\n#a,1\n#N/A,2\n#b,3\n", X, "1 2 3");
    reads("k,x\na,1\n\"#b\",2\n", X, "1 2");
    let quotes = "// k,\"x\nk,x\n\"a\n//b\",1\n// 5\",\"\n/c,2\n// end";
    reads(quotes, r#"column: "x", comment: "//""#, "1 2");
    refuses("k,x\na,1\n# checked\n", X, "give `comment: \"#\"`");
    refuses("# w,x\n1,2\n", r##"column: "x", comment: "#""##, "`header:`");
}

#[test]
fn blank_rows_are_left_out_with_a_warning_unless_an_option_decides() {
    for (text, kept) in [("x,y\n1,1\n,\n\n2,2\n", "1 9 2"), ("x\n1\n2\n\n", "1 2 9")] {
        let ran = run(text, r#"column: "x", missing: 9"#).exits(0).says("warning").says("`blank_rows: keep`");
        assert_eq!(values(&ran), "1 2");
        reads(text, X, "1 2");
        reads(text, r#"column: "x", missing: 9, blank_rows: skip"#, "1 2");
        reads(text, r#"column: "x", missing: 9, blank_rows: keep"#, kept);
        refuses(text, r#"column: "x", blank_rows: keep"#, "`missing:`");
    }
    refuses("x\n\n1\n", r#"column: "x", missing: 9"#, "`blank_rows: keep`");
    reads("x\n\n1\n", r#"column: "x", missing: 9, blank_rows: keep"#, "9 1");
}

#[test]
fn every_command_that_reads_the_data_warns_once() {
    let body = r#"@bless x := source(file: "t.csv", column: "x")
                  @bless y := source(file: "t.csv", column: "y", decimal: ".")
                  exact both := x + y
                  return both"#;
    let project = project("k,x,y\na,1,2\n#b,3,4\n", body);
    for command in ["bless p.lane", "run p.lane", "run p.lane --target device", "verify p.lane"] {
        let ran = project.lane(command).exits(0);
        assert_eq!(ran.stderr.matches("starts with `#`").count(), 1, "{command}");
    }
}

#[test]
fn row_names_without_a_header_cell_are_named_as_the_cause() {
    refuses("\"w\",\"x\"\n\"first\",1,2\n", X, "a row name");
    reads("\"\",\"w\",\"x\"\n\"first\",1,2\n", X, "2");
}

#[test]
fn another_format_is_named() {
    for (start, name) in [
        (&b"PAR1\x15\x04x,y\n"[..], "a Parquet file"),
        (b"PK\x03\x04\x14\0", "xlsx"),
        (b"\x1f\x8b\x08\0", "gzip"),
        (b"\x93NUMPY\x01\0", "a NumPy array"),
        (b"\x7f\x01\x02\0\0\x03", "not text"),
    ] {
        run(start, X).exits(4).says(name);
    }
    let project = project("", r#"return source(file: "t.parquet")"#).with("t.parquet", b"PAR1\x15\x04");
    project.lane("run p.lane").exits(4).says("a Parquet file");
    reads("PAR1,x\n1,2\n", X, "2");
}

#[test]
fn a_header_may_be_longer_than_the_part_searched_for_it() {
    let names: Vec<String> = (0..1100).map(|number| format!("{}{number}", "n".repeat(1000))).collect();
    let text = format!("Title\n{},x\n{}7\n", names.join(","), "0,".repeat(names.len()));
    assert_eq!(values(&run(text, X).exits(0)), "7");
}

#[test]
fn a_bad_option_is_malformed() {
    for (option, cause) in [
        ("missing: none", "`missing:` takes a number"),
        ("separator: \"ab\"", "`separator:` takes one"),
        ("separator: \"\"", "`separator:` takes one"),
        ("decimal: \";\"", "`decimal:` takes"),
        ("comment: 1", "`comment:` takes a string"),
        ("blank_rows: kep", "`skip` or `keep`"),
        ("header: -1", "`header:` takes"),
        ("header: 1.5", "`header:` takes"),
    ] {
        run("x\n1\n", &format!("{X}, {option}")).exits(2).says(cause);
    }
}
