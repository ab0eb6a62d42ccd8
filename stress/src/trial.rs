//! One run of a scenario: its sizes, and the checks that scenarios share.

use std::process::Command;
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};
use timevar::Profile;

/// How far timevar's wall time may be from the kernel's, as a fraction.
pub const MAX_DRIFT: f64 = 0.002;

/// A moment before this process recorded anything. `main` sets it.
pub static PROCESS_START: LazyLock<Instant> = LazyLock::new(Instant::now);

pub struct Trial {
    pub name: &'static str,
    /// Empty, unless this process was started by the scenario itself.
    pub part: String,
    pub long: bool,
    pub duration: Duration,
    pub seed: u64,
    pub sanitized: bool,
    /// Hot paths are sampled.
    pub hot: bool,
}

impl Trial {
    pub fn size(&self, quick: u64, long: u64) -> u64 {
        if self.long { long } else { quick }
    }

    /// A command that runs this scenario again, for one of its parts.
    pub fn part(&self, part: &str) -> Command {
        let mut command = Command::new(std::env::current_exe().expect("the runner has a path"));
        command.args([self.name, "--part", part, "--seed", &self.seed.to_string()]);
        command.args(["--seconds", &self.duration.as_secs_f64().to_string()]);
        command
            .args(self.long.then_some("--long"))
            .args(self.sanitized.then_some("--sanitized"));
        if self.hot {
            // Nothing is sampled on the OS clock.
            let variables = [("TIMEVAR_HOT", "sample"), ("TIMEVAR_CLOCK", "counter")];
            command.arg("--hot").envs(variables);
        } else {
            // Tight loops would soon be sampled by default, and leave the rings idle.
            command.env("TIMEVAR_HOT", "time");
        }
        command
    }

    /// Checks that calls of `inner` went untimed if hot paths are sampled, and only then.
    pub fn assert_mode(&self, profile: &Profile) {
        let untimed = profile.phase("inner").map_or(0, |it| it.untimed_calls());
        assert_eq!(untimed > 0, self.hot, "{profile}");
    }

    pub fn random(&self) -> fastrand::Rng {
        fastrand::Rng::with_seed(self.seed)
    }

    /// Calls `step` until the trial's time is up, and says how often.
    pub fn repeat(&self, mut step: impl FnMut()) -> usize {
        let start = Instant::now();
        let mut steps = 0;
        while steps == 0 || start.elapsed() < self.duration {
            step();
            steps += 1;
        }
        steps
    }

    /// Checks that `work` leaves resident memory within `allowed_kib` of what it was.
    pub fn growth(&self, allowed_kib: i64, work: impl FnOnce()) -> String {
        let before = resident_kib();
        work();
        let growth = resident_kib() - before;
        assert!(
            self.sanitized || growth <= allowed_kib,
            "memory grew by {growth} KiB"
        );
        format!("memory {growth:+} KiB")
    }
}

fn resident_kib() -> i64 {
    let status = std::fs::read_to_string("/proc/self/status").expect("Linux");
    let resident = status.lines().find_map(|line| {
        line.strip_prefix("RssAnon:")?
            .trim()
            .strip_suffix(" kB")?
            .parse()
            .ok()
    });
    resident.expect("a resident size")
}

/// What the threads of `under_load` did between them, counted without timevar.
#[derive(Default)]
pub struct Load {
    pub steps: u64,
    /// Each thread's wall time from the end of its first step to the end of its last.
    wall: Duration,
}

impl Load {
    /// For a load whose every step records: checks that none of its threads' time is missing.
    pub fn assert_all_in(&self, profile: &Profile) {
        assert!(
            profile.total_time().wall() >= self.wall.mul_f64(1.0 - MAX_DRIFT),
            "the threads ran for {:?}\n{profile}",
            self.wall
        );
    }
}

/// Calls `step` over and over on `threads` threads while `main` runs.
pub fn under_load(threads: usize, step: impl Fn() + Sync, main: impl FnOnce()) -> Load {
    let (stop, start) = (AtomicBool::new(false), std::sync::Barrier::new(threads + 1));
    let load = || {
        start.wait();
        step();
        let (mut steps, began) = (1, Instant::now());
        // Relaxed, here and below: the flag guards no data.
        while !stop.load(Relaxed) {
            step();
            steps += 1;
        }
        (steps, began.elapsed())
    };
    std::thread::scope(|pool| {
        let threads = Vec::from_iter((0..threads).map(|_| pool.spawn(load)));
        start.wait();
        let outcome = std::panic::catch_unwind(std::panic::AssertUnwindSafe(main));
        stop.store(true, Relaxed);
        outcome.unwrap_or_else(|panic| std::panic::resume_unwind(panic));
        let mut all = Load::default();
        for thread in threads {
            let (steps, wall) = thread.join().expect("the load does not panic");
            all.steps += steps;
            all.wall += wall;
        }
        all
    })
}

pub fn spin(length: Duration) {
    let start = Instant::now();
    while start.elapsed() < length {}
}

pub fn count(profile: &Profile, name: &str) -> u64 {
    profile.phase(name).map_or(0, |phase| phase.count())
}

fn process_cpu() -> Duration {
    let mut time = libc::timespec::default();
    // SAFETY: `time` is writable.
    let status = unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    assert_eq!(status, 0);
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

/// By the kernel's clocks, no thread is older than the process, and the threads together have used no
/// more CPU time than the process has.
fn assert_no_time_is_invented(profile: &Profile) {
    // The kernel's sum for a process lags by up to a tick for each thread that is running.
    const TICK: Duration = Duration::from_millis(10);
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let (age, cpu) = (PROCESS_START.elapsed(), process_cpu());
    for threads in profile.runs()[0].threads() {
        let most = age.mul_f64(threads.count() as f64 * (1.0 + MAX_DRIFT));
        assert!(
            threads.profile().total_time().wall() <= most,
            "the process is {age:?} old\n{profile}"
        );
    }
    // Waiting that timevar could not place in a phase counts as CPU time, and it says how much.
    let unplaced = Duration::from_nanos(profile.health().unplaced_wait_ns);
    let most = cpu.mul_f64(1.0 + MAX_DRIFT) + TICK * cores as u32 + unplaced;
    assert!(
        profile.total_time().cpu() <= Some(most),
        "the process has used {cpu:?}, and {unplaced:?} is unplaced\n{profile}"
    );
}

/// A snapshot in which nothing was misused or left out, and whose times the kernel's clocks allow.
pub fn sound_snapshot() -> Profile {
    let profile = timevar::snapshot();
    assert_no_time_is_invented(&profile);
    assert!(
        profile
            .phases()
            .iter()
            .all(|phase| phase.left_open() + phase.not_open() == 0),
        "{profile}"
    );
    assert!(
        profile.runs()[0]
            .notes()
            .iter()
            .all(|note| !note.starts_with("Incomplete")),
        "{profile}"
    );
    profile
}
