//! A document as text for a terminal.
//!
//! Invariants: no name can send control codes to a terminal, and no figure is ever cut. A table of
//! figures fits in [`WIDTH`] columns, because its names are shortened.

use crate::readable::printable;
use crate::{Block, Document, Row, Table};
use std::fmt;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

const WIDTH: usize = 100;
const GUTTER: &str = "  ";
const MIN_NAME_WIDTH: usize = 12;
/// Beside columns of words, names get this much even if the table is then too wide.
const NAME_WIDTH_BESIDE_WORDS: usize = 56;
const MAX_WORDS_WIDTH: usize = 60;
const BAR_WIDTH: f64 = 40.0;

impl fmt::Display for Document {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sentence = |text: &String| match self.is_wrapped {
            true => wrapped(text, WIDTH),
            false => printable(text),
        };
        let lines_of = |block: &Block| match block {
            Block::Lead(sentences) | Block::Notes(sentences) => {
                sentences.iter().map(sentence).collect()
            }
            Block::Hint(text) => vec![sentence(text)],
            // It stays on one line, so that it can be pasted.
            Block::Command(text) => vec![printable(text)],
            Block::List(title, entries) => {
                let mut lines = vec![sentence(title)];
                for (number, entry) in (1..).zip(entries) {
                    let margins = [format!("{number}. ")].into_iter();
                    let margins = margins.chain(std::iter::repeat("   ".into()));
                    let sentences = margins.zip(&entry.sentences);
                    lines.extend(sentences.map(|(margin, text)| sentence(&(margin + text))));
                }
                lines
            }
            Block::Table(table) => {
                let caption = table.caption.iter().map(sentence);
                lines(table).into_iter().chain(caption).collect()
            }
            Block::Timeline(_) | Block::Flame(_) | Block::Charts(_) => Vec::new(),
        };
        let title = Vec::from_iter((!self.title.is_empty()).then(|| sentence(&self.title)));
        let paragraphs = [title].into_iter().chain(self.shown().map(lines_of));
        for (index, lines) in paragraphs.filter(|lines| !lines.is_empty()).enumerate() {
            f.write_str(if index == 0 { "" } else { "\n" })?;
            lines.iter().try_for_each(|line| writeln!(f, "{line}"))?;
        }
        Ok(())
    }
}

/// The heading and the cells of a column, which are all made as wide as the widest.
fn aligned(table: &Table, at: usize) -> Vec<String> {
    let cells = table.rows.iter().map(|row| row.cells[at].to_string());
    let cells = [printable(&table.columns[at].heading)]
        .into_iter()
        .chain(cells);
    let cells = Vec::from_iter(cells.map(|cell| shortened(&cell, MAX_WORDS_WIDTH)));
    let width = cells.iter().map(|cell| cell.width()).max().unwrap_or(0);
    let is_text = table.is_text(at);
    let padded = |cell: String| match (is_text, " ".repeat(width - cell.width())) {
        (true, padding) => format!("{GUTTER}{cell}{padding}"),
        (false, padding) => format!("{GUTTER}{padding}{cell}"),
    };
    cells.into_iter().map(padded).collect()
}

/// A column of bars, with an empty heading.
fn bars(table: &Table) -> Vec<String> {
    let length = |row: &Row| row.bar.iter().sum::<f64>();
    let longest = table
        .rows
        .iter()
        .map(length)
        .fold(f64::MIN_POSITIVE, f64::max);
    let bar = |row| "#".repeat((length(row) / longest * BAR_WIDTH).round() as usize);
    let bars = table.rows.iter().map(|row| format!("{GUTTER}{}", bar(row)));
    [String::new()].into_iter().chain(bars).collect()
}

fn lines(table: &Table) -> Vec<String> {
    let shown = table.shown_columns(false);
    let Some((&first, others)) = shown.split_first() else {
        return Vec::new();
    };
    let mut columns = Vec::from_iter(others.iter().map(|&at| aligned(table, at)));
    // Only a table of one figure has room for its bars.
    if others.len() == 1 {
        columns.push(bars(table));
    }
    let figures = |line: usize| String::from_iter(columns.iter().map(|cells| &*cells[line]));
    let names = table
        .rows
        .iter()
        .map(|row| (row.depth, row.cells[first].to_string()));
    let heading = printable(&table.with_extent(&table.columns[first].heading));
    let names = [(0, heading)].into_iter().chain(names);
    let lines = Vec::from_iter(names.zip((0..).map(figures)));

    let least = match others.iter().any(|&at| table.is_text(at)) {
        true => NAME_WIDTH_BESIDE_WORDS,
        false => MIN_NAME_WIDTH,
    };
    let room = WIDTH.saturating_sub(lines[0].1.width()).max(least);
    let with_figures = lines
        .iter()
        .filter(|(_, figures)| !figures.trim().is_empty());
    let widths = with_figures.map(|((depth, name), _)| 2 * depth + name.width());
    let width = widths.max().unwrap_or(0).min(room);
    let line = |((depth, name), figures): ((usize, String), String)| {
        // A line with no figures can use their room too.
        let width = if figures.trim().is_empty() {
            WIDTH
        } else {
            width
        };
        let line = indented(&name, depth, width) + &figures;
        line.trim_end().into()
    };
    lines.into_iter().map(line).collect()
}

/// A name at its depth, in exactly `width` columns.
fn indented(name: &str, depth: usize, width: usize) -> String {
    // Where indentation would leave no room for the name, the depth is written out.
    let indent = match 2 * depth {
        spaces if spaces + name.width().min(MIN_NAME_WIDTH) <= width => " ".repeat(spaces),
        _ => format!("{depth:>0$}> ", width.saturating_sub(MIN_NAME_WIDTH + 2)),
    };
    let room = width.saturating_sub(indent.len());
    let name = shortened(name, room);
    format!(
        "{indent}{name}{}",
        " ".repeat(room.saturating_sub(name.width()))
    )
}

/// Fits `text` into `width` columns. The middle is cut, since long names tend to differ at the ends.
fn shortened(text: &str, width: usize) -> String {
    fn fitting(chars: impl Iterator<Item = char>, mut room: usize) -> usize {
        let mut bytes = 0;
        for c in chars {
            let Some(left) = room.checked_sub(c.width().unwrap_or(0).max(1)) else {
                break;
            };
            room = left;
            bytes += c.len_utf8();
        }
        bytes
    }
    if text.width() <= width {
        return text.into();
    }
    // A function's name says more than its parameters, and the end of a path more than its start.
    let end = match text.find(['(', '/']) {
        Some(at) if text[at..].starts_with('/') => width / 3 * 2,
        Some(at @ 1..) if !text[..at].ends_with(' ') => width.saturating_sub(at + 2).min(width / 3),
        _ => width / 3,
    };
    let tail = fitting(text.chars().rev(), end);
    let head = fitting(text.chars(), width.saturating_sub(end + 1)).min(text.len() - tail);
    format!("{}…{}", &text[..head], &text[text.len() - tail..])
}

/// Breaks a sentence into lines, with a hanging indent.
fn wrapped(text: &str, width: usize) -> String {
    let (mut lines, mut used) = (String::new(), 0);
    for word in printable(text)
        .split(' ')
        .map(|word| shortened(word, width.saturating_sub(2)))
    {
        if used > 0 {
            let fits = used + 1 + word.width() <= width;
            lines += if fits { " " } else { "\n  " };
            used = if fits { used + 1 } else { 2 };
        }
        used += word.width();
        lines += &word;
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_sentences_fit() {
        assert_eq!(shortened("解析解析解析解析", 9), "解析…析");
        assert_eq!(
            shortened("compile a/long/way/down/x.cc", 18),
            "compi…ay/down/x.cc"
        );
        assert_eq!(
            shortened("a.Map.put(Ljava/lang/Object;)V", 12),
            "a.Map.put(…V"
        );
        assert_eq!(wrapped("one two three", 8), "one two\n  three");
    }
}
