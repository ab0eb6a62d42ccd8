//! The modules that lld optimised, and its backend threads.
//!
//! lld has no event for the whole of a module. A thread runs the optimiser's passes over it, and then
//! generates its code within one `OptModule` event, which names it. So a module lasts from its
//! thread's first event after the previous module to the end of that one.

use super::event::Event;
use super::function_name::function_name;
use super::threads::Threads;
use crate::records::LtoModule;
use itertools::Itertools;
use std::cmp::Reverse;
use std::collections::HashMap;

const MAX_MODULES: usize = 1 << 17;
/// How many functions are kept of each module.
const FUNCTIONS: usize = 3;
/// How much is kept of the stretches of work on functions, in the modules that are not yet finished.
const MAX_STRETCH_BYTES: usize = 64 << 20;
/// A longer symbol is cut, and then cannot be demangled.
const MAX_SYMBOL_CHARS: usize = 1 << 14;
/// The events that name a function, as it is optimised and as its code is generated.
const OF_FUNCTIONS: [&str; 3] = [
    "PassManager<llvm::Function>",
    "PassManager<Function>",
    "OptFunction",
];

/// Work on one function.
struct Stretch {
    function: String,
    start: u64,
    length: u64,
}

impl Stretch {
    fn bytes(&self) -> usize {
        size_of::<Self>() + self.function.len()
    }
}

fn slowest_functions(stretches: Vec<Stretch>) -> Vec<(String, u64)> {
    let times = stretches.into_iter().map(|it| (it.function, it.length));
    let sums = (times.into_grouping_map()).reduce(|sum, _, ns| sum.saturating_add(ns));
    let sums = sums.into_iter().map(|(name, ns)| (Reverse(ns), name));
    let slowest = sums.k_smallest(FUNCTIONS);
    (slowest.map(|(ns, symbol)| (function_name(&symbol), ns.0))).collect()
}

struct Module {
    thread: usize,
    name: String,
    start: u64,
    end: u64,
    functions: Vec<(String, u64)>,
}

#[derive(Default)]
struct Progress {
    previous_end: u64,
    /// The earliest start among the events since then.
    start: Option<u64>,
    /// Those since then, of which none is within another.
    stretches: Vec<Stretch>,
}

#[derive(Default)]
pub struct LtoEvents {
    /// By the thread's index.
    progress: HashMap<usize, Progress>,
    modules: Vec<Module>,
    /// The size of the stretches that all threads hold.
    stretch_bytes: usize,
    /// The earliest start of any event.
    start: Option<u64>,
    /// The linker's own thread, and when it began to optimise. Only a link has this.
    linker: Option<(usize, u64)>,
}

impl LtoEvents {
    /// Each thread's events must come in the order of their ends, as LLVM writes them.
    pub fn add(&mut self, event: &Event, thread: usize) {
        let (start, Some(length)) = (event.time(), event.length()) else {
            return;
        };
        self.start = Some(start.min(self.start.unwrap_or(start)));
        let progress = self.progress.entry(thread).or_default();
        if start >= progress.previous_end {
            progress.start = Some(start.min(progress.start.unwrap_or(start)));
        }
        match (&*event.name, event.args.detail.as_str()) {
            ("LTO", _) => self.linker = Some((thread, start)),
            ("OptModule", Some(name)) if self.modules.len() < MAX_MODULES => {
                progress.previous_end = start + length;
                self.stretch_bytes -= progress.stretches.iter().map(Stretch::bytes).sum::<usize>();
                self.modules.push(Module {
                    thread,
                    name: name.chars().take(1024).collect(),
                    start: progress.start.take().unwrap_or(start),
                    end: start + length,
                    functions: slowest_functions(std::mem::take(&mut progress.stretches)),
                });
            }
            (name, Some(function)) if OF_FUNCTIONS.contains(&name) => {
                while let Some(inner) = progress.stretches.pop_if(|it| it.start >= start) {
                    self.stretch_bytes -= inner.bytes();
                }
                if self.stretch_bytes < MAX_STRETCH_BYTES {
                    let stretch = Stretch {
                        function: function.chars().take(MAX_SYMBOL_CHARS).collect(),
                        start,
                        length,
                    };
                    self.stretch_bytes += stretch.bytes();
                    progress.stretches.push(stretch);
                }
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
            let start = module.start.max(lto_start);
            LtoModule {
                name: module.name,
                thread: name.clone(),
                wall_ns: module.end.saturating_sub(start),
                start_ns: self.start.map(|first| start.saturating_sub(first)),
                functions: module.functions,
            }
        };
        self.modules.into_iter().map(record_of).collect()
    }
}
