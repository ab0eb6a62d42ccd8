//! Source files that a build compiled more than once, into different objects.

use super::{Build, Step};
use crate::capture::kind::Kind;
use itertools::Itertools;

#[derive(Default)]
pub struct Repeats<'a> {
    /// How many source files were compiled more than once.
    pub files: usize,
    /// All but the longest compile of each.
    pub extra: Vec<&'a Step>,
    /// The compiles that libtool did for static libraries, after the same for shared ones.
    pub static_copies: Vec<&'a Step>,
}

/// Where libtool puts the static copy of `object`, if that is one for a shared library.
fn static_copy_of(object: &str) -> Option<String> {
    let (folder, name) = object.rsplit_once('/')?;
    let above = folder.strip_suffix(".libs")?;
    (above.is_empty() || above.ends_with('/')).then(|| format!("{above}{name}"))
}

impl<'a> Repeats<'a> {
    pub fn of(build: &'a Build) -> Self {
        let processes = &build.record.processes;
        let output = |step: &Step| processes[step.main_process].variant.as_deref();
        let is_of_libtool = |step: &Step| {
            let parent = step.parent.map(|it| &build.steps[it]);
            parent.is_some_and(|it| build.subject_of(it) == "libtool")
        };
        // Crates and Go packages have other variants than objects, and namesakes that are not the same.
        let compiles = build.steps.iter().filter(|step| {
            let is_object = output(step).is_some_and(|it| it.ends_with(".o"));
            step.kind == Kind::Compile && is_object && step.status.is_none_or(|it| it == 0)
        });
        let by_source = compiles.into_group_map_by(|step| build.subject_of(step));
        let mut repeats = Self::default();
        for (source, steps) in by_source {
            // A compile that names no source is named after its output.
            if source.ends_with(".o") || steps.iter().map(|it| output(it)).all_equal() {
                continue;
            }
            repeats.files += 1;
            let copies = steps
                .iter()
                .filter_map(|it| Some((it.parent, static_copy_of(output(it)?)?)));
            let copies = Vec::from_iter(copies);
            let is_copy = |step: &&Step| {
                let mut copies = copies.iter();
                is_of_libtool(step)
                    && copies.any(|it| it.0 == step.parent && Some(&*it.1) == output(step))
            };
            repeats
                .static_copies
                .extend(steps.iter().copied().filter(is_copy));
            let shortest_first = steps.into_iter().sorted_by_key(|it| it.wall_ns());
            repeats.extra.extend(shortest_first.dropping_back(1));
        }
        repeats
    }
}
