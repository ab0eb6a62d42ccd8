//! The flight recorder's history as a trace in Chrome's JSON format, which Perfetto opens.
//! It works on a copy, so whichever thread writes a trace holds up no other.

use crate::fold::{CauseTotals, History, Overrun, Scale};
use crate::record::OpenCalls;
use serde_json::{Value, json};
use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};
use std::path::Path;
use timevar_profile::raw::sort_by_key;
use timevar_profile::trace::Event;
use timevar_profile::{Causes, Error, Run, Wait, WaitTotals, replace_file};

/// What set a trace off.
pub(crate) enum Reason {
    Request(&'static str),
    Overrun(Overrun),
}

pub(crate) struct Trace {
    pub(super) history: History,
    /// A snapshot that was taken with the history. It gives the phases that were still open.
    pub run: Run,
    /// By thread: the causes of a wait that was still going on.
    pub(super) open_causes: HashMap<u64, CauseTotals>,
    pub(super) scale: Scale,
    /// The latest waits, each with the calls that it was within.
    pub waits: Vec<(Wait, OpenCalls)>,
}

impl Trace {
    /// Writes a file, whole or not at all.
    pub fn save(&self, path: &Path, reason: &Reason) -> Result<(), Error> {
        replace_file(path, false, |out| write(out, self, reason))
    }

    /// Each thread's number and name, with the ended ones first.
    fn threads(&self) -> impl Iterator<Item = (u64, &String)> {
        let ended = self.history.ended_threads.iter();
        let live = self.run.threads.iter().filter(|thread| !thread.finished);
        (ended.map(|(id, name)| (u64::from(*id), name))).chain(live.map(|it| (it.id, &it.name)))
    }

    /// The causes that the threads for which `is_wanted` holds found within a stretch of the run.
    fn causes(
        &self,
        is_wanted: impl Fn(u64) -> bool,
        (start_ns, end_ns): (u64, u64),
    ) -> Option<Causes> {
        let is_within = |time| (start_ns + 1..=end_ns).contains(&self.scale.offset(time).0);
        let readings = self.history.cause_readings.iter();
        let readings = readings.filter(|it| is_wanted(it.thread.into()) && is_within(it.time));
        let is_still_open = end_ns >= self.run.window_ns.1;
        let open = self
            .open_causes
            .iter()
            .filter(|(thread, _)| is_still_open && is_wanted(**thread));
        let all = readings
            .map(|it| it.causes)
            .chain(open.map(|(_, causes)| *causes));
        let sum = all.fold(CauseTotals::default(), CauseTotals::plus);
        let is_measured = self.run.threads.iter().all(|thread| thread.has_causes);
        sum.to_causes(self.scale, false).filter(|_| is_measured)
    }

    /// What to say of the call that set the trace off: its causes, its waits, and what the other threads were in
    /// halfway through it.
    fn describe_trigger(&self, call: &Slice, slices: &[Slice]) -> Value {
        let halfway = call.start_ns.midpoint(call.end_ns);
        let mut stacks = BTreeMap::<u64, Vec<_>>::new();
        for slice in slices
            .iter()
            .filter(|it| !it.is_span && it.thread != call.thread)
        {
            if (slice.start_ns..slice.end_ns).contains(&halfway) {
                stacks.entry(slice.thread).or_default().push(slice.title());
            }
        }
        let names = HashMap::<_, _>::from_iter(self.threads());
        let others = stacks
            .iter()
            .map(|(id, stack)| json!({"tid": id, "thread": names.get(id), "in": stack}));
        // A span is only measured from one thread, and its work may have been done on any.
        let causes = self.causes(|thread| thread == call.thread, (call.start_ns, call.end_ns));
        // The start of a call that is still open has been rounded twice.
        let is_call = |start| self.scale.offset(start).0.abs_diff(call.start_ns) < 50;
        let own = self
            .waits
            .iter()
            .filter(|(_, calls)| calls.starts().any(is_call));
        let mut waits = WaitTotals::from_iter(own.map(|it| &it.0)).rows();
        // A look may stand for longer than the call lasted.
        waits
            .iter_mut()
            .for_each(|it| it.ns = it.ns.min(call.end_ns - call.start_ns));
        json!({
            "call": call.title(),
            "waits": waits,
            "tid": call.thread,
            "causes": causes.filter(|_| !call.is_span),
            "other threads": Vec::from_iter(others),
        })
    }
}

struct Slice<'a> {
    thread: u64,
    start_ns: u64,
    end_ns: u64,
    name: &'a str,
    unit: Option<&'a str>,
    is_span: bool,
    is_open: bool,
}

/// Viewers drop a slice that starts within another and ends after it, so such a slice is made to
/// start where the other ends. A lap can be one: its start is moved later by the length of the
/// calls that interrupted it, and may then fall inside one of them.
fn make_nested(slices: &mut [Slice]) {
    sort_by_key(slices, |slice| {
        (
            slice.thread,
            slice.start_ns,
            std::cmp::Reverse(slice.end_ns),
        )
    });
    for thread in slices.chunk_by_mut(|a, b| a.thread == b.thread) {
        let mut ends: Vec<u64> = Vec::new();
        for slice in thread.iter_mut().filter(|slice| !slice.is_span) {
            while let Some(end) = ends.pop_if(|end| *end < slice.end_ns) {
                slice.start_ns = slice.start_ns.max(end);
            }
            ends.push(slice.end_ns);
        }
    }
}

fn slices(trace: &Trace) -> Vec<Slice<'_>> {
    let Trace {
        history,
        run,
        scale,
        ..
    } = trace;
    let units: HashMap<_, _> = history
        .units
        .iter()
        .map(|(key, name)| (*key, name.as_str()))
        .collect();
    let mut slices = Vec::from_iter(history.calls.iter().map(|call| Slice {
        thread: call.thread.into(),
        start_ns: scale.offset(call.start).0,
        end_ns: scale.offset(call.start + call.length).0,
        name: call.phase.name(),
        unit: units.get(&(call.start, call.phase)).copied(),
        is_span: call.is_span,
        is_open: false,
    }));
    for thread in &run.threads {
        slices.extend(thread.open.iter().map(|(phase, age_ns)| Slice {
            thread: thread.id,
            start_ns: thread.seen_ns.saturating_sub(*age_ns),
            end_ns: run.window_ns.1,
            name: &run.phases[phase].name,
            unit: None,
            is_span: false,
            is_open: true,
        }));
    }
    make_nested(&mut slices);
    slices
}

/// The index of the slice that is most like the call that went over its limit.
fn find_trigger(slices: &[Slice], call: &Overrun) -> Option<usize> {
    let length_ns = call.length.as_nanos() as u64;
    let suits = |slice: &Slice| {
        // A hung call has gone on since it was found, and may have ended.
        let least_ns = length_ns - length_ns / 100;
        slice.name == call.phase.name() && slice.end_ns - slice.start_ns >= least_ns
    };
    let distance = |slice: &Slice| {
        (
            slice.is_open != call.is_open,
            (slice.end_ns - slice.start_ns).abs_diff(length_ns),
        )
    };
    let candidates = slices.iter().enumerate().filter(|(_, slice)| suits(slice));
    Some(candidates.min_by_key(|(_, slice)| distance(slice))?.0)
}

impl Slice<'_> {
    fn title(&self) -> String {
        let of_unit = |unit| format!("{unit} ({})", self.name);
        self.unit.map_or(self.name.into(), of_unit)
    }

    /// `id` pairs a span's two events. `trigger` describes the call, if it set the trace off.
    fn events(&self, (pid, id): (u64, usize), trigger: Option<&Value>) -> Vec<Event> {
        let (track, name) = ((pid, Some(self.thread)), self.title());
        let end_of_span = |(kind, ns)| Event {
            cat: Some("span".into()),
            id2: json!({"local": id.to_string()}),
            ..Event::at(kind, track, ns, &name)
        };
        let mut events = match self.is_span {
            true => [('b', self.start_ns), ('e', self.end_ns)]
                .map(end_of_span)
                .into(),
            false => vec![Event::slice(track, self.start_ns..self.end_ns, &name)],
        };
        for (event, about) in events.iter_mut().zip(trigger.into_iter().cycle()) {
            event.cname = Some("terrible".into());
            event.args = json!({"set off this trace": about});
        }
        events
    }
}

fn write(out: &mut dyn Write, trace: &Trace, reason: &Reason) -> io::Result<()> {
    let (run, slices) = (&trace.run, slices(trace));
    let (pid, origin_us) = (run.pid.into(), run.start_unix_ns / 1000);
    let (reason, trigger) = match reason {
        Reason::Request(text) => (text.to_string(), None),
        Reason::Overrun(call) => (call.description(), find_trigger(&slices, call)),
    };
    let about_trigger = trigger.map(|index| trace.describe_trigger(&slices[index], &slices));
    let first_ns = slices.iter().map(|slice| slice.start_ns).min();
    let about = json!({
        "reason": reason,
        "trigger": about_trigger,
        "causes": trace.causes(|_| true, (first_ns.unwrap_or(0), run.window_ns.1)),
        "run": run.id,
        "labels": run.labels,
        "events not seen": run.health.self_folded,
    });
    let labels = run.labels.values();
    let program = labels.fold(run.program.clone(), |name, label| name + " " + label);
    let threads = trace.threads().map(|(tid, name)| (Some(tid), name));
    let names = [(None, &program)].into_iter().chain(threads);
    let names = names.map(|(tid, name)| Event::naming((pid, tid), name));
    let calls = slices.iter().enumerate().flat_map(|(id, slice)| {
        slice.events(
            (pid, id),
            about_trigger.as_ref().filter(|_| trigger == Some(id)),
        )
    });
    timevar_profile::trace::write(out, origin_us, &about, names.chain(calls).map(Ok))
}
