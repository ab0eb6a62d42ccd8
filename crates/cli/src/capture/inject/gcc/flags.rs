//! Which flags of GCC's compilers are known to give the same output with a plugin as without.
//!
//! Those of a language and those of the optimisers do, and the compiler lists them itself. Its other
//! flags mix ways to generate code with ways to show its own state, in which a plugin appears, as in
//! `-fverbose-asm` and `-fdump-passes`. Of those, only the ones named here are taken to be harmless.

use crate::capture::inject::program::{Program, answer, unknown};
use crate::capture::word_lists::{has_prefix_among, is_among};
use anyhow::{Result, ensure};
use itertools::Itertools;

/// The beginnings of flags for the preprocessor, warnings, targets, debug information and files.
const HARMLESS: &str = "-A -C -D -F -H -I -J -M -O -P -U -W -ansi -aux -cpp -dA -dD -dI -dN -dU -dumpbase -dumpdir
    -g -i -m -nocpp -nostd -o -p -quiet -remap -static-lib -std= -traditional -trigraphs -undef -w --output-pch --param --sysroot";
/// The beginnings of what follows `-f` or `-fno-`.
const HARMLESS_AFTER_F: &str = "
    PIC PIE abi- analyzer argument- asan- auto-profile bounds-check builtin call-saved- call-used- callgraph-info
    canon-prefix-map cf-protection check- checking common condition-coverage cx- data-sections debug-prefix-map
    debug-types devirtualize diagnostics-color diagnostics-column diagnostics-escape diagnostics-format=json
    diagnostics-format=text diagnostics-m diagnostics-p diagnostics-show diagnostics-text diagnostics-urls dwarf2-
    eliminate- emit- fat-lto- file-prefix-map fixed- force-addr function-sections gnu-tm gnu-unique harden ident
    inhibit- inline- instrument- keep- large-source-files leading-underscore link-libatomic loop- lto max-errors
    merge- message-length multiflags offload opt-info pcc-struct permitted- pic pie plugin pre-include profile-a profile-c
    profile-d profile-exclude profile-filter profile-generate profile-info profile-note profile-prefix
    profile-reproducible profile-u profile-values random-seed record-gcc-switches reg-struct sanitize show-column
    split-stack stack- strength-reduce strict- strub sync-libcalls syntax-only tabstop test-coverage time-report
    tls-model trampoline tree- unit-at-a-time unsafe- use-ld use-linker-plugin vect-cost-model visibility
    whole-program zero-";
/// The optimisers' one flag that writes out the list of passes, which the plugin adds to.
const LISTS_PASSES: &str = "save-optimization-record";

/// What follows `-f` or `-fno-`.
fn after_f(flag: &str) -> Option<&str> {
    let rest = flag.strip_prefix("-f")?;
    Some(rest.strip_prefix("no-").unwrap_or(rest))
}

/// A flag without its value, as in `template-depth-100`, or without the help's stand-in for one.
fn name_of(flag: &str) -> &str {
    let name = flag.split(['=', '<', '[', ' ']).next().unwrap_or(flag);
    name.trim_end_matches(|it: char| it.is_ascii_digit() || it == '-')
}

/// The names of the `-f` flags of the compiler's language and of its optimisers.
pub fn listed_by(compiler: &Program) -> Result<String> {
    let language = match compiler.path.file_name().and_then(|it| it.to_str()) {
        Some("cc1plus") => "--help=c++",
        Some("f951") => "--help=fortran",
        Some("lto1") => "--help=lto",
        _ => "--help=c",
    };
    let help = answer(compiler.another().args(["--help=optimizers", language]))?;
    let flags = help
        .lines()
        .filter_map(|it| after_f(it.strip_prefix("  ")?));
    Ok(flags
        .map(name_of)
        .filter(|it| *it != LISTS_PASSES)
        .join(" "))
}

/// `listed` is what `listed_by` gave.
pub fn check(arguments: &[String], listed: &str) -> Result<()> {
    for flag in arguments
        .iter()
        .filter(|it| it.starts_with('-') && *it != "-")
    {
        let is_harmless = match after_f(flag) {
            Some(rest) => {
                has_prefix_among(rest, HARMLESS_AFTER_F) || is_among(name_of(rest), listed)
            }
            None => has_prefix_among(flag, HARMLESS),
        };
        ensure!(is_harmless, unknown(flag));
    }
    // The driver leaves this out for `-Q`, and the compiler then prints what it is doing.
    ensure!(arguments.iter().any(|it| it == "-quiet"), unknown("-Q"));
    Ok(())
}
