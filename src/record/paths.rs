//! A thread's call tree, as a hash table from a parent and a phase to a node.

use super::Limits;
use crate::event::{Edge, Node};
use crate::os::{Region, Zeroed};
use crate::phase::PhaseId;
use crate::sync::Plain;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

const CHAIN_BITS: u32 = 13;
const EDGE_BITS: u32 = 16 + Node::BITS;

/// The first node of a chain. The root is in none, so 0 ends one. Relaxed: only the tenant looks.
#[derive(Default)]
struct Chain(AtomicU32);

// SAFETY: an atomic integer of zero bytes holds 0.
unsafe impl Zeroed for Chain {}

pub(super) struct Paths {
    chains: Region<Chain>,
    /// By node: the next node of its chain, above its edge.
    entries: Region<Plain>,
    len: Plain,
    limits: Limits,
}

#[inline(always)]
fn edge_bits(entry: u64) -> u64 {
    entry & ((1 << EDGE_BITS) - 1)
}

impl Paths {
    pub fn new(limits: Limits) -> Option<Self> {
        let (chains, entries) = (Region::zeroed(1 << CHAIN_BITS)?, Region::zeroed(limits.nodes())?);
        let paths = Self { chains, entries, len: Plain::default(), limits };
        paths.entries.first()?.set(Edge { parent: Node::THREAD, phase: PhaseId::UNATTRIBUTED }.to_bits());
        paths.len.set(1);
        Some(paths)
    }

    #[inline(always)]
    fn chain(&self, edge: Edge) -> Option<&Chain> {
        // Fibonacci hashing.
        self.chains.get((edge.to_bits().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - CHAIN_BITS)) as usize)
    }

    #[inline(always)]
    pub fn find(&self, edge: Edge) -> Option<Node> {
        // Relaxed: see `Chain`.
        let mut node = Node(self.chain(edge)?.0.load(Relaxed));
        loop {
            let entry = self.entries.get(node.index())?.get();
            if edge_bits(entry) == edge.to_bits() {
                return Some(node);
            }
            node = Some(Node((entry >> EDGE_BITS) as u32)).filter(|&next| next != Node::ROOT)?;
        }
    }

    fn find_or_add(&self, edge: Edge, limit: usize) -> Option<Node> {
        self.find(edge).or_else(|| {
            let (node, chain) = (Node(self.len.get() as u32), self.chain(edge)?);
            let entry = self.entries.get(node.index()).filter(|_| node.index() < limit)?;
            // Relaxed: see `Chain`.
            entry.set(u64::from(chain.0.swap(node.0, Relaxed)) << EDGE_BITS | edge.to_bits());
            self.len.set(u64::from(node.0) + 1);
            Some(node)
        })
    }

    /// The node of a call path, if there is room for it.
    pub fn in_tree(&self, edge: Edge) -> Option<Node> {
        self.find_or_add(edge, self.limits.paths)
    }

    /// A node that may use the spare room, except for the two that `over_limit` can always have.
    pub fn spare(&self, edge: Edge) -> Option<Node> {
        self.find_or_add(edge, self.limits.nodes() - 2)
    }

    /// The node for calls of `phase` that get no path of their own.
    pub fn over_limit(&self, phase: PhaseId) -> Node {
        let reserved =
            |parent, phase| self.find_or_add(Edge { parent, phase }, usize::MAX).unwrap_or(Node::ROOT);
        let parent = reserved(Node::ROOT, PhaseId::OVER_LIMIT);
        self.spare(Edge { parent, phase }).unwrap_or_else(|| reserved(parent, PhaseId::OTHER))
    }

    /// Whether `node` is a call path.
    pub fn holds(&self, node: Node) -> bool {
        u64::from(node.0) < self.len.get() && !self.edge(node).parent.is_section()
    }

    pub fn edge(&self, node: Node) -> Edge {
        Edge::from_bits(edge_bits(self.entries.get(node.index()).map_or(0, Plain::get)))
    }

    /// Forgets all but the root, and says how many nodes there were.
    pub fn clear(&self) -> usize {
        let len = self.len.get() as u32;
        for chain in (1..len).filter_map(|node| self.chain(self.edge(Node(node)))) {
            // Relaxed: see `Chain`.
            chain.0.store(0, Relaxed);
        }
        self.len.set(1);
        len as usize
    }
}
