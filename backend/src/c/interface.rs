//! The emitted function as its callers see it: its parameters and its header.

use std::collections::BTreeSet;

use lanekeeper_base::spelling;
use lanekeeper_lattice::operation::{LabelOp, Op, Statistic};
use lanekeeper_lattice::signature::ValueType;
use lanekeeper_plan::program::{ArrayKind, Formula, Input, Length, Operation, Output, Source, needed_inputs};
use lanekeeper_plan::view::PlanView;
use rustc_hash::FxHashSet;

use super::frame::declaration;
use super::labels::received_nodes;
use super::text::{Text, in_identifier};

/// The name and the meaning of each status, whose number is its index here. Callers rely on the numbers.
const STATUSES: [(&str, &str); 10] = [
    ("LANE_OK", "the outputs are written"),
    ("LANE_UNSAFE_ARITHMETIC", "the compiler's flags or the processor's mode would change the bits"),
    ("LANE_OUTPUT_TOO_SMALL", "an output has too little room"),
    ("LANE_OUT_OF_MEMORY", "there is too little memory"),
    ("LANE_BAD_LENGTH", "a column is empty, lengths do not agree, or a size is not one"),
    ("LANE_BAD_KEY", "a key is not whole and in range"),
    ("LANE_BAD_INDEX", "an index is not whole and in range"),
    ("LANE_BAD_INTEGERS", "isum met a number that is not whole, or magnitudes that reach 2^53"),
    ("LANE_BAD_STREAM", "a stream is not a whole number from 0 to 2^53"),
    ("LANE_BAD_CHECKSUM", "a source is not the data that was blessed"),
];

/// These are numbered on from [`STATUSES`]. They have an enum and a guard of their own, so that a header which has
/// them can be included after one that does not.
const ARRAY_STATUSES: [(&str, &str); 2] = [
    ("LANE_BAD_QUANTILE", "a quantile is not at a fraction from 0 to 1"),
    ("LANE_SINGULAR_MATRIX", "solve met a zero pivot"),
];

const KEYS_AS_NUMBERS: &str = "A key comes as numbers and a count, with no labels: each row holds its group, from 0, and groups_ counts the groups.";

const ORDER_OF_GROUPS: [&str; 3] = [
    "The groups of key(...) are the combinations of labels that occur, sorted by its first column, then by its second.",
    "A field's empty label comes first. The others sort by value if all are plain decimal numbers, and else by bytes.",
    "A column that is itself a key keeps its own order.",
];

/// A parameter of the entry, a file source or a `key`, as the C function receives it.
pub(super) struct CInput {
    pub(super) input: Input,
    /// This follows `in_`, `len_`, `width_` and `groups_` in the parameters' names.
    pub(super) name: String,
    pub(super) is_scalar: bool,
    pub(super) is_matrix: bool,
    pub(super) has_groups: bool,
    description: String,
}

/// A result of the entry, as the C function delivers it.
pub(super) struct COutput<'a> {
    pub(super) output: &'a Output,
    /// This follows `out_`, `room_` and `outwidth_` in the parameters' names.
    pub(super) name: String,
    pub(super) is_scalar: bool,
    pub(super) is_matrix: bool,
}

#[derive(Clone)]
pub(super) struct CParameter {
    pub(super) c_type: &'static str,
    pub(super) name: String,
}

pub(super) struct Interface<'a> {
    view: &'a PlanView<'a>,
    pub(super) function: String,
    pub(super) inputs: Vec<CInput>,
    pub(super) results: Vec<COutput<'a>>,
}

/// Returns an identifier for `name` that is not yet taken, and takes it. Records' fields and sources' columns can
/// spell the same one.
fn unique_identifier(taken: &mut FxHashSet<String>, name: &str) -> String {
    let stem = in_identifier(name);
    let mut identifier = stem.clone();
    let mut count = 1;
    while taken.contains(&identifier) {
        count += 1;
        identifier = format!("{stem}_{count}");
    }
    taken.insert(identifier.clone());
    identifier
}

/// Returns the entry's parameters, and then the file sources and keys that it reads. A column that is read only to
/// make a key is left out, since the caller passes the key.
fn inputs(view: &PlanView) -> Vec<CInput> {
    let entry = view.entry;
    let mut taken = FxHashSet::default();
    let mut inputs = Vec::new();

    let graph = &entry.checked.graph;
    let with_input = |node| Some((Input::read_by(graph, node)?, node));
    let received: Vec<_> = received_nodes(graph).into_iter().filter_map(with_input).collect();
    let mut only_in_keys: FxHashSet<_> = needed_inputs(&entry.checked, graph.result.iter().copied())
        .into_iter()
        .map(|(input, _)| input)
        .collect();
    for (input, _) in &received {
        only_in_keys.remove(input);
    }

    let signature = graph.signature();
    let has_width = |input| view.plan.program.formulas.contains(&Formula::WidthOf(input));
    let types = signature.parameters.iter().flat_map(|parameter| &parameter.types);
    for (index, (name, &written)) in entry.parameter_names().into_iter().zip(types).enumerate() {
        let input = Input::Parameter(index as u32);
        if only_in_keys.contains(&input) {
            continue;
        }
        inputs.push(CInput {
            input,
            name: unique_identifier(&mut taken, &name),
            is_scalar: written == ValueType::Float,
            is_matrix: written == ValueType::Matrix || has_width(input),
            has_groups: view.plan.program.formulas.contains(&Formula::GroupsOf(input)),
            description: format!("the parameter `{name}`"),
        });
    }

    let node_names = entry.names();
    for (input, node) in received {
        let (unnamed, has_groups, description) = match input {
            Input::File(index) => {
                let source = &graph.files[index as usize];
                let keys = if source.is_key() { ", as keys in the byte order of its texts" } else { "" };
                let description = format!("the values of the source {}{keys}", view.input_name(input));
                (source.column.as_deref().unwrap_or("source"), source.is_key(), description)
            }
            Input::Labelled(_) if graph[node].op == Op::Labels(LabelOp::Key) => {
                ("key", true, format!("the group of each row in {}", view.input_name(input)))
            }
            Input::Parameter(_) | Input::Labelled(_) => continue,
        };
        inputs.push(CInput {
            input,
            name: unique_identifier(&mut taken, node_names[node.index()].as_deref().unwrap_or(unnamed)),
            is_scalar: false,
            is_matrix: has_width(input),
            has_groups,
            description,
        });
    }
    inputs
}

fn results<'a>(view: &PlanView<'a>) -> Vec<COutput<'a>> {
    let program = &view.plan.program;
    let signature = view.entry.checked.graph.signature();
    let mut taken = FxHashSet::default();
    let mut results = Vec::new();
    for (output, &written) in program.outputs.iter().zip(&signature.result.types) {
        let is_written_float = written == ValueType::Float;
        results.push(COutput {
            output,
            name: unique_identifier(&mut taken, &output.name),
            is_scalar: is_written_float && program[output.value].length == Length::SCALAR,
            is_matrix: written == ValueType::Matrix || output.width != Length::SCALAR,
        });
    }
    results
}

fn write_statuses(text: &mut Text, guard: &str, tag: &str, statuses: &[(&str, &str)], first_number: usize) {
    text.line(format!("#ifndef {guard}\n#define {guard}"));
    text.line(format!("enum {tag} {{"));
    for (number, (name, meaning)) in (first_number..).zip(statuses) {
        text.line(format!("{:28} /* {meaning} */", format!("{name} = {number},")));
    }
    text.line("};\n#endif\n");
}

impl<'a> Interface<'a> {
    pub(super) fn new(view: &'a PlanView<'a>) -> Self {
        let function = format!("lane_{}_{}", view.entry.file().package, view.entry.name());
        Self { view, function, inputs: inputs(view), results: results(view) }
    }

    pub(super) fn input(&self, input: Input) -> &CInput {
        let found = self.inputs.iter().find(|candidate| candidate.input == input);
        found.expect("the function receives every input that it needs")
    }

    fn has_array_statuses(&self) -> bool {
        self.view.plan.program.values.iter().any(|value| {
            matches!(
                value.operation,
                Operation::Array(ArrayKind::Solve | ArrayKind::Statistic(Statistic::Quantile, _), _)
            )
        })
    }

    /// Returns the meaning of each status that the header declares, in the order of their numbers.
    pub(super) fn status_meanings(&self) -> Vec<&'static str> {
        let mut statuses = STATUSES.to_vec();
        if self.has_array_statuses() {
            statuses.extend(ARRAY_STATUSES);
        }
        statuses.into_iter().map(|(_, meaning)| meaning).collect()
    }

    /// Returns the C parameters of each input and then of each result.
    pub(super) fn parameters(&self) -> Vec<Vec<CParameter>> {
        let parameter =
            |c_type, prefix: &str, name: &str| CParameter { c_type, name: format!("{prefix}_{name}") };
        let mut all = Vec::new();
        for CInput { name, is_scalar, is_matrix, has_groups, .. } in &self.inputs {
            let mut parameters = if *is_scalar {
                vec![parameter("double", "in", name)]
            } else {
                vec![parameter("const double *", "in", name), parameter("size_t", "len", name)]
            };
            if *is_matrix {
                parameters.push(parameter("size_t", "width", name));
            }
            if *has_groups {
                parameters.push(parameter("size_t", "groups", name));
            }
            all.push(parameters);
        }
        for COutput { name, is_scalar, is_matrix, .. } in &self.results {
            let mut parameters = vec![parameter("double *", "out", name)];
            if !is_scalar {
                parameters.push(parameter("size_t *", "room", name));
            }
            if *is_matrix {
                parameters.push(parameter("size_t *", "outwidth", name));
            }
            all.push(parameters);
        }
        all
    }

    pub(super) fn declaration(&self) -> String {
        let mut lines = Vec::new();
        for parameters in self.parameters() {
            let declarations: Vec<_> =
                parameters.iter().map(|parameter| declaration(parameter.c_type, &parameter.name)).collect();
            lines.push(declarations.join(", "));
        }
        format!("int {}(\n    {})", self.function, lines.join(",\n    "))
    }

    /// Names the checksums that cover more than the function receives.
    pub(super) fn unchecked_warning(&self) -> Option<String> {
        let warnings: Vec<_> =
            self.unchecked_keys_warning().into_iter().chain(self.unchecked_tables_warning()).collect();
        (!warnings.is_empty()).then(|| warnings.join(" "))
    }

    fn unchecked_tables_warning(&self) -> Option<String> {
        let mut names = BTreeSet::new();
        for table in &self.view.entry.checked.graph.tables {
            if table.blessing.is_some_and(|blessing| blessing.checksum.is_some()) {
                let file = table.source.path.file_name().unwrap_or_default().to_string_lossy();
                names.insert(spelling::shorten(&file).escape_debug().to_string());
            }
        }
        (!names.is_empty()).then(|| {
            let names = spelling::list(names, "or");
            format!(
                "The C function receives no file, so it does not check the checksum of the table {names}."
            )
        })
    }

    fn unchecked_keys_warning(&self) -> Option<String> {
        let mut names = Vec::new();
        for blessed in &self.view.plan.program.blessed {
            if let Source::Input(input) = blessed.source
                && blessed.checksum.covers_labels()
            {
                names.push(format!("in_{}", self.input(input).name));
            }
        }
        if names.is_empty() {
            return None;
        }
        let names = spelling::list(names, "or");
        Some(format!(
            "The C function receives no labels, so it does not check the `blake3+labels` checksum of {names}."
        ))
    }

    fn documentation(&self) -> Vec<String> {
        let mut lines = vec![self.view.entry.checked.graph.signature().to_string(), String::new()];
        for input in &self.inputs {
            let name = &input.name;
            let layout = if input.is_matrix {
                format!("; len_{name} rows of width_{name}, row by row")
            } else {
                String::new()
            };
            lines.push(format!("in_{name}: {}{layout}", input.description));
        }
        for COutput { output, name, is_scalar, is_matrix } in &self.results {
            let length = if *is_scalar {
                String::new()
            } else {
                format!("; its length is {}", self.view.length(self.view.plan.program[output.value].length))
            };
            lines.push(format!("out_{name}: {}, so {}{length}", output.class, output.class.promise()));
            if *is_matrix {
                let width = self.view.length(output.width);
                lines.push(format!(
                    "outwidth_{name}: set to {width}, the width of out_{name}, which is written row by row"
                ));
            }
        }
        lines.push(String::new());
        lines.push(
            "Returns a lane_status, and writes the outputs only for LANE_OK. \
            It keeps no state, so threads may call it at once."
                .into(),
        );
        if self.results.iter().any(|result| !result.is_scalar) {
            lines.push(
                "Set each *room_ to the elements that its output can take; \
                 the call sets it to the output's length. With too"
                    .into(),
            );
            lines.push("little room nothing is computed, so a call with room 0 asks for the lengths.".into());
        }
        if self.inputs.iter().any(|input| input.has_groups) {
            lines.extend(["", KEYS_AS_NUMBERS].map(str::to_owned));
        }
        if self.inputs.iter().any(|input| matches!(input.input, Input::Labelled(_))) {
            lines.extend(ORDER_OF_GROUPS.map(str::to_owned));
        }
        if let Some(warning) = self.unchecked_warning() {
            lines.extend([String::new(), warning]);
        }
        lines
    }

    pub(super) fn header(&self) -> String {
        let mut text = Text::default();
        let guard = format!("LANE_HEADER_{}", self.function);
        text.line(format!("#ifndef {guard}\n#define {guard}\n"));
        text.line("#include <stddef.h>\n");
        write_statuses(&mut text, "LANE_STATUSES", "lane_status", &STATUSES, 0);
        if self.has_array_statuses() {
            write_statuses(
                &mut text,
                "LANE_ARRAY_STATUSES",
                "lane_array_status",
                &ARRAY_STATUSES,
                STATUSES.len(),
            );
        }
        text.comment(&self.documentation());
        text.line(format!("#ifdef __cplusplus\nextern \"C\"\n#endif\n{};\n\n#endif", self.declaration()));
        text.text
    }
}
