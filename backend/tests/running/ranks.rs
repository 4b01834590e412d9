//! The MPI target with threads for ranks, so that it is tested with no MPI library and on many rank counts.

use std::sync::Mutex;
use std::sync::mpsc::{Receiver, Sender, channel};

use lanekeeper_analysis::plan;
use lanekeeper_backend::cpu::Schedule;
use lanekeeper_backend::mpi::{self, Link, Options, Ranks, Run};
use lanekeeper_backend::{Failure, Job, Request};

use crate::{bits, job, program};

/// When a rank ends, its channels close, so one that still waits for it panics and does not hang.
struct Channels {
    rank: usize,
    to: Vec<Sender<Vec<u8>>>,
    from: Mutex<Vec<Receiver<Vec<u8>>>>,
}

impl Link for Channels {
    fn rank(&self) -> usize {
        self.rank
    }

    fn ranks(&self) -> usize {
        self.to.len()
    }

    fn exchange(&self, messages: &[(usize, Vec<u8>)], senders: &[usize]) -> Vec<Vec<u8>> {
        messages.iter().for_each(|(to, message)| self.to[*to].send(message.clone()).unwrap());
        let from = self.from.lock().unwrap();
        senders.iter().map(|&sender| from[sender].recv().unwrap()).collect()
    }
}

/// Rank counts, each with its threads and tile, and whether to rewrite.
pub(crate) fn clusters() -> [(usize, Options); 4] {
    [(2, 1, 1024, true), (3, 2, 320, false), (5, 1, 1, true), (8, 3, 512, true)].map(
        |(ranks, workers, tile, rewrite)| {
            let schedule = Schedule { workers, tile, ..Schedule::default() };
            (ranks, Options { schedule, plan: plan::Options { rewrite, memory: None } })
        },
    )
}

/// What rank 0 gets. The others must end as it does.
pub(crate) fn on_ranks(job: &Job, (count, options): (usize, Options)) -> Result<Run, Failure> {
    let mut links: Vec<_> =
        (0..count).map(|rank| Channels { rank, to: Vec::new(), from: Mutex::default() }).collect();
    for (from, to) in (0..count).flat_map(|from| (0..count).map(move |to| (from, to))) {
        let (sender, receiver) = channel();
        links[from].to.push(sender);
        links[to].from.get_mut().unwrap().push(receiver);
    }
    let run = |link: Channels| {
        let ranks = Ranks::new(&link);
        mpi::run(&ranks, &mpi::open(&ranks, job.entry.clone(), &Request::default(), options)?)
    };
    let mut ends: Vec<_> = std::thread::scope(|scope| {
        let threads: Vec<_> = links.into_iter().map(|link| scope.spawn(move || run(link))).collect();
        threads.into_iter().map(|thread| thread.join().unwrap()).collect()
    });
    assert!(ends.iter().all(|end| end.is_ok() == ends[0].is_ok()), "the ranks disagree");
    ends.swap_remove(0)
}

fn summed(call: &str, ranks: usize) -> Run {
    let job = job(&program(&format!("x := 1 / (indices(count: 64000) + 0.1)\nreturn {call}"))).unwrap();
    on_ranks(&job, (ranks, clusters()[0].1)).unwrap()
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
