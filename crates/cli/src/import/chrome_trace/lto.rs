//! The modules that lld optimised, and its backend threads.
//!
//! lld has no event for the whole of a module. A thread runs the optimiser's passes over it, and then
//! generates its code within one `OptModule` event, which names it. So a module lasts from its
//! thread's first event after the previous module to the end of that one.

use super::event::Event;
use super::threads::Threads;
use crate::records::LtoModule;
use std::collections::HashMap;

const MAX_MODULES: usize = 1 << 17;

struct Module {
    thread: usize,
    name: String,
    start: u64,
    end: u64,
}

#[derive(Default)]
struct Progress {
    previous_end: u64,
    /// The earliest start among the events since then.
    start: Option<u64>,
}

#[derive(Default)]
pub struct LtoEvents {
    /// By the thread's index.
    progress: HashMap<usize, Progress>,
    modules: Vec<Module>,
    /// The linker's own thread, and when it began to optimise. Only a link has this.
    linker: Option<(usize, u64)>,
}

impl LtoEvents {
    /// Each thread's events must come in the order of their ends, as LLVM writes them.
    pub fn add(&mut self, event: &Event, thread: usize) {
        let (start, Some(length)) = (event.time(), event.length()) else {
            return;
        };
        let progress = self.progress.entry(thread).or_default();
        if start >= progress.previous_end {
            progress.start = Some(start.min(progress.start.unwrap_or(start)));
        }
        match (&*event.name, event.args.detail.as_str()) {
            ("LTO", _) => self.linker = Some((thread, start)),
            ("OptModule", Some(name)) if self.modules.len() < MAX_MODULES => {
                progress.previous_end = start + length;
                self.modules.push(Module {
                    thread,
                    name: name.chars().take(1024).collect(),
                    start: progress.start.take().unwrap_or(start),
                    end: start + length,
                });
            }
            _ => {}
        }
    }

    /// Gives the modules. It also numbers the backend threads, since lld 14 names all alike.
    pub fn finish(self, threads: &mut Threads) -> Vec<LtoModule> {
        let Some((linker, lto_start)) = self.linker else {
            return Vec::new();
        };
        let mut names = HashMap::from([(linker, "lld".to_owned())]);
        threads.rename(linker, "lld");
        let record_of = |module: Module| {
            let next = names.len();
            let name = names.entry(module.thread).or_insert_with(|| {
                let name = format!("LTO backend {next}");
                threads.rename(module.thread, &name);
                name
            });
            LtoModule {
                name: module.name,
                thread: name.clone(),
                wall_ns: module.end.saturating_sub(module.start.max(lto_start)),
            }
        };
        self.modules.into_iter().map(record_of).collect()
    }
}
