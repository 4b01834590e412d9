//! The report of a verification as plain text for people.

use std::io::{self, Write};

use lanekeeper_backend::printing::{number, quoted_label};
use lanekeeper_backend::target::Target;
use lanekeeper_backend::verify::{Conclusion, Immovable, OracleRun, OutputFinding, Spread, Verification};
use lanekeeper_base::bytes;
use lanekeeper_base::spelling::counted;
use lanekeeper_lattice::Class;

use super::failure::failure_message;
use super::verify::VerifyReport;
use super::verify_command::RunCommand;
use super::verify_values::{position_words, relative_words};
use super::{verify_accuracy, verify_golden};

pub(super) fn write(report: &VerifyReport, out: &mut dyn Write) -> io::Result<()> {
    let verification = report.verification;
    write_table(verification, out)?;
    for finding in &verification.findings {
        write_move(finding, &report.command, out)?;
    }
    write_failures(verification, &report.command, out)?;
    if let Some(immovable) = verification.immovable {
        let why = match immovable {
            Immovable::Program => "no output reads a `sum`, `scan` or `sum_by`, whose order could matter.",
            Immovable::Data => {
                "on this data every sum is the same in any order.\nThese runs say nothing about other data."
            }
        };
        writeln!(out, "\nNothing could have moved: {why}")?;
    }
    if verification.over_budget > 0 {
        writeln!(
            out,
            "\nThe memory budget had no room for {}.",
            counted(verification.over_budget, "other schedule")
        )?;
    }
    if let OracleRun::OverBudget { needed } = verification.oracle {
        writeln!(
            out,
            "\nThe oracle was left out: it needs {}, and the memory budget has no room for that.\n\
             The exact outputs were compared between schedules only.",
            bytes::show(needed)
        )?;
    }
    verify_accuracy::write_human(verification, out)?;
    if let Some(golden) = report.golden {
        writeln!(out)?;
        verify_golden::write_human(golden, out)?;
    }
    writeln!(out, "\n{}", last_line(report))
}

fn write_table(verification: &Verification, out: &mut dyn Write) -> io::Result<()> {
    let names = verification.findings.iter().map(|finding| finding.output.name.len());
    let width = names.fold("output".len(), usize::max);
    writeln!(out, "{:width$}  class   patterns  spread", "output")?;
    for OutputFinding { output, patterns, spread, .. } in &verification.findings {
        let spread = if *patterns == 1 { "none".to_owned() } else { spread_words(*spread) };
        writeln!(out, "{:width$}  {:6}  {patterns:8}  {spread}", output.name, output.class)?;
    }
    Ok(())
}

/// Ulps alone say little of values far apart, so the values stand beside them.
fn spread_words(spread: Spread) -> String {
    let Some([lowest, highest]) = spread.values.map(|values| values.map(number)) else {
        return spread.to_string();
    };
    if spread.relative().is_finite() {
        format!("{spread} ({lowest} to {highest}, relative difference {})", relative_words(spread.relative()))
    } else {
        format!("{spread} ({lowest} to {highest})")
    }
}

fn write_failures(verification: &Verification, command: &RunCommand, out: &mut dyn Write) -> io::Result<()> {
    let Some(first) = verification.failed.first() else { return Ok(()) };
    let failed = verification.failed.iter().filter(|run| run.schedule != Target::Oracle).count();
    let under = match failed {
        0 => "on the oracle only".to_owned(),
        _ => format!("under {failed} of {} schedules", failed + verification.schedules.len()),
    };
    let place = first.location.as_ref().map_or_else(String::new, |location| format!("{location}: "));
    writeln!(out, "\nThe run fails {under}.\n{place}{}", failure_message(&first.failure))?;
    writeln!(out, "The first of these fails, and the second does not:")?;
    writeln!(out, "  {}", command.under(first.schedule))?;
    writeln!(out, "  {}", command.under(verification.schedules[0]))
}

fn last_line(report: &VerifyReport) -> String {
    let verification = report.verification;
    let mut runs = counted(verification.schedules.len(), "schedule");
    if verification.oracle == OracleRun::Compared {
        runs += " and the oracle";
    }
    let pinned = verification.findings.iter().filter(|finding| finding.output.class != Class::Approx).count();
    let broken = verification.findings.iter().filter(|finding| finding.breaks_its_promise()).count();
    let summary = if pinned == 0 {
        "ran; every output is approx, so nothing was promised".to_owned()
    } else if broken > 0 {
        format!("ran; {} broken", counted(broken, "promise"))
    } else if report.conclusion() == Conclusion::Differs {
        "agree with each other, but not with the golden file".to_owned()
    } else {
        format!("ran; {} kept", counted(pinned, "promise"))
    };
    format!("{}: {runs} {summary}", report.conclusion_name())
}

fn write_move(finding: &OutputFinding, command: &RunCommand, out: &mut dyn Write) -> io::Result<()> {
    let Some(disagreement) = finding.disagreement else { return Ok(()) };
    let name = &finding.output.name;
    if finding.breaks_its_promise() {
        writeln!(out, "\n`{name}` breaks its promise that {}.", finding.output.class.promise())?;
        writeln!(out, "This is a fault in Lanekeeper or in the machine, not in the program.")?;
    } else {
        writeln!(out, "\n`{name}` moved, as an approx value may.")?;
    }
    if let Some(binding) = &finding.first_diverged {
        writeln!(out, "The first binding to diverge is `{}` ({}).", binding.name, binding.location)?;
    }
    let position = position_words(finding, disagreement.position);
    let label = finding
        .label_at(disagreement.position)
        .map_or_else(String::new, |label| format!(" for {}", quoted_label(&label)));
    let [a, b] = disagreement.values.map(number);
    writeln!(out, "These give {a} and {b}{label}{position}:")?;
    for schedule in disagreement.schedules {
        writeln!(out, "  {}", command.under(schedule))?;
    }
    Ok(())
}
