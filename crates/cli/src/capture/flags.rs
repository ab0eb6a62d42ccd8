//! The flags of compilers, linkers and build tools that are known to hold no secret.
//!
//! Invariant: no pattern here takes free text. A value is one of a few words, or a short number.

use regex::bytes::Regex;
use std::sync::LazyLock;

/// Patterns for whole words. None of these flags takes the next word as its value.
const OF_COMPILERS: &[&str] = &[
    r"-[cSEvws]|-MM?D?|-MP|-cc1|--version|--precompile|-fsyntax-only",
    r"-O([0-3sgz]|fast)?|-g(gdb)?[0-3]?|-g(dwarf(-[2-5])?|split-dwarf|line-tables-only)",
    r"-std=(c|gnu)(\+\+)?[0-9][0-9a-z]|-W(all|extra|error|pedantic)|-pedantic|-DNDEBUG",
    r"-shared|-static(-pie)?|-(no-)?pie|-pipe|-pthread|-rdynamic|--gc-sections|--coverage",
    r"-m(32|64)|-m(arch|tune)=(native|generic|x86-64(-v[2-4])?)",
    r"-f(lto|wpa)(=(thin|full|auto|jobserver|[0-9]{1,3}))?|-fltrans|-fno-lto",
    r"-flto-partition=(balanced|one|1to1|max|none)|-fuse-ld=(bfd|gold|lld|mold)",
    r"-f(no-)?(pic|PIC|pie|PIE|exceptions|rtti|inline|openmp|modules(-ts)?|fat-lto-objects)",
    r"-f(no-)?(function-sections|data-sections|omit-frame-pointer|strict-aliasing|fast-math)",
    r"-f(no-)?(unroll-loops|stack-protector(-strong|-all)?|profile-(generate|use))",
    r"-fvisibility=(default|hidden)|-ftime-(report|trace)",
    r"-fsanitize=(,?(address|undefined|thread|memory|leak|fuzzer))+",
    r"--?(thinlto-jobs|plugin-opt=jobs)=([0-9]{1,3}|all)",
    r"--edition=20[0-9]{2}|--test",
];

/// What may follow rustc's `-C`.
const OF_RUSTC: &[&str] = &[
    r"opt-level=[0-3sz]|debuginfo=[0-2]|codegen-units=[0-9]{1,3}",
    r"lto(=(thin|fat|off))?|panic=(abort|unwind)",
];

const OF_TOOLS: &[&str] = &[
    r"-[Bks]*j[0-9]{0,3}|-[Bks]+|--(jobs|parallel)(=[0-9]{1,3})?|--build|--install|--release",
    r"all|build|check|clean|install|test",
];

fn any_of(patterns: &[&str]) -> Regex {
    Regex::new(&format!("^({})$", patterns.join("|"))).expect("a valid pattern")
}

/// Whether `word` is a harmless flag of a compiler or a linker, which is whole in itself.
pub fn is_of_a_compiler(word: &str) -> bool {
    static KNOWN: LazyLock<Regex> = LazyLock::new(|| any_of(OF_COMPILERS));
    KNOWN.is_match(word.as_bytes())
}

/// What is stored of a linker's flag for the ThinLTO cache, in any spelling. Its value is free text.
pub const THINLTO_CACHE: &str = "--thinlto-cache-dir=…";

/// Whether `word` gives a linker the folder of its ThinLTO cache.
pub fn names_a_thinlto_cache(word: &str) -> bool {
    let name = word.trim_start_matches('-');
    name.starts_with("thinlto-cache-dir") || name.starts_with("plugin-opt=cache-dir")
}

/// Whether `word` is a harmless flag or target of a build tool.
pub fn is_of_a_tool(word: &str) -> bool {
    static KNOWN: LazyLock<Regex> = LazyLock::new(|| any_of(OF_TOOLS));
    KNOWN.is_match(word.as_bytes())
}

/// Whether `flag` takes the next word as its value, and `value` is a harmless one for it.
pub fn is_pair(flag: &str, value: &str) -> bool {
    static CODE_GENERATION: LazyLock<Regex> = LazyLock::new(|| any_of(OF_RUSTC));
    match flag {
        "-C" => CODE_GENERATION.is_match(value.as_bytes()),
        "-j" | "--jobs" | "--parallel" => value.len() <= 3 && value.parse::<u16>().is_ok(),
        _ => false,
    }
}
