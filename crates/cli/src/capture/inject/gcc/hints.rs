//! What to tell the user when GCC's plugin has not had its usual effect.

use crate::capture::scratch::Scratch;
use crate::capture::search_path::find_on_path;
use std::ffi::OsString;

const CLANG: &str = "\
no GCC ran, and --gcc cannot time clang.
`timevar build` can";
const RUST: &str = "\
no GCC compiled anything, and --gcc cannot time rustc.
`timevar build` times each crate, and with --rustc-passes each pass";
const NO_GCC: &str = "\
no GCC compiled anything. These are the usual causes:
  everything was up to date, and has to be cleaned for a build to be timed;
  the build uses clang or rustc, which only `timevar build` can time;
  tracing is off, and the GCC was moved after it was built, as conda's is, so it needs the flag -B$COMPILER_PATH";

/// ccache takes `COMPILER_PATH` for part of the compiler, so it finds nothing that it has kept.
/// This says so, if ccache is installed and on, and the build was given wrappers.
pub fn ccache_warning(scratch: &Scratch) -> Option<String> {
    let is_on =
        find_on_path("ccache".as_ref()).is_some() && std::env::var_os("CCACHE_DISABLE").is_none();
    (is_on && scratch.wrapper_folder().exists()).then(|| {
        "If this build uses ccache, the GCC plugin made it miss. With --no-plugin it hits as usual.".into()
    })
}

/// Explains why `command_line` left no profile, as far as that can be told.
pub fn why_no_profiles(command_line: &[OsString]) -> &'static str {
    let variables = ["CC", "CXX"].into_iter().filter_map(std::env::var_os);
    let text = Vec::from_iter(command_line.iter().cloned().chain(variables)).join(" ".as_ref());
    let text = text.to_string_lossy();
    // This finds the name in `make CC=/usr/bin/clang-19` and in `sh -c 'cargo build'` alike.
    let mentions = |program| {
        text.split(|c: char| !c.is_alphanumeric())
            .any(|word| word == program)
    };
    if mentions("cargo") || mentions("rustc") {
        RUST
    } else if mentions("clang") {
        CLANG
    } else {
        NO_GCC
    }
}
