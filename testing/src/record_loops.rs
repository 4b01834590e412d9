//! Writes random programs of loops over records, whose fields swap, become invariant and change their length.
//!
//! Every value is a small whole number, so no order of additions rounds, and even an `approx` test or index is
//! the same on every target. Some programs fail when they run, and a few have a carry that never settles.

use fastrand::Rng;

/// What a value's length may be from tick to tick.
#[derive(Clone, Copy, PartialEq)]
enum LengthKind {
    Scalar,
    /// The value is as long as `x`.
    Column,
    /// The value is a scalar in some ticks and a column in others.
    Either,
    /// The value may have any length, so only a reduction, `len` or `gather` can read it.
    Ragged,
}

use LengthKind::{Column, Either, Ragged, Scalar};

const MAX_NESTING: u32 = 3;

struct LoopWriter {
    rng: Rng,
    rows: u64,
    /// The values in scope.
    names: Vec<(String, LengthKind)>,
    /// The ticks of the loops around what is being written.
    ticks: Vec<String>,
    /// The number of loops written so far, which keeps their names distinct.
    loop_count: u32,
}

struct CarriedField {
    name: &'static str,
    seed: LengthKind,
    next: LengthKind,
}

impl CarriedField {
    /// Returns the kind that the loop's step sees, which is the seed's in tick 0 and the next's after it.
    fn carried(&self) -> LengthKind {
        match (self.seed, self.next) {
            (seed, next) if seed == next => seed,
            (Ragged, _) | (_, Ragged) => Ragged,
            _ => Either,
        }
    }
}

/// Returns a random program whose loops start from `x`, which is the text of a column of `rows` small whole numbers.
pub fn record_loop_program(seed: u64, x: &str, rows: u64) -> String {
    let mut writer = LoopWriter {
        rng: Rng::with_seed(seed),
        rows,
        names: vec![("x".to_owned(), Column)],
        ticks: Vec::new(),
        loop_count: 0,
    };
    let mut body = format!("    x := {x}\n");
    for _ in 0..writer.rng.u32(1..3) {
        body += &writer.bind_loop();
    }
    // The last names are fields of the last loop. The other fields are dead unless something reads them.
    let last = writer.names[writer.names.len() - writer.rng.usize(1..3)].0.clone();
    let kind = writer.pick(&[Scalar, Column]);
    let other = writer.value(kind, 1);
    format!(
        "package loops\n\nfunc main() Record[a Column[Float], b Column[Float]] {{\n{body}    return {{a: {last}, b: {other}}}\n}}\n"
    )
}

impl LoopWriter {
    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.rng.usize(..options.len())]
    }

    fn one_in(&mut self, odds: u32) -> bool {
        self.rng.u32(..odds) == 0
    }

    /// Picks a name in scope of one of these kinds, more often a recent one.
    fn name(&mut self, kinds: &[LengthKind]) -> Option<String> {
        let names: Vec<_> = self.names.iter().filter(|(_, kind)| kinds.contains(kind)).collect();
        if names.is_empty() {
            return None;
        }
        let index = self.rng.usize(..names.len()).max(self.rng.usize(..names.len()));
        Some(names[index].0.clone())
    }

    fn any_name(&mut self) -> String {
        self.name(&[Scalar, Column, Either, Ragged]).expect("`x` is always in scope")
    }

    /// Writes the binding of a loop, and brings its fields into scope.
    fn bind_loop(&mut self) -> String {
        self.loop_count += 1;
        let [result, carry, tick] = ["r", "s", "t"].map(|stem| format!("{stem}{}", self.loop_count));
        let mut fields = Vec::new();
        for name in ["a", "b", "c", "d"].into_iter().take(self.rng.usize(2..5)) {
            let next = self.pick(&[Scalar, Column]);
            let seed = self.pick(&[next, next, next, Scalar, Column, Ragged]);
            fields.push(CarriedField { name, seed, next });
        }
        let seeds = self.record(&fields, |field| field.seed);

        // Some inner loops see nothing of the loops around them, and so are invariant.
        let outer_names = self.names.clone();
        if self.one_in(5) {
            self.names.truncate(1);
        }
        for field in &fields {
            self.names.push((format!("{carry}.{}", field.name), field.carried()));
        }
        self.names.push((tick.clone(), Scalar));
        self.ticks.push(tick.clone());
        let parameters = self.names.len();
        let can_nest = (self.ticks.len() as u32) < MAX_NESTING;
        let inner = if can_nest && self.one_in(3) { self.bind_loop() } else { String::new() };
        let step = self.record(&fields, |field| field.next);
        self.names.truncate(parameters);
        let until = if self.rng.bool() {
            format!(", until: ({carry}, {tick}) => {}", self.test(&tick))
        } else {
            String::new()
        };
        self.ticks.pop();
        self.names = outer_names;

        self.rng.shuffle(&mut fields);
        for field in &fields {
            self.names.push((format!("{result}.{}", field.name), field.next));
        }
        let times = self.rng.u32(1..6);
        let margin = "    ".repeat(self.ticks.len() + 1);
        format!(
            "{margin}{result} := iterate(times: {times}, from: {seeds}, with: ({carry}, {tick}) => {{\n\
             {inner}{margin}    return {step}\n{margin}}}{until})\n"
        )
    }

    fn record(&mut self, fields: &[CarriedField], kind_of: fn(&CarriedField) -> LengthKind) -> String {
        let mut written = Vec::new();
        for field in fields {
            let value = match self.rng.u32(..60) {
                // Such a field may never settle on a length, which is harmless only if nothing needs it.
                0 => self.any_name(),
                1..25 => self.value(kind_of(field), 0),
                25..40 => self.operation(kind_of(field), 0),
                _ => format!("mod({}, 97)", self.operation(kind_of(field), 1)),
            };
            written.push(format!("{}: {value}", field.name));
        }
        self.rng.shuffle(&mut written);
        format!("{{{}}}", written.join(", "))
    }

    fn test(&mut self, tick: &str) -> String {
        match self.rng.u32(..5) {
            0 | 1 => "1".to_owned(),
            2 => format!("{tick} >= {}", self.rng.u32(..3)),
            _ => format!("{} > {}", self.value(Scalar, 1), self.value(Scalar, 0)),
        }
    }

    fn value(&mut self, kind: LengthKind, depth: u32) -> String {
        if depth > 0 && !self.one_in(3) {
            return self.operation(kind, depth - 1);
        }
        match self.name(&[kind]) {
            Some(name) if !self.one_in(5) => name,
            _ => self.literal(kind),
        }
    }

    fn literal(&mut self, kind: LengthKind) -> String {
        let length = match kind {
            Scalar | Either => return self.rng.u32(..4).to_string(),
            Column => self.rows,
            Ragged => self.rng.u64(2..5),
        };
        if length > 4 {
            return "range(count: len(x))".to_owned();
        }
        let elements: Vec<u32> = (0..length).map(|_| self.rng.u32(..9)).collect();
        format!("{elements:?}")
    }

    fn operation(&mut self, kind: LengthKind, depth: u32) -> String {
        match kind {
            Scalar | Either => self.scalar_operation(depth),
            Column => self.column_operation(depth),
            Ragged => format!("range(count: len({}) + 1)", self.any_name()),
        }
    }

    fn scalar_operation(&mut self, depth: u32) -> String {
        let any = if self.one_in(4) { self.literal(Ragged) } else { self.any_name() };
        match self.rng.u32(..12) {
            0..3 => {
                let operator = self.pick(&["+", "-"]);
                format!("({} {operator} {})", self.value(Scalar, depth), self.value(Scalar, depth))
            }
            3 => format!("({} * 1)", self.value(Scalar, depth)),
            4 => format!("-{}", self.value(Scalar, depth)),
            5 | 6 => format!("mod({}({any}), 89)", self.pick(&["sum", "fsum", "isum"])),
            7 => format!("mod(sum({any}, order: {}), 89)", self.pick(&["blocks", "oracle"])),
            8 => format!("{}({any})", self.pick(&["len", "max", "argmin"])),
            9 => format!("len({})", self.value(Column, 1)),
            _ => self.fallible(),
        }
    }

    /// Writes a scalar that fails the run in some ticks only, most often in those after a carry has grown.
    fn fallible(&mut self) -> String {
        let changing = self.name(&[Either]);
        if let Some(name) = &changing
            && self.one_in(3)
        {
            return format!("mod(sum({name} + range(count: len(x) + 1)), 89)");
        }
        let growth = match (changing, self.ticks.last().cloned()) {
            (Some(name), _) => format!("(len({name}) - 1)"),
            (None, Some(tick)) => format!("({tick} > 2)"),
            (None, None) => self.pick(&["0", "0", "0", "1"]).to_owned(),
        };
        match self.rng.u32(..4) {
            0 => format!("gather([5, 6], at: {growth} + 1)"),
            1 => format!("isum(1 / ({growth} + 1))"),
            2 => format!("sum_by(3, key: {growth}, groups: 1)"),
            _ => format!("floor(9 * random(count: 1, stream: 0 - {growth}))"),
        }
    }

    fn column_operation(&mut self, depth: u32) -> String {
        let column = self.value(Column, depth);
        match self.rng.u32(..10) {
            0..3 => {
                let kind = self.pick(&[Scalar, Column, Either]);
                format!("({column} {} {})", self.pick(&["+", "-"]), self.value(kind, depth))
            }
            3 | 4 => format!("({column} + {})", self.scalar_operation(depth)),
            5 => format!("({column} * 1)"),
            6 => format!("mod(scan({column}{}), 83)", self.pick(&["", ", order: blocks", ", order: oracle"])),
            7 | 8 => {
                format!(
                    "shift({column}, by: {}, fill: {})",
                    self.pick(&["1", "-1"]),
                    self.value(Scalar, depth)
                )
            }
            _ => format!("gather({}, at: {column}, fill: 2)", self.any_name()),
        }
    }
}
