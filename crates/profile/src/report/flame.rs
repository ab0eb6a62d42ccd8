//! The call tree as a flame graph, which goes on down into code where stacks were sampled.

use super::folding::{Line, PhaseTables};
use crate::Stack;
use crate::raw::sort_by;
use std::collections::HashMap;
use std::time::Duration;
use timevar_document::{Block, Cell, Frame};

/// Code with less than this part of all CPU time is too narrow to see, and is left to its caller.
const LEAST_SHARE: f64 = 0.001;

fn sum(stacks: &[&Stack]) -> Duration {
    stacks
        .iter()
        .map(|it| it.cpu)
        .fold(Duration::ZERO, Duration::saturating_add)
}

/// Adds the frames for `stacks`, which are in the order of their names, within the last frame so far.
fn add_code(frames: &mut Vec<Frame>, stacks: &[&Stack], [whole, least]: [Duration; 2]) {
    let (phase, depth) = (frames.len() - 1, frames[frames.len() - 1].depth);
    // Each entry has stacks that agree on this many frames, and the index of the frame that calls them.
    let mut pending = vec![(stacks, 0, phase)];
    while let Some((stacks, level, caller)) = pending.pop() {
        let mut index = caller;
        if level > 0 {
            let time = sum(stacks);
            let ns = time.as_nanos() as u64;
            frames[caller].self_ns = frames[caller].self_ns.saturating_sub(ns);
            index = frames.len();
            frames.push(Frame {
                name: stacks[0].frames[level - 1].name.to_string(),
                depth: depth + level,
                self_ns: ns,
                total: [time.into(), Cell::share(time, whole)].map(|it| it.estimated_if(true)),
            });
        }
        let name = |stack: &Stack| stack.frames.get(level).map(|it| it.name.clone());
        let callees = stacks.chunk_by(|a, b| name(a) == name(b));
        let seen = callees.filter(|it| name(it[0]).is_some() && sum(it) >= least);
        pending.extend(seen.map(|stacks| (stacks, level + 1, index)));
    }
}

impl PhaseTables<'_> {
    /// The call tree as a flame graph, if any phase has another or some code within it.
    pub fn flame(&self) -> Option<Block> {
        let (mut lines, mut stacks) = (self.tree_lines(), self.profile.stacks());
        // The sum is the graph's own root.
        let whole = lines.pop()?.self_time.wall();
        sort_by(&mut stacks, |a, b| {
            let [a, b] = [a, b].map(|stack| stack.frames.iter().map(|it| &it.name));
            a.cmp(b)
        });
        let mut of_paths = HashMap::<&[String], Vec<_>>::new();
        for stack in &stacks {
            of_paths.entry(&stack.phases).or_default().push(stack);
        }
        let least = self
            .profile
            .total_time()
            .cpu()
            .unwrap_or(whole)
            .mul_f64(LEAST_SHARE);
        let (mut frames, mut open) = (Vec::new(), Vec::new());
        for line in &lines {
            frames.push(self.frame(line, whole));
            open.truncate(line.depth);
            open.push(line.name.clone());
            if let Some(stacks) = of_paths.get(&open[..]) {
                add_code(&mut frames, stacks, [whole, least]);
            }
        }
        frames
            .iter()
            .any(|it| it.depth > 0)
            .then_some(Block::Flame(frames))
    }

    fn frame(&self, line: &Line, whole: Duration) -> Frame {
        let own = line.self_time.wall();
        let (total, time) = match line.phase() {
            Some(path) => (self.total(path), path.total_time().wall()),
            None => (self.wall(own, false), own),
        };
        Frame {
            name: line.name.clone(),
            depth: line.depth,
            self_ns: line.self_time.wall,
            total: [total, Cell::share(time, whole)],
        }
    }
}
