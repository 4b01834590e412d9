//! Bodies, bindings and `return`.

use lanekeeper_base::spelling::{closest, shorten};

use super::{Parser, is_type_name};
use crate::kind::SyntaxKind::*;

impl Parser<'_> {
    /// Whether a binding or a `return` surely starts here. This is the recovery set of every rule.
    pub(super) fn at_statement(&self) -> bool {
        let token = self.token(0);
        let defines = |ahead| self.kind(ahead) == Name && self.kind(ahead + 1) == Define;
        match token.kind {
            At => token.starts_line || self.word(1) == "bless",
            ExactKw | ReplayKw | ApproxKw => {
                // On its own line, it may still start a parameter or a return type.
                let in_header = self.depth == 0 || is_type_name(self.word(2));
                defines(1) || (token.starts_line && !in_header)
            }
            Name if self.kind(1) == Define => true,
            // In a function, this may be a value named `const` before a binding.
            Name if self.in_constant && self.at_word("const") && defines(1) => true,
            Name if token.starts_line => {
                self.at_return() && !self.return_is_a_name && !self.at_return_as_name()
            }
            _ => false,
        }
    }

    fn at_return(&self) -> bool {
        self.at_word("return") && self.kind(1) != Define
    }

    /// `return` may name a parameter, and so a label, or a field.
    fn at_return_as_name(&self) -> bool {
        let is_typed = is_type_name(self.word(1));
        let in_list = matches!(self.tokens[self.next.saturating_sub(1)].kind, LParen | LBracket | Comma);
        self.kind(1) == Colon || (in_list && (is_typed || self.kind(1) == Comma))
    }

    pub(super) fn body(&mut self, of_step: bool) {
        self.node(Body, |parser| {
            parser.nested(|parser| {
                let open = parser.token(0);
                parser.eat(LBrace);
                parser.statements(of_step.then_some(open.indent));
                if of_step && parser.lacks_a_brace && parser.token(0).indent < open.indent {
                    parser.error_at(open.range, "This `{` has no closing `}`.");
                } else {
                    parser.close(open.range, RBrace);
                }
            });
        });
    }

    /// `step_indent` is that of the line which opened the body, if it is a step's.
    fn statements(&mut self, step_indent: Option<u16>) {
        let of_step = step_indent.is_some();
        // Whether a missing `return` has been reported already, or may hide in a broken line.
        let mut excused = false;
        let mut returned = false;
        while !(self.at(RBrace) || self.at(End) || (of_step && (returned || self.at(RParen)))) {
            let next = self.token(0);
            if self.lacks_a_brace
                && next.starts_line
                && step_indent.is_some_and(|indent| next.indent <= indent)
            {
                return;
            }
            let start = self.checkpoint();
            let before = self.next;
            let is_return = self.at_return() || self.at_misspelt_return();
            let outer_indent = std::mem::replace(&mut self.statement_indent, next.indent);
            let broken = self.statement(|parser| {
                if parser.refuse_python_statement() {
                    return;
                }
                if returned {
                    parser.error("Nothing can follow `return`: it ends the body.");
                }
                if is_return {
                    parser.return_statement()
                } else {
                    parser.binding()
                }
                if parser.next == before {
                    parser.skip_one();
                }
                parser.end_statement(of_step);
            });
            self.statement_indent = outer_indent;
            self.wrap(start, if is_return { Return } else { Binding });
            returned = is_return;
            excused = broken || is_return;
            if is_return && !of_step && self.at_word("func") {
                return;
            }
        }
        if !excused {
            self.statement(|parser| {
                let last = parser.token(0);
                let range = if last.kind == End { parser.tokens[parser.next - 1].range } else { last.range };
                parser.error_at(range, "This body needs a `return` with its result.");
            });
        }
    }

    fn end_statement(&mut self, of_step: bool) {
        let next = self.token(0);
        let may_start_one =
            next.kind.is_class() || (next.kind == Name && next.starts_line) || self.at_return();
        let may_end_body = matches!(next.kind, RBrace | End) || (of_step && next.kind == RParen);
        if self.at_python_line() {
            // The next line has a mistake of its own, which must not pass for a repeat of this one's.
            self.last_error_at = None;
            return;
        }
        if !self.broken && (may_start_one || may_end_body || self.at_statement()) {
            return;
        }
        self.expected_after_value("an operator or the next binding");
        self.skip_to(if of_step && next.starts_line { &[RParen] } else { &[] });
    }

    fn at_misspelt_return(&self) -> bool {
        let defines = [1, 2].iter().any(|&ahead| matches!(self.kind(ahead), Define | Equals));
        self.at(Name) && !defines && !self.token(1).starts_line && closest(self.word(0), ["return"]).is_some()
    }

    fn return_statement(&mut self) {
        if !self.at_word("return") {
            self.error_with_repair("return", format!("Did you mean `return` for `{}`?", self.word(0)));
        }
        self.bump_as(ReturnKw);
        self.expression();
    }

    fn binding(&mut self) {
        // The line before is complete, so the blame must not fall on its end.
        let is_explained = matches!(self.kind(0), Stray | UngroundedKw) || self.at_block_comment();
        if !(matches!(self.kind(0), Name | At) || self.kind(0).is_class() || is_explained) {
            return self.found_instead("a binding or `return`");
        }
        if self.at(At) {
            self.bless();
        }
        self.qualifier();
        if self.at(At) {
            self.error("`@bless` is written once, before the class.");
            self.bless();
        }
        let named_next =
            self.kind(1) == Name && !self.token(1).starts_line && matches!(self.kind(2), Define | Equals);
        if named_next && self.at_word("const") {
            self.error("A constant is declared outside any function. In here, leave out `const`.");
        }
        self.misspelt_qualifier(named_next && !is_type_name(self.word(1)));
        if self.at_word("return") {
            if self.kind(1) != Define {
                return self.error("A class or `@bless` goes on a binding. For the result, put the class before the return type.");
            }
            self.error("`return` cannot name a binding.");
        }
        if !self.at(Name) {
            return self.name("a binding's name");
        }
        let name = shorten(self.word(0));
        self.bump();
        if self.kind(0).is_class() && !self.token(0).starts_line {
            self.error(format!("`{0}` goes before the name: `{0} {name} := …`.", self.word(0)));
            self.skip_one();
        }
        match self.kind(0) {
            Define => {}
            Equals => self
                .error_with_repair(":=", format!("A binding is written with `:=`, not `=`: `{name} := …`.")),
            Name | Colon if is_type_name(self.word(usize::from(self.at(Colon)))) => {
                return self.error(format!("A binding takes no type: `{name} := …`."));
            }
            _ => return self.expected("`:=`"),
        }
        self.bump();
        self.expression();
    }

    fn bless(&mut self) {
        self.node(Bless, |parser| {
            parser.bump();
            if parser.at_word("bless") {
                parser.bump_as(BlessKw);
            } else if parser.at(Name) && parser.kind(1) != Define {
                parser.error_with_repair("bless", "The only annotation is `@bless`.");
                parser.bump_as(BlessKw);
            } else {
                parser.expected("`bless`");
            }
            if parser.at(LParen) {
                let open = parser.token(0).range;
                parser.bump();
                match parser.kind(0) {
                    Number => parser.number(),
                    String => parser.string(),
                    _ => parser.expected("a checksum"),
                }
                parser.close(open, RParen);
            }
        });
    }

    /// Parses a class, if one is written.
    pub(super) fn qualifier(&mut self) {
        if self.kind(0).is_class() && self.kind(1) == Define {
            self.error(format!("`{}` is a class, so it cannot be a name.", self.word(0)));
            self.skip_one();
        } else if self.kind(0).is_class() {
            self.bump();
        }
        while self.kind(0).is_class() {
            self.error("A value has one class, so only one is written.");
            self.skip_one();
        }
    }

    /// Skips a word that stands where only a class can, which `in_its_place` says.
    pub(super) fn misspelt_qualifier(&mut self, in_its_place: bool) {
        if !in_its_place || !self.at(Name) {
            return;
        }
        let word = shorten(self.word(0));
        match closest(&word, ["exact", "replay", "approx", "ungrounded"]) {
            Some(meant) => {
                self.error_with_repair(meant, format!("There is no class `{word}`. Did you mean `{meant}`?"))
            }
            None => self.error(format!("Only `exact`, `replay` or `approx` can stand here, not `{word}`.")),
        }
        self.skip_one();
    }
}
