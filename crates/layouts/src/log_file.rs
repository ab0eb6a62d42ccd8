//! A file that is appended to for as long as the program runs.
//!
//! Its descriptor is kept, since the program may give up the right to open it, and a pipe's reader would
//! take a close for the end. But the program may close that descriptor, and get the same number for a file of its
//! own. So it is checked before each use, and once it is lost the file is opened for each write.

use std::fs::File;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use timevar::host::{with_own_descriptors_and, without_cancellation};

#[derive(Debug)]
pub struct LogFile {
    name: PathBuf,
    /// Where it can be opened again, if it is a plain file. The name may be relative, or be `/dev/stdout`.
    real_path: Option<PathBuf>,
    header: Vec<u8>,
    /// The open file, with the `identity` that it had at first.
    kept: Option<(File, Identity)>,
}

type Identity = (u64, u64);

#[cfg(unix)]
fn identity(file: &File) -> io::Result<Identity> {
    use std::os::unix::fs::MetadataExt;
    file.metadata().map(|file| (file.dev(), file.ino()))
}

#[cfg(unix)]
fn descriptor(file: &File) -> i32 {
    std::os::fd::AsRawFd::as_raw_fd(file)
}

/// Programs on other systems have no way to close all handles at once.
#[cfg(not(unix))]
fn identity(_: &File) -> io::Result<Identity> {
    Ok((0, 0))
}

#[cfg(not(unix))]
fn descriptor(_: &File) -> i32 {
    0
}

fn open_with_header(path: &Path, header: &[u8]) -> io::Result<File> {
    let mut file = File::options().create(true).append(true).open(path)?;
    if file.metadata()?.len() == 0 {
        file.write_all(header)?;
    }
    Ok(file)
}

fn named(name: &Path, error: io::Error) -> io::Error {
    io::Error::new(error.kind(), format!("{}: {error}", name.display()))
}

impl LogFile {
    /// Opens the file, and writes `header` if it is empty.
    pub fn open(name: &Path, header: Vec<u8>) -> io::Result<Self> {
        let open = || {
            // A copy never gets the number of a standard stream, which the program may have closed and still write to.
            let file = open_with_header(name, &header)?.try_clone()?;
            identity(&file).map(|identity| (file, identity))
        };
        let kept = without_cancellation(open).map_err(|error| named(name, error))?;
        Ok(Self {
            name: name.into(),
            real_path: name.canonicalize().ok().filter(|path| path.is_file()),
            header,
            kept: Some(kept),
        })
    }

    /// Lets go of the descriptor, without closing it, if it is no longer ours.
    fn forget_if_lost(&mut self) {
        // The empty write fails if the program has opened the same file to read it.
        let is_lost = |(file, first): &mut (File, Identity)| {
            identity(file).ok() != Some(*first)
                || (self.real_path.is_some() && file.write(&[]).is_err())
        };
        std::mem::forget(self.kept.take_if(is_lost));
    }

    /// Appends `text` in one write, so that processes which share the file do not split each other's rows.
    pub fn append(&mut self, text: &[u8]) -> io::Result<()> {
        let kept = self.kept.as_ref().map_or(0, |(file, _)| descriptor(file));
        let write = || {
            self.forget_if_lost();
            match (&mut self.kept, &self.real_path) {
                (Some((file, _)), _) => file.write_all(text),
                (None, Some(path)) => open_with_header(path, &self.header)?.write_all(text),
                (None, None) => Err(io::Error::other("the program has closed it")),
            }
        };
        with_own_descriptors_and(kept, write).map_err(|error| named(&self.name, error))
    }
}

impl Drop for LogFile {
    fn drop(&mut self) {
        without_cancellation(|| {
            self.forget_if_lost();
            self.kept = None;
        });
    }
}
