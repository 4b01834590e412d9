//! Turns a plan into a task graph: copies in, a task for each chunk, merges, copies out.

mod builder;
mod passes;

use lanekeeper_base::control::Control;
use lanekeeper_lattice::Poll;
use lanekeeper_plan::entry::Entry;
use lanekeeper_plan::planner::{self, Plan, Storage, Task, TaskId, Work};
use lanekeeper_plan::program::{LoopId, Program, ValueId};
use rustc_hash::FxHashMap;

use self::builder::GraphBuilder;
use super::graph::{AccessMode, BufferAccess, BufferId, BufferKind, DeviceWork, HostStep, TaskGraph};
use super::{Options, costs};
use crate::arrays;
use crate::cpu::Schedule;
use crate::failure::{DeviceFull, Failure};
use crate::kernels::{CompileOptions, Simd};

/// A recorded batch has at most this many tasks, and a window that covers them all.
pub(super) const MAX_RECORDED_TASKS: usize = 1024;

pub(super) fn build(
    entry: &Entry,
    program: &Program,
    world: u64,
    options: &Options,
    control: &Control,
) -> Result<TaskGraph, Failure> {
    let _span = tracing::debug_span!("build_task_graph").entered();
    if options.window > Options::MAX_WINDOW {
        return Err(Failure::WindowTooWide { widest: Options::MAX_WINDOW });
    }
    // A free sum groups by the vectors' width, which must not be the host's.
    let lanes = Simd::Scalar.lanes().expect("every machine has scalars");
    let workers = options.cores.max(1) as u64;
    let compile_options = CompileOptions { lanes, tile: Schedule::TILE, workers, world };
    let build_within = |budget: u64| {
        let plan_options = planner::Options { rewrite: options.rewrite, memory: Some(budget) };
        let plan = Plan::new(program, plan_options, Poll::NEVER).map_err(|misfit| DeviceFull {
            site: entry.checked.graph[misfit.node].site,
            for_partial_results: false,
            needed: misfit.needed,
            held: misfit.held,
            capacity: options.memory,
        })?;
        submit_plan(GraphBuilder::new(entry, plan, compile_options, options, control))
    };
    let failure = match build_within(options.memory) {
        Ok(graph) => return Ok(graph),
        Err(failure) => failure,
    };
    control.advance(0)?;

    // A plan's budget leaves out the inputs, so a plan that fills it may have to give way to a leaner one.
    let given_values = program.ids().filter(|&value| program[value].operation.is_given());
    let given_bytes: u64 = given_values.map(|value| program.length(value) * 8).sum();
    if given_bytes == 0 || given_bytes > options.memory {
        return Err(failure);
    }
    tracing::debug!(%failure, given_bytes, "planning again with room left for the inputs");
    build_within(options.memory - given_bytes).map_err(|_| failure)
}

fn submit_plan(mut builder: GraphBuilder) -> Result<TaskGraph, Failure> {
    let plan = &builder.graph.plan;
    let tasks = plan.block(None).groups.concat();
    let mut outputs: Vec<_> = plan.program.outputs.iter().map(|output| output.value).collect();
    outputs.sort_unstable();
    outputs.dedup();

    // A buffer retires after the last task that uses it, unless it holds an output.
    let mut last_users = FxHashMap::default();
    for &task in &tasks {
        for value in touched_values(plan, task) {
            last_users.insert(builder.graph.home(value), task);
        }
    }
    for &value in &outputs {
        last_users.remove(&builder.graph.home(value));
    }

    builder.barrier();
    for task in tasks {
        let touched = touched_values(&builder.graph.plan, task);
        for &value in &touched {
            provide(&mut builder, value)?;
        }
        submit_task(&mut builder, task)?;
        for value in touched {
            let home = builder.graph.home(value);
            if last_users.get(&home) == Some(&task) {
                last_users.remove(&home);
                builder.retire(home);
            }
        }
    }
    for value in outputs {
        provide(&mut builder, value)?;
        submit_copies(&mut builder, value, AccessMode::Read)?;
    }
    builder.barrier();
    Ok(builder.graph)
}

fn touched_values(plan: &Plan, task: TaskId) -> Vec<ValueId> {
    [&plan[task].reads[..], &plan[task].writes].concat()
}

/// Allocates the value's buffer if nothing has yet, and copies an input or a literal in.
fn provide(builder: &mut GraphBuilder, value: ValueId) -> Result<(), Failure> {
    let home = builder.graph.home(value);
    if builder.is_allocated(home) {
        return Ok(());
    }
    builder.allocate(home)?;
    if builder.graph.plan.storage(value) == Storage::Given {
        submit_copies(builder, value, AccessMode::Write)?;
    }
    Ok(())
}

/// Copies each granule of a value. Writing the device's memory copies it in, and reading it copies it out.
fn submit_copies(builder: &mut GraphBuilder, value: ValueId, mode: AccessMode) -> Result<(), Failure> {
    let buffer = builder.graph[builder.graph.home(value)];
    for granule in 0..buffer.granules() {
        let work = match mode {
            AccessMode::Write => DeviceWork::CopyIn(value, granule),
            AccessMode::Read => DeviceWork::CopyOut(value, granule),
        };
        let rows = buffer.rows(granule);
        let cost = costs::copying(rows.end - rows.start);
        builder.submit(work, vec![builder.graph.access_rows(value, rows, mode)], cost)?;
    }
    Ok(())
}

fn submit_task(builder: &mut GraphBuilder, id: TaskId) -> Result<(), Failure> {
    let graph = &builder.graph;
    let task = &graph.plan[id];
    match &task.work {
        Work::Scalars(steps) => {
            let accesses = whole_accesses(graph, task);
            let cost = costs::computing(8 * steps.len() as u64);
            builder.submit(DeviceWork::Scalars(id), accesses, cost)
        }
        Work::Pass(_) => passes::submit_pass(builder, id),
        // This recurses as deeply as the program's loops are nested.
        &Work::Loop(of_loop) => stacker::maybe_grow(128 << 10, 1 << 20, || record_loop(builder, id, of_loop)),
        &Work::Array(value) => {
            let program = &graph.plan.program;
            let (kind, shapes) = graph.array(value);
            let accesses = whole_accesses(graph, task);
            let cost = costs::computing(arrays::cost(kind, shapes, program.length(value)));
            builder.submit(DeviceWork::Array(value), accesses, cost)
        }
    }
}

fn whole_accesses(graph: &TaskGraph, task: &Task) -> Vec<BufferAccess> {
    let reads = task.reads.iter().map(|&value| graph.access_whole(value, AccessMode::Read));
    let writes = task.writes.iter().map(|&value| graph.access_whole(value, AccessMode::Write));
    reads.chain(writes).collect()
}

/// Records one tick of the loop `id`, which the plan's `task` runs.
fn record_loop(builder: &mut GraphBuilder, task: TaskId, id: LoopId) -> Result<(), Failure> {
    let outer_scope = builder.scope();
    let block = builder.graph.plan.block(Some(id));
    let own_buffers: Vec<_> = block.slots.iter().map(|slot| BufferId(slot.0)).collect();
    let body_tasks = block.groups.concat();

    builder.barrier();
    for &buffer in &own_buffers {
        builder.allocate(buffer)?;
    }
    builder.push_step(HostStep::Loop(id));
    builder.enter_scope(Some(id));
    for &body_task in &body_tasks {
        submit_task(builder, body_task)?;
    }
    for &buffer in &own_buffers {
        builder.retire(buffer);
    }
    builder.enter_scope(outer_scope);

    // An outermost loop also holds the columns that it borrows, on behalf of the loops inside it.
    let graph = &mut builder.graph;
    let mut held = own_buffers;
    if outer_scope.is_none() {
        for value in touched_values(&graph.plan, task) {
            let home = graph.home(value);
            if graph[home].kind == BufferKind::Column {
                held.push(home);
            }
        }
    }
    for buffer in &held {
        graph.buffers[buffer.index()].consumers += 1;
    }
    let written_values = body_tasks.iter().flat_map(|&body_task| &graph.plan[body_task].writes);
    let written = written_values.map(|&value| graph.home(value)).collect();
    let body = &mut graph.bodies[id.index()];
    body.held = held;
    body.written = written;
    Ok(())
}
