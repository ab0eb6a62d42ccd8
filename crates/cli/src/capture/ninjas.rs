//! What each Ninja of a build says of its commands, asked once for all that is worked out from it.

use super::follow::Observed;
use super::ninja::{Graph, Ninja};
use itertools::Itertools;
use std::collections::HashMap;

pub fn is_ninja(process: &Observed) -> bool {
    process.is_called("ninja") || process.is_called("ninja-build")
}

pub struct AskedNinja {
    pub ninja: Ninja,
    pub graph: Graph,
    /// For each command, one output of every statement that has it.
    outputs: HashMap<String, Vec<String>>,
}

impl AskedNinja {
    fn of(tool: &Observed) -> Self {
        let ninja = Ninja::started_as(&tool.arguments(), tool.folder.clone());
        let graph = ninja.graph().unwrap_or_default();
        let rules = ninja.rules(&graph).into_iter().flatten();
        Self {
            outputs: rules.map(|it| (it.command, it.output)).into_group_map(),
            ninja,
            graph,
        }
    }

    /// One output of the statement that `job` ran, unless several have its command.
    pub fn output_of(&self, job: &Observed) -> Option<&str> {
        // Ninja starts each command as `/bin/sh -c COMMAND`.
        let outputs = self.outputs.get(job.first_arguments().get(2)?)?;
        // Meson has a second statement with the command that makes the build file.
        let build_file = outputs.iter().find(|it| **it == self.ninja.file);
        (build_file.or(outputs.iter().all_equal_value().ok())).map(String::as_str)
    }
}

/// By the index of each Ninja's process.
#[derive(Default)]
pub struct Ninjas(HashMap<usize, AskedNinja>);

impl Ninjas {
    /// Asks those among `processes` that ran a command.
    pub fn ask(processes: &[Observed]) -> Self {
        let parents = processes.iter().filter_map(|it| it.parent).unique();
        let tools = parents.filter(|&index| {
            let tool = &processes[index];
            // Each of CMake's probes runs a Ninja of its own, in a folder that is gone by now.
            is_ninja(tool) && tool.folder.is_dir()
        });
        Self((tools.map(|index| (index, AskedNinja::of(&processes[index])))).collect())
    }

    pub fn of(&self, process: usize) -> Option<&AskedNinja> {
        self.0.get(&process)
    }
}
