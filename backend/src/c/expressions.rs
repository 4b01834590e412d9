//! The C expressions for lengths, sizes, matrices and elementwise operations.

use lanekeeper_lattice::scalar::Elementwise;
use lanekeeper_plan::program::{Length, MatrixView, Size, StorageOrder};

use super::text::number;

/// Returns an expression of type `size_t`.
pub(super) fn length(length: Length) -> String {
    match length {
        Length::Known(length) => length.to_string(),
        Length::Unknown(id) => format!("s->n{}", id.0),
    }
}

/// Returns an expression of type `double`.
pub(super) fn size(size: Size) -> String {
    match size {
        Size::Known(bits) => number(f64::from_bits(bits)),
        Size::Unknown(id) => format!("s->size{}", id.0),
    }
}

/// Returns an expression of type `lk_matrix`, which sees the elements at `pointer` through `view`.
pub(super) fn matrix(pointer: &str, view: MatrixView) -> String {
    let rows = length(view.shape.rows);
    let width = length(view.shape.width);
    let strides = match view.order {
        StorageOrder::RowMajor => format!("{width}, 1"),
        StorageOrder::ColumnMajor => format!("1, {rows}"),
        StorageOrder::Overlapping => "1, 1".to_owned(),
    };
    format!("lk_matrix_view({pointer}, {rows}, {width}, {strides})")
}

/// Returns the expression that applies `op`. Each operand must bind as tightly as a cast does.
///
/// The C library supplies only functions whose results are exactly defined. The others are the runtime's.
pub(super) fn elementwise(op: Elementwise, operands: &[String]) -> String {
    let infix = |operator: &str| operands.join(&format!(" {operator} "));
    let call = |function: &str| format!("{function}({})", operands.join(", "));
    let comparison = |operator: &str| format!("{} ? 1.0 : 0.0", infix(operator));
    // A compiler warns of a value that is compared with itself, though that is how NaN is found.
    let has_equal_operands = matches!(operands, [left, right] if left == right);
    let first = &operands[0];
    match op {
        Elementwise::Add => infix("+"),
        Elementwise::Subtract => infix("-"),
        Elementwise::Multiply => infix("*"),
        Elementwise::Divide => infix("/"),
        Elementwise::Negate => format!("-{first}"),
        Elementwise::Less | Elementwise::Greater if has_equal_operands => format!("((void){first}, 0.0)"),
        Elementwise::LessEqual | Elementwise::GreaterEqual | Elementwise::Equal if has_equal_operands => {
            format!("isnan({first}) ? 0.0 : 1.0")
        }
        Elementwise::NotEqual if has_equal_operands => format!("isnan({first}) ? 1.0 : 0.0"),
        Elementwise::Less => comparison("<"),
        Elementwise::LessEqual => comparison("<="),
        Elementwise::Greater => comparison(">"),
        Elementwise::GreaterEqual => comparison(">="),
        Elementwise::Equal => comparison("=="),
        Elementwise::NotEqual => comparison("!="),
        Elementwise::Choose => {
            let [when, then, otherwise] = operands else { unreachable!("`choose` has three operands") };
            format!("{when} != 0.0 ? {then} : {otherwise}")
        }
        Elementwise::Abs => call("fabs"),
        Elementwise::IsNan => format!("isnan({first}) ? 1.0 : 0.0"),
        Elementwise::Sqrt => call("sqrt"),
        Elementwise::Floor => call("floor"),
        Elementwise::Ceil => call("ceil"),
        Elementwise::Trunc => call("trunc"),
        Elementwise::Round => call("rint"),
        Elementwise::Fma => call("fma"),
        Elementwise::Mod => call("fmod"),
        Elementwise::Exp => call("lk_exp"),
        Elementwise::Log => call("lk_log"),
        Elementwise::Sin => call("lk_sin"),
        Elementwise::Cos => call("lk_cos"),
        Elementwise::Tanh => call("lk_tanh"),
        Elementwise::Expm1 => call("lk_expm1"),
        Elementwise::Log1p => call("lk_log1p"),
        Elementwise::Erf => call("lk_erf"),
        Elementwise::Pow => call("lk_pow"),
        Elementwise::Min => call("lk_min"),
        Elementwise::Max => call("lk_max"),
        Elementwise::And => format!("{} != 0.0 ? 1.0 : 0.0", infix("!= 0.0 &&")),
        Elementwise::Or => format!("{} != 0.0 ? 1.0 : 0.0", infix("!= 0.0 ||")),
        Elementwise::Not => format!("{first} == 0.0 ? 1.0 : 0.0"),
    }
}
