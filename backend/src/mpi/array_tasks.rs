//! One rank's share of an array operation, whose operands it has whole.

use std::ops::Range;

use lanekeeper_data::memory;
use lanekeeper_lattice::Family;
use lanekeeper_lattice::operation::{Fails, Role};
use lanekeeper_plan::program::{ArrayKind, ArrayShapes, Length, MatrixView, StorageOrder};

use super::ranks::Ranks;
use crate::arrays::{self, Resources};
use crate::failure::Fault;

fn extent(length: Length) -> u64 {
    length.known().expect("the inputs are open")
}

/// Writes this rank's elements of the result. It fails on all ranks if it does on any.
pub(super) fn run(
    ranks: &Ranks,
    kind: ArrayKind,
    shapes: &ArrayShapes,
    operands: &[&[f64]],
    own: &mut [f64],
    resources: Resources,
) -> Result<(), Fault> {
    let length = extent(shapes.result.rows) * extent(shapes.result.width);
    let wanted = ranks.split(length).rows(ranks.rank);
    let mut outcome = Ok(());
    if !wanted.is_empty() {
        let mut portion =
            Portion { shapes: shapes.clone(), operands: operands.to_vec(), computed: 0..length };
        portion.narrow(kind, wanted.clone());
        outcome = portion.run(kind, wanted, own, resources);
    }
    ranks.agree_on_fault(outcome)
}

/// An array operation that gives some consecutive elements of another's result.
struct Portion<'a> {
    shapes: ArrayShapes,
    operands: Vec<&'a [f64]>,
    /// The elements of the whole result that it gives.
    computed: Range<u64>,
}

impl Portion<'_> {
    /// Leaves out work that the `wanted` elements do not need, where a slice of one operand is enough for them.
    fn narrow(&mut self, kind: ArrayKind, wanted: Range<u64>) {
        match kind {
            ArrayKind::Product(_) => self.narrow_product(wanted),
            // Which fault comes first must not depend on the cuts, so a kernel that can fail is left whole.
            ArrayKind::Reduce(kernel) => {
                if kernel.family() == Family::Fold && kernel.description().fails == Fails::Never {
                    self.narrow_columns(wanted);
                }
            }
            ArrayKind::Statistic(..) => self.narrow_columns(wanted),
            ArrayKind::Sort
            | ArrayKind::ArgSort
            | ArrayKind::Solve
            | ArrayKind::Beside
            | ArrayKind::Gather => {}
        }
    }

    fn position(&self, role: Role) -> Option<usize> {
        self.shapes.operands.iter().position(|&(other, _)| other == role)
    }

    /// A row of a product needs only the same row of the left operand.
    fn narrow_product(&mut self, wanted: Range<u64>) {
        let left = self.position(Role::Left).expect("a product has a left operand");
        let (_, MatrixView { shape, order }) = &mut self.shapes.operands[left];
        let inner = extent(shape.width);
        let row_stride = match order {
            StorageOrder::RowMajor => inner,
            StorageOrder::Overlapping => 1,
            StorageOrder::ColumnMajor => return,
        };
        let width = extent(self.shapes.result.width);
        let rows = wanted.start / width..wanted.end.div_ceil(width);
        shape.rows = Length::Known(rows.end - rows.start);
        self.shapes.domain.rows = shape.rows;
        self.shapes.result.rows = shape.rows;
        self.operands[left] = lines(self.operands[left], rows.clone(), row_stride, inner);
        self.computed = rows.start * width..rows.end * width;
    }

    /// A column's total needs only that column. Under `axis: 1`, a column is a row of what is stored.
    fn narrow_columns(&mut self, wanted: Range<u64>) {
        let Some(data) = self.position(Role::Data) else { return };
        if self.position(Role::Mask).is_some() || self.position(Role::Key).is_some() {
            return;
        }
        let (_, MatrixView { shape, order }) = &mut self.shapes.operands[data];
        let rows = extent(shape.rows);
        let column_stride = match order {
            StorageOrder::ColumnMajor => rows,
            StorageOrder::Overlapping => 1,
            StorageOrder::RowMajor => return,
        };
        shape.width = Length::Known(wanted.end - wanted.start);
        self.shapes.domain.width = shape.width;
        self.shapes.result.width = shape.width;
        self.operands[data] = lines(self.operands[data], wanted.clone(), column_stride, rows);
        self.computed = wanted;
    }

    fn run(
        &self,
        kind: ArrayKind,
        wanted: Range<u64>,
        own: &mut [f64],
        resources: Resources,
    ) -> Result<(), Fault> {
        if self.computed == wanted {
            return arrays::run(kind, &self.shapes, &self.operands, own, resources);
        }
        let mut computed = memory::zeros(self.computed.end - self.computed.start)?;
        arrays::run(kind, &self.shapes, &self.operands, &mut computed, resources)?;
        own.copy_from_slice(&computed[(wanted.start - self.computed.start) as usize..][..own.len()]);
        Ok(())
    }
}

/// Returns the elements of some rows or columns, each of this `length`, whose starts lie `stride` apart.
fn lines(elements: &[f64], wanted: Range<u64>, stride: u64, length: u64) -> &[f64] {
    &elements[(wanted.start * stride) as usize..((wanted.end - 1) * stride + length) as usize]
}
