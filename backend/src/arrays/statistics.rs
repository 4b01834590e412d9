#![allow(unused)]
use super::{Matrix, Resources, Selected};
use crate::failure::Fault;
pub(super) fn each_column(
    statistic: lanekeeper_lattice::operation::Statistic,
    selected: Selected,
    fraction: Option<f64>,
    out: &mut [f64],
    resources: Resources,
) -> Result<(), Fault> {
    todo!()
}
