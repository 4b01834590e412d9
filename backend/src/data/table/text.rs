//! A CSV file's bytes as text: encodings and line numbers.

use std::borrow::Cow;
use std::io::{self, BufReader, Read, Seek};
use std::path::Path;

use encoding_rs::{UTF_16BE, UTF_16LE, WINDOWS_1252};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::data::open_regular;

/// The file without its byte-order mark, and with UTF-16 turned into UTF-8. Other bytes pass as they are, so
/// that only the cells that are asked for have to be decoded.
pub(super) fn open(path: &Path) -> io::Result<Box<dyn Read>> {
    let mut file = open_regular(path)?;
    let mut start: Vec<u8> = Vec::new();
    (&mut file).take(8).read_to_end(&mut start)?;
    file.rewind()?;
    let refuse = |what: &str| Err(io::Error::other(format!("it is {what}; save it as CSV in UTF-8")));
    let encoding = match start[..] {
        [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => return refuse("a workbook or an archive"),
        [0x1f, 0x8b, ..] => return refuse("compressed"),
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => return refuse("UTF-32"),
        [0xff, 0xfe, ..] | [1..=255, 0, _, 0, ..] => UTF_16LE,
        [0xfe, 0xff, ..] | [0, 1..=255, 0, ..] => UTF_16BE,
        [0xef, 0xbb, 0xbf, ..] => return file.seek_relative(3).map(|()| Box::new(file) as Box<dyn Read>),
        _ => return Ok(Box::new(file)),
    };
    Ok(Box::new(DecodeReaderBytesBuilder::new().encoding(Some(encoding)).strip_bom(true).build(file)))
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

/// The number, from 1, of the first line with text for which `is_wanted(offset, follows_empty_line)` holds.
///
/// This reads the file again. The parser's own count misses empty lines and lone carriage returns.
pub(super) fn find_line(path: &Path, is_wanted: impl Fn(u64, bool) -> bool) -> Option<u64> {
    let (mut line, mut line_ends, mut previous): (u64, u64, u8) = (1, 1, 0);
    for (offset, byte) in (0..).zip(BufReader::new(open(path).ok()?).bytes()) {
        let byte = byte.ok()?;
        match byte {
            b'\n' if previous == b'\r' => {}
            b'\n' | b'\r' => (line, line_ends) = (line + 1, line_ends + 1),
            _ if line_ends > 0 && is_wanted(offset, line_ends > 1) => return Some(line),
            _ => line_ends = 0,
        }
        previous = byte;
    }
    None
}
