//! Unmodified ITT programs, with the collector loaded into them.
#![cfg(target_os = "linux")]

#[path = "../../c/tests/toolchain/mod.rs"]
mod toolchain;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;
use std::time::Duration;
use timevar::Profile;
use toolchain::{ROOT, have, skipped, succeed};

fn cargo(arguments: &[&str]) -> String {
    succeed(
        Command::new(env!("CARGO"))
            .current_dir(&*ROOT)
            .args(arguments),
    )
    .0
}

static RELEASE: LazyLock<PathBuf> = LazyLock::new(|| {
    cargo(&[
        "build",
        "--release",
        "-p",
        "timevar-itt",
        "--lib",
        "--example",
        "tasks",
    ]);
    Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("release")
});

/// Gives the profile, and what the program printed.
fn collect(program: &Path, groups: Option<&str>) -> (Profile, String) {
    let (out, collector) = (
        tempfile::tempdir().unwrap(),
        RELEASE.join("libtimevar_itt.so"),
    );
    let mut command = Command::new(program);
    command
        .env("TIMEVAR_OUT", out.path())
        .env("INTEL_LIBITTNOTIFY64", &collector)
        .env("INTEL_JIT_PROFILER64", &collector);
    let (stdout, _) =
        succeed(command.envs(groups.map(|groups| ("INTEL_ITTNOTIFY_GROUPS", groups))));
    let files = std::fs::read_dir(&out)
        .unwrap()
        .map(|it| it.unwrap().path());
    let profiles = files.filter(|it| it.extension().is_some_and(|it| it == "json"));
    let [file] = Vec::from_iter(profiles).try_into().unwrap();
    (Profile::load(file).unwrap(), stdout)
}

fn build(compiler: &str, source: &str, flags: &[&str]) -> PathBuf {
    let program = Path::new(env!("CARGO_TARGET_TMPDIR"))
        .join(source)
        .with_extension("out");
    succeed(
        Command::new(compiler)
            .arg("-O2")
            .arg(ROOT.join("crates/itt/tests/programs").join(source))
            .args(flags)
            .arg("-o")
            .arg(&program),
    );
    program
}

/// With the static part that the `ittapi-sys` crate carries.
fn build_with_static_part(source: &str) -> PathBuf {
    let tree = cargo(&[
        "metadata",
        "--format-version=1",
        "--filter-platform=host-tuple",
    ]);
    let manifest = tree
        .split('"')
        .find(|text| text.contains("/ittapi-sys-") && text.ends_with("Cargo.toml"))
        .unwrap();
    let intel = Path::new(manifest)
        .with_file_name("c-library")
        .display()
        .to_string();
    build(
        "cc",
        source,
        &[
            &format!("-I{intel}/include"),
            &format!("{intel}/src/ittnotify/ittnotify_static.c"),
            "-pthread",
            "-ldl",
        ],
    )
}

fn has_header(compiler: &str, header: &str) -> bool {
    let found = || {
        Command::new(compiler)
            .args(["-xc++", "-E", "-include", header, "/dev/null"])
            .output()
            .unwrap()
            .status
            .success()
    };
    have(compiler) && (found() || skipped(&format!("{header} is not installed")))
}

#[test]
fn every_group_has_its_meaning_and_the_variable_selects_among_them() {
    let program = build_with_static_part("groups.c");
    let (profile, _) = collect(&program, None);
    let paths = [
        &["app", "outer", "stitched"][..],
        &["app", "outer", "arena"],
        &["library", "outer (library)"],
        &["site"],
        &["app", "resumed"],
    ];
    assert_eq!(
        paths.map(|path| profile.path(path).map(|path| path.count())),
        [Some(1); 5],
        "{profile}"
    );
    let spans = |name| {
        profile
            .phase(name)
            .and_then(|phase| phase.spans().map(|spans| spans.count()))
    };
    assert_eq!(
        [
            "overlapped",
            "region",
            "frame: app",
            "event",
            "wait: queue lock"
        ]
        .map(spans),
        [1, 1, 2, 1, 1].map(Some),
        "{profile}"
    );
    let sum = |name| {
        profile
            .phase(name)
            .and_then(|phase| phase.counter())
            .map(|values| values.sum())
    };
    let counters = [
        "marker",
        "mark",
        "early",
        "arena",
        "__itt_suppress_push",
        "__itt_memory_read",
    ];
    assert_eq!(
        counters.map(sum),
        [1, 1, 4, 4096, 1, 1].map(Some),
        "{profile}"
    );
    assert_eq!(
        (
            profile.phase("level").unwrap().gauge().unwrap().last(),
            profile.phase("outer").unwrap().bytes()
        ),
        (3, 4096)
    );
    assert!(
        profile
            .phase("wait: queue lock")
            .unwrap()
            .total_time()
            .waiting()
            .unwrap()
            > Duration::from_millis(15)
    );
    assert_eq!(
        (
            ["ignored", "paused", "detached"].map(|name| profile.phase(name)),
            profile.phase("app").unwrap().not_open()
        ),
        ([None, None, None], 1)
    );
    assert!(
        profile.runs()[0]
            .threads()
            .any(|thread| thread.name() == "a worker with a long name")
    );

    let (profile, _) = collect(&program, Some("sync; counter"));
    assert_eq!(
        Vec::from_iter(profile.phases().iter().map(|phase| phase.name())),
        ["early", "level", "wait: queue lock"]
    );
}

#[test]
fn a_client_that_asks_for_the_version_is_recorded_and_each_end_closes_its_own_begin() {
    let (profile, _) = collect(&build_with_static_part("pairs.c"), None);
    for path in [
        &["app", "outer", "site", "model task"][..],
        &["app", "outer", "after the site"],
        &["app", "outer", "after stray ends"],
        &["app", "outer", "longer site"],
        &["longer site", "after the task"],
        &["app", "last"],
    ] {
        let count = profile.path(path).map(|path| path.count());
        assert_eq!(count, Some(1), "{path:?}\n{profile}");
    }
    let phase = |name| {
        profile
            .phase(name)
            .unwrap_or_else(|| panic!("{name}\n{profile}"))
    };
    assert_eq!(phase("longer site").count(), 1);
    assert_eq!(
        ["model", "arena", "stitch", "library"].map(|name| phase(name).not_open()),
        [2, 1, 1, 1]
    );
    assert!(profile.phases().iter().all(|phase| phase.left_open() == 0));
    assert_eq!(
        ["iteration", "tasks split"].map(|name| phase(name).counter().unwrap().sum()),
        [1, 1]
    );
    assert_eq!(
        ["overlapped", "region", "frame: app", "wait: barrier"]
            .map(|name| phase(name).spans().unwrap().count()),
        [1; 4]
    );
}

#[test]
fn the_ittapi_crate_gives_tasks_and_methods_per_thread() {
    let (profile, _) = collect(&RELEASE.join("examples/tasks"), None);
    assert_eq!(
        profile
            .path(&["compiler", "compile", "emit"])
            .unwrap()
            .count(),
        300,
        "{profile}"
    );
    let bytes = profile.runs()[0].threads().map(|thread| {
        thread
            .profile()
            .phase("jit code bytes")
            .unwrap()
            .counter()
            .unwrap()
            .sum() as u64
            / thread.count()
    });
    assert!(bytes.into_iter().all(|bytes| bytes == 4800));
}

#[test]
fn tbbs_work_is_in_its_task_on_every_worker() {
    if has_header("c++", "tbb/version.h") {
        let (profile, _) = collect(&build("c++", "tbb.cpp", &["-ltbb"]), None);
        let tasks = profile
            .phase("tbb_parallel_for")
            .unwrap_or_else(|| panic!("{profile}"));
        assert!(
            tasks.count() >= 2
                && tasks.total_time().waiting().unwrap() >= Duration::from_millis(120),
            "{profile}"
        );
        assert!(
            profile.runs()[0]
                .threads()
                .map(|thread| thread.count())
                .sum::<u64>()
                > 1
                && !profile.to_string().contains("Misuse"),
            "{profile}"
        );
    }
}

#[test]
fn openmps_regions_and_waits_appear() {
    if has_header("clang", "omp.h") {
        let (profile, _) = collect(&build("clang", "openmp.c", &["-fopenmp", "-g"]), None);
        let spans = |part| {
            profile
                .phases()
                .iter()
                .filter(move |phase| phase.name().contains(part))
                .filter_map(|phase| phase.spans())
        };
        assert_eq!(
            spans("$omp$parallel")
                .map(|frames| frames.count())
                .sum::<u64>(),
            5,
            "{profile}"
        );
        assert!(
            spans("wait: ")
                .map(|waits| waits.total_time().wall())
                .sum::<Duration>()
                >= Duration::from_millis(30),
            "{profile}"
        );
    }
}

#[test]
fn hot_tasks_go_untimed_and_are_all_counted() {
    let (profile, _) = collect(&build_with_static_part("hot.c"), None);
    for task in ["outer", "inner"].map(|name| profile.phase(name).unwrap()) {
        assert_eq!(
            (task.count(), task.left_open(), task.not_open()),
            (10_000_000, 0, 0),
            "{profile}"
        );
        assert!(task.untimed_calls() > task.count() / 2, "{profile}");
    }
    let splits = profile.phase("tasks split").unwrap().counter().unwrap();
    assert_eq!(splits.sum(), 1);
}

#[test]
fn a_named_object_is_a_marked_lock() {
    let (profile, _) = collect(&build_with_static_part("sync.c"), None);
    let wait = &profile.waits()[0];
    assert_eq!(
        [&*wait.phase, &wait.object, &wait.holder_phase],
        ["pop", "queue", "refill"]
    );
}
