//! Writes random well-formed programs over order-sensitive data, whose lengths always agree.

use fastrand::Rng;

/// What kind of program to write.
#[derive(Clone, Copy, Debug)]
pub struct Style {
    /// The length of the columns.
    pub rows: u64,
    /// Whether some sources and `ungrounded` calls go without a blessing.
    pub unblessed: bool,
    /// Whether to use the elementary functions, such as `exp`.
    pub elementary: bool,
}

impl Default for Style {
    fn default() -> Self {
        Self { rows: 300, unblessed: true, elementary: true }
    }
}

#[derive(Clone, Copy, PartialEq)]
enum ValueKind {
    Scalar,
    Column,
}

use ValueKind::{Column, Scalar};

struct ProgramWriter {
    rng: Rng,
    style: Style,
    /// The values in scope.
    names: Vec<(String, ValueKind)>,
    /// The functions written so far, with their results. Each takes a column and a scalar.
    functions: Vec<(String, ValueKind)>,
    /// The number of names made so far, which keeps each new one distinct.
    name_count: u32,
    open_loops: u32,
}

pub fn random_program(seed: u64, style: Style) -> String {
    let mut writer = ProgramWriter {
        rng: Rng::with_seed(seed),
        style,
        names: Vec::new(),
        functions: Vec::new(),
        name_count: 0,
        open_loops: 0,
    };
    let mut text = "package random\n\nfunc outside(x Column[Float]) ungrounded Column[Float] {\n    return x * 0.75\n}\n".to_owned();
    for _ in 0..writer.rng.usize(0..3) {
        text += &writer.function();
    }
    text + &writer.main()
}

fn names_of_kind(names: &[(String, ValueKind)], wanted: ValueKind) -> Vec<String> {
    names.iter().filter(|(_, kind)| *kind == wanted).map(|(name, _)| name.clone()).collect()
}

fn type_of(kind: ValueKind) -> &'static str {
    if kind == Scalar { "Float" } else { "Column[Float]" }
}

impl ProgramWriter {
    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())]
    }

    fn one_in(&mut self, odds: u32) -> bool {
        self.rng.u32(..odds) == 0
    }

    fn fresh(&mut self, stem: &str) -> String {
        self.name_count += 1;
        format!("{stem}{}", self.name_count)
    }

    /// Returns a class qualifier once in `odds` times, and otherwise nothing.
    fn qualifier(&mut self, odds: u32) -> &'static str {
        if self.one_in(odds) {
            self.pick(&["replay ", "replay ", "replay ", "exact ", "approx "])
        } else {
            ""
        }
    }

    fn function(&mut self) -> String {
        let name = self.fresh("f");
        let kind = self.pick(&[Scalar, Column]);
        self.names = vec![("x".to_owned(), Column), ("k".to_owned(), Scalar)];
        let header = format!(
            "func {name}({}x Column[Float], {}k Float) {}{}",
            self.qualifier(8),
            self.qualifier(6),
            self.qualifier(3),
            type_of(kind)
        );
        let bindings = self.bindings(0..3, 1);
        let result = self.operation(kind, 2);
        self.functions.push((name, kind));
        format!("\n{header} {{\n{bindings}    return {result}\n}}\n")
    }

    fn main(&mut self) -> String {
        let rows = self.style.rows;
        let mut bless = || if self.style.unblessed && self.rng.u32(..8) == 0 { "" } else { "@bless " };
        let data = format!(
            "    x := indices(count: {rows}) / 1e5\n    {}y := source(count: {rows})\n    {}z := outside(random(count: {rows}, stream: 7) - 0.4)\n",
            bless(),
            bless()
        );
        self.names = ["x", "y", "z"].map(|name| (name.to_owned(), Column)).into();
        let bindings = self.bindings(3..10, 1);
        let a = self.value(Scalar, 1);
        let b = self.value(Scalar, 1);
        let c = self.value(Column, 1);
        let promise = self.qualifier(6);
        format!(
            "\nfunc main() {promise}Record[a Float, b Float, c Column[Float]] {{\n{data}{bindings}    return {{a: {a}, b: {b}, c: {c}}}\n}}\n"
        )
    }

    fn bindings(&mut self, count: std::ops::Range<u32>, indent: usize) -> String {
        let mut text = String::new();
        for _ in 0..self.rng.u32(count) {
            let name = self.fresh("v");
            let kind = self.pick(&[Scalar, Scalar, Column]);
            let qualifier = self.qualifier(3);
            let record_fields = |name| [(format!("{name}.s"), Scalar), (format!("{name}.c"), Column)];
            let (value, names) = match self.rng.u32(..12) {
                0 | 1 if self.open_loops < 2 => {
                    (self.iterate(Some(kind), indent), vec![(name.clone(), kind)])
                }
                2 if self.open_loops < 2 => (self.iterate(None, indent), record_fields(&name).into()),
                3 => (self.record(), record_fields(&name).into()),
                _ => (self.value(kind, 2), vec![(name.clone(), kind)]),
            };
            text += &format!("{}{qualifier}{name} := {value}\n", "    ".repeat(indent));
            self.names.extend(names);
        }
        text
    }

    fn record(&mut self) -> String {
        let scalar = self.value(Scalar, 2);
        let column = self.value(Column, 2);
        if self.rng.bool() {
            format!("{{s: {scalar}, c: {column}}}")
        } else {
            format!("{{c: {column}, s: {scalar}}}")
        }
    }

    /// Writes a loop over one value, or over a record if `kind` is `None`.
    fn iterate(&mut self, kind: Option<ValueKind>, indent: usize) -> String {
        let carry = self.fresh("c");
        let tick = self.fresh("t");
        let outer = self.names.len();
        // A scalar seed makes the carry grow after tick 0, so it must not stand where only a column can.
        let grows = kind == Some(Column) && self.rng.bool();
        let seed = match kind {
            Some(_) if grows => self.value(Scalar, 1),
            Some(kind) => self.value(kind, 1),
            None => self.record(),
        };
        let carried = match kind {
            Some(_) if grows => vec![(format!("({carry} + 0 * x)"), Column)],
            Some(kind) => vec![(carry.clone(), kind)],
            None => vec![(format!("{carry}.s"), Scalar), (format!("{carry}.c"), Column)],
        };
        self.names.extend(carried);
        self.names.push((tick.clone(), Scalar));
        let with_parameters = self.names.len();
        self.open_loops += 1;
        let bindings = self.bindings(0..3, indent + 1);
        let result = match kind {
            Some(kind) => format!("{carry} * 0.5 + {}", self.value(kind, 2)),
            None => self.record(),
        };
        self.open_loops -= 1;
        self.names.truncate(with_parameters);
        let until = if self.one_in(3) {
            format!(", until: ({carry}, {tick}) => {} > {}", self.value(Scalar, 1), self.value(Scalar, 0))
        } else {
            String::new()
        };
        self.names.truncate(outer);
        let times = self.rng.u32(1..5);
        let margin = "    ".repeat(indent);
        format!(
            "iterate(times: {times}, from: {seed}, with: ({carry}, {tick}) => {{\n{bindings}{margin}    return {result}\n{margin}}}{until})"
        )
    }

    fn value(&mut self, kind: ValueKind, depth: u32) -> String {
        if depth > 0 && !self.one_in(4) {
            return self.operation(kind, depth - 1);
        }
        let named = names_of_kind(&self.names, kind);
        if named.is_empty() || (kind == Scalar && self.one_in(6)) {
            return self.pick(&["0", "1", "0.5", "3", "0.1"]).to_owned();
        }
        // Late names make long chains, and so more that can escape or be healed.
        named[self.rng.usize(..named.len()).max(self.rng.usize(..named.len()))].clone()
    }

    fn order(&mut self, words: &[&str]) -> String {
        if self.one_in(4) { format!(", order: {}", self.pick(words)) } else { String::new() }
    }

    fn operation(&mut self, kind: ValueKind, depth: u32) -> String {
        let callees = names_of_kind(&self.functions, kind);
        let other = self.pick(&[kind, Scalar]);
        let a = self.value(kind, depth);
        let b = self.value(other, depth);
        let column = self.value(Column, depth);
        let scalar = self.value(Scalar, depth);
        match (self.rng.u32(..20), kind) {
            (0..=5, _) => format!("({a} {} {b})", self.pick(&["+", "+", "-", "*"])),
            (6 | 7, _) if !callees.is_empty() => {
                format!("{}({column}, k: {scalar})", callees[self.rng.usize(..callees.len())])
            }
            (8 | 9, _) => self.elementwise(&a, &b),
            (10, Scalar) => match self.rng.u32(..6) {
                0 => format!("isum({column} > {scalar})"),
                1 => format!("gather({column}, at: len({column}) - 1)"),
                _ => format!(
                    "{}({column})",
                    self.pick(&["fsum", "fsum", "min", "max", "argmin", "argmax", "len"])
                ),
            },
            (11, Scalar) => format!("dot({column}, x{})", self.order(&["tree", "blocks", "oracle"])),
            (_, Scalar) => format!(
                "{}({column}{})",
                self.pick(&["sum", "sum", "sum", "mean"]),
                self.order(&["tree", "blocks", "oracle"])
            ),
            (10..=12, _) => format!("scan({column}{})", self.order(&["blocks", "oracle"])),
            (13, _) => format!(
                "shift({column}, by: {}, fill: {scalar})",
                self.pick(&["1", "-1", "-70", "len(x) - 2"])
            ),
            (14, _) => format!("gather({column}, at: len(x) - 3 - range(count: len(x)), fill: {scalar})"),
            (15 | 16, _) => {
                let key = "mod(abs(integers(count: len(x))), 5)";
                let order = self.order(&["blocks", "oracle"]);
                if self.one_in(4) {
                    return format!("gather(fsum_by({column}, key: {key}, groups: 5), at: {key})");
                }
                format!("gather(sum_by({column}, key: {key}, groups: 5{order}), at: {key})")
            }
            (17, _) => format!("({column} * random(count: len(x), stream: {}))", self.rng.u32(..3)),
            _ => format!("({column} - {scalar})"),
        }
    }

    fn elementwise(&mut self, a: &str, b: &str) -> String {
        match self.rng.u32(..if self.style.elementary { 11 } else { 9 }) {
            0 => format!("({a} / (1 + abs({b})))"),
            1 => format!(
                "choose(when: {a} {} {b}, then: {a}, else: -{b})",
                self.pick(&["<", "<=", ">", ">=", "==", "!="])
            ),
            2 => format!("sqrt(abs({a}))"),
            3 => format!("({a} + {}({b}))", self.pick(&["floor", "ceil", "trunc", "round"])),
            4 => format!("fma({a}, {b}, 0.1)"),
            5 => format!("{}({a}, {b})", self.pick(&["min", "max"])),
            6 => format!("mod({a}, 0.7)"),
            7 => format!("({a} * {b} + 0.1)"),
            8 => format!("-{a}"),
            9 => format!("{}({a})", self.pick(&["sin", "cos", "tanh"])),
            _ => format!("(exp(-abs({a})) + pow(log(2 + abs({b})), 0.3))"),
        }
    }
}
