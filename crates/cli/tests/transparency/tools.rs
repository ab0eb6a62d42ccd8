//! The tools that rows need, and what is made once for all of them.

use crate::common::{ROOT, have, skipped, succeed, timevar};
use crate::row::Row;
use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

/// A row needs each of these that it names, with or without a version.
const PROGRAMS: &str = "cargo ccache clang clang++ g++ gcc gdb gfortran go java javac \
    ld.lld ld64.lld lld lld-link make node rustc rustup wasm-ld";

pub fn inputs() -> PathBuf {
    ROOT.join("crates/cli/tests/transparency/inputs")
}

fn classes() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("transparency-classes")
}

/// The variables that all rows start with.
pub fn environment() -> [(&'static str, OsString); 7] {
    let usual_rustup = || std::env::home_dir().unwrap().join(".rustup").into();
    let rustup = std::env::var_os("RUSTUP_HOME").unwrap_or_else(usual_rustup);
    [
        ("PATH", std::env::var_os("PATH").unwrap()),
        ("LC_ALL", "C".into()),
        ("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR").into()),
        ("CLASSPATH", classes().into()),
        ("RUSTUP_HOME", rustup),
        // Nothing may be downloaded.
        ("RUSTUP_AUTO_INSTALL", "0".into()),
        ("GOPROXY", "off".into()),
    ]
}

fn programs(row: &Row) -> BTreeSet<&str> {
    let is_program = |word: &&str| {
        let name = word.trim_end_matches(|it: char| it.is_ascii_digit() || it == '-');
        PROGRAMS.split(' ').any(|known| known == name)
    };
    let words = row
        .script
        .split(|it: char| it.is_whitespace() || ";()".contains(it));
    words.filter(is_program).collect()
}

/// Whether `compiler` has a file that comes in a package of its own.
fn has_part(compiler: &str, part: &str) -> bool {
    let (path, _) = succeed(Command::new(compiler).arg(format!("-print-file-name={part}")));
    Path::new(path.trim()).is_absolute() || skipped(&format!("{compiler} has no {part}"))
}

fn is_gcc(program: &str) -> bool {
    ["gcc", "g++", "gfortran"]
        .iter()
        .any(|name| program.starts_with(name))
}

/// Leaves out the rows that lack a tool, which is a failure in CI.
pub fn keep_runnable(rows: &mut Vec<Row>) {
    let named = BTreeSet::from_iter(rows.iter().flat_map(programs));
    let is_usable = |program: &&str| {
        have(program) && (!is_gcc(program) || has_part(program, "plugin/include/gcc-plugin.h"))
    };
    let usable = Vec::from_iter(named.into_iter().filter(is_usable).map(String::from));
    let sanitizer = format!("lib/linux/libclang_rt.asan-{}.a", std::env::consts::ARCH);
    rows.retain(|row| {
        programs(row).into_iter().all(|program| {
            let needs_runtime = program.starts_with("clang") && row.script.contains("-fsanitize");
            usable.iter().any(|it| it == program)
                && (!needs_runtime || has_part(program, &sanitizer))
        })
    });
}

/// Compiles the Java program, and has timevar build its plugins. A row that built one would seem to
/// hang, and what the other rows saw would depend on their order.
pub fn prepare(rows: &[Row]) {
    for program in BTreeSet::from_iter(rows.iter().flat_map(programs)) {
        if program == "java" && have("javac") {
            let sources = ["Main.java", "Zone.java"].map(|it| inputs().join(it));
            succeed(Command::new("javac").arg("-d").arg(classes()).args(sources));
        } else if is_gcc(program) {
            let compile = ["build", "--", program, "-S", "-o", "/dev/null", "a.c"];
            succeed(&mut timevar(inputs(), &compile));
        }
    }
}
