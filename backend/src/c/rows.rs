//! What a fused loop does for each row of a tile.
//!
//! The work is cut into stages. Most are plain C loops, with no call and no way out, which compilers vectorise. A
//! step that would prevent that, such as an `exp` or a `gather`, is a stage of its own, in which a kernel of the
//! runtime takes the whole tile. A long loop is cut too, so that no C function has many variables. A value that a
//! later stage needs waits in a tile of the thread's work area.

use lanekeeper_lattice::operation::{Access, Generator, Role};
use lanekeeper_plan::planner::{Pass, TaskId};
use lanekeeper_plan::program::{Length, Operation, ValueId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::elementary::tile_kernel;
use super::emitter::Emitter;
use super::expressions::{elementwise, length, matrix};
use super::routine::Routine;
use super::streams::Streams;

/// This is a power of two, so that a tile is a whole subtree of `fold_tree` and a whole number of blocks. A few
/// tiles fit the first-level cache together.
pub(super) const MAX_TILE_ROWS: usize = 512;
const MIN_TILE_ROWS: usize = 64;
/// Tiles shrink to keep a thread's work area within this many elements, and so in its cache.
const MAX_WORK_ELEMENTS: usize = 32 * 1024;
const MAX_STAGE_ACTIONS: usize = 64;

/// One thing that is done for row `i`.
#[derive(Clone, Copy)]
enum RowAction {
    Compute(ValueId),
    /// Copies an element that no step of the loop holds in a variable to its tile.
    Copy(ValueId),
    /// Writes a step's element to its slot.
    Store(ValueId),
}

enum RowStage {
    Loop(Vec<RowAction>),
    /// A kernel fills this step's tile.
    Kernel(ValueId),
}

/// The work for one tile, cut into stages.
pub(super) struct RowCode<'a> {
    task: TaskId,
    pass: &'a Pass,
    stages: Vec<RowStage>,
    /// This gives the stage that computes each step that is a column.
    stage_of: FxHashMap<ValueId, usize>,
    /// The work area starts with this many tiles that the stages leave alone.
    reserved_tiles: usize,
    /// This gives each tile's index in the work area.
    tiles: FxHashMap<ValueId, usize>,
}

impl<'a> RowCode<'a> {
    /// Plans the stages that fill the tiles of `tiled` and write the steps in `stored` to their slots. Those tiles
    /// follow the reserved ones, in order.
    pub(super) fn new(
        emitter: &Emitter,
        task: TaskId,
        pass: &'a Pass,
        reserved_tiles: usize,
        tiled: &[ValueId],
        stored: &[ValueId],
    ) -> Self {
        let mut code = Self {
            task,
            pass,
            stages: Vec::new(),
            stage_of: FxHashMap::default(),
            reserved_tiles,
            tiles: FxHashMap::default(),
        };
        for &value in tiled {
            code.add_tile(value);
        }
        let mut needed: FxHashSet<_> = tiled.iter().chain(stored).copied().collect();
        for step in pass.steps.iter().rev() {
            if needed.contains(step) {
                needed.extend(emitter.program[*step].operands.iter());
            }
        }
        let mut copied = FxHashSet::default();
        for &step in pass.steps.iter().filter(|step| needed.contains(step)) {
            code.add_step(emitter, step, &mut copied);
        }
        for &value in tiled {
            code.fill_tile(value, &mut copied);
        }
        // These come last because a store may overwrite a column that the others read.
        for &step in stored {
            code.add_action(RowAction::Store(step));
        }
        for stage in 0..code.stages.len() {
            for value in code.earlier_steps(emitter, stage) {
                code.add_tile(value);
            }
        }
        code
    }

    fn add_step(&mut self, emitter: &Emitter, step: ValueId, copied: &mut FxHashSet<ValueId>) {
        let value = &emitter.program[step];
        if has_kernel(value.operation) {
            for (described, operand) in value.described_operands() {
                if described.access == Access::ByRow && !emitter.is_whole_column(self.pass, operand) {
                    self.fill_tile(operand, copied);
                }
            }
            self.add_tile(step);
            self.stages.push(RowStage::Kernel(step));
        }
        // A scalar has to reach the frame, wherever it is computed.
        if !has_kernel(value.operation) || value.length == Length::SCALAR {
            self.add_action(RowAction::Compute(step));
        }
        if value.length != Length::SCALAR {
            self.stage_of.insert(step, self.stages.len() - 1);
        }
    }

    /// Makes the stages so far leave a value in a tile. `copied` holds the values that a loop already copies to theirs.
    fn fill_tile(&mut self, value: ValueId, copied: &mut FxHashSet<ValueId>) {
        self.add_tile(value);
        if !self.stage_of.contains_key(&value) && copied.insert(value) {
            self.add_action(RowAction::Copy(value));
        }
    }

    fn add_action(&mut self, action: RowAction) {
        if let Some(RowStage::Loop(actions)) = self.stages.last_mut()
            && actions.len() < MAX_STAGE_ACTIONS
        {
            actions.push(action);
        } else {
            self.stages.push(RowStage::Loop(vec![action]));
        }
    }

    pub(super) fn tile_rows(&self) -> usize {
        let fitting = MAX_WORK_ELEMENTS / self.tile_count().max(1);
        1 << fitting.clamp(MIN_TILE_ROWS, MAX_TILE_ROWS).ilog2()
    }

    /// Returns how many elements of the work area the tiles take.
    pub(super) fn work_elements(&self) -> usize {
        self.tile_count() * self.tile_rows()
    }

    /// Returns a pointer to the elements of `value` from row `first` on, once the stages have run.
    pub(super) fn elements(&self, emitter: &Emitter, value: ValueId) -> String {
        if self.has_tile(value) {
            format!("&work[{}]", self.tile_start(value))
        } else {
            format!("&{}[first]", emitter.pointer(value))
        }
    }

    pub(super) fn write(&self, emitter: &Emitter, routine: &mut Routine, streams: &mut Streams) {
        for (index, stage) in self.stages.iter().enumerate() {
            match stage {
                RowStage::Loop(actions) => self.write_loop(emitter, index, actions, routine),
                RowStage::Kernel(step) => self.write_kernel(emitter, *step, routine, streams),
            }
        }
    }

    fn write_loop(&self, emitter: &Emitter, stage: usize, actions: &[RowAction], routine: &mut Routine) {
        let mut lines = vec!["LK_EACH_ROW (size_t i = first; i < first + count; i++) {".to_owned()];
        for value in self.earlier_steps(emitter, stage) {
            lines.push(format!("const double {} = {};", emitter.variable(value), self.tile_element(value)));
        }
        for &action in actions {
            self.write_action(emitter, action, &mut lines);
        }
        lines.push("}".to_owned());
        routine.compound_statement(&lines.join("\n"), lines.len());
    }

    fn write_kernel(&self, emitter: &Emitter, step: ValueId, routine: &mut Routine, streams: &mut Streams) {
        let value = &emitter.program[step];
        let out = self.elements(emitter, step);
        if let Operation::Map(op) = value.operation {
            let kernel = tile_kernel(op).expect("any other operation is part of a loop");
            let operands: Vec<_> =
                value.operands.iter().map(|&operand| self.elements(emitter, operand)).collect();
            routine.statement(format!("{kernel}({out}, {}, count);", operands.join(", ")));
            return;
        }
        let column = value.operand(Role::Data);
        let data = emitter.pointer(column);
        if let Operation::Reindex(index) = value.operation {
            let reindexing = emitter.program.reindexings[index as usize];
            let (from, width) = (matrix(&data, reindexing.from), length(reindexing.to.width));
            routine.statement(format!("lk_reindex({out}, {from}, {width}, first, count);"));
            return;
        }
        let indices = self.elements(emitter, value.operand(Role::Index));
        let arguments =
            format!("{out}, {data}, {}, {indices}, count, {}", emitter.length_of(column), streams.take());
        match value.optional_operand(Role::Fill) {
            Some(fill) => {
                routine.statement(format!("lk_tile_gather_or_fill({arguments}, {});", emitter.scalar(fill)))
            }
            None => routine.try_call(&format!("lk_tile_gather({arguments})")),
        }
    }

    fn write_action(&self, emitter: &Emitter, action: RowAction, lines: &mut Vec<String>) {
        let copy = |value| format!("{} = {};", self.tile_element(value), emitter.element(self.pass, value));
        match action {
            RowAction::Compute(step) => {
                let expression = self.step_expression(emitter, step);
                let is_local = self.stage_of.contains_key(&step);
                let declaration = if is_local { "const double " } else { "" };
                lines.push(format!("{declaration}{} = {expression};", emitter.variable(step)));
                if is_local && self.has_tile(step) {
                    lines.push(copy(step));
                }
            }
            RowAction::Copy(value) => lines.push(copy(value)),
            RowAction::Store(step) => {
                if emitter.plan.slot_of(step).is_some() {
                    lines.push(format!("{}[i] = {};", emitter.pointer(step), emitter.variable(step)));
                }
            }
        }
    }

    fn step_expression(&self, emitter: &Emitter, step: ValueId) -> String {
        let value = &emitter.program[step];
        let element = |operand: ValueId| emitter.element(self.pass, operand);
        match value.operation {
            Operation::Map(op) if tile_kernel(op).is_none() => {
                let operands: Vec<_> = value.operands.iter().copied().map(element).collect();
                elementwise(op, &operands)
            }
            Operation::Map(_) | Operation::Reindex(_) | Operation::Gather => self.tile_element(step),
            Operation::Copy => element(value.operand(Role::Data)),
            Operation::Generate(Generator::Range) => "(double)(int64_t)i".to_owned(),
            Operation::Generate(Generator::Integers) => "lk_integers(i)".to_owned(),
            Operation::Generate(Generator::Random) => format!("lk_random(i, s->stream{})", step.0),
            Operation::Generate(Generator::Indices | Generator::World) => {
                format!("s->drawn{}_{}[i]", self.task.0, step.0)
            }
            Operation::Shift(_) => format!(
                "lk_shifted({}, {}, i, s->by{}, {})",
                emitter.pointer(value.operand(Role::Data)),
                length(self.pass.rows),
                step.0,
                emitter.scalar(value.operand(Role::Fill))
            ),
            Operation::Reduce(_)
            | Operation::Extreme(_)
            | Operation::Constant(_)
            | Operation::Column(_)
            | Operation::Input(_)
            | Operation::Size(_)
            | Operation::Carry(..)
            | Operation::Tick(_)
            | Operation::Loop(_)
            | Operation::Last(..)
            | Operation::History(..)
            | Operation::Array(..)
            | Operation::Fault(_) => unreachable!("{:?} gives no element for a row", value.operation),
        }
    }

    /// Returns the steps that a loop reads and an earlier stage computes.
    fn earlier_steps(&self, emitter: &Emitter, stage: usize) -> Vec<ValueId> {
        let RowStage::Loop(actions) = &self.stages[stage] else { return Vec::new() };
        let mut steps: Vec<_> = actions.iter().flat_map(|action| action.operands(emitter)).collect();
        steps.retain(|step| self.stage_of.get(step).is_some_and(|&computed_in| computed_in < stage));
        steps.sort_unstable();
        steps.dedup();
        steps
    }

    fn tile_count(&self) -> usize {
        self.reserved_tiles + self.tiles.len()
    }

    fn has_tile(&self, value: ValueId) -> bool {
        self.tiles.contains_key(&value)
    }

    fn add_tile(&mut self, value: ValueId) {
        let next = self.tile_count();
        self.tiles.entry(value).or_insert(next);
    }

    fn tile_start(&self, value: ValueId) -> usize {
        self.tiles[&value] * self.tile_rows()
    }

    fn tile_element(&self, value: ValueId) -> String {
        format!("work[{} + (i - first)]", self.tile_start(value))
    }
}

/// Whether a kernel computes the operation for a whole tile.
fn has_kernel(operation: Operation) -> bool {
    matches!(operation, Operation::Reindex(_) | Operation::Gather)
        || matches!(operation, Operation::Map(op) if tile_kernel(op).is_some())
}

impl RowAction {
    fn operands(self, emitter: &Emitter) -> Vec<ValueId> {
        match self {
            Self::Compute(step) => emitter.program[step].operands.to_vec(),
            Self::Copy(value) | Self::Store(value) => vec![value],
        }
    }
}
