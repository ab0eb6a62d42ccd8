//! A forked child's run, and its aggregator, without which it would store nothing until its exit.
//!
//! Most children soon call `exec`, and some need to have one thread, as for `unshare`. So a child gets the
//! aggregator only if it goes on recording. One of its events then starts a thread. That may use the C
//! library's allocator, so it is done only where the event cannot have come from inside it.

use super::state::Runtime;
use super::{aggregator, local};
use crate::clock::Clock;
use crate::os;
use crate::time::Nanos;

/// A child that still records at this age is there to stay. So is one in a new session, which is a daemon.
const SETTLED_AFTER: Nanos = Nanos::from_millis(100);
/// A host may keep its handled signals blocked for good. After this many looks for a signal handler, only
/// one event in this many looks again.
const EAGER_LOOKS: u64 = 64;

/// The parent's run stays behind untouched, and the child begins one of its own.
pub(super) extern "C" fn in_forked_child() {
    let Some(parents) = Runtime::current() else {
        return;
    };
    os::calling_libc(|| {
        let clock = Clock::of_machine(parents.context().clock.uses_counter());
        let runtime = Runtime::new(parents.process, clock, true);
        if let Some(runtime) = runtime {
            let parents_timer = &parents.context().kernel_timer;
            runtime.context().kernel_timer.inherit(parents_timer);
            runtime.sampling.inherit(&parents.sampling);
        }
        Runtime::set_current(runtime);
        local::move_to_child();
        if let Some(runtime) = runtime.filter(|it| wants_aggregator(it)) {
            let start = &(start_aggregator_if_safe as fn());
            runtime.context().missing_aggregator.set(Some(start));
        }
    });
}

fn wants_aggregator(runtime: &Runtime) -> bool {
    let settings = runtime.settings();
    settings.out.is_some() && settings.aggregator && runtime.process.has_known_allocator
}

/// It runs in the middle of an event.
fn start_aggregator_if_safe() {
    let Some(runtime) = Runtime::current() else {
        return;
    };
    let (context, clock) = (runtime.context(), &runtime.context().clock);
    os::calling_libc(|| {
        // A new sandbox may kill the child for any of the calls below.
        if os::is_newly_sandboxed() {
            return context.missing_aggregator.set(None);
        }
        let age = clock.source().steady_time() - clock.origin().os_time;
        if age < SETTLED_AFTER && os::session() == runtime.process.first_session {
            return;
        }
        runtime.looks_for_handler.add(1);
        let looks = runtime.looks_for_handler.get();
        if (looks < EAGER_LOOKS || looks.is_multiple_of(EAGER_LOOKS))
            && !os::shows_signs_of_handler()
        {
            context.missing_aggregator.set(None);
            // The usual way to start it uses Rust's allocator, which this event may have come from.
            os::run_on_new_thread(&(start_aggregator as fn()));
        }
    });
}

fn start_aggregator() {
    local::ignore_thread();
    Runtime::current().inspect(|runtime| aggregator::start(runtime));
}
