//! Getting the plugin into a build that knows nothing of it.
//!
//! GCC looks for its compilers in `COMPILER_PATH` first, however it was itself found. A folder
//! there holds links to this program, which adds the plugin and hands over to the real one.

use super::cache;
use crate::say;
use anyhow::{Context, Result, ensure};
use std::ffi::{OsStr, OsString};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

const COMPILERS: [&str; 3] = ["cc1", "cc1plus", "lto1"];
const SOURCE: &str = include_str!("../../assets/plugin.cc");

fn ask(driver: &OsStr, question: &str) -> Result<String> {
    // Without `COMPILER_PATH`, or the answer would be one of our links.
    let output = Command::new(driver)
        .arg(question)
        .env_remove("COMPILER_PATH")
        .output()
        .with_context(|| format!("cannot run {}", driver.display()))?;
    Ok(String::from_utf8_lossy(&output.stdout).trim().into())
}

fn build_plugin(driver: &OsStr) -> Result<PathBuf> {
    let headers = Path::new(&ask(driver, "-print-file-name=plugin")?).join("include");
    let Ok(version) = std::fs::read(headers.join("plugin-version.h")) else {
        let (name, major) = (driver.display(), ask(driver, "-dumpversion")?);
        let major = major.split('.').next().unwrap_or_default();
        anyhow::bail!(
            "{name} has no plugin headers. Install gcc-{major}-plugin-dev (Debian, Ubuntu) or gcc-plugin-devel (Fedora)"
        );
    };
    let library = cache::library()?;
    cache::cached((SOURCE, &library, &headers, version), "timevar.so", |draft| {
        say(format!("building the plugin for {}, once", driver.display()));
        let source = draft.with_file_name("plugin.cc");
        std::fs::write(&source, SOURCE)?;
        let mut compiler = Command::new("c++");
        compiler
            .args(["-O1", "-shared", "-fPIC", "-fno-rtti", "-fno-exceptions", "-Wl,--as-needed", "-I"])
            .args([&headers, &source, &library]);
        let output = compiler
            .arg("-o")
            .arg(draft)
            .env_remove("COMPILER_PATH")
            .output()
            .context("cannot run c++ to build the plugin. Install g++")?;
        ensure!(
            output.status.success(),
            "the plugin did not build:\n{}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(())
    })
}

/// Works something out once per build, and keeps it as a link in `folder`.
fn remembered(
    folder: &Path,
    key: impl std::hash::Hash,
    find: impl FnOnce() -> Result<PathBuf>,
) -> Result<PathBuf> {
    let link = folder.join(cache::digest(key));
    std::fs::read_link(&link)
        .or_else(|_| find().inspect(|found| _ = std::os::unix::fs::symlink(found, &link)))
}

/// `None` if it cannot be had, which is said once.
fn plugin(folder: &Path, driver: &OsStr) -> Option<PathBuf> {
    const NONE: &str = "none";
    let build = || {
        build_plugin(driver).or_else(|error| {
            say(format!("{error:#}\nIts passes go untimed."));
            Ok(NONE.into())
        })
    };
    remembered(folder, driver, build).ok().filter(|plugin| plugin != Path::new(NONE))
}

pub fn prepare(command: &mut Command, scratch: &Path) -> Result<()> {
    let (folder, this) = (scratch.join("compilers"), std::env::current_exe()?);
    std::fs::create_dir(&folder)?;
    COMPILERS.iter().try_for_each(|name| std::os::unix::fs::symlink(&this, folder.join(name)))?;
    // Now, so that building it is not counted as the command's time. Another GCC gets its own when it runs.
    let _ = build_plugin("gcc".as_ref());
    let others = std::env::var_os("COMPILER_PATH").filter(|path| !path.is_empty());
    command.env(
        "COMPILER_PATH",
        std::env::join_paths([folder].into_iter().chain(others.iter().flat_map(std::env::split_paths)))?,
    );
    command.env("CCACHE_DISABLE", "1");
    say("ccache is off for this run, so that everything is really compiled");
    Ok(())
}

/// Does not return if GCC ran this program as one of its compilers, unless that fails.
pub fn stand_in_for_compiler() -> Option<Result<ExitCode>> {
    let mut arguments = std::env::args_os();
    let called = PathBuf::from(arguments.next()?);
    let (name, folder) = (COMPILERS.into_iter().find(|name| called.ends_with(name))?, called.parent()?);
    let driver = std::env::var_os("COLLECT_GCC").unwrap_or("gcc".into());
    let real = || {
        let theirs = std::env::var_os("COMPILER_PATH").unwrap_or_default();
        let is_real =
            |path: &PathBuf| path.is_file() && path.canonicalize().ok() != std::env::current_exe().ok();
        std::env::split_paths(&theirs)
            .map(|folder| folder.join(name))
            .find(is_real)
            .map_or_else(|| ask(&driver, &format!("-print-prog-name={name}")).map(Into::into), Ok)
    };
    Some(remembered(folder, (&driver, name), real).and_then(|real| {
        let flag = plugin(folder, &driver)
            .map(|plugin| OsString::from_iter(["-fplugin=".as_ref(), plugin.as_os_str()]));
        // A compiler is one thread, and WPA forks.
        Err(Command::new(&real).args(flag).args(arguments).env("TIMEVAR_AGGREGATOR", "off").exec())
            .with_context(|| real.display().to_string())
    }))
}
