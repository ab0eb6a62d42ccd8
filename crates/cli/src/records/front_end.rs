//! The cost of each header and template of one source file.
//!
//! Invariant: an include comes after the one that it is within. A record from a file is checked for
//! that, so its indexes can be followed without a panic.

use super::is_default;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::sync::Arc;
use timevar_profile::{Error, Run};

/// The name of the attachment, which is its key in a stored run.
const NAME: &str = "front_end";

/// Where the front end's time went in one source file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct FrontEnd {
    /// The compiler's working folder, from which relative paths start, if that is known.
    #[serde(skip_serializing_if = "is_default")]
    pub folder: String,
    /// The times are shares of CPU time by samples. Otherwise they are wall times that were measured.
    #[serde(skip_serializing_if = "is_default")]
    pub sampled: bool,
    /// The source file itself, and then each time that a header was read.
    pub includes: Vec<Include>,
    /// Every `#include`, also one that a guard made the compiler skip, as the indexes of the file that
    /// has it and of the header that it names. It is `None` if the directives were not seen.
    #[serde(skip_serializing_if = "is_default")]
    pub directives: Option<Vec<(u32, u32)>>,
    /// Each template that was instantiated, once.
    #[serde(skip_serializing_if = "is_default")]
    pub templates: Vec<Template>,
}

/// One reading of one file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Include {
    /// Its path, as the compiler spelled it.
    pub file: String,
    /// The index of the file that included it. The source file has its own index, 0.
    #[serde(skip_serializing_if = "is_default")]
    pub parent: u32,
    /// Its time without that of the headers within it, and with the instantiations that it asked for.
    #[serde(skip_serializing_if = "is_default")]
    pub self_ns: u64,
    /// An estimate of those instantiations that are not in `self_ns`, because the compiler put them
    /// off to the end of the source file without saying who asked for them.
    #[serde(skip_serializing_if = "is_default")]
    pub deferred_ns: u64,
}

/// All instantiations of one template.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Template {
    /// Its qualified name, without template arguments.
    pub name: String,
    /// With the instantiations within them. Time in which it is within itself counts once.
    pub total_ns: u64,
    /// Without those.
    #[serde(skip_serializing_if = "is_default")]
    pub self_ns: u64,
}

fn last_part(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or(path)
}

impl FrontEnd {
    /// The headers and templates of the file that `run` compiled, if they were timed.
    pub fn of(run: &Run) -> Option<Arc<Self>> {
        Self::read(run).ok().flatten()
    }

    /// As `of`, with an error for a record that is damaged.
    pub fn read(run: &Run) -> Result<Option<Arc<Self>>, Error> {
        match run.attachments.get::<Self>(NAME)? {
            Some(front_end) if !front_end.is_valid() => Err(Error::damaged(
                "the includes of a source file are out of order",
            )),
            front_end => Ok(front_end),
        }
    }

    /// Replaces any record that `run` has with this one.
    pub fn attach_to(&self, run: &mut Run) -> Result<(), Error> {
        run.attachments.set(NAME, self)
    }

    /// Sets `directives` from the index of each including file and the name between its quotes or
    /// brackets. A name stands for every header whose path ends in it. A header that was read more
    /// than once has no guard, so each of its readings belongs to its own parent and is left out.
    pub fn resolve_directives<'a>(&mut self, spelled: impl IntoIterator<Item = (u32, &'a str)>) {
        let mut readings: HashMap<&str, Option<u32>> = HashMap::new();
        for (index, include) in (0..).zip(&self.includes).skip(1) {
            let only = readings.entry(&include.file).and_modify(|it| *it = None);
            only.or_insert(Some(index));
        }
        let mut by_name: HashMap<&str, Vec<(&str, u32)>> = HashMap::new();
        for (path, only) in readings {
            let same_name = by_name.entry(last_part(path)).or_default();
            same_name.extend(only.map(|index| (path, index)));
        }
        let mut directives = Vec::new();
        for (from, name) in spelled {
            let name = name.rsplit("./").next().unwrap_or(name);
            for &(path, to) in by_name.get(last_part(name)).into_iter().flatten() {
                let folder = path.strip_suffix(name);
                if to != from && folder.is_some_and(|it| it.is_empty() || it.ends_with('/')) {
                    directives.push((from, to));
                }
            }
        }
        directives.sort_unstable();
        directives.dedup();
        self.directives = Some(directives);
    }

    /// Whether the invariant of this module holds.
    fn is_valid(&self) -> bool {
        let is_known = |&(from, to): &(u32, u32)| (from.max(to) as usize) < self.includes.len();
        let is_in_order = |(index, include): (u32, &Include)| include.parent < index.max(1);
        !self.includes.is_empty()
            && (0..).zip(&self.includes).all(is_in_order)
            && self.directives.iter().flatten().all(is_known)
    }
}
