//! The C functions for independent timers, snapshots and output.
//!
//! They run on the calling thread, and may allocate or wait. A timer or a profile is a `Box` that C owns
//! until it passes it to the matching `free` function.

use crate::spans::nanoseconds;
use crate::{Text, contained, explained, slice};
use std::ffi::c_int;
use std::panic::{AssertUnwindSafe, catch_unwind};
use timevar::{Phase, Profile, Timer, Token};
use timevar_layouts::UnitCsv;

/// 0 for success and -1 for failure.
fn status(work: impl FnOnce() -> Option<()>) -> c_int {
    contained(work).map_or(-1, |()| 0)
}

#[unsafe(no_mangle)]
extern "C" fn tv_timer_new() -> Option<Box<Timer>> {
    contained(|| Some(Timer::new().into()))
}

#[unsafe(no_mangle)]
extern "C" fn tv_timer_free(_: Option<Box<Timer>>) {}

#[unsafe(no_mangle)]
extern "C" fn tv_timer_push(timer: Option<&Timer>, phase: Phase) -> u64 {
    // This is recording, which is spared the cost of putting off cancellation.
    let push = AssertUnwindSafe(|| timer.map_or(0, |timer| timer.push(phase).to_bits()));
    catch_unwind(push).unwrap_or(0)
}

#[unsafe(no_mangle)]
extern "C" fn tv_timer_pop(timer: Option<&Timer>, token: u64) {
    let pop = AssertUnwindSafe(|| timer.map(|timer| timer.pop(Token::from_bits(token))));
    let _ = catch_unwind(pop);
}

#[unsafe(no_mangle)]
extern "C" fn tv_timer_snapshot(timer: Option<&Timer>) -> Option<Box<Profile>> {
    contained(|| Some(timer?.snapshot().into()))
}

#[unsafe(no_mangle)]
extern "C" fn tv_snapshot() -> Option<Box<Profile>> {
    contained(|| Some(timevar::snapshot().into()))
}

#[unsafe(no_mangle)]
extern "C" fn tv_profile_free(_: Option<Box<Profile>>) {}

#[unsafe(no_mangle)]
extern "C" fn tv_profile_figure(profile: Option<&Profile>, phase: Text, figure: Text) -> i64 {
    let find = || {
        let (phase, figure) = (profile?.phase(&phase.get()?)?, figure.get()?);
        let time = |time: timevar::Time, part| match part {
            "wall_ns" => Some(time.wall()),
            "user_ns" => time.user(),
            "sys_ns" => time.sys(),
            "cpu_ns" => time.cpu(),
            _ => None,
        };
        Some(match figure.split_once('_').unwrap_or((&figure, "")) {
            ("count", "") => phase.count() as i64,
            ("untimed", "calls") => phase.untimed_calls() as i64,
            ("estimated", "") => phase.is_self_time_estimated().into(),
            ("share", "unknown") => phase.is_share_unknown().into(),
            ("too", "short") => phase.is_too_short_to_time().into(),
            ("bytes", "") => phase.bytes() as i64,
            ("misuse", "") => (phase.left_open() + phase.not_open()) as i64,
            ("counter", "") => phase.counter()?.sum(),
            ("gauge", "") => phase.gauge()?.last(),
            ("page", "faults") => phase.causes()?.page_faults() as i64,
            ("self", "blocked_ns") => nanoseconds(phase.causes().map(|it| it.blocked())),
            ("self", "preempted_ns") => nanoseconds(phase.causes().map(|it| it.preempted())),
            ("self", part) => nanoseconds(time(phase.self_time(), part)),
            ("total", part) => nanoseconds(time(phase.total_time(), part)),
            ("min", "ns") => nanoseconds(phase.min()),
            ("max", "ns") => nanoseconds(phase.max()),
            (percentile, "ns") => {
                nanoseconds(phase.percentile(percentile.strip_prefix('p')?.parse().ok()?))
            }
            _ => return None,
        })
    };
    contained(find).unwrap_or(-1)
}

#[unsafe(no_mangle)]
unsafe extern "C" fn tv_print(
    profile: Option<&Profile>,
    layout: Text,
    file: *mut libc::FILE,
) -> c_int {
    status(|| {
        let (now, layout) = (profile.is_none().then(timevar::snapshot), layout.or("tree"));
        let text = timevar_layouts::render(profile.or(now.as_ref())?, &layout);
        let text = explained(text.ok_or_else(|| format!("there is no layout {layout:?}")))?;
        if file.is_null() {
            return std::io::Write::write_all(&mut std::io::stderr(), text.as_bytes()).ok();
        }
        // SAFETY: the header asks for an open stream.
        (unsafe { libc::fwrite(text.as_ptr().cast(), 1, text.len(), file) } == text.len())
            .then_some(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn tv_profile_save(profile: Option<&Profile>, path: Text) -> c_int {
    status(|| explained(profile?.save(path.path()?)))
}

#[unsafe(no_mangle)]
unsafe extern "C" fn tv_log_units(
    path: Text,
    phases: *const Phase,
    count: usize,
    gauges: *const Phase,
    gauge_count: usize,
) -> c_int {
    // SAFETY: the header asks for that many of each.
    let (phases, gauges) = unsafe { (slice(phases, count), slice(gauges, gauge_count)) };
    status(|| explained(UnitCsv::append(path.path()?, phases, gauges)).map(UnitCsv::install))
}
