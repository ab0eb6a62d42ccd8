//! Settings in code.

use crate::fold::Trigger;
use crate::record::{CpuMode, HotMode};
use crate::runtime::{self, ClockMode, Settings};
use std::path::PathBuf;
use std::time::Duration;
use timevar_profile::{Run, View};

/// Starts recording with settings chosen in code. A `TIMEVAR` variable overrides its setting.
///
/// ```
/// timevar::Builder::new().label("tier", "canary").cpu(timevar::CpuMode::WallOnly).init();
/// assert_eq!(timevar::snapshot().runs()[0].labels()["tier"], "canary");
/// ```
#[derive(Clone, Debug)]
#[must_use = "nothing happens until `init`"]
pub struct Builder(Settings);

impl Default for Builder {
    fn default() -> Self {
        Self::new()
    }
}

impl Builder {
    /// The default settings.
    pub fn new() -> Self {
        Self(Settings::DEFAULT)
    }

    fn with(mut self, change: impl FnOnce(&mut Settings)) -> Self {
        change(&mut self.0);
        self
    }

    fn checked(
        self,
        name: &str,
        change: impl FnOnce(&mut Settings) -> Result<(), &'static str>,
    ) -> Self {
        let warn =
            |expected| runtime::warn(&format!("ignoring Builder::{name}: expected {expected}"));
        self.with(|settings| change(settings).unwrap_or_else(warn))
    }

    /// Sets whatever the variable `name` sets, from its text: for settings from a file, or from C.
    pub fn variable(self, name: &str, value: &str) -> Self {
        self.with(|settings| {
            if let Err(warning) = runtime::set_variable(settings, name, value.into()) {
                runtime::warn(&warning);
            }
        })
    }

    /// With `false`, nothing more is recorded or written, even after a plain [`init`](crate::init) (`TIMEVAR`).
    pub fn enabled(self, enabled: bool) -> Self {
        self.with(|settings| settings.off = !enabled)
    }

    /// Prints the report to stderr at exit (`TIMEVAR_REPORT`).
    pub fn report(self, view: View) -> Self {
        self.with(|settings| settings.report = Some(view))
    }

    /// Stores the profile in this folder, under a name of its own, from time to time and at exit (`TIMEVAR_OUT`).
    pub fn out(self, folder: impl Into<PathBuf>) -> Self {
        self.with(|settings| settings.out = Some(folder.into()))
    }

    /// Records only these groups, as [`Group::select`](crate::Group::select) does (`TIMEVAR_GROUPS`).
    pub fn groups(self, list: impl Into<String>) -> Self {
        self.with(|settings| settings.groups = Some(list.into()))
    }

    /// Adds a label to the profile (`TIMEVAR_LABELS`).
    pub fn label(self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.with(|settings| _ = settings.labels.insert(key.into(), value.into()))
    }

    /// Chooses the clock (`TIMEVAR_CLOCK`).
    pub fn clock(self, clock: ClockMode) -> Self {
        self.with(|settings| settings.clock = clock)
    }

    /// Chooses how CPU time is measured (`TIMEVAR_CPU`).
    pub fn cpu(self, mode: CpuMode) -> Self {
        self.with(|settings| settings.tuning.cpu = mode)
    }

    /// With `false`, threads do not find out why they waited, or count their page faults. They then
    /// make no system call but `clock_gettime`, which a strict sandbox may need (`TIMEVAR_CAUSES`).
    pub fn causes(self, enabled: bool) -> Self {
        self.with(|settings| settings.tuning.causes = enabled)
    }

    /// With `false`, threads make no extra readings of their CPU clocks where a unit begins or ends. On a
    /// crowded machine, the kernel often takes the core away at such a reading, and the wait is then the
    /// unit's self time. It suits threads that seldom sleep: for others, timing can then cost more than
    /// its budget. A unit's causes are more often estimates.
    pub fn read_for_units(self, enabled: bool) -> Self {
        self.with(|settings| settings.tuning.reads_for_units = enabled)
    }

    /// Chooses what is done about call paths that are very frequent and very short (`TIMEVAR_HOT`).
    pub fn hot(self, mode: HotMode) -> Self {
        self.with(|settings| settings.set_hot(mode))
    }

    /// The percentage of a thread's CPU time, from 0.1 to 100, that reading its CPU clock may take. The
    /// default is 1 (`TIMEVAR_BUDGET`).
    pub fn budget_percent(self, percent: f64) -> Self {
        self.checked("budget_percent", |settings| settings.set_budget(percent))
    }

    /// The size of each thread's ring, from 8 KiB to 64 MiB, rounded up to a power of two. The
    /// default is 256 KiB (`TIMEVAR_RING`).
    pub fn ring_bytes(self, bytes: usize) -> Self {
        self.checked("ring_bytes", |settings| settings.set_ring(bytes))
    }

    /// Replaces the stored profile this often, from 10 ms to 24 hours (`TIMEVAR_INTERVAL`). By default
    /// that is every 1 to 10 seconds while calls are being recorded, and less often otherwise.
    pub fn interval(self, interval: Duration) -> Self {
        self.checked("interval", |settings| settings.set_interval(interval))
    }

    /// How large the file of the process's history may grow, from 64 KiB to 256 MiB, or 0 for none. The
    /// default is 8 MiB (`TIMEVAR_HISTORY`).
    pub fn history_bytes(self, bytes: usize) -> Self {
        self.checked("history_bytes", |settings| settings.set_history(bytes))
    }

    /// Switches the flight recorder on, with from 64 KiB to 1 GiB of memory, at 24 bytes a call
    /// (`TIMEVAR_TRACE`). See [`save_trace`](crate::save_trace).
    pub fn trace_bytes(self, bytes: usize) -> Self {
        self.checked("trace_bytes", |settings| settings.set_trace(bytes))
    }

    /// Stores a trace in the [`out`](Self::out) folder when a call of `phase`, or a unit of that
    /// kind, takes longer than `limit`. It switches the flight recorder on (`TIMEVAR_TRACE_OVER`).
    pub fn trace_over(self, phase: &str, limit: Duration) -> Self {
        let phase = Some(phase.into());
        self.with(|settings| settings.triggers.push(Trigger { phase, limit }))
    }

    /// Samples the code that runs in each phase, and what it waits for, on threads that begin to record from now
    /// on. It needs the crate `timevar-stacks` (`TIMEVAR_STACKS`).
    pub fn stacks(self, enabled: bool) -> Self {
        self.with(|settings| settings.stacks = enabled)
    }

    /// Aborts at the first misuse, as GCC does, in place of counting it (`TIMEVAR_STRICT`).
    pub fn strict(self, strict: bool) -> Self {
        self.with(|settings| settings.tuning.is_strict = strict)
    }

    /// How many of the slowest units a profile keeps, up to 100. The default is 10 (`TIMEVAR_SLOWEST`).
    pub fn slowest_units(self, units: usize) -> Self {
        self.checked("slowest_units", |settings| settings.set_slowest(units))
    }

    /// Selects the units with `text` in their names, for a second summary (`TIMEVAR_UNITS`).
    pub fn unit_filter(self, text: &str) -> Self {
        self.with(|settings| settings.set_unit_filter(text))
    }

    /// With `false`, no thread is started, and each thread folds its own events (`TIMEVAR_AGGREGATOR`).
    pub fn aggregator(self, enabled: bool) -> Self {
        self.with(|settings| settings.aggregator = enabled)
    }

    /// Pins the aggregator to a core, once it has checked the counter on each (`TIMEVAR_PIN`).
    pub fn pin(self, core: usize) -> Self {
        self.with(|settings| settings.pin = Some(core))
    }

    /// Has `amend` change each run before it is stored, printed or given as a snapshot. It can attach
    /// data of your own, for example. It runs on whichever thread takes the profile.
    pub fn amend_runs(self, amend: fn(&mut Run)) -> Self {
        self.with(|settings| settings.amend = Some(amend))
    }

    /// Starts recording. If it has started, these settings replace the earlier ones, but threads
    /// that have recorded keep those that concern their own recording, and the OS clock stays once chosen.
    pub fn init(self) {
        super::start::start(Some(self.0));
    }
}
