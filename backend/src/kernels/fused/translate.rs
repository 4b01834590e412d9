//! Finds the runs of instructions that can be fused, and translates each to steps on one strip.

use std::ops::Range;

use lanekeeper_lattice::scalar::Elementwise;
use rustc_hash::{FxHashMap, FxHashSet};

use super::action::Action;
use super::{FusedLoop, FusedStep, Operand};
use crate::kernels::instruction::{Opcode, ReductionStep, TileInstruction, TileOperand, WritableIndex};
use crate::kernels::reduction::Grouping;

/// The processor predicts the jumps of a loop up to about this long.
const MAX_INSTRUCTIONS: usize = 256;

/// The first `destination_count` things that instructions write are destinations, and the others are registers.
pub(in crate::kernels) fn fuse(
    instructions: &[TileInstruction],
    reductions: &[ReductionStep],
    destination_count: usize,
) -> Vec<FusedLoop> {
    let last_readers = last_readers(instructions);
    let is_fusable = |instruction: &TileInstruction| match instruction.opcode {
        Opcode::Map(op) => Action::map(op).is_some(),
        Opcode::Copy | Opcode::Broadcast | Opcode::Shift { .. } => true,
        Opcode::Reduce { reduction } => reductions[reduction].kernel.grouping().is_some(),
        Opcode::Generate { .. } | Opcode::Gather { .. } | Opcode::Reindex { .. } => false,
    };
    let mut loops = Vec::new();
    let mut start = 0;
    while start < instructions.len() {
        let rest = instructions[start..].iter().take(MAX_INSTRUCTIONS);
        let end = start + rest.take_while(|instruction| is_fusable(instruction)).count();
        if end > start {
            let mut translator = Translator::new(start..end);
            for index in start..end {
                let instruction = &instructions[index];
                let is_stored = instruction.out.is_some_and(|out| out < destination_count);
                translator.translate(instruction, reductions, is_stored || last_readers[index] >= end);
            }
            let fused = translator.finish();
            if is_worth_starting(&fused, instructions.len()) {
                loops.push(fused);
            }
        }
        start = end.max(start + 1);
    }
    loops
}

fn is_worth_starting(fused: &FusedLoop, instruction_count: usize) -> bool {
    let replaced = fused.replaces.len();
    if replaced < instruction_count {
        // Among other instructions, the loop starts afresh for each short tile.
        return replaced >= 3;
    }
    // One instruction is a tight loop already, but a pinned sum loads its blocks faster as strips.
    replaced > 1 || fused.is_across_blocks
}

/// For each instruction, returns the index of the last that reads its result, or zero if none does.
fn last_readers(instructions: &[TileInstruction]) -> Vec<usize> {
    let mut last_readers = vec![0; instructions.len()];
    let mut writers = FxHashMap::default();
    for (index, instruction) in instructions.iter().enumerate() {
        for operand in instruction.operands.iter() {
            if let TileOperand::Written(written) = operand
                && let Some(&writer) = writers.get(written)
            {
                last_readers[writer] = index;
            }
        }
        if let Some(out) = instruction.out {
            writers.insert(out, index);
        }
    }
    last_readers
}

struct Translator {
    fused: FusedLoop,
    /// Where the loop keeps the latest value of each register that it has written.
    homes: FxHashMap<WritableIndex, Operand>,
    /// The value that the strip holds after the steps so far.
    held: Option<Operand>,
}

impl Translator {
    fn new(replaces: Range<usize>) -> Self {
        Self {
            fused: FusedLoop { replaces, ..FusedLoop::default() },
            homes: FxHashMap::default(),
            held: None,
        }
    }

    /// A result that `outlives` the loop is stored where the instruction would have put it.
    fn translate(&mut self, instruction: &TileInstruction, reductions: &[ReductionStep], outlives: bool) {
        let operands: Vec<Operand> =
            instruction.operands.iter().map(|&operand| self.operand(operand)).collect();
        let unchanged = match instruction.opcode {
            Opcode::Map(op) => {
                self.map(op, &operands);
                None
            }
            Opcode::Reduce { reduction } => {
                let grouping = reductions[reduction].kernel.grouping().expect("the reduction is fusable");
                return self.sum(reduction, grouping, &operands);
            }
            Opcode::Copy => {
                // The original's register may be used again while the copy is still needed.
                self.load(operands[0]);
                None
            }
            Opcode::Broadcast => Some(operands[0]),
            Opcode::Shift { source, by, .. } => Some(Operand::Rows { source, by }),
            Opcode::Generate { .. } | Opcode::Gather { .. } | Opcode::Reindex { .. } => {
                unreachable!("the instruction is not fusable")
            }
        };
        let out = instruction.out.expect("it writes rows");
        let home = match unchanged {
            // Later steps read a scalar or shifted rows where they lie.
            Some(original) if !outlives => original,
            Some(_) | None => {
                if let Some(original) = unchanged {
                    self.load(original);
                }
                let home = if outlives { Operand::Written(out) } else { Operand::Spill(out) };
                self.emit(Action::Store, &[home]);
                self.held = Some(home);
                home
            }
        };
        self.homes.insert(out, home);
    }

    fn operand(&mut self, operand: TileOperand) -> Operand {
        match operand {
            TileOperand::Rows(source) => Operand::Rows { source, by: 0 },
            TileOperand::Written(index) => self.homes.get(&index).copied().unwrap_or(Operand::Written(index)),
            TileOperand::Scalar(source) => {
                let scalars = &mut self.fused.scalars;
                Operand::Scalar(scalars.iter().position(|&other| other == source).unwrap_or_else(|| {
                    scalars.push(source);
                    scalars.len() - 1
                }))
            }
        }
    }

    fn emit(&mut self, action: Action, read: &[Operand]) {
        let mut operands = [Operand::Unused; 2];
        operands[..read.len()].copy_from_slice(read);
        self.fused.steps.push(FusedStep { action, operands });
    }

    fn load(&mut self, operand: Operand) {
        if self.held != Some(operand) {
            self.emit(Action::Load, &[operand]);
            self.held = Some(operand);
        }
    }

    fn map(&mut self, op: Elementwise, operands: &[Operand]) {
        let action = Action::map(op).expect("the operation is fusable");
        match (operands, action.mirrored()) {
            (&[first, second], _) if first == second && action == Action::Multiply => {
                self.load(first);
                self.emit(Action::Square, &[]);
            }
            (&[first, second], Some(mirrored)) if self.held == Some(second) => self.emit(mirrored, &[first]),
            _ => {
                self.load(operands[0]);
                self.emit(action, &operands[1..]);
            }
        }
        self.held = None;
    }

    /// Two operands are the factors of a summed product.
    fn sum(&mut self, reduction: usize, grouping: Grouping, operands: &[Operand]) {
        if let [terms] = *operands {
            self.load(terms);
        } else {
            self.map(Elementwise::Multiply, operands);
        }
        let index = self.fused.sums.len();
        self.fused.sums.push(reduction);
        let (action, place) = match grouping {
            Grouping::Any => (Action::SumInAnyOrder, Operand::Totals(index)),
            Grouping::LeftToRight => (Action::SumLeftToRight, Operand::Totals(index)),
            Grouping::Tree => {
                self.fused.trees.push(index);
                (Action::SumAsTree, Operand::Subtrees(self.fused.trees.len() - 1))
            }
        };
        self.emit(action, &[place]);
    }

    fn finish(mut self) -> FusedLoop {
        self.drop_unread_spills();
        let fused = &mut self.fused;
        fused.is_across_blocks = fused.steps.iter().any(|step| step.action.needs_blocks());
        for operand in fused.steps.iter().flat_map(|step| step.operands) {
            if matches!(operand, Operand::Rows { .. } | Operand::Written(_))
                && !fused.columns.contains(&operand)
            {
                fused.columns.push(operand);
            }
        }
        self.fused
    }

    /// Every result was spilled, but most are read only by the next step, which finds them in the strip.
    fn drop_unread_spills(&mut self) {
        let mut read_later = FxHashSet::default();
        let mut kept = Vec::new();
        for step in self.fused.steps.drain(..).rev() {
            if step.action != Action::Store {
                read_later.extend(step.operands);
            } else if matches!(step.operands[0], Operand::Spill(_)) && !read_later.remove(&step.operands[0]) {
                continue;
            }
            kept.push(step);
        }
        kept.reverse();
        self.fused.steps = kept;
    }
}

#[cfg(test)]
mod tests {
    use lanekeeper_plan::planner::{Options, Work};

    use super::Action::{self, *};
    use super::fuse;
    use crate::kernels::{CompileOptions, CompiledPass, Lanes};
    use crate::{Control, Job, Request};

    /// Returns the actions of each fused loop in the last pass, where `x` and `w` are stored columns.
    fn fused_actions(result: &str) -> Vec<Vec<Action>> {
        let columns = "x := sort(random(count: 600, stream: 1))\nw := sort(random(count: 600, stream: 2))";
        let text = format!("package p\nfunc main() Column[Float] {{\n{columns}\nreturn {result}\n}}\n");
        let job =
            Job::new(lanekeeper_testing::entry(&text), &Request::default(), &Control::default()).unwrap();
        let plan = job.plan(Options::default()).unwrap();
        let Work::Pass(pass) = &plan.tasks.last().unwrap().work else { panic!("the last task is no pass") };
        let code = CompiledPass::new(
            &plan,
            pass,
            CompileOptions { lanes: Lanes::Scalar, tile: 256, workers: 1, world: 0 },
        );
        let loops = fuse(&code.instructions, &code.reductions, code.destinations.len());
        loops.iter().map(|fused| fused.steps.iter().map(|step| step.action).collect()).collect()
    }

    #[test]
    fn a_chain_stays_in_the_strip_from_the_load_to_the_sum() {
        assert_eq!(
            fused_actions("sum(w * (2 - (x - 1) * (x - 1)), order: blocks)"),
            [[Load, Subtract, Square, SubtractFrom, Multiply, SumLeftToRight]]
        );
    }

    #[test]
    fn only_a_value_that_is_read_again_is_spilled() {
        assert_eq!(
            fused_actions("sum(w * (x - 1) * (x - 1), order: tree)"),
            [[Load, Subtract, Store, Multiply, Multiply, SumAsTree]]
        );
    }

    #[test]
    fn shifted_rows_are_read_where_they_lie() {
        assert_eq!(
            fused_actions("shift(x, by: -1, fill: 0) + shift(x, by: 1, fill: 0)"),
            [[Load, Add, Store]]
        );
    }
}
