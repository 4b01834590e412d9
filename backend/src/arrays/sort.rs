#![allow(unused)]
use super::{Matrix, Resources, Selected};
use crate::failure::Fault;
pub(super) fn sort(data: Matrix, out: &mut [f64], resources: Resources) -> Result<(), Fault> {
    todo!()
}
pub(super) fn argsort(data: Matrix, out: &mut [f64], resources: Resources) -> Result<(), Fault> {
    todo!()
}
