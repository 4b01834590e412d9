//! Matches a builtin's arguments against the catalogue.

use std::path::Path;

use lanekeeper_base::number::{canonical_bits, is_whole};
use lanekeeper_base::source::FileSource;
use lanekeeper_base::spelling::{closest, list, shorten};
use lanekeeper_base::table_options::{BlankRows, DecimalMark, HeaderLine, Separator, TableOptions};
use lanekeeper_lattice::Kernel;
use lanekeeper_lattice::scalar::Elementwise;
use lanekeeper_syntax::TextRange;
use lanekeeper_syntax::ast::{self, AstNode, Expr};

use crate::catalogue::{Builtin, CORE_NAMES, Meaning, Parameter, Takes, builtins_named};
use crate::diagnostics::{Code, Problem};

/// The form of the builtin `name` that these arguments fit best.
pub fn called_builtin(name: &str, arguments: &[ast::Arg]) -> Option<&'static Builtin> {
    let misfit = |builtin: &&Builtin| {
        let labels = || arguments.iter().filter_map(ast::Arg::label);
        let foreign = labels()
            .filter(|label| builtin.parameters.iter().all(|known| known.name != label.text()))
            .count();
        let plain = builtin.parameters.iter().filter(|parameter| !parameter.labelled).count();
        foreign + plain.abs_diff(arguments.len() - labels().count())
    };
    let mut forms = builtins_named(name);
    let first = forms.next()?;
    forms.next().map_or(Some(first), |second| [first, second].into_iter().min_by_key(misfit))
}

/// A call's arguments, by the parameter that each one fills.
pub(super) struct Arguments {
    pub(super) builtin: &'static Builtin,
    filled: Vec<Option<ast::Arg>>,
}

impl Arguments {
    pub(super) fn matching(
        builtin: &'static Builtin,
        callee: TextRange,
        arguments: &[ast::Arg],
    ) -> Result<Self, Problem> {
        let (name, parameters) = (builtin.name, builtin.parameters);
        let refuse = |range, cause: String| {
            Problem::new(Code::BadCall, range, format!("{cause} The call is `{}`.", builtin.signature()))
        };
        let mut filled = vec![None; parameters.len()];
        for (position, argument) in arguments.iter().enumerate() {
            let mut free = (0..parameters.len()).filter(|&index| filled[index].is_none());
            let index = match argument.label() {
                None => free.clone().find(|&index| !parameters[index].labelled).ok_or_else(|| {
                    let cause = match free.next() {
                        Some(index) => {
                            format!("This argument needs a label, such as `{}:`.", parameters[index].name)
                        }
                        None => format!("This is one argument too many for `{name}`."),
                    };
                    refuse(argument.range(), cause)
                })?,
                Some(label) => {
                    let (range, text) = (label.text_range(), shorten(label.text()));
                    let labels = builtins_named(name)
                        .flat_map(|form| form.parameters)
                        .filter(|parameter| parameter.labelled);
                    let index = parameters
                        .iter()
                        .position(|parameter| parameter.labelled && parameter.name == text)
                        .ok_or_else(|| {
                            let labels: Vec<_> = labels.map(|parameter| parameter.name).collect();
                            if labels.contains(&&*text) {
                                return refuse(
                                    range,
                                    format!("`{text}:` does not go with the other arguments."),
                                );
                            }
                            let meant = closest(&text, labels);
                            refuse(range, format!("`{name}` has no label `{text}:`.")).meaning(meant)
                        })?;
                    if filled[index].is_some() {
                        return Err(refuse(range, format!("`{text}:` is given twice.")));
                    }
                    if builtin.meaning == Meaning::Map(Elementwise::Choose)
                        && index != position
                        && arguments.len() >= 3
                    {
                        return Err(refuse(range, format!("`{text}:` is out of order.")));
                    }
                    index
                }
            };
            filled[index] = Some(argument.clone());
        }
        match parameters
            .iter()
            .zip(&filled)
            .find(|(parameter, argument)| !parameter.optional && argument.is_none())
        {
            Some((Parameter { name: missing, labelled: true, .. }, _)) => {
                Err(refuse(callee, format!("`{name}` needs `{missing}:`.")))
            }
            Some(_) => Err(refuse(callee, format!("`{name}` needs another argument."))),
            None => Ok(Self { builtin, filled }),
        }
    }

    pub(super) fn given(&self) -> impl Iterator<Item = (&'static Parameter, &ast::Arg)> {
        self.builtin
            .parameters
            .iter()
            .zip(&self.filled)
            .filter_map(|(parameter, argument)| Some((parameter, argument.as_ref()?)))
    }

    pub(super) fn named(&self, name: &str) -> Option<&ast::Arg> {
        self.given().find(|(parameter, _)| parameter.name == name).map(|(_, argument)| argument)
    }

    /// Refuses an argument that is not the kind of thing that its parameter takes.
    pub(super) fn check_kinds(&self) -> Result<(), Problem> {
        for (parameter, argument) in self.given() {
            let (label, range) =
                (parameter.name, argument.value().map_or(argument.range(), |value| value.range()));
            let refuse =
                |wanted: &str| Problem::new(Code::BadCall, range, format!("`{label}:` takes {wanted}."));
            let orders = || self.builtin.orders().iter().map(|order| order.0);
            let is_count = |times: f64| is_whole(times) && (1.0..=f64::from(i32::MAX)).contains(&times);
            return Err(match parameter.takes {
                Takes::Size
                    if CORE_NAMES.contains(&self.builtin.name)
                        && number(argument).is_some_and(|count| count >= 0.0 && !is_whole(count)) =>
                {
                    refuse("a whole number")
                }
                Takes::Times if !number(argument).is_some_and(is_count) => {
                    refuse("a whole number from 1 to 2147483647, written out")
                }
                Takes::Number if any_number(argument).is_none() => {
                    refuse("a number that is written out, `nan` or `inf`")
                }
                Takes::Line if header_line(argument).is_none() => {
                    refuse("the number of a line, written out and counted from 1, or 0 for none")
                }
                Takes::Separator if separator(argument).is_none() => refuse(
                    r#"one ASCII punctuation mark in double quotes, `" "` for any run of blanks, or `"\\t"` for a tab"#,
                ),
                Takes::DecimalMark if decimal_mark(argument).is_none() => refuse(r#"`"."` or `","`"#),
                Takes::Text if text(argument).is_none() => refuse("a string in double quotes"),
                Takes::Step if !matches!(argument.value(), Some(Expr::Step(_))) => {
                    refuse("a step: `(carry, tick) => …`")
                }
                Takes::Word(words) if !word(argument).is_some_and(|word| words.contains(&&*word)) => {
                    let meant = word(argument).and_then(|word| closest(&word, words.iter().copied()));
                    refuse(&format!("the word {}", list(words, "or"))).meaning(meant)
                }
                Takes::Order if self.order().is_none() => {
                    let meant = word(argument).and_then(|word| closest(&word, orders()));
                    refuse(&format!("{} for `{}`", list(orders(), "or"), self.builtin.name)).meaning(meant)
                }
                _ => continue,
            });
        }
        Ok(())
    }

    pub(super) fn order(&self) -> Option<Kernel> {
        let written = word(self.named("order")?)?;
        self.builtin.orders().iter().find(|order| order.0 == written).map(|order| order.1)
    }

    pub(super) fn file_source(&self, folder: &Path, callee: TextRange) -> Result<FileSource, Problem> {
        let path = self.named("file").and_then(text).unwrap_or_default();
        let source = FileSource {
            path: folder.join(&path),
            column: self.named("column").and_then(text),
            as_key: self.named("as").is_some(),
            options: self.table_options(),
        };
        let cause = match &source {
            FileSource { as_key: true, column: None, .. } => {
                "`as: key` reads a CSV column, so it needs `column:`."
            }
            _ if path.is_empty() => "`file:` is empty.",
            _ => return Ok(source),
        };
        Err(Problem::new(Code::BadCall, callee, cause))
    }

    fn table_options(&self) -> TableOptions {
        let blank_rows = |word: String| if word == "keep" { BlankRows::Keep } else { BlankRows::Skip };
        TableOptions {
            missing: self.named("missing").and_then(any_number).map(canonical_bits),
            separator: self.named("separator").and_then(separator),
            decimal: self.named("decimal").and_then(decimal_mark),
            comment: self.named("comment").and_then(text),
            blank_rows: self.named("blank_rows").and_then(word).map(blank_rows),
            header: self.named("header").and_then(header_line).unwrap_or_default(),
        }
    }
}

/// A literal, with or without a sign.
pub(super) fn number(argument: &ast::Arg) -> Option<f64> {
    let literal = |expr: Expr| match expr.without_parens() {
        Expr::Literal(literal) => literal.value(),
        _ => None,
    };
    match argument.value()?.without_parens() {
        Expr::Negation(negation) => Some(-literal(negation.value()?)?),
        other => literal(other),
    }
}

/// A literal, or the word `nan` or `inf`, with or without a sign. No binding hides these words.
fn any_number(argument: &ast::Arg) -> Option<f64> {
    let named = |expr: Expr| match spelling(expr)?.as_str() {
        "nan" => Some(f64::NAN),
        "inf" => Some(f64::INFINITY),
        _ => None,
    };
    number(argument).or_else(|| match argument.value()?.without_parens() {
        Expr::Negation(negation) => Some(-named(negation.value()?)?),
        other => named(other),
    })
}

fn header_line(argument: &ast::Arg) -> Option<HeaderLine> {
    let line = number(argument).filter(|&line| is_whole(line) && line >= 0.0)?;
    Some(if line == 0.0 { HeaderLine::Absent } else { HeaderLine::At(line as u64) })
}

fn separator(argument: &ast::Arg) -> Option<Separator> {
    Separator::from_text(&text(argument)?)
}

fn decimal_mark(argument: &ast::Arg) -> Option<DecimalMark> {
    DecimalMark::from_text(&text(argument)?)
}

fn text(argument: &ast::Arg) -> Option<String> {
    ast::Text::cast(argument.value()?.syntax().clone())?.value()
}

fn word(argument: &ast::Arg) -> Option<String> {
    spelling(argument.value()?)
}

fn spelling(name: Expr) -> Option<String> {
    Some(ast::NameRef::cast(name.without_parens().syntax().clone())?.name()?.text().to_owned())
}
