//! One open phase on a thread's stack. Its own thread writes it, and the reader may copy it at any
//! time, finding out afterwards from the ring's position whether the copy is whole.

use super::ring::FRAME_BYTES;
use crate::event::{Kind, Tag};
use crate::fold::OpenFrame;
use crate::record::token::Token;
use crate::sync::{RelaxedWord, Word, read_own};
use crate::time::Timestamp;
use crate::tree::Node;
use bytemuck::Zeroable;
use std::sync::atomic::Ordering::{Relaxed, Release};

/// The depth of the frame that stands for the thread itself. A lane with no thread has depth 0.
pub(in crate::record) const ROOT_DEPTH: usize = 1;

#[derive(Default, Zeroable)]
#[repr(align(32))]
pub(in crate::record) struct Frame {
    token: Word,
    start: Word,
    /// The tag of the event that will close the frame.
    tag: Word,
    /// If untimed calls were open when the frame was, one more than the innermost one's node. It is
    /// kept only by a thread that samples hot paths.
    untimed_caller: RelaxedWord,
}

const _: () = assert!(size_of::<Frame>().is_multiple_of(FRAME_BYTES));

impl Frame {
    /// The token that the frame's push returned.
    pub fn token(&self) -> Token {
        // Relaxed: only the frame's own thread calls this, or that thread's forked child.
        Token(self.token.load(Relaxed)).without_flags()
    }

    #[inline(always)]
    pub fn start(&self) -> Timestamp {
        // Relaxed: the reader follows its copies with a fence.
        Timestamp(self.start.load(Relaxed))
    }

    #[inline(always)]
    pub fn tag(&self) -> Tag {
        // Relaxed: the reader follows its copies with a fence.
        Tag(self.tag.load(Relaxed))
    }

    #[inline(always)]
    pub fn is_laps(&self) -> bool {
        self.tag().kind() == Kind::Laps
    }

    /// That is so for every unit, and for few other calls.
    pub fn needs_slow_pop(&self) -> bool {
        // Relaxed: it is only a hint.
        let token = Token(self.token.load(Relaxed));
        token == token.with_slow_pop()
    }

    pub fn untimed_caller(&self) -> Option<Node> {
        Some(Node(self.untimed_caller.get().checked_sub(1)? as u32))
    }

    pub fn copy(&self) -> OpenFrame {
        OpenFrame {
            tag: self.tag(),
            start: self.start(),
        }
    }
}

/// A frame, with the right to write to it.
#[derive(Clone, Copy)]
pub(in crate::record) struct OwnFrame<'a>(&'a Frame);

impl<'a> OwnFrame<'a> {
    /// # Safety
    /// No other thread writes to the frame while the result lives.
    #[inline(always)]
    pub(super) unsafe fn new(frame: &'a Frame) -> Self {
        Self(frame)
    }

    #[inline(always)]
    pub fn open(self, token: Token, tag: Tag, start: Timestamp) {
        self.set_token(token);
        // Release, both: a reader that sees either also sees the position that closed the frame
        // which was here before, and so knows to discard its copy.
        self.0.start.store(start.0, Release);
        self.0.tag.store(tag.0, Release);
    }

    #[inline(always)]
    pub fn set_untimed_caller(self, node: Option<Node>) {
        let number = node.map_or(0, |node| node.0 + 1);
        self.0.untimed_caller.set(number.into());
    }

    /// Begins the next lap.
    #[inline(always)]
    pub fn restart(self, start: Timestamp) {
        // Release: a reader that sees the new start also sees the event that ended the last lap.
        self.0.start.store(start.0, Release);
    }

    #[inline(always)]
    pub fn set_token(self, token: Token) {
        // Relaxed: other threads take the token only as a hint.
        self.0.token.store(token.0, Relaxed);
    }

    /// Sends the frame's pop, or the end of its lap, to the slow path.
    pub fn require_slow_path(self) {
        self.set_token(self.token().with_slow_pop());
    }

    /// Whether the frame's copy of its token, flags included, is `token`.
    #[inline(always)]
    pub fn has_token(self, token: Token) -> bool {
        // SAFETY: no other thread writes to the frame.
        unsafe { read_own(&self.0.token) == token.0 }
    }

    /// As `tag`, in one instruction less.
    #[inline(always)]
    pub fn own_tag(self) -> Tag {
        // SAFETY: no other thread writes to the frame.
        Tag(unsafe { read_own(&self.0.tag) })
    }
}

impl std::ops::Deref for OwnFrame<'_> {
    type Target = Frame;

    #[inline(always)]
    fn deref(&self) -> &Frame {
        self.0
    }
}
