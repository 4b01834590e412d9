//! Compares the checksums of tables, which are over the bytes of their files.

use lanekeeper_base::control::Control;
use lanekeeper_data::hashing::{self, FileHashError};
use lanekeeper_lattice::graph::Blessing;
use lanekeeper_plan::entry::Entry;
use rustc_hash::FxHashMap;

use crate::failure::{ChecksumMismatch, Failure};

/// Each is compared even if nothing reads its table. A file that several tables name is hashed once.
///
/// Call this after the tables are read, so that a change during the read is noticed. Call it even if the read has
/// failed, since data that has changed is then the likelier cause.
pub(crate) fn verify(entry: &Entry, world: u64, control: &Control) -> Result<(), Failure> {
    let mut by_path = FxHashMap::default();
    for table in &entry.checked.graph.tables {
        let Some(Blessing { site, checksum: Some(blessed) }) = table.blessing else { continue };
        let path = &table.source.path;
        if !by_path.contains_key(path) {
            let found = hashing::of_file(path, control).map_err(|error| match error {
                FileHashError::Stopped => Failure::Stopped,
                FileHashError::Unreadable { .. } => Failure::UnreadableTable { site: table.site, error },
            })?;
            by_path.insert(path, found);
        }
        let found = by_path[path];
        if found != blessed {
            let blessed_in = entry.location(site).file.path.clone();
            let mismatch = ChecksumMismatch { site: table.site, blessed, found, blessed_in, world };
            return Err(Failure::ChecksumMismatch(Box::new(mismatch)));
        }
    }
    Ok(())
}
