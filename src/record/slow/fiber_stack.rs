//! A fiber's part of a thread's stack, which is taken off that stack while the fiber is suspended.
//!
//! Resuming opens a *base frame*, which adds no phase to the call path, and all the frames above it are
//! the fiber's. Suspending closes each as a slice and remembers its token. Resuming opens it again with the
//! same token, so the fiber's own pops work on any thread.
//!
//! The fiber carries this value, and it is the one part of recording that uses the allocator. It does so
//! only between events, because the allocator may itself record.

use super::call_stack::{NewFrame, caller_at, depth_of, has_frame_to_spare, top_frame};
use super::lineage::Lineage;
use super::misuse::Misuse;
use super::moment::Moment;
use super::open_units::OpenUnit;
use super::path::SlowPath;
use super::resumed_calls::EarlierRun;
use crate::event::{Kind, Tag};
use crate::fold::{CauseTotals, UnitPart};
use crate::phase::PhaseId;
use crate::record::token::Token;
use crate::time::Timestamp;
use crate::tree::Node;

/// The phase in the token of a base frame. No push gives it.
const BASE: PhaseId = PhaseId::UNATTRIBUTED;

enum SuspendedFrame {
    Phase {
        phase: PhaseId,
        /// `None` for a slice, such as one poll of a future, which is no call.
        earlier: Option<EarlierRun>,
        /// It stood at the top of the tree, apart from the phases around it.
        is_interrupt: bool,
        is_unit: bool,
    },
    Laps,
    /// The base frame of another fiber, which this one had resumed.
    Base,
    Adopted(Lineage),
}

struct SuspendedUnit {
    unit: OpenUnit,
    end: Moment,
    /// The thread's causes at that moment, and when they had been read.
    causes: (CauseTotals, Timestamp),
    /// The index of the first of its parts.
    first_part: usize,
}

/// Each list is innermost first.
#[derive(Default)]
pub(crate) struct FiberStack {
    /// The token of the base frame, while the fiber is running.
    base: Option<Token>,
    frames: Vec<(Token, SuspendedFrame)>,
    units: Vec<SuspendedUnit>,
    parts: Vec<UnitPart>,
}

/// A list that has to grow before the next frame can be saved.
enum Full {
    Frames,
    Units { parts: usize },
}

fn has_room<T>(list: &Vec<T>, more: usize) -> bool {
    list.capacity() - list.len() >= more
}

// Suspending.
impl FiberStack {
    pub fn is_running(&self) -> bool {
        self.base.is_some()
    }

    pub fn suspend<'a>(&mut self, begin_event: impl Fn() -> Option<SlowPath<'a>>) {
        let Some(base) = self.base.take() else {
            return;
        };
        while let Some(Err(full)) = begin_event().map(|mut path| self.save_frames(&mut path, base))
        {
            let grown = match full {
                Full::Frames => self.frames.try_reserve(1),
                Full::Units { parts } => {
                    (self.units.try_reserve(1)).and(self.parts.try_reserve(parts))
                }
            };
            if grown.is_err() {
                return;
            }
        }
    }

    /// Saves and closes frames from the top down. If a list is full, a later event can carry on.
    fn save_frames(&mut self, path: &mut SlowPath, base: Token) -> Result<(), Full> {
        let owner = path.owner;
        let Some(base_depth) = depth_of(owner, base) else {
            path.count_misuse(Misuse::NotOpen, PhaseId::FIBER, 1);
            return Ok(());
        };
        let now = path.stamp_to_close(base_depth);
        // The tokens of calls past the depth limit mean nothing on another stack.
        path.close_past_limit(now);
        while path.state.stack.untimed.is_some() || owner.depth() > base_depth {
            has_room(&self.frames, 1)
                .then_some(())
                .ok_or(Full::Frames)?;
            let saved = match path.state.stack.untimed {
                Some(node) => save_untimed_call(path, node),
                None => self.save_top(path, now)?,
            };
            self.frames.push(saved);
        }
        path.close_top(now);
        Ok(())
    }

    fn save_top(
        &mut self,
        path: &mut SlowPath,
        now: Timestamp,
    ) -> Result<(Token, SuspendedFrame), Full> {
        let (owner, top) = (path.owner, top_frame(path.owner));
        let (token, tag, depth) = (top.token(), top.tag(), owner.depth());
        let stack = &path.state.stack;
        let saved = match tag.kind() {
            Kind::Laps => SuspendedFrame::Laps,
            Kind::Adopted if token.phase() == BASE => SuspendedFrame::Base,
            Kind::Adopted => SuspendedFrame::Adopted(stack.lineage(owner)),
            kind => {
                let (edge, caller) = (stack.paths.edge(tag.node()), caller_at(owner, depth - 1));
                let earlier = match kind {
                    Kind::Call => Some(EarlierRun::default()),
                    _ => path.state.resumed.of_top(owner),
                };
                let saved = SuspendedFrame::Phase {
                    phase: edge.phase,
                    earlier: earlier.map(|earlier| EarlierRun {
                        length: earlier.length + now.since(top.start()),
                        ..earlier
                    }),
                    is_interrupt: edge.parent == Node::ROOT && caller != Node::ROOT,
                    is_unit: self.save_unit(path, now)?,
                };
                path.close_frame(Tag::new(Kind::Slice, tag.node(), depth), now);
                if kind == Kind::Call {
                    path.count_call(tag.node());
                }
                return Ok((token, saved));
            }
        };
        path.close_top(now);
        Ok((token, saved))
    }

    /// If the top frame is a unit's, takes that unit off the thread unwritten, and returns true.
    fn save_unit(&mut self, path: &mut SlowPath, now: Timestamp) -> Result<bool, Full> {
        let depth = path.owner.depth();
        let innermost = path.state.units.innermost();
        let Some(&unit) = innermost.filter(|unit| unit.depth == depth) else {
            return Ok(false);
        };
        path.add_untimed_calls_to_unit();
        let parts = path.state.units.parts();
        if !(has_room(&self.units, 1) && has_room(&self.parts, parts.len())) {
            return Err(Full::Units { parts: parts.len() });
        }
        self.units.push(SuspendedUnit {
            unit,
            end: path.moment_at(now),
            causes: path.state.meter.causes().unwrap_or_default(),
            first_part: self.parts.len(),
        });
        self.parts.extend_from_slice(parts);
        path.state.units.close_innermost();
        Ok(true)
    }
}

/// The call was counted when it began. It comes back as a frame, since its path may not be hot there.
fn save_untimed_call(path: &mut SlowPath, node: Node) -> (Token, SuspendedFrame) {
    let (lane, edge) = (path.owner.lane(), path.state.stack.paths.edge(node));
    let token = Token::untimed(lane.place_of(edge.parent), lane.place_of(node));
    path.state.stack.close_untimed(path.owner);
    let saved = SuspendedFrame::Phase {
        phase: edge.phase,
        earlier: Some(EarlierRun {
            is_untimed: true,
            ..EarlierRun::default()
        }),
        is_interrupt: false,
        is_unit: false,
    };
    (token.unwrap_or(Token::INERT), saved)
}

// Resuming.
impl FiberStack {
    pub fn resume(&mut self, path: &mut SlowPath) {
        let (owner, now) = (path.owner, path.stamp());
        if has_frame_to_spare(owner) {
            let stack = &mut path.state.stack;
            let base = stack.new_frame(owner, BASE, (Kind::Adopted, stack.parent(owner)));
            stack.open(owner, base, now);
            self.base = Some(base.token);
        }
        while let Some((token, saved)) = self.frames.pop() {
            if self.reopen(path, (token, saved), now).is_none() {
                owner.lane().counters.skipped.add(1);
            }
        }
        self.units.clear();
        self.parts.clear();
    }

    /// Fails if the thread has no room for the frame.
    fn reopen(
        &mut self,
        path: &mut SlowPath,
        (token, saved): (Token, SuspendedFrame),
        now: Timestamp,
    ) -> Option<()> {
        let (owner, depth) = (path.owner, path.owner.depth() + 1);
        has_frame_to_spare(owner).then_some(())?;
        let (stack, laps) = (&mut path.state.stack, &mut path.state.laps);
        let (kind, node) = match saved {
            SuspendedFrame::Laps => {
                laps.reserve(depth)?;
                laps.begin(depth, now);
                (Kind::Laps, stack.node_for_laps(owner)?)
            }
            SuspendedFrame::Base => (Kind::Adopted, stack.parent(owner)),
            SuspendedFrame::Adopted(lineage) => {
                owner.note_reparented_call();
                (Kind::Adopted, stack.node_of_path(owner, lineage.phases()))
            }
            SuspendedFrame::Phase {
                phase,
                is_interrupt: true,
                ..
            } => {
                owner.note_reparented_call();
                (Kind::Slice, stack.top_level_node(owner, phase)?)
            }
            SuspendedFrame::Phase { phase, .. } => (Kind::Slice, stack.node_for(owner, phase)),
        };
        let is_unit = matches!(saved, SuspendedFrame::Phase { is_unit: true, .. });
        if is_unit {
            path.add_untimed_calls_to_unit();
        }
        (path.state.stack).open(owner, NewFrame { token, kind, node }, now);
        if let SuspendedFrame::Phase { earlier, .. } = saved {
            top_frame(owner).require_slow_path();
            if let Some(earlier) = earlier {
                path.state.resumed.add(depth, token, earlier);
            }
        }
        match is_unit {
            true => self.reopen_unit(path, now),
            false => Some(()),
        }
    }

    /// Opens the outermost saved unit on the top frame, as if it had begun just long enough ago to have
    /// the figures that it had.
    fn reopen_unit(&mut self, path: &mut SlowPath, now: Timestamp) -> Option<()> {
        let (saved, now) = (self.units.pop()?, path.moment_at(now));
        let parts = self.parts.drain(saved.first_part..);
        let (causes, units) = (path.state.meter.causes(), &mut path.state.units);
        let unit = OpenUnit {
            depth: path.owner.depth(),
            ..saved.unit
        };
        let (from, to) = ((saved.end, saved.causes), (now, causes.unwrap_or_default()));
        units.reopen(unit.moved(from, to), parts)
    }
}
