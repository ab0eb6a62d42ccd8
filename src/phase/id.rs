//! The process's table of phases, and the ids that index it.
//!
//! Any thread may use it, even in a signal handler. An id keeps its name and its group for as long as
//! the process lives. The first ids are the built-in rows, which nothing can be declared about.

use super::declaration::Declaration;
use super::group::Group;
use super::names::{Case, Names};
use timevar_profile::raw::{BUILT_IN, MAX_ANCESTORS};

pub(crate) const MAX_PHASES: usize = 32_768;

// Both tables start as zeros, so only the pages in use cost memory.
static NAMES: Names<MAX_PHASES, { 4 << 20 }> = Names::new();
static DECLARATIONS: [Declaration; MAX_IDS] = [const { Declaration::new() }; MAX_IDS];
const MAX_IDS: usize = BUILT_IN.len() + MAX_PHASES;

/// The number by which events and profiles refer to a phase. Unlike a `Phase`, it leaves out the group.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, bytemuck::Zeroable)]
#[repr(transparent)]
pub(crate) struct PhaseId(pub u16);

impl PhaseId {
    /// A thread's time outside every phase.
    pub const UNATTRIBUTED: Self = Self(0);
    /// Stands for every name that came after the table was full.
    pub const OTHER: Self = Self(1);
    /// The parent of calls that were too deep, or that came after the table of call paths was full.
    pub const OVER_LIMIT: Self = Self(2);

    /// A lap that has not ended, and so has no name.
    pub const LAPS: Self = Self(3);
    /// Time among laps that none of them claimed.
    pub const SLOP: Self = Self(4);
    /// The sizes of a kind's units.
    pub const SIZE: Self = Self(5);
    /// The lengths of a future's polls, and the delays between its wakes and those polls.
    pub const POLLS: Self = Self(6);
    pub const WAKE_DELAYS: Self = Self(7);
    /// Counts fibers that were suspended on a thread where they were not running.
    pub const FIBER: Self = Self(8);
    /// The heading of the rows of a kind's sets of labels.
    pub const LABELS: Self = Self(9);

    /// The id of this name in `group`, or `OTHER` if it is new and the table is full.
    pub(super) fn of(group: Group, name: &str) -> Self {
        let index = NAMES.intern(group.0, name, Case::Exact);
        index.map_or(Self::OTHER, Self::at)
    }

    fn at(index_of_name: usize) -> Self {
        Self((BUILT_IN.len() + index_of_name) as u16)
    }

    /// This id, or `OTHER` if no name has it. A C caller can pass any number as a phase.
    pub fn or_other(self) -> Self {
        if self.is_named() { self } else { Self::OTHER }
    }

    fn entry(self) -> Option<(u8, &'static str)> {
        NAMES.get(usize::from(self.0).checked_sub(BUILT_IN.len())?)
    }

    pub fn is_named(self) -> bool {
        self.entry().is_some()
    }

    pub fn name(self) -> &'static str {
        let built_in = || *BUILT_IN.get(usize::from(self.0)).unwrap_or(&BUILT_IN[1]);
        self.entry().map_or_else(built_in, |(_, name)| name)
    }

    pub fn group(self) -> Group {
        self.entry()
            .map_or(Group::DEFAULT, |(group, _)| Group(group))
    }

    pub(super) fn declaration(self) -> Option<&'static Declaration> {
        DECLARATIONS.get(usize::from(self.0))
    }

    pub fn parent(self) -> Option<Self> {
        self.declaration()?.parent().map(Self)
    }

    pub fn ancestors(self) -> impl Iterator<Item = Self> {
        std::iter::successors(self.parent(), |phase| phase.parent()).take(MAX_ANCESTORS)
    }

    pub fn has_children(self) -> bool {
        self.declaration().is_some_and(Declaration::has_children)
    }

    pub fn short_name(self) -> Option<&'static str> {
        self.declaration()?.short_name()
    }
}

/// The phases that every profile lists, even if they never ran.
pub(crate) fn declared() -> impl Iterator<Item = PhaseId> {
    those_that(Declaration::is_declared)
}

/// The phases that the program has called idle.
pub(crate) fn idle() -> impl Iterator<Item = PhaseId> {
    those_that(Declaration::is_idle)
}

fn those_that(are: fn(&Declaration) -> bool) -> impl Iterator<Item = PhaseId> {
    let named = (0..NAMES.len()).map(PhaseId::at);
    named.filter(move |phase| phase.declaration().is_some_and(are))
}
