//! The elementwise operations in Cranelift's instructions.

use cranelift_codegen::cursor::FuncCursor;
use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::types::{F64, I64};
use cranelift_codegen::ir::{AbiParam, InstBuilder, Signature, Value};
use lanekeeper_lattice::scalar::Elementwise;

/// A number in the code. A mask also keeps its truth, so that a test of it need not compare again.
#[derive(Clone, Copy)]
pub(super) struct Number {
    pub(super) value: Value,
    truth: Option<Value>,
}

impl From<Value> for Number {
    fn from(value: Value) -> Self {
        Self { value, truth: None }
    }
}

impl Number {
    /// Returns whether it is not zero.
    pub(super) fn truth(self, code: &mut FuncCursor) -> Value {
        self.truth.unwrap_or_else(|| {
            let zero = code.ins().f64const(0.0);
            code.ins().fcmp(FloatCC::NotEqual, self.value, zero)
        })
    }

    fn mask(code: &mut FuncCursor, truth: Value) -> Self {
        let integer = code.ins().uextend(I64, truth);
        Self { value: code.ins().fcvt_from_sint(F64, integer), truth: Some(truth) }
    }
}

pub(super) fn apply(code: &mut FuncCursor, op: Elementwise, operands: [Number; 3]) -> Number {
    use Elementwise::*;
    let [a, b, c] = operands.map(|operand| operand.value);
    let compare = |code: &mut FuncCursor, condition, a, b| {
        let truth = code.ins().fcmp(condition, a, b);
        Number::mask(code, truth)
    };
    match op {
        Add => code.ins().fadd(a, b).into(),
        Subtract => code.ins().fsub(a, b).into(),
        Multiply => code.ins().fmul(a, b).into(),
        Divide => code.ins().fdiv(a, b).into(),
        Negate => code.ins().fneg(a).into(),
        Abs => code.ins().fabs(a).into(),
        Sqrt => code.ins().sqrt(a).into(),
        Floor => code.ins().floor(a).into(),
        Ceil => code.ins().ceil(a).into(),
        Trunc => code.ins().trunc(a).into(),
        Round => code.ins().nearest(a).into(),
        Fma => code.ins().fma(a, b, c).into(),
        // Cranelift's extremes are ours: any NaN wins, and −0 is below +0.
        Min => code.ins().fmin(a, b).into(),
        Max => code.ins().fmax(a, b).into(),
        Less => compare(code, FloatCC::LessThan, a, b),
        LessEqual => compare(code, FloatCC::LessThanOrEqual, a, b),
        Greater => compare(code, FloatCC::GreaterThan, a, b),
        GreaterEqual => compare(code, FloatCC::GreaterThanOrEqual, a, b),
        Equal => compare(code, FloatCC::Equal, a, b),
        NotEqual => compare(code, FloatCC::NotEqual, a, b),
        IsNan => compare(code, FloatCC::Unordered, a, a),
        Not => {
            let zero = code.ins().f64const(0.0);
            compare(code, FloatCC::Equal, a, zero)
        }
        And | Or => {
            let left = operands[0].truth(code);
            let right = operands[1].truth(code);
            let truth = if op == And { code.ins().band(left, right) } else { code.ins().bor(left, right) };
            Number::mask(code, truth)
        }
        Choose => {
            let when = operands[0].truth(code);
            code.ins().select(when, b, c).into()
        }
        Mod | Exp | Log | Sin | Cos | Tanh | Expm1 | Log1p | Erf | Pow => {
            call_scalar_rule(code, op, a, b).into()
        }
    }
}

/// The code calls this for the long functions. `op` is an index into [`Elementwise::ALL`].
extern "C" fn scalar_rule(op: u64, a: f64, b: f64) -> f64 {
    Elementwise::ALL[op as usize].apply([a, b, 0.0])
}

fn call_scalar_rule(code: &mut FuncCursor, op: Elementwise, a: Value, b: Value) -> Value {
    let mut signature = Signature::new(code.func.signature.call_conv);
    signature.params.extend([I64, F64, F64].map(AbiParam::new));
    signature.returns.push(AbiParam::new(F64));
    let signature = code.func.import_signature(signature);
    let address = code.ins().iconst(I64, (scalar_rule as *const ()).expose_provenance() as i64);
    let index = code.ins().iconst(I64, op as i64);
    let call = code.ins().call_indirect(signature, address, &[index, a, b]);
    code.func.dfg.first_result(call)
}
