//! A recursive-descent parser that always yields a tree.
//!
//! A statement (or a function's header) reports only its first error and is then marked `Broken`, so
//! that a half-typed line costs one message. Line breaks mean nothing in valid text; they only guide
//! recovery. Recursion is bounded by [`MAX_NESTING`].

mod expressions;
mod habits;
mod items;
mod slices;
mod statements;

use std::cell::Cell;

use lanekeeper_base::lines::BYTE_ORDER_MARK;
use lanekeeper_base::spelling::shorten;
use rowan::{Checkpoint, GreenNode, GreenNodeBuilder, NodeCache, TextRange};

use crate::error::{Repair, SyntaxError, stray_message};
use crate::kind::SyntaxKind::{self, *};
use crate::lexer::{first_token, is_line_end};

/// In this module, `String` is the kind of a token.
type Message = std::string::String;

/// The limit on open brackets of any kind, `-`, `**`, `.` and reads of constants.
pub const MAX_NESTING: u32 = 256;

const TYPE_NAMES: [&str; 4] = ["Float", "Column", "Matrix", "Record"];

/// No rule looks at one token this often, not even with every bracket open; a stuck loop does.
const MAX_LOOKS: u32 = 1_000_000;

/// A file's header, or one of its functions. Its errors count from its own start, so that it can move.
#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Section {
    pub(crate) green: GreenNode,
    pub(crate) errors: Vec<SyntaxError>,
}

pub(crate) fn section(text: &str, is_header: bool, cache: &mut NodeCache) -> Section {
    let mut errors = Vec::new();
    let tokens = significant_tokens(text, is_header, &mut errors);
    let count = |kind| tokens.iter().filter(|token| token.kind == kind).count();
    let mut parser = Parser {
        text,
        lacks_a_brace: count(LBrace) > count(RBrace),
        tokens,
        next: 0,
        written: 0,
        builder: GreenNodeBuilder::with_cache(cache),
        errors,
        failures: 0,
        statement_indent: 0,
        last_error_at: None,
        broken: false,
        depth: 0,
        stacked_suffixes: 0,
        in_constant: false,
        return_is_a_name: false,
        looks: Cell::new(0),
    };
    parser.builder.start_node(File.into());
    parser.items(is_header);
    parser.write_trivia();
    parser.builder.finish_node();
    Section { green: parser.builder.finish(), errors: parser.errors }
}

#[derive(Clone, Copy)]
struct Token {
    kind: SyntaxKind,
    starts_line: bool,
    /// The blanks before the first token of this token's line.
    indent: u16,
    range: TextRange,
}

/// Every token but trivia, then `End`. Each `#` comment adds to `errors`.
fn significant_tokens(text: &str, is_header: bool, errors: &mut Vec<SyntaxError>) -> Vec<Token> {
    let mut tokens = Vec::with_capacity(text.len() / 4);
    let mut at = if is_header && text.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 };
    let mut starts_line = true;
    let mut indent = 0;
    let range = |start: usize, length: usize| TextRange::at((start as u32).into(), (length as u32).into());
    while at < text.len() {
        let (kind, length) = first_token(&text[at..]);
        if kind == HashComment {
            let range = range(at, 1);
            errors.push(SyntaxError {
                range,
                message: "`#` is not part of the language. Comments start with `//`.".to_owned(),
                past_limit: false,
                repair: Some(Repair { range, text: "//".to_owned() }),
            });
        } else if kind.is_trivia() {
            if let Some(blanks) = text[at..at + length].bytes().rev().position(is_line_end) {
                starts_line = true;
                indent = u16::try_from(blanks).unwrap_or(u16::MAX);
            }
        } else {
            tokens.push(Token { kind, starts_line, indent, range: range(at, length) });
            starts_line = false;
        }
        at += length;
    }
    tokens.push(Token { kind: End, starts_line: true, indent: 0, range: range(at, 0) });
    tokens
}

struct Parser<'a> {
    text: &'a str,
    tokens: Vec<Token>,
    /// The index of the token at hand.
    next: usize,
    /// How many bytes the tree holds. Trivia is written as late as it can be, so nodes start and end on words.
    written: usize,
    builder: GreenNodeBuilder<'a>,
    errors: Vec<SyntaxError>,
    /// How often a rule has given up, whether or not that was reported.
    failures: usize,
    /// The indent of the line on which the innermost statement of a body starts.
    statement_indent: u16,
    /// The index of the token at which a rule last gave up.
    last_error_at: Option<usize>,
    /// Whether the statement being parsed has had its one error.
    broken: bool,
    depth: u32,
    /// The greatest number of `.name` and `[…]` that wrap one another in the operand being parsed. They follow
    /// brackets that have closed, so `depth` alone would let the tree grow as deep as the square of the limit.
    stacked_suffixes: u32,
    in_constant: bool,
    /// Whether some `{` is never closed, so the text is broken and indentation may say where.
    lacks_a_brace: bool,
    /// Whether this function has a parameter named `return`.
    return_is_a_name: bool,
    /// How often the rules have looked at tokens since one was consumed.
    looks: Cell<u32>,
}

impl<'a> Parser<'a> {
    fn token(&self, ahead: usize) -> Token {
        self.looks.set(self.looks.get() + 1);
        assert!(self.looks.get() < MAX_LOOKS, "the parser is stuck at byte {}", self.written);
        self.tokens[(self.next + ahead).min(self.tokens.len() - 1)]
    }

    fn kind(&self, ahead: usize) -> SyntaxKind {
        self.token(ahead).kind
    }

    fn word(&self, ahead: usize) -> &'a str {
        &self.text[self.token(ahead).range]
    }

    fn at(&self, kind: SyntaxKind) -> bool {
        self.kind(0) == kind
    }

    fn at_word(&self, word: &str) -> bool {
        self.word(0) == word
    }

    fn write_trivia(&mut self) {
        let end = usize::from(self.tokens[self.next].range.start());
        while self.written < end {
            let rest = &self.text[self.written..end];
            let (kind, length) = first_token(rest);
            // The only stray character between tokens is the byte-order mark.
            let kind = if kind == Stray { Whitespace } else { kind };
            self.builder.token(kind.into(), &rest[..length]);
            self.written += length;
        }
    }

    fn bump(&mut self) {
        self.bump_as(self.kind(0));
    }

    fn bump_as(&mut self, kind: SyntaxKind) {
        if self.at(End) {
            return;
        }
        self.write_trivia();
        self.builder.token(kind.into(), self.word(0));
        self.written = self.token(0).range.end().into();
        self.next += 1;
        self.looks.set(0);
    }

    fn eat(&mut self, kind: SyntaxKind) -> bool {
        let found = self.at(kind);
        if found {
            self.bump();
        }
        found
    }

    fn checkpoint(&mut self) -> Checkpoint {
        self.write_trivia();
        self.builder.checkpoint()
    }

    /// Makes a node of all that was parsed since `start`.
    fn wrap(&mut self, start: Checkpoint, kind: SyntaxKind) {
        self.builder.start_node_at(start, kind.into());
        self.builder.finish_node();
    }

    fn node(&mut self, kind: SyntaxKind, contents: impl FnOnce(&mut Self)) {
        let start = self.checkpoint();
        contents(self);
        self.wrap(start, kind);
    }

    /// Parses something that gets one error at most, and marks it if it had one. Returns whether it had.
    fn statement(&mut self, contents: impl FnOnce(&mut Self)) -> bool {
        let outer = std::mem::replace(&mut self.broken, false);
        contents(self);
        let broken = std::mem::replace(&mut self.broken, outer);
        if broken {
            self.builder.start_node(Broken.into());
            self.builder.finish_node();
        }
        broken
    }

    fn report(&mut self, error: SyntaxError) {
        // Several rules may give up at one token; the innermost knows best.
        if !self.broken && self.last_error_at != Some(self.next) {
            self.errors.push(error);
        }
        self.last_error_at = Some(self.next);
        self.failures += 1;
        self.broken = true;
    }

    fn error_at(&mut self, range: TextRange, message: impl Into<Message>) {
        self.report(SyntaxError { range, message: message.into(), past_limit: false, repair: None });
    }

    fn error(&mut self, message: impl Into<Message>) {
        self.error_at(self.token(0).range, message);
    }

    /// Reports an error at this token, which should have been `meant`.
    fn error_with_repair(&mut self, meant: &str, message: impl Into<Message>) {
        let range = self.token(0).range;
        let repair = Some(Repair { range, text: meant.to_owned() });
        self.report(SyntaxError { range, message: message.into(), past_limit: false, repair });
    }

    /// Reports an error at this token. Returns its index for [`Self::repair`], unless an earlier error hides it.
    fn repairable_error(&mut self, message: impl Into<Message>) -> Option<usize> {
        let index = self.errors.len();
        self.error(message);
        (self.errors.len() > index).then_some(index)
    }

    fn repair(&mut self, error: Option<usize>, range: TextRange, text: Message) {
        if let Some(index) = error {
            self.errors[index].repair = Some(Repair { range, text });
        }
    }

    /// The range from the token with the index `first` to the last one that was consumed.
    fn range_since(&self, first: usize) -> TextRange {
        let start = self.tokens[first].range.start();
        let end = self.tokens[self.next.saturating_sub(1)].range.end();
        TextRange::new(start, end.max(start))
    }

    /// Points at the token in the way, or at the end of the line that stopped short.
    fn expected(&mut self, what: &str) {
        let found = self.token(0);
        if found.kind == Stray {
            let error = self.repairable_error(stray_message(self.word(0)));
            if error.is_some()
                && let Some((range, text)) = self.stray_repair()
            {
                self.repair(error, range, text);
            }
        } else if self.at_block_comment() {
            self.error("There are no `/* */` comments. Comments start with `//`.");
        } else if found.starts_line && self.next > 0 {
            let previous = self.tokens[self.next - 1].range;
            self.error_at(previous, format!("Expected {what} after `{}`.", shorten(&self.text[previous])));
        } else {
            self.found_instead(what);
        }
    }

    fn found_instead(&mut self, what: &str) {
        let what = what.trim_end_matches(',');
        self.error(format!("Expected {what}, but found `{}`.", shorten(self.word(0))));
    }

    /// Whether this is either character of a `/*`, since the first may have passed for a division.
    fn at_block_comment(&self) -> bool {
        let start = usize::from(self.token(0).range.start())
            .saturating_sub(matches!(self.kind(0), Star | StarStar).into());
        self.text.as_bytes()[start..].starts_with(b"/*")
    }

    fn name(&mut self, what: &str) {
        if self.at(UngroundedKw) || (self.kind(0).is_class() && !self.at_statement()) {
            self.error(format!("`{}` is a reserved word, so it cannot be {what}.", self.word(0)));
            self.skip_one();
        } else if !self.eat(Name) {
            self.expected(what);
        }
    }

    fn skip_one(&mut self) {
        self.node(Error, Self::bump);
    }

    /// Skips to the next statement, or to a token of `stops` outside any bracket opened on the way.
    fn skip_to(&mut self, stops: &[SyntaxKind]) {
        let mut brackets = 0u32;
        let mut braces = 0u32;
        let stopped = |parser: &Self, brackets, braces| {
            let at_stop = brackets == 0 && (stops.contains(&parser.kind(0)) || parser.at_python_line());
            parser.at(End) || (braces == 0 && (at_stop || parser.at(RBrace) || parser.at_statement()))
        };
        if stopped(self, 0, 0) {
            return;
        }
        self.node(Error, |parser| {
            while !stopped(parser, brackets, braces) {
                match parser.kind(0) {
                    LParen | LBracket => brackets += 1,
                    RParen | RBracket => brackets = brackets.saturating_sub(1),
                    LBrace => braces += 1,
                    RBrace => braces -= 1,
                    _ => {}
                }
                parser.bump();
            }
        });
        self.last_error_at = Some(self.next);
    }

    /// Whether one more level fits. If not, reports the limit and skips what is nested too deep.
    fn can_nest(&mut self, levels: u32) -> bool {
        if self.depth + levels <= MAX_NESTING {
            return true;
        }
        self.refuse_nesting();
        false
    }

    fn refuse_nesting(&mut self) {
        let message = format!("This is nested too deeply: the limit on nesting is {MAX_NESTING}.");
        self.report(SyntaxError { range: self.token(0).range, message, past_limit: true, repair: None });
        self.skip_to(&[Comma, RParen, RBracket]);
    }

    fn nested(&mut self, contents: impl FnOnce(&mut Self)) {
        if self.can_nest(1) {
            self.depth += 1;
            contents(self);
            self.depth -= 1;
        }
    }

    /// Parses the bracket at hand, then `item`s with commas between and perhaps after, then `close`.
    fn list(&mut self, close: SyntaxKind, mut item: impl FnMut(&mut Self)) {
        self.nested(|parser| {
            let open = parser.token(0).range;
            parser.bump();
            while !parser.at_list_end() {
                item(parser);
                if !parser.at(Comma) && !parser.at_list_end() {
                    parser.expected_after_value(&format!("`,` or `{}`", closing_text(close)));
                    parser.skip_to(&[Comma, RParen, RBracket, LBrace]);
                }
                if !parser.eat(Comma) {
                    break;
                }
            }
            parser.close(open, close);
        });
    }

    fn at_list_end(&self) -> bool {
        matches!(self.kind(0), RParen | RBracket | RBrace | End) || self.at_statement()
    }

    fn close(&mut self, open: TextRange, close: SyntaxKind) {
        if !self.eat(close) {
            let message = format!("This `{}` has no closing `{}`.", &self.text[open], closing_text(close));
            self.error_at(open, message);
        }
    }
}

fn is_type_name(word: &str) -> bool {
    TYPE_NAMES.contains(&word)
}

fn closing_text(close: SyntaxKind) -> &'static str {
    match close {
        RParen => ")",
        RBracket => "]",
        _ => "}",
    }
}
