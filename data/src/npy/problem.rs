//! Why a `.npy` file is refused.

use std::io;
use std::ops::Range;

use crate::files::{Quoted, as_clause};

#[derive(Debug, thiserror::Error)]
pub(super) enum NpyProblem {
    #[error("{}", as_clause(.0))]
    Io(#[from] io::Error),
    #[error("it is not a .npy file; for CSV, name a column")]
    NotNpy,
    #[error("it is a zip archive, like .npz; save one array with `numpy.save`")]
    Zip,
    #[error("it has format version {major}.{minor}; 1 to 3 are known")]
    UnknownVersion { major: u8, minor: u8 },
    #[error("it is cut short inside its header")]
    HeaderCutShort,
    #[error("its header is damaged: it claims to take {bytes} bytes")]
    HeaderTooLong { bytes: usize },
    #[error("its header is damaged")]
    DamagedHeader,
    #[error("it is a structured array; save each field by itself")]
    Structured,
    #[error("its dtype is {0}; only floats and integers of up to 64 bits are read")]
    UnknownDtype(Quoted),
    #[error(
        "its shape is {0}, and a matrix has only two dimensions; reshape it, or save each slice by itself"
    )]
    TooManyDimensions(Quoted),
    #[error("its array is empty")]
    Empty,
    #[error(
        "it {}: {length} elements take {promised} bytes, but {present} follow the header",
        if present < promised { "is cut short" } else { "goes on after its array" }
    )]
    WrongSize { length: u64, promised: u128, present: u128 },
    #[error("rows {} to {} are not among its {length}", rows.start, rows.end)]
    RowsOutOfRange { rows: Range<u64>, length: u64 },
    #[error("there is not enough memory for {elements} elements")]
    OutOfMemory { elements: u64 },
    #[error("row {row} is {integer}, which binary64 cannot hold exactly")]
    InexactInteger { row: u64, integer: i128 },
    #[error("row {row}, column {column} is {integer}, which binary64 cannot hold exactly")]
    InexactIntegerInMatrix { row: u64, column: u64, integer: i128 },
    #[error("it changed while it was being read")]
    Changed,
}
