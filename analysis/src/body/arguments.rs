//! Matches a builtin's arguments against the catalogue.

use std::path::Path;

use lanekeeper_base::number::{canonical_bits, is_whole};
use lanekeeper_base::source::{ColumnRange, FileSource, ReadAs};
use lanekeeper_base::spelling::{closest, list, shorten};
use lanekeeper_base::table_options::{BlankRows, DecimalMark, HeaderLine, Separator, TableOptions};
use lanekeeper_lattice::Kernel;
use lanekeeper_syntax::ast::{self, AstNode, Expr};
use lanekeeper_syntax::{SyntaxToken, TextRange};

use super::Problem;
use crate::catalogue::{
    Builtin, CORE_NAMES, KEY_LABEL, Meaning, ORDER_LABEL, Parameter, Takes, builtins_named,
};
use crate::code::Code;

/// The form of the builtin `name` that these arguments fit best.
pub fn called_builtin(name: &str, arguments: &[ast::Arg]) -> Option<&'static Builtin> {
    let forms: Vec<_> = builtins_named(name).collect();
    if let [only] = forms[..] {
        return Some(only);
    }
    forms.into_iter().min_by_key(|form| count_misfits(form, arguments))
}

/// Counts the labels that the form lacks, and the unlabelled arguments that are too many or too few for it.
fn count_misfits(form: &Builtin, arguments: &[ast::Arg]) -> usize {
    let labels: Vec<_> = arguments.iter().filter_map(ast::Arg::label).collect();
    let is_known =
        |label: &SyntaxToken| form.parameters.iter().any(|parameter| parameter.name == label.text());
    let unknown_labels = labels.iter().filter(|label| !is_known(label)).count();
    let unlabelled = form.parameters.iter().filter(|parameter| !parameter.labelled).count();
    unknown_labels + unlabelled.abs_diff(arguments.len() - labels.len())
}

/// A call's arguments, by the parameter that each one fills.
pub(super) struct MatchedArguments {
    pub(super) builtin: &'static Builtin,
    filled: Vec<Option<ast::Arg>>,
    /// The arguments of a last parameter that repeats.
    repeated: Vec<ast::Arg>,
}

impl MatchedArguments {
    /// Gives each argument its parameter. `callee` is the range of the builtin's name in the call.
    pub(super) fn matching(
        builtin: &'static Builtin,
        callee: TextRange,
        written: &[ast::Arg],
    ) -> Result<Self, Problem> {
        let mut arguments =
            Self { builtin, filled: vec![None; builtin.parameters.len()], repeated: Vec::new() };
        let must_be_in_order = builtin.has_ordered_labels() && written.len() >= builtin.parameters.len();
        for (position, argument) in written.iter().enumerate() {
            let index = match argument.label() {
                None => arguments.next_unlabelled(argument)?,
                Some(label) => {
                    let index = arguments.labelled(&label)?;
                    if must_be_in_order && index != position {
                        let cause = format!("`{}:` is out of order.", label.text());
                        return Err(arguments.refusal(label.text_range(), cause));
                    }
                    index
                }
            };
            if builtin.parameters[index].repeats {
                arguments.repeated.push(argument.clone());
            } else {
                arguments.filled[index] = Some(argument.clone());
            }
        }
        if let Some((_, missing)) = arguments.unfilled().find(|(_, parameter)| !parameter.optional) {
            let cause = if missing.labelled {
                format!("`{}` needs `{}:`.", builtin.name, missing.name)
            } else {
                format!("`{}` needs another argument.", builtin.name)
            };
            return Err(arguments.refusal(callee, cause));
        }
        Ok(arguments)
    }

    /// The parameters that have no argument yet, each with its index.
    fn unfilled(&self) -> impl Iterator<Item = (usize, &'static Parameter)> {
        self.builtin.parameters.iter().enumerate().filter(|&(index, _)| self.filled[index].is_none())
    }

    /// The index of the parameter that an argument without a label fills.
    fn next_unlabelled(&self, argument: &ast::Arg) -> Result<usize, Problem> {
        if let Some((index, _)) = self.unfilled().find(|(_, parameter)| !parameter.labelled) {
            return Ok(index);
        }
        // A bare `tree` is meant for `order:`, whichever labels come before that.
        let written = word(argument);
        let takes_the_word = |parameter: &Parameter| {
            let words = self.words_of(parameter);
            written.as_deref().is_some_and(|written| words.contains(&written))
        };
        let by_word = self.unfilled().find(|(_, parameter)| takes_the_word(parameter));
        let cause = match by_word.or(self.unfilled().next()) {
            Some((_, parameter)) => format!("This argument needs a label, such as `{}:`.", parameter.name),
            None => format!("This is one argument too many for `{}`.", self.builtin.name),
        };
        Err(self.refusal(argument.range(), cause))
    }

    /// The words that a parameter takes in some call.
    fn words_of(&self, parameter: &Parameter) -> Vec<&'static str> {
        if parameter.takes == Takes::Order {
            self.builtin.orders().iter().map(|&(word, _)| word).collect()
        } else {
            parameter.takes.words().to_vec()
        }
    }

    /// The index of the parameter that a label names.
    fn labelled(&self, label: &SyntaxToken) -> Result<usize, Problem> {
        let range = label.text_range();
        let text = shorten(label.text());
        let is_named = |parameter: &Parameter| parameter.labelled && parameter.name == text;
        if let Some(index) = self.builtin.parameters.iter().position(is_named) {
            if self.filled[index].is_some() {
                return Err(self.refusal(range, format!("`{text}:` is given twice.")));
            }
            return Ok(index);
        }
        let name = self.builtin.name;
        let of_all_forms = || builtins_named(name).flat_map(|form| form.parameters);
        if of_all_forms().any(is_named) {
            return Err(self.refusal(range, format!("`{text}:` does not go with the other arguments.")));
        }
        let labels = of_all_forms().filter(|parameter| parameter.labelled).map(|parameter| parameter.name);
        Err(self.refusal(range, format!("`{name}` has no label `{text}:`.")).meaning(closest(&text, labels)))
    }

    fn refusal(&self, range: TextRange, cause: String) -> Problem {
        Problem::new(Code::BadCall, range, format!("{cause} The call is `{}`.", self.builtin.signature()))
    }

    /// A problem that is shown on the argument with this label, which must be written.
    pub(super) fn problem_at(&self, label: &str, message: impl Into<String>) -> Problem {
        let argument = self.named(label).expect("the argument is written");
        Problem::new(Code::BadCall, argument.range(), message)
    }

    /// The arguments that are written, in the order of their parameters.
    pub(super) fn given(&self) -> impl Iterator<Item = (&'static Parameter, &ast::Arg)> {
        self.builtin.parameters.iter().zip(&self.filled).flat_map(|(parameter, argument)| {
            let arguments = if parameter.repeats { &self.repeated[..] } else { argument.as_slice() };
            arguments.iter().map(move |argument| (parameter, argument))
        })
    }

    /// Those of [`Self::given`] that become operands, in the order in which they are built.
    pub(super) fn operands(&self) -> impl Iterator<Item = (&'static Parameter, &ast::Arg)> {
        self.given().filter(|(parameter, _)| matches!(parameter.takes, Takes::Value | Takes::Size))
    }

    pub(super) fn value(&self, name: &str) -> Option<Expr> {
        self.named(name)?.value()
    }

    pub(super) fn step(&self, name: &str) -> Option<ast::Step> {
        ast::Step::cast(self.value(name)?.syntax().clone())
    }

    pub(super) fn is_keyed(&self) -> bool {
        self.named(KEY_LABEL).is_some()
    }

    pub(super) fn named(&self, name: &str) -> Option<&ast::Arg> {
        self.given().find(|(parameter, _)| parameter.name == name).map(|(_, argument)| argument)
    }

    /// Refuses an argument that is not the kind of thing that its parameter takes.
    pub(super) fn check_kinds(&self) -> Result<(), Problem> {
        for (parameter, argument) in self.given() {
            self.check_kind(parameter, argument)?;
        }
        Ok(())
    }

    fn check_kind(&self, parameter: &Parameter, argument: &ast::Arg) -> Result<(), Problem> {
        let refusal = |wanted: &str| {
            let range = argument.value().map_or(argument.range(), |value| value.range());
            Problem::new(Code::BadCall, range, format!("`{}:` takes {wanted}.", parameter.name))
        };
        let require = |fits: bool, wanted: &str| if fits { Ok(()) } else { Err(refusal(wanted)) };
        match parameter.takes {
            Takes::Value => Ok(()),
            Takes::Size => {
                // In any size but the `count:` of these builtins, a fraction is found with the shapes, and is only
                // a warning.
                let is_count = matches!(self.builtin.meaning, Meaning::Generate(_) | Meaning::CountedSource);
                let is_core = is_count && CORE_NAMES.contains(&self.builtin.name);
                let is_fraction = |size: f64| size >= 0.0 && !is_whole(size);
                require(!(is_core && number(argument).is_some_and(is_fraction)), "a whole number")
            }
            Takes::Times => {
                let is_count = |times: f64| is_whole(times) && (1.0..=f64::from(i32::MAX)).contains(&times);
                require(number(argument).is_none_or(is_count), "a whole number from 1 to 2147483647")
            }
            Takes::Axis => {
                let is_axis = |axis: f64| axis.is_sign_positive() && (axis == 0.0 || axis == 1.0);
                require(
                    number(argument).is_some_and(is_axis),
                    "0 to work on each column or 1 to work on each row, written out",
                )
            }
            Takes::Number => {
                require(any_number(argument).is_some(), "a number that is written out, `nan` or `inf`")
            }
            Takes::Line => require(
                header_line(argument).is_some(),
                "the number of a line, written out and counted from 1, or 0 for none",
            ),
            Takes::Separator => require(
                separator(argument).is_some(),
                r#"one ASCII punctuation mark in double quotes, `" "` for any run of blanks, or `"\\t"` for a tab"#,
            ),
            Takes::DecimalMark => require(decimal_mark(argument).is_some(), r#"`"."` or `","`"#),
            Takes::Text => require(text(argument).is_some(), "a string in double quotes"),
            Takes::Date => {
                if date(argument).is_some() {
                    return Ok(());
                }
                let message = "`date` takes a day of the calendar in double quotes, written year first as in \
                               `\"1998-09-02\"`, or with a time as in `\"1998-09-02T06:00:00\"`.";
                Err(Problem::new(Code::BadCall, argument.range(), message))
            }
            Takes::Step => require(
                matches!(argument.value(), Some(Expr::Step(_))),
                &format!("a step: `{}`", self.builtin.show_argument(Takes::Step)),
            ),
            Takes::Word(words) => {
                if word(argument).is_some_and(|word| words.contains(&&*word)) {
                    return Ok(());
                }
                let meant = word(argument).and_then(|word| closest(&word, words.iter().copied()));
                Err(refusal(&format!("the word {}", list(words, "or"))).meaning(meant))
            }
            Takes::Order => {
                if self.order().is_some() {
                    return Ok(());
                }
                let name = self.builtin.name;
                let orders = self.builtin.orders_with(self.is_keyed());
                if orders.is_empty() {
                    let message = format!(
                        "A `{name}` with `key:` always adds in the order of the rows, so it takes no `order:`."
                    );
                    return Err(self.problem_at(ORDER_LABEL, message));
                }
                let words = || orders.iter().map(|&(word, _)| word);
                let meant = word(argument).and_then(|word| closest(&word, words()));
                let condition = if orders == self.builtin.orders() { "" } else { " with `key:`" };
                Err(refusal(&format!("{} for `{name}`{condition}", list(words(), "or"))).meaning(meant))
            }
        }
    }

    /// The kernel that `order:` selects.
    pub(super) fn order(&self) -> Option<Kernel> {
        let written = word(self.named(ORDER_LABEL)?)?;
        let orders = self.builtin.orders_with(self.is_keyed());
        orders.iter().find(|&&(word, _)| word == written).map(|&(_, kernel)| kernel)
    }

    /// What a `source(file:)` or a `table` reads. Its path is relative to `folder`.
    pub(super) fn file_source(&self, folder: &Path, callee: TextRange) -> Result<FileSource, Problem> {
        let path = self.named("file").and_then(text).unwrap_or_default();
        let read_as = self.named("as").and_then(word);
        let columns =
            ColumnRange { from: self.named("from").and_then(text), to: self.named("to").and_then(text) };
        let source = FileSource {
            path: folder.join(&path),
            column: self.named("column").and_then(text),
            has_other_spellings: false,
            read_as: match read_as.as_deref() {
                Some("key") => ReadAs::Key,
                Some("matrix") => ReadAs::Matrix(columns),
                _ => ReadAs::Numbers,
            },
            options: self.table_options(),
        };
        if source.matrix_columns().is_some() && source.column.is_some() {
            let message = "`as: matrix` reads many columns, so it takes no `column:`. Name the first and the last \
                           with `from:` and `to:`.";
            return Err(self.problem_at("column", message));
        }
        for label in ["from", "to"] {
            if source.matrix_columns().is_none() && self.named(label).is_some() {
                let message = format!("`{label}:` picks the columns of a matrix, so it needs `as: matrix`.");
                return Err(self.problem_at(label, message));
            }
        }
        if source.is_key() && source.column.is_none() {
            return Err(Problem::new(
                Code::BadCall,
                callee,
                "`as: key` reads a column of a table, so it needs `column:`.",
            ));
        }
        if path.is_empty() {
            return Err(Problem::new(Code::BadCall, callee, "`file:` is empty."));
        }
        Ok(source)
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

/// Reads a literal, with or without a sign.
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

/// Reads a literal, or the word `nan` or `inf`, with or without a sign. No binding hides these words.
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
    ast::Text::cast(argument.value()?.without_parens().syntax().clone())?.value()
}

pub(super) fn date(argument: &ast::Arg) -> Option<f64> {
    lanekeeper_base::date::parse(text(argument)?.as_bytes())
}

fn word(argument: &ast::Arg) -> Option<String> {
    spelling(argument.value()?)
}

fn spelling(name: Expr) -> Option<String> {
    Some(ast::NameRef::cast(name.without_parens().syntax().clone())?.name()?.text().to_owned())
}
