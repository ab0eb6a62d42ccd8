//! Call paths, each with the names from the top of the tree down to it.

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
