//! A region that fills from the front.

use crate::os::{Region, Zeroed};

pub(super) struct Stack<T> {
    pub items: Region<T>,
    pub len: usize,
}

impl<T: Zeroed> Stack<T> {
    pub fn new(capacity: usize) -> Option<Self> {
        Some(Self { items: Region::zeroed(capacity)?, len: 0 })
    }

    /// False if it is full.
    pub fn push(&mut self, item: T) -> bool {
        self.items.get_mut(self.len).map(|slot| (*slot, self.len) = (item, self.len + 1)).is_some()
    }

    pub fn is_half_full(&self) -> bool {
        self.len > self.items.len() / 2
    }

    /// Empties it, and gives what it held.
    pub fn take(&mut self) -> &[T] {
        &self.items[..std::mem::take(&mut self.len)]
    }
}
