//! The variables and the builder.

mod common;

use common::*;
use timevar::{Builder, Group, View, scope};

/// Only Linux lists a process's threads.
fn assert_aggregators(count: usize) {
    if cfg!(target_os = "linux") {
        assert_eq!(aggregators().len(), count);
    }
}

#[test]
fn recording_is_off_and_starts_no_thread_until_asked() {
    let stderr = isolated(&[], || {
        let never_evaluated = || -> String { unreachable!() };
        drop(scope!(never_evaluated()));
        drop(scope!("early"));
        assert!(timevar::snapshot().runs().is_empty());
        assert_aggregators(0);
        for _ in 0..3 {
            timevar::init();
        }
        drop(scope!("late"));
        assert_eq!(
            ["early", "late"].map(|name| count(&timevar::snapshot(), name)),
            [0, 1]
        );
        assert_aggregators(1);
    });
    assert_eq!(stderr, "");
}

#[test]
fn the_report_variable_alone_starts_recording() {
    for (view, heading) in [
        ("1", "\nphase "),
        ("flat", "\nphase "),
        ("threads", "\nthread "),
    ] {
        let stderr = isolated(&[("TIMEVAR_REPORT", view)], || drop(scope!("parse")));
        assert!(
            stderr.contains(heading) && stderr.contains("\nparse "),
            "{stderr}"
        );
    }
}

#[test]
fn each_process_stores_a_labelled_profile_of_its_own() {
    let folder = tempfile::tempdir().unwrap();
    let out = folder.path().join("made/on demand");
    for _ in 0..3 {
        isolated(
            &[
                ("TIMEVAR_OUT", out.to_str().unwrap()),
                ("TIMEVAR_LABELS", "commit=abc,tier=canary"),
            ],
            || {
                drop(scope!("parse"));
                timevar::flush();
                drop(scope!("parse"));
            },
        );
    }
    let profiles = stored(&out);
    assert_eq!(
        Vec::from_iter(profiles.iter().map(|profile| count(profile, "parse"))),
        [2, 2, 2]
    );
    assert_eq!(profiles[0].runs()[0].labels()["tier"], "canary");
}

#[test]
fn a_relative_folder_stays_where_it_was_at_the_start() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = child(&[("TIMEVAR_OUT", "out")], || {
        std::fs::create_dir("elsewhere").unwrap();
        std::env::set_current_dir("elsewhere").unwrap();
    });
    assert!(
        command
            .current_dir(&folder)
            .output()
            .unwrap()
            .status
            .success()
    );
    assert_eq!(stored(folder.path().join("out")).len(), 1);
}

#[test]
fn off_wins_over_everything() {
    let stderr = isolated(&[("TIMEVAR", "off"), ("TIMEVAR_REPORT", "1")], || {
        Builder::new().report(View::Tree).init();
        drop(scope!("parse"));
        assert!(timevar::snapshot().runs().is_empty());
        assert_aggregators(0);
    });
    assert_eq!(stderr, "");
}

#[test]
fn groups_are_selected_in_any_case_and_an_unknown_one_warns() {
    let stderr = isolated(&[("TIMEVAR_GROUPS", "JIT; tyop")], || {
        timevar::init();
        drop((
            scope!(group: "jit", "compile"),
            scope!(group: "gc", "mark"),
            scope!("other"),
        ));
        assert_eq!(
            ["compile", "mark", "other"].map(|name| count(&timevar::snapshot(), name)),
            [1, 0, 0]
        );
    });
    assert_eq!(
        stderr,
        "timevar: TIMEVAR_GROUPS names groups that no phase belongs to: tyop\n"
    );
}

#[test]
fn switching_a_group_while_its_phases_are_open_keeps_the_stack_balanced() {
    isolated(&[], || {
        let before_start = scope!("before start");
        timevar::init();
        let recorded = scope!(group: "gc", "mark");
        Group::new("gc").set_enabled(false);
        let masked = scope!(group: "gc", "sweep");
        Group::new("gc").set_enabled(true);
        drop((masked, recorded, before_start));
        drop(scope!("after"));
        let profile = timevar::snapshot();
        assert_eq!(
            Vec::from_iter(
                profile
                    .paths()
                    .iter()
                    .map(|path| (path.name(), path.depth()))
            ),
            [("mark", 0), ("after", 0)]
        );
        assert!(!profile.to_string().contains("Misuse"));
    });
}

#[test]
fn a_bad_value_gets_one_warning_and_the_program_runs_on() {
    let stderr = isolated(&[("TIMEVAR_REPORT", "ple\x1base")], || {
        timevar::init();
        Builder::new().budget_percent(f64::NAN).init();
        drop(scope!("parse"));
        assert_eq!(count(&timevar::snapshot(), "parse"), 1);
    });
    let expected = [
        "timevar: ignoring TIMEVAR_REPORT=ple\\u{1b}ase: expected 1, 0, tree, flat, threads or units",
        "timevar: ignoring Builder::budget_percent: expected a percentage from 0.1 to 100",
    ];
    assert_eq!(Vec::from_iter(stderr.lines()), expected);
}

#[test]
fn the_builder_applies_after_a_variable_started_recording_and_yields_to_variables() {
    let stderr = isolated(
        &[("TIMEVAR_REPORT", "1"), ("TIMEVAR_LABELS", "a=variable")],
        || {
            Builder::new()
                .label("a", "code")
                .label("b", "code")
                .cpu(timevar::CpuMode::WallOnly)
                .init();
            drop(scope!("parse"));
        },
    );
    assert!(
        stderr.contains(" a=variable b=code, 1 thread")
            && stderr.contains("- marks what was not measured"),
        "{stderr}"
    );
}

#[cfg(target_os = "linux")]
#[test]
fn the_aggregator_is_pinned_on_request() {
    isolated(&[], || {
        let allowed = status("/proc/self".as_ref(), "Cpus_allowed_list");
        let core = allowed.rsplit(['-', ',']).next().unwrap();
        Builder::new().pin(core.parse().unwrap()).init();
        assert_eq!(status(&aggregators()[0], "Cpus_allowed_list"), core);
        assert_eq!(
            status("/proc/thread-self".as_ref(), "Cpus_allowed_list"),
            allowed
        );
    });
}

#[cfg(target_os = "linux")]
#[test]
fn a_profile_that_a_pinned_aggregator_stores_counts_all_cores() {
    isolated(&[], || {
        let cores = core_affinity::get_core_ids().unwrap();
        let folder = tempfile::tempdir().unwrap();
        Builder::new().pin(cores[0].id).out(folder.path()).init();
        let start = std::time::Instant::now();
        while std::fs::read_dir(&folder).unwrap().count() == 0 {
            assert!(start.elapsed().as_secs() < 50);
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        let text = timevar::snapshot().to_json();
        let profile: serde_json::Value = serde_json::from_str(&text).unwrap();
        assert_eq!(profile["runs"][0]["cores"], cores.len());
        Builder::new().init();
    });
}

#[cfg(all(target_os = "linux", not(feature = "posix")))]
#[test]
fn a_mistyped_variable_is_named_even_if_recording_never_starts() {
    let stderr = isolated(&[("TIMEVAR_REPROT", "1")], || {
        drop(timevar::scope!("parse"))
    });
    assert_eq!(
        stderr,
        "timevar: ignoring TIMEVAR_REPROT: there is no such setting. The nearest is TIMEVAR_REPORT\n"
    );
}

#[test]
fn a_program_without_the_sampler_is_told_which_line_to_add() {
    let said = isolated(&[("TIMEVAR_STACKS", "on")], timevar::init);
    assert!(said.contains("`use timevar_stacks as _;`"), "{said}");
}
