//! A page's values as the bytes that store each of them, whatever the page's encoding.

use std::ops::Range;
use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::{Encoding, Type as PhysicalType};
use parquet::column::page::{Page, PageMetadata, PageReader};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl, get_column_reader};
use parquet::data_type::DataType;
use parquet::errors::Result;
use parquet::schema::types::{ColumnDescriptor, Type, TypePtr};

use super::guard::guarded;
use super::hybrid::read_varint;
use super::problem::{Damage, Refusal};

/// Values as the plain encoding stores them, except that a boolean takes a whole byte.
pub(super) struct Values {
    bytes: Bytes,
    layout: Layout,
}

enum Layout {
    /// Each value takes this many bytes, which is not 0.
    Fixed(usize),
    Varying(Vec<Range<usize>>),
}

impl Values {
    /// The first `count` values of a page with the plain encoding.
    pub(super) fn plain(column: &ColumnDescriptor, mut bytes: Bytes, count: usize) -> Result<Self, Damage> {
        let width = match column.physical_type() {
            PhysicalType::BOOLEAN => return Self::booleans(&bytes, count),
            PhysicalType::BYTE_ARRAY => return Self::with_lengths(bytes, count),
            PhysicalType::INT32 | PhysicalType::FLOAT => 4,
            PhysicalType::INT64 | PhysicalType::DOUBLE => 8,
            PhysicalType::INT96 => 12,
            PhysicalType::FIXED_LEN_BYTE_ARRAY => column.type_length() as usize,
        };
        if width == 0 || count > bytes.len() / width {
            return Err(Damage::Page);
        }
        bytes.truncate(count * width);
        Ok(Self { bytes, layout: Layout::Fixed(width) })
    }

    fn booleans(bits: &[u8], count: usize) -> Result<Self, Damage> {
        let bits = bits.get(..count.div_ceil(8)).ok_or(Damage::Page)?;
        let bytes = (0..count).map(|index| bits[index / 8] >> (index % 8) & 1).collect();
        Ok(Self { bytes, layout: Layout::Fixed(1) })
    }

    fn with_lengths(bytes: Bytes, count: usize) -> Result<Self, Damage> {
        let mut ranges = Vec::with_capacity(count.min(bytes.len() / 4));
        let mut rest = &bytes[..];
        for _ in 0..count {
            let (length, after) = rest.split_first_chunk().ok_or(Damage::Page)?;
            rest = after.get(u32::from_le_bytes(*length) as usize..).ok_or(Damage::Page)?;
            ranges.push(bytes.len() - after.len()..bytes.len() - rest.len());
        }
        Ok(Self { bytes, layout: Layout::Varying(ranges) })
    }

    pub(super) fn len(&self) -> usize {
        match &self.layout {
            Layout::Fixed(width) => self.bytes.len() / width,
            Layout::Varying(ranges) => ranges.len(),
        }
    }

    #[inline]
    pub(super) fn get(&self, index: usize) -> &[u8] {
        match &self.layout {
            Layout::Fixed(width) => &self.bytes[index * width..][..*width],
            Layout::Varying(ranges) => &self.bytes[ranges[index].clone()],
        }
    }

    /// The width of a value and the bytes of all of them, if they have one width.
    pub(super) fn fixed(&self) -> Option<(usize, &[u8])> {
        if let Layout::Fixed(width) = self.layout { Some((width, &self.bytes)) } else { None }
    }
}

/// Has the crate decode a page whose encoding is neither plain nor a dictionary's, and gives `visit` its first
/// `count` values a batch at a time, each with the index of its first. The page has `rows` rows.
pub(super) fn decode(
    column: &ColumnDescriptor,
    encoding: Encoding,
    buf: Bytes,
    rows: usize,
    count: usize,
    mut visit: impl FnMut(usize, &Values) -> Result<(), Refusal>,
) -> Result<(), Refusal> {
    const BATCH: usize = 1024;
    match encoding {
        Encoding::DELTA_LENGTH_BYTE_ARRAY => skip_lengths(&mut &buf[..], rows)?,
        Encoding::DELTA_BYTE_ARRAY => {
            let mut rest = &buf[..];
            skip_lengths(&mut rest, rows)?;
            skip_lengths(&mut rest, rows)?;
        }
        _ => {}
    }
    // The levels are already taken off, so the crate is shown a page of a required column.
    let required =
        Arc::new(ColumnDescriptor::new(decoded_type(column, encoding), 0, 0, column.path().clone()));
    let page = Page::DataPage {
        buf,
        num_values: count as u32,
        encoding,
        def_level_encoding: Encoding::RLE,
        rep_level_encoding: Encoding::RLE,
        statistics: None,
    };
    let mut reader = get_column_reader(required, Box::new(OnePage(Some(page))));
    for start in (0..count).step_by(BATCH) {
        let length = BATCH.min(count - start);
        let plain = guarded(Damage::Page, || next_as_plain(&mut reader, column.physical_type(), length))?;
        visit(start, &Values::plain(column, plain.into(), length)?)?;
    }
    Ok(())
}

/// DuckDB gives 32-bit integers deltas of 33 bits, which the crate refuses. Sums that are taken in 64 bits have the
/// same low half, so all such pages are decoded that way.
fn decoded_type(column: &ColumnDescriptor, encoding: Encoding) -> TypePtr {
    if column.physical_type() == PhysicalType::INT32 && encoding == Encoding::DELTA_BINARY_PACKED {
        let wide = Type::primitive_type_builder(column.name(), PhysicalType::INT64).build();
        return Arc::new(wide.expect("a type without annotations is valid"));
    }
    column.self_type_ptr()
}

fn next_as_plain(reader: &mut ColumnReader, stored: PhysicalType, count: usize) -> Result<Vec<u8>> {
    fn next<T: DataType>(reader: &mut ColumnReaderImpl<T>, count: usize) -> Result<Vec<T::T>> {
        let mut values = Vec::new();
        reader.read_records(count, None, None, &mut values)?;
        Ok(values)
    }
    let mut plain = Vec::new();
    match reader {
        ColumnReader::BoolColumnReader(reader) => {
            for group in next(reader, count)?.chunks(8) {
                plain.push(group.iter().rfold(0, |byte, &bit| byte << 1 | u8::from(bit)));
            }
        }
        ColumnReader::Int32ColumnReader(reader) => {
            plain.extend(next(reader, count)?.into_iter().flat_map(i32::to_le_bytes));
        }
        ColumnReader::Int64ColumnReader(reader) if stored == PhysicalType::INT32 => {
            plain.extend(next(reader, count)?.into_iter().flat_map(|wide| (wide as i32).to_le_bytes()));
        }
        ColumnReader::Int64ColumnReader(reader) => {
            plain.extend(next(reader, count)?.into_iter().flat_map(i64::to_le_bytes));
        }
        ColumnReader::FloatColumnReader(reader) => {
            plain.extend(next(reader, count)?.into_iter().flat_map(f32::to_le_bytes));
        }
        ColumnReader::DoubleColumnReader(reader) => {
            plain.extend(next(reader, count)?.into_iter().flat_map(f64::to_le_bytes));
        }
        ColumnReader::ByteArrayColumnReader(reader) => {
            for value in next(reader, count)? {
                plain.extend((value.len() as u32).to_le_bytes());
                plain.extend(value.data());
            }
        }
        ColumnReader::FixedLenByteArrayColumnReader(reader) => {
            for value in next(reader, count)? {
                plain.extend(value.data());
            }
        }
        // This type has no other encodings, and a batch with too few values is refused.
        ColumnReader::Int96ColumnReader(_) => {}
    }
    Ok(plain)
}

/// Steps over the delta-encoded lengths that start a page of texts, and refuses more of them than the page has rows.
/// The crate would allocate for whatever count they declare.
fn skip_lengths(rest: &mut &[u8], rows: usize) -> Result<(), Damage> {
    let block_size = read_varint(rest)?;
    let miniblocks = read_varint(rest)?;
    let count = read_varint(rest)?;
    let _first_length = read_varint(rest)?;
    let miniblock_size = block_size.checked_div(miniblocks).ok_or(Damage::Page)?;
    if count > rows as u64 {
        return Err(Damage::Page);
    }
    let mut left = count.saturating_sub(1);
    while left > 0 {
        let _least_delta = read_varint(rest)?;
        for &width in rest.split_off(..miniblocks as usize).ok_or(Damage::Page)? {
            if left > 0 {
                let bytes = (miniblock_size / 8).saturating_mul(width.into());
                *rest = rest.get(bytes as usize..).unwrap_or_default();
                left = left.saturating_sub(miniblock_size);
            }
        }
    }
    Ok(())
}

struct OnePage(Option<Page>);

impl Iterator for OnePage {
    type Item = Result<Page>;

    fn next(&mut self) -> Option<Self::Item> {
        self.0.take().map(Ok)
    }
}

impl PageReader for OnePage {
    fn get_next_page(&mut self) -> Result<Option<Page>> {
        Ok(self.0.take())
    }

    fn peek_next_page(&mut self) -> Result<Option<PageMetadata>> {
        let num_levels = self.0.as_ref().map(|page| page.num_values() as usize);
        Ok(num_levels.map(|_| PageMetadata { num_rows: None, num_levels, is_dict: false }))
    }

    fn skip_next_page(&mut self) -> Result<()> {
        self.0 = None;
        Ok(())
    }
}
