//! Matches a builtin's arguments against the catalogue, and lowers the call.

use std::path::Path;

use lanekeeper_syntax::ast::{self, AstNode, Expr};
use lanekeeper_syntax::spelling::{closest, list, shorten};
use lanekeeper_syntax::{SyntaxToken, TextRange};

use super::lower::Lowering;
use super::{Instruction, LocalKind, Slots};
use crate::catalogue::{Builtin, CORE_NAMES, Meaning, Parameter, Takes, builtins_named};
use crate::class::{Family, Kernel};
use crate::diagnostics::{Code, Problem};
use crate::graph::Op;
use crate::scalar::{Elementwise, is_whole};
use crate::signatures::Shape;
use crate::source::FileSource;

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
struct Arguments {
    builtin: &'static Builtin,
    filled: Vec<Option<ast::Arg>>,
}

impl Arguments {
    fn matching(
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

    fn given(&self) -> impl Iterator<Item = (&'static Parameter, &ast::Arg)> {
        self.builtin
            .parameters
            .iter()
            .zip(&self.filled)
            .filter_map(|(parameter, argument)| Some((parameter, argument.as_ref()?)))
    }

    fn named(&self, name: &str) -> Option<&ast::Arg> {
        self.given().find(|(parameter, _)| parameter.name == name).map(|(_, argument)| argument)
    }

    /// Refuses an argument that is not the kind of thing that its parameter takes.
    fn check_kinds(&self) -> Result<(), Problem> {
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
                Takes::Number if number(argument).is_none() => refuse("a number, written out"),
                Takes::Text if text(argument).is_none() => refuse("a string in double quotes"),
                Takes::Step if !matches!(argument.value(), Some(Expr::Step(_))) => {
                    refuse("a step: `(carry, tick) => …`")
                }
                Takes::Key if word(argument).as_deref() != Some("key") => refuse("the word `key`"),
                Takes::Order if self.order().is_none() => {
                    let meant = word(argument).and_then(|word| closest(&word, orders()));
                    refuse(&format!("{} for `{}`", list(orders(), "or"), self.builtin.name)).meaning(meant)
                }
                _ => continue,
            });
        }
        Ok(())
    }

    fn order(&self) -> Option<Kernel> {
        let written = word(self.named("order")?)?;
        self.builtin.orders().iter().find(|order| order.0 == written).map(|order| order.1)
    }

    fn file_source(&self, folder: &Path, callee: TextRange) -> Result<FileSource, Problem> {
        let path = self.named("file").and_then(text).unwrap_or_default();
        let source = FileSource {
            path: folder.join(&path),
            column: self.named("column").and_then(text),
            missing: self.named("missing").and_then(number).map(f64::to_bits),
            as_key: self.named("as").is_some(),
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
}

/// A literal, with or without a sign.
fn number(argument: &ast::Arg) -> Option<f64> {
    let literal = |expr: Expr| match expr.without_parens() {
        Expr::Literal(literal) => literal.value(),
        _ => None,
    };
    match argument.value()?.without_parens() {
        Expr::Negation(negation) => Some(-literal(negation.value()?)?),
        other => literal(other),
    }
}

fn text(argument: &ast::Arg) -> Option<String> {
    ast::Text::cast(argument.value()?.syntax().clone())?.value()
}

fn word(argument: &ast::Arg) -> Option<String> {
    Some(ast::NameRef::cast(argument.value()?.without_parens().syntax().clone())?.name()?.text().to_owned())
}

impl Lowering<'_> {
    pub(super) fn builtin_call(&mut self, name: &SyntaxToken, written: &[ast::Arg]) -> Shape {
        let range = name.text_range();
        let builtin =
            called_builtin(name.text(), written).expect("the caller found the name in the catalogue");
        let lowered = Arguments::matching(builtin, range, written).and_then(|arguments| {
            arguments.check_kinds()?;
            self.matched_call(&arguments, range)
        });
        lowered.unwrap_or_else(|problem| {
            self.report(problem);
            self.failed_call(written, range)
        })
    }

    /// Emits nothing if it fails.
    fn matched_call(&mut self, arguments: &Arguments, range: TextRange) -> Result<Shape, Problem> {
        let meaning = arguments.builtin.meaning;
        if meaning == Meaning::Iterate {
            return Ok(self.iterate(arguments, range));
        }
        let arity = self.operands(arguments, range);
        let instruction = match meaning {
            Meaning::Map(op) => Instruction::Apply(Op::Map(op), arity),
            Meaning::Generate(generator) => Instruction::Apply(Op::Generate(generator), arity),
            Meaning::Extreme(extreme) => Instruction::Apply(Op::Extreme(extreme), arity),
            Meaning::Gather => Instruction::Apply(Op::Gather, arity),
            Meaning::Shift => Instruction::Apply(Op::Shift, arity),
            Meaning::Len => Instruction::Apply(Op::Len, arity),
            Meaning::Groups => Instruction::Apply(Op::Groups, arity),
            Meaning::Reduce(family) => Instruction::Reduce { family, written: arguments.order() },
            Meaning::Kernel(kernel) => Instruction::Reduce { family: kernel.family(), written: Some(kernel) },
            Meaning::Mean => Instruction::Mean { written: arguments.order() },
            Meaning::Dot => {
                self.apply(Op::Map(Elementwise::Multiply), 2, range);
                Instruction::Reduce { family: Family::Fold, written: arguments.order() }
            }
            Meaning::CountedSource => Instruction::CountedSource,
            Meaning::FileSource => {
                let folder = self.file.path(self.db).parent().unwrap_or(Path::new(""));
                self.body.files.push(arguments.file_source(folder, range)?);
                Instruction::FileSource(self.body.files.len() as u32 - 1)
            }
            Meaning::Iterate => unreachable!("handled above"),
        };
        self.emit(instruction, range);
        Ok(Shape::Value)
    }

    fn operands(&mut self, arguments: &Arguments, range: TextRange) -> u8 {
        let mut arity = 0;
        for (parameter, argument) in
            arguments.given().filter(|(parameter, _)| matches!(parameter.takes, Takes::Value | Takes::Size))
        {
            match (parameter.takes == Takes::Size).then(|| number(argument)).flatten() {
                Some(size) => _ = self.apply(Op::LiteralSize(size.to_bits()), 0, argument.range()),
                None => self.value(argument.value(), range),
            }
            arity += 1;
        }
        arity
    }

    fn iterate(&mut self, arguments: &Arguments, range: TextRange) -> Shape {
        let step = |label| ast::Step::cast(arguments.named(label)?.value()?.syntax().clone());
        let times = arguments.named("times").and_then(number).unwrap_or(1.0) as u32;
        let shape = self.expression(arguments.named("from").and_then(ast::Arg::value), range);
        let carry = self.step_slots(&shape);
        self.emit(Instruction::LoopStart { carry, times }, range);
        self.step(&step("with").expect("its kind was checked"), carry, &shape, &shape);
        self.emit(Instruction::StepEnd, range);
        if let Some(test) = step("until") {
            let label =
                arguments.named("until").and_then(ast::Arg::label).map_or(range, |label| label.text_range());
            let carry = self.step_slots(&shape);
            self.emit(Instruction::Until { carry }, label);
            self.step(&test, carry, &shape, &Shape::Value);
        }
        self.emit(Instruction::LoopEnd, range);
        shape
    }

    /// The carry's slots. The tick's follows them.
    fn step_slots(&mut self, shape: &Shape) -> Slots {
        let carry = self.allocate(shape.width());
        self.allocate(1);
        carry
    }

    fn step(&mut self, step: &ast::Step, carry: Slots, shape: &Shape, wanted: &Shape) {
        self.open_scope(step.range());
        let tick = Slots { first: carry.first.saturating_add(carry.width), width: 1 };
        let params = [(LocalKind::Carry, shape.clone(), carry), (LocalKind::Tick, Shape::Value, tick)];
        for (name, (kind, shape, slots)) in step.params().zip(params) {
            self.declare(&name, kind, name.text_range(), shape, slots);
        }
        match step.value() {
            Some(value) => {
                let range = value.range();
                let found = self.expression(Some(value), range);
                self.convert(&found, wanted, range, &|| "The step's result".to_owned());
            }
            None => self.statements(step.body(), LocalKind::StepBinding, wanted),
        }
        self.close_scope();
    }

    /// A step outside any good `iterate`. Its parameters' slots are never filled, so they read as unknown.
    pub(super) fn stray_step(&mut self, step: &ast::Step) -> Shape {
        let carry = self.step_slots(&Shape::Unknown);
        self.step(step, carry, &Shape::Unknown, &Shape::Unknown);
        Shape::Unknown
    }
}
