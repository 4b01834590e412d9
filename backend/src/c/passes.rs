//! A fused loop as C. It runs a tile at a time: its rows are computed, then each reduction takes the
//! tile and leaves a partial. The partials are merged in order afterwards, so threads never meet.

use lanekeeper_lattice::operation::{Extreme, Generator};
use lanekeeper_lattice::{Family, Kernel};
use lanekeeper_plan::planner::{Pass, Storage, TaskId};
use lanekeeper_plan::program::{Length, Operation, ValueId};

use super::function::Function;
use super::routine::{Parameters, Routine};
use super::rows::{Action, MAX_TILE_ROWS, Rows};
use super::sizes::{length, size};

/// Threads share a loop from this many rows on.
const MIN_SHARED_ROWS: usize = 32768;

/// How the runtime's `lk_sweep` goes through a loop's rows.
struct Sweep {
    rows: Length,
    /// A block is what one thread takes, a tile at a time.
    block_rows: String,
    tile_rows: usize,
    is_serial: bool,
}

/// One reduction in C.
struct Reducer {
    each_tile: String,
    afterwards: Afterwards,
}

/// What a reduction does once every tile is done.
enum Afterwards {
    Nothing,
    Merge(String),
    /// A scan sums its blocks' totals, and then goes through the tiles again to add them to its rows.
    Rescan {
        merge: String,
        each_tile: String,
    },
}

impl<'a> Function<'a> {
    pub(super) fn pass(&mut self, id: TaskId, pass: &'a Pass) {
        let heading = [format!("Loop {}. Obligation: {}.", id.0, self.view.obligation(pass))];
        let comment = [&heading[..], &self.source_lines(&pass.steps)].concat();
        self.run.comment(comment);
        let writes = &self.plan[id].writes;
        for &value in writes {
            self.declare(value);
        }
        for &step in &pass.steps {
            self.prepare_step(id, pass, step);
        }
        // A grouped sum has blocks of its own size, so it has a loop of its own. Those come first, while
        // a column that is updated in place still has its old elements.
        let is_keyed = |value: &ValueId| matches!(self.program[*value].operation, Operation::Reduce(kernel) if kernel.family() == Family::Keyed);
        let (keyed, tiled): (Vec<_>, Vec<_>) = writes.iter().copied().partition(is_keyed);
        for value in keyed {
            self.keyed_loop(id, pass, value);
        }
        if !tiled.is_empty() {
            self.tiled_loop(id, pass, &tiled);
        }
    }

    /// Writes what a step needs before the first row.
    fn prepare_step(&mut self, task: TaskId, pass: &Pass, step: ValueId) {
        let value = self.program[step];
        let rows = length(pass.rows);
        match value.operation {
            Operation::Generate(Generator::Random) => {
                let stream = self.scalar(value.operands[0]);
                self.run.fail_if(
                    &format!("!lk_is_whole({stream}) || {stream} < 0.0 || {stream} > 0x1p53"),
                    "LANE_BAD_STREAM",
                );
                let field = self.frame.field("uint64_t", &format!("stream{}", step.0));
                self.run.statement(format!("{field} = (uint64_t)fabs({stream});"));
            }
            Operation::Generate(generator @ (Generator::Indices | Generator::World)) => {
                let seed = if generator == Generator::World { "LANE_WORLD" } else { "1" };
                let drawn = self.allocate("double", &format!("drawn{}_{}", task.0, step.0), &rows);
                self.run.statement(format!("lk_cancelling({drawn}, {rows}, {seed});"));
            }
            Operation::Shift(by) => {
                let field = self.frame.field("int64_t", &format!("by{}", step.0));
                self.run.statement(format!("{field} = lk_offset({}, {rows});", size(by)));
            }
            _ => {}
        }
    }

    /// Defines the function that takes one tile, and calls it for every tile.
    fn sweep(&mut self, tile_function: Routine, sweep: &Sweep) {
        let rows = length(sweep.rows);
        let may_share =
            !sweep.is_serial && sweep.rows.known().is_none_or(|rows| rows >= MIN_SHARED_ROWS as u64);
        self.uses_threads |= may_share;
        let is_shared = if may_share { format!("{rows} >= {MIN_SHARED_ROWS}") } else { "0".to_owned() };
        self.run.try_call(&format!(
            "lk_sweep(s, &s->call, {}, (lk_layout){{{rows}, {}, {}}}, {is_shared})",
            tile_function.name(),
            sweep.block_rows,
            sweep.tile_rows
        ));
        self.tile_functions += &tile_function.finish();
    }

    fn keyed_loop(&mut self, task: TaskId, pass: &Pass, id: ValueId) {
        let value = self.program[id];
        let groups = self.length_of(id);
        let is_rounded = value.operation == Operation::Reduce(Kernel::KeyedRounded);
        let (element, block_rows) = if is_rounded {
            // These accumulators are large, and any blocks will do.
            ("lk_true_sum", format!("lk_keyed_block({groups}, 1024)"))
        } else if value.operation == Operation::Reduce(Kernel::KeyedStrict) {
            ("double", length(pass.rows))
        } else {
            ("double", format!("lk_keyed_block({groups}, 8)"))
        };
        let blocks = format!("lk_parts({}, {block_rows})", length(pass.rows));
        let tables = self.allocate(element, &format!("tables{}", id.0), &format!("{blocks} * {groups}"));

        let term = self.element(pass, value.operands[0]);
        let total = format!("{tables}[block * {groups} + (size_t)(int64_t)key]");
        let code = [
            format!("double key = {};", self.element(pass, value.operands[1])),
            format!("if (!lk_is_index(key, {groups})) return LANE_BAD_KEY;"),
            if is_rounded {
                format!("lk_true_add(&{total}, {term});")
            } else {
                format!("{total} += {term};")
            },
        ];
        let add = Action::Consume { operands: value.operands.to_vec(), code: code.join("\n") };
        let rows = Rows::new(self, task, pass, &[], vec![add]);
        self.work_elements = self.work_elements.max(rows.work_elements());

        let mut tile_function = Routine::new(format!("lk_loop{}_groups{}", task.0, id.0), Parameters::Tile);
        tile_function.statement(format!(
            "if (first == block * {block_rows}) memset(&{tables}[block * {groups}], 0, {groups} * sizeof({element}));"
        ));
        rows.write(self, &mut tile_function);
        let sweep =
            Sweep { rows: pass.rows, block_rows, tile_rows: rows.tile_rows(), is_serial: pass.is_serial };
        self.sweep(tile_function, &sweep);

        let totals = self.destination(id);
        self.run.statement(if is_rounded {
            format!("for (size_t key = 0; key < {groups}; key++) {totals}[key] = lk_true_total(&{tables}[key], {blocks}, {groups});")
        } else {
            format!("lk_add_tables({totals}, {tables}, {blocks}, {groups});")
        });
    }

    fn tiled_loop(&mut self, task: TaskId, pass: &Pass, results: &[ValueId]) {
        let is_reduction = |value: &ValueId| {
            matches!(self.program[*value].operation, Operation::Reduce(_) | Operation::Extreme(_))
        };
        let (reductions, stored): (Vec<ValueId>, Vec<ValueId>) =
            results.iter().copied().partition(is_reduction);
        let mut tiled: Vec<_> =
            reductions.iter().map(|&reduction| self.program[reduction].operands[0]).collect();
        tiled.retain(|&operand| self.needs_tile(pass, operand));
        let rows = Rows::new(self, task, pass, &tiled, stored.into_iter().map(Action::Store).collect());
        self.work_elements = self.work_elements.max(rows.work_elements());

        let mut tile_function = Routine::new(format!("lk_loop{}", task.0), Parameters::Tile);
        rows.write(self, &mut tile_function);
        let mut endings = Vec::new();
        for reduction in reductions {
            let reducer = self.reducer(pass, &rows, reduction);
            tile_function.statement(reducer.each_tile);
            endings.push(reducer.afterwards);
        }
        self.sweep(tile_function, &Sweep::by_tiles(pass.rows, rows.tile_rows(), pass.is_serial));

        let mut rescan = None;
        for afterwards in endings {
            match afterwards {
                Afterwards::Nothing => {}
                Afterwards::Merge(merge) => self.run.statement(merge),
                Afterwards::Rescan { merge, each_tile } => {
                    self.run.statement(merge);
                    let new_routine = || Routine::new(format!("lk_loop{}_bases", task.0), Parameters::Tile);
                    rescan.get_or_insert_with(new_routine).statement(each_tile);
                }
            }
        }
        if let Some(rescan) = rescan {
            self.sweep(rescan, &Sweep::by_tiles(pass.rows, MAX_TILE_ROWS, false));
        }
    }

    /// A reduction reads a whole column where it lies. What is computed here, or overwritten, needs a tile.
    fn needs_tile(&self, pass: &Pass, operand: ValueId) -> bool {
        let is_step = pass.steps.binary_search(&operand).is_ok();
        (is_step && self.plan.slot_of(operand).is_none())
            || pass.overwrites.iter().any(|overwrite| overwrite.old == operand)
            || self.plan.storage(operand) == Storage::Scalar
    }

    /// Allocates a reduction's partials, one for every `rows_each` rows, and returns them and their count.
    fn partials(&mut self, pass: &Pass, id: ValueId, element: &str, rows_each: usize) -> (String, String) {
        let count = format!("lk_parts({}, {rows_each})", length(pass.rows));
        (self.allocate(element, &format!("parts{}", id.0), &count), count)
    }

    /// Returns the running total of a serial reduction, which starts from zero.
    fn running_total(&mut self, id: ValueId) -> String {
        let running = self.frame.field("double", &format!("running{}", id.0));
        self.run.statement(format!("{running} = 0.0;"));
        running
    }

    fn reducer(&mut self, pass: &Pass, rows: &Rows, id: ValueId) -> Reducer {
        let x = rows.elements(self, self.program[id].operands[0]);
        let tile = rows.tile_rows();
        let result = self.scalar(id);
        let out = self.destination(id);
        let fold = |each_tile: String, merged: String| Reducer {
            each_tile,
            afterwards: Afterwards::Merge(format!("{result} = {merged};")),
        };
        match self.program[id].operation {
            Operation::Reduce(Kernel::FoldFree) => {
                let (parts, count) = self.partials(pass, id, "double", tile);
                fold(
                    format!("{parts}[block] = lk_fold_free({x}, count);"),
                    format!("lk_fold_strict(0.0, {parts}, {count})"),
                )
            }
            Operation::Reduce(Kernel::FoldReplay) => {
                let (parts, count) = self.partials(pass, id, "double", 64);
                fold(
                    format!("lk_block_totals(&{parts}[first / 64], {x}, count);"),
                    format!("lk_fold_strict(0.0, {parts}, {count})"),
                )
            }
            Operation::Reduce(Kernel::FoldTree) => {
                let (parts, count) = self.partials(pass, id, "double", tile);
                // The tree's levels go after the tiles.
                let levels = rows.work_elements();
                self.work_elements = self.work_elements.max(levels + tile / 2);
                fold(
                    format!("{parts}[block] = lk_fold_tree(&work[{levels}], {x}, count);"),
                    format!("lk_fold_tree({parts}, {parts}, {count})"),
                )
            }
            Operation::Reduce(Kernel::FoldStrict) => {
                let running = self.running_total(id);
                fold(format!("{running} = lk_fold_strict({running}, {x}, count);"), running)
            }
            Operation::Reduce(Kernel::FoldInteger) => {
                let (parts, count) = self.partials(pass, id, "lk_whole_sum", tile);
                Reducer {
                    each_tile: format!("{parts}[block] = lk_whole_tile({x}, count);"),
                    afterwards: Afterwards::Merge(format!(
                        "if (!lk_whole_total({out}, {parts}, {count})) return LANE_BAD_INTEGERS;"
                    )),
                }
            }
            Operation::Reduce(Kernel::FoldRounded) => {
                let (parts, count) = self.partials(pass, id, "lk_true_sum", tile);
                fold(
                    format!("lk_true_tile(&{parts}[block], {x}, count);"),
                    format!("lk_true_total({parts}, {count}, 1)"),
                )
            }
            Operation::Extreme(extreme) => {
                let (parts, count) = self.partials(pass, id, "lk_extreme", tile);
                let sign = if matches!(extreme, Extreme::Min | Extreme::ArgMin) { "1.0" } else { "-1.0" };
                let field = if matches!(extreme, Extreme::Min | Extreme::Max) { "value" } else { "row" };
                fold(
                    format!("{parts}[block] = lk_extreme_tile({x}, first, count, {sign});"),
                    format!("(double)lk_extreme_total({parts}, {count}, {sign}).{field}"),
                )
            }
            Operation::Reduce(Kernel::ScanStrict) => {
                let running = self.running_total(id);
                Reducer {
                    each_tile: format!("{running} = lk_scan_strict({running}, &{out}[first], {x}, count);"),
                    afterwards: Afterwards::Nothing,
                }
            }
            // The blocks of `scan_replay` are one of the groupings that `scan_free` allows.
            Operation::Reduce(Kernel::ScanReplay | Kernel::ScanFree) => {
                let (parts, count) = self.partials(pass, id, "double", 64);
                Reducer {
                    each_tile: format!("lk_scan_blocks(&{parts}[first / 64], &{out}[first], {x}, count);"),
                    afterwards: Afterwards::Rescan {
                        merge: format!("lk_scan_strict(0.0, {parts}, {parts}, {count});"),
                        each_tile: format!("lk_scan_bases({parts}, {out}, first, first + count);"),
                    },
                }
            }
            other => unreachable!("{other:?} is not reduced by tiles"),
        }
    }
}

impl Sweep {
    fn by_tiles(rows: Length, tile_rows: usize, is_serial: bool) -> Self {
        Self { rows, block_rows: tile_rows.to_string(), tile_rows, is_serial }
    }
}
