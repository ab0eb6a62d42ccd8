//! Finding a program as a shell would.

use nix::unistd::{AccessFlags, access};
use std::path::{Path, PathBuf};

/// Where `PATH` has a program of this name. It is `None` for a name that includes a folder.
pub fn find_on_path(name: &Path) -> Option<PathBuf> {
    let folders = std::env::var_os("PATH").filter(|_| name.components().count() == 1)?;
    std::env::split_paths(&folders)
        .map(|folder| folder.join(name))
        .find(|path| path.is_file() && access(path, AccessFlags::X_OK).is_ok())
}
