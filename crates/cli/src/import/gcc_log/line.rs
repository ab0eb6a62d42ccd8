//! Telling what one line of a log is.
//!
//! People paste tables indented, quoted, fenced and annotated, and CI systems put a time in front of
//! each line. All of that has to be read through. But compilers that share a log also write into the
//! middle of each other's rows, and such a line must never be taken for a row.

use regex::{Captures, Regex};
use std::sync::LazyLock;
use timevar_profile::RowTotals;

/// The widths that the versions of GCC have padded names to.
const NAME_WIDTHS: [usize; 3] = [22, 24, 35];
/// GCC prints hundredths of a second.
const NS_PER_DIGIT: u64 = 10_000_000;

fn pattern(text: &str) -> Regex {
    Regex::new(&format!("(?-u){text}")).expect("a valid pattern")
}

/// What a terminal does not show: colour codes and zero bytes.
static INVISIBLE: LazyLock<Regex> = LazyLock::new(|| pattern(r"\x1b\[[0-9;]*[A-Za-z]|\x00"));
static HEADING: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"(?:Execution times \(seconds\)|Time variable\s+(?<cpu>usr\s+sys\s+)?wall\s+GGC)(?<rest>(?u:.*))",
    )
});
/// What follows a row's colon: one time or three, and then memory. GCC 7 and earlier label each.
static CELLS: LazyLock<Regex> = LazyLock::new(|| {
    let share = r"(?:\s*\(\s*\d+%\))?";
    let time = |name| {
        format!(r"\s*(?<{name}>\d{{1,7}}[.,]\d\d){share}(?:\s*(?<{name}_label>usr|sys|wall))?")
    };
    let (first, second, third) = (time("first"), time("second"), time("third"));
    let memory = format!(r"\s*(?<memory>\d{{1,12}})(?:\s?(?<unit>kB|k|M)\b)?{share}(?:\s*ggc)?");
    pattern(&format!("^{first}(?:{second}{third})?{memory}"))
});
/// Part of a row, which another process's output has cut off from the rest: a time with its share,
/// memory with its share, two times of a total, or a name with nothing after it.
static FRAGMENT: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r"\d[.,]\d\d \( *\d+%\)|^ *\d+[kM ]? (kB )?\( *\d+%\)|\d[.,]\d\d {6,}\d+[.,]\d\d|^ [!-~][ -~]{34}:\s*$",
    )
});

/// What a table's heading says about the lines below it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Heading {
    /// The text before it on its line. The rows may have such a prefix too, or none.
    prefix: String,
    /// GCC 8 to 14 name all three times, even on a system where they measure only user time.
    pub names_user_time: bool,
    /// Other text follows it. It is then either annotated, or only quoted in a sentence or a script.
    pub has_remark: bool,
}

#[derive(Debug, PartialEq)]
pub struct Row<'a> {
    pub name: &'a str,
    /// If the row has only one time, it is given as wall time, whatever it is.
    pub figures: RowTotals,
    /// Its first time is labelled `usr`.
    pub names_user_time: bool,
}

#[derive(Debug, PartialEq)]
pub enum Line<'a> {
    Heading(Heading),
    Row(Row<'a>),
    Total(RowTotals),
    /// It has part of a row, mixed with something else or cut short.
    Damaged,
    Other,
}

/// The text as a terminal shows it. A copy from a web page has no-break spaces for plain ones.
pub fn as_shown(bytes: &[u8]) -> String {
    INVISIBLE
        .replace_all(&String::from_utf8_lossy(bytes), "")
        .replace('\u{a0}', " ")
}

/// `heading` is the last one before this line. A remark after a row's figures is allowed only
/// `in_table`, so that other tools' lines, such as `TOTAL: 1.25 30 files`, are not taken for rows.
pub fn classify<'a>(line: &'a str, heading: &Heading, in_table: bool) -> Line<'a> {
    if let Some(found) = HEADING.captures(line) {
        let has_remark = !found["rest"].trim().is_empty();
        if !(has_remark && in_table) {
            return Line::Heading(Heading {
                prefix: line[..line.len() - found[0].len()].into(),
                names_user_time: found.name("cpu").is_some(),
                has_remark,
            });
        }
    }
    let row_at = |(colon, _): (usize, &str)| {
        let (before, after) = (&line[..colon], &line[colon + 1..]);
        let cells = CELLS.captures(after)?;
        let rest = &after[cells[0].len()..];
        if rest.trim().is_empty() || (in_table && is_remark(rest)) {
            row(name_in(before, &heading.prefix)?, &cells)
        } else {
            None
        }
    };
    match line.match_indices(':').find_map(row_at) {
        Some(row) => row,
        None if FRAGMENT.is_match(line) => Line::Damaged,
        None => Line::Other,
    }
}

/// Whether `rest`, which follows a row's figures, is neither more of them nor part of another row.
fn is_remark(rest: &str) -> bool {
    let continues_a_figure = rest.starts_with(|c: char| c.is_alphanumeric() || ".,".contains(c))
        || rest.trim_start().starts_with(|c: char| c.is_ascii_digit());
    !continues_a_figure && !FRAGMENT.is_match(rest) && !rest.contains("  :")
}

fn row<'a>(name: &'a str, cells: &Captures) -> Option<Line<'a>> {
    let ns = |cell| {
        let digits = cells.name(cell)?.as_str().replace(['.', ','], "");
        Some(digits.parse::<u64>().ok()? * NS_PER_DIGIT)
    };
    let shift = cells
        .name("unit")
        .map_or(0, |unit| if unit.as_str() == "M" { 20 } else { 10 });
    let figures = RowTotals {
        cpu_ns: ns("first").zip(ns("second")).map(Into::into),
        wall_ns: ns("third").or(ns("first"))?,
        bytes: cells["memory"].parse::<u64>().ok()? << shift,
    };
    // A total has no percentages, and any other row has one for each figure.
    let shares = cells[0].matches('%').count();
    if name == "TOTAL" {
        return (shares == 0).then_some(Line::Total(figures));
    }
    let names_user_time = cells
        .name("first_label")
        .is_some_and(|label| label.as_str() == "usr");
    let figure_count = if figures.cpu_ns.is_some() { 4 } else { 2 };
    (shares == figure_count).then_some(Line::Row(Row {
        name,
        figures,
        names_user_time,
    }))
}

/// The row's name in `before`, which is all of its line up to the colon.
fn name_in<'a>(before: &'a str, prefix: &str) -> Option<&'a str> {
    let has_exact_width = |field: &&str| NAME_WIDTHS.contains(&field.len());
    // Other output in front of a name makes its field too wide. A field that is not padded with
    // spaces, because its name is long or the pasting changed them, cannot be checked in that way.
    let is_whole =
        |field: &&str| has_exact_width(field) || !field.ends_with("  ") || field.contains('\t');
    let of_same_length = || {
        before
            .get(prefix.len()..)?
            .strip_prefix(' ')
            .filter(has_exact_width)
    };
    let field = after_prefix(before, prefix)
        .filter(is_whole)
        .or_else(of_same_length)
        .or_else(|| after_prefix(before, "").filter(is_whole))?;
    let name = field.trim();
    (!name.is_empty() && !name.contains("  ") && !FRAGMENT.is_match(name)).then_some(name)
}

/// What follows `prefix` in `text`. Digits and spaces need not match, since those of a time or a
/// counter such as `[9/80]` change from line to line. No name of GCC's starts with either.
fn after_prefix<'a>(text: &'a str, prefix: &str) -> Option<&'a str> {
    let varies = |c: char| c.is_ascii_digit() || c.is_whitespace();
    let mut rest = text.trim_start_matches(varies);
    for fixed in prefix.chars().filter(|&c| !varies(c)) {
        rest = rest.strip_prefix(fixed)?.trim_start_matches(varies);
    }
    Some(rest)
}
