//! `timevar run --gcc` with each of GCC's compilers, with several GCCs, and with none.

use crate::common::*;
use std::path::Path;
use std::process::Command;

/// Runs a script under `timevar run --gcc -o out`, and gives what was written to stderr.
fn profile(folder: impl AsRef<Path>, script: &str) -> String {
    succeed(&mut timevar(
        folder,
        &["run", "--gcc", "-o", "out", "--", "sh", "-ec", script],
    ))
    .1
}

#[test]
fn wrappers_leave_each_file_to_the_gcc_that_the_build_chose() {
    if !(has_plugin_headers() && have("gcc-11") && have("gcc-12")) {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    // Each line starts a driver that is called `gcc`, and only its surroundings say which one it is.
    let script = r#"
        mkdir 11 12 parts
        ln -s "$(command -v gcc-11)" 11/gcc
        ln -s "$(command -v gcc-12)" 12/gcc
        ln -s "$(env -u COMPILER_PATH gcc-11 -print-prog-name=cc1)" parts/cc1
        version() { "$@" -S -xc /dev/null -o - | sed -n 's/.*GCC: (.*) \([0-9]*\).*/\1/p' >>"$TOP/versions"; }
        TOP=$PWD
        version env PATH="$PWD/12:$PATH" gcc
        version env PATH="$PWD/11:$PATH" gcc
        (cd 12 && version ./gcc)
        (cd 11 && version ./gcc)
        version env COMPILER_PATH="$COMPILER_PATH:$PWD/parts" 12/gcc
        version 12/gcc -B "$COMPILER_PATH" -B parts
        version 12/gcc
    "#;
    succeed(timevar(&folder, &["run", "--gcc", "--no-ptrace", "--"]).args(["sh", "-ec", script]));
    let versions = std::fs::read_to_string(folder.path().join("versions")).unwrap();
    assert_eq!(versions, "12\n11\n12\n11\n11\n11\n12\n");
}

#[test]
fn a_gcc_without_plugin_headers_still_compiles_and_the_package_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let said = profile(
        &folder,
        "mkdir -p bare/plugin; touch a.c; gcc -B bare -c a.c",
    );
    let version = succeed(Command::new("gcc").arg("-dumpversion")).0;
    let major = version.trim().split('.').next().unwrap();
    assert!(
        folder.path().join("a.o").exists()
            && said.contains(&format!("Install gcc-{major}-plugin-dev"))
            && !said.contains("no GCC compiled"),
        "{said}"
    );
}

#[test]
fn a_gcc_that_refuses_the_plugin_still_compiles() {
    if !has_plugin_headers() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let real = succeed(Command::new("gcc").arg("-print-prog-name=cc1")).0;
    let refuser = format!(
        "#!/bin/sh\ncase $1 in -fplugin*) echo not today >&2; exit 1; esac\nexec {} \"$@\"\n",
        real.trim()
    );
    std::fs::write(folder.path().join("script"), refuser).unwrap();
    let compile = "install script cc1 && gcc -xc -S /dev/null";
    let (_, stderr) = succeed(
        timevar(
            &folder,
            &["run", "--gcc", "--no-ptrace", "--", "sh", "-c", compile],
        )
        .env("COMPILER_PATH", folder.path()),
    );
    assert!(folder.path().join("null.s").exists(), "{stderr}");
    assert!(
        stderr.contains("/cc1 was not timed: it does not load the plugin: not today"),
        "{stderr}"
    );
}

#[test]
fn a_flag_that_shows_the_plugin_leaves_that_file_untimed_with_a_note() {
    if has_plugin_headers() {
        let folder = tempfile::tempdir().unwrap();
        let script = "touch a.c b.c c.c; gcc -S -fverbose-asm a.c; env -i PATH=$PATH gcc -c b.c
            gcc -B$COMPILER_PATH -c c.c";
        let said = profile(&folder, script);
        assert!(said.contains("harmless beside -fverbose-asm."), "{said}");
        assert_eq!(roles(folder.path(), "out", "cc1"), ["b.c", "c.c"]);
    }
}

#[test]
fn fortran_is_timed_and_its_object_is_unchanged() {
    if has_plugin_headers() && have("gfortran") {
        let folder = tempfile::tempdir().unwrap();
        write(&folder, "a.f90", "subroutine twice(n)\n  n = 2 * n\nend\n");
        succeed(
            Command::new("gfortran")
                .current_dir(&folder)
                .args(["-O2", "-c", "a.f90", "-o", "plain.o"]),
        );
        let report = profile(&folder, "gfortran -O2 -c a.f90; cmp a.o plain.o");
        assert!(report.contains("twice (function"), "{report}");
        assert_eq!(roles(folder.path(), "out", "f951"), ["a.f90"]);
    }
}

#[test]
fn a_build_that_runs_no_gcc_gets_the_hint_that_fits_it() {
    let folder = tempfile::tempdir().unwrap();
    let cases: [(&[&str], &str, &str); 4] = [
        (&["cargo", "build"], "cc", "--rustc-passes"),
        (&["make", "CC=/usr/bin/clang-19"], "cc", "cannot time clang"),
        (&["make"], "clang", "cannot time clang"),
        (&["make"], "cc", "everything was up to date"),
    ];
    for (words, compiler, hint) in cases {
        let mut run = timevar(&folder, &["run", "--gcc", "--", "true"]);
        let (_, said) = succeed(run.args(words).env("CC", compiler).env_remove("CXX"));
        assert!(said.contains(hint), "{said}");
        assert_eq!(
            said.contains("clean"),
            hint.contains("up to date"),
            "{said}"
        );
    }
}

#[test]
fn a_whole_program_pass_is_not_ended_by_reading_bodies() {
    if !has_plugin_headers() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    // Functions that look alike make `ipa icf` read their bodies, in order to compare them.
    let function = |n| format!("int f{n}(int *a) {{ return a[1] > a[2] ? a[3] : -a[4]; }}\n");
    write(&folder, "a.c", &String::from_iter((0..40).map(function)));
    profile(&folder, "gcc -O2 -flto -fPIC -shared a.c");
    let rows = csv(&folder, &["out", "--label", "role=wpa"]);
    assert_eq!(
        ["ipa icf", "(partitioning and streaming out)"].map(|phase| cell(&rows, phase, "count")),
        ["1", "1"]
    );
}

#[test]
fn two_links_with_one_name_have_a_balance_each() {
    if !has_plugin_headers() {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    write(&folder, "a.c", "int a(void) { return 1; }");
    write(&folder, "b.c", "int b(void) { return 2; }");
    let link = "gcc -flto -flto-partition=1to1 -fPIC -shared a.c b.c -o x.so\n";
    let report = profile(&folder, &link.repeat(2));
    assert_eq!(
        report
            .matches("times the mean, in the link of x.so (2 partitions).")
            .count(),
        2,
        "{report}"
    );
}
