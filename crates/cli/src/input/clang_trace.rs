//! clang's `-ftime-trace` files, of any size.

use super::imported::{Imported, Under};
use super::sorter::Sorter;
use anyhow::{Result, anyhow};
use serde::Deserialize;
use serde::de::{DeserializeSeed, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Read;
use std::path::Path;
use timevar::Run;

const MAX_THREADS: usize = 4096;
/// Of open spans on one thread.
const MAX_DEPTH: usize = 4096;

#[derive(Deserialize)]
struct Event {
    ph: char,
    #[serde(default)]
    name: String,
    #[serde(default)]
    pid: i64,
    #[serde(default)]
    tid: i64,
    #[serde(default)]
    ts: f64,
    #[serde(default)]
    dur: f64,
    #[serde(default)]
    args: Arguments,
}

#[derive(Default, Deserialize)]
struct Arguments {
    name: Option<String>,
    count: Option<IgnoredAny>,
}

#[derive(Default)]
struct Thread {
    name: Option<String>,
    /// The phases and starts of `b` events that await their `e`.
    begun: Vec<(u32, u64)>,
}

struct Trace {
    run: Imported,
    sorter: Sorter,
    threads: Vec<Thread>,
    thread_by_id: HashMap<(i64, i64), usize>,
    program: Option<String>,
    beginning_us: u64,
    events: u32,
    /// Of all events, in any order.
    digest: u64,
}

/// Up to 36 years, which leaves room to add two.
fn ns(us: f64) -> u64 {
    ((us * 1e3).round() as u64).min(1 << 60)
}

impl Trace {
    fn add(&mut self, event: Event) -> Result<()> {
        // clang's own sums, on threads that it makes up.
        if event.name.starts_with("Total ") && event.args.count.is_some() {
            return Ok(());
        }
        let next = self.threads.len();
        let index = *self.thread_by_id.entry((event.pid, event.tid)).or_insert(next);
        anyhow::ensure!(index < MAX_THREADS, "more than the limit of {MAX_THREADS} threads");
        self.threads.resize_with(next.max(index + 1), Thread::default);
        let (thread, mut start) = (&mut self.threads[index], ns(event.ts));
        let (end, phase) = match event.ph {
            'X' => (start + ns(event.dur), self.run.phase(&event.name)),
            'e' => {
                let phase = self.run.phase(&event.name);
                let Some(at) = thread.begun.iter().rposition(|begun| begun.0 == phase) else { return Ok(()) };
                let end = std::mem::replace(&mut start, thread.begun.remove(at).1);
                (end.max(start), phase)
            }
            other => {
                match (other, &*event.name) {
                    ('b', name) => thread.begun.push((self.run.phase(name), start)),
                    ('M', "process_name") => self.program = event.args.name,
                    ('M', "thread_name") => thread.name = event.args.name,
                    ('B' | 'E', _) => {
                        anyhow::bail!("it has B and E events, so it is not from clang -ftime-trace")
                    }
                    _ => {}
                }
                anyhow::ensure!(
                    thread.begun.len() <= MAX_DEPTH,
                    "spans nest deeper than the limit of {MAX_DEPTH}"
                );
                return Ok(());
            }
        };
        let mut hasher = DefaultHasher::new();
        (event.pid, event.tid, start, end, &event.name).hash(&mut hasher);
        (self.digest, self.events) = (self.digest.wrapping_add(hasher.finish()), self.events.wrapping_add(1));
        // Parents first. Of two spans with the same times, clang writes the parent later.
        Ok(self.sorter.push([
            (index as u64) << 1 | u64::from(event.ph == 'e'),
            start,
            !end,
            u64::from(!self.events) << 32 | u64::from(phase),
        ])?)
    }

    fn finish(self, path: &Path) -> Result<Run> {
        let Self { mut run, sorter, threads, .. } = self;
        let (mut current, mut open, mut span_ends) = (None, Vec::<(usize, u64)>::new(), HashMap::new());
        let (mut first, mut last, mut covered_to) = (u64::MAX, 0, 0);
        for record in sorter.sorted() {
            let [thread, start, end, phase] = record?;
            let (is_span, thread, mut end, phase) =
                (thread & 1 == 1, (thread >> 1) as usize, !end, phase as u32);
            if current.replace(thread) != Some(thread) {
                run.begin_thread(
                    threads[thread].name.as_deref().filter(|name| !name.is_empty()).unwrap_or("clang"),
                );
                (open, span_ends, covered_to) = (Vec::new(), HashMap::new(), start);
            }
            (first, last) = (first.min(start), last.max(end));
            if is_span {
                // One within another of its name, as a header within a header, counts once.
                let counted_to: &mut u64 = span_ends.entry(phase).or_default();
                let row = run.place(Under::Span, phase);
                run.row(row).add_call(end - start);
                run.row(row).user_ns += end.saturating_sub(start.max(*counted_to));
                *counted_to = end.max(*counted_to);
                continue;
            }
            while open.pop_if(|parent| parent.1 <= start && (parent.1 < start || end > start)).is_some() {}
            anyhow::ensure!(open.len() < MAX_DEPTH, "spans nest deeper than the limit of {MAX_DEPTH}");
            let parent = open.last().map_or(Imported::ROOT, |parent| parent.0);
            end = open.last().map_or(end, |parent| end.min(parent.1));
            if open.is_empty() {
                run.row(Imported::ROOT).user_ns += start - std::mem::replace(&mut covered_to, end);
            } else {
                run.row(parent).user_ns -= end - start;
            }
            let row = run.place(Under::Row(parent), phase);
            run.row(row).add_call(end - start);
            run.row(row).user_ns += end - start;
            // One of no length holds nothing, and a run of them is not a nest.
            open.extend((end > start).then_some((row, end)));
        }
        let when = (
            self.beginning_us.saturating_mul(1000).saturating_add(first.min(last)),
            last.saturating_sub(first),
        );
        let place = (self.beginning_us == 0).then(|| path.canonicalize().ok());
        run.finish(
            self.program.as_deref().unwrap_or("clang"),
            path,
            (self.beginning_us, self.digest, place),
            when,
            false,
        )
    }
}

/// Reads the top-level object, and then its list of events, one at a time.
impl<'de> Visitor<'de> for &mut Trace {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a trace")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            match &*key {
                "traceEvents" => map.next_value_seed(&mut *self)?,
                "beginningOfTime" => self.beginning_us = map.next_value::<f64>()? as u64,
                _ => _ = map.next_value::<IgnoredAny>()?,
            }
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut events: A) -> Result<(), A::Error> {
        while let Some(event) = events.next_element()? {
            self.add(event).map_err(A::Error::custom)?;
        }
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for &mut Trace {
    type Value = ();

    fn deserialize<D: serde::Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_seq(self)
    }
}

/// Whatever follows the trace is ignored.
pub fn read(text: impl Read, path: &Path) -> Result<Run> {
    let (sorter, threads, thread_by_id, program, beginning_us, events, digest) = Default::default();
    let mut trace =
        Trace { run: Imported::new(), sorter, threads, thread_by_id, program, beginning_us, events, digest };
    let parsed =
        serde::Deserializer::deserialize_map(&mut serde_json::Deserializer::from_reader(text), &mut trace);
    parsed.map_err(|error| {
        anyhow!("the trace {}: {error}", if error.is_eof() { "is cut short" } else { "cannot be read" })
    })?;
    trace.finish(path)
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
            let profile = super::read(text.as_bytes(), "trace".as_ref()).unwrap().profile();
            let stacked = || events.iter().filter(|event| event.0 < 2);
            let span = stacked().map(|event| event.2 + event.3).max().zip(stacked().map(|event| event.2).min()).map_or(0, |(end, start)| end - start);
            prop_assert!(profile.total_time().wall().as_micros() <= span.into());
            prop_assert_eq!(profile.paths().iter().map(|path| path.count()).sum::<u64>(), stacked().count() as u64);
            prop_assert!(super::read(&text.as_bytes()[..text.len() - 1], "trace".as_ref()).is_err());
        }
    }
}
