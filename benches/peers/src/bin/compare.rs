//! Runs each peer in a process of its own, prints the table, and draws the chart:
//! `compare [CHART [THREADS…]]`.

use plotters::prelude::*;
use std::error::Error;
use std::process::{Command, Stdio};
use timevar_peers::{Figures, common::median, viewer::free_port};

const PEERS: [&str; 12] = [
    "timevar, sampled",
    "timevar",
    "hotpath, sampled",
    "hotpath",
    "puffin",
    "Tracy",
    "firestorm",
    "Cranelift",
    "measureme",
    "tracing",
    "fastrace",
    "GCC",
];
const THREADS: [u32; 3] = [1, 2, 16];
const ROUNDS: usize = 5;

fn run(peer: &str, threads: u32) -> Result<Figures, Box<dyn Error>> {
    let mut command = Command::new(std::env::current_exe()?.with_file_name(if peer == "Tracy" {
        "tracy"
    } else {
        "peer"
    }));
    command.args([
        &*threads.to_string(),
        if peer == "GCC" { "800000" } else { "8000000" },
        peer,
    ]);
    Ok(serde_json::from_slice(
        &command
            .env("TRACY_PORT", free_port()?)
            // hotpath would otherwise listen on a fixed port.
            .env("HOTPATH_METRICS_SERVER_OFF", "1")
            .stderr(Stdio::inherit())
            .output()?
            .stdout,
    )?)
}

fn draw(path: &str, ratios: &[[f64; 2]]) -> Result<(), Box<dyn Error>> {
    const WIDEST: f64 = 12.0;
    let area = SVGBackend::new(path, (760, 520)).into_drawing_area();
    area.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&area)
        .margin(12)
        .x_label_area_size(44)
        .y_label_area_size(130)
        .build_cartesian_2d(0.0..WIDEST + 1.0, 0.4 - PEERS.len() as f64..0.6)?;
    let name = |row: &f64| {
        PEERS
            .get(-row.round() as usize)
            .copied()
            .unwrap_or_default()
            .to_owned()
    };
    let axis = "Cost of a scope on one thread, in multiples of two clock reads";
    chart
        .configure_mesh()
        .disable_y_mesh()
        .max_light_lines(0)
        .y_labels(PEERS.len())
        .y_label_formatter(&name)
        .x_desc(axis)
        .label_style(("sans-serif", 16))
        .draw()?;
    for (side, (label, colour)) in [
        ("caller", RGBColor(31, 98, 166)),
        ("whole process", RGBColor(230, 159, 0)),
    ]
    .into_iter()
    .enumerate()
    {
        let bars = || {
            ratios
                .iter()
                .enumerate()
                .map(|(row, ratios)| (0.38 * (1.0 - side as f64) - row as f64, ratios[side]))
        };
        chart
            .draw_series(bars().map(|(top, ratio)| {
                Rectangle::new(
                    [(0.0, top), (ratio.min(WIDEST), top - 0.36)],
                    colour.filled(),
                )
            }))?
            .label(label)
            .legend(move |(x, y)| Rectangle::new([(x, y - 5), (x + 14, y + 5)], colour.filled()));
        chart.draw_series(bars().map(|(top, ratio)| {
            Text::new(
                format!("{ratio:.2}"),
                (ratio.min(WIDEST) + 0.1, top - 0.03),
                ("sans-serif", 14),
            )
        }))?;
    }
    chart
        .configure_series_labels()
        .position(SeriesLabelPosition::UpperRight)
        .label_font(("sans-serif", 16))
        .background_style(WHITE)
        .draw()?;
    Ok(area.present()?)
}

fn main() -> Result<(), Box<dyn Error>> {
    println!(
        "| Threads | Peer | Caller, ns | × floor | Process CPU, ns | × floor | Peak MiB | Recorded |\n|---|---|---|---|---|---|---|---|"
    );
    let mut arguments = std::env::args().skip(1);
    let chart = arguments.next();
    let chosen: Vec<u32> = arguments
        .map(|text| text.parse())
        .collect::<Result<_, _>>()?;
    for &threads in if chosen.is_empty() {
        &THREADS[..]
    } else {
        &chosen
    } {
        // Peers take turns, so that a slow spell of the machine falls on all of them.
        let rounds: Vec<Vec<Figures>> = (0..ROUNDS)
            .map(|_| PEERS.iter().map(|peer| run(peer, threads)).collect())
            .collect::<Result<_, _>>()?;
        let mut ratios = Vec::new();
        for (at, peer) in PEERS.into_iter().enumerate() {
            let typical =
                |figure: fn(&Figures) -> f64| median(rounds.iter().map(|round| figure(&round[at])));
            let (caller, process) = (
                typical(|run| run.caller / run.floor),
                typical(|run| run.process / run.floor),
            );
            let least = rounds
                .iter()
                .filter_map(|round| Some(round[at].recorded? as f64 / round[at].scopes as f64))
                .min_by(f64::total_cmp);
            let recorded = least.map_or("keeps no count".into(), |share| {
                format!("{:.1}%", (share * 1000.0).floor() / 10.0)
            });
            let [caller_ns, process_ns, peak] = [
                typical(|run| run.caller),
                typical(|run| run.process),
                typical(|run| run.peak_kib as f64 / 1024.0),
            ];
            println!(
                "| {threads} | {peer} | {caller_ns:.1} | {caller:.2} | {process_ns:.1} | {process:.2} | {peak:.0} | {recorded} |"
            );
            ratios.push([caller, process]);
        }
        if let Some(path) = chart.as_ref().filter(|_| threads == 1) {
            draw(path, &ratios)?;
        }
    }
    Ok(())
}
