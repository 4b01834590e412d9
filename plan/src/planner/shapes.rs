//! How each value is computed and read: the facts that fusion, tasks and groups all go by.

use crate::program::{Formula, Length, LoopId, Operation, Program, SizeId, Value, ValueId};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Role {
    /// It is there before any task runs, or a loop supplies it.
    Supplied,
    Loop,
    /// An elementwise operation on scalars.
    Scalar,
    /// One element for each row of a pass.
    Row,
    /// It consumes the rows of a pass.
    Reduction,
}

pub(super) fn role(value: &Value) -> Role {
    match value.operation {
        Operation::Map(_) if value.length == Length::SCALAR => Role::Scalar,
        Operation::Map(_)
        | Operation::Copy
        | Operation::Generate(_)
        | Operation::Gather
        | Operation::Shift(_) => Role::Row,
        Operation::Reduce(_) | Operation::Extreme(_) => Role::Reduction,
        Operation::Loop(_) => Role::Loop,
        _ => Role::Supplied,
    }
}

pub(super) fn is_serial(value: &Value) -> bool {
    matches!(value.operation, Operation::Reduce(kernel) if kernel.is_serial())
}

impl Program {
    /// The rows of the pass that computes a value. `None` where a keyed reduction's column and keys have
    /// different unknown lengths, either of which may turn out to be 1.
    pub(super) fn rows(&self, value: ValueId) -> Option<Length> {
        if role(&self[value]) != Role::Reduction {
            return Some(self[value].length);
        }
        let mut lengths = self[value].operands.iter().map(|&operand| self[operand].length);
        match (lengths.next()?, lengths.next().unwrap_or(Length::SCALAR)) {
            (Length::SCALAR, rows)
            | (rows, Length::SCALAR)
            | (rows @ Length::Known(_), _)
            | (_, rows @ Length::Known(_)) => Some(rows),
            (column, keys) => (column == keys).then_some(keys),
        }
    }

    /// Like [`Program::rows`], with a new formula where that has no answer.
    pub(super) fn rows_or_join(&mut self, value: ValueId) -> Length {
        self.rows(value).unwrap_or_else(|| {
            let [Length::Unknown(column), Length::Unknown(keys)] =
                [0, 1].map(|at| self[self[value].operands[at]].length)
            else {
                unreachable!("a known length would have decided the rows")
            };
            self.formulas.push(Formula::Join(column, keys));
            Length::Unknown(SizeId(self.formulas.len() as u32 - 1))
        })
    }

    /// Each operand, and whether the value reads just one element of it for each of its own rows.
    pub(super) fn operand_reads(&self, value: ValueId) -> impl Iterator<Item = (ValueId, bool)> {
        let rows = self.rows(value).filter(|&rows| rows != Length::SCALAR);
        self[value].operands.iter().enumerate().map(move |(index, &operand)| {
            let by_row = match self[value].operation {
                Operation::Map(_) | Operation::Copy | Operation::Reduce(_) | Operation::Extreme(_) => true,
                Operation::Gather => index == 1,
                _ => false,
            };
            (operand, by_row && Some(self[operand].length) == rows)
        })
    }

    /// The loop of `value`'s own block that holds a reader in `scope`. `None` if the reader is in that block.
    pub(super) fn loop_between(&self, value: ValueId, scope: Option<LoopId>) -> Option<LoopId> {
        let home = self[value].scope;
        self.enclosing(scope).take_while(|&id| Some(id) != home).last()
    }
}
