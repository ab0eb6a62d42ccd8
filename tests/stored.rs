//! Profiles in files, and as text.

use timevar::{Profile, View};

const SAMPLE: &str = include_str!("samples/version-1.json");

fn sample() -> Profile {
    Profile::from_json(SAMPLE).unwrap()
}

fn error_for(text: &str) -> String {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let error = Profile::load(&file).unwrap_err().to_string();
    error
        .strip_prefix(&format!("{}: ", file.path().display()))
        .unwrap()
        .into()
}

#[test]
fn version_1_opens_whole() {
    let json = |text: &str| serde_json::from_str::<serde_json::Value>(text).unwrap();
    let every_section = include_str!("samples/version-1-every-section.json");
    let build = include_str!("samples/version-1-build.json");
    let jit = include_str!("samples/version-1-jit.json");
    for text in [SAMPLE, every_section, build, jit] {
        assert_eq!(
            json(&Profile::from_json(text).unwrap().to_json()),
            json(text)
        );
    }
    let profile = Profile::from_json(every_section).unwrap();
    assert_eq!(
        (
            profile.units()[0].size().unwrap().sum(),
            profile.slowest_units().len()
        ),
        (60, 3)
    );
    let phase = |name| profile.phase(name).unwrap();
    assert_eq!(
        (
            phase("early").counter().unwrap().sum(),
            phase("frame: app").count()
        ),
        (4, 2)
    );
    assert_eq!(phase("left open").left_open(), 1);
    let parts = profile.slowest_units()[0].phases();
    let calls = parts
        .iter()
        .find(|part| part.name() == "CLR API calls")
        .unwrap();
    assert_eq!(
        [calls.self_time(), calls.total_time()].map(|time| time.as_nanos()),
        [0, 1_967_348]
    );
}

#[test]
fn a_file_as_people_save_it_reads_the_same() {
    let value: serde_json::Value = serde_json::from_str(SAMPLE).unwrap();
    let pretty = serde_json::to_string_pretty(&value)
        .unwrap()
        .replace('\n', "\r\n");
    let reversed = format!(
        "{{\"version\": 1, \"runs\": {}, \"format\": {}}}",
        value["runs"], value["format"]
    );
    let around = format!("$ cat {{profile}}\n{{\"format\": \"other\"}}\n\n{SAMPLE}\n$ }}");
    for text in [
        format!("\u{feff}{pretty}"),
        reversed,
        around,
        SAMPLE.repeat(2),
    ] {
        assert_eq!(Profile::from_json(&text).unwrap(), sample());
    }
}

#[test]
fn a_bad_file_gets_an_error_with_its_name_and_the_cause() {
    let cases = [
        (String::new(), "not a timevar profile"),
        ("{\"traceEvents\": []}".into(), "not a timevar profile"),
        (
            SAMPLE[..SAMPLE.len() / 2].into(),
            "the profile is cut short",
        ),
        (
            "{\"format\":\"timevar-profile\",\"version\":9,\"runs\":{}}".into(),
            "the profile has format version 9",
        ),
        (
            SAMPLE.replacen("\"parent\":0", "\"parent\":999", 1),
            "the profile is damaged: a row comes before",
        ),
        (
            SAMPLE.replacen("\"phase\":0", "\"phase\":999", 1),
            "the profile is damaged: a row names a phase",
        ),
        (
            SAMPLE.replacen(
                "\"parent\":0",
                &format!("\"parent\":{}", "[".repeat(100_000)),
                1,
            ),
            "the profile is damaged",
        ),
    ];
    for (text, cause) in cases {
        assert!(
            error_for(&text).starts_with(cause),
            "{cause}: {}",
            error_for(&text)
        );
    }
}

#[test]
fn runs_are_saved_one_at_a_time_and_an_error_among_them_leaves_no_file() {
    let (folder, profile) = (tempfile::tempdir().unwrap(), sample());
    let (file, runs) = (
        folder.path().join("all.json"),
        profile.runs().iter().map(Ok),
    );
    let failure = Err(std::io::Error::other("unreadable"));
    assert!(Profile::save_runs(&file, runs.clone().chain([failure])).is_err());
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 0);
    Profile::save_runs(&file, runs).unwrap();
    assert_eq!(Profile::load(&file).unwrap().to_json(), profile.to_json());
}

#[test]
fn merging_adds_runs_in_any_order() {
    let other = Profile::from_json(
        &SAMPLE
            .replace(sample().runs()[0].id(), "0")
            .replace("\"process\"", "\"was\""),
    )
    .unwrap();
    let (mut forward, mut backward) = (sample(), other.clone());
    forward.merge(other);
    backward.merge(sample());
    assert_eq!(forward.to_json(), backward.to_json());
    let [one, two] = [sample(), forward].map(|profile| profile.phase("parse").unwrap());
    assert_eq!(
        (two.count(), two.self_time()),
        (2 * one.count(), one.self_time() + one.self_time())
    );
    assert_eq!(
        (two.max(), two.percentile(90.0)),
        (one.max(), one.percentile(90.0))
    );
}

#[test]
fn every_view_fits_100_columns_and_says_what_it_folded() {
    timevar::init();
    let names = (0..60).map(|depth| format!("\x1b[31m{depth} {}", "解析 and more ".repeat(depth)));
    let guards: Vec<_> = names.map(|name| timevar::scope!(name)).collect();
    std::thread::sleep(std::time::Duration::from_millis(200));
    guards.into_iter().rev().for_each(drop);
    for index in 0..30 {
        drop(timevar::scope!(format!("tiny {index}")));
    }
    let profile = timevar::snapshot();
    for view in [View::Tree, View::Flat, View::Threads] {
        let report = profile.report().view(view).fold_below(20.0).to_string();
        assert!(
            report
                .lines()
                .all(|line| unicode_width::UnicodeWidthStr::width(line) <= 100),
            "{report}"
        );
        assert!(
            report.contains("(30 rows folded)") && !report.contains('\x1b'),
            "{report}"
        );
        assert!(
            profile
                .report()
                .view(view)
                .fold_below(0.0)
                .to_string()
                .contains("tiny 29")
        );
    }
}

#[test]
fn collapsing_keeps_the_totals_and_replaces_its_runs() {
    let copy = |id| {
        Profile::from_json(
            &SAMPLE
                .replace(sample().runs()[0].id(), id)
                .replace("\"process\"", "\"was\""),
        )
        .unwrap()
    };
    let all: Profile = ["1", "2", "3"]
        .into_iter()
        .flat_map(|id| copy(id).runs().to_vec())
        .collect();
    let mut collapsed = all.collapsed();
    collapsed.merge(copy("2"));
    assert_eq!(
        (
            collapsed.runs().len(),
            collapsed.runs()[0].count(),
            collapsed.paths()
        ),
        (1, 3, all.paths())
    );
    assert_eq!(
        (collapsed.total_time(), collapsed.units()),
        (all.total_time(), all.units())
    );
}

/// A run of one thread that slept for a second, with the kernel's figures in milliseconds.
fn run_that_waited(id: &str, queued: Option<u64>, throttled: Option<u64>) -> Profile {
    let ns = |ms: Option<u64>| ms.map(|ms| ms * 1_000_000);
    let stored = serde_json::json!({"format": "timevar-profile", "version": 1, "runs": [{
        "id": id, "program": "server", "host": "h", "pid": 1, "start_unix_ns": 0,
        "window_ns": [0, 1_000_000_000], "labels": {}, "health": {}, "throttled_ns": ns(throttled),
        "clock": {"name": "os", "hz": 1e9, "error": 0},
        "phases": {"0": {"name": "(unattributed)", "group": "default"},
                   "1": {"name": "serve", "group": "default"}},
        "threads": [{"id": 1, "name": "worker", "count": 1, "measured": "user_and_system",
            "run_queue_ns": ns(queued),
            "rows": [{"parent": "thread", "phase": 0},
                     {"parent": 0, "phase": 1, "count": 1, "wait_ns": 1_000_000_000}]}],
    }]});
    Profile::from_json(&stored.to_string()).unwrap()
}

#[test]
fn collapsing_keeps_run_queue_and_throttled_time_where_only_some_runs_have_them() {
    let mut all = run_that_waited("1", Some(100), Some(30));
    all.merge(run_that_waited("2", None, None));
    let mut archive = all.collapsed();
    archive.merge(run_that_waited("3", Some(200), Some(40)));
    let archive = Profile::from_json(&archive.collapsed().to_json()).unwrap();

    let (run, ms) = (&archive.runs()[0], std::time::Duration::from_millis);
    let mut threads = Vec::from_iter(run.threads().map(|t| (t.count(), t.run_queue())));
    threads.sort();
    assert_eq!(threads, [(1, None), (2, Some(ms(300)))]);
    assert_eq!(run.throttled(), Some(ms(70)));
    let report = archive.to_string();
    assert!(
        report.contains("for at least 300 ms: there is no figure for 1 thread."),
        "{report}"
    );
    assert!(report.contains("70.0 ms, summed over 3 runs"), "{report}");

    let report = run_that_waited("1", Some(100), Some(30)).to_string();
    assert!(report.contains("no core free, for 100 ms."), "{report}");
    assert!(
        report.contains("The cgroup was throttled for 30.0 ms."),
        "{report}"
    );
    let unmeasured = run_that_waited("2", None, None).collapsed();
    assert_eq!(unmeasured.runs()[0].throttled(), None);
}

#[test]
fn the_ends_of_commands_survive_merging_collapsing_and_saving() {
    let with = |command: serde_json::Value| {
        let stored = serde_json::json!({"format": "timevar-profile", "version": 1, "runs": [], "commands": [command]});
        Profile::from_json(&stored.to_string()).unwrap()
    };
    let ended = serde_json::json!({"id": "1", "program": "make", "signal": 9});
    let mut all = with(serde_json::json!({"id": "1", "program": "make"}));
    all.merge(sample());
    all.merge(with(ended.clone()));
    let file = tempfile::NamedTempFile::new().unwrap().into_temp_path();
    all.collapsed().save(&file).unwrap();
    let stored: serde_json::Value =
        serde_json::from_str(&Profile::load(&file).unwrap().to_json()).unwrap();
    assert_eq!(stored["commands"], serde_json::json!([ended]));
}

#[test]
fn natively_an_empty_report_blames_the_off_feature_only_when_that_is_the_cause() {
    assert!(
        Profile::default()
            .to_string()
            .contains("Call timevar::init()")
    );

    let (folder, root) = (tempfile::tempdir().unwrap(), env!("CARGO_MANIFEST_DIR"));
    let write = |name, text: &str| std::fs::write(folder.path().join(name), text).unwrap();
    write(
        "Cargo.toml",
        &format!(
            "[package]\nname = 'hint'\nedition = '2024'\n[[bin]]\nname = 'hint'\npath = 'main.rs'\n[dependencies]\ntimevar = {{ path = {root:?}, features = ['off'] }}"
        ),
    );
    write(
        "main.rs",
        "fn main() { timevar::init(); print!(\"{}\", timevar::snapshot()); }",
    );
    write("Cargo.lock", include_str!("../Cargo.lock"));
    let output = std::process::Command::new(env!("CARGO"))
        .args(["run", "-q", "--release", "--offline", "--target-dir"])
        // The test of this feature in `fronts.rs` builds the same dependencies there.
        .arg(concat!(env!("CARGO_TARGET_TMPDIR"), "/off"))
        .current_dir(&folder)
        .output()
        .unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(
        report.contains("the `off` feature") && !report.contains("init"),
        "{output:?}"
    );
}

#[test]
fn figures_that_the_first_release_did_not_measure_are_absent_from_its_profiles() {
    let profile = Profile::from_json(include_str!("samples/version-1-every-section.json")).unwrap();
    for phase in profile.phases() {
        assert_eq!(
            (phase.causes(), phase.polls(), phase.untimed_calls()),
            (None, None, 0)
        );
    }
    let units = profile.slowest_units_by_kind();
    assert!(
        !units.is_empty()
            && units
                .iter()
                .all(|it| it.causes().is_none() && it.queued().is_none())
    );
    assert!(!profile.to_string().contains("Findings"));
}
