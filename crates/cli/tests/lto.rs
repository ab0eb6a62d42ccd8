//! Links with link-time optimisation and repeated compiles, in builds whose times are made up and so exact.

mod common;

use common::*;
use serde_json::{Value, json};
use tempfile::TempDir;

const MS: u64 = 1_000_000;
const MIB: u64 = 1 << 20;

/// A run of make on 2 cores.
struct Recording {
    processes: Vec<Value>,
    runs: Vec<Value>,
}

impl Recording {
    fn new() -> Self {
        Self {
            processes: vec![json!({"kind": "tool", "subject": "make", "cpu_ns": 0, "status": 0})],
            runs: Vec::new(),
        }
    }

    /// Gives the index of the new process, which is also its id. `what` is its kind and its subject.
    fn add(&mut self, parent: usize, what: &str, [start, end]: [u64; 2], more: Value) -> usize {
        let (index, (kind, subject)) = (self.processes.len(), what.split_once(' ').unwrap());
        let mut process = json!({
            "parent": parent, "pid": index, "kind": kind, "subject": subject, "status": 0,
            "start_ns": start * MS, "wall_ns": (end - start) * MS, "cpu_ns": (end - start) * MS,
        });
        for (key, value) in more.as_object().unwrap() {
            process[key] = value.clone();
        }
        self.processes.push(process);
        index
    }

    /// Adds a profile of a process, with phases that have these milliseconds of self time.
    fn profile(&mut self, pid: usize, labels: Value, phases: &[(&str, u64)]) -> &mut Value {
        let mut names = json!({"0": {"name": "(unattributed)", "group": "default"}});
        let mut rows = vec![json!({"parent": "thread", "phase": 0})];
        for (phase, (name, ms)) in (1..).zip(phases) {
            names[phase.to_string()] = json!({"name": name, "group": "default"});
            rows.push(json!({"parent": 0, "phase": phase, "count": 1, "user_ns": ms * MS}));
        }
        let process = &self.processes[pid];
        self.runs.push(json!({
            "id": format!("run{pid}"), "program": "p", "host": "h", "pid": pid, "finished": true,
            "start_unix_ns": MS + process["start_ns"].as_u64().unwrap(), "window_ns": [0, process["wall_ns"]],
            "labels": labels, "clock": {"name": "tsc", "hz": 2e9, "error": 0.0}, "health": {}, "phases": names,
            "threads": [{"id": 1, "name": "main", "count": 1, "measured": "user_and_system", "rows": rows}],
        }));
        self.runs.last_mut().unwrap()
    }

    fn store(mut self) -> TempDir {
        let ns = |process: &Value, key: &str| process[key].as_u64().unwrap_or(0);
        let ends = self
            .processes
            .iter()
            .map(|it| ns(it, "start_ns") + ns(it, "wall_ns"));
        self.processes[0]["wall_ns"] = json!(ends.max());
        let cpu: u64 = self.processes.iter().map(|it| ns(it, "cpu_ns")).sum();
        let build = json!({"cores": 2, "cpu_ns": cpu, "start_unix_ns": MS, "whole_command_lines": false, "processes": self.processes});
        let command = json!({"id": "make", "program": "make", "exit_code": 0, "build": build});
        let profile = json!({"format": "timevar-profile", "version": 1, "runs": self.runs, "commands": [command]});
        let folder = tempfile::tempdir().unwrap();
        write(&folder, "build.json", &profile.to_string());
        folder
    }
}

/// A link that is serial for its first second and its last half. Each partition has its start, its
/// end and the time of its slowest function, in milliseconds.
fn gcc_link(flags: &str, partitions: &[[u64; 3]]) -> TempDir {
    let mut it = Recording::new();
    let end = partitions.iter().map(|it| it[1]).max().unwrap();
    let driver = json!({"command": format!("gcc {flags} a.o -o app"), "cpu_ns": 500 * MS});
    let link = it.add(0, "link app", [0, end + 500], driver);
    it.add(
        link,
        "run lto1",
        [0, 1000],
        json!({"peak_bytes": 300 * MIB}),
    );
    for (number, &[start, end, function]) in (0..).zip(partitions) {
        let driver = it.add(link, "link a.out", [start, end], json!({"cpu_ns": 0}));
        let memory = json!({"peak_bytes": (100 + number) * MIB});
        let lto1 = it.add(driver, "partition lto1", [start, end - 100], memory);
        it.add(driver, "run as", [end - 100, end], json!({}));
        let labels = json!({"role": "ltrans", "file": format!("app.ltrans{number}.ltrans")});
        it.profile(lto1, labels, &[("function", 500), ("tree PRE", 200)])["slowest_units"] = json!([{
            "name": format!("f{number}"), "kind": "function", "start_unix_ns": 0, "phases": [],
            "time": {"wall_ns": function * MS, "cpu_ns": function * MS}, "labels": {"source": "vm.c"},
        }]);
    }
    it.store()
}

/// Each module has its name, its thread, its start and its end. The last is followed by half a second.
fn lld_link(command: &str, modules: &[(&str, &str, u64, u64)]) -> TempDir {
    let mut it = Recording::new();
    let time = [0, modules.iter().map(|it| it.3).max().unwrap() + 500];
    let driver = it.add(
        0,
        "link app",
        time,
        json!({"command": "clang -flto=thin …", "cpu_ns": 0}),
    );
    let cpu_ms = 1500 + modules.iter().map(|it| it.3 - it.2).sum::<u64>();
    let more = json!({"command": command, "peak_bytes": 200 * MIB, "cpu_ns": cpu_ms * MS});
    let lld = it.add(driver, "link app", time, more);
    let modules = modules.iter().map(|(name, thread, start, end)| {
        json!({"name": name, "thread": thread, "start_ns": start * MS, "wall_ns": (end - start) * MS, "functions": [["f", 100 * MS]]})
    });
    it.profile(
        lld,
        json!({"role": "lld", "file": "app"}),
        &[("LTO", 4000), ("GVNPass", 300)],
    )["lto_modules"] = modules.collect();
    it.store()
}

/// Four files that `program` compiles, each into the objects of `folders`, for a second each.
fn library(program: &str, folders: &[&str]) -> TempDir {
    let mut it = Recording::new();
    let length = 1000 * folders.len() as u64;
    for file in 0..4 {
        let mut start = file / 2 * length;
        let shell = it.add(0, program, [start, start + length], json!({"cpu_ns": 0}));
        for folder in folders {
            let output = json!({"variant": format!("src/{folder}{file}.o")});
            it.add(
                shell,
                &format!("compile src/{file}.c"),
                [start, start + 1000],
                output,
            );
            start += 1000;
        }
    }
    it.store()
}

/// The report, with single spaces.
fn report(folder: &TempDir, options: &[&str]) -> String {
    let (text, _) = succeed(timevar(folder, &["report", "build.json"]).args(options));
    Vec::from_iter(text.split_whitespace()).join(" ")
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part}\n{text}");
    }
}

const TWO_AT_ONCE: [[u64; 3]; 3] = [[1000, 3000, 200], [1000, 7000, 5000], [3000, 4000, 200]];
const TWO_THREADS: [(&str, &str, u64, u64); 3] = [
    ("a.o", "one", 1000, 5000),
    ("b.o", "two", 1000, 2000),
    ("c.o", "two", 2000, 3000),
];

#[test]
fn a_link_by_gcc_is_explained() {
    let link = gcc_link("-flto=2", &TWO_AT_ONCE);
    for options in [&[][..], &["--view", "lto"]] {
        let parts = [
            "ltrans1 6.00 s 1.00 s 6.00 s 101 MiB ltrans0 2.00 s",
            "3 partitions ran 2 at a time, and the slowest took 2.0 times the mean, in a link of 7.50 s.",
            "The serial part took 1.50 s: 1.00 s to read and analyse the whole program, and 500 ms for",
            "Slowest functions of ltrans1: f1 (vm.c, 5.00 s).",
            "`f1` alone took 67% of the link.",
            "Memory: 300 MiB for the whole-program stage, and up to 203 MiB for partitions at one time.",
        ];
        assert_has(&report(&link, options), &parts);
    }
    let row = &csv(&link, &["build.json", "--view", "lto"])[0];
    let cells = ["thread", "serial_ns", "slowest_function"].map(|key| &*row[key]);
    assert_eq!(cells, ["ltrans1", "1500000000", "f1"]);
    let of_small_functions = TWO_AT_ONCE.map(|[start, end, _]| [start, end, 600]);
    assert!(!report(&gcc_link("-flto=2", &of_small_functions), &[]).contains("alone took"));
}

#[test]
fn a_phase_that_only_holds_passes_is_no_pass() {
    assert_has(
        &report(&lld_link("ld.lld", &TWO_THREADS), &[]),
        &["GVNPass, 300 ms"],
    );
    let link = gcc_link("-flto=2", &TWO_AT_ONCE);
    assert_has(&report(&link, &[]), &["tree PRE, 600 ms"]);
    assert!(!report(&link, &["--view", "processes"]).contains("function"));
}

#[test]
fn a_link_by_lld_is_explained() {
    let parts = [
        "The busiest thread took 1.3 times the mean, in a link of 5.50 s.",
        "The serial part took 1.50 s: 1.00 s to read",
        "Slowest modules: a.o (4.00 s),",
        "Slowest functions of one: f (a.o, 100 ms).",
        "Memory: 200 MiB for lld",
    ];
    assert_has(&report(&lld_link("ld.lld …", &TWO_THREADS), &[]), &parts);
}

#[test]
fn a_function_in_llds_trace_is_counted_once() {
    let event = |name: &str, detail: &str, start: u64, length: u64| json!({"ph": "X", "pid": 1, "tid": 1, "name": name, "ts": start * 1000, "dur": length * 1000, "args": {"detail": detail}});
    let events = [
        event("PassManager<Function>", "f", 110, 50),
        event("PassManager<Function>", "f", 100, 100),
        event("OptFunction", "_ZN1n1gEi", 200, 120),
        event("OptFunction", "f", 320, 30),
        event("OptModule", "a.o", 200, 200),
        event("LTO", "", 50, 400),
    ];
    let folder = tempfile::tempdir().unwrap();
    write(
        &folder,
        "build.json",
        &json!({"traceEvents": events}).to_string(),
    );
    let functions = "f (a.o, 130 ms), n::g(int) (a.o, 120 ms).";
    assert_has(&report(&folder, &["--view", "lto"]), &[functions]);
}

#[test]
fn files_that_are_compiled_twice_are_noticed() {
    let note =
        "The build compiled 4 files more than once, such as `src/3.c`. The repeats took 4.00 s";
    assert_has(&report(&library("shell sh", &["a/", "b/"]), &[]), &[note]);
    assert!(!report(&library("shell sh", &["a/"]), &[]).contains("more than once"));
}

#[test]
fn libtool_is_told_to_leave_out_its_static_copies() {
    let advice = [
        "libtool compiled 4 files a second time for static libraries, which took 4.00 s.",
        "configure with --disable-static. This would save about 2.00 s (50%).",
    ];
    assert_has(
        &report(&library("shell libtool", &[".libs/", ""]), &[]),
        &advice,
    );
    for twin in [
        library("shell libtool", &[".libs/"]),
        library("shell sh", &[".libs/", ""]),
    ] {
        assert!(!report(&twin, &[]).contains("--disable-static"));
    }
}

#[test]
fn gcc_is_given_more_jobs_only_if_its_flags_held_it_back() {
    let serial = [[1000, 3000, 200], [3000, 5000, 200], [5000, 7000, 200]];
    // Three equal partitions take two rounds on two cores.
    let saving = "This would save about 2.00 s (27%).";
    for (flags, remedy) in [
        ("-flto", "Link with -flto=auto."),
        ("-flto=1", "Link with -flto=2 in the place of -flto=1."),
    ] {
        let evidence = "its 3 partitions ran 1 at a time, for 6.00 s.";
        assert_has(
            &report(&gcc_link(flags, &serial), &[]),
            &[evidence, remedy, saving],
        );
    }
    let longest_last = [[1000, 2000, 200], [2000, 3000, 200], [3000, 7000, 200]];
    assert_has(&report(&gcc_link("-flto", &longest_last), &[]), &[saving]);
    for twin in [
        gcc_link("-flto=auto", &serial),
        gcc_link("-flto=8", &serial),
        gcc_link("-flto=2", &TWO_AT_ONCE),
    ] {
        assert_has(&report(&twin, &[]), &["No advice: no flag"]);
    }
}

#[test]
fn gcc_is_given_more_partitions_only_if_they_can_share_the_work() {
    let advice = [
        "has too few partitions for the cores: its 1 partition took 4.00 s.",
        "Link with -flto=2 --param=lto-partitions=8 --param=lto-min-partition=1,",
        "This would save about 1.65 s (30%).",
    ];
    assert_has(
        &report(&gcc_link("-flto", &[[1000, 5000, 200]]), &[]),
        &advice,
    );
    for twin in [
        gcc_link("-flto", &[[1000, 5000, 3500]]),
        gcc_link("-flto -flto-partition=one", &[[1000, 5000, 200]]),
    ] {
        assert_has(&report(&twin, &[]), &["No advice: no flag"]);
    }
}

#[test]
fn lld_is_given_a_cache_only_if_it_is_known_to_have_none() {
    let advice = [
        "Link with -Wl,--thinlto-cache-dir=thinlto-cache.",
        "This would save about 4.00 s (73%).",
    ];
    assert_has(&report(&lld_link("ld.lld …", &TWO_THREADS), &[]), &advice);
    for twin in [
        lld_link("ld.lld --thinlto-cache-dir=…", &TWO_THREADS),
        lld_link("ld.lld", &TWO_THREADS),
        lld_link("ld.lld @flags", &TWO_THREADS),
        lld_link("ld.lld …", &[("ld-temp.o", "lld", 1000, 5000)]),
    ] {
        assert_has(&report(&twin, &[]), &["No advice: no flag"]);
    }
}

#[test]
fn lld_is_given_more_jobs_by_the_flag_that_limited_them() {
    let serial = [("a.o", "one", 1000, 4000), ("b.o", "one", 4000, 6000)];
    let screen = |flag| {
        report(
            &lld_link(&format!("ld.lld --thinlto-cache-dir=… {flag}"), &serial),
            &[],
        )
    };
    for (flag, remedy) in [
        (
            "--thinlto-jobs=1",
            "-Wl,--thinlto-jobs=2 in the place of -Wl,--thinlto-jobs=1.",
        ),
        (
            "-plugin-opt=jobs=1",
            "with -flto-jobs=2 in the place of -flto-jobs=1.",
        ),
    ] {
        assert_has(
            &screen(flag),
            &[remedy, "This would save about 2.00 s (31%)."],
        );
    }
    assert_has(&screen("--thinlto-jobs=2"), &["No advice: no flag"]);
}
