//! The C for each fold, scan and extreme: what it does with one tile, and how it merges its partial results.

use lanekeeper_lattice::Kernel;
use lanekeeper_lattice::operation::{Extreme, Role};
use lanekeeper_plan::planner::Pass;
use lanekeeper_plan::program::{Operation, ValueId};

use super::emitter::Emitter;
use super::expressions::length;
use super::rows::RowCode;
use crate::kernels::BLOCK;

/// One reduction in C.
pub(super) struct Reducer {
    pub(super) each_tile: String,
    pub(super) afterwards: Afterwards,
}

/// What a reduction does once every tile is done.
pub(super) enum Afterwards {
    Nothing,
    Merge(String),
    /// A scan sums its blocks' totals, and then goes through the tiles again to add them to its rows.
    Rescan {
        merge: String,
        each_tile: String,
    },
}

/// Allocates what the reduction `id` needs, and returns its code.
pub(super) fn reducer(emitter: &mut Emitter, pass: &Pass, row_code: &RowCode, id: ValueId) -> Reducer {
    let value = emitter.program[id];
    let tile = row_code.elements(emitter, value.operand(Role::Data));
    let mut builder = ReducerBuilder { emitter, pass, row_code, id, tile };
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
                    format!("{parts}[block] = lk_fold_free({tile}, count);"),
                    format!("lk_fold_strict(0.0, {parts}, {count})"),
                )
            }
            Kernel::FoldReplay => {
                let (parts, count) = self.allocate_partials("double", BLOCK);
                self.fold(
                    format!("lk_block_totals(&{parts}[first / {BLOCK}], {tile}, count);"),
                    format!("lk_fold_strict(0.0, {parts}, {count})"),
                )
            }
            Kernel::FoldTree => {
                let (parts, count) = self.allocate_partials("double", tile_rows);
                // The tree's levels go after the tiles in the work area.
                let levels = self.row_code.work_elements();
                self.emitter.reserve_work_area(levels + tile_rows / 2);
                self.fold(
                    format!("{parts}[block] = lk_fold_tree(&work[{levels}], {tile}, count);"),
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
                    each_tile: format!("{parts}[block] = lk_whole_tile({tile}, count);"),
                    afterwards: Afterwards::Merge(format!(
                        "if (!lk_whole_total({out}, {parts}, {count})) return LANE_BAD_INTEGERS;"
                    )),
                }
            }
            Kernel::FoldRounded => {
                let (parts, count) = self.allocate_partials("lk_true_sum", tile_rows);
                self.fold(
                    format!("lk_true_tile(&{parts}[block], {tile}, count);"),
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
        let (parts, count) = self.allocate_partials("lk_extreme", self.row_code.tile_rows());
        self.fold(
            format!("{parts}[block] = lk_extreme_tile({}, first, count, {sign});", self.tile),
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
        let parts = self.emitter.allocate(element_type, &format!("parts{}", self.id.0), &count);
        (parts, count)
    }

    /// Returns the running total of a serial reduction, which starts from zero.
    fn running_total(&mut self) -> String {
        let running = self.emitter.frame.field("double", &format!("running{}", self.id.0));
        self.emitter.run.statement(format!("{running} = 0.0;"));
        running
    }
}
