//! The graphs that the host builds, and controls: broken graphs that the device must catch.

use super::graph::{Graph, Lists, Part, Role, Step, Work, parts};
use super::host::LONGEST_RECORDING;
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

fn build(job: &Job, options: &Options) -> Graph {
    host::build(&job.entry, &job.program, job.world, options, &Control::default()).unwrap()
}

/// Without the validator.
fn simulate(job: &Job, graph: &Graph, seed: u64) -> Result<Run, String> {
    let (options, control) = (Options { seed, ..Options::default() }, Control::default());
    Simulator::new(job, graph, &options, &control)
        .and_then(Simulator::run)
        .map_err(|failure| failure.to_string())
}

fn first_part(steps: &mut [Step]) -> &mut Part {
    steps.iter_mut().find_map(|step| if let Step::Part(part) = step { Some(part) } else { None }).unwrap()
}

fn drop_last_edge(part: &mut Part, of: usize) {
    let mut producers = Lists::default();
    for place in 0..part.tasks.len() {
        let list = part.producers.of(place);
        producers.push(&list[..list.len() - usize::from(place == of)]);
    }
    *part = Part::new(part.first_id, std::mem::take(&mut part.tasks), producers, part.dropped.clone());
}

fn assert_says<T>(result: Result<T, String>, words: &str) {
    let message = result.err().unwrap_or_else(|| panic!("nothing caught {words}"));
    assert!(message.contains(words), "{message}");
}

#[test]
fn the_validator_misses_no_edge_of_a_reduced_graph() {
    let gathers = "x := indices(count: 300) y := scan(gather(x, at: 299 - range(count: 300))) return y + x";
    for body in [DIAMOND, gathers] {
        let (job, options) = (job(body), Options { window: 1024, ..Options::default() });
        let mut whole = build(&job, &options);
        validator::validate(&whole, &Control::default()).unwrap();
        let part = first_part(&mut whole.submitted);
        let waiting: Vec<_> =
            (0..part.tasks.len()).filter(|&place| !part.producers.of(place).is_empty()).collect();
        assert!(waiting.len() > 10);
        for place in waiting {
            let mut graph = build(&job, &options);
            drop_last_edge(first_part(&mut graph.submitted), place);
            let result = validator::validate(&graph, &Control::default());
            assert_says(result.map_err(|failure| failure.to_string()), "unordered tasks");
        }
    }
}

#[test]
fn a_task_that_loses_its_last_edge_reads_unwritten_memory() {
    let job = job(DIAMOND);
    let mut graph = build(&job, &Options::default());
    assert!(simulate(&job, &graph, 0).is_ok());
    let part = first_part(&mut graph.submitted);
    let last = part.tasks.len() - 1;
    assert_eq!(part.producers.of(last).len(), 1);
    drop_last_edge(part, last);
    (0..8).for_each(|seed| assert_says(simulate(&job, &graph, seed), "unwritten memory"));
}

#[test]
fn a_recorded_body_is_checked_too() {
    let job = job(STENCIL);
    let mut graph = build(&job, &Options::default());
    let part = first_part(&mut graph.bodies[0].steps);
    drop_last_edge(part, part.tasks.len() - 1);
    assert!(validator::validate(&graph, &Control::default()).is_err());
    assert_says(simulate(&job, &graph, 0), "unwritten memory");
}

#[test]
fn a_dropped_edges_buffer_is_still_held_and_freeing_it_early_is_caught() {
    let job = job(DIAMOND);
    let mut graph = build(&job, &Options::default());
    let unreduced = build(&job, &Options { reduce_fan_in: false, ..Options::default() });
    assert!(graph.counts()[0].edges_dropped > 0 && unreduced.counts()[0].edges_dropped == 0);
    assert_eq!(graph.counts()[0].edges_built, unreduced.counts()[0].edges_built);
    let consumers = |graph: &Graph| graph.buffers.iter().map(|buffer| buffer.consumers).collect::<Vec<_>>();
    assert_eq!(consumers(&graph), consumers(&unreduced));

    // The mistake: a task that no longer waits for a column's producer stops counting as its consumer.
    let part = parts(&graph.submitted).next().unwrap();
    let is_reduced_chunk = |&place: &usize| {
        matches!(part.tasks[place].work, Work::Chunk(..)) && !part.dropped.of(place).is_empty()
    };
    let producer = part.dropped.of((0..part.tasks.len()).find(is_reduced_chunk).unwrap())[0];
    let is_column = |access: &&graph::Access| access.is_write && graph[access.buffer].role == Role::Column;
    let buffer = part.tasks[producer as usize].accesses.iter().find(is_column).unwrap().buffer;
    graph.buffers[buffer.0 as usize].consumers -= 1;
    (0..8).for_each(|seed| assert_says(simulate(&job, &graph, seed), "freed memory"));
}

#[test]
fn a_body_longer_than_the_window_is_reduced_exactly_and_a_longer_one_is_recorded_in_parts() {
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
    let [part] = graph.recorded_parts().collect::<Vec<_>>()[..] else { panic!("the body is one part") };
    let far = |place: usize| part.dropped.of(place).iter().any(|&producer| place - producer as usize > 64);
    assert!((0..part.tasks.len()).any(far));

    let lengths: Vec<_> = on(1024).recorded_parts().map(|part| part.tasks.len()).collect();
    assert!(lengths.len() > 1 && lengths.iter().all(|&length| length <= LONGEST_RECORDING), "{lengths:?}");
}

#[test]
fn a_wider_window_drops_more() {
    let job = job(&DIAMOND.replace("512", "8192"));
    let dropped =
        |window| build(&job, &Options { cores: 128, window, ..Options::default() }).counts()[0].edges_dropped;
    assert!(dropped(64) < dropped(1024));
}

#[test]
fn edges_grow_with_the_chunks_and_not_with_their_square() {
    let job = job("x := indices(count: 65536) return gather(x, at: 65535 - range(count: 65536)) + scan(x)");
    let [counts, _] = build(&job, &Options { cores: 1024, ..Options::default() }).counts();
    assert!(counts.tasks > 3000 && counts.edges_built < 5 * counts.tasks, "{counts}");
}
