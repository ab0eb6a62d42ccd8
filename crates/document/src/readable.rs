//! Times, counts, sizes and names, formatted as people read them.

use std::fmt;
use std::time::Duration;

/// Three significant digits, in the unit that suits.
pub(crate) fn duration(time: Duration) -> String {
    const UNITS: [(f64, f64, &str); 5] = [
        (1e3, 999.5, "µs"),
        (1e6, 999.5, "ms"),
        (1e9, 999.5, "s"),
        (6e10, 999.5, "min"),
        (3.6e12, f64::MAX, "h"),
    ];
    let ns = time.as_nanos() as f64;
    match UNITS.iter().find(|(unit, limit, _)| ns / unit < *limit) {
        Some((unit, _, name)) if ns >= 1000.0 => format!("{} {name}", three_digits(ns / unit)),
        _ if time.is_zero() => "0".into(),
        _ => format!("{ns} ns"),
    }
}

fn three_digits(value: f64) -> String {
    let decimals = usize::from(value < 99.95) + usize::from(value < 9.995);
    format!("{value:.decimals$}")
}

/// With thousands set apart. From a billion on, it is rounded to three digits.
pub(crate) fn count(count: u64) -> String {
    if count >= 1_000_000_000 {
        return format!("{} G", three_digits(count as f64 / 1e9));
    }
    match count / 1000 {
        0 => count.to_string(),
        thousands => format!("{},{:03}", self::count(thousands), count % 1000),
    }
}

pub(crate) fn bytes(bytes: u64) -> String {
    let units = ["KiB", "MiB", "GiB", "TiB"]
        .into_iter()
        .zip(1..)
        .map(|(unit, power)| (bytes as f64 / 1024f64.powi(power), unit));
    units
        .take_while(|(value, _)| *value >= 0.976)
        .last()
        .map_or(format!("{bytes} B"), |(value, unit)| {
            format!("{} {unit}", three_digits(value))
        })
}

/// A number with its noun, such as "1 process" or "1,200 processes".
pub fn counted(number: impl TryInto<u64>, noun: &str) -> String {
    let number = number.try_into().unwrap_or(u64::MAX);
    let ending = match number {
        1 => "",
        _ if noun.ends_with('s') => "es",
        _ => "s",
    };
    format!("{} {noun}{ending}", count(number))
}

/// A name between backticks, for a sentence. Any backtick within it is replaced by a lookalike.
pub fn quoted(name: &str) -> String {
    format!("`{}`", name.replace('`', "'"))
}

/// `text` with whatever could steer a terminal written as an escape.
pub(crate) fn printable(text: &str) -> String {
    let steers =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.chars()
        .map(|c| {
            if steers(c) {
                c.escape_default().to_string()
            } else {
                c.to_string()
            }
        })
        .collect()
}

/// Prints a name, a time or a count as reports do: with control characters escaped, in a unit that
/// suits, or with its thousands set apart.
///
/// ```
/// use {std::time::Duration, timevar_document::Readable};
/// let line = format!("{} {:>8} {}", Readable("a\nb"), Readable(Duration::from_micros(1500)), Readable(12_345));
/// assert_eq!(line, "a\\nb  1.50 ms 12,345");
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Readable<T>(pub T);

macro_rules! readable {
    ($($type:ty => $format:path),*) => {$(
        impl fmt::Display for Readable<$type> {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&$format(self.0))
            }
        }
    )*};
}
readable!(&str => printable, Duration => duration, u64 => count);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn units_change_where_rounding_would_add_a_digit() {
        let shown = [
            0,
            999,
            1000,
            9_996,
            999_499,
            999_500,
            12_340_000_000,
            7_200_000_000_000,
        ];
        assert_eq!(
            shown.map(|ns| duration(Duration::from_nanos(ns))),
            [
                "0", "999 ns", "1.00 µs", "10.0 µs", "999 µs", "1.00 ms", "12.3 s", "120 min"
            ]
        );
        assert_eq!(
            [7, 1_002_003, 12_500_000_000].map(count),
            ["7", "1,002,003", "12.5 G"]
        );
    }

    #[test]
    fn names_stay_text() {
        assert_eq!(printable("a\x1b[2J\n\u{202e}é"), "a\\u{1b}[2J\\n\\u{202e}é");
    }
}
