//! The elementary functions as C. The engine's own definitions are run on a `Lane` that computes nothing and writes
//! each operation as a line of C, so the two cannot drift apart. Each is written twice: for one number, and for a SIMD
//! register. Its tile kernel uses both.

mod recorder;

use lanekeeper_lattice::elementary::{self, Lane};
use lanekeeper_lattice::scalar::Elementwise;

use self::recorder::{Float, LaneForm, LaneRecorder};
use super::runtime::RuntimeSection;

struct ElementaryFunction {
    op: Elementwise,
    name: &'static str,
    parameters: &'static [&'static str],
    /// A function of one parameter ignores the second.
    body: for<'a> fn(Float<'a>, Float<'a>) -> Float<'a>,
}

const FUNCTIONS: [ElementaryFunction; 10] = [
    ElementaryFunction {
        op: Elementwise::Exp,
        name: "exp",
        parameters: &["x"],
        body: |x, _| elementary::exp(x),
    },
    ElementaryFunction {
        op: Elementwise::Log,
        name: "log",
        parameters: &["x"],
        body: |x, _| elementary::log(x),
    },
    ElementaryFunction {
        op: Elementwise::Sin,
        name: "sin",
        parameters: &["x"],
        body: |x, _| elementary::sin(x),
    },
    ElementaryFunction {
        op: Elementwise::Cos,
        name: "cos",
        parameters: &["x"],
        body: |x, _| elementary::cos(x),
    },
    ElementaryFunction {
        op: Elementwise::Tanh,
        name: "tanh",
        parameters: &["x"],
        body: |x, _| elementary::tanh(x),
    },
    ElementaryFunction {
        op: Elementwise::Expm1,
        name: "expm1",
        parameters: &["x"],
        body: |x, _| elementary::expm1(x),
    },
    ElementaryFunction {
        op: Elementwise::Log1p,
        name: "log1p",
        parameters: &["x"],
        body: |x, _| elementary::log1p(x),
    },
    ElementaryFunction {
        op: Elementwise::Erf,
        name: "erf",
        parameters: &["x"],
        body: |x, _| elementary::erf(x),
    },
    ElementaryFunction {
        op: Elementwise::Pow,
        name: "pow",
        parameters: &["x", "y"],
        body: |x, y| elementary::pow(x, y),
    },
    // C's own may set `errno`, so compilers do not vectorise it.
    ElementaryFunction { op: Elementwise::Sqrt, name: "sqrt", parameters: &["x"], body: |x, _| x.sqrt() },
];

/// Returns the C function that applies `op` to whole tiles, if it has one.
pub(super) fn tile_kernel(op: Elementwise) -> Option<String> {
    FUNCTIONS.iter().find(|function| function.op == op).map(|function| format!("lk_{}_tile", function.name))
}

/// Returns a section for each function, after the sections for the functions that it calls.
pub(super) fn sections() -> Vec<RuntimeSection> {
    let recorder = LaneRecorder::new(LaneForm::Scalar);
    for function in &FUNCTIONS {
        let signature =
            format!("double lk_{}({})", function.name, function.list(|name| format!("double {name}")));
        recorder.section(function.name, &signature, || {
            let result = function.record(&recorder);
            recorder.line(format!("return {result};"));
        });
    }
    let mut sections = recorder.into_sections();
    sections.extend(FUNCTIONS.iter().map(ElementaryFunction::tile_section));
    sections
}

impl ElementaryFunction {
    fn record<'a>(&self, recorder: &'a LaneRecorder) -> Float<'a> {
        (self.body)(recorder.atom("x".to_owned()), recorder.atom("y".to_owned()))
    }

    /// Spells each parameter, with commas between them.
    fn list(&self, spell: impl Fn(&str) -> String) -> String {
        self.parameters.iter().map(|name| spell(name)).collect::<Vec<_>>().join(", ")
    }

    fn tile_section(&self) -> RuntimeSection {
        let name = self.name;
        let recorder = LaneRecorder::new(LaneForm::Register);
        recorder.line("#if LK_LANES > 1");
        recorder.line("/* Returns 0 if it leaves these arguments to the scalar form. */");
        let registers = self.list(|name| format!("lk_lanes {name}"));
        recorder.line(format!("static inline int lk_{name}_lanes(double *out, {registers}) {{"));
        let result = self.record(&recorder);
        let tiles = self.list(|name| format!("const double *{name}"));
        let loads = self.list(|name| format!("LK_LOAD(&{name}[i])"));
        let elements = self.list(|name| format!("{name}[i]"));
        let kernel = format!(
            "LK_STORE(out, {result});
            return 1;
            }}
            #endif

            static LK_NOINLINE void lk_{name}_tile(double *restrict out, {tiles}, size_t count) {{
            for (size_t i = 0; i < count;) {{
            #if LK_LANES > 1
            while (i + LK_LANES <= count && lk_{name}_lanes(&out[i], {loads})) i += LK_LANES;
            #endif
            for (const size_t end = lk_least(count, i + LK_LANES); i < end; i++) out[i] = lk_{name}({elements});
            }}
            }}"
        );
        recorder.lines(&kernel);
        RuntimeSection { name: format!("lk_{name}_tile("), code: recorder.into_text() }
    }
}
