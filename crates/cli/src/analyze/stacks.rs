//! Call paths, each with the names from the top of the tree down to it.

use itertools::Itertools;
use std::collections::HashMap;
use timevar::{Profile, Stats};

pub type Stack<'a> = (Vec<&'a str>, &'a Stats);

pub fn all(profile: &Profile) -> impl Iterator<Item = Stack<'_>> {
    profile.paths().iter().scan(Vec::new(), |open, path| {
        open.truncate(path.depth());
        open.push(path.name());
        Some((open.clone(), path))
    })
}

/// Those that have `name` in one of their names. The unattributed time comes last, as a path of its own.
pub fn named<'a>(profile: &'a Profile, name: &'a str) -> impl Iterator<Item = Stack<'a>> {
    let rest = profile.unattributed();
    let stacks = all(profile).chain([(vec![rest.name()], rest)]);
    stacks.filter(move |(names, _)| names.iter().any(|frame| frame.contains(name)))
}

/// The sampled code of each call path.
pub struct CodeByPath<'a>(HashMap<Vec<String>, Vec<timevar_profile::Stack<'a>>>);

impl<'a> CodeByPath<'a> {
    pub fn of(profile: &'a Profile) -> Self {
        Self(
            profile
                .stacks()
                .into_iter()
                .into_group_map_by(|it| it.phases.clone()),
        )
    }

    pub fn within(&self, names: &[&str]) -> &[timevar_profile::Stack<'a>] {
        let names = Vec::from_iter(names.iter().map(|&it| it.to_owned()));
        self.0.get(&names).map_or(&[], Vec::as_slice)
    }
}
