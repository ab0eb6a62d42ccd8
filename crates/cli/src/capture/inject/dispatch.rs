//! The way into all probes.

use super::probe::{Plan, Planner, Probe};
use super::program::Program;
use super::{clang, gcc, java, lld, node, rustc};
use anyhow::Result;

/// `None` if this run of the program has nothing to time. An error says why it cannot be timed.
pub fn plan(planner: &mut Planner, probe: Probe, program: &Program) -> Result<Option<Plan>> {
    program.check_surroundings()?;
    match probe {
        Probe::Gcc => gcc::plan(planner, program),
        Probe::Clang => clang::plan(planner, program),
        Probe::Lld => lld::plan(planner, program),
        Probe::Rustc => rustc::plan(planner, program),
        Probe::Node => node::plan(planner, program),
        Probe::Java => java::plan(planner, program),
    }
}
