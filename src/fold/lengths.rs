//! The histograms of call lengths in a tally.
//!
//! A full histogram has over a thousand buckets, and most call paths use a few dozen. So each node
//! has only a window of them, from its shortest call to its longest. All windows share one list,
//! and a window that must widen moves to the end of that list.

use crate::memory::MappedList;
use crate::sync::keep_order;
use crate::time::Ticks;
use bytemuck::Zeroable;
use std::ops::Range;
use timevar_profile::raw::bucket_of;

/// Windows widen by this many buckets at a time, which is a doubling of length.
const WINDOW_STEP: usize = 16;

/// What lets a call like the node's earlier ones be counted with one comparison.
#[derive(Clone, Copy, Default, Zeroable)]
pub(super) struct UsualLengths {
    shortest: Ticks,
    /// A length below `shortest + range` sets no record and has a bucket. Zero if none does.
    range: u64,
    /// Where bucket 0 would be in the list. It wraps, as that may be before the list's start.
    base: usize,
}

/// Where a node's buckets are. It is a single word, so that it is never seen half written.
#[derive(Clone, Copy, Default, Zeroable)]
struct Window(u64);

impl Window {
    fn new(buckets: &Range<usize>, offset: usize) -> Self {
        Self((offset as u64) << 32 | (buckets.end as u64) << 16 | buckets.start as u64)
    }

    fn buckets(self) -> Range<usize> {
        usize::from(self.0 as u16)..usize::from((self.0 >> 16) as u16)
    }

    /// The buckets' places in the list.
    fn places(self) -> Range<usize> {
        let offset = (self.0 >> 32) as usize;
        offset..offset + self.buckets().len()
    }
}

/// The rest of what is known of a node's lengths.
#[derive(Clone, Copy, Default, Zeroable)]
pub(super) struct Lengths {
    longest: Ticks,
    window: Window,
    /// Calls for whose bucket the list had no room.
    unlisted: u64,
    has_any: bool,
}

/// A node's calls, as a tally hands them over.
#[derive(Default)]
pub(super) struct CallLengths<'a> {
    pub calls: u64,
    pub extremes: Option<(Ticks, Ticks)>,
    pub first_bucket: u16,
    pub buckets: &'a [u64],
}

pub(super) struct Histograms {
    counts: MappedList<u64>,
    /// It stays fixed until the next `clear`, so that a length always finds the same bucket.
    ns_per_tick: f64,
}

impl Histograms {
    pub fn new(max_nodes: usize, ns_per_tick: f64) -> Option<Self> {
        Some(Self {
            counts: MappedList::with_first_pages(max_nodes * 2 * WINDOW_STEP + 4096)?,
            ns_per_tick,
        })
    }

    pub fn is_half_full(&self) -> bool {
        self.counts.is_half_full()
    }

    pub fn clear(&mut self, ns_per_tick: f64) {
        self.counts.clear();
        self.ns_per_tick = ns_per_tick;
    }

    /// A function that counts a call if its length is usual for its node, and otherwise does nothing.
    /// The length must be one that fits in a single event.
    #[inline(always)]
    pub fn usual_counter(&mut self) -> impl FnMut(&UsualLengths, Ticks) -> Option<()> {
        let (counts, ns_per_tick) = (&mut *self.counts, self.ns_per_tick);
        #[inline(always)]
        move |usual, length| {
            if (length - usual.shortest).to_bits() >= usual.range {
                return None;
            }
            let bucket = bucket_of(f64::from(length.0 as u32) * ns_per_tick);
            *counts.get_mut(usual.base.wrapping_add(bucket))? += 1;
            Some(())
        }
    }

    /// Counts calls of any length.
    pub fn add(
        &mut self,
        usual: &mut UsualLengths,
        lengths: &mut Lengths,
        (length, calls): (Ticks, u64),
    ) {
        // The short cut stays closed until all is in order again, in case a signal handler jumps out.
        usual.range = 0;
        keep_order();
        if !lengths.has_any {
            (usual.shortest, lengths.longest) = (length, length);
            keep_order();
            lengths.has_any = true;
        }
        usual.shortest = usual.shortest.min(length);
        lengths.longest = lengths.longest.max(length);
        let needed = self.bucket(usual.shortest) / WINDOW_STEP * WINDOW_STEP
            ..(self.bucket(lengths.longest) + 1).next_multiple_of(WINDOW_STEP);
        if needed != lengths.window.buckets()
            && let Some(wider) = self.widen(lengths.window, &needed)
        {
            keep_order();
            lengths.window = wider;
        }
        let (held, bucket) = (lengths.window.buckets(), self.bucket(length));
        usual.base = lengths.window.places().start.wrapping_sub(held.start);
        match self.counts.get_mut(usual.base.wrapping_add(bucket)) {
            Some(count) if held.contains(&bucket) => *count += calls,
            _ => lengths.unlisted += calls,
        }
        if held == needed {
            keep_order();
            usual.range = (lengths.longest - usual.shortest)
                .to_bits()
                .saturating_add(1);
        }
    }

    fn bucket(&self, length: Ticks) -> usize {
        bucket_of(length.as_f64() * self.ns_per_tick)
    }

    /// Copies a window's counts into a new one for the `needed` buckets, if there is room.
    fn widen(&mut self, old: Window, needed: &Range<usize>) -> Option<Window> {
        let offset = self.counts.len();
        self.counts.extend_to(offset + needed.len())?;
        let (earlier, added) = self.counts.split_at_mut_checked(offset)?;
        let kept = added
            .iter_mut()
            .skip(old.buckets().start.saturating_sub(needed.start));
        for (count, old_count) in kept.zip(earlier.get(old.places())?) {
            *count = *old_count;
        }
        Some(Window::new(needed, offset))
    }

    pub fn of(&self, usual: &UsualLengths, lengths: &Lengths) -> CallLengths<'_> {
        let buckets = self.counts.get(lengths.window.places()).unwrap_or_default();
        CallLengths {
            calls: lengths.unlisted + buckets.iter().sum::<u64>(),
            extremes: lengths.has_any.then_some((usual.shortest, lengths.longest)),
            first_bucket: lengths.window.buckets().start as u16,
            buckets,
        }
    }
}
