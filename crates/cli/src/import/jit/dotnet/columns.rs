//! The columns of `JitTimeLogCsv`. They differ between versions of .NET, and a spreadsheet may have
//! changed their separator, their letter case and their order, or added some.

use anyhow::{Result, ensure};
use itertools::Itertools;
use std::collections::HashMap;
use std::sync::LazyLock;

const MAX_COLUMNS: usize = 2048;
const SEPARATORS: [u8; 4] = [b',', b';', b'\t', b'|'];

/// The phases of .NET 10 in its own order, which puts each part right after its whole.
const PHASES: &str = include_str!("phases.txt");

/// Its time is also within the phases that made the calls.
pub const RUNTIME_CALLS: &str = "CLR API calls";

/// The columns that are read, other than the phases.
#[derive(Clone, Copy)]
pub enum Field {
    Name,
    /// An assembly or a number in .NET's logs, and the unit's kind in those that timevar writes.
    Kind,
    IlBytes,
    MinOpts,
    Allocated,
    Cycles,
    Rate,
}

impl Field {
    pub const NUMBERS: [Self; 5] = [
        Self::IlBytes,
        Self::MinOpts,
        Self::Allocated,
        Self::Cycles,
        Self::Rate,
    ];
}

/// In the order of [`Field`].
pub const FIELDS: [&str; 7] = [
    "Method Name",
    "Assembly or SPMI Index",
    "IL Bytes",
    "Min Opts",
    "Total Bytes Allocated",
    "Total Cycles",
    "CPS",
];
const UNREAD: [&str; 5] = [
    "Basic Blocks",
    "Loops",
    "Executable Code Bytes",
    "GC Info Bytes",
    RUNTIME_CALLS,
];
const UNREAD_PREFIXES: [&str; 2] = ["loops ", "node count after "];

/// What is left of a heading whichever way it was typed.
fn key(heading: &str) -> String {
    let kept = heading.chars().filter(|it| it.is_alphanumeric());
    kept.flat_map(char::to_lowercase).collect()
}

/// Each of .NET's phases with its place in their order, by its key.
static KNOWN_PHASES: LazyLock<HashMap<String, (usize, &str)>> =
    LazyLock::new(|| HashMap::from_iter(PHASES.lines().enumerate().map(|it| (key(it.1), it))));

fn is_unread(heading: &str) -> bool {
    let lower = heading.to_lowercase();
    // The inliner's counts are such as `InlineCalls`, with no space.
    let counts_inlining =
        lower.len() > "inline".len() && lower.starts_with("inline") && !lower.contains(' ');
    UNREAD.iter().any(|it| key(it) == key(heading))
        || UNREAD_PREFIXES.iter().any(|it| lower.starts_with(it))
        || counts_inlining
        || heading.is_empty()
}

/// Whether the phase is a part of the last one before it that is not. The header does not say.
fn is_part(name: &str) -> bool {
    const LIVENESS: [&str; 3] = [
        "Local var liveness init",
        "Per block local var liveness",
        "Global local var liveness",
    ];
    name.starts_with("SSA: ") || name.starts_with("LSRA ") || LIVENESS.contains(&name)
}

/// The cells of a line that is quoted as CSV should be.
pub fn cells(line: &str, separator: u8) -> Vec<String> {
    let mut reader = csv::ReaderBuilder::new();
    reader.delimiter(separator).has_headers(false);
    let record = reader
        .from_reader(line.trim_start_matches(' ').as_bytes())
        .into_records()
        .next();
    let record = record.and_then(Result::ok).unwrap_or_default();
    record.iter().map(|it| it.trim().into()).collect()
}

pub struct PhaseColumn {
    pub name: String,
    pub is_part: bool,
    /// It is a phase of .NET 10. Any other column may turn out to hold something else.
    pub is_known: bool,
    /// It is unknown, in a log of .NET's own.
    pub is_doubtful: bool,
    pub at: usize,
}

pub struct Columns {
    pub separator: u8,
    pub count: usize,
    /// The place of each of [`FIELDS`].
    fields: [Option<usize>; FIELDS.len()],
    /// Each part comes after its whole.
    pub phases: Vec<PhaseColumn>,
}

impl Columns {
    /// Gives `None` if the line is no header.
    pub fn of_header(line: &str) -> Option<Result<Self>> {
        static HEADER: LazyLock<regex::bytes::Regex> = LazyLock::new(|| {
            let pattern = "(?i-u)Method.?Name.*IL.?Bytes|IL.?Bytes.*Method.?Name";
            regex::bytes::Regex::new(pattern).expect("a valid pattern")
        });
        HEADER.is_match(line.as_bytes()).then_some(())?;
        let splits = SEPARATORS.map(|separator| (separator, cells(line, separator)));
        let (separator, headings) = splits.into_iter().max_by_key(|it| it.1.len())?;
        // A title may mention the columns, and a method may be named like them.
        let has_name = headings
            .iter()
            .any(|it| key(it) == key(FIELDS[Field::Name as usize]));
        has_name.then(|| Self::new(separator, &headings))
    }

    fn new(separator: u8, headings: &[String]) -> Result<Self> {
        ensure!(
            headings.len() <= MAX_COLUMNS,
            "the header has more than the limit of {MAX_COLUMNS} columns"
        );
        let keys = Vec::from_iter(headings.iter().map(|it| key(it)));
        // In a log that timevar wrote, a phase may be named like one of the last columns.
        let place = |field: &str| match keys.iter().rposition(|it| *it == key(field)) {
            last if field.starts_with("Total") || field == "CPS" => last,
            _ => keys.iter().position(|it| *it == key(field)),
        };
        let mut columns = Self {
            separator,
            count: headings.len(),
            fields: FIELDS.map(place),
            phases: Vec::new(),
        };
        for field in [Field::Cycles, Field::Rate] {
            ensure!(
                columns.place(field).is_some(),
                "the header has no column {}",
                FIELDS[field as usize]
            );
        }
        columns.phases = columns.phases_among(headings, &keys);
        Ok(columns)
    }

    pub fn place(&self, field: Field) -> Option<usize> {
        self.fields[field as usize]
    }

    /// Other versions of .NET have other phases, and timevar's logs have any. So an unknown column counts
    /// as one if it stands where phases do, and is otherwise taken to be the user's addition.
    fn phases_among(&self, headings: &[String], keys: &[String]) -> Vec<PhaseColumn> {
        let is_of_dotnet = self.place(Field::MinOpts).is_some();
        let known = |at: usize| KNOWN_PHASES.get(&keys[at]).filter(|_| is_of_dotnet);
        let of_phases = (0..self.count)
            .filter(|&at| known(at).is_some())
            .minmax()
            .into_option();
        let of_fields = self.fields.iter().flatten().copied().minmax().into_option();
        let is_in_order = of_fields == self.place(Field::Name).zip(self.place(Field::Rate));
        let (first, last) = of_phases
            .or(of_fields.filter(|_| is_in_order))
            .unwrap_or((0, self.count - 1));
        let (mut phases, mut rank) = (Vec::new(), 0);
        for at in (first..=last).filter(|&at| !self.fields.contains(&Some(at))) {
            let name = match known(at) {
                Some(&(own_rank, name)) => {
                    rank = own_rank;
                    name
                }
                None if is_unread(&headings[at]) && (is_of_dotnet || !is_word(&headings[at])) => {
                    continue;
                }
                None => &headings[at],
            };
            let is_known = known(at).is_some();
            let column = PhaseColumn {
                name: name.into(),
                is_part: is_part(name),
                is_known,
                is_doubtful: !is_known && of_phases.is_some(),
                at,
            };
            phases.push((rank, column));
        }
        phases.sort_by_key(|it| it.0);
        phases.into_iter().map(|it| it.1).collect()
    }
}

/// Whether it could be what a program calls a phase, such as `inliner`.
fn is_word(heading: &str) -> bool {
    heading.starts_with(char::is_lowercase) && !heading.contains(' ')
}
