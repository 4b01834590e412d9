//! NumPy's `.npy` format, versions 1 to 3, for one-dimensional arrays of numbers.

mod dtype;
mod header;
mod problem;

use std::fs::{File, Metadata};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use lanekeeper_base::number::canonical_bits;

use self::dtype::{Dtype, InexactInteger};
use self::header::NpyHeader;
use self::problem::NpyProblem;
use crate::column::Column;
use crate::files::{open_regular, shown};
use crate::{mapping, memory};

/// How many elements are converted or written at a time.
const BATCH: usize = 8192;

/// A `.npy` file could not be read.
#[derive(Debug, thiserror::Error)]
#[error("cannot read {}: {problem}", shown(path))]
pub struct NpyError {
    path: PathBuf,
    problem: NpyProblem,
}

/// An open file whose header has been checked against its size.
pub struct Npy {
    path: PathBuf,
    /// A read holds the lock, because it moves the file's cursor.
    file: Mutex<File>,
    when_opened: Metadata,
    dtype: Dtype,
    length: u64,
    data_offset: u64,
}

impl Npy {
    pub fn open(path: &Path) -> Result<Self, NpyError> {
        Self::from_header(path).map_err(|problem| NpyError { path: path.to_owned(), problem })
    }

    /// The number of elements, which is never 0.
    pub fn length(&self) -> u64 {
        self.length
    }

    /// Maps the rows if [`mapping`] is enabled and they need no conversion, and reads them otherwise.
    pub fn read(&self, rows: Range<u64>) -> Result<Column, NpyError> {
        self.read_rows(rows).map_err(|problem| NpyError { path: self.path.clone(), problem })
    }

    fn from_header(path: &Path) -> Result<Self, NpyProblem> {
        let mut file = open_regular(path)?;
        let when_opened = file.metadata()?;
        let NpyHeader { dtype, length } = header::read(&mut file)?;
        let data_offset = file.stream_position()?;
        let present = u128::from(when_opened.len().saturating_sub(data_offset));
        let promised = u128::from(length) * dtype.bytes as u128;
        if present != promised {
            return Err(NpyProblem::WrongSize { length, promised, present });
        }
        Ok(Self { path: path.to_owned(), file: Mutex::new(file), when_opened, dtype, length, data_offset })
    }

    fn read_rows(&self, rows: Range<u64>) -> Result<Column, NpyProblem> {
        if rows.start > rows.end || rows.end > self.length {
            return Err(NpyProblem::RowsOutOfRange { rows, length: self.length });
        }
        let count = rows.end - rows.start;
        let out_of_memory = || NpyProblem::OutOfMemory { elements: count };
        let element_bytes = self.dtype.bytes as u64;
        let bytes = usize::try_from(count * element_bytes).map_err(|_| out_of_memory())?;
        let offset = self.data_offset + rows.start * element_bytes;
        let mut file = self.file.lock().unwrap_or_else(PoisonError::into_inner);
        if self.dtype == Dtype::NATIVE
            && let Some(mapped) = mapping::map(&file, &self.path, &self.when_opened, offset, bytes)
            && let Ok(elements) = bytemuck::try_cast_slice(mapped)
        {
            return Ok(Column::mapped(elements));
        }

        let mut elements = memory::zeros(count).map_err(|_| out_of_memory())?;
        file.seek(SeekFrom::Start(offset))?;
        let filled = self.fill(&mut file, rows.start, &mut elements);
        // This comes first, since a file that is being rewritten also causes errors that would mislead.
        if mapping::was_written(&self.when_opened, &file.metadata()?) {
            return Err(NpyProblem::Changed);
        }
        filled?;
        Ok(elements.into())
    }

    /// Reads from the file's cursor, which stands at `first_row`.
    fn fill(&self, file: &mut File, first_row: u64, elements: &mut [f64]) -> Result<(), NpyProblem> {
        if self.dtype == Dtype::NATIVE {
            return Ok(file.read_exact(bytemuck::cast_slice_mut(elements))?);
        }
        let element_bytes = self.dtype.bytes;
        let mut buffer: Vec<u8> = vec![0; BATCH * element_bytes];
        let mut row = first_row;
        for batch in elements.chunks_mut(BATCH) {
            let bytes = &mut buffer[..batch.len() * element_bytes];
            file.read_exact(bytes)?;
            for (element, stored) in batch.iter_mut().zip(bytes.chunks_exact(element_bytes)) {
                match self.dtype.convert(stored) {
                    Ok(value) => *element = value,
                    Err(InexactInteger(integer)) => return Err(NpyProblem::InexactInteger { row, integer }),
                }
                row += 1;
            }
        }
        Ok(())
    }
}

pub(crate) fn write(out: &mut dyn Write, elements: &[f64], width: usize) -> io::Result<()> {
    header::write(out, elements.len() / width, width)?;
    for batch in elements.chunks(BATCH) {
        let bytes: Vec<[u8; 8]> = batch.iter().map(|&value| canonical_bits(value).to_le_bytes()).collect();
        out.write_all(bytes.as_flattened())?;
    }
    Ok(())
}
