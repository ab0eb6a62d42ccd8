//! Builds `library/` into two shared libraries, for the command to hold within itself. That takes a second
//! run of cargo: `cargo install` installs only programs, and stable cargo cannot give one crate
//! another's shared library.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("cargo sets {name}"))
}

/// It cannot be a file in `library/`, since cargo leaves a folder with a manifest out of a package.
fn manifest(here: &Path) -> String {
    let version = variable("CARGO_PKG_VERSION");
    let is_in_workspace = here.ends_with("crates/cli");
    let dependency = |(name, folder)| match is_in_workspace {
        true => format!("{name}.path = {:?}\n", here.join(folder)),
        false => format!("{name} = '={version}'\n"),
    };
    let ours = [
        ("timevar", "../.."),
        ("timevar-c", "../c"),
        ("timevar-itt", "../itt"),
        ("timevar-profile", "../profile"),
        ("timevar-stacks", "../stacks"),
    ];
    format!(
        "package = {{ name = 'timevar-library', edition = '2024' }}
         lib = {{ path = {:?}, crate-type = ['cdylib'] }}
         example = [{{ name = 'preload', path = {:?}, crate-type = ['cdylib'] }}]
         profile.release = {{ strip = true, lto = 'thin' }}
         [workspace]
         [dependencies]
         libc = '0.2'
         serde = {{ version = '1', features = ['derive', 'rc'] }}
         {}",
        here.join("library/lib.rs"),
        here.join("library/preload.rs"),
        ours.map(dependency).concat(),
    )
}

fn main() -> std::io::Result<()> {
    // Only `build` and `run` use the library, and they need Linux.
    if variable("CARGO_CFG_TARGET_OS") != "linux" {
        return Ok(());
    }
    let [out, here] = ["OUT_DIR", "CARGO_MANIFEST_DIR"].map(|name| PathBuf::from(variable(name)));
    // Beside cargo's own profiles, so that they all share one build.
    let package = out.ancestors().nth(4).unwrap_or(&out).join("library");
    fs::create_dir_all(&package)?;
    fs::write(package.join("Cargo.toml"), manifest(&here))?;
    // The versions that cargo has just fetched for us, where it wrote them down.
    let mut locks = here.ancestors().map(|folder| folder.join("Cargo.lock"));
    if let Some(lock) = locks.find(|lock| lock.exists()) {
        fs::write(package.join("Cargo.lock"), fs::read(lock)?)?;
    }
    let target = variable("TARGET");
    let build = |offline: &[&str]| {
        Command::new(variable("CARGO"))
            .args([
                "build",
                "--release",
                "--lib",
                "--examples",
                "--target",
                &target,
            ])
            .args(offline)
            .arg("--manifest-path")
            .arg(package.join("Cargo.toml"))
            .arg("--target-dir")
            .arg(&package)
            .env_remove("RUSTC_WORKSPACE_WRAPPER")
            .status()
            .is_ok_and(|status| status.success())
    };
    // Without `--locked`, `cargo install` may have fetched newer versions than the lock file's.
    assert!(
        build(&["--offline"]) || build(&[]),
        "the shared library did not build"
    );

    for (built, name) in [
        ("libtimevar_library.so", "libtimevar.so"),
        ("examples/libpreload.so", "libtimevar-preload.so"),
    ] {
        let library = package.join(&target).join("release").join(built);
        // Cargo lists the library's sources as a rule for make, in which a space in a name is escaped.
        let rule = fs::read_to_string(library.with_extension("d"))?.replace("\\ ", "\0");
        for source in rule.split_whitespace().skip(1) {
            println!("cargo::rerun-if-changed={}", source.replace('\0', " "));
        }
        fs::copy(library, out.join(name))?;
    }
    Ok(())
}
