//! Building `assets/plugin` for one GCC. A plugin works only in the GCC whose headers it was built
//! with, so it is built on the user's machine, once for each, and kept in the cache.

use super::driver::Driver;
use crate::capture::cache;
use crate::capture::inject::program::{Program, ask};
use crate::messages::say;
use anyhow::{Context, Result, bail, ensure};
use std::cell::Cell;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

macro_rules! sources {
    ($($name:literal),*) => {
        &[$(($name, include_str!(concat!("../../../../assets/plugin/", $name)))),*]
    };
}

/// Each file's name and text.
const SOURCES: &[(&str, &str)] = sources![
    "plugin.cc",
    "fault_guard.h",
    "front_end.h",
    "function_name.h",
    "headers.h",
    "library.h",
    "names.h",
    "own_time.h",
    "templates.h"
];
const FILE_NAME: &str = "timevar.so";
const BUILD_FLAGS: [&str; 6] = [
    "-O1",
    "-shared",
    "-fPIC",
    "-fno-rtti",
    "-fno-exceptions",
    "-Wl,--as-needed",
];

fn succeed(Output { status, stderr, .. }: Output, failure: &str) -> Result<()> {
    ensure!(
        status.success(),
        "{failure}:\n{}",
        String::from_utf8_lossy(&stderr).trim_end()
    );
    Ok(())
}

/// The flag that makes a compiler load `plugin`.
pub fn flag(plugin: &str) -> String {
    format!("-fplugin={plugin}")
}

/// Whether `argument` is such a flag, as an outer `timevar` may have added.
pub fn is_flag(argument: &str) -> bool {
    argument.starts_with("-fplugin=") && argument.ends_with(FILE_NAME)
}

/// The plugin for the compilers of `driver`, which is built if the cache lacks it. `was_built` is then set.
pub fn build(driver: &Driver, was_built: &Cell<bool>) -> Result<PathBuf> {
    let name = driver.path.display();
    let headers = Path::new(&driver.ask("-print-file-name=plugin")?).join("include");
    let Ok(version) = std::fs::read(headers.join("plugin-version.h")) else {
        let version = driver.ask("-dumpversion")?;
        let major = version.split('.').next().unwrap_or_default();
        bail!(
            "{name} has no plugin headers. Install gcc-{major}-plugin-dev (Debian, Ubuntu) or gcc-plugin-devel (Fedora)"
        );
    };
    let library = cache::library()?;
    let make = |draft: &Path| {
        was_built.set(true);
        say(format!("building the plugin for {name}, once"));
        let source = draft.with_file_name("plugin.cc");
        for (name, text) in SOURCES {
            std::fs::write(draft.with_file_name(name), text)?;
        }
        let mut compile = Command::new("c++");
        // These lead to our wrappers, or to the parts of whichever GCC started this process.
        for variable in ["COMPILER_PATH", "GCC_EXEC_PREFIX", "LIBRARY_PATH"] {
            compile.env_remove(variable);
        }
        compile
            .args(BUILD_FLAGS)
            .arg("-I")
            .args([&headers, &source, &library])
            .arg("-o")
            .arg(draft);
        succeed(
            compile.output().context("cannot run c++")?,
            "the plugin did not build",
        )
    };
    cache::cached((SOURCES, &library, &headers, version), FILE_NAME, make)
}

/// As `build`, and checks that `compiler` loads the plugin. One that did not would fail the build.
pub fn build_and_check(
    driver: &Driver,
    compiler: &Program,
    was_built: &Cell<bool>,
) -> Result<String> {
    let plugin = build(driver, was_built)?
        .into_os_string()
        .into_string()
        .ok();
    let plugin = plugin.context("the path of timevar's cache is not text")?;
    // A compiler loads its plugins before it prints its version.
    let loaded = ask(compiler.another().args([&flag(&plugin), "--version"]))?;
    succeed(loaded, "it does not load the plugin").map(|()| plugin)
}
