//! What a program declares about a phase beyond its name: its parent, its short name and whether it is idle.
//!
//! Any thread may declare or read, with no lock and no allocation. A phase's first parent is final.
//! Each change is followed by an increase of [`revision`], so a reader can tell that its copy is stale.

use super::names::{Case, Names};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// Every access is Relaxed: `SHORT_NAMES` publishes its own text, and `REVISION` publishes the rest.
pub(super) struct Declaration {
    /// The low 16 bits are the parent's id, or 0 for none. The flags are above them.
    bits: AtomicU32,
    /// One more than its index in `SHORT_NAMES`, or 0 for none.
    short_name: AtomicU32,
}

const DECLARED: u32 = 1 << 16;
const HAS_CHILDREN: u32 = 1 << 17;
const IDLE: u32 = 1 << 18;

static SHORT_NAMES: Names<4096, { 64 << 10 }> = Names::new();
static REVISION: AtomicU32 = AtomicU32::new(0);

/// Changes whenever a declaration does.
pub(crate) fn revision() -> u32 {
    // Acquire: pairs with `set`.
    REVISION.load(Acquire)
}

impl Declaration {
    pub const fn new() -> Self {
        Self {
            bits: AtomicU32::new(0),
            short_name: AtomicU32::new(0),
        }
    }

    fn bits(&self) -> u32 {
        // Relaxed: see `Declaration`.
        self.bits.load(Relaxed)
    }

    pub fn is_declared(&self) -> bool {
        self.bits() & DECLARED != 0
    }

    pub fn has_children(&self) -> bool {
        self.bits() & HAS_CHILDREN != 0
    }

    pub fn is_idle(&self) -> bool {
        self.bits() & IDLE != 0
    }

    pub fn parent(&self) -> Option<u16> {
        Some(self.bits() as u16).filter(|&parent| parent != 0)
    }

    pub fn short_name(&self) -> Option<&'static str> {
        // Relaxed: see `Declaration`.
        let index = self.short_name.load(Relaxed).checked_sub(1)?;
        SHORT_NAMES.get(index as usize).map(|(_, name)| name)
    }

    pub fn declare(&self) {
        self.set(DECLARED);
    }

    /// It writes nothing the second time, so a program can say this at every call.
    pub fn declare_idle(&self) {
        if !self.is_idle() {
            self.set(IDLE);
        }
    }

    fn set(&self, flags: u32) {
        // Relaxed: see `Declaration`.
        self.bits.fetch_or(flags, Relaxed);
        // Release: publishes this change, and the caller's, to `revision`.
        REVISION.fetch_add(1, Release);
    }

    pub fn declare_as_parent(&self) {
        self.set(HAS_CHILDREN | DECLARED);
    }

    /// If the phase already has a parent, it keeps that one.
    pub fn declare_parent(&self, parent: u16) {
        let if_unset = |bits: u32| (bits as u16 == 0).then_some(bits | u32::from(parent));
        // Relaxed: see `Declaration`.
        _ = self.bits.fetch_update(Relaxed, Relaxed, if_unset);
        self.declare();
    }

    pub fn declare_short_name(&self, short_name: &str) {
        let index = SHORT_NAMES.intern(0, short_name, Case::Exact);
        // Relaxed: see `Declaration`.
        self.short_name
            .store(index.map_or(0, |index| index as u32 + 1), Relaxed);
        self.declare();
    }
}
