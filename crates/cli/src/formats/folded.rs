//! Folded stacks, which flame graph tools read: a line for each call path, with its self time in
//! microseconds. Where stacks were sampled, its CPU time goes to lines that continue into the code.

use crate::analyze::stacks::{CodeByPath, Stack};
use itertools::Itertools;
use std::collections::BTreeMap;
use std::io::{self, Write};
use std::time::Duration;
use timevar::{Profile, Readable, Stats};

pub fn write<'a>(
    profile: &Profile,
    stacks: impl Iterator<Item = Stack<'a>>,
    out: &mut dyn Write,
) -> io::Result<()> {
    let frame = |name: &str| Readable(name).to_string().replace(';', ",");
    let code = CodeByPath::of(profile);
    for (names, path) in stacks {
        let (phases, mut rest) = (
            names.iter().map(|it| frame(it)).join(";"),
            path.self_time().wall(),
        );
        let mut of_code = BTreeMap::<String, Duration>::new();
        for stack in code.within(&names) {
            *of_code
                .entry(stack.frames.iter().map(|it| frame(&it.name)).join(";"))
                .or_default() += stack.cpu;
            rest = rest.saturating_sub(stack.cpu);
        }
        writeln!(out, "{phases} {}", rest.as_nanos().div_ceil(1000))?;
        for (frames, time) in of_code {
            writeln!(out, "{phases};{frames} {}", time.as_nanos().div_ceil(1000))?;
        }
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
    let sampled =
        (profile.has_code()).then_some("The times of functions are estimated from samples.");
    estimated.into_iter().chain(too_short).chain(sampled)
}
