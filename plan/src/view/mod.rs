//! A plan as people and tools read it. This file names its values, and writes each step as a line of code.

mod json;
mod tape;
mod text;

use lanekeeper_base::number::show;
use lanekeeper_base::spelling::shorten;
use lanekeeper_lattice::Family;
use lanekeeper_lattice::operation::{Generator, Op};
use lanekeeper_lattice::scalar::Elementwise;
use rustc_hash::FxHashMap;

use crate::entry::{Entry, Location};
use crate::planner::{Pass, Plan, Storage};
use crate::program::{Formula, Input, Length, Operation, Size, SizeId, ValueId};

/// A plan beside the source that it came from.
pub struct PlanView<'a> {
    pub entry: &'a Entry,
    pub plan: &'a Plan,
    /// For each node.
    written_names: Vec<Option<String>>,
    /// For each value. No two are the same.
    names: Vec<String>,
}

impl<'a> PlanView<'a> {
    pub fn new(entry: &'a Entry, plan: &'a Plan) -> Self {
        let (program, mut written_names) = (&plan.program, entry.names());
        for output in &program.outputs {
            written_names[program[output.value].node.index()].get_or_insert_with(|| output.name.clone());
        }
        let mut uses = FxHashMap::<&str, u32>::default();
        let mut temporaries = 0;
        // No name in a program holds `%` or `'`.
        let name = |value: ValueId| match (
            program[value].operation,
            written_names[program[value].node.index()].as_deref(),
        ) {
            (Operation::Constant(bits), _) => show(f64::from_bits(bits)),
            (Operation::Loop(id), _) => format!("iterate {}", id.0),
            (_, Some(name)) => match *uses.entry(name).and_modify(|count| *count += 1).or_insert(1) {
                1 => name.to_owned(),
                count => format!("{name}'{count}"),
            },
            (_, None) => {
                temporaries += 1;
                format!("%{temporaries}")
            }
        };
        let names = program.ids().map(name).collect();
        Self { entry, plan, written_names, names }
    }

    /// The name that the program gives the value, with `'2` and so on where that is taken; else `%` and a
    /// number. A constant's is its value.
    pub fn name(&self, value: ValueId) -> &str {
        &self.names[value.index()]
    }

    pub fn location(&self, value: ValueId) -> Location {
        self.entry.location_of(self.plan.program[value].node)
    }

    /// What the pass must do to keep its kernels' promises.
    pub fn obligation(&self, pass: &Pass) -> String {
        let mut kernels = Vec::new();
        for &step in &pass.steps {
            if let Some(kernel) = self.plan.program[step].operation.kernel()
                && !kernels.contains(&kernel)
            {
                kernels.push(kernel);
            }
        }
        let duties = kernels.iter().map(|kernel| format!("{}: {}", kernel.name(), kernel.obligation()));
        duties.chain(["no FMA, no regrouping of elementwise steps".to_owned()]).collect::<Vec<_>>().join("; ")
    }

    /// As in "line 4", "lines 4, 7" or "line 4; stats.lane line 2": where some values are written.
    pub fn lines(&self, values: &[ValueId]) -> String {
        const MAX_LINES: usize = 12;
        let home = &self.entry.file().path;
        let place = |&value: &ValueId| {
            let location = self.location(value);
            (
                if location.file.path == *home {
                    String::new()
                } else {
                    location.file_name().replace(char::is_control, "?") + " "
                },
                location.start().line,
            )
        };
        let mut places: Vec<_> = values.iter().map(place).collect();
        places.sort_unstable();
        places.dedup();
        let of_file = |places: &[(String, u32)]| match places {
            [(file, only)] => format!("{file}line {only}"),
            [(file, first), .., (_, last)] if places.len() > MAX_LINES => {
                format!("{file}lines {first} to {last}")
            }
            _ => format!(
                "{}lines {}",
                places[0].0,
                places.iter().map(|place| place.1.to_string()).collect::<Vec<_>>().join(", ")
            ),
        };
        places.chunk_by(|left, right| left.0 == right.0).map(of_file).collect::<Vec<_>>().join("; ")
    }

    /// A parameter's name, or a source's file and column.
    pub fn input_name(&self, input: Input) -> String {
        match input {
            Input::Parameter(index) => self.entry.parameter_names().swap_remove(index as usize),
            Input::File(index) => {
                let source = &self.entry.checked.graph.files[index as usize];
                let file = source.path.file_name().unwrap_or_default().to_string_lossy();
                let column = source.column.as_ref().map_or_else(String::new, |column| format!(":{column}"));
                format!("{:?}", shorten(&format!("{file}{column}")))
            }
        }
    }

    /// A number, or a formula in the inputs.
    pub fn length(&self, length: Length) -> String {
        match length {
            Length::Known(length) => length.to_string(),
            Length::Unknown(id) => self.formula(id, 0),
        }
    }

    fn size(&self, size: Size, depth: u32) -> String {
        match size {
            Size::Known(bits) => show(f64::from_bits(bits)),
            Size::Unknown(id) => self.formula(id, depth),
        }
    }

    fn formula(&self, id: SizeId, depth: u32) -> String {
        match self.plan.program.formulas[id.index()] {
            _ if depth > 3 => "…".to_owned(),
            Formula::LengthOf(input) => format!("len({})", self.input_name(input)),
            Formula::GroupsOf(input) => format!("groups({})", self.input_name(input)),
            Formula::Argument(input) => self.input_name(input),
            Formula::Count(id) => self.formula(id, depth),
            // They are equal, unless one spreads.
            Formula::Join(first, _) => self.formula(first, depth + 1),
            Formula::Map(op, sizes) => {
                format!("({})", applied(op, sizes.iter().map(|&size| self.size(size, depth + 1)).collect()))
            }
        }
    }

    /// The value's element in row `i`.
    fn element(&self, value: ValueId) -> String {
        match self.plan.storage(value) {
            Storage::Scalar | Storage::Fused => self.name(value).to_owned(),
            Storage::Given | Storage::Slot(_) => format!("{}[i]", self.name(value)),
        }
    }

    /// What is done for the value, in row `i` if it is a step of a pass.
    pub fn code(&self, id: ValueId) -> String {
        let (program, value) = (&self.plan.program, self.plan.program[id]);
        let element = |index: usize| self.element(value.operands[index]);
        let whole = |index: usize| self.name(value.operands[index]);
        let name = self.name(id);
        let expression = match value.operation {
            Operation::Map(op) => applied(op, (0..op.arity()).map(element).collect()),
            Operation::Copy => element(0),
            Operation::Generate(Generator::Range) => "i".to_owned(),
            Operation::Generate(Generator::Random) => format!("random(i, stream: {})", whole(0)),
            Operation::Generate(generator) => format!("{}(i)", generator.name()),
            Operation::Gather if value.operands.len() == 3 => {
                format!("{}[{}] else {}", whole(0), element(1), whole(2))
            }
            Operation::Gather => format!("{}[{}]", whole(0), element(1)),
            Operation::Shift(by) => {
                format!("{}[i + {}] else {}", whole(0), self.size(by, 0), whole(1)).replace("[i + -", "[i - ")
            }
            Operation::Extreme(extreme) => format!("{} of {}", extreme.name(), element(0)),
            Operation::Reduce(kernel) => match kernel.family() {
                Family::Fold => return format!("{name} += {}", element(0)),
                Family::Keyed => return format!("{name}[{}] += {}", element(1), element(0)),
                Family::Scan => format!("running sum of {}", element(0)),
            },
            Operation::Size(size) => self.formula(size, 0),
            Operation::Column(index) => {
                return format!("{name} = a literal of {} numbers", program.columns[index as usize].len());
            }
            Operation::Input(_) if matches!(self.entry.checked[value.node].op, Op::Parameter(_)) => {
                return format!("{name} = an argument");
            }
            Operation::Input(input) => return format!("{name} = {}", self.input_name(input)),
            _ => return name.to_owned(),
        };
        format!("{} = {expression}", self.element(id))
    }
}

fn applied(op: Elementwise, operands: Vec<String>) -> String {
    match &operands[..] {
        [only] if op.is_operator() => format!("{}{only}", op.name()),
        [left, right] if op.is_operator() => format!("{left} {} {right}", op.name()),
        _ => format!("{}({})", op.name(), operands.join(", ")),
    }
}
