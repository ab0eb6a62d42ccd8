//! The importer for HotSpot's Flight Recorder. A recording's format is private to the JDK, so the
//! JDK's own `jfr` tool turns it into JSON, which is read one event at a time.

mod attempts;
mod counters;
mod event;
mod events;
mod names;
mod recording;
mod tool;

pub use counters::read_counters;
pub use events::read_json;
pub use recording::{MAGIC, read_recording, read_repository};
