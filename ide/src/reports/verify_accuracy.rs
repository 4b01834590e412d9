//! The words and the JSON for what the run with each sum rounded once showed.

use std::io::{self, Write};

use lanekeeper_backend::printing::{number, quoted_label};
use lanekeeper_backend::verify::{Inaccuracy, OutputFinding, RoundedRun, SumBuiltin, Verification};
use serde_json::{Value, json};

use super::failure::failure_message;
use super::verify_values::{bits_json, place_json, position_words, relative_words};

pub(super) fn write_human(verification: &Verification, out: &mut dyn Write) -> io::Result<()> {
    const UNTESTED: &str = "Accuracy was not tested: with each sum rounded once,";
    match &verification.rounded {
        RoundedRun::NotNeeded | RoundedRun::Compared => {}
        RoundedRun::Failed(failure) => {
            writeln!(out, "\n{UNTESTED} the run gives no result.\n{}", failure_message(failure))?
        }
        RoundedRun::Unfinished => {
            writeln!(out, "\n{UNTESTED} the run took too long, as if an `until:` never held.")?
        }
    }
    for finding in &verification.findings {
        if let Some(inaccuracy) = &finding.inaccuracy {
            write_inaccuracy(finding, inaccuracy, out)?;
        }
    }
    Ok(())
}

fn write_inaccuracy(finding: &OutputFinding, inaccuracy: &Inaccuracy, out: &mut dyn Write) -> io::Result<()> {
    let label = finding.label_at(inaccuracy.position);
    let label = label.map_or_else(String::new, |label| format!(" for {}", quoted_label(&label)));
    let position = position_words(finding, inaccuracy.position);
    let [written, rounded] = inaccuracy.values.map(number);
    writeln!(
        out,
        "\n`{}` may be inaccurate: it is {written}{label}{position}, but {rounded} with each sum rounded once.",
        finding.output.name
    )?;
    if inaccuracy.relative.is_finite() {
        let relative = relative_words(inaccuracy.relative);
        match finding.output.elements.len() {
            1 => write!(out, "The relative difference is {relative}. ")?,
            _ => write!(out, "Relative to the largest element, the difference is {relative}. ")?,
        }
    }
    writeln!(out, "To round once:")?;
    for sum in &inaccuracy.sums {
        let order = if sum.has_order { ", and leave out `order:`" } else { "" };
        writeln!(out, "  {}: {}{order}", sum.location, advice(sum.builtin).1)?;
    }
    Ok(())
}

/// The builtin that rounds once, and how to write it in place of this one.
fn advice(builtin: SumBuiltin) -> (&'static str, &'static str) {
    match builtin {
        SumBuiltin::Sum => ("fsum", "write `fsum` for `sum`"),
        SumBuiltin::SumBy => ("fsum_by", "write `fsum_by` for `sum_by`"),
        SumBuiltin::Mean => ("fmean", "write `fmean` for `mean`"),
        SumBuiltin::Dot => ("fsum", "write `fsum(a * b)` for `dot(a, b)`"),
        SumBuiltin::Variance => {
            ("fmean", "write `variance` out, as `e := x - fmean(x)` and `fsum(e * e) / (n - ddof)`")
        }
    }
}

pub(super) fn run_json(run: &RoundedRun) -> Value {
    match run {
        RoundedRun::NotNeeded => json!({"status": "not-needed"}),
        RoundedRun::Failed(failure) => json!({"status": "no-result", "message": failure_message(failure)}),
        RoundedRun::Unfinished => json!({"status": "unfinished"}),
        RoundedRun::Compared => json!({"status": "compared"}),
    }
}

pub(super) fn inaccuracy_json(finding: &OutputFinding) -> Option<Value> {
    let inaccuracy = finding.inaccuracy.as_ref()?;
    let sums = inaccuracy.sums.iter().map(|sum| {
        json!({"builtin": sum.location.text(), "use": advice(sum.builtin).0, "place": place_json(&sum.location)})
    });
    let mut object = json!({
        "row": inaccuracy.position.row,
        "values": inaccuracy.values,
        "bits": bits_json(inaccuracy.values),
        "ulps": inaccuracy.spread().ulps,
        "relative": inaccuracy.relative,
        "sums": sums.collect::<Value>(),
    });
    if let Some(column) = inaccuracy.position.column {
        object["column"] = column.into();
    }
    if let Some(label) = finding.label_at(inaccuracy.position) {
        object["label"] = label.into();
    }
    Some(object)
}
