//! The MPI target with threads for ranks, so that it is tested with no MPI library and on many rank counts.

use std::sync::Mutex;
use std::sync::mpsc::{Receiver, Sender, channel};

use lanekeeper_backend::cpu::Schedule;
use lanekeeper_backend::mpi::{self, Options, Ranks, Run, Transport};
use lanekeeper_backend::{Failure, Job, Request};
use lanekeeper_data::Named;
use lanekeeper_plan::entry::Entry;
use lanekeeper_plan::planner;

use crate::{bits, job, on_cpu, program};

/// When a rank ends, its channels close, so one that still waits for it panics and does not hang.
struct Channels {
    rank: usize,
    to: Vec<Sender<Vec<u8>>>,
    from: Mutex<Vec<Receiver<Vec<u8>>>>,
}

impl Transport for Channels {
    fn rank(&self) -> usize {
        self.rank
    }

    fn ranks(&self) -> usize {
        self.to.len()
    }

    fn exchange(&self, messages: &[(usize, Vec<u8>)], senders: &[usize]) -> Vec<Vec<u8>> {
        for (to, message) in messages {
            self.to[*to].send(message.clone()).unwrap();
        }
        let from = self.from.lock().unwrap();
        senders.iter().map(|&sender| from[sender].recv().unwrap()).collect()
    }
}

/// Returns several rank counts, each with its own threads and tile, with or without rewrites.
pub(crate) fn clusters() -> [(usize, Options); 4] {
    [(2, 1, 1024, true), (3, 2, 320, false), (5, 1, 1, true), (8, 3, 512, true)].map(
        |(ranks, workers, tile, rewrite)| {
            let schedule = Schedule { workers, tile, ..Schedule::default() };
            (ranks, Options { schedule, plan: planner::Options { rewrite, memory: None } })
        },
    )
}

/// Returns what rank 0 gets, after checking that the others end as it does.
pub(crate) fn on_ranks(job: &Job, (count, options): (usize, Options)) -> Result<Run, Failure> {
    one_on_each_rank(&vec![job.entry.clone(); count], options)
}

fn one_on_each_rank(entries: &[Entry], options: Options) -> Result<Run, Failure> {
    let count = entries.len();
    let mut transports: Vec<_> =
        (0..count).map(|rank| Channels { rank, to: Vec::new(), from: Mutex::default() }).collect();
    for from in 0..count {
        for to in 0..count {
            let (sender, receiver) = channel();
            transports[from].to.push(sender);
            transports[to].from.get_mut().unwrap().push(receiver);
        }
    }
    let run = |transport: Channels| {
        let ranks = Ranks::new(&transport);
        mpi::run(&ranks, &mpi::open(&ranks, entries[transport.rank].clone(), &Request::default(), options)?)
    };
    let mut ends: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> =
            transports.into_iter().map(|transport| scope.spawn(move || run(transport))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    assert!(ends.iter().all(|end| end.is_ok() == ends[0].is_ok()), "the ranks disagree");
    ends.swap_remove(0)
}

fn summed(call: &str, ranks: usize) -> Run {
    let job = job(&program(&format!("x := 1 / (indices(count: 64000) + 0.1)\nreturn {call}"))).unwrap();
    on_ranks(&job, (ranks, clusters()[0].1)).unwrap()
}

/// `docs/mpi.md` gives these sizes, which follow from how each kind of partial result is encoded.
#[test]
fn each_kernel_sends_the_documented_bytes() {
    // As in the documented runs, each rank has more than a keyed block, and enough rows to confer about memory.
    let bytes = |call: &str| {
        let job = job(&program(&format!("x := indices(count: 200000)\nreturn {call}"))).unwrap();
        on_ranks(&job, clusters()[0]).unwrap().traffic.bytes
    };
    assert_eq!(bytes("sum(x)"), 39);
    assert_eq!(bytes("max(x)"), 39);
    assert_eq!(bytes("sum(x, order: blocks)"), 47);
    assert_eq!(bytes("sum(x, order: oracle)"), 47);
    assert_eq!(bytes("fsum(x > 0)"), 40);
    assert_eq!(bytes("max(scan(x, order: blocks))"), 103);
    assert_eq!(bytes("sum_by(x, key: x > 0, groups: 1000)"), 16_017);
    assert_eq!(bytes("fsum_by(x > 0, key: x > 0, groups: 1000)"), 25_017);
    assert_eq!(bytes("sum_by(x, key: x > 0, groups: 1000, order: blocks)"), 40_026);
}

#[test]
fn a_collected_matrix_keeps_its_width() {
    let job = job(&program("return reshape(range(count: 3000), width: 3)")).unwrap();
    let run = on_ranks(&job, clusters()[1]).unwrap();
    let matrix = &run.outputs[0].elements;
    assert_eq!(matrix.width(), 3);
    assert_eq!(matrix[..], (0..3000).map(f64::from).collect::<Vec<_>>());
}

#[test]
fn a_free_sum_follows_the_rank_count() {
    let patterns: std::collections::HashSet<_> =
        (1..9).map(|ranks| bits(&summed("sum(x)", ranks).outputs[0].elements)).collect();
    assert!(patterns.len() > 1);
}

#[test]
fn a_tree_takes_logarithmic_rounds_and_blocks_take_one_for_each_rank() {
    let rounds = |call| summed(call, 100).traffic.rounds;
    assert!(rounds("sum(x, order: tree)") <= 14 && rounds("fsum(x)") <= 14);
    assert!((100..=114).contains(&rounds("sum(x, order: blocks)")));
}

/// Runs `body` on two ranks whose copies of the file in `SOURCE` hold these columns, and returns why they fail.
fn refusal_of(body: &str, copies: [&[f64]; 2]) -> String {
    let folder = tempfile::tempdir().unwrap();
    let entries = [0, 1].map(|rank| {
        let path = folder.path().join(format!("{rank}.npy"));
        lanekeeper_data::write(&path, &[Named { name: "x", elements: copies[rank], width: 1, key: None }])
            .unwrap();
        lanekeeper_testing::entry(&program(&body.replace("SOURCE", &format!("source(file: {path:?})"))))
    });
    one_on_each_rank(&entries, clusters()[0].1).err().unwrap().to_string()
}

#[test]
fn ranks_whose_scalar_inputs_differ_refuse_to_start() {
    let body = "x := SOURCE
        return iterate(times: 9, from: 0, with: (c, t) => sum(range(count: 200) + c), until: (c, t) => t == x)";
    let message = refusal_of(body, [&[2.0], &[5.0]]);
    insta::assert_snapshot!(message, @"rank 1 differs from rank 0 in its data files of one element, so nothing was run");
}

#[test]
fn ranks_refuse_to_start_if_a_source_that_is_only_checksummed_differs_in_length() {
    let message = refusal_of("@bless(7) _x := SOURCE return 1", [&[0.5; 1000], &[0.5; 10]]);
    insta::assert_snapshot!(message, @"rank 1 differs from rank 0 in its data files' lengths or keys, so nothing was run");
}

#[test]
fn ranks_whose_tables_differ_in_a_label_or_in_its_row_refuse_to_start() {
    for other in ["k\nb\nc\n", "k\nb\na\n"] {
        let folder = tempfile::tempdir().unwrap();
        let entries = [("0.csv", "k\na\nb\n"), ("1.csv", other)].map(|(name, table)| {
            let path = folder.path().join(name);
            std::fs::write(&path, table).unwrap();
            lanekeeper_testing::entry(&program(&format!("return count(key: table(file: {path:?}).k)")))
        });
        let message = one_on_each_rank(&entries, clusters()[0].1).err().unwrap().to_string();
        assert_eq!(message, "rank 1 differs from rank 0 in its data files' labels, so nothing was run");
    }
}

#[test]
fn each_rank_compares_the_checksum_of_its_own_copy_of_a_table() {
    const BLESSED: &str = "x\n1\n2\n";
    let checksum = blake3::hash(BLESSED.as_bytes());
    let run_with = |other: &str| {
        let folder = tempfile::tempdir().unwrap();
        let entries = [("0.csv", BLESSED), ("1.csv", other)].map(|(name, table)| {
            let path = folder.path().join(name);
            std::fs::write(&path, table).unwrap();
            let body = format!("@bless(\"blake3:{checksum}\") t := table(file: {path:?}) return sum(t.x)");
            lanekeeper_testing::entry(&program(&body))
        });
        one_on_each_rank(&entries, clusters()[0].1).err().map(|failure| failure.to_string())
    };
    assert_eq!(run_with(BLESSED), None);
    let message = run_with("x\n1\n3\n").unwrap();
    assert!(message.starts_with("on rank 1: The data of this source has changed"), "{message}");
}

#[test]
fn shares_longer_than_a_wave_and_long_tables_of_one_row_keep_their_bits() {
    for body in [
        "i := range(count: 17500001) x := 1 / (i + 0.1)
        return sum_by(x, key: i > 9e6, groups: 2, order: blocks) + sum(x, order: blocks) - sum(x, order: tree)",
        "return sum_by(2, key: 70000, groups: 100000, order: blocks)",
    ] {
        let job = job(&program(body)).unwrap();
        let cluster = clusters()[0];
        let expected = on_cpu(&job, cluster.1.schedule, true).unwrap();
        let found = on_ranks(&job, cluster).unwrap().outputs;
        assert!(bits(&found[0].elements) == bits(&expected[0].elements), "{body}");
    }
}

#[test]
fn a_column_is_collected_once_for_each_loop_that_gathers_from_it() {
    const ROWS: u64 = 6400;
    let collections = |loops: usize| {
        let ticks =
            |from| format!("iterate(times: 5, from: {from}, with: (c, t) => gather(x, at: c, fill: 0))");
        let nested = (0..loops).fold(format!("range(count: {ROWS})"), |from, _| ticks(from));
        let job = job(&program(&format!("x := floor(random(count: {ROWS}, stream: 1) * 9) return {nested}")));
        // Of two ranks, one sends its half and gets the whole.
        on_ranks(&job.unwrap(), clusters()[0]).unwrap().traffic.bytes / (ROWS * 8 * 3 / 2)
    };
    assert_eq!([1, 2].map(collections), [1, 2]);
}
