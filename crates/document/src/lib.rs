//! What a report is made of. A view returns a [`Document`], and a format lays any document out.
//! This crate has the format for terminals, and knows of no profile and no view.
//!
//! ```
//! use {std::time::Duration, timevar_document::*};
//! let files = [("a.c", 1500), ("b.c", 20)];
//! let table = Table::of("Files", files)
//!     .column("file", |(name, _)| name)
//!     .column("time", |(_, us)| Cell::from(Duration::from_micros(us)).estimated_if(us < 100));
//! let text = Document::default().with([table]).to_string();
//! assert_eq!(text, "file      time\na.c    1.50 ms\nb.c   ~20.0 µs\n");
//! ```
//!
//! Names go into a document as they are. Each format escapes them in its own way.

#![forbid(unsafe_code)]

mod cell;
mod readable;
mod table;
mod text;

pub use cell::{Cell, Value};
pub use readable::{Readable, counted, quoted};
pub use table::{Column, Columns, Row, Table};

use std::ops::Range;

/// All that one view shows. It prints as text for a terminal.
#[derive(Clone, Debug, Default)]
pub struct Document {
    /// It may be empty.
    pub title: String,
    /// The document that this one lies within.
    pub parent: Option<Link>,
    /// Its parts, from the top down.
    pub blocks: Vec<Block>,
    /// Text breaks its sentences at 100 columns. Otherwise each has one line, where `grep` finds it.
    pub is_wrapped: bool,
}

impl Document {
    /// The same, with more blocks at its end.
    pub fn with(mut self, blocks: impl IntoIterator<Item = impl Into<Block>>) -> Self {
        self.blocks.extend(blocks.into_iter().map(Into::into));
        self
    }

    /// The same, with every time in its tables and flame graphs marked as an estimate, if `are_estimates`.
    pub fn with_times_estimated_if(mut self, are_estimates: bool) -> Self {
        let mark = |cell: &mut Cell| {
            cell.is_estimate |= matches!(cell.value, Value::Time(_) | Value::Between(..));
        };
        for block in self.blocks.iter_mut().filter(|_| are_estimates) {
            match block {
                Block::Table(table) => table
                    .rows
                    .iter_mut()
                    .flat_map(|row| &mut row.cells)
                    .for_each(mark),
                Block::Flame(frames) => frames
                    .iter_mut()
                    .flat_map(|it| &mut it.total)
                    .for_each(mark),
                _ => {}
            }
        }
        self
    }

    /// The blocks that have something for people to read.
    pub fn shown(&self) -> impl Iterator<Item = &Block> {
        self.blocks.iter().filter(|block| match block {
            Block::Table(table) => !table.shown_columns(true).is_empty(),
            Block::Notes(sentences) => !sentences.is_empty(),
            _ => true,
        })
    }
}

/// One part of a document. In a sentence, a name may stand between backticks.
#[derive(Clone, Debug)]
pub enum Block {
    /// The sentences that answer the reader's first question.
    Lead(Vec<String>),
    /// Small print, such as a legend.
    Notes(Vec<String>),
    /// Says which options show more. A format that has links needs none.
    Hint(String),
    /// A command line.
    Command(String),
    /// A title, and numbered findings or pieces of advice.
    List(String, Vec<Entry>),
    /// Rows of figures.
    Table(Table),
    /// Groups of bars along an axis of time, each with its title. Only a page draws them.
    Timeline(Vec<(&'static str, Vec<Bar>)>),
    /// A call tree as a flame graph. Only a page draws it.
    Flame(Vec<Frame>),
    /// Figures over time. Only a page draws them.
    Charts(Charts),
}

impl From<Table> for Block {
    fn from(table: Table) -> Self {
        Self::Table(table)
    }
}

/// Names another document. Whoever makes the links also says what they lead to.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Link {
    /// What sort of place it leads to, or nothing for the whole.
    pub kind: &'static str,
    /// Which place of that sort.
    pub numbers: Vec<usize>,
    /// One named thing within that place.
    pub name: Option<String>,
}

impl Link {
    /// The link to one place.
    pub fn to(kind: &'static str, numbers: &[usize]) -> Self {
        Self {
            kind,
            numbers: numbers.into(),
            name: None,
        }
    }

    /// The link to one named thing, over all places.
    pub fn named(name: &str) -> Self {
        Self::default().part(name)
    }

    /// The link to one named thing within this place.
    pub fn part(self, name: &str) -> Self {
        let name = Some(name.into());
        Self { name, ..self }
    }
}

/// One item of a list.
#[derive(Clone, Debug)]
pub struct Entry {
    /// The first sentence is the evidence, and any others say what to do.
    pub sentences: Vec<String>,
    /// Where the details are.
    pub link: Option<Link>,
}

/// One stretch of a timeline. The bars of a group are in the order of their starts.
#[derive(Clone, Debug)]
pub struct Bar {
    /// What took the time.
    pub name: String,
    /// Bars of one kind have one colour.
    pub kind: String,
    /// In nanoseconds from the start of the axis.
    pub time: Range<u64>,
    /// Where the details are.
    pub link: Link,
}

/// A call path in a flame graph. The paths within it follow it, and have a greater depth.
#[derive(Clone, Debug)]
pub struct Frame {
    /// The name of its innermost phase.
    pub name: String,
    /// How many paths it lies within.
    pub depth: usize,
    /// Its self time, with that of any paths within it that were left out.
    pub self_ns: u64,
    /// Its total time, and that as a share of the whole.
    pub total: [Cell; 2],
}

/// Some series of figures, on one axis of time.
#[derive(Clone, Debug)]
pub struct Charts {
    /// Where each stretch of time begins, and where the last one ends, in nanoseconds and in words.
    pub edges: Vec<(u64, String)>,
    /// What the reader can choose to see of every series.
    pub measures: Vec<&'static str>,
    /// The series, under their titles.
    pub groups: Vec<(&'static str, Vec<Series>)>,
}

/// One thing's figures over time.
#[derive(Clone, Debug)]
pub struct Series {
    /// What they are of.
    pub name: String,
    /// Where the details are.
    pub link: Link,
    /// For each measure, a cell for each stretch.
    pub cells: Vec<Vec<Cell>>,
}
