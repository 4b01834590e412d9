//! NumPy's `.npy` format, versions 1 to 3, for one-dimensional arrays of numbers.

use std::fs::{File, Metadata};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use lanekeeper_base::number::canonical_bits;

use crate::files::{cannot_read, open_regular, quoted};
use crate::{Column, mapping, memory};

const MAGIC: &[u8] = b"\x93NUMPY";
const MAX_HEADER_BYTES: usize = 1 << 20;
/// Elements converted or written at a time.
const BATCH: usize = 8192;

/// An open file whose header has been checked against its size.
pub struct Npy {
    path: PathBuf,
    /// Locked by a read, which moves its cursor.
    file: Mutex<File>,
    when_opened: Metadata,
    element: Element,
    length: u64,
    data_offset: u64,
}

impl Npy {
    pub fn open(path: &Path) -> Result<Self, String> {
        Self::from_header(path).map_err(|error| match error.kind() {
            ErrorKind::UnexpectedEof => cannot_read(path, "it is cut short inside its header"),
            _ => cannot_read(path, error),
        })
    }

    /// Never 0.
    pub fn length(&self) -> u64 {
        self.length
    }

    /// Maps the rows if [`mapping`] is enabled and they need no conversion, and reads them otherwise.
    pub fn read(&self, rows: Range<u64>) -> Result<Column, String> {
        self.read_rows(rows).map_err(|error| cannot_read(&self.path, error))
    }

    fn from_header(path: &Path) -> io::Result<Self> {
        let mut file = open_regular(path)?;
        let when_opened = file.metadata()?;
        let header = read_header(&mut file)?;
        let (element, length) = parse_header(&header).map_err(io::Error::other)?;
        let data_offset = file.stream_position()?;
        let present = u128::from(when_opened.len().saturating_sub(data_offset));
        let promised = u128::from(length) * element.bytes as u128;
        if present != promised {
            let fault = if present < promised { "is cut short" } else { "goes on after its array" };
            return Err(io::Error::other(format!(
                "it {fault}: {length} elements take {promised} bytes, but {present} follow the header"
            )));
        }
        Ok(Self { path: path.to_owned(), file: Mutex::new(file), when_opened, element, length, data_offset })
    }

    fn read_rows(&self, rows: Range<u64>) -> io::Result<Column> {
        let Range { start, end } = rows;
        if start > end || end > self.length {
            return Err(io::Error::other(format!("rows {start} to {end} are not among its {}", self.length)));
        }
        let too_large =
            || io::Error::other(format!("there is not enough memory for {} elements", end - start));
        let width = self.element.bytes;
        let bytes = usize::try_from((end - start) * width as u64).map_err(|_| too_large())?;
        let offset = self.data_offset + start * width as u64;
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        if self.element == Element::NATIVE
            && let Some(mapped) = mapping::map(&file, &self.path, &self.when_opened, offset, bytes)
            && let Ok(elements) = bytemuck::try_cast_slice(mapped)
        {
            return Ok(Column::mapped(elements));
        }

        let mut elements = memory::zeros(end - start).map_err(|_| too_large())?;
        file.seek(SeekFrom::Start(offset))?;
        let filled = self.fill(&mut file, start, &mut elements);
        // This comes first, since a file that is being rewritten also causes errors that would mislead.
        if mapping::was_written(&self.when_opened, &file.metadata()?) {
            return Err(io::Error::other("it changed while it was being read"));
        }
        filled?;
        Ok(elements.into())
    }

    /// Reads from the file's cursor, which stands at `first_row`.
    fn fill(&self, file: &mut File, first_row: u64, elements: &mut [f64]) -> io::Result<()> {
        if self.element == Element::NATIVE {
            return file.read_exact(bytemuck::cast_slice_mut(elements));
        }
        let width = self.element.bytes;
        let mut buffer: Vec<u8> = vec![0; BATCH * width];
        let mut row = first_row;
        for batch in elements.chunks_mut(BATCH) {
            let bytes = &mut buffer[..batch.len() * width];
            file.read_exact(bytes)?;
            for (element, stored) in batch.iter_mut().zip(bytes.chunks_exact(width)) {
                *element = self.element.convert(stored).map_err(|integer| {
                    io::Error::other(format!("row {row} is {integer}, which binary64 cannot hold exactly"))
                })?;
                row += 1;
            }
        }
        Ok(())
    }
}

fn read_header(file: &mut File) -> io::Result<String> {
    let mut start: Vec<u8> = Vec::new();
    Read::take(&mut *file, 8).read_to_end(&mut start)?;
    let length_bytes = match start.strip_prefix(MAGIC) {
        Some([1, _]) => 2,
        Some([2 | 3, _]) => 4,
        Some([major, minor]) => {
            return Err(io::Error::other(format!("it has format version {major}.{minor}; 1 to 3 are known")));
        }
        Some(_) => return Err(ErrorKind::UnexpectedEof.into()),
        None if start.starts_with(b"PK") => {
            return Err(io::Error::other("it is a zip archive, like .npz; save one array with `numpy.save`"));
        }
        None => return Err(io::Error::other("it is not a .npy file; for CSV, name a column")),
    };
    let mut length = [0; 4];
    file.read_exact(&mut length[..length_bytes])?;
    let length = u32::from_le_bytes(length) as usize;
    if length > MAX_HEADER_BYTES {
        return Err(io::Error::other(format!("its header is damaged: it claims to take {length} bytes")));
    }
    let mut header = vec![0; length];
    file.read_exact(&mut header)?;
    Ok(String::from_utf8_lossy(&header).into_owned())
}

/// The header is a Python dictionary. Its `fortran_order` means nothing in one dimension.
fn parse_header(header: &str) -> Result<(Element, u64), String> {
    let header = header.replace('"', "'");
    let after = |key: &str| Some(header.split_once(key)?.1.trim_start().strip_prefix(':')?.trim_start());
    let between =
        |key: &str, open: char, close: char| Some(after(key)?.strip_prefix(open)?.split_once(close)?.0);
    if after("'descr'").is_some_and(|fields| fields.starts_with('[')) {
        return Err("it is a structured array; save each field by itself".to_owned());
    }
    let damaged = || "its header is damaged".to_owned();
    let dtype = between("'descr'", '\'', '\'').ok_or_else(damaged)?;
    let element = Element::of(dtype).ok_or_else(|| {
        format!("its dtype is {}; only floats and integers of up to 64 bits are read", quoted(dtype))
    })?;
    let shape = between("'shape'", '(', ')').ok_or_else(damaged)?;
    let sizes: Vec<&str> = shape.trim().split_terminator(',').collect();
    let [size] = sizes[..] else {
        return Err(format!(
            "its shape is {}, and a column has one dimension",
            quoted(&format!("({shape})"))
        ));
    };
    // Python 2 wrote `3L`.
    match size.trim().trim_end_matches('L').parse::<u64>().map_err(|_| damaged())? {
        0 => Err("its array is empty".to_owned()),
        length => Ok((element, length)),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Float,
    Signed,
    Unsigned,
}

#[derive(Clone, Copy, PartialEq)]
struct Element {
    kind: Kind,
    bytes: usize,
    is_big_endian: bool,
}

impl Element {
    const NATIVE: Self = Self { kind: Kind::Float, bytes: 8, is_big_endian: cfg!(target_endian = "big") };

    fn of(dtype: &str) -> Option<Self> {
        let (kind, bytes) = match dtype.as_bytes().get(1..)? {
            [b'f', bytes @ (b'2' | b'4' | b'8')] => (Kind::Float, bytes),
            [b'i', bytes @ (b'1' | b'2' | b'4' | b'8')] => (Kind::Signed, bytes),
            [b'u', bytes @ (b'1' | b'2' | b'4' | b'8')] | [b'b', bytes @ b'1'] => (Kind::Unsigned, bytes),
            _ => return None,
        };
        let is_big_endian = match dtype.as_bytes()[0] {
            b'<' => false,
            b'>' => true,
            b'|' | b'=' => Self::NATIVE.is_big_endian,
            _ => return None,
        };
        Some(Self { kind, bytes: usize::from(bytes - b'0'), is_big_endian })
    }

    /// The error is an integer that would be rounded.
    fn convert(self, stored: &[u8]) -> Result<f64, i128> {
        let append = |bits: u64, byte: &u8| bits << 8 | u64::from(*byte);
        let bits =
            if self.is_big_endian { stored.iter().fold(0, append) } else { stored.iter().rfold(0, append) };
        let unused = 64 - 8 * self.bytes;
        let integer: i128 = match (self.kind, self.bytes) {
            (Kind::Float, 2) => return Ok(from_binary16(bits as u16)),
            (Kind::Float, 4) => return Ok(f32::from_bits(bits as u32).into()),
            (Kind::Float, _) => return Ok(f64::from_bits(bits)),
            (Kind::Signed, _) => ((bits << unused) as i64 >> unused).into(),
            (Kind::Unsigned, _) => bits.into(),
        };
        let magnitude = integer.unsigned_abs() as u64;
        if magnitude.unbounded_shr(magnitude.trailing_zeros()) >> f64::MANTISSA_DIGITS != 0 {
            return Err(integer);
        }
        Ok(if integer < 0 { -(magnitude as f64) } else { magnitude as f64 })
    }
}

fn from_binary16(bits: u16) -> f64 {
    const SMALLEST: f64 = 1.0 / (1 << 24) as f64;
    let magnitude = match (bits >> 10 & 31, u64::from(bits & 1023)) {
        (0, fraction) => fraction as f64 * SMALLEST,
        (31, 0) => f64::INFINITY,
        (31, _) => f64::NAN,
        (exponent, fraction) => ((1024 + fraction) << (exponent - 1)) as f64 * SMALLEST,
    };
    if bits >> 15 == 1 { -magnitude } else { magnitude }
}

/// Version 1.0 and little-endian, with the data aligned to 64 bytes as NumPy has it.
pub(crate) fn write(out: &mut dyn Write, elements: &[f64]) -> io::Result<()> {
    const HEADER_BYTES: u16 = 118;
    let header = format!("{{'descr': '<f8', 'fortran_order': False, 'shape': ({},), }}", elements.len());
    out.write_all(&[MAGIC, &[1, 0], &HEADER_BYTES.to_le_bytes()].concat())?;
    writeln!(out, "{header:<0$}", usize::from(HEADER_BYTES) - 1)?;
    elements.chunks(BATCH).try_for_each(|batch| {
        let bytes: Vec<[u8; 8]> = batch.iter().map(|&value| canonical_bits(value).to_le_bytes()).collect();
        out.write_all(bytes.as_flattened())
    })
}
