//! Replaces a file so that a reader, or a crash, sees all of the old contents or all of the new.

use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

/// Gives `path` what `write` writes, creating the file if need be. If anything fails, it is left as it was.
///
/// The file keeps its permissions, and a symbolic link keeps pointing at it. Other hard links keep the old
/// contents. A device or a named pipe cannot be replaced, so it is written directly.
pub fn replace(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let old = match fs::metadata(path) {
        Ok(old) if !old.is_file() => {
            let device = File::options().write(true).open(path)?;
            return write_buffered(&device, write);
        }
        // A rename asks only for the folder's permission, and would override the file's.
        Ok(old) if old.permissions().readonly() => {
            return Err(io::Error::new(ErrorKind::PermissionDenied, "the file is read-only"));
        }
        Ok(old) => Some(old),
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    let target = behind_links(path)?;
    let mut options = File::options();
    options.write(true);
    // A new file gets what the umask gives. An old one may be private, so its draft starts that way.
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, if old.is_some() { 0o600 } else { 0o666 });
    let fill = |draft: &File| {
        if let Some(old) = &old {
            copy_access(old, draft)?;
        }
        write_buffered(draft, write)?;
        draft.sync_all()
    };
    #[cfg(target_os = "linux")]
    if let Some(draft) = nameless::create(options.clone(), folder_of(&target)) {
        fill(&draft)?;
        let named = draft_beside(&target, |path| nameless::link(&draft, path))?;
        named.persist(target)?;
        return Ok(());
    }
    tracing::debug!(?target, "there are no nameless files here, so the draft has a name");
    let draft = draft_beside(&target, |path| options.create_new(true).open(path))?;
    fill(draft.as_file())?;
    draft.persist(target)?;
    Ok(())
}

/// A draft that gets a name only once it is whole, so that a process that is killed leaves nothing behind.
#[cfg(target_os = "linux")]
mod nameless {
    use std::fs::{File, OpenOptions};
    use std::os::fd::AsRawFd;
    use std::os::unix::fs::OpenOptionsExt;
    use std::path::Path;

    use rustix::fs::{AtFlags, CWD, OFlags, linkat};

    const OPEN_FILES: &str = "/proc/self/fd";

    /// Gives `None` where the file system has no such files, or `/proc` is missing and one could not be named.
    pub(super) fn create(mut options: OpenOptions, folder: &Path) -> Option<File> {
        options.custom_flags(OFlags::TMPFILE.bits().cast_signed());
        options.open(folder).ok().filter(|_| Path::new(OPEN_FILES).is_dir())
    }

    pub(super) fn link(draft: &File, path: &Path) -> std::io::Result<()> {
        Ok(linkat(CWD, format!("{OPEN_FILES}/{}", draft.as_raw_fd()), CWD, path, AtFlags::SYMLINK_FOLLOW)?)
    }
}

fn write_buffered(file: &File, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
    let mut buffered = BufWriter::new(file);
    write(&mut buffered)?;
    buffered.flush()
}

/// Unlike `canonicalize`, this follows a link to a file that does not exist yet.
fn behind_links(path: &Path) -> io::Result<PathBuf> {
    const MAX_LINKS: usize = 64;
    let mut path = std::path::absolute(path)?;
    for _ in 0..MAX_LINKS {
        if !path.is_symlink() {
            return Ok(path);
        }
        path = folder_of(&path).join(path.read_link()?);
    }
    Err(io::Error::other("there are too many levels of symbolic links"))
}

fn folder_of(absolute: &Path) -> &Path {
    absolute.parent().unwrap_or(absolute)
}

/// Makes a draft in the target's own folder, since a rename cannot cross file systems.
fn draft_beside<F>(target: &Path, make: impl FnMut(&Path) -> io::Result<F>) -> io::Result<NamedTempFile<F>> {
    tempfile::Builder::new().prefix(".lane-").make_in(folder_of(target), make)
}

fn copy_access(old: &Metadata, draft: &File) -> io::Result<()> {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        // Only root may give a file away, which is no reason to refuse everyone else.
        if fchown(draft, Some(old.uid()), Some(old.gid())).is_err()
            && let Err(error) = fchown(draft, None, Some(old.gid()))
        {
            tracing::debug!(%error, "the new file keeps neither the old one's owner nor its group");
        }
    }
    draft.set_permissions(old.permissions())
}

#[cfg(all(test, unix))]
mod tests {
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    fn put(path: &Path, text: &str) -> io::Result<()> {
        replace(path, |file| file.write_all(text.as_bytes()))
    }

    fn old_file(mode: u32) -> (tempfile::TempDir, PathBuf) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        fs::write(&path, "old").unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(mode)).unwrap();
        (folder, path)
    }

    fn mode(path: &Path) -> u32 {
        path.metadata().unwrap().permissions().mode() & 0o777
    }

    #[test]
    fn permissions_are_kept() {
        let (_folder, path) = old_file(0o751);
        put(&path, "new").unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), "new");
        assert_eq!(mode(&path), 0o751);
    }

    #[test]
    fn a_new_file_has_the_usual_permissions() {
        let folder = tempfile::tempdir().unwrap();
        let ours = folder.path().join("ours");
        let usual = folder.path().join("usual");
        put(&ours, "new").unwrap();
        fs::write(&usual, "new").unwrap();
        assert_eq!(mode(&ours), mode(&usual));
    }

    #[test]
    fn a_failed_write_leaves_the_old_contents_and_no_draft() {
        let (folder, path) = old_file(0o644);
        let failure = replace(&path, |file| {
            file.write_all(&[b'x'; 100_000])?;
            Err(io::Error::other("the disk is full"))
        });
        assert_eq!(failure.unwrap_err().to_string(), "the disk is full");
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_draft_has_no_name_while_it_is_written() {
        let (folder, path) = old_file(0o644);
        // Older overlay file systems keep the named draft.
        let has_nameless = nameless::create(File::options().write(true).clone(), folder.path()).is_some();
        replace(&path, |file| write!(file, "{}", folder.path().read_dir()?.count())).unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), if has_nameless { "1" } else { "2" });
    }

    #[test]
    fn links_are_written_through_even_if_they_dangle() {
        let (folder, _) = old_file(0o644);
        for target in ["file", "missing"] {
            let link = folder.path().join(format!("link-to-{target}"));
            symlink(target, &link).unwrap();
            put(&link, "new").unwrap();
            assert!(link.is_symlink());
            assert_eq!(fs::read_to_string(folder.path().join(target)).unwrap(), "new");
        }
    }

    #[test]
    fn a_read_only_file_and_a_folder_are_refused() {
        let (folder, path) = old_file(0o444);
        assert_eq!(put(&path, "new").unwrap_err().kind(), ErrorKind::PermissionDenied);
        assert_eq!(put(folder.path(), "new").unwrap_err().kind(), ErrorKind::IsADirectory);
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
    }
}
