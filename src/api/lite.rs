//! Records the scopes of `timevar-lite`, which libraries use in place of this crate.

use super::token::{self, Token};
use crate::phase::{Group, Phase};
use crate::record;
use std::sync::atomic::Ordering::{Acquire, Release};
use timevar_lite::recorder::{Recorder, Site};

pub(super) fn connect() {
    timevar_lite::recorder::connect(&Recorder { push, pop });
}

extern "C" fn push(site: &Site) -> u64 {
    // Acquire: pairs with `look_up_and_push`, so the name can be read.
    match site.phase.load(Acquire) {
        0 => look_up_and_push(site),
        bits => token::push(Phase::from_bits(bits)).to_bits(),
    }
}

#[cold]
#[inline(never)]
extern "C" fn look_up_and_push(site: &Site) -> u64 {
    let phase = Phase::in_group(Group::new(site.group), site.name);
    // Release: publishes the name to `push`. Threads that race here store the same phase.
    site.phase.store(phase.to_bits(), Release);
    token::push(phase).to_bits()
}

extern "C" fn pop(token: u64) {
    token::pop(Token(record::Token(token)));
}
