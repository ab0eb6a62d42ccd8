//! The steady clock, and threads' CPU clocks.

use super::threads::with_handle;
use crate::os::common::{KernelTicks, ThreadId};
use crate::time::{Nanos, Ticks};
use windows_sys::Win32::Foundation::FILETIME;
use windows_sys::Win32::System::Performance::{QueryPerformanceCounter, QueryPerformanceFrequency};
use windows_sys::Win32::System::Threading::GetThreadTimes;
use windows_sys::Win32::System::WindowsProgramming::QueryThreadCycleTime;

/// A timeout ends only at a tick of the timer, which by default comes every 15.6 ms.
pub const OVERSLEEPS: bool = true;
pub const MEASURES_CPU_TIME: bool = true;
pub const HIDES_TICKS: bool = true;
/// Windows adds to a thread's times every 15.6 ms. Wine rounds each of the two down to 10 ms.
pub const COARSE_CPU_STEP: Nanos = Nanos::from_millis(20);

const NS_PER_SECOND: u64 = 1_000_000_000;

/// How many steps the steady clock makes in a second.
fn frequency() -> u64 {
    let mut hertz = 0;
    // SAFETY: the call only writes `hertz`, and cannot fail.
    unsafe { QueryPerformanceFrequency(&mut hertz) };
    hertz.max(1) as u64
}

pub fn steady_time() -> Nanos {
    let mut steps = 0;
    // SAFETY: the call only writes `steps`, and cannot fail.
    unsafe { QueryPerformanceCounter(&mut steps) };
    let (steps, hertz) = (steps as u64, frequency());
    Nanos(steps / hertz * NS_PER_SECOND + steps % hertz * NS_PER_SECOND / hertz)
}

pub fn steady_step() -> Nanos {
    Nanos(NS_PER_SECOND.div_ceil(frequency()))
}

/// A thread's exact CPU time, in a unit that Windows leaves open. On x86-64 it is the counter's ticks.
pub fn cpu_cycles(thread: ThreadId) -> Option<Ticks> {
    let mut cycles = 0;
    // SAFETY: the handle is open, and the call only writes `cycles`.
    let succeeded = with_handle(thread, |it| unsafe {
        QueryThreadCycleTime(it, &mut cycles)
    });
    succeeded.then_some(Ticks::from_bits(cycles))
}

pub fn cpu_time(thread: ThreadId) -> Option<Nanos> {
    kernel_ticks(thread).map(KernelTicks::total)
}

pub fn kernel_ticks(thread: ThreadId) -> Option<KernelTicks> {
    let [mut started, mut ended, mut system, mut user] = [FILETIME::default(); 4];
    // SAFETY: the handle is open, and the call only writes the four times.
    let succeeded = with_handle(thread, |it| unsafe {
        GetThreadTimes(it, &mut started, &mut ended, &mut system, &mut user)
    });
    let [user, system] = [user, system].map(|time| {
        Nanos(100 * (u64::from(time.dwHighDateTime) << 32 | u64::from(time.dwLowDateTime)))
    });
    succeeded.then_some(KernelTicks { user, system })
}
