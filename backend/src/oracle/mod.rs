//! The oracle: the language's definitions as plain serial loops. Every other target is tested against it.
//!
//! It walks the checked graph in build order, and walks a loop's nodes again for each tick. It uses no value of
//! the unfolded program or the plan, so a fault of theirs cannot hide here too. It adds from left to right,
//! whatever kernel the checker chose. Whether lengths agree was settled when the job was made.

mod algebra;
mod computed;
mod operations;
mod reductions;
mod shapes;

use std::ops::Range;

use lanekeeper_base::control::Control;
use lanekeeper_lattice::graph::{Graph, Loop, Moment};
use lanekeeper_lattice::operation::{Op, Role};
use lanekeeper_lattice::{Kernel, NodeId};
use lanekeeper_plan::program::TickFault;
use rustc_hash::FxHashMap;

use self::computed::{Computation, Computed};
use crate::failure::Failure;
use crate::job::needs::{self, Need};
use crate::job::{Job, Output};

/// How to add a column, run along it, or total its groups. It must leave its result in the last argument.
pub type Adding = fn(Kernel, &[f64], &[usize], &mut [f64]);
/// An [`Adding`] that may be a closure, and so can record what it sees.
type AnyAdding<'a> = &'a dyn Fn(Kernel, &[f64], &[usize], &mut [f64]);

pub fn run(job: &Job, control: &Control) -> Result<Vec<Output>, Failure> {
    run_adding(job, control, reductions::in_order)
}

/// The oracle with another way to add. Tests give it plain models of the pinned kernels.
pub fn run_adding(job: &Job, control: &Control, adding: Adding) -> Result<Vec<Output>, Failure> {
    run_with(job, control, &adding)
}

pub(crate) fn run_with(job: &Job, control: &Control, adding: AnyAdding) -> Result<Vec<Output>, Failure> {
    let _span = tracing::debug_span!("oracle").entered();
    let graph: &Graph = &job.entry.checked.graph;
    let outputs: Vec<NodeId> = job.program.outputs.iter().map(|output| output.node).collect();
    let needs = needs::of_nodes(graph, &outputs);
    let is_needed_history =
        |node: &NodeId| matches!(graph[*node].op, Op::History(_)) && needs[node.index()] == Need::Elements;
    let recorded = graph.ids().filter(is_needed_history).map(|history| graph[history].operand(Role::Data));
    let histories = recorded.map(|recurrence| (recurrence, Vec::new())).collect();
    let mut oracle = Oracle {
        job,
        graph,
        adding,
        needs,
        histories,
        end_events: graph.end_events(),
        tick_faults: job.program.loops.iter().filter_map(|of_loop| of_loop.fault.as_ref()).collect(),
        values: vec![Computed::Nothing; graph.nodes.len()],
        set_at: vec![0; graph.nodes.len()],
        clock: 0,
        running: Vec::new(),
    };
    oracle.walk(control)?;
    Ok(job.outputs(outputs.iter().map(|node| oracle.values[node.index()].elements().clone())))
}

struct Oracle<'a> {
    job: &'a Job,
    graph: &'a Graph,
    adding: AnyAdding<'a>,
    needs: Vec<Need>,
    /// For the recurrences of an `accumulate`, the carry after each tick so far.
    histories: FxHashMap<NodeId, Vec<f64>>,
    /// For each loop, the index of its last event among the graph's loop events.
    end_events: Vec<usize>,
    /// The ticks whose lengths do not agree. The job refused all other such faults before the run.
    tick_faults: Vec<&'a TickFault>,
    /// What each node stands for now.
    values: Vec<Computed>,
    /// For each node, the `clock` at which it got its value, or 0 if it has none.
    set_at: Vec<u64>,
    /// This counts the values that have been set, so that their ages can be compared.
    clock: u64,
    /// The loops that are in the middle of a tick, outermost first.
    running: Vec<RunningLoop>,
}

struct RunningLoop {
    first_recurrence: NodeId,
    tick: u32,
    step_start: WalkPosition,
}

/// The next node to visit, and the next of the graph's loop events to pass.
#[derive(Clone, Copy, Default)]
struct WalkPosition {
    node: u32,
    event: usize,
}

fn tick_node(of_loop: &Loop) -> NodeId {
    NodeId(of_loop.recurrences.end)
}

/// The most ticks of a loop that is needed.
fn ticks(graph: &Graph, of_loop: &Loop, values: &[Computed]) -> u32 {
    of_loop.times.unwrap_or_else(|| {
        let times = graph[NodeId(of_loop.recurrences.start)].operand(Role::Times);
        values[times.index()].elements()[0] as u32
    })
}

impl Oracle<'_> {
    fn walk(&mut self, control: &Control) -> Result<(), Failure> {
        let graph = self.graph;
        control.expect(graph.nodes.len() as u64);
        let mut position = WalkPosition::default();
        let mut furthest = 0;
        loop {
            if graph.loop_events.get(position.event).is_some_and(|event| event.nodes == position.node) {
                position = self.pass_event(position)?;
            } else if (position.node as usize) < graph.nodes.len() {
                self.visit(NodeId(position.node))?;
                position.node += 1;
            } else {
                return Ok(());
            }
            control.advance(position.node.saturating_sub(furthest).into())?;
            furthest = furthest.max(position.node);
        }
    }

    fn set(&mut self, node: NodeId, value: Computed) {
        self.clock += 1;
        self.values[node.index()] = value;
        self.set_at[node.index()] = self.clock;
    }

    /// Computes a node once, and again only when an operand has changed with a carry or a tick.
    fn visit(&mut self, node: NodeId) -> Result<(), Failure> {
        let set_at = self.set_at[node.index()];
        let operands = self.graph[node].operands;
        if set_at > 0 && operands.iter().all(|operand| self.set_at[operand.index()] < set_at) {
            return Ok(());
        }
        // The last tick's column goes first, so that a node never holds two.
        self.values[node.index()] = Computed::Nothing;
        let computation = Computation {
            job: self.job,
            id: node,
            node: &self.graph[node],
            values: &self.values,
            histories: &self.histories,
            adding: self.adding,
        };
        let value = match self.needs[node.index()] {
            Need::Nothing => return Ok(()),
            Need::Rows => Computed::Rows(shapes::rows(&computation)),
            Need::Shape => {
                Computed::Shape { rows: shapes::rows(&computation), width: shapes::width(&computation) }
            }
            Need::Elements => Computed::Elements(
                operations::elements(&computation).map_err(|fault| self.job.failure(node, fault))?,
            ),
        };
        self.set(node, value);
        Ok(())
    }

    /// Starts a loop, ends its step or ends its tick, and returns where the walk goes on.
    fn pass_event(&mut self, position: WalkPosition) -> Result<WalkPosition, Failure> {
        let event = self.graph.loop_events[position.event];
        let of_loop = &self.graph.loops[event.of_loop as usize];
        let onwards = WalkPosition { event: position.event + 1, ..position };
        match event.moment {
            Moment::Start => {
                let end_event = self.end_events[event.of_loop as usize];
                let end =
                    WalkPosition { node: self.graph.loop_events[end_event].nodes, event: end_event + 1 };
                if self.would_repeat_itself(of_loop, end.node) {
                    return Ok(end);
                }
                let seeds: Vec<NodeId> = of_loop
                    .recurrences
                    .clone()
                    .map(|node| self.graph[NodeId(node)].operand(Role::Seed))
                    .collect();
                self.set_carries(of_loop, &seeds);
                for recurrence in of_loop.recurrences.clone() {
                    self.histories.entry(NodeId(recurrence)).and_modify(Vec::clear);
                }
                let first_recurrence = NodeId(of_loop.recurrences.start);
                let step_start = WalkPosition { node: tick_node(of_loop).0 + 1, ..onwards };
                self.start_tick(of_loop, RunningLoop { first_recurrence, tick: 0, step_start })
            }
            Moment::StepEnd => {
                self.set_carries(of_loop, &of_loop.carried);
                for recurrence in of_loop.recurrences.clone().map(NodeId) {
                    if let Some(history) = self.histories.get_mut(&recurrence) {
                        history.extend_from_slice(self.values[recurrence.index()].elements());
                    }
                }
                Ok(onwards)
            }
            Moment::End => {
                let running = self.running.pop().expect("the loop has started");
                if self.stops_after(of_loop, running.tick) {
                    Ok(onwards)
                } else {
                    self.start_tick(of_loop, RunningLoop { tick: running.tick + 1, ..running })
                }
            }
        }
    }

    /// Whether the loop, whose nodes stop before `end`, has run before and nothing that it reads has changed.
    fn would_repeat_itself(&self, of_loop: &Loop, end: u32) -> bool {
        let start = of_loop.recurrences.start;
        let ran_at = self.set_at[tick_node(of_loop).index()];
        let has_changed = |input: &NodeId| input.0 < start && self.set_at[input.index()] > ran_at;
        ran_at > 0 && !(start..end).any(|node| self.graph.inputs(NodeId(node)).iter().any(has_changed))
    }

    fn start_tick(&mut self, of_loop: &Loop, running: RunningLoop) -> Result<WalkPosition, Failure> {
        self.set(tick_node(of_loop), Computed::Elements(vec![f64::from(running.tick)].into()));
        let step_start = running.step_start;
        self.running.push(running);
        match self.tick_faults.iter().find(|fault| self.is_running(&fault.ticks)) {
            Some(fault) => Err(fault.cause.clone().into()),
            None => Ok(step_start),
        }
    }

    fn is_running(&self, ticks: &[(NodeId, Range<u32>)]) -> bool {
        ticks.len() == self.running.len()
            && ticks.iter().zip(&self.running).all(|((first_recurrence, ticks), running)| {
                *first_recurrence == running.first_recurrence && ticks.contains(&running.tick)
            })
    }

    fn set_carries(&mut self, of_loop: &Loop, sources: &[NodeId]) {
        // One field may take another's value, so all are read before any is written.
        let values: Vec<Computed> =
            sources.iter().map(|source| self.values[source.index()].clone()).collect();
        for (node, value) in of_loop.recurrences.clone().zip(values) {
            self.set(NodeId(node), value);
        }
    }

    fn stops_after(&self, of_loop: &Loop, tick: u32) -> bool {
        // Tick 0 settles every length, and computes what the step shares with nodes after the loop.
        let needs_elements =
            of_loop.recurrences.clone().any(|node| self.needs[node as usize] == Need::Elements);
        !needs_elements
            || tick + 1 == ticks(self.graph, of_loop, &self.values)
            || of_loop.until.is_some_and(|(test, _)| self.values[test.index()].elements()[0] != 0.0)
    }
}
