//! What a source file would save by not including a header.
//!
//! That is less than the header's total, because a header within it that is also included from
//! elsewhere would then be read there. The headers that would really go are those which every chain
//! of `#include` lines reaches through it: its subtree in the dominator tree of the include graph.

use crate::records::FrontEnd;

/// For each include, the last file that every chain to it passes through. This is the iterative
/// algorithm of Cooper, Harvey and Kennedy. It needs a file's dominators to have lower indexes than
/// its own, and they do, since they are among the files that it was first read within.
fn dominators(front_end: &FrontEnd, directives: &[(u32, u32)]) -> Vec<usize> {
    let includes = front_end.includes.iter();
    let mut dominator = Vec::from_iter(includes.map(|include| include.parent as usize));
    let tree = (0..).zip(&front_end.includes);
    let tree = tree.map(|(index, include)| (include.parent, index));
    loop {
        let mut has_changed = false;
        for (from, to) in directives.iter().copied().chain(tree.clone()) {
            let (mut ours, mut theirs) = (dominator[to as usize], from as usize);
            while ours != theirs {
                (ours, theirs) = (ours.min(theirs), dominator[ours.max(theirs)]);
            }
            has_changed |= std::mem::replace(&mut dominator[to as usize], ours) != ours;
        }
        if !has_changed {
            return dominator;
        }
    }
}

/// The saving for each include, unless the file's `#include` lines are unknown.
pub fn savings(front_end: &FrontEnd) -> Option<Vec<u64>> {
    let dominator = dominators(front_end, front_end.directives.as_ref()?);
    let mut savings = Vec::from_iter(
        front_end
            .includes
            .iter()
            .map(|include| include.self_ns.saturating_add(include.deferred_ns)),
    );
    for index in (1..savings.len()).rev() {
        savings[dominator[index]] = savings[dominator[index]].saturating_add(savings[index]);
    }
    Some(savings)
}

#[cfg(test)]
mod tests {
    use crate::records::{FrontEnd, Include};

    #[test]
    fn a_header_that_another_needs_is_not_saved() {
        let include = |(file, parent, self_ns): (&str, u32, u64)| Include {
            file: file.into(),
            parent,
            self_ns,
            deferred_ns: 0,
        };
        let includes = [
            ("a.cc", 0, 0),
            ("heavy.h", 0, 1),
            ("/inc/string", 1, 10),
            ("/inc/bits/traits.h", 2, 100),
            ("/inc/regex", 1, 1000),
            ("light.h", 0, 10_000),
        ];
        let mut front_end = FrontEnd {
            includes: includes.map(include).into(),
            ..FrontEnd::default()
        };
        assert_eq!(super::savings(&front_end), None);
        front_end.resolve_directives([(5, "string"), (4, "../bits/traits.h"), (5, "egex")]);
        let savings = super::savings(&front_end).unwrap();
        assert_eq!(savings[1..], [1001, 10, 100, 1000, 10_000]);
    }
}
