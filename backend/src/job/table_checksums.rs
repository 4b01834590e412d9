//! Compares the checksums of tables, which are over the bytes of their files.

use lanekeeper_base::control::Control;
use lanekeeper_data::hashing::{self, FileHashError};
use lanekeeper_lattice::graph::Blessing;
use rustc_hash::FxHashMap;

use super::Job;
use crate::failure::Failure;

/// Each is compared even if nothing reads its table. A file that several tables name is hashed once.
pub(crate) fn verify(job: &Job, control: &Control) -> Result<(), Failure> {
    let mut by_path = FxHashMap::default();
    for table in &job.entry.checked.graph.tables {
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
            return Err(job.checksum_mismatch(table.site, site, blessed, found));
        }
    }
    Ok(())
}
