//! Laps: phases that are named only as they end.
//!
//! A frame that belongs to no phase holds the mark. Whatever is charged to it waits here until the
//! lap has a name, and a phase that opens on it becomes the lap's sibling, and is taken out of it.

use super::writer::Writer;
use super::{Token, lazily};
use crate::clock::between;
use crate::event::{Edge, Kind, Node, Sum, Tag};
use crate::os::{Region, Zeroed};
use crate::phase::PhaseId;

#[derive(Clone, Copy, Default)]
pub(super) struct Lap {
    held: [u64; Sum::COUNT],
    /// When the first lap began.
    began: u64,
}

// SAFETY: it is integers.
unsafe impl Zeroed for Lap {}

/// By depth.
pub(super) type Laps = Option<Region<Lap>>;

impl Writer<'_> {
    fn lap(&mut self, depth: usize) -> Option<&mut Lap> {
        lazily(self.laps, self.lane.frames.len())?.get_mut(depth)
    }

    pub fn begin_laps(&mut self) -> Token {
        let (depth, edge) = (self.depth() + 1, Edge { parent: self.top(), phase: PhaseId::LAPS });
        let node =
            self.lane.paths.spare(edge).filter(|_| self.has_frame_to_spare() && self.lap(depth).is_some());
        let Some(node) = node else { return self.skip() };
        let (token, now) = (Token::new(self.position(), PhaseId::LAPS), self.stamp());
        self.open_laps(token, node, now);
        token
    }

    pub(super) fn open_laps(&mut self, token: Token, node: Node, now: u64) {
        self.lap(self.depth() + 1).into_iter().for_each(|lap| *lap = Lap { began: now, ..Lap::default() });
        self.open(token, Kind::LAPS, node, now);
        self.frame(self.depth()).token.set(token.0 | Token::LAPS);
    }

    /// Gives the time since the mark to `phase`, or else to slop, and moves the mark.
    pub fn end_lap(&mut self, token: Token, phase: Option<PhaseId>) {
        let phase = phase.map_or(PhaseId::SLOP, PhaseId::or_other);
        let Some(depth) = self.depth_of(token).filter(|&depth| self.frame(depth).is_laps()) else {
            return self.count_misuse(Node::NOT_OPEN, phase, 1);
        };
        if self.depth() > depth {
            let now = self.stamp();
            self.close_above(depth, now);
        }
        // A parent is the sum of its children, so time since the last of them belongs to none.
        let named = if phase.has_children() { PhaseId::SLOP } else { phase };
        let (laps, node) = (self.frame(depth).tag(), self.place(named));
        let is_direct = self.lane.paths.edge(node).parent == self.host(depth);
        if let Some(alias) =
            self.lane.paths.spare(Edge { parent: laps.node(), phase }).filter(|_| is_direct && self.is_fast())
        {
            self.lane.paths.set_shortcut(alias, laps.for_lap(), phase, Tag::new(Kind::Call, node, depth));
        }
        let now = self.end_gap(node, self.meter.reads_always());
        self.name_lap(Kind::Call, node, now, 0);
        self.frame(depth).set(Token(token.0 | Token::LAPS), now, laps);
    }

    /// Closes the top frame, which holds laps. Gives the time that all of them took.
    pub(super) fn close_laps(&mut self, now: u64) -> u64 {
        let (depth, slop) = (self.depth(), self.place(PhaseId::SLOP));
        self.name_lap(Kind::Slice, slop, now, -1);
        self.lap(depth).map_or(0, |lap| between(lap.began, now).max(0) as u64)
    }

    fn name_lap(&mut self, kind: Kind, node: Node, now: u64, frames: isize) {
        let (depth, laps) = (self.depth(), self.top());
        let held = self.lap(depth).map(|lap| std::mem::take(&mut lap.held)).unwrap_or_default();
        self.meter.rename(laps, node);
        Sum::ALL.into_iter().zip(held).for_each(|(sum, amount)| self.add(sum, node, amount));
        let length = (between(self.frame(depth).start(), now).max(0) as u64)
            .saturating_sub(held[Sum::Interrupted as usize]);
        self.emit_timed(
            Tag::new(kind, node, depth),
            now.wrapping_sub(length),
            length,
            Some(self.host(depth)),
            frames,
        );
    }

    /// Keeps `amount` for the lap, if `node` is that of open laps.
    pub(super) fn hold(&mut self, sum: Sum, node: Node, amount: u64) -> Option<()> {
        self.laps.as_ref().filter(|_| self.lane.paths.edge(node).phase == PhaseId::LAPS)?;
        let depth = (1..=self.depth()).rfind(|&depth| self.frame(depth).tag().node() == node)?;
        self.frame(depth).slow_down();
        self.lap(depth).map(|lap| lap.held[sum as usize] = lap.held[sum as usize].wrapping_add(amount))
    }
}
