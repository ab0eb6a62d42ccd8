//! Scenarios that check times against the kernel's clocks while threads change cores, the CPU's counter
//! is faulty, or there are more busy threads than cores.

use crate::trial::{MAX_DRIFT, Trial, sound_snapshot, spin, under_load};
use std::time::{Duration, Instant};
use timevar::{Profile, scope};

/// The largest jump of the counter that timevar may fail to notice.
const MAX_STEP: Duration = Duration::from_micros(100);

/// Times `step`, over and over, by timevar and by the OS clock. Gives the error and the clock.
fn against_the_os_clock(trial: &Trial, mut step: impl FnMut()) -> (f64, String) {
    drop(scope!("first"));
    let (before, guard, inside) = (Instant::now(), scope!("all"), Instant::now());
    trial.repeat(|| {
        let _guard = scope!("step");
        step();
    });
    let least = inside.elapsed();
    drop(guard);
    let (most, profile) = (before.elapsed(), sound_snapshot());
    let (measured, run) = (
        profile.phase("all").expect("the phase").total_time().wall(),
        &profile.runs()[0],
    );
    let error = measured.abs_diff(measured.clamp(least, most));
    assert!(
        error <= most.mul_f64(MAX_DRIFT) + MAX_STEP,
        "{measured:?} for {least:?}\n{profile}"
    );
    assert_eq!(
        run.clock().name == "os",
        run.notes().iter().any(|note| note.starts_with("Fell back"))
    );
    (error.div_duration_f64(most), run.clock().name.clone())
}

/// A thread that changes core inside every phase.
pub fn migration(trial: &Trial) -> String {
    timevar::init();
    let (cores, mut random) = (
        core_affinity::get_core_ids().expect("cores"),
        trial.random(),
    );
    let (error, clock) = against_the_os_clock(trial, || {
        assert!(core_affinity::set_for_current(
            cores[random.usize(..cores.len())]
        ))
    });
    format!("{:.1} ppm off, on {clock}", error * 1e6)
}

/// A counter that jumps, restarts, drifts, changes rate or differs by core.
#[cfg(target_arch = "x86_64")]
pub fn counter(trial: &Trial) -> String {
    use super::false_counter::{self, FAULTS};
    if let Some(&(_, fault)) = FAULTS.iter().find(|fault| fault.0 == trial.part) {
        // The fault affects only this thread. An aggregator would read the true counter and notice the
        // difference, which would make the scenario too easy.
        timevar::Builder::new()
            .aggregator(false)
            .clock(timevar::ClockMode::Counter)
            .init();
        spin(Duration::from_millis(50));
        let (cores, start) = (
            core_affinity::get_core_ids().expect("cores"),
            Instant::now(),
        );
        let (mut cores, mut fault) = (cores.iter().cycle(), Some(fault));
        let (error, clock) = against_the_os_clock(trial, || {
            if let Some(fault) = fault.take_if(|_| start.elapsed() > trial.duration / 3) {
                false_counter::begin(fault);
            }
            core_affinity::set_for_current(*cores.next().expect("a core"));
            spin(Duration::from_micros(100));
        });
        return format!("{}: {:.0} ppm on {clock}", trial.part, error * 1e6);
    }
    if trial.sanitized {
        return "left out under a sanitizer".into();
    }
    FAULTS
        .map(|(name, _)| output_of(trial.part(name)))
        .join("; ")
}

#[cfg(not(target_arch = "x86_64"))]
pub fn counter(_: &Trial) -> String {
    "left out: only x86-64 lets a program trap its counter".into()
}

fn output_of(mut command: std::process::Command) -> String {
    let output = command
        .stderr(std::process::Stdio::inherit())
        .output()
        .expect("a process");
    assert!(output.status.success(), "{command:?}: {}", output.status);
    String::from_utf8_lossy(&output.stdout).trim().into()
}

/// Four busy threads to a core, by default and in the exact mode.
pub fn oversubscribed(trial: &Trial) -> String {
    const PHASES: [(&str, u64); 3] = [("short", 50), ("medium", 500), ("long", 2000)];
    if !trial.part.is_empty() {
        timevar::init();
        let steps = |steps: u64| (0..steps).for_each(|step| _ = std::hint::black_box(step));
        let timed = |_| {
            let start = Instant::now();
            steps(100_000);
            start.elapsed()
        };
        let per_us = 100_000_000
            / (0..20)
                .map(timed)
                .min()
                .unwrap_or_default()
                .as_nanos()
                .max(1) as u64;
        // A fixed amount of work, and uneven, so that rounds do not keep step with the scheduler.
        let work = |us: u64| steps(fastrand::u64(us * per_us..2 * us * per_us));
        // A round spends about equal time in each phase.
        let round = || {
            for (name, us) in PHASES {
                for _ in 0..2000 / us {
                    let _guard = scope!(name);
                    work(us);
                }
            }
        };
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        // The default mode estimates from a few readings, so it needs longer for chance to even out.
        let length = trial.duration * if trial.part == "sampled" { 9 } else { 3 };
        let load = under_load(4 * cores, round, || std::thread::sleep(length));
        let profile = sound_snapshot();
        load.assert_all_in(&profile);
        return profile.to_json();
    }
    let [sampled, exact] = ["sampled", "exact"].map(|mode| {
        let mut command = trial.part(mode);
        command.env("TIMEVAR_CPU", mode);
        let profile = Profile::from_json(&output_of(command)).expect("a profile");
        let times = PHASES.map(|(name, _)| profile.phase(name).expect("the phase").self_time());
        let cpu = times.map(|time| time.cpu().expect("CPU time"));
        let all_cpu: Duration = cpu.iter().sum();
        let all_wall: Duration = times.iter().map(|time| time.wall()).sum();
        let [short, medium, long] = cpu.map(|cpu| cpu.div_duration_f64(all_cpu));
        [short, medium, long, all_cpu.div_duration_f64(all_wall)].map(|share| 100.0 * share)
    });
    // Where pre-emptions fall differs from run to run, so the phases' wall times cannot be compared.
    // Their work is the same in both runs, so waiting that is misplaced shows in their CPU times.
    let summary = format!(
        "each phase's percent of CPU time, then CPU in percent of wall: {sampled:.1?} by default, {exact:.1?} exact"
    );
    let is_close = |at: usize, points: f64| (sampled[at] - exact[at]).abs() <= points;
    assert!(
        trial.sanitized || (0..3).all(|phase| is_close(phase, 3.0)) && is_close(3, 5.0),
        "{summary}"
    );
    summary
}
