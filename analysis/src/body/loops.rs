//! Lowers `iterate` and `accumulate`, with their steps.

use lanekeeper_lattice::body::{Instruction, Slots};
use lanekeeper_lattice::signature::Layout;
use lanekeeper_plan::entry::LocalKind;
use lanekeeper_syntax::TextRange;
use lanekeeper_syntax::ast::{self, AstNode};

use super::arguments::{MatchedArguments, number};
use super::lower::Lowering;
use super::records::Converted;
use crate::code::Code;

/// What one of the two parameters of a step stands for.
struct StepParameter {
    kind: LocalKind,
    layout: Layout,
    slots: Slots,
}

impl Lowering<'_> {
    pub(super) fn iterate(&mut self, arguments: &MatchedArguments, range: TextRange) -> Layout {
        let times = arguments.named("times").and_then(number).map(|times| times as u32);
        if times.is_none() {
            self.value(arguments.value("times"), range);
        }
        let layout = self.loop_operand(arguments.value("from"), range);
        let [carry, tick] = self.carry_and_tick(&layout);
        self.emit(Instruction::LoopStart { carry: carry.slots, times }, range);
        self.step(&arguments.step("with").expect("its kind was checked"), [carry, tick], &layout);
        self.emit(Instruction::StepEnd, range);
        if let Some(test) = arguments.step("until") {
            let label =
                arguments.named("until").and_then(ast::Arg::label).map_or(range, |label| label.text_range());
            let [carry, tick] = self.carry_and_tick(&layout);
            self.emit(Instruction::Until { carry: carry.slots }, label);
            self.step(&test, [carry, tick], &Layout::Value);
        }
        self.emit(Instruction::LoopEnd, range);
        layout
    }

    pub(super) fn accumulate(&mut self, arguments: &MatchedArguments, range: TextRange) -> Layout {
        let row_layout = self.loop_operand(arguments.value("x"), range);
        let layout = self.loop_operand(arguments.value("from"), range);
        let [carry, _unnamed_tick] = self.carry_and_tick(&layout);
        let slots = self.allocate(row_layout.part_count());
        let row = StepParameter { kind: LocalKind::Row, layout: row_layout, slots };
        self.emit(Instruction::AccumulateStart { carry: carry.slots, row: row.slots }, range);
        self.step(&arguments.step("with").expect("its kind was checked"), [carry, row], &layout);
        self.emit(Instruction::StepEnd, range);
        self.emit(Instruction::AccumulateEnd, range);
        layout
    }

    /// Pushes a seed, or what an `accumulate` runs over: a value or a record.
    fn loop_operand(&mut self, expr: Option<ast::Expr>, around: TextRange) -> Layout {
        let range = expr.as_ref().map_or(around, AstNode::range);
        let layout = self.expression(expr, around);
        if !layout.is_table() {
            return layout;
        }
        let message =
            "A loop cannot take a table. Give it a record of the fields, as in `{amount: t.amount}`.";
        self.problem(Code::RecordMismatch, range, message);
        self.unknown(range)
    }

    /// Allocates slots for a step's carry and then for its tick.
    fn carry_and_tick(&mut self, layout: &Layout) -> [StepParameter; 2] {
        let slots = self.allocate(layout.part_count());
        let carry = StepParameter { kind: LocalKind::Carry, layout: layout.clone(), slots };
        let tick = StepParameter { kind: LocalKind::Tick, layout: Layout::Value, slots: self.allocate(1) };
        [carry, tick]
    }

    /// Lowers a step, and pushes its result in the layout `wanted`.
    fn step(&mut self, step: &ast::Step, parameters: [StepParameter; 2], wanted: &Layout) {
        self.open_scope(step.range());
        for (name, parameter) in step.params().zip(parameters) {
            self.declare(&name, parameter.kind, name.text_range(), parameter.layout, parameter.slots);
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

    /// Lowers a step outside any good loop. Its parameters' slots are never filled, so they read as unknown.
    pub(super) fn stray_step(&mut self, step: &ast::Step) -> Layout {
        let parameters = self.carry_and_tick(&Layout::Unknown);
        self.step(step, parameters, &Layout::Unknown);
        Layout::Unknown
    }
}
