//! Windows of a service's history, figures over time, and the finding of a step change.

mod common;

use common::*;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use timevar_profile::folder::{history_name, profile_name};
use timevar_profile::history::{DEFAULT_BYTES, HistoryWriter};
use timevar_profile::raw::{PhaseRecord, Row, Section, ThreadRecord, Under, bucket_of};
use timevar_profile::{ClockInfo, Run};

const SECOND: u64 = 1_000_000_000;
/// 2026-03-01 14:00:00 UTC.
const TWO_PM: u64 = 1_772_373_600 * SECOND;
const PHASES: [&str; 6] = [
    "(unattributed)",
    "accept",
    "request",
    "parse",
    "query",
    "flush",
];

/// What a service does in ten seconds. Times are the means of one call, in microseconds.
#[derive(Clone, Copy)]
struct Load {
    requests: u64,
    parse: f64,
    /// It is spent blocked.
    query: f64,
    /// What a request waits for a core.
    preempted: f64,
    /// The part of the requests whose query takes ten times as long.
    dear: f64,
}

const USUAL: Load = Load {
    requests: 400,
    parse: 500.0,
    query: 1500.0,
    preempted: 0.0,
    dear: 0.05,
};

/// One thread that waits in `accept`, serves requests, and flushes what they wrote once a second.
struct Service {
    run: Run,
    history: HistoryWriter,
    random: fastrand::Rng,
    folder: PathBuf,
}

impl Service {
    fn start(folder: &Path, id: &str, seconds_after_two: u64) -> Self {
        let phase = |name: &str| {
            Arc::new(PhaseRecord {
                name: name.into(),
                ..Default::default()
            })
        };
        let [thread, unit] = [Section::Thread, Section::Unit].map(Under::Section);
        let under = Under::Row;
        let tree = [
            (thread, 0),
            (under(0), 1),
            (under(0), 2),
            (under(2), 3),
            (under(2), 4),
            (under(0), 5),
        ];
        let rows = tree
            .into_iter()
            .chain([(unit, 2), (under(6), 3), (under(6), 4)]);
        let thread = ThreadRecord {
            name: "main".into(),
            count: 1,
            has_causes: true,
            rows: rows
                .map(|(parent, phase)| Row::new(parent, phase).into())
                .collect(),
            ..Default::default()
        };
        let run = Run {
            id: id.into(),
            program: "service".into(),
            labels: [("version".into(), id.into())].into(),
            clock: ClockInfo::new("os", 1e9),
            start_unix_ns: TWO_PM + seconds_after_two * SECOND,
            phases: (0..).zip(PHASES.map(phase)).collect(),
            threads: vec![thread],
            ..Default::default()
        };
        Self {
            run,
            history: HistoryWriter::default(),
            random: fastrand::Rng::with_seed(seconds_after_two),
            folder: folder.into(),
        }
    }

    /// Adds a call that lasted `us`, with its own microseconds on a core, blocked and pre-empted.
    fn call(&mut self, row: usize, us: f64, own: [f64; 3]) {
        let row = Arc::make_mut(&mut self.run.threads[0].rows[row]);
        let [cpu, blocked, preempted] = own.map(|us| (us * 1e3) as u64);
        row.sums.count += 1;
        row.sums.user_ns += cpu;
        row.sums.wait_ns += blocked + preempted;
        row.sums.blocked_ns += blocked;
        row.sums.preempted_ns += preempted;
        row.histogram.add(bucket_of(us * 1e3) as u16, 1);
    }

    /// Serves for `seconds`, and stores every ten. `load` is told the seconds since this call began.
    fn serve(&mut self, seconds: u64, load: impl Fn(u64) -> Load) -> &mut Self {
        for load in (0..seconds).step_by(10).map(load) {
            // The machine's speed drifts by a tenth, and each call differs by half.
            let drift = 0.9 + 0.2 * self.random.f64();
            for _ in 0..load.requests {
                let dearness = if self.random.f64() < load.dear {
                    10.0
                } else {
                    1.0
                };
                let means = [load.parse, load.query * dearness, load.preempted];
                let [parse, query, preempted] =
                    means.map(|us| us * drift * (0.5 + self.random.f64()));
                let whole = parse + query + preempted;
                let idle = (1e7 / load.requests as f64 - whole).max(0.0);
                self.call(1, idle, [0.0, idle, 0.0]);
                self.call(2, whole, [0.0; 3]);
                self.call(3, parse + preempted, [parse, 0.0, preempted]);
                self.call(4, query, [0.0, query, 0.0]);
                self.call(6, whole, [parse, query, preempted]);
                self.call(7, parse + preempted, [parse + preempted, 0.0, 0.0]);
                self.call(8, query, [query, 0.0, 0.0]);
            }
            let flush = 50.0 * load.requests as f64;
            (0..10).for_each(|_| self.call(5, flush, [flush, 0.0, 0.0]));
            self.run.window_ns.1 += 10 * SECOND;
            let path = self.folder.join(history_name(&self.run));
            (self
                .history
                .add(&path, &self.run, Vec::new(), DEFAULT_BYTES))
            .unwrap();
        }
        let profile = self.folder.join(profile_name(&self.run));
        self.run.profile().save(profile).unwrap();
        self
    }
}

/// A folder in which one process served for `seconds` from 14:00.
fn served(seconds: u64, load: impl Fn(u64) -> Load) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    Service::start(folder.path(), "a", 0).serve(seconds, load);
    folder
}

/// The usual load until 14:05, and then `later`.
fn changes_to(later: Load) -> impl Fn(u64) -> Load {
    move |second| if second < 300 { USUAL } else { later }
}

fn slow_query() -> Load {
    Load {
        query: 4000.0,
        ..USUAL
    }
}

fn requests(requests: u64) -> Load {
    Load { requests, ..USUAL }
}

fn run_in(zone: &str, folder: impl AsRef<Path>, words: &str) -> (Option<i32>, String, String) {
    let words = shlex::split(words).unwrap();
    let words = Vec::from_iter(words.iter().map(String::as_str));
    outcome(timevar(&folder, &words).env("TZ", zone))
}

/// What a command prints, with its lines joined.
fn printed(folder: impl AsRef<Path>, words: &str) -> String {
    let (code, text, said) = run_in("UTC", folder, words);
    assert_eq!(code, Some(0), "{said}");
    Vec::from_iter(text.split_whitespace()).join(" ")
}

fn refusal(folder: impl AsRef<Path>, words: &str) -> String {
    let (code, text, said) = run_in("UTC", folder, words);
    assert_eq!((code, &*text), (Some(2), ""), "{said}");
    said
}

fn rows(folder: impl AsRef<Path>, words: &str) -> Rows {
    let (code, text, said) = run_in("UTC", folder, &format!("report --format csv {words}"));
    assert_eq!(code, Some(0), "{said}");
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    reader.deserialize().map(Result::unwrap).collect()
}

fn calls(folder: impl AsRef<Path>, words: &str) -> u64 {
    cell(&rows(folder, words), "query", "count")
        .parse()
        .unwrap()
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no `{part}` in: {text}");
}

#[test]
fn a_window_has_its_own_calls_and_says_what_it_covers() {
    let folder = served(600, changes_to(requests(100)));
    for (window, expected) in [
        ("--since 14:04 --until 14:06", 6 * 400 + 6 * 100),
        ("--since 2m", 12 * 100),
        ("--until '2026-03-01 14:01'", 6 * 400),
        ("--since 13:00 --until 15:00", 30 * 500),
        ("--since 14:04:51 --until 14:04:52", 400),
    ] {
        assert_eq!(calls(&folder, &format!(". {window}")), expected, "{window}");
    }
    let window = "report . --since 14:04:03 --until 14:05:58";
    let covers = "This window covers 2026-03-01 14:04:00 to 14:06:00 UTC (120 s)";
    for more in [
        "",
        "--view flat",
        "--view threads",
        "--view units",
        "--view processes",
        "--view summary",
        "--view history",
        "--format html",
        "--format markdown",
    ] {
        assert_has(
            &printed(&folder, &format!("{window} {more}")).replace('\\', ""),
            covers,
        );
    }
    for format in ["csv", "json", "folded"] {
        assert_has(
            &run_in("UTC", &folder, &format!("{window} --format {format}")).2,
            covers,
        );
    }
    let (_, text, _) = run_in("CET-1", &folder, "report . --since 15:04 --until 15:06");
    assert_has(&text, "2026-03-01 15:04:00 to 15:06:00 CET");
}

#[test]
fn a_window_outside_the_history_is_an_error() {
    let folder = served(600, |_| USUAL);
    for window in ["--since 14:30", "--until 13:00", "--since 3h --until 2h"] {
        let said = refusal(&folder, &format!("report . {window}"));
        assert_has(
            &said,
            "is outside the history, which is from 2026-03-01 14:00:00 to 14:10:00 UTC",
        );
    }
    assert_has(
        &refusal(&folder, "report . --since lately"),
        "expected a time of day",
    );
    assert_has(
        &refusal(&folder, "report . --since 1m --label version=z"),
        "no run has those labels",
    );
    Service::start(folder.path(), "b", 1200).serve(60, |_| USUAL);
    assert_has(
        &refusal(&folder, "report . --since 14:12 --until 14:15"),
        "no process ran from",
    );
    printed(&folder, "merge service-0-a.json -o merged.json");
    assert_has(
        &refusal(&folder, "report merged.json --since 1m"),
        "there is no history",
    );
    assert_has(
        &refusal(&folder, "report merged.json --view history"),
        "there is no history",
    );
}

#[test]
fn a_window_adds_up_processes_restarts_and_copies() {
    let folder = served(300, |_| USUAL);
    Service::start(folder.path(), "b", 300).serve(300, |_| requests(100));
    Service::start(folder.path(), "c", 3).serve(600, |_| requests(10));
    let window = "--since 14:04 --until 14:06";
    assert_eq!(calls(&folder, &format!(". {window}")), 2400 + 600 + 120);
    assert_eq!(calls(&folder, &format!(". . {window}")), 2400 + 600 + 120);
    assert_eq!(
        calls(&folder, &format!(". {window} --label version=b")),
        600
    );
    assert_eq!(calls(&folder, &format!("service-0-c.json {window}")), 120);
    assert_eq!(
        calls(&folder, &format!("service-0-c.history {window}")),
        120
    );
    assert_eq!(calls(&folder, "service-0-c.history service-0-c.json"), 600);
    let over_time = rows(&folder, ". --view history --name query");
    let counts = over_time
        .iter()
        .map(|row| row["count"].parse::<u64>().unwrap());
    assert_eq!(counts.sum::<u64>(), calls(&folder, "."));
    assert!((58..=61).contains(&over_time.len()), "{over_time:?}");

    let elsewhere = tempfile::tempdir().unwrap();
    let merged = elsewhere.path().join("window.json").display().to_string();
    printed(&folder, &format!("merge . {window} -o {merged}"));
    assert_eq!(calls(&folder, &merged), 2400 + 600 + 120);

    std::fs::remove_file(folder.path().join("service-0-c.history")).unwrap();
    assert_eq!(calls(&folder, &format!(". {window}")), 2400 + 600);
    assert_has(
        &printed(&folder, &format!("report . {window}")),
        "It leaves out 1 profile with no history",
    );
    assert_eq!(calls(&folder, ". --since 13:00"), 12_000 + 3000 + 600);
}

#[test]
fn a_torn_history_loses_its_last_moment_and_a_damaged_one_is_named() {
    let folder = served(60, |_| USUAL);
    let path = folder.path().join("service-0-a.history");
    let mut bytes = std::fs::read(&path).unwrap();
    std::fs::write(&path, &bytes[..bytes.len() - 100]).unwrap();
    assert_has(
        &printed(&folder, "report . --since 14:00:20"),
        "14:00:20.0 to 14:00:50.0",
    );
    bytes[30..60].fill(0xff);
    std::fs::write(&path, bytes).unwrap();
    let fault = "service-0-a.history: the history is damaged";
    assert_has(&refusal(&folder, "report . --since 20s"), fault);
    let (code, _, said) = run_in("UTC", &folder, "report .");
    assert!(code == Some(0) && said.contains(fault), "{said}");
}

#[test]
fn the_archive_leaves_histories_and_no_run_counts_twice() {
    let folder = tempfile::tempdir().unwrap();
    let mut old = Service::start(folder.path(), "a", 0);
    old.run.finished = true;
    old.serve(300, |_| USUAL);
    Service::start(folder.path(), "b", 300).serve(300, |_| slow_query());
    let mut serve = timevar(
        &folder,
        &["serve", ".", "--archive", "--listen", "127.0.0.1:0"],
    );
    let _server = Background(serve.stderr(std::process::Stdio::null()).spawn().unwrap());
    let profile = folder.path().join("service-0-a.json");
    eventually("the archive", || (!profile.exists()).then_some(()));
    for window in ["", "--since 13:00", "--since 14:00 --until 14:10"] {
        assert_eq!(calls(&folder, &format!(". {window}")), 24_000);
    }
    let report = printed(&folder, "report .");
    assert_has(&report, "A step change began at 14:05:00 UTC");
    assert_has(&report, "A new process started then.");
}

#[test]
fn a_step_is_found_with_its_time_and_its_phase() {
    let with_less_traffic = Load {
        requests: 150,
        ..slow_query()
    };
    for later in [slow_query(), with_less_traffic] {
        let report = printed(served(600, changes_to(later)), "report .");
        assert_has(
            &report,
            "Findings: 1. A step change began at 14:05:00 UTC on 2026-03-01, give or take",
        );
        assert_has(&report, "s: the mean unit of `request` went from 2.");
        assert_has(&report, "`query` added 3.");
        assert_eq!(report.matches("step change").count(), 1);
    }
    let stalled = Load {
        requests: 20,
        query: 400_000.0,
        ..USUAL
    };
    let report = printed(served(360, changes_to(stalled)), "report .");
    assert_has(&report, "began at 14:05:00");
    let incident = |second| {
        if (200..400).contains(&second) {
            slow_query()
        } else {
            USUAL
        }
    };
    let report = printed(served(600, incident), "report .");
    assert_has(&report, "began at 14:03:20");
    assert_has(&report, "until about 14:06:40");
}

/// The change of a row, in percent, that a `diff` command gives.
fn growth(folder: impl AsRef<Path>, command: &str, name: &str) -> f64 {
    let (code, text, said) = run_in("JST-9", folder, &format!("{command} --format csv"));
    assert_eq!(code, Some(0), "{said}");
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    let rows: Rows = reader.deserialize().map(Result::unwrap).collect();
    let row = rows.iter().find(|row| row["name"] == name);
    row.unwrap()["change_percent"].parse().unwrap()
}

#[test]
fn the_command_of_a_finding_compares_before_with_after() {
    let folder = tempfile::tempdir().unwrap();
    let later = Load {
        requests: 150,
        ..slow_query()
    };
    for (name, id) in [("host 1", "a"), ("host's 2", "b")] {
        std::fs::create_dir(folder.path().join(name)).unwrap();
        Service::start(&folder.path().join(name), id, 0).serve(600, changes_to(later));
    }
    for inputs in [".", "'host 1' \"host's 2\"", ". --label version=b"] {
        let (_, report, _) = run_in("UTC", &folder, &format!("report {inputs}"));
        let command = report
            .lines()
            .find_map(|it| it.strip_prefix("timevar diff"));
        let command = format!("diff{}", command.unwrap());
        assert!((140.0..195.0).contains(&growth(&folder, &command, "query")));
        assert!(growth(&folder, &command, "parse").abs() < 8.0);
    }
}

#[test]
fn diff_compares_two_windows_by_the_cost_of_a_call() {
    let gate = "--per request --measure wall --fail-over 20%";
    let (slower, busier) = (changes_to(slow_query()), changes_to(requests(1600)));
    let (slower, busier) = (served(600, slower), served(600, busier));
    for windows in [
        ". --new-since 14:05",
        ". --old-until 5m",
        ". --old-until 14:05 --new-since 14:00",
        ". . --old-since 14:01 --old-until 14:03 --new-since 14:06 --new-until 14:09",
    ] {
        let code = |folder| run_in("UTC", folder, &format!("diff {windows} {gate}")).0;
        assert_eq!(
            [&slower, &busier].map(code),
            [Some(1), Some(0)],
            "{windows}"
        );
    }
    let text = printed(&slower, "diff . --new-since 14:05:02");
    assert_has(
        &text,
        "Old side: This window covers 2026-03-01 14:00:00 to 14:05:00 UTC",
    );
    assert_has(
        &text,
        "New side: This window covers 2026-03-01 14:05:00 to 14:10:00 UTC",
    );
    assert_has(
        &refusal(&slower, "diff . --new-since 15:00"),
        "outside the history",
    );
    assert_has(
        &refusal(&slower, "diff . --old-since 14:01"),
        "say where they part",
    );
    assert_has(&refusal(&slower, "diff ."), "NEW");
}

#[test]
fn a_step_of_hours_ago_is_still_found() {
    let load = |second| Load {
        requests: 10,
        ..if second < 3 * 3600 {
            USUAL
        } else {
            slow_query()
        }
    };
    assert_has(
        &printed(served(8 * 3600, load), "report ."),
        "A step change began at 17:00:00",
    );
}

#[test]
fn a_healthy_service_has_no_step() {
    let slower = |factor: f64| Load {
        parse: USUAL.parse * factor,
        query: USUAL.query * factor,
        ..USUAL
    };
    let twins: [(&str, &dyn Fn(u64) -> Load); 10] = [
        ("more traffic", &changes_to(requests(1600))),
        ("less traffic", &changes_to(requests(40))),
        (
            "more of the dear requests",
            &changes_to(Load {
                requests: 600,
                dear: 0.35,
                ..USUAL
            }),
        ),
        (
            "a busy machine",
            &changes_to(Load {
                preempted: 4000.0,
                ..USUAL
            }),
        ),
        ("warm-up", &|second| {
            slower(1.0 + 5.0 / (1 + second / 30) as f64)
        }),
        ("an empty start", &|second| {
            slower(if second < 30 { 0.3 } else { 1.0 })
        }),
        ("a spike", &|second| {
            slower(if second / 20 == 15 { 9.0 } else { 1.0 })
        }),
        ("a lull", &|second| {
            slower(if second / 60 == 5 { 0.4 } else { 1.0 })
        }),
        ("a cycle", &|second| slower(1.0 + (second / 60 % 2) as f64)),
        ("few calls", &|_| Load {
            requests: 2,
            dear: 0.2,
            ..USUAL
        }),
    ];
    for (name, load) in twins {
        let report = printed(served(600, load), "report .");
        assert!(!report.contains("step change"), "{name}: {report}");
    }
    for seconds in [40, 300] {
        let folder = served(300, |_| USUAL);
        let warming = |second| slower(if second < 50 { 3.0 } else { 1.0 });
        Service::start(folder.path(), "b", 300).serve(seconds, warming);
        assert!(!printed(&folder, "report .").contains("step change"));
    }
}

#[test]
fn the_view_of_history_has_each_stretch() {
    let folder = served(600, changes_to(slow_query()));
    let rows = rows(
        &folder,
        ". --view history --name request --since 14:04:50 --until 14:05:10",
    );
    let brief = |row: &std::collections::BTreeMap<String, String>| {
        let is_slow = row["p50_ns"].parse::<u64>().unwrap() > 3_000_000;
        format!(
            "{} {} {} {is_slow}",
            row["kind"], row["since"], row["calls_per_second"]
        )
    };
    assert_eq!(
        Vec::from_iter(rows.iter().map(brief)),
        [
            "unit 2026-03-01T14:04:50.000+00:00 40 false",
            "unit 2026-03-01T14:05:00.000+00:00 40 true",
            "phase 2026-03-01T14:04:50.000+00:00 40 false",
            "phase 2026-03-01T14:05:00.000+00:00 40 true",
        ]
    );
}

/// What the next test starts: a process and its forked child, which serve until the first is killed.
#[cfg(target_os = "linux")]
#[test]
#[ignore = "only for another test to run"]
fn forking_service() {
    if std::env::var_os("TIMEVAR_OUT").is_none() {
        return;
    }
    let parent = std::process::id();
    drop(timevar::scope!("start"));
    // SAFETY: the child only records and sleeps, and ends with `_exit`.
    let is_child = unsafe { libc::fork() } == 0;
    while !is_child || std::os::unix::process::parent_id() == parent {
        let _unit = timevar::Unit::new("request", if is_child { "child" } else { "parent" });
        let _query = timevar::scope!("query");
        std::thread::sleep(std::time::Duration::from_millis(2));
    }
    // SAFETY: it takes no pointer. It runs no exit hook, so the child ends as if it were killed.
    unsafe { libc::_exit(0) }
}

#[cfg(target_os = "linux")]
#[test]
fn real_processes_have_windows_while_they_run_and_once_they_are_killed() {
    let start = |folder: &Path, history| {
        let mut command = std::process::Command::new(std::env::current_exe().unwrap());
        command.args(["forking_service", "--exact", "--ignored"]);
        command
            .env("TIMEVAR_OUT", folder)
            .env("TIMEVAR_INTERVAL", "50ms");
        command
            .env("TIMEVAR_HISTORY", history)
            .stdout(std::process::Stdio::null());
        Background(command.spawn().unwrap())
    };
    let files = |folder: &Path, extension: &str| {
        let paths = std::fs::read_dir(folder)
            .unwrap()
            .map(|it| it.unwrap().path());
        Vec::from_iter(paths.filter(|it| it.extension().is_some_and(|it| it == extension)))
    };
    let (folder, without) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let services = [start(folder.path(), "64k"), start(without.path(), "off")];
    eventually("two histories of two seconds", || {
        let is_long = |path: &&PathBuf| {
            let history = timevar_profile::history::History::load(path).unwrap();
            history.times().last().unwrap() - history.times()[0] > 2 * SECOND
        };
        (files(folder.path(), "history")
            .iter()
            .filter(is_long)
            .count()
            == 2)
            .then_some(())
    });
    let check = || {
        let window = ". --since 1500ms --until 500ms";
        assert!((1..calls(&folder, ".")).contains(&calls(&folder, window)));
        let (_, json, _) = run_in("UTC", &folder, &format!("report {window} --format json"));
        let profile = timevar::Profile::from_json(&json).unwrap();
        let of_run = |run: &Run| {
            let unit = &run.slowest_units()[0];
            assert!(unit.start() + unit.time().wall() > run.start());
            (
                unit.name().to_string(),
                run.profile().phase("start").is_some(),
            )
        };
        let runs = Vec::from_iter(profile.runs().iter().map(of_run));
        assert_eq!(runs, [("parent".into(), false), ("child".into(), false)]);
    };
    check();
    drop(services);
    check();
    for path in files(folder.path(), "history") {
        let [history, profile] =
            [path.clone(), path.with_extension("json")].map(|it| it.metadata().unwrap());
        assert!(history.len() <= 64 << 10 && history.permissions() == profile.permissions());
    }
    assert!(
        !files(without.path(), "json").is_empty() && files(without.path(), "history").is_empty()
    );
}
