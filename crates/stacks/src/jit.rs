//! The names of code that a JIT has made: those that it reports, and those in its perf map.
#![cfg_attr(
    not(target_os = "linux"),
    allow(dead_code, reason = "nothing is sampled")
)]

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex, OnceLock};

/// Past this many, methods at new addresses get no name.
const MAX_METHODS: usize = 1 << 18;
const MAX_NAME_BYTES: usize = 400;
const WAITING_METHODS: usize = 1 << 14;

type Method = (u64, u64, Arc<str>);

/// It is set once stacks are sampled.
static REPORTS: OnceLock<(SyncSender<Method>, Mutex<Receiver<Method>>)> = OnceLock::new();

/// Names the `size` bytes of code that a JIT has made at `address`. It does nothing unless stacks are sampled.
pub fn name_code(address: u64, size: u64, name: &str) {
    if let Some((sender, _)) = REPORTS.get() {
        // If too many are waiting, this one goes without a name.
        let _ = sender.try_send((address, size, name.into()));
    }
}

pub(crate) fn accept_reports() {
    REPORTS.get_or_init(|| {
        let (sender, receiver) = sync_channel(WAITING_METHODS);
        (sender, Mutex::new(receiver))
    });
}

#[derive(Default)]
pub(crate) struct JitCode {
    /// The end and the name of each method, by its start. They do not overlap.
    methods: BTreeMap<u64, (u64, Arc<str>)>,
    /// How much of the perf map has been read.
    map_read: u64,
}

impl JitCode {
    fn add(&mut self, (start, size, name): Method) {
        let end = start.saturating_add(size);
        // A JIT reuses the memory of code that it has thrown away.
        while let Some((&old, _)) = self
            .methods
            .range(..end)
            .next_back()
            .filter(|it| it.1.0 > start)
        {
            self.methods.remove(&old);
        }
        if self.methods.len() < MAX_METHODS {
            self.methods.insert(start, (end, name));
        }
    }

    pub fn take_reports(&mut self) {
        // In a forked child the lock may be held for good.
        if let Some(Ok(receiver)) = REPORTS.get().map(|it| it.1.try_lock()) {
            receiver.try_iter().for_each(|method| self.add(method));
        }
    }

    /// Reads the lines that have been added to the process's perf map.
    pub fn read_perf_map(&mut self) -> Option<()> {
        let path = std::path::PathBuf::from(format!("/tmp/perf-{}.map", std::process::id()));
        let mut file = File::open(path.is_file().then_some(path)?).ok()?;
        file.seek(SeekFrom::Start(self.map_read)).ok()?;
        let (mut file, mut line) = (BufReader::new(file), Vec::new());
        // A line that lacks its end is still being written.
        while file
            .by_ref()
            .take(1 << 20)
            .read_until(b'\n', &mut line)
            .is_ok()
            && line.ends_with(b"\n")
        {
            self.map_read += line.len() as u64;
            line.truncate(MAX_NAME_BYTES);
            method_in(&String::from_utf8_lossy(&line))
                .into_iter()
                .for_each(|it| self.add(it));
            line.clear();
        }
        Some(())
    }

    pub fn name_at(&self, address: u64) -> Option<Arc<str>> {
        let (_, (end, name)) = self.methods.range(..=address).next_back()?;
        (address < *end).then(|| name.clone())
    }
}

fn method_in(line: &str) -> Option<Method> {
    let mut fields = line.trim().splitn(3, ' ');
    let mut number = || u64::from_str_radix(fields.next()?.trim_start_matches("0x"), 16).ok();
    Some((number()?, number()?, fields.next()?.into()))
}

#[test]
fn later_code_replaces_what_it_overlaps() {
    let mut code = JitCode::default();
    for line in [
        "100 20 old one",
        "0x120 0x20 kept\r\n",
        "no method",
        "110 8 new",
    ] {
        method_in(line).into_iter().for_each(|it| code.add(it));
    }
    let names = [0x100, 0x110, 0x118, 0x13f].map(|it| code.name_at(it));
    assert_eq!(names, [None, Some("new".into()), None, Some("kept".into())]);
}
