//! An array operation as C: a call of a kernel of `arrays.c` or `columns.c` for each part of its result.
//!
//! The parts go through the same `lk_sweep` as the tiles of a fused loop, so threads get the same floating-point
//! environment. Each thread takes one block of parts, which has its own piece of the frame's scratch memory.

use lanekeeper_lattice::Kernel;
use lanekeeper_lattice::operation::{Extreme, Role, Statistic};
use lanekeeper_plan::planner::TaskId;
use lanekeeper_plan::program::{ArrayKind, ArrayShapes, Length, MatrixView, Operation, ValueId};

use super::emitter::Emitter;
use super::expressions::{length, matrix};
use super::sweep::MIN_SHARED_ROWS;

/// A kernel goes along the rows with this many columns side by side, which is two cache lines of each row.
const STRIP_COLUMNS: usize = 16;
const ONES: &str = "(lk_matrix){(const double[]){1.0}, 0, 0}";
const ZEROS: &str = "(lk_matrix){(const double[]){0.0}, 0, 0}";

/// A call that computes the parts of a result from `first` to `first + count`.
struct KernelCall {
    /// These come before `scratch`, `first` and `count`.
    arguments: Vec<String>,
    function: &'static str,
    /// This is the number of parts, which are the result's rows, columns or tiles.
    parts: String,
    /// One call takes at most this many parts. `None` gives a thread's whole block to one call.
    max_parts: Option<usize>,
    scratch_bytes: Option<String>,
    /// The product of these is about the number of operations, which decides whether threads share the work.
    extents: Vec<Length>,
}

pub(super) fn write_array(emitter: &mut Emitter, task: TaskId, id: ValueId) {
    let Operation::Array(kind, index) = emitter.program[id].operation else {
        unreachable!("an array task computes an array operation")
    };
    let mut comment = Vec::new();
    if let Some(kernel) = kind.kernel() {
        comment.push(format!("Obligation: {}: {}.", kernel.name(), kernel.obligation()));
    }
    comment.extend(emitter.source_lines(&[id]));
    emitter.run.comment(comment);
    emitter.declare(id);

    let shapes = &emitter.program.array_shapes[index as usize];
    let mut writer = ArrayWriter { emitter, id, shapes };
    writer.write_checks();
    let call = match kind {
        ArrayKind::Product(kernel) => writer.product(kernel),
        ArrayKind::Reduce(kernel) => writer.reduction(kernel),
        ArrayKind::Statistic(statistic, _) => writer.statistic(statistic),
        ArrayKind::Sort => writer.sort(Gives::Elements),
        ArrayKind::ArgSort => writer.sort(Gives::Rows),
        ArrayKind::Beside => writer.beside(),
        ArrayKind::Gather => writer.gather(),
        ArrayKind::Solve => return writer.write_solve(),
    };
    write_sweep(emitter, task, call);
}

fn write_sweep(emitter: &mut Emitter, task: TaskId, call: KernelCall) {
    let KernelCall { mut arguments, function, parts, max_parts, scratch_bytes, extents } = call;
    let known_work: Option<f64> = extents.iter().map(|extent| Some(extent.known()? as f64)).product();
    let may_share = known_work.is_none_or(|work| work >= MIN_SHARED_ROWS as f64);
    emitter.uses_threads |= may_share;
    let block_parts = emitter.frame.field("size_t", &format!("block_parts{}", task.0));
    let threads = if may_share {
        let factors: Vec<_> = extents.into_iter().map(length).collect();
        format!("(double){} >= {MIN_SHARED_ROWS} ? lk_thread_limit() : 1", factors.join(" * "))
    } else {
        "1".to_owned()
    };
    emitter.prepare.statement(format!("{block_parts} = lk_parts({parts}, {threads});"));
    if let Some(bytes) = scratch_bytes {
        let scratch = emitter.reserve_scratch(&format!("lk_parts({parts}, {block_parts})"), &bytes);
        arguments.push(format!("{scratch} + block * ({bytes})"));
    }

    let mut tile_function = emitter.tile_function(&format!("array{}", task.0));
    tile_function.try_call(&format!("{function}({}, first, count)", arguments.join(", ")));
    let call_parts = max_parts.map_or_else(|| block_parts.clone(), |parts| parts.to_string());
    emitter.run.try_call(&format!(
        "lk_sweep(s, &s->call, (lk_steps){{.compute = {}}}, (lk_layout){{{parts}, {block_parts}, {call_parts}}}, {block_parts} < {parts})",
        tile_function.name()
    ));
    emitter.tile_functions += &tile_function.finish();
}

/// Whether a search or a sort gives the elements that it finds, or the rows that hold them.
#[derive(Clone, Copy)]
enum Gives {
    Elements,
    Rows,
}

impl Gives {
    fn as_flag(self) -> &'static str {
        match self {
            Self::Elements => "0",
            Self::Rows => "1",
        }
    }
}

/// The scratch memory of a kernel that works on each column.
enum ColumnScratch {
    Nothing,
    /// It keeps this many numbers for each group and each column of a strip.
    Table(usize),
    /// It takes one column at a time, in this many bytes.
    Bytes(String),
}

struct ArrayWriter<'a, 'plan> {
    emitter: &'a mut Emitter<'plan>,
    id: ValueId,
    shapes: &'plan ArrayShapes,
}

impl ArrayWriter<'_, '_> {
    fn optional_operand(&self, role: Role) -> Option<ValueId> {
        self.emitter.program[self.id].optional_operand(role)
    }

    fn view(&self, role: Role) -> MatrixView {
        let found = self.shapes.operands.iter().find(|&&(other, _)| other == role);
        found.expect("the operation requires this operand").1
    }

    /// Returns the `lk_matrix` for an operand.
    fn matrix(&self, role: Role) -> String {
        matrix(&self.emitter.pointer(self.emitter.program[self.id].operand(role)), self.view(role))
    }

    fn matrix_or(&self, role: Role, otherwise: &str) -> String {
        if self.optional_operand(role).is_some() { self.matrix(role) } else { otherwise.to_owned() }
    }

    fn groups(&self) -> String {
        length(self.shapes.groups.unwrap_or(Length::SCALAR))
    }

    fn write_checks(&mut self) {
        if let Some(fraction) = self.optional_operand(Role::Fraction) {
            let fraction = self.emitter.scalar(fraction);
            self.emitter.run.fail_if(&format!("!lk_is_fraction({fraction})"), "LANE_BAD_QUANTILE");
        }
        if let Some(key) = self.optional_operand(Role::Key) {
            let keys = self.emitter.pointer(key);
            let count = length(self.view(Role::Key).shape.rows);
            let is_bad = format!("!lk_are_keys({keys}, {count}, {})", self.groups());
            self.emitter.run.fail_if(&is_bad, "LANE_BAD_KEY");
        }
    }

    fn product(&self, kernel: Kernel) -> KernelCall {
        let depth = self.view(Role::Left).shape.width;
        self.sum_of_products(kernel, &self.matrix(Role::Left), &self.matrix(Role::Right), depth)
    }

    fn sum_of_products(&self, kernel: Kernel, left: &str, right: &str, depth: Length) -> KernelCall {
        let order = match kernel {
            Kernel::FoldStrict => "LK_IN_ORDER",
            Kernel::FoldReplay | Kernel::FoldFree => "LK_IN_BLOCKS",
            Kernel::FoldTree => "LK_AS_TREE",
            Kernel::FoldInteger
            | Kernel::FoldRounded
            | Kernel::ScanFree
            | Kernel::ScanReplay
            | Kernel::ScanStrict
            | Kernel::KeyedFree
            | Kernel::KeyedReplay
            | Kernel::KeyedStrict
            | Kernel::KeyedRounded => unreachable!("{kernel:?} is no kernel of a product"),
        };
        let result = self.shapes.result;
        let rows = length(result.rows);
        let width = length(result.width);
        KernelCall {
            function: "lk_product_compute",
            arguments: vec![
                self.emitter.destination(self.id),
                format!("(lk_product){{{order}, {left}, {right}, {rows}, {}, {width}}}", length(depth)),
            ],
            parts: format!("lk_product_tiles({rows}, {width})"),
            max_parts: None,
            scratch_bytes: Some(format!("lk_product_bytes({order})")),
            extents: vec![result.rows, depth, result.width],
        }
    }

    fn reduction(&self, kernel: Kernel) -> KernelCall {
        let rows = self.shapes.domain.rows;
        let keyed_sum = |block_rows: String| {
            self.each_column("lk_columns_keyed_sum", &[&block_rows], ColumnScratch::Table(1))
        };
        match kernel {
            // Multiplying by 1 changes no bit, so these are the product of a row of ones and the data.
            Kernel::FoldFree | Kernel::FoldReplay | Kernel::FoldTree | Kernel::FoldStrict => {
                self.sum_of_products(kernel, ONES, &self.matrix(Role::Data), rows)
            }
            Kernel::FoldInteger => self.each_column("lk_columns_whole_sum", &[], ColumnScratch::Table(2)),
            Kernel::FoldRounded | Kernel::KeyedRounded => {
                self.each_column("lk_columns_true_sum", &[], self.true_sums())
            }
            Kernel::ScanFree | Kernel::ScanReplay => {
                self.each_column("lk_columns_scan", &[], ColumnScratch::Table(2))
            }
            Kernel::ScanStrict => self.statistic(Statistic::RunningSum),
            Kernel::KeyedFree | Kernel::KeyedReplay => {
                keyed_sum(format!("lk_keyed_block({}, 8)", self.groups()))
            }
            Kernel::KeyedStrict => keyed_sum(length(rows)),
        }
    }

    fn true_sums(&self) -> ColumnScratch {
        ColumnScratch::Bytes(format!("sizeof(lk_true_group) * {}", self.groups()))
    }

    fn statistic(&self, statistic: Statistic) -> KernelCall {
        match statistic {
            Statistic::Count => self.each_column("lk_columns_count", &[], ColumnScratch::Nothing),
            Statistic::RoundedMean => self.each_column("lk_columns_true_mean", &[], self.true_sums()),
            Statistic::RunningSum => self.each_column("lk_columns_running_sum", &[], ColumnScratch::Table(1)),
            Statistic::Extreme(extreme) => {
                let arguments = match extreme {
                    Extreme::Min => ["1.0", Gives::Elements.as_flag()],
                    Extreme::Max => ["-1.0", Gives::Elements.as_flag()],
                    Extreme::ArgMin => ["1.0", Gives::Rows.as_flag()],
                    Extreme::ArgMax => ["-1.0", Gives::Rows.as_flag()],
                };
                self.each_column("lk_columns_extreme", &arguments, ColumnScratch::Table(2))
            }
            Statistic::Quantile => {
                let fraction = self.emitter.scalar(self.emitter.program[self.id].operand(Role::Fraction));
                let rows = length(self.shapes.domain.rows);
                let bytes = format!("sizeof(uint64_t) * ((size_t){rows} + {} + 1)", self.groups());
                self.each_column("lk_columns_quantile", &[&fraction], ColumnScratch::Bytes(bytes))
            }
        }
    }

    fn sort(&self, gives: Gives) -> KernelCall {
        let bytes = format!("sizeof(lk_sorted_row) * 2 * {}", length(self.shapes.domain.rows));
        self.each_column("lk_columns_sort", &[gives.as_flag()], ColumnScratch::Bytes(bytes))
    }

    fn each_column(&self, function: &'static str, options: &[&str], scratch: ColumnScratch) -> KernelCall {
        let domain = self.shapes.domain;
        let width = length(domain.width);
        let groups = self.groups();
        let mut arguments = vec![format!(
            "&(lk_columns){{{}, {}, {}, {}, {}, {width}, {groups}}}",
            self.emitter.destination(self.id),
            self.matrix_or(Role::Data, ZEROS),
            self.matrix_or(Role::Mask, ONES),
            self.matrix_or(Role::Key, ZEROS),
            length(domain.rows),
        )];
        arguments.extend(options.iter().map(|&option| option.to_owned()));
        let scratch_bytes = match scratch {
            ColumnScratch::Nothing => None,
            ColumnScratch::Table(numbers) => {
                Some(format!("sizeof(double) * {numbers} * {groups} * lk_least({width}, {STRIP_COLUMNS})"))
            }
            ColumnScratch::Bytes(bytes) => Some(bytes),
        };
        KernelCall {
            function,
            arguments,
            parts: width,
            max_parts: Some(STRIP_COLUMNS),
            scratch_bytes,
            extents: vec![domain.rows, domain.width],
        }
    }

    fn beside(&self) -> KernelCall {
        let arguments = vec![
            self.emitter.destination(self.id),
            self.matrix(Role::Left),
            length(self.view(Role::Left).shape.width),
            self.matrix(Role::Right),
            length(self.shapes.result.width),
        ];
        self.each_row("lk_beside", arguments)
    }

    fn gather(&self) -> KernelCall {
        let fill = self.optional_operand(Role::Fill);
        let arguments = vec![
            self.emitter.destination(self.id),
            self.matrix(Role::Data),
            length(self.view(Role::Data).shape.rows),
            length(self.shapes.result.width),
            self.matrix(Role::Index),
            fill.map_or_else(|| "NULL".to_owned(), |fill| self.emitter.pointer(fill)),
        ];
        self.each_row("lk_gather_rows", arguments)
    }

    fn each_row(&self, function: &'static str, arguments: Vec<String>) -> KernelCall {
        let result = self.shapes.result;
        KernelCall {
            function,
            arguments,
            parts: length(result.rows),
            max_parts: None,
            scratch_bytes: None,
            extents: vec![result.rows, result.width],
        }
    }

    /// Each step of an elimination needs the one before it, so one thread does them all.
    fn write_solve(&mut self) {
        let rows = length(self.shapes.result.rows);
        let scratch = self.emitter.reserve_scratch(&rows, &format!("sizeof(double) * {rows}"));
        let call = format!(
            "lk_solve({}, {}, {}, {rows}, {}, {scratch})",
            self.emitter.destination(self.id),
            self.matrix(Role::Left),
            self.matrix(Role::Right),
            length(self.shapes.result.width)
        );
        self.emitter.run.try_call(&call);
    }
}
