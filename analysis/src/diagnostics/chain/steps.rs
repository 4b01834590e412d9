//! The links from a demand back to its origin: each step, and the calls between them.

use lanekeeper_base::spelling::{counted, shorten};
use lanekeeper_lattice::body::Instruction;
use lanekeeper_lattice::graph::Site;
use lanekeeper_lattice::operation::{self, LabelOp, Op};
use lanekeeper_lattice::scalar::Elementwise;
use lanekeeper_lattice::{Class, NodeId};

use super::Blamer;
use crate::body::source_map;
use crate::diagnostics::{Link, LinkRole};
use crate::root::twins::{Twins, distinct_places, name_places};

const MAX_STEPS: usize = 64;
/// The most calls that a chain shows between two steps, in each direction.
const MAX_CROSSINGS: usize = 8;

impl<'db> Blamer<'db> {
    /// Adds the steps and the origin of `path`, starting from `from`.
    pub(super) fn add_steps(&self, mut from: Site, path: &[NodeId], twins: &Twins, chain: &mut Vec<Link>) {
        let checked = self.root.checked();
        let is_step = |&node: &NodeId| checked[node].op.demand().is_none() && !self.is_implicit_key(node);
        let nodes: Vec<_> = path.iter().copied().filter(is_step).collect();
        // Of the nodes that one call expands to, the last speaks for all.
        let is_shown = |&at: &usize| nodes.get(at + 1).is_none_or(|&next| !self.is_one_step(nodes[at], next));
        // A decision with `axis: 1` reads its operand through a transpose of its own, which is no step.
        let starts_inside_call = nodes.len() > 1
            && checked[nodes[0]].site == from
            && matches!(checked.graph.instruction(from), Instruction::Columnwise(_));
        let shown: Vec<usize> = (usize::from(starts_inside_call)..nodes.len()).filter(is_shown).collect();
        let steps = shown.len() - 1;
        let elided = if steps > MAX_STEPS { MAX_STEPS / 2..steps - MAX_STEPS / 2 } else { 0..0 };
        let mut was_twin = false;
        for (index, &at) in shown.iter().enumerate() {
            let node = nodes[at];
            let site = checked[node].site;
            let twin = twins.get(&node).copied();
            if !elided.contains(&index) {
                // What an identical expression is made of is identical too, and that is said once.
                match twin.filter(|_| !was_twin) {
                    Some(twin) => {
                        let [later, earlier] = distinct_places(&self.root, twin, site);
                        self.add_calls(from, later, chain);
                        chain.push(self.same_value(twin, site));
                        // No argument leads from one to the other, so another function is entered from the root.
                        let restart = if later.frame == earlier.frame { earlier } else { Site::default() };
                        self.add_calls(restart, site, chain);
                    }
                    None => self.add_calls(from, site, chain),
                }
                chain.push(if index < steps { self.step(node, nodes[at + 1]) } else { self.origin(node) });
            } else if index == elided.start {
                chain.push(self.link(
                    LinkRole::Elided,
                    site,
                    format!("and through {} more", counted(elided.len(), "step")),
                ));
            }
            from = site;
            was_twin = twin.is_some();
        }
    }

    pub(super) fn same_value(&self, twin: Site, first: Site) -> Link {
        let places = distinct_places(&self.root, twin, first);
        let [later, earlier] = name_places(&self.root, places);
        let [later_line, earlier_line] =
            places.map(|site| self.root.span(site).line_seen_from(self.db, self.file));
        let message = format!(
            "{later} ({later_line}) computes the same as {earlier} ({earlier_line}), so the two are one value"
        );
        self.link(LinkRole::SameValue, places[0], message)
    }

    /// Whether a node is a key that nobody wrote. It sits at its first reader, which need not be on the path.
    fn is_implicit_key(&self, node: NodeId) -> bool {
        let graph = &self.root.checked().graph;
        graph[node].op == Op::Labels(LabelOp::Key)
            && !matches!(graph.instruction(graph[node].site), Instruction::Key(_))
    }

    /// Whether two neighbours on a path are parts of one expansion, which the user wrote as one thing.
    fn is_one_step(&self, node: NodeId, next: NodeId) -> bool {
        let graph = &self.root.checked().graph;
        let site = graph[node].site;
        match graph.instruction(site) {
            Instruction::Columnwise(call) if call.is_plain_formula() => false,
            Instruction::Columnwise(_)
            | Instruction::Beside(_)
            | Instruction::Key(_)
            | Instruction::CompareText { .. }
            | Instruction::Lookup { .. }
            | Instruction::AccumulateStart { .. } => graph[next].site == site,
            // A history reads nothing but its own recurrence.
            Instruction::AccumulateEnd => true,
            _ => false,
        }
    }

    /// Adds the calls that lie between two sites.
    pub(super) fn add_calls(&self, mut from: Site, mut to: Site, chain: &mut Vec<Link>) {
        let checked = self.root.checked();
        let frame = |site: Site| checked.graph.frames[site.frame as usize];
        // Both sites climb their calls, the deeper one first, until they are in one frame.
        let mut left = Vec::new();
        let mut entered = Vec::new();
        while from.frame != to.frame {
            if frame(from).depth > frame(to).depth {
                from = frame(from).called_at.expect("only the root has no caller");
                left.push(from);
            } else {
                to = frame(to).called_at.expect("only the root has no caller");
                entered.push(to);
            }
        }
        for &call in left.iter().take(MAX_CROSSINGS) {
            chain.push(self.link(
                LinkRole::Argument,
                call,
                format!("passed in by this call of {}", self.root.entry.quoted(call)),
            ));
        }
        for &call in entered.iter().rev().take(MAX_CROSSINGS) {
            chain.push(self.link(
                LinkRole::Call,
                call,
                format!("inside this call of {}", self.root.entry.quoted(call)),
            ));
        }
    }

    /// The link for `node`, from which the path goes on to `next`.
    fn step(&self, node: NodeId, next: NodeId) -> Link {
        let graph = &self.root.checked().graph;
        let site = graph[node].site;
        let is_next = |input: NodeId| graph.under_demands(input) == next;
        let what = match graph.carried_edges(node) {
            None if graph[node].op == Op::Gather
                && matches!(graph.instruction(site), Instruction::AccumulateStart { .. }) =>
            {
                "the row of the loop".to_owned()
            }
            None => self.part_of_call(node),
            Some(_) if is_next(graph[node].operand(operation::Role::Seed)) => {
                "the seed of the loop".to_owned()
            }
            Some(_) if graph[node].optional_operand(operation::Role::Times).is_some_and(is_next) => {
                "the length of the loop".to_owned()
            }
            Some(carried) if !is_next(carried.step) && carried.test.is_some_and(is_next) => {
                "the `until:` of the loop".to_owned()
            }
            Some(_) => match self.carry_field(node) {
                Some(field) => format!("the field `{}` of the loop's carry", shorten(field)),
                None => "the carry of the loop".to_owned(),
            },
        };
        self.link(LinkRole::Step, site, format!("through {what} in {}", self.root.entry.holder(site)))
    }

    /// The word that a node is written with. Where one call gives several steps, this says which the node is.
    fn part_of_call(&self, node: NodeId) -> String {
        let graph = &self.root.checked().graph;
        let word = self.root.entry.quoted(graph[node].site);
        if !matches!(graph.instruction(graph[node].site), Instruction::Columnwise(call) if call.is_plain_formula())
        {
            return word;
        }
        let part = match graph[node].op {
            Op::Map(Elementwise::Divide) => "division",
            Op::Map(Elementwise::Multiply) => "products",
            Op::Len => "length",
            _ => "sum",
        };
        format!("the {part} of {word}")
    }

    /// The field of its loop's carry that a recurrence is, if the carry is a record.
    fn carry_field(&self, node: NodeId) -> Option<&'db str> {
        let graph = &self.root.checked().graph;
        let site = graph[node].site;
        let (Instruction::LoopStart { carry, .. } | Instruction::AccumulateStart { carry, .. }) =
            graph.instruction(site)
        else {
            return None;
        };
        let part = graph.slots(site.frame, carry).iter().position(|&part| part == node)?;
        let map = source_map(self.db, self.root.graph.function_of(site).function(self.db)?);
        let local = map.locals.iter().find(|local| local.slots == carry)?;
        local.layout.fields().get(part).map(|field| &**field)
    }

    fn origin(&self, origin: NodeId) -> Link {
        let node = self.root.checked()[origin];
        let word = self.root.entry.quoted(node.site);
        let message = match node.op.kernel() {
            Some(kernel) if kernel.class() == Class::Approx => {
                format!("this {word} is free ({}): its grouping follows the schedule", kernel.name())
            }
            Some(kernel) => format!(
                "this {word} is only replay ({}): it does not add in the oracle's order",
                kernel.name()
            ),
            None if node.op.is_source() => {
                format!("this {word} is not blessed, so its data may change from run to run")
            }
            None => format!("{word} is declared `ungrounded`, and this call is not blessed"),
        };
        self.link(LinkRole::Origin, node.site, message)
    }
}
