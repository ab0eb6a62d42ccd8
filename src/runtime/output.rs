//! The report and the stored profile that a run leaves behind.

use super::engine::lock_by;
use super::{Runtime, UnitSink, local, warn};
use crate::os;
use crate::phase::Group;
use crate::profile::{Profile, Run};
use std::path::Path;
use std::time::{Duration, Instant};

/// How long the host's exit may be held up, at each of two waits.
const EXIT_PATIENCE: Duration = Duration::from_secs(2);

/// A name that no other run's file has.
fn file_name(run: &Run) -> String {
    let plain = |c: char| if c.is_ascii_alphanumeric() || "+-_".contains(c) { c } else { '_' };
    format!(
        "{}-{}-{}.json",
        String::from_iter(run.program().chars().take(64).map(plain)),
        run.pid(),
        run.id()
    )
}

fn store(profile: &Profile, folder: &Path) -> Result<(), String> {
    std::fs::create_dir_all(folder).map_err(|error| format!("{}: {error}", folder.display()))?;
    let save = |run| profile.save(folder.join(file_name(run))).map_err(|error| error.to_string());
    os::without_write_signals(|| profile.runs().iter().try_for_each(save))
}

impl Runtime {
    /// Prints the report and stores the profile, as far as the settings ask for either.
    pub fn flush(&self) {
        let settings = self.process.settings();
        // A child that only forked on its way to `exec` or `exit` has nothing to say.
        let is_idle_child = self.is_forked && self.engine.lanes.iter().next().is_none();
        let is_wanted =
            settings.report.is_some() || settings.out.is_some() || self.engine.lanes.context.logs_units();
        if !is_wanted || is_idle_child {
            return;
        }
        local::recorder().map(|recorder| recorder.slowly(|writer| writer.settle()));
        // Held throughout, so that an older profile never replaces a newer one.
        let turn = lock_by(&self.has_warned_of_output, Instant::now() + EXIT_PATIENCE);
        let Some((mut has_warned, run)) =
            turn.and_then(|turn| Some((turn, self.engine.try_snapshot(EXIT_PATIENCE)?)))
        else {
            return warn("no profile was written: another thread is stopped in the middle of taking one");
        };
        self.deliver_units();
        let profile = self.described(run);
        if let Some(Err(cause)) = settings.out.as_deref().map(|folder| store(&profile, folder))
            && !std::mem::replace(&mut *has_warned, true)
        {
            warn(&format!("cannot write the profile to TIMEVAR_OUT: {cause}"));
        }
        if let Some(view) = settings.report {
            os::write_stderr(&profile.report().view(view).to_string());
        }
    }

    pub fn set_unit_sink(&self, sink: UnitSink) {
        *self.unit_sink.lock().unwrap_or_else(std::sync::PoisonError::into_inner) = Some(sink);
        self.engine.lanes.context.log_units();
    }

    /// Hands the units that have been collected to the program's callback.
    pub(super) fn deliver_units(&self) {
        let logs = self.engine.lanes.context.logs_units();
        let mut sink = logs.then(|| lock_by(&self.unit_sink, Instant::now() + EXIT_PATIENCE)).flatten();
        if let Some(Some(sink)) = sink.as_deref_mut() {
            let units = self.engine.with_books(EXIT_PATIENCE, |books| std::mem::take(&mut books.unit_log));
            units
                .filter(|units| !units.is_empty())
                .inspect(|units| os::without_write_signals(|| sink(units)));
        }
    }

    /// Only at exit is it known that no phase will ever join a group.
    pub(super) fn warn_of_unknown_groups(&self) {
        let list = self.process.settings().groups.as_deref().filter(|_| !self.is_forked).unwrap_or_default();
        let unknown: Vec<_> =
            Group::named_in(list).filter(|group| !group.is_used()).map(Group::name).collect();
        if !unknown.is_empty() {
            warn(&format!("TIMEVAR_GROUPS names groups that no phase belongs to: {}", unknown.join(", ")));
        }
    }
}
