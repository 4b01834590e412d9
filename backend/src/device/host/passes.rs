//! The tasks of one fused loop: its chunks, the merge of their partial results, and the second sweep of a scan.

use lanekeeper_plan::planner::{TaskId, Work};
use lanekeeper_plan::program::{Operation, ValueId};

use super::builder::GraphBuilder;
use crate::device::chunks::{Chunks, Reach};
use crate::device::costs;
use crate::device::graph::AccessMode::{Read, Write};
use crate::device::graph::{BufferAccess, BufferId, BufferKind, DeviceBuffer, DeviceWork, TaskGraph};
use crate::failure::Failure;

pub(super) fn submit_pass(builder: &mut GraphBuilder, id: TaskId) -> Result<(), Failure> {
    let plan = &builder.graph.plan;
    let task = &plan[id];
    let Work::Pass(pass) = &task.work else { unreachable!("the task is a pass") };
    let mut chunks = Chunks::new(plan, pass, builder.compile_options);
    // Failures and the listing name the pass by this value.
    let value = *chunks.code.results.first().unwrap_or(&task.writes[0]);
    builder.check_task_limit(value, chunks.count())?;
    if chunks.needs_merge() {
        let partials = builder.add_buffer(DeviceBuffer {
            kind: BufferKind::Partials,
            value,
            length: chunks.partial_count(),
            granule: 1,
            bytes: chunks.partial_numbers(plan, pass).saturating_mul(8),
            consumers: 0,
        });
        builder.allocate(partials)?;
        chunks.partials = Some(partials);
    }
    submit_chunks(builder, id, &chunks)?;
    if let Some(partials) = chunks.partials {
        submit_merge(builder, id, &chunks, partials)?;
        if chunks.needs_bases() {
            submit_bases(builder, id, &chunks, partials)?;
        }
        builder.retire(partials);
    }
    builder.graph.passes[id.0 as usize] = Some(chunks);
    Ok(())
}

fn submit_chunks(builder: &mut GraphBuilder, id: TaskId, chunks: &Chunks) -> Result<(), Failure> {
    let mut fenced = Vec::new();
    for &(value, reach) in &chunks.reads {
        let granules = builder.graph[builder.graph.home(value)].granules();
        if reach == Reach::Whole && chunks.count() > 1 && granules > 1 {
            fenced.push(value);
        }
    }
    submit_fences(builder, &fenced)?;
    for chunk in 0..chunks.count() as u32 {
        let rows = chunks.rows(chunk);
        let accesses = chunk_accesses(&builder.graph, chunks, chunk, &fenced);
        let cost = costs::computing((rows.end - rows.start).saturating_mul(chunks.code.row_cost));
        builder.submit(DeviceWork::Chunk(id, chunk), accesses, cost)?;
    }
    submit_fences(builder, &fenced)
}

fn chunk_accesses(graph: &TaskGraph, chunks: &Chunks, chunk: u32, fenced: &[ValueId]) -> Vec<BufferAccess> {
    let mut accesses = Vec::new();
    for &(value, reach) in &chunks.reads {
        match reach {
            Reach::Whole if fenced.contains(&value) => accesses.push(graph.access_fence(value, Read)),
            Reach::Whole => accesses.push(graph.access_whole(value, Read)),
            Reach::Rows(offset) => {
                let rows = chunks.moved_rows(chunk, offset);
                if !rows.is_empty() {
                    accesses.push(graph.access_rows(value, rows, Read));
                }
            }
        }
    }
    for &value in &chunks.code.destinations {
        accesses.push(graph.access_rows(value, chunks.rows(chunk), Write));
    }
    if let Some(partials) = chunks.partials {
        let own = chunks.partial_of(chunk);
        let continues_earlier_chunk = own != chunk;
        if continues_earlier_chunk {
            accesses.push(graph.access_partials(partials, own..own + 1, Read));
        }
        accesses.push(graph.access_partials(partials, own..own + 1, Write));
    }
    accesses
}

fn submit_fences(builder: &mut GraphBuilder, columns: &[ValueId]) -> Result<(), Failure> {
    for &value in columns {
        let accesses =
            vec![builder.graph.access_whole(value, Read), builder.graph.access_fence(value, Write)];
        builder.submit(DeviceWork::Fence(value), accesses, costs::computing(0))?;
    }
    Ok(())
}

fn submit_merge(
    builder: &mut GraphBuilder,
    id: TaskId,
    chunks: &Chunks,
    partials: BufferId,
) -> Result<(), Failure> {
    let graph = &builder.graph;
    let all = 0..graph[partials].granules();
    let mut accesses = vec![graph.access_partials(partials, all.clone(), Read)];
    if chunks.needs_bases() {
        // Merging turns a scan's totals into its bases.
        accesses.push(graph.access_partials(partials, all, Write));
    }
    for &value in &chunks.code.results {
        accesses.push(graph.access_whole(value, Write));
    }
    let cost = costs::computing(graph[partials].bytes / 8);
    builder.submit(DeviceWork::Merge(id), accesses, cost)
}

/// Adds to each chunk of a scan the total of the chunks before it.
fn submit_bases(
    builder: &mut GraphBuilder,
    id: TaskId,
    chunks: &Chunks,
    partials: BufferId,
) -> Result<(), Failure> {
    for chunk in 0..builder.graph[partials].granules() {
        let graph = &builder.graph;
        let rows = chunks.rows(chunk);
        let mut accesses = vec![graph.access_partials(partials, chunk..chunk + 1, Read)];
        for &value in &chunks.code.destinations {
            if matches!(graph.plan.program[value].operation, Operation::Reduce(_)) {
                accesses.push(graph.access_rows(value, rows.clone(), Read));
                accesses.push(graph.access_rows(value, rows.clone(), Write));
            }
        }
        builder.submit(DeviceWork::Bases(id, chunk), accesses, costs::computing(rows.end - rows.start))?;
    }
    Ok(())
}
