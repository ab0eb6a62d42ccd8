//! Having Node write a trace of V8's compilations.
//!
//! The options go in `NODE_OPTIONS`, with a script to load first, `assets/node/preload.cjs`. That puts
//! the variable back as it was, so no Worker and no child process inherits an option that it would
//! refuse. It also has the trace written out as the program runs.
//!
//! Deoptimisations are only in V8's own log, which only arguments can open. A second script,
//! `assets/node/deoptimisations.cjs`, hides those and turns the log on. A program can still notice
//! that V8's flags have changed, so both are added only if the user asks.

use super::probe::{Plan, Planner};
use super::program::{Program, answer, ask, unknown};
use super::words;
use crate::capture::cache;
use crate::capture::jits::{NODE_FOLDER, V8_FOLDER};
use crate::capture::scratch::{Scratch, check_room, entries_of, is_plain};
use crate::capture::tracee::Additions;
use crate::capture::word_lists::{has_prefix_among, is_among};
use anyhow::{Context, Result, bail, ensure};
use itertools::{Itertools, chain};
use std::ffi::{OsStr, OsString};
use std::path::Path;

const MARK: &str = r"--trace-event-file-pattern|libnode\.so";
const PRELOAD: (&str, &str) = (
    "preload.cjs",
    include_str!("../../../assets/node/preload.cjs"),
);
const PRELOAD_FOR_LOG: (&str, &str) = (
    "deoptimisations.cjs",
    include_str!("../../../assets/node/deoptimisations.cjs"),
);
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
/// The beginnings of V8's options that use its log, print where it prints, or forbid changes to its flags.
const AGAINST_THE_LOG: &str =
    "log prof ll-prof perf- trace print redirect- freeze-flags predictable jitless lite-mode
    exit-on-contradictory abort-on-contradictory";
/// V8 would otherwise copy the program's source to its log. Older versions lack the second option.
const SOURCES_IN_THE_LOG: [&str; 2] = ["log-source-code", "log-source-position"];

const NO_LOG: &str = "The deoptimisations of some Node processes are not known. V8's log is left off beside NODE_COMPILE_CACHE or an option for V8's own logs and traces, and in a Node that does not write it as timevar asks.";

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

/// The arguments that open V8's log in `folder`, unless that could change what the program does.
fn arguments_for_log(
    program: &Program,
    theirs: &[String],
    of_v8: &str,
    folder: &Path,
) -> Option<Vec<String>> {
    // The program's own arguments are among these words, which errs on the safe side.
    let words = theirs
        .iter()
        .chain(&program.words[1..])
        .filter(|it| it.starts_with('-'));
    let names = words.filter_map(|it| Some(it.split('=').next()?.replace('_', "-")));
    let (printing, others): (Vec<_>, Vec<_>) = names.partition(|it| it == "--trace-deopt");
    let is_in_the_way = |name: &String| {
        let bare = name.trim_start_matches('-').trim_start_matches("no-");
        // Once V8 prints deoptimisations anyway, nothing that it prints has to be sent elsewhere.
        let is_harmless = !printing.is_empty() && bare.starts_with("trace-opt");
        is_among(bare, of_v8) && has_prefix_among(bare, AGAINST_THE_LOG) && !is_harmless
    };
    let has_cache = program.variable("NODE_COMPILE_CACHE").is_some();
    if has_cache || others.iter().any(is_in_the_way) || !is_plain(folder) {
        return None;
    }
    // If `--trace-deopt` were the program's argument and not Node's, V8 would print what it logs.
    let of_node = program.words[1..]
        .iter()
        .take_while(|it| it.starts_with("--") && *it != "--");
    let prints = { of_node }.any(|it| it.replace('_', "-") == "--trace-deopt");
    (prints || printing.is_empty()).then(|| log_in(folder, of_v8, prints))
}

/// The script knows these arguments by the first and the last.
fn log_in(folder: &Path, of_v8: &str, is_printed_anyway: bool) -> Vec<String> {
    let sources = SOURCES_IN_THE_LOG.iter().filter(|it| is_among(it, of_v8));
    Vec::from_iter(chain!(
        ["--no-logfile-per-isolate".into(), "--log-code".into()],
        sources.map(|it| format!("--no-{it}")),
        is_printed_anyway.then(|| "--log-deopt".into()),
        [format!("--logfile={}/%p", folder.display())],
    ))
}

fn variables(
    theirs: Option<&OsString>,
    folder: &Path,
    has_log: bool,
) -> Result<Vec<(&'static str, OsString)>> {
    let script = |(name, text): (&str, &str)| {
        cache::cached(text, name, |draft| Ok(std::fs::write(draft, text)?))
    };
    let quoted = |path: &Path| {
        let text = path
            .to_str()
            .context("Node cannot be given a path that is not text");
        text.map(|it| format!("\"{}\"", it.replace('\\', r"\\").replace('"', "\\\"")))
    };
    let mut options = OsString::new();
    for preload in chain!([PRELOAD], has_log.then_some(PRELOAD_FOR_LOG)) {
        options.push(format!("--require {} ", quoted(&script(preload)?)?));
    }
    let files = quoted(&folder.join("${pid}-${rotation}"))?;
    options.push(format!(
        "--trace-event-categories {CATEGORIES} --trace-event-file-pattern {files} "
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
        .envs(variables(None, folder.path(), false)?)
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

/// Fails unless a program that is deoptimised prints nothing about that, and sees none of our arguments.
fn try_log_out(scratch: &Scratch, program: &Program, of_v8: &str) -> Result<String> {
    const PROGRAM: &str = "const f = (it) => it.a; %PrepareFunctionForOptimization(f); f({ a: 1 });
        %OptimizeFunctionOnNextCall(f); f({ a: 1 }); f({ b: 1 }); process.execArgv.length";
    let trial = tempfile::Builder::new()
        .prefix("timevar-")
        .tempdir_in(scratch.folder("trials")?)?;
    let folder = trial.path().join(V8_FOLDER);
    std::fs::create_dir(&folder)?;
    let mut node = program.another();
    node.envs(variables(None, trial.path(), true)?)
        .current_dir(&trial);
    node.args(log_in(&folder, of_v8, false));
    let said = ask(node
        .args(["--allow-natives-syntax", "-p", PROGRAM])
        .env("NO_COLOR", "1")
        .env_remove("FORCE_COLOR"))?;
    ensure!(said.status.success() && said.stdout == b"3\n" && said.stderr.is_empty());
    Ok(String::new())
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
    let (mut arguments, wants_log) = (None, planner.setup.logs_deoptimisations);
    if wants_log {
        let trial = || try_log_out(scratch, program, &of_v8);
        arguments = arguments_for_log(program, &theirs, &of_v8, &scratch.folder(V8_FOLDER)?)
            .filter(|_| planner.answers.to((program.version, "log"), trial).is_ok());
    }
    let has_log = arguments.is_some();
    Ok(Some(Plan {
        additions: Additions {
            arguments: Vec::from_iter(arguments.into_iter().flatten().map(OsString::from)),
            position: 1,
            variables: variables(program.variables.get(OsStr::new(OPTIONS)), &folder, has_log)?,
        },
        log: None,
        note: (wants_log && !has_log).then_some(NO_LOG),
    }))
}
