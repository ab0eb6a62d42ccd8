//! Symbols as people would write them.

use cpp_demangle::{DemangleOptions, Symbol};

/// A template's name can run to megabytes.
const MAX_CHARACTERS: usize = 400;

/// The name of the function behind a symbol of Rust, C++ or C. It has no parameters, and nothing that would
/// tell apart the copies which a compiler makes, such as `.cold` or a hash.
pub fn readable_name(symbol: &str) -> String {
    let plain = without_suffixes(symbol);
    let of_cpp = || {
        let options = DemangleOptions::new().no_params().no_return_type();
        // A name such as `f` would otherwise be read as a type.
        Symbol::new(plain.starts_with("_Z").then_some(plain)?)
            .ok()?
            .demangle_with_options(&options)
            .ok()
    };
    let name = match rustc_demangle::try_demangle(symbol) {
        Ok(of_rust) => format!("{of_rust:#}"),
        Err(_) => of_cpp().unwrap_or_else(|| plain.into()),
    };
    name.chars().take(MAX_CHARACTERS).collect()
}

/// Go has dots within its names, so only the words that compilers add are taken off.
fn without_suffixes(symbol: &str) -> &str {
    const ADDED: [&str; 8] = [
        "cold",
        "part",
        "isra",
        "constprop",
        "llvm",
        "lto_priv",
        "localalias",
        "__uniq",
    ];
    let mut name = symbol.split('@').next().unwrap_or(symbol);
    while let Some((rest, last)) = name.rsplit_once('.')
        && (ADDED.contains(&last) || last.bytes().all(|it| it.is_ascii_digit()))
    {
        name = rest;
    }
    name
}

#[test]
fn each_language_gives_a_plain_name() {
    for (symbol, name) in [
        ("f", "f"),
        ("main.main.func1", "main.main.func1"),
        ("check_sum.part.0.cold", "check_sum"),
        ("memcpy@@GLIBC_2.14", "memcpy"),
        ("_ZN5shape4areaEii.isra.0", "shape::area"),
        ("_ZN3app6decode17h0123456789abcdefE.llvm.77", "app::decode"),
        ("_RNvCs1234_3app6decode", "app::decode"),
    ] {
        assert_eq!(readable_name(symbol), name);
    }
}
