//! Long gaps that had no checkpoint of their own, and how waiting is shared among them.
//!
//! The next checkpoint gives their waiting only as a sum. It is shared out by the fraction of its
//! time that each node was seen to wait in gaps that did have a checkpoint to themselves.

use crate::memory::MappedList;
use crate::time::Ticks;
use crate::tree::Node;

const MAX_DEFERRED: usize = 32;
/// A waiting fraction is kept as a whole number, of which this is all the time.
const ALWAYS: u32 = 1 << 16;

/// One node's long gaps since the last checkpoint.
#[derive(Clone, Copy, Default)]
pub(super) struct Gap {
    pub node: Node,
    pub length: Ticks,
    pub wait: Ticks,
    /// The waiting was shared among several nodes, so this one's part is an estimate.
    pub is_estimate: bool,
}

/// The long gap that a checkpoint ends.
#[derive(Clone, Copy)]
pub(super) struct LatestGap {
    pub node: Node,
    pub length: Ticks,
    /// It is so long that it may hold a pre-emption. The other gaps then get the waiting that is usual
    /// for them, and this one gets the rest.
    pub takes_the_rest: bool,
}

pub(super) struct Gaps {
    /// One per node, with room for the latest gap after them.
    deferred: [Gap; MAX_DEFERRED + 1],
    len: usize,
    /// What the deferred gaps would hold, if their nodes waited as they usually do.
    expected_wait: Ticks,
    /// Some of them were deferred whatever their length, so they may hold any amount of waiting.
    has_any_length: bool,
    /// By node: one more than the fraction of its gaps that it has lately spent waiting, or 0 if that
    /// is not known.
    waiting_fractions: MappedList<u32>,
}

impl Gaps {
    pub fn new(max_nodes: usize) -> Option<Self> {
        Some(Self {
            deferred: [Gap::default(); MAX_DEFERRED + 1],
            len: 0,
            expected_wait: Ticks::ZERO,
            has_any_length: false,
            waiting_fractions: MappedList::with_first_pages(max_nodes)?,
        })
    }

    pub fn forget_deferred(&mut self) {
        (self.len, self.expected_wait, self.has_any_length) = (0, Ticks::ZERO, false);
    }

    pub fn forget_nodes(&mut self) {
        self.waiting_fractions.clear();
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline]
    pub fn expected_wait(&self) -> Ticks {
        self.expected_wait
    }

    pub fn is_full(&self) -> bool {
        self.len >= MAX_DEFERRED
    }

    fn gaps_of(&mut self, node: Node) -> impl Iterator<Item = &mut Gap> {
        let deferred = self.deferred.iter_mut().take(self.len);
        deferred.filter(move |gap| gap.node == node)
    }

    pub fn rename(&mut self, from: Node, to: Node) {
        self.gaps_of(from).for_each(|gap| gap.node = to);
    }

    pub fn defer(&mut self, node: Node, length: Ticks) {
        self.expected_wait += usual_wait(&self.waiting_fractions, node, length);
        let added = self.gaps_of(node).next().map(|gap| gap.length += length);
        if added.is_none() {
            self.push(node, length);
        }
    }

    /// As `defer`, for a thread that may make no checkpoint even after a very long gap, or when the list
    /// is full. The list then keeps the longest gaps, and this returns the one that it leaves out.
    pub fn defer_any_length(&mut self, node: Node, length: Ticks) -> Option<Gap> {
        let expected_wait = self.expected_wait + length;
        self.defer(node, length);
        (self.expected_wait, self.has_any_length) = (expected_wait, true);
        // The gap may have taken the room that is kept for the latest one.
        (self.len > MAX_DEFERRED).then(|| {
            let shortest = (0..=MAX_DEFERRED).min_by_key(|&at| self.deferred[at].length);
            self.deferred.swap(shortest.unwrap_or(0), MAX_DEFERRED);
            self.len = MAX_DEFERRED;
            self.deferred[MAX_DEFERRED]
        })
    }

    fn push(&mut self, node: Node, length: Ticks) {
        if let Some(gap) = self.deferred.get_mut(self.len) {
            *gap = Gap {
                node,
                length,
                ..Gap::default()
            };
            self.len += 1;
        }
    }

    /// Shares `wait` among the deferred gaps and the latest one, and starts a new list. Returns the
    /// gaps with their shares, and the waiting that fitted in none of them.
    pub fn share(&mut self, wait: Ticks, latest: Option<LatestGap>) -> (&[Gap], Ticks) {
        let has_any_length = std::mem::take(&mut self.has_any_length);
        let has_taker = latest.is_some_and(|gap| gap.takes_the_rest && !has_any_length);
        match latest {
            Some(gap) if has_taker => self.push(gap.node, gap.length),
            Some(gap) => {
                if self.is_empty() {
                    self.learn(gap, wait);
                }
                self.defer(gap.node, gap.length);
            }
            None => {}
        }
        self.expected_wait = Ticks::ZERO;
        let gaps = &mut self.deferred[..std::mem::take(&mut self.len)];
        let (len, shared) = (gaps.len(), gaps.len().saturating_sub(has_taker.into()));
        let (others, taker) = gaps.split_at_mut(shared);
        for gap in others.iter_mut() {
            gap.wait = usual_wait(&self.waiting_fractions, gap.node, gap.length);
            gap.is_estimate = len > 1;
        }
        let usual: Ticks = others.iter().map(|gap| gap.wait).sum();
        let room: Ticks = others.iter().map(|gap| gap.length).sum();
        let mut left = wait;
        if let [taker] = taker {
            taker.wait = (wait - usual).clamped_to(taker.length);
            left -= taker.wait;
        }
        // Less waiting than usual is taken off in proportion. More is spread over the rest of the gaps.
        let placed = left.min(room);
        for gap in others {
            gap.wait = if placed < usual {
                portion(gap.wait, placed, usual)
            } else {
                gap.wait + portion(gap.length - gap.wait, placed - usual, room - usual)
            };
        }
        (gaps, left - placed)
    }

    /// Updates a node's waiting fraction from a gap that had a checkpoint to itself.
    fn learn(&mut self, gap: LatestGap, wait: Ticks) {
        if let Some(fraction) = self.waiting_fractions.get_or_extend(gap.node.index()) {
            let waiting = wait.min(gap.length).as_f64() / gap.length.as_f64().max(1.0);
            let seen = (waiting * f64::from(ALWAYS)) as u32 + 1;
            *fraction = match *fraction {
                0 => seen,
                earlier => (earlier * 7 + seen) / 8,
            };
        }
    }
}

/// How long `node` usually waits in gaps of this length. If that is not known, it is taken to be half.
fn usual_wait(fractions: &[u32], node: Node, length: Ticks) -> Ticks {
    let known = fractions.get(node.index()).and_then(|it| it.checked_sub(1));
    length.times(f64::from(known.unwrap_or(ALWAYS / 2)) / f64::from(ALWAYS))
}

/// `amount × part ÷ whole`, or zero if the whole is.
fn portion(amount: Ticks, part: Ticks, whole: Ticks) -> Ticks {
    let product = i128::from(amount.0) * i128::from(part.0);
    Ticks(product.checked_div(whole.0.into()).unwrap_or(0) as i64)
}

#[cfg(test)]
mod tests {
    use super::*;

    const SPIN: Node = Node(1);
    const SLEEP: Node = Node(2);

    /// Each gap's waiting and whether that is an estimate, and then the waiting that was left over.
    fn share(gaps: &mut Gaps, wait: i64, (node, length): (Node, i64)) -> (Vec<(i64, bool)>, i64) {
        let latest = LatestGap {
            node,
            length: Ticks(length),
            takes_the_rest: length > 1000,
        };
        let (shares, unplaced) = gaps.share(Ticks(wait), Some(latest));
        let shares = shares.iter().map(|gap| (gap.wait.0, gap.is_estimate));
        (shares.collect(), unplaced.0)
    }

    #[test]
    fn one_gap_gets_the_waiting_up_to_its_length() {
        let gaps = &mut Gaps::new(4).unwrap();
        assert_eq!(share(gaps, 70, (SLEEP, 100)), (vec![(70, false)], 0));
        assert_eq!(share(gaps, 130, (SLEEP, 100)), (vec![(100, false)], 30));
    }

    #[test]
    fn deferred_gaps_wait_as_they_usually_do_and_leave_a_preemption_to_its_own_gap() {
        let gaps = &mut Gaps::new(4).unwrap();
        share(gaps, 0, (SPIN, 120));
        share(gaps, 60, (SLEEP, 60));
        gaps.defer(SPIN, Ticks(120));
        let expected = vec![(0, true), (55, true)];
        assert_eq!(share(gaps, 55, (SLEEP, 60)), (expected, 0));
        gaps.defer(SPIN, Ticks(120));
        gaps.defer(SLEEP, Ticks(60));
        let expected = vec![(0, true), (60, true), (4000, false)];
        assert_eq!(share(gaps, 4060, (SPIN, 4120)), (expected, 0));
    }
}
