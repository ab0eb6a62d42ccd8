//! Nothing is lost when every ring is full.

mod common;

use common::*;
use std::time::{Duration, Instant};
use timevar::{Builder, HotMode, Time, scope};

/// What the kernel's clocks say of one thread's outermost phase.
struct Lengths {
    /// Wall time, read just inside the phase.
    inside: Duration,
    /// Wall time, read just outside it.
    outside: Duration,
    cpu: Duration,
}

fn work() -> Lengths {
    let (before, guard) = (Instant::now(), scope!("all"));
    let (began, cpu) = (Instant::now(), thread_cpu());
    for _ in 0..100_000_000 / 8 / 4 {
        let _outer = scope!("outer");
        for _ in 0..3 {
            drop(scope!("inner"));
        }
    }
    let (cpu, inside) = (thread_cpu() - cpu, began.elapsed());
    drop(guard);
    Lengths {
        inside,
        outside: before.elapsed(),
        cpu,
    }
}

#[test]
fn a_hundred_million_scopes_on_eight_threads_with_the_smallest_ring() {
    isolated(&[], || {
        Builder::new().ring_bytes(8 << 10).hot(HotMode::Time).init();
        let threads = [(); 8].map(|()| std::thread::spawn(work));
        let by_the_kernel = threads.map(|thread| thread.join().unwrap());
        let profile = timevar::snapshot();
        assert_eq!(
            [count(&profile, "outer"), count(&profile, "inner")],
            [25_000_000, 75_000_000]
        );
        assert_eq!(
            profile
                .phase("inner")
                .unwrap()
                .lengths()
                .map(|bucket| bucket.1)
                .sum::<u64>(),
            75_000_000
        );
        assert!(profile.health().self_folded > 0 && profile.health().skipped == 0);
        let recorded: Time = profile.phases().iter().map(|row| row.self_time()).sum();
        let sum = |part: fn(&Lengths) -> Duration| by_the_kernel.iter().map(part).sum::<Duration>();
        // The counter and the kernel's clock may differ a little in rate.
        let wall = sum(|it| it.inside).mul_f64(0.998)..sum(|it| it.outside).mul_f64(1.002);
        assert!(wall.contains(&recorded.wall()), "{wall:?}\n{profile}");
        let cpu = sum(|it| it.cpu);
        // Waiting that timevar could not place in a phase counts as CPU time, and it says how much.
        let unplaced = Duration::from_nanos(profile.health().unplaced_wait_ns);
        // Under Wine, timevar's reading of each thread and this test's can both be a step of 20 ms out.
        let steps = Duration::from_millis(if cfg!(windows) { 8 * 2 * 20 } else { 0 });
        assert!(
            (recorded.cpu().unwrap() - unplaced).abs_diff(cpu) < cpu.mul_f64(0.03) + steps,
            "{cpu:?}\n{profile}"
        );
    });
}
