//! Tells idleness from delay. A thread is idle while it waits for work, for a timer or for its workers. It
//! is delayed while it waits in the middle of a piece of work.
//!
//! Invariant: waiting counts as delay only on evidence. Where the profile cannot tell, it counts as idle.

use crate::crew::Crew;
use crate::{Profile, Run, Stats, UnitRecord, Wait};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

/// Falling asleep and waking up take less CPU time than this, even with cold caches and some spinning.
const CPU_OF_A_WAKE_NS: u64 = 100_000;
/// A phase that is no unit has to be called this often to pass for one.
const CALLS_OF_A_REQUEST: u64 = 10;

/// How the self time of a call path or a phase divides. What is neither idle nor delay is work.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Verdict {
    pub idle_ns: u64,
    pub delay_ns: u64,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct PhaseVerdict {
    pub own: Verdict,
    /// The unit or other piece of work that its delay held up, if that is another phase.
    pub within: Option<Arc<str>>,
    /// The part of its total time that is known to be no work: it was declared idle, or spent waiting
    /// for workers or for a lock.
    pub no_work_ns: u64,
    is_declared_idle: bool,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Idleness {
    /// In the order of the summary's paths.
    pub paths: Vec<Verdict>,
    pub unattributed: Verdict,
    pub phases: HashMap<Arc<str>, PhaseVerdict>,
}

/// What a phase was seen to wait for, each as a part of its blocked time.
#[derive(Clone, Copy, Default)]
struct Seen {
    lock: f64,
    disk: f64,
    /// A socket or a pipe, which may bring either work or an answer.
    peer: f64,
    thread: f64,
    /// A condition, a channel or the like.
    news: f64,
    timer: f64,
}

impl Seen {
    fn by_phase<'a>(waits: &'a [Wait], phases: &HashMap<&str, &Stats>) -> HashMap<&'a str, Self> {
        let (mut all, mut held_by_others) = (HashMap::<_, Self>::new(), HashSet::new());
        for wait in waits {
            let blocked = phases.get(&*wait.phase).map_or(0, |it| blocked_ns(it));
            let seen = all.entry(&*wait.phase).or_default();
            *match &*wait.kind {
                Wait::LOCK => &mut seen.lock,
                "file" | "page fault" => &mut seen.disk,
                "socket" | "pipe" => &mut seen.peer,
                "thread" => &mut seen.thread,
                "sleep" => &mut seen.timer,
                _ => &mut seen.news,
            } += wait.ns as f64 / blocked.max(1) as f64;
            if !wait.holder_phase.is_empty() && wait.holder_phase != wait.phase {
                held_by_others.insert(&*wait.phase);
            }
        }
        // Workers often queue on a lock while the one that holds it waits for the next job.
        for (phase, seen) in &mut all {
            let is_queue = seen.news + seen.peer > seen.lock / 100.0
                && !held_by_others.contains(phase)
                && phases.get(phase).is_some_and(|it| !computes(it));
            if is_queue {
                seen.news += std::mem::take(&mut seen.lock);
            }
        }
        all
    }
}

/// All waiting that is not known to have been for a core.
fn blocked_ns(row: &Stats) -> u64 {
    (row.self_time.waiting_ns()).saturating_sub(row.sums.preempted_ns)
}

/// Whether its own code does more than wait.
fn computes(row: &Stats) -> bool {
    let cpu = row.self_time.cpu.unwrap_or(row.self_time.wall);
    let blocked = blocked_ns(row);
    cpu >= blocked || (cpu >= blocked / 9 && cpu / row.count().max(1) >= CPU_OF_A_WAKE_NS)
}

/// What a call path takes over from those around it.
#[derive(Clone, Copy, Default)]
struct Setting<'a> {
    is_declared_idle: bool,
    is_helped: bool,
    /// The outermost piece of work that it is in.
    request: Option<&'a Stats>,
}

struct Judge<'a> {
    phases: HashMap<&'a str, &'a Stats>,
    declared_idle: HashSet<&'a str>,
    units: HashSet<&'a str>,
    futures: HashSet<&'a str>,
    seen: HashMap<&'a str, Seen>,
    all_cpu_ns: u64,
}

impl<'a> Judge<'a> {
    fn of(profile: &'a Profile) -> Self {
        let rows = profile.phases().iter().chain([profile.unattributed()]);
        let phases = HashMap::from_iter(rows.map(|it| (it.name(), it)));
        let records = profile.runs().iter().flat_map(|run| run.phases.values());
        let polled = profile.phases().iter().filter(|it| it.polls().is_some());
        let pending = profile.runs().iter().flat_map(Run::pending_futures);
        let kinds = profile.units().iter().map(|it| it.whole().name());
        let kept = profile.runs().iter().flat_map(Run::slowest_units);
        Self {
            declared_idle: records.filter(|it| it.idle).map(|it| &*it.name).collect(),
            units: kinds.chain(kept.map(UnitRecord::kind)).collect(),
            futures: polled
                .map(Stats::name)
                .chain(pending.map(|it| it.0))
                .collect(),
            seen: Seen::by_phase(profile.all_waits(), &phases),
            all_cpu_ns: profile.total_time().cpu.unwrap_or(0),
            phases,
        }
    }

    /// Whether the path may be that of a thread that waits for workers which never named it as their parent.
    fn may_be_joining(&self, path: &Stats, crew: &Crew) -> bool {
        let of_others = self
            .all_cpu_ns
            .saturating_sub(crew.lifetime_ns.saturating_sub(crew.waiting_ns));
        crew.threads == 1 && of_others >= blocked_ns(path) / 2
    }

    /// `children` is how many paths lie directly within it.
    fn is_request(&self, path: &Stats, crew: &Crew, children: usize, outer: Setting) -> bool {
        let total = path.total_time;
        // A loop's body holds its wait for work too, which leaves its threads nowhere else to rest.
        let rests_elsewhere =
            crew.waiting_ns.saturating_sub(total.waiting_ns()) > crew.lifetime_ns / 20;
        let works = children > 1 || (children == 1 && total.cpu > Some(total.wall / 50));
        self.units.contains(path.name())
            || self.futures.contains(path.name())
            || (path.count() >= CALLS_OF_A_REQUEST
                && !crew.runs_units
                && works
                && (rests_elsewhere || outer.is_helped))
    }

    /// Also gives the part of the self time that is known to be no work.
    fn verdict(&self, path: &Stats, crew: &Crew, setting: Setting) -> (Verdict, u64) {
        let (wall, blocked) = (path.self_time.wall, blocked_ns(path));
        if setting.is_declared_idle {
            return (
                Verdict {
                    idle_ns: wall,
                    delay_ns: 0,
                },
                wall,
            );
        }
        let seen = self.seen.get(path.name()).copied().unwrap_or_default();
        let part = |share: f64| (blocked as f64 * share.clamp(0.0, 1.0)) as u64;
        let only_waits = !computes(path);
        let is_join = self.is_helped(path, crew)
            || (setting.is_helped
                && crew.helpers_ns == 0
                && only_waits
                && setting.request.is_none());
        let joined = part(seen.thread).max(if is_join { crew.own_waiting_ns } else { 0 });
        let certain = part(seen.lock + seen.disk);
        let is_lifelong =
            path.count() <= crew.threads && path.total_time.wall >= crew.lifetime_ns / 10 * 9;
        let delay = match setting.request {
            Some(request)
                if request.count() <= 2
                    && !self.futures.contains(request.name())
                    && self.may_be_joining(path, crew) =>
            {
                certain
            }
            Some(_) => blocked.saturating_sub(joined),
            None if crew.declares_idle
                && !crew.runs_units
                && path.count() >= CALLS_OF_A_REQUEST =>
            {
                blocked.saturating_sub(joined)
            }
            None if only_waits
                || is_lifelong
                || crew.runs_units
                || self.may_be_joining(path, crew) =>
            {
                certain
            }
            None => part(1.0 - seen.news - seen.timer).saturating_sub(joined),
        };
        let delay_ns = delay.max(certain);
        // Its wait for a core after each wake is no more of a loss than the sleep before it.
        let waiting = if only_waits && delay_ns < blocked / 2 {
            path.self_time.waiting_ns()
        } else {
            blocked
        };
        let idle_ns = waiting.saturating_sub(delay_ns);
        let no_work = joined.saturating_add(part(seen.lock)).min(wall);
        (Verdict { idle_ns, delay_ns }, no_work)
    }

    /// A future that moves between threads has time without calls too.
    fn is_helped(&self, path: &Stats, crew: &Crew) -> bool {
        crew.is_helped && path.count() > 0 && !self.futures.contains(path.name())
    }
}

/// For each path of a flattened tree, how many lie directly within it.
fn numbers_of_children(paths: &[Stats]) -> Vec<usize> {
    let (mut numbers, mut open) = (vec![0; paths.len()], Vec::<usize>::new());
    for (index, path) in paths.iter().enumerate() {
        open.truncate(path.depth);
        if let Some(&parent) = open.last() {
            numbers[parent] += 1;
        }
        open.push(index);
    }
    numbers
}

impl Idleness {
    pub fn is_declared_idle(&self, phase: &str) -> bool {
        self.phases.get(phase).is_some_and(|it| it.is_declared_idle)
    }

    pub fn of(profile: &Profile) -> Self {
        let (judge, summary) = (Judge::of(profile), profile.summary());
        let (mut all, mut open) = (Self::default(), Vec::<(&Stats, Setting)>::new());
        let rows = summary.paths.iter().zip(&summary.crews);
        for ((path, crew), children) in rows.zip(numbers_of_children(&summary.paths)) {
            open.truncate(path.depth);
            let outer = open.last().map(|it| it.1).unwrap_or_default();
            let setting = Setting {
                is_declared_idle: outer.is_declared_idle
                    || judge.declared_idle.contains(path.name()),
                is_helped: outer.is_helped || judge.is_helped(path, crew),
                request: outer.request.or(judge
                    .is_request(path, crew, children, outer)
                    .then_some(path)),
            };
            open.push((path, setting));
            let (verdict, no_work) = judge.verdict(path, crew, setting);
            all.paths.push(verdict);
            let phase = all.phases.entry(path.name.clone()).or_default();
            if verdict.delay_ns > phase.own.delay_ns {
                let request = setting.request.filter(|it| it.name != path.name);
                phase.within = request.map(|it| it.name.clone());
            }
            phase.own.idle_ns = phase.own.idle_ns.saturating_add(verdict.idle_ns);
            phase.own.delay_ns = phase.own.delay_ns.saturating_add(verdict.delay_ns);
            if no_work > 0 {
                for name in HashSet::<_>::from_iter(open.iter().map(|it| &it.0.name)) {
                    let sum = &mut all.phases.entry(name.clone()).or_default().no_work_ns;
                    *sum = sum.saturating_add(no_work);
                }
            }
        }
        for name in judge
            .declared_idle
            .iter()
            .filter_map(|it| judge.phases.get(it))
        {
            all.phases
                .entry(name.name.clone())
                .or_default()
                .is_declared_idle = true;
        }
        let outside = Crew {
            runs_units: true,
            ..Crew::default()
        };
        all.unattributed = judge.verdict(&summary.root, &outside, Setting::default()).0;
        all
    }
}

impl Profile {
    /// The part of a phase's self time in which its threads had nothing to do: they waited for work, for a
    /// timer or for their workers. Waiting within a unit is not idle, unless the program has said so.
    pub fn idle_time(&self, phase: &str) -> Duration {
        let verdict = self.idleness().phases.get(phase);
        Duration::from_nanos(verdict.map_or(0, |it| it.own.idle_ns))
    }

    /// Whether the program has called the phase idle, or most of its self time is [idle](Self::idle_time).
    pub fn is_idle(&self, phase: &str) -> bool {
        let verdict = self.idleness().phases.get(phase);
        let stats = self.find_phase(phase);
        verdict.zip(stats).is_some_and(|(verdict, stats)| {
            verdict.is_declared_idle || verdict.own.idle_ns > stats.self_time.wall / 2
        })
    }

    /// The time of all threads, without that in which they were [idle](Self::idle_time).
    pub fn busy_time(&self) -> Duration {
        let all = self.idleness();
        let idle = all
            .paths
            .iter()
            .chain([&all.unattributed])
            .map(|it| it.idle_ns);
        Duration::from_nanos(idle.fold(self.total_time().wall, u64::saturating_sub))
    }

    /// How many threads worked in a phase at once, on average, while any was in it. It is at least 1.
    ///
    /// For a phase that keeps a core busy at least half of that time, a thread works while it runs.
    /// Otherwise the waiting is the work, as in a download, unless it is for workers or for a lock.
    /// Where the [elapsed time](Stats::elapsed) has two bounds, this is the lower figure. An idle phase has
    /// none, unless the program hardly computed at all.
    pub fn parallelism(&self, phase: &Stats) -> Option<f64> {
        let (_, elapsed) = phase.elapsed_ns.filter(|&(least, _)| least > 0)?;
        let verdict = self.idleness().phases.get(phase.name());
        let (idle, no_work) = verdict.map_or((0, 0), |it| (it.own.idle_ns, it.no_work_ns));
        if idle > phase.total_time.wall / 10 * 9 && self.total_time().cpu > Some(elapsed / 10) {
            return None;
        }
        let (total, cpu) = (phase.total_time.wall, phase.total_time.cpu);
        let worked = cpu
            .filter(|&cpu| cpu >= elapsed / 2)
            .unwrap_or(total.saturating_sub(no_work));
        Some((worked as f64 / elapsed as f64).max(1.0))
    }
}
