//! Expressions, arguments and steps.

use super::Parser;
use crate::kind::SyntaxKind::{self, *};
use crate::literal;

impl Parser<'_> {
    pub(super) fn expression(&mut self) {
        let start = self.checkpoint();
        self.sum();
        if self.kind(0).is_comparison() {
            self.bump();
            self.sum();
            if self.kind(0).is_comparison() {
                self.error("Comparisons do not chain. Write `(a < b) * (b < c)`.");
            }
            self.wrap(start, Chain);
        }
    }

    fn sum(&mut self) {
        self.chain([Plus, Minus], |parser| parser.chain([Star, Slash], Self::factor));
    }

    fn chain(&mut self, operators: [SyntaxKind; 2], operand: fn(&mut Self)) {
        let start = self.checkpoint();
        operand(self);
        if operators.contains(&self.kind(0)) {
            while operators.contains(&self.kind(0)) {
                self.bump();
                operand(self);
            }
            self.wrap(start, Chain);
        }
    }

    fn factor(&mut self) {
        if self.at(Minus) {
            return self.node(Negation, |parser| {
                parser.nested(|parser| {
                    parser.bump();
                    parser.factor();
                });
            });
        }
        let start = self.checkpoint();
        self.primary();
        let mut dots = 1;
        while self.at(Dot) && self.can_nest(dots) {
            self.bump();
            if self.at_statement() {
                self.expected("a field's name");
            } else {
                self.name("a field's name");
            }
            if self.at(LParen) {
                self.error(
                    "Only an imported package has functions to call with `.`, as in `stats.variance(x)`.",
                );
            }
            self.wrap(start, FieldAccess);
            dots += 1;
        }
    }

    fn primary(&mut self) {
        if self.at_statement() {
            return self.expected("a value");
        }
        match self.kind(0) {
            Number => self.node(Literal, Self::number),
            Name if self.kind(1) == LParen => self.call(1),
            Name if self.kind(1) == Dot && self.kind(2) == Name && self.kind(3) == LParen => self.call(3),
            Name => self.node(NameRef, Self::bump),
            LParen => self.node(Paren, Self::parenthesised),
            LBracket => self.node(Column, Self::column),
            LBrace => self.node(Record, Self::record),
            ExactKw | ReplayKw | ApproxKw => {
                let class = self.word(0);
                self.error(format!(
                    "`{class}` goes on a named value: write `{class} name := …`, then use the name."
                ));
            }
            String => self.error("A string can only be the `file:` or `column:` of a `source`."),
            Dot if self.kind(1) == Number => {
                self.error_with_repair("0.", "A number starts with a digit, as in `0.5`.")
            }
            Star if self.tokens[self.next - 1].kind == Star => {
                self.error("There is no `**`. Use `pow(a, b)`.")
            }
            _ => self.expected("a value"),
        }
    }

    /// Reports the token that follows a whole value and should not.
    pub(super) fn expected_after_value(&mut self, what: &str) {
        match self.kind(0) {
            Equals => {
                self.error("`=` is not an operator. Compare with `==`, and label an argument with `:`.")
            }
            LBracket => self.error("There is no indexing with `[ ]`. Use `gather(x, at: i)`."),
            RParen | RBracket => self.error(format!("This `{}` closes nothing.", self.word(0))),
            _ => self.expected(what),
        }
    }

    pub(super) fn number(&mut self) {
        if let Err(error) = literal::number(self.word(0)) {
            self.error(error.to_string());
        }
        self.bump();
    }

    pub(super) fn string(&mut self) {
        if let Err(error) = literal::string(self.word(0)) {
            self.error(error.to_string());
        }
        self.bump();
    }

    fn parenthesised(&mut self) {
        self.nested(|parser| {
            let open = parser.token(0).range;
            parser.bump();
            parser.expression();
            if !parser.at_list_end() {
                parser.expected_after_value("`)`");
                parser.skip_to(&[RParen]);
            }
            parser.close(open, RParen);
        });
    }

    fn column(&mut self) {
        if self.kind(1) == RBracket {
            self.error("A column has at least one element.");
        }
        self.list(RBracket, |parser| {
            parser.eat(Minus);
            if parser.at(Number) {
                parser.number();
            } else {
                parser.expected("a number (a column literal holds nothing else)");
            }
        });
    }

    fn record(&mut self) {
        if self.kind(1) == RBrace {
            self.error("A record has at least one field, as in `{mean: m}`.");
        }
        self.list(RBrace, |parser| {
            parser.node(Field, |parser| {
                parser.name("a field's name");
                if parser.eat(Colon) {
                    parser.expression();
                } else {
                    parser.expected("`:` and the field's value");
                }
            });
        });
    }

    fn call(&mut self, callee_tokens: usize) {
        self.node(Call, |parser| {
            for _ in 0..callee_tokens {
                parser.bump();
            }
            parser.node(ArgList, |parser| parser.list(RParen, |parser| parser.node(Arg, Self::argument)));
        });
    }

    fn argument(&mut self) {
        let labelled = self.at(Name) && matches!(self.kind(1), Colon | Equals);
        if labelled {
            self.bump();
            if self.at(Equals) {
                self.error_with_repair(":", "A label is followed by `:`, not `=`.");
            }
            self.bump_as(Colon);
        }
        if self.at_step() {
            if !labelled {
                self.error("A step needs its label: `with: (carry, tick) => …`.");
            }
            self.node(Step, Self::step);
        } else if self.at(String) && labelled {
            self.node(Text, Self::string);
        } else {
            self.expression();
        }
    }

    fn at_step(&self) -> bool {
        // This is far enough to see a step with a few parameters too many.
        const LOOK_AHEAD: usize = 16;
        if !self.at(LParen) {
            return self.at(Name) && self.kind(1) == Arrow;
        }
        let close = (1..LOOK_AHEAD).find(|&ahead| !matches!(self.kind(ahead), Name | Comma));
        close.is_some_and(|close| {
            self.kind(close) == RParen
                && (self.kind(close + 1) == Arrow || (close > 2 && self.kind(2) == Comma))
        })
    }

    fn step(&mut self) {
        let start = self.token(0).range;
        let mut count = 0;
        self.node(StepParams, |parser| {
            let mut param = |parser: &mut Self| {
                count += 1;
                parser.return_is_a_name |= parser.at_word("return");
                parser.name("a parameter's name");
            };
            if parser.at(LParen) { parser.list(RParen, param) } else { param(parser) }
        });
        if count != 2 {
            let params = start.cover(self.tokens[self.next - 1].range);
            self.error_at(
                params,
                "A step takes two parameters, the carry and the tick: `(carry, tick) => …`.",
            );
        }
        if !self.eat(Arrow) {
            self.expected("`=>`");
        }
        let opens_record = self.kind(1) == Name && self.kind(2) == Colon;
        if self.at(LBrace) && !opens_record { self.body(true) } else { self.expression() }
    }
}
