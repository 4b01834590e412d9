//! A report as plain text for people.

use std::io::{self, Write};

use lanekeeper_base::bytes;
use lanekeeper_base::spelling::counted;
use lanekeeper_lattice::Class;

use super::{Finding, Immovable, Report, RunCommand, Schedule, Verdict};
use crate::printing::number;

impl Report {
    pub fn write_human(&self, command: &RunCommand, out: &mut dyn Write) -> io::Result<()> {
        self.write_table(out)?;
        self.findings.iter().try_for_each(|finding| write_move(finding, command, out))?;
        self.write_failures(command, out)?;
        if let Some(immovable) = self.immovable {
            let why = match immovable {
                Immovable::Program => {
                    "no output reads a `sum`, `scan` or `sum_by`, whose order could matter."
                }
                Immovable::Data => {
                    "on this data every sum is the same in any order.\nThese runs say nothing about other data."
                }
            };
            writeln!(out, "\nNothing could have moved: {why}")?;
        }
        if self.over_budget > 0 {
            writeln!(
                out,
                "\nThe memory budget had no room for {}.",
                counted(self.over_budget, "other schedule")
            )?;
        }
        if let Some(needed) = self.oracle_over_budget {
            writeln!(
                out,
                "\nThe oracle was left out: it needs {}, and the memory budget has no room for that.\n\
                 The exact outputs were compared between schedules only.",
                bytes::show(needed)
            )?;
        }
        if let Some(golden) = &self.golden {
            writeln!(out)?;
            golden.write_human(out)?;
        }
        writeln!(out, "\n{}", self.conclusion())
    }

    fn write_table(&self, out: &mut dyn Write) -> io::Result<()> {
        let names = self.findings.iter().map(|finding| finding.output.name.len());
        let width = names.fold("output".len(), usize::max);
        writeln!(out, "{:width$}  class   patterns  spread", "output")?;
        for Finding { output, patterns, spread, .. } in &self.findings {
            let spread = if *patterns == 1 { "none".to_owned() } else { spread.to_string() };
            writeln!(out, "{:width$}  {:6}  {patterns:8}  {spread}", output.name, output.class)?;
        }
        Ok(())
    }

    fn write_failures(&self, command: &RunCommand, out: &mut dyn Write) -> io::Result<()> {
        let Some(first) = self.failed.first() else { return Ok(()) };
        let failed = self.failed.iter().filter(|run| run.schedule != Schedule::Oracle).count();
        let under = match failed {
            0 => "on the oracle only".to_owned(),
            _ => format!("under {failed} of {} schedules", failed + self.schedules.len()),
        };
        let place = first.location.as_ref().map_or_else(String::new, |location| format!("{location}: "));
        writeln!(out, "\nThe run fails {under}.\n{place}{}", first.message)?;
        writeln!(out, "The first of these fails, and the second does not:")?;
        [first.schedule, self.schedules[0]]
            .into_iter()
            .try_for_each(|schedule| writeln!(out, "  {}", command.under(schedule)))
    }

    fn conclusion(&self) -> String {
        let runs =
            counted(self.schedules.len(), "schedule") + if self.oracle { " and the oracle" } else { "" };
        let pinned = self.findings.iter().filter(|finding| finding.output.class != Class::Approx).count();
        let broken = self.findings.iter().filter(|finding| finding.breaks_its_promise()).count();
        let word = self.verdict().name();
        match (pinned, broken) {
            (0, _) => format!("{word}: {runs} ran; every output is approx, so nothing was promised"),
            _ if broken > 0 => format!("{word}: {runs} ran; {} broken", counted(broken, "promise")),
            _ if self.verdict() == Verdict::Differs => {
                format!("{word}: {runs} agree with each other, but not with the golden file")
            }
            _ => format!("{word}: {runs} ran; {} kept", counted(pinned, "promise")),
        }
    }
}

fn write_move(finding: &Finding, command: &RunCommand, out: &mut dyn Write) -> io::Result<()> {
    let Some(disagreement) = finding.disagreement else { return Ok(()) };
    let (name, class) = (&finding.output.name, finding.output.class);
    if finding.breaks_its_promise() {
        writeln!(out, "\n`{name}` breaks its promise that {}.", class.promise())?;
        writeln!(out, "This is a fault in Lanekeeper or in the machine, not in the program.")?;
    } else {
        writeln!(out, "\n`{name}` moved, as an approx value may.")?;
    }
    if let Some(binding) = &finding.first_diverged {
        writeln!(out, "The first binding to diverge is `{}` ({}).", binding.name, binding.location)?;
    }
    let row = match finding.output.elements.len() {
        1 => String::new(),
        _ => format!(" in row {} (counting from 0)", disagreement.row),
    };
    let [a, b] = disagreement.values.map(number);
    writeln!(out, "These give {a} and {b}{row}:")?;
    disagreement.schedules.into_iter().try_for_each(|schedule| writeln!(out, "  {}", command.under(schedule)))
}
