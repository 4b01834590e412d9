//! Python's statements and expressions. Each is taken whole, so that it costs one message, which shows our spelling.
//!
//! Python's keywords are ordinary names here, so each rule applies only to text that is wrong in any case.

use lanekeeper_base::spelling::shorten;
use rowan::{Checkpoint, TextRange};

use super::{Message, Parser};
use crate::kind::SyntaxKind::*;

const BRANCH: &str =
    "There is no `if` statement. Pick a value, element by element: `y := choose(when: c, then: a, else: b)`.";
const COMPREHENSION: &str = "There are no comprehensions. Operators and builtins work on whole columns, as in \
                             `x * x`, and `where:` leaves rows out, as in `sum(x, where: x > 0)`.";
const TUPLE: &str =
    "There are no tuples. Bundle values in a record, `r := {a: 1, b: 2}`, and read them as `r.a` and `r.b`.";
pub(super) const DEF: &str = "A function starts with `func`, and has types and braces: \
                              `func f(x Column) Float { return sum(x) }`.";
const IMPORT: &str = "Python's modules cannot be imported, and the builtins need no import: write `sum(x)` for \
                      `np.sum(x)`. A `.lane` file is imported as `import \"stats.lane\"`.";

const TRIPLE_QUOTE: &str = "\"\"\"";

/// The modules whose functions our builtins stand in for.
const LIBRARIES: [&str; 4] = ["numpy", "pandas", "math", "scipy"];

/// Rules that search ahead stop here, so that a file of open brackets takes linear time.
const MAX_LOOK_AHEAD: usize = 200;

/// The message for a statement that starts with this word in Python.
fn keyword_message(word: &str) -> Option<&'static str> {
    Some(match word {
        "if" | "elif" | "else" | "match" => BRANCH,
        "for" => {
            "There is no `for`. Operators and builtins work on whole columns, as in `sum(x * x)`. To repeat a step, \
             write `iterate(times: n, from: start, with: (carry, tick) => …)`; to go through rows, \
             `accumulate(x, from: start, with: (carry, row) => …)`."
        }
        "while" | "break" | "continue" => {
            "There is no `while`, `break` or `continue`. A loop has a bound, and may stop early: \
             `iterate(times: 100, from: start, with: (carry, tick) => …, until: (carry, tick) => …)`."
        }
        "def" => "A function is declared outside any other, as `func f(x Column) Float { return sum(x) }`.",
        "class" => "There are no classes of objects. Bundle values in a record, such as `{a: 1, b: 2}`.",
        "import" | "from" => IMPORT,
        "print" => {
            "There is no `print`. `lane run` prints what `main` returns, so `return {a, b}` shows two values, and \
             `--show name` adds a binding."
        }
        "assert" | "raise" | "try" | "except" => {
            "There are no assertions or exceptions. Return the condition as a field, as in `{total, ok: total > 0}`."
        }
        "with" => "There is no `with` statement. Read a file as `t := table(file: \"t.csv\")`.",
        "pass" | "del" | "global" => "A body holds only bindings, `name := value`, and then one `return`.",
        _ => return None,
    })
}

impl Parser<'_> {
    /// Whether a line that starts a statement of Python's is at hand. Recovery stops there.
    pub(super) fn at_python_line(&self) -> bool {
        let token = self.token(0);
        let is_outermost = token.starts_line && token.indent <= self.statement_indent;
        is_outermost && ((token.kind == Name && self.kind(1) == Equals) || self.python_statement().is_some())
    }

    /// The message for the statement at hand, if it is one of Python's other than `name = value`.
    fn python_statement(&self) -> Option<Message> {
        if self.at(String) && self.at_word("\"\"") && self.kind(1) == String {
            return Some("There are no docstrings. Write `//` comments above the function.".to_owned());
        }
        if !self.at(Name) || self.at_word("return") || matches!(self.kind(1), Define | Equals) {
            return None;
        }
        let name = shorten(self.word(0));
        if self.kind(1).is_operator() && self.kind(2) == Equals {
            let operator = self.word(1);
            return Some(format!(
                "Values never change, so there is no `{operator}=`. Bind a new name: `next := {name} {operator} …`."
            ));
        }
        if let Some(message) = keyword_message(&name) {
            return Some(message.to_owned());
        }
        let mut rest_of_line = (1..MAX_LOOK_AHEAD).take_while(|&ahead| !self.token(ahead).starts_line);
        match self.kind(1) {
            Comma if rest_of_line.any(|ahead| matches!(self.kind(ahead), Define | Equals)) => Some(
                "There are no tuples, so a binding has one name. Bind each value by itself, or bind a record, \
                 `r := {a: 1, b: 2}`, and read `r.a` and `r.b`."
                    .to_owned(),
            ),
            LBracket | Dot if rest_of_line.any(|ahead| self.assigns_to_a_part(ahead)) => Some(format!(
                "Values never change, so no part of `{name}` can be assigned. Bind a new name, as in \
                 `next := choose(when: mask, then: 0, else: {name})`."
            )),
            _ => None,
        }
    }

    /// Whether this token is the `=` of `x[i] = v`, `x[i] += v` or `t.a = v`.
    fn assigns_to_a_part(&self, ahead: usize) -> bool {
        matches!(self.kind(ahead), Define | Equals)
            && (self.kind(ahead - 1) != Name || (ahead >= 2 && self.kind(ahead - 2) == Dot))
    }

    /// Reports and skips a statement of Python's, with its block. Returns false if none is at hand.
    pub(super) fn refuse_python_statement(&mut self) -> bool {
        let Some(message) = self.python_statement() else { return false };
        self.last_error_at = None;
        self.error(message);
        self.skip_block();
        true
    }

    /// Skips the rest of the line, the lines that are indented under it, and any `else` that goes on from those.
    pub(super) fn skip_block(&mut self) {
        let indent = self.token(0).indent;
        let is_docstring = self.at(String);
        self.node(Error, |parser| {
            let mut braces = 0u32;
            let mut triple_quotes = 0;
            loop {
                match parser.kind(0) {
                    LBrace => braces += 1,
                    RBrace => braces = braces.saturating_sub(1),
                    String if is_docstring => {
                        let from_here = &parser.text[parser.token(0).range.start().into()..];
                        triple_quotes += usize::from(from_here.starts_with(TRIPLE_QUOTE));
                        // In a docstring of one line, the closing quotes start inside the token of its text.
                        triple_quotes += usize::from(parser.word(0).len() > 2 && parser.word(1) == "\"\"");
                    }
                    _ => {}
                }
                parser.bump();
                let next = parser.token(0);
                let goes_on = matches!(parser.word(0), "elif" | "else" | "except" | "finally" | ")" | "]")
                    && parser.kind(1) != Define;
                let is_inside = !next.starts_line || next.indent > indent || goes_on || triple_quotes == 1;
                if next.kind == End || (braces == 0 && (next.kind == RBrace || !is_inside)) {
                    break;
                }
            }
        });
    }

    /// Whether `def name(` is at hand, on a line that opens no brace.
    pub(super) fn at_python_def(&self) -> bool {
        if !(self.at_word("def") && self.kind(1) == Name && self.kind(2) == LParen) {
            return false;
        }
        let line =
            self.tokens[self.next + 1..].iter().take(MAX_LOOK_AHEAD).take_while(|token| !token.starts_line);
        !line.map(|token| token.kind).any(|kind| kind == LBrace)
    }

    /// Whether this is `import numpy as np`, `from math import sqrt` or the like.
    pub(super) fn at_python_import(&self) -> bool {
        match self.word(0) {
            "import" => LIBRARIES.contains(&self.word(1)) || (self.kind(1) == Name && self.word(2) == "as"),
            "from" => self.kind(1) == Name && (self.word(2) == "import" || self.kind(2) == Dot),
            _ => false,
        }
    }

    pub(super) fn python_import(&mut self) {
        let first = self.next;
        let error = self.repairable_error(IMPORT);
        self.skip_block();
        self.repair(error, self.range_since(first), Message::new());
    }

    /// Parses the rest of `a if c else b`, whose `a` began at the token `first`.
    pub(super) fn conditional(&mut self, start: Checkpoint, first: usize) {
        let message = "There is no `a if c else b`. Write `choose(when: c, then: a, else: b)`.";
        let error = self.repairable_error(message);
        let failures = self.failures;
        let mut value = self.range_since(first);
        let mut opened = Message::new();
        let mut choices = 0;
        while self.at_infix_word("if") {
            self.bump();
            let condition = self.range_of(Self::disjunction);
            if !self.at_word("else") {
                self.expected("`else`");
                break;
            }
            self.bump();
            opened += &format!("choose(when: {}, then: {}, else: ", &self.text[condition], &self.text[value]);
            choices += 1;
            value = self.range_of(Self::disjunction);
        }
        self.wrap(start, Error);
        if self.failures == failures {
            let meant = format!("{opened}{}{}", &self.text[value], ")".repeat(choices));
            self.repair(error, self.range_since(first), meant);
        }
    }

    /// Whether `word` follows a value and goes on with its statement.
    pub(super) fn at_infix_word(&self, word: &str) -> bool {
        let token = self.token(0);
        let goes_on = !token.starts_line || token.indent > self.statement_indent;
        self.at_word(word) && goes_on && !matches!(self.kind(1), Define | Equals)
    }

    /// The number of parameters, if `lambda a, b:` is at hand.
    pub(super) fn lambda_parameters(&self) -> Option<usize> {
        if !self.at_word("lambda") {
            return None;
        }
        let mut names = (1..MAX_LOOK_AHEAD).step_by(2).take_while(|&ahead| self.kind(ahead) == Name);
        let last = names.find(|&ahead| self.kind(ahead + 1) != Comma)?;
        (self.kind(last + 1) == Colon).then_some(last.div_ceil(2))
    }

    pub(super) fn lambda(&mut self, parameters: usize) {
        let first = self.next;
        let label = &self.text[self.tokens[first.saturating_sub(2)].range];
        let is_step = matches!(label, "with" | "until") && parameters == 2;
        let meant = format!("({}, {}) =>", self.word(1), self.word(3));
        let error = self.repairable_error(if is_step {
            "There is no `lambda`. A step is written `(carry, tick) => …`."
        } else {
            "There is no `lambda`. Write the expression on whole columns, as in `x * x`, or declare \
             `func f(x Column) Column { return x * x }`. Only a loop takes a step, `(carry, tick) => …`."
        });
        self.node(Error, |parser| {
            for _ in 0..=2 * parameters {
                parser.bump();
            }
            if is_step {
                parser.repair(error, parser.range_since(first), meant);
            }
            parser.nested(Self::expression);
        });
    }

    /// Parses `~mask` or `!mask`.
    pub(super) fn inversion(&mut self) {
        let first = self.next;
        let error =
            self.repairable_error(format!("`{}` is not part of the language. Write `not(x)`.", self.word(0)));
        self.node(Error, |parser| {
            parser.nested(|parser| {
                parser.bump();
                parser.negate(error, first, Self::factor);
            });
        });
    }

    /// Parses the operand of a negation that began at the token `first`, and repairs `error` with a call of `not`.
    fn negate(&mut self, error: Option<usize>, first: usize, operand: fn(&mut Self)) {
        let failures = self.failures;
        let range = self.range_of(operand);
        if self.failures == failures {
            self.repair(error, self.range_since(first), format!("not({})", &self.text[range]));
        }
    }

    /// Reports the token after a whole value, if Python would go on with it. Returns whether it did.
    pub(super) fn refuse_python_operator(&mut self) -> bool {
        let previous = self.next.saturating_sub(1);
        let follows_not = &self.text[self.tokens[previous].range] == "not";
        if follows_not && matches!(self.kind(0), Name | Number) {
            let error = self.repairable_error("`not` is a function: write `not(x)`.");
            if error.is_some() && !self.at_word("not") {
                self.node(Error, |parser| parser.negate(error, previous, Self::comparison));
            }
        } else if self.at_infix_word("for") {
            self.error(COMPREHENSION);
        } else if self.at_infix_word("is") {
            self.error("There is no `is`. Compare with `==`, and find missing values with `isnan(x)`.");
        } else if self.at_infix_word("in") || (self.at_infix_word("not") && self.word(1) == "in") {
            self.error("There is no `in`. Compare with each value: `x == 1 or x == 2`.");
        } else if self.at(Comma) {
            self.error(TUPLE);
        } else {
            return false;
        }
        true
    }

    /// Reports the column literal at hand if it is a comprehension.
    pub(super) fn refuse_comprehension(&mut self) {
        let Some(close) = self.closing_bracket() else { return };
        if (1..close).any(|ahead| self.word(ahead) == "for") {
            self.error(COMPREHENSION);
        }
    }

    /// How far ahead the bracket at hand closes.
    pub(super) fn closing_bracket(&self) -> Option<usize> {
        let mut open = 0;
        for (ahead, token) in self.tokens[self.next..].iter().take(MAX_LOOK_AHEAD).enumerate() {
            match token.kind {
                LParen | LBracket => open += 1,
                RParen | RBracket if open == 1 => return Some(ahead),
                RParen | RBracket => open -= 1,
                Define => break,
                _ => {}
            }
        }
        None
    }

    /// The edit that mends the stray character at hand, where Python gives it a meaning that we spell otherwise.
    pub(super) fn stray_repair(&self) -> Option<(TextRange, Message)> {
        let range = self.token(0).range;
        let rest = &self.text[range.end().into()..];
        let through = |length: usize| TextRange::at(range.start(), (length as u32).into());
        match self.word(0) {
            symbol @ ("&" | "|") => {
                let range = through(if rest.starts_with(symbol) { 2 } else { 1 });
                let before = if self.text[..range.start().into()].ends_with(' ') { "" } else { " " };
                let after = if self.text[range.end().into()..].starts_with(' ') { "" } else { " " };
                Some((range, format!("{before}{}{after}", if symbol == "&" { "and" } else { "or" })))
            }
            "'" => {
                let end = rest.find(['\'', '"', '\\', '\r', '\n'])?;
                rest[end..].starts_with('\'').then(|| (through(end + 2), format!("\"{}\"", &rest[..end])))
            }
            ";" => Some((range, if rest.starts_with(char::is_alphabetic) { " " } else { "" }.to_owned())),
            _ => None,
        }
    }

    /// Runs `rule`, and returns the range of the tokens that it took.
    fn range_of(&mut self, rule: fn(&mut Self)) -> TextRange {
        let first = self.next;
        rule(self);
        self.range_since(first)
    }
}
