//! The product as it is defined, one element at a time. The fast loops are tested against this one.

use std::ops::Range;

use super::{Factors, Order, ranges};
use crate::kernels::BLOCK;

pub(super) fn multiply(order: Order, factors: Factors, out: &mut [f64]) {
    let depth = factors.depth();
    for (row, out_row) in out.chunks_exact_mut(factors.width()).enumerate() {
        for (column, element) in out_row.iter_mut().enumerate() {
            let product = |inner| factors.left.at(row, inner) * factors.right.at(inner, column);
            *element = match order {
                Order::Blocks => ranges(depth, BLOCK).fold(0.0, |sum, block| sum + strict(block, &product)),
                Order::Strict => strict(0..depth, &product),
                Order::Tree => tree(0..depth, &product),
            };
        }
    }
}

pub(super) fn strict(terms: Range<usize>, term: &impl Fn(usize) -> f64) -> f64 {
    terms.fold(0.0, |sum, index| sum + term(index))
}

/// Adding neighbours level by level leaves a complete tree on the left of each sum.
pub(super) fn tree(terms: Range<usize>, term: &impl Fn(usize) -> f64) -> f64 {
    match terms.len() {
        1 => term(terms.start),
        2 => term(terms.start) + term(terms.start + 1),
        count => {
            let middle = terms.start + count.next_power_of_two() / 2;
            tree(terms.start..middle, term) + tree(middle..terms.end, term)
        }
    }
}
