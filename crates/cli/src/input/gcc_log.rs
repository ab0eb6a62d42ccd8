//! Build logs with `-ftime-report` tables, in the layouts of GCC 4 to 15.

use super::imported::{Imported, Under};
use anyhow::Result;
use regex::Regex;
use std::io::{BufRead, Read};
use std::path::Path;
use std::sync::LazyLock;
use timevar::Run;

/// A longer line is read in pieces, none of which is a row.
const MAX_LINE_BYTES: u64 = 64 << 10;
const MAX_ROWS: usize = 2000;
/// What GCC has padded names to.
const NAME_WIDTHS: [usize; 3] = [22, 24, 35];

fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?-u){text}")).expect("a valid pattern")
}

/// Colours, and zero bytes.
static UNSEEN: LazyLock<Regex> = LazyLock::new(|| pattern(r"\x1b\[[0-9;]*[A-Za-z]|\x00"));
static HEADER: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"(Execution times \(seconds\)|Time variable\s+(usr\s+sys\s+)?wall\s+GGC)\s*$"));
static CELLS: LazyLock<Regex> = LazyLock::new(|| {
    let time = r"\s*(\d{1,7}[.,]\d\d)\s*(?:\(\s*\d+%\))?\s*(?:usr|sys|wall)?";
    pattern(&format!(r"^{time}(?:{time}{time})?\s*(\d{{1,12}})\s?(kB|k|M)?\s*(\(\s*\d+%\))?\s*(?:ggc)?\s*$"))
});
/// Part of a row, which another process's output has cut off from the rest.
static FRAGMENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\d[.,]\d\d \( *\d+%\)|^ *\d+[kM ]? (kB )?\( *\d+%\)|\d[.,]\d\d {6,}\d+[.,]\d\d|^ [!-~][ -~]{34}:\s*$",
    )
});

/// Nanoseconds, and bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Hash)]
struct Figures {
    cpu: Option<[u64; 2]>,
    wall: u64,
    bytes: u64,
}

#[derive(Debug, PartialEq)]
enum Line<'a> {
    /// After this many bytes of prefix, such as a time of day.
    Header(usize),
    Row(&'a str, Figures),
    Total(Figures),
    Damaged,
    Other,
}

fn classify(line: &str, prefix: usize) -> Line<'_> {
    if let Some(header) = HEADER.find(line) {
        return Line::Header(header.start());
    }
    let row = || {
        let (padded, cells) = line.get(prefix..)?.rsplit_once(':')?;
        let (cells, padded) = (CELLS.captures(cells)?, padded.strip_prefix(' ').unwrap_or(padded));
        let ns = |at| Some(cells.get(at)?.as_str().replace(['.', ','], "").parse::<u64>().ok()? * 10_000_000);
        let shift = cells.get(5).map_or(0, |unit| if unit.as_str() == "M" { 20 } else { 10 });
        let figures = Figures {
            cpu: ns(3).and(ns(1).zip(ns(2))).map(Into::into),
            wall: ns(3).or(ns(1))?,
            bytes: cells[4].parse::<u64>().ok()? << shift,
        };
        // Only a total has no percentages, and a row has one for each figure.
        let shares = cells[0].matches('%').count();
        let is_whole = shares == 0 || shares == if figures.cpu.is_some() { 4 } else { 2 };
        let cells = Some(cells).filter(|_| is_whole)?;
        // Other output in front of a name shifts its padding.
        let (name, is_whole) =
            (padded.trim(), NAME_WIDTHS.contains(&padded.len()) || !padded.ends_with("  "));
        match (name, cells.get(6)) {
            ("TOTAL", None) => Some(Line::Total(figures)),
            ("TOTAL", Some(_)) => None,
            (_, Some(_))
                if is_whole && !name.is_empty() && !FRAGMENT.is_match(name) && !name.contains("  ") =>
            {
                Some(Line::Row(name, figures))
            }
            _ => None,
        }
    };
    row().unwrap_or(if FRAGMENT.is_match(line) { Line::Damaged } else { Line::Other })
}

/// GCC runs these beside its stack, so their time is in other rows too.
fn overlaps(name: &str) -> bool {
    name.starts_with("phase ")
        || name.starts_with('|')
        || ["callgraph functions expansion", "callgraph ipa passes"].contains(&name)
}

#[derive(Default, Hash)]
struct Table {
    line: u64,
    rows: Vec<(String, Figures)>,
    total: Figures,
    fault: Option<String>,
}

impl Table {
    fn spoil(&mut self, fault: impl FnOnce() -> String) {
        self.fault.get_or_insert_with(fault);
    }

    fn add(&mut self, name: &str, figures: Figures, line: u64) {
        let is_mixed = self.rows.first().is_some_and(|first| first.1.cpu.is_some() != figures.cpu.is_some());
        if is_mixed || self.rows.len() >= MAX_ROWS {
            self.spoil(|| format!("line {line} does not belong to this table"));
        // A detail row repeats time that has a row of its own.
        } else if !name.starts_with("`-") {
            self.rows.push((name.into(), figures));
        }
    }

    fn into_run(self, path: &Path) -> Result<Run> {
        let mut run = Imported::new();
        run.begin_thread("gcc");
        let stacked = || self.rows.iter().filter(|row| !overlaps(&row.0)).map(|row| row.1);
        let rest =
            |part: &dyn Fn(Figures) -> u64| stacked().map(part).fold(part(self.total), u64::saturating_sub);
        let cpu =
            self.total.cpu.map(|_| [0, 1].map(|at| rest(&|figures| figures.cpu.map_or(0, |cpu| cpu[at]))));
        let unattributed =
            Figures { cpu, wall: rest(&|figures| figures.wall), bytes: rest(&|figures| figures.bytes) };
        for (name, figures) in
            self.rows.iter().map(|(name, figures)| (Some(name), *figures)).chain([(None, unattributed)])
        {
            let index = name.map_or(Imported::ROOT, |name| {
                let phase = run.phase(name);
                run.place(if overlaps(name) { Under::Span } else { Under::Row(Imported::ROOT) }, phase)
            });
            let ([user, sys], row) = (figures.cpu.unwrap_or([figures.wall, 0]), run.row(index));
            (row.user_ns, row.sys_ns, row.bytes, row.uncounted) =
                (row.user_ns + user, row.sys_ns + sys, row.bytes.saturating_add(figures.bytes), 1);
            row.wait_ns += figures.wall.saturating_sub(user + sys);
            row.excess_ns += (user + sys).saturating_sub(figures.wall);
        }
        // Two small compilations can print the same table, so only its place makes it the same one.
        run.finish(
            "gcc",
            path,
            (path.canonicalize().unwrap_or(path.into()), &self),
            (0, self.total.wall),
            self.total.cpu.is_some(),
        )
    }
}

#[derive(Default)]
struct Log {
    done: Vec<Table>,
    open: Option<Table>,
    /// The places in `done` of tables that had no total when the next began. Either they were cut
    /// short, or the rest of them is still to come.
    unfinished: Vec<usize>,
    prefix: usize,
}

impl Log {
    fn end_open(&mut self) {
        if let Some(mut table) = self.open.take() {
            table.spoil(|| "this -ftime-report table is cut short: it has no TOTAL".into());
            self.unfinished.push(self.done.len());
            self.done.push(table);
        }
    }

    fn read(&mut self, text: &str, line: u64) {
        match (classify(text, self.prefix), &mut self.open) {
            (Line::Other, _) => {}
            (Line::Header(prefix), _) => {
                self.end_open();
                (self.open, self.prefix) = (Some(Table { line, ..Table::default() }), prefix);
            }
            (Line::Row(name, figures), Some(table)) => table.add(name, figures, line),
            (Line::Damaged, Some(table)) if self.unfinished.is_empty() => {
                table.spoil(|| format!("this -ftime-report table is mixed with other output at line {line}"))
            }
            (Line::Total(total), Some(table)) => {
                table.total = total;
                self.done.extend(self.open.take());
            }
            // Other tools print percentages too.
            (Line::Damaged, None) if self.unfinished.is_empty() => {}
            (stray, _) => {
                let Some(&first) = self.unfinished.first() else {
                    let fault = "these rows of an -ftime-report table have no heading".to_owned();
                    let table = Table { line, fault: Some(fault), ..Table::default() };
                    return if matches!(stray, Line::Total(_)) {
                        self.done.push(table)
                    } else {
                        self.open = Some(table)
                    };
                };
                let fault = || {
                    Some(
                        "this -ftime-report table is interleaved with another; `make -O` keeps them apart"
                            .into(),
                    )
                };
                self.done[first..].iter_mut().chain(&mut self.open).for_each(|table| table.fault = fault());
                if matches!(stray, Line::Total(_)) {
                    self.unfinished.pop();
                }
            }
        }
    }
}

/// A table's line, and what is wrong with it.
pub type Fault = (u64, String);

/// A run per whole table, and a fault for each of the others.
pub fn read(mut text: impl BufRead, path: &Path) -> Result<(Vec<Run>, Vec<Fault>)> {
    let (mut log, mut bytes, mut line) = (Log::default(), Vec::new(), 1);
    while text.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes)? > 0 {
        // As a terminal shows it, or a web page that it was copied from.
        let text = String::from_utf8_lossy(&bytes);
        UNSEEN
            .replace_all(&text, "")
            .replace('\u{a0}', " ")
            .split(['\r', '\n'])
            .for_each(|text| log.read(text, line));
        line += u64::from(bytes.ends_with(b"\n"));
        bytes.clear();
    }
    log.end_open();
    let faults = log.done.iter().filter_map(|table| Some((table.line, table.fault.clone()?))).collect();
    Ok((
        log.done
            .into_iter()
            .filter(|table| table.fault.is_none())
            .map(|table| table.into_run(path))
            .collect::<Result<_>>()?,
        faults,
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    const MS: u64 = 1_000_000;

    #[test]
    fn each_layout_gives_the_same_figures() {
        let rows = [
            " tree PRE                :   0.34 (92%) usr   0.06 (67%) sys   0.41 (84%) wall    6168 kB (68%) ggc",
            " tree PRE                           :   0.34 ( 92%)   0.06 ( 67%)   0.41 ( 84%)    6168 kB ( 68%)",
            " tree PRE                           :   0.34 ( 92%)   0.06 ( 67%)   0.41 ( 84%)  6168k ( 68%)",
        ];
        let figures = Figures { cpu: Some([340 * MS, 60 * MS]), wall: 410 * MS, bytes: 6168 << 10 };
        assert_eq!(rows.map(|row| classify(row, 0)), [(); 3].map(|()| Line::Row("tree PRE", figures)));
        let newest = " tree PRE                           :   0.41 ( 84%)    32  (  0%)";
        assert_eq!(
            classify(newest, 0),
            Line::Row("tree PRE", Figures { cpu: None, wall: 410 * MS, bytes: 32 })
        );
        let touching =
            " TOTAL                              :1234.50      12345.00      10000.01           12M";
        assert_eq!(
            classify(touching, 0),
            Line::Total(Figures {
                cpu: Some([1_234_500 * MS, 12_345_000 * MS]),
                wall: 10_000_010 * MS,
                bytes: 12 << 20
            })
        );
    }

    #[test]
    fn colours_and_no_break_spaces_change_nothing() {
        let phases =
            |log: String| read(log.as_bytes(), Path::new("log")).unwrap().0[0].profile().phases().to_vec();
        let plain = pieces(1).concat();
        assert_eq!(
            phases(plain.replace(' ', "\u{a0}").replace('\n', "\x1b[0m\0\n\x1b[1;32m")),
            phases(plain)
        );
    }

    /// The pieces that GCC writes a table in, one call at a time.
    fn pieces(process: usize) -> Vec<String> {
        let (cell, mut pieces) = (
            format!("   0.0{process} ( 50%)"),
            vec![format!("\nTime variable{}usr           sys          wall           GGC\n", " ".repeat(35))],
        );
        for name in [format!("only {process}"), "shared".into()] {
            pieces.extend([
                format!(" {name:35}:"),
                cell.clone(),
                cell.clone(),
                cell.clone(),
                "    32  (  0%)".into(),
                "\n".into(),
            ]);
        }
        pieces.extend([
            format!(" {:35}:", "TOTAL"),
            format!("   0.{process}0          0.00          0.{process}0           64 \n"),
        ]);
        pieces
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 3000, rng_seed: prop::test_runner::RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn interleaved_tables_are_reported_and_never_misread(turns in prop::collection::vec((0..4usize, 1..20usize), 0..9)) {
            let noise = ["cc -c a.c\n", "a.c:1: warning: x", "\n"].map(String::from).to_vec();
            let mut writers = [pieces(1), pieces(2), pieces(3), noise].map(Vec::into_iter);
            let mut log = String::from_iter(turns.into_iter().flat_map(|(writer, len)| Vec::from_iter(writers[writer].by_ref().take(len))));
            log.extend(writers.into_iter().flatten());
            let (runs, faults) = read(log.as_bytes(), Path::new("log")).unwrap();
            prop_assert!(runs.len() == 3 || !faults.is_empty(), "{log}");
            for profile in runs.iter().map(Run::profile) {
                let process = profile.total_time().wall().as_millis() / 100;
                let rows = Vec::from_iter(profile.phases().iter().map(|phase| (phase.name().to_owned(), phase.self_time().wall().as_millis())));
                prop_assert_eq!(rows, [(format!("only {process}"), 10 * process), ("shared".into(), 10 * process)], "{}", log);
            }
        }

        #[test]
        fn no_damage_makes_it_panic(edits in prop::collection::vec((0..400usize, any::<u8>(), 0..12usize), 0..6)) {
            let mut log = pieces(9).concat().into_bytes();
            for (at, byte, times) in edits {
                let at = at % log.len();
                log.splice(at..=at, vec![if byte < 128 { b'0' + byte % 10 } else { byte.wrapping_mul(7) }; times]);
            }
            prop_assert!(read(&log[..], Path::new("log")).is_ok_and(|(runs, _)| runs.len() <= 1));
        }
    }
}
