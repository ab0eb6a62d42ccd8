//! Times as the user gives them and reads them, in the local time zone.

use anyhow::{Context, Result, ensure};
use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;
use jiff::{Span, SpanRelativeTo, Timestamp, Zoned};
use std::ops::Range;
use std::str::FromStr;
use std::time::Duration;

const SECOND: u64 = 1_000_000_000;
const HALF_A_DAY: u64 = 12 * 3600 * SECOND;

/// One edge of a window.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum When {
    /// This long before the end of what was recorded.
    BeforeEnd(Duration),
    TimeOfDay(Time),
    Local(DateTime),
    Exact(Timestamp),
}

impl FromStr for When {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let text = text.trim();
        let parsed = if text.eq_ignore_ascii_case("now") {
            Some(Self::BeforeEnd(Duration::ZERO))
        } else if text.find(':').is_some_and(|at| at <= 2) {
            time_of_day(text).map(Self::TimeOfDay)
        } else {
            date_and_time(text).or_else(|| length(text).map(Self::BeforeEnd))
        };
        parsed.context(
            "expected a time of day such as 14:05, a date and time such as \"2026-03-01 14:05\", or a length such as 10m",
        )
    }
}

fn time_of_day(text: &str) -> Option<Time> {
    // jiff would pass over an offset, and wants two digits for the hour.
    let is_plain = text.chars().all(|c| c.is_ascii_digit() || ":.".contains(c));
    let zero = if text.find(':') == Some(1) { "0" } else { "" };
    [zero, text].concat().parse().ok().filter(|_| is_plain)
}

fn date_and_time(text: &str) -> Option<When> {
    let text = text.replace(" UTC", "Z");
    let exact = text.parse().or(text.parse::<Zoned>().map(Timestamp::from));
    (exact.map(When::Exact).or(text.parse().map(When::Local))).ok()
}

fn length(text: &str) -> Option<Duration> {
    let span: Span = text.to_lowercase().parse().ok()?;
    let length = span.to_duration(SpanRelativeTo::days_are_24_hours());
    Some(length.ok()?.unsigned_abs())
}

fn nanoseconds(time: Timestamp) -> u64 {
    time.as_nanosecond().clamp(0, u64::MAX.into()) as u64
}

/// The time zone in which times are given and shown.
#[derive(Clone)]
pub struct LocalTime(TimeZone);

impl Default for LocalTime {
    fn default() -> Self {
        Self(TimeZone::try_system().unwrap_or(TimeZone::UTC))
    }
}

impl LocalTime {
    fn zoned(&self, ns: u64) -> Zoned {
        let time = Timestamp::from_nanosecond(ns.into()).unwrap_or(Timestamp::MAX);
        time.to_zoned(self.0.clone())
    }

    /// With tenths of a second if `scale_ns`, the length of whatever it is the edge of, needs them.
    pub fn time_of_day(&self, ns: u64, scale_ns: u64) -> String {
        let format = match scale_ns < 10 * SECOND {
            true => "%T%.1f",
            false => "%T",
        };
        self.zoned(ns).strftime(format).to_string()
    }

    pub fn date(&self, ns: u64) -> String {
        self.zoned(ns).date().to_string()
    }

    /// Such as `UTC` or `CET`.
    pub fn zone(&self, ns: u64) -> String {
        self.zoned(ns).strftime("%Z").to_string()
    }

    pub fn date_and_time(&self, ns: u64, scale_ns: u64) -> String {
        format!("{} {}", self.date(ns), self.time_of_day(ns, scale_ns))
    }

    /// Such as `2026-03-01 14:05:00 to 14:10:00 UTC`.
    pub fn stretch(&self, &Range { start, end }: &Range<u64>) -> String {
        let scale = end.abs_diff(start) / 6;
        let last = match self.date(start) == self.date(end) {
            true => self.time_of_day(end, scale),
            false => self.date_and_time(end, scale),
        };
        let first = self.date_and_time(start, scale);
        format!("{first} to {last} {}", self.zone(end))
    }

    /// A form that means the same in any time zone, and needs no quotes in a shell.
    pub fn exact(&self, ns: u64) -> String {
        self.zoned(ns).strftime("%FT%T%.3f%:z").to_string()
    }

    fn of(&self, time: DateTime) -> Result<u64> {
        Ok(nanoseconds(self.0.to_timestamp(time)?))
    }

    /// `time` on the day of `ns`, and on the days before and after it.
    fn around(&self, ns: u64, time: Time) -> Result<[u64; 3]> {
        let day = self.zoned(ns).date();
        let on = |day: jiff::civil::Date| self.of(day.to_datetime(time));
        Ok([on(day.yesterday()?)?, on(day)?, on(day.tomorrow()?)?])
    }

    /// A time of day is its last occurrence within what was recorded, or else the closest one.
    fn resolve(&self, when: When, recorded: &Range<u64>) -> Result<u64> {
        Ok(match when {
            When::BeforeEnd(length) => {
                (recorded.end).saturating_sub(length.as_nanos().try_into().unwrap_or(u64::MAX))
            }
            When::Local(time) => self.of(time)?,
            When::Exact(time) => nanoseconds(time),
            When::TimeOfDay(time) => {
                let distance = |&ns: &u64| ns.abs_diff(ns.clamp(recorded.start, recorded.end));
                let days = self.around(recorded.end, time)?.into_iter().rev();
                days.min_by_key(distance).unwrap_or_default()
            }
        })
    }
}

/// The stretch of time that the user asked for. The default is all of it.
#[derive(Clone, Copy, Default)]
pub struct Window {
    pub since: Option<When>,
    pub until: Option<When>,
}

impl Window {
    pub fn is_given(&self) -> bool {
        self.since.is_some() || self.until.is_some()
    }

    /// An edge that was not given is that of what was `recorded`.
    pub fn resolve(&self, recorded: &Range<u64>, local: &LocalTime) -> Result<Range<u64>> {
        let resolve = |edge: Option<When>| edge.map(|it| local.resolve(it, recorded)).transpose();
        let (since, mut until) = (resolve(self.since)?, resolve(self.until)?);
        if let (Some(since), Some(When::TimeOfDay(time))) = (since, self.until) {
            // 23:50 to 00:10 spans midnight, but 14:10 to 14:05 is a slip.
            let [_, same_day, next_day] = local.around(since, time)?;
            let spans_midnight = same_day <= since && next_day - since <= HALF_A_DAY;
            let on_its_day = if spans_midnight { next_day } else { same_day };
            // A window that begins days before what was recorded ends within that.
            until = Some(on_its_day).filter(|&it| it > recorded.start).or(until);
        }
        if let Some((start, end)) = since.zip(until) {
            ensure!(
                start < end,
                "a window must end after it begins, and this one is from {}",
                local.stretch(&(start..end))
            );
        }
        let start = since.unwrap_or(recorded.start.min(until.unwrap_or(u64::MAX)));
        Ok(start..until.unwrap_or(recorded.end.max(start)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The window within a recording from 22:00 on the 1st to 15:00 on the 3rd, an hour east of UTC.
    fn window(since: &str, until: &str) -> Result<String> {
        let local = LocalTime(TimeZone::fixed(jiff::tz::offset(1)));
        let at = |text: &str| local.of(text.parse().unwrap()).unwrap();
        let edge = |text: &str| (!text.is_empty()).then(|| text.parse()).transpose();
        let (since, until) = (edge(since)?, edge(until)?);
        let recorded = at("2026-03-01 22:00")..at("2026-03-03 15:00");
        let window = Window { since, until }.resolve(&recorded, &local)?;
        Ok(local
            .stretch(&window)
            .replace("2026-03-", "")
            .replace(" +01", ""))
    }

    #[test]
    fn every_form_of_a_time_is_understood() {
        for (since, until, expected) in [
            ("10m", "", "03 14:50:00 to 15:00:00"),
            ("1h30m", "now", "03 13:30:00 to 15:00:00"),
            ("1d", "1.5H ago", "02 15:00:00 to 03 13:30:00"),
            ("500ms", "", "03 14:59:59.5 to 15:00:00.0"),
            ("9:05", "14:05:30", "03 09:05:00 to 14:05:30"),
            ("14:05", "16:00", "03 14:05:00 to 16:00:00"),
            ("16:00", "", "02 16:00:00 to 03 15:00:00"),
            ("23:50", "00:10", "02 23:50:00 to 03 00:10:00"),
            ("", "2026-03-02", "01 22:00:00 to 02 00:00:00"),
            ("2026-03-02 10:00", "11:00", "02 10:00:00 to 11:00:00"),
            (
                "2026-03-02T10:00Z",
                "2026-03-02 11:00 UTC",
                "02 11:00:00 to 12:00:00",
            ),
            (
                "2026-03-03T10:00:00.000-02:00",
                "",
                "03 13:00:00 to 15:00:00",
            ),
        ] {
            assert_eq!(window(since, until).unwrap(), expected);
        }
    }

    #[test]
    fn what_is_no_time_is_refused() {
        for text in [
            "10",
            "25:00",
            "14:05+02:00",
            "soon",
            "2026-13-01",
            "3 months",
        ] {
            let error = window(text, "").unwrap_err().to_string();
            assert!(error.starts_with("expected a time of day"), "{text}");
        }
        for (since, until) in [("14:10", "14:05"), ("5m", "10m")] {
            let error = window(since, until).unwrap_err().to_string();
            assert!(error.starts_with("a window must end after it begins"));
        }
    }
}
