//! The package line, imports, constants, function headers and types.

use lanekeeper_base::spelling::closest;

use super::habits::DEF;
use super::{Parser, TYPE_NAMES, is_type_name};
use crate::kind::SyntaxKind::*;

const TYPES: &str = "a type (`Float`, `Column`, `Matrix` or `Record[…]`)";

impl Parser<'_> {
    pub(super) fn items(&mut self, is_header: bool) {
        if is_header {
            self.package();
        }
        let mut may_import = is_header;
        while !self.at(End) {
            if self.at_python_import() {
                self.node(Error, |parser| {
                    parser.statement(Self::python_import);
                });
            } else if self.at_word("import") {
                self.import(may_import);
            } else if self.at_word("const") {
                may_import = false;
                self.constant();
            } else if self.at_function() {
                may_import = false;
                self.function();
            } else {
                self.stray_item();
            }
        }
    }

    fn package(&mut self) {
        self.node(Package, |parser| {
            parser.statement(|parser| {
                if parser.at(Name) && closest(parser.word(0), ["package"]).is_some() {
                    parser.error_with_repair("package", "A file starts with `package` and a name.");
                } else if !parser.at_word("package") {
                    return parser.error("A file starts with `package` and a name, such as `package app`.");
                }
                parser.bump_as(PackageKw);
                if parser.token(0).starts_line && parser.at_function() && parser.kind(2) == LParen {
                    parser.expected("the package's name");
                } else {
                    parser.name("the package's name");
                }
            });
        });
    }

    fn import(&mut self, may_import: bool) {
        self.node(Import, |parser| {
            let broken = parser.statement(|parser| {
                if !may_import {
                    parser.error(
                        "Imports come straight after the `package` line, before any function or constant.",
                    );
                }
                parser.bump_as(ImportKw);
                if parser.at(String) {
                    parser.string();
                } else {
                    parser.expected("a file name in quotes, such as `\"stats.lane\"`,");
                }
            });
            if broken {
                parser.last_error_at = Some(parser.next);
            }
        });
    }

    fn constant(&mut self) {
        self.return_is_a_name = false;
        self.in_constant = true;
        self.node(Constant, |parser| {
            parser.statement(|parser| {
                parser.bump_as(ConstKw);
                parser.constant_definition();
                let is_complete = !parser.broken && parser.token(0).starts_line;
                if is_complete || parser.at_item_keyword() {
                    return;
                }
                parser.expected_after_value("an operator, `const` or `func`");
                parser.node(Error, Self::skip_to_item);
            });
        });
        self.in_constant = false;
    }

    /// Parses what follows `const`.
    fn constant_definition(&mut self) {
        if self.at_word("const") && self.kind(1) == Name {
            return self.expected("a constant's name");
        }
        if self.at_word("return") {
            self.error("`return` cannot name a constant.");
        } else if self.kind(0).is_class() && self.kind(1) == Name {
            self.error("A constant is always `exact`, so it takes no class.");
            self.skip_one();
        }
        self.name("a constant's name");
        match self.kind(0) {
            Define => {}
            Equals => self.error_with_repair(":=", "A constant is written with `:=`, not `=`."),
            Name | Colon if is_type_name(self.word(usize::from(self.at(Colon)))) => {
                return self.error("A constant takes no type: `const name := …`.");
            }
            _ => return self.expected("`:=`"),
        }
        self.bump();
        self.expression();
    }

    fn at_item_keyword(&self) -> bool {
        self.at(End) || matches!(self.word(0), "func" | "const" | "import") || self.at_python_def()
    }

    fn skip_to_item(&mut self) {
        while !self.at_item_keyword() {
            self.bump();
        }
    }

    fn at_function(&self) -> bool {
        let other_word =
            self.at(Name) && self.token(0).starts_line && self.kind(1) == Name && self.kind(2) == LParen;
        self.at_word("func")
            || (other_word && !matches!(self.word(0), "return" | "if" | "while" | "class"))
            || self.at_qualified_function()
    }

    fn at_qualified_function(&self) -> bool {
        (self.kind(0).is_class() || self.at(UngroundedKw)) && self.word(1) == "func"
    }

    fn stray_item(&mut self) {
        self.node(Error, |parser| {
            parser.statement(|parser| {
                if parser.refuse_python_statement() {
                    return;
                }
                if parser.at(Name) && matches!(parser.kind(1), Define | Equals) {
                    parser.error("A binding belongs inside a function. Out here, write `const name := …`.");
                } else if parser.at_statement() {
                    parser.error("Bindings and `return` belong inside a function.");
                } else if parser.at(RBrace) {
                    parser.error("This `}` closes nothing.");
                } else if parser.at(Stray) {
                    parser.expected("`func`");
                } else {
                    parser.error("Expected a function, such as `func main() Float { … }`.");
                }
                parser.bump();
                parser.skip_to_item();
            });
        });
    }

    fn function(&mut self) {
        self.return_is_a_name = false;
        self.node(Function, |parser| {
            parser.statement(|parser| {
                if parser.at_python_def() {
                    // The function keeps its name, so that its calls are not blamed too.
                    parser.error(DEF);
                    parser.bump_as(FuncKw);
                    parser.bump();
                    return parser.skip_block();
                }
                parser.header();
                if !parser.at(LBrace) {
                    parser.expected("`{`");
                    parser.skip_to(&[LBrace]);
                }
                if parser.at(LBrace) || parser.at_statement() {
                    parser.body(false);
                }
            });
        });
    }

    fn header(&mut self) {
        if self.at_qualified_function() {
            let word = self.word(0);
            self.error(format!("`{word}` goes before the return type: `func name(…) {word} Float`."));
            self.skip_one();
        } else if !self.at_word("func") {
            self.error_with_repair("func", "A function starts with `func`.");
        }
        self.bump_as(FuncKw);
        self.name("a function's name");
        if self.at(LParen) {
            self.node(ParamList, |parser| parser.list(RParen, Self::param));
        } else {
            self.expected("`(`");
        }
        self.eat(UngroundedKw);
        self.qualifier();
        if self.at(UngroundedKw) {
            self.error("`ungrounded` comes before the class.");
            self.skip_one();
        }
        self.misspelt_qualifier(self.kind(1) == Name && !self.token(1).starts_line);
        self.value_type();
        if (self.kind(0).is_class() || self.at(UngroundedKw)) && !self.at_statement() {
            self.error(format!("`{}` goes before the return type.", self.word(0)));
        }
    }

    fn param(&mut self) {
        self.node(Param, |parser| {
            parser.qualifier();
            parser.misspelt_qualifier(parser.kind(1) == Name && parser.kind(2) == Name);
            parser.return_is_a_name |= parser.at_word("return");
            parser.name("a parameter's name");
            if parser.at(Colon) {
                parser.error_with_repair(
                    "",
                    "A parameter is a name and a type, with no `:` between: `x Float`.",
                );
                parser.skip_one();
            }
            if parser.kind(0).is_class() {
                parser
                    .error(format!("`{0}` goes before the parameter's name: `{0} x Float`.", parser.word(0)));
                parser.skip_one();
            }
            parser.value_type();
        });
    }

    fn value_type(&mut self) {
        if !self.at(Name) || self.at_statement() {
            return self.expected(TYPES);
        }
        self.node(Type, |parser| match parser.word(0) {
            "Float" => parser.bump(),
            "Matrix" => parser.matrix_type(),
            "Column" => parser.column_type(),
            "Record" => parser.record_type(),
            other => {
                match closest(other, TYPE_NAMES) {
                    Some(meant) => parser.error_with_repair(
                        meant,
                        format!("There is no type `{other}`. Did you mean `{meant}`?"),
                    ),
                    None => parser.expected(TYPES),
                }
                parser.bump();
            }
        });
    }

    fn matrix_type(&mut self) {
        self.bump();
        if self.at(LBracket) {
            self.error("`Matrix` is written alone, with no element type and no shape.");
            self.skip_to(&[Comma, RParen, RBracket, LBrace]);
        }
    }

    fn column_type(&mut self) {
        self.bump();
        if !self.at(LBracket) {
            return;
        }
        if self.word(1) == "Float" && self.kind(2) == RBracket {
            for _ in 0..3 {
                self.bump();
            }
        } else {
            self.error_at(
                self.tokens[self.next - 1].range,
                "The only column type is `Column[Float]`, or `Column` for short.",
            );
            self.skip_to(&[Comma, RParen, LBrace]);
        }
    }

    fn record_type(&mut self) {
        self.bump();
        if !self.at(LBracket) || self.kind(1) == RBracket {
            return self.error("A record type lists its fields: `Record[mean Float, spread Float]`.");
        }
        self.list(RBracket, |parser| {
            parser.node(FieldType, |parser| {
                parser.name("a field's name");
                if parser.at_word("Record") {
                    parser.error("A field cannot be a record.");
                } else if parser.kind(0).is_class() {
                    parser.error("A class goes before the whole `Record[…]`, not on a field.");
                }
                parser.value_type();
            });
        });
    }
}
