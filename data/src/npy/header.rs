//! The header of a `.npy` file: a magic string, a version, a length, and a Python dictionary.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Write};

use super::dtype::Dtype;
use super::problem::NpyProblem;
use crate::files::Quoted;

const MAGIC: &[u8] = b"\x93NUMPY";
const MAX_HEADER_BYTES: usize = 1 << 20;

pub(super) struct NpyHeader {
    pub(super) dtype: Dtype,
    /// The number of elements, which is never 0.
    pub(super) length: u64,
    /// The number of columns. It is 1 for an array of one dimension or of none.
    pub(super) width: usize,
    /// Whether the elements are stored column by column, and that differs from row by row.
    pub(super) is_by_columns: bool,
}

/// Reads from the start of the file, and leaves its cursor at the first element.
pub(super) fn read(file: &mut File) -> Result<NpyHeader, NpyProblem> {
    let mut start: Vec<u8> = Vec::new();
    Read::take(&mut *file, 8).read_to_end(&mut start)?;
    let length_bytes = match start.strip_prefix(MAGIC) {
        Some([1, _]) => 2,
        Some([2 | 3, _]) => 4,
        Some(&[major, minor]) => return Err(NpyProblem::UnknownVersion { major, minor }),
        Some(_) => return Err(NpyProblem::HeaderCutShort),
        None if start.starts_with(b"PK") => return Err(NpyProblem::Zip),
        None => return Err(NpyProblem::NotNpy),
    };
    let mut length = [0; 4];
    read_exactly(file, &mut length[..length_bytes])?;
    let bytes = u32::from_le_bytes(length) as usize;
    if bytes > MAX_HEADER_BYTES {
        return Err(NpyProblem::HeaderTooLong { bytes });
    }
    let mut dictionary = vec![0; bytes];
    read_exactly(file, &mut dictionary)?;
    parse_dictionary(&String::from_utf8_lossy(&dictionary))
}

fn read_exactly(file: &mut File, bytes: &mut [u8]) -> Result<(), NpyProblem> {
    match file.read_exact(bytes) {
        Ok(()) => Ok(()),
        Err(error) if error.kind() == ErrorKind::UnexpectedEof => Err(NpyProblem::HeaderCutShort),
        Err(error) => Err(error.into()),
    }
}

fn parse_dictionary(dictionary: &str) -> Result<NpyHeader, NpyProblem> {
    let dictionary = dictionary.replace('"', "'");
    let description = text_after_key(&dictionary, "'descr'")?;
    if description.starts_with('[') {
        return Err(NpyProblem::Structured);
    }
    let spelling = enclosed(description, '\'', '\'')?;
    let dtype = Dtype::parse(spelling).ok_or_else(|| NpyProblem::UnknownDtype(Quoted::new(spelling)))?;

    let shape = enclosed(text_after_key(&dictionary, "'shape'")?, '(', ')')?;
    let sizes: Vec<&str> = shape.trim().split_terminator(',').collect();
    let (rows, width) = match sizes[..] {
        [] => (1, 1),
        [rows] => (parse_size(rows)?, 1),
        [rows, width] => (parse_size(rows)?, parse_size(width)?),
        _ => return Err(NpyProblem::TooManyDimensions(Quoted::new(&format!("({shape})")))),
    };
    let length = rows.checked_mul(width).ok_or(NpyProblem::DamagedHeader)?;
    let is_by_columns = rows > 1 && width > 1 && is_in_fortran_order(&dictionary)?;
    let width = usize::try_from(width).map_err(|_| NpyProblem::OutOfMemory { elements: length })?;
    Ok(NpyHeader { dtype, length, width, is_by_columns })
}

fn parse_size(size: &str) -> Result<u64, NpyProblem> {
    // Python 2 wrote `3L`.
    match size.trim().trim_end_matches('L').parse() {
        Ok(0) => Err(NpyProblem::Empty),
        Ok(size) => Ok(size),
        Err(_) => Err(NpyProblem::DamagedHeader),
    }
}

fn is_in_fortran_order(dictionary: &str) -> Result<bool, NpyProblem> {
    let value = text_after_key(dictionary, "'fortran_order'")?;
    if value.starts_with("True") {
        Ok(true)
    } else if value.starts_with("False") {
        Ok(false)
    } else {
        Err(NpyProblem::DamagedHeader)
    }
}

/// The rest of the dictionary, from the start of the value of `key`.
fn text_after_key<'a>(dictionary: &'a str, key: &str) -> Result<&'a str, NpyProblem> {
    let (_, rest) = dictionary.split_once(key).ok_or(NpyProblem::DamagedHeader)?;
    let value = rest.trim_start().strip_prefix(':').ok_or(NpyProblem::DamagedHeader)?;
    Ok(value.trim_start())
}

/// What stands between `open`, which must start the text, and the next `close`.
fn enclosed(text: &str, open: char, close: char) -> Result<&str, NpyProblem> {
    let rest = text.strip_prefix(open).ok_or(NpyProblem::DamagedHeader)?;
    let (inside, _) = rest.split_once(close).ok_or(NpyProblem::DamagedHeader)?;
    Ok(inside)
}

/// Writes version 1.0 for little-endian binary64, padded so that the data is aligned to 64 bytes as NumPy has it.
/// An array of width 1 has one dimension.
pub(super) fn write(out: &mut dyn Write, rows: usize, width: usize) -> io::Result<()> {
    const DICTIONARY_BYTES: u16 = 118;
    let shape = if width == 1 { format!("({rows},)") } else { format!("({rows}, {width})") };
    let dictionary = format!("{{'descr': '<f8', 'fortran_order': False, 'shape': {shape}, }}");
    out.write_all(&[MAGIC, &[1, 0], &DICTIONARY_BYTES.to_le_bytes()].concat())?;
    let padded = usize::from(DICTIONARY_BYTES) - 1;
    writeln!(out, "{dictionary:<padded$}")
}
