//! The cells of a row of `JitTimeLogCsv`, as .NET or a spreadsheet wrote them.

use super::columns::{Columns, FIELDS, Field, cells};
use anyhow::{Result, ensure};
use std::borrow::Cow;

pub struct Row {
    pub name: String,
    /// See [`Field::Kind`].
    pub kind: String,
    /// By [`Field`]. An empty cell is `None`.
    numbers: [Option<f64>; FIELDS.len()],
    /// The cycles of each of the columns' phases.
    pub phases: Vec<f64>,
    /// It ends with the rate, and that has fewer than the six decimals that .NET writes.
    pub may_be_cut: bool,
}

/// Reads a number with a point or a comma before its decimals, and with or without marks between its
/// thousands. `1,234` and `1.234` are both 1234, since all columns but the huge rate hold whole numbers.
fn number(cell: &str) -> Option<f64> {
    if cell.bytes().all(|byte| byte.is_ascii_digit()) {
        return cell.parse().ok().filter(|it: &f64| it.is_finite());
    }
    let mut text = cell.replace([' ', '\u{a0}', '\u{202f}', '\'', '’', '"'], "");
    let (first, rest) = text.split_at(text.find(['.', ',']).unwrap_or(text.len()));
    if let Some(mark) = rest.chars().next() {
        let whole = rest.split(if mark == '.' { ',' } else { '.' }).next()?;
        let is_group =
            |digits: &str| digits.len() == 3 && digits.bytes().all(|it| it.is_ascii_digit());
        if first.len() <= 3 && !first.starts_with('0') && whole[1..].split(mark).all(is_group) {
            text = text.replace(mark, "");
        }
    }
    text.replace(',', ".")
        .parse()
        .ok()
        .filter(|it: &f64| it.is_finite())
}

/// .NET puts quotes around a method's name but does not escape those within it, so a CSV library cannot
/// split its rows. It quotes no cell after the second, and so a row is split from its end.
fn cells_of_dotnet<'a>(line: &'a str, columns: &Columns) -> Option<Vec<Cow<'a, str>>> {
    let is_as_written = columns.separator == b',' && columns.place(Field::Name) == Some(0);
    let mut cells = Vec::from_iter(line.rsplitn(columns.count - 1, ','));
    let texts = cells.pop()?.trim();
    (is_as_written && cells.len() + 2 == columns.count && !cells.iter().any(|it| it.contains('"')))
        .then_some(())?;
    let (name, second) = match texts.strip_suffix('"') {
        Some(texts) => texts.rsplit_once(",\""),
        None => texts.rsplit_once(','),
    }?;
    let name = name.strip_prefix('"')?.strip_suffix('"')?;
    // If every quote is doubled, a CSV library has written the row.
    let name = match name.replace("\"\"", "").contains('"') {
        true => name.into(),
        false => name.replace("\"\"", "\"").into(),
    };
    let others = [second].into_iter().chain(cells.into_iter().rev());
    Some(
        [name]
            .into_iter()
            .chain(others.map(|it| it.trim().into()))
            .collect(),
    )
}

impl Row {
    /// Other text may surround the log. A row has many cells, or else the opening quote of its name.
    pub fn is_meant(line: &str, columns: &Columns) -> bool {
        let separator = char::from(columns.separator);
        let has_cells = line.starts_with('"') || line.matches(separator).count() > 4;
        has_cells && line.contains(|it| ![separator, '"', ' '].contains(&it))
    }

    pub fn read(line: &str, columns: &Columns) -> Result<Self> {
        let of_spreadsheet =
            || Vec::from_iter(cells(line, columns.separator).into_iter().map(Cow::from));
        let cells = cells_of_dotnet(line, columns).unwrap_or_else(of_spreadsheet);
        let places = Field::NUMBERS
            .into_iter()
            .chain([Field::Name])
            .filter_map(|it| columns.place(it));
        let last_read = places.chain(columns.phases.iter().map(|it| it.at)).max();
        ensure!(
            Some(cells.len()) > last_read,
            "it has fewer cells than the header"
        );
        ensure!(
            cells.iter().skip(columns.count).all(|it| it.is_empty()),
            "it has more cells than the header"
        );
        let read = |at: usize, heading: &str| {
            let number = number(&cells[at]);
            ensure!(
                number.is_some() || cells[at].is_empty(),
                "its cell for {heading} is not a number"
            );
            Ok(number)
        };
        let mut numbers = [None; FIELDS.len()];
        for field in Field::NUMBERS {
            if let Some(at) = columns.place(field) {
                numbers[field as usize] = read(at, FIELDS[field as usize])?;
            }
        }
        let mut phases = Vec::new();
        for column in &columns.phases {
            phases.push(match column.is_known {
                true => read(column.at, &column.name)?.unwrap_or(0.0),
                // A column of remarks, or of milliseconds that the user has worked out, holds no cycles.
                false => number(&cells[column.at])
                    .filter(|it| it.fract() == 0.0)
                    .unwrap_or(0.0),
            });
        }
        let text = |field| {
            columns
                .place(field)
                .and_then(|at| cells.get(at))
                .map_or("", |it| it)
        };
        let decimals = text(Field::Rate)
            .rsplit_once(['.', ','])
            .map_or(0, |it| it.1.len());
        Ok(Self {
            name: text(Field::Name).trim().into(),
            kind: text(Field::Kind).into(),
            numbers,
            phases,
            may_be_cut: columns.place(Field::Rate) == Some(cells.len() - 1) && decimals != 6,
        })
    }

    pub fn number(&self, field: Field) -> Option<f64> {
        self.numbers[field as usize]
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn numbers_are_read_in_any_locale() {
        for text in [
            "2372162",
            "2,372,162",
            "2.372.162",
            "2 372 162,00",
            "2'372'162",
            "2,372162E+06",
            "2.372.162,0",
        ] {
            assert_eq!(super::number(text), Some(2_372_162.0), "{text}");
        }
        for text in [
            "350221664.625",
            "350221664,625",
            "350.221.664,625",
            "350,221,664.625",
        ] {
            assert_eq!(super::number(text), Some(350_221_664.625), "{text}");
        }
        assert_eq!(
            ["1.234", "0.125", "1,2,3", "inf", ""].map(super::number),
            [Some(1234.0), Some(0.125), None, None, None]
        );
    }
}
