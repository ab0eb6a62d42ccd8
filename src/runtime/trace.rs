//! The flight recorder's history as a trace in Chrome's JSON format, which Perfetto opens.

use crate::fold::{History, Scale};
use crate::profile::Run;
use serde_json::json;
use std::collections::HashMap;
use std::io::{self, Write};

struct Slice<'a> {
    thread: u64,
    start_ns: u64,
    end_ns: u64,
    name: &'a str,
    unit: Option<&'a str>,
    is_span: bool,
}

/// A lap's start is put later by whatever was taken out of it, and may so fall inside that. Viewers
/// drop a slice that straddles another's end, so it starts at that end.
fn make_nested(slices: &mut [Slice]) {
    slices.sort_by_key(|slice| (slice.thread, slice.start_ns, std::cmp::Reverse(slice.end_ns)));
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

/// `run` was taken with `history`, and gives the phases that are still open.
pub(super) fn write(
    out: &mut dyn Write,
    history: &History,
    run: &Run,
    scale: Scale,
    reason: &str,
) -> io::Result<()> {
    let units: HashMap<_, _> = history.units.iter().map(|(key, name)| (*key, name.as_str())).collect();
    let mut slices = Vec::from_iter(history.calls.iter().map(|call| Slice {
        thread: call.thread.into(),
        start_ns: scale.offset_ns(call.start),
        end_ns: scale.offset_ns(call.start.wrapping_add(call.ticks)),
        name: call.phase.name(),
        unit: units.get(&(call.start, call.phase)).copied(),
        is_span: call.is_span,
    }));
    for thread in &run.threads {
        let (id, end_ns) = (thread.id, run.window_ns.1);
        let open = thread
            .open
            .iter()
            .map(|(phase, ns)| (&*run.phases[phase].name, thread.seen_ns.saturating_sub(*ns)));
        slices.extend(open.map(|(name, start_ns)| Slice {
            thread: id,
            start_ns,
            end_ns,
            name,
            unit: None,
            is_span: false,
        }));
    }
    make_nested(&mut slices);

    let about = json!({"reason": reason, "run": run.id, "labels": run.labels, "events not seen": run.health.self_folded});
    let (pid, origin_us) = (run.pid, run.start_unix_ns / 1000);
    let labels = String::from_iter(run.labels.values().map(|value| format!(" {value}")));
    let process = json!({"ph": "M", "pid": pid, "name": "process_name", "args": {"name": format!("{}{labels}", run.program)}});
    write!(out, "{{\"beginningOfTime\":{origin_us},\"otherData\":{about},\"traceEvents\":[\n{process}")?;
    let live = run.threads.iter().filter(|thread| !thread.finished).map(|thread| (thread.id, &thread.name));
    for (tid, name) in history.threads.iter().map(|(id, name)| (u64::from(*id), name)).chain(live) {
        write!(
            out,
            ",\n{}",
            json!({"ph": "M", "pid": pid, "tid": tid, "name": "thread_name", "args": {"name": name}})
        )?;
    }
    let us = |ns: u64| ns as f64 / 1e3;
    for (id, slice) in slices.iter().enumerate() {
        let mut begin = |phase: &str, ns: u64| {
            write!(
                out,
                ",\n{{\"ph\":\"{phase}\",\"pid\":{pid},\"tid\":{},\"ts\":{},\"name\":",
                slice.thread,
                us(ns)
            )?;
            serde_json::to_writer(
                &mut *out,
                &slice.unit.map_or(slice.name.into(), |unit| format!("{unit} ({})", slice.name)),
            )?;
            match slice.is_span {
                true => write!(out, ",\"cat\":\"span\",\"id2\":{{\"local\":\"{id}\"}}}}"),
                false => write!(out, ",\"dur\":{}}}", us(slice.end_ns - slice.start_ns)),
            }
        };
        if slice.is_span {
            begin("b", slice.start_ns).and(begin("e", slice.end_ns))
        } else {
            begin("X", slice.start_ns)
        }?;
    }
    writeln!(out, "\n]}}")
}
