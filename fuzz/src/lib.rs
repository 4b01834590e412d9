//! What the fuzz targets share.

use std::io::Write;

use lanekeeper_base::source::FileSource;
use lanekeeper_data::Column;

/// Saves `bytes` with this extension, and reads the sources that `wanted` makes from a plain one of that file.
/// A refusal must name the file, and a success must give columns of one length that is not 0.
pub fn read_saved(
    bytes: &[u8],
    extension: &str,
    wanted: impl Fn(FileSource) -> Vec<FileSource>,
) -> Option<Vec<Column>> {
    let mut file = tempfile::Builder::new().suffix(extension).tempfile().expect("a scratch file can be made");
    file.write_all(bytes).expect("a scratch file can be written");
    let plain = FileSource::new(file.path(), None);
    let reading = match lanekeeper_data::read(&wanted(plain), Default::default()) {
        Ok(reading) => reading,
        Err(error) => {
            assert!(error.to_string().contains(extension), "{error:?}");
            return None;
        }
    };
    let columns: Vec<Column> = reading.columns.into_iter().map(|(column, _)| column).collect();
    assert!(columns.iter().all(|column| !column.is_empty() && column.len() == columns[0].len()));
    Some(columns)
}
