//! Reading a file of bounded size, and writing one whole or not at all. A C host cannot cancel a
//! thread in the middle of either.

use crate::cancellation::without_cancellation;
use crate::error::Error;
use crate::folder::draft_name;
use std::fs::{self, File};
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;

const MAX_FILE_BYTES: u64 = 1 << 30;

pub(crate) fn read(path: &Path) -> io::Result<Vec<u8>> {
    without_cancellation(|| {
        let file = File::open(path)?;
        let mut bytes = Vec::new();
        // A pipe has no length to check beforehand, so the read has a limit too.
        if file.metadata()?.len() > MAX_FILE_BYTES
            || file.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES
        {
            return Err(io::Error::other(
                "larger than the limit of 1 GiB for a profile",
            ));
        }
        Ok(bytes)
    })
}

/// Replaces the file at `path` with what `write` writes. It goes to a hidden file in the same folder
/// first, which is then renamed, so a reader sees either the old file or the whole of the new one.
///
/// If it `is_private`, only its owner can ever have opened it. Outside Unix, a file has the rights
/// that its folder gives it.
pub fn replace_file(
    path: &Path,
    is_private: bool,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), Error> {
    let mut options = File::options();
    if is_private {
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    }
    let attempt = |draft: &Path| {
        let mut out = BufWriter::new(options.write(true).create_new(true).open(draft)?);
        write(&mut out)?;
        out.flush()?;
        fs::rename(draft, path)
    };
    without_cancellation(|| {
        let draft = path.with_file_name(draft_name());
        attempt(&draft).inspect_err(|_| _ = fs::remove_file(&draft))
    })
    .map_err(|error| Error::new(error).in_file(path))
}
