//! Why a Python value may move, and how a demand fares. Every other name is left to the user's Python server.

use lanekeeper_analysis::{Cause, Database, File, Link};
use lanekeeper_python_checker::{ContractKind, ValueFacts};

use crate::markdown;

/// The hover in Markdown, for a reader of `file`.
pub(crate) fn describe(db: &Database, file: File, value: &ValueFacts) -> String {
    // A backquote could end the fence around the name.
    let name = value.name.split(['`', '\n', '\r']).next().unwrap_or_default();
    let mut paragraphs = vec![format!("```lane\n{} {name}\n```", value.class)];
    let placed = |link: &Link| {
        format!(
            "{}: {}",
            markdown::escape(&link.span.line_seen_from(db, file)),
            with_code_spans(&link.message)
        )
    };

    if !value.causes.is_empty() {
        let ways = value.causes.iter().map(|cause| match cause {
            Cause::Run => "from run to run",
            Cause::Workers => "with the number of workers",
            Cause::Cpu => "with the CPU",
        });
        paragraphs.push(format!("Its bits can change {}.", in_words(&ways.collect::<Vec<_>>())));
    }
    if let Some(origin) = &value.origin {
        paragraphs.push(format!("The origin is on {}.", placed(origin)));
    }
    match value.demand {
        Some(demand) if demand.is_demand() => {
            let is_allowed = |cause: &Cause| demand == ContractKind::ReplaySameCpu && *cause == Cause::Cpu;
            let outcome =
                if value.causes.iter().all(is_allowed) { "No known cause breaks" } else { "That breaks" };
            paragraphs.push(format!("{outcome} the demand `{}`.", demand.name()));
        }
        Some(ContractKind::Assume) => paragraphs.push("This is assumed, and not checked.".to_owned()),
        _ => {}
    }
    if let Some(call) = &value.unknown_call {
        paragraphs.push(format!("It depends on a call that cannot be checked, on {}.", placed(call)));
    }
    paragraphs.join("\n\n")
}

/// Gives "a", "a and b", or "a, b and c".
fn in_words(parts: &[&str]) -> String {
    match parts {
        [rest @ .., last] if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => parts.concat(),
    }
}

/// A message as Markdown. It quotes the user's code between backquotes, and those stay.
fn with_code_spans(message: &str) -> String {
    let pieces: Vec<_> = message.trim_end_matches('.').split('`').collect();
    let is_code = |index: usize| index % 2 == 1 && index + 1 < pieces.len() && !pieces[index].is_empty();
    let mut text = String::new();
    for (index, piece) in pieces.iter().enumerate() {
        if is_code(index) {
            text += &format!("`{}`", piece.replace(char::is_control, " "));
        } else {
            text += &markdown::escape(piece);
        }
    }
    text
}
