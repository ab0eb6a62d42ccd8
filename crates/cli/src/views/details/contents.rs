//! The phases and units of one process or thread, and a place for each of those phases there.

use super::phase::Phases;
use crate::views::{Request, links, processes};
use itertools::{Itertools, chain};
use std::collections::HashMap;
use std::time::Duration;
use timevar_document::{Block, Document, Link};
use timevar_profile::report::{PhaseTables, Selection};
use timevar_profile::{Profile, UnitRecord};

/// The processes share this many rows of phases, which keeps the page of a large build small. So do the threads.
const ROWS_OF_ALL: usize = 60_000;
const FEWEST_ROWS: usize = 4;
const MOST_ROWS: usize = 400;
/// With fewer rows than this, fewer of each unit's phases are listed too.
const ROOMY_FROM: usize = 60;
/// With more processes than this, a phase within one has only its row and its units.
const FEW: usize = 64;
/// About this many of those rows lead to a place: the rows of the processes or threads with the most time.
const PLACES_OF_ALL: usize = 3_000;

pub struct Contents<'a> {
    request: Request<'a>,
    /// The places of phases within processes and threads.
    pub phases: HashMap<Link, Document>,
    /// The time of each process or thread that has such places, and their links. The longest is first.
    owners: Vec<(Duration, Vec<Link>)>,
}

/// The name may be that of a process's own file, so it does not filter what is within the process.
pub fn within_process(request: Request, rows: usize) -> Selection {
    Selection {
        name: "",
        ..request.selection.at_most(rows)
    }
}

impl<'a> Contents<'a> {
    pub fn new(request: Request<'a>) -> Self {
        Self {
            request,
            phases: HashMap::new(),
            owners: Vec::new(),
        }
    }

    /// Keeps the places so far, and gives those that follow room of their own.
    pub fn with_new_room(self) -> Self {
        let owners = Vec::new();
        Self { owners, ..self }
    }

    /// `with_units` has the units of `place`, which is one of `count` that share the room.
    pub fn of(
        &mut self,
        [profile, with_units]: [&Profile; 2],
        place: &Link,
        count: usize,
    ) -> Vec<Block> {
        let share = (ROWS_OF_ALL / count.max(1)).clamp(FEWEST_ROWS, MOST_ROWS);
        let rows = if self.request.shows_all {
            usize::MAX
        } else {
            share
        };
        let [of_phases, of_units] = [rows, rows / 3].map(|it| within_process(self.request, it));
        let unit_link = |unit: &UnitRecord| {
            (count <= FEW).then(|| (String::new(), links::to(links::UNIT, unit.name())))
        };
        let tables = PhaseTables::of(profile, of_phases).within(place.clone());
        let unit_tables = match PhaseTables::of(with_units, of_units) {
            tables if rows >= ROOMY_FROM => tables.roomy(),
            tables => tables,
        };
        let [_, _, slowest, of_other_kinds, by_cpu] =
            unit_tables.within(place.clone()).unit_tables(&unit_link);
        let blocks = Vec::from_iter(chain!(
            processes::where_time_went(profile)
                .map(|it| Block::Notes(vec![format!("Its time was {it}.")])),
            (profile.paths().len() <= rows)
                .then(|| tables.flame())
                .flatten(),
            [tables.flat("Phases"), slowest, of_other_kinds, by_cpu].map(Block::Table),
        ));

        let (time, most_owners) = (profile.total_time().wall(), FEW.max(PLACES_OF_ALL / share));
        let rank = self.owners.partition_point(|it| it.0 >= time);
        if rank >= most_owners {
            return blocks;
        }
        let mut own = Vec::new();
        let phases = Phases::of(profile, with_units.slowest_units_by_kind(), place.clone());
        let linked = links::all_in(&blocks).into_iter();
        let linked = linked.filter(|it| it.kind == place.kind).unique();
        // Even with all rows, the number of places has to stay within bounds.
        for name in linked.filter_map(|it| it.name.as_deref()).take(3 * share) {
            let units = phases.units_in(name, of_units.limit(), &unit_link);
            let inside = (count <= FEW).then(|| phases.inside(name));
            let document = links::place(name, Some(place.clone()))
                .with(phases.row("Its time here", name))
                .with(Some(units).filter(|it| !it.rows.is_empty()))
                .with(inside.into_iter().flatten());
            own.push(place.clone().part(name));
            self.phases.insert(place.clone().part(name), document);
        }
        self.owners.insert(rank, (time, own));
        let outranked = self.owners.drain(most_owners.min(self.owners.len())..);
        for link in outranked.flat_map(|it| it.1) {
            self.phases.remove(&link);
        }
        blocks
    }
}
