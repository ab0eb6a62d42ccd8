//! A profile as a document of tables and sentences, which prints as the report. Any thread may make one.
//!
//! [`Report`] is the whole report. The other items are its parts, for a program that makes views of its own.
//!
//! Invariants: an estimate is marked, and a figure that was not measured is absent.

mod findings;
mod flame;
mod folding;
mod gaps;
mod inside;
mod phases;
mod remarks;
mod selection;
mod side_tables;
pub mod units;

pub use findings::findings;
use findings::{pool_table, tail_table};
pub use folding::PhaseTables;
pub use inside::lost_samples;
pub use phases::{amount, calls, where_time_went};
pub use remarks::{legend, title, warnings};
pub use selection::{Order, Selection};

use crate::{Profile, Thread};
use std::fmt;
use timevar_document::{Block, Document, Table};

/// Rows with less than this percentage of the time in phases are folded, unless the user says otherwise.
pub const SMALL_PERCENT: f64 = 0.1;
/// How many of the slowest units are shown below the tables of phases.
const FEW_UNITS: usize = 3;
/// The same for functions, and for waits.
const FEW_INSIDE: usize = 8;

/// How a [`Report`] arranges its rows.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum View {
    /// A row per call path, under its parent.
    #[default]
    Tree,
    /// A row per phase, by self time.
    Flat,
    /// A tree per thread.
    Threads,
    /// Only the units: figures per kind, and the slowest with where their time went.
    Units,
}

/// A profile laid out as text, in 100 columns.
///
/// ```
/// let profile = timevar_profile::Profile::default();
/// println!("{}", profile.report().view(timevar_profile::View::Flat).fold_below(1.0));
/// ```
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Report<'a> {
    profile: &'a Profile,
    view: View,
    fold_below: f64,
    selection: Selection<'a>,
}

impl Profile {
    /// The report, to be adjusted and printed.
    pub fn report(&self) -> Report<'_> {
        Report {
            profile: self,
            view: View::default(),
            fold_below: SMALL_PERCENT,
            selection: Selection::default(),
        }
    }
}

impl<'a> Report<'a> {
    /// Chooses the arrangement. The default is the tree.
    pub fn view(self, view: View) -> Self {
        Self { view, ..self }
    }

    /// Folds away rows with less than `percent` of the time in phases. The default is 0.1; 0 shows
    /// every row. A report of at most 20 rows is never folded.
    pub fn fold_below(mut self, percent: f64) -> Self {
        self.fold_below = percent;
        self
    }

    /// Sorts the rows. By default a tree is sorted by total time, and a flat table by self time.
    pub fn order(mut self, order: Order) -> Self {
        self.selection.order = Some(order);
        self
    }

    /// Shows at most this many rows under each parent, and folds the rest.
    pub fn top(mut self, rows: usize) -> Self {
        self.selection.top = Some(rows);
        self
    }

    /// Shows only rows with `text` in their names, and those around them. The rest are folded.
    pub fn matching(mut self, text: &'a str) -> Self {
        self.selection.name = text;
        self
    }
}

impl fmt::Display for Report<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let tables = PhaseTables::of(self.profile, self.selection).folded_below(self.fold_below);
        let of_threads = match self.view {
            View::Threads => trees_of_threads(self.profile, self.selection, self.fold_below),
            _ => Vec::new(),
        };
        let main = of_threads.into_iter().map(Block::Table).collect();
        let document = document(&tables, self.view, main, &|_| None);
        document
            .with_times_estimated_if(self.profile.has_assumed_rate())
            .fmt(f)
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.report().fmt(f)
    }
}

/// A thread's name, with its number if another has that name too, and with the number of threads that
/// it stands for if that is several.
pub fn thread_name(thread: Thread) -> String {
    match (thread.count(), thread.number_among_namesakes()) {
        (1, None) => thread.name().into(),
        (1, Some(number)) => format!("{} #{number}", thread.name()),
        (count, _) => format!("{} x{count}", thread.name()),
    }
}

/// The call tree of each thread, folded as [`Report::fold_below`] says.
pub fn trees_of_threads(profile: &Profile, selection: Selection, fold_below: f64) -> Vec<Table> {
    let mut trees = Vec::new();
    for run in profile.runs() {
        for thread in run.threads() {
            let mut heading = format!("thread {}", thread_name(thread));
            if profile.runs().len() > 1 {
                heading += &format!(" in {}", run.pid());
            }
            let own = profile.of_thread(thread);
            let tables = PhaseTables::of(&own, selection).folded_below(fold_below);
            trees.push(tables.tree(&heading, &heading));
        }
    }
    trees
}

/// One view of a profile, with its title, its legend, its warnings and its findings. `more` follows
/// the view's main tables. The view of threads has no main tables but those.
pub fn document(
    tables: &PhaseTables,
    view: View,
    more: Vec<Block>,
    process: units::ProcessOfUnit,
) -> Document {
    let profile = tables.profile;
    let (main, mut notes): (Vec<Block>, _) = match view {
        _ if profile.phases().is_empty() => {
            let inside = tables.inside_phases(2 * FEW_INSIDE).map(Block::Table);
            (inside.into(), legend(profile, false))
        }
        View::Units if profile.units().is_empty() => {
            (Vec::new(), vec!["No unit has finished.".into()])
        }
        View::Units => {
            let main = tables.unit_tables(process).map(Block::Table);
            let mut main = Vec::from(main);
            main.insert(2, tail_table(profile).into());
            main.extend(more);
            (main, Vec::new())
        }
        _ => (
            phase_blocks(tables, view, more, process),
            legend(profile, view != View::Threads),
        ),
    };
    notes.extend(warnings(profile));
    let document = Document {
        title: title(profile),
        is_wrapped: true,
        ..Document::default()
    };
    document
        .with(main)
        .with([Block::Notes(notes)])
        .with(findings(profile))
}

fn phase_blocks(
    tables: &PhaseTables,
    view: View,
    more: Vec<Block>,
    process: units::ProcessOfUnit,
) -> Vec<Block> {
    let mut blocks = Vec::new();
    match view {
        View::Flat => blocks.push(tables.flat("Phases").into()),
        View::Tree => blocks.push(tables.tree("Call tree", "phase").into()),
        _ => {}
    }
    blocks.extend(more);
    // The first side table has elapsed times, which are those of all threads together.
    let side = tables
        .side_tables()
        .into_iter()
        .skip(usize::from(view == View::Threads));
    blocks.extend(side.map(|it| Block::Table(if view == View::Flat { it } else { it.excerpt() })));
    blocks.extend(tables.inside_phases(FEW_INSIDE).map(Block::Table));
    let mut few = tables.clone();
    few.selection = Selection::default().at_most(few.selection.limit().min(FEW_UNITS));
    let mut of_units = Vec::from(few.unit_tables(process));
    of_units.insert(2, tail_table(tables.profile));
    blocks.extend(of_units.into_iter().map(|it| it.excerpt().into()));
    blocks.extend(pool_table(tables.profile).map(Block::Table));
    blocks
}
