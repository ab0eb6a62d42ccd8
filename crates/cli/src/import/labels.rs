//! The labels of runs, by which users choose what to read and views group what was read.

use timevar_profile::Run;

/// A key and its value.
pub type Label = (String, String);

/// The value of one of a run's labels. `program` and `host` count as labels too.
pub fn label<'a>(run: &'a Run, key: &str) -> Option<&'a str> {
    match (run.labels().get(key), key) {
        (Some(value), _) => Some(value),
        (None, "program") => Some(run.program()),
        (None, "host") => Some(run.host()),
        _ => None,
    }
}
