//! What the user can set, and how the environment sets it.

use crate::fold::Limit;
use crate::record::{CpuMode, Tuning};
use crate::report::View;
use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

pub(super) const DEFAULT_TRACE_BYTES: usize = 16 << 20;

/// Which clock stamps events.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ClockMode {
    /// The processor's counter where it can be trusted, and otherwise the operating system's clock.
    #[default]
    Auto,
    /// The counter, whatever the processor and kernel say of it. It is still given up if it jumps.
    Counter,
    /// The operating system's monotonic clock.
    Os,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Settings {
    pub off: bool,
    pub report: Option<View>,
    pub out: Option<PathBuf>,
    pub groups: Option<String>,
    pub labels: BTreeMap<String, String>,
    pub clock: ClockMode,
    pub tuning: Tuning,
    pub aggregator: bool,
    pub pin: Option<usize>,
    pub interval: Option<Duration>,
    pub trace_bytes: Option<usize>,
    pub trace_limits: Vec<Limit>,
}

/// What a value should have been.
type Expected = &'static str;
type Setter = fn(&mut Settings, &str) -> Result<(), Expected>;

const VARIABLES: [(&str, Setter); 16] = [
    ("TIMEVAR", |settings, text| switch(text).map(|on| settings.off = !on)),
    ("TIMEVAR_REPORT", |settings, text| {
        let views =
            [("tree", View::Tree), ("flat", View::Flat), ("threads", View::Threads), ("units", View::Units)];
        let view = switch(text).ok().map(|on| on.then_some(View::Tree)).or(choice(text, &views).map(Some));
        view.map(|view| settings.report = view).ok_or("1, 0, tree, flat, threads or units")
    }),
    ("TIMEVAR_GROUPS", |settings, text| {
        settings.groups = Some(text.into());
        Ok(())
    }),
    ("TIMEVAR_LABELS", |settings, text| {
        let label = |pair: &str| {
            let (key, value) = pair.split_once('=').filter(|(key, _)| !key.trim().is_empty())?;
            Some((key.trim().to_owned(), value.trim().to_owned()))
        };
        let labels: Option<Vec<_>> =
            text.split(',').filter(|pair| !pair.trim().is_empty()).map(label).collect();
        labels.map(|labels| settings.labels.extend(labels)).ok_or("a list such as commit=abc,tier=canary")
    }),
    ("TIMEVAR_CLOCK", |settings, text| {
        let counter = [("counter", ClockMode::Counter), ("tsc", ClockMode::Counter)];
        let clock =
            choice(text, &[("auto", ClockMode::Auto), ("os", ClockMode::Os)]).or(choice(text, &counter));
        clock.map(|clock| settings.clock = clock).ok_or("auto, counter or os")
    }),
    ("TIMEVAR_CPU", |settings, text| {
        let modes = [("sampled", CpuMode::Sampled), ("exact", CpuMode::Exact), ("wall", CpuMode::WallOnly)];
        choice(text, &modes).map(|mode| settings.tuning.cpu = mode).ok_or("sampled, exact or wall")
    }),
    ("TIMEVAR_BUDGET", |settings, text| {
        settings.set_budget(text.trim_end_matches('%').trim().parse().unwrap_or(0.0))
    }),
    ("TIMEVAR_RING", |settings, text| settings.set_ring(bytes(text).unwrap_or(0))),
    ("TIMEVAR_STRICT", |settings, text| switch(text).map(|on| settings.tuning.is_strict = on)),
    ("TIMEVAR_SLOWEST", |settings, text| settings.set_slowest(text.parse().unwrap_or(usize::MAX))),
    ("TIMEVAR_UNITS", |settings, text| {
        settings.set_unit_filter(text);
        Ok(())
    }),
    ("TIMEVAR_INTERVAL", |settings, text| settings.set_interval(duration(text).unwrap_or_default())),
    ("TIMEVAR_TRACE", |settings, text| match switch(text) {
        Ok(on) => {
            settings.trace_bytes = on.then_some(DEFAULT_TRACE_BYTES);
            Ok(())
        }
        Err(_) => settings.set_trace(bytes(text).unwrap_or(0)),
    }),
    ("TIMEVAR_TRACE_OVER", |settings, text| {
        let limit = |item: &str| {
            let (name, time) =
                item.rsplit_once('=').map_or((None, item), |(name, time)| (Some(name.trim().into()), time));
            Some((name, duration(time.trim())?))
        };
        let limits: Option<Vec<_>> =
            text.split(',').filter(|item| !item.trim().is_empty()).map(limit).collect();
        limits.map(|limits| settings.trace_limits = limits).ok_or("a list such as compile=50ms,link=2s")
    }),
    ("TIMEVAR_AGGREGATOR", |settings, text| switch(text).map(|on| settings.aggregator = on)),
    ("TIMEVAR_PIN", |settings, text| {
        text.parse().map(|core| settings.pin = Some(core)).or(Err("a core's number"))
    }),
];

fn choice<T: Copy>(text: &str, choices: &[(&str, T)]) -> Option<T> {
    choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text)).map(|&(_, value)| value)
}

fn switch(text: &str) -> Result<bool, Expected> {
    let is_any = |words: [&str; 4]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    let on = is_any(["1", "on", "yes", "true"]);
    (on || is_any(["0", "off", "no", "false"])).then_some(on).ok_or("on or off")
}

/// A number and its unit, which may be missing.
fn quantity(text: &str) -> Option<(f64, &str)> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    Some((number.trim().parse().ok()?, unit))
}

fn bytes(text: &str) -> Option<usize> {
    let (number, unit) = quantity(text)?;
    let shift =
        choice(unit.trim_end_matches(['B', 'b']).trim_end_matches('i'), &[("", 0), ("k", 10), ("m", 20)])?;
    Some((number * f64::from(1 << shift)) as usize)
}

/// A bare number is seconds.
fn duration(text: &str) -> Option<Duration> {
    let (number, unit) = quantity(text)?;
    let units = [
        ("", 1.0),
        ("us", 1e-6),
        ("µs", 1e-6),
        ("ms", 1e-3),
        ("s", 1.0),
        ("m", 60.0),
        ("min", 60.0),
        ("h", 3600.0),
    ];
    Duration::try_from_secs_f64(number * choice(unit, &units)?).ok()
}

impl Settings {
    pub const DEFAULT: Self = Self {
        off: false,
        report: None,
        out: None,
        groups: None,
        labels: BTreeMap::new(),
        clock: ClockMode::Auto,
        tuning: Tuning::DEFAULT,
        aggregator: true,
        pin: None,
        interval: None,
        trace_bytes: None,
        trace_limits: Vec::new(),
    };

    pub fn set_budget(&mut self, percent: f64) -> Result<(), Expected> {
        let valid = (0.1..=100.0).contains(&percent);
        valid.then(|| self.tuning.budget = percent / 100.0).ok_or("a percentage from 0.1 to 100")
    }

    pub fn set_interval(&mut self, interval: Duration) -> Result<(), Expected> {
        let valid = (Duration::from_millis(10)..=Duration::from_secs(86_400)).contains(&interval);
        valid.then(|| self.interval = Some(interval)).ok_or("a time from 10ms to 24h")
    }

    pub fn set_trace(&mut self, bytes: usize) -> Result<(), Expected> {
        (64 << 10..=1 << 30)
            .contains(&bytes)
            .then(|| self.trace_bytes = Some(bytes))
            .ok_or("on, off, or a size from 64k to 1024M")
    }

    pub fn set_slowest(&mut self, units: usize) -> Result<(), Expected> {
        (units <= crate::fold::MAX_SLOWEST)
            .then(|| self.tuning.slowest = units)
            .ok_or("a number from 0 to 100")
    }

    pub fn set_unit_filter(&mut self, text: &str) {
        // Threads copy their settings with no allocator, and keep them for life.
        self.tuning.unit_filter = Some(text.to_owned().leak());
    }

    pub fn set_ring(&mut self, bytes: usize) -> Result<(), Expected> {
        let limits = &mut self.tuning.limits;
        let block_bytes = limits.block * size_of::<crate::event::Event>();
        let valid = (2 * block_bytes..=64 << 20).contains(&bytes);
        valid.then(|| limits.blocks = bytes.next_power_of_two() / block_bytes).ok_or("a size from 8k to 64M")
    }

    /// Overrides settings with the variables that are set. Gives a warning for each bad value.
    pub fn read_variables(&mut self, variable: impl Fn(&str) -> Option<OsString>) -> Vec<String> {
        let variable = |name| variable(name).filter(|value| !value.is_empty());
        self.out = variable("TIMEVAR_OUT").map(PathBuf::from).or(self.out.take());
        let apply = |(name, set): (&'static str, Setter)| {
            let value = variable(name)?;
            let text = value.to_string_lossy();
            let expected = set(self, text.trim()).err()?;
            Some(format!("ignoring {name}={text}: expected {expected}"))
        };
        VARIABLES.into_iter().filter_map(apply).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(variables: &[(&str, &str)]) -> (Settings, Vec<String>) {
        let mut settings = Settings::DEFAULT;
        let lookup = |name: &str| variables.iter().find(|pair| pair.0 == name).map(|pair| pair.1.into());
        let warnings = settings.read_variables(lookup);
        (settings, warnings)
    }

    #[test]
    fn values_are_read_as_people_type_them() {
        let (settings, warnings) = read(&[
            ("TIMEVAR_REPORT", "Flat\r"),
            ("TIMEVAR_LABELS", "commit=abc, url=a=b,"),
            ("TIMEVAR_BUDGET", "2.5 %"),
            ("TIMEVAR_RING", "100KiB"),
            ("TIMEVAR_CPU", ""),
        ]);
        assert_eq!((warnings, settings.report), (vec![], Some(View::Flat)));
        assert_eq!(
            Vec::from_iter(settings.labels),
            [("commit".into(), "abc".into()), ("url".into(), "a=b".into())]
        );
        assert_eq!((settings.tuning.budget, settings.tuning.limits.blocks), (0.025, 32));
    }

    #[test]
    fn a_bad_value_changes_nothing_and_gets_one_warning_with_its_name() {
        for (name, _) in
            VARIABLES.into_iter().filter(|(name, _)| !["TIMEVAR_GROUPS", "TIMEVAR_UNITS"].contains(name))
        {
            for value in ["banana", "-1", "NaN", "1e99"] {
                let (settings, warnings) = read(&[(name, value)]);
                assert_eq!((settings, warnings.len()), (Settings::DEFAULT, 1), "{name}={value}");
                assert!(warnings[0].starts_with(&format!("ignoring {name}={value}: expected ")));
            }
        }
    }
}
