//! The C functions that name and declare phases.
//!
//! A phase is valid on every thread, for as long as the process lives. Names are copied, so the caller
//! may free them.

use crate::{Text, UNNAMED, slice};
use std::collections::BTreeSet;
use timevar::{Group, Phase};

#[unsafe(no_mangle)]
extern "C" fn tv_phase_new(name: Text) -> Phase {
    Phase::new(&name.or(UNNAMED))
}

#[unsafe(no_mangle)]
extern "C" fn tv_phase_in_group(group: Text, name: Text) -> Phase {
    Phase::in_group(Group::new(&group.or("default")), &name.or(UNNAMED))
}

#[unsafe(no_mangle)]
extern "C" fn tv_set_parent(phase: Phase, parent: Phase) {
    phase.with_parent(parent);
}

#[unsafe(no_mangle)]
extern "C" fn tv_set_idle(phase: Phase) {
    phase.idle();
}

#[repr(C)]
struct Line {
    name: Text,
    group: Text,
    short_name: Text,
    parent: std::ffi::c_int,
}

#[unsafe(no_mangle)]
unsafe extern "C" fn tv_declare(lines: *const Line, count: usize, out: *mut Phase) {
    // SAFETY: the header asks for `count` lines.
    let lines = unsafe { slice(lines, count) };
    // A hash table would be seeded by `getrandom`, which is a cancellation point.
    let mut taken = BTreeSet::new();
    let mut declare = |line: &Line| {
        let mut name = String::from(line.name.get()?);
        // Profiles tell phases apart by name, so a repeated name gets a space to keep a row of its own.
        while !taken.insert(name.clone()) {
            name.push(' ');
        }
        let phase = Phase::in_group(Group::new(&line.group.or("default")), &name).declared();
        Some(
            line.short_name
                .get()
                .map_or(phase, |short_name| phase.with_short_name(&short_name)),
        )
    };
    let phases = Vec::from_iter(lines.iter().map(&mut declare));
    for (at, (line, phase)) in lines.iter().zip(&phases).enumerate() {
        let parent = usize::try_from(line.parent)
            .ok()
            .and_then(|parent| *phases.get(parent)?);
        let phase = phase.map(|phase| parent.map_or(phase, |parent| phase.with_parent(parent)));
        if !out.is_null() {
            // SAFETY: the header asks for room for `count` phases.
            unsafe { out.add(at).write(phase.unwrap_or(Phase::from_bits(0))) };
        }
    }
}
