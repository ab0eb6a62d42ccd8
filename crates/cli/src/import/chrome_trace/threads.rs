//! The threads of a trace, and the names that its metadata gives them.

use super::event::{Event, Id};
use anyhow::{Result, ensure};
use std::collections::HashMap;

const MAX_THREADS: usize = 4096;
const MAX_NAME_CHARS: usize = 256;
/// The metadata by which Node shows itself, and the name that its runs get. The name in its trace is
/// the process's title, into which a program may have copied its arguments.
const NODE: &str = "node";

#[derive(Default)]
pub struct Threads {
    /// By process id and thread id.
    indexes: HashMap<(Id, Id), usize>,
    /// Each one's id and name, by its index.
    threads: Vec<(Id, Option<String>)>,
    /// The name of the first process that has one.
    pub program: Option<String>,
}

impl Threads {
    /// For a trace that is known to be Node's, even if it was cut short before Node said so.
    pub fn of_node() -> Self {
        Self {
            program: Some(NODE.into()),
            ..Self::default()
        }
    }

    /// The index of the event's thread, which is added if it is new.
    pub fn index_of(&mut self, event: &Event) -> Result<usize> {
        let next = self.threads.len();
        let index = *self.indexes.entry((event.pid, event.tid)).or_insert(next);
        ensure!(
            index < MAX_THREADS,
            "more than the limit of {MAX_THREADS} threads"
        );
        if index == next {
            self.threads.push((event.tid, None));
        }
        Ok(index)
    }

    pub fn add_metadata(&mut self, event: &Event) -> Result<()> {
        let name = event.args.name.as_str().filter(|name| !name.is_empty());
        let name = name.map(|name| name.chars().take(MAX_NAME_CHARS).collect());
        match &*event.name {
            "process_name" => self.program = self.program.take().or(name),
            NODE => self.program = Some(NODE.into()),
            "thread_name" => {
                let index = self.index_of(event)?;
                self.threads[index].1 = name;
            }
            // Other metadata says how to draw the trace.
            _ => {}
        }
        Ok(())
    }

    pub fn rename(&mut self, index: usize, name: &str) {
        self.threads[index].1 = Some(name.into());
    }

    pub fn name(&self, index: usize) -> Option<&str> {
        self.threads[index].1.as_deref()
    }

    /// What to call a thread that has no name, or none yet.
    pub fn number(&self, index: usize) -> String {
        self.threads[index].0.0.to_string()
    }
}
