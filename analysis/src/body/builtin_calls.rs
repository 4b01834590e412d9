//! Lowers calls of builtins, with the steps of `iterate`.

use std::path::Path;

use lanekeeper_lattice::Family;
use lanekeeper_lattice::body::{Instruction, Slots};
use lanekeeper_lattice::operation::Op;
use lanekeeper_lattice::scalar::Elementwise;
use lanekeeper_lattice::signature::Layout;
use lanekeeper_plan::entry::LocalKind;
use lanekeeper_syntax::ast::{self, AstNode};
use lanekeeper_syntax::{SyntaxToken, TextRange};

use super::Problem;
use super::arguments::{MatchedArguments, called_builtin, number};
use super::lower::Lowering;
use super::records::Converted;
use crate::catalogue::{Meaning, Takes};

impl Lowering<'_> {
    pub(super) fn builtin_call(&mut self, name: &SyntaxToken, written: &[ast::Arg]) -> Layout {
        let range = name.text_range();
        let builtin =
            called_builtin(name.text(), written).expect("the caller found the name in the catalogue");
        let lowered = MatchedArguments::matching(builtin, range, written).and_then(|arguments| {
            arguments.check_kinds()?;
            self.matched_call(&arguments, range)
        });
        lowered.unwrap_or_else(|problem| {
            self.report(problem);
            self.failed_call(written, range)
        })
    }

    /// Lowers a call whose arguments fit its builtin. It emits nothing if it fails.
    fn matched_call(&mut self, arguments: &MatchedArguments, range: TextRange) -> Result<Layout, Problem> {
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
        Ok(Layout::Value)
    }

    /// Pushes the arguments that are values, and returns how many there are.
    fn operands(&mut self, arguments: &MatchedArguments, range: TextRange) -> u8 {
        let mut arity = 0;
        for (parameter, argument) in arguments.given() {
            if !matches!(parameter.takes, Takes::Value | Takes::Size) {
                continue;
            }
            if parameter.takes == Takes::Size
                && let Some(size) = number(argument)
            {
                self.apply(Op::LiteralSize(size.to_bits()), 0, argument.range());
            } else {
                self.value(argument.value(), range);
            }
            arity += 1;
        }
        arity
    }

    fn iterate(&mut self, arguments: &MatchedArguments, range: TextRange) -> Layout {
        let step = |label| ast::Step::cast(arguments.named(label)?.value()?.syntax().clone());
        let times = arguments.named("times").and_then(number).unwrap_or(1.0) as u32;
        let layout = self.expression(arguments.named("from").and_then(ast::Arg::value), range);
        let carry = self.step_slots(&layout);
        self.emit(Instruction::LoopStart { carry, times: Some(times) }, range);
        self.step(&step("with").expect("its kind was checked"), carry, &layout, &layout);
        self.emit(Instruction::StepEnd, range);
        if let Some(test) = step("until") {
            let label =
                arguments.named("until").and_then(ast::Arg::label).map_or(range, |label| label.text_range());
            let carry = self.step_slots(&layout);
            self.emit(Instruction::Until { carry }, label);
            self.step(&test, carry, &layout, &Layout::Value);
        }
        self.emit(Instruction::LoopEnd, range);
        layout
    }

    /// Allocates slots for a step's carry and then its tick, and returns the carry's.
    fn step_slots(&mut self, layout: &Layout) -> Slots {
        let carry = self.allocate(layout.part_count());
        self.allocate(1);
        carry
    }

    /// Lowers a step whose carry has `layout`, and pushes its result in the layout `wanted`.
    fn step(&mut self, step: &ast::Step, carry: Slots, layout: &Layout, wanted: &Layout) {
        self.open_scope(step.range());
        let tick = Slots { first: carry.first.saturating_add(carry.count), count: 1 };
        let mut names = step.params();
        if let Some(name) = names.next() {
            self.declare(&name, LocalKind::Carry, name.text_range(), layout.clone(), carry);
        }
        if let Some(name) = names.next() {
            self.declare(&name, LocalKind::Tick, name.text_range(), Layout::Value, tick);
        }
        match step.value() {
            Some(value) => {
                let range = value.range();
                let found = self.expression(Some(value), range);
                self.convert(&found, wanted, range, Converted::StepResult);
            }
            None => self.statements(step.body(), LocalKind::StepBinding, wanted),
        }
        self.close_scope();
    }

    /// Lowers a step outside any good `iterate`. Its parameters' slots are never filled, so they read as unknown.
    pub(super) fn stray_step(&mut self, step: &ast::Step) -> Layout {
        let carry = self.step_slots(&Layout::Unknown);
        self.step(step, carry, &Layout::Unknown, &Layout::Unknown);
        Layout::Unknown
    }
}
