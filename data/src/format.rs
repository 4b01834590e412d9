//! Tells formats by a file's first bytes: Parquet, and those that are mistaken for one that is read.

use std::io::{self, Read};
use std::path::Path;

use crate::files::{has_extension, open_regular};

/// A known format that is not read. Its message says what to do about it.
#[derive(Debug, thiserror::Error)]
pub(crate) enum ForeignFormat {
    #[error("it is an Arrow (Feather) file; save it as CSV")]
    Arrow,
    #[error(
        "it is an Excel workbook (xlsx) or another zip archive; save the sheet as CSV, or unpack the archive"
    )]
    Zip,
    #[error("it is an Excel workbook (xls); save the sheet as CSV")]
    OldExcel,
    #[error("it is compressed with {tool}; unpack it")]
    Compressed { tool: &'static str },
    #[error("it is an HDF5 file; save the data as CSV or .npy")]
    Hdf5,
    #[error("it is UTF-32; save it as CSV in UTF-8")]
    Utf32,
    #[error("it is an SQLite database; save the table as CSV")]
    Sqlite,
}

impl ForeignFormat {
    pub(crate) fn of_file(path: &Path) -> io::Result<Option<Self>> {
        let start = first_bytes(path)?;
        let format = match start[..] {
            [b'A', b'R', b'R', b'O', b'W', b'1', 0, ..] => Self::Arrow,
            [b'P', b'K', 3, 4, ..] => Self::Zip,
            [0xd0, 0xcf, 0x11, 0xe0, ..] => Self::OldExcel,
            [0x1f, 0x8b, ..] => Self::Compressed { tool: "gzip" },
            [0x28, 0xb5, 0x2f, 0xfd, ..] => Self::Compressed { tool: "Zstandard" },
            [0xfd, b'7', b'z', b'X', b'Z', ..] => Self::Compressed { tool: "xz" },
            [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] => Self::Compressed { tool: "bzip2" },
            [0x89, b'H', b'D', b'F', ..] => Self::Hdf5,
            [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => Self::Utf32,
            _ if start == b"SQLite format 3\0" => Self::Sqlite,
            _ => return Ok(None),
        };
        Ok(Some(format))
    }
}

pub(crate) fn has_parquet_name(path: &Path) -> bool {
    has_extension(path, "parquet")
}

/// Whether a file is Parquet by its contents, since `.pq`, `.parq` and no extension are common too.
pub(crate) fn starts_as_parquet(path: &Path) -> bool {
    // A CSV column may be named `PAR1`, so the byte that starts the first page or the footer counts too.
    let has_magic =
        |start: Vec<u8>| matches!(start[..], [b'P', b'A', b'R', b'1' | b'E', 0..=8 | 0x0e..=0x1f, ..]);
    first_bytes(path).is_ok_and(has_magic)
}

fn first_bytes(path: &Path) -> io::Result<Vec<u8>> {
    let mut start = Vec::new();
    open_regular(path)?.take(16).read_to_end(&mut start)?;
    Ok(start)
}
