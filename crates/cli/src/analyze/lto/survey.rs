//! Gathering what runs say of links, and joining it to the steps of builds.

use super::{LtoLink, Place, Worker, gcc, lld};
use crate::analyze::build::Build;
use crate::analyze::processes::Process;
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use timevar_profile::{Profile, Run};

/// Each key is the index of a run among all processes that left a profile.
#[derive(Default)]
pub struct LtoSurvey {
    partitions: HashMap<usize, Worker>,
    of_lld: BTreeMap<usize, LtoLink>,
}

impl LtoSurvey {
    pub fn add(&mut self, index: usize, run: &Run, profile: &Profile) {
        self.partitions
            .extend(gcc::partition_of(run, profile).map(|it| (index, it)));
        self.of_lld.extend(lld::link_of(run).map(|it| (index, it)));
    }

    /// The longest link comes first.
    pub fn finish(mut self, builds: &[Build], profiled: &[Process]) -> Vec<LtoLink> {
        let mut links = Vec::new();
        for build in builds {
            let processes = &build.record.processes;
            let mut partitions = HashMap::new();
            for step in &build.steps {
                for &index in &step.profiled {
                    let pid = profiled[index].pid;
                    let partition = self.partitions.remove(&index);
                    partitions.extend(partition.map(|it| ((step.index, pid), it)));
                    let Some(link) = self.of_lld.get_mut(&index) else {
                        continue;
                    };
                    let mut later = processes.iter().enumerate().skip(step.main_process);
                    if let Some((process, record)) = later.find(|it| it.1.pid == pid) {
                        link.peak_bytes = record.peak_bytes;
                        link.place = Some(Place {
                            build: build.index,
                            step: step.index,
                            process,
                        });
                    }
                }
            }
            links.extend(gcc::links_of(build, partitions));
        }
        links.extend(self.of_lld.into_values());
        for link in &mut links {
            link.workers.sort_by_key(|it| Reverse(it.busy_ns));
        }
        links.sort_by_key(|link| Reverse(link.wall_ns));
        links
    }
}
