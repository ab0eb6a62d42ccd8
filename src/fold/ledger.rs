//! One thread's totals, and the profile rows that are published from them. Only the collector uses
//! a ledger.
//!
//! Totals are kept in counter ticks. Each snapshot converts only the ticks that were added since the
//! last one, so a better estimate of the tick rate never makes a published row smaller. If a row
//! turns out to have been too large, the excess is taken from later additions to it.

use super::busy::BusyPeriod;
use super::estimates::Estimates;
use super::open_frames::{OpenFrame, OpenFrames};
use super::run_totals::RunTotals;
use super::scale::Scale;
use super::tally::{NodeSums, Tally};
use crate::event::{Kind, Quantity};
use crate::os::KernelTicks;
use crate::phase::PhaseId;
use crate::time::{Nanos, Ticks};
use crate::tree::{CallTree, Edge, Node, NodeLimits, Purpose, over_limit_path};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use timevar_profile::Values;
use timevar_profile::metric::{Metric, Metrics, Unit};
use timevar_profile::raw::sort_by_key;
use timevar_profile::raw::{Coverage, Overlap, Row, Stretch, Sums, Under, widest};

/// What a ledger needs to know of the thread whose events it is given.
pub(crate) trait TreeSource {
    fn edge(&self, node: Node) -> Edge;

    /// Whether the thread has opened a phase somewhere else in the tree than under its caller. Only
    /// then can two calls that both count towards one phase's elapsed time overlap on one thread.
    fn has_reparented_calls(&self) -> bool;

    /// Each hot path that has had more untimed calls than are `known`, and how many more.
    fn untimed_calls_since(&self, known: &dyn Fn(Node) -> u64) -> Vec<(Node, u64)>;
}

#[derive(Clone, Copy, Default)]
struct Amounts {
    calls: u64,
    self_time: Ticks,
    wait: Ticks,
    blocked: Ticks,
    preempted: Ticks,
    estimated: Ticks,
    kernel_ticks: KernelTicks,
}

impl Amounts {
    fn add(&mut self, other: Self) {
        self.calls = self.calls.wrapping_add(other.calls);
        self.self_time += other.self_time;
        self.wait += other.wait;
        self.blocked += other.blocked;
        self.preempted += other.preempted;
        self.estimated += other.estimated;
        self.kernel_ticks = self.kernel_ticks.plus(other.kernel_ticks);
    }
}

/// A part of what a node has yet to publish. It is negative if the node's row has too much of it.
#[derive(Clone, Copy)]
enum Balance {
    Time,
    Waiting,
    Cpu,
}

impl Balance {
    fn of(self, amounts: Amounts) -> Ticks {
        match self {
            Self::Time => amounts.self_time,
            Self::Waiting => amounts.wait,
            Self::Cpu => amounts.self_time - amounts.wait,
        }
    }
}

struct NodeTotals {
    edge: Edge,
    /// It is a call path, whose time is a part of its parent's, and not a row of another section.
    is_path: bool,
    /// No phase around it is the same one, so its calls count towards that phase's elapsed time.
    is_outermost: bool,
    /// What finished calls have added. The times leave out what has been published.
    finished: Amounts,
    /// What the calls that were open at the last snapshot had added by then.
    open: Amounts,
    /// It is in `Ledger::changed`.
    is_changed: bool,
}

#[derive(Default)]
pub(crate) struct Ledger {
    /// By node, as are `rows`.
    nodes: Vec<NodeTotals>,
    rows: Vec<Arc<Row>>,
    /// The nodes whose rows are out of date.
    changed: Vec<Node>,
    /// The nodes that were open at the last snapshot, from the root up.
    open: Vec<Node>,
    /// When the thread was in each phase, as far as the run's totals have not been told.
    coverage: HashMap<PhaseId, Coverage>,
    /// The phases of its call paths.
    phases: BTreeSet<PhaseId>,
    kernel_ticks: KernelTicks,
    estimates: Estimates,
    /// These two are only for a ledger that others are merged into.
    nodes_by_edge: HashMap<u64, Node>,
    limits: NodeLimits,
}

impl Ledger {
    pub fn rows(&self) -> &[Arc<Row>] {
        &self.rows
    }

    /// Adds the nodes that the ledger lacks, up to `node`.
    fn add_nodes_up_to(&mut self, node: Node, tree: &dyn TreeSource, run: &mut RunTotals) {
        while self.nodes.len() <= node.index() {
            let edge = tree.edge(Node(self.nodes.len() as u32));
            run.phase(edge.phase);
            let added = self.add_node(edge);
            let is_call = added != Node::ROOT && self.nodes[added.index()].is_path;
            if is_call && self.phases.insert(edge.phase) {
                run.occupancies.add_thread(edge.phase);
            }
        }
    }

    fn add_node(&mut self, edge: Edge) -> Node {
        let parent_of = |edge: &Edge| self.nodes.get(edge.parent.index());
        let is_path = parent_of(&edge).map_or(edge.parent == Node::THREAD, |it| it.is_path);
        let is_outermost = is_path
            && std::iter::successors(parent_of(&edge), |outer| parent_of(&outer.edge))
                .all(|outer| outer.edge.phase != edge.phase);
        self.nodes.push(NodeTotals {
            edge,
            is_path,
            is_outermost,
            finished: Amounts::default(),
            open: Amounts::default(),
            is_changed: false,
        });
        let section = edge.parent.section();
        let under = section.map_or(Under::Row(edge.parent.0), Under::Section);
        self.rows
            .push(Arc::new(Row::new(under, edge.phase.0.into())));
        Node(self.rows.len() as u32 - 1)
    }

    fn change(&mut self, node: Node) -> &mut NodeTotals {
        let totals = &mut self.nodes[node.index()];
        if !std::mem::replace(&mut totals.is_changed, true) {
            self.changed.push(node);
        }
        totals
    }

    /// Empties `tally` into the totals.
    pub fn absorb(
        &mut self,
        tally: &mut Tally,
        tree: &dyn TreeSource,
        scale: Scale,
        run: &mut RunTotals,
    ) {
        let periods = tally.drain(1.0 / scale.recent.ticks_per_ns, |sums| {
            self.add_nodes_up_to(sums.node, tree, run);
            self.add_times(&sums, run);
            self.add_to_row(&sums, scale, run);
        });
        let overlap = if tree.has_reparented_calls() {
            Overlap::Possible
        } else {
            Overlap::Never
        };
        let stretches = self.stretches_of(&periods, scale);
        self.add_coverage(&stretches, overlap);
        for (phase, stretches) in by_phase(&stretches) {
            run.occupancies.add(phase, stretches);
        }
        tally.units.drain(scale, run);
        run.lost_events += tally.take_lost_events();
    }

    fn add_times(&mut self, sums: &NodeSums, run: &mut RunTotals) {
        let added = &sums.quantities;
        let kernel_ticks = KernelTicks {
            user: Nanos(added.get(Quantity::UserKernelTicks)),
            system: Nanos(added.get(Quantity::SystemKernelTicks)),
        };
        let (calls, time) = (
            added.get(Quantity::SampledCalls),
            added.ticks(Quantity::SampledTime),
        );
        self.estimates.add_samples(sums.node, calls, time);
        if sums.node == Node::ROOT {
            run.evidence.looks += added.get(Quantity::Looks);
            run.evidence.watched += added.ticks(Quantity::LookedTime);
        } else {
            (self.estimates).add_looks(sums.node, added.ticks(Quantity::LookedTime));
        }
        let totals = self.change(sums.node);
        totals.finished.add(Amounts {
            calls: sums.lengths.calls.wrapping_add(added.get(Quantity::Calls)),
            self_time: sums.ticks + added.ticks(Quantity::SelfTime),
            wait: added.ticks(Quantity::Wait),
            blocked: added.ticks(Quantity::Blocked),
            preempted: added.ticks(Quantity::Preempted),
            estimated: added.ticks(Quantity::Estimated),
            kernel_ticks,
        });
        let Edge { parent, phase } = totals.edge;
        if totals.is_path {
            if !parent.is_section() {
                self.change(parent).finished.self_time -= sums.ticks;
            }
            self.kernel_ticks = self.kernel_ticks.plus(kernel_ticks);
            run.add_kernel_ticks(phase, kernel_ticks);
        }
    }

    /// Adds what never needs a correction straight to the published row.
    fn add_to_row(&mut self, sums: &NodeSums, scale: Scale, run: &mut RunTotals) {
        let row = Arc::make_mut(&mut self.rows[sums.node.index()]);
        for metric in Metric::ALL {
            let amount = sums.quantities.get(Quantity::Metric(metric));
            let amount = match metric.unit() {
                Unit::Time => scale.length(Ticks::from_bits(amount)).0,
                Unit::Count | Unit::Bytes => amount,
            };
            row.sums.metrics[metric] = row.sums.metrics[metric].saturating_add(amount);
        }
        let values = sums.values;
        let values = (values.count > 0).then(|| Values {
            count: values.count,
            sum: values.sum,
            extremes: Some((values.least, values.greatest)),
            last: (scale.unix_time(values.last_time).0, values.last),
        });
        row.values = Values::merged(row.values, values);
        if let Some((shortest, longest)) = sums.lengths.extremes {
            let (shortest, longest) = (scale.length(shortest), scale.length(longest));
            let phase = self.nodes[sums.node.index()].edge.phase;
            run.triggers.check_finished(phase, longest.to_duration());
            row.extremes_ns = widest(row.extremes_ns, Some((shortest.0, longest.0)));
            let buckets = (sums.lengths.first_bucket..).zip(sums.lengths.buckets.iter().copied());
            (row.histogram).add_in_order(buckets.filter(|(_, count)| *count > 0));
        }
    }

    /// The phases whose elapsed time a call of `node` counts towards. That is at most its own, except
    /// past the depth limit, where only the phase on top is timed and stands in for those around it.
    fn phases_covered_by(&self, node: Node) -> impl Iterator<Item = PhaseId> {
        let over_limit = over_limit_path(|node| self.edge(node), node);
        std::iter::successors(Some(node), |&node| Some(self.edge(node).parent))
            .take(over_limit.map_or(1, |path| path.len))
            .filter(|&node| node != Node::ROOT && self.nodes[node.index()].is_outermost)
            .map(|node| self.edge(node).phase)
    }

    /// They are in the order of their phases.
    fn stretches_of(&self, periods: &[BusyPeriod], scale: Scale) -> Vec<(PhaseId, Stretch)> {
        let mut stretches = Vec::with_capacity(periods.len());
        for period in periods {
            let most = scale.length(period.ticks.min(period.end - period.start));
            let least = scale.length(period.ticks - period.overlap);
            // The two ends and the lengths are converted at slightly different rates.
            let start = scale.offset(period.start);
            let end = scale.offset(period.end).max(start + most);
            let stretch = Stretch::from([start.0, end.0, least.0, most.0]);
            stretches.extend(self.phases_covered_by(period.node).map(|it| (it, stretch)));
        }
        sort_by_key(&mut stretches, |(phase, _)| *phase);
        stretches
    }

    fn add_coverage(&mut self, stretches: &[(PhaseId, Stretch)], overlap: Overlap) {
        for (phase, stretches) in by_phase(stretches) {
            let coverage = self.coverage.entry(phase).or_default();
            coverage.extend(stretches, overlap);
        }
    }

    /// Counts these frames up to their instant, in place of those from the last snapshot.
    pub fn set_open(
        &mut self,
        open: &OpenFrames,
        tree: &dyn TreeSource,
        scale: Scale,
        run: &mut RunTotals,
    ) {
        for node in std::mem::take(&mut self.open) {
            self.change(node).open = Amounts::default();
        }
        let mut periods = Vec::new();
        for &OpenFrame { tag, start } in &open.frames {
            let (node, ticks) = (tag.node(), open.now.since(start));
            self.add_nodes_up_to(node, tree, run);
            self.change(node).open.add(Amounts {
                calls: (tag.kind() == Kind::Call).into(),
                self_time: ticks,
                ..Amounts::default()
            });
            if let Some(&below) = self.open.last() {
                self.change(below).open.self_time -= ticks;
            }
            self.open.push(node);
            if tag.kind() != Kind::Laps {
                periods.push(BusyPeriod {
                    node,
                    start,
                    end: start + ticks,
                    ticks,
                    overlap: Ticks::ZERO,
                });
            }
        }
        if let Some(&top) = self.open.last() {
            self.change(top).open.add(Amounts {
                wait: open.wait,
                blocked: open.causes().blocked,
                preempted: open.causes().preempted,
                kernel_ticks: open.kernel_ticks,
                ..Amounts::default()
            });
        }
        self.add_coverage(&self.stretches_of(&periods, scale), Overlap::Possible);
    }

    /// Counts the thread's untimed calls, and moves their time to them from their callers' self time.
    /// It comes after `set_open`, since an open caller has time to give as well.
    pub fn add_untimed_calls(&mut self, tree: &dyn TreeSource, scale: Scale, run: &mut RunTotals) {
        for (node, calls) in tree.untimed_calls_since(&|node| self.estimates.calls(node)) {
            self.add_nodes_up_to(node, tree, run);
            self.estimates.add_calls(node, calls);
            self.add_metric(node, Metric::Untimed, calls);
            let finished = &mut self.change(node).finished;
            finished.calls = finished.calls.wrapping_add(calls);
        }
        for family in self.hot_families() {
            for balance in [Balance::Time, Balance::Waiting, Balance::Cpu] {
                self.cover_shortfalls(&family, balance);
            }
        }
        let edge = |node: Node| self.nodes[node.index()].edge;
        let growth = self.estimates.take_growth(edge, &mut run.evidence);
        let with_parent = |(node, time)| (edge(node).parent, node, time);
        let mut growth = Vec::from_iter(growth.into_iter().map(with_parent));
        // A parent has a lower number than its children, so a hot one gets its time before it gives.
        sort_by_key(&mut growth, |it| *it);
        for children in growth.chunk_by(|a, b| a.0 == b.0) {
            let parent = children[0].0;
            let callers = self.unpublished(parent);
            // Untimed calls do not wait, and cannot have taken more time than their caller had.
            let available = (callers.self_time - callers.wait.max(Ticks::ZERO)).max(Ticks::ZERO);
            let wanted: Ticks = children.iter().map(|child| child.2).sum();
            let share = (available.as_f64() / wanted.as_f64()).min(1.0);
            for &(_, node, time) in children {
                // Whole nanoseconds, so that rounding the two rows cannot change their sum.
                let ns = Nanos((time.as_f64() * share / scale.recent.ticks_per_ns) as u64);
                let time = scale.recent.ticks(ns);
                for (node, change) in [(parent, -time), (node, time)] {
                    self.change(node).finished.self_time += change;
                    self.add_metric(node, Metric::Sampled, ns.0);
                }
            }
        }
    }

    /// Each timed caller of hot paths, followed by those paths.
    fn hot_families(&self) -> impl Iterator<Item = Vec<Node>> + use<> {
        let mut families = BTreeMap::new();
        for node in self.estimates.nodes() {
            if let Some(caller) = self.callers_up_to_timed(node).last() {
                families
                    .entry(caller)
                    .or_insert_with(|| vec![caller])
                    .push(node);
            }
        }
        families.into_values()
    }

    /// The callers of a hot path, innermost first, up to and with the first that is not hot.
    fn callers_up_to_timed(&self, node: Node) -> impl Iterator<Item = Node> {
        let caller = |&node: &Node| self.estimates.has(node).then(|| self.edge(node).parent);
        std::iter::successors(caller(&node), caller)
    }

    /// Keeps a family's sum true where one of its rows has been given too much.
    ///
    /// A snapshot has to guess which untimed call a stalled thread is in, and since when, and the thread
    /// may later record the stall otherwise. A stall is also given all the waiting since the thread last
    /// read its clocks, of which some may belong to its caller. A published row cannot shrink, so what
    /// it has too much of is withheld from the others. Without that it would count twice.
    fn cover_shortfalls(&mut self, family: &[Node], balance: Balance) {
        let of = |ledger: &Self, node| balance.of(ledger.unpublished(node));
        let shortfalls = Vec::from_iter(
            family
                .iter()
                .copied()
                .filter(|&node| of(self, node) < Ticks::ZERO),
        );
        if shortfalls.is_empty() {
            return;
        }
        let mut largest_first = family.to_vec();
        sort_by_key(&mut largest_first, |&node| Reverse(of(self, node)));
        for short in shortfalls {
            let callers = Vec::from_iter(self.callers_up_to_timed(short));
            for &giver in callers.iter().chain(&largest_first) {
                let amount = (-of(self, short)).min(of(self, giver));
                match balance {
                    _ if amount <= Ticks::ZERO => {}
                    Balance::Time => {
                        self.change(giver).finished.self_time -= amount;
                        self.change(short).finished.self_time += amount;
                    }
                    Balance::Waiting => self.move_waiting(giver, short, amount),
                    Balance::Cpu => self.move_waiting(short, giver, amount),
                }
            }
        }
    }

    fn move_waiting(&mut self, from: Node, to: Node, wait: Ticks) {
        let own = self.unpublished(from);
        let preempted = wait.clamped_to(own.preempted);
        let blocked = (wait - preempted).clamped_to(own.blocked);
        for (node, sign) in [(from, -1), (to, 1)] {
            let finished = &mut self.change(node).finished;
            finished.wait += Ticks(sign * wait.0);
            finished.preempted += Ticks(sign * preempted.0);
            finished.blocked += Ticks(sign * blocked.0);
        }
    }

    fn unpublished(&self, node: Node) -> Amounts {
        let NodeTotals {
            mut finished, open, ..
        } = self.nodes[node.index()];
        finished.add(open);
        finished
    }

    fn add_metric(&mut self, node: Node, metric: Metric, amount: u64) {
        let row = Arc::make_mut(&mut self.rows[node.index()]);
        row.sums.metrics.add(&Metrics::of(metric, amount));
    }

    /// Brings the rows, and the phases' elapsed times in the run's totals, up to date.
    pub fn publish(&mut self, scale: Scale, run: &mut RunTotals) {
        self.publish_coverage(run);
        let unplaced = self.nodes.first().map(|root| root.finished.kernel_ticks);
        for node in self.changed.drain(..) {
            let totals = &mut self.nodes[node.index()];
            totals.is_changed = false;
            let mut all = totals.finished;
            // An open lap has no name yet, so it is published only once it has ended.
            if totals.edge.phase != PhaseId::LAPS {
                all.add(totals.open);
            }
            let self_time = all.self_time.max(Ticks::ZERO);
            let wait = all.wait.clamped_to(self_time);
            let estimated = all.estimated.clamped_to(self_time);
            totals.finished.self_time -= self_time;
            totals.finished.wait -= wait;
            totals.finished.estimated -= estimated;

            let ns = |ticks| scale.length(ticks).0;
            let mut sums = self.rows[node.index()].sums;
            // New CPU time is split so as to bring the whole row closest to its kernel ticks' share.
            let cpu_ns = ns(self_time) - ns(wait);
            let all_cpu = Nanos(sums.user_ns + sums.sys_ns + cpu_ns);
            let share = match run.has_timed_kernel_ticks() {
                true => run.system_share(all.kernel_ticks, totals.edge.phase, self.kernel_ticks),
                false => {
                    untimed_system_share((all.kernel_ticks, all_cpu), unplaced, self.kernel_ticks)
                }
            };
            let sys_target = all_cpu.times(share).0;
            let sys_ns = sys_target.saturating_sub(sums.sys_ns).min(cpu_ns);
            sums.user_ns += cpu_ns - sys_ns;
            sums.sys_ns += sys_ns;
            sums.wait_ns += ns(wait);
            // The two causes are parts of the waiting, whatever order they were found in.
            let publish_cause = |all: Ticks, finished: &mut Ticks, sums: &Sums| {
                let unexplained = sums
                    .wait_ns
                    .saturating_sub(sums.blocked_ns + sums.preempted_ns);
                let time = all.clamped_to(scale.recent.ticks(Nanos(unexplained)));
                *finished -= time;
                ns(time).min(unexplained)
            };
            sums.blocked_ns += publish_cause(all.blocked, &mut totals.finished.blocked, &sums);
            sums.preempted_ns +=
                publish_cause(all.preempted, &mut totals.finished.preempted, &sums);
            sums.estimated_ns += ns(estimated);
            sums.count = sums.count.max(all.calls);
            sums.samples = sums.samples.max(run.tick_count(all.kernel_ticks));
            if sums != self.rows[node.index()].sums {
                Arc::make_mut(&mut self.rows[node.index()]).sums = sums;
            }
        }
    }

    fn publish_coverage(&mut self, run: &mut RunTotals) {
        for (phase, coverage) in std::mem::take(&mut self.coverage) {
            run.add_coverage(phase, &coverage);
        }
    }

    /// Takes over the totals of a thread that has ended. What it has not published stays so, in
    /// order to be split into user and system time by the kernel ticks of all the threads in this ledger.
    pub fn merge(&mut self, mut ended: Self, limits: NodeLimits, run: &mut RunTotals) {
        ended.publish_coverage(run);
        self.kernel_ticks = self.kernel_ticks.plus(ended.kernel_ticks);
        self.limits = limits;
        let (known_nodes, mut ours) = (self.nodes.len(), Vec::with_capacity(ended.nodes.len()));
        for (theirs, row) in ended.nodes.iter().zip(&ended.rows) {
            let Edge { parent, phase } = theirs.edge;
            let parent = ours.get(parent.index()).copied().unwrap_or(parent);
            let node = if theirs.is_path && !parent.is_section() {
                self.find_or_add(Edge::new(parent, phase), Purpose::Path)
                    .or_else(|| self.over_limit_node(parent, phase))
                    .unwrap_or_else(|| {
                        run.has_detached_calls = true;
                        self.detached_node(phase)
                    })
            } else {
                self.node_of(Edge::new(parent, phase))
            };
            ours.push(node);
            self.change(node).finished.add(theirs.finished);
            Arc::make_mut(&mut self.rows[node.index()]).merge(row);
        }
        for added in &self.nodes[known_nodes..] {
            run.phase(added.edge.phase);
        }
    }

    fn node_of(&mut self, edge: Edge) -> Node {
        let known = self.nodes_by_edge.get(&edge.to_bits()).copied();
        known.unwrap_or_else(|| {
            let node = self.add_node(edge);
            self.nodes_by_edge.insert(edge.to_bits(), node);
            node
        })
    }
}

fn by_phase(
    sorted: &[(PhaseId, Stretch)],
) -> impl Iterator<Item = (PhaseId, impl Iterator<Item = Stretch>)> {
    let chunks = sorted.chunk_by(|a, b| a.0 == b.0);
    chunks.map(|chunk| (chunk[0].0, chunk.iter().map(|it| it.1)))
}

/// The part of a row's CPU time that was system time, where the kernel hides its ticks. The row's own
/// kernel ticks cover only its long stretches. The rest of its time is split as the ticks that could
/// not be placed in any row are, or else as all those of its thread.
fn untimed_system_share(
    (own, cpu): (KernelTicks, Nanos),
    unplaced: Option<KernelTicks>,
    thread: KernelTicks,
) -> f64 {
    let usual = unplaced.and_then(KernelTicks::system_share);
    let usual = usual.or(thread.system_share()).unwrap_or(0.0);
    let system = own.system + (cpu - own.total()).times(usual);
    system.as_f64() / cpu.max(own.total()).as_f64().max(1.0)
}

impl CallTree for Ledger {
    fn edge(&self, node: Node) -> Edge {
        self.nodes[node.index()].edge
    }

    fn find_or_add(&mut self, edge: Edge, purpose: Purpose) -> Option<Node> {
        // There are only so many phases, so a node for each needs no limit of its own here.
        let has_room = matches!(purpose, Purpose::PerPhase | Purpose::LastResort)
            || self.nodes.len() < self.limits.up_to(purpose);
        (has_room || self.nodes_by_edge.contains_key(&edge.to_bits())).then(|| self.node_of(edge))
    }
}
