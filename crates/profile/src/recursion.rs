//! A call tree in which no phase is within itself.
//!
//! Invariant: every self time and every call is still in the tree, so its sum is unchanged.

use crate::stats::Stats;
use std::collections::HashMap;

struct Path {
    stats: Stats,
    parent: Option<usize>,
    children: Vec<usize>,
}

/// `paths` is a flattened tree, and so is the result. A call of a phase that is open further out is
/// added to that outer path, and the calls within it go on from there.
pub(crate) fn collapse(paths: &[Stats]) -> Vec<Stats> {
    let (mut tree, mut outermost) = (Vec::<Path>::new(), Vec::new());
    let mut by_edge = HashMap::new();
    // For each open path of the original, where it went.
    let mut open = Vec::new();
    for path in paths {
        open.truncate(path.depth);
        let parent = open.last().copied();
        let mut outwards = std::iter::successors(parent, |&index: &usize| tree[index].parent);
        let outer = outwards.find(|&index| tree[index].stats.name == path.name);
        let index = outer.unwrap_or_else(|| {
            *by_edge.entry((parent, path.name())).or_insert_with(|| {
                let (mut stats, index) = (path.blank(), tree.len());
                stats.depth = parent.map_or(0, |parent| tree[parent].stats.depth + 1);
                (parent.map_or(&mut outermost, |parent| &mut tree[parent].children)).push(index);
                tree.push(Path {
                    stats,
                    parent,
                    children: Vec::new(),
                });
                index
            })
        });
        tree[index].stats.add_path(path);
        open.push(index);
    }
    for index in (0..tree.len()).rev() {
        let stats = &mut tree[index].stats;
        stats.total_time += stats.self_time;
        let total = stats.total_time;
        if let Some(parent) = tree[index].parent {
            tree[parent].stats.total_time += total;
        }
    }
    let mut flattened = Vec::with_capacity(tree.len());
    outermost.reverse();
    while let Some(index) = outermost.pop() {
        outermost.extend(tree[index].children.iter().rev());
        flattened.push(std::mem::take(&mut tree[index].stats));
    }
    flattened
}

/// Where [`collapse`] puts the path of these phases.
pub(crate) fn collapse_one(phases: &[String]) -> Vec<String> {
    let mut collapsed = Vec::new();
    for phase in phases {
        match collapsed.iter().position(|outer| outer == phase) {
            Some(outer) => collapsed.truncate(outer + 1),
            None => collapsed.push(phase.clone()),
        }
    }
    collapsed
}
