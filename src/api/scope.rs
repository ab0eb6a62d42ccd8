//! Phases on a thread's stack.

use crate::phase::{Phase, Site};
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
    ($name:literal $(,)?) => {
        $crate::scope!(group: "default", $name)
    };
    (group: $group:literal, $name:literal $(,)?) => {{
        static SITE: $crate::__private::Site = $crate::__private::Site::new($group, $name);
        $crate::Scope::__at(&SITE)
    }};
    ($phase:expr $(,)?) => {{
        use $crate::__private::ToPhase as _;
        if $crate::__private::is_started() { $phase.to_phase().enter() } else { $crate::Scope::__INERT }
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
    #[doc(hidden)]
    pub const __INERT: Self = Self(Token::INERT, PhantomData);

    #[doc(hidden)]
    #[inline(always)]
    pub fn __at(site: &'static Site) -> Self {
        Self(if site.may_record() { Token(enter_site(site)) } else { Token::INERT }, PhantomData)
    }
}

impl Drop for Scope {
    #[inline(always)]
    fn drop(&mut self) {
        pop(self.0);
    }
}

impl Phase {
    /// Opens the phase on this thread's stack, until the guard is dropped.
    #[inline(always)]
    pub fn enter(self) -> Scope {
        Scope(push(self), PhantomData)
    }
}

/// Names one [`push`], for the [`pop`] that ends it.
#[must_use = "the phase stays open until the token is popped"]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token(record::Token);

impl Token {
    const INERT: Self = Self(record::Token::INERT);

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
    if phase.group().is_recording() { Token(enter(phase)) } else { Token::INERT }
}

/// Ends the phase that `token` opened, and any that were left open inside it.
///
/// Those are counted as misuse, as is a token that is not open on this thread, which is ignored.
#[inline(always)]
pub fn pop(token: Token) {
    if token != Token::INERT {
        leave(token.0);
    }
}

// The three below are out of line, to keep call sites small, and `extern "C"`, which cannot unwind.

#[inline(never)]
extern "C" fn enter(phase: Phase) -> record::Token {
    local::push(phase.id())
}

#[inline(never)]
#[allow(improper_ctypes_definitions, reason = "only Rust calls it")]
extern "C" fn enter_site(site: &'static Site) -> record::Token {
    #[cold]
    #[inline(never)]
    extern "C" fn first_use(site: &'static Site) -> record::Token {
        push(site.look_up()).0
    }
    site.known_phase().map_or_else(|| first_use(site), |phase| local::push(phase.id()))
}

#[inline(never)]
extern "C" fn leave(token: record::Token) {
    local::pop(token);
}
