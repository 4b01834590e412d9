//! Writes random programs over matrices, masks and keys, whose shapes always agree and whose result is pinned.

use fastrand::Rng;

/// Sizes on both sides of a SIMD register and of a block of 64.
const SIZES: [u32; 7] = [1, 1, 2, 3, 9, 17, 70];

const PRELUDE: &str = "package random

const half := 1 / 2
const nudge := half ** 10 * pi

// Magnitudes differ widely, so that another order of additions shows in the bits.
func noise(rows Float, across Float, stream Float) Matrix {
    size := rows * across
    x := (random(count: size, stream: stream) - half) / (random(count: size, stream: stream + 100) + nudge)
    return reshape(x, width: across)
}
";

#[derive(Clone, Copy)]
struct Shape {
    rows: u32,
    width: u32,
}

impl Shape {
    fn transposed(self) -> Self {
        Self { rows: self.width, width: self.rows }
    }
}

struct MatrixWriter {
    rng: Rng,
}

pub fn matrix_program(seed: u64) -> String {
    let mut writer = MatrixWriter { rng: Rng::with_seed(seed) };
    let shape = Shape { rows: writer.size(), width: writer.size() };
    let first = writer.value(shape, 3);
    let second = writer.value(shape, 2);
    format!(
        "{PRELUDE}\nfunc main() Record[a Matrix, b Matrix] {{\n    replay result := {{a: {first}, b: {second}}}\n    \
         a := result.a\n    return {{a, b: result.b}}\n}}\n"
    )
}

impl MatrixWriter {
    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())]
    }

    fn size(&mut self) -> u32 {
        self.pick(&SIZES)
    }

    fn noise(&mut self, shape: Shape) -> String {
        format!("noise({}, {}, {})", shape.rows, shape.width, self.rng.u32(..50))
    }

    /// Returns a column of whole numbers below `bound`.
    fn whole_numbers(&mut self, rows: u32, bound: u32) -> String {
        format!("floor(random(count: {rows}, stream: {}) * {bound})", self.rng.u32(..50))
    }

    /// Returns a shape that spreads over `shape`.
    fn spreading_over(&mut self, shape: Shape) -> Shape {
        Shape {
            rows: self.pick(&[1, shape.rows, shape.rows]),
            width: self.pick(&[1, shape.width, shape.width]),
        }
    }

    fn value(&mut self, shape: Shape, depth: u32) -> String {
        if depth == 0 {
            return self.leaf(shape);
        }
        let depth = depth - 1;
        match self.rng.u32(..12) {
            0 | 1 => self.elementwise(shape, depth),
            2 | 3 => self.product(shape, depth),
            4 | 5 => self.arrangement(shape, depth),
            6..=8 => self.reduction(shape, depth),
            9 | 10 => self.along_an_axis(shape, depth),
            _ => self.looped(shape, depth),
        }
    }

    fn leaf(&mut self, shape: Shape) -> String {
        if shape.rows * shape.width > 6 || self.rng.bool() {
            return self.noise(shape);
        }
        let mut rows = Vec::new();
        for _ in 0..shape.rows {
            let row: Vec<_> =
                (0..shape.width).map(|_| self.pick(&["0.1", "-3", "1e9", "0", "7.7"])).collect();
            rows.push(format!("[{}]", row.join(", ")));
        }
        format!("[{}]", rows.join(", "))
    }

    fn elementwise(&mut self, shape: Shape, depth: u32) -> String {
        let spreading = self.spreading_over(shape);
        let a = self.value(shape, depth);
        let b = self.value(spreading, depth);
        match self.rng.u32(..6) {
            0 => format!("({b} + abs({a}) ** half)"),
            1 => format!("({b} + {}(-abs({a})))", self.pick(&["erf", "expm1", "exp"])),
            2 => format!("({b} * log1p(abs({a})))"),
            3 => {
                let c = self.noise(shape);
                format!("choose(when: {a} > 0 and not(isnan({b})) or {c} < -1, then: {c}, else: nudge)")
            }
            _ => format!("({b} {} {a})", self.pick(&["+", "-", "*"])),
        }
    }

    fn product(&mut self, shape: Shape, depth: u32) -> String {
        if shape.rows <= 17 && self.rng.u32(..4) == 0 {
            // Noise is never singular in practice, which a computed matrix may well be.
            let square = self.noise(Shape { rows: shape.rows, width: shape.rows });
            return format!("solve({square}, {})", self.value(shape, depth));
        }
        let inner = self.size();
        let a = self.value(Shape { width: inner, ..shape }, depth);
        let b = self.value(Shape { rows: inner, ..shape }, depth);
        match self.pick(&[None, None, Some("tree"), Some("blocks"), Some("oracle")]) {
            Some(order) => format!("matmul({a}, {b}, order: {order})"),
            None => format!("({a} @ {b})"),
        }
    }

    fn arrangement(&mut self, shape: Shape, depth: u32) -> String {
        let Shape { rows, width } = shape;
        match self.rng.u32(..5) {
            0 => format!("reshape({}, width: {width})", self.value(shape.transposed(), depth)),
            1 if width > 1 => {
                let left = Shape { rows, width: self.rng.u32(1..width) };
                let right = Shape { rows: self.pick(&[1, rows]), width: width - left.width };
                format!("beside({}, {})", self.value(left, depth), self.value(right, depth))
            }
            2 => {
                let column = self.value(Shape { rows, width: 1 }, depth);
                format!("windows({column}, width: {width}, fill: {})", self.pick(&["0", "half"]))
            }
            3 => {
                let source_rows = self.size();
                let source = self.value(Shape { rows: source_rows, width }, depth);
                format!("({source})[{}]", self.whole_numbers(rows, source_rows))
            }
            _ => format!("transpose({})", self.value(shape.transposed(), depth)),
        }
    }

    /// Reduces to one row, to one column, or else by a key with a group for each row.
    fn reduction(&mut self, shape: Shape, depth: u32) -> String {
        let reduced = self.size();
        let operand = if shape.width == 1 && self.rng.bool() {
            (Shape { width: reduced, ..shape }, ", axis: 1".to_owned())
        } else if shape.rows == 1 {
            (Shape { rows: reduced, ..shape }, String::new())
        } else {
            let rows = 4 * reduced;
            let key = self.whole_numbers(rows, shape.rows);
            (Shape { rows, ..shape }, format!(", key: {key}, groups: {}", shape.rows))
        };
        let (operand_shape, grouping) = operand;
        let x = self.value(operand_shape, depth);
        let mask = if self.rng.bool() {
            let mask_shape = self.spreading_over(operand_shape);
            format!(", where: {} < 1", self.noise(mask_shape))
        } else {
            String::new()
        };
        let call = match self.rng.u32(..7) {
            0 => format!("variance({x}, ddof: {}{mask}{grouping})", self.rng.u32(..2)),
            1 => format!("quantile({x}, at: {}{mask}{grouping})", self.pick(&["0", "0.1", "0.95", "1"])),
            2 => format!("dot({x}, {}{mask}{grouping})", self.noise(operand_shape)),
            3 => format!("count({x} > 0{grouping})"),
            4 => format!("{}({x}{mask}{grouping})", self.pick(&["min", "max", "argmin", "argmax", "median"])),
            _ => format!("{}({x}{mask}{grouping})", self.pick(&["sum", "sum", "mean", "fsum", "fmean"])),
        };
        // An empty group gives NaN, which would otherwise hide every value that is computed from it.
        if self.rng.u32(..4) == 0 {
            call
        } else {
            format!("choose(when: isnan({call}), then: 1, else: {call})")
        }
    }

    fn along_an_axis(&mut self, shape: Shape, depth: u32) -> String {
        let x = self.value(shape, depth);
        let axis = self.pick(&["", ", axis: 0", ", axis: 1", ", axis: 1"]);
        match self.rng.u32(..5) {
            0 => format!("{}({x}{axis})", self.pick(&["sort", "argsort"])),
            1 => format!("shift({x}, by: {}, fill: half{axis})", self.pick(&["1", "-2"])),
            2 => format!("scan({x}, where: {} > 0{axis})", self.noise(shape)),
            3 => format!("scan({x}, key: {}, groups: 3)", self.whole_numbers(shape.rows, 3)),
            _ => format!("scan({x}{axis})"),
        }
    }

    fn looped(&mut self, shape: Shape, depth: u32) -> String {
        let x = self.value(shape, depth);
        if self.rng.bool() {
            let square = self.noise(Shape { rows: shape.width, width: shape.width });
            return format!(
                "iterate(times: width({square}) / {} + 1, from: {x}, with: (c, t) => c @ {square} / 99 + t)",
                shape.width
            );
        }
        let step = self.pick(&["c * half + row", "max(c, row)", "row - mean(c, axis: 1) / 3"]);
        format!("accumulate({x}, from: {}, with: (c, row) => {step})", self.noise(Shape { rows: 1, ..shape }))
    }
}
