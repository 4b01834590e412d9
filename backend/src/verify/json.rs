//! A report as one JSON object.

use std::io::{self, Write};

use lanekeeper_base::number::canonical_bits;
use lanekeeper_plan::entry::Location;
use serde_json::{Value, json};

use super::{FailedRun, Finding, Immovable, Report, RunCommand};
use crate::golden;

impl Report {
    pub fn write_json(&self, command: &RunCommand, out: &mut dyn Write) -> io::Result<()> {
        let failure = |run: &FailedRun| json!({"command": command.under(run.schedule), "message": run.message, "place": run.location.as_ref().map(place)});
        let report = json!({
            "verdict": self.verdict().name(),
            "schedules": self.schedules.len(),
            "over_budget": self.over_budget,
            "oracle": self.oracle,
            "oracle_over_budget": self.oracle_over_budget.is_some(),
            "immovable": self.immovable.map(|immovable| match immovable {
                Immovable::Program => "program",
                Immovable::Data => "data",
            }),
            "outputs": self.findings.iter().map(|finding| output(finding, command)).collect::<Value>(),
            "failures": self.failed.iter().map(failure).collect::<Value>(),
            "golden": self.golden.as_ref().map(golden::Outcome::json),
        });
        writeln!(out, "{report}")
    }
}

fn output(finding: &Finding, command: &RunCommand) -> Value {
    let moved = finding.disagreement.map(|disagreement| {
        json!({
            "row": disagreement.row,
            "bits": disagreement.values.map(|value| format!("{:#018x}", canonical_bits(value))),
            "commands": disagreement.schedules.map(|schedule| command.under(schedule)),
            "binding": finding.first_diverged.as_ref().map(|binding| &binding.name),
            "place": finding.first_diverged.as_ref().map(|binding| place(&binding.location)),
        })
    });
    json!({
        "name": finding.output.name,
        "class": finding.output.class,
        "length": finding.output.elements.len(),
        "patterns": finding.patterns,
        "ulps": finding.spread.ulps,
        "nan": finding.spread.nan,
        "broken": finding.breaks_its_promise(),
        "moved": moved,
    })
}

fn place(location: &Location) -> Value {
    let start = location.start();
    json!({"path": location.file.path.to_string_lossy(), "line": start.line, "column": start.column})
}
