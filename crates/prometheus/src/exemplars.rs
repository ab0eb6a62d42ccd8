//! The slow unit that each histogram names as its exemplar.

use crate::labels::{self, Labels};
use prometheus_client::metrics::exemplar::{CounterWithExemplar, Exemplar};
use std::collections::BTreeMap;
use timevar::UnitRecord;

/// OpenMetrics allows no more characters in all the names and values of an exemplar's labels.
const MAX_CHARS: usize = 128;
/// It leaves room for the id of a trace.
const MAX_NAME_CHARS: usize = 80;
/// The label by which dashboards link to a trace.
const TRACE_ID: &str = "trace_id";

/// By the labels of a series.
#[derive(Debug, Default)]
pub struct SlowUnits(BTreeMap<Labels, UnitRecord>);

impl SlowUnits {
    /// Units should be offered in the order in which they ended.
    pub fn offer(&mut self, series: &Labels, unit: &UnitRecord) {
        // Prometheus refuses an exemplar that is older than the series' last one.
        let is_next = |held: &UnitRecord| unit.end() > held.end() && unit.displaces(held);
        if self.0.get(series).is_none_or(is_next) {
            self.0.insert(series.clone(), unit.without_details());
        }
    }

    pub fn of(&self, series: &Labels) -> Option<&UnitRecord> {
        self.0.get(series)
    }
}

/// The unit's name, and as many of its labels as fit.
pub fn labels_of(unit: &UnitRecord) -> Labels {
    let mut own = labels::renamed(unit.labels(), "unit_", |name| name == "unit");
    own.sort_by_key(|label| label.0 != TRACE_ID);
    let name = (
        "unit".into(),
        unit.name().chars().take(MAX_NAME_CHARS).collect(),
    );
    let mut room = MAX_CHARS;
    let fits = |(key, value): &(String, String)| {
        let left = room.checked_sub(key.chars().count() + value.chars().count());
        left.map(|left| room = left).is_some()
    };
    [name].into_iter().chain(own).filter(fits).collect()
}

pub type Borrowed<'a> = Exemplar<&'a [(String, String)], f64>;

/// prometheus-client's encoder takes a histogram's exemplars by value, but has no way to make or clone one.
/// So one is copied out of a counter.
pub fn exemplar<'a>(unit: &UnitRecord, labels: &'a [(String, String)]) -> Option<Borrowed<'a>> {
    const { assert!(!std::mem::needs_drop::<Borrowed>()) };
    let counter = CounterWithExemplar::<_, f64>::default();
    counter.inc_by(
        unit.time().wall().as_secs_f64(),
        Some(labels),
        Some(unit.end()),
    );
    let (_, exemplar) = counter.get();
    // SAFETY: the reference is valid, and the value owns nothing, as the assertion above checks. It is a
    // shared slice, a number and a time, so both copies can be used.
    exemplar.as_ref().map(|it| unsafe { std::ptr::read(it) })
}
