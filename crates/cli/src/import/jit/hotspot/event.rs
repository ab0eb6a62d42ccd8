//! One event as `jfr print --json` writes it. Each type of event has only some of the fields.

use super::names::lasting;
use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde::de::{Deserializer, Error};

#[derive(Deserialize)]
pub struct Event {
    #[serde(rename = "type")]
    pub kind: String,
    pub values: Values,
}

/// Times are in nanoseconds, and instants count from 1970.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Values {
    #[serde(deserialize_with = "instant")]
    pub start_time: u64,
    #[serde(deserialize_with = "length")]
    pub duration: u64,
    pub event_thread: Option<Thread>,
    pub compile_id: u64,

    pub method: Option<Method>,
    pub compiler: Option<String>,
    pub compile_level: u64,
    #[serde(alias = "succeded")]
    pub succeeded: bool,
    pub is_osr: bool,
    pub code_size: Option<u64>,

    pub phase: Option<String>,

    pub failure_message: Option<String>,

    pub reason: Option<String>,
    pub action: Option<String>,
    pub line_number: i64,
    /// The index of the bytecode.
    pub bci: i64,

    pub compile_count: u64,
    #[serde(deserialize_with = "length")]
    pub total_time_spent: u64,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Thread {
    pub os_name: Option<String>,
}

#[derive(Deserialize)]
pub struct Method {
    #[serde(rename = "type")]
    class: Option<Class>,
    name: Option<String>,
    descriptor: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Class {
    name: Option<String>,
    class_loader: Option<Loader>,
}

#[derive(Deserialize)]
struct Loader {
    name: Option<String>,
}

impl Method {
    fn without_descriptor(&self) -> String {
        let class = self.class.as_ref().and_then(|class| class.name.as_deref());
        let name = self.name.as_deref().unwrap_or("");
        format!("{}.{name}", class.unwrap_or("").replace('/', "."))
    }

    /// Such as `java.lang.String.charAt(I)C`. The descriptor tells overloads apart.
    pub fn name_in_this_run(&self) -> String {
        self.without_descriptor() + self.descriptor.as_deref().unwrap_or("")
    }

    /// The same, without any part that differs from run to run.
    pub fn name(&self) -> String {
        lasting(&self.name_in_this_run())
    }

    /// Such as `java.lang.String.charAt:1519`. A class may have been compiled without its lines.
    pub fn place(&self, line: i64) -> String {
        let name = lasting(&self.without_descriptor());
        if line > 0 {
            format!("{name}:{line}")
        } else {
            name
        }
    }

    /// Whether no other class has its class's name. A program's own loaders may each define one.
    pub fn is_of_only_class(&self) -> bool {
        let loader = self.class.as_ref().and_then(|it| it.class_loader.as_ref());
        let name = loader.and_then(|it| it.name.as_deref());
        matches!(name, Some("bootstrap" | "platform" | "app"))
    }
}

/// The limit of 146 years lets a start and a length be added safely.
fn within_range<E: Error>(ns: i128) -> Result<u64, E> {
    let ns = u64::try_from(ns).ok().filter(|&ns| ns < 1 << 62);
    ns.ok_or_else(|| E::custom("a time is out of range"))
}

fn instant<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    let instant = String::deserialize(deserializer)?.parse::<Timestamp>();
    within_range(instant.map_err(D::Error::custom)?.as_nanosecond())
}

/// A counter that differs between cores can make a short length negative, which counts as 0.
fn length<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    let text = String::deserialize(deserializer)?;
    if text.starts_with("PT-") {
        return Ok(0);
    }
    within_range(
        text.parse::<SignedDuration>()
            .map_err(D::Error::custom)?
            .as_nanos(),
    )
}
