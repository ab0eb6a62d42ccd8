//! What the layouts share: which phases get a row, how a row shows its name and its share, and the
//! notes below a table.

use std::fmt;
use timevar::{Profile, Stats};

/// The declared phases, or all of them in a program that declares none.
pub fn listed(profile: &Profile) -> Vec<&Stats> {
    let has_table = profile.table().iter().any(Stats::is_declared);
    profile
        .table()
        .iter()
        .filter(|phase| phase.is_declared() || !has_table)
        .collect()
}

/// The name to show. `tv_declare` adds trailing spaces to keep repeated names apart, and this drops them.
pub fn label(phase: &Stats) -> String {
    timevar::Readable(phase.name().trim_end_matches(' ')).to_string()
}

pub fn percent(part: f64, whole: f64) -> f64 {
    if whole == 0.0 {
        0.0
    } else {
        100.0 * part / whole
    }
}

/// Names the phases whose times need care. Scripts parse the rows, so a mark cannot go in those.
pub fn write_notes(f: &mut fmt::Formatter<'_>, profile: &Profile) -> fmt::Result {
    let mut note = |text: &str, applies: fn(&Stats) -> bool| {
        let phases = profile.phases().iter().filter(|phase| applies(phase));
        match Vec::from_iter(phases.map(label)).join(", ") {
            names if names.is_empty() => Ok(()),
            names => writeln!(f, "{text} {names}."),
        }
    };
    note(
        "Times are estimated from samples for",
        Stats::is_self_time_estimated,
    )?;
    note(
        "Shares may be over 3 points out for",
        Stats::is_share_unknown,
    )?;
    note(
        "Calls are too short to time well in",
        Stats::is_too_short_to_time,
    )
}
