//! What a day of history takes in room, and in CPU time beside that of storing the profile.

mod common;
#[path = "../tests/common/day.rs"]
mod day;

use common::thread_cpu;
use std::time::Duration;
use timevar_profile::history::{DEFAULT_BYTES, History, HistoryWriter};

/// That of the default schedule.
const INTERVAL: Duration = Duration::from_secs(10);

fn add_cpu_time(sum: &mut Duration, work: impl FnOnce()) {
    let before = thread_cpu();
    work();
    *sum += thread_cpu() - before;
}

fn main() {
    println!(
        "threads  profiles  history  ratio  largest file  moments  stretch at 10 min, 1 h, 23 h"
    );
    for threads in [1, 4] {
        let folder = tempfile::tempdir().expect("a folder");
        let [profile, history] = ["a.json", "a.history"].map(|name| folder.path().join(name));
        let (mut writer, mut largest) = (HistoryWriter::default(), 0);
        let (mut storing, mut keeping) = (Duration::ZERO, Duration::ZERO);
        day::simulate(threads, INTERVAL, |run| {
            let (snapshot, units) = (run.profile(), run.slowest_by_kind.clone());
            add_cpu_time(&mut storing, || snapshot.save(&profile).expect("a profile"));
            add_cpu_time(&mut keeping, || {
                (writer.add(&history, run, units, DEFAULT_BYTES)).expect("a history")
            });
            largest = largest.max(history.metadata().expect("a file").len());
        });
        let history = History::load(&history).expect("a history");
        let times = history.times();
        let stretch_at = |seconds_ago: u64| {
            let then = times[times.len() - 1] - seconds_ago * 1_000_000_000;
            let after = times.partition_point(|&it| it <= then);
            Duration::from_nanos(times[after] - times[after - 1])
        };
        println!(
            "{threads:7}  {storing:8.1?}  {keeping:7.1?}  {:5.2}  {:9.2} MB  {:7}  {:?}",
            keeping.div_duration_f64(storing),
            largest as f64 / 1e6,
            times.len() - 1,
            [600, 3600, 23 * 3600].map(stretch_at),
        );
    }
}
