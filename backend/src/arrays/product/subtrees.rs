//! Finishes `fold_tree` for many elements at once, from the sums of consecutive panels.

use pulp::Simd;

use crate::kernels::Lanes;
use crate::kernels::simd::vectorized;

/// The number of products that the fast loops add as one tree, in registers.
pub(super) const LEAVES: usize = 8;

#[inline(always)]
pub(super) fn tree_of_leaves<S: Simd>(simd: S, leaves: [S::f64s; LEAVES]) -> S::f64s {
    let [a, b, c, d, e, f, g, h] = leaves;
    let left = simd.add_f64s(simd.add_f64s(a, b), simd.add_f64s(c, d));
    let right = simd.add_f64s(simd.add_f64s(e, f), simd.add_f64s(g, h));
    simd.add_f64s(left, right)
}

/// A stack of the subtrees that still lack a right sibling, largest first. All panels but the last must have one
/// depth, a power of two. The stack then has one subtree for each bit that is set in the number of panels.
#[derive(Default)]
pub(super) struct PanelTree {
    sums: Vec<f64>,
    panels: usize,
}

impl PanelTree {
    /// Takes the sums of the next panel, and leaves `sums` spoilt.
    pub(super) fn push(&mut self, lanes: Lanes, sums: &mut [f64]) {
        for _ in 0..self.panels.trailing_ones() {
            self.pop_onto(lanes, sums);
        }
        self.sums.extend_from_slice(sums);
        self.panels += 1;
    }

    /// Writes the sums of all the panels, and is then ready for others.
    pub(super) fn finish(&mut self, lanes: Lanes, sums: &mut [f64]) {
        // Adding to -0.0 changes no number, not even a zero's sign.
        sums.fill(-0.0);
        while !self.sums.is_empty() {
            self.pop_onto(lanes, sums);
        }
        self.panels = 0;
    }

    fn pop_onto(&mut self, lanes: Lanes, sums: &mut [f64]) {
        let top = self.sums.len() - sums.len();
        add_each(lanes, sums, &self.sums[top..]);
        self.sums.truncate(top);
    }
}

vectorized! {
    /// Adds each row of `terms` to `sums`, in order. A row is as long as `sums`.
    pub(super) fn add_each<S>(_simd: S, sums: &mut [f64], terms: &[f64]) {
        if let [sum] = sums {
            *sum = terms.iter().fold(*sum, |sum, term| sum + term);
            return;
        }
        for row in terms.chunks_exact(sums.len()) {
            for (sum, term) in sums.iter_mut().zip(row) {
                *sum += term;
            }
        }
    }
}
