//! What sampling and marked locks cost, and how well they share out a wait. Each job runs in a process of its own.

use std::hint::black_box;
use std::process::{Command, Stdio};
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};
use timevar::{Lock, scope};
use timevar_stacks as _;

fn median(mut values: Vec<f64>) -> String {
    values.sort_by(f64::total_cmp);
    let [least, middle, most] = [0, values.len() / 2, values.len() - 1].map(|it| values[it]);
    format!("{middle:.2} ({least:.2} to {most:.2})")
}

/// About a nanosecond for each step, under `depth` frames.
#[inline(never)]
fn work(steps: u64, depth: u32) -> u64 {
    match depth {
        0 => (0..steps).fold(3, |value: u64, step| value.wrapping_mul(value) ^ step),
        _ => black_box(work(steps, black_box([depth; 32])[0] - 1)),
    }
}

fn busy() {
    for _ in 0..40_000 {
        let _guard = scope!("step");
        black_box(work(100_000, 30));
    }
}

fn sleepy() {
    let serve = || {
        for _ in 0..2000 {
            std::thread::sleep(Duration::from_millis(10));
            for name in ["read", "parse", "run", "write"] {
                let _guard = timevar::Phase::new(name).enter();
                black_box(work(20_000, 30));
            }
        }
    };
    std::thread::scope(|pool| (0..16).for_each(|_| drop(pool.spawn(serve))));
}

fn process_cpu_seconds() -> f64 {
    let mut time = libc::timespec::default();
    // SAFETY: the call only writes `time`.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

/// Both run at once, so that the host's load falls on both.
fn extra_percent(job: &str) -> f64 {
    let start = |stacks| {
        let mut command = Command::new(std::env::current_exe().expect("the benchmark has a path"));
        command
            .arg(job)
            .env("TIMEVAR_STACKS", stacks)
            .stdout(Stdio::piped())
            .spawn()
    };
    let [off, on] = ["off", "on"].map(start).map(|child| -> f64 {
        let output = child
            .and_then(|it| it.wait_with_output())
            .expect("the job runs");
        String::from_utf8_lossy(&output.stdout)
            .parse()
            .expect("the job prints its time")
    });
    100.0 * (on / off - 1.0)
}

fn uncontended_ns() -> f64 {
    let (plain, marked) = (Mutex::new(0u64), Lock::new("marked", Mutex::new(0u64)));
    fn time(step: impl Fn()) -> f64 {
        let start = Instant::now();
        (0..1_000_000).for_each(|_| step());
        start.elapsed().as_secs_f64() * 1e3
    }
    let unmarked = time(|| *black_box(&plain).lock().expect("nothing panics") += 1);
    time(|| *black_box(&marked).lock().expect("nothing panics") += 1) - unmarked
}

struct GlibcMutex(std::cell::UnsafeCell<libc::pthread_mutex_t>);

// SAFETY: only the C library's functions touch it.
unsafe impl Sync for GlibcMutex {}

/// Prints each holder's share of a phase's waiting, by the program's own clocks and by the profile.
fn compare_holders(waiter: &'static str, with_lock: &(dyn Fn(&mut dyn FnMut()) + Sync)) {
    let is_over = AtomicBool::new(false);
    let repeat = |phase: &str, hold_us: u64, pause_us: u64| {
        let mut times = Vec::new();
        // Relaxed: the flag publishes no other data.
        while !is_over.load(Relaxed) {
            std::thread::sleep(Duration::from_micros(
                pause_us + work(times.len() as u64, 0) % pause_us,
            ));
            let (_guard, asked) = (timevar::Phase::new(phase).enter(), Instant::now());
            with_lock(&mut || {
                let got = Instant::now();
                while got.elapsed() < Duration::from_micros(hold_us) {}
                times.push([asked, got, Instant::now()]);
            });
        }
        times
    };
    let [waits, long, brief] = std::thread::scope(|pool| {
        let jobs = [
            (waiter, 10, 700),
            ("long", 6000, 5000),
            ("brief", 1500, 1500),
        ];
        let threads =
            jobs.map(|(phase, hold, pause)| pool.spawn(move || repeat(phase, hold, pause)));
        std::thread::sleep(Duration::from_secs(10));
        // Relaxed: as above.
        is_over.store(true, Relaxed);
        threads.map(|it| it.join().expect("nothing panics"))
    });
    let mut rows = timevar::snapshot().waits();
    rows.retain(|it| &*it.phase == waiter);
    let whole: f64 = waits
        .iter()
        .map(|[asked, got, _]| (*got - *asked).as_secs_f64())
        .sum();
    for (holder, holds) in [("long", long), ("brief", brief)] {
        let pairs = waits
            .iter()
            .flat_map(|wait| holds.iter().map(move |hold| (wait, hold)));
        let truth: Duration = pairs
            .map(|(wait, hold)| wait[1].min(hold[2]) - wait[0].max(hold[1]))
            .sum();
        let found: u64 = rows
            .iter()
            .filter(|it| &*it.holder_phase == holder)
            .map(|it| it.ns)
            .sum();
        let all: u64 = rows.iter().map(|it| it.ns).sum();
        let [truth, found] =
            [truth.as_secs_f64() / whole, found as f64 / all as f64].map(|it| 100.0 * it);
        println!("| {waiter}: the {holder} holder's share, % | {found:.1} for {truth:.1} |");
    }
}

fn main() {
    timevar::init();
    if let Some(job) = std::env::args().nth(1).filter(|it| !it.starts_with('-')) {
        if job == "busy" {
            busy()
        } else {
            sleepy()
        }
        drop(timevar::snapshot());
        return print!("{}", process_cpu_seconds());
    }
    println!("| What | Median and range |\n|---|---|");
    println!(
        "| A marked lock that nobody contends, more ns | {} |",
        median((0..21).map(|_| uncontended_ns()).collect())
    );
    if std::env::args().any(|it| it == "--locks") {
        return;
    }
    for (job, rounds) in [("busy", 5), ("sleepy", 3)] {
        println!(
            "| Sampling, {job}, more % of CPU time | {} |",
            median((0..rounds).map(|_| extra_percent(job)).collect())
        );
    }
    let marked = Lock::new("marked", Mutex::new(()));
    compare_holders("marked", &|hold| {
        let _held = marked.lock();
        hold();
    });
    timevar::Builder::new().stacks(true).init();
    let mutex = &GlibcMutex(libc::PTHREAD_MUTEX_INITIALIZER.into());
    // SAFETY: the mutex is initialised, and the thread that locks it unlocks it.
    compare_holders("sampled", &move |hold| unsafe {
        libc::pthread_mutex_lock({ mutex }.0.get());
        hold();
        libc::pthread_mutex_unlock(mutex.0.get());
    });
}
