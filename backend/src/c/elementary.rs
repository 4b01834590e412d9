//! The elementary functions as C. The engine's own definitions are run on a [`Lane`] that computes nothing
//! and writes each operation as a line of C, so the two cannot drift apart.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::mem;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Shl, Shr, Sub};

use lanekeeper_lattice::elementary::{self, Bits, Lane};

use super::runtime::RuntimeSection;
use super::text::{Text, number};

/// Returns a section for each function, after the sections for the functions that it calls.
pub(super) fn sections() -> Vec<RuntimeSection> {
    let recorder = LaneRecorder::default();
    let x = recorder.atom("x".to_owned());
    let y = recorder.atom("y".to_owned());
    recorder.function("exp", "double x", || elementary::exp(x));
    recorder.function("log", "double x", || elementary::log(x));
    recorder.function("sin", "double x", || elementary::sin(x));
    recorder.function("cos", "double x", || elementary::cos(x));
    recorder.function("tanh", "double x", || elementary::tanh(x));
    recorder.function("expm1", "double x", || elementary::expm1(x));
    recorder.function("log1p", "double x", || elementary::log1p(x));
    recorder.function("erf", "double x", || elementary::erf(x));
    recorder.function("pow", "double x, double y", || elementary::pow(x, y));
    recorder.sections.into_inner()
}

#[derive(Default)]
struct LaneRecorder {
    /// This is the function that is being written.
    text: RefCell<Text>,
    /// Each [`Term`] is an index into these variable names and literals.
    atoms: RefCell<Vec<String>>,
    sections: RefCell<Vec<RuntimeSection>>,
}

impl LaneRecorder {
    fn line(&self, line: impl AsRef<str>) {
        self.text.borrow_mut().line(line);
    }

    fn atom<T>(&self, text: String) -> Term<'_, T> {
        let mut atoms = self.atoms.borrow_mut();
        atoms.push(text);
        Term { recorder: self, index: atoms.len() - 1, c_type: PhantomData }
    }

    fn fresh_variable<T>(&self) -> Term<'_, T> {
        let name = format!("t{}", self.atoms.borrow().len());
        self.atom(name)
    }

    fn define<T: CType>(&self, expression: String) -> Term<'_, T> {
        let variable = self.fresh_variable();
        self.line(format!("const {} {variable} = {expression};", T::NAME));
        variable
    }

    /// Declares variables that are assigned later.
    fn declare<const N: usize>(&self) -> [Float<'_>; N] {
        std::array::from_fn(|_| {
            let variable = self.fresh_variable();
            self.line(format!("double {variable};"));
            variable
        })
    }

    fn assign<const N: usize>(&self, variables: [Float; N], values: [Float; N]) {
        for (variable, value) in variables.into_iter().zip(values) {
            self.line(format!("{variable} = {value};"));
        }
    }

    fn function<'a>(&self, name: &str, parameters: &str, body: impl FnOnce() -> Float<'a>) {
        self.section(name, &format!("double lk_{name}({parameters})"), || {
            let result = body();
            self.line(format!("return {result};"));
        });
    }

    /// Writes a C function, unless it is already written. Another may be under way.
    fn section(&self, name: &str, signature: &str, write_body: impl FnOnce()) {
        let name = format!("lk_{name}(");
        if self.sections.borrow().iter().any(|section| section.name == name) {
            return;
        }
        let interrupted = mem::take(&mut *self.text.borrow_mut());
        self.line(format!("static LK_NOINLINE {signature} {{"));
        write_body();
        self.line("}");
        let code = self.text.replace(interrupted).text;
        self.sections.borrow_mut().push(RuntimeSection { name, code });
    }
}

trait CType: Copy {
    const NAME: &str;
}

impl CType for f64 {
    const NAME: &str = "double";
}

impl CType for u64 {
    const NAME: &str = "uint64_t";
}

impl CType for bool {
    const NAME: &str = "int";
}

/// A C variable or literal whose type corresponds to `T`.
#[derive(Clone, Copy)]
struct Term<'a, T> {
    recorder: &'a LaneRecorder,
    index: usize,
    c_type: PhantomData<T>,
}

type Float<'a> = Term<'a, f64>;
type Word<'a> = Term<'a, u64>;
type Condition<'a> = Term<'a, bool>;

impl<T> std::fmt::Display for Term<'_, T> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str(&self.recorder.atoms.borrow()[self.index])
    }
}

fn word_literal(word: u64) -> String {
    if word < 64 { word.to_string() } else { format!("UINT64_C({word:#x})") }
}

/// Implements operators whose right operand has the type `$right`, and is spelt in C by `$spell`.
macro_rules! operators {
    ($type:ty, $right:ty, $spell:expr, $($trait:ident $method:ident $symbol:literal),+) => {$(
        impl<'a> $trait<$right> for Term<'a, $type> {
            type Output = Self;

            fn $method(self, right: $right) -> Self {
                self.recorder.define(format!("{self} {} {}", $symbol, $spell(right)))
            }
        }
    )+};
}

operators!(f64, Float<'a>, std::convert::identity, Add add "+", Sub sub "-", Mul mul "*", Div div "/");
operators!(f64, f64, number, Add add "+", Sub sub "-", Mul mul "*", Div div "/");
operators!(u64, Word<'a>, std::convert::identity, Add add "+", Sub sub "-", BitXor bitxor "^", Shl shl "<<", Shr shr ">>");
operators!(u64, u64, word_literal, Add add "+", BitAnd bitand "&", BitOr bitor "|", Shl shl "<<", Shr shr ">>");
operators!(bool, Condition<'a>, std::convert::identity, BitAnd bitand "&", BitOr bitor "|");

impl Neg for Float<'_> {
    type Output = Self;

    fn neg(self) -> Self {
        self.recorder.define(format!("-{self}"))
    }
}

impl Not for Condition<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.recorder.define(format!("!{self}"))
    }
}

impl Bits for Word<'_> {}

impl<'a> Lane for Float<'a> {
    type Bits = Word<'a>;
    type Mask = Condition<'a>;

    fn splat(self, value: f64) -> Self {
        self.recorder.atom(number(value))
    }

    fn abs(self) -> Self {
        self.recorder.define(format!("fabs({self})"))
    }

    fn sqrt(self) -> Self {
        self.recorder.define(format!("sqrt({self})"))
    }

    fn truncate(self) -> Self {
        self.recorder.define(format!("(double)(int32_t){self}"))
    }

    fn less(self, other: Self) -> Condition<'a> {
        self.recorder.define(format!("{self} < {other}"))
    }

    fn less_equal(self, other: Self) -> Condition<'a> {
        self.recorder.define(format!("{self} <= {other}"))
    }

    fn equal(self, other: Self) -> Condition<'a> {
        self.recorder.define(format!("{self} == {other}"))
    }

    fn to_bits(self) -> Word<'a> {
        self.recorder.define(format!("lk_to_word({self})"))
    }

    fn from_bits(bits: Word<'a>) -> Self {
        bits.recorder.define(format!("lk_from_word({bits})"))
    }

    fn has_any(bits: Word<'a>, pattern: u64) -> Condition<'a> {
        bits.recorder.define(format!("({bits} & {}) != 0", word_literal(pattern)))
    }

    fn look_up<const N: usize>(table: &'static [f64], first: Word<'a>) -> [Self; N] {
        let recorder = first.recorder;
        let array: Float = recorder.fresh_variable();
        recorder.text.borrow_mut().array(&array.to_string(), table);
        std::array::from_fn(|offset| recorder.define(format!("{array}[{first} + {offset}]")))
    }

    fn select(mask: Condition<'a>, then: Self, otherwise: Self) -> Self {
        mask.recorder.define(format!("{mask} ? {then} : {otherwise}"))
    }

    fn branch_many<const N: usize>(
        mask: Condition<'a>,
        then: impl FnOnce() -> [Self; N],
        otherwise: impl FnOnce() -> [Self; N],
    ) -> [Self; N] {
        let recorder = mask.recorder;
        let results = recorder.declare();
        recorder.line(format!("if ({mask}) {{"));
        recorder.assign(results, then());
        recorder.line("} else {");
        recorder.assign(results, otherwise());
        recorder.line("}");
        results
    }

    fn repeat<const N: usize>(
        initial: [Self; N],
        step: impl Fn([Self; N]) -> ([Self; N], Condition<'a>),
    ) -> [Self; N] {
        let recorder = initial[0].recorder;
        let state = recorder.declare();
        recorder.assign(state, initial);
        recorder.line("for (;;) {");
        let (next, again) = step(state);
        // The copies let one variable of the state take another's old value.
        recorder.assign(state, next.map(|value| recorder.define(value.to_string())));
        recorder.line(format!("if (!{again}) break;"));
        recorder.line("}");
        state
    }

    fn call_cold<const N: usize>(
        self,
        name: &'static str,
        function: impl FnOnce(Self) -> [Self; N],
    ) -> [Self; N] {
        let recorder = self.recorder;
        recorder.section(name, &format!("void lk_{name}(double x, double results[{N}])"), || {
            let results = std::array::from_fn(|index| recorder.atom(format!("results[{index}]")));
            recorder.assign(results, function(recorder.atom("x".to_owned())));
        });
        let array: Float = recorder.fresh_variable();
        recorder.line(format!("double {array}[{N}];"));
        recorder.line(format!("lk_{name}({self}, {array});"));
        std::array::from_fn(|index| recorder.atom(format!("{array}[{index}]")))
    }
}
