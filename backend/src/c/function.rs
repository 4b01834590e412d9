//! The body of the emitted function: its memory, its checks, its blocks and its results.

use lanekeeper_base::checksum::Checksum;
use lanekeeper_plan::entry::Location;
use lanekeeper_plan::planner::{CarryValues, Plan, Storage, TaskId, Work};
use lanekeeper_plan::program::{Length, LoopId, Operation, Program, Size, Source, ValueId};
use lanekeeper_plan::view::PlanView;

use super::frame::{Frame, entry_point};
use super::interface::{Interface, Returned};
use super::routine::{Parameters, Routine};
use super::sizes::{elementwise, length, size};
use super::text::{Text, in_identifier, number};

pub(super) struct Function<'a> {
    pub(super) view: &'a PlanView<'a>,
    pub(super) plan: &'a Plan,
    pub(super) program: &'a Program,
    pub(super) interface: &'a Interface<'a>,
    pub(super) frame: Frame,
    /// This checks the sizes and allocates all memory, so that a loop of the program allocates nothing.
    pub(super) prepare: Routine,
    pub(super) run: Routine,
    /// These are the definitions of the functions that `run` calls for each tile.
    pub(super) tile_functions: String,
    /// This is the largest work area that a thread needs in any loop.
    pub(super) work_elements: usize,
    pub(super) uses_threads: bool,
}

impl<'a> Function<'a> {
    pub(super) fn write(view: &'a PlanView<'a>, interface: &'a Interface<'a>) -> String {
        let mut function = Self {
            view,
            plan: view.plan,
            program: &view.plan.program,
            interface,
            frame: Frame::new(interface),
            prepare: Routine::new("lk_prepare".to_owned(), Parameters::Frame),
            run: Routine::new("lk_run".to_owned(), Parameters::Frame),
            tile_functions: String::new(),
            work_elements: 0,
            uses_threads: false,
        };
        function.write_sizes();
        function.write_room_checks();
        for (id, slot) in view.plan.slots.iter().enumerate() {
            function.allocate("double", &format!("slot{id}"), &length(slot.length));
        }
        function.checksums();
        function.block(None);
        function.results();
        function.allocate_work_areas();
        [
            function.literals(),
            function.frame.definition(),
            function.prepare.finish(),
            function.tile_functions,
            function.run.finish(),
            entry_point(interface),
        ]
        .concat()
    }

    /// Gives the frame a field that points to `count` elements, and returns the expression for it.
    pub(super) fn allocate(&mut self, element: &str, name: &str, count: &str) -> String {
        let field = self.frame.field(&format!("{element} *"), name);
        self.allocate_into(&field, count, &format!("sizeof({element})"));
        field
    }

    fn allocate_into(&mut self, pointer: &str, count: &str, element_size: &str) {
        let owner = self.frame.new_owner();
        self.prepare.fail_if(
            &format!("({pointer} = {owner} = lk_allocate({count}, {element_size})) == NULL"),
            "LANE_OUT_OF_MEMORY",
        );
    }

    fn allocate_work_areas(&mut self) {
        if self.tile_functions.is_empty() {
            return;
        }
        let threads = if self.uses_threads { "lk_max_threads()" } else { "1" };
        // `malloc` may give no pointer for an empty block.
        let elements = self.work_elements.max(1);
        self.prepare.statement(format!("s->call.work_elements = {elements};"));
        self.allocate_into("s->call.work", threads, &format!("{elements} * sizeof(double)"));
    }

    /// The variable for a scalar, which is in the frame, or for one row of a column.
    pub(super) fn variable(&self, value: ValueId) -> String {
        let name = self.variable_name(value);
        if self.plan.storage(value) == Storage::Scalar { format!("s->{name}") } else { name }
    }

    fn variable_name(&self, value: ValueId) -> String {
        match self.view.name(value) {
            unnamed if unnamed.starts_with('%') => format!("v{}", value.0),
            name => format!("v{}_{}", value.0, in_identifier(name.split('\'').next().unwrap_or(name))),
        }
    }

    /// The value of something that has one element.
    pub(super) fn scalar(&self, value: ValueId) -> String {
        match (self.program[value].operation, self.plan.storage(value)) {
            (Operation::Constant(bits), _) => number(f64::from_bits(bits)),
            (Operation::Size(id), _) => size(Size::Unknown(id)),
            (Operation::Tick(id), _) => format!("(double)s->tick{}", id.0),
            (Operation::Input(input), Storage::Scalar) => {
                format!("s->in_{}", self.interface.argument(input).name)
            }
            (_, Storage::Scalar) => self.variable(value),
            _ => format!("{}[0]", self.pointer(value)),
        }
    }

    /// The elements of something that is not fused, to be read.
    pub(super) fn pointer(&self, value: ValueId) -> String {
        match (self.program[value].operation, self.plan.storage(value)) {
            (_, Storage::Slot(slot)) => format!("s->slot{}", slot.0),
            (Operation::Column(index), _) => format!("lk_literal{index}"),
            (Operation::Input(input), Storage::Given) => {
                format!("s->in_{}", self.interface.argument(input).name)
            }
            _ => format!("((const double[]){{{}}})", self.scalar(value)),
        }
    }

    /// The elements of something that is stored, to be written. A scalar must be declared first.
    pub(super) fn destination(&self, value: ValueId) -> String {
        if self.plan.storage(value) == Storage::Scalar {
            format!("(&{})", self.variable(value))
        } else {
            self.pointer(value)
        }
    }

    pub(super) fn declare(&mut self, value: ValueId) {
        if self.plan.storage(value) == Storage::Scalar {
            let name = self.variable_name(value);
            self.frame.field("double", &name);
        }
    }

    fn literals(&self) -> String {
        let mut used: Vec<_> = self
            .program
            .values
            .iter()
            .filter_map(
                |value| if let Operation::Column(index) = value.operation { Some(index) } else { None },
            )
            .collect();
        used.sort_unstable();
        used.dedup();
        let mut text = Text::default();
        for index in used {
            text.array(&format!("lk_literal{index}"), &self.program.columns[index as usize]);
            text.line("");
        }
        text.text
    }

    fn write_room_checks(&mut self) {
        let columns: Vec<_> = self.interface.results.iter().filter(|result| !result.is_scalar).collect();
        if columns.is_empty() {
            return;
        }
        let lacks_room = self.frame.field("int", "lacks_room");
        for Returned { name, output, .. } in &columns {
            let length = self.length_of(output.value);
            self.prepare
                .statement(format!("{lacks_room} |= s->out_{name} == NULL || *s->room_{name} < {length};"));
        }
        for Returned { name, output, .. } in &columns {
            let length = self.length_of(output.value);
            self.prepare.statement(format!("*s->room_{name} = {length};"));
        }
        self.prepare.fail_if(&lacks_room, "LANE_OUTPUT_TOO_SMALL");
    }

    fn checksums(&mut self) {
        for (index, blessed) in self.program.blessed.iter().enumerate() {
            let (data, count) = match blessed.source {
                Source::Input(input) => {
                    let name = &self.interface.argument(input).name;
                    (format!("s->in_{name}"), format!("s->len_{name}"))
                }
                Source::Counted(count) => {
                    let count = length(count);
                    let data = self.allocate("double", &format!("blessed{index}"), &count);
                    self.run.statement(format!("lk_cancelling({data}, {count}, LANE_WORLD);"));
                    (data, count)
                }
            };
            let differs = match blessed.checksum {
                Checksum::Fnv(hash) => format!("lk_fnv({data}, {count}) != UINT32_C({hash:#010x})"),
                Checksum::Blake3(hash) => {
                    let words: Vec<_> = hash
                        .as_chunks()
                        .0
                        .iter()
                        .map(|&word| format!("{:#010x}", u32::from_le_bytes(word)))
                        .collect();
                    format!("!lk_blake3_is({data}, {count}, (const uint32_t[]){{{}}})", words.join(", "))
                }
                // The function receives no labels, so it cannot check this form. Its header says so.
                Checksum::Blake3WithLabels(_) => continue,
            };
            self.run.fail_if(&differs, "LANE_BAD_CHECKSUM");
        }
    }

    fn block(&mut self, scope: Option<LoopId>) {
        for &task in self.plan.block(scope).groups.iter().flatten() {
            stacker::maybe_grow(64 << 10, 1 << 20, || self.task(task));
        }
    }

    fn task(&mut self, id: TaskId) {
        match &self.plan[id].work {
            Work::Pass(pass) => return self.pass(id, pass),
            Work::Loop(id) => return self.iterate(*id),
            Work::Scalars(values) => self.run.comment(self.source_lines(values)),
        }
        for &value in &self.plan[id].writes {
            let Operation::Map(op) = self.program[value].operation else {
                unreachable!("a task of scalars is elementwise")
            };
            let operands: Vec<_> =
                self.program[value].operands.iter().map(|&operand| self.scalar(operand)).collect();
            self.declare(value);
            self.run.statement(format!("{} = {};", self.variable(value), elementwise(op, &operands)));
        }
    }

    /// The lines that some values are written on, each with its place.
    pub(super) fn source_lines(&self, values: &[ValueId]) -> Vec<String> {
        const MAX_LINES: usize = 8;
        const WIDEST: usize = 100;
        let mut locations: Vec<_> = values.iter().map(|&value| self.view.location(value)).collect();
        locations.sort_by_cached_key(|location| (location.file.path.clone(), location.start().line));
        locations.dedup_by_key(|location| (location.file.path.clone(), location.start().line));
        let quoted = |location: &Location| {
            let line = location.start().line;
            let text: String = location.file.contents.text()[location.file.contents.lines().line_range(line)]
                .trim()
                .chars()
                .take(WIDEST)
                .collect();
            format!("{}:{line}: {text}", location.file_name())
        };
        let more =
            (locations.len() > MAX_LINES).then(|| format!("and {} more lines", locations.len() - MAX_LINES));
        locations.iter().take(MAX_LINES).map(quoted).chain(more).collect()
    }

    fn copy(&mut self, to: ValueId, from: ValueId) {
        self.run.statement(match self.plan.storage(to) {
            Storage::Scalar => format!("{} = {};", self.variable(to), self.scalar(from)),
            _ => format!(
                "memcpy({}, {}, {} * sizeof(double));",
                self.pointer(to),
                self.pointer(from),
                self.length_of(to)
            ),
        });
    }

    /// Moves each tick's result to where `place` says. Scalars all move at once, since one may feed another.
    fn hand_on(&mut self, id: LoopId, place: impl Fn(&CarryValues) -> Option<ValueId>) {
        let moves: Vec<_> =
            self.plan.carry_values(id).iter().filter_map(|carry| Some((place(carry)?, carry.next))).collect();
        let exchanges = |&(to, from): &(ValueId, ValueId)| {
            self.plan.slot_of(to).is_some() && self.plan.slot_of(from).is_some()
        };
        let (columns, scalars): (Vec<_>, Vec<_>) = moves.into_iter().partition(exchanges);
        for &(to, from) in &scalars {
            let next = self.frame.field("double", &format!("next{}", to.0));
            self.run.statement(format!("{next} = {};", self.scalar(from)));
        }
        for &(to, _) in &scalars {
            self.run.statement(format!("{} = s->next{};", self.scalar(to), to.0));
        }
        for (to, from) in columns {
            self.run.statement(format!("lk_exchange(&{}, &{});", self.pointer(to), self.pointer(from)));
        }
    }

    fn iterate(&mut self, id: LoopId) {
        let of_loop = &self.program[id];
        let carries = self.plan.carry_values(id);
        let tick = self.frame.field("uint32_t", &format!("tick{}", id.0));
        self.run.comment(self.source_lines(&[of_loop.value]));
        carries
            .iter()
            .flat_map(|carry| [carry.current, carry.last])
            .flatten()
            .for_each(|value| self.declare(value));
        for carry in carries {
            match carry.current {
                Some(current) => self.copy(current, carry.seed),
                None => self.run.statement(format!("(void){};", self.scalar(carry.seed))),
            }
        }
        if let Some(stopped) = of_loop.stopped {
            self.run.control(format!("if ({} != 0.0) {{", self.scalar(stopped)));
            carries
                .iter()
                .filter_map(|carry| Some((carry.last?, carry.seed)))
                .for_each(|(last, seed)| self.copy(last, seed));
        }
        let otherwise = if of_loop.stopped.is_some() { "} else " } else { "" };
        self.run.control(format!("{otherwise}for ({tick} = {};; {tick}++) {{", of_loop.ticks.start));
        if of_loop.fault.is_some() {
            self.run.fail_if(&format!("{tick} == {}", of_loop.ticks.start), "LANE_BAD_LENGTH");
        }
        self.block(Some(id));
        let until =
            of_loop.until.map_or_else(String::new, |test| format!(" || {} != 0.0", self.scalar(test)));
        self.run.control(format!("if ({tick} == {}{until}) {{", of_loop.ticks.end - 1));
        self.hand_on(id, |carry| carry.last);
        self.run.control("break;");
        self.run.control("}");
        if of_loop.ticks.len() > 1 {
            self.hand_on(id, |carry| carry.current);
        } else {
            // With no later tick, what only feeds a carry is otherwise unused.
            for carry in carries.iter().filter(|carry| carry.last.is_none()) {
                self.run.statement(format!("(void){};", self.scalar(carry.next)));
            }
        }
        self.run.control("}");
    }

    fn results(&mut self) {
        for result in &self.interface.results {
            let value = result.output.value;
            let count = if result.is_scalar { length(Length::SCALAR) } else { self.length_of(value) };
            self.run.statement(format!(
                "lk_deliver(s->out_{}, {}, {count});",
                result.name,
                self.pointer(value)
            ));
        }
    }
}
