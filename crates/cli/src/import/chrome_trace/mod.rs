//! The importer for traces in Chrome's JSON format, of any size, as clang, lld, V8 and many other
//! tools write them. V8's compilations become a run of units, and all other events one more run.

mod calls;
mod clang_totals;
mod event;
mod front_end;
mod function_name;
mod lto;
mod pairs;
mod slice;
mod template_name;
mod thread_tree;
mod threads;
mod v8;

use super::contents::Contents;
use super::jit::V8Log;
use super::json_list::{self, Layout};
use super::query::Detail;
use anyhow::{Result, bail};
use calls::Calls;
use event::Event;
use itertools::Itertools;
use pairs::Pairs;
use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;
use std::time::Duration;
use threads::Threads;
use timevar_profile::RunBuilder;

const LAYOUT: Layout = Layout {
    path: &["traceEvents"],
    number_key: Some("beginningOfTime"),
};

/// Instants, counters, flows, objects, marks and the like, none of which is a length of time.
const KINDS_WITHOUT_LENGTH: &str = "iInTpCstfNODRPVvc()=";

/// The error for valid JSON that only resembles a trace, as opposed to a damaged trace.
#[derive(Debug)]
pub struct NotATrace(String);

impl std::fmt::Display for NotATrace {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "{}, so it is not a Chrome trace", self.0)
    }
}

impl std::error::Error for NotATrace {}

/// A trace, as far as it has been read. It may come in several files.
pub struct Trace<'a> {
    path: &'a Path,
    threads: Threads,
    /// It is `None` if only V8's compilations are wanted.
    calls: Option<Calls>,
    v8: v8::Compilations,
    beginning_us: Option<u64>,
    /// Why the text ended before the trace did.
    cut_short: Option<serde_json::Error>,
    /// How many events of each kind that we do not know there were.
    unknown_kinds: BTreeMap<char, u64>,
    events_without_time: u64,
}

impl<'a> Trace<'a> {
    pub fn of_v8_compilations(path: &'a Path) -> Self {
        Self {
            path,
            threads: Threads::of_node(),
            calls: None,
            v8: v8::Compilations::new(),
            beginning_us: None,
            cut_short: None,
            unknown_kinds: BTreeMap::new(),
            events_without_time: 0,
        }
    }

    /// Reads the events at the start of `text`. Whatever follows them is ignored.
    pub fn add_part(&mut self, text: impl Read) -> Result<()> {
        let outcome = json_list::for_each(text, LAYOUT, |event| self.add(&event))?;
        self.beginning_us = outcome.number.map(|us| us as u64).filter(|&us| us != 0);
        match outcome.error {
            None if outcome.has_list => {}
            None => bail!(NotATrace("its outermost object has no traceEvents".into())),
            Some(error) if error.is_eof() => self.cut_short = Some(error),
            Some(error) if error.is_data() && self.is_empty() => {
                bail!(NotATrace(format!("it has another shape ({error})")))
            }
            Some(error) => bail!("the trace cannot be read: {error}"),
        }
        Ok(())
    }

    /// Adds what else is known of a Node process: V8's own log, and when it ended by the trace's clock.
    pub fn add_process(&mut self, log: Option<V8Log>, end: Option<Duration>) {
        self.v8.add_process(log, end);
    }

    fn is_empty(&self) -> bool {
        self.v8.is_empty() && self.calls.as_ref().is_none_or(Calls::is_empty)
    }

    fn add(&mut self, event: &Event) -> Result<()> {
        self.v8.note_time(event);
        match event.ph {
            Some('M') => {
                self.v8.note_metadata(event);
                self.threads.add_metadata(event)?;
            }
            // One of clang's totals has a count, and its time means nothing.
            Some(kind) if Pairs::takes(kind) && !event.has_time() && event.args.count.is_null() => {
                self.events_without_time += 1;
            }
            Some(kind) if Pairs::takes(kind) => {
                if !self.v8.take(event, &mut self.threads)?
                    && let Some(calls) = &mut self.calls
                {
                    calls.add(event, &mut self.threads)?;
                }
            }
            Some(kind) if !KINDS_WITHOUT_LENGTH.contains(kind) => {
                *self.unknown_kinds.entry(kind).or_default() += 1;
            }
            _ => {}
        }
        Ok(())
    }

    fn warnings(&self) -> Vec<String> {
        let unknown = self.unknown_kinds.iter().take(10);
        let unknown = unknown
            .map(|(kind, count)| format!("{count} of kind {kind}"))
            .join(", ");
        let pairs = || {
            self.calls
                .iter()
                .map(|calls| &calls.pairs)
                .chain([&self.v8.pairs])
        };
        let unended: usize = pairs()
            .map(|it| it.begins_without_end + it.incomplete)
            .sum();
        let unbegun: usize = pairs().map(|it| it.ends_without_begin).sum();
        let cut_short =
            |error| format!("the trace is cut short, and only its whole events count: {error}");
        let untimed = self.events_without_time;
        let all = [
            self.cut_short.as_ref().map(cut_short),
            (!unknown.is_empty())
                .then(|| format!("events of unknown kinds were left out: {unknown}")),
            (untimed > 0).then(|| format!("events with no time were left out: {untimed}")),
            (unended > 0).then(|| format!("begin events with no end were left out: {unended}")),
            (unbegun > 0).then(|| format!("end events with no begin were left out: {unbegun}")),
        ];
        all.into_iter().flatten().collect()
    }

    pub fn finish(mut self) -> Result<Contents> {
        if let Some(error) = self.cut_short.as_ref().filter(|_| self.is_empty()) {
            bail!("the trace is cut short: {error}");
        }
        let (mut warnings, mut runs) = (self.warnings(), Vec::new());
        let has_compilations = !self.v8.is_empty();
        let mut calls = self
            .calls
            .filter(|calls| !(has_compilations && calls.is_empty()));
        let builders = calls.iter_mut().map(|calls| &mut calls.run);
        for run in builders.chain([self.v8.builder()]) {
            // A warning is printed once, but a note stays with the run when it is merged.
            if self.cut_short.is_some() {
                run.mark_unfinished();
                run.note("A trace was cut short, so it has only a part of its program's time.");
            } else if !warnings.is_empty() {
                run.note("Some events of a trace were not understood, and their time is left out.");
            }
        }
        if let Some(mut calls) = calls {
            if has_compilations {
                calls.run.note("V8's compilations are a run of their own. Where other events enclose them, their time is in both.");
            }
            let (run, more) = calls.finish(&mut self.threads, self.beginning_us, self.path)?;
            runs.push(run);
            warnings.extend(more);
        }
        if has_compilations {
            runs.push(self.v8.finish(&self.threads)?);
        }
        Ok(Contents {
            runs,
            warnings,
            ..Contents::default()
        })
    }
}

/// Reads the trace at the start of `text`. Whatever follows it is ignored.
pub fn read(text: impl Read, path: &Path, detail: Detail) -> Result<Contents> {
    read_described(text, path, detail, |_| {})
}

/// As `read`, for a caller that knows more of the run than the trace says, and adds it in `describe`.
pub fn read_described(
    text: impl Read,
    path: &Path,
    detail: Detail,
    describe: impl FnOnce(&mut RunBuilder),
) -> Result<Contents> {
    let mut calls = Calls::new(path, detail);
    describe(&mut calls.run);
    let mut trace = Trace {
        calls: Some(calls),
        threads: Threads::default(),
        ..Trace::of_v8_compilations(path)
    };
    trace.add_part(text)?;
    trace.finish()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 1000, rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_events_add_up_to_the_time_that_they_span(events in prop::collection::vec((0..4usize, 0..3u8, 0..40u64, 0..30u64), 1..30)) {
            let event = |&(kind, name, ts, dur): &(usize, u8, u64, u64)| json!({"ph": (["X", "X", "b", "e"][kind]), "name": name.to_string(), "ts": ts, "dur": dur});
            let text = json!({"traceEvents": Vec::from_iter(events.iter().map(event))}).to_string();
            let profile = super::read(text.as_bytes(), "trace".as_ref(), Default::default()).unwrap().runs[0].profile();
            let stacked = || events.iter().filter(|event| event.0 < 2);
            let span = stacked().map(|event| event.2 + event.3).max().zip(stacked().map(|event| event.2).min()).map_or(0, |(end, start)| end - start);
            prop_assert!(profile.total_time().wall().as_micros() <= span.into());
            prop_assert_eq!(profile.paths().iter().map(|path| path.count()).sum::<u64>(), stacked().count() as u64);
            let cut = super::read(&text.as_bytes()[..text.len() - 1], "trace".as_ref(), Default::default());
            prop_assert!(cut.map_or(true, |cut| !cut.runs[0].is_finished() && cut.warnings[0].contains("cut short")));
        }
    }
}
