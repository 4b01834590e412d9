//! Names the formats that are mistaken for CSV or `.npy`, from a file's first bytes.

use std::io::{self, Read};
use std::path::Path;

use crate::files::open_regular;

/// What the file is and what to do about it, if it has a known format that is not read.
pub(crate) fn describe_unreadable(path: &Path) -> io::Result<Option<&'static str>> {
    let mut start = Vec::new();
    open_regular(path)?.take(16).read_to_end(&mut start)?;
    Ok(Some(match start[..] {
        // A column may be named `PAR1`, so the byte that starts the first page or the footer counts too.
        [b'P', b'A', b'R', b'1' | b'E', 0..=8 | 0x0e..=0x1f, ..] => "it is a Parquet file; save it as CSV",
        [b'A', b'R', b'R', b'O', b'W', b'1', 0, ..] => "it is an Arrow (Feather) file; save it as CSV",
        [b'P', b'K', 3, 4, ..] => {
            "it is an Excel workbook (xlsx) or another zip archive; save the sheet as CSV, or unpack the archive"
        }
        [0xd0, 0xcf, 0x11, 0xe0, ..] => "it is an Excel workbook (xls); save the sheet as CSV",
        [0x1f, 0x8b, ..] => "it is compressed with gzip; unpack it",
        [0x28, 0xb5, 0x2f, 0xfd, ..] => "it is compressed with Zstandard; unpack it",
        [0xfd, b'7', b'z', b'X', b'Z', ..] => "it is compressed with xz; unpack it",
        [b'B', b'Z', b'h', _, b'1', b'A', b'Y', ..] => "it is compressed with bzip2; unpack it",
        [0x89, b'H', b'D', b'F', ..] => "it is an HDF5 file; save the data as CSV or .npy",
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => "it is UTF-32; save it as CSV in UTF-8",
        _ if start == b"SQLite format 3\0" => "it is an SQLite database; save the table as CSV",
        _ => return Ok(None),
    }))
}
