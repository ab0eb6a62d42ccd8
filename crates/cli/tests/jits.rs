//! The JITs of Node and Java, run for real, and the logs of .NET, which is too large to install here.

mod common;

use common::*;
use std::path::Path;
use std::process::Command;

const DOTNET_METHODS: &str = include_str!("jits/dotnet.csv");
const DOTNET_SUMMARY: &str = include_str!("jits/dotnet.txt");

const HOT_SCRIPT: &str = "
function sum(values) { let all = 0; for (const value of values) all += value; return all; }
const values = Array.from({ length: 100 }, (_, index) => index);
let all = 0;
for (let round = 0; round < 50000; round++) all += sum(values);
console.error(all, process.env.NODE_OPTIONS === '--no-warnings');
process.exitCode = 3;
";

const HOT_CLASS: &str = "public class Hot {
    static int square(int value) { return value * value; }
    public static void main(String[] arguments) {
        long all = 0;
        for (int round = 0; round < 200000; round++) all += square(round % 3);
        System.out.println(all + \" \" + System.getProperty(\"mine\"));
        System.exit(3);
    }
}";

fn sum(rows: &Rows, column: &str) -> u64 {
    rows.iter()
        .map(|row| row[column].parse::<u64>().unwrap())
        .sum()
}

/// A view of a .NET log as CSV, with a cycle taken for half a nanosecond, and what was said.
fn dotnet(text: &str, view: &str) -> (Option<i32>, Rows, String) {
    let folder = tempfile::tempdir().unwrap();
    write(&folder, "log", text);
    let mut report = timevar(
        &folder,
        &["report", "log", "--format", "csv", "--view", view],
    );
    let (code, out, said) = outcome(report.env("TIMEVAR_DOTNET_HZ", "2e9"));
    let mut reader = csv::Reader::from_reader(out.as_bytes());
    (
        code,
        reader.deserialize().map(Result::unwrap).collect(),
        said,
    )
}

fn words(folder: impl AsRef<Path>, arguments: &[&str]) -> String {
    let (text, _) = succeed(&mut timevar(folder, arguments));
    Vec::from_iter(text.split_whitespace()).join(" ")
}

#[test]
fn dotnets_rows_and_its_summary_agree_with_its_own_cycles() {
    let (_, methods, _) = dotnet(DOTNET_METHODS, "names");
    // The summary says: 6 methods, 639 bytecodes, and 42.014 Mcycles.
    assert_eq!([sum(&methods, "count"), sum(&methods, "size")], [6, 639]);
    let slowest = ["unit", "kind", "wall_ns", "cpu_ns"].map(|column| &*methods[0][column]);
    assert_eq!(slowest, ["P:Main()", "FullOpts", "13591695", ""]);
    assert!(
        methods
            .iter()
            .any(|row| row["unit"] == "P:Add[int,long](int,int):int")
    );
    for log in [DOTNET_METHODS, DOTNET_SUMMARY] {
        let (_, phases, said) = dotnet(log, "flat");
        assert_eq!(said, "");
        assert!(sum(&phases, "self_wall_ns").abs_diff(21_007_000) < 1000);
        let ns = |phase, column| cell(&phases, phase, column).parse::<u64>().unwrap();
        assert_eq!(ns("Morph - Inlining", "total_wall_ns") / 10_000, 841);
        // Its 0.96 Mcycles are those of its three parts, and count once.
        assert_eq!(
            ns("Linear scan register alloc", "total_wall_ns") / 10_000,
            48
        );
        assert!(ns("Linear scan register alloc", "self_wall_ns") < 1000);
        assert!(phases.iter().all(|row| !row["phase"].starts_with("Inline")));
    }
}

#[test]
fn a_process_in_both_of_dotnets_logs_counts_once_and_its_rate_is_questioned() {
    let folder = tempfile::tempdir().unwrap();
    write(&folder, "a.txt", DOTNET_SUMMARY);
    write(&folder, "b.csv", DOTNET_METHODS);
    let report = words(&folder, &["report", "."]);
    assert!(
        report.contains("MinOpts 5 ") && !report.contains("all tiers"),
        "{report}"
    );
    assert!(report.contains("set TIMEVAR_DOTNET_HZ"), "{report}");
    assert!(report.contains("1× FullOpts; 1× MinOpts"), "{report}");
    assert!(report.contains("phases of each kind (10 of "), "{report}");
    let names = words(&folder, &["report", ".", "--view", "names", "--top", "2"]);
    assert!(names.starts_with("unit (2 of 5) kind"), "{names}");
}

#[test]
fn dotnet_logs_are_read_when_appended_quoted_or_saved_on_windows() {
    let (_, rows) = DOTNET_METHODS.split_once('\n').unwrap();
    let later = rows.replace("350221664.646396", "999000000.000001");
    let later = later.replace("P:Main()", "P:Say[\"a\",\"b\"]()");
    let log = format!("\u{feff}a title\n{DOTNET_METHODS}\n{later}").replace('\n', "\r\n");
    let (code, methods, said) = dotnet(&log, "names");
    assert_eq!((code, sum(&methods, "count"), &*said), (Some(0), 12, ""));
    assert!(
        methods
            .iter()
            .any(|row| row["unit"] == "P:Say[\"a\",\"b\"]()")
    );
    assert_eq!(dotnet(&log, "processes").1.len(), 2);

    let later = DOTNET_SUMMARY.replace("6 methods", "7 methods");
    let (_, phases, _) = dotnet(
        &format!("{DOTNET_SUMMARY}{later}").replace('\n', "\r\n"),
        "flat",
    );
    assert_eq!(cell(&phases, "(all tiers)", "count"), "13");
}

/// The log as a spreadsheet saves it, after `change` has been made to each row. The first is the header.
fn resaved(separator: u8, change: impl Fn(usize, &mut Vec<String>)) -> String {
    let mut reader = csv::ReaderBuilder::new();
    let mut saved = csv::WriterBuilder::new()
        .delimiter(separator)
        .from_writer(Vec::new());
    for (at, row) in reader
        .has_headers(false)
        .from_reader(DOTNET_METHODS.as_bytes())
        .deserialize()
        .enumerate()
    {
        let mut row: Vec<String> = row.unwrap();
        change(at, &mut row);
        saved.write_record(row).unwrap();
    }
    String::from_utf8(saved.into_inner().unwrap()).unwrap()
}

#[test]
fn a_dotnet_log_from_a_spreadsheet_reads_as_the_original_does() {
    let headings = |change: fn(&str) -> String| {
        resaved(b',', |at, row| {
            row.iter_mut()
                .filter(|_| at == 0)
                .for_each(|it| *it = change(it))
        })
    };
    let added = |at: usize, row: &mut Vec<String>| {
        let cell = |heading: &str, cell: String| if at == 0 { heading.into() } else { cell };
        row.insert(20, cell("ms", format!("{at}.5")));
        row.insert(1, cell("Remark", "slow; \"very\", even".into()));
        row.insert(0, cell("Row", at.to_string()));
        row.push(cell("Rank", format!("{at}000")));
    };
    let rounded = |_, row: &mut Vec<String>| {
        *row.last_mut().unwrap() = row.last().unwrap().replace(".646396", ",65");
    };
    let logs = [
        resaved(b';', rounded).trim_end().into(),
        resaved(b'\t', |_, _| {}).replace('\n', "\r"),
        headings(str::to_uppercase),
        headings(str::to_lowercase),
        resaved(b',', |_, row| row.reverse()),
        resaved(b';', |_, row| row.rotate_left(40)),
        resaved(b',', added),
        resaved(b'\t', added),
    ];
    for view in ["names", "tree"] {
        let original = dotnet(DOTNET_METHODS, view);
        for log in &logs {
            assert_eq!(dotnet(log, view), original, "{log}");
        }
    }
    let (code, _, said) = dotnet(&resaved(b';', |_, row| _ = row.pop()), "names");
    assert!(
        code == Some(2) && said.contains("has no column CPS"),
        "{said}"
    );
}

#[test]
fn the_times_of_a_dotnet_log_are_estimates_unless_its_rate_is_given() {
    let folder = tempfile::tempdir().unwrap();
    write(&folder, "methods", DOTNET_METHODS);
    write(&folder, "summary", DOTNET_SUMMARY);
    succeed(&mut timevar(
        &folder,
        &["merge", "methods", "-o", "stored.json"],
    ));
    for log in ["methods", "summary", "stored.json"] {
        for view in ["units", "flat", "summary"] {
            let report = words(&folder, &["report", log, "--view", view]);
            let words = Vec::from_iter(report.split(' '));
            let mut times = words
                .windows(2)
                .filter(|it| ["µs", "ms"].contains(&it[1]))
                .peekable();
            assert!(
                times.peek().is_some() && times.all(|it| it[0].starts_with('~')),
                "{report}"
            );
        }
    }
    assert!(words(&folder, &["diff", "methods", "methods", "--by", "tier"]).contains("FullOpts ~"));
    for view in ["names", "units", "flat"] {
        assert_eq!(
            csv(&folder, &["methods", "--view", view])[0]["estimated"],
            "true"
        );
        assert_eq!(dotnet(DOTNET_METHODS, view).1[0]["estimated"], "false");
    }
}

#[test]
fn a_dotnet_log_that_is_cut_or_damaged_gives_what_is_whole_and_says_so() {
    for lost in [3, 12, 200] {
        let (code, methods, said) = dotnet(&DOTNET_METHODS[..DOTNET_METHODS.len() - lost], "names");
        assert_eq!((code, sum(&methods, "count")), (Some(0), 5));
        assert!(said.contains("cut short"), "{said}");
    }
    let (code, phases, said) = dotnet(&DOTNET_SUMMARY[..2000], "flat");
    assert_eq!(
        (code, cell(&phases, "(all tiers)", "count")),
        (Some(0), "6")
    );
    assert!(said.contains("cut short"), "{said}");

    let (code, methods, said) = dotnet(&DOTNET_METHODS.replace(",17862,", ","), "names");
    assert_eq!((code, sum(&methods, "count")), (Some(2), 5));
    assert!(said.contains("log:3: a row was left out"), "{said}");

    let wrapped = DOTNET_METHODS.replace(",17862,", ",18446744073709551000,");
    let (_, phases, said) = dotnet(&wrapped, "flat");
    assert!(sum(&phases, "self_wall_ns").abs_diff(21_007_000) < 1000);
    assert!(said.contains("do not fit"), "{said}");
}

#[test]
fn only_the_new_rows_of_the_users_own_dotnet_log_are_reported() {
    let folder = tempfile::tempdir().unwrap();
    write(&folder, "mine.csv", DOTNET_METHODS);
    let append = "row=$(tail -n 1 mine.csv); echo \"$row\" >>\"$DOTNET_JitTimeLogCsv\"";
    let mut run = timevar(
        &folder,
        &["run", "--jit", "-o", "out", "--", "sh", "-c", append],
    );
    succeed(run.env("DOTNET_JitTimeLogCsv", "mine.csv"));
    let count = |path| sum(&csv(&folder, &[path, "--view", "names"]), "count");
    assert_eq!(["out", "mine.csv"].map(count), [1, 7]);
}

#[test]
fn diff_compares_methods_and_tiers_and_its_gate_refuses_a_cut_log() {
    let folder = tempfile::tempdir().unwrap();
    let old = DOTNET_METHODS.replace("350221664.646396", "1000000000.000000");
    write(&folder, "old", &old);
    write(&folder, "new", &old.replace(",27183390,", ",54366780,"));
    for (by, row) in [("unit", "P:Main() (FullOpts)"), ("tier", "FullOpts")] {
        let diff = words(&folder, &["diff", "old", "new", "--by", by]);
        assert!(
            diff.contains(&format!("{row} 27.2 ms 54.4 ms +27.2 ms +100.0% 1 1")),
            "{diff}"
        );
    }
    write(&folder, "cut", &old[..old.len() - 100]);
    let (code, _, said) = outcome(&mut timevar(
        &folder,
        &["diff", "old", "cut", "--fail-over", "5%"],
    ));
    assert!(
        code == Some(2) && said.contains("gate cannot be judged"),
        "{said}"
    );
}

#[test]
fn nodes_compilations_are_those_that_it_says_it_completed() {
    if !have("node") {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    write(&folder, "hot.js", HOT_SCRIPT);
    let mut run = timevar(
        &folder,
        &[
            "run",
            "--jit",
            "-o",
            "out",
            "--",
            "node",
            "--trace-opt",
            "hot.js",
        ],
    );
    let (code, out, said) = outcome(run.env("NODE_OPTIONS", "--no-warnings"));
    assert!(
        code == Some(3) && said.starts_with("247500000 true\ntimevar: "),
        "{said}"
    );
    assert!(said.contains("Warm-up ended at"), "{said}");
    let mut methods = csv(&folder, &["out", "--view", "names"]);
    methods.retain(|row| row["kind"] == "TurboFan");
    let completed = out
        .lines()
        .filter(|line| line.starts_with("[completed compiling") && line.contains("TURBOFAN"));
    assert_eq!(sum(&methods, "count"), completed.count() as u64, "{out}");
    assert!(
        methods
            .iter()
            .any(|row| row["unit"] == "sum" && row["size"].is_empty()),
        "{methods:?}"
    );
    assert!(sum(&methods, "cpu_ns") > 0);
    assert_eq!(std::fs::read_dir(&folder).unwrap().count(), 2);
}

#[test]
fn a_deoptimisation_in_node_has_its_reason_and_its_line_or_a_note_says_why_not() {
    if !have("node") {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let script = "function λ(it) {
        return it.a;
    }
    %PrepareFunctionForOptimization(λ); λ({ a: 1 }); %OptimizeFunctionOnNextCall(λ); λ({ a: 1 }); λ({ b: 1 });";
    write(&folder, "my, own/a.js", script);
    let run = |out: &str, first: &str| {
        let command = format!("{first} node --allow-natives-syntax 'my, own/a.js'");
        let (printed, report) = succeed(&mut timevar(
            &folder,
            &[
                "run", "--jit", "--deopts", "-o", out, "--", "sh", "-c", &command,
            ],
        ));
        assert_eq!(printed, "");
        (
            csv(&folder, &[out, "--view", "deopts"]),
            Vec::from_iter(report.split_whitespace()).join(" "),
        )
    };
    let (rows, report) = run("usual", "");
    let row = ["method", "reason", "last_place", "count"].map(|column| &*rows[0][column]);
    assert_eq!(row, ["λ (a.js:1)", "wrong map", "a.js:2", "1"]);
    let compiled = csv(&folder, &["usual", "--view", "names", "--name", "λ"]);
    assert_eq!(rows[0]["compile_ns"], compiled[0]["wall_ns"]);
    assert!(!report.contains("Findings"), "{report}");
    for (out, first, note) in [
        ("limited", "ulimit -n 500;", "run out of file descriptors"),
        (
            "cached",
            "NODE_COMPILE_CACHE=cache",
            "some Node processes are not known",
        ),
    ] {
        let (rows, report) = run(out, first);
        assert!(rows.is_empty() && report.contains(note), "{report}");
    }
}

#[test]
fn without_v8s_log_repeated_compilations_say_how_to_get_the_reasons() {
    if !have("node") {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    for (rounds, has_note) in [(1, false), (5, true)] {
        let script = format!(
            "function f(it) {{ return it.a }}
            for (let n = 0; n < {rounds}; n++) {{
                %PrepareFunctionForOptimization(f); f({{ a: 1 }}); %OptimizeFunctionOnNextCall(f); f({{ a: 1 }});
                %DeoptimizeFunction(f);
            }}"
        );
        let mut run = timevar(&folder, &["run", "--jit", "--", "node"]);
        let (_, report) = succeed(run.args(["--allow-natives-syntax", "-e", &script]));
        assert_eq!(report.contains("--deoptimisations"), has_note, "{report}");
    }
}

#[test]
fn a_trace_that_the_user_asked_node_for_stays_theirs() {
    if !have("node") {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let node = ["node", "--trace-event-categories=node", "-e", "0"];
    let (_, said) = succeed(timevar(&folder, &["run", "--jit", "--"]).args(node));
    assert!(said.contains("left as you set it up"), "{said}");
    assert!(folder.path().join("node_trace.1.log").exists());
}

fn folder_with_hot_class() -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    write(&folder, "Hot.java", HOT_CLASS);
    succeed(Command::new("javac").current_dir(&folder).arg("Hot.java"));
    folder
}

#[test]
fn java_prints_and_returns_the_same_and_its_methods_are_units() {
    if !have("javac") {
        return;
    }
    let folder = folder_with_hot_class();
    // With -Xbatch, the program waits for each compilation, so none is lost to its exit.
    let script = "test -e \"$(dirname \"$(readlink -f \"$(command -v java)\")\")/../release\" && java -Xbatch Hot 2>&1";
    for flags in [&["--no-ptrace", "-o", "wrapped"][..], &["-o", "out"]] {
        let mut run = timevar(&folder, &["run", "--jit"]);
        run.args(flags).args(["--", "sh", "-c", script]);
        let (code, out, said) = outcome(run.env("JAVA_TOOL_OPTIONS", "-Dmine=kept"));
        let alone = "Picked up JAVA_TOOL_OPTIONS: -Dmine=kept\n333331 kept\n";
        assert_eq!((code, &*out), (Some(3), alone), "{said}");
        assert!(said.contains("C2 tier 4"), "{said}");
    }
    let methods = csv(
        &folder,
        &["out", "--view", "names", "--name", "Hot.square(I)I"],
    );
    assert!(
        methods.iter().any(|row| row["kind"] == "C2 tier 4"),
        "{methods:?}"
    );
    assert!(sum(&methods, "size") > 0);
    let phases = csv(&folder, &["out"]);
    assert!(
        cell(&phases, "(before the recording)", "count")
            .parse::<u64>()
            .unwrap()
            > 0
    );
    assert!(
        phases.iter().any(|row| row["phase"].starts_with("Final")),
        "{phases:?}"
    );
}

#[test]
fn javas_generated_classes_have_the_same_names_in_every_run() {
    if !have("javac") {
        return;
    }
    const GENERATING: &str = "import java.util.function.IntSupplier;
    public class Main {
        public static void main(String[] arguments) {
            var proxy = (IntSupplier) java.lang.reflect.Proxy.newProxyInstance(
                Main.class.getClassLoader(), new Class<?>[] {IntSupplier.class}, (it, method, values) -> 1);
            for (int round = 0; round < 20000; round++) (round + \" \" + proxy.getAsInt()).length();
        }
    }";
    let folder = tempfile::tempdir().unwrap();
    write(&folder, "Main.java", GENERATING);
    succeed(Command::new("javac").current_dir(&folder).arg("Main.java"));
    succeed(
        timevar(&folder, &["run", "--jit", "-o", "out", "--"]).args([
            "java",
            "-Xbatch",
            "-XX:TieredStopAtLevel=1",
            "Main",
        ]),
    );
    let methods = csv(&folder, &["out", "--view", "names"]);
    let names = || methods.iter().map(|row| &row["unit"]);
    for class in [
        "Main$$Lambda*.",
        "jdk.proxy*.$Proxy*.",
        "java.lang.invoke.LambdaForm$MH*.",
    ] {
        assert!(
            names().any(|name| name.starts_with(class)),
            "{class}: {methods:?}"
        );
    }
    assert_eq!(names().find(|name| name.contains("0x")), None);
}

#[test]
fn java_has_the_count_and_the_time_that_hotspot_prints_at_exit() {
    if !have("javac") {
        return;
    }
    let folder = folder_with_hot_class();
    let mut run = timevar(&folder, &["run", "--jit", "-o", "out", "--"]);
    let (_, totals, said) = outcome(run.args(["java", "-Xbatch", "-XX:+CITime", "Hot"]));
    assert!(!said.contains("warning"), "{said}");
    let printed = |label: &str| -> f64 {
        let line = totals.lines().find(|line| line.trim().starts_with(label));
        let (_, figures) = line.unwrap().split_once(':').unwrap();
        figures.split_whitespace().next().unwrap().parse().unwrap()
    };
    let mut tiers = csv(&folder, &["out"]);
    tiers.retain(|row| {
        let name = &row["phase"];
        (name.contains(" tier ") && !name.ends_with("failed")) || name.ends_with("recording)")
    });
    assert_eq!(
        sum(&tiers, "count") as f64,
        printed("Total compiled methods")
    );
    let seconds = printed("Standard compilation") + printed("On stack replacement");
    let ours = sum(&tiers, "total_wall_ns") as f64 / 1e9;
    assert!((ours - seconds).abs() < 0.002, "{ours} {seconds}");
}

#[test]
fn counters_that_the_user_has_java_save_stay_theirs() {
    if !have("javac") {
        return;
    }
    let folder = folder_with_hot_class();
    write(&folder, "options", "# mine\n-XX:PerfDataSaveFile=file\n");
    let script = r#"java=$(readlink -f "$(command -v java)")
        "$java" @options Hot
        JAVA_TOOL_OPTIONS=-XX:PerfDataSaveFile=tool "$java" Hot
        JDK_JAVA_OPTIONS=-XX:PerfDataSaveFile=launcher java Hot
        java -XX:+PerfDataSaveToFile Hot & wait; mv hsperfdata_$! usual"#;
    let mut run = timevar(&folder, &["run", "--jit", "-o", "out", "--"]);
    let (_, said) = succeed(run.args(["sh", "-c", script]));
    assert_eq!(
        said.matches("the JVM saved no counters").count(),
        4,
        "{said}"
    );
    for name in ["file", "tool", "launcher", "usual"] {
        assert!(folder.path().join(name).exists(), "{name}");
    }
    assert_eq!(csv(&folder, &["out", "--view", "processes"]).len(), 4);
}

#[test]
fn a_jvm_that_might_refuse_the_options_gets_none_and_a_note() {
    if !have("javac") {
        return;
    }
    let folder = folder_with_hot_class();
    // This stands for an old JDK, which a script starts by its full path.
    write(
        &folder,
        "old/release",
        "JAVA_VERSION=\"11.0.2\"\nMODULES=\"jdk.jfr\"\n",
    );
    let script = "mkdir old/bin; cp /bin/echo old/bin/java; old/bin/java Hot; java -Xmx4m Hot; java --limit-modules java.base Hot";
    let (code, out, said) = outcome(&mut timevar(
        &folder,
        &["run", "--jit", "--", "sh", "-c", script],
    ));
    assert_eq!((code, &*out), (Some(3), "Hot\n333331 null\n333331 null\n"));
    for cause in [
        "is not HotSpot 17",
        "beside -Xmx.",
        "beside --limit-modules.",
    ] {
        assert!(said.contains(cause), "{cause}: {said}");
    }
}

#[test]
fn without_tracing_node_is_timed_as_the_command_and_on_the_path() {
    if !have("node") {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    write(&folder, "hot.js", HOT_SCRIPT);
    let node = succeed(Command::new("node").args(["-p", "process.execPath"])).0;
    for words in [&[node.trim(), "hot.js"][..], &["sh", "-c", "node hot.js"]] {
        let mut run = timevar(&folder, &["run", "--jit", "--no-ptrace", "--"]);
        let (code, _, said) = outcome(run.args(words).env("NODE_OPTIONS", "--no-warnings"));
        let is_timed = said.starts_with("247500000 true\n") && said.contains("sum (TurboFan)");
        assert!(code == Some(3) && is_timed, "{said}");
    }
}

#[test]
fn hotspots_totals_fill_in_what_its_events_lack() {
    use serde_json::json;
    let at = |second: u32| format!("2026-01-01T01:00:{second:02}+01:00");
    let totals = |second, count: u32, time| json!({"type": "jdk.CompilerStatistics", "values": {"startTime": at(second), "compileCount": count, "totalTimeSpent": time}});
    let compilation = |id: u32, second, succeeded: bool| {
        json!({"type": "jdk.Compilation", "values": {
        "startTime": at(second), "duration": "PT2S", "compileId": id, "compiler": "c2", "compileLevel": 4, "succeded": succeeded,
        "codeSize": 10, "eventThread": {"osName": "C2"}, "method": {"type": {"name": "a/B"}, "name": "f", "descriptor": "()V"}}})
    };
    let phase = json!({"type": "jdk.CompilerPhase", "values": {"startTime": at(1), "duration": "PT0.5S", "compileId": 7, "phase": "Parse"}});
    let events = [
        totals(0, 100, "PT1M1S"),
        phase,
        compilation(7, 1, true),
        compilation(8, 8, false),
        totals(10, 104, "PT1M6S"),
    ];
    let folder = tempfile::tempdir().unwrap();
    write(
        &folder,
        "log",
        &json!({"recording": {"events": events}}).to_string(),
    );
    let phases = csv(&folder, &["log"]);
    let figures = |phase| ["count", "self_wall_ns"].map(|column| cell(&phases, phase, column));
    assert_eq!(figures("(before the recording)"), ["100", "61000000000"]);
    assert_eq!(figures("(not in the recording)"), ["3", "1000000000"]);
    assert_eq!(figures("C2 tier 4"), ["1", "1500000000"]);
    assert_eq!(figures("C2 tier 4, failed"), ["1", "2000000000"]);
    let report = words(&folder, &["report", "log"]);
    for part in [
        "a.B.f()V 2 4.00 s",
        "2.00 s 1.00 #",
        "5.00 s 0.00 6",
        "Warm-up ended at 9.6",
        "only 2 of 105 units",
    ] {
        assert!(report.contains(part), "{part}: {report}");
    }
}
