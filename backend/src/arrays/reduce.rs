#![allow(unused)]
use super::{Matrix, Resources, Selected};
use crate::failure::Fault;
pub(super) fn each_column(
    kernel: lanekeeper_lattice::Kernel,
    selected: Selected,
    out: &mut [f64],
    resources: Resources,
) -> Result<(), Fault> {
    todo!()
}
