//! Runs the manual's Rust examples as tests. `timevar-c` builds and runs those in C.

macro_rules! pages {
    ($($name:ident = $path:literal,)*) => {$(
        #[cfg(doctest)]
        #[doc = include_str!($path)]
        mod $name {}
    )*};
}

pages! {
    readme = "../README.md",
    guide = "guide.md",
    inside = "inside.md",
    production = "production.md",
    integrations = "integrations.md",
}
