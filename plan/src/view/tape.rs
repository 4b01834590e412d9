//! The tape of rewrites as text for people.

use std::fmt::Write;

use lanekeeper_base::number::show;
use lanekeeper_base::spelling::{counted, shorten};
use lanekeeper_lattice::NodeId;
use lanekeeper_lattice::operation::Op;

use super::PlanView;
use crate::planner::rewrites::{Change, Edit, Outcome, Premise};

impl PlanView<'_> {
    /// Every proposal, then the pruned tape: those that the final plan needs.
    pub fn tape_text(&self) -> String {
        let (records, needed) = (&self.plan.tape.records, self.plan.tape.needed(&self.plan.program));
        let mut text = String::new();
        for (title, is_pruned) in [("full", false), ("pruned", true)] {
            let listed: Vec<_> =
                records.iter().enumerate().filter(|&(index, _)| needed[index] || !is_pruned).collect();
            let _ = writeln!(
                text,
                "{}// The {title} tape: {}.",
                if is_pruned { "\n" } else { "" },
                counted(listed.len(), "proposal")
            );
            for (index, record) in listed {
                let outcome = match record.outcome {
                    Outcome::Applied => "applied".to_owned(),
                    Outcome::Stale(premise) => {
                        format!("stale, dropped; it assumed that {}", self.premise(premise))
                    }
                };
                let _ = writeln!(
                    text,
                    "proposal {index}, round {}, colour {}: {outcome}",
                    record.round, record.colour
                );
                record
                    .proposal
                    .edits
                    .iter()
                    .for_each(|edit| _ = writeln!(text, "    {}: {}", edit.rule.name(), self.edit(edit)));
                let premises: Vec<_> =
                    record.proposal.premises.iter().map(|&premise| self.premise(premise)).collect();
                let _ = writeln!(text, "    assumes: {}", premises.join(", "));
            }
        }
        text
    }

    /// As in "n7 (`partial`, line 5)".
    fn node(&self, node: NodeId) -> String {
        let location = self.entry.location_of(node);
        let word = match (self.entry.checked[node].op, &self.written_names[node.index()]) {
            (Op::Constant(_), _) | (_, None) => location.text(),
            (_, Some(name)) => name,
        };
        format!("n{} (`{}`, line {})", node.0, shorten(word), location.start().line)
    }

    fn edit(&self, edit: &Edit<NodeId>) -> String {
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

    fn premise(&self, premise: Premise<NodeId>) -> String {
        match premise {
            Premise::Unchanged(node) => format!("n{} is unchanged", node.0),
            Premise::NoOtherReader(node) => format!("n{} has no other reader", node.0),
        }
    }
}
