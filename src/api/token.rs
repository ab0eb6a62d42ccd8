//! Pushes and pops by hand, on which the guards are built.

use crate::clock::counter;
use crate::phase::{Phase, Site};
use crate::record::{self, SampleTimes, UntimedPush};
use crate::runtime::{isolation, local};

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
    match phase.group().mode() {
        mode if mode.is_off() => Token::INERT,
        mode if mode.is_timed() => {
            local::try_push(phase.id()).map_or_else(|| push_slowly(phase), Token)
        }
        _ => push_untimed(phase).unwrap_or_else(|| push_unless_hot(phase)),
    }
}

/// Ends the phase that `token` opened, and any that were left open inside it.
///
/// Those are counted as misuse, as is a token that is not open on this thread, which is ignored.
#[inline(always)]
pub fn pop(token: Token) {
    pop_with(token, pop_timed);
}

/// Ends the phases that are open inside the one that `token` opened, which itself stays open.
///
/// It is for an interpreter that has caught an error with `longjmp`. Unlike [`pop`], it does not count
/// those phases as misuse.
///
/// ```
/// timevar::init();
/// let protected = timevar::push("protected call".into());
/// let _never_popped = timevar::push("raise".into());
/// timevar::unwind(protected);
/// timevar::pop(protected);
/// assert_eq!(timevar::snapshot().phase("raise").unwrap().left_open(), 0);
/// ```
pub fn unwind(token: Token) {
    if token != Token::INERT
        && let Some(mut path) = local::slow_path()
    {
        path.unwind(token.0);
    }
}

/// `timed` pops the token of a thread that times every call.
#[inline(always)]
pub(super) fn pop_with(token: Token, timed: impl FnOnce(Token)) {
    if token.0.moves_place() {
        if (local::hot_table().and_then(|table| table.pop(token.0))).is_none() {
            pop_unless_untimed(token);
        }
    } else if token != Token::INERT {
        timed(token);
    }
}

/// Opens an untimed call, if the path is hot.
#[inline(always)]
pub(super) fn push_untimed(phase: Phase) -> Option<Token> {
    local::hot_table()?.push(phase.id()).map(Token)
}

#[inline(always)]
fn sampled_if_due(call: UntimedPush) -> Token {
    match call.is_sample_due {
        true => begin_sample(Token(call.token)),
        false => Token(call.token),
    }
}

#[inline(always)]
pub(super) fn pop_timed(token: Token) {
    if local::try_pop(token.0).is_none() {
        pop_slowly(token);
    }
}

// These are `extern "C"` because such a function cannot unwind, which keeps call sites small.

#[cold]
#[inline(never)]
extern "C" fn push_slowly(phase: Phase) -> Token {
    local::slow_path().map_or(Token::INERT, |mut path| Token(path.push(phase.id())))
}

#[cold]
#[inline(never)]
#[allow(improper_ctypes_definitions, reason = "only Rust calls it")]
pub(super) extern "C" fn push_site_slowly(site: &Site) -> Token {
    let phase = site.phase();
    match phase.group().mode() {
        mode if mode.is_off() => Token::INERT,
        mode if mode.is_timed() => push_slowly(phase),
        _ => push_unless_hot(phase),
    }
}

/// A push in the sampled mode, whose path was not found at the first look.
#[inline(never)]
extern "C" fn push_unless_hot(phase: Phase) -> Token {
    let timed = match local::hot_table().zip(local::recorder()) {
        Some((table, recorder)) => match table.push_any(phase.id()) {
            Some(call) => return sampled_if_due(call),
            None => recorder.try_push_and_move(table, phase.id(), counter::read),
        },
        // The thread has no need to sample, or has yet to begin.
        None => local::try_push(phase.id()),
    };
    timed.map_or_else(|| push_slowly(phase), Token)
}

/// The clock is read last, so that as little as possible of our own work is in the sample.
#[cold]
#[inline(never)]
extern "C" fn begin_sample(token: Token) -> Token {
    let token = local::slow_path().map_or(token.0, |mut path| path.begin_sample(token.0));
    if let Some(table) = local::hot_table().filter(|_| token.is_sample()) {
        table.set_sample_start(counter::read_fenced());
    }
    Token(token)
}

/// A pop in the sampled mode, which does more than close an untimed call. The clock is read first, so
/// that as little as possible of our own work is in a sample.
#[inline(never)]
extern "C" fn pop_unless_untimed(token: Token) {
    let Some(table) = local::hot_table().filter(|_| token.0.is_sample()) else {
        return pop_and_move(token);
    };
    let end = counter::read_fenced();
    // This load takes about as long as our own steps within the sample did. So it goes between the
    // two readings whose difference is taken off the sample.
    let start = table.sample_start();
    end_sample(token, SampleTimes([start, end, counter::read_fenced()]));
}

#[inline(never)]
fn end_sample(token: Token, times: SampleTimes) {
    match local::slow_path() {
        Some(mut path) => {
            path.end_sample(token.0, times);
            path.pop(token.0);
        }
        None => pop_without_slow_path(token),
    }
}

#[inline(never)]
fn pop_and_move(token: Token) {
    let try_pop =
        || local::recorder()?.try_pop_and_move(local::hot_table()?, token.0, counter::read);
    if try_pop().is_none() {
        pop_slowly(token);
    }
}

/// A signal handler may open an untimed call while the slow path is in use, and has to close it.
fn pop_without_slow_path(token: Token) {
    if let Some(table) = local::hot_table() {
        table.pop_without_check_in(token.0);
    }
}

#[cold]
#[inline(never)]
pub(super) extern "C" fn pop_slowly(token: Token) {
    if token.0 == record::Token::ENDS_VISIT {
        return isolation::end_visit();
    }
    match local::slow_path() {
        Some(mut path) => {
            path.pop(token.0);
            local::begin_sampling_if_due(&mut path);
        }
        None => pop_without_slow_path(token),
    }
}
