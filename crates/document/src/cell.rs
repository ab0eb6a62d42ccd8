//! A figure with its unit and its marks. It stays a number until a format writes it.

use crate::readable::{bytes, count, duration, printable};
use std::fmt;
use std::time::Duration;

/// What a cell holds. Times are in nanoseconds.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value {
    /// The column does not apply to this row.
    #[default]
    Blank,
    /// It was not measured.
    Absent,
    /// A name, or some words.
    Text(Box<str>),
    /// Yes or no.
    Flag(bool),
    /// How many there were.
    Count(u64),
    /// An amount that can be negative.
    Signed(i64),
    /// A number that counts nothing, such as a process id.
    Id(i64),
    /// A number, and how many decimals of it to show.
    Decimal(f64, u8),
    /// An amount of memory.
    Bytes(u64),
    /// A length of time.
    Time(u64),
    /// A time that lies between two bounds.
    Between(u64, u64),
    /// By how much a time grew or shrank.
    Change(i64),
    /// How far a change may be out, and whether the change is smaller than that.
    Margin(u64, bool),
    /// A part of a whole, from 0 to 1.
    Share(f64),
    /// The same, shown as a whole percentage.
    RoughShare(f64),
    /// A change in percent. It is infinite for something new.
    Growth(f64),
    /// A multiple.
    Ratio(f64),
}

/// One figure of a table. It prints as people read it, such as `~1.50 ms`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cell {
    /// The figure and its unit.
    pub value: Value,
    /// Shown as `~`.
    pub is_estimate: bool,
    /// The calls were too short to time well. Shown as `!`.
    pub is_too_short: bool,
    /// The estimate rests on too little to be relied on. Shown as `?`.
    pub is_unknown: bool,
}

impl Cell {
    /// A time in nanoseconds.
    pub fn nanoseconds(ns: u64) -> Self {
        Value::Time(ns).into()
    }

    /// `part` as a share of `whole`. It is absent if the whole is zero.
    pub fn share(part: Duration, whole: Duration) -> Self {
        let share = (!whole.is_zero()).then(|| part.div_duration_f64(whole));
        share.map(Value::Share).into()
    }

    /// The same, marked as an estimate or not.
    pub fn estimated_if(self, is_estimate: bool) -> Self {
        Self {
            is_estimate,
            ..self
        }
    }

    /// The same, marked as too short to time well or not.
    pub fn too_short_if(self, is_too_short: bool) -> Self {
        Self {
            is_too_short,
            ..self
        }
    }

    /// The same, marked as unknown or not.
    pub fn unknown_if(self, is_unknown: bool) -> Self {
        Self { is_unknown, ..self }
    }

    /// What it sorts by, if it is a figure.
    pub fn number(&self) -> Option<f64> {
        Some(match self.value {
            Value::Blank | Value::Absent | Value::Text(_) | Value::Flag(_) => return None,
            Value::Count(n) | Value::Bytes(n) | Value::Time(n) | Value::Margin(n, _) => n as f64,
            Value::Signed(n) | Value::Id(n) | Value::Change(n) => n as f64,
            Value::Between(least, most) => least.midpoint(most) as f64,
            Value::Decimal(n, _) | Value::Share(n) | Value::RoughShare(n) | Value::Ratio(n) => n,
            Value::Growth(n) => n.min(f64::MAX),
        })
    }

    /// Whether it prints as nothing.
    pub fn is_blank(&self) -> bool {
        match &self.value {
            Value::Text(text) => text.is_empty(),
            value => matches!(value, Value::Blank | Value::Flag(false)),
        }
    }
}

impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let time = |ns| duration(Duration::from_nanos(ns));
        let figure = match self.value {
            Value::Blank | Value::Flag(false) => return Ok(()),
            Value::Absent => return f.write_str("-"),
            Value::Text(ref text) => printable(text),
            Value::Flag(true) => "yes".into(),
            Value::Count(n) => count(n),
            Value::Signed(n @ ..0) => format!("-{}", count(n.unsigned_abs())),
            Value::Signed(n) => count(n.unsigned_abs()),
            Value::Id(n) => n.to_string(),
            Value::Decimal(n, decimals) => format!("{n:.*}", decimals.into()),
            Value::Bytes(n) => bytes(n),
            Value::Time(ns) => time(ns),
            Value::Between(least, most) => format!("{}..{}", time(least), time(most)),
            Value::Change(ns @ ..0) => format!("-{}", time(ns.unsigned_abs())),
            Value::Change(ns) => format!("+{}", time(ns.unsigned_abs())),
            Value::Margin(ns, true) => format!("noise ±{}", time(ns)),
            Value::Margin(ns, false) => format!("±{}", time(ns)),
            Value::Share(share) => format!("{:.1}%", 100.0 * share),
            Value::RoughShare(share) => format!("{:.0}%", 100.0 * share),
            Value::Growth(f64::INFINITY) => "new".into(),
            Value::Growth(percent) => format!("{percent:+.1}%"),
            Value::Ratio(ratio) => format!("{ratio:.1}x"),
        };
        let too_short = if self.is_too_short { "!" } else { "" };
        let estimate = if self.is_estimate { "~" } else { "" };
        let unknown = if self.is_unknown { "?" } else { "" };
        write!(f, "{unknown}{too_short}{estimate}{figure}")
    }
}

macro_rules! cell_from {
    ($($type:ty => $value:expr,)*) => {$(
        impl From<$type> for Cell {
            fn from(figure: $type) -> Self {
                Self { value: $value(figure), ..Self::default() }
            }
        }
    )*};
}

cell_from! {
    Value => std::convert::identity,
    bool => Value::Flag,
    u64 => Value::Count,
    usize => |count| Value::Count(count as u64),
    i64 => Value::Signed,
    Duration => |time: Duration| Value::Time(time.as_nanos().try_into().unwrap_or(u64::MAX)),
    &str => |text: &str| Value::Text(text.into()),
    &String => |text: &str| Value::Text(text.into()),
    String => |text: String| Value::Text(text.into()),
}

/// `None` is a figure that was not measured.
impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(figure: Option<T>) -> Self {
        figure.map_or(Value::Absent.into(), Into::into)
    }
}
