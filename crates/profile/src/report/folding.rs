//! Choosing the lines of a table of phases.
//!
//! Invariant: rows that are left out are summed in a "folded" line, so the self times that a table
//! shows always add up to its last line.

use super::selection::{Order, Selection};
use crate::raw::{sort_by, sort_by_key};
use crate::{Profile, Stats, Time};
use std::collections::HashSet;
use std::time::Duration;
use timevar_document::{Link, counted};

/// A report with no more call paths than this is not folded for being small.
const FEW_ROWS: usize = 20;

/// A row, followed by the rows within it.
type Tree<'a> = &'a [Stats];

/// One row of a profile, or a sum of rows.
pub(super) struct Line<'a> {
    pub name: String,
    pub depth: usize,
    pub self_time: Time,
    pub row: Option<&'a Stats>,
    /// It is no phase of the program's.
    pub is_footer: bool,
}

impl<'a> Line<'a> {
    pub fn of(row: &'a Stats) -> Self {
        Self {
            row: Some(row),
            is_footer: false,
            ..Self::sum(row.name().into(), row.depth(), row.self_time())
        }
    }

    fn sum(name: String, depth: usize, self_time: Time) -> Self {
        Self {
            name,
            depth,
            self_time,
            row: None,
            is_footer: true,
        }
    }

    pub fn phase(&self) -> Option<&'a Stats> {
        self.row.filter(|_| !self.is_footer)
    }
}

pub(super) fn folded(rows: usize) -> String {
    format!("({} folded)", counted(rows, "row"))
}

/// Makes the tables of a profile's phases.
#[derive(Clone, Debug)]
pub struct PhaseTables<'a> {
    pub(super) profile: &'a Profile,
    pub(super) selection: Selection<'a>,
    /// Rows with less wall time are folded.
    least: Duration,
    place: Link,
    pub(super) phases_of_a_unit: usize,
}

impl<'a> PhaseTables<'a> {
    /// Tables of the rows that `selection` names.
    pub fn of(profile: &'a Profile, selection: Selection<'a>) -> Self {
        Self {
            profile,
            selection,
            least: Duration::ZERO,
            place: Link::default(),
            phases_of_a_unit: 3,
        }
    }

    /// Folds rows with less than `percent` of the time in phases, unless they were asked for by name.
    pub fn folded_below(self, percent: f64) -> Self {
        let outside = self.profile.unattributed().self_time().wall();
        let in_phases = self.profile.total_time().wall().saturating_sub(outside);
        match self.profile.paths().len() > FEW_ROWS && percent > 0.0 {
            true => self.folded_under(in_phases.mul_f64((percent / 100.0).min(1.0))),
            false => self,
        }
    }

    /// Folds all but about the `most` longest call paths, unless rows were asked for by name.
    pub fn folded_past(self, most: usize) -> Self {
        let paths = self.profile.paths().iter();
        let mut times = Vec::from_iter(paths.map(|path| path.total_time().wall()));
        sort_by_key(&mut times, |time| *time);
        match times.iter().rev().nth(most) {
            Some(&time) => self.folded_under(time + Duration::from_nanos(1)),
            None => self,
        }
    }

    fn folded_under(mut self, least: Duration) -> Self {
        if self.selection.name.is_empty() {
            self.least = least;
        }
        self
    }

    /// Lists more of each unit's phases, for a page on which they are folded away at first.
    pub fn roomy(mut self) -> Self {
        self.phases_of_a_unit = 5;
        self
    }

    /// Has the name of each phase lead to that phase within `place`, and not over the whole profile.
    pub fn within(self, place: Link) -> Self {
        Self { place, ..self }
    }

    pub(super) fn link(&self, phase: &str) -> Link {
        self.place.clone().part(phase)
    }

    /// Divides `trees` into those to show, in order, and those to fold. `usual` is the order to use if
    /// the user chose none.
    fn shown_and_folded(&self, trees: Vec<Tree<'a>>, usual: Order) -> [Vec<Tree<'a>>; 2] {
        let Selection { name, order, .. } = self.selection;
        let is_named = |tree: &Tree| tree.iter().any(|row| row.name().contains(name));
        let (mut shown, mut folded): (Vec<_>, Vec<_>) = trees.into_iter().partition(is_named);
        let is_small = |tree: &Tree| tree[0].total_time().wall() < self.least;
        // Folding a single row would save no line, so it takes two small rows to fold them.
        if shown.iter().filter(|tree| is_small(tree)).count() > 1 {
            folded.extend(shown.extract_if(.., |tree| is_small(tree)));
        }
        sort_by(&mut shown, |a, b| {
            order.unwrap_or(usual).compare(&a[0], &b[0])
        });
        folded.extend(shown.split_off(self.selection.limit().min(shown.len())));
        [shown, folded]
    }

    /// As `shown_and_folded`, for rows that have none within them.
    pub(super) fn chosen(
        &self,
        rows: impl Iterator<Item = &'a Stats>,
        usual: Order,
    ) -> [Vec<&'a Stats>; 2] {
        let parts = self.shown_and_folded(rows.map(std::slice::from_ref).collect(), usual);
        parts.map(|trees| trees.into_iter().flatten().collect())
    }

    /// The phases that appear in the call tree, as opposed to those that are only spans or counters.
    pub(super) fn stacked(&self) -> impl Iterator<Item = &'a Stats> + use<'a> {
        let names = HashSet::<&str>::from_iter(self.profile.paths().iter().map(Stats::name));
        let phases = self.profile.phases().iter();
        phases.filter(move |phase| names.contains(phase.name()))
    }

    /// The phases that [`flat`](Self::flat) has a row for.
    pub fn shown(&self) -> Vec<&'a Stats> {
        let [shown, _] = self.chosen(self.stacked(), Order::SelfTime);
        shown
    }

    pub(super) fn flat_lines(&self) -> Vec<Line<'a>> {
        let [shown, rest] = self.chosen(self.stacked(), Order::SelfTime);
        let time = rest.iter().map(|phase| phase.self_time()).sum();
        let rest = (!rest.is_empty()).then(|| Line::sum(folded(rest.len()), 0, time));
        let lines = shown.into_iter().map(Line::of).chain(rest);
        lines.chain(self.last_lines()).collect()
    }

    pub(super) fn tree_lines(&self) -> Vec<Line<'a>> {
        // A tree can be thousands deep, so this keeps a stack of its own and does not recurse. Each
        // entry is a line, with the rows within it.
        let (mut lines, mut stack, mut forest) = (Vec::new(), Vec::new(), self.profile.paths());
        loop {
            let trees = forest.chunk_by(|_, next| next.depth() > forest[0].depth());
            let [shown, rest] = self.shown_and_folded(trees.collect(), Order::Total);
            if let Some(first) = rest.first() {
                let name = folded(rest.iter().map(|tree| tree.len()).sum());
                let time = rest.iter().map(|tree| tree[0].total_time()).sum();
                stack.push((Line::sum(name, first[0].depth(), time), &[][..]));
            }
            let shown = shown.into_iter().rev();
            stack.extend(shown.map(|tree| (Line::of(&tree[0]), &tree[1..])));
            let Some((line, within)) = stack.pop() else {
                lines.extend(self.last_lines());
                return lines;
            };
            lines.push(line);
            forest = within;
        }
    }

    fn last_lines(&self) -> [Line<'a>; 2] {
        let outside = Line {
            is_footer: true,
            ..Line::of(self.profile.unattributed())
        };
        let sum = Line::sum("sum".into(), 0, self.profile.total_time());
        [outside, sum]
    }
}
