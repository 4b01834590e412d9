//! Why a run gave no result. Every target words the same fault in the same way.

use lanekeeper_base::number::show;
use lanekeeper_data::mapping::ChangedFile;
use lanekeeper_data::memory::OutOfMemory;
use lanekeeper_lattice::graph::Site;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub cause: Cause,
    pub message: String,
    /// Where in the program, if it is the fault of one operation.
    pub site: Option<Site>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The options do not fit the program, so nothing ran.
    Usage,
    Run,
    /// The user asked for it to stop.
    Stopped,
}

impl Failure {
    pub fn usage(message: impl Into<String>) -> Self {
        Self { cause: Cause::Usage, message: message.into(), site: None }
    }

    pub fn run(message: impl Into<String>) -> Self {
        Self { cause: Cause::Run, message: message.into(), site: None }
    }

    pub fn at(site: Site, message: impl Into<String>) -> Self {
        Self { site: Some(site), ..Self::run(message) }
    }

    pub(crate) fn stopped() -> Self {
        Self { cause: Cause::Stopped, message: "The run was stopped.".to_owned(), site: None }
    }
}

/// What a kernel found wrong with its data.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) enum Fault {
    BadKey { row: u64, key: f64, groups: u64 },
    BadIndex { row: u64, index: f64, length: u64 },
    NotWhole { row: u64, element: f64 },
    IntegersTooLarge,
    BadStream(f64),
    OutOfMemory { elements: u64 },
}

impl Fault {
    /// Of several faults of one operation, the one in the lowest row is reported.
    pub(crate) fn row(self) -> u64 {
        match self {
            Self::BadKey { row, .. } | Self::BadIndex { row, .. } | Self::NotWhole { row, .. } => row,
            _ => u64::MAX,
        }
    }

    pub(crate) fn message(self) -> String {
        let row = format!("row {} (counting from 0)", self.row());
        match self {
            Self::BadKey { key, groups, .. } => {
                format!(
                    "The key in {row} is {}, but keys must be whole numbers from 0 to {}.",
                    show(key),
                    groups - 1
                )
            }
            Self::BadIndex { index, length, .. } => format!(
                "The index in {row} is {}, but indices must be whole numbers from 0 to {}. `fill:` gives a value for any others.",
                show(index),
                length - 1
            ),
            Self::NotWhole { element, .. } => format!(
                "`isum` adds whole numbers, but {row} is {}. `fsum` adds any numbers exactly.",
                show(element)
            ),
            Self::IntegersTooLarge => {
                "The magnitudes in this `isum` add up to 2^53 or more. `fsum` has no such limit.".to_owned()
            }
            Self::BadStream(stream) => {
                format!("`stream:` is {}, but must be a whole number from 0 to 2^53.", show(stream))
            }
            Self::OutOfMemory { elements } => {
                format!(
                    "This needs {} for {elements} elements, which is more memory than is free.",
                    lanekeeper_base::bytes::show(elements.saturating_mul(8))
                )
            }
        }
    }
}

/// `number` as an index below `bound`, if it is one.
#[inline(always)]
pub(crate) fn as_index(number: f64, bound: usize) -> Option<usize> {
    // The cast saturates and turns NaN into 0, so only a whole number survives the round trip.
    let index = number as i64;
    (index as f64 == number && (index as u64) < bound as u64).then_some(index as usize)
}

impl From<ChangedFile> for Failure {
    fn from(changed: ChangedFile) -> Self {
        Self::run(changed.to_string())
    }
}

impl From<OutOfMemory> for Fault {
    fn from(OutOfMemory { elements }: OutOfMemory) -> Self {
        Self::OutOfMemory { elements }
    }
}
