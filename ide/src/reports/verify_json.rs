//! The report of a verification as one JSON object.

use std::io::{self, Write};

use lanekeeper_backend::printing::escaped_json;
use lanekeeper_backend::verify::{FailedRun, Immovable, OracleRun, OutputFinding};
use serde_json::{Value, json};

use super::failure::failure_message;
use super::verify::VerifyReport;
use super::verify_command::RunCommand;
use super::verify_values::{bits_json, place_json};
use super::{verify_accuracy, verify_golden};

pub(super) fn write(report: &VerifyReport, out: &mut dyn Write) -> io::Result<()> {
    let verification = report.verification;
    let command = &report.command;
    let immovable = verification.immovable.map(|immovable| match immovable {
        Immovable::Program => "program",
        Immovable::Data => "data",
    });
    let object = json!({
        "verdict": report.conclusion_name(),
        "schedules": verification.schedules.len(),
        "over_budget": verification.over_budget,
        "oracle": verification.oracle == OracleRun::Compared,
        "oracle_over_budget": matches!(verification.oracle, OracleRun::OverBudget { .. }),
        "immovable": immovable,
        "rounded_once": verify_accuracy::run_json(&verification.rounded),
        "outputs": verification.findings.iter().map(|finding| output(finding, command)).collect::<Value>(),
        "failures": verification.failed.iter().map(|run| failure(run, command)).collect::<Value>(),
        "golden": report.golden.map(verify_golden::json),
    });
    writeln!(out, "{}", escaped_json(&object))
}

fn failure(run: &FailedRun, command: &RunCommand) -> Value {
    json!({
        "command": command.under(run.schedule),
        "message": failure_message(&run.failure),
        "place": run.location.as_ref().map(place_json),
    })
}

fn output(finding: &OutputFinding, command: &RunCommand) -> Value {
    let moved = finding.disagreement.map(|disagreement| {
        let mut moved = json!({
            "row": disagreement.position.row,
            "bits": bits_json(disagreement.values),
            "values": disagreement.values,
            "commands": disagreement.schedules.map(|schedule| command.under(schedule)),
            "binding": finding.first_diverged.as_ref().map(|binding| &binding.name),
            "place": finding.first_diverged.as_ref().map(|binding| place_json(&binding.location)),
        });
        if let Some(column) = disagreement.position.column {
            moved["column"] = column.into();
        }
        if let Some(label) = finding.label_at(disagreement.position) {
            moved["label"] = label.into();
        }
        moved
    });
    let width = finding.output.elements.width();
    let mut output = json!({
        "name": finding.output.name,
        "class": finding.output.class,
        "length": finding.output.elements.len() / width,
        "patterns": finding.patterns,
        "ulps": finding.spread.ulps,
        "values": finding.spread.values,
        "relative": finding.spread.relative(),
        "nan": finding.spread.nan,
        "broken": finding.breaks_its_promise(),
        "moved": moved,
        "inaccurate": verify_accuracy::inaccuracy_json(finding),
    });
    if width != 1 {
        output["width"] = width.into();
    }
    output
}
