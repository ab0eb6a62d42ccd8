//! A document as Markdown, for a comment on a pull request.
//!
//! Whatever could be a user's text goes into a code span, where no link, mention or markup is made of it.

use itertools::Itertools;
use std::io::{self, Write};
use timevar_document::{Block, Document, Readable, Row, Table, Value, quoted};

/// Only a backtick can end the span, and only a bar can end a table's cell, so both become lookalikes.
fn code_span(text: &str) -> String {
    quoted(&Readable(text).to_string().replace('|', "¦"))
}

/// A word that has anything but letters, digits and harmless punctuation becomes a code span.
fn word(text: &str) -> String {
    let is_harmless = |c: char| c.is_alphanumeric() || ".,;:%()'\"±×+-=/".contains(c);
    let is_link_or_list = text.contains("://") || text.contains("www.") || text == "-";
    match text.chars().all(is_harmless) && !is_link_or_list {
        true => text.into(),
        false => code_span(text),
    }
}

/// The names that stand between backticks stay so.
fn sentence(text: &str) -> String {
    let piece = |(at, piece): (usize, &str)| match at % 2 == 1 && !piece.is_empty() {
        true => code_span(piece),
        false => piece.split(' ').map(word).join(" "),
    };
    // Two spans that touch would be read as one span with backticks in it.
    text.split('`')
        .enumerate()
        .map(piece)
        .join("")
        .replace("``", "")
}

fn table(table: &Table) -> String {
    let shown = table.shown_columns(false);
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let cell = |row: &Row, at: usize| match &row.cells[at].value {
        Value::Text(text) if text.is_empty() || (row.is_footer && sentence(text) == **text) => {
            text.to_string()
        }
        Value::Text(text) => code_span(text),
        _ => row.cells[at].to_string(),
    };
    let mut headings = Vec::from_iter(shown.iter().map(|&at| table.columns[at].heading.clone()));
    if let Some(first) = headings.first_mut() {
        *first = table.with_extent(first);
    }
    let mut text = line(headings.iter().map(|it| sentence(it)).collect());
    let alignment = |&at: &usize| if table.is_text(at) { ":--|" } else { "--:|" };
    text += &format!("|{}\n", shown.iter().map(alignment).join(""));
    for row in &table.rows {
        let mut cells = Vec::from_iter(shown.iter().map(|&at| cell(row, at)));
        cells[0].insert_str(0, &"&emsp;".repeat(row.depth));
        text += &line(cells);
    }
    match &table.caption[..] {
        [] => text,
        caption => text + "\n" + &paragraph(caption),
    }
}

fn paragraph(sentences: &[String]) -> String {
    sentences.iter().map(|it| sentence(it) + "\n").collect()
}

fn block(block: &Block) -> Option<String> {
    Some(match block {
        Block::Lead(sentences) => {
            let (first, others) = sentences.split_first()?;
            let others = others.iter().map(|it| format!("- {}\n", sentence(it)));
            format!("**{}**\n{}", sentence(first), String::from_iter(others))
        }
        Block::Notes(sentences) => paragraph(sentences),
        Block::Hint(text) => sentence(text) + "\n",
        Block::Command(text) => code_span(text) + "\n",
        Block::List(title, entries) => {
            let item = |(number, entry): (u32, &timevar_document::Entry)| {
                format!(
                    "{number}. {}\n",
                    entry.sentences.iter().map(|it| sentence(it)).join(" ")
                )
            };
            format!(
                "**{}**\n\n{}",
                sentence(title),
                String::from_iter((1..).zip(entries).map(item))
            )
        }
        Block::Table(it) => table(it),
        Block::Timeline(_) | Block::Flame(_) | Block::Charts(_) => return None,
    })
}

pub fn write(document: &Document, out: &mut dyn Write) -> io::Result<()> {
    let title = Some(&document.title).filter(|title| !title.is_empty());
    let title = title.map(|title| format!("### {}\n", sentence(title)));
    let mut parts = title.into_iter().chain(document.shown().filter_map(block));
    out.write_all(parts.join("\n").as_bytes())
}
