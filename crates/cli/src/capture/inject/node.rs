//! Having Node write a trace of V8's compilations.
//!
//! The options go in `NODE_OPTIONS`, with a script to load first, `assets/node/preload.cjs`. That puts
//! the variable back as it was, so no Worker and no child process inherits an option that it would
//! refuse. It also has the trace written out as the program runs.

use super::probe::{Plan, Planner};
use super::program::{Program, answer, ask, unknown};
use super::words;
use crate::capture::cache;
use crate::capture::jits::NODE_FOLDER;
use crate::capture::scratch::{Scratch, check_room, entries_of};
use crate::capture::tracee::Additions;
use crate::capture::word_lists::{has_prefix_among, is_among};
use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use std::ffi::{OsStr, OsString};
use std::path::Path;

const MARK: &str = r"--trace-event-file-pattern|libnode\.so";
const PRELOAD: &str = include_str!("../../../assets/node/preload.cjs");
const OPTIONS: &str = "NODE_OPTIONS";
/// For the script: empty if `NODE_OPTIONS` was not set, and otherwise `=` and its value.
const EARLIER_OPTIONS: &str = "NODE_OPTIONS_BEFORE_TIMEVAR";
const TRACE_FOLDER: &str = "NODE_TRACE_FOLDER_OF_TIMEVAR";
/// TurboFan's events are in the first category, and Maglev's in the second.
const CATEGORIES: &str = "disabled-by-default-v8.turbofan,disabled-by-default-v8.compile";

/// With these, Node runs no program.
const NOTHING_TO_TIME: &str = "-v --version -h --help --v8-options --completion-bash -c --check";
/// Node's harmless options whose value may be the next word.
const WITH_A_VALUE: &str = "-r --require --import --loader --experimental-loader -e --eval -p --print -pe -C --conditions
    --input-type --title --unhandled-rejections --disable-warning --env-file --env-file-if-exists --inspect-port
    --max-http-header-size --dns-result-order --test-reporter --test-reporter-destination --test-name-pattern
    --test-concurrency --test-timeout --v8-pool-size";
/// The beginnings of its other harmless options, without their `--` or `--no-`. V8's own are harmless too.
const HARMLESS: &str = "abort-on-uncaught addons deprecation disable-proto disable-wasm enable- experimental-abort experimental-d
    experimental-e experimental-f experimental-g experimental-i experimental-j experimental-modules experimental-r
    experimental-sp experimental-sq experimental-st experimental-test-module experimental-top experimental-transform
    experimental-v experimental-w expose-internals extra-info force- frozen-intrinsics global-search heapsnapshot icu-data
    insecure-http inspect interactive napi network-family node-memory openssl pending-deprecation preserve-symlinks
    redirect-warnings secure-heap strip-types test throw-deprecation tls- trace-deprecation trace-exit trace-sigint
    trace-uncaught trace-warnings use- warnings watch zero-fill-buffers";
/// With these, Node prints or stores the name of each script that it loads.
const LISTING_VARIABLES: [&str; 3] = ["NODE_V8_COVERAGE", "NODE_DEBUG", "NODE_DEBUG_NATIVE"];

/// Gives whether there is a program to time. The options end at its name. `of_v8` are V8's.
fn check_options(program: &Program, words: &[String], of_v8: &str) -> Result<bool> {
    let mut words = words.iter().peekable();
    while let Some(word) = words.next_if(|it| it.starts_with('-') && !is_among(it, "- --")) {
        let (name, value) = word
            .split_once('=')
            .map_or((&**word, None), |it| (it.0, Some(it.1)));
        let name = name.replace('_', "-");
        let bare = name.trim_start_matches('-').trim_start_matches("no-");
        if is_among(&name, NOTHING_TO_TIME) {
            return Ok(false);
        } else if bare.starts_with("trace-event") {
            // Node writes only one trace, so ours would change the user's or take its place.
            bail!(
                "its trace is left as you set it up. Add the categories {CATEGORIES} to it, and give it to `timevar report`"
            );
        } else if is_among(&name, WITH_A_VALUE) {
            let value =
                value.or_else(|| words.next_if(|it| !it.starts_with('-')).map(String::as_str));
            let file = value.filter(|_| bare.starts_with("env-file"));
            let text = file
                .map(|it| words::read(&program.folder.join(it)))
                .transpose()?
                .flatten();
            ensure!(
                !text.is_some_and(|it| it.contains(OPTIONS)),
                "timevar's {OPTIONS} would hide those of its --env-file"
            );
        } else {
            let is_known =
                name == "-i" || has_prefix_among(bare, HARMLESS) || is_among(bare, of_v8);
            ensure!(is_known && !bare.contains("coverage"), unknown(word));
        }
    }
    Ok(true)
}

fn variables(theirs: Option<&OsString>, folder: &Path) -> Result<Vec<(&'static str, OsString)>> {
    let script = cache::cached(PRELOAD, "preload.cjs", |draft| {
        Ok(std::fs::write(draft, PRELOAD)?)
    })?;
    let quoted = |path: &Path| {
        let text = path
            .to_str()
            .context("Node cannot be given a path that is not text");
        text.map(|it| format!("\"{}\"", it.replace('\\', r"\\").replace('"', "\\\"")))
    };
    let (script, files) = (
        quoted(&script)?,
        quoted(&folder.join("${pid}-${rotation}"))?,
    );
    let mut options = OsString::from(format!(
        "--require {script} --trace-event-categories {CATEGORIES} --trace-event-file-pattern {files} "
    ));
    ensure!(
        theirs.is_none_or(|it| it.to_str().is_some()),
        "its {OPTIONS} is not text"
    );
    options.extend(theirs.cloned());
    let earlier = theirs.map(|it| OsString::from_iter(["=".as_ref(), &**it]));
    Ok(vec![
        (OPTIONS, options),
        (EARLIER_OPTIONS, earlier.unwrap_or_default()),
        (TRACE_FOLDER, folder.into()),
    ])
}

/// Tries our options on an empty program, and gives the names of V8's options.
fn try_out(scratch: &Scratch, program: &Program) -> Result<String> {
    let folder = tempfile::tempdir_in(scratch.folder("trials")?)?;
    let another = || {
        let mut node = program.another();
        node.env_remove(OPTIONS);
        node
    };
    let trial = ask(another()
        .envs(variables(None, folder.path())?)
        .args(["-e", "0"]))?;
    let is_quiet = trial.status.success() && trial.stdout.is_empty() && trial.stderr.is_empty();
    ensure!(
        is_quiet && !entries_of(folder.path()).is_empty(),
        "it does not write a trace as timevar asks"
    );
    let help = answer(another().arg("--v8-options"))?;
    Ok(help
        .lines()
        .filter_map(|it| it.strip_prefix("  --")?.split(' ').next())
        .join(" "))
}

pub fn plan(planner: &mut Planner, program: &Program) -> Result<Option<Plan>> {
    // A wrapper of ours has been there before, or a Node that loaded no script and started this one.
    let has_ours = program.variable(EARLIER_OPTIONS).is_some();
    if has_ours || !planner.answers.has_mark(program, MARK) {
        return Ok(None);
    }
    for name in LISTING_VARIABLES {
        let is_off = program.variable(name).is_none_or(|it| it.is_empty());
        ensure!(
            is_off,
            "with {name}, timevar's script would show in its output"
        );
    }
    let scratch = &planner.setup.scratch;
    check_room(&scratch.folder(NODE_FOLDER)?)?;
    let of_v8 = planner
        .answers
        .to((program.version, "trial"), || try_out(scratch, program))?;
    let theirs = program.variable(OPTIONS).unwrap_or_default();
    // Node passes over any word of the variable that is no option.
    let theirs = words::split(&theirs.replace('\'', r"\'"));
    let mut tails = (0..theirs.len()).map(|at| &theirs[at..]);
    tails.try_for_each(|tail| check_options(program, tail, &of_v8).map(drop))?;
    if !check_options(program, &program.words[1..], &of_v8)? {
        return Ok(None);
    }
    let folder = scratch.folder_for(program.pid, NODE_FOLDER)?;
    // Node makes this file only at its first write, and room has to be set aside in it before that.
    std::fs::write(folder.join(format!("{}-1", program.pid)), "")?;
    Ok(Some(Plan {
        additions: Additions {
            variables: variables(program.variables.get(OsStr::new(OPTIONS)), &folder)?,
            ..Additions::default()
        },
        ..Plan::default()
    }))
}
