//! Checksums of a column's or a matrix's values, of a key's labels, and of a table's file.

use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lanekeeper_base::checksum::Checksum;
use lanekeeper_base::control::{Control, Stopped};
use lanekeeper_base::number::canonical_bits;

use crate::column::Column;
use crate::files::{as_clause, open_regular, shown};

/// How many elements are hashed at a time. It is enough for BLAKE3 to use its vectors.
const BATCH: usize = 8192;
/// A file is hashed this many bytes at a time, which stay in the cache between the read and the hash.
const FILE_BATCH: u64 = 256 << 10;
const FNV_OFFSET_BASIS: u32 = 0x811c_9dc5;
const FNV_PRIME: u32 = 0x0100_0193;

/// Computes one form of [`Checksum`] over elements that arrive in order.
pub enum Hasher {
    Fnv(u32),
    Blake3(Box<blake3::Hasher>),
    /// The labels are hashed last, after every element.
    Blake3WithLabels(Box<blake3::Hasher>, Arc<[String]>),
}

impl Hasher {
    pub fn fnv() -> Self {
        Self::Fnv(FNV_OFFSET_BASIS)
    }

    pub fn blake3() -> Self {
        Self::Blake3(Box::default())
    }

    pub fn blake3_with_labels(labels: Option<&Arc<[String]>>) -> Self {
        Self::Blake3WithLabels(Box::default(), labels.cloned().unwrap_or_default())
    }

    /// A hasher that gives the same form as `checksum`, for a column that has these labels.
    pub fn like(checksum: Checksum, labels: Option<&Arc<[String]>>) -> Self {
        match checksum {
            Checksum::Fnv(_) => Self::fnv(),
            Checksum::Blake3(_) => Self::blake3(),
            Checksum::Blake3WithLabels(_) => Self::blake3_with_labels(labels),
        }
    }

    pub fn update(&mut self, elements: &[f64]) {
        for batch in elements.chunks(BATCH) {
            let bytes: Vec<_> = batch.iter().map(|&element| canonical_bits(element).to_le_bytes()).collect();
            self.update_bytes(bytes.as_flattened());
        }
    }

    /// Hashes the width of a matrix, which follows its last element. A column's width adds nothing.
    pub fn update_width(&mut self, width: usize) {
        if width != 1 {
            self.update_bytes(&(width as u64).to_le_bytes());
        }
    }

    fn update_bytes(&mut self, bytes: &[u8]) {
        match self {
            Self::Fnv(hash) => *hash = fnv_1a(*hash, bytes),
            Self::Blake3(hasher) | Self::Blake3WithLabels(hasher, _) => {
                hasher.update(bytes);
            }
        }
    }

    pub fn finish(self) -> Checksum {
        match self {
            Self::Fnv(hash) => Checksum::Fnv(hash),
            Self::Blake3(hasher) => Checksum::Blake3(hasher.finalize().into()),
            Self::Blake3WithLabels(mut hasher, labels) => {
                hash_labels(&mut hasher, &labels);
                Checksum::Blake3WithLabels(hasher.finalize().into())
            }
        }
    }

    /// The checksum of a value of any width.
    pub fn of_matrix(mut self, matrix: &Column) -> Checksum {
        self.update(matrix);
        self.update_width(matrix.width());
        self.finish()
    }

    pub fn of_column(mut self, elements: &[f64]) -> Checksum {
        self.update(elements);
        self.finish()
    }
}

/// Why a file's bytes have no checksum.
#[derive(Debug, thiserror::Error)]
pub enum FileHashError {
    #[error("cannot read {}: {}", shown(path), as_clause(error))]
    Unreadable { path: PathBuf, error: io::Error },
    #[error("the read was stopped")]
    Stopped,
}

/// The checksum of a table, which is over the bytes of its file.
pub fn of_file(path: &Path, control: &Control) -> Result<Checksum, FileHashError> {
    let _span = tracing::debug_span!("hash_file", ?path).entered();
    let unreadable = |error| FileHashError::Unreadable { path: path.to_owned(), error };
    let file = open_regular(path).map_err(unreadable)?;
    control.expect_reading(file.metadata().map_err(unreadable)?.len());
    let mut hasher = Hasher::blake3();
    let mut batch = Vec::with_capacity(FILE_BATCH as usize);
    while (&file).take(FILE_BATCH).read_to_end(&mut batch).map_err(unreadable)? > 0 {
        hasher.update_bytes(&batch);
        control.advance(batch.len() as u64).map_err(|Stopped| FileHashError::Stopped)?;
        batch.clear();
    }
    Ok(hasher.finish())
}

fn fnv_1a(mut hash: u32, bytes: &[u8]) -> u32 {
    for &byte in bytes {
        hash = (hash ^ u32::from(byte)).wrapping_mul(FNV_PRIME);
    }
    hash
}

/// Each label's length goes before it, so that `ab`, `c` and `a`, `bc` differ.
pub fn hash_labels(hasher: &mut blake3::Hasher, labels: &[String]) {
    for label in labels {
        hasher.update(&(label.len() as u64).to_le_bytes());
        hasher.update(label.as_bytes());
    }
}
