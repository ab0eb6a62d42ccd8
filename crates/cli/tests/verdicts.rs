//! What `timevar diff` compares: the totals of a batch job, the cost of a service's calls, elapsed time,
//! and what came between two copies of one run. Each regression has a twin that must pass.

mod common;

use common::*;
use serde_json::{Value, json};
use std::path::Path;
use timevar_profile::raw::bucket_of;

const MS: f64 = 1e6;

/// A call path, such as `request/query`, with its calls, and the CPU time and the waiting of each in
/// milliseconds. The empty path is the time in no phase.
type Calls<'a> = (&'a str, u64, f64, f64);

/// A stored run that is being written.
struct Recording(Value);

impl Recording {
    /// A finished run of one thread, which lasted as long as its calls did.
    fn of(calls: &[Calls]) -> Self {
        let ms: f64 = calls.iter().map(|it| it.1 as f64 * (it.2 + it.3)).sum();
        let run = json!({
            "id": timevar_profile::raw::random_id(), "program": "p", "host": "h", "pid": 1, "start_unix_ns": 1,
            "window_ns": [0, (ms * MS) as u64], "finished": true, "labels": {}, "health": {}, "threads": [],
            "clock": {"name": "tsc", "hz": 2e9, "error": 0.0}, "phases": {"0": {"name": "(unattributed)", "group": ""}},
        });
        Self(run).with_thread(calls)
    }

    fn phase(&mut self, name: &str) -> usize {
        let phases = self.0["phases"].as_object_mut().unwrap();
        let known = phases.iter().find(|it| it.1["name"] == name);
        let id = known.map_or(phases.len(), |it| it.0.parse().unwrap());
        (phases.entry(id.to_string())).or_insert(json!({"name": name, "group": ""}));
        id
    }

    fn with_thread(mut self, calls: &[Calls]) -> Self {
        let (mut rows, mut paths) = (vec![json!({"parent": "thread", "phase": 0})], vec![""]);
        for &(path, count, cpu, waiting) in calls {
            let [user_ns, wait_ns] = [cpu, waiting].map(|ms| (count as f64 * ms * MS) as u64);
            if path.is_empty() {
                (rows[0]["user_ns"], rows[0]["wait_ns"]) = (user_ns.into(), wait_ns.into());
                continue;
            }
            let (parent, name) = path.rsplit_once('/').unwrap_or(("", path));
            let within = calls.iter().filter(|it| Path::new(it.0).starts_with(path));
            let ms = within.map(|it| it.1 as f64 * (it.2 + it.3)).sum::<f64>() / count as f64;
            rows.push(json!({
                "parent": paths.iter().position(|it| *it == parent).unwrap(), "phase": self.phase(name), "count": count,
                "user_ns": user_ns, "wait_ns": wait_ns, "histogram": [[bucket_of(ms * MS), count]],
            }));
            paths.push(path);
        }
        let threads = self.0["threads"].as_array_mut().unwrap();
        let id = threads.len();
        threads.push(
            json!({"id": id, "name": "t", "count": 1, "measured": "user_and_system", "rows": rows}),
        );
        self
    }

    /// The calls of this phase on the first thread are units.
    fn with_units(mut self, kind: &str) -> Self {
        let kind = self.phase(kind);
        let rows = self.0["threads"][0]["rows"].as_array_mut().unwrap();
        let mut row = rows.iter().find(|it| it["phase"] == kind).unwrap().clone();
        row["parent"] = "unit".into();
        rows.push(row);
        self
    }

    /// Some thread was in this phase for the first `ms` of the run.
    fn open_for(mut self, name: &str, ms: f64) -> Self {
        let (id, ns) = (self.phase(name).to_string(), (ms * MS) as u64);
        self.0["phases"][id]["coverage"] = json!([[0, ns, ns, ns]]);
        self
    }

    fn with(mut self, field: &str, value: impl Into<Value>) -> Self {
        self.0[field] = value.into();
        self
    }

    fn running(self) -> Self {
        self.with("finished", false)
            .with("interval_ns", 1_000_000_000)
    }

    fn save(&self, folder: &Path, name: &str) {
        let profile = json!({"format": "timevar-profile", "version": 1, "runs": [self.0]});
        write(folder, name, &profile.to_string());
    }
}

/// The exit code, and all that was printed with single spaces.
fn diff_in(folder: &Path, arguments: &str) -> (i32, String) {
    let (code, printed, said) =
        outcome(timevar(folder, &["diff"]).args(arguments.split_whitespace()));
    let words = Vec::from_iter(printed.split_whitespace().chain(said.split_whitespace()));
    (code.unwrap(), words.join(" "))
}

/// Asserts the exit code of a gate at 5%, and some things that it prints.
#[track_caller]
fn gate([old, new]: [&Recording; 2], more: &str, code: i32, phrases: &[&str]) {
    let folder = tempfile::tempdir().unwrap();
    old.save(folder.path(), "old");
    new.save(folder.path(), "new");
    let (found, text) = diff_in(folder.path(), &format!("old new --fail-over 5% {more}"));
    assert!(
        found == code && phrases.iter().all(|it| text.contains(it)),
        "{found}: {text}"
    );
}

#[test]
fn a_dearer_request_fails_with_less_traffic_and_more_traffic_alone_passes() {
    let requests = |count, ms| Recording::of(&[("request", count, ms, 0.0)]);
    let old = requests(500, 1.0);
    let dearer = [
        "CPU time per call",
        "request 1.00 ms 2.00 ms +1.00 ms +100.0% 500 200 -60.0%",
        "The number of calls went from 500 to 200 (-60.0%).",
        "The change in the cost of a call is +100.0%",
    ];
    gate([&old, &requests(200, 2.0)], "", 1, &dearer);
    let busier = requests(1000, 1.0);
    let same = ["+0.0% 500 1,000 +100.0%"];
    gate([&old, &busier], "--as service --each 0", 0, &same);
    gate(
        [&old, &busier],
        "--as service --measure wall",
        0,
        &["wall time per call"],
    );
    gate([&old, &busier], "--as batch", 1, &["the total is +100.0%"]);
    let row = "request,1000000,1000000,0,0.000,,500,1000,false,100.000,request";
    gate(
        [&old, &busier],
        "--as service --format csv",
        0,
        &["count_change_percent,per", row],
    );
}

#[test]
fn a_batch_job_that_makes_more_calls_fails() {
    let nested =
        |calls| Recording::of(&[("compile", 1, 1.0, 0.0), ("compile/pass", calls, 1.0, 0.0)]);
    let in_stages = |calls| Recording::of(&[("parse", 1, 10.0, 0.0), ("pass", calls, 1.0, 0.0)]);
    let in_a_loop = |calls| Recording::of(&[("read", 50, 1.0, 0.0), ("pass", calls, 1.0, 0.0)]);
    let labelled = |calls| {
        Recording::of(&[("pass", calls, 1.0, 0.0)])
            .with("labels", json!({"role": "cc1", "file": "a.c"}))
    };
    for job in [nested, in_stages, in_a_loop, labelled] {
        let says = ["as for two runs of one batch job. The counts differ."];
        gate([&job(100), &job(200)], "", 1, &says);
        gate([&job(100), &job(100)], "", 0, &["batch job"]);
        for service in ["--as service", "--per pass"] {
            gate(
                [&job(100), &job(200)],
                service,
                0,
                &["Times are per call of"],
            );
        }
    }
    gate(
        [&nested(100), &nested(200)],
        "--per pas",
        2,
        &["a phase called `pas`"],
    );
}

#[test]
fn a_gate_does_not_pass_on_the_guess_that_more_repeats_are_more_traffic() {
    let phases = |count| Recording::of(&[("pass", count, 1.0, 0.0)]);
    let units = |count| phases(count).with_units("pass");
    for job in [&phases as &dyn Fn(u64) -> Recording, &units] {
        let refusal = ["(the total, +100.0%). Add --as batch or --as service"];
        gate([&job(100), &job(200)], "", 2, &refusal);
        gate(
            [&job(100), &job(200)],
            "--phase pass",
            2,
            &["(pass, +100.0%)"],
        );
        gate([&job(100), &job(200)], "--as batch", 1, &[]);
        gate([&job(100), &job(200)], "--as service", 0, &[]);
        // These pass whichever it is.
        gate([&job(100), &job(103)], "", 0, &["looks like a service"]);
        gate([&job(200), &job(100)], "", 0, &["looks like a service"]);
    }
}

#[test]
fn one_more_unit_does_not_make_a_batch_job_a_service() {
    let job = |files, load| {
        Recording::of(&[("load", 1, load, 0.0), ("file", files, 2.0, 0.0)]).with_units("file")
    };
    gate([&job(300, 50.0), &job(301, 250.0)], "", 1, &["batch job"]);
}

#[test]
fn a_thread_for_each_connection_is_a_service_however_long_each_of_its_waits() {
    let server = |requests: u64, ms| {
        let calls = [
            ("connection", 1, 0.0, 0.0),
            ("connection/receive", requests, 0.0, 500.0 / requests as f64),
            ("connection/request", requests, ms, 0.0),
        ];
        (1..12).fold(Recording::of(&calls), |run, _| run.with_thread(&calls))
    };
    gate(
        [&server(8, 1.0), &server(4, 2.0)],
        "",
        1,
        &["a call is +100.0%"],
    );
    gate([&server(4, 1.0), &server(8, 1.0)], "", 0, &["often idle"]);
}

#[test]
fn a_service_is_known_by_its_units_by_its_idleness_or_by_still_running() {
    let server = |requests, ms, idle| {
        Recording::of(&[
            ("load", 1, 20.0, 0.0),
            ("serve", 1, 1.0, idle),
            ("serve/request", requests, ms, 0.0),
        ])
    };
    let kinds: [(&dyn Fn(u64, f64) -> Recording, _); 3] = [
        (
            &|count, ms| server(count, ms, 0.0).with_units("request"),
            "its work is in units",
        ),
        (&|count, ms| server(count, ms, 2000.0), "it was often idle"),
        (
            &|count, ms| server(count, ms, 0.0).running(),
            "it was still running",
        ),
    ];
    for (service, why) in kinds {
        let aside = "load 20.0 ms 20.0 ms";
        gate(
            [&service(1000, 1.0), &service(500, 1.0)],
            "",
            0,
            &[why, aside],
        );
        gate(
            [&service(500, 1.0), &service(200, 2.0)],
            "",
            1,
            &[why, "a call is +100.0%"],
        );
        gate(
            [&service(500, 1.0), &service(200, 1.0)],
            "--phase load",
            2,
            &["outside the calls"],
        );
    }
}

#[test]
fn a_service_is_not_judged_by_its_idle_time_or_by_how_long_it_ran() {
    let server = |waiting, idle| {
        Recording::of(&[("", 1, idle / 100.0, idle), ("request", 100, 1.0, waiting)])
    };
    let old = server(1.0, 500.0);
    for measure in ["cpu", "wall", "summed-wall"] {
        let more = format!("--measure {measure} --each 0");
        gate([&old, &server(1.0, 5000.0)], &more, 0, &[]);
    }
    let slower = ["whole call 2.00 ms 3.00 ms +1.00 ms +50.0%"];
    gate([&old, &server(2.0, 200.0)], "--measure wall", 1, &slower);
}

#[test]
fn a_phase_that_waits_for_work_is_no_call_and_no_part_of_one() {
    let beside =
        |ms, polls| Recording::of(&[("poll", polls, 0.01, 10.0), ("request", 100, ms, 0.0)]);
    let within = |ms, polls| {
        let calls = [("turn", 100, ms, 0.0), ("turn/poll", polls, 0.01, 10.0)];
        let mut run = Recording::of(&calls).running();
        run.0["phases"]["2"]["idle"] = true.into();
        run
    };
    for server in [beside, within] {
        let more = "--measure wall --each 0";
        gate(
            [&server(1.0, 100), &server(1.0, 900)],
            more,
            0,
            &["whole call 1.00 ms 1.00 ms", "poll 1.00 s 9.01 s"],
        );
        gate(
            [&server(1.0, 900), &server(2.0, 100)],
            more,
            1,
            &["a call is +100.0%"],
        );
    }
    // A batch job reads the same input as often each time, so its waiting is its own.
    let batch = |ms| Recording::of(&[("read", 100, 0.01, ms), ("parse", 100, 1.0, 0.0)]);
    gate(
        [&batch(10.0), &batch(20.0)],
        "--measure wall",
        1,
        &["batch job"],
    );
}

#[test]
fn another_mix_of_requests_passes_and_more_work_within_one_fails() {
    let server = |pages, exports, queries: u64| {
        let calls = [
            ("page", pages, 1.0, 0.0),
            ("page/query", pages * queries, 0.5, 0.0),
            ("export", exports, 20.0, 0.0),
            ("export/query", exports, 4.0, 0.0),
        ];
        Recording::of(&calls).running()
    };
    let old = server(1000, 10, 1);
    let same = ["export 20.0 ms 20.0 ms", "+0.0% 1,010 600", "the same mix"];
    gate([&old, &server(100, 500, 1)], "--each 0", 0, &same);
    let dearer = ["query 500 µs 1.50 ms +1.00 ms +200.0%"];
    gate([&old, &server(100, 10, 3)], "", 1, &[]);
    gate(
        [&old, &server(100, 10, 3)],
        "--per page --phase query",
        1,
        &dearer,
    );
}

#[test]
fn kinds_of_unit_are_compared_by_the_cost_of_one() {
    let jobs = |count, ms| Recording::of(&[("job", count, ms, 0.0)]).with_units("job");
    let more = "--as service --by kind --each 0";
    gate(
        [&jobs(50, 2.0), &jobs(500, 2.0)],
        more,
        0,
        &["job 2.00 ms 2.00 ms"],
    );
    gate(
        [&jobs(50, 2.0), &jobs(20, 3.0)],
        more,
        1,
        &["job 2.00 ms 3.00 ms"],
    );
}

#[test]
fn calls_that_only_one_side_has_are_named_and_no_traffic_is_no_pass() {
    let old = Recording::of(&[("page", 100, 1.0, 0.0)]).running();
    let more = Recording::of(&[("page", 100, 1.0, 0.0), ("search", 50, 9.0, 0.0)]).running();
    gate(
        [&old, &more],
        "",
        0,
        &["only some runs have calls of `search`", "search 0 450 ms"],
    );
    let deaf = Recording::of(&[("", 1, 1.0, 900.0)]).running();
    gate([&old, &deaf], "", 2, &["no repeated call in common"]);
}

#[test]
fn wall_time_is_how_long_the_program_took() {
    let pool = |threads: u64, job_ms: f64| {
        let (jobs, elapsed) = (4 / threads, (4 / threads) as f64 * job_ms);
        let joiner = Recording::of(&[("pool", 1, 0.0, elapsed)]);
        let worker = |run: Recording, _| run.with_thread(&[("job", jobs, 0.0, job_ms)]);
        let run = (0..threads).fold(joiner, worker);
        run.open_for("pool", elapsed).open_for("job", elapsed)
    };
    let (serial, parallel) = (pool(1, 200.0), pool(4, 400.0));
    let faster = [
        "old summed new summed",
        "job 800 ms 400 ms -400 ms -50.0% 4 4 800 ms 1.60 s",
        "elapsed 800 ms 400 ms -400 ms -50.0% 1.60 s 2.00 s",
    ];
    gate([&serial, &parallel], "--measure wall --each 0", 0, &faster);
    gate(
        [&parallel, &serial],
        "--measure wall",
        1,
        &["the elapsed time is +100.0%"],
    );
    let summed = ["summed wall time", "the total is +25.0%"];
    gate([&serial, &parallel], "--measure summed-wall", 1, &summed);

    let uncovered = Recording::of(&[("job", 2, 9.0, 0.0)]).with_thread(&[("job", 2, 9.0, 0.0)]);
    let unknown = ["how long `job` took is not known"];
    gate(
        [&serial, &uncovered],
        "--measure wall --phase job",
        2,
        &unknown,
    );
}

#[test]
fn processes_that_ran_side_by_side_count_once_and_a_pause_between_them_not_at_all() {
    let folder = tempfile::tempdir().unwrap();
    for (name, start_ms) in [("old/a", 1), ("old/b", 5001), ("new/a", 1), ("new/b", 21)] {
        let run = Recording::of(&[("work", 1, 100.0, 0.0)]);
        run.with("start_unix_ns", start_ms * 1_000_000u64)
            .save(folder.path(), name);
    }
    let (_, text) = diff_in(folder.path(), "old new --measure wall --by role");
    for row in [
        "p 200 ms 120 ms",
        "elapsed 200 ms 120 ms -80.0 ms -40.0% 200 ms 200 ms",
    ] {
        assert!(text.contains(row), "{text}");
    }
}

#[test]
fn two_copies_of_one_run_are_compared_by_what_came_between_them() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    // Each copy has the calls of the one before it, and these more.
    let mut so_far: Vec<(u64, f64)> = Vec::new();
    for (name, calls) in [
        ("1400", (10_000, 0.005)),
        ("1405", (3000, 0.005)),
        ("1410", (50, 20.0)),
    ] {
        so_far.push(calls);
        let count: u64 = so_far.iter().map(|it| it.0).sum();
        let ms: f64 = so_far.iter().map(|it| it.0 as f64 * it.1).sum();
        let mut copy =
            Recording::of(&[("request", count, ms / count as f64, 0.0)]).with("id", "one");
        let mut lengths = std::collections::BTreeMap::<_, u64>::new();
        for &(calls, ms) in &so_far {
            *lengths.entry(bucket_of(ms * MS)).or_default() += calls;
        }
        copy.0["threads"][0]["rows"][1]["histogram"] = json!(Vec::from_iter(lengths));
        copy.with("finished", false).save(folder, name);
    }
    let expect = |arguments: &str, code, phrase: &str| {
        let (found, text) = diff_in(folder, &format!("{arguments} --fail-over 5%"));
        let is_noted = text.contains("is a later copy of the same run as");
        assert!(
            found == code && is_noted && text.contains(phrase),
            "{found}: {text}"
        );
    };
    let p99 = "--measure p99 --phase request";
    expect(&format!("1405 1410 {p99}"), 1, "request 4.99 µs 20.4 ms");
    expect(&format!("1400 1405 {p99}"), 0, "+0.0% 10,000 3,000");
    expect("1405 1410", 1, "request 5.00 µs 20.0 ms");
    expect("1400 1405", 0, "10,000 3,000");
    expect("1410 1405", 0, "request 20.0 ms 5.00 µs");
    // Among several copies, each is of what came after the one before it.
    expect("1400 1410 --old 1405", 1, "6,500 50");
    let (_, text) = diff_in(folder, "1410 1410");
    assert!(
        text.contains("13,050 13,050") && !text.contains("copy"),
        "{text}"
    );
}
