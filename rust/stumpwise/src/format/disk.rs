//! Writes to a path as opening it would, but replaces a regular file in one step.

use std::fs::File;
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
    match replace(path, Some(&file), &contents) {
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

/// The folder or the file is someone else's, or the file is mounted on its own or is in use.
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
    earlier: Option<&File>,
    contents: impl Fn(&mut dyn Write) -> Result<u64>,
) -> Result<()> {
    let links = || std::iter::successors(Some(path.to_owned()), |link| follow(link));
    // A name such as /dev/stdout stands for an open file, whose holder would not see a new one.
    let mut folders = links().filter_map(|link| link.parent()?.canonicalize().ok());
    if earlier.is_some() && folders.any(|folder| folder.starts_with("/proc")) {
        return Err(io::Error::from(ErrorKind::ResourceBusy).into());
    }
    let path = links().last().unwrap_or_default();
    let create = |temporary: &Path| File::create_new(temporary);
    let new = tempfile::Builder::new().make_in(path.parent().unwrap_or(&path), create)?;
    earlier.map_or(Ok(()), |earlier| copy_access(earlier, new.as_file()))?;
    contents(&mut new.as_file())?;
    new.as_file().sync_all()?;
    new.persist(&path).map_err(|failure| failure.error)?;
    Ok(())
}

fn follow(link: &Path) -> Option<PathBuf> {
    Some(link.with_file_name("").join(link.read_link().ok()?))
}

/// Copies the owner, the mode, and the extended attributes, which hold any access control list.
fn copy_access(from: &File, to: &File) -> io::Result<()> {
    let wanted = from.metadata()?;
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        use xattr::FileExt;

        let made = to.metadata()?;
        if [wanted.uid(), wanted.gid()] != [made.uid(), made.gid()] {
            fchown(to, Some(wanted.uid()), Some(wanted.gid()))?;
        }
        for name in [from, to].into_iter().flat_map(File::list_xattr).flatten() {
            match from.get_xattr(&name)? {
                same if same == to.get_xattr(&name)? => {}
                Some(value) => to.set_xattr(&name, &value)?,
                None => to.remove_xattr(&name)?,
            }
        }
    }
    to.set_permissions(wanted.permissions())
}
