//! Checksums of a column's values and of a key's labels, for `@bless`.

use std::sync::Arc;

use lanekeeper_analysis::graph::Generator;
use lanekeeper_analysis::scalar::canonical_bits;
use lanekeeper_analysis::{Checksum, Data};

use crate::control::Control;
use crate::failure::Failure;
use crate::generators::Generated;
use crate::{data, mapping};

/// Elements at a time: enough for BLAKE3 to use its vectors.
const PART: usize = 8192;

pub(crate) enum Hasher {
    Fnv(u32),
    Blake3(Box<blake3::Hasher>),
    /// The labels are hashed last, after every element.
    Blake3WithLabels(Box<blake3::Hasher>, Arc<[String]>),
}

impl Hasher {
    pub(crate) fn fnv() -> Self {
        Self::Fnv(0x811c_9dc5)
    }

    pub(crate) fn blake3() -> Self {
        Self::Blake3(Box::default())
    }

    pub(crate) fn blake3_with_labels(labels: Option<&Arc<[String]>>) -> Self {
        Self::Blake3WithLabels(Box::default(), labels.cloned().unwrap_or_default())
    }

    /// One that gives the same form as `checksum`, for a column that has these labels.
    pub(crate) fn like(checksum: Checksum, labels: Option<&Arc<[String]>>) -> Self {
        match checksum {
            Checksum::Fnv(_) => Self::fnv(),
            Checksum::Blake3(_) => Self::blake3(),
            Checksum::Blake3WithLabels(_) => Self::blake3_with_labels(labels),
        }
    }

    pub(crate) fn update(&mut self, elements: &[f64]) {
        for part in elements.chunks(PART) {
            let bytes: Vec<_> = part.iter().map(|&element| canonical_bits(element).to_le_bytes()).collect();
            match self {
                Self::Fnv(hash) => {
                    *hash = bytes
                        .as_flattened()
                        .iter()
                        .fold(*hash, |hash, &byte| (hash ^ u32::from(byte)).wrapping_mul(0x0100_0193))
                }
                Self::Blake3(hasher) | Self::Blake3WithLabels(hasher, _) => {
                    _ = hasher.update(bytes.as_flattened())
                }
            }
        }
    }

    pub(crate) fn finish(self) -> Checksum {
        match self {
            Self::Fnv(hash) => Checksum::Fnv(hash),
            Self::Blake3(hasher) => Checksum::Blake3(hasher.finalize().into()),
            Self::Blake3WithLabels(mut hasher, labels) => {
                hash_labels(&mut hasher, &labels);
                Checksum::Blake3WithLabels(hasher.finalize().into())
            }
        }
    }

    pub(crate) fn of_column(mut self, elements: &[f64]) -> Checksum {
        self.update(elements);
        self.finish()
    }

    /// That of `source(count:)`, which is never held whole.
    pub(crate) fn of_counted(
        mut self,
        count: u64,
        world: u64,
        control: &Control,
    ) -> Result<Checksum, Failure> {
        let mut source =
            Generated::new(Generator::World, count, 0.0, world).expect("only a stream can be bad");
        let mut part = vec![0.0; PART];
        for first in (0..count).step_by(PART) {
            let part = &mut part[..(count - first).min(PART as u64) as usize];
            source.fill(first, part);
            self.update(part);
            control.advance(0)?;
        }
        Ok(self.finish())
    }
}

/// Each label's length goes before it, so that `ab`, `c` and `a`, `bc` differ.
pub(crate) fn hash_labels(hasher: &mut blake3::Hasher, labels: &[String]) {
    for label in labels {
        hasher.update(&(label.len() as u64).to_le_bytes());
        hasher.update(label.as_bytes());
    }
}

/// Reads the data, and hashes it with the hasher that `hasher_for` gives for its labels.
fn read_and_hash(
    data: &Data,
    world: u64,
    hasher_for: impl FnOnce(Option<&Arc<[String]>>) -> Hasher,
) -> Result<Checksum, String> {
    match data {
        Data::File(source) => {
            let columns = data::read(std::slice::from_ref(source)).map_err(|error| error.message)?;
            let checksum = hasher_for(columns[0].key_texts()).of_column(&columns[0]);
            mapping::check_unchanged().map_err(|changed| changed.to_string())?;
            Ok(checksum)
        }
        Data::Counted(count) => {
            hasher_for(None).of_counted(*count, world, &Control::default()).map_err(|failure| failure.message)
        }
    }
}

/// The checksum to write for this data today: BLAKE3 for a file, with the labels if it is read as a key, and
/// the core language's for a counted source.
pub fn of_data(data: &Data, world: u64) -> Result<Checksum, String> {
    read_and_hash(data, world, |labels| match data {
        Data::File(source) if source.as_key => Hasher::blake3_with_labels(labels),
        Data::File(_) => Hasher::blake3(),
        Data::Counted(_) => Hasher::fnv(),
    })
}

pub fn matches(data: &Data, world: u64, checksum: Checksum) -> Result<bool, String> {
    Ok(read_and_hash(data, world, |labels| Hasher::like(checksum, labels))? == checksum)
}

/// What to run so that the blessings of a program cover its data as it is now.
pub fn command_to_accept(program: &str, world: u64) -> String {
    let world = if world == 1 { String::new() } else { format!(" --world {world}") };
    format!("lane bless --update{world} {program}")
}
