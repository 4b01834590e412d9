//! Builds loops: their recurrences, their ticks and their carried edges.

use super::Builder;
use crate::NodeId;
use crate::body::Slots;
use crate::check::expansions;
use crate::graph::{Loop, LoopEvent, Moment};
use crate::operation::Op;

/// Who is reading a loop's recurrences now. Nodes built in different phases are not shared.
#[derive(Clone, Copy)]
pub(super) enum Phase {
    Step = 1,
    Test = 2,
    After = 3,
}

/// What gives the most ticks of a loop.
#[derive(Clone, Copy)]
enum Times {
    Literal(u32),
    Size(NodeId),
}

impl Builder {
    pub(super) fn innermost_loop(&self) -> usize {
        *self.open_loops.last().expect("`LoopStart` came first") as usize
    }

    fn record_event(&mut self, moment: Moment) {
        self.graph.loop_events.push(LoopEvent {
            nodes: self.next_id().0,
            of_loop: self.innermost_loop() as u32,
            moment,
        });
    }

    pub(super) fn start_iterate(&mut self, carry: Slots, literal_times: Option<u32>) {
        let seeds = self.stack.split_off(self.top(carry.count as usize));
        let times = match literal_times {
            Some(times) => Times::Literal(times),
            None => Times::Size(self.pop_one()),
        };
        self.start_loop(carry, &seeds, times);
    }

    pub(super) fn start_accumulate(&mut self, carry: Slots, row: Slots) {
        let seeds = self.stack.split_off(self.top(carry.count as usize));
        let fields = self.stack.split_off(self.top(row.count as usize));
        let rows = expansions::common_rows(self, &fields);
        let tick = self.start_loop(carry, &seeds, Times::Size(rows));
        for field in fields {
            let element = self.shared(Op::Gather, &[field, tick]);
            self.stack.push(element);
        }
        self.store(row);
    }

    /// Opens a loop, and returns its tick.
    fn start_loop(&mut self, carry: Slots, seeds: &[NodeId], times: Times) -> NodeId {
        let index = self.graph.loops.len() as u32;
        let first = self.next_id().0;
        self.graph.loops.push(Loop {
            times: if let Times::Literal(times) = times { Some(times) } else { None },
            recurrences: first..first + carry.count,
            carried: Vec::new(),
            until: None,
        });
        self.phases.push(Phase::Step);
        self.open_loops.push(index);
        self.record_event(Moment::Start);
        for &seed in seeds {
            match times {
                Times::Literal(_) => self.fresh(Op::Recurrence(index), &[seed]),
                Times::Size(size) => self.fresh(Op::Recurrence(index), &[seed, size]),
            };
        }
        let tick = self.fresh(Op::Tick(index), &[]);
        self.name_carry_and_tick(carry);
        tick
    }

    pub(super) fn name_carry_and_tick(&mut self, carry: Slots) {
        let recurrences = &self.graph.loops[self.innermost_loop()].recurrences;
        self.stack.extend((recurrences.start..=recurrences.end).map(NodeId));
        self.store(Slots { count: carry.count + 1, ..carry });
    }

    pub(super) fn end_step(&mut self) {
        let index = self.innermost_loop();
        let top = self.top(self.graph.loops[index].recurrences.len());
        self.graph.loops[index].carried = self.stack.split_off(top);
        self.phases[index] = Phase::Test;
        self.record_event(Moment::StepEnd);
    }

    pub(super) fn end_loop(&mut self) {
        let index = self.innermost_loop();
        if let Some((test, _)) = &mut self.graph.loops[index].until {
            *test = self.stack.pop().expect("the test pushed one value");
        }
        self.phases[index] = Phase::After;
        self.record_event(Moment::End);
        self.open_loops.pop();
        self.stack.extend(self.graph.loops[index].recurrences.clone().map(NodeId));
    }
}
