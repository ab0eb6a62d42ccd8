//! The labels of series, under names that Prometheus accepts.

use std::collections::BTreeMap;
use timevar::Run;

/// Names and values, as they will be shown.
pub type Labels = Vec<(String, String)>;

pub const OTHER_PHASES: &str = "(other phases)";
/// What a process calls the values of a unit's label that went past its limit.
pub const OTHER_VALUE: &str = "(other)";

/// The names that the metrics keep for themselves.
const RESERVED: [&str; 6] = [
    "program",
    "phase",
    "le",
    "quantile",
    "wait_kind",
    "holder_phase",
];
/// It marks the series that units share when their own labels find no room.
const OVERFLOW: &str = "unit_overflow";

/// `labels`, followed by `more`.
pub fn with<const COUNT: usize>(labels: &Labels, more: [(&str, &str); COUNT]) -> Labels {
    let more = more.map(|(key, value)| (key.into(), value.into()));
    labels.iter().cloned().chain(more).collect()
}

/// The user's labels. One whose name is not free gets `prefix`, as often as it takes.
pub fn renamed(
    labels: &BTreeMap<String, String>,
    prefix: &str,
    is_taken: impl Fn(&str) -> bool,
) -> Labels {
    let name = |key: &str| {
        let mut name = key.replace(|c: char| !c.is_ascii_alphanumeric(), "_");
        while RESERVED.contains(&&*name)
            || is_taken(&name)
            || !name.starts_with(|c: char| c.is_ascii_alphabetic())
        {
            name.insert_str(0, prefix);
        }
        name
    };
    // Prometheus takes an empty value for no label at all.
    let given = labels.iter().filter(|label| !label.1.is_empty());
    let unique = BTreeMap::from_iter(given.map(|(key, value)| (name(key), value.clone())));
    unique.into_iter().collect()
}

/// The program and the run's own labels.
pub fn of_run(run: &Run) -> Labels {
    let program = vec![("program".into(), run.program().into())];
    [
        program,
        renamed(run.labels(), "label_", |name| name == OVERFLOW),
    ]
    .concat()
}

/// The labels of a kind of unit, followed by those of some of its units.
pub fn of_units(kind: &Labels, own: &BTreeMap<String, String>) -> Labels {
    let is_taken = |name: &str| name == OVERFLOW || kind.iter().any(|label| label.0 == name);
    [kind.clone(), renamed(own, "unit_", is_taken)].concat()
}

/// The labels of the units of a kind whose own labels find no room.
pub fn of_other_units(kind: &Labels) -> Labels {
    with(kind, [(OVERFLOW, "true")])
}
