//! The emitted function as its callers see it: its parameters and its header.

use lanekeeper_plan::program::{Formula, Input, Length, Output, Source};
use lanekeeper_plan::view::PlanView;
use rustc_hash::FxHashSet;

use super::frame::declaration;
use super::text::{Text, in_identifier};

/// Each one's number is its place here. Callers rely on the numbers.
pub(super) const STATUSES: [(&str, &str); 10] = [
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

pub(super) struct Argument {
    pub(super) input: Input,
    /// Follows `in_`, `len_` and `groups_`.
    pub(super) name: String,
    pub(super) is_scalar: bool,
    pub(super) has_groups: bool,
    description: String,
}

pub(super) struct Returned<'a> {
    pub(super) output: &'a Output,
    /// Follows `out_` and `room_`.
    pub(super) name: String,
    pub(super) is_scalar: bool,
}

#[derive(Clone)]
pub(super) struct CParameter {
    pub(super) c_type: &'static str,
    pub(super) name: String,
}

pub(super) struct Interface<'a> {
    view: &'a PlanView<'a>,
    pub(super) function: String,
    pub(super) arguments: Vec<Argument>,
    pub(super) results: Vec<Returned<'a>>,
}

/// Records' fields and sources' columns can spell the same identifier.
fn unique(taken: &mut FxHashSet<String>, name: &str) -> String {
    let name = in_identifier(name);
    (1..)
        .map(|count| if count == 1 { name.clone() } else { format!("{name}_{count}") })
        .find(|name| taken.insert(name.clone()))
        .unwrap_or(name)
}

impl<'a> Interface<'a> {
    pub(super) fn new(view: &'a PlanView<'a>) -> Self {
        let (entry, program) = (view.entry, &view.plan.program);
        let (signature, names, mut taken) = (entry.checked.graph.signature(), entry.names(), FxHashSet::default());
        let needs_groups = |input| program.formulas.contains(&Formula::GroupsOf(input));
        let scalars = signature.parameters.iter().flat_map(|parameter| parameter.scalars.iter().copied());
        let mut arguments = Vec::new();
        for (index, (name, is_scalar)) in (0..).zip(entry.parameter_names().into_iter().zip(scalars)) {
            let (input, description) = (Input::Parameter(index), format!("the parameter `{name}`"));
            arguments.push(Argument {
                input,
                name: unique(&mut taken, &name),
                is_scalar,
                has_groups: needs_groups(input),
                description,
            });
        }
        for (input, node) in
            lanekeeper_plan::program::needed_inputs(&entry.checked, entry.checked.graph.result.iter().copied())
        {
            let Input::File(index) = input else { continue };
            let source = &entry.checked.graph.files[index as usize];
            let name = unique(
                &mut taken,
                names[node.index()].as_deref().or(source.column.as_deref()).unwrap_or("source"),
            );
            let keys = if source.as_key { ", as keys in the byte order of its texts" } else { "" };
            let description = format!("the values of the source {}{keys}", view.input_name(input));
            arguments.push(Argument {
                input,
                name,
                is_scalar: false,
                has_groups: source.as_key,
                description,
            });
        }

        let mut taken = FxHashSet::default();
        let result = |(output, &is_float): (&'a Output, &bool)| Returned {
            output,
            name: unique(&mut taken, &output.name),
            is_scalar: is_float && program[output.value].length == Length::SCALAR,
        };
        let results = program.outputs.iter().zip(&signature.result.scalars).map(result).collect();
        Self {
            view,
            function: format!("lane_{}_{}", entry.file().package.clone(), entry.name()),
            arguments,
            results,
        }
    }

    pub(super) fn argument(&self, input: Input) -> &Argument {
        self.arguments
            .iter()
            .find(|argument| argument.input == input)
            .expect("every input that is needed is an argument")
    }

    /// Returns the C parameters of each argument and then of each result.
    pub(super) fn parameters(&self) -> Vec<Vec<CParameter>> {
        let parameter =
            |c_type, prefix: &str, name: &str| CParameter { c_type, name: format!("{prefix}_{name}") };
        let mut all = Vec::new();
        for Argument { name, is_scalar, has_groups, .. } in &self.arguments {
            let mut parameters = if *is_scalar {
                vec![parameter("double", "in", name)]
            } else {
                vec![parameter("const double *", "in", name), parameter("size_t", "len", name)]
            };
            if *has_groups {
                parameters.push(parameter("size_t", "groups", name));
            }
            all.push(parameters);
        }
        for Returned { name, is_scalar, .. } in &self.results {
            let mut parameters = vec![parameter("double *", "out", name)];
            if !is_scalar {
                parameters.push(parameter("size_t *", "room", name));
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

    /// Names the keys whose checksums cover labels, which the function does not receive.
    pub(super) fn unchecked_keys_warning(&self) -> Option<String> {
        let mut names = Vec::new();
        for blessed in &self.view.plan.program.blessed {
            if let Source::Input(input) = blessed.source
                && blessed.checksum.covers_labels()
            {
                names.push(format!("in_{}", self.argument(input).name));
            }
        }
        if names.is_empty() {
            return None;
        }
        let names = lanekeeper_base::spelling::list(names, "or");
        Some(format!(
            "The C function receives no labels, so it does not check the `blake3+labels` checksum of {names}."
        ))
    }

    fn documentation(&self) -> Vec<String> {
        let mut lines = vec![self.view.entry.checked.graph.signature().to_string(), String::new()];
        lines.extend(
            self.arguments.iter().map(|argument| format!("in_{}: {}", argument.name, argument.description)),
        );
        for Returned { output, name, is_scalar } in &self.results {
            let length = if *is_scalar {
                String::new()
            } else {
                format!("; its length is {}", self.view.length(self.view.plan.program[output.value].length))
            };
            lines.push(format!("out_{name}: {}, so {}{length}", output.class, output.class.promise()));
        }
        lines.extend(["", "Returns a lane_status, and writes the outputs only for LANE_OK. It keeps no state, so threads may call it at once."].map(String::from));
        if self.results.iter().any(|result| !result.is_scalar) {
            lines.push("Set each *room_ to the elements that its output can take; the call sets it to the output's length. With too".into());
            lines.push("little room nothing is computed, so a call with room 0 asks for the lengths.".into());
        }
        if let Some(warning) = self.unchecked_keys_warning() {
            lines.extend([String::new(), warning]);
        }
        lines
    }

    pub(super) fn header(&self) -> String {
        let mut text = Text::default();
        let guard = format!("LANE_HEADER_{}", self.function);
        text.line(format!("#ifndef {guard}\n#define {guard}\n\n#include <stddef.h>\n\n#ifndef LANE_STATUSES\n#define LANE_STATUSES"));
        text.line("enum lane_status {");
        for (number, (name, meaning)) in STATUSES.iter().enumerate() {
            text.line(format!("{:28} /* {meaning} */", format!("{name} = {number},")));
        }
        text.line("};\n#endif\n");
        text.comment(&self.documentation());
        text.line(format!("#ifdef __cplusplus\nextern \"C\"\n#endif\n{};\n\n#endif", self.declaration()));
        text.text
    }
}
