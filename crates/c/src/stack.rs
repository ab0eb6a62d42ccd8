//! The C functions that open and close phases on the calling thread's stack.
//!
//! C holds a token where Rust would hold a guard. Only `tv_pop` and `tv_switch` end what a token stands
//! for, so a guard that is rebuilt from a token for any other purpose must not be dropped.

use crate::{Text, UNNAMED};
use std::cell::RefCell;
use std::mem::ManuallyDrop;
use timevar::{Fiber, Laps, Parent, Phase, Token, Unit};

const _: () = assert!(
    size_of::<Parent>() == 64,
    "`tv_parent` in the header has this size"
);

#[unsafe(no_mangle)]
extern "C" fn tv_push(phase: Phase) -> Token {
    timevar::push(phase)
}

#[unsafe(no_mangle)]
extern "C" fn tv_pop(token: u64) {
    timevar::pop(Token::from_bits(token));
}

#[unsafe(no_mangle)]
extern "C" fn tv_unwind(token: u64) {
    timevar::unwind(Token::from_bits(token));
}

#[unsafe(no_mangle)]
extern "C" fn tv_switch(token: u64, next: Phase) -> Token {
    let mut scope = timevar::Scope::from_token(Token::from_bits(token));
    scope.switch(next);
    scope.into_token()
}

#[unsafe(no_mangle)]
extern "C" fn tv_interrupt(phase: Phase) -> Token {
    phase.interrupt().into_token()
}

thread_local! {
    /// The tokens of `tv_push_phase`. Pushes that recorded nothing are listed too, so that switching a
    /// group between a push and its pop cannot unbalance the list.
    static PUSHED: RefCell<Vec<(Phase, Token)>> = const { RefCell::new(Vec::new()) };
}

fn with_pushed(work: impl FnOnce(&mut Vec<(Phase, Token)>)) {
    // The list is gone once the thread's destructors have run, and is borrowed if a signal handler has
    // interrupted its use. In both cases nothing is recorded.
    let _ = PUSHED.try_with(|pushed| {
        pushed
            .try_borrow_mut()
            .map(|mut pushed| work(&mut pushed))
            .is_ok()
    });
}

#[unsafe(no_mangle)]
extern "C" fn tv_push_phase(phase: Phase) {
    // A program that never pops must not grow without bound.
    const MAX_DEPTH: usize = 1 << 20;
    with_pushed(|pushed| {
        if pushed.len() < MAX_DEPTH {
            pushed.push((phase, timevar::push(phase)));
        }
    });
}

#[unsafe(no_mangle)]
extern "C" fn tv_pop_phase(phase: Phase) {
    with_pushed(
        |pushed| match pushed.iter().rposition(|open| open.0 == phase) {
            Some(at) => {
                // Popping the outermost recorded token also closes every phase above it.
                if let Some((_, token)) = pushed.drain(at..).find(|(_, token)| token.to_bits() != 0)
                {
                    timevar::pop(token);
                }
            }
            None if phase.group().is_recording() => timevar::pop(Token::never_pushed(phase)),
            None => {}
        },
    );
}

#[unsafe(no_mangle)]
extern "C" fn tv_begin_laps() -> Token {
    Laps::new().into_token()
}

#[unsafe(no_mangle)]
extern "C" fn tv_lap(laps: u64, phase: Phase) {
    ManuallyDrop::new(Laps::from_token(Token::from_bits(laps))).end(phase);
}

#[unsafe(no_mangle)]
extern "C" fn tv_begin_unit(kind: Phase, name: Text) -> Token {
    Unit::new(kind, &name.or(UNNAMED)).into_token()
}

fn borrowed_unit(token: u64) -> ManuallyDrop<Unit> {
    ManuallyDrop::new(Unit::from_token(Token::from_bits(token)))
}

#[unsafe(no_mangle)]
extern "C" fn tv_set_unit_size(unit: u64, size: u64) {
    borrowed_unit(unit).set_size(size);
}

#[unsafe(no_mangle)]
extern "C" fn tv_set_unit_queued(unit: u64, ns: u64) {
    borrowed_unit(unit).set_queued(std::time::Duration::from_nanos(ns));
}

#[unsafe(no_mangle)]
extern "C" fn tv_set_unit_label(unit: u64, key: Text, value: Text) {
    borrowed_unit(unit).set_label(&key.or(UNNAMED), &value.or(""));
}

#[unsafe(no_mangle)]
extern "C" fn tv_select_unit(unit: u64) {
    borrowed_unit(unit).select();
}

#[unsafe(no_mangle)]
unsafe extern "C" fn tv_current_parent(out: *mut Parent) {
    if !out.is_null() {
        // SAFETY: the header asks for room for one.
        unsafe { out.write(Parent::current()) };
    }
}

#[unsafe(no_mangle)]
extern "C" fn tv_enter_parent(parent: Option<&Parent>) -> Token {
    parent.copied().unwrap_or_default().enter().into_token()
}

#[unsafe(no_mangle)]
extern "C" fn tv_fiber_new() -> Box<Fiber> {
    Box::default()
}

#[unsafe(no_mangle)]
extern "C" fn tv_fiber_free(_: Option<Box<Fiber>>) {}

#[unsafe(no_mangle)]
extern "C" fn tv_fiber_resume(fiber: Option<&mut Fiber>) {
    if let Some(fiber) = fiber {
        fiber.resume();
    }
}

#[unsafe(no_mangle)]
extern "C" fn tv_fiber_suspend(fiber: Option<&mut Fiber>) {
    if let Some(fiber) = fiber {
        fiber.suspend();
    }
}
