//! What need not nest: overlapped tasks, regions, frames, marks and events.
//!
//! Each becomes a span when it ends, on the thread that ends it. One that never ends adds nothing.
//! Plain marks belong to one thread. The rest may end on any thread.

use crate::handles::{Domain, Id, StringHandle};
use crate::phases::{as_handle, phase_in};
use crate::recent::{begin_here, end_here};
use crate::shared_table::{SharedTable, key};
use crate::text::Text;
use std::ffi::c_int;
use std::sync::LazyLock;
use std::time::{Duration, Instant};
use timevar::{Counter, Phase, Stamp};

/// The intervals that have begun and not ended, with their beginnings.
static OPEN: SharedTable<Stamp> = SharedTable::new();

/// Does nothing if the interval is already open, as ITT specifies.
fn begin(key: u64, phase: Phase) {
    if OPEN.phase(key).is_none() {
        OPEN.insert(key, phase, Stamp::now());
    }
}

/// Returns 0, or 1 if the interval was not open, as ITT's marks do.
fn end(key: u64) -> c_int {
    let Some((phase, began)) = OPEN.remove(key) else {
        return 1;
    };
    phase.add_span(began, Stamp::now());
    0
}

pub extern "C" fn overlapped_begin(
    domain: Option<&Domain>,
    id: Id,
    _: Id,
    name: Option<&StringHandle>,
) {
    if let Some(domain) = domain {
        begin(key((domain.phase(), id)), domain.task(name));
    }
}

pub extern "C" fn overlapped_end(domain: Option<&Domain>, id: Id) {
    if let Some(domain) = domain {
        end(key((domain.phase(), id)));
    }
}

pub extern "C" fn overlapped_begin_ex(
    domain: Option<&Domain>,
    _: usize,
    _: u64,
    id: Id,
    parent: Id,
    name: Option<&StringHandle>,
) {
    overlapped_begin(domain, id, parent, name);
}

pub extern "C" fn overlapped_end_ex(domain: Option<&Domain>, _: usize, _: u64, id: Id) {
    overlapped_end(domain, id);
}

pub extern "C" fn region_begin(
    domain: Option<&Domain>,
    id: Id,
    _: Id,
    name: Option<&StringHandle>,
) {
    if let Some(domain) = domain {
        begin(key((domain.phase(), "region", id)), domain.task(name));
    }
}

pub extern "C" fn region_end(domain: Option<&Domain>, id: Id) {
    if let Some(domain) = domain {
        end(key((domain.phase(), "region", id)));
    }
}

/// For each domain, the key of the frame that began last. An end with no id means that frame.
static CURRENT_FRAMES: SharedTable<u64> = SharedTable::new();

fn frames_of(domain: &str) -> Phase {
    phase_in(domain, &format!("frame: {domain}"))
}

pub extern "C" fn frame_begin_v3(domain: Option<&Domain>, id: Option<&Id>) {
    let Some(domain) = domain else { return };
    let (frame, phase) = (
        key((domain.phase(), "frame", id)),
        frames_of(&domain.name()),
    );
    // Frames with no id cannot overlap, so each one ends the one before it.
    if id.is_none() {
        end(frame);
    }
    begin(frame, phase);
    CURRENT_FRAMES.remove(key(domain.phase()));
    CURRENT_FRAMES.insert(key(domain.phase()), phase, frame);
}

pub extern "C" fn frame_end_v3(domain: Option<&Domain>, id: Option<&Id>) {
    let Some(domain) = domain else { return };
    let was_open = end(key((domain.phase(), "frame", id))) == 0;
    if !was_open
        && id.is_none()
        && let Some((_, current)) = CURRENT_FRAMES.remove(key(domain.phase()))
    {
        end(current);
    }
}

pub extern "C" fn get_timestamp() -> u64 {
    static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);
    ORIGIN.elapsed().as_nanos() as u64 + 1
}

pub extern "C" fn frame_submit_v3(domain: Option<&Domain>, _: usize, begin: u64, end: u64) {
    let Some(domain) = domain else { return };
    let end = if end == u64::MAX {
        get_timestamp()
    } else {
        end
    };
    frames_of(&domain.name()).add_time(Duration::from_nanos(end.saturating_sub(begin)), None);
}

pub extern "C" fn frame_create(domain: Text) -> usize {
    frames_of(&domain.get()).to_bits() as usize
}

pub extern "C" fn frame_begin(frame: usize) {
    frame_end(frame);
    begin(key(frame as u32), Phase::from_bits(frame as u32));
}

pub extern "C" fn frame_end(frame: usize) {
    end(key(frame as u32));
}

pub extern "C" fn mark_create(name: Text) -> c_int {
    as_handle("mark", &name.get()) as c_int
}

pub extern "C" fn event_create(name: Text, len: c_int) -> c_int {
    as_handle(
        "mark",
        &name
            .first(len.try_into().unwrap_or(usize::MAX))
            .unwrap_or_default(),
    ) as c_int
}

/// Counts an instant. If `mark_off` follows, the time until then is a span too. It serves events as well.
pub extern "C" fn mark(mark: Phase) -> c_int {
    Counter::new(mark).mark();
    begin_here(key(mark), Stamp::now());
    0
}

pub extern "C" fn mark_off(mark: Phase) -> c_int {
    let Some(began) = end_here(key(mark)) else {
        return 1;
    };
    mark.add_span(began, Stamp::now());
    0
}

pub extern "C" fn mark_global(mark: Phase) -> c_int {
    Counter::new(mark).mark();
    OPEN.remove(key(mark.to_bits()));
    begin(key(mark.to_bits()), mark);
    0
}

pub extern "C" fn mark_global_off(mark: Phase) -> c_int {
    end(key(mark.to_bits()))
}
