//! The parameters of the call that the cursor is in.

use std::ops::Range;

use lanekeeper_analysis::catalogue::{Builtin, Parameter, builtins_named};
use lanekeeper_analysis::{Database, File, called_function, signature};
use lanekeeper_syntax::TextSize;
use lanekeeper_syntax::ast::AstNode;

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
    let fits = builtins_named(name).map(|builtin| active_parameter(builtin, &open).0);
    let (active_form, _) = fits.enumerate().min_by_key(|&(_, fit)| fit)?;
    Some(SignatureHelp { forms, active_form })
}

/// How well a form of a builtin fits the call, best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum FormFit {
    /// The form takes the argument at the cursor as it stands.
    TakesArgument,
    /// That argument is the start of one of its labels.
    StartsLabel,
    /// That argument has no label, and may be about to get one.
    AwaitsLabel,
    /// The form takes only the other arguments.
    TakesOthers,
    Misfit,
}

/// How the form fits, and which of its parameters the argument at the cursor is for.
fn active_parameter(builtin: &Builtin, open: &OpenCall) -> (FormFit, Option<&'static Parameter>) {
    let Some(unfilled) = open.unfilled(builtin) else { return (FormFit::Misfit, None) };
    let label = open.label();
    if let Some(filled) = unfilled.iter().find(|parameter| is_filled_by(parameter, label.as_ref())) {
        return (FormFit::TakesArgument, Some(filled));
    }
    if label.is_some() || unfilled.is_empty() {
        return (FormFit::TakesOthers, None);
    }
    let typed = open.arguments.get(open.position).map(|argument| argument.syntax().to_string());
    let typed = typed.as_deref().map(str::trim).filter(|typed| !typed.is_empty());
    match typed.and_then(|typed| unfilled.iter().find(|parameter| parameter.name.starts_with(typed))) {
        Some(started) => (FormFit::StartsLabel, Some(started)),
        None => (FormFit::AwaitsLabel, Some(unfilled[0])),
    }
}

fn builtin_form(builtin: &Builtin, open: &OpenCall) -> CallSignature {
    let (_, active) = active_parameter(builtin, open);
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
    fn a_source_is_a_file_until_the_arguments_say_otherwise() {
        for (line, start) in [
            ("source($0", "source(<file: "),
            ("source($0)", "source(<file: "),
            ("source(column: \"a\", $0)", "source(<file: "),
            ("source(cou$0)", "source(<count: size>)"),
            ("source(count: $0)", "source(<count: size>)"),
            ("source(count: 4, $0)", "source(count: size)"),
        ] {
            let shown = shown(line).unwrap();
            assert!(shown.starts_with(start), "{line}: {shown}");
        }
        assert!(shown("source(file: \"a\", sep$0)").unwrap().contains("<[separator: "));
    }

    #[test]
    fn there_is_none_outside_a_known_call_or_in_the_body_of_a_step() {
        for line in ["sum(x)$0", "su$0m(x)", "nothing($0)", "iterate(with: (c, t) => { return c$0 })"] {
            assert_eq!(shown(line), None, "{line}");
        }
    }
}
