//! Settings from the text of the `TIMEVAR` variables. They are read by whichever thread starts
//! recording. A bad value, or a name that is no setting's, changes nothing and gets a warning.

use super::settings::{ClockMode, DEFAULT_TRACE_BYTES, Expected, Settings};
use super::warn::warn;
use crate::fold::Trigger;
use crate::os;
use crate::record::{CpuMode, HotMode};
use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;
use timevar_profile::{View, history};

const VARIABLES: [&str; 22] = [
    "TIMEVAR",
    "TIMEVAR_AGGREGATOR",
    "TIMEVAR_BUDGET",
    "TIMEVAR_CAUSES",
    "TIMEVAR_CENSUS",
    "TIMEVAR_CLOCK",
    "TIMEVAR_CPU",
    "TIMEVAR_GROUPS",
    "TIMEVAR_HISTORY",
    "TIMEVAR_HOT",
    "TIMEVAR_INTERVAL",
    "TIMEVAR_LABELS",
    "TIMEVAR_OUT",
    "TIMEVAR_PIN",
    "TIMEVAR_REPORT",
    "TIMEVAR_RING",
    "TIMEVAR_SLOWEST",
    "TIMEVAR_STACKS",
    "TIMEVAR_STRICT",
    "TIMEVAR_TRACE",
    "TIMEVAR_TRACE_OVER",
    "TIMEVAR_UNITS",
];

/// Variables that start like this are not settings, and are no concern of the runtime's.
const OTHER_PREFIXES: [&str; 4] = [
    "TIMEVAR_DOTNET_",
    "TIMEVAR_GCC_",
    "TIMEVAR_INTERNAL_",
    "TIMEVAR_TEST_",
];

const VIEWS: [(&str, View); 4] = [
    ("tree", View::Tree),
    ("flat", View::Flat),
    ("threads", View::Threads),
    ("units", View::Units),
];
const CLOCKS: [(&str, ClockMode); 4] = [
    ("auto", ClockMode::Auto),
    ("os", ClockMode::Os),
    ("counter", ClockMode::Counter),
    ("tsc", ClockMode::Counter),
];
const HOT_MODES: [(&str, HotMode); 3] = [
    ("auto", HotMode::Auto),
    ("time", HotMode::Time),
    ("sample", HotMode::Sample),
];
const CPU_MODES: [(&str, CpuMode); 3] = [
    ("sampled", CpuMode::Sampled),
    ("exact", CpuMode::Exact),
    ("wall", CpuMode::WallOnly),
];

/// The settings with this process's variables applied. Only the first call gives warnings.
pub(super) fn with_variables(mut settings: Settings) -> Settings {
    static HAS_WARNED: AtomicBool = AtomicBool::new(false);
    if os::is_privileged() {
        return settings;
    }
    let warnings = read_variables(&mut settings, std::env::vars_os());
    // Relaxed: the flag guards no data.
    if !settings.off && !HAS_WARNED.swap(true, Relaxed) {
        warnings.iter().for_each(|warning| warn(warning));
    }
    settings
}

/// Applies the variables that are meant for us, and returns the warnings.
fn read_variables(
    settings: &mut Settings,
    variables: impl Iterator<Item = (OsString, OsString)>,
) -> Vec<String> {
    let ours = variables.filter(|(name, _)| is_meant_for_us(name.as_encoded_bytes()));
    ours.filter_map(|(name, value)| set_variable(settings, &name.to_string_lossy(), value).err())
        .collect()
}

fn is_meant_for_us(name: &[u8]) -> bool {
    let starts_with = |prefix: &str| name.starts_with(prefix.as_bytes());
    name == b"TIMEVAR" || (starts_with("TIMEVAR_") && !OTHER_PREFIXES.into_iter().any(starts_with))
}

/// Whether a variable is meant for us, but is no setting's. It does not allocate.
pub(super) fn is_unknown(name: &[u8]) -> bool {
    is_meant_for_us(name) && !VARIABLES.iter().any(|known| known.as_bytes() == name)
}

/// An empty value changes nothing. The error is a warning.
pub(crate) fn set_variable(
    settings: &mut Settings,
    name: &str,
    value: OsString,
) -> Result<(), String> {
    if !VARIABLES.contains(&name) {
        let nearest = nearest_variable(name);
        return Err(format!(
            "ignoring {name}: there is no such setting. The nearest is {nearest}"
        ));
    }
    match name {
        _ if value.is_empty() => {}
        // A path need not be text.
        "TIMEVAR_OUT" => settings.out = Some(PathBuf::from(value)),
        _ => {
            let text = value.to_string_lossy();
            set(settings, name, text.trim())
                .map_err(|expected| format!("ignoring {name}={text}: expected {expected}"))?;
        }
    }
    Ok(())
}

fn nearest_variable(name: &str) -> &'static str {
    // The prefix that they all share would make every name look alike.
    let ending = |name: &str| name.to_uppercase().replacen("TIMEVAR", "", 1);
    let likeness = |known: &str| strsim::jaro_winkler(&ending(name), &ending(known));
    let nearest = VARIABLES
        .into_iter()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    nearest.unwrap_or_default()
}

/// A number that does not parse stands in as one that is out of range.
fn set(settings: &mut Settings, name: &str, text: &str) -> Result<(), Expected> {
    match name {
        "TIMEVAR" => settings.off = !switch(text)?,
        "TIMEVAR_AGGREGATOR" => settings.aggregator = switch(text)?,
        "TIMEVAR_BUDGET" => {
            settings.set_budget(text.trim_end_matches('%').trim().parse().unwrap_or(0.0))?
        }
        "TIMEVAR_CAUSES" => settings.tuning.causes = switch(text)?,
        "TIMEVAR_CENSUS" => settings.census = switch(text)?,
        "TIMEVAR_CLOCK" => settings.clock = choice(text, &CLOCKS).ok_or("auto, counter or os")?,
        "TIMEVAR_CPU" => {
            settings.tuning.cpu = choice(text, &CPU_MODES).ok_or("sampled, exact or wall")?
        }
        "TIMEVAR_GROUPS" => settings.groups = Some(text.into()),
        "TIMEVAR_HISTORY" => settings.set_history(match switch(text) {
            Ok(on) => usize::from(on) * history::DEFAULT_BYTES,
            Err(_) => bytes(text).filter(|&it| it > 0).unwrap_or(usize::MAX),
        })?,
        "TIMEVAR_HOT" => settings.set_hot(choice(text, &HOT_MODES).ok_or("auto, time or sample")?),
        "TIMEVAR_INTERVAL" => settings.set_interval(duration(text).unwrap_or_default())?,
        "TIMEVAR_LABELS" => settings
            .labels
            .extend(list(text, label).ok_or("a list such as commit=abc,tier=canary")?),
        "TIMEVAR_PIN" => settings.pin = Some(text.parse().or(Err("a core's number"))?),
        "TIMEVAR_REPORT" => match switch(text) {
            Ok(on) => settings.report = on.then_some(View::Tree),
            Err(_) => {
                settings.report =
                    Some(choice(text, &VIEWS).ok_or("1, 0, tree, flat, threads or units")?)
            }
        },
        "TIMEVAR_RING" => settings.set_ring(bytes(text).unwrap_or(0))?,
        "TIMEVAR_SLOWEST" => settings.set_slowest(text.parse().unwrap_or(usize::MAX))?,
        "TIMEVAR_STACKS" => settings.stacks = switch(text)?,
        "TIMEVAR_STRICT" => settings.tuning.is_strict = switch(text)?,
        "TIMEVAR_TRACE" => match switch(text) {
            Ok(on) => settings.trace_bytes = on.then_some(DEFAULT_TRACE_BYTES),
            Err(_) => settings.set_trace(bytes(text).unwrap_or(0))?,
        },
        "TIMEVAR_TRACE_OVER" => {
            settings.triggers = list(text, trigger).ok_or("a list such as compile=50ms,link=2s")?
        }
        "TIMEVAR_UNITS" => settings.set_unit_filter(text),
        _ => return Err("no value"),
    }
    Ok(())
}

fn list<T>(text: &str, item: fn(&str) -> Option<T>) -> Option<Vec<T>> {
    text.split(',')
        .filter(|text| !text.trim().is_empty())
        .map(item)
        .collect()
}

fn label(text: &str) -> Option<(String, String)> {
    let (key, value) = text
        .split_once('=')
        .filter(|(key, _)| !key.trim().is_empty())?;
    Some((key.trim().into(), value.trim().into()))
}

fn trigger(text: &str) -> Option<Trigger> {
    let (phase, time) = text.rsplit_once('=').map_or((None, text), |(name, time)| {
        (Some(name.trim().into()), time)
    });
    let limit = duration(time.trim())?;
    Some(Trigger { phase, limit })
}

fn choice<T: Copy>(text: &str, choices: &[(&str, T)]) -> Option<T> {
    choices
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(text))
        .map(|&(_, value)| value)
}

fn switch(text: &str) -> Result<bool, Expected> {
    let is_any = |words: [&str; 4]| words.iter().any(|word| word.eq_ignore_ascii_case(text));
    let on = is_any(["1", "on", "yes", "true"]);
    (on || is_any(["0", "off", "no", "false"]))
        .then_some(on)
        .ok_or("on or off")
}

/// A number and its unit, which may be missing.
fn quantity(text: &str) -> Option<(f64, &str)> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    Some((number.trim().parse().ok()?, unit))
}

fn bytes(text: &str) -> Option<usize> {
    let (number, unit) = quantity(text)?;
    let shift = choice(
        unit.trim_end_matches(['B', 'b']).trim_end_matches('i'),
        &[("", 0), ("k", 10), ("m", 20)],
    )?;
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

#[cfg(test)]
mod tests {
    use super::*;

    fn read(variables: &[(&str, &str)]) -> (Settings, Vec<String>) {
        let mut settings = Settings::DEFAULT;
        let variables = variables
            .iter()
            .map(|(name, value)| (name.into(), value.into()));
        let warnings = read_variables(&mut settings, variables);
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
            [
                ("commit".into(), "abc".into()),
                ("url".into(), "a=b".into())
            ]
        );
        assert_eq!(
            (settings.tuning.budget, settings.tuning.limits.blocks),
            (0.025, 32)
        );
    }

    #[test]
    fn a_mistyped_name_gets_a_warning_with_the_nearest_real_one() {
        for (typed, meant) in [
            ("TIMEVAR_OUTPUT", "TIMEVAR_OUT"),
            ("TIMEVAR_OUT_DIR", "TIMEVAR_OUT"),
            ("TIMEVAR_GROUP", "TIMEVAR_GROUPS"),
            ("TIMEVAR_REPROT", "TIMEVAR_REPORT"),
            ("TIMEVAR_report", "TIMEVAR_REPORT"),
            ("TIMEVAR_TRACEOVER", "TIMEVAR_TRACE_OVER"),
        ] {
            let (settings, warnings) = read(&[(typed, "1")]);
            let warning =
                format!("ignoring {typed}: there is no such setting. The nearest is {meant}");
            assert_eq!((settings, warnings), (Settings::DEFAULT, vec![warning]));
        }
        let others = [("PATH", "/bin"), ("TIMEVARS", "1"), ("TIMEVAR_GCC_X", "1")];
        assert_eq!(read(&others), (Settings::DEFAULT, vec![]));
    }

    #[test]
    fn a_bad_value_changes_nothing_and_gets_one_warning_with_its_name() {
        let take_any_text = ["TIMEVAR_GROUPS", "TIMEVAR_OUT", "TIMEVAR_UNITS"];
        for name in VARIABLES
            .into_iter()
            .filter(|name| !take_any_text.contains(name))
        {
            for value in ["banana", "-1", "NaN", "1e99"] {
                let (settings, warnings) = read(&[(name, value)]);
                assert_eq!(
                    (settings, warnings.len()),
                    (Settings::DEFAULT, 1),
                    "{name}={value}"
                );
                assert!(warnings[0].starts_with(&format!("ignoring {name}={value}: expected ")));
            }
        }
    }
}
