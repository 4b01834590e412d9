//! The [`Lane`] that writes each operation as a line of C.

use std::cell::RefCell;
use std::marker::PhantomData;
use std::mem;
use std::ops::{Add, BitAnd, BitOr, BitXor, Div, Mul, Neg, Not, Shl, Shr, Sub};

use lanekeeper_lattice::elementary::{Bits, Lane};

use crate::c::runtime::RuntimeSection;
use crate::c::text::{Text, number};

/// A register computes an arm of this many lines without asking whether any element needs it, since a branch that is
/// mispredicted costs more.
const MAX_EAGER_LINES: usize = 8;

/// What a variable of the C holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum LaneForm {
    Scalar,
    /// The types and operations are those of `lanes.c`. The function returns 0 instead of taking a cold path.
    Register,
}

pub(super) struct LaneRecorder {
    form: LaneForm,
    /// This is the function that is being written.
    text: RefCell<Text>,
    /// Each [`Term`] is an index into these variable names and literals.
    atoms: RefCell<Vec<String>>,
    sections: RefCell<Vec<RuntimeSection>>,
}

impl LaneRecorder {
    pub(super) fn new(form: LaneForm) -> Self {
        Self { form, text: RefCell::default(), atoms: RefCell::default(), sections: RefCell::default() }
    }

    pub(super) fn into_sections(self) -> Vec<RuntimeSection> {
        self.sections.into_inner()
    }

    /// Returns what was written outside any section.
    pub(super) fn into_text(self) -> String {
        self.text.into_inner().text
    }

    /// Adds lines, and indents them anew.
    pub(super) fn lines(&self, lines: &str) {
        for line in lines.lines() {
            self.line(line.trim_start());
        }
    }

    pub(super) fn line(&self, line: impl AsRef<str>) {
        self.text.borrow_mut().line(line);
    }

    pub(super) fn atom<T>(&self, text: String) -> Term<'_, T> {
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
        self.line(format!("const {} {variable} = {expression};", self.in_form(T::SCALAR, T::REGISTER)));
        variable
    }

    fn in_form<T>(&self, scalar: T, register: T) -> T {
        match self.form {
            LaneForm::Scalar => scalar,
            LaneForm::Register => register,
        }
    }

    fn define_either<T: CType>(&self, scalar: String, register: String) -> Term<'_, T> {
        self.define(self.in_form(scalar, register))
    }

    /// Writes one arm of a register's branch, which is skipped unless `is_needed`.
    fn arm(&self, is_needed: &str, write_arm: impl FnOnce()) {
        let before = self.text.take();
        write_arm();
        let arm = self.text.replace(before).text;
        if arm.lines().count() <= MAX_EAGER_LINES && !arm.contains("return") {
            self.lines(&arm);
        } else {
            self.lines(&format!("if ({is_needed}) {{\n{arm}}}"));
        }
    }

    /// Declares variables that are assigned later.
    fn declare<const N: usize>(&self) -> [Float<'_>; N] {
        std::array::from_fn(|_| {
            let variable = self.fresh_variable();
            self.line(self.in_form(format!("double {variable};"), format!("lk_lanes {variable} = {{0}};")));
            variable
        })
    }

    fn assign<const N: usize>(&self, variables: [Float; N], values: [Float; N]) {
        for (variable, value) in variables.into_iter().zip(values) {
            self.line(format!("{variable} = {value};"));
        }
    }

    /// Writes a C function, unless it is already written. Another may be under way.
    pub(super) fn section(&self, name: &str, signature: &str, write_body: impl FnOnce()) {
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
    const SCALAR: &str;
    const REGISTER: &str;
}

impl CType for f64 {
    const SCALAR: &str = "double";
    const REGISTER: &str = "lk_lanes";
}

impl CType for u64 {
    const SCALAR: &str = "uint64_t";
    const REGISTER: &str = "lk_words";
}

impl CType for bool {
    const SCALAR: &str = "int";
    const REGISTER: &str = "lk_mask";
}

/// A C variable or literal whose type corresponds to `T`.
#[derive(Clone, Copy)]
pub(super) struct Term<'a, T> {
    recorder: &'a LaneRecorder,
    index: usize,
    c_type: PhantomData<T>,
}

pub(super) type Float<'a> = Term<'a, f64>;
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
        self.recorder.define_either(format!("!{self}"), format!("(lk_mask)~{self}"))
    }
}

impl Bits for Word<'_> {}

impl<'a> Lane for Float<'a> {
    type Bits = Word<'a>;
    type Mask = Condition<'a>;

    fn splat(self, value: f64) -> Self {
        self.recorder.atom(self.recorder.in_form(number(value), format!("LK_SPLAT({})", number(value))))
    }

    fn abs(self) -> Self {
        self.recorder.define_either(format!("fabs({self})"), format!("LK_ABS({self})"))
    }

    fn sqrt(self) -> Self {
        self.recorder.define_either(format!("sqrt({self})"), format!("LK_SQRT({self})"))
    }

    fn truncate(self) -> Self {
        self.recorder.define_either(format!("(double)(int32_t){self}"), format!("LK_TRUNCATE({self})"))
    }

    fn less(self, other: Self) -> Condition<'a> {
        self.recorder.define_either(format!("{self} < {other}"), format!("LK_LESS({self}, {other})"))
    }

    fn less_equal(self, other: Self) -> Condition<'a> {
        self.recorder.define_either(format!("{self} <= {other}"), format!("LK_LESS_EQUAL({self}, {other})"))
    }

    fn equal(self, other: Self) -> Condition<'a> {
        self.recorder.define_either(format!("{self} == {other}"), format!("LK_EQUAL({self}, {other})"))
    }

    fn to_bits(self) -> Word<'a> {
        self.recorder.define_either(format!("lk_to_word({self})"), format!("(lk_words){self}"))
    }

    fn from_bits(bits: Word<'a>) -> Self {
        bits.recorder.define_either(format!("lk_from_word({bits})"), format!("(lk_lanes){bits}"))
    }

    fn has_any(bits: Word<'a>, pattern: u64) -> Condition<'a> {
        let common = bits & pattern;
        bits.recorder.define_either(format!("{common} != 0"), format!("LK_NONZERO({common})"))
    }

    fn look_up<const N: usize>(table: &'static [f64], first: Word<'a>) -> [Self; N] {
        let recorder = first.recorder;
        assert!(recorder.form == LaneForm::Scalar, "only cold paths read tables");
        let array: Float = recorder.fresh_variable();
        recorder.text.borrow_mut().array(&array.to_string(), table);
        std::array::from_fn(|offset| recorder.define(format!("{array}[{first} + {offset}]")))
    }

    fn select(mask: Condition<'a>, then: Self, otherwise: Self) -> Self {
        mask.recorder.define_either(
            format!("{mask} ? {then} : {otherwise}"),
            format!("LK_BLEND({mask}, {then}, {otherwise})"),
        )
    }

    fn branch_many<const N: usize>(
        mask: Condition<'a>,
        then: impl FnOnce() -> [Self; N],
        otherwise: impl FnOnce() -> [Self; N],
    ) -> [Self; N] {
        let recorder = mask.recorder;
        let results = recorder.declare();
        if recorder.form == LaneForm::Register {
            recorder.arm(&format!("LK_ANY({mask})"), || recorder.assign(results, then()));
            recorder.arm(&format!("!LK_ALL({mask})"), || {
                for (result, value) in results.into_iter().zip(otherwise()) {
                    recorder.line(format!("{result} = LK_BLEND({mask}, {result}, {value});"));
                }
            });
            return results;
        }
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
        assert!(recorder.form == LaneForm::Scalar, "only cold paths repeat");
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
        if recorder.form == LaneForm::Register {
            recorder.line("return 0;");
            return [self; N];
        }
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
