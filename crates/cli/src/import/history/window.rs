//! Which part of each run a window takes, and which stretch of time that really covers.
//!
//! Invariant: no figure is shared out between moments. A window's edges move to the nearest moments.

use super::{LocalTime, Outline, Window, nearest};
use anyhow::{Result, bail, ensure};
use std::collections::HashSet;
use std::ops::Range;
use std::time::Duration;
use timevar_document::{Readable, counted};

pub const WHICH_HAVE_ONE: &str = "A process keeps one beside its profile, in a file that ends in .history, \
    if it has TIMEVAR_INTERVAL set or has run for 10 s";

pub struct Cut {
    /// The histories that reach into the window, each with only the moments that it takes.
    pub parts: Vec<Outline>,
    /// The ids of the profiles that lie wholly within it. They are used as they are, since a profile
    /// has more than a history does.
    pub whole: HashSet<String>,
    /// Sentences that say which time the window covers, and what is missing from it.
    pub cover: Vec<String>,
}

fn span(times: impl Iterator<Item = Range<u64>>) -> Option<Range<u64>> {
    times.reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
}

fn overlap(a: &Range<u64>, b: &Range<u64>) -> bool {
    a.start < b.end && b.start < a.end
}

fn time_of(history: &Outline) -> Range<u64> {
    history.start()..history.end()
}

/// If both edges are nearest to one moment, the window takes the stretch that its middle is in. But a
/// process that only begins or ends in it is left out then, unless `takes_slivers`.
fn part_of(history: &Outline, asked: &Range<u64>, takes_slivers: bool) -> Option<Outline> {
    overlap(&time_of(history), asked).then_some(())?;
    let times = &history.times;
    let (mut first, mut last) = (nearest(times, asked.start), nearest(times, asked.end));
    if first == last {
        let (start, end) = (
            asked.start.max(history.start()),
            asked.end.min(history.end()),
        );
        (takes_slivers || (start..end) == *asked).then_some(())?;
        last = (times.partition_point(|&it| it <= start.midpoint(end))).min(times.len() - 1);
        first = last - 1;
    }
    Some(Outline {
        times: times[first..=last].into(),
        ..history.clone()
    })
}

/// `profiles` has the id and the time of each run that has a time of day. `sums` has the times of sums
/// of runs, which no window includes.
pub fn cut(
    window: Window,
    histories: &[Outline],
    profiles: &[(&str, Range<u64>)],
    sums: &[Range<u64>],
) -> Result<Cut> {
    let local = LocalTime::default();
    let of_profiles = profiles.iter().map(|it| it.1.clone());
    let Some(recorded) = span(histories.iter().map(time_of).chain(of_profiles)) else {
        bail!("there is no history to take a window from. {WHICH_HAVE_ONE}");
    };
    let asked = window.resolve(&recorded, &local)?;
    let is_within = |time: &Range<u64>| asked.start <= time.start && time.end <= asked.end;
    let history_of = |id: &str| histories.iter().find(|it| it.run_id == id);
    let (mut whole, mut times, mut straddling) = (HashSet::new(), Vec::new(), 0);
    for (id, time) in profiles {
        let history = history_of(id);
        // A profile may itself be a window, or a copy that is older than the history.
        let has_all = history.is_none_or(|it| time.start <= it.start() && it.end() <= time.end);
        if is_within(time) && has_all {
            whole.insert(id.to_string());
            times.push(time.clone());
        } else if history.is_none() && overlap(time, &asked) {
            straddling += 1;
        }
    }
    let parts = |takes_slivers| {
        let parts = histories
            .iter()
            .map(|it| part_of(it, &asked, takes_slivers));
        Vec::from_iter(parts.flatten())
    };
    let parts = Some(parts(false))
        .filter(|it| !(it.is_empty() && whole.is_empty()))
        .unwrap_or_else(|| parts(true));
    let Some(time) = span(parts.iter().map(time_of).chain(times)) else {
        ensure!(
            straddling == 0,
            "there is no history to take a window from. {WHICH_HAVE_ONE}"
        );
        let kept = span(histories.iter().map(time_of)).unwrap_or(recorded);
        let (kept_text, asked_text) = (local.stretch(&kept), asked_text(window, &asked, &local));
        ensure!(
            overlap(&kept, &asked),
            "the window {asked_text} is outside the history, which is from {kept_text}"
        );
        bail!("no process ran {asked_text}, although the history is from {kept_text}");
    };
    let length = Readable(Duration::from_nanos(time.end - time.start));
    let mut sentences = vec![format!(
        "This window covers {} ({length}), which is the nearest that the history has.",
        local.stretch(&time)
    )];
    sentences.extend(uneven_edges(&parts, histories, &time, &local));
    if straddling > 0 {
        sentences.push(format!(
            "It leaves out {} with no history that only partly fell within it.",
            counted(straddling, "profile")
        ));
    }
    if sums.iter().any(|it| overlap(it, &asked)) {
        sentences
            .push("Of the runs in an archive, it has only those whose histories remain.".into());
    }
    Ok(Cut {
        parts,
        whole,
        cover: sentences,
    })
}

fn asked_text(window: Window, asked: &Range<u64>, local: &LocalTime) -> String {
    let time = |ns| format!("{} {}", local.date_and_time(ns, u64::MAX), local.zone(ns));
    match window {
        Window { since: None, .. } => format!("until {}", time(asked.end)),
        Window { until: None, .. } => format!("since {}", time(asked.start)),
        _ => format!("from {}", local.stretch(asked)),
    }
}

/// Says so if some processes that ran at an edge of the window were cut well inside it.
fn uneven_edges(
    parts: &[Outline],
    histories: &[Outline],
    time: &Range<u64>,
    local: &LocalTime,
) -> Option<String> {
    let goes_on = |part: &&Outline| {
        (histories.iter()).any(|it| it.run_id == part.run_id && it.end() > part.end())
    };
    let late = parts.iter().filter(|it| it.start() > it.run_start);
    let start = late.map(Outline::start).max().unwrap_or(time.start);
    let early = parts.iter().filter(goes_on);
    let end = early.map(Outline::end).min().unwrap_or(time.end);
    let missing = (start - time.start).max(time.end - end);
    (missing > (time.end - time.start) / 20).then(|| {
        let text = "Its processes stored at different times";
        match start < end {
            true => format!(
                "{text}, and all are covered only from {}.",
                local.stretch(&(start..end))
            ),
            false => format!("{text}, so each covers only a part of that."),
        }
    })
}
