//! The headers and templates of real compilations, and of traces whose every figure is known.

use crate::common::*;
use serde_json::{Value, json};
use std::path::Path;
use std::process::Command;

fn row<'a>(
    rows: &'a Rows,
    key: &str,
    name: &str,
) -> &'a std::collections::BTreeMap<String, String> {
    let found = rows.iter().find(|row| row[key] == name);
    found.unwrap_or_else(|| panic!("{name}: {rows:?}"))
}

fn number(text: &str) -> f64 {
    text.parse().unwrap()
}

/// A project in which `heavy.h` takes far longer than all else, in the constructor of `deep::Tree`.
fn write_project(folder: &Path) {
    let heavy = "#pragma once\n#include \"shared.h\"\nnamespace deep { inline namespace v1 {\n\
        template <int N, int M> struct Tree { constexpr Tree() : size(Tree<N - 1, 2 * M>().size + Tree<N - 1, 2 * M + 1>().size) {} int size; };\n\
        template <int M> struct Tree<0, M> { int size = 1; };\n\
        static_assert(Tree<10, 1>().size == 1024, \"\");\n} }\nint after_heavy();\n";
    write(folder, "inc/heavy.h", heavy);
    write(
        folder,
        "inc/shared.h",
        "#pragma once\n#include <stdio.h>\nint shared();\n",
    );
    write(
        folder,
        "inc/outer.h",
        "#pragma once\n#include \"heavy.h\"\n",
    );
    write(
        folder,
        "a.cc",
        "#include \"outer.h\"\n#include \"shared.h\"\nint a() { return shared(); }\n",
    );
    write(
        folder,
        "sub/b.cc",
        "#include \"../inc/heavy.h\"\nint b() { return 2; }\n",
    );
    write(
        folder,
        "c.cc",
        "#include \"shared.h\"\nint c() { return 3; }\n",
    );
}

/// `is_sampled` says that the compiler is GCC.
fn check_planted_header(compiler: &str, is_sampled: bool) {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path();
    write_project(folder);
    let compile = format!("{compiler} -g -Werror -Iinc -c a.cc");
    let others = format!("{compiler} -Iinc -c c.cc; cd sub; {compiler} -c b.cc");
    succeed(
        Command::new("sh")
            .current_dir(folder)
            .args(["-ec", &format!("{compile} -o plain.o")]),
    );
    let build = |output, script: &str| {
        succeed(&mut timevar(
            folder,
            &["build", "-o", output, "--", "sh", "-ec", script],
        ))
        .1
    };
    let screen = build("new", &format!("{compile}; cmp a.o plain.o; {others}"));
    for part in ["Costliest headers", "Costliest templates"] {
        assert!(screen.contains(part), "{screen}");
    }

    let headers = csv(folder, &["new", "--view", "headers"]);
    let heavy = &headers[0];
    assert_eq!(
        [&heavy["header"], &heavy["files"], &heavy["estimated"]],
        ["inc/heavy.h", "2", &is_sampled.to_string()]
    );
    assert!(number(&heavy["self_ns"]) <= number(&heavy["removable_ns"]));
    assert!(
        number(&heavy["removable_ns"])
            <= number(&heavy["total_ns"]) + number(&heavy["deferred_ns"])
    );
    let of_a = csv(folder, &["new", "--view", "headers", "--file", "a.cc"]);
    let heavy = row(&of_a, "header", "inc/heavy.h");
    assert_eq!([&heavy["files"], &heavy["chain"]], ["1", "inc/outer.h"]);
    // a.cc includes shared.h itself too, so none of that is saved.
    assert_eq!(
        number(&heavy["removable_ns"]),
        number(&heavy["self_ns"]) + number(&heavy["deferred_ns"])
    );
    let steps = csv(folder, &["new", "--view", "steps", "--file", "b.cc"]);
    assert_eq!(
        Vec::from_iter(steps.iter().map(|step| &step["name"])),
        ["compile sub/b.cc"]
    );

    let templates = csv(folder, &["new", "--view", "templates"]);
    assert_eq!(
        row(&templates, "template", "deep::Tree::Tree")["files"],
        "2"
    );
    if is_sampled {
        assert_eq!(row(&headers, "header", "inc/shared.h")["files"], "3");
        let phases = csv(folder, &["new"]);
        let [parsing, instantiation] = ["(front end: parsing)", "(front end: instantiation)"];
        let own = |phase| number(cell(&phases, phase, "self_wall_ns"));
        assert!(own(instantiation) > own(parsing), "{phases:?}");
        assert_eq!(
            own(instantiation) + own(parsing),
            number(cell(&phases, parsing, "total_wall_ns"))
        );
        assert_eq!(cell(&phases, instantiation, "estimated"), "true");
        assert_eq!(cell(&phases, "(front end: preprocessing)", "count"), "3");
    }

    write(folder, "sub/b.cc", "#include \"../inc/shared.h\"\n");
    build("old", &others);
    let (table, _) = succeed(&mut timevar(
        folder,
        &["diff", "old", "new", "--by", "header"],
    ));
    assert!(
        table.lines().nth(1).unwrap().starts_with("inc/heavy.h"),
        "{table}"
    );
}

#[test]
fn gcc_ranks_a_planted_header_first() {
    for compiler in ["g++-11", "g++-12"] {
        if has_plugin_headers() && have(compiler) {
            check_planted_header(compiler, true);
        }
    }
}

#[test]
fn clang_ranks_a_planted_header_first() {
    for compiler in ["clang++-14", "clang++-19"] {
        if have(compiler) {
            check_planted_header(compiler, false);
        }
    }
}

fn event(name: &str, detail: &str, ts: u64, dur: u64) -> Value {
    json!({"ph": "X", "pid": 1, "tid": 1, "name": name, "ts": ts, "dur": dur, "args": {"detail": detail}})
}

/// The trace of a file whose `outer` header includes `string`. As clang does, it lists inner events first.
fn trace(number: u64, outer: &str) -> String {
    let events = [
        json!({"ph": "b", "pid": 1, "tid": 1, "id": 0, "name": "Source", "ts": 20, "args": {"detail": "/usr/lib/../include/string"}}),
        json!({"ph": "e", "pid": 1, "tid": 1, "id": 0, "name": "Source", "ts": 50}),
        event("InstantiateClass", "Early<int>", 60, 2),
        event("Source", outer, 10, 100),
        event("InstantiateClass", "Late<int>", 120, 1),
        event("InstantiateClass", "List<int>", 220, 5),
        event("InstantiateFunction", "sum<List<int>>", 210, 30),
        event("InstantiateFunction", "sum<List<List<int>>>", 200, 70),
        // The header asked for the first two, but the last follows one that only the source can have asked for.
        event("InstantiateFunction", "Early<int>::first", 271, 4),
        event("InstantiateFunction", "second<int>", 275, 3),
        event("InstantiateFunction", "Late<int>::third", 280, 1),
        event("InstantiateFunction", "Early<int>::fourth", 290, 1),
        event("PerformPendingInstantiations", "", 271, 25),
        event("Frontend", "", 0, 300),
    ];
    json!({"traceEvents": events, "beginningOfTime": 1_000_000 * (1 + number)}).to_string()
}

#[test]
fn existing_traces_add_up_exactly() {
    let folder = tempfile::tempdir().unwrap();
    // These are more than stay in memory.
    for number in 0..300 {
        let outer = if number % 3 == 0 {
            "./rare.h"
        } else {
            "=common.h"
        };
        write(
            &folder,
            &format!("out/f{number}.cc.json"),
            &trace(number, outer),
        );
    }
    let text = |arguments: &[&str]| {
        succeed(timevar(&folder, &["report", "--format", "csv"]).args(arguments)).0
    };
    let headers = "header,files,total_ns,self_ns,deferred_ns,removable_ns,chain,chain_files,estimated,rebuild_ns,rebuild_estimated,changes,churn_ns\n\
        '=common.h,200,20000000,14000000,1400000,,,200,false,,,,\n\
        rare.h,100,10000000,7000000,700000,,,100,false,,,,\n\
        /usr/include/string,300,9000000,9000000,0,,'=common.h,200,false,,,,\n";
    assert_eq!(text(&["out", "--view", "headers"]), headers);
    assert_eq!(
        text(&[
            "out",
            "--view",
            "templates",
            "--file",
            "src/f7.cc",
            "--top",
            "2"
        ]),
        "template,files,total_ns,self_ns,estimated\nsum,1,70000,65000,false\nList,1,5000,5000,false\n"
    );
    succeed(&mut timevar(&folder, &["merge", "out", "-o", "all.json"]));
    assert_eq!(text(&["all.json", "out", "--view", "headers"]), headers);
    let (code, _, said) = outcome(&mut timevar(&folder, &["report", "out", "--file", "g.cc"]));
    assert!(
        code == Some(2) && said.contains("no run is of the source file g.cc"),
        "{said}"
    );
}

#[test]
fn a_cut_trace_and_a_damaged_profile_are_named() {
    let folder = tempfile::tempdir().unwrap();
    let whole = trace(0, "a.h");
    write(
        &folder,
        "cut.json",
        &whole[..whole.find("List<int>").unwrap()],
    );
    let (table, said) = succeed(&mut timevar(
        &folder,
        &["report", "cut.json", "--view", "headers"],
    ));
    assert!(
        table.contains("a.h") && said.contains("cut.json: the trace is cut short"),
        "{table}{said}"
    );

    succeed(&mut timevar(
        &folder,
        &["merge", "cut.json", "-o", "bad.json"],
    ));
    edit_run(folder.path().join("bad.json"), |run| {
        run["front_end"]["includes"][1]["parent"] = json!(2)
    });
    let (code, _, said) = outcome(&mut timevar(
        &folder,
        &["report", "bad.json", "--view", "headers"],
    ));
    assert!(
        code == Some(2) && said.contains("bad.json: the profile is damaged"),
        "{said}"
    );
}

#[test]
fn the_costliest_header_is_named_with_no_saving_promised() {
    let folder = tempfile::tempdir().unwrap();
    let ms = 1_000_000u64;
    let compile = |file: &str| json!({"parent": 0, "kind": "compile", "subject": file, "wall_ns": 1000 * ms, "cpu_ns": 1000 * ms});
    let processes = [
        json!({"kind": "tool", "subject": "make", "wall_ns": 1000 * ms}),
        compile("a.cc"),
        compile("b.cc"),
    ];
    let command = json!({"id": "1", "program": "make", "exit_code": 0, "build": {"cores": 2, "root": "/p", "processes": processes}});
    let profile =
        json!({"format": "timevar-profile", "version": 1, "runs": [], "commands": [command]});
    write(&folder, "command.json", &profile.to_string());
    for file in ["a.cc", "b.cc"] {
        let path = folder.path().join(format!("{file}.json"));
        write_profile(&path, file, file, &[("(front end)", 1, 900)]);
        let includes = json!([{"file": file}, {"file": "big.h", "self_ns": 300 * ms}, {"file": "/usr/string", "parent": 1, "self_ns": 100 * ms}]);
        edit_run(
            path,
            |run| run["front_end"] = json!({"folder": "/p/src", "sampled": true, "includes": includes, "directives": [[0, 2]]}),
        );
    }
    let (screen, _) = succeed(&mut timevar(&folder, &["report", "."]));
    let advice = "`src/big.h` is included by 2 files, mostly directly, and costs ~800 ms of compile time. \
        Removing it would save ~600 ms of that, since other includes need the rest.";
    assert!(!screen.contains("Precompile"), "{screen}");
    assert!(screen.contains(advice), "{screen}");
}
