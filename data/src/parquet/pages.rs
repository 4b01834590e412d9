//! The pages of one column chunk. The crate finds, verifies and decompresses them; their sizes are checked here.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::sync::Arc;

use bytes::Bytes;
use parquet::basic::{CompressionCodec, Encoding};
use parquet::column::page::{Page, PageReader};
use parquet::errors::{ParquetError, Result};
use parquet::file::metadata::ColumnChunkMetaData;
use parquet::file::reader::{ChunkReader, Length, SerializedPageReader};

use super::footer::read_at;
use super::guard::guarded;
use super::hybrid::read_varint;
use super::problem::{Damage, ParquetProblem};
use crate::memory;

pub(super) enum ChunkPage {
    Dictionary { count: usize, values: Bytes },
    Data(DataPage),
}

pub(super) struct DataPage {
    pub(super) rows: usize,
    /// The definition levels, which are 0 for a null and 1 for a value. A required column has none.
    pub(super) levels: Option<Bytes>,
    pub(super) encoding: Encoding,
    /// The values of the rows that are not null.
    pub(super) values: Bytes,
}

pub(super) struct Pages {
    reader: SerializedPageReader<ChunkBytes>,
    has_levels: bool,
}

impl Pages {
    /// The chunk must have been checked against the size of the file.
    pub(super) fn new(file: Arc<File>, chunk: &ColumnChunkMetaData) -> Result<Self, Damage> {
        let (start, length) = chunk.byte_range();
        let bytes = Arc::new(ChunkBytes { file, end: start + length, codec: chunk.compression_codec() });
        let rows = chunk.num_values() as usize;
        let reader = guarded(Damage::Page, || SerializedPageReader::new(bytes, chunk, rows, None))?;
        Ok(Self { reader, has_levels: chunk.column_descr().max_def_level() > 0 })
    }

    pub(super) fn next(&mut self) -> Result<Option<ChunkPage>, ParquetProblem> {
        let page = guarded(Damage::Page, || match self.reader.get_next_page() {
            Err(ParquetError::External(cause)) if cause.is::<ParquetProblem>() => {
                Ok(Err(*cause.downcast::<ParquetProblem>().expect("its type was tested")))
            }
            page => page.map(Ok),
        })??;
        page.map(|page| self.split(page)).transpose()
    }

    fn split(&self, page: Page) -> Result<ChunkPage, ParquetProblem> {
        let encoding = page.encoding();
        let count = page.num_values() as usize;
        let mut values = page.buffer().clone();
        let mut take = |length: u32| {
            let is_there = length as usize <= values.len();
            is_there.then(|| values.split_to(length as usize)).ok_or(Damage::Page)
        };
        let levels = match page {
            Page::DictionaryPage { encoding: Encoding::PLAIN | Encoding::PLAIN_DICTIONARY, .. } => {
                return Ok(ChunkPage::Dictionary { count, values });
            }
            Page::DictionaryPage { .. } => return Err(Damage::Page.into()),
            Page::DataPage { .. } if !self.has_levels => None,
            Page::DataPage { def_level_encoding: Encoding::RLE, .. } => {
                let length = u32::from_le_bytes(take(4)?[..].try_into().expect("four bytes were taken"));
                Some(take(length)?)
            }
            Page::DataPage { def_level_encoding, .. } => {
                return Err(ParquetProblem::UnsupportedLevels(def_level_encoding));
            }
            Page::DataPageV2 { rep_levels_byte_len, def_levels_byte_len, .. } => {
                take(rep_levels_byte_len)?;
                Some(take(def_levels_byte_len)?).filter(|_| self.has_levels)
            }
        };
        Ok(ChunkPage::Data(DataPage { rows: count, levels, encoding, values }))
    }
}

/// What the crate may read of the file for one chunk.
struct ChunkBytes {
    file: Arc<File>,
    end: u64,
    codec: CompressionCodec,
}

impl ChunkBytes {
    /// The crate allocates the size that a page's header declares, and does not show the header. So its first
    /// three fields are read here: the page's type, its size, and its size when compressed.
    fn check_page_header(&self, offset: u64) -> Result<(), ParquetProblem> {
        /// In Thrift's compact protocol, this starts a 32-bit integer that is the next field in order.
        const NEXT_INTEGER: u8 = 0x15;
        const MAX_FIELD_BYTES: u64 = 6;
        let header = read_at(&self.file, offset, self.available(offset, 3 * MAX_FIELD_BYTES))?;
        let mut rest = &header[..];
        let mut next_field = || {
            rest = rest.strip_prefix(&[NEXT_INTEGER]).ok_or(Damage::Page)?;
            // The lowest bit is the sign, which the crate checks.
            read_varint(&mut rest).map(|zigzag| zigzag >> 1)
        };
        let _page_type = next_field()?;
        let size = next_field()?;
        let compressed_size = next_field()?;
        if size > compressed_size.saturating_mul(max_expansion(self.codec)) {
            return Err(Damage::Page.into());
        }
        if memory::fits(size) { Ok(()) } else { Err(ParquetProblem::OutOfMemory) }
    }

    fn available(&self, offset: u64, wanted: u64) -> usize {
        self.end.saturating_sub(offset).min(wanted) as usize
    }
}

/// No valid page grows by more than this factor when it is decompressed.
fn max_expansion(codec: CompressionCodec) -> u64 {
    match codec {
        CompressionCodec::UNCOMPRESSED | CompressionCodec::SNAPPY => 22,
        CompressionCodec::LZ4 | CompressionCodec::LZ4_RAW => 255,
        CompressionCodec::GZIP => 1032,
        // Zstandard takes four bytes for a block of 128 KiB that repeats one byte.
        _ => 1 << 15,
    }
}

impl Length for ChunkBytes {
    fn len(&self) -> u64 {
        self.end
    }
}

impl ChunkReader for ChunkBytes {
    type T = BufReader<HeaderReader>;

    /// The crate calls this once for each page, at its header.
    fn get_read(&self, start: u64) -> Result<Self::T> {
        const USUAL_HEADER_BYTES: usize = 256;
        self.check_page_header(start).map_err(|problem| ParquetError::External(problem.into()))?;
        let chunk = Self { file: self.file.clone(), ..*self };
        Ok(BufReader::with_capacity(USUAL_HEADER_BYTES, HeaderReader { chunk, offset: start }))
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        let bytes = read_at(&self.file, start, length);
        bytes.map(Bytes::from).map_err(|problem| ParquetError::External(problem.into()))
    }
}

struct HeaderReader {
    chunk: ChunkBytes,
    offset: u64,
}

impl Read for HeaderReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.chunk.available(self.offset, buffer.len() as u64);
        let bytes = read_at(&self.chunk.file, self.offset, length).map_err(io::Error::other)?;
        buffer[..length].copy_from_slice(&bytes);
        self.offset += length as u64;
        Ok(length)
    }
}
