//! The processes that left profiles: one by one, by role, and the balance of each LTO link.

use crate::import::label;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;
use timevar::{Order, Profile, Run};
use timevar_profile::Stats;
use timevar_profile::report::Selection;

/// The roles that the GCC plugin gives to the processes that compile a source file.
pub const SOURCE_COMPILERS: [&str; 3] = ["cc1", "cc1plus", "f951"];
/// The role of a process that compiles one partition of a link with link-time optimisation.
pub const PARTITION: &str = "ltrans";

pub struct Process {
    /// Its place among all processes.
    pub index: usize,
    /// That of its run.
    pub id: String,
    /// Its label `role`, or else its program.
    pub role: String,
    pub file: String,
    /// For a partition, what tells its link from any other with the same output name.
    link: Option<String>,
    /// Imported runs and sums of runs have none.
    pub pid: Option<u32>,
    /// How long after its build, or else the first process, it started. A log has no time of day, and so gives none.
    pub start: Option<Duration>,
    pub elapsed: Option<Duration>,
    pub cpu: Option<Duration>,
    pub start_unix_ns: u64,
    /// Wall time, summed over its threads.
    pub time_of_threads: Duration,
    pub slowest_phase: Option<(Duration, String)>,
}

impl Process {
    /// `profile` is that of `run` alone, and `earlier` has the processes that started before it.
    pub fn of(run: &Run, profile: &Profile, earlier: &[Self]) -> Self {
        let start_unix_ns = run.start_unix_ns.saturating_add(run.window_ns.0);
        let after = |it: &Self| {
            Some(it.start? + Duration::from_nanos(start_unix_ns.saturating_sub(it.start_unix_ns)))
        };
        let is_measured = !profile.is_user_time_only();
        Self {
            index: earlier.len(),
            id: run.id().into(),
            role: label(run, "role").unwrap_or(run.program()).into(),
            file: label(run, "file").unwrap_or_default().into(),
            link: label(run, "link").map(String::from),
            pid: Some(run.pid()).filter(|&pid| pid != 0),
            start: run
                .has_start()
                .then(|| earlier.last().and_then(after).unwrap_or_default()),
            elapsed: is_measured.then(|| run.duration()),
            cpu: profile.total_time().cpu().filter(|_| is_measured),
            start_unix_ns,
            time_of_threads: profile.total_time().wall(),
            slowest_phase: slowest_phase(profile),
        }
    }

    pub fn name(&self) -> String {
        format!("{} {}", self.role, self.file).trim_end().into()
    }
}

/// The phases of `profile`, without those of a compiler or a linker that only hold its passes.
pub fn passes(profile: &Profile) -> impl Iterator<Item = &Stats> {
    let holders: &[&str] = match profile.runs().first().and_then(|run| label(run, "role")) {
        // lld's own thread waits in this for its backend threads.
        Some("lld") => &["LTO"],
        // These are the plugin's units. A unit reads the CPU clock as it begins and ends, and on a
        // busy machine the kernel often takes the core away at that call, outside any pass.
        Some(role) if role == "lto" || role == PARTITION || SOURCE_COMPILERS.contains(&role) => {
            &["function", "function, early passes"]
        }
        _ => &[],
    };
    (profile.phases().iter()).filter(|it| !holders.contains(&it.name()))
}

/// The self time and the name of the pass that has the most.
pub fn slowest_phase(profile: &Profile) -> Option<(Duration, String)> {
    let phases = passes(profile);
    let (time, name) = phases.map(|it| (it.self_time().wall(), it.name())).max()?;
    Some((time, name.into()))
}

/// Whether the GCC plugin timed any of the processes.
pub fn is_gcc_build(processes: &[Process]) -> bool {
    processes
        .iter()
        .any(|process| process.role == PARTITION || SOURCE_COMPILERS.contains(&&*process.role))
}

/// The processes that `selection` names. The longest come first, unless it has another order.
pub fn select<'a>(processes: &'a [Process], selection: Selection) -> Vec<&'a Process> {
    let mut chosen = Vec::from_iter(
        processes
            .iter()
            .filter(|process| process.name().contains(selection.name)),
    );
    match selection.order {
        Some(Order::Name) => chosen.sort_by_key(|process| process.name()),
        Some(Order::Cpu) => chosen.sort_by_key(|process| Reverse(process.cpu)),
        _ => chosen.sort_by_key(|process| Reverse(process.elapsed)),
    }
    chosen.truncate(selection.limit());
    chosen
}

/// How the elapsed times of some processes are spread.
#[derive(Clone, Copy)]
pub struct Spread<'a> {
    pub shortest: Duration,
    pub mean: Duration,
    pub longest: Duration,
    pub longest_file: &'a str,
}

impl<'a> Spread<'a> {
    /// `None` if there are no processes, or if any of them has no elapsed time.
    fn of(processes: &[&'a Process]) -> Option<Self> {
        let times: Vec<Duration> = processes
            .iter()
            .map(|process| process.elapsed)
            .collect::<Option<_>>()?;
        let longest = processes.iter().max_by_key(|process| process.elapsed)?;
        Some(Self {
            shortest: *times.iter().min()?,
            mean: times.iter().sum::<Duration>().div_f64(times.len() as f64),
            longest: longest.elapsed?,
            longest_file: &longest.file,
        })
    }
}

pub struct RoleRow<'a> {
    pub role: &'a str,
    pub count: usize,
    pub cpu: Option<Duration>,
    pub elapsed: Option<Spread<'a>>,
}

pub fn by_role(processes: &[Process]) -> Vec<RoleRow<'_>> {
    let mut roles: BTreeMap<&str, Vec<&Process>> = BTreeMap::new();
    for process in processes {
        roles.entry(&process.role).or_default().push(process);
    }
    let rows = roles.into_iter().map(|(role, all)| RoleRow {
        role,
        count: all.len(),
        cpu: all.iter().map(|process| process.cpu).sum(),
        elapsed: Spread::of(&all),
    });
    rows.collect()
}

/// How evenly one link's work was divided. The link cannot end before its longest partition does.
pub struct LinkBalance<'a> {
    /// The name of the link's output.
    pub output: &'a str,
    pub partitions: usize,
    pub longest: Duration,
    /// The time of the longest partition, as a multiple of the mean.
    pub ratio: f64,
}

/// The balance of each link. The one with the longest partition comes first.
pub fn link_balances(processes: &[Process]) -> Vec<LinkBalance<'_>> {
    let mut links: BTreeMap<_, Vec<&Process>> = BTreeMap::new();
    for process in processes.iter().filter(|process| process.role == PARTITION) {
        // GCC names a partition of `app` like `app.ltrans3.ltrans`.
        let output = process.file.split(".ltrans").next().unwrap_or_default();
        links
            .entry((output, &process.link))
            .or_default()
            .push(process);
    }
    let mut balances = Vec::new();
    for ((output, _), partitions) in links {
        if let Some(Spread { mean, longest, .. }) = Spread::of(&partitions)
            && !mean.is_zero()
        {
            balances.push(LinkBalance {
                output,
                partitions: partitions.len(),
                longest,
                ratio: longest.div_duration_f64(mean),
            });
        }
    }
    balances.sort_by_key(|link| Reverse(link.longest));
    balances
}
