//! Runs the manual. The shell blocks of each page run in order, in a folder of their own, as a reader
//! would type them. A block in any other language must be one that some other test runs.
//!
//! Some commands take minutes, and are listed here as slow. `MANUAL=all cargo test --test manual` runs those
//! too, in a fresh clone of the last commit. `MANUAL=README.md` does that for one page.

mod common;

use common::*;
use std::path::Path;
use std::process::Command;

/// The widest that a line of prose may be.
const WIDTH: usize = 120;

/// The starts of the slow commands. Without them, this test's own build stands in for what they make, and
/// a tiny project for GoogleTest.
const SLOW_COMMANDS: [&str; 6] = [
    "cargo install --path crates/cli",
    "cargo build --release --example ",
    "cargo run --release --example ",
    "cargo fetch",
    "cp -r /usr/src/googletest ",
    "crates/capi/install ",
];

/// This command is never run, since it would run this test again.
const THESE_TESTS: &str = "cargo test\n";

/// What a page takes for granted that its reader has, and a script that makes it.
const GIVEN: [(&str, &str); 7] = [
    (
        "README.md",
        r#"if [[ -L crates ]]; then
            "$(realpath crates)/capi/install" ~/.local
            export LUA=~/tiny && mkdir ~/tiny && touch ~/tiny/a.h && echo 'int a(void) { return 1; }' >~/tiny/a.c
        fi"#,
    ),
    (
        "docs/guide.md",
        r#"mkdir ../mine && cd ../mine && cargo init -q --vcs none && export CARGO_NET_OFFLINE=true
        echo 'exec "$EXAMPLES/parse" src' >my-program && chmod +x my-program"#,
    ),
    (
        "docs/builds.md",
        r"mkdir ../project && cd ../project && printf '#include <utility>\nint main() {}' >gtest-all.cc
        printf 'cmake_minimum_required(VERSION 3.16)\nproject(p CXX)\nadd_library(p gtest-all.cc)' >CMakeLists.txt",
    ),
    (
        "docs/jits.md",
        "echo 'function f(n) { return n % 7; } for (let i = 0; i < 1e8; i++) f(i);' >server.js",
    ),
    ("docs/inside.md", "cc -O2 -g examples/unmarked.c -o server"),
    (
        "docs/reports.md",
        r#"TIMEVAR_OUT=profiles "$EXAMPLES/service" 1"#,
    ),
    (
        "docs/integrations.md",
        r"printf 'int main(void) {\n#pragma omp parallel\n{}\n}' | clang -fopenmp -xc - -o program",
    ),
];

/// `top` and `serve` run until someone stops them, so each is stopped once it has shown that it works.
/// A gate of `diff` may fail, which is status 1.
const PRELUDE: &str = r#"
set -euo pipefail
trap 'kill $(jobs -p) 2>/dev/null || true' EXIT
timevar() {
    local log=$(mktemp -p "$HOME")
    case $1 in
    top) (until grep -q running "$log"; do sleep 0.1; done; echo q) |
        timeout 90 script -qefc "stty rows 30 cols 120; timevar $*" /dev/null >"$log" ;;
    serve) timeout 90 timevar "$@" --listen 127.0.0.1:0 &>"$log" &
        until grep -q 127.0.0.1 "$log"; do kill -0 $!; sleep 0.1; done
        kill $! ;;
    diff) command timevar "$@" || [[ $? == 1 ]] ;;
    *) command timevar "$@" ;;
    esac
}
"#;

fn read(path: &str) -> String {
    std::fs::read_to_string(ROOT.join(path)).unwrap()
}

fn pages() -> Vec<String> {
    let files = std::fs::read_dir(ROOT.join("docs")).unwrap();
    let names = files.map(|file| format!("docs/{}", file.unwrap().file_name().display()));
    let pages = names.filter(|name| name.ends_with(".md"));
    pages
        .chain(["README.md".into(), "CHANGELOG.md".into()])
        .collect()
}

/// The language and the text of each fenced block.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    let fenced = page.split("```").skip(1).step_by(2);
    fenced.map(|block| block.split_once('\n').unwrap())
}

fn outside_blocks(page: &str) -> String {
    page.split("```").step_by(2).collect()
}

/// Makes `place` look like a checkout in which the slow commands have run.
fn stand_in_for_checkout(place: &Path, built: &Path) {
    std::fs::create_dir_all(place.join("target")).unwrap();
    std::os::unix::fs::symlink(built, place.join("target/release")).unwrap();
    for name in [
        "Cargo.toml",
        "build.rs",
        "crates",
        "docs",
        "examples",
        "benches",
        "src",
        "stress",
    ] {
        std::os::unix::fs::symlink(ROOT.join(name), place.join(name)).unwrap();
    }
}

fn follow(name: &str, runs_slow: bool) {
    let (page, home) = (read(name), tempfile::tempdir().unwrap());
    let mut commands = String::new();
    for (language, text) in blocks(&page) {
        let is_slow = |line: &str| SLOW_COMMANDS.iter().any(|it| line.starts_with(it));
        let is_due = |&line: &&str| line != THESE_TESTS && (runs_slow || !is_slow(line));
        if language == "sh" {
            commands.extend(text.split_inclusive('\n').filter(is_due));
        }
    }
    if commands.is_empty() {
        return;
    }
    let (place, built) = (
        home.path().join("timevar"),
        Path::new(TIMEVAR).parent().unwrap(),
    );
    if runs_slow {
        succeed(Command::new("git").arg("clone").arg(&*ROOT).arg(&place));
    } else {
        stand_in_for_checkout(&place, built);
    }
    let given = GIVEN
        .iter()
        .find(|given| given.0 == name)
        .map_or("", |given| given.1);
    // A command that the page installs comes before the one that this test was built with.
    let path = format!(
        "{}/bin:{}:{}",
        home.path().display(),
        built.display(),
        std::env::var("PATH").unwrap()
    );
    let mut shell = Command::new("bash");
    shell
        .arg("-c")
        .arg(format!("{PRELUDE}{given}\nset -x\n{commands}"));
    for (variable, folder) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup")] {
        let usual = std::env::home_dir().unwrap().join(folder);
        shell.env(variable, std::env::var_os(variable).unwrap_or(usual.into()));
    }
    shell
        .current_dir(&place)
        .env("HOME", home.path())
        .env("CARGO_INSTALL_ROOT", home.path());
    shell
        .env("PATH", path)
        .env("EXAMPLES", built.join("examples"));
    succeed(
        shell
            .env("XDG_CACHE_HOME", env!("CARGO_TARGET_TMPDIR"))
            .env_remove("CARGO_TARGET_DIR"),
    );
}

#[test]
fn the_commands_of_each_page_work() {
    let has_go =
        Command::new("go").arg("version").output().is_ok() || skipped("go is not installed");
    let tools = ["node", "clang", "make", "cmake", "ninja", "script"];
    if !has_go || !tools.into_iter().all(have) {
        return;
    }
    let examples = Path::new(TIMEVAR).with_file_name("examples");
    if !["parse", "service"]
        .iter()
        .all(|name| examples.join(name).exists())
    {
        skipped("the examples are not built, as they are by a whole `cargo test`");
        return;
    }
    let slow = std::env::var("MANUAL").unwrap_or_default();
    for name in pages() {
        follow(&name, slow == "all" || slow == name);
    }
}

#[test]
fn every_other_block_is_run_too() {
    let (in_rust, in_c) = (read("docs/examples.rs"), read("crates/c/tests/library.rs"));
    for name in pages() {
        let (page, folder) = (read(&name), tempfile::tempdir().unwrap());
        let stem = name.trim_start_matches("docs/").trim_end_matches(".md");
        for (language, text) in blocks(&page) {
            match language {
                // A block of text is output, or a diagram.
                "sh" | "text" => {}
                "rust" => assert!(in_rust.contains(&format!("{stem}.md\"")), "{name}"),
                "c" | "cpp" => assert!(in_c.contains(&format!("\"{stem}\"")), "{name}"),
                "json" => {
                    write(&folder, "profile.json", text);
                    assert!(!csv(&folder, &["profile.json"]).is_empty());
                }
                "promql" | "yaml" if !have("promtool") => {}
                "yaml" => {
                    write(&folder, "prometheus.yml", text);
                    let check = ["check", "config", "prometheus.yml"];
                    succeed(Command::new("promtool").current_dir(&folder).args(check));
                }
                "promql" => {
                    let queries = text.lines().filter(|line| !line.starts_with('#'));
                    let rules = queries.zip(0..).map(|(query, number)| {
                        serde_json::json!({"record": format!("query{number}"), "expr": query})
                    });
                    let groups = serde_json::json!({"groups": [{"name": "manual", "rules": Vec::from_iter(rules)}]});
                    write(&folder, "rules.yml", &groups.to_string());
                    succeed(Command::new("promtool").current_dir(&folder).args([
                        "check",
                        "rules",
                        "rules.yml",
                    ]));
                }
                _ => panic!("no test runs the block of `{language}` in {name}"),
            }
        }
    }
}

#[test]
fn commands_within_sentences_have_only_options_that_exist() {
    let mut checked = 0;
    // The changelog may name options that are gone.
    for name in pages().into_iter().filter(|name| name != "CHANGELOG.md") {
        let prose = outside_blocks(&read(&name)).replace('\n', " ");
        for code in prose.split('`').skip(1).step_by(2) {
            let Some(arguments) = code.strip_prefix("timevar ") else {
                continue;
            };
            let mut words = arguments.split(' ').take_while(|&word| word != "--");
            let (help, _) = succeed(&mut timevar(&*ROOT, &[words.next().unwrap(), "--help"]));
            for option in words.filter(|word| word.starts_with('-')) {
                assert!(help.contains(&format!(" {option}")), "{name}: {code}");
                checked += 1;
            }
        }
    }
    assert!(checked > 0);
}

#[test]
fn links_lead_to_files_and_headings_that_exist() {
    let anchor = |heading: &str| {
        let words = heading.trim_start_matches('#').trim().to_lowercase();
        words
            .replace(|it: char| !it.is_alphanumeric() && !" -_".contains(it), "")
            .replace(' ', "-")
    };
    let mut broken = Vec::new();
    for name in pages() {
        let prose = outside_blocks(&read(&name));
        let links = prose
            .split("](")
            .skip(1)
            .filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.starts_with("https:")) {
            let (file, heading) = link.split_once('#').unwrap_or((link, ""));
            let page = ROOT.join(&name);
            let target = if file.is_empty() {
                page
            } else {
                page.with_file_name(file)
            };
            let has_heading = || {
                let text = std::fs::read_to_string(&target).unwrap();
                text.lines()
                    .any(|line| line.starts_with('#') && anchor(line) == heading)
            };
            if !target.exists() || !(heading.is_empty() || has_heading()) {
                broken.push(format!("{name}: {link}"));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

#[test]
fn prose_is_wrapped_at_one_width() {
    let mut too_wide = Vec::new();
    for name in pages() {
        let prose = outside_blocks(&read(&name));
        // Neither a table's row nor one long word, such as a link, can be broken.
        let can_break = |line: &&str| !line.starts_with('|') && line.trim().contains(' ');
        let lines = prose.lines().filter(can_break);
        let wide = lines.filter(|line| line.chars().count() > WIDTH);
        too_wide.extend(wide.map(|line| format!("{name}: {line}")));
    }
    assert_eq!(too_wide, [""; 0]);
}

#[test]
fn the_readme_shows_the_program_that_its_first_command_runs() {
    let page = read("README.md");
    let (_, program) = blocks(&page).next().unwrap();
    assert!(read("examples/jobs.rs").ends_with(program));
}
