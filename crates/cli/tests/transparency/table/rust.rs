//! rustc and cargo. Where rustup is installed, both are proxies that start the real programs.

use crate::row::{Mode::*, Row, group, row};

const PACKAGE: &str = r#"printf '[package]\nname = "tiny"\nedition = "2021"\n[workspace]\n' >Cargo.toml
    mkdir src; cp hello.rs src/main.rs; export CARGO_INCREMENTAL=0 CARGO_TARGET_DIR=../spare/target"#;
const TOOLCHAIN: &str = "toolchain=$(rustup show active-toolchain | cut -d' ' -f1)";

#[rustfmt::skip]
pub fn rows() -> Vec<Row> {
    group("rust", &[Build, RustcPasses], vec![
        row("program", "rustc -g hello.rs; ./hello").says("hello").timed("rustc"),
        row("direct", "rustc --crate-type lib -Awarnings --emit link,dep-info,asm hello.rs").direct().timed("rustc"),
        row("error", "echo 'fn main() { 1 }' >wrong.rs; rustc --error-format json wrong.rs").fails(1).says("E0308"),
        // Build scripts probe for unstable features in this way, and choose their code by the answer.
        row("unstable-feature", "echo '#![feature(never_type)]' >probe.rs; rustc --crate-type lib probe.rs")
            .fails(1).says("E0554").under(&[Build]),
        row("questions", "rustc -vV; rustc --print cfg hello.rs; rustc - --print file-names <hello.rs").says("host:"),
        row("response-file", r"printf '%s\n' --emit metadata hello.rs >flags; rustc @flags"),
        row("toolchain", &format!("{TOOLCHAIN}; rustc +$toolchain --emit metadata hello.rs")).timed("rustc"),
        row("proxy-that-is-a-copy", &format!("{TOOLCHAIN}; cp $(command -v rustup) ../spare/rustc
            ../spare/rustc +$toolchain --emit metadata hello.rs")).timed("rustc"),
        row("cargo", &format!(r#"{PACKAGE}; echo 'fn main() {{ println!("cargo:rustc-cfg=built") }}' >build.rs
            cargo run -q --offline; cp $CARGO_TARGET_DIR/debug/tiny ."#)).says("hello").timed("rustc"),
        row("cargo-toolchain", &format!("{TOOLCHAIN}; {PACKAGE}
            RUSTFLAGS=-Dwarnings cargo +$toolchain check -q --offline --message-format json")).says("build-finished").timed("rustc"),
    ])
}
