//! Matching begin events with end events, to give whole calls and spans.

use super::event::{Event, Id};
use super::slice::{Slice, Track};
use crate::import::nesting::Call;
use anyhow::{Result, ensure};
use std::collections::HashMap;
use timevar_profile::{PhaseIndex, RunBuilder};

/// The most calls and spans that may be open at once, over all threads.
const MAX_OPEN: usize = 1 << 17;

/// What a begin and its end have in common. Among those that share it, the last to begin ends first.
#[derive(PartialEq, Eq, Hash)]
enum Key {
    Stack {
        thread: usize,
    },
    NestedSpans {
        thread: usize,
        phase: PhaseIndex,
    },
    Spans {
        process: Id,
        category: u64,
        id: Id,
        phase: PhaseIndex,
    },
}

#[derive(Default)]
pub struct Pairs {
    /// Slices whose ends are not yet known. No list here is empty.
    open: HashMap<Key, Vec<Slice>>,
    pub begins_without_end: usize,
    pub ends_without_begin: usize,
    /// Complete events that have no length, because they had not ended.
    pub incomplete: usize,
}

impl Pairs {
    /// Whether events of this kind begin or end anything.
    pub fn takes(kind: char) -> bool {
        "XBEbeSF".contains(kind)
    }

    /// Gives the slice that `event` completes, if any.
    pub fn add(
        &mut self,
        run: &mut RunBuilder,
        event: &Event,
        thread: usize,
    ) -> Result<Option<Slice>> {
        let (phase, now) = (run.phase(&event.name), event.time());
        let (track, key) = match (event.ph, event.id.filter(|id| id.0 != 0)) {
            (Some('X' | 'B' | 'E'), _) => (Track::Stack, Key::Stack { thread }),
            (_, None) => (Track::NestedSpans, Key::NestedSpans { thread, phase }),
            (_, Some(id)) => {
                let (process, category) = (event.pid, crate::import::contents::run_id(&event.cat));
                (
                    Track::Spans,
                    Key::Spans {
                        process,
                        category,
                        id,
                        phase,
                    },
                )
            }
        };
        let mut slice = Slice {
            thread,
            track,
            call: Call {
                phase,
                start: now,
                end: now,
                cpu_ns: None,
            },
            cpu_clock: event.cpu_clock(),
        };
        match event.ph {
            Some('X') => {
                self.incomplete += usize::from(event.length().is_none());
                Ok(event.length().map(|length| {
                    (slice.call.end, slice.call.cpu_ns) = (now + length, event.cpu_length());
                    slice
                }))
            }
            Some('B' | 'b' | 'S') => {
                ensure!(
                    self.begins_without_end < MAX_OPEN,
                    "more than the limit of {MAX_OPEN} events are open at once"
                );
                self.begins_without_end += 1;
                let begun = self.open.entry(key);
                begun.or_insert_with(|| Vec::with_capacity(1)).push(slice);
                Ok(None)
            }
            _ => Ok(self.end(&key, event)),
        }
    }

    /// No later end is matched with a begin that has come so far.
    pub fn abandon_open(&mut self) {
        self.open.clear();
    }

    fn end(&mut self, key: &Key, event: &Event) -> Option<Slice> {
        let Some(begun) = self.open.get_mut(key) else {
            self.ends_without_begin += 1;
            return None;
        };
        let mut slice = begun.pop()?;
        if begun.is_empty() {
            self.open.remove(key);
        }
        self.begins_without_end -= 1;
        slice.call.end = event.time().max(slice.call.start);
        if slice.track == Track::Stack {
            let clocks = event.cpu_clock().zip(slice.cpu_clock);
            slice.call.cpu_ns = clocks.map(|(now, then)| now.saturating_sub(then));
        }
        Some(slice)
    }
}
