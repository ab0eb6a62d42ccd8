//! The sentences around a report's tables: the title above them, and below them the legend and the
//! warnings about anything that makes the figures less than exact.

use crate::{Profile, Run, Stats};
use std::collections::BTreeSet;
use std::time::Duration;
use timevar_document::{Cell, Readable, counted};

/// Misuse by more phases than this is summed up in one line.
const MAX_MISUSE_LINES: usize = 10;

/// Says why a profile has no runs, and what would give it some.
const NOT_RECORDING: &str = if cfg!(feature = "off") {
    "timevar: recording was compiled out by the `off` feature. Build without it to get a profile."
} else {
    "timevar: recording is off. Call timevar::init(), or set TIMEVAR_REPORT=1. Neither has any \
     effect under TIMEVAR=off or Builder::enabled(false)."
};

/// Says what a profile is of.
pub fn title(profile: &Profile) -> String {
    let subject = match profile.runs() {
        [] => return NOT_RECORDING.into(),
        [run] if run.count() == 1 => {
            let labels: String = run
                .labels()
                .iter()
                .map(|(key, value)| format!(" {key}={value}"))
                .collect();
            format!("{}{labels}", run.program())
        }
        runs => counted(
            runs.iter()
                .map(|run| run.count())
                .fold(0, u64::saturating_add),
            "run",
        ),
    };
    let threads = profile
        .runs()
        .iter()
        .flat_map(|run| run.threads())
        .map(|thread| thread.count());
    let threads = counted(threads.fold(0, u64::saturating_add), "thread");
    if !profile.runs().iter().all(Run::has_start) {
        return format!("timevar: {subject}, {threads}");
    }
    format!(
        "timevar: {subject}, {threads}, {} elapsed",
        Readable(profile.elapsed())
    )
}

/// Explains the columns and marks. `has_calls` says whether the table of elapsed times is shown.
pub fn legend(profile: &Profile, has_calls: bool) -> Vec<String> {
    if profile.phases().is_empty() {
        return Vec::from_iter(
            profile
                .runs()
                .first()
                .map(|_| "No phase was recorded.".into()),
        );
    }
    let rows = || profile.paths().iter().chain([profile.unattributed()]);
    let sentences = [
        (
            true,
            "Times are summed over threads. Self adds up to the sum, and is user + system + waiting.",
        ),
        (
            true,
            "Total includes the phases inside. (unattributed) is time outside every phase.",
        ),
        (
            has_calls && profile.runs().iter().all(Run::has_start),
            "Elapsed is the time with at least one thread in the phase; parallel is how many worked then.",
        ),
        (
            rows().any(|row| row.is_split_estimated() || row.is_cpu_estimated()),
            "~ marks an estimate: few kernel samples, or more CPU clock reads than the budget allows.",
        ),
        (
            profile.has_code(),
            "~ also marks functions and waits, which share a phase's measured time by their samples.",
        ),
        (
            rows().any(|row| row.untimed_calls() > 0),
            "~ also marks the times of hot paths, which come from samples. Their calls are exact.",
        ),
        (
            rows().chain(profile.phases()).any(Stats::is_share_unknown),
            "? marks a share that may be over 3 points out. It needs a longer run, or more free cores.",
        ),
        (
            profile.total_time().user().is_none() || profile.is_user_time_only(),
            "- marks what was not measured.",
        ),
        (
            profile.is_user_time_only(),
            "~ marks wall time for which user time stands in, because a log had nothing else.",
        ),
    ];
    let mut lines: Vec<String> = sentences
        .iter()
        .filter(|line| line.0)
        .map(|line| line.1.into())
        .collect();
    let (overhead, whole) = (profile.health().overhead(), profile.total_time().wall());
    if !overhead.is_zero() {
        let clocks: BTreeSet<_> = profile
            .runs()
            .iter()
            .map(|run| run.clock().name.as_str())
            .collect();
        let clock = match profile.runs() {
            [run] if run.clock().name != "os" => {
                let clock = run.clock();
                format!(
                    "{} at {:.3} GHz ± {:.1} ppm",
                    clock.name,
                    clock.hz / 1e9,
                    (clock.error * 1e6).max(0.1)
                )
            }
            _ => Vec::from_iter(clocks).join(", "),
        };
        // Waiting costs nothing, so a share of wall time would flatter a program that mostly sleeps.
        let background = Duration::from_nanos(profile.health().aggregator_ns);
        let cpu = (profile.total_time().cpu()).map(|cpu| cpu.saturating_add(background));
        // Untimed calls are priced in an empty loop, but a processor can overlap them with real work.
        let (overhead, about) = match profile.phases().iter().any(|it| it.untimed_calls() > 0) {
            true => (overhead.min(cpu.unwrap_or(whole)), "up to about"),
            false => (overhead, "about"),
        };
        let share = match cpu {
            Some(cpu) => format!("{} of the CPU time", Cell::share(overhead, cpu)),
            None => format!("{} of the sum", Cell::share(overhead, whole)),
        };
        lines.push(format!(
            "Timing itself cost {about} {}, {share}. Clock: {clock}.",
            Readable(overhead)
        ));
    }
    lines.extend(super::inside::lost_samples(profile));
    lines.extend(too_short(profile));
    lines.extend(run_queue(profile));
    lines.extend(throttling(profile));
    lines
}

/// Explains the mark on calls that are too short to time well, and says what to do about them.
fn too_short(profile: &Profile) -> Option<String> {
    let rows = profile.paths().iter();
    let busiest = rows
        .filter(|row| row.is_too_short_to_time())
        .max_by_key(|row| row.count())?;
    let read_ns = profile.runs().iter().map(|run| run.clock().read_ns);
    Some(format!(
        "! marks calls too short to time well, such as \"{}\": reading the clock adds about {:.0} ns \
         to each. Move the scope out of its loop, or see whether TIMEVAR_HOT=sample can leave them untimed.",
        busiest.name(),
        read_ns.fold(0.0, f64::max),
    ))
}

/// How long threads waited for a core, if that was over 1% of their time.
fn run_queue(profile: &Profile) -> Option<String> {
    let threads = || profile.runs().iter().flat_map(Run::threads);
    let queued = threads()
        .filter_map(|thread| thread.run_queue())
        .fold(Duration::ZERO, Duration::saturating_add);
    if queued <= profile.total_time().wall() / 100 {
        return None;
    }
    let unmeasured = threads()
        .filter(|thread| thread.run_queue().is_none())
        .map(|thread| thread.count())
        .fold(0, u64::saturating_add);
    let time = match unmeasured {
        0 => Readable(queued).to_string(),
        _ => format!(
            "at least {}: there is no figure for {}",
            Readable(queued),
            counted(unmeasured, "thread")
        ),
    };
    Some(format!(
        "Threads were runnable, with no core free, for {time}."
    ))
}

/// Runs may share a cgroup, so this gives the longest throttling of any run and not their sum. A
/// run that stands for several has only the sum, and the sentence then says so.
fn throttling(profile: &Profile) -> Option<String> {
    let run = profile.runs().iter().max_by_key(|run| run.throttled())?;
    let time = Readable(run.throttled().filter(|time| !time.is_zero())?);
    Some(match run.count() {
        1 => format!("The cgroup was throttled for {time}."),
        runs => format!(
            "Cgroups were throttled for {time}, summed over {} that may have shared one.",
            counted(runs, "run")
        ),
    })
}

/// A sentence on each thing that makes the figures less than exact.
pub fn warnings(profile: &Profile) -> Vec<String> {
    let misuse = |phase: &Stats| {
        let name = phase.name();
        let cases = [
            (phase.left_open(), "left open, or started while running"),
            (phase.not_open(), "ended while not open, which was ignored"),
        ];
        let say = |(times, what): (u64, &str)| {
            format!(
                "Misuse: \"{name}\" was {what} ({}).",
                counted(times, "time")
            )
        };
        cases
            .into_iter()
            .filter(|case| case.0 > 0)
            .map(say)
            .collect::<Vec<_>>()
    };
    let mut lines: Vec<String> = profile.phases().iter().flat_map(misuse).collect();
    if let Some(more @ 1..) = lines.len().checked_sub(MAX_MISUSE_LINES) {
        lines.truncate(MAX_MISUSE_LINES);
        lines.push(format!("Misuse: {} not shown.", counted(more, "more case")));
    }
    let rows: Duration = profile
        .paths()
        .iter()
        .map(|path| path.self_time().wall())
        .sum();
    if let Some(twice) = rows
        .checked_sub(profile.total_time().wall())
        .filter(|twice| !twice.is_zero())
    {
        lines.push(format!(
            "Two copies of the runtime both had a phase open for {}. The sum counts that once.",
            Readable(twice)
        ));
    }
    let health = profile.health();
    if health.skipped > 0 {
        let events = counted(health.skipped, "event");
        lines.push(format!(
            "Skipped: {events} that interrupted another, or found no thread state to go in."
        ));
    }
    if health.units_dropped > 0 {
        lines.push(format!(
            "The unit log fell behind, and lacks {}.",
            counted(health.units_dropped, "unit")
        ));
    }
    for (name, excess) in profile.overruns() {
        lines.push(format!(
            "Overlap: the parts of \"{name}\" took {} more than it did.",
            Readable(excess)
        ));
    }
    if health.backward_steps > 0 {
        lines.push(format!(
            "The clock stepped back, and was clamped, {}.",
            counted(health.backward_steps, "time")
        ));
    }
    let unplaced = Duration::from_nanos(health.unplaced_wait_ns);
    if unplaced > profile.total_time().cpu().unwrap_or_default() / 200 {
        let unplaced = Readable(unplaced);
        lines.push(format!(
            "Unplaced waiting: {unplaced} fell in gaps too short to check, and is shown as CPU time."
        ));
    }
    lines.extend(
        profile
            .runs()
            .iter()
            .flat_map(|run| run.notes())
            .cloned()
            .collect::<BTreeSet<_>>(),
    );
    lines
}
