//! A fused loop as C. It runs a tile at a time: its rows are computed, then each reduction takes the
//! tile and leaves a partial. The partials are merged in order afterwards, so threads never meet.

use lanekeeper_lattice::operation::{Generator, Role};
use lanekeeper_lattice::{Family, Kernel};
use lanekeeper_plan::planner::{Pass, TaskId};
use lanekeeper_plan::program::{Operation, ValueId};

use super::emitter::Emitter;
use super::expressions::{length, size};
use super::keyed::write_keyed_loop;
use super::reductions::{self, Afterwards, ROUNDED_BLOCK_ROWS};
use super::rows::{MAX_TILE_ROWS, RowCode};
use super::streams::Streams;
use super::sweep::{RowSweep, SweepSteps};

pub(super) fn write_pass(emitter: &mut Emitter, task: TaskId, pass: &Pass) {
    let mut comment = vec![format!("Loop {}. Obligation: {}.", task.0, emitter.view.obligation(pass))];
    comment.extend(emitter.source_lines(&pass.steps));
    emitter.run.comment(comment);
    let results = &emitter.plan[task].writes;
    for &result in results {
        emitter.declare(result);
    }
    for &step in &pass.steps {
        prepare_step(emitter, task, pass, step);
    }
    // A grouped sum has blocks of its own size, so it has a loop of its own. Those come first, while
    // a column that is updated in place still has its old elements.
    let mut other_results = Vec::new();
    for &result in results {
        if let Operation::Reduce(kernel) = emitter.program[result].operation
            && kernel.family() == Family::Keyed
        {
            write_keyed_loop(emitter, task, pass, result, kernel);
        } else {
            other_results.push(result);
        }
    }
    if !other_results.is_empty() {
        write_tiled_loop(emitter, task, pass, &other_results);
    }
}

/// Writes what a step needs before the first row.
fn prepare_step(emitter: &mut Emitter, task: TaskId, pass: &Pass, step: ValueId) {
    let value = emitter.program[step];
    let rows = length(pass.rows);
    match value.operation {
        Operation::Generate(Generator::Random) => {
            let stream = emitter.scalar(value.operand(Role::Stream));
            let is_bad = format!("!lk_is_whole({stream}) || {stream} < 0.0 || {stream} > 0x1p53");
            emitter.run.fail_if(&is_bad, "LANE_BAD_STREAM");
            let field = emitter.frame.field("uint64_t", &format!("stream{}", step.0));
            emitter.run.statement(format!("{field} = (uint64_t)fabs({stream});"));
        }
        Operation::Generate(generator @ (Generator::Indices | Generator::World)) => {
            let seed = if generator == Generator::World { "LANE_WORLD" } else { "1" };
            let drawn = emitter.allocate("double", &format!("drawn{}_{}", task.0, step.0), &rows);
            emitter.run.statement(format!("lk_cancelling({drawn}, {rows}, {seed});"));
        }
        Operation::Shift(offset) => {
            let field = emitter.frame.field("int64_t", &format!("by{}", step.0));
            emitter.run.statement(format!("{field} = lk_offset({}, {rows});", size(offset)));
        }
        Operation::Generate(Generator::Range | Generator::Integers)
        | Operation::Map(_)
        | Operation::Copy
        | Operation::Gather
        | Operation::Reindex(_)
        | Operation::Reduce(_)
        | Operation::Extreme(_) => {}
        Operation::Constant(_)
        | Operation::Column(_)
        | Operation::Input(_)
        | Operation::Size(_)
        | Operation::Carry(..)
        | Operation::Tick(_)
        | Operation::Loop(_)
        | Operation::Last(..)
        | Operation::History(..)
        | Operation::Array(..)
        | Operation::Fault(_) => unreachable!("{:?} is never a step of a pass", value.operation),
    }
}

/// Writes one loop that stores or reduces all of `results`, none of which is a grouped sum.
fn write_tiled_loop(emitter: &mut Emitter, task: TaskId, pass: &Pass, results: &[ValueId]) {
    let mut reduced = Vec::new();
    let mut tiled_operands = Vec::new();
    let mut stores = Vec::new();
    for &result in results {
        let value = &emitter.program[result];
        if matches!(value.operation, Operation::Reduce(_) | Operation::Extreme(_)) {
            reduced.push(result);
            let operand = value.operand(Role::Data);
            if needs_tile(emitter, pass, operand) {
                tiled_operands.push(operand);
            }
        } else {
            stores.push(result);
        }
    }
    let row_code = RowCode::new(emitter, task, pass, 0, &tiled_operands, &stores);
    emitter.reserve_work_area(row_code.work_elements());

    let mut sweep =
        RowSweep { is_serial: pass.is_serial, ..RowSweep::by_tiles(pass.rows, row_code.tile_rows()) };
    if reduced
        .iter()
        .any(|&result| emitter.program[result].operation == Operation::Reduce(Kernel::FoldRounded))
    {
        sweep.block_rows = ROUNDED_BLOCK_ROWS.to_string();
    }
    let mut tile_function = emitter.tile_function(&format!("loop{}", task.0));
    let mut streams = Streams::new(emitter, pass, results);
    row_code.write(emitter, &mut tile_function, &mut streams);
    let mut steps = SweepSteps::new(tile_function);
    let mut endings = Vec::new();
    for result in reduced {
        let reducer = reductions::reducer(emitter, pass, &row_code, &mut streams, result);
        steps.compute.statement(reducer.each_tile);
        if let Afterwards::MergeEachRound(merge) = &reducer.afterwards {
            let new_routine = || emitter.tile_function(&format!("loop{}_merge", task.0));
            steps.merge.get_or_insert_with(new_routine).statement(merge);
        }
        endings.push(reducer.afterwards);
    }
    sweep.write(emitter, steps);

    let mut rescan = None;
    for afterwards in endings {
        match afterwards {
            Afterwards::Nothing | Afterwards::MergeEachRound(_) => {}
            Afterwards::Merge(merge) => emitter.run.statement(merge),
            Afterwards::Rescan { merge, each_tile } => {
                emitter.run.statement(merge);
                let new_routine = || emitter.tile_function(&format!("loop{}_bases", task.0));
                rescan.get_or_insert_with(new_routine).statement(each_tile);
            }
        }
    }
    if let Some(rescan) = rescan {
        RowSweep::by_tiles(pass.rows, MAX_TILE_ROWS).write(emitter, SweepSteps::new(rescan));
    }
}

/// A reduction reads a whole column where it lies. What is computed here, or overwritten, needs a tile.
fn needs_tile(emitter: &Emitter, pass: &Pass, operand: ValueId) -> bool {
    let is_fused = pass.steps.binary_search(&operand).is_ok() && emitter.plan.slot_of(operand).is_none();
    let is_overwritten = pass.overwrites.iter().any(|overwrite| overwrite.old == operand);
    is_fused || is_overwritten || emitter.is_scalar(operand)
}
