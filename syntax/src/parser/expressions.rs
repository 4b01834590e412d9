//! Expressions, arguments and steps.

use lanekeeper_base::spelling::counted;

use super::{MAX_NESTING, Parser, closing_text};
use crate::kind::SyntaxKind::{self, *};
use crate::literal;

impl Parser<'_> {
    pub(super) fn expression(&mut self) {
        let start = self.checkpoint();
        let first = self.next;
        self.disjunction();
        if self.at_infix_word("if") {
            self.conditional(start, first);
        }
    }

    pub(super) fn disjunction(&mut self) {
        self.chain(&[OrKw], |parser| parser.chain(&[AndKw], Self::comparison));
    }

    pub(super) fn comparison(&mut self) {
        let start = self.checkpoint();
        self.sum();
        if self.kind(0).is_comparison() {
            self.bump();
            self.sum();
            if self.kind(0).is_comparison() {
                self.error("Comparisons do not chain. Write `a < b and b < c`.");
            }
            self.wrap(start, Chain);
        }
    }

    fn sum(&mut self) {
        self.chain(&[Plus, Minus], |parser| parser.chain(&[Star, Slash, MatMul], Self::factor));
    }

    fn chain(&mut self, operators: &[SyntaxKind], operand: fn(&mut Self)) {
        let start = self.checkpoint();
        operand(self);
        if operators.contains(&self.kind_after_operand()) {
            while operators.contains(&self.kind_after_operand()) {
                self.bump_as(self.kind_after_operand());
                operand(self);
            }
            self.wrap(start, Chain);
        }
    }

    /// What the token at hand is when it follows an operand. `@`, `and` and `or` may also start a binding.
    fn kind_after_operand(&self) -> SyntaxKind {
        match self.kind(0) {
            At if self.word(1) != "bless" => MatMul,
            Name if self.at_word("and") && self.kind(1) != Define => AndKw,
            Name if self.at_word("or") && self.kind(1) != Define => OrKw,
            kind => kind,
        }
    }

    pub(super) fn factor(&mut self) {
        if self.at_word("~") || self.at_word("!") {
            return self.inversion();
        }
        if self.at(Minus) {
            return self.node(Negation, Self::operator_and_factor);
        }
        let start = self.checkpoint();
        self.postfix();
        if self.at(StarStar) {
            self.operator_and_factor();
            self.wrap(start, Chain);
        }
    }

    fn operator_and_factor(&mut self) {
        self.nested(|parser| {
            parser.bump();
            parser.factor();
        });
    }

    /// Parses a primary with each `.name` and `[…]` after it.
    fn postfix(&mut self) {
        let start = self.checkpoint();
        let first = self.next;
        let outer_depth = self.depth;
        let stacked_before = std::mem::take(&mut self.stacked_suffixes);
        self.primary();
        while matches!(self.kind(0), Dot | LBracket) {
            if self.depth >= MAX_NESTING || self.stacked_suffixes >= MAX_NESTING {
                self.refuse_nesting();
                break;
            }
            self.depth += 1;
            if self.at(Dot) {
                let kind = self.field_or_method();
                self.wrap(start, kind);
            } else {
                self.refuse_slice(first);
                self.enclosed(RBracket);
                self.wrap(start, Index);
            }
            self.stacked_suffixes += 1;
        }
        self.depth = outer_depth;
        self.stacked_suffixes = self.stacked_suffixes.max(stacked_before);
    }

    /// Parses a `.` and what follows it, and returns the kind of node that they make.
    fn field_or_method(&mut self) -> SyntaxKind {
        self.bump();
        if self.at_statement() {
            self.expected("a field's name");
        } else {
            self.name("a field's name");
        }
        if !self.at(LParen) {
            return FieldAccess;
        }
        self.error_at(
            self.tokens[self.next - 1].range,
            "Only an imported package has functions to call with `.`, as in `stats.variance(x)`.",
        );
        self.arguments();
        MethodCall
    }

    fn primary(&mut self) {
        if self.at_statement() {
            return self.expected("a value");
        }
        if let Some(parameters) = self.lambda_parameters() {
            return self.lambda(parameters);
        }
        match self.kind(0) {
            Number => self.node(Literal, Self::number),
            Name if self.kind(1) == LParen => self.call(1),
            Name if self.kind(1) == Dot && self.kind(2) == Name && self.kind(3) == LParen => self.call(3),
            Name => self.node(NameRef, Self::bump),
            LParen => self.node(Paren, |parser| parser.nested(|parser| parser.enclosed(RParen))),
            LBracket if self.kind(1) == LBracket => self.node(Matrix, Self::matrix),
            LBracket => {
                self.column();
            }
            LBrace => self.node(Record, Self::record),
            ExactKw | ReplayKw | ApproxKw => {
                let class = self.word(0);
                self.error(format!(
                    "`{class}` goes on a named value: write `{class} name := …`, then use the name."
                ));
            }
            String => self.node(Text, Self::string),
            Dot if self.kind(1) == Number => {
                self.error_with_repair("0.", "A number starts with a digit, as in `0.5`.")
            }
            Star if self.tokens[self.next - 1].kind == Star => {
                self.error("A power is written `a ** b`, with no blank between the stars.")
            }
            _ => self.expected("a value"),
        }
    }

    /// Reports the token that follows a whole value and should not.
    pub(super) fn expected_after_value(&mut self, what: &str) {
        if self.refuse_python_operator() {
            return;
        }
        match self.kind(0) {
            Equals => {
                self.error("`=` is not an operator. Compare with `==`, and label an argument with `:`.")
            }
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

    /// Parses the bracket at hand, one expression, and `close`.
    fn enclosed(&mut self, close: SyntaxKind) {
        let open = self.token(0).range;
        self.bump();
        self.expression();
        if !self.at_list_end() {
            self.expected_after_value(&format!("`{}`", closing_text(close)));
            self.skip_to(&[close]);
        }
        self.close(open, close);
    }

    /// Returns the number of elements.
    fn column(&mut self) -> usize {
        let start = self.checkpoint();
        if self.kind(1) == RBracket {
            self.error("A column has at least one element.");
        }
        self.refuse_comprehension();
        let mut length = 0;
        self.list(RBracket, |parser| {
            length += 1;
            parser.eat(Minus);
            if parser.at(Number) {
                parser.number();
            } else if parser.at(Name) && !parser.at_statement() {
                parser.error(
                    "A column literal holds only numbers. `beside(a, b)` puts values side by side, and \
                     `transpose(beside(a, b))` makes a column of scalars.",
                );
            } else {
                parser.expected("a number (a column literal holds nothing else)");
            }
        });
        self.wrap(start, Column);
        length
    }

    fn matrix(&mut self) {
        let mut first_length = None;
        self.list(RBracket, |parser| {
            if !parser.at(LBracket) {
                return parser.expected("a row in brackets, such as `[1, 2]`,");
            }
            let open = parser.token(0).range;
            let length = parser.column();
            let width = *first_length.get_or_insert(length);
            if length != width {
                let message = format!(
                    "This row has {}, but the first has {width}. The rows of a matrix have one length.",
                    counted(length, "element")
                );
                parser.error_at(open.cover(parser.tokens[parser.next - 1].range), message);
            }
        });
    }

    fn record(&mut self) {
        if self.kind(1) == RBrace {
            self.error("A record has at least one field, as in `{mean: m}`.");
        }
        self.list(RBrace, |parser| parser.node(Field, Self::field));
    }

    fn field(&mut self) {
        if self.at(Name) && matches!(self.kind(1), Comma | RBrace) {
            return self.node(NameRef, Self::bump);
        }
        self.name("a field's name");
        if self.eat(Colon) {
            self.expression();
        } else {
            self.expected("`:` and the field's value");
        }
    }

    fn call(&mut self, callee_tokens: usize) {
        self.node(Call, |parser| {
            for _ in 0..callee_tokens {
                parser.bump();
            }
            parser.arguments();
        });
    }

    fn arguments(&mut self) {
        self.node(ArgList, |parser| parser.list(RParen, |parser| parser.node(Arg, Self::argument)));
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
        if self.at_step(labelled) {
            if !labelled {
                self.error("A step needs its label: `with: (carry, tick) => …`.");
            }
            self.node(Step, Self::step);
        } else {
            self.expression();
        }
    }

    /// Only after a label is `(a, b)` taken for a step that lacks its `=>`, rather than for a tuple.
    fn at_step(&self, labelled: bool) -> bool {
        // This is far enough to see a step with a few parameters too many.
        const LOOK_AHEAD: usize = 16;
        if !self.at(LParen) {
            return self.at(Name) && self.kind(1) == Arrow;
        }
        let close = (1..LOOK_AHEAD).find(|&ahead| !matches!(self.kind(ahead), Name | Comma));
        close.is_some_and(|close| {
            self.kind(close) == RParen
                && (self.kind(close + 1) == Arrow || (labelled && close > 2 && self.kind(2) == Comma))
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
        // A step's body is `{ return }` while it is being typed.
        let may_be_a_value = self.word(1) != "return" || self.return_is_a_name;
        let is_shorthand = matches!(self.kind(2), Comma | RBrace) && may_be_a_value;
        let opens_record = self.kind(1) == Name && (self.kind(2) == Colon || is_shorthand);
        if self.at(LBrace) && !opens_record { self.body(true) } else { self.expression() }
    }
}
