//! The C for each fold, scan and extreme: what it does with one tile, and how it merges its partial results.

use lanekeeper_lattice::Kernel;
use lanekeeper_lattice::operation::{Extreme, Role};
use lanekeeper_plan::planner::Pass;
use lanekeeper_plan::program::{Operation, ValueId};

use super::emitter::Emitter;
use super::expressions::length;
use super::rows::RowCode;
use super::streams::Streams;
use crate::kernels::BLOCK;

/// The partial result of an `fsum` is large, so it takes in several tiles. Its loop has blocks of this many rows.
pub(super) const ROUNDED_BLOCK_ROWS: usize = 8192;

/// One reduction in C.
pub(super) struct Reducer {
    pub(super) each_tile: String,
    pub(super) afterwards: Afterwards,
}

/// What a reduction does once every tile is done.
pub(super) enum Afterwards {
    Nothing,
    Merge(String),
    /// The partial results are many, so each round of rows merges its own, and nothing is left to do.
    MergeEachRound(String),
    /// A scan sums its blocks' totals, and then goes through the tiles again to add them to its rows.
    Rescan {
        merge: String,
        each_tile: String,
    },
}

/// Allocates what the reduction `id` needs, and returns its code.
pub(super) fn reducer(
    emitter: &mut Emitter,
    pass: &Pass,
    row_code: &RowCode,
    streams: &mut Streams,
    id: ValueId,
) -> Reducer {
    let value = emitter.program[id];
    let tile = row_code.elements(emitter, value.operand(Role::Data));
    let mut builder = ReducerBuilder { emitter, pass, row_code, streams, id, tile };
    if let Operation::Reduce(kernel) = value.operation {
        builder.kernel(kernel)
    } else if let Operation::Extreme(extreme) = value.operation {
        builder.extreme(extreme)
    } else {
        unreachable!("{:?} is not a reduction", value.operation)
    }
}

struct ReducerBuilder<'a, 'plan> {
    emitter: &'a mut Emitter<'plan>,
    pass: &'a Pass,
    row_code: &'a RowCode<'a>,
    streams: &'a mut Streams,
    id: ValueId,
    /// This points to the operand's elements in the current tile.
    tile: String,
}

impl ReducerBuilder<'_, '_> {
    fn kernel(&mut self, kernel: Kernel) -> Reducer {
        let tile = self.tile.clone();
        let tile_rows = self.row_code.tile_rows();
        let out = self.emitter.destination(self.id);
        match kernel {
            Kernel::FoldFree => {
                let (parts, count) = self.allocate_partials("double", tile_rows);
                self.fold(
                    format!("{parts}[first / {tile_rows}] = lk_fold_free({tile}, count);"),
                    format!("lk_fold_strict(0.0, {parts}, {count})"),
                )
            }
            Kernel::FoldReplay => {
                let count = format!("lk_parts(lk_least({}, LK_ROUND_ROWS), {BLOCK})", length(self.pass.rows));
                let parts = self.emitter.allocate_partials("double", self.id, &count);
                let total = self.emitter.scalar(self.id);
                self.emitter.run.statement(format!("{total} = 0.0;"));
                let totals = format!("&{parts}[first % LK_ROUND_ROWS / {BLOCK}]");
                Reducer {
                    each_tile: format!("lk_block_totals({totals}, {tile}, count, {});", self.streams.take()),
                    afterwards: Afterwards::MergeEachRound(format!(
                        "{total} = lk_fold_strict({total}, {parts}, lk_parts(count, {BLOCK}));"
                    )),
                }
            }
            Kernel::FoldTree => {
                let (parts, count) = self.allocate_partials("double", tile_rows);
                let levels = self.spare_tile();
                self.fold(
                    format!("{parts}[first / {tile_rows}] = lk_fold_tree({levels}, {tile}, count);"),
                    format!("lk_fold_tree({parts}, {parts}, {count})"),
                )
            }
            Kernel::FoldStrict => {
                let running = self.running_total();
                self.fold(format!("{running} = lk_fold_strict({running}, {tile}, count);"), running)
            }
            Kernel::FoldInteger => {
                let (parts, count) = self.allocate_partials("lk_whole_sum", tile_rows);
                Reducer {
                    each_tile: format!("{parts}[first / {tile_rows}] = lk_whole_tile({tile}, count);"),
                    afterwards: Afterwards::Merge(format!(
                        "if (!lk_whole_total({out}, {parts}, {count})) return LANE_BAD_INTEGERS;"
                    )),
                }
            }
            Kernel::FoldRounded => {
                let (parts, count) = self.allocate_partials("lk_true_sum", ROUNDED_BLOCK_ROWS);
                let rests = self.spare_tile();
                let clear = format!(
                    "if (first % {ROUNDED_BLOCK_ROWS} == 0) memset(&{parts}[block], 0, sizeof(lk_true_sum));"
                );
                self.fold(
                    format!("{clear}\nlk_true_tile(&{parts}[block], {rests}, {tile}, count);"),
                    format!("lk_true_total({parts}, {count}, 1)"),
                )
            }
            Kernel::ScanStrict => {
                let running = self.running_total();
                Reducer {
                    each_tile: format!(
                        "{running} = lk_scan_strict({running}, &{out}[first], {tile}, count);"
                    ),
                    afterwards: Afterwards::Nothing,
                }
            }
            // The blocks of `scan_replay` are one of the groupings that `scan_free` allows.
            Kernel::ScanReplay | Kernel::ScanFree => {
                let (parts, count) = self.allocate_partials("double", BLOCK);
                Reducer {
                    each_tile: format!(
                        "lk_scan_blocks(&{parts}[first / {BLOCK}], &{out}[first], {tile}, count);"
                    ),
                    afterwards: Afterwards::Rescan {
                        merge: format!("lk_scan_strict(0.0, {parts}, {parts}, {count});"),
                        each_tile: format!("lk_scan_bases({parts}, {out}, first, first + count);"),
                    },
                }
            }
            Kernel::KeyedFree | Kernel::KeyedReplay | Kernel::KeyedStrict | Kernel::KeyedRounded => {
                unreachable!("a grouped sum has a loop of its own")
            }
        }
    }

    fn extreme(&mut self, extreme: Extreme) -> Reducer {
        let (sign, field) = match extreme {
            Extreme::Min => ("1.0", "value"),
            Extreme::Max => ("-1.0", "value"),
            Extreme::ArgMin => ("1.0", "row"),
            Extreme::ArgMax => ("-1.0", "row"),
        };
        let tile_rows = self.row_code.tile_rows();
        let (parts, count) = self.allocate_partials("lk_extreme", tile_rows);
        self.fold(
            format!("{parts}[first / {tile_rows}] = lk_extreme_tile({}, first, count, {sign});", self.tile),
            format!("(double)lk_extreme_total({parts}, {count}, {sign}).{field}"),
        )
    }

    /// Returns a reduction whose result is the one number that the expression `merged` gives.
    fn fold(&self, each_tile: String, merged: String) -> Reducer {
        let result = self.emitter.scalar(self.id);
        Reducer { each_tile, afterwards: Afterwards::Merge(format!("{result} = {merged};")) }
    }

    /// Allocates a partial result for every `rows_each` rows, and returns the array and its length.
    fn allocate_partials(&mut self, element_type: &str, rows_each: usize) -> (String, String) {
        let count = format!("lk_parts({}, {rows_each})", length(self.pass.rows));
        let parts = self.emitter.allocate_partials(element_type, self.id, &count);
        (parts, count)
    }

    /// Returns a pointer to a tile that follows the rows' own in the work area, and that all reductions share.
    fn spare_tile(&mut self) -> String {
        let start = self.row_code.work_elements();
        self.emitter.reserve_work_area(start + self.row_code.tile_rows());
        format!("&work[{start}]")
    }

    /// Returns the running total of a serial reduction, which starts from zero.
    fn running_total(&mut self) -> String {
        let running = self.emitter.frame.field("double", &format!("running{}", self.id.0));
        self.emitter.run.statement(format!("{running} = 0.0;"));
        running
    }
}
