//! Decodes one column of one row group, page by page, straight into its place in the whole column.

use std::fs::File;
use std::sync::Arc;

use lanekeeper_base::control::Stopped;
use parquet::basic::Encoding;
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::schema::types::ColumnDescriptor;

use super::hybrid::{GROUP, Run, Runs, present_rows};
use super::pages::{ChunkPage, DataPage, Pages};
use super::problem::{Damage, ParquetProblem, Refusal};
use super::values::{self, Values};

/// A NaN that marks an element as still to be converted. If a value really has these bits, it is converted again.
pub(super) const NOT_CONVERTED: f64 = f64::from_bits(u64::MAX);

fn is_converted(element: f64) -> bool {
    element.to_bits() != NOT_CONVERTED.to_bits()
}

/// Turns stored values into a column's elements.
pub(super) trait Converter {
    fn null(&mut self) -> Result<f64, ParquetProblem>;

    fn one(&mut self, stored: &[u8]) -> Result<f64, ParquetProblem>;

    /// A faster way to what [`Converter::one`] gives, for the values that allow it. The others' elements become
    /// [`NOT_CONVERTED`]. It gives true only if there are no others.
    fn many(&self, values: &Values, elements: &mut [f64]) -> bool;
}

/// Fills `elements`, one for each row of the chunk. `advance` is told the number of rows after each page.
pub(super) fn read(
    file: &Arc<File>,
    chunk: &ColumnChunkMetaData,
    converter: &mut dyn Converter,
    elements: &mut [f64],
    advance: &dyn Fn(usize) -> Result<(), Stopped>,
) -> Result<(), Refusal> {
    let mut pages = Pages::new(file.clone(), chunk)?;
    let mut decoder = PageDecoder { column: chunk.column_descr(), converter, dictionary: None };
    let mut done = 0;
    while done < elements.len() {
        match pages.next()?.ok_or(Damage::RowCounts)? {
            ChunkPage::Dictionary { count, values } => {
                let values = Values::plain(decoder.column, values, count)?;
                decoder.dictionary = Some(Dictionary::new(values, decoder.converter));
            }
            ChunkPage::Data(page) => {
                let of_page = elements[done..].get_mut(..page.rows).ok_or(Damage::RowCounts)?;
                decoder.decode_rows(&page, of_page).map_err(|refusal| refusal.after(done))?;
                done += page.rows;
                advance(page.rows).map_err(|Stopped| ParquetProblem::Stopped)?;
            }
        }
    }
    while let Some(page) = pages.next()? {
        if !matches!(page, ChunkPage::Data(DataPage { rows: 0, .. })) {
            return Err(Damage::RowCounts.into());
        }
    }
    Ok(())
}

struct PageDecoder<'a> {
    column: &'a ColumnDescriptor,
    converter: &'a mut dyn Converter,
    dictionary: Option<Dictionary>,
}

impl PageDecoder<'_> {
    fn decode_rows(&mut self, page: &DataPage, elements: &mut [f64]) -> Result<(), Refusal> {
        let present = match &page.levels {
            Some(levels) => present_rows(levels, page.rows)?,
            None => None,
        };
        let present = present.unwrap_or_default();
        let Some(first_null) = present.iter().position(|&is_present| !is_present) else {
            return self.decode_values(page, elements);
        };
        let count = present.iter().filter(|&&is_present| is_present).count();
        let decoded = self.decode_values(page, &mut elements[..count]).map_err(|refusal| {
            let mut rows_with_values = (0..present.len()).filter(|&row| present[row]);
            Refusal { row: refusal.row.and_then(|index| rows_with_values.nth(index)), ..refusal }
        });
        let null = self.converter.null().map_err(|problem| Refusal::in_row(first_null, problem));
        let null = match (decoded, null) {
            (Err(of_value), Err(of_null)) if of_value.row > of_null.row => return Err(of_null),
            (decoded, null) => decoded.and(null)?,
        };
        // The values are at the front, so each moves to its row before that is needed for another.
        let mut left = count;
        for row in (first_null..present.len()).rev() {
            left -= usize::from(present[row]);
            elements[row] = if present[row] { elements[left] } else { null };
        }
        Ok(())
    }

    /// Converts the values of the rows that are not null, one for each element.
    fn decode_values(&mut self, page: &DataPage, elements: &mut [f64]) -> Result<(), Refusal> {
        let count = elements.len();
        match page.encoding {
            // A page of nulls may leave out even the header of its encoding.
            _ if count == 0 => Ok(()),
            Encoding::PLAIN_DICTIONARY | Encoding::RLE_DICTIONARY => {
                self.dictionary.as_mut().ok_or(Damage::Page)?.look_up(&page.values, self.converter, elements)
            }
            Encoding::PLAIN => {
                convert(self.converter, &Values::plain(self.column, page.values.clone(), count)?, elements)
            }
            encoding => values::decode(
                self.column,
                encoding,
                page.values.clone(),
                page.rows,
                count,
                |start, batch| {
                    let of_batch = &mut elements[start..][..batch.len()];
                    convert(self.converter, batch, of_batch).map_err(|refusal| refusal.after(start))
                },
            ),
        }
    }
}

fn convert(converter: &mut dyn Converter, values: &Values, elements: &mut [f64]) -> Result<(), Refusal> {
    if !converter.many(values, elements) {
        for (index, element) in
            elements.iter_mut().enumerate().filter(|(_, element)| !is_converted(**element))
        {
            *element = converter.one(values.get(index)).map_err(|problem| Refusal::in_row(index, problem))?;
        }
    }
    Ok(())
}

/// A chunk's distinct values. One that no row uses, such as an unused category, gives no label and no error.
struct Dictionary {
    values: Values,
    /// The element for each value, or [`NOT_CONVERTED`] until a row uses it.
    elements: Vec<f64>,
}

impl Dictionary {
    fn new(values: Values, converter: &dyn Converter) -> Self {
        let mut elements = vec![0.0; values.len()];
        converter.many(&values, &mut elements);
        Self { values, elements }
    }

    /// Decodes a page of indices into the elements that they stand for.
    fn look_up(
        &mut self,
        page: &[u8],
        converter: &mut dyn Converter,
        elements: &mut [f64],
    ) -> Result<(), Refusal> {
        let (&width, indices) = page.split_first().ok_or(Damage::Page)?;
        let mut runs = Runs::new(indices, width)?;
        let mut done = 0;
        while done < elements.len() {
            let (run, length) = runs.next(elements.len() - done)?;
            let of_run = &mut elements[done..done + length];
            match run {
                Run::Repeated(_) if length == 0 => {}
                Run::Repeated(index) => of_run.fill(self.element(index, done, converter)?),
                Run::Packed(packed) => {
                    for (group, of_group) in of_run.chunks_mut(GROUP).enumerate() {
                        let indices = runs.unpack(packed, group);
                        if !self.try_group(indices, of_group) {
                            for (offset, element) in of_group.iter_mut().enumerate() {
                                let row = done + group * GROUP + offset;
                                *element = self.element(indices[offset], row, converter)?;
                            }
                        }
                    }
                }
            }
            done += length;
        }
        Ok(())
    }

    /// The usual case: a whole group whose values are all converted already.
    #[inline]
    fn try_group(&self, indices: [u32; GROUP], of_group: &mut [f64]) -> bool {
        let Ok(of_group) = <&mut [f64; GROUP]>::try_from(of_group) else { return false };
        for (element, index) in of_group.iter_mut().zip(indices) {
            match self.elements.get(index as usize) {
                Some(&known) if is_converted(known) => *element = known,
                _ => return false,
            }
        }
        true
    }

    #[inline]
    fn element(&mut self, index: u32, row: usize, converter: &mut dyn Converter) -> Result<f64, Refusal> {
        let element = self.elements.get_mut(index as usize).ok_or(Damage::Page)?;
        if !is_converted(*element) {
            let stored = self.values.get(index as usize);
            *element = converter.one(stored).map_err(|problem| Refusal::in_row(row, problem))?;
        }
        Ok(*element)
    }
}
