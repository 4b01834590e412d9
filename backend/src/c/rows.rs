//! What a fused loop does for each row of a tile.
//!
//! A long row is cut into stages, each a C loop of its own, so that no C function has many variables. A
//! value that a later stage needs waits in a tile of the thread's work area.

use lanekeeper_lattice::operation::{Generator, Role};
use lanekeeper_plan::planner::{Pass, TaskId};
use lanekeeper_plan::program::{Length, Operation, ValueId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::emitter::Emitter;
use super::expressions::{elementwise, length, matrix};
use super::routine::Routine;

/// This is a power of two, so that a tile is a whole subtree of `fold_tree` and a whole number of blocks.
pub(super) const MAX_TILE_ROWS: usize = 1024;
const MIN_TILE_ROWS: usize = 64;
/// Tiles shrink to keep a thread's work area within this many elements, and so in its cache.
const MAX_WORK_ELEMENTS: usize = 32 * 1024;
const MAX_STAGE_ACTIONS: usize = 64;

/// One thing that is done for row `i`.
pub(super) enum RowAction {
    Compute(ValueId),
    /// Copies an element that no step of the loop holds in a variable to its tile.
    Copy(ValueId),
    /// Writes a step's element to its slot.
    Store(ValueId),
    /// Runs `code`, which reads the elements of `operands`.
    Consume {
        operands: Vec<ValueId>,
        code: String,
    },
}

/// The actions for one row, cut into stages.
pub(super) struct RowCode<'a> {
    task: TaskId,
    pass: &'a Pass,
    actions: Vec<RowAction>,
    /// This gives the stage that computes each step that is held in a C variable.
    stage_of: FxHashMap<ValueId, usize>,
    /// This gives each tile's index in the work area.
    tiles: FxHashMap<ValueId, usize>,
}

impl<'a> RowCode<'a> {
    /// Plans a row that fills the tiles of `tiled` and then takes `last_actions`, with the steps that those need.
    pub(super) fn new(
        emitter: &Emitter,
        task: TaskId,
        pass: &'a Pass,
        tiled: &[ValueId],
        last_actions: Vec<RowAction>,
    ) -> Self {
        let mut code = Self {
            task,
            pass,
            actions: Vec::new(),
            stage_of: FxHashMap::default(),
            tiles: FxHashMap::default(),
        };
        let mut needed: FxHashSet<_> = tiled.iter().copied().collect();
        for action in &last_actions {
            needed.extend(action.operands(emitter));
        }
        for step in pass.steps.iter().rev() {
            if needed.contains(step) {
                needed.extend(emitter.program[*step].operands.iter());
            }
        }
        for &step in pass.steps.iter().filter(|step| needed.contains(step)) {
            if emitter.program[step].length != Length::SCALAR {
                code.stage_of.insert(step, code.actions.len() / MAX_STAGE_ACTIONS);
            }
            if is_reindexing(emitter, step) {
                code.add_tile(step);
            }
            code.actions.push(RowAction::Compute(step));
        }
        for &value in tiled {
            if !code.has_tile(value) && !code.stage_of.contains_key(&value) {
                code.actions.push(RowAction::Copy(value));
            }
            code.add_tile(value);
        }
        // These come last because a store may overwrite a column that the others read.
        code.actions.extend(last_actions);
        for stage in 0..code.stage_count() {
            for value in code.earlier_steps(emitter, stage) {
                code.add_tile(value);
            }
        }
        code
    }

    pub(super) fn tile_rows(&self) -> usize {
        let fitting = MAX_WORK_ELEMENTS / self.tiles.len().max(1);
        1 << fitting.clamp(MIN_TILE_ROWS, MAX_TILE_ROWS).ilog2()
    }

    /// Returns how many elements of the work area the tiles take.
    pub(super) fn work_elements(&self) -> usize {
        self.tiles.len() * self.tile_rows()
    }

    /// Returns a pointer to the elements of `value` from row `first` on, once the stages have run.
    pub(super) fn elements(&self, emitter: &Emitter, value: ValueId) -> String {
        if self.has_tile(value) {
            format!("&work[{}]", self.tile_start(value))
        } else {
            format!("&{}[first]", emitter.pointer(value))
        }
    }

    pub(super) fn write(&self, emitter: &Emitter, routine: &mut Routine) {
        self.write_reindexings(emitter, routine);
        for stage in 0..self.stage_count() {
            let mut lines = vec!["for (size_t i = first; i < first + count; i++) {".to_owned()];
            for value in self.earlier_steps(emitter, stage) {
                lines.push(format!(
                    "const double {} = {};",
                    emitter.variable(value),
                    self.tile_element(value)
                ));
            }
            for action in self.stage(stage) {
                self.write_action(emitter, action, &mut lines);
            }
            lines.push("}".to_owned());
            routine.compound_statement(&lines.join("\n"), lines.len());
        }
    }

    /// A reindexing fills its tile before the stages run. They then divide no index, and so can be vectorised.
    fn write_reindexings(&self, emitter: &Emitter, routine: &mut Routine) {
        for action in &self.actions {
            if let RowAction::Compute(step) = *action
                && let Operation::Reindex(index) = emitter.program[step].operation
            {
                let reindexing = emitter.program.reindexings[index as usize];
                let data = emitter.pointer(emitter.program[step].operand(Role::Data));
                routine.statement(format!(
                    "lk_reindex({}, {}, {}, first, count);",
                    self.elements(emitter, step),
                    matrix(&data, reindexing.from),
                    length(reindexing.to.width)
                ));
            }
        }
    }

    fn write_action(&self, emitter: &Emitter, action: &RowAction, lines: &mut Vec<String>) {
        let copy = |value| format!("{} = {};", self.tile_element(value), emitter.element(self.pass, value));
        match *action {
            RowAction::Compute(step) => {
                let expression = self.step_expression(emitter, step, lines);
                let is_local = self.stage_of.contains_key(&step);
                let declaration = if is_local { "const double " } else { "" };
                lines.push(format!("{declaration}{} = {expression};", emitter.variable(step)));
                if is_local && self.has_tile(step) && !is_reindexing(emitter, step) {
                    lines.push(copy(step));
                }
            }
            RowAction::Copy(value) => lines.push(copy(value)),
            RowAction::Store(step) => {
                if emitter.plan.slot_of(step).is_some() {
                    lines.push(format!("{}[i] = {};", emitter.pointer(step), emitter.variable(step)));
                }
            }
            RowAction::Consume { ref code, .. } => lines.push(code.clone()),
        }
    }

    /// Returns the expression for a step's element, after adding to `lines` whatever must come before it.
    fn step_expression(&self, emitter: &Emitter, step: ValueId, lines: &mut Vec<String>) -> String {
        let value = &emitter.program[step];
        let element = |operand: ValueId| emitter.element(self.pass, operand);
        match value.operation {
            Operation::Map(op) => {
                let operands: Vec<_> = value.operands.iter().copied().map(element).collect();
                elementwise(op, &operands)
            }
            Operation::Reindex(_) => self.tile_element(step),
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
            Operation::Gather => {
                let column = value.operand(Role::Data);
                let index = format!("at{}", step.0);
                lines.push(format!("double {index} = {};", element(value.operand(Role::Index))));
                let is_index = format!("lk_is_index({index}, {})", emitter.length_of(column));
                let gathered = format!("{}[(int64_t){index}]", emitter.pointer(column));
                if let Some(fill) = value.optional_operand(Role::Fill) {
                    return format!("{is_index} ? {gathered} : {}", emitter.scalar(fill));
                }
                lines.push(format!("if (!{is_index}) return LANE_BAD_INDEX;"));
                gathered
            }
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

    fn stage_count(&self) -> usize {
        self.actions.len().div_ceil(MAX_STAGE_ACTIONS)
    }

    fn stage(&self, stage: usize) -> &[RowAction] {
        self.actions.chunks(MAX_STAGE_ACTIONS).nth(stage).unwrap_or_default()
    }

    /// Returns the steps that a stage reads and an earlier stage computes.
    fn earlier_steps(&self, emitter: &Emitter, stage: usize) -> Vec<ValueId> {
        let mut steps: Vec<_> =
            self.stage(stage).iter().flat_map(|action| action.operands(emitter)).collect();
        steps.retain(|step| self.stage_of.get(step).is_some_and(|&computed_in| computed_in < stage));
        steps.sort_unstable();
        steps.dedup();
        steps
    }

    fn has_tile(&self, value: ValueId) -> bool {
        self.tiles.contains_key(&value)
    }

    fn add_tile(&mut self, value: ValueId) {
        let next = self.tiles.len();
        self.tiles.entry(value).or_insert(next);
    }

    fn tile_start(&self, value: ValueId) -> usize {
        self.tiles[&value] * self.tile_rows()
    }

    fn tile_element(&self, value: ValueId) -> String {
        format!("work[{} + (i - first)]", self.tile_start(value))
    }
}

fn is_reindexing(emitter: &Emitter, step: ValueId) -> bool {
    matches!(emitter.program[step].operation, Operation::Reindex(_))
}

impl RowAction {
    fn operands(&self, emitter: &Emitter) -> Vec<ValueId> {
        match self {
            Self::Compute(step) => emitter.program[*step].operands.to_vec(),
            Self::Copy(value) | Self::Store(value) => vec![*value],
            Self::Consume { operands, .. } => operands.clone(),
        }
    }
}
