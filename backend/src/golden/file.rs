//! Gets the bytes at a golden file's path, without waiting for what may never come.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

/// Room for 50,000 long outputs. It keeps a data file that is named by mistake from filling memory.
const MAX_BYTES: u64 = 64 << 20;

/// A file that is only compared may also be a pipe, as in `--golden <(git show main:model.golden)`.
pub(super) fn read(path: &Path, is_to_be_replaced: bool) -> io::Result<Vec<u8>> {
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
