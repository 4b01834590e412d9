//! The body of the emitted function: its memory, its checks, its blocks and its results.

use lanekeeper_analysis::plan::{CarryValues, Plan, PlanView, Storage, TaskId, Work};
use lanekeeper_analysis::program::{Length, LoopId, Operation, Program, Size, Source, ValueId};
use lanekeeper_analysis::{Checksum, Location};

use super::interface::Interface;
use super::sizes::{elementwise, length, size};
use super::text::{Text, in_identifier, number};

pub(super) struct Function<'a> {
    pub(super) view: &'a PlanView<'a>,
    pub(super) plan: &'a Plan,
    pub(super) program: &'a Program,
    pub(super) interface: &'a Interface<'a>,
    pub(super) text: Text,
    /// All memory is allocated before any kernel runs, so that a loop of the program allocates nothing.
    allocations: Text,
    allocated: usize,
}

impl<'a> Function<'a> {
    pub(super) fn write(view: &'a PlanView<'a>, interface: &'a Interface<'a>) -> Result<String, String> {
        let (plan, program) = (view.plan, &view.plan.program);
        let mut function = Self {
            view,
            plan,
            program,
            interface,
            text: Text::indented(),
            allocations: Text::indented(),
            allocated: 0,
        };
        for (id, slot) in plan.slots.iter().enumerate() {
            function.allocate("double", &format!("slot{id}"), &length(slot.length));
        }
        function.checksums();
        function.block(None)?;
        function.results();

        let mut start = Text::indented();
        start.line("if (!lk_arithmetic_is_strict()) return LANE_UNSAFE_ARITHMETIC;");
        function.write_sizes(&mut start);
        function.write_room_checks(&mut start);
        start.line("");
        start.line("int status = LANE_OK;");
        start.line(format!("void *memory[{}] = {{NULL}};", function.allocated.max(1)));
        function.allocations.line("if (status != LANE_OK) goto done;");
        let end = "\ndone:\n    for (size_t k = 0; k < sizeof memory / sizeof memory[0]; k++) free(memory[k]);\n    return status;\n}\n";
        Ok([
            &function.literals(),
            &interface.declaration(),
            " {\n",
            &start.text,
            &function.allocations.text,
            &function.text.text,
            end,
        ]
        .concat())
    }

    pub(super) fn allocate(&mut self, element: &str, name: &str, count: &str) {
        let line = format!(
            "{element} *{name} = lk_allocate(&memory[{}], {count}, sizeof({element}), &status);",
            self.allocated
        );
        self.allocations.line(line);
        self.allocated += 1;
    }

    /// The variable for a scalar, or for one row of a column.
    pub(super) fn variable(&self, value: ValueId) -> String {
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
            (Operation::Tick(id), _) => format!("(double)tick{}", id.0),
            (Operation::Input(input), Storage::Scalar) => {
                format!("in_{}", self.interface.argument(input).name)
            }
            (_, Storage::Scalar) => self.variable(value),
            _ => format!("{}[0]", self.pointer(value)),
        }
    }

    /// The elements of something that is not fused, to be read.
    pub(super) fn pointer(&self, value: ValueId) -> String {
        match (self.program[value].operation, self.plan.storage(value)) {
            (_, Storage::Slot(slot)) => format!("slot{}", slot.0),
            (Operation::Column(index), _) => format!("lk_literal{index}"),
            (Operation::Input(input), Storage::Given) => {
                format!("in_{}", self.interface.argument(input).name)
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
            self.text.line(format!("double {} = 0.0;", self.variable(value)));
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
            text.line(format!("static const double lk_literal{index}[] = {{"));
            for row in self.program.columns[index as usize].chunks(8) {
                text.line(row.iter().map(|&element| format!("{element:?},")).collect::<Vec<_>>().join(" "));
            }
            text.line("};\n");
        }
        text.text
    }

    fn write_room_checks(&self, text: &mut Text) {
        let columns = || {
            self.interface
                .results
                .iter()
                .filter(|result| !result.is_scalar)
                .map(|result| (&result.name, self.length_of(result.output.value)))
        };
        let enough: Vec<_> = columns()
            .map(|(name, length)| format!("out_{name} != NULL && *room_{name} >= {length}"))
            .collect();
        if !enough.is_empty() {
            text.line(format!("const int has_room = {};", enough.join(" && ")));
            columns().for_each(|(name, length)| text.line(format!("*room_{name} = {length};")));
            text.line("if (!has_room) return LANE_OUTPUT_TOO_SMALL;");
        }
    }

    fn checksums(&mut self) {
        for (index, blessed) in self.program.blessed.iter().enumerate() {
            let (data, count) = match blessed.source {
                Source::Input(input) => {
                    let name = &self.interface.argument(input).name;
                    (format!("in_{name}"), format!("len_{name}"))
                }
                Source::Counted(count) => {
                    let (data, count) = (format!("blessed{index}"), length(count));
                    self.allocate("double", &data, &count);
                    self.text.line(format!("lk_cancelling({data}, {count}, LANE_WORLD);"));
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
                Checksum::Blake3WithLabels(_) => {
                    self.text.line(format!("(void){data};"));
                    continue;
                }
            };
            self.text.fail_if(&differs, "LANE_BAD_CHECKSUM");
        }
    }

    fn block(&mut self, scope: Option<LoopId>) -> Result<(), String> {
        for &task in self.plan.block(scope).groups.iter().flatten() {
            self.text.line("");
            stacker::maybe_grow(64 << 10, 1 << 20, || self.task(task))?;
        }
        Ok(())
    }

    fn task(&mut self, id: TaskId) -> Result<(), String> {
        match &self.plan[id].work {
            Work::Pass(pass) => return self.pass(id, pass),
            Work::Loop(id) => return self.iterate(*id),
            Work::Scalars(values) => self.text.comment(&self.source_lines(values)),
        }
        for &value in &self.plan[id].writes {
            let Operation::Map(op) = self.program[value].operation else {
                unreachable!("a task of scalars is elementwise")
            };
            let operands: Vec<_> =
                self.program[value].operands.iter().map(|&operand| self.scalar(operand)).collect();
            self.text.line(format!(
                "const double {} = {};",
                self.variable(value),
                elementwise(op, &operands)
            ));
        }
        Ok(())
    }

    /// The lines that some values are written on, each with its place.
    pub(super) fn source_lines(&self, values: &[ValueId]) -> Vec<String> {
        const MOST_LINES: usize = 8;
        const WIDEST: usize = 100;
        let mut locations: Vec<_> = values.iter().map(|&value| self.view.location(value)).collect();
        locations.sort_by_cached_key(|location| (location.path.clone(), location.start().line));
        locations.dedup_by_key(|location| (location.span.file, location.start().line));
        let quoted = |location: &Location| {
            let line = location.start().line;
            let text: String = location.parse.text()[location.parse.lines().line_range(line)]
                .trim()
                .chars()
                .take(WIDEST)
                .collect();
            format!("{}:{line}: {text}", location.file_name())
        };
        let more = (locations.len() > MOST_LINES)
            .then(|| format!("and {} more lines", locations.len() - MOST_LINES));
        locations.iter().take(MOST_LINES).map(quoted).chain(more).collect()
    }

    fn copy(&mut self, to: ValueId, from: ValueId) {
        self.text.line(match self.plan.storage(to) {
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
        scalars.iter().for_each(|&(to, from)| {
            self.text.line(format!("const double next{} = {};", to.0, self.scalar(from)))
        });
        scalars.iter().for_each(|&(to, _)| self.text.line(format!("{} = next{};", self.scalar(to), to.0)));
        columns.iter().for_each(|&(to, from)| {
            self.text.line(format!("lk_exchange(&{}, &{});", self.pointer(to), self.pointer(from)))
        });
    }

    fn iterate(&mut self, id: LoopId) -> Result<(), String> {
        let (of_loop, carries, tick) =
            (&self.program[id], self.plan.carry_values(id), format!("tick{}", id.0));
        self.text.comment(&self.source_lines(&[of_loop.value]));
        carries
            .iter()
            .flat_map(|carry| [carry.current, carry.last])
            .flatten()
            .for_each(|value| self.declare(value));
        for carry in carries {
            match carry.current {
                Some(current) => self.copy(current, carry.seed),
                None => self.text.line(format!("(void){};", self.scalar(carry.seed))),
            }
        }
        if let Some(stopped) = of_loop.stopped {
            self.text.line(format!("if ({} != 0.0) {{", self.scalar(stopped)));
            carries
                .iter()
                .filter_map(|carry| Some((carry.last?, carry.seed)))
                .for_each(|(last, seed)| self.copy(last, seed));
        }
        let otherwise = if of_loop.stopped.is_some() { "} else " } else { "" };
        self.text.line(format!("{otherwise}for (uint32_t {tick} = {};; {tick}++) {{", of_loop.ticks.start));
        if of_loop.fault.is_some() {
            self.text.fail_if(&format!("{tick} == {}", of_loop.ticks.start), "LANE_BAD_LENGTH");
        }
        self.block(Some(id))?;
        let until =
            of_loop.until.map_or_else(String::new, |test| format!(" || {} != 0.0", self.scalar(test)));
        self.text.line("");
        self.text.line(format!("if ({tick} == {}{until}) {{", of_loop.ticks.end - 1));
        self.hand_on(id, |carry| carry.last);
        self.text.line("break;");
        self.text.line("}");
        if of_loop.ticks.len() > 1 {
            self.hand_on(id, |carry| carry.current);
        } else {
            // With no later tick, what only feeds a carry is otherwise unused.
            for carry in carries.iter().filter(|carry| carry.last.is_none()) {
                self.text.line(format!("(void){};", self.scalar(carry.next)));
            }
        }
        self.text.line("}");
        Ok(())
    }

    fn results(&mut self) {
        self.text.line("");
        for result in &self.interface.results {
            let value = result.output.value;
            let count = if result.is_scalar { length(Length::SCALAR) } else { self.length_of(value) };
            self.text.line(format!("lk_deliver(out_{}, {}, {count});", result.name, self.pointer(value)));
        }
    }
}
