//! A thread's call tree, as a hash table from a parent and a phase to a node. Only that thread uses
//! it, during an event.
//!
//! The slow path finds a node by its edge. It may then leave a shortcut in the node's entry, which
//! lets the fast path repeat the same push on the same frame with one comparison.

use super::fast::unlikely;
use super::lane::LaneOwner;
use crate::event::Tag;
use crate::memory::{MappedList, Region, prefetch};
use crate::phase::PhaseId;
use crate::sync::keep_order;
use crate::tree::{CallTree, Edge, Node, Purpose};
use bytemuck::Zeroable;

const CHAIN_BITS: u32 = 13;
/// It is odd, so that one phase under many parents is spread over all the chains.
const PARENT_STRIDE: u32 = 61;

/// An entry's offset in bytes. The root is in no chain, so 0 ends one.
type Link = u32;
const ENTRY_BYTES: u32 = size_of::<Entry>() as u32;

#[derive(Clone, Copy, Default, Zeroable)]
#[repr(align(32))]
struct Entry {
    /// The `shortcut_key` that leads here, or 0 if only the slow path may open this node.
    key: u64,
    /// The tag of the frame that the shortcut opens.
    tag: Tag,
    /// The next entry in the same chain.
    next: Link,
    /// It has been opened by a plain push, which is the only kind that can go untimed.
    is_pushed: bool,
    edge: u64,
}

pub(super) struct PathTable {
    /// The first link of each chain.
    chains: Region<Link>,
    /// By node. It always holds the root.
    entries: MappedList<Entry>,
}

/// Its low 32 bits equal those of the node's edge, so both are found in one chain.
#[inline(always)]
fn shortcut_key(top: Tag, phase: PhaseId) -> u64 {
    top.0 << 16 | u64::from(phase.0)
}

/// From the low 32 bits of a key or an edge, this gives about `phase + PARENT_STRIDE * parent`. Both
/// are numbered from zero, so a small tree's chains lie together. A thread that has just woken pays
/// about 0.5 µs for each page that it touches, and a hash that scatters them would touch up to eight.
#[inline(always)]
fn chain_of(bits: u64) -> usize {
    const SHIFT: u32 = 32 - CHAIN_BITS;
    const FACTOR: u32 = (1 << SHIFT) + (PARENT_STRIDE << (SHIFT - 16));
    ((bits as u32).wrapping_mul(FACTOR) >> SHIFT) as usize
}

impl PathTable {
    pub fn new(max_nodes: usize) -> Option<Self> {
        let mut entries = MappedList::with_first_pages(max_nodes)?;
        entries.push(Entry {
            edge: Edge::OF_ROOT.to_bits(),
            ..Entry::default()
        })?;
        let chains = Region::zeroed(1 << CHAIN_BITS)?;
        Some(Self { chains, entries })
    }

    #[inline(always)]
    fn first_link(&self, bits: u64) -> Link {
        // SAFETY: a chain's index has `CHAIN_BITS` bits.
        unsafe { *self.chains.get_unchecked(chain_of(bits)) }
    }

    #[inline(always)]
    fn follow(&self, link: Link) -> &Entry {
        // SAFETY: links lead only to the root, and to entries that were added before the link was.
        unsafe { &*self.entries.as_ptr().byte_add(link as usize) }
    }

    /// The chain from `link` on.
    #[inline(always)]
    fn links(&self, link: Link) -> impl Iterator<Item = Link> {
        let unless_end = |link: Link| (link != 0).then_some(link);
        std::iter::successors(unless_end(link), move |&it| {
            unless_end(self.follow(it).next)
        })
    }

    /// The tag of the frame that a push of `phase` on a frame with the tag `top` opens, if the fast
    /// path may do that push.
    #[inline(always)]
    pub fn shortcut(&self, top: Tag, phase: PhaseId) -> Option<Tag> {
        let key = shortcut_key(top, phase);
        let first = self.follow(self.first_link(key));
        if first.key == key {
            return Some(first.tag);
        }
        unlikely();
        // If the compiler saw that this is the same key, it would make one loop of both tests, and
        // the usual case would have to jump out of that.
        let key = std::hint::black_box(key);
        let mut rest = self.links(first.next).map(|link| self.follow(link));
        rest.find(|entry| entry.key == key).map(|entry| entry.tag)
    }

    /// Starts to fetch the table's first pages, which a thread that has just woken is about to need.
    #[inline]
    pub fn prefetch(&self) {
        prefetch(self.chains.as_ptr());
        prefetch(self.entries.as_ptr());
    }

    /// Lets the fast path open a frame with the tag `pushed` on one with the tag `top`. The shortcut
    /// is kept in `node`, whose parent is the node of `top`.
    pub fn set_shortcut(&mut self, node: Node, top: Tag, pushed: Tag) {
        let phase = self.edge(node).phase;
        if let Some(entry) = self.entries.get_mut(node.index()) {
            // A signal handler that jumps out must not leave one shortcut's key with another's tag.
            entry.key = 0;
            keep_order();
            entry.tag = pushed;
            keep_order();
            entry.key = shortcut_key(top, phase);
        }
    }

    pub fn note_push(&mut self, node: Node) {
        if let Some(entry) = self.entries.get_mut(node.index()) {
            entry.is_pushed = true;
        }
    }

    pub fn is_pushed(&self, node: Node) -> bool {
        (self.entries.get(node.index())).is_some_and(|entry| entry.is_pushed)
    }

    #[inline]
    pub fn find(&self, edge: Edge) -> Option<Node> {
        let bits = edge.to_bits();
        let mut links = self.links(self.first_link(bits));
        let link = links.find(|&link| self.follow(link).edge == bits)?;
        Some(Node(link / ENTRY_BYTES))
    }

    #[cold]
    fn add(&mut self, owner: LaneOwner, edge: Edge, purpose: Purpose) -> Option<Node> {
        let (node, bits) = (Node(self.entries.len() as u32), edge.to_bits());
        if node.index() >= owner.lane().limits.nodes.up_to(purpose) {
            return None;
        }
        owner.lane().context.start_missing_aggregator();
        owner.share_node(node, edge)?;
        self.entries.push(Entry {
            next: self.first_link(bits),
            edge: bits,
            ..Entry::default()
        })?;
        // The entry is whole before a chain leads to it, in case a signal handler jumps out.
        keep_order();
        self.chains[chain_of(bits)] = node.0 * ENTRY_BYTES;
        Some(node)
    }

    /// The table as a tree that can be added to, which also tells the reader of each new node.
    #[inline]
    pub fn tree<'a>(&'a mut self, owner: LaneOwner<'a>) -> impl CallTree {
        GrowingTree(self, owner)
    }

    /// The node for `phase` in a section. The phase's id comes from the program, and may be no phase's.
    #[inline]
    pub fn row(&mut self, owner: LaneOwner, section: Node, phase: PhaseId) -> Option<Node> {
        let known = self.find(Edge::new(section, phase));
        known.or_else(|| self.built_in_row(owner, section, phase.or_other()))
    }

    /// As `row`, for a phase that may also be one of the runtime's own. If there is no room for the
    /// node, the event is counted as skipped.
    #[inline]
    pub fn built_in_row(&mut self, owner: LaneOwner, parent: Node, phase: PhaseId) -> Option<Node> {
        let edge = Edge::new(parent, phase);
        let node = self.tree(owner).find_or_add(edge, Purpose::PerPhase);
        if node.is_none() {
            owner.lane().counters.skipped.add(1);
        }
        node
    }

    #[inline]
    pub fn edge(&self, node: Node) -> Edge {
        Edge::from_bits(self.entries.get(node.index()).map_or(0, |entry| entry.edge))
    }

    /// Whether `node` exists, and is not the root or a section's row.
    pub fn is_path(&self, node: Node) -> bool {
        node.index() < self.entries.len() && !self.edge(node).parent.is_section()
    }

    /// Forgets all but the root.
    pub fn clear(&mut self) {
        for entry in self.entries.iter().skip(1) {
            self.chains[chain_of(entry.edge)] = 0;
        }
        self.entries.truncate(1);
    }
}

struct GrowingTree<'a>(&'a mut PathTable, LaneOwner<'a>);

impl CallTree for GrowingTree<'_> {
    fn edge(&self, node: Node) -> Edge {
        self.0.edge(node)
    }

    #[inline]
    fn find_or_add(&mut self, edge: Edge, purpose: Purpose) -> Option<Node> {
        let Self(table, owner) = self;
        table
            .find(edge)
            .or_else(|| table.add(*owner, edge, purpose))
    }
}
