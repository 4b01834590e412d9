//! A CSV file's bytes as text: encodings and line numbers.

use std::borrow::Cow;
use std::io::{self, Read, Seek};
use std::ops::ControlFlow;
use std::path::Path;

use encoding_rs::{UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::blocks::{BLOCK_BYTES, Blocks};
use super::problem::TableProblem;
use super::rows::is_line_end;
use crate::files::open_regular;

/// The file without its byte-order mark, and with UTF-16 turned into UTF-8. Other bytes pass as they are, so
/// that only the cells that are asked for have to be decoded.
fn open(path: &Path) -> Result<Box<dyn Read + Send>, TableProblem> {
    let mut file = open_regular(path)?;
    let mut start: Vec<u8> = Vec::new();
    (&mut file).take(8).read_to_end(&mut start)?;
    file.rewind()?;
    let encoding = match start[..] {
        [0x93, b'N', b'U', b'M', b'P', b'Y', ..] => return Err(TableProblem::NumpyArray),
        [0xff, 0xfe, ..] | [1..=255, 0, _, 0, ..] => UTF_16LE,
        [0xfe, 0xff, ..] | [0, 1..=255, 0, ..] => UTF_16BE,
        [0xef, 0xbb, 0xbf, ..] => {
            file.seek_relative(3)?;
            return Ok(Box::new(file));
        }
        _ => return Ok(Box::new(file)),
    };
    Ok(Box::new(DecodeReaderBytesBuilder::new().encoding(Some(encoding)).strip_bom(true).build(file)))
}

/// The file's text from `offset` on.
pub(super) fn open_at(path: &Path, offset: u64) -> Result<Box<dyn Read + Send>, TableProblem> {
    let mut text = open(path)?;
    io::copy(&mut text.by_ref().take(offset), &mut io::sink())?;
    Ok(text)
}

/// A cell's trimmed text. What is not UTF-8 is Latin-1, as Windows extends it.
pub(super) fn of_cell(cell: &[u8]) -> Cow<'_, str> {
    // The parser takes a quote for text if a space comes before it, as in `1, "west"`.
    let cell = match cell.trim_ascii() {
        [b'"', inner @ .., b'"'] if cell[0] == b' ' => inner,
        _ => cell,
    };
    match str::from_utf8(cell) {
        Ok(text) => text.trim().into(),
        Err(_) => WINDOWS_1252.decode_without_bom_handling(cell).0.trim().to_owned().into(),
    }
}

/// The number, from 1, of the line that holds `offset`. Only a message needs it, so it reads the file again.
pub(super) fn line_at(path: &Path, offset: u64) -> Result<u64, TableProblem> {
    let mut lines = 0;
    visit_line_starts(path, |start| {
        if start > offset {
            return ControlFlow::Break(());
        }
        lines += 1;
        ControlFlow::Continue(())
    })?;
    Ok(lines)
}

/// Where a line starts, if the file has that many. Lines are counted from 1.
pub(super) fn offset_of_line(path: &Path, line: u64) -> Result<Option<u64>, TableProblem> {
    let mut lines = 0;
    visit_line_starts(path, |start| {
        lines += 1;
        if lines == line { ControlFlow::Break(start) } else { ControlFlow::Continue(()) }
    })
}

/// Gives the offset of each line to `visit` until it breaks. A line ends at LF, CRLF or CR.
fn visit_line_starts<T>(
    path: &Path,
    mut visit: impl FnMut(u64) -> ControlFlow<T>,
) -> Result<Option<T>, TableProblem> {
    let mut starts_line = true;
    for block in Blocks::new(open(path)?, 0, BLOCK_BYTES) {
        let block = block?;
        let text = &block.text[..];
        let line_ends =
            memchr::memchr2_iter(b'\n', b'\r', text).filter(|&end| !text[end..].starts_with(b"\r\n"));
        let starts = starts_line.then_some(0).into_iter().chain(line_ends.map(|end| end + 1));
        for start in starts.filter(|&start| start < text.len()) {
            if let ControlFlow::Break(found) = visit(block.offset + start as u64) {
                return Ok(Some(found));
            }
        }
        starts_line = text.last().is_some_and(|&last| is_line_end(last));
    }
    Ok(None)
}
