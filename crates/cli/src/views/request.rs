//! What the user asked to see, and how much room there is to show it.

use timevar_profile::Profile;
use timevar_profile::report::{PhaseTables, SMALL_PERCENT, Selection};

/// The length of a table on a page, unless the user asks for more.
pub(super) const ROWS_OF_A_PAGE: usize = 5_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Room {
    /// It is read from top to bottom, so tables are short.
    Screen,
    /// Tables scroll, and links lead to details.
    Page,
    /// A program reads it, and wants every row with every figure.
    Export,
}

#[derive(Clone, Copy)]
pub struct Request<'a> {
    pub selection: Selection<'a>,
    /// The one source file that the runs were chosen by, if they were.
    pub source: Option<&'a str>,
    pub shows_all: bool,
    pub room: Room,
}

impl<'a> Request<'a> {
    /// The selection, with these numbers of rows unless the user asked for a number or for all.
    pub(super) fn rows(&self, on_screen: usize, on_page: usize) -> Selection<'a> {
        let usual = match self.room {
            Room::Screen if !self.shows_all => Some(on_screen),
            Room::Page if !self.shows_all => Some(on_page),
            _ => None,
        };
        Selection {
            top: self.selection.top.or(usual),
            ..self.selection
        }
    }

    /// The selection for a table that has all of its rows wherever they fit.
    pub(super) fn all_rows(&self) -> Selection<'a> {
        self.rows(usize::MAX, ROWS_OF_A_PAGE)
    }

    /// The selection for a table of the largest few, which no other order would suit.
    pub(super) fn largest(&self, on_screen: usize, on_page: usize) -> Selection<'a> {
        let usual = if self.room == Room::Page {
            on_page
        } else {
            on_screen
        };
        Selection {
            name: self.selection.name,
            order: None,
            top: self.selection.top.or(Some(usual)),
        }
    }

    pub(super) fn small_percent(&self) -> f64 {
        if self.shows_all { 0.0 } else { SMALL_PERCENT }
    }

    pub(super) fn phase_tables(&self, profile: &'a Profile) -> PhaseTables<'a> {
        let tables = PhaseTables::of(profile, self.all_rows());
        match self.room {
            Room::Page if self.shows_all => tables.roomy(),
            Room::Page => tables.roomy().folded_past(ROWS_OF_A_PAGE),
            _ => tables.folded_below(self.small_percent()),
        }
    }
}
