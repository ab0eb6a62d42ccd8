//! Builds the shared library that the command carries, since `cargo install` installs only programs.
//! It has the C functions, for the GCC plugin, and the ITT collector.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const SOURCES: [(&str, &str); 5] = [
    ("timevar", "DEP_TIMEVAR_ROOT"),
    ("timevar-macros", "DEP_TIMEVAR_MACROS"),
    ("timevar-layouts", "DEP_TIMEVAR_LAYOUTS_ROOT"),
    ("timevar-c", "DEP_TIMEVAR_C_ROOT"),
    ("timevar-itt", "DEP_TIMEVAR_ITT_ROOT"),
];

/// The source of the functions that only the GCC plugin calls.
const FOR_THE_PLUGIN: &str = "src/capture/inject/gcc/carried.rs";

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"))
}

fn manifest() -> String {
    let paths = SOURCES.map(|(name, root)| format!("{name} = {{ path = {:?} }}\n", variable(root)));
    // It has no build script to pass its place on, because that would slow every library that uses it.
    let lite = timevar_lite::__private::SOURCE_FOLDER;
    let all = paths.concat() + &format!("timevar-lite = {{ path = {lite:?} }}\n");
    let linked = paths[0].clone() + &paths[3..].concat();
    let package = "[package]\nname = 'carried'\nedition = '2024'\n[workspace]\n[lib]\npath = 'lib.rs'\ncrate-type = ['cdylib']";
    format!(
        "{package}\n[profile.release]\nstrip = true\nlto = 'thin'\n[dependencies]\n{linked}[patch.crates-io]\n{all}"
    )
}

fn main() -> std::io::Result<()> {
    // Only `build` and `run` use the library, and they need Linux.
    if variable("CARGO_CFG_TARGET_OS") != "linux" {
        return Ok(());
    }
    for (_, root) in SOURCES {
        println!("cargo::rerun-if-changed={}/src", variable(root));
    }
    let (out, here, target) = (
        PathBuf::from(variable("OUT_DIR")),
        variable("CARGO_MANIFEST_DIR"),
        variable("TARGET"),
    );
    // Beside cargo's own profiles, so that they all share one build.
    let built = out.ancestors().nth(4).unwrap_or(&out).join("carried");
    let package = built.join("source");
    fs::create_dir_all(&package)?;
    fs::write(package.join("Cargo.toml"), manifest())?;
    println!("cargo::rerun-if-changed={FOR_THE_PLUGIN}");
    let source = fs::read_to_string(FOR_THE_PLUGIN)?
        + "extern crate timevar_c;\nextern crate timevar_itt;\n";
    // Writing the same text again would make cargo link the library again.
    if !fs::read_to_string(package.join("lib.rs")).is_ok_and(|old| old == source) {
        fs::write(package.join("lib.rs"), source)?;
    }
    // The versions that cargo has just fetched for us, where it wrote them down.
    if let Some(lock) = Path::new(&here)
        .ancestors()
        .map(|folder| folder.join("Cargo.lock"))
        .find(|lock| lock.exists())
    {
        fs::write(package.join("Cargo.lock"), fs::read(lock)?)?;
    }
    let build = |offline: &[&str]| {
        let mut cargo = Command::new(variable("CARGO"));
        cargo
            .args(["build", "--release", "--target", &target])
            .args(offline)
            .arg("--manifest-path")
            .arg(package.join("Cargo.toml"));
        cargo
            .arg("--target-dir")
            .arg(&built)
            .env_remove("RUSTC_WORKSPACE_WRAPPER")
            .status()
            .is_ok_and(|status| status.success())
    };
    // Without `--locked`, `cargo install` may have fetched newer versions than the lock file's.
    assert!(
        build(&["--offline"]) || build(&[]),
        "the shared library did not build"
    );
    fs::copy(
        built.join(target).join("release/libcarried.so"),
        out.join("libtimevar.so"),
    )
    .map(drop)
}
