//! The state that all parts of the emitter write to, and the C expression for each value of the plan.

use lanekeeper_plan::planner::{Pass, Plan, Storage};
use lanekeeper_plan::program::{Input, Operation, Program, Size, ValueId};
use lanekeeper_plan::view::PlanView;

use super::expressions::{length, size};
use super::frame::CallFrame;
use super::interface::Interface;
use super::routine::{Routine, RoutineKind};
use super::text::{in_identifier, number};

const MAX_QUOTED_LINES: usize = 8;
const MAX_QUOTED_CHARACTERS: usize = 100;

pub(super) struct Emitter<'a> {
    pub(super) view: &'a PlanView<'a>,
    pub(super) plan: &'a Plan,
    pub(super) program: &'a Program,
    pub(super) interface: &'a Interface<'a>,
    pub(super) frame: &'a mut CallFrame,
    /// This keeps a plan's functions and arrays apart from those of the file's other plan.
    prefix: &'static str,
    /// This allocates all memory, so that a loop of the program allocates nothing.
    pub(super) prepare: Routine,
    /// This runs the plan's tasks and copies the results out.
    pub(super) run: Routine,
    /// These are the definitions of the functions that `run` calls for each tile.
    pub(super) tile_functions: String,
    /// This is the largest work area that a thread needs in any loop.
    pub(super) work_elements: usize,
    pub(super) uses_threads: bool,
    uses_scratch: bool,
}

impl<'a> Emitter<'a> {
    pub(super) fn new(
        view: &'a PlanView<'a>,
        interface: &'a Interface<'a>,
        frame: &'a mut CallFrame,
        prefix: &'static str,
    ) -> Self {
        Self {
            view,
            plan: view.plan,
            program: &view.plan.program,
            interface,
            frame,
            prefix,
            prepare: Routine::new(format!("lk_{prefix}prepare"), RoutineKind::Frame),
            run: Routine::new(format!("lk_{prefix}run"), RoutineKind::Frame),
            tile_functions: String::new(),
            work_elements: 0,
            uses_threads: false,
            uses_scratch: false,
        }
    }

    /// Starts a function that takes one tile.
    pub(super) fn tile_function(&self, name: &str) -> Routine {
        Routine::new(format!("lk_{}{name}", self.prefix), RoutineKind::Tile)
    }

    /// Allocates a reduction's partial results. In the other plan, the value with this number may have another kernel.
    pub(super) fn allocate_partials(
        &mut self,
        element_type: &str,
        reduction: ValueId,
        count: &str,
    ) -> String {
        self.allocate(element_type, &format!("{}parts{}", self.prefix, reduction.0), count)
    }

    /// Gives the frame a field that points to `count` elements, and returns the expression for it.
    pub(super) fn allocate(&mut self, element_type: &str, name: &str, count: &str) -> String {
        let field = self.frame.field(&format!("{element_type} *"), name);
        self.allocate_into(&field, count, &format!("sizeof({element_type})"));
        field
    }

    pub(super) fn allocate_into(&mut self, pointer: &str, count: &str, element_size: &str) {
        let fails = self.frame.failing_allocation(pointer, count, element_size);
        self.prepare.fail_if(&fails, "LANE_OUT_OF_MEMORY");
    }

    /// Makes the scratch memory hold `count` pieces of `bytes` each, and returns a `char *` to it. Tasks run one at
    /// a time, so all share it.
    pub(super) fn reserve_scratch(&mut self, count: &str, bytes: &str) -> String {
        self.uses_scratch = true;
        let total = self.frame.field("size_t", "scratch_bytes");
        self.prepare.statement(format!("lk_reserve(&{total}, {count}, {bytes});"));
        self.frame.field("char *", "scratch")
    }

    /// This must come after every call of [`Self::reserve_scratch`].
    pub(super) fn allocate_scratch(&mut self) {
        if self.uses_scratch {
            self.allocate_into("s->scratch", "s->scratch_bytes", "1");
        }
    }

    /// Makes each thread's work area hold at least this many elements.
    pub(super) fn reserve_work_area(&mut self, elements: usize) {
        self.work_elements = self.work_elements.max(elements);
    }

    /// Gives a scalar its field in the frame. A column needs none, since it has a slot.
    pub(super) fn declare(&mut self, value: ValueId) {
        if self.is_scalar(value) {
            let name = self.variable_name(value);
            self.frame.field("double", &name);
        }
    }

    pub(super) fn is_scalar(&self, value: ValueId) -> bool {
        self.plan.storage(value) == Storage::Scalar
    }

    pub(super) fn length_of(&self, value: ValueId) -> String {
        length(self.program[value].length)
    }

    /// Returns the variable for a scalar, which is in the frame, or for one row of a column.
    pub(super) fn variable(&self, value: ValueId) -> String {
        let name = self.variable_name(value);
        if self.is_scalar(value) { format!("s->{name}") } else { name }
    }

    fn variable_name(&self, value: ValueId) -> String {
        // The view calls an unnamed value `%1`, and tells apart values of one name by what follows a `'`.
        let name = self.view.name(value);
        if name.starts_with('%') {
            return format!("v{}", value.0);
        }
        let written_name = name.split_once('\'').map_or(name, |(before, _)| before);
        format!("v{}_{}", value.0, in_identifier(written_name))
    }

    fn input(&self, input: Input) -> String {
        format!("s->in_{}", self.interface.input(input).name)
    }

    /// Returns the number in a value that has one element.
    pub(super) fn scalar(&self, value: ValueId) -> String {
        let operation = self.program[value].operation;
        if let Operation::Constant(bits) = operation {
            number(f64::from_bits(bits))
        } else if let Operation::Size(id) = operation {
            size(Size::Unknown(id))
        } else if let Operation::Tick(id) = operation {
            format!("(double)s->tick{}", id.0)
        } else if !self.is_scalar(value) {
            format!("{}[0]", self.pointer(value))
        } else if let Operation::Input(input) = operation {
            self.input(input)
        } else {
            self.variable(value)
        }
    }

    /// Returns a pointer for reading the elements of a value that is not fused.
    pub(super) fn pointer(&self, value: ValueId) -> String {
        let operation = self.program[value].operation;
        let storage = self.plan.storage(value);
        if let Storage::Slot(slot) = storage {
            format!("s->slot{}", slot.0)
        } else if let Operation::Column(index) = operation {
            format!("lk_literal{index}")
        } else if let Operation::Input(input) = operation
            && storage == Storage::Given
        {
            self.input(input)
        } else {
            format!("((const double[]){{{}}})", self.scalar(value))
        }
    }

    /// Returns a pointer for writing the elements of a stored value. A scalar must be declared first.
    pub(super) fn destination(&self, value: ValueId) -> String {
        if self.is_scalar(value) { format!("(&{})", self.variable(value)) } else { self.pointer(value) }
    }

    /// Whether a value is a column in memory with an element for each row of a pass, before that pass runs.
    pub(super) fn is_whole_column(&self, pass: &Pass, value: ValueId) -> bool {
        !self.is_scalar(value)
            && self.program[value].length == pass.rows
            && pass.steps.binary_search(&value).is_err()
    }

    /// Returns the value's element in row `i` of a pass.
    pub(super) fn element(&self, pass: &Pass, value: ValueId) -> String {
        let rows = self.program[value].length;
        if self.is_scalar(value) {
            self.scalar(value)
        } else if pass.steps.binary_search(&value).is_ok() {
            self.variable(value)
        } else if rows == pass.rows {
            format!("{}[i]", self.pointer(value))
        } else {
            // The column may turn out to have one element, which is broadcast. Compilers make a fast copy of
            // the loop for a stride of 1.
            format!("{}[i * ({} != 1)]", self.pointer(value), length(rows))
        }
    }

    /// Quotes the lines of the program that these values are written on, each with its file and number.
    pub(super) fn source_lines(&self, values: &[ValueId]) -> Vec<String> {
        let mut locations: Vec<_> = values.iter().map(|&value| self.view.location(value)).collect();
        locations.sort_by_cached_key(|location| (location.file.path.clone(), location.start().line));
        locations.dedup_by_key(|location| (location.file.path.clone(), location.start().line));
        let mut quoted = Vec::new();
        for location in locations.iter().take(MAX_QUOTED_LINES) {
            let line = location.start().line;
            let contents = &location.file.contents;
            let whole_line = &contents.text()[contents.lines().line_range(line)];
            let text: String = whole_line.trim().chars().take(MAX_QUOTED_CHARACTERS).collect();
            quoted.push(format!("{}:{line}: {text}", location.file_name()));
        }
        if locations.len() > MAX_QUOTED_LINES {
            quoted.push(format!("and {} more lines", locations.len() - MAX_QUOTED_LINES));
        }
        quoted
    }
}
