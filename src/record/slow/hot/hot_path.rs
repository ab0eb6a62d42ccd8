//! What a thread remembers of one hot path, and the rules by which the path stops being hot.

use crate::clock::Rate;
use crate::record::lane::{CallCount, HotSlot};
use crate::time::{Nanos, Ticks, Timestamp};
use crate::tree::Node;

/// A path whose recent samples have a mean above this is timed again. It is twice the limit for
/// becoming hot, so that a path near that limit does not keep changing over.
const TOO_LONG: Nanos = Nanos::from_micros(3);
/// So is a path that has fewer calls in this long than made it hot, which is a fifth of that rate,
const COOL: Nanos = Nanos::from_millis(250);
/// or whose samples keep being spoilt by other events,
const MAX_SPOILT_SAMPLES: u32 = 16;
/// or that has stalled twice within this many calls.
const STALL_RARITY: u64 = 64;

/// A sample is an outlier if it is longer than this many times the mean, plus `OUTLIER_MARGIN`.
const OUTLIER_FACTOR: f64 = 16.0;
const OUTLIER_MARGIN: Nanos = Nanos::from_micros(1);
/// An outlier with no other among this many samples before it is taken for an interrupt. If it stood
/// for hundreds of calls, as other samples do, it could outweigh all the rest of a short run.
const OUTLIER_RARITY: u32 = 1024;

/// A path becomes *dormant* once this many of units' starts and ends in a row have found no new call of it.
/// Otherwise every unit would have to read the count of every path that was ever hot.
const WAKEFULNESS: u8 = 32;

#[derive(Clone, Copy, Default, bytemuck::Zeroable)]
pub(super) struct HotPath {
    pub node: Node,
    /// Its index in the lane's table.
    pub slot: u16,
    /// The mean of its recent samples, in ticks.
    pub mean: f64,
    /// Its count when open units were last given its calls.
    calls_in_units: CallCount,
    /// If it is not dormant, how many more of units' starts and ends may find no call before it is.
    wakefulness: u8,
    /// While it is dormant, the calls that it has left until its next sample.
    countdown: u16,
    calls_to_stay_hot: u32,
    /// Its latest sample is only a rehearsal, and the next call is the real one. The code that takes
    /// a sample is rarely run, and when it is cold it adds several nanoseconds to the result.
    pub is_rehearsing: bool,
    /// The calls that its samples so far stand for.
    sampled_calls: u64,
    /// Its count at its last sample.
    last_sample: CallCount,
    /// When its rate of calls was last checked, and its count then.
    rate_checked: (Timestamp, CallCount),
    /// Its count at its last stall, if `has_stalled`.
    last_stall: CallCount,
    has_stalled: bool,
    spoilt_samples: u32,
    /// An outlier within this many more samples is believed.
    outliers_believed_for: u32,
}

/// What to make of a sample.
pub(super) enum Verdict {
    /// It stands for this many calls.
    StandsFor(u64),
    /// It is left out, and another should be taken soon, in case the path has become slower.
    Doubtful,
}

impl HotPath {
    pub fn new(node: Node, slot: u16) -> Self {
        Self {
            node,
            slot,
            ..Self::default()
        }
    }

    /// Notes that the path has become hot, for the first time or again.
    pub fn restart(&mut self, (mean, calls): (Ticks, u32), now: (Timestamp, CallCount)) {
        (self.mean, self.rate_checked) = (mean.as_f64(), now);
        (self.spoilt_samples, self.calls_to_stay_hot) = (0, calls);
    }

    /// Its calls since the last time. With `None` it has become dormant, and its next call will take the
    /// slow path as if a sample were due.
    #[inline]
    pub fn take_calls_for_unit(&mut self, slot: HotSlot) -> Option<u64> {
        let count = slot.calls();
        let calls = count.since(std::mem::replace(&mut self.calls_in_units, count));
        self.wakefulness = match calls {
            0 => self.wakefulness.saturating_sub(1),
            _ => WAKEFULNESS,
        };
        if self.wakefulness == 0 {
            self.countdown = slot.calls_until_sample();
            slot.count_down_from(0);
        }
        (self.wakefulness > 0).then_some(calls)
    }

    /// If it was dormant, as a new path is, returns the calls that it had left until its next sample.
    pub fn wake(&mut self) -> Option<u16> {
        (self.wakefulness == 0).then(|| {
            self.wakefulness = WAKEFULNESS;
            self.countdown
        })
    }

    pub fn sampled_calls(&self) -> u64 {
        self.sampled_calls
    }

    /// `count` is the path's count at the end of the sample.
    pub fn add_sample(&mut self, length: Ticks, count: CallCount, rate: Rate) -> Verdict {
        let usual_limit = OUTLIER_FACTOR * self.mean + rate.ticks(OUTLIER_MARGIN).as_f64();
        let were_believed = self.outliers_believed_for > 0;
        self.outliers_believed_for = self.outliers_believed_for.saturating_sub(1);
        if length.as_f64() > usual_limit {
            self.outliers_believed_for = OUTLIER_RARITY;
            if !were_believed {
                return Verdict::Doubtful;
            }
        }
        let calls = count.since(self.last_sample);
        self.mean += (length.as_f64() - self.mean) / 16.0;
        self.sampled_calls = self.sampled_calls.saturating_add(calls);
        (self.last_sample, self.spoilt_samples) = (count, 0);
        Verdict::StandsFor(calls)
    }

    pub fn add_spoilt_sample(&mut self) {
        self.spoilt_samples = self.spoilt_samples.saturating_add(1);
    }

    /// Returns whether stalls are too frequent for the path to stay hot.
    pub fn add_stall(&mut self, calls: CallCount) -> bool {
        let calls_between = calls.since(std::mem::replace(&mut self.last_stall, calls));
        std::mem::replace(&mut self.has_stalled, true) && calls_between < STALL_RARITY
    }

    /// `now` is the time, and the path's count.
    pub fn has_cooled(&mut self, now: (Timestamp, CallCount), rate: Rate) -> bool {
        let windows = (now.0 - self.rate_checked.0).as_f64() / rate.ticks(COOL).as_f64();
        if windows < 1.0 {
            return false;
        }
        let (_, earlier_count) = std::mem::replace(&mut self.rate_checked, now);
        (now.1.since(earlier_count) as f64) < f64::from(self.calls_to_stay_hot) * windows
    }

    pub fn suits_sampling(&self, rate: Rate) -> bool {
        self.mean <= rate.ticks(TOO_LONG).as_f64() && self.spoilt_samples < MAX_SPOILT_SAMPLES
    }
}
