//! The parts of the public interface that need real threads, or the compiler.

mod common;

use common::*;
use std::sync::mpsc;
use std::task::{Context, Poll, Waker};
use std::time::{Duration, Instant};
use timevar::{Timer, Unit, scope, timed};

timevar::phases! {
    enum Pass {
        Import = "import";
        Emit = "emit", group = "backend";
    }
}

#[timed]
fn r#loop<T: Copy>(depth: u32, value: T) -> Result<T, ()> {
    #![allow(clippy::needless_return)]
    return if depth == 0 {
        Ok(value)
    } else {
        r#loop(depth - 1, value)
    };
}

struct Lexer;

impl Lexer {
    #[timed(group: "front", "lex")]
    fn next(&mut self) {}

    #[timed(Pass::Import)]
    async fn import(&self, polls: &mut u32) -> Result<u32, ()> {
        std::future::poll_fn(|_| {
            *polls += 1;
            if *polls == 3 {
                Poll::Ready(())
            } else {
                Poll::Pending
            }
        })
        .await;
        r#loop(0, *polls)
    }
}

#[test]
fn the_attribute_times_functions_methods_and_futures() {
    isolated(&[], || {
        timevar::init();
        assert_eq!(r#loop(2, 'x'), Ok('x'));
        Lexer.next();
        let (mut polls, mut context) = (0, Context::from_waker(Waker::noop()));
        let mut future = std::pin::pin!(Lexer.import(&mut polls));
        assert_eq!(
            [0; 3].map(|_| future.as_mut().poll(&mut context)),
            [Poll::Pending, Poll::Pending, Poll::Ready(Ok(3))]
        );
        let profile = timevar::snapshot();
        assert_eq!(
            ["loop", "lex", "import"].map(|name| count(&profile, name)),
            [4, 1, 1]
        );
        assert_eq!(
            (
                profile.phase("lex").unwrap().group(),
                profile.path(&["import", "loop"]).unwrap().count()
            ),
            ("front", 1)
        );
        assert_eq!(
            profile
                .table()
                .iter()
                .filter(|phase| phase.is_declared())
                .count(),
            Pass::ALL.len()
        );
        assert!(profile.phase(Pass::Emit.phase().name()).is_none());
    });
}

#[test]
fn timers_are_apart_from_one_another_and_outlive_their_threads() {
    struct Late(&'static Timer);
    impl Drop for Late {
        fn drop(&mut self) {
            drop(self.0.enter("late"));
        }
    }
    static TIMERS: std::sync::LazyLock<[Timer; 2]> = std::sync::LazyLock::new(Default::default);
    let (mut inside, mut outside) = (Duration::ZERO, Duration::ZERO);
    for _ in 0..50 {
        let work = || {
            thread_local!(static LATE: Late = Late(&TIMERS[0]));
            let before = Instant::now();
            let outer = LATE.with(|_| TIMERS[0].enter("first"));
            let began = Instant::now();
            for _ in 0..2000 {
                drop(TIMERS[1].enter("second"));
            }
            let inside = began.elapsed();
            drop(outer);
            (inside, before.elapsed())
        };
        for thread in [(); 4].map(|()| std::thread::spawn(work)) {
            let lengths = thread.join().unwrap();
            inside += lengths.0;
            outside += lengths.1;
        }
    }
    let [first, second] = TIMERS.each_ref().map(Timer::snapshot);
    assert_eq!(
        [
            count(&first, "first"),
            count(&first, "second"),
            count(&second, "second")
        ],
        [200, 0, 400_000]
    );
    assert_eq!(count(&first, "late") + first.health().skipped, 200);
    // The counter and the kernel's clock may differ a little in rate.
    let bounds = inside.mul_f64(0.99)..outside.mul_f64(1.01);
    let around_the_loops = first.phase("first").unwrap().total_time().wall();
    assert!(bounds.contains(&around_the_loops), "{bounds:?}\n{first}");
    assert!(
        second.total_time().wall() < inside.mul_f64(1.01),
        "{second}"
    );
    // A timer does not count the time between its calls.
    assert_eq!(second.unattributed().self_time().wall(), Duration::ZERO);
    assert!(timevar::snapshot().runs().is_empty());
}

#[test]
fn a_census_has_every_unit_by_name_and_by_time() {
    isolated(&[("TIMEVAR_CENSUS", "on")], || {
        timevar::init();
        for index in 0..600 {
            drop(Unit::new("method", &format!("m{}", index % 200)));
        }
        let profile = timevar::snapshot();
        let census = profile.runs()[0].census().unwrap();
        let names = || census.names.iter().map(|(.., totals)| totals);
        assert_eq!(Vec::from_iter(names().map(|it| it.count)), [3; 200]);
        let busy = Duration::from_nanos(census.busy.slots().map(|(_, ns)| ns).sum());
        assert_eq!(busy, names().map(|it| it.time.wall()).sum());
        assert!(
            census
                .busy
                .slots()
                .all(|(slot, _)| slot.end > census.origin_ns)
        );
    });
}

#[test]
fn every_unit_reaches_the_sink_or_is_counted() {
    for aggregator in ["on", "off"] {
        isolated(
            &[
                ("TIMEVAR_AGGREGATOR", aggregator),
                ("TIMEVAR_UNITS", "999"),
                ("TIMEVAR_SLOWEST", "2"),
            ],
            || {
                let (sender, received) = mpsc::channel();
                timevar::on_units(move |units| sender.send(units.len() as u64).unwrap());
                for index in 0..100_000 {
                    let _unit = Unit::new("method", &format!("m{index}"));
                    drop(scope!(Pass::Import));
                }
                let profile = timevar::snapshot();
                let (delivered, dropped) = (
                    received.try_iter().sum::<u64>(),
                    profile.health().units_dropped,
                );
                assert_eq!(
                    (delivered + dropped, profile.units()[0].whole().count()),
                    (100_000, 100_000)
                );
                assert_eq!(
                    (
                        profile.selected_units()[0].whole().count(),
                        profile.slowest_units().len()
                    ),
                    (280, 2)
                );
                assert!(delivered >= 8192 && profile.phases().len() == 2);
            },
        );
    }
}

#[test]
fn natively_the_off_feature_leaves_nothing_of_timevar_in_a_program() {
    let folder = tempfile::tempdir().unwrap();
    let (root, target) = (
        env!("CARGO_MANIFEST_DIR"),
        std::path::Path::new(env!("CARGO_TARGET_TMPDIR")).join("off"),
    );
    let manifest = format!(
        "package = {{ name = 'user', edition = '2024' }}\nbin = [{{ name = 'user', path = 'main.rs' }}]\ndependencies.timevar = {{ path = {root:?}, features = ['off'] }}"
    );
    let program = "fn name() -> String { panic!() }\nfn main() { timevar::init(); let _a = timevar::scope!(name()); let _b = timevar::scope!(\"a phase's name\"); }";
    std::fs::write(folder.path().join("Cargo.toml"), manifest).unwrap();
    std::fs::write(folder.path().join("main.rs"), program).unwrap();
    std::fs::copy(
        format!("{root}/Cargo.lock"),
        folder.path().join("Cargo.lock"),
    )
    .unwrap();
    let mut cargo = std::process::Command::new(env!("CARGO"));
    let output = cargo
        .args(["run", "-q", "--release", "--offline", "--target-dir"])
        .arg(&target)
        .env("TIMEVAR_REPORT", "1")
        .current_dir(&folder)
        .output()
        .unwrap();
    assert_eq!(
        (output.status.code(), stderr(&output)),
        (Some(0), String::new())
    );
    let binary =
        String::from_utf8_lossy(&std::fs::read(target.join("release/user")).unwrap()).into_owned();
    assert!(!binary.contains("a phase's name") && !binary.contains("TIMEVAR_REPORT"));
}
