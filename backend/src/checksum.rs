//! Checksums of a column's values, for `@bless`.

use lanekeeper_analysis::graph::Generator;
use lanekeeper_analysis::scalar::canonical_bits;
use lanekeeper_analysis::{Checksum, Data};

use crate::control::Control;
use crate::data;
use crate::failure::Failure;
use crate::generators::Generated;

/// Elements at a time: enough for BLAKE3 to use its vectors.
const PART: usize = 8192;

pub(crate) enum Hasher {
    Fnv(u32),
    Blake3(Box<blake3::Hasher>),
}

impl Hasher {
    pub(crate) fn fnv() -> Self {
        Self::Fnv(0x811c_9dc5)
    }

    pub(crate) fn blake3() -> Self {
        Self::Blake3(Box::default())
    }

    pub(crate) fn like(checksum: Checksum) -> Self {
        if matches!(checksum, Checksum::Fnv(_)) { Self::fnv() } else { Self::blake3() }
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
                Self::Blake3(hasher) => _ = hasher.update(bytes.as_flattened()),
            }
        }
    }

    pub(crate) fn finish(self) -> Checksum {
        match self {
            Self::Fnv(hash) => Checksum::Fnv(hash),
            Self::Blake3(hasher) => Checksum::Blake3(hasher.finalize().into()),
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

    fn of_data(self, data: &Data, world: u64) -> Result<Checksum, String> {
        match data {
            Data::File(source) => {
                Ok(self
                    .of_column(&data::read(std::slice::from_ref(source)).map_err(|error| error.message)?[0]))
            }
            Data::Counted(count) => {
                self.of_counted(*count, world, &Control::default()).map_err(|failure| failure.message)
            }
        }
    }
}

/// The checksum to write for this data today: BLAKE3 for a file, and the core language's for a counted source.
pub fn of_data(data: &Data, world: u64) -> Result<Checksum, String> {
    if matches!(data, Data::File(_)) { Hasher::blake3() } else { Hasher::fnv() }.of_data(data, world)
}

pub fn matches(data: &Data, world: u64, checksum: Checksum) -> Result<bool, String> {
    Ok(Hasher::like(checksum).of_data(data, world)? == checksum)
}

/// What to run so that the blessings of a program cover its data as it is now.
pub fn command_to_accept(program: &str, world: u64) -> String {
    let world = if world == 1 { String::new() } else { format!(" --world {world}") };
    format!("lane bless --update{world} {program}")
}
