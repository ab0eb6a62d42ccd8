//! Chooses the calls of hot paths that are timed, and writes what they took.

use super::hot_path::Verdict;
use super::sampler::{HotSampler, MIN_STALL};
use crate::event::{Addition, Event, Quantity};
use crate::record::lane::{HotTable, LaneOwner};
use crate::record::slow::event_writer::EventWriter;
use crate::record::tuning::Sampling;
use crate::time::{Nanos, Timestamp};
use crate::tree::Node;

/// Samples are spaced so that a path has about this many for each doubling of its calls. A short run
/// then gets enough of them, and a long one pays little.
const SAMPLES_PER_DOUBLING: u64 = 256;
/// A sample costs some 200 ns, so even at first the calls between two add up to this much.
const MIN_SAMPLED_TIME: Nanos = Nanos::from_micros(4);
/// Within the budget, they grow this many times further apart than that over a path's first samples.
const THRIFT: u64 = 16;

/// Three fenced readings of the counter: at the start of a sampled call, at its end, and right after
/// that. The time between the last two is what reading adds to a sample.
#[derive(Clone, Copy)]
pub(crate) struct SampleTimes(pub [Timestamp; 3]);

impl HotSampler {
    /// Begins an event on the slow path.
    pub fn begin_event(&mut self, wants_check_in: bool) {
        self.was_in_sample = std::mem::take(&mut self.is_in_sample) && !wants_check_in;
    }

    /// Chooses when `node` has its next sample. Returns whether the call that has just been opened
    /// should be this one, which it should not if that would spoil a sample of a call around it.
    pub fn begin_sample(&mut self, owner: LaneOwner, table: &HotTable, node: Node) -> bool {
        if let Some(countdown) = self.wake(node).filter(|&it| it > 0) {
            self.path(node)
                .inspect(|it| table.slot(it.slot).count_down_from(countdown - 1));
            return false;
        }
        let settings = self.settings.unwrap_or(Sampling::ON_DEMAND);
        let jitter = 0.5 + self.random.fraction();
        let (clock, was_in_sample) = (&owner.lane().context.clock, self.was_in_sample);
        let (uses_counter, least_time) =
            (clock.uses_counter(), clock.rate().ticks(MIN_SAMPLED_TIME));
        let Some(path) = self.path(node) else {
            return false;
        };
        // The spacing is random, so that samples cannot fall in step with work that repeats.
        let affordable = (least_time.as_f64() / path.mean.max(1.0)) as u64;
        let thrifty = (path.sampled_calls() / THRIFT).min(affordable.saturating_mul(THRIFT));
        let usual = affordable
            .max(if settings.is_on_demand { thrifty } else { 0 })
            .max(path.sampled_calls() / SAMPLES_PER_DOUBLING)
            .clamp(settings.spacing.0, settings.spacing.1);
        let slot = table.slot(path.slot);
        path.is_rehearsing = !path.is_rehearsing && !was_in_sample;
        slot.count_down_from(if path.is_rehearsing {
            0
        } else {
            (usual as f64 * jitter) as u16
        });
        if !uses_counter {
            slot.close();
        }
        self.is_in_sample = uses_counter;
        uses_counter && !was_in_sample
    }

    /// Writes the sample that has just ended in `node`, unless something has spoilt it.
    pub fn end_sample(
        &mut self,
        (owner, table): (LaneOwner, &HotTable),
        (node, SampleTimes([start, end, again])): (Node, SampleTimes),
        events: &mut EventWriter,
    ) {
        let rate = owner.lane().context.clock.rate();
        let with_reading = end - start;
        let is_whole = self.was_in_sample && with_reading.is_within(rate.ticks(MIN_STALL));
        let reading = again - end;
        // An interrupt between the two readings would make the sample far too short.
        let is_whole = is_whole && reading.is_within(rate.ticks(Nanos(500)));
        let soon = self.settings.map_or(0, |it| it.spacing.0 as u16);
        if is_whole {
            self.last_sample = again;
        }
        let Some(path) = self.path(node).filter(|path| !path.is_rehearsing) else {
            return;
        };
        // Noise can make the length negative. It stays so, or the mean would be too large.
        let (slot, length) = (table.slot(path.slot), with_reading - reading);
        match is_whole.then(|| path.add_sample(length, slot.calls(), rate)) {
            None => path.add_spoilt_sample(),
            Some(Verdict::Doubtful) => slot.count_down_from(soon),
            Some(Verdict::StandsFor(calls)) => {
                let time = length.times(calls as f64);
                events.write_together(
                    owner,
                    &[
                        Event::of_addition(Addition::new(node, Quantity::SampledCalls, calls)),
                        Event::of_addition(Addition::of_ticks(node, Quantity::SampledTime, time)),
                        Event::of_length(node, length, calls),
                    ],
                );
            }
        }
        if !path.suits_sampling(rate) {
            slot.close();
        }
    }
}
