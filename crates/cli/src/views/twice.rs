//! What the first screen says of files that a build compiled more than once.

use crate::analyze::build::{Build, Repeats};
use timevar_document::{Block, Cell, counted, quoted};

/// There is none unless the repeats took a twentieth of the build's CPU time.
pub fn note(build: &Build) -> Option<Block> {
    let Repeats { files, extra, .. } = Repeats::of(build);
    let cpu_ns = (extra.iter().filter_map(|it| it.cpu_ns)).fold(0, u64::saturating_add);
    let longest = extra.iter().max_by_key(|it| (it.cpu_ns, &it.name))?;
    (cpu_ns >= build.record.cpu_ns? / 20).then(|| {
        Block::Notes(vec![format!(
            "The build compiled {} more than once, such as {}. The repeats took {} of CPU time.",
            counted(files, "file"),
            quoted(build.subject_of(longest)),
            Cell::nanoseconds(cpu_ns),
        )])
    })
}
