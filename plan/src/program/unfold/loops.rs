//! The walk's part that makes loops.
//!
//! A loop is walked once if its carries keep their shapes, and again for the later ticks if they do
//! not. Nested loops could make that exponential, so the walks have a budget.

use lanekeeper_lattice::graph::{Loop, Moment};
use lanekeeper_lattice::operation::Role;
use lanekeeper_lattice::{NodeId, Operands};

use super::{Cursor, Handle, Unfolded};
use crate::program::lengths::FaultId;
use crate::program::{
    Carry, Length, LengthCondition, LengthFaultKind, LoopId, MatrixView, Operation, Shape, Size, TickLoop,
    ValueId,
};

const MAX_TICKS: u32 = i32::MAX as u32;

/// One walk over a loop's step and test.
pub(super) struct Walk {
    /// The shape of each carry when a tick starts.
    before: Vec<Result<Shape, FaultId>>,
    /// The shape of each carry when a tick ends, once the step has been walked.
    after: Vec<Result<Shape, FaultId>>,
    /// The most ticks of the whole loop.
    ticks: Length,
    pub(super) id: LoopId,
    /// The index of the event that starts the loop.
    start_event: usize,
}

/// What a walk over a loop starts from.
struct WalkStart {
    first_tick: u32,
    ticks: Length,
    /// These are row-major.
    seeds: Vec<Handle>,
    stopped: Option<ValueId>,
}

/// What one walk did to the shape of a carry.
struct CarryShapes {
    carry: Carry,
    before: Result<Shape, FaultId>,
    after: Result<Shape, FaultId>,
}

impl CarryShapes {
    fn changes(&self, is_after_tick_0: bool) -> bool {
        match (self.before, self.after) {
            (Err(_), _) => false,
            (Ok(_), Err(_)) => true,
            // Lengths that only the inputs give are taken to have settled by now.
            (Ok(before), Ok(after)) if is_after_tick_0 => {
                before.rows.contradicts(after.rows) || before.width.contradicts(after.width)
            }
            (Ok(before), Ok(after)) => before != after,
        }
    }
}

/// The nodes that stand for a loop's carries.
fn recurrences(written: &Loop) -> impl Iterator<Item = NodeId> + use<> {
    written.recurrences.clone().map(NodeId)
}

/// The node that stands for the whole loop, and gives it a position.
fn first_node(written: &Loop) -> NodeId {
    NodeId(written.recurrences.start)
}

fn tick_node(written: &Loop) -> NodeId {
    NodeId(written.recurrences.end)
}

impl Unfolded<'_> {
    /// Adds the value that a carry has after its loop.
    fn add_last(&mut self, node: NodeId, id: LoopId, field: usize, shape: Result<Shape, FaultId>) -> Handle {
        let operands = Operands::from_iter([self.loops[id.index()].value]);
        self.add_shaped(node, Operation::Last(id, field as u32), shape, operands)
    }

    /// The most ticks that a loop runs.
    pub(super) fn ticks(&mut self, written: &Loop) -> Result<Length, FaultId> {
        if let Some(times) = written.times {
            return Ok(Length::Known(times.into()));
        }
        let node = &self.graph[first_node(written)];
        let times = self.fact(self.handle_of(node.operand(Role::Times)).value);
        if let Size::Known(bits) = self.solver.size(node.site, times, Role::Times)?
            && !(1.0..=f64::from(MAX_TICKS)).contains(&f64::from_bits(bits))
        {
            return Err(self.solver.fault(node.site, LengthFaultKind::BadTimes { bits }));
        }
        let ticks = self.solver.count(node.site, times, Role::Times)?;
        if let Length::Unknown(formula) = ticks {
            self.solver.assume(first_node(written), LengthCondition::Valid(formula));
        }
        Ok(ticks)
    }

    /// What the first walk over a loop starts from. If its ticks cannot be counted, every seed is that fault.
    fn first_start(&mut self, written: &Loop) -> WalkStart {
        let ticks = self.ticks(written);
        let mut seeds = Vec::new();
        for node in recurrences(written) {
            seeds.push(match ticks {
                Ok(_) => self.row_major(self.graph[node].operand(Role::Seed)),
                Err(fault) => Handle::column(self.add_fault(node, fault)),
            });
        }
        WalkStart {
            first_tick: 0,
            ticks: ticks.unwrap_or(Length::Known(MAX_TICKS.into())),
            seeds,
            stopped: None,
        }
    }

    /// Handles the start of a loop, the end of its step or its end, and says where to go on from.
    pub(super) fn handle_event(&mut self, index: usize) -> Cursor {
        let graph = self.graph;
        let event = graph.loop_events[index];
        let written = &graph.loops[event.of_loop as usize];
        match event.moment {
            Moment::Start => {
                let end_event = self.end_events[event.of_loop as usize];
                let end_node = graph.loop_events[end_event].nodes;
                if self.is_unchanged(written, end_node) {
                    return Cursor { node: end_node, event: end_event + 1 };
                }
                let start = self.first_start(written);
                return self.start_walk(written, index, start);
            }
            Moment::StepEnd => self.end_step(written),
            Moment::End => {
                let start_event = self.innermost_walk().start_event;
                if let Some(start) = self.end_walk(written) {
                    return self.start_walk(written, start_event, start);
                }
            }
        }
        Cursor { node: event.nodes, event: index + 1 }
    }

    fn innermost_walk(&mut self) -> &mut Walk {
        self.walks.last_mut().expect("the loop has started")
    }

    /// Whether an earlier walk over an outer loop has walked this one, whose nodes stop before `end`, and
    /// nothing that it reads has changed since. Like any other node, it then stays one value.
    fn is_unchanged(&self, written: &Loop, end: u32) -> bool {
        let start = first_node(written).0;
        let walked = self.assigned_at(tick_node(written));
        let has_changed = |&input: &NodeId| input.0 < start && self.assigned_at(input) > walked;
        walked > 0 && !(start..end).any(|node| self.graph.inputs(NodeId(node)).iter().any(has_changed))
    }

    fn start_walk(&mut self, written: &Loop, start_event: usize, start: WalkStart) -> Cursor {
        let id = LoopId(self.loops.len() as u32);
        let before: Vec<_> = start.seeds.iter().map(|&seed| self.shape(seed)).collect();
        self.walks.push(Walk {
            id,
            start_event,
            before: before.clone(),
            after: Vec::new(),
            ticks: start.ticks,
        });
        for (field, node) in recurrences(written).enumerate() {
            let carry =
                self.add_shaped(node, Operation::Carry(id, field as u32), before[field], Operands::default());
            self.assign(node, carry);
        }
        let tick = self.add_scalar(tick_node(written), Operation::Tick(id));
        self.assign(tick_node(written), Handle::column(tick));
        self.steps += start.seeds.len();
        let (end, unknown_end) = match start.ticks {
            Length::Known(ticks) => (ticks as u32, None),
            Length::Unknown(formula) => (MAX_TICKS, Some(formula)),
        };
        // Each `next`, `until` and `value` is filled in when the walk comes to it.
        self.loops.push(TickLoop {
            ticks: start.first_tick..end,
            unknown_end,
            carries: start.seeds.iter().map(|seed| Carry { seed: seed.value, next: seed.value }).collect(),
            until: None,
            stopped: start.stopped,
            value: tick,
            fault: None,
        });
        self.first_faults.push(self.solver.faults.len() as FaultId);
        Cursor { node: tick_node(written).0 + 1, event: start_event + 1 }
    }

    fn end_step(&mut self, written: &Loop) {
        let id = self.innermost_walk().id;
        // All are looked up before any is assigned, since one field's result may be another field's carry.
        let nexts: Vec<_> = written.carried.iter().map(|&node| self.row_major(node)).collect();
        self.innermost_walk().after = nexts.iter().map(|&next| self.shape(next)).collect();
        for (field, node) in recurrences(written).enumerate() {
            self.loops[id.index()].carries[field].next = nexts[field].value;
            // The test sees the new carry.
            self.assign(node, nexts[field]);
        }
    }

    /// Closes the innermost walk, and says how to start another if the loop needs one.
    fn end_walk(&mut self, written: &Loop) -> Option<WalkStart> {
        let node = first_node(written);
        let until = self.stopping_test(written);
        let walk = self.walks.pop().expect("the loop has started");
        let id = walk.id;
        // If the loop is split, its test is carried out of tick 0, and that carry's seed has to stand before
        // the loop. Nothing reads it. It is a constant, because a field's seed would come alive with its class
        // and its failures even if nothing needs that field.
        let test_carry = until.map(|next| {
            let seed = self.add_scalar(node, Operation::Constant(0f64.to_bits()));
            Carry { seed, next }
        });
        let value = self.add_scalar(node, Operation::Loop(id));
        self.loops[id.index()].until = until;
        self.loops[id.index()].value = value;

        let carries = self.carry_shapes(&walk);
        let is_after_tick_0 = self.loops[id.index()].ticks.start > 0;
        let has_one_tick = walk.ticks == Length::SCALAR;
        if has_one_tick || !carries.iter().any(|carry| carry.changes(is_after_tick_0)) {
            self.assign_lasts(written, id, &carries, has_one_tick);
            None
        } else if self.steps > self.budget {
            self.give_up(written);
            None
        } else if is_after_tick_0 {
            Some(self.restart_with_faults(written, &walk, &carries))
        } else {
            Some(self.split_after_tick_0(written, &walk, &carries, test_carry))
        }
    }

    /// The value of the loop's `until:`, if it has one.
    fn stopping_test(&mut self, written: &Loop) -> Option<ValueId> {
        let (test, site) = written.until?;
        let value = self.row_major(test).value;
        match self.solver.check_scalar(site, self.fact(value), "until") {
            Ok(()) => Some(value),
            Err(fault) => Some(self.add_fault(test, fault)),
        }
    }

    fn carry_shapes(&self, walk: &Walk) -> Vec<CarryShapes> {
        let shapes_of = |(field, &carry): (usize, &Carry)| CarryShapes {
            carry,
            before: walk.before[field],
            after: walk.after[field],
        };
        self.loops[walk.id.index()].carries.iter().enumerate().map(shapes_of).collect()
    }

    /// Makes each recurrence stand for its last carry.
    fn assign_lasts(&mut self, written: &Loop, id: LoopId, carries: &[CarryShapes], has_one_tick: bool) {
        for (field, node) in recurrences(written).enumerate() {
            let CarryShapes { before, after, .. } = carries[field];
            // Over several ticks, a carry keeps the shape of its seed, unless the step has a fault.
            let keeps_seed_shape = !has_one_tick && (before.is_err() || after.is_ok());
            if keeps_seed_shape && let (Ok(before), Ok(after)) = (before, after) {
                self.solver.assume(node, LengthCondition::Equal(before.width, after.width));
            }
            let last = self.add_last(node, id, field, if keeps_seed_shape { before } else { after });
            self.assign(node, last);
        }
    }

    /// Makes the whole loop a fault, because the budget has no room for another walk.
    fn give_up(&mut self, written: &Loop) {
        let site = self.graph[first_node(written)].site;
        let fault = self.solver.fault(site, LengthFaultKind::TooManyChangingLoops);
        let value = self.add_fault(first_node(written), fault);
        for node in recurrences(written) {
            self.assign(node, Handle::column(value));
        }
    }

    /// Lets the loop run tick 0 alone, and says how to start the loop that runs the rest.
    fn split_after_tick_0(
        &mut self,
        written: &Loop,
        walk: &Walk,
        carries: &[CarryShapes],
        test_carry: Option<Carry>,
    ) -> WalkStart {
        let id = walk.id;
        self.assign_lasts(written, id, carries, true);
        let seeds = recurrences(written).map(|node| self.handle_of(node)).collect();
        let first_loop = &mut self.loops[id.index()];
        first_loop.ticks = 0..1;
        first_loop.unknown_end = None;
        first_loop.until = None;
        let mut stopped = None;
        if let Some(test) = test_carry {
            let field = first_loop.carries.len();
            first_loop.carries.push(test);
            let shape = self.shape(Handle::column(test.next));
            stopped = Some(self.add_last(first_node(written), id, field, shape).value);
        }
        WalkStart { first_tick: 1, ticks: walk.ticks, seeds, stopped }
    }

    /// Says how to walk the later ticks again, with a fault for each carry that still changes its length. That
    /// walk passes the faults on to all that depends on them.
    fn restart_with_faults(&mut self, written: &Loop, walk: &Walk, carries: &[CarryShapes]) -> WalkStart {
        let node = first_node(written);
        let mut seeds = Vec::with_capacity(carries.len());
        for shapes in carries {
            let seed = match (shapes.before, shapes.after) {
                (Err(_), _) => Handle::column(shapes.carry.seed),
                // The step's result is a fault already.
                (Ok(_), Err(_)) => Handle::column(shapes.carry.next),
                (Ok(first), Ok(second)) if shapes.changes(true) => {
                    let fault = self
                        .solver
                        .fault(self.graph[node].site, LengthFaultKind::changing_carry(first, second));
                    Handle::column(self.add_fault(node, fault))
                }
                (Ok(shape), Ok(_)) => self.seen_as(shapes.carry.seed, MatrixView::row_major(shape)),
            };
            seeds.push(seed);
        }
        WalkStart { first_tick: 1, ticks: walk.ticks, seeds, stopped: self.loops[walk.id.index()].stopped }
    }
}
