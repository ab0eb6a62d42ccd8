//! Prints what each peer costs a service that mostly sleeps: `sleepy [ROUNDS]`.

use std::error::Error;
use std::process::{Child, Command, Stdio};
use timevar_peers::common::{median, thread_cpu};
use timevar_peers::sleepy::{Load, REQUESTS_A_SECOND, work};
use timevar_peers::viewer::free_port;

/// A row's name, and any setting of timevar. The first is the baseline.
const PEERS: [(&str, Option<(&str, &str)>); 6] = [
    ("off", Some(("TIMEVAR", "off"))),
    ("timevar", None),
    ("timevar, wall time only", Some(("TIMEVAR_CPU", "wall"))),
    ("Prometheus", None),
    ("tracing", None),
    ("Tracy", None),
];
/// The workers, and the seconds of a round.
const LOADS: [(u64, u64); 2] = [(16, 20), (1500, 45)];

fn steps_in_a_third_of_100_us() -> u64 {
    const STEPS: u64 = 200_000_000;
    let start = thread_cpu();
    work(STEPS);
    (STEPS as f64 * 100e-6 / 3.0 / (thread_cpu() - start).as_secs_f64()) as u64
}

fn start(peer: usize, load: Load) -> std::io::Result<Child> {
    let (name, setting) = PEERS[peer];
    let program = match name {
        "Tracy" => "sleepy-tracy",
        _ => "sleepy-peer",
    };
    Command::new(std::env::current_exe()?.with_file_name(program))
        .args([load.workers, load.requests, load.steps].map(|it| it.to_string()))
        .arg(name)
        .envs(setting)
        .env("TRACY_PORT", free_port()?)
        .stdout(Stdio::piped())
        .spawn()
}

/// The process's CPU time, and what the peer says it cost.
fn finish(child: Child) -> Result<(f64, f64), Box<dyn Error>> {
    let text = String::from_utf8(child.wait_with_output()?.stdout)?;
    let (cpu, admitted) = text.trim().split_once(' ').ok_or("a peer failed")?;
    Ok((cpu.parse()?, admitted.parse()?))
}

fn main() -> Result<(), Box<dyn Error>> {
    let rounds: usize = std::env::args().nth(1).map_or(Ok(5), |it| it.parse())?;
    let steps = steps_in_a_third_of_100_us();
    println!(
        "| Workers | Peer | More CPU time | Least | Most | It reports |\n|---|---|---|---|---|---|"
    );
    for (workers, seconds) in LOADS {
        let requests = seconds * REQUESTS_A_SECOND / workers;
        let load = Load {
            workers,
            requests,
            steps,
        };
        // The host's load changes a sleep's cost by more than a peer does, so a round runs them all at once.
        let round = |_| -> Result<Vec<_>, Box<dyn Error>> {
            let children =
                Result::<Vec<_>, _>::from_iter((0..PEERS.len()).map(|it| start(it, load)));
            children?.into_iter().map(finish).collect()
        };
        let rounds: Vec<_> = (0..rounds).map(round).collect::<Result<_, _>>()?;
        for (at, (name, _)) in PEERS.into_iter().enumerate().skip(1) {
            let more = || rounds.iter().map(|it| 100.0 * (it[at].0 / it[0].0 - 1.0));
            let [least, most] = [f64::min, f64::max].map(|pick| more().reduce(pick).unwrap_or(0.0));
            let admitted = median(rounds.iter().map(|it| 100.0 * it[at].1 / it[0].0));
            let admitted = (admitted > 0.0).then(|| format!("{admitted:.1}%"));
            let (typical, admitted) = (median(more()), admitted.unwrap_or_default());
            println!(
                "| {workers} | {name} | {typical:.1}% | {least:.1}% | {most:.1}% | {admitted} |"
            );
        }
    }
    Ok(())
}
