//! What can be timed: phases, their names and their groups. Nothing here knows about time.
//!
//! Any thread may call any of it, even in a signal handler, because nothing here takes a lock or
//! allocates. The tables have a fixed size and only grow, so a phase stays valid for the whole process.

mod declaration;
mod function;
mod group;
mod id;
mod label_sets;
#[allow(unsafe_code, reason = "threads fill one buffer with no lock")]
mod names;
mod sites;

pub(crate) use declaration::revision;
pub use function::Function;
pub use group::{Group, is_started};
pub(crate) use group::{set_resumed, set_started, start_sampling};
pub(crate) use id::{MAX_PHASES, PhaseId, declared, idle};
pub(crate) use label_sets::{MAX_LABEL_BYTES, MAX_LABELS, of_labels};
pub use sites::{Line, Site, Table, ToPhase};

use declaration::Declaration;

/// Something that can be timed: a name within a [`Group`].
///
/// It is a small number, cheap to copy and to keep. A program can have 32,768 phases; any further
/// names share the phase `(other phases)`.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[repr(transparent)]
pub struct Phase(u32);

impl Phase {
    /// What a call site holds until its first use.
    const UNKNOWN: Self = Self::of(Group::UNKNOWN, PhaseId::UNATTRIBUTED);

    const fn of(group: Group, id: PhaseId) -> Self {
        Self((group.0 as u32) << 16 | id.0 as u32)
    }

    /// The phase of this name in the default group. It takes no lock and does not allocate.
    pub fn new(name: &str) -> Self {
        Self::in_group(Group::DEFAULT, name)
    }

    /// The phase of this name in `group`.
    pub fn in_group(group: Group, name: &str) -> Self {
        group.mark_used();
        Self::of(group, PhaseId::of(group, name))
    }

    /// The name, cut to 1,024 bytes.
    pub fn name(self) -> &'static str {
        self.id().name()
    }

    /// The group that switches this phase.
    #[inline(always)]
    pub fn group(self) -> Group {
        Group((self.0 >> 16) as u8)
    }

    /// The phase as a number, which holds only within this process.
    #[inline(always)]
    pub fn to_bits(self) -> u32 {
        self.0
    }

    /// The phase that `bits` came from. A number that was never one records as `(other phases)`.
    #[inline(always)]
    pub fn from_bits(bits: u32) -> Self {
        Self(bits)
    }

    #[inline(always)]
    pub(crate) fn id(self) -> PhaseId {
        PhaseId(self.0 as u16)
    }

    /// `None` for a built-in row, or for a number that is no phase.
    fn declaration(self) -> Option<&'static Declaration> {
        self.id().declaration().filter(|_| self.id().is_named())
    }

    /// Lists the phase in every profile's [`table`](crate::Profile::table), even if it never runs.
    /// [`phases!`](crate::phases) does this for a whole table.
    pub fn declared(self) -> Self {
        if let Some(declaration) = self.declaration() {
            declaration.declare();
        }
        self
    }

    /// Declares that the phase is a part of `parent`. Profiles then show it under that, whether or
    /// not `parent` was open around it. The first parent stays, and one that makes a loop is ignored.
    pub fn with_parent(self, parent: Self) -> Self {
        let mut above = parent.id().ancestors().chain([parent.id()]);
        if let Some(of_parent) = parent.declaration()
            && self.id().parent().is_none()
            && above.all(|above| above != self.id())
        {
            of_parent.declare_as_parent();
            if let Some(declaration) = self.declaration() {
                declaration.declare_parent(parent.id().0);
            }
        }
        self
    }

    /// Declares that a thread in this phase, or in any within it, is only waiting for something to do.
    /// The time stays in a report's tables, and is left out of its findings.
    ///
    /// ```
    /// timevar::init();
    /// drop(timevar::Phase::new("keep-alive").idle().enter());
    /// assert!(timevar::snapshot().is_idle("keep-alive"));
    /// ```
    pub fn idle(self) -> Self {
        if let Some(declaration) = self.declaration() {
            declaration.declare_idle();
        }
        self
    }

    /// Declares an abbreviation, which profiles carry beside the name.
    pub fn with_short_name(self, short_name: &str) -> Self {
        if let Some(declaration) = self.declaration() {
            declaration.declare_short_name(short_name);
        }
        self
    }
}

impl From<&str> for Phase {
    fn from(name: &str) -> Self {
        Self::new(name)
    }
}

impl std::fmt::Debug for Phase {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Phase({:?} in {:?})", self.name(), self.group().name())
    }
}
