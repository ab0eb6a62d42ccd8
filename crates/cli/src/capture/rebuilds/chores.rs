//! The jobs that a build tool runs for its own sake, and that need no other cause.

use super::before::Before;
use super::jobs::Job;
use crate::capture::classify::file_name;
use crate::capture::follow::Observed;
use crate::capture::kind::Kind;
use crate::capture::word_lists::is_among;
use crate::records::ProcessRecord;
use std::time::Duration;

const OF_CMAKE: &str = "cmake_echo_color cmake_depends cmake_progress_start cmake_progress_report --check-build-system";
/// These never give a file new contents.
const TIDYING: &str = "rm rmdir mkdir echo printf true test [ basename dirname";
/// These do, if the job names a file for them to write.
const FILTERS: &str = "sed tr";
/// A job that takes longer does real work, whatever its programs are called.
const MOST_CPU: Duration = Duration::from_millis(50);

fn is_of_cmake(process: &Observed) -> bool {
    let is_chore =
        |it: &String| is_among(it, OF_CMAKE) || it.ends_with("/cmake_clean_target.cmake");
    process.arguments().iter().any(is_chore)
}

/// Automake's makefiles are full of these: they go through folders, test for files and move lists of headers.
fn only_tidies_up(job: &Job) -> bool {
    let is_chore = |&(kind, process): &(Kind, &Observed)| {
        let arguments = process.arguments();
        match arguments.first().map_or("", |it| file_name(it)) {
            "mv" => arguments.iter().any(|it| it.ends_with(".Tpo")),
            name if is_among(name, TIDYING) => {
                process.first_arguments() == arguments || job.outputs.is_empty()
            }
            name => (kind == Kind::Shell || is_among(name, FILTERS)) && job.outputs.is_empty(),
        }
    };
    let cpu: Duration = job.members.iter().filter_map(|it| it.1.own_cpu).sum();
    cpu < MOST_CPU && job.members.iter().all(is_chore)
}

/// Whether it only prints progress, tidies up or answers a question. `process` is its outermost, and
/// its outputs must still be only the files that it was seen to write.
pub fn is_bookkeeping(process: &ProcessRecord, job: &Job, before: &Before) -> bool {
    let mut programs = job.members.iter().filter(|it| it.0 != Kind::Shell);
    programs.next().is_some_and(|it| is_of_cmake(it.1))
        || (Kind::named(&process.kind) == Kind::Configure && process.subject == "rustc")
        || (before.is_question_of_make(job.members[0].1) && job.outputs.is_empty())
        || (job.given_cause.is_none() && only_tidies_up(job))
}
