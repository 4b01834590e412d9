//! Walks a value graph in build order and gives every node, dead ones too, a value with a length.
//!
//! A loop is walked once if its carries keep their lengths, and again for the later ticks if they do
//! not. Nested loops could make that exponential, so the walk has a budget.

use lanekeeper_lattice::graph::{Graph, Moment};
use lanekeeper_lattice::operation::Op;
use lanekeeper_lattice::{NodeId, Operands, Poll};
use rustc_hash::FxHashMap;

use super::lengths::{Fact, FaultId, Sizes};
use super::{Carry, Input, Length, Loop, LoopId, Opened, Operation, Size, Value, ValueId};

pub(super) struct Unfolded<'a> {
    graph: &'a Graph,
    pub(super) sizes: Sizes<'a>,
    pub(super) values: Vec<Value>,
    value_sizes: Vec<Option<Size>>,
    pub(super) loops: Vec<Loop>,
    /// For each loop, the id of the first fault to be found after it started.
    pub(super) first_faults: Vec<FaultId>,
    /// For each node, the value that it stands for now, and the step of the walk that made it so.
    current: Vec<(ValueId, usize)>,
    passes: Vec<Pass>,
    end_events: Vec<usize>,
    steps: usize,
    budget: usize,
}

/// One walk over a loop's step and test.
struct Pass {
    id: LoopId,
    /// Where the loop starts among the graph's marks.
    start_mark: usize,
}

/// Where a walk over a loop starts from.
struct Start {
    first_tick: u32,
    seeds: Vec<ValueId>,
    stopped: Option<ValueId>,
}

impl<'a> Unfolded<'a> {
    pub(super) fn new(graph: &'a Graph, opened: Option<&'a FxHashMap<Input, Opened>>, poll: Poll) -> Self {
        // The editor walks every root, so it cannot be as patient as a run.
        let spare_steps = if opened.is_some() { 4_000_000 } else { 4_000 };
        let mut unfolded = Self {
            graph,
            sizes: Sizes::new(graph, opened),
            values: Vec::with_capacity(graph.nodes.len()),
            value_sizes: Vec::with_capacity(graph.nodes.len()),
            loops: Vec::new(),
            first_faults: Vec::new(),
            current: vec![Default::default(); graph.nodes.len()],
            passes: Vec::new(),
            end_events: graph.end_events(),
            steps: 0,
            budget: 16 * graph.nodes.len() + spare_steps,
        };
        let (mut node, mut mark) = (0, 0);
        loop {
            unfolded.steps += 1;
            poll.at(unfolded.steps);
            if graph.loop_events.get(mark).is_some_and(|mark| mark.nodes == node) {
                (node, mark) = unfolded.pass_mark(mark);
            } else if (node as usize) < graph.nodes.len() {
                unfolded.visit(NodeId(node));
                node += 1;
            } else {
                return unfolded;
            }
        }
    }

    pub(super) fn value_of(&self, node: NodeId) -> ValueId {
        self.current[node.index()].0
    }

    pub(super) fn length_of(&self, node: NodeId) -> Result<Length, FaultId> {
        self.fact(self.value_of(node)).length()
    }

    fn fact(&self, value: ValueId) -> Fact {
        let Value { operation, length, .. } = self.values[value.index()];
        Fact { operation, length, size: self.value_sizes[value.index()] }
    }

    fn assign(&mut self, node: NodeId, value: ValueId) {
        self.current[node.index()] = (value, self.steps);
    }

    fn add(&mut self, node: NodeId, fact: Fact, operands: Operands<ValueId>) -> ValueId {
        // No loop computes an input or a column literal, wherever it is written.
        let scope = if fact.operation.is_given() { None } else { self.passes.last().map(|pass| pass.id) };
        self.values.push(Value { operation: fact.operation, operands, length: fact.length, scope, node });
        self.value_sizes.push(fact.size);
        ValueId(self.values.len() as u32 - 1)
    }

    fn add_column(
        &mut self,
        node: NodeId,
        operation: Operation,
        length: Result<Length, FaultId>,
        operands: &[ValueId],
    ) -> ValueId {
        match length {
            Ok(length) => self.add(node, Fact::column(operation, length), operands.iter().copied().collect()),
            Err(fault) => self.add_fault(node, fault),
        }
    }

    fn add_fault(&mut self, node: NodeId, fault: FaultId) -> ValueId {
        self.add(node, Fact::column(Operation::Fault(fault), Length::SCALAR), Operands::default())
    }

    fn visit(&mut self, node: NodeId) {
        let (operands, assigned) = (&self.graph[node].operands, self.current[node.index()].1);
        // On a later pass, what does not depend on the loop stays one value, computed once.
        if assigned > 0 && operands.iter().all(|operand| self.current[operand.index()].1 < assigned) {
            return;
        }
        let values: Operands<ValueId> = operands.iter().map(|&operand| self.value_of(operand)).collect();
        let value = match self.graph[node].op {
            Op::Demand(_) | Op::Opaque => values[0],
            _ => {
                let mut facts = [Fact::column(Operation::Copy, Length::SCALAR); 3];
                facts.iter_mut().zip(values.iter()).for_each(|(fact, &value)| *fact = self.fact(value));
                match self.sizes.rule(node, &facts[..values.len()], &values) {
                    Ok((fact, kept)) => self.add(node, fact, kept),
                    Err(fault) => self.add_fault(node, fault),
                }
            }
        };
        self.assign(node, value);
    }

    /// Returns the node and the mark to go on from.
    fn pass_mark(&mut self, index: usize) -> (u32, usize) {
        let (graph, mark) = (self.graph, self.graph.loop_events[index]);
        let written = &graph.loops[mark.of_loop as usize];
        match mark.moment {
            Moment::Start => {
                let end_mark = self.end_events[mark.of_loop as usize];
                let end = graph.loop_events[end_mark].nodes;
                if self.is_unchanged(written, end) {
                    return (end, end_mark + 1);
                }
                let seeds = written
                    .recurrences
                    .clone()
                    .map(|node| self.value_of(graph[NodeId(node)].operands[0]))
                    .collect();
                return self.start_pass(index, Start { first_tick: 0, seeds, stopped: None });
            }
            Moment::StepEnd => {
                let id = self.passes.last().expect("the loop has started").id;
                let results: Vec<_> = written.carried.iter().map(|&node| self.value_of(node)).collect();
                for (field, (node, next)) in written.recurrences.clone().zip(results).enumerate() {
                    self.loops[id.index()].carries[field].next = next;
                    // The test sees the new carry.
                    self.assign(NodeId(node), next);
                }
            }
            Moment::End => {
                let start_mark = self.passes.last().expect("the loop has started").start_mark;
                if let Some(start) = self.end_pass(written) {
                    return self.start_pass(start_mark, start);
                }
            }
        }
        (mark.nodes, index + 1)
    }

    /// Whether an earlier pass of an outer loop has walked this one, whose nodes stop before `end`, and
    /// nothing that it reads has changed since. Like any other node, it then stays one value.
    fn is_unchanged(&self, written: &lanekeeper_lattice::graph::Loop, end: u32) -> bool {
        let start = written.recurrences.start;
        let walked = self.current[written.recurrences.end as usize].1;
        let has_changed = |input: &NodeId| input.0 < start && self.current[input.index()].1 > walked;
        walked > 0 && !(start..end).any(|node| self.graph.inputs(NodeId(node)).iter().any(has_changed))
    }

    fn start_pass(&mut self, start_mark: usize, start: Start) -> (u32, usize) {
        let written = &self.graph.loops[self.graph.loop_events[start_mark].of_loop as usize];
        let id = LoopId(self.loops.len() as u32);
        self.passes.push(Pass { id, start_mark });
        for (field, (node, &seed)) in (0..).zip(written.recurrences.clone().map(NodeId).zip(&start.seeds)) {
            let carry = self.add_column(node, Operation::Carry(id, field), self.fact(seed).length(), &[]);
            self.assign(node, carry);
        }
        let tick_node = NodeId(written.recurrences.end);
        let tick = self.add_column(tick_node, Operation::Tick(id), Ok(Length::SCALAR), &[]);
        self.assign(tick_node, tick);
        self.steps += start.seeds.len();
        let carries = start.seeds.iter().map(|&seed| Carry { seed, next: seed }).collect();
        self.loops.push(Loop {
            ticks: start.first_tick..written.times,
            carries,
            until: None,
            stopped: start.stopped,
            value: tick,
            fault: None,
        });
        self.first_faults.push(self.sizes.faults.len() as FaultId);
        (tick_node.0 + 1, start_mark + 1)
    }

    /// Closes the innermost pass, and says how to start another if the loop needs one.
    fn end_pass(&mut self, written: &lanekeeper_lattice::graph::Loop) -> Option<Start> {
        let (first_node, site) =
            (NodeId(written.recurrences.start), self.graph[NodeId(written.recurrences.start)].site);
        let until = written.until.map(|(test, site)| {
            let value = self.value_of(test);
            self.sizes
                .expect_scalar_at(site, self.fact(value), "`until:`")
                .map_or_else(|fault| self.add_fault(test, fault), |()| value)
        });
        let id = self.passes.pop().expect("the loop has started").id;
        // The seed for `export_test` has to stand before the loop. It is dead unless the loop is split.
        let test_seed = until.map(|_| {
            self.add_column(first_node, Operation::Constant(0f64.to_bits()), Ok(Length::SCALAR), &[])
        });
        let value = self.add_column(first_node, Operation::Loop(id), Ok(Length::SCALAR), &[]);
        let open = &mut self.loops[id.index()];
        (open.until, open.value) = (until, value);
        let Loop { ticks, carries, stopped, .. } = open.clone();

        let lengths: Vec<_> = carries
            .iter()
            .map(|carry| [carry.seed, carry.next].map(|value| self.fact(value).length()))
            .collect();
        let changes = |[before, after]: &[Result<Length, FaultId>; 2]| match (before, after) {
            (Err(_), _) => false,
            // Lengths that only the inputs give are taken to have settled, and are compared once they are known.
            (Ok(before), Ok(after)) if ticks.start > 0 => {
                before.known().zip(after.known()).is_some_and(|(before, after)| before != after)
            }
            _ => before != after,
        };
        let settled = written.times == 1 || !lengths.iter().any(changes);
        let nodes = written.recurrences.clone().map(NodeId);
        if !settled && self.steps > self.budget {
            let message = "Too many nested loops change the length of their carry. Start each from a column of the final length.";
            let fault = self.sizes.fault_at(site, message.to_owned(), false);
            let value = self.add_fault(first_node, fault);
            nodes.for_each(|node| self.assign(node, value));
            return None;
        }
        if !settled && ticks.start > 0 {
            // Walking again with the restless carries as faults spreads those to all that depends on them.
            let seed = |(carry, lengths): (&Carry, &[Result<Length, FaultId>; 2])| match *lengths {
                _ if !changes(lengths) => carry.seed,
                [Ok(Length::Known(first)), Ok(Length::Known(second))] => {
                    let message = format!(
                        "This loop's carry has length {first} after tick 0 but {second} after tick 1. It must keep one length."
                    );
                    let fault = self.sizes.fault_at(site, message, true);
                    self.add_fault(first_node, fault)
                }
                _ => carry.next,
            };
            return Some(Start {
                first_tick: 1,
                seeds: carries.iter().zip(&lengths).map(seed).collect(),
                stopped,
            });
        }

        let one_tick = written.times == 1 || !settled;
        let mut lasts = Vec::new();
        for (field, (node, [before, after])) in (0..).zip(nodes.zip(lengths)) {
            let length = if one_tick { after } else { before.and_then(|before| after.map(|_| before)) };
            lasts.push(self.add_column(node, Operation::Last(id, field), length, &[value]));
            self.assign(node, lasts[field as usize]);
        }
        if settled {
            return None;
        }
        self.loops[id.index()].ticks = 0..1;
        let test = self.loops[id.index()].until.take();
        let stopped =
            test_seed.zip(test).map(|(seed, next)| self.export_test(id, Carry { seed, next }, first_node));
        Some(Start { first_tick: 1, seeds: lasts, stopped })
    }

    /// Carries the test out of a loop that runs tick 0 alone, for the loop that runs the rest.
    ///
    /// Nothing reads the seed. It is a constant, because a field's seed would come alive with its class and
    /// its failures even if nothing needs that field.
    fn export_test(&mut self, id: LoopId, test: Carry, node: NodeId) -> ValueId {
        let open = &mut self.loops[id.index()];
        open.carries.push(test);
        let field = open.carries.len() as u32 - 1;
        let value = open.value;
        self.add_column(node, Operation::Last(id, field), self.fact(test.next).length(), &[value])
    }
}
