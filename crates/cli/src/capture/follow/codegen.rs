//! How much of rustc's work its threads could share, however few jobs cargo allowed it.
//!
//! rustc checks a crate on one thread. That thread then hands each codegen unit to a new thread called
//! `opt NAME`. With LTO, once those have all ended, each unit gets another that is called `lto NAME`.

use crate::capture::procfs;
use crate::records::Codegen;
use nix::unistd::Pid;
use std::collections::HashMap;
use std::time::Duration;

const STAGES: [&[u8]; 2] = [b"opt ", b"lto "];

#[derive(Clone, Default)]
pub struct CodegenThreads {
    /// The process's CPU time when each live thread began. A thread has no name yet at that moment.
    began_at: HashMap<Pid, Duration>,
    /// The same for the first thread of a codegen unit.
    first_began_at: Option<Duration>,
    cpu: Duration,
    /// The most CPU time of one thread, in each stage.
    longest: [Duration; 2],
}

impl CodegenThreads {
    pub fn began(&mut self, process: Pid, thread: Pid) {
        (self.began_at).extend(procfs::own_cpu(process).map(|cpu| (thread, cpu)));
    }

    /// The thread must not have been reaped yet.
    pub fn ended(&mut self, thread: Pid, cpu: Duration) {
        let Some(began_at) = self.began_at.remove(&thread) else {
            return;
        };
        let name = procfs::read(thread, "comm").unwrap_or_default();
        if let Some(stage) = STAGES.iter().position(|it| name.starts_with(it)) {
            self.first_began_at = Some(self.first_began_at.unwrap_or(began_at).min(began_at));
            self.cpu += cpu;
            self.longest[stage] = self.longest[stage].max(cpu);
        }
    }

    /// `all_cpu` is that of the whole process.
    pub fn record(&self, all_cpu: Duration) -> Option<Codegen> {
        let cpu = all_cpu.saturating_sub(self.first_began_at?);
        let handing_out = cpu.saturating_sub(self.cpu);
        Some(Codegen {
            cpu_ns: cpu.as_nanos() as u64,
            least_ns: (handing_out.max(self.longest[0]) + self.longest[1]).as_nanos() as u64,
            is_of_library: false,
        })
    }
}
