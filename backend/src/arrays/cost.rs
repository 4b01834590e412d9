//! How much work an array operation is.

use lanekeeper_lattice::operation::Role;
use lanekeeper_plan::program::{ArrayKind, ArrayShapes, Length};

/// The cost of one element of a sort, which is compared and moved many times.
const SORT_COST: u64 = 64;

/// Returns the cost of running the operation once, roughly in additions.
pub(crate) fn cost(kind: ArrayKind, shapes: &ArrayShapes, result_length: u64) -> u64 {
    let extent = |length: Length| length.known().expect("the inputs are open");
    let elements = extent(shapes.domain.rows).saturating_mul(extent(shapes.domain.width));
    let left = shapes.operands.iter().find(|&&(role, _)| role == Role::Left);
    let inner = left.map_or(1, |(_, view)| extent(view.shape.width));
    match kind {
        ArrayKind::Product(_) => elements.saturating_mul(inner),
        ArrayKind::Solve => elements.saturating_add(inner.saturating_mul(inner) / 3).saturating_mul(inner),
        ArrayKind::Sort | ArrayKind::ArgSort => elements.saturating_mul(SORT_COST),
        ArrayKind::Reduce(_) | ArrayKind::Statistic(..) | ArrayKind::Beside | ArrayKind::Gather => {
            elements.saturating_add(result_length)
        }
    }
}
