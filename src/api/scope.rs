//! Phases on a thread's stack.

use crate::phase::{Group, Phase, Site};
use crate::record;
use crate::runtime::local;
use std::marker::PhantomData;

/// Times the rest of the enclosing block as a phase, and gives the [`Scope`] that ends it.
///
/// ```
/// timevar::init();
/// {
///     let _guard = timevar::scope!("parse");
///     let _inner = timevar::scope!(group: "io", "read");
///     let _named_at_run_time = timevar::scope!(format!("pass {}", 7));
/// }
/// assert_eq!(timevar::snapshot().path(&["parse", "read", "pass 7"]).unwrap().count(), 1);
/// ```
///
/// A literal is looked up once. Anything else is a [`Phase`], or a name that is looked up each
/// time; it is evaluated only while recording is on.
#[macro_export]
macro_rules! scope {
    ($name:literal $(,)?) => {{
        static SITE: $crate::__private::Site = $crate::__private::Site::new("default", $name);
        $crate::Scope::__at(&SITE, true)
    }};
    (group: $group:literal, $name:literal $(,)?) => {{
        static SITE: $crate::__private::Site = $crate::__private::Site::new($group, $name);
        $crate::Scope::__at(&SITE, false)
    }};
    ($phase:expr $(,)?) => {
        if $crate::__private::is_started() {
            $crate::__phase!($phase).enter()
        } else {
            $crate::Scope::__INERT
        }
    };
}

/// The phase that `scope!` would open.
#[doc(hidden)]
#[macro_export]
macro_rules! __phase {
    ($name:literal $(,)?) => { $crate::__phase!(group: "default", $name) };
    (group: $group:literal, $name:literal $(,)?) => {{
        static SITE: $crate::__private::Site = $crate::__private::Site::new($group, $name);
        SITE.phase()
    }};
    ($phase:expr $(,)?) => {{
        use $crate::__private::ToPhase as _;
        $phase.to_phase()
    }};
}

/// An open phase, which ends when this is dropped.
///
/// It belongs to its thread's stack, so it cannot be sent, nor held across `.await` in a spawned task:
///
/// ```compile_fail
/// fn spawn(_: impl Future + Send) {}
/// spawn(async {
///     let _guard = timevar::scope!("request");
///     std::future::ready(()).await;
/// });
/// ```
#[must_use = "the phase ends when the guard is dropped, so bind it: `let _guard = …`"]
#[derive(Debug)]
pub struct Scope(Token, PhantomData<*const ()>);

impl Scope {
    /// Ends this phase and begins `next` at the same instant, with one read of the clock.
    pub fn switch(&mut self, next: impl Into<Phase>) {
        let (open, next) = (self.0, next.into());
        self.0 = if open != Token::INERT && next.group().is_recording() {
            local::write(|writer| writer.switch(open.0, next.id())).map_or(open, Token)
        } else {
            pop(open);
            push(next)
        };
    }

    /// Leaves the phase open, for [`pop`] to end.
    #[inline(always)]
    pub fn into_token(self) -> Token {
        std::mem::ManuallyDrop::new(self).0
    }

    /// The guard that pops `token`.
    pub fn from_token(token: Token) -> Self {
        Self(token, PhantomData)
    }

    /// The guard of whatever `open` opens, if `group` is recording.
    #[inline]
    pub(super) fn opened(group: Group, open: impl FnOnce(&mut record::Writer) -> record::Token) -> Self {
        Self(
            group.is_recording().then(|| local::write(open)).flatten().map_or(Token::INERT, Token),
            PhantomData,
        )
    }

    #[inline(always)]
    pub(super) fn token(&self) -> Token {
        self.0
    }

    #[doc(hidden)]
    pub const __INERT: Self = Self(Token::INERT, PhantomData);

    #[doc(hidden)]
    #[inline(always)]
    pub fn __at(site: &'static Site, in_default_group: bool) -> Self {
        if cfg!(feature = "off") {
            return Self::__INERT;
        }
        let phase = site.cached();
        if !if in_default_group { Group::DEFAULT } else { phase.group() }.is_recording() {
            return Self::__INERT;
        }
        Self(local::try_push(phase.id()).map_or_else(|| push_site_slowly(site), Token), PhantomData)
    }
}

impl Drop for Scope {
    #[inline(always)]
    fn drop(&mut self) {
        // A call, so that the drop glue is small enough to inline, and costs nothing when inert.
        #[inline(never)]
        extern "C" fn leave<const N: usize>(token: Token) {
            pop_live(token);
        }
        if self.0 != Token::INERT {
            leave::<0>(self.0);
        }
    }
}

impl Phase {
    /// Opens the phase on this thread's stack, until the guard is dropped.
    #[inline(always)]
    pub fn enter(self) -> Scope {
        Scope(push(self), PhantomData)
    }

    /// Opens the phase at the top of the call tree, so that its time is taken out of the totals of
    /// the phases that it interrupts: a call from a JIT into its runtime, say, or a collection.
    pub fn interrupt(self) -> Scope {
        Scope::opened(self.group(), |writer| writer.interrupt(self.id()))
    }

    /// Opens the phase for one of several stretches that make up one call, which the first counts.
    /// Stretches add time, but no lengths to the percentiles.
    pub fn enter_stretch(self, is_first: bool) -> Scope {
        Scope::opened(self.group(), |writer| writer.push_slice(self.id(), is_first))
    }
}

/// Names one [`push`], for the [`pop`] that ends it.
#[must_use = "the phase stays open until the token is popped"]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(transparent)]
pub struct Token(pub(super) record::Token);

impl Token {
    pub(super) const INERT: Self = Self(record::Token::INERT);

    /// A token that no push gave. Popping it counts as misuse of `phase`.
    pub fn never_pushed(phase: Phase) -> Self {
        Self(record::Token::never_pushed(phase.id()))
    }

    /// The token as a number, which is 0 if its push recorded nothing.
    #[inline(always)]
    pub fn to_bits(self) -> u64 {
        self.0.0
    }

    /// The token that `bits` came from. Popping a number that was never a token counts as misuse.
    #[inline(always)]
    pub fn from_bits(bits: u64) -> Self {
        Self(record::Token::from_bits(bits))
    }
}

/// Opens `phase` on this thread's stack, where a guard does not fit the code's shape.
///
/// ```
/// let token = timevar::push(timevar::Phase::new("link"));
/// timevar::pop(token);
/// ```
#[inline(always)]
pub fn push(phase: Phase) -> Token {
    if !phase.group().is_recording() {
        return Token::INERT;
    }
    local::try_push(phase.id()).map_or_else(|| push_slowly(phase), Token)
}

/// Ends the phase that `token` opened, and any that were left open inside it.
///
/// Those are counted as misuse, as is a token that is not open on this thread, which is ignored.
#[inline(always)]
pub fn pop(token: Token) {
    if token != Token::INERT {
        pop_live(token);
    }
}

#[inline(always)]
fn pop_live(token: Token) {
    if local::try_pop(token.0).is_none() {
        pop_slowly(token);
    }
}

// These are `extern "C"` because such a function cannot unwind, which keeps call sites small.

#[cold]
#[inline(never)]
extern "C" fn push_slowly(phase: Phase) -> Token {
    local::write(|writer| writer.push(phase.id())).map_or(Token::INERT, Token)
}

#[cold]
#[inline(never)]
#[allow(improper_ctypes_definitions, reason = "only Rust calls it")]
extern "C" fn push_site_slowly(site: &Site) -> Token {
    Some(site.phase())
        .filter(|phase| phase.group().is_recording())
        .map_or(Token::INERT, |phase| push_slowly(phase))
}

#[cold]
#[inline(never)]
extern "C" fn pop_slowly(token: Token) {
    local::write(|writer| writer.pop(token.0));
}
