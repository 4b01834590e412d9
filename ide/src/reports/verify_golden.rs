//! The words and the JSON for what became of a golden file.

use std::io::{self, Write};

use lanekeeper_backend::golden::{
    ChangedInput, Comparison, GoldenAction, GoldenOutcome, Invocation, Mismatch, OutputShape,
};
use lanekeeper_backend::printing::{number, quoted_label};
use lanekeeper_backend::verify::Spread;
use lanekeeper_base::spelling::{counted, list};
use serde_json::{Value, json};

pub(super) fn write_human(outcome: &GoldenOutcome, out: &mut dyn Write) -> io::Result<()> {
    let path = outcome.path.to_string_lossy();
    match &outcome.action {
        GoldenAction::Written => writeln!(out, "The outputs are stored in {path}."),
        GoldenAction::NotWritten => writeln!(out, "{path} is left as it was, since the runs do not agree."),
        GoldenAction::Compared(comparison) => {
            write_comparison(comparison, &path, out)?;
            for note in notes(comparison) {
                writeln!(out, "{note}")?;
            }
            Ok(())
        }
    }
}

pub(super) fn json(outcome: &GoldenOutcome) -> Value {
    let path = outcome.path.to_string_lossy();
    match &outcome.action {
        GoldenAction::Written => json!({"path": path, "status": "written"}),
        GoldenAction::NotWritten => json!({"path": path, "status": "not-written"}),
        GoldenAction::Compared(comparison) => {
            let mismatches =
                comparison.mismatches.iter().map(|(name, mismatch)| mismatch_json(mismatch, name));
            json!({
                "path": path,
                "status": if comparison.differs() { "differs" } else { "matches" },
                "program_changed": comparison.program_changed,
                "changed_inputs": comparison.changed_inputs.iter().map(|input| input.name.as_str()).collect::<Value>(),
                "changed_input_descriptions": comparison.changed_inputs.iter().map(input_words).collect::<Value>(),
                "mismatches": mismatches.collect::<Value>(),
                "notes": notes(comparison),
            })
        }
    }
}

fn write_comparison(comparison: &Comparison, path: &str, out: &mut dyn Write) -> io::Result<()> {
    let mut inputs: Vec<String> = comparison.changed_inputs.iter().map(input_words).collect();
    inputs.dedup();
    let inputs = short_list(inputs);
    let changes = match (comparison.program_changed, comparison.changed_inputs.is_empty()) {
        (true, true) => Some("the program changed, and the input did not".to_owned()),
        (true, false) => Some(format!("both the program and the input ({inputs}) changed")),
        (false, false) => Some(format!("the input ({inputs}) changed, and the program did not")),
        (false, true) => None,
    };
    match (&changes, comparison.mismatches.is_empty()) {
        (None, true) => return writeln!(out, "The outputs match {path}."),
        (Some(changes), true) => return writeln!(out, "The outputs match {path}, although {changes}."),
        (Some(changes), false) => writeln!(out, "The outputs differ from {path}: {changes}.")?,
        (None, false) if !comparison.knows_program => writeln!(out, "The outputs differ from {path}.")?,
        (None, false) => {
            writeln!(out, "The outputs differ from {path}: neither the program nor the input changed.")?
        }
    }
    for sentence in mismatch_sentences(comparison) {
        writeln!(out, "  {sentence}")?;
    }
    if changes.is_none() && comparison.knows_program {
        writeln!(out, "Unless the file was edited, this is a fault in Lanekeeper or in a machine.")
    } else {
        writeln!(out, "If that was meant, store the new outputs with `--update`.")
    }
}

fn input_words(input: &ChangedInput) -> String {
    input.description.clone().unwrap_or_else(|| format!("`{}`", input.name))
}

/// One sentence for each way in which an output differs from the stored one.
pub fn mismatch_sentences(comparison: &Comparison) -> Vec<String> {
    comparison.mismatches.iter().map(|(name, mismatch)| format!("`{name}` {}", words(mismatch))).collect()
}

/// Sentences on what differs without being a mismatch, or could not be compared.
fn notes(comparison: &Comparison) -> Vec<String> {
    let mut notes = Vec::new();
    if let Some(invocation) = &comparison.other_invocation {
        notes.push(format!("The file was written with other options: {}", options(invocation)));
    }
    if !comparison.labelled_only_now.is_empty() {
        let names = list(&comparison.labelled_only_now, "or");
        notes.push(format!(
            "The file holds no labels for {names}, so none were compared; `--update` adds them."
        ));
    }
    if !comparison.labelled_only_in_file.is_empty() {
        let names = list(&comparison.labelled_only_in_file, "and");
        notes.push(format!("The file holds labels for {names}, but the run gave none."));
    }
    notes
}

/// The options that repeat the run, quoted for a POSIX shell.
fn options(invocation: &Invocation) -> String {
    let mut words = vec!["--entry".to_owned(), invocation.entry.clone()];
    for argument in &invocation.arguments {
        // The text comes from a file, and must not steer the terminal.
        words.extend(["--arg".to_owned(), argument.replace(char::is_control, "\u{fffd}")]);
    }
    shlex::try_join(words.iter().map(String::as_str)).expect("only a NUL cannot be quoted")
}

fn label_list(labels: &[Vec<String>]) -> String {
    short_list(labels.iter().map(|label| quoted_label(label)).collect())
}

/// Phrases joined as in `a, b and c`. A long list is cut.
fn short_list(mut shown: Vec<String>) -> String {
    const MAX_PHRASES: usize = 10;
    if shown.len() > MAX_PHRASES {
        let left_out = shown.drain(MAX_PHRASES..).count();
        shown.push(format!("{left_out} more"));
    }
    match shown.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} and {last}", rest.join(", ")),
        _ => shown.concat(),
    }
}

fn shown_shape(shape: OutputShape) -> String {
    format!("{} of width {}", counted(shape.rows, "row"), shape.width)
}

/// What a golden file holds some of: it samples a matrix by elements, and not by whole rows.
fn sampled_parts(is_matrix: bool) -> &'static str {
    if is_matrix { "elements" } else { "rows" }
}

fn words(mismatch: &Mismatch) -> String {
    match *mismatch {
        Mismatch::Added => "is not in the file".to_owned(),
        Mismatch::Removed => "is no longer an output".to_owned(),
        Mismatch::Shape { stored, now } if stored.width == 1 && now.width == 1 => {
            format!("had {}, and has {}", counted(stored.rows, "element"), now.rows)
        }
        Mismatch::Shape { stored, now } => {
            format!("had {}, and has {}", shown_shape(stored), shown_shape(now))
        }
        Mismatch::Array { ref stored, ref now } => format!("was {stored}, and is {now}"),
        Mismatch::Groups { ref lost, ref gained, all_rows } => {
            let mut changes = Vec::new();
            if !lost.is_empty() {
                changes.push(format!("lost {}", label_list(lost)));
            }
            if !gained.is_empty() {
                changes.push(format!("gained {}", label_list(gained)));
            }
            let among = if all_rows { "" } else { " of the rows that the file holds," };
            format!("has other labels:{among} it {}", changes.join(", and "))
        }
        Mismatch::Order { ref label, stored_row, row } => {
            format!(
                "has its labels in another order: {} was row {stored_row}, and is row {row}",
                quoted_label(label)
            )
        }
        Mismatch::UnsampledLabel => "has other labels, in rows that the file does not hold".to_owned(),
        Mismatch::Unsampled { is_matrix } => {
            format!(
                "differs in {} that the file does not hold, so by an unknown amount",
                sampled_parts(is_matrix)
            )
        }
        Mismatch::Bits { position, ref subscripts, ref label, stored, now, spread, all_rows } => {
            let among = if all_rows {
                String::new()
            } else {
                format!(
                    " in the {} that the file holds",
                    sampled_parts(position.column.is_some() || subscripts.is_some())
                )
            };
            let place = match (label, subscripts.as_deref()) {
                (Some(label), _) => format!("{} in {position}", quoted_label(label)),
                (None, Some([])) => "it".to_owned(),
                (None, Some(subscripts)) => format!("element {subscripts:?}"),
                (None, None) => position.to_string(),
            };
            // The ulps are of the element that moved most, which need not be the first.
            let widest = match spread.values.filter(|&values| values != [stored, now]) {
                Some([stored, now]) => {
                    format!("; the furthest went from {} to {}", number(stored), number(now))
                }
                None => String::new(),
            };
            format!(
                "differs by {spread}{among}: {place} was {}, and is {}{widest}",
                number(stored),
                number(now)
            )
        }
    }
}

fn mismatch_json(mismatch: &Mismatch, name: &str) -> Value {
    let (kind, spread) = match *mismatch {
        Mismatch::Added => ("added", None),
        Mismatch::Removed => ("removed", None),
        Mismatch::Shape { stored, now } if stored.width == now.width => ("length", None),
        Mismatch::Shape { .. } => ("width", None),
        Mismatch::Array { .. } => ("array", None),
        Mismatch::Groups { .. } | Mismatch::Order { .. } | Mismatch::UnsampledLabel => ("labels", None),
        Mismatch::Unsampled { .. } => ("unsampled", None),
        Mismatch::Bits { spread, all_rows, .. } => {
            (if all_rows { "bits" } else { "sampled-bits" }, Some(spread))
        }
    };
    let mut object = json!({
        "name": name,
        "kind": kind,
        "ulps": spread.map(|spread| spread.ulps),
        "values": spread.and_then(|spread| spread.values),
        "relative": spread.map(Spread::relative),
        "nan": spread.map(|spread| spread.nan),
        "message": format!("`{name}` {}", words(mismatch)),
    });
    if let Mismatch::Groups { lost, gained, .. } = mismatch {
        object["lost"] = json!(lost);
        object["gained"] = json!(gained);
    }
    if let Mismatch::Bits { label: Some(label), .. } | Mismatch::Order { label, .. } = mismatch {
        object["label"] = json!(label);
    }
    object
}
