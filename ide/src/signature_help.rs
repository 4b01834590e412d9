//! The parameters of the call that the cursor is in.

use std::ops::Range;

use lanekeeper_analysis::catalogue::{Builtin, builtins_named};
use lanekeeper_analysis::{Database, File, called_function, signature};
use lanekeeper_syntax::TextSize;

use crate::cursor::{OpenCall, code_before, is_filled_by};
use crate::names::builtin_name;

pub struct SignatureHelp {
    pub forms: Vec<CallSignature>,
    pub active_form: usize,
}

/// One way to make the call.
pub struct CallSignature {
    pub label: String,
    /// Where each parameter stands in `label`, in bytes.
    pub parameters: Vec<Range<usize>>,
    pub active_parameter: Option<usize>,
    /// The documentation, in Markdown.
    pub documentation: Option<&'static str>,
}

pub fn signature_help(db: &Database, file: File, offset: TextSize) -> Option<SignatureHelp> {
    let open = OpenCall::after(&code_before(file.parse(db), offset)?)?;
    if let Some(function) = called_function(db, file, &open.call) {
        let signature = signature(db, function);
        let shown = signature.parameters.iter().map(ToString::to_string);
        let active = (open.position < signature.parameters.len()).then_some(open.position);
        return Some(SignatureHelp {
            forms: vec![form(signature.to_string(), shown, active)],
            active_form: 0,
        });
    }
    let name = builtin_name(db, file, &open.call)?;
    let forms: Vec<_> = builtins_named(name).map(|it| builtin_form(it, &open)).collect();
    // In `max(x, `, a form that takes the argument as it stands comes before one that needs a label.
    let label = open.label();
    let takes_argument = |builtin| {
        let unfilled = open.unfilled(builtin).unwrap_or_default();
        unfilled.iter().any(|parameter| is_filled_by(parameter, label.as_ref()))
    };
    let active_form = builtins_named(name)
        .position(takes_argument)
        .or_else(|| forms.iter().position(|form| form.active_parameter.is_some()))
        .unwrap_or(0);
    Some(SignatureHelp { forms, active_form })
}

fn builtin_form(builtin: &Builtin, open: &OpenCall) -> CallSignature {
    let unfilled = open.unfilled(builtin).unwrap_or_default();
    let label = open.label();
    let filled = unfilled.iter().find(|parameter| is_filled_by(parameter, label.as_ref()));
    // An argument without a label may be about to get one.
    let active = filled.or(unfilled.first().filter(|_| label.is_none()));
    let active = active.and_then(|active| builtin.parameters.iter().position(|it| it.name == active.name));
    let shown = builtin.parameters.iter().map(|parameter| builtin.show_parameter(parameter));
    CallSignature { documentation: Some(builtin.documentation), ..form(builtin.signature(), shown, active) }
}

/// `label` lists the `shown` parameters after its first bracket, with a comma and a blank between.
fn form(
    label: String,
    shown: impl Iterator<Item = String>,
    active_parameter: Option<usize>,
) -> CallSignature {
    let mut start = label.find('(').map_or(0, |bracket| bracket + 1);
    let mut parameters = Vec::new();
    for parameter in shown {
        let end = start + parameter.len();
        parameters.push(start..end);
        start = end + ", ".len();
    }
    CallSignature { parameters, label, active_parameter, documentation: None }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Fixture, in_main};

    /// The active form, with its active parameter between `<` and `>`.
    fn shown(line: &str) -> Option<String> {
        let text =
            in_main(&format!("y := {line}\nreturn y")) + "func f(a Float, exact b Float) Float { return a }";
        let Fixture { db, file, cursor } = Fixture::new(&text);
        let mut help = signature_help(&db, file, cursor)?;
        let CallSignature { mut label, parameters, active_parameter, .. } =
            help.forms.remove(help.active_form);
        if let Some(active) = active_parameter {
            label.insert(parameters[active].end, '>');
            label.insert(parameters[active].start, '<');
        }
        Some(label)
    }

    #[test]
    fn the_parameter_follows_the_position_or_the_label() {
        for (line, expected) in [
            ("f($0", "func f(<a Float>, exact b Float) Float"),
            ("f(sum(x), $0)", "func f(a Float, <exact b Float>) Float"),
            ("f(1, 2, $0)", "func f(a Float, exact b Float) Float"),
            ("f(max(x$0), 1)", "max(<x>, [where: value], [key: value], [groups: size], [axis: 0|1])"),
            ("max(x, $0", "max(a, <b>)"),
            ("max(x$0, 1)", "max(<a>, b)"),
            ("beside(x, x, x, $0)", "beside(a, b, <…>)"),
            ("shift(x, fill: $0", "shift(x, by: size, <fill: value>, [axis: 0|1])"),
            ("shift(fill: 0, x, $0)", "shift(x, <by: size>, fill: value, [axis: 0|1])"),
        ] {
            assert_eq!(shown(line).as_deref(), Some(expected), "{line}");
        }
    }

    #[test]
    fn there_is_none_outside_a_known_call_or_in_the_body_of_a_step() {
        for line in ["sum(x)$0", "su$0m(x)", "nothing($0)", "iterate(with: (c, t) => { return c$0 })"] {
            assert_eq!(shown(line), None, "{line}");
        }
    }
}
