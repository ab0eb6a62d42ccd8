//! Each scenario panics if a check fails, and otherwise says what it saw.

mod clocks;
#[cfg(target_arch = "x86_64")]
mod false_counter;
mod interruptions;
mod lifecycle;
mod limits;
mod load;
mod stacks;

use crate::trial::Trial;

type Scenario = fn(&Trial) -> String;

pub const SCENARIOS: [(&str, Scenario); 18] = [
    ("crowd", load::crowd),
    ("churn", load::churn),
    ("unread", load::unread),
    ("names", limits::names),
    ("depth", limits::depth),
    ("paths", limits::paths),
    ("signals", interruptions::signals),
    ("allocator", interruptions::allocator),
    ("fork", lifecycle::fork),
    ("exits", lifecycle::exits),
    ("killed", lifecycle::killed),
    ("migration", clocks::migration),
    ("counter", clocks::counter),
    ("oversubscribed", clocks::oversubscribed),
    ("stacks-signals", stacks::signals),
    ("stacks-processes", stacks::processes),
    ("stacks-fibers", stacks::fibers),
    ("stacks-sandbox", stacks::sandbox),
];
