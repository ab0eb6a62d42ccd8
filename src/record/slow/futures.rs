//! The polls of a future, each of which may be on a different thread, and the future's end.
//!
//! If the future is a unit, each poll is a unit of its own on its thread's stack. When the poll ends,
//! its figures are added to a [`FutureUnit`], which the future carries, in place of being written. The
//! thread on which the future ends then writes the whole as one unit.
//!
//! Invariant: the parts of such a unit add up to its length. The time between two polls goes to the timed
//! future that it was suspended in, up to the wake, and from there on to `(wake to poll)`.

use super::call_stack::{depth_of, has_frame_to_spare};
use super::cpu::CpuReading;
use super::moment::Moment;
use super::open_units::{OpenUnit, PolledChildren};
use super::path::SlowPath;
use super::state::OwnerState;
use super::unit_summary::UnitSummary;
use crate::event::{FinishedCall, Kind, Tag};
use crate::fold::UnitPart;
use crate::phase::PhaseId;
use crate::record::lane::StackChange;
use crate::record::token::Token;
use crate::time::{Ticks, Timestamp};
use crate::tree::Node;

/// Further phases share one part.
const MAX_PARTS: usize = 17;

/// What a future knows of the poll that has just returned.
#[derive(Clone, Copy)]
pub(crate) struct PollOutcome {
    /// Since when it had been ready for the poll, if that is known.
    pub ready: Option<Timestamp>,
    /// It had been polled before.
    pub is_resumed: bool,
    pub is_pending: bool,
}

pub(crate) struct FutureUnit {
    /// Its start has the time of the first poll, and totals of zero.
    unit: OpenUnit,
    /// The first is that of the delays from its wakes to its polls.
    parts: [UnitPart; MAX_PARTS],
    part_count: usize,
    /// When its latest poll ended, and the timed future that this left pending.
    suspended: (Timestamp, PhaseId),
    /// What the polls have added to their threads' totals, apart from the time.
    totals: Moment,
    on_cpu: Ticks,
}

impl FutureUnit {
    pub fn new(kind: PhaseId, name: &str) -> Self {
        let mut unit = OpenUnit::default();
        unit.figures.kind = kind.or_other();
        unit.text.set_name(name);
        unit.figures.has_causes = true;
        let mut parts = [UnitPart::default(); MAX_PARTS];
        parts[0].phase = PhaseId::WAKE_DELAYS;
        Self {
            unit,
            parts,
            part_count: 1,
            suspended: Default::default(),
            totals: Moment::default(),
            on_cpu: Ticks::ZERO,
        }
    }

    pub fn set_label(&mut self, key: &str, value: &str) {
        self.unit.text.set_label(key, value);
    }

    /// `queued` is how long the future was ready to be polled before this poll began.
    pub(super) fn add_poll(&mut self, poll: &UnitSummary, queued: Option<Ticks>) {
        let (start, end, children) = (&poll.unit.start, &poll.end, poll.unit.children);
        if self.unit.start.is_recorded() {
            self.end_suspension(start.stamp, children.woken, queued.unwrap_or_default());
        } else {
            (self.unit.start.thread, self.unit.start.stamp) = (start.thread, start.stamp);
        }
        self.suspended = (end.stamp, children.pending);
        let figures = &mut self.unit.figures;
        match end.wait_since(start) {
            Some(wait) => self.on_cpu += end.time_since(start) - wait,
            None => self.unit.start = self.unit.start.wall_only(),
        }
        self.totals.kernel_ticks = self
            .totals
            .kernel_ticks
            .plus(end.kernel_ticks.since(start.kernel_ticks));
        self.totals.bytes += end.bytes.wrapping_sub(start.bytes);
        self.totals.off_cpu_error += end.wait_error_since(start);
        figures.queued += queued.unwrap_or_default();
        figures.has_queued |= queued.is_some();
        figures.causes = figures.causes.plus(poll.unit.figures.causes);
        figures.has_causes &= poll.unit.figures.has_causes;
        figures.are_causes_estimated |= poll.unit.figures.are_causes_estimated;
        poll.parts.iter().for_each(|part| self.add_part(part));
    }

    /// Charges the time from the end of the latest poll until `now`, of which the last was `queued`.
    fn end_suspension(&mut self, now: Timestamp, woken: PhaseId, queued: Ticks) {
        let (since, pending) = self.suspended;
        let (all, kind) = (now.since(since), self.unit.figures.kind);
        let child = [woken, pending]
            .into_iter()
            .find(|&it| it != PhaseId::UNATTRIBUTED);
        let queued = queued.min(all);
        for (phase, time) in [
            (child.unwrap_or(kind), all - queued),
            (PhaseId::WAKE_DELAYS, queued),
        ] {
            for (above, phase) in [phase].into_iter().chain(phase.ancestors()).enumerate() {
                self.add_part(&UnitPart {
                    phase,
                    self_time: if above == 0 { time } else { Ticks::ZERO },
                    total_time: time,
                    ..UnitPart::default()
                });
            }
        }
    }

    fn add_part(&mut self, more: &UnitPart) {
        let known = self.parts[..self.part_count]
            .iter()
            .position(|it| it.phase == more.phase);
        let index = known.unwrap_or(self.part_count.min(MAX_PARTS - 1));
        let part = &mut self.parts[index];
        part.phase = match index < MAX_PARTS - 1 {
            true => more.phase,
            false => PhaseId::OTHER,
        };
        part.add(more);
        self.part_count = self.part_count.max(index + 1);
    }

    /// The whole unit, if it ends at `now`, unless no poll was recorded.
    pub(super) fn summary(&mut self, now: Moment, filter: Option<&str>) -> Option<UnitSummary<'_>> {
        self.unit.is_selected = filter.is_some_and(|it| self.unit.text.name_contains(it));
        if self.unit.start.is_recorded() {
            self.end_suspension(now.stamp, PhaseId::UNATTRIBUTED, Ticks::ZERO);
        }
        let end = Moment {
            thread: self.unit.start.thread,
            stamp: now.stamp,
            off_cpu: now.time_since(&self.unit.start) - self.on_cpu,
            ..self.totals
        };
        self.unit.start.is_recorded().then_some(UnitSummary {
            unit: &self.unit,
            parts: &self.parts[..self.part_count],
            end,
        })
    }
}

impl SlowPath<'_> {
    /// As `push_slice`, for one poll of a future that is a unit.
    pub fn begin_unit_poll(&mut self, kind: PhaseId, is_first: bool) -> Token {
        // The call is counted first, since it belongs to any unit further out, and not to this one.
        if is_first && has_frame_to_spare(self.owner) {
            let node = self.state.stack.node_for(self.owner, kind.or_other());
            self.count_call(node);
        }
        let (token, poll) = self.open_unit(Kind::Slice, kind);
        if let Some(poll) = poll {
            poll.children = PolledChildren::default();
        }
        token
    }

    /// Ends one poll of a future of `phase`, and returns when it began and ended.
    pub fn end_poll(
        &mut self,
        (token, phase): (Token, PhaseId),
        outcome: PollOutcome,
        unit: Option<&mut FutureUnit>,
    ) -> Option<[Timestamp; 2]> {
        let Some(depth) = depth_of(self.owner, token) else {
            return self.pop(token).map(|now| [now; 2]);
        };
        let (owner, start, now) = (
            self.owner,
            self.owner.frame(depth).start(),
            self.stamp_to_close(depth),
        );
        self.close_above(depth, now);
        let delay = outcome.ready.map(|ready| start.since(ready));
        if let Some(whole) = unit
            && let Some(end) = self.complete_unit(now)
        {
            let units = &mut self.state.units;
            if let Some((unit, parts)) = units.innermost().zip(Some(units.parts())) {
                whole.add_poll(&UnitSummary { unit, parts, end }, delay);
            }
            units.close_innermost();
        }
        self.close_top(now);
        if let Some(parent) = self.state.units.innermost_mut().filter(|it| it.is_poll) {
            let PolledChildren { woken, pending } = &mut parent.children;
            let was_woken = outcome.is_resumed && outcome.ready.is_some();
            for (first, applies) in [(woken, was_woken), (pending, outcome.is_pending)] {
                if applies && *first == PhaseId::UNATTRIBUTED {
                    *first = phase.or_other();
                }
            }
        }
        let OwnerState { stack, events, .. } = &mut *self.state;
        let future = stack.paths.row(owner, Node::WALL_SPAN, phase);
        for (row, length) in [
            (PhaseId::POLLS, Some(now.since(start))),
            (PhaseId::WAKE_DELAYS, delay),
        ] {
            if let Some((future, length)) = future.zip(length)
                && let Some(node) = stack.paths.built_in_row(owner, future, row)
            {
                let tag = Tag::new(Kind::Call, node, 0);
                events.write_call(
                    owner,
                    FinishedCall { tag, start, length },
                    StackChange::None,
                );
            }
        }
        Some([start, now])
    }

    /// Writes the span of a future that was first polled at `start` and has ended, and its unit.
    pub fn end_future(&mut self, phase: PhaseId, start: Timestamp, unit: Option<&mut FutureUnit>) {
        let now = self.moment(CpuReading::WithinBudget);
        self.add_span(
            phase,
            &Moment {
                stamp: start,
                ..now
            }
            .wall_only(),
            &now,
        );
        let state = &mut *self.state;
        if let Some(summary) = unit.and_then(|unit| unit.summary(now, state.tuning.unit_filter)) {
            let slowest = (state.tuning.slowest, &mut state.slowest_units);
            summary.write(
                self.owner,
                (&mut state.stack.paths, &mut state.events),
                slowest,
            );
        }
    }
}
