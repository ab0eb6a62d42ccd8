//! Tables, and a way to make one that states each column once.
//!
//! Invariant: every row has a cell for every column.

use crate::readable::count;
use crate::{Block, Cell, Link};

/// One column. People see it if it has a heading, and CSV has it if it has a key.
#[derive(Clone, Debug, Default)]
pub struct Column {
    /// The first column that has one holds the rows' names.
    pub heading: String,
    /// Its name in CSV, which can never change.
    pub key: &'static str,
    /// A terminal has no room for it.
    pub is_optional: bool,
}

/// One row. The rows within it follow it, and have a greater depth.
#[derive(Clone, Debug, Default)]
pub struct Row {
    /// One for each column.
    pub cells: Vec<Cell>,
    /// How many rows it lies within.
    pub depth: usize,
    /// Where its name leads.
    pub link: Option<Link>,
    /// The length of each part of its bar, in any one unit for the whole table.
    pub bar: Vec<f64>,
    /// A page shows the rows within it at first.
    pub is_open: bool,
    /// It sums other rows up or remarks on them, and stays after them however they are sorted.
    pub is_footer: bool,
}

/// Rows of cells. People see no table that has no rows, and no column that is blank in all.
#[derive(Clone, Debug, Default)]
pub struct Table {
    /// Text leaves it out, since the first heading says what the rows are.
    pub title: String,
    /// From left to right.
    pub columns: Vec<Column>,
    /// From the top down.
    pub rows: Vec<Row>,
    /// What each part of the rows' bars stands for.
    pub bar_parts: Vec<&'static str>,
    /// Sentences that go right below it.
    pub caption: Vec<String>,
    /// Another view has all of its rows, so a search passes over it.
    pub is_excerpt: bool,
    /// If it shows only some rows: how many, and how many there are.
    pub extent: Option<(usize, u64)>,
}

impl Table {
    /// Begins a table with a row for each of `items`.
    pub fn of<T: Copy>(title: &str, items: impl IntoIterator<Item = T>) -> Columns<T> {
        let items = Vec::from_iter(items);
        let table = Self {
            title: title.into(),
            rows: vec![Row::default(); items.len()],
            ..Self::default()
        };
        Columns { table, items }
    }

    /// Begins a table with a row for each of the first `most` of `items`. It says so if there are more.
    pub fn of_first<T: Copy>(
        title: &str,
        items: impl IntoIterator<Item = T>,
        most: usize,
    ) -> Columns<T> {
        let mut items = items.into_iter();
        let mut columns = Self::of(title, items.by_ref().take(most));
        let all = columns.items.len() + items.count();
        columns.table = columns.table.out_of(all);
        columns
    }

    /// The same, whose outermost rows are some of `all`. Its heading says so, unless it has them all.
    pub fn out_of(self, all: impl TryInto<u64>) -> Self {
        let is_item = |row: &&Row| row.depth == 0 && !row.is_footer;
        let shown = self.rows.iter().filter(is_item).count();
        self.showing(shown, all)
    }

    /// As [`out_of`](Self::out_of), for a table that counts its rows in another way.
    pub fn showing(self, shown: usize, all: impl TryInto<u64>) -> Self {
        let all = all.try_into().ok().filter(|&all| all > shown as u64);
        let extent = all.map(|all| (shown, all));
        Self { extent, ..self }
    }

    /// A title or a heading, followed by how many of its rows the table shows, if it lacks some.
    pub fn with_extent(&self, heading: &str) -> String {
        match self.extent {
            Some((shown, all)) if !heading.is_empty() => {
                format!("{heading} ({} of {})", count(shown as u64), count(all))
            }
            _ => heading.into(),
        }
    }

    /// The same, as a part of what another view shows.
    pub fn excerpt(self) -> Self {
        Self {
            is_excerpt: true,
            ..self
        }
    }

    /// The same, with sentences below it.
    pub fn with_caption(mut self, sentences: impl IntoIterator<Item = String>) -> Self {
        self.caption.extend(sentences);
        self
    }

    /// Adds a last row, with a name, and cells for some of the headings.
    pub fn with_footer(mut self, name: &str, cells: &[(&str, Cell)]) -> Self {
        let cells = cells.iter().map(|(heading, cell)| (*heading, cell.clone()));
        self.rows.push(Row {
            cells: self.arranged(name.into(), cells),
            is_footer: true,
            ..Row::default()
        });
        self
    }

    /// A row's cells, from its name and those cells that it has, each with its heading.
    fn arranged<'a>(&self, name: Cell, cells: impl Iterator<Item = (&'a str, Cell)>) -> Vec<Cell> {
        let headings = || self.columns.iter().map(|column| &column.heading);
        let mut row = vec![Cell::default(); self.columns.len()];
        let first = (headings().position(|heading| !heading.is_empty()), name);
        let others = cells.map(|(wanted, cell)| (headings().position(|it| it == wanted), cell));
        for (at, cell) in others.chain([first]) {
            if let Some(at) = at {
                row[at] = cell;
            }
        }
        row
    }

    /// The indexes of the columns that people see. The first is that of the names.
    pub fn shown_columns(&self, has_room: bool) -> Vec<usize> {
        let columns = self.columns.iter().enumerate();
        let meant =
            columns.filter(|(_, it)| !it.heading.is_empty() && (has_room || !it.is_optional));
        let is_used = |&(place, at): &(usize, usize)| {
            let mut rows = self.rows.iter();
            rows.any(|row| place == 0 || !row.cells[at].is_blank())
        };
        let used = meant.map(|(at, _)| at).enumerate().filter(is_used);
        used.map(|(_, at)| at).collect()
    }

    /// Whether a column has words and no figures.
    pub fn is_text(&self, column: usize) -> bool {
        let cells = || self.rows.iter().map(|row| &row.cells[column]);
        cells().all(|cell| cell.number().is_none())
            && cells().any(|cell| matches!(cell.value, crate::Value::Text(_)))
    }
}

/// A table that is being made, a column at a time. Each function is given the item of each row.
#[must_use]
pub struct Columns<T> {
    table: Table,
    items: Vec<T>,
}

impl<T: Copy> Columns<T> {
    /// Adds a column for both people and CSV.
    pub fn keyed<C: Into<Cell>>(
        self,
        heading: &str,
        key: &'static str,
        cell: impl Fn(T) -> C,
    ) -> Self {
        self.with_column(heading, key, &|item| cell(item).into())
    }

    /// All of a table's columns share this code, which keeps reports small.
    #[inline(never)]
    fn with_column(mut self, heading: &str, key: &'static str, cell: &dyn Fn(T) -> Cell) -> Self {
        self.table.columns.push(Column {
            heading: heading.into(),
            key,
            is_optional: false,
        });
        self.rows(|item, row| row.cells.push(cell(item)))
    }

    /// Adds a column for people.
    pub fn column<C: Into<Cell>>(self, heading: &str, cell: impl Fn(T) -> C) -> Self {
        self.keyed(heading, "", cell)
    }

    /// Adds a column for CSV.
    pub fn field<C: Into<Cell>>(self, key: &'static str, cell: impl Fn(T) -> C) -> Self {
        self.keyed("", key, cell)
    }

    /// Adds a column for people who have more room than a terminal.
    pub fn optional<C: Into<Cell>>(self, heading: &str, cell: impl Fn(T) -> C) -> Self {
        let (at, mut wider) = (self.table.columns.len(), self.column(heading, cell));
        wider.table.columns[at].is_optional = true;
        wider
    }

    /// Adds a part to each row's bar.
    pub fn bar<C: Into<Cell>>(mut self, part: &'static str, length: impl Fn(T) -> C) -> Self {
        self.table.bar_parts.push(part);
        self.rows(|item, row| row.bar.push(length(item).into().number().unwrap_or(0.0)))
    }

    /// Says where each row's name leads.
    pub fn link<L: Into<Option<Link>>>(self, link: impl Fn(T) -> L) -> Self {
        self.rows(|item, row| row.link = link(item).into())
    }

    /// Changes each row in any other way.
    pub fn rows(mut self, change: impl Fn(T, &mut Row)) -> Self {
        for (&item, row) in self.items.iter().zip(&mut self.table.rows) {
            change(item, row);
        }
        self
    }

    /// Ends the table, with the rows of a smaller table within each of its own. That table's first
    /// column has the names, and its others go under the same headings here.
    pub fn with_parts(self, parts: impl Fn(T) -> Table) -> Table {
        let Self { mut table, items } = self;
        for (item, row) in items.into_iter().zip(std::mem::take(&mut table.rows)) {
            let (within, depth) = (parts(item), row.depth + 1);
            table.rows.push(row);
            for part in within.rows {
                let headings = within.columns.iter().map(|column| &*column.heading);
                let mut cells = headings.zip(part.cells);
                let name = cells.next().unwrap_or_default().1;
                table.rows.push(Row {
                    cells: table.arranged(name, cells),
                    depth,
                    ..part
                });
            }
        }
        table
    }

    /// Ends the table.
    pub fn table(self) -> Table {
        self.table
    }
}

impl<T> From<Columns<T>> for Block {
    fn from(columns: Columns<T>) -> Self {
        Self::Table(columns.table)
    }
}
