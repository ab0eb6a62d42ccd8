//! A link by lld, from the modules that its trace names.

use super::{Cost, LtoLink, Optimiser, Worker, slowest_first};
use crate::import::label;
use crate::records::LtoModule;
use itertools::Itertools;
use timevar_profile::Run;

fn thread(name: &str, modules: &[&LtoModule]) -> Worker {
    let cost = |name: &str, file: Option<&String>, wall_ns| Cost {
        name: name.into(),
        file: file.cloned(),
        wall_ns,
        cpu_ns: None,
    };
    let starts = modules.iter().filter_map(|it| it.start_ns);
    let ends = (modules.iter()).filter_map(|it| Some(it.start_ns?.saturating_add(it.wall_ns)));
    let functions = modules.iter().flat_map(|module| {
        let functions = module.functions.iter();
        functions.map(|(name, ns)| cost(name, Some(&module.name), *ns))
    });
    Worker {
        name: name.into(),
        time: starts.min().zip(ends.max()).map(|(start, end)| start..end),
        busy_ns: (modules.iter().map(|it| it.wall_ns)).fold(0, u64::saturating_add),
        files: slowest_first(modules.iter().map(|it| cost(&it.name, None, it.wall_ns))),
        functions: slowest_first(functions),
        ..Worker::default()
    }
}

/// `None` unless the run is of a link that optimised modules.
pub fn link_of(run: &Run) -> Option<LtoLink> {
    let modules = LtoModule::all_of(run);
    let threads = modules.iter().into_group_map_by(|it| &it.thread);
    let threads = threads.into_iter().sorted_by_key(|it| it.0);
    let workers = Vec::from_iter(threads.map(|(name, modules)| thread(name, &modules)));
    (!workers.is_empty()).then(|| LtoLink {
        optimiser: Optimiser::Lld,
        output: label(run, "file").unwrap_or_default().into(),
        place: None,
        wall_ns: run.duration().as_nanos() as u64,
        workers,
        modules,
        peak_bytes: None,
    })
}
