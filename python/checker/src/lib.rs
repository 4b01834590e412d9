//! Contracts in Python source: a search for known causes of moving bits, which never imports or runs the code.
//!
//! This crate is internal to Lanekeeper: its items may change in any release.

mod callers;
pub mod catalogue;
mod causes;
mod contracts;
mod fixes;
mod flow;
mod ir;
mod lower;
mod report;
mod source;
mod stars;
mod syntax;
#[cfg(test)]
mod tests;
mod values;

pub use causes::Causes;
pub use contracts::{Contract, ContractKind, has_contracts};
pub use fixes::{fix_all, fixes};
pub use report::{Origin, ValueFacts, check, contracts, first_demand, origins, value_at};
pub use source::may_seed;
pub use syntax::{MAX_BYTES, MAX_NESTING, Refusal, parse};
