#![allow(unused)]
use super::{Matrix, Resources, Selected};
use crate::failure::Fault;
pub(super) fn solve(left: Matrix, right: Matrix, out: &mut [f64], resources: Resources) -> Result<(), Fault> {
    todo!()
}
