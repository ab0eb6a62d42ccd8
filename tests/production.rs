//! Intervals, cursors and the flight recorder.

mod common;
#[path = "common/day.rs"]
mod day;

use common::*;
use std::path::Path;
use std::time::{Duration, Instant};
use timevar::{Cursor, Profile, Unit, scope};

fn eventually<T>(mut look: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        match look() {
            Some(found) => return found,
            None => assert!(start.elapsed() < Duration::from_secs(60)),
        }
        std::thread::sleep(Duration::from_millis(10));
    }
}

fn files(folder: &Path, ending: &str) -> Vec<String> {
    let paths = std::fs::read_dir(folder)
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path());
    paths
        .filter(|path| path.to_str().unwrap().ends_with(ending))
        .filter_map(|path| std::fs::read_to_string(path).ok())
        .collect()
}

fn names(trace: &str) -> Vec<String> {
    let trace: serde_json::Value = serde_json::from_str(trace).unwrap();
    let slices = trace["traceEvents"]
        .as_array()
        .unwrap()
        .iter()
        .filter(|event| event["ph"] != "M");
    slices
        .map(|event| event["name"].as_str().unwrap().into())
        .collect()
}

#[test]
fn a_killed_process_leaves_its_last_interval_even_if_the_folder_vanished() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("out");
    let mut command = child(
        &[
            ("TIMEVAR_OUT", out.to_str().unwrap()),
            ("TIMEVAR_INTERVAL", "20ms"),
        ],
        || {
            drop(Unit::new("compile", "slow one"));
            let _guard = scope!("hang");
            std::thread::sleep(Duration::from_secs(100));
        },
    );
    let mut process = command
        .stdout(std::process::Stdio::null())
        .stderr(std::process::Stdio::null())
        .spawn()
        .unwrap();
    let hung = || {
        Profile::from_json(files(&out, ".json").first()?)
            .unwrap()
            .phase("hang")
    };
    let earlier = eventually(hung).self_time().wall();
    eventually(|| std::fs::remove_dir_all(&out).ok());
    eventually(|| {
        hung().filter(|hang| hang.self_time().wall() > earlier + Duration::from_millis(100))
    });
    process.kill().and(process.wait()).unwrap();
    let [file] = files(&out, ".json").try_into().unwrap();
    let profile = Profile::from_json(&file).unwrap();
    let (run, unit) = (&profile.runs()[0], profile.slowest_units()[0]);
    assert_eq!(
        (run.is_finished(), run.interval(), unit.name()),
        (false, Some(Duration::from_millis(20)), "slow one")
    );
    assert!(unit.start().elapsed().unwrap() < Duration::from_secs(100));
    assert_eq!(
        run.threads()
            .flat_map(|thread| thread.open_phases())
            .next()
            .unwrap()
            .0,
        "hang"
    );
}

#[cfg(all(target_os = "linux", not(feature = "posix")))]
#[test]
fn natively_threads_that_waited_for_a_core_say_so_after_they_have_ended() {
    isolated(&[], || {
        timevar::init();
        let core = core_affinity::get_core_ids().unwrap()[0];
        let work = move || {
            assert!(core_affinity::set_for_current(core));
            let _guard = scope!("spin");
            while thread_cpu() < Duration::from_millis(100) {}
            let figures = std::fs::read_to_string("/proc/thread-self/schedstat").ok()?;
            Some(Duration::from_nanos(
                figures.split(' ').nth(1)?.parse().ok()?,
            ))
        };
        let threads = [(); 3].map(|()| std::thread::spawn(work));
        let kernels: Option<Duration> = threads.map(|it| it.join().unwrap()).into_iter().sum();
        let profile = timevar::snapshot();
        let ours = profile.runs()[0].threads().next().unwrap().run_queue();
        let Some(kernels) = kernels else {
            return assert_eq!(ours, None);
        };
        // The threads may wait once more between their own readings and ours.
        assert!((kernels..kernels * 2).contains(&ours.unwrap()), "{profile}");
        assert!(profile.to_string().contains("no core free"), "{profile}");
    });
}

#[test]
fn cursors_keep_their_own_intervals_and_slowest_units() {
    isolated(&[], || {
        timevar::init();
        let compile = |name, ms| drop((Unit::new("method", name), spin(Duration::from_millis(ms))));
        let slowest = |profile: Profile| {
            Vec::from_iter(
                profile
                    .slowest_units()
                    .iter()
                    .map(|unit| unit.name().to_owned()),
            )
        };
        compile("before both", 1);
        let (mut often, mut seldom) = (Cursor::new(), Cursor::new());
        compile("first", 300);
        assert_eq!(slowest(often.advance()), ["first"]);
        compile("second", 0);
        let interval = often.advance();
        assert!(
            interval.phase("method").unwrap().percentile(99.0).unwrap()
                < Duration::from_millis(280)
        );
        assert_eq!(slowest(interval), ["second"]);
        assert_eq!(slowest(seldom.advance()), ["first", "second"]);
    });
}

#[test]
fn a_slow_unit_a_request_and_the_exit_each_leave_a_trace() {
    let folder = tempfile::tempdir().unwrap();
    isolated(
        &[
            ("TIMEVAR_OUT", folder.path().to_str().unwrap()),
            ("TIMEVAR_TRACE_OVER", "compile=200ms"),
        ],
        || {
            let (out, _guard) = (
                std::path::PathBuf::from(std::env::var("TIMEVAR_OUT").unwrap()),
                scope!("serve"),
            );
            for name in ["slow \"one\"", "slow two"] {
                let _unit = Unit::new("compile", name);
                drop((
                    scope!("inline"),
                    timevar::Phase::new("beside").span(),
                    std::thread::sleep(Duration::from_millis(250)),
                ));
            }
            let slices = names(&eventually(|| files(&out, "slow-0.trace.json").pop()));
            assert!(
                ["serve", "slow \"one\" (compile)", "inline", "beside"]
                    .iter()
                    .all(|name| slices.contains(&name.to_string())),
                "{slices:?}"
            );
            std::fs::write(out.join(".dump-request"), "1").unwrap();
            eventually(|| files(&out, "dump.trace.json").pop());
        },
    );
    assert_eq!(
        [".trace.json", "exit.trace.json"].map(|ending| files(folder.path(), ending).len()),
        [3, 1]
    );
}

#[test]
fn a_call_that_hangs_and_a_far_worse_stall_each_leave_a_trace() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().to_str().unwrap();
    let triggers = "request=50ms,stuck=50ms";
    isolated(
        &[("TIMEVAR_OUT", out), ("TIMEVAR_TRACE_OVER", triggers)],
        || {
            let out = std::path::PathBuf::from(std::env::var("TIMEVAR_OUT").unwrap());
            let trace =
                |number| eventually(|| files(&out, &format!("slow-{number}.trace.json")).pop());
            let request = |name, length| {
                let (_unit, start) = (Unit::new("request", name), Instant::now());
                std::thread::sleep(length);
                start.elapsed()
            };
            let small = request("small stall", Duration::from_millis(60));
            assert!(trace(0).contains("small stall"));
            request("large stall", 4 * small);
            assert!(trace(1).contains("large stall"));
            let _guard = scope!("stuck");
            assert!(trace(2).contains("stuck is still open after"));
        },
    );
}

#[test]
fn the_builders_trigger_traces_only_its_own_phase() {
    isolated(&[], || {
        let folder = tempfile::tempdir().unwrap();
        timevar::Builder::new()
            .out(folder.path())
            .trace_over("watched", Duration::from_millis(20))
            .init();
        for name in ["ignored", "watched"] {
            drop((scope!(name), std::thread::sleep(Duration::from_millis(300))));
        }
        let first = eventually(|| files(folder.path(), "slow-0.trace.json").pop());
        let reasons = ["watched took", "watched is still open after"];
        assert!(reasons.iter().any(|it| first.contains(it)), "{first}");
    });
}

#[test]
fn the_recorder_keeps_the_latest_calls_within_its_budget() {
    isolated(&[], || {
        let file = tempfile::NamedTempFile::new().unwrap().into_temp_path();
        assert!(
            timevar::save_trace(&file)
                .unwrap_err()
                .to_string()
                .ends_with("the flight recorder is off")
        );
        timevar::Builder::new().trace_bytes(72_000).init();
        for name in ["old", "new"] {
            for _ in 0..5000 {
                drop((scope!(name), spin(Duration::from_micros(2))));
            }
        }
        timevar::save_trace(&file).unwrap();
        assert_eq!(
            names(&std::fs::read_to_string(&file).unwrap()),
            ["new"; 3000]
        );
    });
}

#[test]
fn the_history_of_a_day_of_a_hundred_phases_fits_in_ten_megabytes() {
    use timevar_profile::history::{DEFAULT_BYTES, History, HistoryWriter};
    let folder = tempfile::tempdir().unwrap();
    let (path, mut writer) = (folder.path().join("a.history"), HistoryWriter::default());
    day::simulate(2, Duration::from_secs(120), |run| {
        (writer.add(&path, run, run.slowest_by_kind.clone(), DEFAULT_BYTES)).unwrap();
        assert!(path.metadata().unwrap().len() < 10_000_000);
    });
    let history = History::load(&path).unwrap();
    let (times, hour) = (history.times(), 3_600_000_000_000);
    assert_eq!(times[times.len() - 1] - times[0], 24 * hour);
    assert!(times.windows(2).all(|pair| pair[1] - pair[0] <= hour));
    let first_hour = history.window(0..1).unwrap().profile();
    assert_eq!(first_hour.units()[0].phases().len(), 99);
    assert!(
        first_hour
            .phase("phase 99")
            .unwrap()
            .percentile(99.0)
            .is_some()
    );
}
