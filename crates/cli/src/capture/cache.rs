//! Files that the command unpacks or builds on first use, and keeps in the user's cache folder.
//!
//! Invariant: a file there is whole, even if many processes ask for it at once or one is killed.

use anyhow::{Context, Result};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libtimevar.so"));

pub fn digest(of: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    of.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// The file `name` for this `version`. If it is not there, `make` writes it, whole or not at all.
pub fn cached(
    version: impl Hash,
    name: &str,
    make: impl FnOnce(&Path) -> Result<()>,
) -> Result<PathBuf> {
    let configured = std::env::var_os("XDG_CACHE_HOME")
        .map(PathBuf::from)
        .filter(|folder| folder.is_absolute());
    let base = configured
        .or(std::env::home_dir().map(|home| home.join(".cache")))
        .context("set XDG_CACHE_HOME to a folder for timevar's files")?;
    let folder = base.join("timevar").join(digest(version));
    let path = folder.join(name);
    if !path.exists() {
        let lock = std::fs::create_dir_all(&folder).and_then(|()| std::fs::File::open(&folder));
        let lock =
            lock.with_context(|| format!("{} (XDG_CACHE_HOME moves it)", folder.display()))?;
        // The compilers of a parallel build all get here at once, and only one should make the file.
        lock.lock()?;
        if !path.exists() {
            make(&folder.join("draft"))?;
            std::fs::rename(folder.join("draft"), &path)?;
        }
    }
    Ok(path)
}

/// The shared library with the C functions and the ITT collector.
pub fn library() -> Result<PathBuf> {
    static VERSION: LazyLock<String> = LazyLock::new(|| digest(LIBRARY));
    cached(&*VERSION, "libtimevar.so", |draft| {
        Ok(std::fs::write(draft, LIBRARY)?)
    })
}

/// The shared library that samples a program which does not have timevar.
pub fn preload_library() -> Result<PathBuf> {
    const BYTES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libtimevar-preload.so"));
    cached(BYTES, "libtimevar-preload.so", |draft| {
        Ok(std::fs::write(draft, BYTES)?)
    })
}
