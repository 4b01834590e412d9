//! The tape of rewrites as text for people.

use std::fmt::{self, Display, Formatter};

use lanekeeper_base::number::show;
use lanekeeper_base::spelling::{counted, shorten};
use lanekeeper_lattice::NodeId;
use lanekeeper_lattice::operation::Op;

use super::PlanView;
use crate::planner::rewrites::{Change, Outcome, Premise, Record, ValueEdit};

pub(super) struct TapeText<'a>(pub(super) &'a PlanView<'a>);

impl Display for TapeText<'_> {
    fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
        let plan = self.0.plan;
        let mut records: Vec<_> = plan.tape.records.iter().enumerate().collect();
        self.write_records(out, "full", &records)?;
        writeln!(out)?;
        let is_needed = plan.tape.needed(&plan.program);
        records.retain(|&(number, _)| is_needed[number]);
        self.write_records(out, "pruned", &records)
    }
}

impl TapeText<'_> {
    /// Each record comes with its number on the full tape.
    fn write_records(
        &self,
        out: &mut Formatter<'_>,
        title: &str,
        records: &[(usize, &Record)],
    ) -> fmt::Result {
        writeln!(out, "// The {title} tape: {}.", counted(records.len(), "proposal"))?;
        for (number, record) in records {
            write!(out, "proposal {number}, round {}, colour {}: ", record.round, record.colour)?;
            match &record.outcome {
                Outcome::Applied => writeln!(out, "applied")?,
                Outcome::Stale(stale) => writeln!(out, "stale, dropped; it assumed that {}", premise(stale))?,
            }
            for edit in &record.proposal.edits {
                writeln!(out, "    {}: {}", edit.rule.name(), self.edit(edit))?;
            }
            let premises: Vec<_> = record.proposal.premises.iter().map(premise).collect();
            writeln!(out, "    assumes: {}", premises.join(", "))?;
        }
        Ok(())
    }

    /// Names a node with its place, as in "n7 (`partial`, line 5)".
    fn node(&self, node: NodeId) -> String {
        let view = self.0;
        let location = view.entry.location_of(node);
        let is_constant = matches!(view.entry.checked.graph[node].op, Op::Constant(_));
        let word = match &view.written_names[node.index()] {
            Some(name) if !is_constant => name,
            Some(_) | None => location.text(),
        };
        format!("n{} (`{}`, line {})", node.0, shorten(word), location.start().line)
    }

    fn edit(&self, edit: &ValueEdit<NodeId>) -> String {
        let change = match edit.change {
            Change::Replace(with) => format!("becomes {}", self.node(with)),
            Change::Constant(bits) => format!("becomes {}", show(f64::from_bits(bits))),
            Change::Drop => "is dropped".to_owned(),
            Change::Move(Some(id)) => format!("moves out to iterate {}", id.0),
            Change::Move(None) => "moves out, and is computed once".to_owned(),
            Change::Fuse => "is never stored".to_owned(),
            Change::JoinTask(leader) => format!("is computed with {}", self.node(leader)),
        };
        format!("{} {change}", self.node(edit.value))
    }
}

fn premise(premise: &Premise<NodeId>) -> String {
    match premise {
        Premise::Unchanged(node) => format!("n{} is unchanged", node.0),
        Premise::NoOtherReader(node) => format!("n{} has no other reader", node.0),
    }
}
