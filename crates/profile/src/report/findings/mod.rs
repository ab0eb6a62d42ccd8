//! The few things in a profile that most deserve attention, in plain words.
//!
//! Each rule looks for one kind of trouble, and says how much time it cost. A rule stays silent unless
//! that time is both noticeable in itself and a real share of the work, so a healthy program gets none.
//! Idle time is neither trouble nor work.

mod futures;
mod machine;
mod pool;
mod tails;
mod waiting;

pub(super) use {pool::pool_table, tails::tail_table};

use crate::Profile;
use crate::raw::sort_by_key;
use std::cmp::Reverse;
use std::time::Duration;
use timevar_document::{Block, Entry, Link};

const MAX_FINDINGS: usize = 3;
/// Less time than this is never worth a finding.
const NOTICEABLE: Duration = Duration::from_millis(10);

/// Findings are ordered by this first, because their costs do not compare: a second of a pool's run is
/// worth more than a second of one request among many.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Urgency {
    /// Something may never end.
    Hang,
    /// The whole run would end sooner without it.
    Run,
    /// Some of the work was held up, for a reason that a program can mend.
    Fault,
    /// The work waited, which may be in its nature or the machine's doing.
    Waiting,
    /// It follows from some other trouble.
    Effect,
}

struct Finding {
    urgency: Urgency,
    cost: Duration,
    text: String,
    /// The phase that it is about. Only the first finding about a phase, or about none, is shown.
    phase: Option<String>,
    /// Where its evidence is, if that is not with the phase.
    link: Option<Link>,
}

impl Finding {
    fn new(urgency: Urgency, phase: Option<&str>, cost: Duration, text: String) -> Self {
        Self {
            urgency,
            cost,
            text,
            phase: phase.map(String::from),
            link: None,
        }
    }

    /// A phase's figures are those of calls that ended, and so say nothing of one that has not.
    fn about_unfinished(self, phase: &str) -> Self {
        let link = Some(Link::to("unfinished", &[]).part(phase));
        Self { link, ..self }
    }

    /// The same, with another sentence if there is one.
    fn and(mut self, sentence: impl Into<Option<String>>) -> Self {
        self.text.extend(sentence.into().map(|it| format!(" {it}")));
        self
    }
}

/// The list of findings with the most pressing first, if there are any.
pub fn findings(profile: &Profile) -> Option<Block> {
    let busy_outside = (profile.unattributed().self_time.wall)
        .saturating_sub(profile.idleness().unattributed.idle_ns);
    let work = profile
        .busy_time()
        .saturating_sub(Duration::from_nanos(busy_outside));
    let least = NOTICEABLE.max(work / 20);
    let of_phases = profile.phases().iter().flat_map(|phase| {
        [
            waiting::delay(profile, phase),
            machine::page_faults(phase),
            futures::long_polls(profile, phase),
        ]
    });
    let outside = waiting::delay(profile, profile.unattributed())
        .filter(|it| it.cost >= profile.busy_time() / 20);
    let costly = of_phases
        .flatten()
        .chain(outside)
        .chain(futures::suspensions(profile));
    let mut all = Vec::from_iter(costly.filter(|it| it.cost >= least));
    all.extend(pool::losses(profile));
    all.extend(profile.units().iter().filter_map(waiting::queue));
    all.extend(tails::slow_tails(profile, NOTICEABLE.max(work / 100)));
    let of_the_whole = [
        waiting::stuck(profile),
        machine::preempted(profile),
        futures::late_polls(profile),
    ];
    all.extend(of_the_whole.into_iter().flatten());
    sort_by_key(&mut all, |it| (it.urgency, Reverse(it.cost)));
    let mut shown = Vec::<Finding>::new();
    for finding in all {
        if shown.len() < MAX_FINDINGS && shown.iter().all(|it| it.phase != finding.phase) {
            shown.push(finding);
        }
    }
    let is_phase = |name: &&str| profile.find_phase(name).is_some();
    let entries = Vec::from_iter(shown.into_iter().map(|finding| Entry {
        link: (finding.link).or(finding.phase.as_deref().filter(is_phase).map(Link::named)),
        sentences: vec![finding.text],
    }));
    (!entries.is_empty()).then(|| Block::List("Findings:".into(), entries))
}
