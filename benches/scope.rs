//! What a scope costs. Each sample is taken right beside one of the floor, and the table at the
//! end gives the median of their ratios.

mod common;

use common::*;
use criterion::Criterion;
use std::hint::black_box;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};
use timevar::{Counter, Group, Laps, Phase, Timer, Unit, scope};

/// Half a default ring.
const BURST: u64 = 8192;

struct Bench {
    criterion: Criterion,
    table: String,
}

impl Bench {
    /// Each of the two closures gives the time for that many iterations.
    fn compare(
        &mut self,
        name: &str,
        target: &str,
        base: impl Fn(u64) -> Duration,
        mut work: impl FnMut(u64) -> Duration,
    ) {
        let mut samples = Vec::new();
        self.criterion.bench_function(name, |bencher| {
            bencher.iter_custom(|iterations| {
                let (base, work) = (base(iterations), work(iterations));
                samples.push([base, work].map(|time| time.as_nanos() as f64 / iterations as f64));
                work
            });
        });
        // The first samples are criterion's warm-up, and too short to mean much.
        let samples = &samples[samples.len().saturating_sub(SAMPLES)..];
        let [base, work] = [0, 1].map(|side| median(samples.iter().map(|sample| sample[side])));
        let ratio = median(samples.iter().map(|[base, work]| work / base));
        if !samples.is_empty() {
            self.table += &format!("| {name} | {work:.2} | {base:.2} | {ratio:.2} | {target} |\n");
        }
    }

    fn against_floor(&mut self, name: &str, target: &str, scopes: u64, work: impl Fn() + Copy) {
        self.compare(
            name,
            target,
            |n| time(n, floor),
            |n| time(n.div_ceil(scopes), work),
        );
    }

    /// The work runs on a new thread, once that has settled into sampling.
    fn against_floor_when_hot(&mut self, name: &str, scopes: u64, work: impl Fn() + Copy + Sync) {
        let when_hot = |n: u64| {
            time(2_000_000 / scopes, work);
            time(n.div_ceil(scopes), work)
        };
        self.compare(
            name,
            "0.10",
            |n| time(n, floor),
            |n| on_threads(1, || when_hot(n))[0],
        );
    }
}

const SAMPLES: usize = 40;

#[inline(always)]
fn flat() {
    let _guard = scope!("flat");
}

#[inline(always)]
fn lite_scope() {
    let _guard = timevar_lite::scope!("lite");
}

#[inline(always)]
fn eight_deep() {
    macro_rules! nest {
        ($($name:literal)*) => { $(let _guard = scope!($name);)* };
    }
    nest!("1" "2" "3" "4" "5" "6" "7" "8");
}

/// The mean over all cores of the time in bursts, with pauses between them that are not counted.
fn in_bursts(iterations: u64, scopes: u64, work: impl Fn() + Copy + Sync) -> Duration {
    let bursts = iterations.div_ceil(BURST).min(200);
    let burst = |_| {
        std::thread::sleep(Duration::from_micros(500));
        time(BURST / scopes, work).as_secs_f64()
    };
    let typical = median(on_threads(cores(), || median((0..bursts).map(burst))));
    Duration::from_secs_f64(typical * iterations as f64 / BURST as f64)
}

fn whole_process(iterations: u64, work: impl Fn() + Copy + Sync) -> Duration {
    let start = process_cpu();
    on_threads(cores(), || time(iterations, work));
    (process_cpu() - start) / cores() as u32
}

#[inline(always)]
fn padded_floor<const NO_OPS: usize>() {
    for _ in 0..2 {
        black_box(counter());
        // SAFETY: these instructions do nothing.
        unsafe {
            std::arch::asm!(".rept {}", "nop", ".endr", const NO_OPS, options(nomem, nostack))
        };
    }
}

const TREE_CALLS: u64 = 1000;

/// How many open phases to close, and then the one to open.
type Step = (usize, Phase);

/// The same shape whatever the number of phases, up to 24 deep.
fn irregular_tree(phases: u64) -> Vec<Step> {
    let (mut random, mut depth) = (fastrand::Rng::with_seed(1), 0);
    let step = |call| {
        let closes = if depth == 24 {
            12
        } else {
            random.usize(..=depth.min(2))
        };
        depth = depth + 1 - closes;
        (closes, Phase::new(&format!("pass {}", call % phases)))
    };
    (0..TREE_CALLS).map(step).collect()
}

fn walk(tree: &[Step]) {
    let mut open = Vec::with_capacity(32);
    for &(closes, phase) in tree {
        (0..closes)
            .filter_map(|_| open.pop())
            .for_each(timevar::pop);
        open.push(timevar::push(phase));
    }
    open.into_iter().rev().for_each(timevar::pop);
}

fn instant_and_atomic() {
    static TOTAL_NS: AtomicU64 = AtomicU64::new(0);
    let start = Instant::now();
    // Relaxed: it is only a sum.
    TOTAL_NS.fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
}

/// Charges the top of a stack at each push and pop, with a reading that has user and system time.
#[cfg(unix)]
#[derive(Default)]
struct UsageStack {
    open: Vec<usize>,
    totals: [[i64; 2]; 2],
    last: [i64; 2],
}

#[cfg(unix)]
impl UsageStack {
    fn charge(&mut self) {
        // SAFETY: `rusage` is plain integers, which the call overwrites.
        let usage = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            libc::getrusage(libc::RUSAGE_SELF, &mut usage);
            usage
        };
        let now = [usage.ru_utime, usage.ru_stime]
            .map(|time| time.tv_sec * 1_000_000 + time.tv_usec as libc::time_t);
        let total = &mut self.totals[self.open.last().copied().unwrap_or(0)];
        *total = [0, 1].map(|kind| total[kind] + now[kind] - self.last[kind]);
        self.last = now;
    }

    fn scope(&mut self) {
        self.charge();
        self.open.push(1);
        self.charge();
        black_box(&mut *self).open.pop();
    }
}

fn main() {
    let criterion = Criterion::default()
        .sample_size(SAMPLES)
        .warm_up_time(Duration::from_millis(300));
    let criterion = criterion
        .measurement_time(Duration::from_secs(1))
        .configure_from_args();
    let mut bench = Bench {
        criterion,
        table: String::new(),
    };
    let empty_loop = |n| time(n, || black_box(()));
    bench.compare(
        "recording off, against an empty loop",
        "+1 ns",
        empty_loop,
        |n| {
            time(n, || {
                flat();
                black_box(());
            })
        },
    );

    // What a processor can hide beside a read of its counter, which bounds all that follows.
    bench.against_floor(
        "the floor, with 16 no-ops at each read",
        "",
        1,
        padded_floor::<16>,
    );
    bench.against_floor(
        "the floor, with 48 no-ops at each read",
        "",
        1,
        padded_floor::<48>,
    );

    timevar::Builder::new().hot(timevar::HotMode::Time).init();
    bench.against_floor("flat, with a core to spare", "1.10", 1, flat);
    bench.against_floor("8 deep, with a core to spare", "1.10", 8, eight_deep);
    let (direct, lite) = (|n| time(n, flat), |n| time(n, lite_scope));
    bench.compare("a lite scope, against a direct one", "1.10", direct, lite);
    let phase = Phase::new("named at run time");
    bench.against_floor("push and pop", "", 1, || {
        timevar::pop(timevar::push(black_box(phase)))
    });
    let floor_bursts = |n| in_bursts(n, 1, floor);
    bench.compare("flat, in bursts on every core", "1.15", floor_bursts, |n| {
        in_bursts(n, 1, flat)
    });
    bench.compare(
        "8 deep, in bursts on every core",
        "1.15",
        floor_bursts,
        |n| in_bursts(n, 8, eight_deep),
    );
    bench.compare(
        "every core flat out, process CPU",
        "1.5",
        |n| whole_process(n, floor),
        |n| whole_process(n, flat),
    );
    let (tree, one) = (irregular_tree(1000), irregular_tree(1));
    let walks = |tree: &[Step], scopes: u64| time(scopes.div_ceil(TREE_CALLS), || walk(tree));
    bench.compare(
        "1,000 phases in a deep tree, against one",
        "1.3",
        |n| walks(&one, n),
        |n| walks(&tree, n),
    );
    let laps = |n| {
        let mut laps = Laps::new();
        time(n, || laps.end(phase))
    };
    bench.compare("a lap", "0.65", |n| time(n, floor), laps);
    Group::new("masked").set_enabled(false);
    bench.against_floor("a masked group", "1.5 ns", 1, || {
        let _guard = scope!(group: "masked", "scope");
        black_box(());
    });
    let timer = Timer::new();
    bench.against_floor("a `Timer`'s scope", "", 1, || drop(timer.enter(phase)));
    bench.against_floor("a span", "2.05", 1, || drop(phase.span()));
    bench.against_floor("an empty unit", "4", 1, || drop(Unit::new(phase, "method")));
    let mut fiber = timevar::Fiber::new();
    fiber.resume();
    let open = [(); 4].map(|()| timevar::push(phase));
    let switch = |n| {
        time(n, || {
            fiber.suspend();
            fiber.resume();
        })
    };
    let name = "suspending and resuming four phases";
    bench.compare(name, "", |n| time(n, floor), switch);
    open.into_iter().rev().for_each(timevar::pop);
    drop(fiber);
    bench.against_floor("a counter", "", 1, || Counter::new(phase).add(1));
    bench.against_floor("`count_bytes`", "", 1, || timevar::count_bytes(16));
    bench.against_floor("`Instant` and a shared atomic", "", 1, instant_and_atomic);
    #[cfg(unix)]
    {
        let stack = std::cell::RefCell::new(UsageStack::default());
        bench.against_floor("a `getrusage` stack", "", 1, || stack.borrow_mut().scope());
    }
    // A thread keeps the settings that it began with.
    timevar::Builder::new().hot(timevar::HotMode::Auto).init();
    bench.against_floor_when_hot("a hot scope", 1, flat);
    bench.against_floor_when_hot("a hot lite scope", 1, lite_scope);
    bench.against_floor_when_hot("hot scopes 8 deep", 8, eight_deep);
    bench.compare(
        "a hot scope on every core, process CPU",
        "0.2",
        |n| whole_process(n, floor),
        // Longer, so that starting the threads counts for no more than it does in the floor.
        |n| whole_process(8 * n, flat) / 8,
    );
    timevar::Builder::new().clock(timevar::ClockMode::Os).init();
    bench.against_floor("flat, on the OS clock", "", 1, flat);
    println!(
        "\n| Work | ns | Floor, ns | Ratio | Target |\n|---|---|---|---|---|\n{}",
        bench.table
    );
}
