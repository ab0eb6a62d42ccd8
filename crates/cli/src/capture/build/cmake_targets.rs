//! Which of CMake's targets need which, in a build with its makefiles.
//!
//! The make that reads `Makefile2` has a rule `DIR/all` for each target, which needs those of other targets.
//! Its recipe runs a make for `DIR/depend`, one for `DIR/build`, and then prints "Built target NAME".

use crate::capture::follow::Observed;
use crate::capture::rebuilds::Makefile;
use crate::records::ProcessRecord;
use itertools::Itertools;
use std::collections::HashMap;

pub fn reads_the_targets(make: &Observed) -> bool {
    (make.arguments().iter()).any(|it| it == "CMakeFiles/Makefile2")
}

/// `jobs` are those of the make at `tool`, in the order of their starts.
pub fn add_needs(
    records: &mut [ProcessRecord],
    (tool, make): (usize, &Observed),
    jobs: &[(usize, &Observed)],
) {
    let makefile = Makefile::read(&make.arguments(), &make.folder);
    // The latest job of each target, by its folder, and the folder of each target's name.
    let (mut latest, mut folders) = (HashMap::<String, u32>::new(), HashMap::<_, String>::new());
    for &(index, job) in jobs {
        let words = job.first_arguments().join(" ").replace('"', "");
        let last = words.split_whitespace().next_back().unwrap_or_default();
        let folder = match last.rsplit_once('/') {
            Some((folder, "depend" | "build")) => Some(folder.to_owned()),
            _ => folders.get(&format!("{last}.dir")).cloned(),
        };
        let Some(folder) = folder else {
            continue;
        };
        let rules = makefile.needs_of(&format!("{folder}/all"));
        let others = rules.iter().filter_map(|it| it.strip_suffix("/all"));
        let needs = match latest.get(&folder) {
            Some(&earlier) => vec![earlier],
            None => Vec::from_iter(others.filter_map(|it| latest.get(it).copied()).sorted()),
        };
        let waited_for = needs
            .iter()
            .max_by_key(|&&it| records[it as usize].end_ns());
        records[index].waited_for = Some(waited_for.copied().unwrap_or(tool as u32));
        records[index].needs = needs;
        folders.extend((folder.rsplit_once('/')).map(|it| (it.1.to_owned(), folder.clone())));
        latest.insert(folder, index as u32);
    }
}
