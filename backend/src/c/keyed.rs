//! A grouped sum as C. Each block of rows fills a table with a total for each group, and the tables are then added
//! in order. Only adding to a table has an order, so threads can compute the terms of one block together.

use lanekeeper_lattice::Kernel;
use lanekeeper_lattice::operation::Role;
use lanekeeper_plan::planner::{Pass, TaskId};
use lanekeeper_plan::program::ValueId;

use super::emitter::Emitter;
use super::expressions::length;
use super::rows::RowCode;
use super::streams::Streams;
use super::sweep::{RowSweep, SweepSteps};

/// This is the runtime's `LK_BATCH_TILES`.
const BATCH_TILES: usize = 32;

pub(super) fn write_keyed_loop(
    emitter: &mut Emitter,
    task: TaskId,
    pass: &Pass,
    sum: ValueId,
    kernel: Kernel,
) {
    let value = emitter.program[sum];
    let (term, key) = (value.operand(Role::Data), value.operand(Role::Key));
    let groups = emitter.length_of(sum);
    let block_rows = block_rows(kernel, pass, &groups);
    let is_rounded = kernel == Kernel::KeyedRounded;
    let total_type = if is_rounded { "lk_true_sum" } else { "double" };
    let blocks = format!("lk_parts({}, {block_rows})", length(pass.rows));
    let tables = emitter.allocate_partials(total_type, sum, &format!("{blocks} * {groups}"));
    let totals = emitter.destination(sum);

    // The work area starts with what is kept until it is added: a tile for the keys' places, and then any for the terms.
    let tiled: Vec<_> =
        [term, key].into_iter().filter(|&operand| !emitter.is_whole_column(pass, operand)).collect();
    let row_code = RowCode::new(emitter, task, pass, 1, &tiled, &[]);
    let kept = row_code.tile_rows() * (1 + usize::from(tiled.contains(&term)));
    emitter.reserve_work_area(row_code.work_elements() + (BATCH_TILES - 1) * kept);
    let (terms, keys) = (row_code.elements(emitter, term), row_code.elements(emitter, key));

    let mut compute = emitter.tile_function(&format!("loop{}_terms{}", task.0, sum.0));
    let mut streams = Streams::new(emitter, pass, &[sum]);
    row_code.write(emitter, &mut compute, &mut streams);
    compute.fail_if(&format!("!lk_places(work, {keys}, count, {groups})"), "LANE_BAD_KEY");

    let mut add = emitter.tile_function(&format!("loop{}_groups{}", task.0, sum.0));
    let own_table = format!("&{tables}[block * {groups}]");
    let table = if is_rounded { own_table } else { format!("block == 0 ? {totals} : {own_table}") };
    add.statement(format!(
        "if (first == block * {block_rows}) memset({table}, 0, {groups} * sizeof({total_type}));"
    ));
    add.statement(if is_rounded {
        format!("lk_add_true_terms({table}, work, {terms}, count);")
    } else {
        format!("lk_add_terms({table}, {groups}, work, {terms}, count, {});", streams.take())
    });
    let sweep = RowSweep { block_rows, ..RowSweep::by_tiles(pass.rows, row_code.tile_rows()) };
    sweep.write(emitter, SweepSteps { finish: Some(add), kept, ..SweepSteps::new(compute) });

    emitter.run.statement(if is_rounded {
        let total = format!("lk_true_total(&{tables}[key], {blocks}, {groups})");
        format!("for (size_t key = 0; key < {groups}; key++) {totals}[key] = {total};")
    } else {
        format!("lk_add_tables({totals}, {tables}, {blocks}, {groups});")
    });
}

fn block_rows(kernel: Kernel, pass: &Pass, groups: &str) -> String {
    match kernel {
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
    }
}
