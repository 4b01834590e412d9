//! A fused loop as C. It runs a tile at a time: its rows are computed, then each reduction takes the
//! tile and leaves a partial. The partials are merged in order afterwards, so threads never meet.

use lanekeeper_lattice::operation::{Generator, Role};
use lanekeeper_lattice::{Family, Kernel};
use lanekeeper_plan::planner::{Pass, TaskId};
use lanekeeper_plan::program::{Length, Operation, ValueId};

use super::emitter::Emitter;
use super::expressions::{length, size};
use super::reductions::{self, Afterwards};
use super::routine::{Routine, RoutineKind};
use super::rows::{MAX_TILE_ROWS, RowAction, RowCode};

/// Threads share a loop from this many rows on.
pub(super) const MIN_SHARED_ROWS: u64 = 32768;

/// How the runtime's `lk_sweep` goes through a loop's rows.
struct SweepLayout {
    rows: Length,
    /// A block is what one thread takes, a tile at a time.
    block_rows: String,
    tile_rows: usize,
    is_serial: bool,
}

impl SweepLayout {
    fn by_tiles(rows: Length, tile_rows: usize, is_serial: bool) -> Self {
        Self { rows, block_rows: tile_rows.to_string(), tile_rows, is_serial }
    }
}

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

/// Defines the function that takes one tile, and calls it for every tile.
fn write_sweep(emitter: &mut Emitter, tile_function: Routine, layout: &SweepLayout) {
    let rows = length(layout.rows);
    let may_share = !layout.is_serial && layout.rows.known().is_none_or(|rows| rows >= MIN_SHARED_ROWS);
    emitter.uses_threads |= may_share;
    let is_shared = if may_share { format!("{rows} >= {MIN_SHARED_ROWS}") } else { "0".to_owned() };
    emitter.run.try_call(&format!(
        "lk_sweep(s, &s->call, {}, (lk_layout){{{rows}, {}, {}}}, {is_shared})",
        tile_function.name(),
        layout.block_rows,
        layout.tile_rows
    ));
    emitter.tile_functions += &tile_function.finish();
}

/// Writes a grouped sum. Each block of rows fills a table with a total for each group, and the tables are
/// then added in order.
fn write_keyed_loop(emitter: &mut Emitter, task: TaskId, pass: &Pass, sum: ValueId, kernel: Kernel) {
    let value = emitter.program[sum];
    let groups = emitter.length_of(sum);
    let block_rows = match kernel {
        Kernel::KeyedFree | Kernel::KeyedReplay => format!("lk_keyed_block({groups}, 8)"),
        Kernel::KeyedStrict => length(pass.rows),
        // These accumulators are large, and any blocks will do.
        Kernel::KeyedRounded => format!("lk_keyed_block({groups}, 1024)"),
        Kernel::FoldFree
        | Kernel::FoldReplay
        | Kernel::FoldTree
        | Kernel::FoldStrict
        | Kernel::FoldInteger
        | Kernel::FoldRounded
        | Kernel::ScanFree
        | Kernel::ScanReplay
        | Kernel::ScanStrict => unreachable!("{kernel:?} has no keys"),
    };
    let is_rounded = kernel == Kernel::KeyedRounded;
    let total_type = if is_rounded { "lk_true_sum" } else { "double" };
    let blocks = format!("lk_parts({}, {block_rows})", length(pass.rows));
    let tables = emitter.allocate(total_type, &format!("tables{}", sum.0), &format!("{blocks} * {groups}"));

    let term = emitter.element(pass, value.operand(Role::Data));
    let total = format!("{tables}[block * {groups} + (size_t)(int64_t)key]");
    let code = [
        format!("double key = {};", emitter.element(pass, value.operand(Role::Key))),
        format!("if (!lk_is_index(key, {groups})) return LANE_BAD_KEY;"),
        if is_rounded { format!("lk_true_add(&{total}, {term});") } else { format!("{total} += {term};") },
    ];
    let add_term = RowAction::Consume { operands: value.operands.to_vec(), code: code.join("\n") };
    let row_code = RowCode::new(emitter, task, pass, &[], vec![add_term]);
    emitter.reserve_work_area(row_code.work_elements());

    let mut tile_function = Routine::new(format!("lk_loop{}_groups{}", task.0, sum.0), RoutineKind::Tile);
    let clear_table = format!("memset(&{tables}[block * {groups}], 0, {groups} * sizeof({total_type}));");
    tile_function.statement(format!("if (first == block * {block_rows}) {clear_table}"));
    row_code.write(emitter, &mut tile_function);
    let layout = SweepLayout {
        rows: pass.rows,
        block_rows,
        tile_rows: row_code.tile_rows(),
        is_serial: pass.is_serial,
    };
    write_sweep(emitter, tile_function, &layout);

    let totals = emitter.destination(sum);
    emitter.run.statement(if is_rounded {
        let total = format!("lk_true_total(&{tables}[key], {blocks}, {groups})");
        format!("for (size_t key = 0; key < {groups}; key++) {totals}[key] = {total};")
    } else {
        format!("lk_add_tables({totals}, {tables}, {blocks}, {groups});")
    });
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
            stores.push(RowAction::Store(result));
        }
    }
    let row_code = RowCode::new(emitter, task, pass, &tiled_operands, stores);
    emitter.reserve_work_area(row_code.work_elements());

    let mut tile_function = Routine::new(format!("lk_loop{}", task.0), RoutineKind::Tile);
    row_code.write(emitter, &mut tile_function);
    let mut endings = Vec::new();
    for result in reduced {
        let reducer = reductions::reducer(emitter, pass, &row_code, result);
        tile_function.statement(reducer.each_tile);
        endings.push(reducer.afterwards);
    }
    let layout = SweepLayout::by_tiles(pass.rows, row_code.tile_rows(), pass.is_serial);
    write_sweep(emitter, tile_function, &layout);

    let mut rescan = None;
    for afterwards in endings {
        match afterwards {
            Afterwards::Nothing => {}
            Afterwards::Merge(merge) => emitter.run.statement(merge),
            Afterwards::Rescan { merge, each_tile } => {
                emitter.run.statement(merge);
                let new_routine = || Routine::new(format!("lk_loop{}_bases", task.0), RoutineKind::Tile);
                rescan.get_or_insert_with(new_routine).statement(each_tile);
            }
        }
    }
    if let Some(rescan) = rescan {
        write_sweep(emitter, rescan, &SweepLayout::by_tiles(pass.rows, MAX_TILE_ROWS, false));
    }
}

/// A reduction reads a whole column where it lies. What is computed here, or overwritten, needs a tile.
fn needs_tile(emitter: &Emitter, pass: &Pass, operand: ValueId) -> bool {
    let is_fused = pass.steps.binary_search(&operand).is_ok() && emitter.plan.slot_of(operand).is_none();
    let is_overwritten = pass.overwrites.iter().any(|overwrite| overwrite.old == operand);
    is_fused || is_overwritten || emitter.is_scalar(operand)
}
