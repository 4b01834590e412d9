//! NumPy's `.npy` format, versions 1 to 3, for arrays of numbers with up to two dimensions.

mod dtype;
mod header;
mod problem;

use std::fs::{File, Metadata};
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};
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
/// How many columns of a file in Fortran order are put in rows together. They fill two cache lines of each row.
const COLUMNS_AT_ONCE: usize = 16;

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
    width: usize,
    is_by_columns: bool,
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

    /// Maps some elements if [`mapping`] is enabled and they need no conversion, and reads them otherwise. They
    /// are counted row by row, in whichever order the file has them.
    pub fn read(&self, elements: Range<u64>) -> Result<Column, NpyError> {
        match self.read_rows(elements) {
            Ok(column) => Ok(column.with_width(self.width)),
            Err(problem) => Err(NpyError { path: self.path.clone(), problem }),
        }
    }

    fn from_header(path: &Path) -> Result<Self, NpyProblem> {
        let mut file = open_regular(path)?;
        let when_opened = file.metadata()?;
        let NpyHeader { dtype, length, width, is_by_columns } = header::read(&mut file)?;
        let data_offset = file.stream_position()?;
        let present = u128::from(when_opened.len().saturating_sub(data_offset));
        let promised = u128::from(length) * dtype.bytes as u128;
        if present != promised {
            return Err(NpyProblem::WrongSize { length, promised, present });
        }
        Ok(Self {
            path: path.to_owned(),
            file: Mutex::new(file),
            when_opened,
            dtype,
            length,
            width,
            is_by_columns,
            data_offset,
        })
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
            && !self.is_by_columns
            && let Some(mapped) = mapping::map(&file, &self.path, &self.when_opened, offset, bytes)
            && let Ok(elements) = bytemuck::try_cast_slice(mapped)
        {
            return Ok(Column::mapped(elements));
        }

        let mut elements = memory::zeros(count).map_err(|_| out_of_memory())?;
        let filled = if self.is_by_columns {
            self.fill_from_columns(&mut file, rows, &mut elements)
        } else {
            file.seek(SeekFrom::Start(offset))?;
            self.fill(&mut *file, rows.start, &mut elements)
        };
        // This comes first, since a file that is being rewritten also causes errors that would mislead.
        if mapping::was_written(&self.when_opened, &file.metadata()?) {
            return Err(NpyProblem::Changed);
        }
        filled?;
        Ok(elements.into())
    }

    /// Reads the elements `wanted`, counted row by row, from a file that has them column by column. It goes tile
    /// by tile, so that no second copy of the matrix is needed.
    fn fill_from_columns(
        &self,
        file: &mut File,
        wanted: Range<u64>,
        elements: &mut [f64],
    ) -> Result<(), NpyProblem> {
        let width = self.width as u64;
        let all_rows = self.length / width;
        let rows = wanted.start / width..wanted.end.div_ceil(width);
        let mut tile = vec![0.0; COLUMNS_AT_ONCE * BATCH];
        file.seek(SeekFrom::Start(self.data_offset))?;
        let mut reader = BufReader::new(file);
        // The number of stored elements before the reader's cursor.
        let mut cursor = 0;
        for first_column in (0..width).step_by(COLUMNS_AT_ONCE) {
            let columns = first_column..width.min(first_column + COLUMNS_AT_ONCE as u64);
            for first_row in rows.clone().step_by(BATCH) {
                let height = (rows.end - first_row).min(BATCH as u64) as usize;
                for (column, piece) in columns.clone().zip(tile.chunks_exact_mut(height)) {
                    let start = column * all_rows + first_row;
                    reader.seek_relative((start as i64 - cursor as i64) * self.dtype.bytes as i64)?;
                    self.fill(&mut reader, start, piece)?;
                    cursor = start + height as u64;
                }
                for row_in_tile in 0..height {
                    let start_of_row = (first_row + row_in_tile as u64) * width;
                    for (column_in_tile, column) in columns.clone().enumerate() {
                        let index = start_of_row + column;
                        if wanted.contains(&index) {
                            elements[(index - wanted.start) as usize] =
                                tile[column_in_tile * height + row_in_tile];
                        }
                    }
                }
            }
        }
        Ok(())
    }

    /// Reads elements in the order in which they are stored. `start` of them come before the file's cursor.
    fn fill(&self, file: &mut impl Read, start: u64, elements: &mut [f64]) -> Result<(), NpyProblem> {
        if self.dtype == Dtype::NATIVE {
            return Ok(file.read_exact(bytemuck::cast_slice_mut(elements))?);
        }
        let element_bytes = self.dtype.bytes;
        let mut buffer: Vec<u8> = vec![0; BATCH.min(elements.len()) * element_bytes];
        let mut position = start;
        for batch in elements.chunks_mut(BATCH) {
            let bytes = &mut buffer[..batch.len() * element_bytes];
            file.read_exact(bytes)?;
            for (element, stored) in batch.iter_mut().zip(bytes.chunks_exact(element_bytes)) {
                match self.dtype.convert(stored) {
                    Ok(value) => *element = value,
                    Err(InexactInteger(integer)) => return Err(self.inexact_integer(position, integer)),
                }
                position += 1;
            }
        }
        Ok(())
    }

    /// Names the place of the element that is stored at `position`.
    fn inexact_integer(&self, position: u64, integer: i128) -> NpyProblem {
        let width = self.width as u64;
        let rows = self.length / width;
        if width == 1 {
            NpyProblem::InexactInteger { row: position, integer }
        } else if self.is_by_columns {
            NpyProblem::InexactIntegerInMatrix { row: position % rows, column: position / rows, integer }
        } else {
            NpyProblem::InexactIntegerInMatrix { row: position / width, column: position % width, integer }
        }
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
