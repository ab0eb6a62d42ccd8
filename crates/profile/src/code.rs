//! Samples of call stacks, as one tree. Each stack in it begins with the phases that were open, and goes
//! on into code.
//!
//! Invariant: a node comes after its parent, and every index can be followed. `Code::is_valid` checks that.

use crate::fields::is_default;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

/// Past this many nodes, a new stack keeps only its phases and its innermost frame. Past twice as many it is lost.
const MAX_NODES: usize = 1 << 16;
const OTHER_CALLERS: &str = "(other callers)";

/// A program or a shared library.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Module {
    /// Where the process loaded it from.
    pub path: String,
    /// In hexadecimal, or empty if it has none.
    pub build_id: String,
}

/// One frame of a stack.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Location {
    /// The name of the function, or of the phase.
    pub name: Arc<str>,
    /// It stands for an open phase, and not for code.
    #[serde(skip_serializing_if = "is_default")]
    pub is_phase: bool,
    /// The index of its module, and an address within the instruction, as that module's file gives them.
    #[serde(skip_serializing_if = "is_default")]
    pub address: Option<(u32, u64)>,
    /// The source file and the line, once those have been looked up.
    #[serde(skip_serializing_if = "is_default")]
    pub line: Option<(Arc<str>, u32)>,
}

/// Every frame of every sample is hashed, and an address is much shorter than a name.
impl Hash for Location {
    fn hash<H: Hasher>(&self, state: &mut H) {
        match self.address {
            Some((_, address)) => address.hash(state),
            None => (&self.name, &self.line).hash(state),
        }
    }
}

impl Location {
    /// Code of which only a name is known.
    pub fn named(name: &str) -> Self {
        Self {
            name: name.into(),
            ..Self::default()
        }
    }

    /// An open phase.
    pub fn of_phase(name: &str) -> Self {
        Self {
            is_phase: true,
            ..Self::named(name)
        }
    }
}

/// A node's parent, the index of its location, and the samples whose innermost frame it was.
type Node = (Option<u32>, u32, u64);

/// All the samples of one run. [`Profile::stacks`](crate::Profile::stacks) turns them into CPU time.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Code {
    modules: Vec<Module>,
    locations: Vec<Location>,
    nodes: Vec<Node>,
    /// Samples that there was no room for.
    #[serde(default, skip_serializing_if = "is_default")]
    pub lost: u64,
}

impl Code {
    /// What the locations' addresses are in.
    pub fn modules(&self) -> &[Module] {
        &self.modules
    }

    /// Each stack, from its outermost frame inwards, with its number of samples.
    pub fn stacks(&self) -> impl Iterator<Item = (Vec<&Location>, u64)> {
        let parent = |node: &&Node| Some(&self.nodes[node.0? as usize]);
        self.nodes.iter().filter(|it| it.2 > 0).map(move |node| {
            let outwards = std::iter::successors(Some(node), parent);
            let mut stack = Vec::from_iter(outwards.map(|it| &self.locations[it.1 as usize]));
            stack.reverse();
            (stack, node.2)
        })
    }

    pub(crate) fn is_valid(&self) -> bool {
        let has_module = |it: &Location| {
            it.address
                .is_none_or(|it| (it.0 as usize) < self.modules.len())
        };
        self.locations.iter().all(has_module)
            && (0..)
                .zip(&self.nodes)
                .all(|(index, &(parent, location, _))| {
                    parent.is_none_or(|it| it < index) && (location as usize) < self.locations.len()
                })
    }

    /// What this has beyond an earlier snapshot of the same run.
    pub(crate) fn since(&self, earlier: &Self) -> Self {
        let before = HashMap::<_, _>::from_iter(earlier.stacks());
        let mut rest = CodeBuilder::with_modules_of(self);
        for (stack, samples) in self.stacks() {
            rest.add(
                &stack,
                samples.saturating_sub(*before.get(&stack).unwrap_or(&0)),
            );
        }
        rest.code.lost = self.lost.saturating_sub(earlier.lost);
        rest.code
    }
}

/// Adds stacks up, within a fixed limit of memory.
#[derive(Debug, Default)]
pub struct CodeBuilder {
    /// The samples so far.
    pub code: Code,
    locations: HashMap<Location, u32>,
    nodes: HashMap<(Option<u32>, u32), u32>,
}

impl CodeBuilder {
    /// An empty one, to which the locations of `code` can be added as they are.
    pub fn with_modules_of(code: &Code) -> Self {
        let mut builder = Self::default();
        builder.code.modules.clone_from(&code.modules);
        builder
    }

    /// The index by which locations refer to `module`.
    pub fn module(&mut self, module: &Module) -> u32 {
        let modules = &mut self.code.modules;
        let known = modules.iter().position(|it| it == module);
        known.unwrap_or_else(|| {
            modules.push(module.clone());
            modules.len() - 1
        }) as u32
    }

    /// Adds samples of a stack, which is given from its outermost phase to its innermost code.
    pub fn add(&mut self, stack: &[&Location], samples: u64) {
        let shorter = |builder: &mut Self| {
            let others = Location::named(OTHER_CALLERS);
            let phases = stack.iter().copied().take_while(|it| it.is_phase);
            let stack = Vec::from_iter(phases.chain([&others]).chain(stack.last().copied()));
            builder.node_of(&stack, 2 * MAX_NODES)
        };
        if samples > 0 {
            let count = match self.node_of(stack, MAX_NODES).or_else(|| shorter(self)) {
                Some(node) => &mut self.code.nodes[node as usize].2,
                None => &mut self.code.lost,
            };
            *count = count.saturating_add(samples);
        }
    }

    fn node_of(&mut self, stack: &[&Location], max_nodes: usize) -> Option<u32> {
        let mut parent = None;
        for &location in stack {
            let index = self.locations.get(location).copied();
            let known = index.and_then(|index| self.nodes.get(&(parent, index)).copied());
            if known.is_none() {
                let Code {
                    locations, nodes, ..
                } = &mut self.code;
                (nodes.len() < max_nodes).then_some(())?;
                let index = index.unwrap_or_else(|| {
                    self.locations
                        .insert(location.clone(), locations.len() as u32);
                    locations.push(location.clone());
                    locations.len() as u32 - 1
                });
                self.nodes.insert((parent, index), nodes.len() as u32);
                nodes.push((parent, index, 0));
            }
            parent = known.or(Some(self.code.nodes.len() as u32 - 1));
        }
        parent
    }

    /// Adds the samples of another run.
    pub(crate) fn merge(&mut self, other: &Code) {
        let modules = Vec::from_iter(other.modules.iter().map(|it| self.module(it)));
        let mut other = other.clone();
        for (module, _) in other.locations.iter_mut().flat_map(|it| &mut it.address) {
            *module = modules[*module as usize];
        }
        for (stack, samples) in other.stacks() {
            self.add(&stack, samples);
        }
        self.code.lost = self.code.lost.saturating_add(other.lost);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn past_the_limit_samples_keep_their_phase_and_function_and_then_are_counted_as_lost() {
        let (mut builder, phase) = (CodeBuilder::default(), Location::of_phase("parse"));
        let named = |number: usize| Location::named(&number.to_string());
        for number in 0..3 * MAX_NODES {
            builder.add(&[&phase, &named(number), &named(0)], 1);
        }
        let last = builder.code.stacks().last().unwrap().0;
        assert_eq!(last, [&phase, &Location::named(OTHER_CALLERS), &named(0)]);
        assert_eq!(builder.code.lost, 0);
        for number in 0..2 * MAX_NODES {
            builder.add(&[&phase, &named(number)], 1);
        }
        let Code { nodes, lost, .. } = &builder.code;
        let kept: u64 = nodes.iter().map(|it| it.2).sum();
        assert_eq!(
            (nodes.len(), kept + lost),
            (2 * MAX_NODES, 5 * MAX_NODES as u64)
        );
        assert!(*lost > 0 && builder.code.is_valid());
    }
}
