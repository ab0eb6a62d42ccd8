//! Names that no two runs, and no two temporary files, share.

use std::hash::{BuildHasher, RandomState};
use std::time::SystemTime;

/// 64 random bits in hexadecimal. A forked child inherits its parent's random state, so the time
/// and the process id are mixed in to keep the two apart.
pub fn random_id() -> String {
    format!(
        "{:016x}",
        RandomState::new().hash_one((SystemTime::now(), std::process::id()))
    )
}
