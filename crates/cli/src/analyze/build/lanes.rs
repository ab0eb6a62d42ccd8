//! Laying steps out for a timeline, so that no two in one lane overlap.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

/// Gives each step the lowest lane that is free. The steps must be in the order of their starts.
pub fn lanes<'a>(times: impl Iterator<Item = &'a Range<u64>>) -> impl Iterator<Item = usize> {
    let mut busy_until = BinaryHeap::<Reverse<(u64, usize)>>::new();
    let mut free = BinaryHeap::new();
    times.map(move |time| {
        while let Some(&Reverse((end, lane))) = busy_until.peek()
            && end <= time.start
        {
            busy_until.pop();
            free.push(Reverse(lane));
        }
        let lane = free.pop().map_or(busy_until.len(), |Reverse(lane)| lane);
        busy_until.push(Reverse((time.end, lane)));
        lane
    })
}
