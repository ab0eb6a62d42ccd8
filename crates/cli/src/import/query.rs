//! Which runs the user asked for, and how much of each is needed.

use super::history::Window;
use super::labels::{Label, label};
use super::paths::{is_same_source, resolved};
use crate::records::FrontEnd;
use std::path::{Path, PathBuf};
use timevar_profile::Run;

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Detail {
    #[default]
    Everything,
    /// Only headers and templates. A trace's call tree is then not built, which is most of the work.
    FrontEnd,
}

/// The default is all of every run.
#[derive(Clone, Copy, Default)]
pub struct Query<'a> {
    /// A run must have all of these.
    pub labels: &'a [Label],
    /// A run must be of this source file.
    pub source: Option<&'a str>,
    /// Only this stretch of time is wanted.
    pub window: Window,
    pub detail: Detail,
}

fn is_of_source(run: &Run, source: &str) -> bool {
    let labelled = label(run, "file").unwrap_or_default();
    match FrontEnd::of(run) {
        // clang names a trace after the object file, and the source only if it was slow to compile.
        Some(front_end)
            if front_end.folder.is_empty() && front_end.includes[0].file == labelled =>
        {
            let (trace, source) = (Path::new(labelled).file_stem(), Path::new(source));
            [source.file_name(), source.file_stem()].contains(&trace)
        }
        Some(front_end) => is_same_source(
            &resolved(&front_end.folder, &front_end.includes[0].file),
            source,
        ),
        None => is_same_source(labelled, source),
    }
}

impl Query<'_> {
    /// The arguments with which `diff` adds up the same runs of `paths`, quoted for a shell.
    pub fn arguments(&self, paths: &[PathBuf]) -> String {
        let mut words = Vec::new();
        for path in paths {
            words.extend((!words.is_empty()).then(|| "--old".to_string()));
            let looks_like_option = path.to_string_lossy().starts_with('-');
            let here = Path::new(if looks_like_option { "." } else { "" });
            words.push(here.join(path).display().to_string());
        }
        for (key, value) in self.labels {
            words.extend(["--label".into(), format!("{key}={value}")]);
        }
        // It fails only for a zero byte, which no argument can have held.
        shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default()
    }

    pub fn wants(&self, run: &Run) -> bool {
        let has_label = |(key, value): &Label| label(run, key) == Some(value);
        self.labels.iter().all(has_label) && self.source.is_none_or(|it| is_of_source(run, it))
    }
}
