//! Replays a loop's body once a tick. Between ticks the host reads the test and moves the carries.

use lanekeeper_plan::planner::{CarryValues, Storage};
use lanekeeper_plan::program::{LoopId, ValueId};
use smallvec::SmallVec;

use super::costs;
use super::graph::Kind;
use super::hazard::Hazard;
use super::simulator::Simulator;
use crate::failure::Failure;

/// Where a carry's value goes, if anything reads it there.
type Destination = fn(&CarryValues) -> Option<ValueId>;

const CURRENT: Destination = |carry| carry.current;
const LAST: Destination = |carry| carry.last;

impl Simulator<'_> {
    pub(super) fn run_loop(&mut self, id: LoopId) -> Result<(), Failure> {
        let (written, body) = (&self.graph.plan.program[id], &self.graph.bodies[id.index()]);
        if written.ticks.is_empty() || self.holds(written.stopped)? {
            self.copy_seeds(id, LAST)?;
        } else if let Some(fault) = &written.fault {
            return Err(fault.cause.clone().into());
        } else {
            self.copy_seeds(id, CURRENT)?;
            for tick in written.ticks.clone() {
                self.control.advance(1)?;
                body.ticks.iter().try_for_each(|&value| self.memory.set(value, tick.into()))?;
                self.run_steps(&body.steps)?;
                if tick + 1 == written.ticks.end || self.holds(written.until)? {
                    break;
                }
                self.move_nexts(id, CURRENT)?;
            }
            self.move_nexts(id, LAST)?;
        }
        body.held.iter().for_each(|&buffer| self.memory.release(buffer));
        Ok(())
    }

    fn holds(&mut self, test: Option<ValueId>) -> Result<bool, Hazard> {
        let Some(test) = test else { return Ok(false) };
        self.now += costs::copying(1);
        self.statistics.bytes_copied_out += 8;
        Ok(self.memory.read(test)?[0] != 0.0)
    }

    fn copy_seeds(&mut self, id: LoopId, destination: Destination) -> Result<(), Failure> {
        let (graph, mut copied) = (self.graph, 0);
        for carry in graph.plan.carry_values(id) {
            let Some(to) = destination(carry) else { continue };
            copied += self.memory.read(carry.seed)?.len() as u64;
            if graph.home(carry.seed) != graph.home(to) {
                let mut elements = self.take(to)?;
                elements.copy_from_slice(self.memory.elements(carry.seed));
                *self.memory.elements_mut(to) = elements;
            }
            self.memory.record(&self.memory.whole(to, true))?;
        }
        let duration = costs::computing(copied);
        if let Some(tracer) = &mut self.tracer {
            tracer.add(0, self.now, duration, Kind::Seeds, &[graph.plan.program[id].value]);
        }
        self.now += duration;
        Ok(())
    }

    /// A column moves by exchanging two buffers' memory, and so takes no time.
    fn move_nexts(&mut self, id: LoopId, destination: Destination) -> Result<(), Hazard> {
        let graph = self.graph;
        // One carry's next may be another carry, so all are read before any is written.
        let (mut scalars, mut columns) = (SmallVec::<[_; 8]>::new(), SmallVec::<[_; 4]>::new());
        for carry in graph.plan.carry_values(id) {
            let Some(to) = destination(carry) else { continue };
            let first = self.memory.read(carry.next)?[0];
            if graph.plan.storage(to) == Storage::Scalar {
                scalars.push((to, first));
            } else {
                columns.push((carry.next, to, std::mem::take(self.memory.elements_mut(carry.next))));
            }
        }
        graph.bodies[id.index()].written.iter().for_each(|&buffer| self.memory.forget(buffer));
        for (_, to, elements) in &mut columns {
            std::mem::swap(self.memory.elements_mut(*to), elements);
            self.memory.record(&self.memory.whole(*to, true))?;
        }
        for (from, _, spare) in columns {
            if self.memory.elements(from).is_empty() {
                *self.memory.elements_mut(from) = spare;
            }
        }
        scalars.into_iter().try_for_each(|(to, number)| self.memory.set(to, number))
    }
}
