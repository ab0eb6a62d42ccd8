//! A CSV file with a row per unit, in the layout of CoreCLR's `JitTimeLogCsv`.
//!
//! Rows are written on the aggregator's thread, so a recording thread never waits for the file. The file
//! is only appended to, a whole number of rows at a time.

use crate::log_file::LogFile;
use std::borrow::Cow;
use std::collections::HashMap;
use std::io;
use std::path::Path;
use timevar::host::warn;
use timevar::{Phase, UnitRecord};

/// `text` for a CSV cell. One that a spreadsheet would run as a formula gets a leading `'`.
pub fn csv_text(text: &str) -> Cow<'_, str> {
    if text.starts_with(['=', '+', '-', '@', '\t', '\r']) {
        format!("'{text}").into()
    } else {
        text.into()
    }
}

/// A CSV file with a row per unit, and a column per phase.
///
/// ```no_run
/// let phases = ["import", "emit"].map(timevar::Phase::new);
/// timevar_layouts::UnitCsv::append("methods.csv", &phases, &[])?.install();
/// # Ok::<(), std::io::Error>(())
/// ```
///
/// Its cycles are nanoseconds, and so its `CPS` is 10⁹. The second column holds the unit's kind,
/// followed by ` (estimated)` if a time in the row rests on samples of a hot path.
#[derive(Debug)]
pub struct UnitCsv {
    file: LogFile,
    /// By a phase's name: the column for its time, and the one for its gauge.
    columns: HashMap<&'static str, (usize, Option<usize>)>,
    /// The cells of a unit that ran no phase: empty for gauges, and 0 for times.
    blank: Vec<Option<i128>>,
}

fn text_of(rows: impl IntoIterator<Item = Vec<String>>) -> io::Result<Vec<u8>> {
    let mut text = csv::WriterBuilder::new()
        .quote_style(csv::QuoteStyle::NonNumeric)
        .from_writer(Vec::new());
    (rows.into_iter()).try_for_each(|row| text.write_record(row))?;
    text.into_inner().map_err(|error| error.into_error())
}

impl UnitCsv {
    /// Opens `path` to append to, and writes the header if it is empty. Each of `phases` gets a
    /// column, which includes its declared parts. Those also in `gauges` get one for their gauge.
    pub fn append(path: impl AsRef<Path>, phases: &[Phase], gauges: &[Phase]) -> io::Result<Self> {
        let (mut columns, mut blank) = (HashMap::<_, (_, _)>::new(), Vec::new());
        let mut header = ["Method Name", "Assembly or SPMI Index", "IL Bytes"]
            .map(String::from)
            .to_vec();
        for phase in phases {
            columns.entry(phase.name()).or_default().0 = blank.len();
            blank.push(Some(0));
            header.push(csv_text(phase.name().trim_end()).into());
            if gauges.contains(phase) {
                columns.entry(phase.name()).or_default().1 = Some(blank.len());
                blank.push(None);
                header.push(format!("Node Count After {}", phase.name().trim_end()));
            }
        }
        header.extend(["Total Bytes Allocated", "Total Cycles", "CPS"].map(String::from));
        let file = LogFile::open(path.as_ref(), text_of([header])?)?;
        Ok(Self {
            file,
            columns,
            blank,
        })
    }

    fn row(&self, unit: &UnitRecord) -> Vec<String> {
        let (mut cells, mut is_estimated) = (self.blank.clone(), false);
        for part in unit.phases() {
            let Some(&(time, gauge)) = self.columns.get(part.name()) else {
                continue;
            };
            is_estimated |= part.is_estimated();
            cells[time] = Some(part.total_time().as_nanos() as i128);
            if let Some(gauge) = gauge {
                cells[gauge] = part.gauge().map(i128::from);
            }
        }
        let numbers = [unit.size().map(i128::from)].into_iter().chain(cells);
        let numbers = numbers.chain([
            Some(unit.bytes().into()),
            Some(unit.time().wall().as_nanos() as i128),
        ]);
        let numbers =
            numbers.map(|number| number.map(|number| number.to_string()).unwrap_or_default());
        let kind = [unit.kind(), if is_estimated { " (estimated)" } else { "" }].concat();
        [unit.name(), &kind]
            .map(|text| csv_text(text).into())
            .into_iter()
            .chain(numbers)
            .chain(["1000000000.000000".into()])
            .collect()
    }

    /// Starts recording, and writes a row for every unit from now on, on the aggregator's thread.
    /// If a write fails, it warns once. If the program closes the file's descriptor, as a daemon does,
    /// the file is opened again by name.
    pub fn install(mut self) {
        let mut has_warned = false;
        timevar::on_units(move |units| {
            let text = text_of(units.iter().map(|unit| self.row(unit)));
            if let Err(error) = text.and_then(|text| self.file.append(&text))
                && !std::mem::replace(&mut has_warned, true)
            {
                warn(&error.to_string());
            }
        });
    }
}
