//! A document as CSV. Times are in nanoseconds, and a figure that was not measured is an empty cell.
//!
//! CSV holds one table. That is the document's first that has keys and is no excerpt, with the rows of
//! any others that have the same keys. In a document that has none, it is the first that people see.

use anyhow::Result;
use itertools::Itertools;
use std::io::Write;
use timevar_document::{Block, Cell, Document, Table, Value};
use timevar_layouts::csv_text;

fn text_of(cell: &Cell) -> String {
    match &cell.value {
        Value::Text(text) => csv_text(text).into(),
        Value::Flag(flag) => flag.to_string(),
        Value::Count(n) | Value::Bytes(n) | Value::Time(n) => n.to_string(),
        Value::Signed(n) | Value::Id(n) => n.to_string(),
        Value::Growth(f64::INFINITY) => String::new(),
        Value::Growth(percent) => format!("{percent:.3}"),
        _ => cell.number().map(|it| it.to_string()).unwrap_or_default(),
    }
}

fn keys(table: &Table) -> Vec<&'static str> {
    let keys = table.columns.iter().map(|column| column.key);
    keys.filter(|key| !key.is_empty() && !table.is_excerpt)
        .collect()
}

fn table_of(block: &Block) -> Option<&Table> {
    match block {
        Block::Table(table) => Some(table),
        _ => None,
    }
}

/// The names of the columns that `write` gives, if they are keys.
pub fn keys_of(document: &Document) -> Option<Vec<&'static str>> {
    let mut all = document.blocks.iter().filter_map(table_of).map(keys);
    all.find(|keys| !keys.is_empty())
}

pub fn write(document: &Document, out: &mut dyn Write) -> Result<()> {
    // Writing to memory first leaves a closed pipe a plain I/O error, which `main` recognises.
    let mut csv = csv::Writer::from_writer(Vec::new());
    if let Some(wanted) = keys_of(document) {
        csv.write_record(&wanted)?;
        for table in document
            .blocks
            .iter()
            .filter_map(table_of)
            .filter(|it| keys(it) == wanted)
        {
            let keyed = Vec::from_iter(table.columns.iter().positions(|it| !it.key.is_empty()));
            for row in table
                .rows
                .iter()
                .filter(|row| row.depth == 0 && !row.is_footer)
            {
                csv.write_record(keyed.iter().map(|&at| text_of(&row.cells[at])))?;
            }
        }
    } else if let Some(table) = document.shown().chain(&document.blocks).find_map(table_of) {
        let shown = Vec::from_iter(table.columns.iter().positions(|it| !it.heading.is_empty()));
        let headings = shown.iter().map(|&at| {
            let is_time = table
                .rows
                .iter()
                .any(|row| matches!(row.cells[at].value, Value::Time(_)));
            csv_text(&table.columns[at].heading).into_owned() + if is_time { "_ns" } else { "" }
        });
        csv.write_record(headings.chain(["estimated".into()]))?;
        for row in &table.rows {
            let is_estimated = shown.iter().any(|&at| row.cells[at].is_estimate);
            let cells = shown.iter().map(|&at| text_of(&row.cells[at]));
            csv.write_record(cells.chain([is_estimated.to_string()]))?;
        }
    }
    Ok(out.write_all(&csv.into_inner()?)?)
}
