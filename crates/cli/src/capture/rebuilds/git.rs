//! How often each header changes, from the latest commits of its checkout.

use itertools::Itertools;
use std::path::Path;
use std::process::{Command, Stdio};

const COMMITS: &str = "--max-count=500";

fn git(folder: &Path, arguments: &[&str]) -> Option<String> {
    let mut command = Command::new("git");
    // A partial clone would otherwise fetch what it lacks.
    command
        .env("GIT_NO_LAZY_FETCH", "1")
        .env("GIT_ALLOW_PROTOCOL", "");
    let output = command
        .args(arguments)
        .current_dir(folder)
        .stdin(Stdio::null())
        .output()
        .ok()?;
    (output.status.success()).then(|| String::from_utf8_lossy(&output.stdout).into())
}

/// The number of commits looked at in the checkout that has `folder`, and how many changed each of `headers`.
pub fn changes(folder: &Path, headers: &[&Path]) -> Option<(u32, Vec<u32>)> {
    let top = git(folder, &["rev-parse", "--show-toplevel"])?;
    let top = Path::new(top.trim_end_matches('\n'));
    // The first commit, like the oldest of a shallow clone, seems to change every file.
    let flags = "log --min-parents=1 --no-merges --no-renames --no-show-signature --name-only -z --format=%x01";
    let log = git(top, &flags.split(' ').chain([COMMITS]).collect_vec())?;
    let counts = log.split(['\0', '\n']).counts();
    let count = |name: &str| counts.get(name).map_or(0, |&it| it as u32);
    let of = |header: &&Path| Some(count(header.strip_prefix(top).ok()?.to_str()?));
    let changes = headers.iter().map(|it| of(it).unwrap_or(0));
    (count("\x01") > 0).then(|| (count("\x01"), changes.collect()))
}
