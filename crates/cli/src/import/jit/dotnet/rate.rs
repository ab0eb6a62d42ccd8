//! How long one of .NET's cycles is.
//!
//! On Linux on x86-64, the JIT counts ticks of the processor's time-stamp counter. But the rate that
//! it states is that of another clock: it is the nanoseconds of CPU time that a busy loop got in a
//! second. So it is a little under 10⁹, or far under on a busy machine, and .NET's own milliseconds
//! are several times too large. The counter's real rate is not in the log.

use anyhow::{Context, Result};
use std::sync::LazyLock;
use timevar_profile::RunBuilder;

/// The variable that gives the counter's rate in hertz, for a log from another machine.
const VARIABLE: &str = "TIMEVAR_DOTNET_HZ";

/// Where the counter's rate comes from.
#[derive(Clone, Copy)]
pub enum CounterRate {
    /// The log was written on this machine.
    OfThisMachine,
    /// The log may be from anywhere, so the rate is the user's, or else this machine's with a note.
    Unknown,
}

pub struct Rate {
    hz: f64,
    /// It is this machine's, although the log may be from another.
    is_assumed: bool,
}

impl Rate {
    /// `stated_hz` is the log's own rate.
    pub fn of_log(stated_hz: f64, counter: CounterRate) -> Result<Self> {
        let known = |hz| {
            Ok(Self {
                hz,
                is_assumed: false,
            })
        };
        // The first is a log in nanoseconds that timevar wrote. The second cannot be a share of a second.
        if stated_hz == 1e9 || stated_hz > 1.02e9 {
            return known(stated_hz);
        }
        match (counter, std::env::var_os(VARIABLE)) {
            (CounterRate::OfThisMachine, _) => known(*LOCAL_HZ),
            (CounterRate::Unknown, Some(text)) => {
                let hz = text.to_str().and_then(|text| text.parse().ok());
                known(hz.filter(|hz| (1e6..1e11).contains(hz)).with_context(|| {
                    format!("{VARIABLE} must be a rate in hertz, such as 2.6e9")
                })?)
            }
            (CounterRate::Unknown, None) => Ok(Self {
                hz: *LOCAL_HZ,
                is_assumed: true,
            }),
        }
    }

    /// Marks the run's times as estimates, and says why, if the rate is only assumed.
    pub fn describe(&self, run: &mut RunBuilder) {
        if self.is_assumed {
            run.mark_rate_as_assumed();
            run.note(&format!(
                "The rate that .NET states for its cycles is not theirs, so times are estimates (~) that assume this machine's {:.3} GHz. \
                 For a log from another machine, set {VARIABLE}.",
                self.hz / 1e9
            ));
        }
    }

    /// The cap of 13 days lets the times of thousands of columns be added safely.
    pub fn ns(&self, cycles: f64) -> u64 {
        ((cycles * 1e9 / self.hz).round() as u64).min(1 << 50)
    }
}

/// It is rounded to a megahertz, so that reading a log twice gives the same figures.
#[cfg(target_arch = "x86_64")]
static LOCAL_HZ: LazyLock<f64> = LazyLock::new(|| {
    use std::time::{Duration, Instant};
    // SAFETY: every x86-64 processor has this instruction, and it touches no memory.
    let counter = || unsafe { std::arch::x86_64::_rdtsc() };
    // Of several readings, the one that took the fewest ticks was not interrupted.
    let reading = || {
        let tries = (0..20).map(|_| (counter(), Instant::now(), counter()));
        let best = tries.min_by_key(|(before, _, after)| after.wrapping_sub(*before));
        best.expect("there are some tries")
    };
    let (first_ticks, first_time, _) = reading();
    std::thread::sleep(Duration::from_millis(50));
    let (ticks, time, _) = reading();
    let hz = ticks.wrapping_sub(first_ticks) as f64 / (time - first_time).as_secs_f64();
    (hz / 1e6).round() * 1e6
});

/// On other processors, .NET counts nanoseconds of the thread's CPU time.
#[cfg(not(target_arch = "x86_64"))]
static LOCAL_HZ: LazyLock<f64> = LazyLock::new(|| 1e9);
