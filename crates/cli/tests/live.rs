//! `serve`, `top` and `dump`, on running processes.

mod common;

use common::*;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

/// What the other tests start: makes its calls, and then hangs in a phase or exits.
#[test]
#[ignore = "only for the other tests to run"]
fn service() {
    let Ok(calls) = std::env::var("CALLS") else {
        return;
    };
    (0..calls.parse().unwrap())
        .for_each(|_: u32| drop((timevar::scope!("a \"request\"\n"), timevar::scope!("inner"))));
    if std::env::var_os("UNITS").is_some() {
        for (name, route, ms) in [
            ("quick", "/a", 0),
            ("slow \"one\"", "/b", 300),
            ("quick", "/a", 0),
        ] {
            let unit = timevar::Unit::new("serve", name);
            unit.set_label("route", route);
            unit.set_queued(Duration::from_secs(2));
            std::thread::sleep(Duration::from_millis(ms));
        }
    }
    let _guard = timevar::scope!("stuck");
    std::thread::sleep(Duration::from_secs(if calls == "1" { 0 } else { 300 }));
    assert!(timevar::snapshot().phase("inner").is_some());
}

fn start_service(folder: &Path, calls: u32) -> Background {
    Background(service_command(folder, calls).spawn().unwrap())
}

fn service_command(folder: &Path, calls: u32) -> Command {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command
        .args(["service", "--exact", "--ignored"])
        .env("CALLS", calls.to_string())
        .stdout(Stdio::null());
    let settings = [
        ("TIMEVAR_INTERVAL", "100ms"),
        ("TIMEVAR_LABELS", "tier=canary"),
        ("TIMEVAR_TRACE", "1M"),
    ];
    command.env("TIMEVAR_OUT", folder).envs(settings);
    command
}

/// The server, and its address.
fn serve(folder: &Path) -> (Background, String) {
    let mut server = timevar(".", &["serve", "--archive", "--listen", "127.0.0.1:0"])
        .arg(folder)
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let line = BufReader::new(server.stderr.take().unwrap())
        .lines()
        .next()
        .unwrap()
        .unwrap();
    (Background(server), line.split('/').nth(2).unwrap().into())
}

fn get(url: &str) -> Option<String> {
    let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
    agent.get(url).call().ok()?.body_mut().read_to_string().ok()
}

fn calls_at(address: &str) -> Option<String> {
    let text = get(&format!("http://{address}/metrics"))?;
    text.lines()
        .find(|line| line.starts_with("timevar_phase_calls_total") && line.contains("\"inner\""))?
        .rsplit(' ')
        .next()
        .map(Into::into)
}

struct Prometheus {
    _server: Background,
    address: std::net::SocketAddr,
}

impl Prometheus {
    fn scraping(target: &str, home: &Path, flags: &[&str]) -> Self {
        let scrape = format!(
            "global: {{scrape_interval: 300ms}}\nscrape_configs: [{{job_name: t, static_configs: [{{targets: ['{target}']}}]}}]"
        );
        write(home, "prometheus.yml", &scrape);
        let address = std::net::TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap();
        let mut server = Command::new("prometheus");
        server.current_dir(home).args(flags).args([
            "--config.file=prometheus.yml",
            "--storage.tsdb.path=data",
            &format!("--web.listen-address={address}"),
        ]);
        let _server = Background(server.stderr(Stdio::null()).spawn().unwrap());
        Self { _server, address }
    }

    fn answers(&self, query: &str, value: &str) {
        eventually(&format!("{query} is {value}"), || {
            get(&format!(
                "http://{}/api/v1/query?query={query}",
                self.address
            ))
            .filter(|answer| answer.contains(&format!(",\"{value}\"]")))
        });
    }
}

#[test]
fn prometheus_gets_native_histograms_and_causes_when_it_asks_for_protobuf() {
    if !have("prometheus") {
        return;
    }
    let (folder, home) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let file = folder.path().join("known.json");
    write_profile(&file, "a", "f", &[("commit", 100, 1700)]);
    edit_run(&file, |run| {
        run["threads"][0]["has_causes"] = true.into();
        let row = &mut run["threads"][0]["rows"][1];
        // Bucket 384 starts at 2²⁴ ns, which is 16.8 ms.
        row["histogram"] = serde_json::json!([[384, 100]]);
        row["wait_ns"] = 2_000_000_000u64.into();
        row["blocked_ns"] = 2_000_000_000u64.into();
    });
    let (_server, address) = serve(folder.path());
    let flags = ["--enable-feature=native-histograms"];
    let prometheus = Prometheus::scraping(&address, home.path(), &flags);
    let lengths = "timevar_phase_duration_seconds";
    prometheus.answers(&format!("histogram_count({lengths})"), "100");
    prometheus.answers(
        &format!("abs(histogram_quantile(0.5,{lengths})-0.017)%3Cbool%200.0015"),
        "1",
    );
    prometheus.answers(
        "timevar_phase_blocked_seconds_total%7Bphase=%22commit%22%7D",
        "2",
    );
}

#[test]
fn prometheus_gets_the_labels_the_queued_time_and_an_exemplar_of_units_in_either_format() {
    if !have("prometheus") {
        return;
    }
    let folder = tempfile::tempdir().unwrap();
    let mut service = service_command(folder.path(), 1);
    assert!(service.env("UNITS", "").status().unwrap().success());
    let (_server, address) = serve(folder.path());
    let servers = ["exemplar-storage", "exemplar-storage,native-histograms"].map(|features| {
        let (home, flag) = (
            tempfile::tempdir().unwrap(),
            format!("--enable-feature={features}"),
        );
        (Prometheus::scraping(&address, home.path(), &[&flag]), home)
    });
    for (prometheus, _) in &servers {
        prometheus.answers(
            "round(timevar_unit_queued_seconds_total%7Broute=%22/a%22%7D)",
            "4",
        );
        let query =
            "query_exemplars?query=%7B__name__=~%22timevar_unit_duration.*%22,route=%22/b%22%7D";
        eventually("an exemplar", || {
            get(&format!("http://{}/api/v1/{query}", prometheus.address))
                .filter(|answer| answer.contains(r#""unit":"slow "#))
        });
    }
}

#[test]
fn prometheus_counts_three_processes_of_which_one_is_killed_and_restarted() {
    if !have("prometheus") {
        return;
    }
    let (folder, home) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let ((_server, address), mut services) = (
        serve(folder.path()),
        [100, 20, 3].map(|calls| start_service(folder.path(), calls)),
    );
    let prometheus = Prometheus::scraping(&address, home.path(), &[]);
    let answers = |query: &str, value: &str| prometheus.answers(query, value);
    let calls =
        "timevar_phase_calls_total%7Btier=%22canary%22,phase=%22a%20%5C%22request%5C%22%5Cn%22%7D";
    answers(calls, "123");

    services[0] = start_service(folder.path(), 4000);
    answers(calls, "4123");
    for file in std::fs::read_dir(&folder).unwrap() {
        let _ = std::fs::remove_file(file.unwrap().path());
    }
    services[1] = start_service(folder.path(), 50_000);
    answers(calls, "54123");
    answers(&format!("resets({calls}%5B5m%5D)"), "0");
    // Without a bucket for +Inf, a quantile is not a number.
    let inner = "timevar_phase_duration_seconds_bucket%7Bphase=%22inner%22%7D";
    answers(
        &format!("histogram_quantile(0.5,{inner})%3Cbool%200.001"),
        "1",
    );

    std::fs::write(
        home.path().join("metrics"),
        get(&format!("http://{address}/metrics")).unwrap(),
    )
    .unwrap();
    let checked = succeed(
        Command::new("promtool")
            .args(["check", "metrics"])
            .stdin(std::fs::File::open(home.path().join("metrics")).unwrap()),
    );
    assert_eq!(
        (checked, get(&format!("http://{address}/"))),
        (Default::default(), None)
    );
}

#[test]
fn finished_runs_are_folded_into_one_archive_and_count_once() {
    let folder = tempfile::tempdir().unwrap();
    for round in 1..=2 {
        let (_server, address) = serve(folder.path());
        for _ in 0..3 {
            assert!(start_service(folder.path(), 1).0.wait().unwrap().success());
        }
        assert_eq!(
            [(); 3].map(|()| calls_at(&address)),
            [(); 3].map(|()| Some((3 * round).to_string()))
        );
    }
    let profiles = std::fs::read_dir(&folder)
        .unwrap()
        .filter(|file| timevar_profile::folder::is_profile(&file.as_ref().unwrap().path()));
    assert_eq!(
        (
            profiles.count(),
            cell(&csv(&folder, &["."]), "inner", "count")
        ),
        (1, "6")
    );
}

#[test]
fn serve_waits_for_a_folder_that_does_not_exist_yet() {
    let parent = tempfile::tempdir().unwrap();
    let folder = parent.path().join("later");
    let (_server, address) = serve(&folder);
    assert!(get(&format!("http://{address}/metrics")).is_some() && !folder.exists());
    assert!(start_service(&folder, 1).0.wait().unwrap().success());
    assert_eq!(calls_at(&address).as_deref(), Some("1"));

    write(&parent, "file", "");
    for command in ["serve", "top"] {
        let (code, _, said) = outcome(&mut timevar(&parent, &[command, "file"]));
        assert_eq!((code, &*said), (Some(2), "timevar: file: not a folder\n"));
    }
}

#[test]
fn dump_joins_the_traces_of_all_processes() {
    let folder = tempfile::tempdir().unwrap();
    let _services = [2, 3].map(|calls| start_service(folder.path(), calls));
    eventually("two profiles", || {
        (std::fs::read_dir(&folder)
            .unwrap()
            .filter(|file| file.as_ref().unwrap().path().extension().unwrap() == "json")
            .count()
            == 2)
            .then_some(())
    });
    succeed(&mut timevar(&folder, &["dump", "."]));
    let rows = csv(&folder, &["all.trace.json"]);
    assert_eq!(
        ["inner", "stuck"].map(|phase| cell(&rows, phase, "count")),
        ["5", "2"]
    );
}

#[test]
fn top_waits_for_its_folder_and_shows_a_hang_and_a_stale_file_in_a_real_terminal() {
    if Command::new("tmux").arg("-V").output().is_err() {
        skipped("tmux is not installed");
        return;
    }
    let home = tempfile::tempdir().unwrap();
    let folder = home.path().join("later");
    let tmux = |arguments: &[&str]| {
        outcome(
            Command::new("tmux")
                .args(["-f", "/dev/null", "-S"])
                .arg(home.path().join("socket"))
                .args(arguments),
        )
    };
    let shows = |what: &str| {
        eventually(what, || {
            Some(tmux(&["capture-pane", "-p"]).1).filter(|screen| screen.contains(what))
        })
    };
    tmux(&[
        "new-session",
        "-d",
        "-x",
        "110",
        "-y",
        "30",
        TIMEVAR,
        "top",
        folder.to_str().unwrap(),
    ]);
    shows("No profiles yet");
    let [_stays, killed] = [2, 3].map(|calls| start_service(&folder, calls));
    eventually("both hangs", || {
        (shows("%").matches("  stuck").count() == 2).then_some(())
    });
    let screen = shows("in stuck");
    assert!(
        screen.contains("oldest open call") && screen.contains("blocked  pre-empted  faults/s")
    );
    drop(killed);
    assert!(shows("(stale) stuck").contains("STALE"));
    for (keys, shown) in [
        (&["t"][..], "phase (self time)"),
        (&["s"], "sort: waiting"),
        (&["p"], "PAUSED"),
        (&["/", "z", "Enter"], "filter: z"),
    ] {
        tmux(&[&["send-keys"], keys].concat());
        shows(shown);
    }
    // The filter is for phases and threads, so only the process's oldest open call is left.
    let filtered = shows("filter: z");
    let (_, below_processes) = filtered.split_once("is in").unwrap();
    assert!(!below_processes.contains("stuck"), "{filtered}");
    tmux(&["send-keys", "q"]);
    eventually("it quit", || {
        (tmux(&["has-session"]).0 != Some(0)).then_some(())
    });
}
