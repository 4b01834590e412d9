//! Opens each rank's rows of the inputs, and makes sure that all ranks are about to do the same.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::io::Write;

use lanekeeper_base::control::Control;
use lanekeeper_data::hashing::Hasher;
use lanekeeper_lattice::operation::Op;
use lanekeeper_plan::entry::Entry;
use lanekeeper_plan::planner;
use lanekeeper_plan::program::{Blessed, Input, Source};

use super::{Options, RankPart, Ranks, columns};
use crate::failure::{Failure, RankDifference};
use crate::job::{Job, Request, table_checksums};

/// Opens and plans this rank's part. Every rank must call it, and either all succeed or all fail.
pub fn open(ranks: &Ranks, entry: Entry, request: &Request, options: Options) -> Result<RankPart, Failure> {
    let _span = tracing::debug_span!("open_on_rank", rank = ranks.rank).entered();
    require_same(ranks, &(env!("CARGO_PKG_VERSION"), 1u16.to_ne_bytes()), RankDifference::Build)?;
    let checked = &*entry.checked;
    let nodes: Vec<_> =
        checked.graph.ids().map(|node| (checked[node].op, checked.graph.inputs(node))).collect();
    // A rank may find the same file under another path.
    let columns: Vec<_> =
        checked.graph.files.iter().map(|file| (&file.column, &file.options, &file.read_as)).collect();
    let times: Vec<_> = checked.graph.loops.iter().map(|of_loop| of_loop.times).collect();
    require_same(
        ranks,
        &(nodes, columns, times, &checked.graph.columns, &checked.graph.texts, entry.outputs()),
        RankDifference::Program,
    )?;
    let numbers: BTreeMap<_, _> =
        request.arguments.iter().map(|given| (&given.name, given.number())).collect();
    let choices = (numbers, &request.show, request.world, options.plan, options.schedule.workers);
    require_same(ranks, &choices, RankDifference::Options)?;

    let request = Request { workers: options.schedule.workers, ..request.clone() };
    let of_tables: Vec<_> = checked.graph.tables.iter().map(|table| table.blessing?.checksum).collect();
    require_same(ranks, &of_tables, RankDifference::Blessings)?;
    let opened = open_own_rows(ranks, entry.clone(), &request);
    // Each rank has read its own copy of a table's file, so each hashes that.
    ranks.agree(table_checksums::verify(&entry, request.world, &Control::default()))?;
    let job = opened?;
    require_same(ranks, &job.program.blessed, RankDifference::Blessings)?;
    require_same_data(ranks, &job)?;
    for blessed in &job.program.blessed {
        ranks.agree(verify_checksum(ranks, &job, blessed))?;
    }
    let memory = options.plan.memory.map(|of_one| of_one.saturating_mul(ranks.count as u64));
    let plan = job.plan(planner::Options { memory, ..options.plan })?;
    Ok(RankPart { job, plan, schedule: options.schedule })
}

/// A key's groups depend on all its rows, so each rank works out labels from whole columns before it keeps its part.
fn open_own_rows(ranks: &Ranks, entry: Entry, request: &Request) -> Result<Job, Failure> {
    let own_rows = |length| ranks.split(length).rows(ranks.rank);
    let control = Control::default();
    if !entry.checked.graph.nodes.iter().any(|node| matches!(node.op, Op::Labels(_))) {
        return ranks.agree(Job::with_rows(entry, request, &own_rows, &control));
    }
    let mut job = ranks.agree(Job::unverified(entry, request, &control))?;
    let labels: BTreeMap<_, _> = job.labels.iter().collect();
    // The rows that a `lookup` takes lie on other ranks, so the ranks must agree on each row's label too.
    let labelled = job.inputs.iter().filter(|(input, _)| matches!(input, Input::Labelled(_)));
    let rows: BTreeMap<_, _> =
        labelled.map(|(input, column)| (input, Hasher::blake3().of_column(column))).collect();
    require_same(ranks, &(labels, rows), RankDifference::Labels)?;
    job.keep_rows(&own_rows);
    Ok(job)
}

fn require_same_data(ranks: &Ranks, job: &Job) -> Result<(), Failure> {
    let inputs: BTreeMap<_, _> = job.inputs.iter().map(|(&input, column)| (input, column)).collect();
    // The program lacks the length of a source that is only checksummed, and that too is split by its length.
    let shapes: Vec<_> = inputs
        .iter()
        .map(|(&input, column)| (input, job.length_of(input), column.width(), column.key_texts()))
        .collect();
    require_same(ranks, &(&job.program, shapes), RankDifference::InputShapes)?;
    // Each rank computes with its own copy of a scalar, and so decides `until:` by it.
    let scalars: Vec<_> = inputs.iter().filter(|&(&input, _)| job.length_of(input) == 1).collect();
    require_same(ranks, &scalars, RankDifference::ScalarInputs)
}

/// Fails on all ranks unless `what` prints the same on each.
fn require_same(ranks: &Ranks, what: &impl Debug, difference: RankDifference) -> Result<(), Failure> {
    let mut hasher = blake3::Hasher::new();
    hasher.write_fmt(format_args!("{what:?}")).expect("a hasher takes any bytes");
    let own: [u8; 32] = hasher.finalize().into();
    let differs = ranks.broadcast(Some(own)) != own;
    match ranks.first(differs.then_some(())) {
        Some(((), rank)) => Err(Failure::RanksDiffer { rank, difference }),
        None => Ok(()),
    }
}

/// Rank 0 hashes the very rows that the others will compute with, since their copies of a file may differ from its own.
fn verify_checksum(ranks: &Ranks, job: &Job, blessed: &Blessed) -> Result<(), Failure> {
    match blessed.source {
        Source::Input(input) => {
            // The ranks have already agreed on the labels, so rank 0's stand for all.
            let mut hasher = Hasher::like(blessed.checksum, job.inputs[&input].key_texts());
            columns::stream(ranks, &job.inputs[&input], job.length_of(input), |piece| hasher.update(piece));
            hasher.update_width(job.inputs[&input].width());
            if ranks.rank == 0 { job.compare_checksum(blessed, hasher.finish()) } else { Ok(()) }
        }
        Source::Counted(_) if ranks.rank == 0 => job.verify_checksum(blessed, &Control::default()),
        Source::Counted(_) => Ok(()),
    }
}
