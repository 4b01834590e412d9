//! The graphs that the host builds, and controls: broken graphs that the device must catch.

use super::edges::EdgeLists;
use super::graph::{Batch, BufferKind, DeviceWork, HostStep, TaskGraph, batches};
use super::hazard::{CaughtHazard, Hazard};
use super::host::MAX_RECORDED_TASKS;
use super::*;

/// Both sums and the result read `x`, and the result waits for the sums anyway.
const DIAMOND: &str = "x := sqrt(random(count: 512, stream: 1))
    y := x - sum(x, order: tree)
    return x / sum(y * y, order: blocks)";
const STENCIL: &str = "return iterate(times: 3, from: indices(count: 512), with: (c, t) => {
    smooth := tanh(c + shift(c, by: 1, fill: 0))
    return smooth / sum(smooth * smooth, order: tree)
})";

fn job(body: &str) -> Job {
    let text = format!("package p\nfunc main() Column[Float] {{\n{body}\n}}\n");
    Job::new(lanekeeper_testing::entry(&text), &Request::default(), &Control::default()).unwrap()
}

fn build(job: &Job, options: &Options) -> TaskGraph {
    host::build(&job.entry, &job.program, job.world, options, &Control::default()).unwrap()
}

/// Runs a graph without validating it first.
fn simulate(job: &Job, graph: &TaskGraph, seed: u64) -> Result<Run, Failure> {
    let options = Options { seed, ..Options::default() };
    let control = Control::default();
    Simulator::new(job, graph, &options, &control)?.run()
}

fn first_batch(steps: &mut [HostStep]) -> &mut Batch {
    steps
        .iter_mut()
        .find_map(|step| if let HostStep::Batch(batch) = step { Some(batch) } else { None })
        .unwrap()
}

fn drop_last_edge(batch: &mut Batch, of: usize) {
    let mut producers = EdgeLists::default();
    for index in 0..batch.tasks.len() {
        let list = batch.producers.of(index);
        producers.push(&list[..list.len() - usize::from(index == of)]);
    }
    *batch = Batch::new(batch.first_id, std::mem::take(&mut batch.tasks), producers, batch.dropped.clone());
}

fn caught<T>(result: Result<T, Failure>) -> Hazard {
    let failure = result.err().expect("something is caught");
    let Failure::Bug(error) = failure else { panic!("this is not a hazard: {failure}") };
    error.downcast_ref::<CaughtHazard>().unwrap().0
}

#[test]
fn a_hazard_is_reported_as_a_bug() {
    let failure = Failure::from(Hazard::Unordered { buffer: graph::BufferId(2), earlier: 3, later: 5 });
    insta::assert_snapshot!(failure, @"The device caught unordered tasks t3 and t5, which touch the same memory in buffer b2. This is a bug in Lanekeeper, not in the program.");
}

#[test]
fn the_validator_misses_no_edge_of_a_reduced_graph() {
    let gathers = "x := indices(count: 300) y := scan(gather(x, at: 299 - range(count: 300))) return y + x";
    for body in [DIAMOND, gathers] {
        let job = job(body);
        let options = Options { window: 1024, ..Options::default() };
        let mut whole = build(&job, &options);
        validator::validate(&whole, &Control::default()).unwrap();
        let batch = first_batch(&mut whole.submitted);
        let waiting: Vec<_> =
            (0..batch.tasks.len()).filter(|&index| !batch.producers.of(index).is_empty()).collect();
        assert!(waiting.len() > 10);
        for index in waiting {
            let mut graph = build(&job, &options);
            drop_last_edge(first_batch(&mut graph.submitted), index);
            let result = validator::validate(&graph, &Control::default());
            assert!(matches!(caught(result), Hazard::Unordered { .. }));
        }
    }
}

#[test]
fn a_task_that_loses_its_last_edge_reads_unwritten_memory() {
    let job = job(DIAMOND);
    let mut graph = build(&job, &Options::default());
    assert!(simulate(&job, &graph, 0).is_ok());
    let batch = first_batch(&mut graph.submitted);
    let last = batch.tasks.len() - 1;
    assert_eq!(batch.producers.of(last).len(), 1);
    drop_last_edge(batch, last);
    for seed in 0..8 {
        assert!(matches!(caught(simulate(&job, &graph, seed)), Hazard::Unwritten(_)));
    }
}

#[test]
fn a_recorded_body_is_checked_too() {
    let job = job(STENCIL);
    let mut graph = build(&job, &Options::default());
    let batch = first_batch(&mut graph.bodies[0].steps);
    drop_last_edge(batch, batch.tasks.len() - 1);
    assert!(validator::validate(&graph, &Control::default()).is_err());
    assert!(matches!(caught(simulate(&job, &graph, 0)), Hazard::Unwritten(_)));
}

#[test]
fn a_dropped_edges_buffer_is_still_held_and_freeing_it_early_is_caught() {
    let job = job(DIAMOND);
    let mut graph = build(&job, &Options::default());
    let unreduced = build(&job, &Options { reduce_fan_in: false, ..Options::default() });
    assert!(graph.submitted_counts().edges_dropped > 0 && unreduced.submitted_counts().edges_dropped == 0);
    assert_eq!(graph.submitted_counts().edges_built, unreduced.submitted_counts().edges_built);
    let consumers =
        |graph: &TaskGraph| graph.buffers.iter().map(|buffer| buffer.consumers).collect::<Vec<_>>();
    assert_eq!(consumers(&graph), consumers(&unreduced));

    // The mistake: a task that no longer waits for a column's producer stops counting as its consumer.
    let batch = batches(&graph.submitted).next().unwrap();
    let is_reduced_chunk = |&index: &usize| {
        matches!(batch.tasks[index].work, DeviceWork::Chunk(..)) && !batch.dropped.of(index).is_empty()
    };
    let producer = batch.dropped.of((0..batch.tasks.len()).find(is_reduced_chunk).unwrap())[0];
    let is_column =
        |access: &&graph::BufferAccess| access.is_write() && graph[access.buffer].kind == BufferKind::Column;
    let buffer = batch.tasks[producer as usize].accesses.iter().find(is_column).unwrap().buffer;
    graph.buffers[buffer.index()].consumers -= 1;
    for seed in 0..8 {
        assert_eq!(caught(simulate(&job, &graph, seed)), Hazard::Freed(buffer));
    }
}

#[test]
fn a_body_longer_than_the_window_is_reduced_exactly_and_a_longer_one_is_recorded_in_batches() {
    let job = job(&STENCIL.replace("512", "65536"));
    let expected = run(&job, &Options::default(), &Control::default()).unwrap().outputs;
    let on = |cores| {
        let options = Options { cores, ..Options::default() };
        assert!(
            run(&job, &options, &Control::default()).unwrap().outputs[0].elements[..]
                == expected[0].elements[..]
        );
        build(&job, &options)
    };
    let graph = on(128);
    let [batch] = graph.recorded_batches().collect::<Vec<_>>()[..] else { panic!("the body is one batch") };
    let far = |index: usize| batch.dropped.of(index).iter().any(|&producer| index - producer as usize > 64);
    assert!((0..batch.tasks.len()).any(far));

    let lengths: Vec<_> = on(1024).recorded_batches().map(|batch| batch.tasks.len()).collect();
    assert!(lengths.len() > 1 && lengths.iter().all(|&length| length <= MAX_RECORDED_TASKS), "{lengths:?}");
}

#[test]
fn a_wider_window_drops_more() {
    let job = job(&DIAMOND.replace("512", "8192"));
    let dropped = |window| {
        build(&job, &Options { cores: 128, window, ..Options::default() }).submitted_counts().edges_dropped
    };
    assert!(dropped(64) < dropped(1024));
}

#[test]
fn edges_grow_with_the_chunks_and_not_with_their_square() {
    let job = job("x := indices(count: 65536) return gather(x, at: 65535 - range(count: 65536)) + scan(x)");
    let counts = build(&job, &Options { cores: 1024, ..Options::default() }).submitted_counts();
    assert!(counts.tasks > 3000 && counts.edges_built < 5 * counts.tasks, "{counts}");
}
