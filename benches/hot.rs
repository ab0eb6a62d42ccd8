//! How true the sampled mode's figures are. Each body is a chain of dependent multiplications, so its
//! true cost can be timed with no scopes at all, and the costs of several add up.

mod common;

use common::*;
use std::hint::black_box;
use std::time::Duration;
use timevar::{Builder, Cursor, HotMode, Profile, scope};

/// How long each case runs for.
const RUN: Duration = Duration::from_millis(400);

#[inline(always)]
fn chain<const STEPS: usize>(mut value: u64) -> u64 {
    // SAFETY: the instructions only change this register.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!(".rept {}", "imul {1}, {1}", ".endr", const STEPS, inout(reg) value, options(nostack));
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!(".rept {}", "mul {1}, {1}, {1}", ".endr", const STEPS, inout(reg) value, options(nostack));
    }
    value
}

macro_rules! timed {
    ($name:literal, $body:expr) => {{
        let _guard = scope!($name);
        $body
    }};
}

#[inline(never)]
fn recursive(value: u64, levels: u32) -> u64 {
    let _guard = scope!("recursive");
    let value = chain::<12>(value);
    if levels > 1 {
        recursive(value, levels - 1)
    } else {
        value
    }
}

/// Runs `round` for a while, and returns what that recorded and what one step of a chain took.
fn run(mut round: impl FnMut(u64, u64) -> u64) -> (Profile, f64) {
    let step_ns = || {
        let mut value = 3;
        let batch = |_| time(2000, || value = chain::<500>(value)).as_secs_f64() * 1e3;
        median((0..9).map(batch))
    };
    let (mut cursor, mut steps) = (Cursor::new(), vec![step_ns()]);
    let (start, mut value, mut number) = (std::time::Instant::now(), 3, 0);
    while start.elapsed() < RUN {
        let _guard = scope!("loop");
        for _ in 0..20_000 {
            (value, number) = (round(chain::<8>(value), number), number + 1);
        }
    }
    black_box(value);
    let profile = cursor.advance();
    steps.push(step_ns());
    (profile, steps.iter().sum::<f64>() / 2.0)
}

/// Prints the mean self time of each phase beside the truth, which is given in steps.
fn compare(phases: &[(&str, f64)], round: impl FnMut(u64, u64) -> u64) {
    let (profile, step_ns) = run(round);
    for &(name, steps) in phases {
        let phase = profile.phase(name).expect("the phase has run");
        let mean = phase.self_time().wall().as_nanos() as f64 / phase.count() as f64;
        let (truth, untimed) = (
            steps * step_ns,
            phase.untimed_calls() as f64 / phase.count() as f64,
        );
        let is_met = (mean - truth).abs() <= (truth / 10.0).max(1.0);
        let verdict = if is_met { "yes" } else { "no" };
        println!(
            "| {name} | {truth:.1} | {mean:.1} | {:.1}% | {verdict} |",
            100.0 * untimed
        );
    }
}

fn stall() {
    const CALLS: u64 = 100_000_000;
    let mut cursor = Cursor::new();
    let (mut value, mut took) = (3, Duration::ZERO);
    let start = std::time::Instant::now();
    for call in 0..CALLS {
        let _guard = scope!("stalls once");
        value = chain::<6>(value);
        if call == black_box(CALLS / 3) {
            took = time(1, || std::thread::sleep(Duration::from_millis(5)));
        }
    }
    let (elapsed, interval) = (start.elapsed(), cursor.advance());
    let phase = timevar::snapshot()
        .phase("stalls once")
        .expect("the phase has run");
    assert_eq!(phase.count(), CALLS);
    println!(
        "\nOne call of {took:.2?} among 10^8: the maximum is {:.2?}, and {:.2?} was waiting. \
         The thread's total is {:.1?}, for {elapsed:.1?} on the system's clock.",
        phase.max().unwrap_or_default(),
        phase.self_time().waiting().unwrap_or_default(),
        interval.total_time().wall(),
    );
}

/// Runs `steady` beside `spiky`, of which one call in 4,096 is long, for 3 s of CPU time in all.
fn shares(case: &str, threads: u64, spike: fn(u64) -> u64, spike_steps: f64) {
    const ROUNDS: u64 = 12_000 * 4096;
    let work = move || {
        let (_guard, mut value) = (scope!("caller"), 3);
        for round in 0..ROUNDS / threads {
            value = timed!("steady", chain::<40>(value));
            value = timed!("spiky", {
                let is_long = round % 4096 == 0;
                chain::<20>(if is_long { spike(value) } else { value })
            });
            value = chain::<15>(value);
        }
        black_box(value);
    };
    let mut cursor = Cursor::new();
    std::thread::scope(|scope| (0..threads).for_each(|_| drop(scope.spawn(work))));
    let profile = cursor.advance();
    let steps = [40.0, 20.0 + spike_steps / 4096.0, 15.0];
    let phases = ["steady", "spiky", "caller"].map(|it| profile.phase(it).expect("it has run"));
    let cpu = phases
        .each_ref()
        .map(|it| it.self_time().cpu().unwrap_or_default().as_secs_f64());
    let cells = (0..3).map(|at| {
        let mark = if phases[at].is_share_unknown() {
            "?"
        } else {
            ""
        };
        let [found, truth] = [cpu, steps].map(|all| 100.0 * all[at] / all.iter().sum::<f64>());
        format!(" {mark}{found:.1} for {truth:.1} |")
    });
    let untimed = 100.0 * phases[0].untimed_calls() as f64 / phases[0].count() as f64;
    println!(
        "| {case} | {threads} |{} {untimed:.1}% |",
        String::from_iter(cells)
    );
}

fn long_chain(value: u64) -> u64 {
    (0..400).fold(value, |value, _| chain::<500>(value))
}

fn main() {
    if std::env::args().any(|it| it == "shares") {
        timevar::init();
        println!(
            "| Share of CPU time, % | Threads | steady | spiky | caller | Untimed |\n|---|---|---|---|---|---|"
        );
        for threads in [1, 2, 8, 64] {
            shares("Even calls", threads, |value| value, 0.0);
            shares("One in 4,096 is long", threads, long_chain, 200_000.0);
        }
        return;
    }
    // `TIMEVAR_HOT=time` overrides this, for a comparison.
    Builder::new().hot(HotMode::Sample).init();
    println!(
        "| Body | Truth, ns | Self time, ns | Untimed | Within 10% or 1 ns |\n|---|---|---|---|---|"
    );
    compare(&[("tiny", 6.0)], |value, _| {
        timed!("tiny", chain::<6>(value))
    });
    compare(&[("short", 24.0)], |value, _| {
        timed!("short", chain::<24>(value))
    });
    compare(&[("middling", 120.0)], |value, _| {
        timed!("middling", chain::<120>(value))
    });
    compare(&[("long", 1100.0)], |value, _| {
        timed!("long", chain::<1100>(value))
    });
    let nested = [
        ("outer", 24.0),
        ("tiny, within it", 6.0),
        ("middling, within it", 80.0),
    ];
    compare(&nested, |value, _| {
        timed!("outer", {
            let value = chain::<24>(value);
            let value = timed!("tiny, within it", chain::<6>(value));
            timed!("middling, within it", chain::<80>(value))
        })
    });
    compare(&[("recursive", 12.0)], |value, _| recursive(value, 8));
    compare(
        &[("every 8th is long", 10.0 + 400.0 / 8.0)],
        |value, number| {
            let _guard = scope!("every 8th is long");
            let value = chain::<10>(value);
            if number % 8 == 0 {
                chain::<400>(value)
            } else {
                value
            }
        },
    );
    stall();
}
