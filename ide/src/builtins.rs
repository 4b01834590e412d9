//! What the features need to know about builtins. The catalogue answers by meaning, so no feature spells a builtin's
//! name or label.

use lanekeeper_analysis::catalogue::{BUILTINS, Builtin, Meaning, Parameter, Takes, builtins_named};
use lanekeeper_lattice::scalar::Elementwise;
use lanekeeper_syntax::ast;

const LOOPS: [Meaning; 2] = [Meaning::Iterate, Meaning::Accumulate];

/// Whether some form of the builtin `name` reads a data file.
pub(crate) fn reads_data_file(name: &str) -> bool {
    builtins_named(name).any(|builtin| matches!(builtin.meaning, Meaning::FileSource | Meaning::Table))
}

/// Whether `label` is that of the argument that names a data file, which is the one text that a source requires.
pub(crate) fn is_data_path_label(label: &str) -> bool {
    parameters_of(Meaning::FileSource)
        .any(|parameter| parameter.name == label && parameter.takes == Takes::Text && !parameter.optional)
}

/// Whether the builtin `name` is a loop.
pub(crate) fn is_loop(name: &str) -> bool {
    builtins_named(name).any(|builtin| LOOPS.contains(&builtin.meaning))
}

/// Whether `argument` is labelled as a loop's first carry, which is the one labelled value that a loop takes.
pub(crate) fn is_loop_seed(argument: &ast::Arg) -> bool {
    loop_parameters().any(|parameter| parameter.takes == Takes::Value && fills(argument, parameter))
}

/// Whether `argument` is labelled as the step that gives a loop's next carry, and not as its optional condition.
pub(crate) fn is_loop_step(argument: &ast::Arg) -> bool {
    loop_parameters()
        .any(|parameter| parameter.takes == Takes::Step && !parameter.optional && fills(argument, parameter))
}

/// Whether `argument` is labelled as the order of a reduction.
pub(crate) fn is_order(argument: &ast::Arg) -> bool {
    let mut parameters = BUILTINS.iter().flat_map(|builtin| builtin.parameters);
    parameters.any(|parameter| parameter.takes == Takes::Order && fills(argument, parameter))
}

/// Whether a call must write its labels in the order of the builtin's parameters.
pub(crate) fn has_fixed_label_order(builtin: &Builtin) -> bool {
    builtin.meaning == Meaning::Map(Elementwise::Choose)
}

fn loop_parameters() -> impl Iterator<Item = &'static Parameter> {
    LOOPS.into_iter().flat_map(parameters_of)
}

fn parameters_of(meaning: Meaning) -> impl Iterator<Item = &'static Parameter> {
    BUILTINS.iter().filter(move |builtin| builtin.meaning == meaning).flat_map(|builtin| builtin.parameters)
}

fn fills(argument: &ast::Arg, parameter: &Parameter) -> bool {
    parameter.labelled && argument.label().is_some_and(|label| label.text() == parameter.name)
}
