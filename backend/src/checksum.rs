//! The checksums of a program's sources, for `@bless`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use lanekeeper_base::checksum::Checksum;
use lanekeeper_base::control::Control;
use lanekeeper_base::source::{Data, FileSource, NeededChecksum};
use lanekeeper_data::hashing::{self, FileHashError, Hasher};
use lanekeeper_data::mapping::{self, ChangedFile};
use lanekeeper_data::{Column, ReadContext, ReadError, Warning};
use lanekeeper_lattice::operation::Generator;
use rustc_hash::FxHashMap;

use crate::failure::Failure;
use crate::generators::Generated;

/// `source(count:)` is hashed this many elements at a time, and never held whole.
const PART_LENGTH: usize = 8192;

/// Why the data of a source has no checksum.
#[derive(Debug, thiserror::Error)]
pub enum ChecksumError {
    #[error(transparent)]
    Unreadable(#[from] ReadError),
    #[error(transparent)]
    UnreadableTable(#[from] FileHashError),
    #[error(
        "a key in {} has changed since it was blessed, so its checksum was not upgraded; if the new data is right, \
         accept it with `lane bless --update`",
        lanekeeper_data::shown(.0)
    )]
    Stale(PathBuf),
    #[error(transparent)]
    Changed(#[from] ChangedFile),
}

/// The checksum of `source(count:)`. It fails only if it is stopped.
pub(crate) fn of_counted(
    mut hasher: Hasher,
    count: u64,
    world: u64,
    control: &Control,
) -> Result<Checksum, Failure> {
    let mut source = Generated::new(Generator::World, count, 0.0, world).expect("only a stream can be bad");
    let mut part = vec![0.0; PART_LENGTH];
    for first in (0..count).step_by(PART_LENGTH) {
        let part = &mut part[..(count - first).min(PART_LENGTH as u64) as usize];
        source.fill(first, part);
        hasher.update(part);
        control.advance(0)?;
    }
    Ok(hasher.finish())
}

/// The data of a program's sources as it is today, for taking checksums outside a run.
pub struct Today<'a> {
    world: u64,
    context: ReadContext<'a>,
    /// The columns of CSV files, or why each cannot be read. Other data is read when it is hashed.
    tables: FxHashMap<FileSource, Result<Column, ReadError>>,
    pub warnings: Vec<Warning>,
}

impl<'a> Today<'a> {
    /// Reads the sources of each CSV file together, as a run does, so that both refuse the same files.
    ///
    /// `control` counts the progress of this and of each checksum. It must not be stopped.
    pub fn read<'data>(
        all_data: impl IntoIterator<Item = &'data Data>,
        world: u64,
        control: &'a Control,
    ) -> Self {
        let mut by_file: BTreeMap<&Path, Vec<FileSource>> = BTreeMap::new();
        for data in all_data {
            if let Data::File(source) = data
                && lanekeeper_data::is_table(source)
            {
                by_file.entry(&source.path).or_default().push(source.clone());
            }
        }
        let context = ReadContext { control, ..ReadContext::default() };
        let mut today = Self { world, context, tables: FxHashMap::default(), warnings: Vec::new() };
        for sources in by_file.into_values() {
            today.read_table(sources);
        }
        today
    }

    /// A source that is refused does not keep the others from being read.
    fn read_table(&mut self, mut sources: Vec<FileSource>) {
        while !sources.is_empty() {
            match lanekeeper_data::read(&sources, self.context) {
                Ok(reading) => {
                    let columns = reading.columns.into_iter().map(|(column, _)| Ok(column));
                    self.tables.extend(sources.into_iter().zip(columns));
                    self.warnings.extend(reading.warnings);
                    return;
                }
                Err(error) => {
                    let refused = sources[error.source].clone();
                    sources.retain(|source| *source != refused);
                    self.tables.insert(refused, Err(error));
                }
            }
        }
    }

    /// The checksum to write for this data: BLAKE3 for a file, with the labels if it is read as a key, and the
    /// core language's for a counted source.
    pub fn checksum(&self, data: &Data) -> Result<Checksum, ChecksumError> {
        self.hash(data, |labels| match data {
            Data::File(source) if source.is_key() => Hasher::blake3_with_labels(labels),
            Data::File(_) | Data::Table(_) => Hasher::blake3(),
            Data::Counted(_) => Hasher::fnv(),
        })
    }

    pub fn matches(&self, data: &Data, checksum: Checksum) -> Result<bool, ChecksumError> {
        Ok(self.hash(data, |labels| Hasher::like(checksum, labels))? == checksum)
    }

    /// Hashes the data with the hasher that `hasher_for` gives for its labels. A table's checksum has only one form.
    fn hash(
        &self,
        data: &Data,
        hasher_for: impl FnOnce(Option<&Arc<[String]>>) -> Hasher,
    ) -> Result<Checksum, ChecksumError> {
        match data {
            Data::File(source) => {
                let column = self.column(source)?;
                let checksum = hasher_for(column.key_texts()).of_matrix(&column);
                mapping::check_unchanged()?;
                Ok(checksum)
            }
            Data::Table(path) => Ok(hashing::of_file(path, self.context.control)?),
            Data::Counted(count) => {
                let checksum = of_counted(hasher_for(None), *count, self.world, &Control::default());
                Ok(checksum.expect("nothing can stop it"))
            }
        }
    }

    fn column(&self, source: &FileSource) -> Result<Column, ReadError> {
        if let Some(column) = self.tables.get(source) {
            return column.clone();
        }
        let mut reading = lanekeeper_data::read(std::slice::from_ref(source), self.context)?;
        Ok(reading.columns.remove(0).0)
    }
}

/// The checksums that a fix waits for. An upgrade never blesses data that has changed.
pub fn for_fix(needed: &[NeededChecksum], world: u64) -> Result<Vec<Checksum>, ChecksumError> {
    let unwatched = Control::default();
    let today = Today::read(needed.iter().map(|needed| &needed.data), world, &unwatched);
    let mut checksums = Vec::new();
    for NeededChecksum { data, upgrades } in needed {
        if let (Data::File(source), Some(older)) = (data, upgrades)
            && !today.matches(data, *older)?
        {
            return Err(ChecksumError::Stale(source.path.clone()));
        }
        checksums.push(today.checksum(data)?);
    }
    Ok(checksums)
}
