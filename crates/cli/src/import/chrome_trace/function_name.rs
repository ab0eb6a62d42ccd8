//! From a symbol in lld's trace to the name of its function, as the GCC plugin would give it.

use cpp_demangle::{DemangleOptions, Symbol};
use std::fmt::{self, Write};

const MAX_BYTES: usize = 256;

/// Text that stops at the limit, since a short symbol can stand for a name of any length.
#[derive(Default)]
struct Bounded(String);

impl Write for Bounded {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        for letter in text.chars() {
            if self.0.len() >= MAX_BYTES {
                self.0.push('…');
                return Err(fmt::Error);
            }
            self.0.push(letter);
        }
        Ok(())
    }
}

/// A C++ function keeps its parameters, which tell overloads apart.
fn of_cpp(symbol: &str) -> Option<String> {
    // A name such as `f` would be read as a type. What follows a dot marks a copy that LLVM has made.
    let original = symbol.split('.').next().filter(|it| it.starts_with("_Z"))?;
    let (mut name, options) = (Bounded::default(), DemangleOptions::new().no_return_type());
    let outcome = Symbol::new(original)
        .ok()?
        .structured_demangle(&mut name, &options);
    (outcome.is_ok() || name.0.len() > MAX_BYTES).then_some(name.0)
}

pub fn function_name(symbol: &str) -> String {
    let mut name = Bounded::default();
    // An error only says that the name was cut short.
    let _ = match rustc_demangle::try_demangle(symbol) {
        Ok(of_rust) => write!(name, "{of_rust:#}"),
        Err(_) => name.write_str(of_cpp(symbol).as_deref().unwrap_or(symbol)),
    };
    name.0
}

#[test]
fn each_language_gives_a_full_name() {
    for (symbol, name) in [
        ("f", "f"),
        ("_Zbroken", "_Zbroken"),
        ("_ZN1n1S1fEPli", "n::S::f(long*, int)"),
        ("_ZL4areai.llvm.123", "area(int)"),
        ("_Z3maxIiET_S0_S0_", "max<int>(int, int)"),
        ("_ZN3app6decode17h0123456789abcdefE.llvm.77", "app::decode"),
    ] {
        assert_eq!(function_name(symbol), name);
    }
    let long = function_name(&format!("_Z1f{}", "i".repeat(100)));
    assert!(
        long.starts_with("f(int, ") && long.ends_with('…') && long.len() == MAX_BYTES + 3,
        "{long}"
    );
}
