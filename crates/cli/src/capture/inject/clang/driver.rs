//! Asking clang's driver what it will do, and whether our flag changes anything but that.
//!
//! With `-###` the driver prints its jobs and runs none, after it has applied its target's defaults,
//! its configuration files and its variables. It is asked with our flag and without, and the two
//! answers must differ in that one word. Asking takes as long as compiling a small file, so an answer
//! serves for all command lines that differ only in their files and their macros.

use super::job::{IS_RECORDED, Job};
use crate::capture::cache::digest;
use crate::capture::classify::{C_FAMILY_ENDINGS, values_of};
use crate::capture::inject::program::{Program, ask};
use crate::capture::inject::words;
use crate::capture::word_lists::{has_prefix_among, is_among};
use anyhow::{Result, anyhow, ensure};
use std::collections::HashMap;
use std::path::PathBuf;

/// Has the driver pass the next word on unread. If it knew of our trace, it would try to remove that
/// after a failed compilation, and say that it cannot.
pub const FOR_THE_COMPILER: &str = "-Xclang";

/// The values of these name files, and play no part in the driver's choices.
const FLAGS_WITH_A_FILE: &str = "-o -MF -MT -MQ";
const FLAGS_WITH_A_NAME: [&str; 3] = ["-D", "-Wp,-MD,", "-Wp,-MMD,"];
/// With these the driver itself prints or stores its command line, which its answer does not show.
const RECORDING_FLAGS: [&str; 3] = ["-MJ", "-gen-", "-###"];
/// These have it edit, print or log its command line.
const RECORDING_VARIABLES: &str =
    "CCC_OVERRIDE_OPTIONS CC_PRINT_OPTIONS CC_LOG_DIAGNOSTICS FORCE_CLANG_DIAGNOSTICS";
/// What comes before a job that the driver does itself, which is then its only one.
const OWN_JOB: &str = "\n (in-process)\n";

fn source_ending(word: &str) -> Option<&str> {
    Some(word.rsplit_once('.')?.1).filter(|ending| is_among(ending, C_FAMILY_ENDINGS))
}

/// Whether the driver is worth asking. A link of objects is not.
pub fn may_compile(words: &[String]) -> bool {
    let is_hint = |word: &String| {
        source_ending(word).is_some()
            || [".pcm", ".ll", ".cu"].iter().any(|it| word.ends_with(it))
            || has_prefix_among(word, "-x --language --config")
    };
    words[1..].iter().any(is_hint) && !words.iter().any(|word| word == "-###")
}

/// `words` without the names of files and macros.
fn shape(words: &[String]) -> Vec<&str> {
    let shapes = words.windows(2).map(|pair| match &*pair[1] {
        word if word.starts_with('-') => FLAGS_WITH_A_NAME
            .into_iter()
            .find(|it| word.starts_with(it))
            .unwrap_or(word),
        _ if is_among(&pair[0], FLAGS_WITH_A_FILE) => "",
        word => source_ending(word).unwrap_or(word),
    });
    [&*words[0]].into_iter().chain(shapes).collect()
}

fn jobs_as_text(program: &Program, flags: &[&str]) -> Result<String> {
    let output = ask(program
        .another()
        .arg("-###")
        .args(flags)
        .args(&program.words[1..]))?;
    Ok(String::from_utf8_lossy(&output.stderr).into())
}

/// The configuration files that the driver's answer names, each with its text.
fn configuration(answer: &str, program: &Program) -> Vec<(PathBuf, Option<String>)> {
    let names = answer
        .lines()
        .filter_map(|it| it.strip_prefix("Configuration file: "));
    let paths = names.map(|name| program.folder.join(name));
    Vec::from_iter(paths.map(|path| (path.clone(), words::read(&path).ok().flatten())))
}

struct Known {
    job: Result<Option<Job>, String>,
    /// Where the source is among the driver's words.
    source: usize,
    configuration: Vec<(PathBuf, Option<String>)>,
}

fn checked_job(
    program: &Program,
    words: &[String],
    answer: &str,
    takes_path: bool,
) -> Result<Option<Job>> {
    let job = answer
        .split_once(OWN_JOB)
        .map(|it| Job::of(&words::split(it.1)));
    let job = job.transpose()?.flatten();
    if let Some(job) = job.as_ref().filter(|job| job.own_trace.is_none()) {
        let has_flag = |text: &str| RECORDING_FLAGS.iter().any(|flag| text.contains(flag));
        let flags = words
            .iter()
            .filter(|it| it.starts_with('-') && !it.starts_with("-D"));
        let is_recorded = flags
            .into_iter()
            .any(|it| RECORDING_FLAGS.iter().any(|flag| it.starts_with(flag)))
            || words.iter().any(|it| it.contains("clang:") && has_flag(it))
            || (program.variables.keys())
                .any(|it| has_prefix_among(&it.to_string_lossy(), RECORDING_VARIABLES));
        ensure!(!is_recorded && !job.is_verbose, IS_RECORDED);
        for (_, text) in configuration(answer, program) {
            // A file that includes others is not followed into them.
            let is_clear = text
                .is_some_and(|it| !has_flag(&it) && !it.contains('@') && !it.contains("--config"));
            ensure!(is_clear, "its configuration may have it record its flags");
        }
        let flag = if takes_path {
            "-ftime-trace=/proc/self/fd/3"
        } else {
            "-ftime-trace"
        };
        let with_flag = jobs_as_text(program, &[FOR_THE_COMPILER, flag])?;
        let rest = with_flag.replacen(&format!(" \"{flag}\""), "", 1);
        ensure!(with_flag != answer && rest == answer, IS_RECORDED);
    }
    Ok(job)
}

/// The driver's answers, by the shape of the command line and all else that they depend on.
#[derive(Default)]
pub struct KnownJobs(HashMap<String, Known>);

impl KnownJobs {
    /// The job that the driver will do itself, if it has one. `words` has its response files expanded.
    pub fn of(
        &mut self,
        program: &Program,
        words: &[String],
        takes_path: bool,
    ) -> Result<Option<Job>> {
        // Asking would read these a second time, which a pipe does not allow.
        let joined = words
            .iter()
            .filter_map(|word| word.strip_prefix("--config="));
        for name in values_of(words, "--config").chain(joined) {
            words::read(&program.folder.join(name))?;
        }
        let output = values_of(words, "-o").last().filter(|it| *it != "-");
        let key = digest((
            program.version,
            &program.folder,
            &program.variables,
            shape(words),
        ));
        let is_current = |(path, text): &(PathBuf, _)| words::read(path).ok().flatten() == *text;
        if let Some(known) = self
            .0
            .get(&key)
            .filter(|it| it.configuration.iter().all(is_current))
        {
            let job = known.job.clone().map_err(|cause| anyhow!(cause))?;
            return Ok(job.map(|job| Job {
                source: words[known.source].clone(),
                output: output.map(String::from),
                ..job
            }));
        }
        let answer = jobs_as_text(program, &[])?;
        let job = checked_job(program, words, &answer, takes_path);
        // An answer serves again only if the files of the next job can be read off the driver's words.
        let source = match &job {
            _ if answer.contains("error: ") => None,
            Ok(Some(job)) if job.own_trace.is_some() => None,
            Ok(Some(job))
                if !takes_path && job.output.as_deref().is_none_or(|it| Some(it) != output) =>
            {
                None
            }
            Ok(Some(job)) => words.iter().rposition(|word| *word == job.source),
            _ => Some(0),
        };
        if let Some(source) = source {
            let known = Known {
                job: job.as_ref().cloned().map_err(|cause| format!("{cause:#}")),
                source,
                configuration: configuration(&answer, program),
            };
            self.0.insert(key, known);
        }
        job
    }
}
