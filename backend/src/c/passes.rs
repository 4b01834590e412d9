//! A fused loop as C. It runs a tile at a time: one loop computes the rows, then each reduction takes the
//! tile and leaves a partial. The partials are merged in order afterwards, so threads never meet.

use lanekeeper_analysis::graph::{Extreme, Generator};
use lanekeeper_analysis::plan::{Pass, Storage, TaskId};
use lanekeeper_analysis::program::{Length, Operation, ValueId};
use lanekeeper_analysis::{Family, Kernel};
use rustc_hash::FxHashSet;

use super::function::Function;
use super::sizes::{elementwise, length, size};

/// A power of two, so that a tile is a whole subtree of `fold_tree`, and a whole number of blocks.
const TILE: usize = 1024;
const SMALLEST_TILE: usize = 64;
/// The tiles of one loop are on a thread's stack, and must fit a small one.
const STACK_ELEMENTS: usize = 32 * 1024;

/// `LK_PARALLEL` makes the same test of a length that the text does not give.
fn may_use_threads(pass: &Pass) -> bool {
    !pass.is_serial && pass.rows.known().is_none_or(|rows| rows >= 32768)
}

/// One reduction in C.
struct Reducer {
    /// The type of a partial, and how many rows each covers.
    partials: Option<(&'static str, usize)>,
    each_tile: String,
    afterwards: Option<String>,
}

impl<'a> Function<'a> {
    pub(super) fn pass(&mut self, id: TaskId, pass: &'a Pass) -> Result<(), String> {
        let heading = [format!("Loop {}. Obligation: {}.", id.0, self.view.obligation(pass))];
        self.text.comment(&[&heading[..], &self.source_lines(&pass.steps)].concat());
        let writes = &self.plan[id].writes;
        writes.iter().for_each(|&value| self.declare(value));
        self.text.line("{");
        self.text.line(format!("const size_t rows = {};", length(pass.rows)));
        pass.steps.iter().for_each(|&step| self.prepare(id, pass, step));
        // A grouped sum has blocks of its own size, so it has a loop of its own. Those come first, while
        // a column that is updated in place still has its old elements.
        let is_keyed = |value: &ValueId| matches!(self.program[*value].operation, Operation::Reduce(kernel) if kernel.family() == Family::Keyed);
        let (keyed, tiled): (Vec<_>, Vec<_>) = writes.iter().copied().partition(is_keyed);
        keyed.into_iter().for_each(|value| self.keyed_loop(pass, value));
        if !tiled.is_empty() {
            self.tiled_loop(id, pass, &tiled)?;
        }
        self.text.line("if (status != LANE_OK) goto done;");
        self.text.line("}");
        Ok(())
    }

    /// What a step needs before the first row.
    fn prepare(&mut self, task: TaskId, pass: &Pass, step: ValueId) {
        let value = self.program[step];
        match value.operation {
            Operation::Generate(Generator::Random) => {
                let stream = self.scalar(value.operands[0]);
                self.text.fail_if(
                    &format!("!lk_is_whole({stream}) || {stream} < 0.0 || {stream} > 0x1p53"),
                    "LANE_BAD_STREAM",
                );
                self.text.line(format!("const uint64_t stream{} = (uint64_t)fabs({stream});", step.0));
            }
            Operation::Generate(generator @ (Generator::Indices | Generator::World)) => {
                let (name, seed) = (
                    format!("drawn{}_{}", task.0, step.0),
                    if generator == Generator::World { "LANE_WORLD" } else { "1" },
                );
                self.allocate("double", &name, &length(pass.rows));
                self.text.line(format!("lk_cancelling({name}, rows, {seed});"));
                self.text.line(format!("const double *const drawn{} = {name};", step.0));
            }
            Operation::Shift(by) => {
                self.text.line(format!("const int64_t by{} = lk_offset({}, rows);", step.0, size(by)))
            }
            _ => {}
        }
    }

    /// The value's element in row `i`.
    fn element(&self, pass: &Pass, value: ValueId) -> String {
        match (self.plan.storage(value), self.program[value].length) {
            (Storage::Scalar, _) => self.scalar(value),
            _ if pass.steps.binary_search(&value).is_ok() => self.variable(value),
            (_, rows) if rows == pass.rows => format!("{}[i]", self.pointer(value)),
            // It may turn out to have one element, which spreads. Compilers make a fast copy of the loop for a step of 1.
            (_, rows) => format!("{}[i * ({} != 1)]", self.pointer(value), length(rows)),
        }
    }

    /// Computes, for row `i`, those steps that `wanted` needs.
    fn row(&mut self, pass: &Pass, wanted: impl IntoIterator<Item = ValueId>) {
        let mut needed: FxHashSet<_> = wanted.into_iter().collect();
        for step in pass.steps.iter().rev() {
            if needed.contains(step) {
                needed.extend(self.program[*step].operands.iter());
            }
        }
        for &step in pass.steps.iter().filter(|step| needed.contains(step)) {
            let (value, operands) = (self.program[step], self.program[step].operands);
            let element = |index: usize| self.element(pass, operands[index]);
            let mut check = None;
            let expression = match value.operation {
                Operation::Map(op) => elementwise(op, &(0..op.arity()).map(element).collect::<Vec<_>>()),
                Operation::Copy => element(0),
                Operation::Generate(Generator::Range) => "(double)(int64_t)i".to_owned(),
                Operation::Generate(Generator::Integers) => "lk_integers(i)".to_owned(),
                Operation::Generate(Generator::Random) => format!("lk_random(i, stream{})", step.0),
                Operation::Generate(_) => format!("drawn{}[i]", step.0),
                Operation::Shift(_) => format!(
                    "lk_shifted({}, rows, i, by{}, {})",
                    self.pointer(operands[0]),
                    step.0,
                    self.scalar(operands[1])
                ),
                Operation::Gather => {
                    self.text.line(format!("double at{} = {};", step.0, self.element(pass, operands[1])));
                    let is_index = format!("lk_is_index(at{}, {})", step.0, self.length_of(operands[0]));
                    check =
                        (operands.len() == 2).then(|| format!("if (!{is_index}) status = LANE_BAD_INDEX;"));
                    let fill = operands.get(2).map_or_else(|| "0.0".to_owned(), |&fill| self.scalar(fill));
                    format!("{is_index} ? {}[(int64_t)at{}] : {fill}", self.pointer(operands[0]), step.0)
                }
                other => unreachable!("{other:?} gives no element for a row"),
            };
            let declaration = if value.length == Length::SCALAR { "" } else { "const double " };
            self.text.line(format!("{declaration}{} = {expression};", self.variable(step)));
            check.into_iter().for_each(|check| self.text.line(check));
        }
    }

    fn keyed_loop(&mut self, pass: &Pass, id: ValueId) {
        let (value, groups, totals) = (self.program[id], self.length_of(id), self.destination(id));
        let (element, block_rows) = match value.operation {
            Operation::Reduce(Kernel::KeyedStrict) => ("double", length(pass.rows)),
            // These accumulators are large, and any blocks will do.
            Operation::Reduce(Kernel::KeyedRounded) => {
                ("lk_true_sum", format!("lk_keyed_block({groups}, 1024)"))
            }
            _ => ("double", format!("lk_keyed_block({groups}, 8)")),
        };
        let tables = format!("tables{}", id.0);
        self.allocate(element, &tables, &format!("lk_parts({}, {block_rows}) * {groups}", length(pass.rows)));
        self.text.line("{");
        self.text
            .line(format!("const size_t block_rows = {block_rows}, blocks = lk_parts(rows, block_rows);"));
        if may_use_threads(pass) {
            self.text.line("LK_PARALLEL");
        }
        self.text.line("for (size_t block = 0; block < blocks; block++) {");
        self.text.line(format!(
            "{element} *const table = memset(&{tables}[block * {groups}], 0, {groups} * sizeof({element}));"
        ));
        self.text
            .line("for (size_t i = block * block_rows; i < lk_least(rows, (block + 1) * block_rows); i++) {");
        self.row(pass, value.operands.iter().copied());
        let term = self.element(pass, value.operands[0]);
        self.text.line(format!("double key = {};", self.element(pass, value.operands[1])));
        self.text.line(format!("if (!lk_is_index(key, {groups})) status = LANE_BAD_KEY;"));
        let is_rounded = element != "double";
        self.text.line(if is_rounded {
            format!("else lk_true_add(&table[(int64_t)key], {term});")
        } else {
            format!("else table[(int64_t)key] += {term};")
        });
        self.text.line("}");
        self.text.line("}");
        self.text.line(match is_rounded {
            true => format!("for (size_t key = 0; key < {groups}; key++) {totals}[key] = lk_true_total(&{tables}[key], blocks, {groups});"),
            false => format!("lk_add_tables({totals}, {tables}, blocks, {groups});"),
        });
        self.text.line("}");
    }

    fn tiled_loop(&mut self, id: TaskId, pass: &Pass, results: &[ValueId]) -> Result<(), String> {
        let is_reduction = |value: &ValueId| {
            matches!(self.program[*value].operation, Operation::Reduce(_) | Operation::Extreme(_))
        };
        let (reductions, stored): (Vec<ValueId>, Vec<ValueId>) =
            results.iter().copied().partition(is_reduction);
        // A reduction reads a whole column where it lies. What is computed here, or overwritten, needs a tile.
        let is_overwritten = |value: ValueId| pass.overwrites.iter().any(|overwrite| overwrite.old == value);
        let needs_tile = |&value: &ValueId| {
            let is_step = pass.steps.binary_search(&value).is_ok();
            (is_step && self.plan.slot_of(value).is_none())
                || is_overwritten(value)
                || self.plan.storage(value) == Storage::Scalar
        };
        let mut tiles: Vec<_> = reductions
            .iter()
            .map(|&reduction| self.program[reduction].operands[0])
            .filter(needs_tile)
            .collect();
        tiles.sort_unstable();
        tiles.dedup();
        if tiles.len() > STACK_ELEMENTS / SMALLEST_TILE {
            return Err(format!(
                "loop {} feeds {} reductions, which is too many for one loop in C; lower with `--no-rewrites`",
                id.0,
                tiles.len()
            ));
        }
        let tile = (1 << (STACK_ELEMENTS / tiles.len().max(1)).ilog2()).min(TILE);
        let reducer = |&reduction: &ValueId| {
            let operand = self.program[reduction].operands[0];
            let elements = if tiles.contains(&operand) {
                format!("tile{}", operand.0)
            } else {
                format!("&{}[first]", self.pointer(operand))
            };
            self.reducer(reduction, &elements, tile)
        };
        let reducers: Vec<_> = reductions.iter().map(reducer).collect();
        for (&reduction, reducer) in reductions.iter().zip(&reducers) {
            match reducer.partials {
                Some((element, rows)) => self.allocate(
                    element,
                    &format!("parts{}", reduction.0),
                    &format!("lk_parts({}, {rows})", length(pass.rows)),
                ),
                None => self.text.line(format!("double running{} = 0.0;", reduction.0)),
            }
        }

        self.text.line(format!("const size_t tiles = lk_parts(rows, {tile});"));
        if may_use_threads(pass) {
            self.text.line("LK_PARALLEL");
        }
        self.text.line("for (size_t tile = 0; tile < tiles; tile++) {");
        self.text
            .line(format!("const size_t first = tile * {tile}, count = lk_least({tile}, rows - first);"));
        if !tiles.is_empty() || !stored.is_empty() {
            tiles.iter().for_each(|value| self.text.line(format!("double tile{}[{tile}];", value.0)));
            self.text.line("size_t i = first;");
            // A tile has a row at least. Written so, compilers can see that its elements are set.
            self.text.line("do {");
            self.row(pass, tiles.iter().chain(&stored).copied());
            tiles.iter().for_each(|&value| {
                self.text.line(format!("tile{}[i - first] = {};", value.0, self.element(pass, value)))
            });
            for &value in stored.iter().filter(|&&value| self.plan.slot_of(value).is_some()) {
                self.text.line(format!("{}[i] = {};", self.pointer(value), self.variable(value)));
            }
            self.text.line("} while (++i < first + count);");
        }
        reducers.iter().for_each(|reducer| self.text.line(&reducer.each_tile));
        self.text.line("}");
        reducers
            .iter()
            .filter_map(|reducer| reducer.afterwards.as_ref())
            .for_each(|line| self.text.line(line));
        Ok(())
    }

    /// `x` is the tile's elements.
    fn reducer(&self, id: ValueId, x: &str, tile: usize) -> Reducer {
        let (parts, running, result, out) =
            (format!("parts{}", id.0), format!("running{}", id.0), self.scalar(id), self.destination(id));
        let by_tile = |element| Some((element, tile));
        let (partials, each_tile, merged) = match self.program[id].operation {
            Operation::Reduce(Kernel::FoldFree) => (
                by_tile("double"),
                format!("{parts}[tile] = lk_fold_free({x}, count);"),
                format!("lk_fold_strict(0.0, {parts}, tiles)"),
            ),
            Operation::Reduce(Kernel::FoldReplay) => (
                Some(("double", 64)),
                format!("lk_block_totals(&{parts}[first / 64], {x}, count);"),
                format!("lk_fold_strict(0.0, {parts}, lk_parts(rows, 64))"),
            ),
            Operation::Reduce(Kernel::FoldTree) => {
                let each_tile = format!(
                    "{{ double work[{}]; {parts}[tile] = lk_fold_tree(work, {x}, count); }}",
                    tile / 2
                );
                (by_tile("double"), each_tile, format!("lk_fold_tree({parts}, {parts}, tiles)"))
            }
            Operation::Reduce(Kernel::FoldStrict) => {
                (None, format!("{running} = lk_fold_strict({running}, {x}, count);"), running)
            }
            Operation::Reduce(Kernel::FoldInteger) => (
                by_tile("lk_whole_sum"),
                format!("{parts}[tile] = lk_whole_tile({x}, count);"),
                format!("lk_whole_total({parts}, tiles, &status)"),
            ),
            Operation::Reduce(Kernel::FoldRounded) => (
                by_tile("lk_true_sum"),
                format!("lk_true_tile(&{parts}[tile], {x}, count);"),
                format!("lk_true_total({parts}, tiles, 1)"),
            ),
            Operation::Extreme(extreme) => {
                let sign = if matches!(extreme, Extreme::Min | Extreme::ArgMin) { "1.0" } else { "-1.0" };
                let field = if matches!(extreme, Extreme::Min | Extreme::Max) { "value" } else { "row" };
                (
                    by_tile("lk_extreme"),
                    format!("{parts}[tile] = lk_extreme_tile({x}, first, count, {sign});"),
                    format!("(double)lk_extreme_total({parts}, tiles, {sign}).{field}"),
                )
            }
            Operation::Reduce(Kernel::ScanStrict) => {
                return Reducer {
                    partials: None,
                    each_tile: format!("{running} = lk_scan_strict({running}, &{out}[first], {x}, count);"),
                    afterwards: None,
                };
            }
            // The blocks of `scan_replay` are one of the groupings that `scan_free` allows.
            Operation::Reduce(Kernel::ScanReplay | Kernel::ScanFree) => {
                let each_tile = format!("lk_scan_blocks(&{parts}[first / 64], &{out}[first], {x}, count);");
                return Reducer {
                    partials: Some(("double", 64)),
                    each_tile,
                    afterwards: Some(format!("lk_scan_bases({parts}, {out}, rows);")),
                };
            }
            other => unreachable!("{other:?} is not reduced by tiles"),
        };
        Reducer { partials, each_tile, afterwards: Some(format!("{result} = {merged};")) }
    }
}
