//! Makes the values for the operations on labels. A job computes those as it opens, so each is an input here.

use lanekeeper_lattice::operation::{LabelOp, Op, Role};
use lanekeeper_lattice::{NodeId, Operands};

use super::{Handle, Unfolded};
use crate::program::lengths::{Fact, FaultId};
use crate::program::{Input, Length, LengthFaultKind, Operation, given_key};

impl Unfolded<'_> {
    pub(super) fn add_labelled(&mut self, id: NodeId, op: LabelOp) -> Handle {
        let node = &self.graph[id];
        let input = Input::Labelled(self.graph.canonical_key(id));
        let rows = match op {
            LabelOp::Key | LabelOp::Equals(_) if self.solver.has_open_inputs() => {
                return self.add_input(id, input);
            }
            LabelOp::Key => {
                let given = given_key(self.graph, id);
                let is_own_input = matches!(self.graph[given].op, Op::Labels(_));
                return if is_own_input { self.add_input(id, input) } else { self.handle_of(given) };
            }
            LabelOp::Equals(_) => self.rows_of(node.operand(Role::Labelled)),
            LabelOp::MatchingRows { .. } => self.rows_of(node.operand(Role::Sought)),
        };
        Handle::column(match rows {
            Ok(rows) => self.add(id, Fact::new(Operation::Input(input), rows), Operands::default()),
            Err(fault) => self.add_fault(id, fault),
        })
    }

    /// The fault of a node that is the `gather` of a `lookup`, if its `key:` is sure to have other rows than its data.
    pub(super) fn lookup_fault(&mut self, id: NodeId) -> Option<FaultId> {
        let node = &self.graph[id];
        let matching = &self.graph[node.optional_operand(Role::Index)?];
        let Op::Labels(LabelOp::MatchingRows { by_groups: false, .. }) = matching.op else { return None };
        let known_rows = |node| self.rows_of(node).ok().and_then(Length::known);
        let data = known_rows(node.operand(Role::Data))?;
        let key = known_rows(matching.operand(Role::Labelled))?;
        (data != key).then(|| self.solver.fault(node.site, LengthFaultKind::LookupRowsDiffer { data, key }))
    }
}
