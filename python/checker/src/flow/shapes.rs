//! The little that is known of an array's shape: whether it can move, and whether it has one axis.

use super::Flow;
use super::calls::Call;
use super::library::last_word;
use crate::catalogue::{self, OrderEffect, Row};
use crate::values::{Kind, Value};

impl Flow<'_> {
    /// Whether the values in this argument have no say in the shape of the result. Integers may be sizes or masks.
    pub(super) fn spares_shape(&self, row: &Row, name: &str, argument: &Value) -> bool {
        if row.draws {
            return argument.kind.library().is_some_and(|kind| !catalogue::is_array(kind));
        }
        let is_arithmetic = !row.causes.is_empty()
            || matches!(
                row.order,
                OrderEffect::Keeps | OrderEffect::Sum | OrderEffect::Scan | OrderEffect::Rows
            );
        is_arithmetic
            && ["numpy.", "scipy.", "torch."].iter().any(|library| name.starts_with(library))
            && !argument.kind.is_container()
            && self.heap.dtype(argument).may_be_float()
    }

    /// Whether a call is known to give an array with one axis.
    pub(super) fn gives_vector(&self, row: &Row, name: &str, call: &Call, first: &Value) -> bool {
        let is_number = |value: &Value| self.heap.read(value).kind == Kind::Number;
        // A generator or a receiver comes before the sizes.
        let sizes = call.positional.get(usize::from(first.kind.library().is_some())..).unwrap_or_default();
        let has_one_size = matches!(sizes, [size] if is_number(&size.value));
        match &*last_word(name) {
            "linspace" | "logspace" | "arange" | "randperm" => true,
            "flatten" | "ravel" => sizes.is_empty(),
            "zeros" | "ones" | "empty" | "rand" | "randn" | "random" | "standard_normal" | "view"
            | "reshape" => has_one_size,
            "tensor" | "as_tensor" | "array" | "asarray" | "from_numpy" => {
                first.is_vector || first.kind == Kind::List && is_number(&first.item())
            }
            "to" | "astype" => first.is_vector,
            "unsqueeze" | "diag" | "atleast_2d" => false,
            _ => first.is_vector && sizes.is_empty() && row.order == OrderEffect::Keeps,
        }
    }
}
