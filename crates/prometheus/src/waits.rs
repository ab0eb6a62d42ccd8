//! The counters of what each phase waited for.
//!
//! Most waits are estimates: shares of the phase's blocked time, which rise and fall as samples come
//! in. A counter cannot fall, and the highest values of all shares would add up to more than the
//! whole. So only the growth of the whole is handed out, to the series that are behind their shares.

use crate::figures::{Figure, Figures};
use crate::labels::{self, Labels, OTHER_PHASES};
use crate::series::Series;
use std::collections::BTreeMap;
use timevar::{Profile, Run};

const MAX_WAITS: usize = 1000;

/// One series' part in the waiting of a phase, in nanoseconds.
#[derive(Default)]
struct Part {
    all: u64,
    /// That which marked locks measured.
    measured: u64,
}

/// `profile` is that of `run` alone, and `program` has the run's labels.
pub fn observe(series: &mut Series, run: &Run, profile: &Profile, program: &Labels) {
    let mut phases = BTreeMap::<Labels, BTreeMap<Labels, Part>>::new();
    for wait in profile.waits() {
        let named = |phase, holder| {
            let phase = labels::with(program, [("phase", phase)]);
            let labels = labels::with(
                &phase,
                [("wait_kind", &*wait.kind), ("holder_phase", holder)],
            );
            (phase, labels)
        };
        let (phase, own) = named(&*wait.phase, &*wait.holder_phase);
        let (phase, labels) = match series.admit(own, MAX_WAITS) {
            Some(own) => (phase, own),
            None => named(OTHER_PHASES, ""),
        };
        let part = phases.entry(phase).or_default().entry(labels).or_default();
        part.all = part.all.saturating_add(wait.ns);
        part.measured = part
            .measured
            .saturating_add(if wait.is_marked { wait.ns } else { 0 });
    }
    for (phase, parts) in phases {
        count_phase(series, run, &phase, &parts);
    }
}

/// The sum that has been handed out is kept under the labels of the `phase`, which no series has.
fn count_phase(series: &mut Series, run: &Run, phase: &Labels, parts: &BTreeMap<Labels, Part>) {
    let sum = |amounts: &mut dyn Iterator<Item = u64>| amounts.fold(0, u64::saturating_add);
    let (mut measured, mut behind) = (Vec::new(), Vec::new());
    for (labels, part) in parts {
        let counted = series.counted(run, labels);
        let growth = counted.raise_to(Figures::one(Figure::MeasuredWait, part.measured));
        let growth = growth.or_zero(Figure::MeasuredWait);
        measured.push(growth);
        behind.push(
            (part.all.saturating_sub(growth)).saturating_sub(counted.or_zero(Figure::Waited)),
        );
    }
    let handed_out = series.counted(run, phase).or_zero(Figure::Waited);
    let room = (sum(&mut parts.values().map(|it| it.all)).saturating_sub(handed_out))
        .saturating_sub(sum(&mut measured.iter().copied()));
    let wanted = sum(&mut behind.iter().copied());
    for ((labels, measured), behind) in parts.keys().zip(measured).zip(behind) {
        let share = u128::from(behind) * u128::from(room.min(wanted)) / u128::from(wanted.max(1));
        let growth = measured.saturating_add(share as u64);
        series.counted(run, phase).add(Figure::Waited, growth);
        series.counted(run, labels).add(Figure::Waited, growth);
        let total = series.totals.entry(labels.clone()).or_default();
        total.add(Figure::Waited, growth);
    }
}
