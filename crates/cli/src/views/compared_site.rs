//! The page of `timevar diff`: a tab for each way to compare, and the places that its rows lead to.

use super::comparison::{self, Gate};
use super::request::ROWS_OF_A_PAGE;
use super::site::reachable;
use super::{Request, links};
use crate::analyze::diff::{Breakdown, By, ComparedRow, Comparison};
use crate::formats::page::{Site, Tab};
use std::path::PathBuf;
use timevar_document::{Block, Document, Link, Table, counted, quoted};

/// Only this many of the largest changes of each tab lead somewhere.
const MOST_PLACES: usize = 1_000;
/// The places of one tab share this many rows for each of their tables.
const ROWS_OF_ALL_PLACES: usize = 10_000;
const MOST_ROWS_OF_A_PLACE: usize = 400;
const PHASES_ON_FIRST_TAB: usize = 10;

/// The comparisons of one pair of sides. The first is the one that was asked for.
pub struct Comparisons<'a> {
    pub all: Vec<(By, &'a Comparison<'a>)>,
    pub breakdown: Option<&'a Breakdown>,
    /// The path of each trial on each side.
    pub paths: [&'a [PathBuf]; 2],
}

/// The id of a tab, which is also the kind of the links to its rows, and its title.
pub(super) fn names_of(by: By) -> (&'static str, &'static str) {
    match by {
        By::Step => ("steps", "Steps"),
        By::Phase => ("phases", "Phases"),
        By::Function => ("functions", "Functions"),
        By::Role => ("roles", "Roles"),
        By::File => ("files", "Files"),
        By::Unit => ("units", "Units"),
        By::Kind => ("kinds", "Kinds of unit"),
        By::Header => ("headers", "Headers"),
        By::Template => ("templates", "Templates"),
    }
}

fn side_in_words(paths: &[PathBuf]) -> String {
    let first = quoted(&paths[0].display().to_string());
    match paths.len() - 1 {
        0 => first,
        more => format!("{first} and {}", counted(more, "more run")),
    }
}

impl Comparisons<'_> {
    fn by(&self, wanted: By) -> Option<&Comparison<'_>> {
        self.all.iter().find(|it| it.0 == wanted).map(|it| it.1)
    }

    /// The tables that divide up one row of the comparison by `by`.
    fn parts_of(&self, by: By, name: &str, most: usize) -> Vec<Table> {
        // The rows are named as in the comparison by `of`, and have the times of that by `times`.
        let table = |[of, times]: [By; 2], title: &str, rows: Vec<ComparedRow>| {
            let all = self.by(times).filter(|_| !rows.is_empty())?;
            let titles = [title, &comparison::heading(all, all.measure.summed())];
            let mut table = comparison::table(all, of, titles, &rows, most);
            let counts = (table.columns.iter_mut()).filter(|it| it.key.ends_with("_count"));
            counts.for_each(|it| it.heading.clear());
            Some(table)
        };
        let mut tables = Vec::new();
        match self.breakdown {
            Some(breakdown) if by == breakdown.owners => {
                for of in Breakdown::PARTS {
                    let title = format!("Its {}", names_of(of).0);
                    tables.extend(table([of; 2], &title, breakdown.parts_of(name, of)));
                }
            }
            Some(breakdown) => {
                let title = format!("Its change in each of the {}", names_of(breakdown.owners).0);
                let rows = breakdown.owners_of(by, name);
                tables.extend(table([breakdown.owners, by], &title, rows));
            }
            None => {}
        }
        if let (By::Phase, Some(all)) = (by, self.by(By::Function)) {
            let ending = format!(" in {name}");
            let rows = all.rows.iter().filter(|it| it.name.ends_with(&ending));
            tables.extend(table(
                [By::Function; 2],
                "Its functions",
                rows.cloned().collect(),
            ));
        }
        tables
    }

    fn place(&self, link: &Link, request: Request) -> Option<Document> {
        let &(by, all) = self.all.iter().find(|it| names_of(it.0).0 == link.kind)?;
        let largest = &all.rows[..all.rows.len().min(MOST_PLACES)];
        let row = (largest.iter()).find(|it| Some(it.name) == link.name.as_deref())?;
        let most = (ROWS_OF_ALL_PLACES / largest.len()).min(MOST_ROWS_OF_A_PLACE);
        let parts = self.parts_of(by, row.name, request.selection.at_most(most).limit());
        (!parts.is_empty()).then_some(())?;
        let titles = ["", &comparison::heading(all, all.measure)];
        let figures = comparison::table(all, by, titles, std::slice::from_ref(row), 1);
        Some(links::place(row.name, None).with([figures]).with(parts))
    }

    /// `notes` say how the sides were read.
    pub fn site(&self, gate: Option<&Gate>, notes: &[String], request: Request) -> Site {
        let tab = |(by, all): (By, &Comparison), gate, notes, request| Tab {
            id: names_of(by).0,
            title: names_of(by).1,
            document: comparison::document(all, by, gate, notes, request),
        };
        let mut tabs = vec![tab(self.all[0], gate, notes, request)];
        let mut lesser = request;
        lesser.selection.top = request.selection.top.or(Some(ROWS_OF_A_PAGE));
        tabs.extend(self.all[1..].iter().map(|&it| tab(it, None, &[], lesser)));
        // Above the steps of a build that got quicker, phases that grew would look like its result.
        let total = self.all[0]
            .1
            .total
            .as_ref()
            .and_then(|it| it.change.as_ref());
        if let (By::Step, Some(all)) = (self.all[0].0, self.by(By::Phase))
            && total.is_some_and(|it| it.new > it.old)
        {
            let most = request.selection.at_most(PHASES_ON_FIRST_TAB).limit();
            let titles = ["The phases that changed most", all.measure.name()];
            let phases = comparison::table(all, By::Phase, titles, &all.rows, most);
            let blocks = &mut tabs[0].document.blocks;
            let at = blocks.iter().position(|it| matches!(it, Block::Table(_)));
            blocks.insert(at.unwrap_or(0), phases.excerpt().into());
        }
        let [old, new] = self.paths.map(side_in_words);
        Site {
            title: format!("timevar: the change in {}", self.all[0].1.measure.name()),
            notice: Some(format!("The old side is {old}, and the new side is {new}.")),
            first_tab: None,
            details: reachable(&tabs, |link| self.place(link, request)),
            tabs,
        }
    }
}
