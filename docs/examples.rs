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
    libraries = "libraries.md",
    interpreters = "interpreters.md",
    causes = "causes.md",
    inside = "inside.md",
    hot_paths = "hot-paths.md",
    production = "production.md",
    integrations = "integrations.md",
    from_gcc = "from-gcc.md",
    from_coreclr = "from-coreclr.md",
    from_cacao = "from-cacao.md",
}
