//! A plan as people and tools read it. This file names its values, lengths and positions for all the forms.

mod code;
mod json;
mod tape;
mod text;

use std::collections::{BTreeMap, BTreeSet};

use lanekeeper_base::number::show;
use lanekeeper_base::spelling::{counted, shorten};
use lanekeeper_lattice::NodeId;
use lanekeeper_lattice::operation::{LabelOp, Op, Role};
use rustc_hash::FxHashMap;

use self::code::applied;
use crate::entry::{Entry, Location};
use crate::planner::{Pass, Plan, Work};
use crate::program::{Formula, Input, Length, Operation, Program, Shape, Size, SizeId, ValueId};

/// A plan beside the source that it came from.
pub struct PlanView<'a> {
    pub entry: &'a Entry,
    pub plan: &'a Plan,
    /// The name that the program gives each node, if it gives one.
    written_names: Vec<Option<String>>,
    /// The name of each value. See [`PlanView::name`].
    names: Vec<String>,
}

impl<'a> PlanView<'a> {
    pub fn new(entry: &'a Entry, plan: &'a Plan) -> Self {
        let program = &plan.program;
        let mut written_names = entry.names();
        for output in &program.outputs {
            written_names[program[output.value].node.index()].get_or_insert_with(|| output.name.clone());
        }
        let names = unique_names(program, &written_names);
        Self { entry, plan, written_names, names }
    }

    /// The plan as text for people.
    pub fn text(&self) -> String {
        text::PlanText(self).to_string()
    }

    /// Every proposal, then the pruned tape: those that the final plan needs.
    pub fn tape_text(&self) -> String {
        tape::TapeText(self).to_string()
    }

    /// The plan as JSON for tools.
    pub fn json(&self) -> serde_json::Value {
        json::plan(self)
    }

    /// What is done for the value, in row `i` if it is a step of a pass.
    pub fn code(&self, value: ValueId) -> String {
        code::statement(self, value)
    }

    /// As in "3 fused loops, 2 groups, 1 slot".
    pub fn size_in_words(&self) -> String {
        let passes = self.plan.tasks.iter().filter(|task| matches!(task.work, Work::Pass(_))).count();
        let groups: usize = self.plan.blocks.iter().map(|block| block.groups.len()).sum();
        let slots = self.plan.slots.len();
        [counted(passes, "fused loop"), counted(groups, "group"), counted(slots, "slot")].join(", ")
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
        let mut duties: Vec<_> =
            kernels.iter().map(|kernel| format!("{}: {}", kernel.name(), kernel.obligation())).collect();
        duties.push("no FMA, no regrouping of elementwise steps".to_owned());
        duties.join("; ")
    }

    /// As in "line 4", "lines 4, 7" or "line 4; stats.lane line 2": where some values are written.
    pub fn lines(&self, values: &[ValueId]) -> String {
        // The entry's own file has the empty prefix, and so comes first.
        let mut lines_by_prefix = BTreeMap::<String, BTreeSet<u32>>::new();
        for &value in values {
            let location = self.location(value);
            let prefix = if location.file.path == self.entry.file().path {
                String::new()
            } else {
                location.file_name().replace(char::is_control, "?") + " "
            };
            lines_by_prefix.entry(prefix).or_default().insert(location.start().line);
        }
        let files: Vec<_> =
            lines_by_prefix.into_iter().map(|(prefix, lines)| prefix + &line_list(lines)).collect();
        files.join("; ")
    }

    /// A parameter's name, a source's file and column, or the operation on labels that gives an input.
    pub fn input_name(&self, input: Input) -> String {
        match input {
            Input::Parameter(index) => self.entry.parameter_names().swap_remove(index as usize),
            Input::File(index) => {
                let source = &self.entry.checked.graph.files[index as usize];
                let file = source.path.file_name().unwrap_or_default().to_string_lossy();
                let column = source.column.as_ref().map_or_else(String::new, |column| format!(":{column}"));
                format!("{:?}", shorten(&format!("{file}{column}")))
            }
            Input::Labelled(node) => self.label_operation(node),
        }
    }

    fn label_operation(&self, node: NodeId) -> String {
        let graph = &self.entry.checked.graph;
        let Op::Labels(op) = graph[node].op else {
            unreachable!("the input stands for an operation on labels")
        };
        let operand = |role| self.labelled_columns(graph[node].operand(role));
        match op {
            LabelOp::Key => format!("key({})", self.labelled_columns(node)),
            LabelOp::Equals(text) => {
                format!("({} == {:?})", operand(Role::Labelled), shorten(&graph.texts[text as usize]))
            }
            LabelOp::MatchingRows { .. } => {
                format!("rows(of: {}, at: {})", operand(Role::Labelled), operand(Role::Sought))
            }
        }
    }

    /// The columns that a node's labels come from, with a comma between those of a key.
    fn labelled_columns(&self, node: NodeId) -> String {
        const MAX_COLUMNS: usize = 16;
        let graph = &self.entry.checked.graph;
        let mut names = Vec::new();
        let mut pending = vec![node];
        while let Some(node) = pending.pop() {
            let node = graph.passed_through(node);
            if names.len() == MAX_COLUMNS {
                names.push("…".to_owned());
                break;
            } else if graph[node].op == Op::Labels(LabelOp::Key) {
                pending.extend(graph[node].operands.iter().rev());
            } else {
                names.push(match Input::read_by(graph, node) {
                    Some(input @ (Input::Parameter(_) | Input::File(_))) => self.input_name(input),
                    Some(Input::Labelled(_)) | None => format!("n{}", node.0),
                });
            }
        }
        names.join(", ")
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

    /// As in `len(x) × 3`.
    fn shape(&self, shape: Shape) -> String {
        format!("{} × {}", self.length(shape.rows), self.length(shape.width))
    }

    fn extent(&self, extent: Length, depth: u32) -> String {
        match extent {
            Length::Known(extent) => extent.to_string(),
            Length::Unknown(id) => self.formula(id, depth),
        }
    }

    fn formula(&self, id: SizeId, depth: u32) -> String {
        const MAX_DEPTH: u32 = 3;
        if depth > MAX_DEPTH {
            return "…".to_owned();
        }
        match self.plan.program.formulas[id.index()] {
            Formula::LengthOf(input) => format!("len({})", self.input_name(input)),
            Formula::GroupsOf(input) => format!("groups({})", self.input_name(input)),
            Formula::Argument(input) => self.input_name(input),
            Formula::Count(id) => self.formula(id, depth),
            // The two are equal, unless one is broadcast.
            Formula::Join(first, _) => self.formula(first, depth + 1),
            Formula::Map(op, sizes) => {
                let operands: Vec<_> = sizes.iter().map(|&size| self.size(size, depth + 1)).collect();
                format!("({})", applied(op, &operands))
            }
            Formula::WidthOf(input) => format!("width({})", self.input_name(input)),
            Formula::Product(left, right) => {
                format!("({} * {})", self.extent(left, depth + 1), self.extent(right, depth + 1))
            }
            Formula::Quotient(left, right) => {
                format!("({} / {})", self.extent(left, depth + 1), self.extent(right, depth + 1))
            }
        }
    }
}

/// A name for each value. No written name holds `%` or `'`, so those that are made up here never clash.
fn unique_names(program: &Program, written_names: &[Option<String>]) -> Vec<String> {
    let mut names = Vec::with_capacity(program.values.len());
    let mut uses = FxHashMap::<&str, u32>::default();
    let mut temporaries = 0;
    for value in &program.values {
        let name = if let Operation::Constant(bits) = value.operation {
            show(f64::from_bits(bits))
        } else if let Operation::Loop(id) = value.operation {
            format!("iterate {}", id.0)
        } else if let Some(written) = &written_names[value.node.index()] {
            let count = uses.entry(written).or_default();
            *count += 1;
            if *count == 1 { written.clone() } else { format!("{written}'{count}") }
        } else {
            temporaries += 1;
            format!("%{temporaries}")
        };
        names.push(name);
    }
    names
}

/// As in "line 4", "lines 4, 7" or, for a long list, "lines 4 to 70".
fn line_list(lines: BTreeSet<u32>) -> String {
    const MAX_LINES: usize = 12;
    let lines: Vec<_> = lines.iter().map(u32::to_string).collect();
    match &lines[..] {
        [only] => format!("line {only}"),
        [first, .., last] if lines.len() > MAX_LINES => format!("lines {first} to {last}"),
        _ => format!("lines {}", lines.join(", ")),
    }
}
