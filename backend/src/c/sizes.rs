//! Works out and checks every length before any kernel runs.

use lanekeeper_lattice::Family;
use lanekeeper_lattice::scalar::Elementwise;
use lanekeeper_plan::planner::Work;
use lanekeeper_plan::program::{Formula, Length, Operation, Size, SizeId, Source, ValueId};
use rustc_hash::FxHashSet;

use super::function::Function;
use super::text::number;

pub(super) fn length(length: Length) -> String {
    match length {
        Length::Known(length) => length.to_string(),
        Length::Unknown(id) => format!("s->n{}", id.0),
    }
}

pub(super) fn size(size: Size) -> String {
    match size {
        Size::Known(bits) => number(f64::from_bits(bits)),
        Size::Unknown(id) => format!("s->size{}", id.0),
    }
}

pub(super) fn elementwise(op: Elementwise, operands: &[String]) -> String {
    match (op, operands) {
        (Elementwise::Negate, [a]) => format!("-{a}"),
        // A compiler warns of a value that is compared with itself, though that is how NaN is found.
        (_, [a, b]) if op.is_comparison() && a == b => match op {
            Elementwise::Less | Elementwise::Greater => format!("((void){a}, 0.0)"),
            _ => format!(
                "isnan({a}) ? {}",
                if op == Elementwise::NotEqual { "1.0 : 0.0" } else { "0.0 : 1.0" }
            ),
        },
        (_, [a, b]) if op.is_comparison() => format!("{a} {} {b} ? 1.0 : 0.0", op.name()),
        (_, [a, b]) if op.is_operator() => format!("{a} {} {b}", op.name()),
        (Elementwise::Choose, [when, then, otherwise]) => format!("{when} != 0.0 ? {then} : {otherwise}"),
        _ if op.is_elementary() => format!("lk_{}({})", op.name(), operands.join(", ")),
        _ => {
            let function = match op {
                Elementwise::Abs => "fabs",
                Elementwise::Round => "rint",
                Elementwise::Mod => "fmod",
                Elementwise::Min => "lk_min",
                Elementwise::Max => "lk_max",
                _ => op.name(),
            };
            format!("{function}({})", operands.join(", "))
        }
    }
}

impl Function<'_> {
    pub(super) fn length_of(&self, value: ValueId) -> String {
        length(self.program[value].length)
    }

    /// For each formula, whether it is needed at all, and whether as a length.
    fn needed_formulas(&self) -> Vec<(bool, bool)> {
        let program = self.program;
        let mut needed = vec![(false, false); program.formulas.len()];
        let rows = self
            .plan
            .tasks
            .iter()
            .filter_map(|task| if let Work::Pass(pass) = &task.work { Some(pass.rows) } else { None });
        let counts = program.blessed.iter().filter_map(|blessed| {
            if let Source::Counted(count) = blessed.source { Some(count) } else { None }
        });
        for length in program.values.iter().map(|value| value.length).chain(rows).chain(counts) {
            if let Length::Unknown(id) = length {
                needed[id.index()] = (true, true);
            }
        }
        for value in &program.values {
            if let Operation::Size(id) | Operation::Shift(Size::Unknown(id)) = value.operation {
                needed[id.index()].0 = true;
            }
        }
        for index in (0..needed.len()).rev() {
            let operands: Vec<SizeId> = match program.formulas[index] {
                _ if !needed[index].0 => continue,
                Formula::Count(id) => vec![id],
                Formula::Join(first, second) => vec![first, second],
                Formula::Map(_, sizes) => sizes
                    .iter()
                    .filter_map(|size| if let Size::Unknown(id) = size { Some(*id) } else { None })
                    .collect(),
                _ => continue,
            };
            operands.iter().for_each(|id| needed[id.index()].0 = true);
        }
        needed
    }

    pub(super) fn write_sizes(&mut self) {
        for argument in &self.interface.arguments {
            let name = &argument.name;
            if !argument.is_scalar {
                self.refuse_if(&format!("s->in_{name} == NULL || s->len_{name} == 0"));
            }
            if argument.has_groups {
                self.refuse_if(&format!("s->groups_{name} == 0"));
            }
        }
        for (id, (is_needed, is_length)) in self.needed_formulas().into_iter().enumerate() {
            if !is_needed {
                continue;
            }
            let value = self.checked_formula(&self.program.formulas[id]);
            let size = self.frame.field("double", &format!("size{id}"));
            self.prepare.statement(format!("{size} = {value};"));
            if is_length {
                let length = self.frame.field("size_t", &format!("n{id}"));
                self.prepare.statement(format!("{length} = (size_t){size};"));
            }
        }
        let mut seen = FxHashSet::default();
        for broken in self.assumptions() {
            if seen.insert(broken.clone()) {
                self.refuse_if(&broken);
            }
        }
    }

    fn refuse_if(&mut self, condition: &str) {
        self.prepare.fail_if(condition, "LANE_BAD_LENGTH");
    }

    /// Writes the checks that a formula makes, and returns the expression for its value.
    fn checked_formula(&mut self, formula: &Formula) -> String {
        let interface = self.interface;
        let name = |input| &interface.argument(input).name;
        match *formula {
            Formula::LengthOf(input) => format!("(double)s->len_{}", name(input)),
            Formula::GroupsOf(input) => format!("(double)s->groups_{}", name(input)),
            Formula::Argument(input) if interface.argument(input).is_scalar => {
                format!("s->in_{}", name(input))
            }
            Formula::Argument(input) => {
                self.refuse_if(&format!("s->len_{} != 1", name(input)));
                format!("s->in_{}[0]", name(input))
            }
            Formula::Map(op, sizes) => elementwise(op, &sizes.iter().copied().map(size).collect::<Vec<_>>()),
            Formula::Count(id) => {
                let count = size(Size::Unknown(id));
                self.refuse_if(&format!("!lk_is_whole({count}) || {count} < 1.0 || {count} > 0x1p53"));
                count
            }
            Formula::Join(first, second) => {
                let a = size(Size::Unknown(first));
                let b = size(Size::Unknown(second));
                self.refuse_if(&format!("{a} != {b} && {a} != 1.0 && {b} != 1.0"));
                format!("{a} > {b} ? {a} : {b}")
            }
        }
    }

    /// What the plan took on trust about lengths that it did not know, each as the condition that breaks it.
    fn assumptions(&self) -> Vec<String> {
        let program = self.program;
        let mut broken = Vec::new();
        let differs = |value: ValueId, wanted: Length| {
            (program[value].length != wanted)
                .then(|| format!("{} != {}", self.length_of(value), length(wanted)))
        };
        // A formula for a join checks itself, but a known length has none.
        let spreads = |value: ValueId, rows: Length| match (program[value].length, rows) {
            (Length::Unknown(_), Length::Known(rows)) => {
                Some(format!("{0} != {rows} && {0} != 1", self.length_of(value)))
            }
            _ => None,
        };
        for value in &program.values {
            let scalar = |index: usize| {
                value.operands.get(index).and_then(|&operand| differs(operand, Length::SCALAR))
            };
            match value.operation {
                Operation::Map(_) => {
                    broken.extend(value.operands.iter().filter_map(|&operand| spreads(operand, value.length)))
                }
                Operation::Reduce(kernel) if kernel.family() == Family::Keyed => {
                    let longer = |at: usize| {
                        Some(program[value.operands[at]].length).filter(|&rows| rows != Length::SCALAR)
                    };
                    broken.extend(
                        [(0, 1), (1, 0)]
                            .into_iter()
                            .filter_map(|(at, other)| spreads(value.operands[at], longer(other)?)),
                    );
                }
                Operation::Generate(_) => broken.extend(scalar(0)),
                Operation::Gather => broken.extend(scalar(2)),
                Operation::Shift(by) => broken.extend(
                    scalar(1)
                        .into_iter()
                        .chain(by.value().is_none().then(|| format!("!lk_is_whole({})", size(by)))),
                ),
                Operation::Loop(id) => {
                    let of_loop = &program[id];
                    broken.extend(
                        of_loop
                            .until
                            .into_iter()
                            .chain(of_loop.stopped)
                            .filter_map(|test| differs(test, Length::SCALAR)),
                    );
                    let settled = of_loop.carries.iter().filter(|_| of_loop.ticks.end > 1);
                    broken
                        .extend(settled.filter_map(|carry| differs(carry.next, program[carry.seed].length)));
                }
                _ => {}
            }
        }
        broken
    }
}
