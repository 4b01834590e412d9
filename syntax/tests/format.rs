//! The formatter's style, and what it must never change.

use fastrand::Rng;
use lanekeeper_syntax::{Parse, SyntaxKind, SyntaxToken, format};
use lanekeeper_testing::{Style, matrix_program, random_program};
use rowan::WalkEvent;

const STYLE: &str = include_str!("style.lane");

fn formatted(text: &str) -> String {
    let parse = Parse::new(text.to_owned());
    format(&parse).unwrap_or_else(|| panic!("{:?} in:\n{text}", parse.errors().next()))
}

fn tokens(text: &str) -> impl Iterator<Item = SyntaxToken> + use<> {
    Parse::new(text.to_owned()).syntax().descendants_with_tokens().filter_map(|part| part.into_token())
}

/// The tree without blanks, comments and commas, which is all that analysis reads.
fn meaning(text: &str) -> Vec<String> {
    let events = Parse::new(text.to_owned()).syntax().preorder_with_tokens();
    let shown = events.filter_map(|event| match event {
        WalkEvent::Enter(part) if part.kind().is_trivia() || part.kind() == SyntaxKind::Comma => None,
        WalkEvent::Enter(part) => {
            Some(format!("{:?} {}", part.kind(), part.as_token().map_or("", SyntaxToken::text)))
        }
        WalkEvent::Leave(part) => part.as_node().map(|_| "end".to_owned()),
    });
    shown.collect()
}

fn comments(text: &str) -> Vec<String> {
    let comments = tokens(text).filter(|token| token.kind() == SyntaxKind::Comment);
    comments.map(|comment| comment.text().trim_end().to_owned()).collect()
}

/// Puts something random in about one gap in `rarity`.
fn scrambled(text: &str, rarity: usize, rng: &mut Rng) -> String {
    let mut scrambled = String::new();
    for (index, token) in tokens(text).enumerate() {
        if rng.usize(..rarity) == 0 {
            scrambled += &match rng.usize(..7) {
                0 => " \t ".to_owned(),
                1 => "\n".to_owned(),
                2 => "\n\n\n  ".to_owned(),
                3 => format!(" // after, é {index}  \n"),
                4 => format!("\n// above {index}\n"),
                5 => format!("\n\n// apart {index}\n\n// again\n\n"),
                _ => format!(" //{index}\n//\n"),
            };
        }
        // Nothing but a line end can follow a comment.
        scrambled += token.text();
        if token.kind() == SyntaxKind::Comment {
            scrambled += "\n";
        }
    }
    scrambled
}

#[test]
fn meaning_and_comments_are_kept_and_a_second_run_changes_nothing() {
    for seed in 0..300 {
        let program = match seed % 3 {
            0 => random_program(seed, Style::default()),
            1 => matrix_program(seed),
            _ => STYLE.to_owned(),
        };
        let text = scrambled(&program, [1, 4, 20, 100, 1000][seed as usize % 5], &mut Rng::with_seed(seed));
        let once = formatted(&text);
        assert!(meaning(&once) == meaning(&program), "seed {seed}:\n{once}");
        assert_eq!(comments(&once), comments(&text), "seed {seed}");
        let twice = formatted(&once);
        let changed = once.lines().zip(twice.lines()).find(|(one, other)| one != other);
        assert!(once == twice, "seed {seed} changes again at {changed:?}:\n{once}");
        assert!(once.lines().all(|line| line == line.trim_end()) && !once.contains("\n\n\n"), "seed {seed}");
    }
}

#[test]
fn the_style_comes_back_from_unindented_text() {
    let unindented: String = STYLE.lines().map(|line| format!("{}  \n", line.trim_start())).collect();
    assert_eq!(formatted(&unindented), STYLE);
}

#[test]
fn long_lines_are_broken_without_a_hint_from_the_author() {
    let mut joined = String::new();
    let start = STYLE.find("hugging_body").unwrap();
    let end = STYLE.find("matrix").unwrap();
    for word in STYLE[start..end].split_whitespace() {
        joined += &format!("{word} ");
    }
    assert_eq!(formatted(&format!("{}{joined}{}", &STYLE[..start], &STYLE[end..])), STYLE);
}

#[test]
fn what_fits_is_joined_unless_a_last_comma_ends_its_line() {
    let file = |value: &str| format!("package p\n\nfunc f() Float {{\n    return {value}\n}}\n");
    assert_eq!(
        formatted("package p func f( )Float{\n\n\nreturn g(\n1,\n- x\n)*[2,]\n\n}"),
        file("g(1, -x) * [2]")
    );
    assert_eq!(formatted(&file("g(1, 2,\n)")), file("g(\n        1,\n        2,\n    )"));
}

#[test]
fn line_ends_and_the_byte_order_mark_are_kept() {
    for (mark, line_end) in [("\u{feff}", "\n"), ("", "\r\n"), ("\u{feff}", "\r")] {
        let expected = format!("{mark}{}", STYLE.replace('\n', line_end));
        assert_eq!(formatted(&expected.replace("    ", "\t")), expected);
    }
}

#[test]
fn text_with_a_syntax_error_is_refused() {
    for text in ["", "package p\nfunc f() Float { return 1 + }", "package p\nfunc f() Float { return 1"] {
        assert_eq!(format(&Parse::new(text.to_owned())), None, "{text}");
    }
}

#[test]
fn keywords_that_are_names_keep_their_meaning() {
    let long = "a".repeat(100);
    for function in [
        format!("func f({long} Float, return Float) Float {{ return g({long}, return) }}"),
        format!("func f() Record[{long} Float, return Float] {{ return {{{long}: 1, return: 2}} }}"),
        format!("func f() Float {{ return {long} @ (bless) and func and ({long}) }}"),
        "func func(func Float) Float { import := func return (import) }".to_owned(),
    ] {
        let text = format!("package package {function}");
        let once = formatted(&text);
        assert_eq!((meaning(&once), formatted(&once)), (meaning(&text), once));
    }
}

#[test]
fn the_deepest_and_longest_expressions_grow_by_a_bounded_factor() {
    let deep = format!("{}x{}", "1 < 2 + 3 * f(with: (c, t) => ".repeat(250), ")".repeat(250));
    for value in [deep, vec!["x"; 100_000].join(" + "), format!("[{}]", "-1.5, ".repeat(100_000))] {
        let text = format!("package p\nfunc f() Float {{ return {value} }}");
        let once = formatted(&text);
        assert!(once.len() < 12 * text.len() && once.lines().all(|line| line.len() <= 100));
        assert!(formatted(&once) == once);
    }
}
