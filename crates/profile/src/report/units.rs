//! The tables of units: their kinds, and the slowest with where their time went.

use super::folding::PhaseTables;
use super::gaps::with_gap_marked;
use super::inside::{holder, target};
use super::phases::where_time_went;
use crate::raw::{WAKE_DELAYS_NAME, sort_by_key};
use crate::{UNNAMED, UnitPhase, UnitRecord, UnitStats};
use std::cmp::Reverse;
use std::collections::HashSet;
use timevar_document::{Cell, Columns, Link, Readable, Table, Value};

/// A unit's page faults are mentioned if it had this many.
const MANY_FAULTS: u64 = 100;

/// A single sample would get all of a brief unit's CPU time, wherever it fell.
const ENOUGH_SAMPLES: u64 = 2;

/// Gives the name of the process that a unit ran in and the way to it, if there are several.
pub type ProcessOfUnit<'a> = &'a dyn Fn(&UnitRecord) -> Option<(String, Link)>;

/// What to call a unit, whose source may have given it no name.
pub fn shown_name(name: &str) -> &str {
    if name.is_empty() { UNNAMED } else { name }
}

/// Adds the process that each row's unit ran in, to which its name then leads.
pub fn with_process<T: Copy>(
    columns: Columns<T>,
    process: impl Fn(T) -> Option<(String, Link)>,
) -> Columns<T> {
    columns
        .optional("process", |it| process(it).unwrap_or_default().0)
        .link(|it| process(it).unzip().1)
}

/// A unit's time outside every inner phase is stored under the name of its kind.
fn is_unattributed(unit: &UnitRecord, part: &UnitPhase) -> bool {
    part.count() == 0 && part.name() == unit.kind()
}

fn name_of_part<'a>(unit: &UnitRecord, part: &'a UnitPhase) -> &'a str {
    if is_unattributed(unit, part) {
        "(unattributed)"
    } else {
        part.name()
    }
}

/// Whatever is worth saying of a unit beside its times.
fn remarks(unit: &UnitRecord) -> Vec<String> {
    let labels = unit.labels().iter();
    let mut all = Vec::from_iter(labels.map(|(key, value)| format!("{key}={value}")));
    all.extend(
        unit.queued()
            .map(|time| format!("queued {}", Readable(time))),
    );
    if let Some(causes) = unit.causes() {
        let marked = |figure: Cell| figure.estimated_if(causes.is_estimated());
        for (cause, time) in [
            ("blocked", causes.blocked()),
            ("pre-empted", causes.preempted()),
        ] {
            if time > unit.time().wall() / 100 {
                all.push(format!("{cause} {}", marked(time.into())));
            }
        }
        if causes.page_faults() >= MANY_FAULTS {
            all.push(format!(
                "{} page faults",
                marked(causes.page_faults().into())
            ));
        }
    }
    all
}

/// A row for each kind of unit.
pub fn kinds(title: &str, heading: &str, kinds: &[UnitStats]) -> Table {
    let total = |kind: &UnitStats| kind.whole().total_time().wall();
    Table::of(title, kinds.iter().filter(|kind| kind.whole().count() > 0))
        .column(heading, |it| it.whole().name())
        .column("count", |it| it.whole().count())
        .column("total", total)
        .column("mean", |it| total(it).div_f64(it.whole().count() as f64))
        .column("p99", |it| it.whole().percentile(99.0))
        .column("max", |it| it.whole().max())
        .column("mean size", |it| Some(Value::Decimal(it.size()?.mean(), 1)))
        .column("max size", |it| it.size()?.max())
        .bar("total", total)
        .link(|it| Link::named(it.whole().name()))
        .table()
}

impl PhaseTables<'_> {
    /// The tables of all kinds, of the selected units, and of the slowest. If other units took the most
    /// CPU time, or are the slowest of another kind, those get tables too.
    pub fn unit_tables(&self, process: ProcessOfUnit) -> [Table; 5] {
        let (profile, most) = (self.profile, self.selection.limit());
        let is_named = |unit: &&UnitRecord| unit.name().contains(self.selection.name);
        let slowest = Vec::from_iter(
            profile
                .slowest_units()
                .into_iter()
                .filter(is_named)
                .take(most),
        );
        let mut kept = Vec::from_iter(profile.slowest_units_by_kind().into_iter().filter(is_named));
        sort_by_key(&mut kept, |unit| Reverse(unit.time().wall()));
        let mut kinds_seen = HashSet::<&str>::from_iter(slowest.iter().map(|unit| unit.kind()));
        let of_other_kinds = kept
            .iter()
            .copied()
            .filter(|it| kinds_seen.insert(it.kind()));
        let of_other_kinds = Vec::from_iter(of_other_kinds.take(most));
        kept.retain(|unit| unit.time().cpu().is_some());
        sort_by_key(&mut kept, |unit| Reverse(unit.time().cpu()));
        kept.truncate(slowest.len());
        if (kept.iter()).all(|unit| slowest.contains(unit) || of_other_kinds.contains(unit)) {
            kept.clear();
        }
        let counts = profile.units().iter().map(|kind| kind.whole().count());
        let all = counts.fold(0, u64::saturating_add);
        let single = |title, heading, units| {
            self.single_units(title, heading, units, process)
                .out_of(all)
        };
        let mut by_cpu = single(
            "Units with the most CPU time",
            "unit with most CPU time",
            kept,
        );
        for column in &mut by_cpu.columns {
            column.is_optional &= column.heading != "CPU";
        }
        [
            kinds("Kinds of unit", "unit", profile.units()),
            kinds(
                "Kinds of the selected units",
                "selected unit",
                profile.selected_units(),
            ),
            with_gap_marked(
                single("Slowest units", "slowest unit", slowest.clone()),
                &slowest,
                profile,
            ),
            single(
                "The slowest of other kinds",
                "slowest of another kind",
                of_other_kinds,
            ),
            by_cpu,
        ]
    }

    /// A row for each of `units`, with its longest phases under it.
    pub fn single_units(
        &self,
        title: &str,
        heading: &str,
        units: Vec<&UnitRecord>,
        process: ProcessOfUnit,
    ) -> Table {
        let where_it_went = |unit: &UnitRecord| {
            let part = unit.slowest_phase()?;
            Some(where_time_went(
                name_of_part(unit, part),
                part.self_time(),
                unit.time().wall(),
            ))
        };
        let columns = Table::of(title, units)
            .column(heading, |it| {
                format!("{} ({})", shown_name(it.name()), it.kind())
            })
            .column("calls", |_| Value::Blank)
            .column("time", |it| it.time().wall())
            .column("share", |_| Value::Blank)
            .optional("CPU", |it| it.time().cpu())
            .column("waiting", |it| it.time().waiting())
            .column("size", UnitRecord::size)
            .optional("its time was", |it| where_it_went(it).unwrap_or_default());
        with_process(columns, process).with_parts(|unit| self.within_unit(unit))
    }

    fn within_unit(&self, unit: &UnitRecord) -> Table {
        let mut parts = Vec::from_iter(unit.phases().iter().filter(|it| !it.self_time().is_zero()));
        sort_by_key(&mut parts, |part| Reverse(part.self_time()));
        parts.truncate(self.phases_of_a_unit);
        let is_phase =
            |part: &UnitPhase| !is_unattributed(unit, part) && part.name() != WAKE_DELAYS_NAME;
        let mut table = Table::of("", parts)
            .column("phase", |it| name_of_part(unit, it))
            .column("calls", |it| {
                if is_phase(it) {
                    Value::Count(it.count())
                } else {
                    Value::Blank
                }
            })
            .column("time", |it| {
                Cell::from(it.self_time()).estimated_if(it.is_estimated())
            })
            .column("share", |it| {
                Cell::share(it.self_time(), unit.time().wall())
            })
            .link(|it| is_phase(it).then(|| self.link(it.name())))
            .table();
        if let remarks @ [_, ..] = &remarks(unit)[..] {
            table = table.with_footer(&format!("[{}]", remarks.join(", ")), &[]);
            table.rows.rotate_right(1);
        }
        let samples: f64 = unit.functions.iter().map(|it| it.1 as f64).sum();
        let ran = unit
            .functions
            .iter()
            .filter(|it| it.1 >= ENOUGH_SAMPLES)
            .filter_map(|(name, own)| {
                let time = unit
                    .time()
                    .cpu()?
                    .mul_f64((*own as f64 / samples.max(1.0)).min(1.0));
                Some((format!("[ran in {name}]"), time, true))
            });
        let waited = unit.waits.iter().map(|wait| {
            let held = holder(wait).map_or(String::new(), |it| format!(", held by {it}"));
            (
                format!("[waited for {}{held}]", target(wait)),
                wait.time(),
                !wait.is_marked,
            )
        });
        let most = self.phases_of_a_unit - 1;
        for (text, time, is_estimate) in ran.take(most).chain(waited.take(most)) {
            let cells = [
                ("time", Cell::from(time)),
                ("share", Cell::share(time, unit.time().wall())),
            ];
            table = table.with_footer(
                &text,
                &cells.map(|(heading, it)| (heading, it.estimated_if(is_estimate))),
            );
        }
        table
    }
}
