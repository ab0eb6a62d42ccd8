//! Groups, and the switches that decide whether a group's phases are recorded.
//!
//! Any thread may set a switch, and a recording thread reads its group's byte at every push. A switch
//! affects only later pushes, so a phase that is already open still ends as usual.

use super::names::{Case, Names};
use crate::sync::Latest;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8};

/// A set of phases that is switched on and off together.
///
/// Names match in any letter case. There can be 253 groups besides the default one; phases of any
/// further group join `(other groups)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Group(pub(super) u8);

static NAMES: Names<253, { 32 << 10 }> = Names::new();
const FIRST_NAMED: u8 = 1;

/// A group records when all three of its switches are on, so the hot path tests one byte.
/// Every access is Relaxed: a switch guards no data.
static SWITCHES: [AtomicU8; 256] = [const { AtomicU8::new(SELECTED | RESUMED) }; 256];
const STARTED: u8 = 2;
const SELECTED: u8 = 4;
const RESUMED: u8 = 8;
const RECORDING: u8 = STARTED | SELECTED | RESUMED;
/// Hot paths may be sampled. It is the lowest bit, so that one comparison with `RECORDING` tells
/// the three modes apart.
const SAMPLING: u8 = 1;

/// A group's switches at one instant, which say what a push does. If it is neither off nor timed, a
/// push looks for a hot path first. The tests stay apart so that they compile to one comparison.
#[derive(Clone, Copy)]
pub(crate) struct Mode(u8);

impl Mode {
    #[inline(always)]
    pub fn is_off(self) -> bool {
        cfg!(feature = "off") || self.0 < RECORDING
    }

    #[inline(always)]
    pub fn is_timed(self) -> bool {
        self.0 == RECORDING
    }
}

/// Whether a phase was ever made in each group. Relaxed: it only feeds a warning.
static USED: [AtomicBool; 256] = [const { AtomicBool::new(false) }; 256];

/// Whether each group has been off since recording started. An end with no begin is not misuse in such
/// a group, because the begin may have gone unrecorded. Relaxed: it guards no data.
static WAS_OFF: [AtomicBool; 256] = [const { AtomicBool::new(false) }; 256];

/// What has to follow once a group has stopped recording.
static AFTER_STOP: Latest<fn()> = Latest::new();

fn set(groups: std::ops::RangeInclusive<usize>, switch: u8, on: bool) {
    for (switches, was_off) in SWITCHES[groups.clone()].iter().zip(&WAS_OFF[groups]) {
        // Relaxed: see `WAS_OFF`.
        was_off.fetch_or(!on, Relaxed);
        // Relaxed: see `SWITCHES`.
        _ = if on {
            switches.fetch_or(switch, Relaxed)
        } else {
            switches.fetch_and(!switch, Relaxed)
        };
    }
    if !on {
        // SeqCst: if we find no function, then `start_sampling` has yet to let any path become hot.
        std::sync::atomic::fence(std::sync::atomic::Ordering::SeqCst);
        AFTER_STOP.get().inspect(|after| after());
    }
}

impl Group {
    /// The group of every phase that names none.
    pub const DEFAULT: Self = Self(0);
    const OTHER: Self = Self(254);
    /// Stands in for a call site's group until its first use, and cannot be deselected.
    pub(crate) const UNKNOWN: Self = Self(255);

    /// The group of this name. It takes no lock and does not allocate.
    pub fn new(name: &str) -> Self {
        if name.eq_ignore_ascii_case("default") {
            return Self::DEFAULT;
        }
        NAMES
            .intern(0, name, Case::Any)
            .map_or(Self::OTHER, |index| Self(index as u8 + FIRST_NAMED))
    }

    /// The name, as it was first spelled.
    pub fn name(self) -> &'static str {
        match self.0.checked_sub(FIRST_NAMED) {
            Some(index) => NAMES
                .get(index.into())
                .map_or("(other groups)", |(_, name)| name),
            None => "default",
        }
    }

    /// Switches the group on or off, for all threads. Phases that are open stay balanced.
    pub fn set_enabled(self, enabled: bool) {
        set(self.0.into()..=self.0.into(), SELECTED, enabled);
    }

    /// Whether a phase of this group would be recorded now.
    #[inline(always)]
    pub fn is_recording(self) -> bool {
        !self.mode().is_off()
    }

    #[inline(always)]
    pub(crate) fn mode(self) -> Mode {
        // Relaxed: see `SWITCHES`.
        Mode(SWITCHES[usize::from(self.0)].load(Relaxed))
    }

    /// As `is_recording`, but whether or not `init` was called. A `Timer` records without it.
    pub(crate) fn is_wanted(self) -> bool {
        // Relaxed: see `SWITCHES`.
        SWITCHES[usize::from(self.0)].load(Relaxed) | STARTED >= RECORDING
    }

    /// Records only the groups in `list`, which commas, semicolons or spaces separate. `all` and
    /// `none` mean what they say.
    pub fn select(list: &str) {
        let mut wanted = [list_items(list).any(|name| name.eq_ignore_ascii_case("all")); 255];
        for group in Self::named_in(list) {
            wanted[usize::from(group.0)] = true;
        }
        for (index, wanted) in (0..=u8::MAX).zip(wanted) {
            Self(index).set_enabled(wanted);
        }
    }

    pub(crate) fn named_in(list: &str) -> impl Iterator<Item = Self> {
        let is_keyword = |name: &str| {
            ["all", "none"]
                .iter()
                .any(|word| name.eq_ignore_ascii_case(word))
        };
        list_items(list)
            .filter(move |name| !is_keyword(name))
            .map(Self::new)
    }

    pub(crate) fn was_ever_off(self) -> bool {
        // Relaxed: see `WAS_OFF`.
        WAS_OFF[usize::from(self.0)].load(Relaxed)
    }

    pub(super) fn mark_used(self) {
        if !self.is_used() {
            // Relaxed: see `USED`.
            USED[usize::from(self.0)].store(true, Relaxed);
        }
    }

    pub(crate) fn is_used(self) -> bool {
        // Relaxed: see `USED`.
        self == Self::DEFAULT || USED[usize::from(self.0)].load(Relaxed)
    }
}

fn list_items(list: &str) -> impl Iterator<Item = &str> {
    list.split(|c: char| c == ',' || c == ';' || c.is_whitespace())
        .filter(|name| !name.is_empty())
}

pub(crate) fn set_started(started: bool) {
    set(0..=255, STARTED, started);
}

/// It cannot be undone, because a thread that has begun to sample does so for life. From now on,
/// `after_stop` is called whenever a group has been switched off.
pub(crate) fn start_sampling(after_stop: &'static fn()) {
    AFTER_STOP.set(Some(after_stop));
    set(0..=255, SAMPLING, true);
}

pub(crate) fn set_resumed(resumed: bool) {
    set(0..=255, RESUMED, resumed);
}

/// Whether any group could be recording.
#[inline(always)]
pub fn is_started() -> bool {
    Group::UNKNOWN.is_recording()
}
