//! Naming a compiler's driver, such as `gcc`, by the processes that it started.
//!
//! A driver starts a few processes for each source in turn, and then perhaps a linker. If it did
//! several of these pieces of work, it counts as a shell, so that each piece becomes a step.

use crate::capture::classify::{Invocation, file_name};
use crate::capture::follow::Observed;
use crate::capture::kind::Kind;
use crate::records::ProcessRecord;
use itertools::Itertools;
use std::path::Path;

/// Pairs each of `children` with the first process of its piece of work. A compiler whose input the
/// driver was not given reads what the one before it wrote, as an assembler does.
fn pieces(records: &[ProcessRecord], children: &[usize], driver: &Invocation) -> Vec<[usize; 2]> {
    let mut first: Option<usize> = None;
    let piece_of = |&child: &usize| {
        let record = &records[child];
        let begins_one = match Kind::named(&record.kind) {
            Kind::Compile => driver.names(&record.subject),
            kind => kind == Kind::Link,
        };
        if begins_one && first.is_none_or(|first| records[first].subject != record.subject) {
            first = Some(child);
        }
        Some([child, first?])
    };
    children.iter().filter_map(piece_of).collect()
}

/// `records` has one for each of `processes`.
pub fn name_by_their_work(records: &mut [ProcessRecord], processes: &[Observed], root: &Path) {
    let kind_of = |record: &ProcessRecord| Kind::named(&record.kind);
    let children = (processes.iter().enumerate())
        .filter_map(|(index, process)| Some((process.parent?, index)))
        .filter(|&(parent, _)| matches!(kind_of(&records[parent]), Kind::Compile | Kind::Link));
    // A driver that another one started, as under a cache, comes first.
    for (index, children) in children.into_group_map().into_iter().sorted().rev() {
        let (process, typed) = (&processes[index], processes[index].arguments());
        let driver = Invocation {
            arguments: process.expanded_arguments.as_ref().unwrap_or(&typed),
            folder: &process.folder,
            root,
        };
        let pieces = pieces(records, &children, &driver);
        let firsts = pieces.iter().map(|[_, first]| *first).dedup();
        let compiles = Vec::from_iter(firsts.filter(|&it| kind_of(&records[it]) == Kind::Compile));
        match (&compiles[..], kind_of(&records[index])) {
            ([], _) => {}
            (&[only], Kind::Compile) => records[index].subject = records[only].subject.clone(),
            _ => {
                // The compilers' own outputs have temporary names.
                let variant = driver.variant();
                for &compile in &compiles {
                    records[compile].variant.clone_from(&variant);
                }
                for [child, first] in pieces {
                    records[child].continues = (child != first).then_some(first as u32);
                }
                let record = &mut records[index];
                let program = record.command.split(' ').next().unwrap_or_default();
                record.subject = file_name(program).into();
                record.kind = Kind::Shell.name().into();
            }
        }
    }
}
