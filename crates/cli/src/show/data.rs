//! Formats for other programs. A figure that was not measured is an empty cell.

use super::processes::{self, Process};
use super::{Style, View};
use anyhow::Result;
use std::io::Write;
use std::time::Duration;
use timevar::{Order, Profile, Stats};
use timevar_layouts::csv_text;

const FIGURES: [&str; 18] = [
    "count",
    "self_wall_ns",
    "self_user_ns",
    "self_sys_ns",
    "total_wall_ns",
    "total_user_ns",
    "total_sys_ns",
    "min_ns",
    "p50_ns",
    "p90_ns",
    "p99_ns",
    "max_ns",
    "elapsed_min_ns",
    "elapsed_max_ns",
    "span_wall_ns",
    "bytes",
    "counter",
    "gauge",
];

fn cell(number: Option<impl ToString>) -> String {
    number.map(|number| number.to_string()).unwrap_or_default()
}

fn ns(time: Option<Duration>) -> String {
    cell(time.map(|time| time.as_nanos()))
}

fn figures(row: &Stats) -> impl Iterator<Item = String> {
    let parts = [row.self_time(), row.total_time()].map(|time| [Some(time.wall()), time.user(), time.sys()]);
    let lengths = [row.min(), row.percentile(50.0), row.percentile(90.0), row.percentile(99.0), row.max()];
    let (least, most) = row.elapsed().map(|range| range.into_inner()).unzip();
    let times = parts.into_iter().flatten().chain(lengths).chain([
        least,
        most,
        row.spans().map(|spans| spans.total_time().wall()),
    ]);
    let numbers = [
        cell(Some(row.bytes()).filter(|&bytes| bytes > 0)),
        cell(row.counter().map(|values| values.sum())),
        cell(row.gauge().map(|values| values.last())),
    ];
    [cell(row.is_count_known().then(|| row.count()))].into_iter().chain(times.map(ns)).chain(numbers)
}

/// Each path, with the names from the top of the tree down to it.
fn stacks(profile: &Profile) -> impl Iterator<Item = (Vec<&str>, &Stats)> {
    profile.paths().iter().scan(Vec::new(), |open, path| {
        open.truncate(path.depth());
        open.push(path.name());
        Some((open.clone(), path))
    })
}

pub fn csv(profile: &Profile, processes: &[Process], style: &Style, out: &mut dyn Write) -> Result<()> {
    let (mut csv, top, text) =
        (csv::Writer::from_writer(Vec::new()), style.top.unwrap_or(usize::MAX), |text: &str| {
            csv_text(text).into_owned()
        });
    let mut write = |keys: &[&str], mut rows: Vec<(Vec<String>, Stats)>| {
        rows.retain(|row| row.1.name().contains(&style.name));
        if let Some(order) = style.sort.map(Order::from).or(style.top.map(|_| Order::SelfTime)) {
            rows.sort_by(|a, b| order.compare(&a.1, &b.1));
        }
        csv.write_record(keys.iter().chain(&FIGURES))?;
        rows.iter().take(top).try_for_each(|(keys, row)| {
            csv.write_record(keys.iter().map(|key| text(key)).chain(figures(row)))
        })
    };
    match style.view.unwrap_or(View::Flat) {
        View::Flat => write(
            &["phase"],
            profile.phases().iter().map(|phase| (vec![phase.name().into()], phase.clone())).collect(),
        )?,
        View::Tree => write(
            &["phase", "path"],
            stacks(profile)
                .map(|(names, path)| (vec![path.name().into(), names.join(";")], path.clone()))
                .collect(),
        )?,
        View::Threads => {
            let threads = profile.runs().iter().flat_map(|run| {
                run.threads().map(move |thread| (run.pid(), thread.name(), thread.profile()))
            });
            let rows =
                |(pid, name, thread): (u32, &str, Profile)| {
                    Vec::from_iter(thread.phases().iter().map(|phase| {
                        (vec![phase.name().into(), pid.to_string(), name.into()], phase.clone())
                    }))
                };
            write(&["phase", "pid", "thread"], threads.flat_map(rows).collect())?;
        }
        View::Processes => {
            csv.write_record(["role", "file", "pid", "start_ns", "elapsed_ns", "cpu_ns"])?;
            for process in processes::chosen(processes, style) {
                let times =
                    [Some(processes::since_first(processes, process)), Some(process.elapsed), process.cpu]
                        .map(ns);
                csv.write_record(
                    [text(&process.role), text(&process.file), process.pid.to_string()]
                        .into_iter()
                        .chain(times),
                )?;
            }
        }
        View::Units => {
            csv.write_record(["unit", "kind", "size", "wall_ns", "cpu_ns", "slowest_phase"])?;
            for unit in
                profile.slowest_units().into_iter().filter(|unit| unit.name().contains(&style.name)).take(top)
            {
                let worst = unit
                    .phases()
                    .iter()
                    .max_by_key(|phase| phase.self_time())
                    .map_or("", |phase| phase.name());
                csv.write_record([
                    text(unit.name()),
                    text(unit.kind()),
                    cell(unit.size()),
                    ns(Some(unit.time().wall())),
                    ns(unit.time().cpu()),
                    text(worst),
                ])?;
            }
        }
    }
    Ok(out.write_all(&csv.into_inner()?)?)
}

pub fn folded(profile: &Profile, matching: &str, out: &mut dyn Write) -> Result<()> {
    let rest = profile.unattributed();
    for (names, path) in stacks(profile)
        .chain([(vec![rest.name()], rest)])
        .filter(|(names, _)| names.iter().any(|name| name.contains(matching)))
    {
        let frames =
            Vec::from_iter(names.iter().map(|name| timevar::Readable(*name).to_string().replace(';', ",")));
        writeln!(out, "{} {}", frames.join(";"), path.self_time().wall().as_nanos().div_ceil(1000))?;
    }
    Ok(())
}
