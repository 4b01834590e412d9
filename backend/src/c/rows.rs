//! What a fused loop does for each row of a tile.
//!
//! A long row is cut into stages, each a C loop of its own, so that no C function has many variables. A
//! value that a later stage needs waits in a tile of the thread's work area.

use lanekeeper_lattice::operation::Generator;
use lanekeeper_plan::planner::{Pass, Storage, TaskId};
use lanekeeper_plan::program::{Length, Operation, ValueId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::function::Function;
use super::routine::Routine;
use super::sizes::{elementwise, length};

/// This is a power of two, so that a tile is a whole subtree of `fold_tree` and a whole number of blocks.
pub(super) const MAX_TILE_ROWS: usize = 1024;
const MIN_TILE_ROWS: usize = 64;
/// Tiles shrink to keep a thread's work area within this many elements, and so in its cache.
const WORK_ELEMENTS: usize = 32 * 1024;
const MAX_STAGE_ACTIONS: usize = 64;

/// One thing that is done for row `i`.
pub(super) enum Action {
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

pub(super) struct Rows<'a> {
    task: TaskId,
    pass: &'a Pass,
    actions: Vec<Action>,
    /// This gives the stage that computes each step that is held in a C variable.
    stage_of: FxHashMap<ValueId, usize>,
    /// This gives each tile's index in the work area.
    tiles: FxHashMap<ValueId, usize>,
}

impl<'a> Rows<'a> {
    /// Plans a row that fills the tiles of `tiled` and then takes `last_actions`, with the steps that those need.
    pub(super) fn new(
        function: &Function,
        task: TaskId,
        pass: &'a Pass,
        tiled: &[ValueId],
        last_actions: Vec<Action>,
    ) -> Self {
        let mut rows = Self {
            task,
            pass,
            actions: Vec::new(),
            stage_of: FxHashMap::default(),
            tiles: FxHashMap::default(),
        };
        let mut needed: FxHashSet<_> = tiled.iter().copied().collect();
        for action in &last_actions {
            needed.extend(action.operands(function));
        }
        for step in pass.steps.iter().rev() {
            if needed.contains(step) {
                needed.extend(function.program[*step].operands.iter());
            }
        }
        for &step in pass.steps.iter().filter(|step| needed.contains(step)) {
            if function.program[step].length != Length::SCALAR {
                rows.stage_of.insert(step, rows.actions.len() / MAX_STAGE_ACTIONS);
            }
            rows.actions.push(Action::Compute(step));
        }
        for &value in tiled {
            if !rows.has_tile(value) && !rows.stage_of.contains_key(&value) {
                rows.actions.push(Action::Copy(value));
            }
            rows.add_tile(value);
        }
        // These come last because a store may overwrite a column that the others read.
        rows.actions.extend(last_actions);
        for stage in 0..rows.stage_count() {
            for value in rows.earlier_steps(function, stage) {
                rows.add_tile(value);
            }
        }
        rows
    }

    pub(super) fn tile_rows(&self) -> usize {
        let fitting = WORK_ELEMENTS / self.tiles.len().max(1);
        1 << fitting.clamp(MIN_TILE_ROWS, MAX_TILE_ROWS).ilog2()
    }

    /// Returns how many elements of the work area the tiles take.
    pub(super) fn work_elements(&self) -> usize {
        self.tiles.len() * self.tile_rows()
    }

    /// Returns a pointer to the elements of `value` from row `first` on, once the stages have run.
    pub(super) fn elements(&self, function: &Function, value: ValueId) -> String {
        if self.has_tile(value) {
            format!("&work[{}]", self.tile_start(value))
        } else {
            format!("&{}[first]", function.pointer(value))
        }
    }

    pub(super) fn write(&self, function: &Function, routine: &mut Routine) {
        for stage in 0..self.stage_count() {
            let mut lines = vec!["for (size_t i = first; i < first + count; i++) {".to_owned()];
            for value in self.earlier_steps(function, stage) {
                lines.push(format!(
                    "const double {} = {};",
                    function.variable(value),
                    self.tile_element(value)
                ));
            }
            for action in self.stage(stage) {
                self.write_action(function, action, &mut lines);
            }
            lines.push("}".to_owned());
            routine.compound_statement(&lines.join("\n"), lines.len());
        }
    }

    fn write_action(&self, function: &Function, action: &Action, lines: &mut Vec<String>) {
        let copy = |value| format!("{} = {};", self.tile_element(value), function.element(self.pass, value));
        match *action {
            Action::Compute(step) => {
                let expression = self.step_expression(function, step, lines);
                let is_local = self.stage_of.contains_key(&step);
                let declaration = if is_local { "const double " } else { "" };
                lines.push(format!("{declaration}{} = {expression};", function.variable(step)));
                if is_local && self.has_tile(step) {
                    lines.push(copy(step));
                }
            }
            Action::Copy(value) => lines.push(copy(value)),
            Action::Store(step) => {
                if function.plan.slot_of(step).is_some() {
                    lines.push(format!("{}[i] = {};", function.pointer(step), function.variable(step)));
                }
            }
            Action::Consume { ref code, .. } => lines.push(code.clone()),
        }
    }

    /// Returns the expression for a step's element, after adding to `lines` whatever must come before it.
    fn step_expression(&self, function: &Function, step: ValueId, lines: &mut Vec<String>) -> String {
        let operands = function.program[step].operands;
        let element = |index: usize| function.element(self.pass, operands[index]);
        match function.program[step].operation {
            Operation::Map(op) => elementwise(op, &(0..op.arity()).map(element).collect::<Vec<_>>()),
            Operation::Copy => element(0),
            Operation::Generate(Generator::Range) => "(double)(int64_t)i".to_owned(),
            Operation::Generate(Generator::Integers) => "lk_integers(i)".to_owned(),
            Operation::Generate(Generator::Random) => format!("lk_random(i, s->stream{})", step.0),
            Operation::Generate(Generator::Indices | Generator::World) => {
                format!("s->drawn{}_{}[i]", self.task.0, step.0)
            }
            Operation::Shift(_) => format!(
                "lk_shifted({}, {}, i, s->by{}, {})",
                function.pointer(operands[0]),
                length(self.pass.rows),
                step.0,
                function.scalar(operands[1])
            ),
            Operation::Gather => {
                lines.push(format!("double at{} = {};", step.0, element(1)));
                let is_index = format!("lk_is_index(at{}, {})", step.0, function.length_of(operands[0]));
                let gathered = format!("{}[(int64_t)at{}]", function.pointer(operands[0]), step.0);
                if let Some(&fill) = operands.get(2) {
                    return format!("{is_index} ? {gathered} : {}", function.scalar(fill));
                }
                lines.push(format!("if (!{is_index}) return LANE_BAD_INDEX;"));
                gathered
            }
            other => unreachable!("{other:?} gives no element for a row"),
        }
    }

    fn stage_count(&self) -> usize {
        self.actions.len().div_ceil(MAX_STAGE_ACTIONS)
    }

    fn stage(&self, stage: usize) -> &[Action] {
        self.actions.chunks(MAX_STAGE_ACTIONS).nth(stage).unwrap_or_default()
    }

    /// Returns the steps that a stage reads and an earlier stage computes.
    fn earlier_steps(&self, function: &Function, stage: usize) -> Vec<ValueId> {
        let mut steps: Vec<_> =
            self.stage(stage).iter().flat_map(|action| action.operands(function)).collect();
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

impl Action {
    fn operands(&self, function: &Function) -> Vec<ValueId> {
        match self {
            Self::Compute(step) => function.program[*step].operands.to_vec(),
            Self::Copy(value) | Self::Store(value) => vec![*value],
            Self::Consume { operands, .. } => operands.clone(),
        }
    }
}

impl Function<'_> {
    /// Returns the value's element in row `i`.
    pub(super) fn element(&self, pass: &Pass, value: ValueId) -> String {
        match (self.plan.storage(value), self.program[value].length) {
            (Storage::Scalar, _) => self.scalar(value),
            _ if pass.steps.binary_search(&value).is_ok() => self.variable(value),
            (_, rows) if rows == pass.rows => format!("{}[i]", self.pointer(value)),
            // It may turn out to have one element, which spreads. Compilers make a fast copy of the loop for a step of 1.
            (_, rows) => format!("{}[i * ({} != 1)]", self.pointer(value), length(rows)),
        }
    }
}
