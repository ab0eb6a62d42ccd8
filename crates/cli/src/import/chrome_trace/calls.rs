//! The run that a trace's calls and spans make, whichever tool wrote them.
//!
//! Tools write calls in any order: clang writes each when it ends, so inner calls come first. They
//! are therefore sorted, by way of temporary files if there are many, before they are nested.

use super::clang_totals::Totals;
use super::event::{Event, TIME_ZERO};
use super::front_end::{FrontEndEvents, MAX_NAMES, MAX_SPANS};
use super::lto::LtoEvents;
use super::pairs::Pairs;
use super::slice::{Slice, Track};
use super::thread_tree::ThreadTree;
use super::threads::Threads;
use crate::import::contents::{run_from, run_id};
use crate::import::query::Detail;
use crate::import::sorter::Sorter;
use crate::records::LtoModule;
use anyhow::Result;
use std::path::Path;
use timevar_profile::Run;
use timevar_profile::{MeasuredTimes, RunBuilder};

pub struct Calls {
    pub run: RunBuilder,
    pub pairs: Pairs,
    detail: Detail,
    front_end: FrontEndEvents,
    lto: LtoEvents,
    sorter: Sorter,
    totals: Totals,
    slices: u64,
    /// The first start and the last end of any slice.
    extent: (u64, u64),
    has_cpu_time: bool,
    /// A hash of all slices that does not depend on their order.
    digest: u64,
}

impl Calls {
    pub fn new(path: &Path, detail: Detail) -> Self {
        Self {
            run: run_from(path, MeasuredTimes::WallAndCpu),
            pairs: Pairs::default(),
            detail,
            front_end: FrontEndEvents::default(),
            lto: LtoEvents::default(),
            extent: (u64::MAX, 0),
            sorter: Sorter::default(),
            totals: Totals::default(),
            slices: 0,
            has_cpu_time: false,
            digest: 0,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.slices == 0 && self.totals.is_empty()
    }

    pub fn add(&mut self, event: &Event, threads: &mut Threads) -> Result<()> {
        // Each total is on a thread that clang makes up for it.
        if let Some((name, count)) =
            (event.name.strip_prefix("Total ")).zip(event.args.count.as_u64())
        {
            let ns = event.length().unwrap_or(0);
            self.totals.add_total(self.run.phase(name), count, ns);
            return Ok(());
        }
        let thread = threads.index_of(event)?;
        self.front_end.add(event);
        if self.detail == Detail::Everything {
            self.lto.add(event, thread);
        }
        let Some(slice) = self.pairs.add(&mut self.run, event, thread)? else {
            return Ok(());
        };
        let identity = (
            event.pid,
            event.tid,
            slice.call.start,
            slice.call.end,
            &event.name,
        );
        self.digest = self.digest.wrapping_add(run_id(identity));
        self.slices += 1;
        self.extent = (
            self.extent.0.min(slice.call.start),
            self.extent.1.max(slice.call.end),
        );
        if self.detail == Detail::FrontEnd {
            return Ok(());
        }
        self.has_cpu_time |= slice.call.cpu_ns.is_some();
        if slice.track != Track::Stack {
            self.totals.add_span(slice);
        }
        Ok(self.sorter.push(slice.to_record(self.slices as u32))?)
    }

    /// `beginning_us` is the time of day that the events count from, if the trace says. Also gives
    /// warnings of what was cut off or left out.
    pub fn finish(
        self,
        threads: &mut Threads,
        beginning_us: Option<u64>,
        path: &Path,
    ) -> Result<(Run, Vec<String>)> {
        let Self {
            mut run,
            mut totals,
            ..
        } = self;
        let tool = (!totals.is_empty() || beginning_us.is_some()).then_some("clang");
        let mut tree: Option<(usize, ThreadTree)> = None;
        let ((first, last), mut overlapping) = (self.extent, 0);
        let modules = self.lto.finish(threads);
        for record in self.sorter.sorted() {
            let slice = Slice::from_record(record?);
            if let Some((_, tree)) = tree.take_if(|(thread, _)| *thread != slice.thread) {
                overlapping += tree.finish(&mut run, self.has_cpu_time);
            }
            let (_, tree) = tree.get_or_insert_with(|| {
                let (name, number) = (threads.name(slice.thread), threads.number(slice.thread));
                let root = run.thread(name.or(tool).unwrap_or(&number));
                (slice.thread, ThreadTree::new(root))
            });
            tree.add(&mut run, slice)?;
            totals.add_listed(slice);
        }
        overlapping += tree.map_or(0, |(_, tree)| tree.finish(&mut run, self.has_cpu_time));
        if self.detail == Detail::Everything {
            totals.add_omitted_calls_to(&mut run);
        }
        let mut warnings = Vec::new();
        if let count @ 1.. = self.front_end.left_out() {
            warnings.push(format!("headers and instantiations past the limit of {MAX_SPANS}, or of {MAX_NAMES} names of up to 1 KiB, count towards those around them: {count}"));
        }
        if overlapping > 0 {
            warnings.push(format!(
                "calls that overlap without nesting were cut short: {overlapping}"
            ));
            run.note("Some calls of a trace overlapped without nesting, and were cut short.");
        }
        let offset = first.min(last).saturating_sub(TIME_ZERO);
        let start = beginning_us.map(|us| us.saturating_mul(1000).saturating_add(offset));
        // With no time of day, two equal traces are the same run only if they are the same file.
        let place = start.is_none().then(|| path.canonicalize().ok());
        let id = run_id((beginning_us, self.digest, place));
        let program = threads.program.as_deref().or(tool).unwrap_or("trace");
        let mut run = run.finish(id, program, start, last.saturating_sub(first));
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if let Some(front_end) = self.front_end.finish(&name) {
            front_end.attach_to(&mut run)?;
        }
        LtoModule::attach_all(&modules, &mut run)?;
        Ok((run, warnings))
    }
}
