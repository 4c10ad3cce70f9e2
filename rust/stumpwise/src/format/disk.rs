//! Writes to a path as opening it would, but replaces a regular file in one step.

use std::fs::{File, Metadata};
use std::io::{self, ErrorKind, Read, Seek, Write};
use std::path::{Path, PathBuf};

use crate::util::{Error, Result, Watch};

/// Gives `path` what `contents` writes. That returns its length, and may be called more than once.
pub fn write_file(path: &Path, contents: impl Fn(&mut dyn Write) -> Result<u64>) -> Result<()> {
    // Opening follows links, waits for a pipe's reader, and refuses a file that is read-only.
    let mut file = match File::options().write(true).open(path) {
        Err(absent) if absent.kind() == ErrorKind::NotFound => {
            return replace(path, None, contents);
        }
        opened => opened?,
    };
    let earlier = file.metadata()?;
    if !earlier.is_file() {
        return contents(&mut file).map(drop);
    }
    match replace(path, Some(&earlier), &contents) {
        Err(Error::Io(cause)) if forbids_replacing(&cause) => {
            make_room(&mut file, earlier.len(), contents(&mut io::sink())?)?;
            // To stop now would leave half of each model.
            let length = Watch::default().during(|| contents(&mut file))?;
            file.set_len(length)?;
            Ok(file.sync_all()?)
        }
        result => result,
    }
}

/// The folder or the file is someone else's, the file is mounted on its own, or it has no name.
fn forbids_replacing(cause: &io::Error) -> bool {
    use ErrorKind::{NotFound, PermissionDenied, ReadOnlyFilesystem, ResourceBusy};
    matches!(cause.kind(), PermissionDenied | ReadOnlyFilesystem | ResourceBusy | NotFound)
}

/// Adds spaces, which JSON ignores, so that a full disk shows while the old file is still whole.
fn make_room(file: &mut File, length: u64, needed: u64) -> io::Result<()> {
    file.seek(io::SeekFrom::End(0))?;
    let padded = io::copy(&mut io::repeat(b' ').take(needed.saturating_sub(length)), file);
    padded.inspect_err(|_| _ = file.set_len(length))?;
    file.rewind()
}

/// Writes a new file beside the one that `path` leads to, and then gives it that name.
fn replace(
    path: &Path,
    earlier: Option<&Metadata>,
    contents: impl Fn(&mut dyn Write) -> Result<u64>,
) -> Result<()> {
    let path = if earlier.is_some() { path.canonicalize()? } else { end_of_links(path) };
    let create = |temporary: &Path| File::create_new(temporary);
    let new = tempfile::Builder::new().make_in(path.parent().unwrap_or(&path), create)?;
    if let Some(earlier) = earlier {
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            let (owner, maker) = ([earlier.uid(), earlier.gid()], new.as_file().metadata()?);
            if owner != [maker.uid(), maker.gid()] {
                fchown(new.as_file(), Some(owner[0]), Some(owner[1]))?;
            }
        }
        new.as_file().set_permissions(earlier.permissions())?;
    }
    contents(&mut new.as_file())?;
    new.as_file().sync_all()?;
    new.persist(&path).map_err(|failure| failure.error)?;
    Ok(())
}

/// Where a file that does not exist yet would be made.
fn end_of_links(path: &Path) -> PathBuf {
    match path.read_link() {
        Ok(target) => end_of_links(&path.with_file_name("").join(target)),
        Err(_) => path.to_owned(),
    }
}
