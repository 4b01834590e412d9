#![allow(unused)]
use super::{Matrix, Resources, Selected};
use crate::failure::Fault;
pub(super) fn beside(
    left: Matrix,
    right: Matrix,
    out: &mut [f64],
    resources: Resources,
) -> Result<(), Fault> {
    todo!()
}
pub(super) fn gather(
    data: Matrix,
    indices: Matrix,
    fill: Option<f64>,
    out: &mut [f64],
    resources: Resources,
) -> Result<(), Fault> {
    todo!()
}
