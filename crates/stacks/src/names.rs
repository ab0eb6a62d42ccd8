//! Symbols as people would write them.

use cpp_demangle::{DemangleOptions, Symbol};

/// A template's name can run to megabytes.
const MAX_CHARACTERS: usize = 400;

/// The name of the function behind a symbol of Rust, C++ or C. It has no parameters, and nothing that would
/// tell apart the copies which a compiler makes, such as `.cold` or a hash.
pub fn readable_name(symbol: &str) -> String {
    let plain = symbol
        .split(['.', '@'])
        .next()
        .filter(|it| !it.is_empty())
        .unwrap_or(symbol);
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

#[test]
fn each_language_gives_a_plain_name() {
    for (symbol, name) in [
        ("f", "f"),
        ("check_sum.part.0.cold", "check_sum"),
        ("memcpy@@GLIBC_2.14", "memcpy"),
        ("_ZN5shape4areaEii.isra.0", "shape::area"),
        ("_ZN3app6decode17h0123456789abcdefE.llvm.77", "app::decode"),
        ("_RNvCs1234_3app6decode", "app::decode"),
    ] {
        assert_eq!(readable_name(symbol), name);
    }
}
