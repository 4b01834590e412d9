//! Opens a Parquet file, and checks what its footer claims before anything is allocated for it.

use std::fs::{File, Metadata};
use std::path::Path;
use std::sync::Arc;

use parquet::basic::{CompressionCodec, Repetition};
use parquet::file::metadata::{
    ColumnChunkMetaData, ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader,
    ParquetStatisticsPolicy,
};

use super::guard::guarded;
use super::nesting;
use super::problem::{Damage, ParquetProblem};
use crate::files::open_regular;
use crate::{mapping, memory};

const MAGIC: &[u8] = b"PAR1";
const ENCRYPTED_MAGIC: &[u8] = b"PARE";
/// The footer's length and the magic bytes.
const TAIL_BYTES: u64 = 8;

pub(super) struct ParquetFile {
    pub(super) file: Arc<File>,
    when_opened: Metadata,
    metadata: ParquetMetaData,
    /// Where the pages end.
    footer_start: u64,
}

impl ParquetFile {
    pub(super) fn open(path: &Path) -> Result<Self, ParquetProblem> {
        let file = open_regular(path)?;
        let when_opened = file.metadata()?;
        let head = read_at(&file, 0, when_opened.len().min(4) as usize)?;
        if head == ENCRYPTED_MAGIC {
            return Err(ParquetProblem::Encrypted);
        }
        if !MAGIC.starts_with(&head) {
            return Err(ParquetProblem::NotParquet);
        }
        let tail_start = when_opened.len().checked_sub(TAIL_BYTES).ok_or(ParquetProblem::CutShort)?;
        let tail = read_at(&file, tail_start, TAIL_BYTES as usize)?;
        let Some((length, MAGIC)) = tail.split_first_chunk() else { return Err(ParquetProblem::CutShort) };
        let length = u32::from_le_bytes(*length);
        let footer_start = tail_start.checked_sub(length.into()).ok_or(Damage::Footer)?;
        let footer = read_at(&file, footer_start, length as usize)?;
        nesting::check(&footer)?;

        let options = ParquetMetaDataOptions::new()
            .with_column_stats_policy(ParquetStatisticsPolicy::SkipAll)
            .with_size_stats_policy(ParquetStatisticsPolicy::SkipAll);
        let metadata = guarded(Damage::Footer, || {
            ParquetMetaDataReader::decode_metadata_with_options(&footer, Some(&options))
        })?;
        Ok(Self { file: Arc::new(file), when_opened, metadata, footer_start })
    }

    /// The size of the file, in bytes.
    pub(super) fn length(&self) -> u64 {
        self.when_opened.len()
    }

    /// The names of the columns, nested ones included.
    pub(super) fn names(&self) -> Vec<String> {
        let fields = self.metadata.file_metadata().schema().get_fields();
        fields.iter().map(|field| field.name().trim().to_owned()).collect()
    }

    /// The number of rows, which is not 0.
    pub(super) fn rows(&self) -> Result<u64, ParquetProblem> {
        let mut rows: u64 = 0;
        for group in self.metadata.row_groups() {
            let of_group = u64::try_from(group.num_rows()).map_err(|_| Damage::RowCounts)?;
            rows = rows.checked_add(of_group).ok_or(Damage::RowCounts)?;
        }
        // Some old writers leave the total at 0.
        let total = self.metadata.file_metadata().num_rows();
        if total != 0 && u64::try_from(total) != Ok(rows) {
            return Err(Damage::RowCounts.into());
        }
        if rows == 0 { Err(ParquetProblem::NoRows) } else { Ok(rows) }
    }

    /// The chunks of the column at this position among [`Self::names`], one for each row group that has rows.
    pub(super) fn chunks(&self, position: usize) -> Result<Vec<&ColumnChunkMetaData>, ParquetProblem> {
        let schema = self.metadata.file_metadata().schema_descr();
        let field = &schema.root_schema().get_fields()[position];
        if field.is_group() || field.get_basic_info().repetition() == Repetition::REPEATED {
            return Err(ParquetProblem::Nested);
        }
        let leaf = (0..schema.num_columns()).find(|&leaf| schema.get_column_root_idx(leaf) == position);
        let leaf = leaf.expect("a flat column is a leaf of the schema");
        let mut chunks = Vec::new();
        for group in self.metadata.row_groups().iter().filter(|group| group.num_rows() > 0) {
            let chunk = group.columns().get(leaf).ok_or(Damage::Footer)?;
            if chunk.num_values() != group.num_rows() {
                return Err(Damage::RowCounts.into());
            }
            self.check_chunk(chunk)?;
            chunks.push(chunk);
        }
        Ok(chunks)
    }

    fn check_chunk(&self, chunk: &ColumnChunkMetaData) -> Result<(), ParquetProblem> {
        if chunk.file_path().is_some_and(|path| !path.is_empty()) {
            return Err(ParquetProblem::InOtherFile);
        }
        let (start, length) = guarded(Damage::ChunkRange, || Ok(chunk.byte_range()))?;
        if start.saturating_add(length) > self.footer_start {
            return Err(Damage::ChunkRange.into());
        }
        match chunk.compression_codec() {
            CompressionCodec::BROTLI => Err(ParquetProblem::UnsupportedCodec("Brotli")),
            CompressionCodec::LZO => Err(ParquetProblem::UnsupportedCodec("LZO")),
            _ => Ok(()),
        }
    }

    /// Whether another program has written to the file since it was opened.
    pub(super) fn was_written(&self) -> bool {
        self.file.metadata().is_ok_and(|now| mapping::was_written(&self.when_opened, &now))
    }
}

/// Reads at an offset. Threads share the file, so they cannot use its cursor.
pub(super) fn read_at(file: &File, offset: u64, length: usize) -> Result<Vec<u8>, ParquetProblem> {
    if !memory::fits(length as u64) {
        return Err(ParquetProblem::OutOfMemory);
    }
    let mut bytes = bytemuck::try_zeroed_vec(length).map_err(|()| ParquetProblem::OutOfMemory)?;
    #[cfg(unix)]
    std::os::unix::fs::FileExt::read_exact_at(file, &mut bytes, offset)?;
    #[cfg(windows)]
    if std::os::windows::fs::FileExt::seek_read(file, &mut bytes, offset)? < length {
        return Err(ParquetProblem::Changed);
    }
    Ok(bytes)
}
