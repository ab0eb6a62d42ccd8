//! How the slowest hundredth of a kind's units differ from the typical one, and why.
//!
//! The lengths come from histograms, which hold every unit. The cause comes from the units that are kept
//! whole, or else from the phase's totals, if those leave only one possible.

use crate::raw::WAKE_DELAYS_NAME;
use crate::{Profile, Stats, UnitRecord, UnitStats};
use std::time::Duration;

/// With fewer units than this, there is no typical one.
const ENOUGH_UNITS: u64 = 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Cause {
    Computing,
    Blocked,
    Preempted,
    Suspended,
    WaitingForExecutor,
}

#[derive(Clone, Debug)]
pub(crate) struct Tail {
    pub kind: String,
    /// How many units the kind has.
    pub all: u64,
    /// How many units the slowest hundredth are, and their mean length.
    pub units: u64,
    pub slow: Duration,
    /// The largest size as a multiple of the mean, if the units have sizes.
    pub size_ratio: Option<f64>,
    /// The median length.
    pub typical: Duration,
    /// The phase that makes at least half of the difference, and by how much it is longer.
    phase: Option<(String, Duration)>,
    pub cause: Option<Cause>,
    /// The name and the length of the slowest unit that spent most of its time in that phase.
    pub example: Option<(String, Duration)>,
}

/// The median and the mean of the `slowest` longest, among `all` units. Those that `row` lacks count as 0.
fn typical_and_slow(row: &Stats, all: u64, slowest: u64) -> (Duration, Duration) {
    let (mut seen, mut typical, mut seconds) = (0u64, Duration::ZERO, 0.0);
    for (length, count) in Vec::from_iter(row.lengths()).into_iter().rev() {
        let length = row
            .min()
            .zip(row.max())
            .map_or(length, |(min, max)| length.clamp(min, max));
        seconds += length.as_secs_f64() * count.min(slowest.saturating_sub(seen)) as f64;
        if seen <= all / 2 {
            typical = length;
        }
        seen = seen.saturating_add(count);
    }
    let slow = Duration::try_from_secs_f64(seconds / slowest as f64).unwrap_or_default();
    (
        if seen > all / 2 {
            typical
        } else {
            Duration::ZERO
        },
        slow,
    )
}

/// The only one of `amounts` that is at least half of `needed`, or else the largest if `may_choose`.
fn main_cause(amounts: &[(Cause, u64)], needed: u64, may_choose: bool) -> Option<Cause> {
    let mut enough = amounts.iter().filter(|it| it.1 >= needed / 2);
    let largest = enough.clone().max_by_key(|it| it.1)?;
    (may_choose || enough.nth(1).is_none()).then_some(largest.0)
}

/// By how much each cause of a unit exceeds that of the mean unit of its kind.
fn excesses(unit: &UnitRecord, kind: &Stats, is_future: bool) -> Option<[(Cause, u64); 4]> {
    let (cpu, causes, usual) = (unit.time.cpu?, unit.causes?, &kind.sums);
    let beyond = |own: u64, all: u64| own.saturating_sub(all / kind.count().max(1));
    let on_a_thread = [cpu, causes.blocked_ns, causes.preempted_ns];
    let suspended = on_a_thread
        .into_iter()
        .fold(unit.time.wall, u64::saturating_sub);
    // On a crowded machine, whatever computes for longer also waits for a core for longer.
    let usual_cpu = kind.total_time.cpu.unwrap_or(0);
    let crowding = usual.preempted_ns as f64 / usual_cpu.max(1) as f64;
    let (computed, preempted) = (
        beyond(cpu, usual_cpu),
        beyond(causes.preempted_ns, usual.preempted_ns),
    );
    let by_computing = preempted.min((computed as f64 * crowding) as u64);
    Some([
        (Cause::Computing, computed.saturating_add(by_computing)),
        (Cause::Blocked, beyond(causes.blocked_ns, usual.blocked_ns)),
        (Cause::Preempted, preempted - by_computing),
        (Cause::Suspended, if is_future { suspended } else { 0 }),
    ])
}

impl Tail {
    /// One for each kind that has enough units.
    pub fn all_of(profile: &Profile) -> Vec<Self> {
        let (kinds, kept) = (profile.units().iter(), profile.slowest_units_by_kind());
        Vec::from_iter(kinds.filter_map(|kind| Self::of(profile, kind, &kept)))
    }

    pub fn phase(&self) -> Option<(&str, Duration)> {
        self.phase.as_ref().map(|(name, extra)| (&**name, *extra))
    }

    fn of<'a>(profile: &Profile, kind: &'a UnitStats, kept: &[&UnitRecord]) -> Option<Self> {
        let (whole, all) = (kind.whole(), kind.whole().count());
        let units = all.div_ceil(100);
        let (typical, slow) = typical_and_slow(whole, all, units);
        if all < ENOUGH_UNITS || slow.is_zero() {
            return None;
        }
        let extra = slow.saturating_sub(typical);
        let extra_in = |phase: &'a Stats| {
            let (typical, slow) = typical_and_slow(phase, all, units);
            (phase, slow.saturating_sub(typical).min(extra))
        };
        let large = Vec::from_iter(
            kind.phases()
                .iter()
                .map(extra_in)
                .filter(|it| it.1 > extra / 2),
        );
        // A phase's time here includes that of its declared parts, one of which says more.
        let has_large_part =
            |phase: &Stats| large.iter().any(|it| it.0.parent() == Some(phase.name()));
        let phase = large
            .iter()
            .filter(|it| !has_large_part(it.0))
            .max_by_key(|it| it.1);
        let phase = phase.map(|(phase, extra)| (phase.name(), *extra));
        let is_example = |unit: &&UnitRecord| {
            let longest = unit.slowest_phase().map(|it| it.name());
            unit.kind() == whole.name()
                && unit.time().wall() >= slow / 2
                && phase.is_none_or(|it| longest == Some(it.0))
        };
        let examples = Vec::from_iter(kept.iter().copied().filter(is_example));
        let example = examples.iter().max_by_key(|it| it.time.wall);
        let mut tail = Self {
            kind: whole.name().into(),
            all,
            units,
            slow,
            typical,
            phase: phase.map(|(name, extra)| (name.into(), extra)),
            cause: None,
            size_ratio: kind
                .size()
                .and_then(|it| Some(it.max()? as f64 / it.mean())),
            example: example.map(|it| (it.name().into(), it.time().wall())),
        };
        tail.cause = tail.cause_in(profile, whole, &examples);
        Some(tail)
    }

    fn cause_in(&self, profile: &Profile, kind: &Stats, examples: &[&UnitRecord]) -> Option<Cause> {
        if self.phase().is_some_and(|it| it.0 == WAKE_DELAYS_NAME) {
            return Some(Cause::WaitingForExecutor);
        }
        let is_future = profile
            .find_phase(kind.name())
            .is_some_and(|it| it.polls().is_some());
        let measured = examples.iter().filter_map(|unit| {
            let extra = unit
                .time
                .wall
                .saturating_sub(self.typical.as_nanos() as u64);
            Some((excesses(unit, kind, is_future)?, extra))
        });
        let sums = measured.reduce(|(mut sums, all), (more, extra)| {
            sums.iter_mut()
                .zip(more)
                .for_each(|(sum, it)| sum.1 = sum.1.saturating_add(it.1));
            (sums, all.saturating_add(extra))
        });
        let of_phase = self.phase().and_then(|(name, extra)| {
            let (phase, needed) = (
                profile.find_phase(name)?,
                (extra.as_nanos() as u64).saturating_mul(self.units),
            );
            if is_future && phase.self_time.wall < needed / 2 {
                return Some(Cause::Suspended);
            }
            let causes = phase.causes()?;
            let amounts = [
                (Cause::Computing, phase.self_time.cpu?),
                (Cause::Blocked, causes.blocked_ns),
                (Cause::Preempted, causes.preempted_ns),
            ];
            main_cause(&amounts, needed, false).filter(|_| !is_future)
        });
        sums.and_then(|(sums, needed)| main_cause(&sums, needed, true))
            .or(of_phase)
    }

    /// The time that the slowest hundredth took beyond that of as many typical units.
    pub fn cost(&self) -> Duration {
        let extra = self.slow.saturating_sub(self.typical).as_nanos() as u64;
        Duration::from_nanos(extra.saturating_mul(self.units))
    }
}
