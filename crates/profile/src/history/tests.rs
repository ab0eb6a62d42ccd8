use super::*;
use crate::raw::{PhaseRecord, Row, Section, Sums, ThreadRecord, Under, bucket_of};
use crate::{Metric, Profile, Run, Time, UnitRecord, Values};
use std::path::{Path, PathBuf};
use std::sync::Arc;

const SECOND: u64 = 1_000_000_000;
/// A midnight, in UTC.
const START: u64 = 20_000 * 86_400 * SECOND;

/// A run whose time passes only when it is told to.
struct Service {
    run: Run,
    writer: HistoryWriter,
    most_bytes: usize,
    path: PathBuf,
    _folder: tempfile::TempDir,
}

impl Service {
    fn new(threads: &[&str], phases: u32) -> Self {
        let phase = |id| {
            let name = format!("phase {id}").into();
            let record = PhaseRecord {
                name,
                ..Default::default()
            };
            (id, Arc::new(record))
        };
        let row = |id| match id {
            0 => Row::new(Under::Section(Section::Thread), 0).into(),
            _ => Row::new(Under::Row(0), id).into(),
        };
        let thread = |(id, name): (u64, &&str)| ThreadRecord {
            id,
            name: name.to_string(),
            count: 1,
            rows: (0..=phases).map(row).collect(),
            ..Default::default()
        };
        let folder = tempfile::tempdir().unwrap();
        Self {
            run: Run {
                id: "run".into(),
                start_unix_ns: START,
                phases: (0..=phases).map(phase).collect(),
                threads: (0..).zip(threads).map(thread).collect(),
                ..Default::default()
            },
            writer: HistoryWriter::default(),
            most_bytes: DEFAULT_BYTES,
            path: folder.path().join("a.history"),
            _folder: folder,
        }
    }

    /// Each thread calls each phase once, for `ns`. The run is then stored, `seconds` later than before.
    fn step(&mut self, seconds: u64, ns: u64, units: Vec<UnitRecord>) {
        let live = self.run.threads.iter_mut().filter(|it| !it.finished);
        for row in live.flat_map(|it| &mut it.rows[1..]).map(Arc::make_mut) {
            row.sums.count += 1;
            row.sums.user_ns += ns;
            row.histogram.add(bucket_of(ns as f64) as u16, 1);
        }
        self.run.window_ns.1 += seconds * SECOND;
        (self
            .writer
            .add(&self.path, &self.run, units, self.most_bytes))
        .unwrap();
    }

    fn history(&self) -> History {
        History::load(&self.path).unwrap()
    }

    fn bytes(&self) -> usize {
        self.path.metadata().unwrap().len() as usize
    }
}

fn calls(run: &Run) -> u64 {
    run.profile().phase("phase 1").map_or(0, |it| it.count())
}

fn unit(kind: &str, second: u64, wall_ns: u64) -> UnitRecord {
    let unit = serde_json::json!({
        "name": format!("{kind} at {second}"), "kind": kind, "start_unix_ns": START + second * SECOND,
        "time": Time::from_nanos(wall_ns, None, None), "phases": [],
    });
    serde_json::from_value(unit).unwrap()
}

#[test]
fn a_window_has_the_figures_of_subtracted_snapshots() {
    let mut service = Service::new(&["main"], 3);
    service.step(1, 5000, Vec::new());
    let earlier = service.run.profile();
    service.step(1, 70, Vec::new());
    service.step(1, 9_000_000, Vec::new());
    let mut snapshots = service.run.profile().since(&earlier).runs()[0].clone();
    snapshots.threads[0].id = 0;
    assert_eq!(service.history().window(1..3).unwrap(), snapshots);
}

#[test]
fn every_figure_of_a_row_comes_back() {
    use Section::*;
    let sections = [Thread, LeftOpen, NotOpen, Span, WallSpan, Counter, Gauge];
    let sections = sections.into_iter().chain([Unit, SelectedUnit]);
    for parent in sections.map(Under::Section).chain([Under::Row(u32::MAX)]) {
        let mut row = Row::new(parent, 77);
        row.sums = Sums::from_array(std::array::from_fn(|at| u64::MAX >> (7 * at % 64)));
        (Metric::ALL.into_iter()).for_each(|it| row.sums.metrics[it] = it as u64);
        row.values = Some(Values {
            count: 3,
            sum: i64::MIN,
            extremes: None,
            last: (START, -1),
        });
        for (bucket, count) in [(0, 1), (1, u64::MAX), (2, 1), (900, 5)] {
            row.histogram.add(bucket, count);
        }
        let mut bytes = Vec::new();
        rows::put_row(&mut bytes, &row);
        assert_eq!(rows::take_row(&mut &bytes[..]), Some(row));
    }
}

#[test]
fn a_day_stays_within_the_limit_and_gets_coarser_with_age() {
    let mut service = Service::new(&["main"], 3);
    service.most_bytes = 100_000;
    for _ in 0..8640 {
        service.step(10, 1000, Vec::new());
        assert!(service.bytes() <= service.most_bytes);
    }
    let (history, end) = (service.history(), START + 86_400 * SECOND);
    assert_eq!(history.times().last(), Some(&end));
    for (at, pair) in history.times().windows(2).enumerate() {
        let (length, age) = (pair[1] - pair[0], end - pair[0]);
        assert!(length <= (age / 4).max(10 * SECOND), "{length} at {age}");
        let run = history.totals(at..at + 1).unwrap();
        assert_eq!(calls(&run), length / (10 * SECOND));
    }
    assert_eq!(history.times()[1], START + 3600 * SECOND);
}

#[test]
fn the_slowest_units_outlast_the_moments_that_first_had_them() {
    let mut service = Service::new(&["main"], 1);
    for second in 0..3600 {
        let slow = if second == 307 { SECOND / 2 } else { 1000 };
        let units = vec![unit("get", second, slow), unit("ping", second, second + 1)];
        service.step(1, 1000, units);
    }
    let history = service.history();
    assert!(!history.times().contains(&(START + 308 * SECOND)));
    let at = |second| (history.times().binary_search(&(START + second * SECOND))).unwrap();
    let names = |moments| {
        let units = history.window(moments).unwrap().slowest_by_kind;
        Vec::from_iter(units.into_iter().map(|unit| unit.name))
    };
    let around = names(at(300)..at(600));
    for name in ["get at 307", "ping at 599"] {
        assert_eq!(around.iter().filter(|it| *it == name).count(), 1, "{name}");
    }
    assert!(!names(at(360)..at(600)).contains(&"get at 307".into()));
}

#[test]
fn a_pool_takes_no_more_room_than_one_thread() {
    let names = Vec::from_iter((0..200).map(|number| format!("worker-{number}")));
    let mut pool = Service::new(&Vec::from_iter(names.iter().map(String::as_str)), 100);
    let mut one = Service::new(&["worker-0"], 100);
    pool.step(1, 1000, Vec::new());
    one.step(1, 1000, Vec::new());
    assert!(pool.bytes() < one.bytes() * 11 / 10);
    let run = pool.history().window(0..1).unwrap();
    let threads = Vec::from_iter(run.threads().map(|it| (it.name(), it.count())));
    assert_eq!((threads, calls(&run)), (vec![("worker-*", 200)], 200));
}

#[test]
fn threads_that_end_or_get_other_names_count_once() {
    let names = Vec::from_iter(('a'..='z').map(String::from));
    let mut service = Service::new(&Vec::from_iter(names.iter().map(String::as_str)), 1);
    service.run.threads[1].name = "a".into();
    (0..5).for_each(|_| service.step(1, 1000, Vec::new()));
    service.run.threads[0].name = "renamed".into();
    service.run.threads[2].finished = true;
    service.run.threads.rotate_left(3);
    (0..2).for_each(|_| service.step(1, 1000, Vec::new()));
    let history = service.history();
    assert_eq!(calls(&history.window(5..6).unwrap()), 25);
    let last = history.window(6..7).unwrap();
    assert_eq!(last.threads().map(|it| it.count()).sum::<u64>(), 25);
    assert_eq!(last.threads().count(), 16);
}

#[test]
fn a_file_that_is_cut_anywhere_has_its_whole_moments() {
    let mut service = Service::new(&["main"], 2);
    let ends = [(); 3].map(|()| {
        service.step(1, 1000, Vec::new());
        service.bytes()
    });
    let bytes = std::fs::read(&service.path).unwrap();
    for length in 0..=bytes.len() {
        std::fs::write(&service.path, &bytes[..length]).unwrap();
        let moments = History::load(&service.path).map_or(0, |it| it.times().len() - 1);
        assert_eq!(moments, ends.iter().filter(|&&end| end <= length).count());
    }
}

#[test]
fn a_damaged_byte_is_an_error_or_a_profile_and_never_a_panic() {
    let mut service = Service::new(&["main"], 2);
    (0..2).for_each(|second| service.step(1, 1000, vec![unit("get", second, 5)]));
    let (bytes, mut errors) = (std::fs::read(&service.path).unwrap(), 0);
    for (at, value) in (0..bytes.len()).flat_map(|at| [(at, 0), (at, 0x7f), (at, 0xff)]) {
        let mut damaged = bytes.clone();
        damaged[at] = value;
        std::fs::write(&service.path, damaged).unwrap();
        match History::load(&service.path).and_then(|it| it.window(1..2)) {
            Ok(run) => drop(Profile::from_iter([run]).to_string()),
            Err(error) => errors += usize::from(error.to_string().contains("a.history: ")),
        }
    }
    assert!(errors > bytes.len());
}

#[test]
fn the_writer_goes_on_after_a_failed_write_and_after_its_file_is_removed() {
    let mut service = Service::new(&["main"], 1);
    (0..2).for_each(|_| service.step(1, 1000, Vec::new()));
    let torn = [std::fs::read(&service.path).unwrap(), vec![200, 1, 7]].concat();
    std::fs::write(&service.path, torn).unwrap();
    service.step(1, 1000, Vec::new());
    assert_eq!(calls(&service.history().window(1..3).unwrap()), 2);
    std::fs::remove_file(&service.path).unwrap();
    service.step(1, 1000, Vec::new());
    assert_eq!(service.history().times(), [START, START + 4 * SECOND]);
    assert_eq!(calls(&service.history().window(0..1).unwrap()), 4);
}

#[cfg(unix)]
#[test]
fn a_link_in_the_place_of_the_file_is_not_followed() {
    let mut service = Service::new(&["main"], 1);
    service.step(1, 1000, Vec::new());
    let other = service.path.with_extension("other");
    std::fs::rename(&service.path, &other).unwrap();
    std::os::unix::fs::symlink(&other, &service.path).unwrap();
    let before = std::fs::read(&other).unwrap();
    service.step(1, 1000, Vec::new());
    assert!(std::fs::read(&other).unwrap() == before && !service.path.is_symlink());
}

#[test]
fn a_profile_that_is_too_large_for_its_history_has_none() {
    let mut service = Service::new(&["main"], 1000);
    service.most_bytes = 64 << 10;
    service.step(1, 1000, Vec::new());
    assert!(!Path::exists(&service.path));
}
