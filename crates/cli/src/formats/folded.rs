//! Folded stacks, which flame graph tools read: a line for each call path, with its self time in
//! microseconds.

use crate::analyze::stacks::Stack;
use itertools::Itertools;
use std::io::{self, Write};
use timevar::{Profile, Readable, Stats};

pub fn write<'a>(stacks: impl Iterator<Item = Stack<'a>>, out: &mut dyn Write) -> io::Result<()> {
    for (names, path) in stacks {
        let frames = names
            .iter()
            .map(|&name| Readable(name).to_string().replace(';', ","))
            .join(";");
        writeln!(
            out,
            "{frames} {}",
            path.self_time().wall().as_nanos().div_ceil(1000)
        )?;
    }
    Ok(())
}

/// What the stacks themselves cannot say, since a mark in a name would make it another frame.
pub fn notes(profile: &Profile) -> impl Iterator<Item = &'static str> {
    let has = |holds: fn(&Stats) -> bool| profile.paths().iter().any(holds);
    let estimated = has(Stats::is_self_time_estimated)
        .then_some("Some of these times are estimated from samples. The text report marks them.");
    let too_short = has(Stats::is_too_short_to_time)
        .then_some("Some of these calls are too short to time well. The text report marks them.");
    estimated.into_iter().chain(too_short)
}
