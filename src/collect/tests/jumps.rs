//! A signal handler leaves by `siglongjmp` at each atomic step of a thread in turn.
//!
//! Rust has no `longjmp`, and unwinding would run the destructors that a jump skips. So the
//! interrupted work runs on a helper thread that is parked for good at that step, and the test's own
//! thread carries on in its lane, as the program would after the jump.

use super::*;
use crate::sync::word::freezing;
use std::sync::mpsc::channel;

/// A thread's way into its lane, which only one of the two threads uses at a time.
struct Lent(Actor<'static>);

// SAFETY: a channel orders the helper's last step before the test's next.
#[allow(unsafe_code, reason = "two threads stand in for one")]
unsafe impl Send for Lent {}

/// Every kind of event, and several rings' worth of them.
fn workload(thread: &Actor) {
    let unit = thread.write(|path| path.begin_unit(id("unit"), "name"));
    for _ in 0..6 {
        thread.call("inner", Doing::User, 10);
    }
    thread.call("inner", Doing::Waiting, 900_000_000);
    let laps = thread.write(|path| path.begin_laps());
    for _ in 0..3 {
        thread.lap(laps, "lap", Doing::User, 100);
    }
    thread.pop(laps);
    let deep = [(); 7].map(|()| thread.begin("deep", 1));
    for token in deep.into_iter().rev().chain([unit]) {
        thread.pop(token);
    }
}

/// Returns whether the workload took that many steps.
fn abandon_workload_after(steps: usize, thread: Lent) -> bool {
    let (sender, was_abandoned) = channel();
    let on_jump = sender.clone();
    let jump = move || {
        on_jump.send(true).unwrap();
        loop {
            std::thread::park();
        }
    };
    let helper = std::thread::Builder::new().stack_size(1 << 18);
    let work = move || {
        let thread = thread;
        sender.send(freezing(steps, jump, || workload(&thread.0)))
    };
    helper.spawn(work).unwrap();
    was_abandoned.recv().unwrap()
}

#[test]
#[allow(unsafe_code, reason = "two threads stand in for one")]
fn recording_goes_on_after_a_jump_at_any_step_and_no_time_is_invented() {
    let steps = (0..).take_while(|&steps| {
        let rig = &*Box::leak(Box::new(Rig::new(CpuMode::Sampled, TINY)));
        let (thread, start) = (rig.thread(), rig.script.state().ns);
        let (outer, recorder) = (thread.push("outer"), thread.recorder);
        let has_jumped = abandon_workload_after(steps, Lent(Actor::new(rig, recorder)));
        // SAFETY: the helper never goes on.
        unsafe { recorder.abandon_unfinished_event() };
        thread.pop(outer);
        let outer_ns = rig.script.state().ns - start;
        for _ in 0..20 {
            thread.call("after", Doing::User, 7);
        }
        thread.end();
        let profile = rig.profile();
        let of = |name| figures(&profile.phase(name).unwrap());
        assert_eq!(of("after"), (20, 140, 140), "step {steps}");
        assert_eq!(profile.runs()[0].notes(), [""; 0], "step {steps}");
        // Only a jump out of a fold loses events, and those are counted.
        let whole = ns(profile.total_time().wall());
        if (whole, of("outer").2) != (outer_ns + 140, outer_ns) {
            assert!(profile.health().skipped > 0, "step {steps}\n{profile}");
            assert!(whole <= outer_ns + 140, "step {steps}\n{profile}");
        }
        has_jumped
    });
    assert!(steps.count() > 500);
}
