//! Which units are kept whole: for each kind, the slowest by wall time and the slowest by CPU time. A
//! unit that merely lost its core can top the first list, but not the second.
//!
//! A recording thread applies this rule too, so [`Rank`] and [`outranked`] do not allocate.

use crate::units::UnitRecord;

/// The most units that a run keeps for each kind and each measure.
pub const MAX_SLOWEST: usize = 100;
/// The most that it keeps over all kinds. Past that, the quickest makes way.
pub const MAX_KEPT: usize = 1000;

/// What decides whether a unit is kept. The times can be in any one unit.
#[derive(Clone, Copy)]
pub struct Rank<Kind> {
    /// Only units of one kind compete with each other.
    pub kind: Kind,
    /// Its wall time.
    pub wall: u64,
    /// Its CPU time, if that was measured.
    pub cpu: Option<u64>,
}

impl<Kind: PartialEq + Copy> Rank<Kind> {
    /// Whether fewer than `most` of the `others` of its kind are at least as slow, by either measure.
    pub fn is_kept(self, others: impl Iterator<Item = Self>, most: usize) -> bool {
        let (mut by_wall, mut by_cpu) = (0, 0);
        for other in others.filter(|other| other.kind == self.kind) {
            by_wall += usize::from(other.wall >= self.wall);
            by_cpu += usize::from(other.cpu >= self.cpu);
        }
        by_wall < most || (by_cpu < most && self.cpu.is_some())
    }
}

/// The index of a unit that should no longer be kept, now that the last one has been added.
pub fn outranked<Kind: PartialEq + Copy>(
    units: impl ExactSizeIterator<Item = Rank<Kind>> + Clone,
    most: usize,
) -> Option<usize> {
    let (newest, numbered) = (units.clone().last()?, units.clone().enumerate());
    let is_outranked = |&(index, unit): &(usize, Rank<Kind>)| {
        // Of two that are equal, the earlier stays.
        let as_rival = |(at, other): (usize, Rank<Kind>)| match at.cmp(&index) {
            std::cmp::Ordering::Less => Some(other),
            std::cmp::Ordering::Equal => None,
            std::cmp::Ordering::Greater => Some(Rank {
                wall: other.wall.checked_sub(1)?,
                cpu: other.cpu.and_then(|cpu| cpu.checked_sub(1)),
                ..other
            }),
        };
        unit.kind == newest.kind && !unit.is_kept(numbered.clone().filter_map(as_rival), most)
    };
    let quickest = || numbered.clone().min_by_key(|(_, unit)| unit.wall);
    let over_limit = || quickest().filter(|_| units.len() > MAX_KEPT);
    Some(numbered.clone().find(is_outranked).or_else(over_limit)?.0)
}

/// Inserts `unit` into `slowest`, which is sorted slowest first and keeps at most `most` units.
pub fn rank(slowest: &mut Vec<UnitRecord>, unit: &UnitRecord, most: usize) {
    let order = |unit: &UnitRecord| (std::cmp::Reverse(unit.time.wall), unit.start_unix_ns);
    let at = slowest.partition_point(|slower| order(slower) <= order(unit));
    if at < most {
        slowest.insert(at, unit.clone());
        slowest.truncate(most);
    }
}

/// Adds `unit` to `kept`, if it is among the `most` slowest of its kind by wall time or by CPU time.
pub fn rank_within_kind(kept: &mut Vec<UnitRecord>, unit: &UnitRecord, most: usize) {
    fn rank_of(unit: &UnitRecord) -> Rank<&str> {
        Rank {
            kind: &unit.kind,
            wall: unit.time.wall,
            cpu: unit.time.cpu,
        }
    }
    if rank_of(unit).is_kept(kept.iter().map(rank_of), most) {
        kept.push(unit.clone());
        while let Some(index) = outranked(kept.iter().map(rank_of), most) {
            kept.remove(index);
        }
    }
}

/// Makes `unit` the one of its kind in `held`, if it [displaces](UnitRecord::displaces) the one that is there.
pub fn note_lately_slow(held: &mut Vec<UnitRecord>, unit: &UnitRecord) {
    const MAX_KINDS: usize = 100;
    match held.iter().position(|it| it.kind == unit.kind) {
        Some(at) if unit.displaces(&held[at]) => held[at] = unit.without_details(),
        None if held.len() < MAX_KINDS => held.push(unit.without_details()),
        _ => {}
    }
}
