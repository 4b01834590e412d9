//! Reads and writes the file at a path, without waiting for what may never come.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use lanekeeper_data::atomic;

use super::{Golden, GoldenError, GoldenFormatError};

/// Room for 50,000 long outputs. It keeps a data file that is named by mistake from filling memory.
const MAX_BYTES: u64 = 64 << 20;

/// Gives what the file holds or, if it is to be updated and may be, `None`.
pub(super) fn open(path: &Path, update: bool) -> Result<Option<Golden>, GoldenError> {
    let bytes = match read(path, update) {
        Ok(bytes) => bytes,
        Err(error) if error.kind() != ErrorKind::NotFound => {
            return Err(GoldenError::Unreadable { path: path.to_owned(), error });
        }
        Err(_) if update => Vec::new(),
        Err(_) => return Err(GoldenError::Missing { path: path.to_owned() }),
    };
    match (Golden::read(&bytes), update) {
        (Ok(stored), false) => Ok(Some(stored)),
        // A merge may have damaged it. But a file of another kind, or of a later release, is not ours to replace.
        (Ok(_) | Err(GoldenFormatError::Damaged { .. }), true) => Ok(None),
        (Err(_), true) if bytes.trim_ascii().is_empty() => Ok(None),
        (Err(error), _) => Err(GoldenError::Malformed { path: path.to_owned(), error }),
    }
}

pub(super) fn write(path: &Path, golden: &Golden) -> Result<(), GoldenError> {
    atomic::replace(path, |file| write!(file, "{golden}"))
        .map_err(|error| GoldenError::Unwritable { path: path.to_owned(), error })
}

/// A file that is only compared may also be a pipe, as in `--golden <(git show main:model.golden)`.
fn read(path: &Path, is_to_be_replaced: bool) -> io::Result<Vec<u8>> {
    let kind = path.metadata()?.file_type();
    if kind.is_file() {
        return read_limited(File::open(path)?);
    }
    if kind.is_dir() {
        return Err(io::Error::other("it is a folder"));
    }
    #[cfg(unix)]
    if std::os::unix::fs::FileTypeExt::is_fifo(&kind) && !is_to_be_replaced {
        return read_pipe(path);
    }
    Err(io::Error::other("it is a pipe or a device, not a regular file"))
}

/// A plain `open` would wait for a writer. Opened like this, a pipe that has none is at its end.
#[cfg(unix)]
fn read_pipe(path: &Path) -> io::Result<Vec<u8>> {
    use rustix::fs::{Mode, OFlags, fcntl_setfl, open};

    let pipe = open(path, OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())?;
    fcntl_setfl(&pipe, OFlags::empty())?;
    let bytes = read_limited(pipe.into())?;
    if bytes.is_empty() {
        return Err(io::Error::other("it is a pipe that nothing is written to"));
    }
    Ok(bytes)
}

fn read_limited(file: File) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    file.take(MAX_BYTES).read_to_end(&mut bytes)?;
    Ok(bytes)
}
