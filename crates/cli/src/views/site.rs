//! All the views of a profile together, as the tabs of a page.

use super::details::Places;
use super::{Details, Request, VIEWS, View, links};
use crate::analyze::Overview;
use crate::formats::page::{Site, Tab};
use itertools::chain;
use std::collections::{HashMap, HashSet, VecDeque};
use timevar_document::{Block, Document, Link, quoted};
use timevar_profile::report;

/// Says how the command line narrowed the page, if it did.
fn notice(
    Request {
        selection, source, ..
    }: Request,
) -> Option<String> {
    let name = Some(selection.name).filter(|name| !name.is_empty());
    let limits = Vec::from_iter(chain!(
        source.map(|file| format!("only the compiling of {}", quoted(file))),
        name.map(|name| format!("only rows with {} in their names", quoted(name))),
        selection
            .top
            .map(|top| format!("only the first {top} of each list")),
    ));
    (!limits.is_empty()).then(|| format!("This page shows {}.", limits.join(", and ")))
}

/// Each place that a reader can get to from `tabs`. `place` makes one, and is given each link once.
pub(super) fn reachable(
    tabs: &[Tab],
    mut place: impl FnMut(&Link) -> Option<Document>,
) -> Vec<(Link, Document)> {
    let blocks = || tabs.iter().map(|tab| &tab.document.blocks);
    let mut findings = HashMap::new();
    for block in blocks().flatten() {
        if let Block::List(_, entries) = block {
            for entry in entries {
                findings.entry(&entry.link).or_insert(&entry.sentences);
            }
        }
    }
    let mut queue = VecDeque::from_iter(blocks().flat_map(|it| links::all_in(it)).cloned());
    let (mut all, mut seen) = (Vec::new(), HashSet::new());
    while let Some(link) = queue.pop_front() {
        let Some(mut document) = seen.insert(link.clone()).then(|| place(&link)).flatten() else {
            continue;
        };
        // Whoever follows a finding should still see what it was.
        if let Some(sentences) = findings.get(&Some(link.clone())) {
            document.blocks.insert(0, Block::Lead(sentences.to_vec()));
        }
        for block in &mut document.blocks {
            if let Block::Table(table) = block {
                for row in &mut table.rows {
                    row.link.take_if(|it| *it == link);
                }
            }
        }
        let onward = chain!(&document.parent, links::all_in(&document.blocks));
        for next in onward.filter(|it| !seen.contains(*it)).cloned() {
            // The parts of a place repeat its rows, so they compress well if they follow it.
            match !next.numbers.is_empty()
                && (next.kind, &next.numbers) == (link.kind, &link.numbers)
            {
                true => queue.push_front(next),
                false => queue.push_back(next),
            }
        }
        if document.shown().next().is_some() {
            all.push((link, document));
        }
    }
    all
}

/// The page opens with `first`, if there is anything to show in that.
pub fn site(overview: &Overview, details: Details, request: Request, first: Option<&View>) -> Site {
    let first_tab = first.map(|view| view.names[0]);
    let marked = |it: Document| it.with_times_estimated_if(overview.profile.has_assumed_rate());
    let tab = |view: &View| {
        let (id, title) = (view.names[0], view.title);
        ((view.has_tab)(overview) || first_tab == Some(id)).then_some(())?;
        let document = marked((view.document)(overview, request).ok()?);
        Some(Tab {
            id,
            title,
            document,
        })
    };
    let tabs = Vec::from_iter(VIEWS.iter().filter_map(tab));
    let mut places = Places::new(details, overview);
    Site {
        title: match overview.builds.first() {
            Some(build) => format!("timevar: a build by {}", build.steps[0].name),
            None => report::title(&overview.profile),
        },
        notice: notice(request),
        first_tab,
        details: reachable(&tabs, |link| places.of(link).map(marked)),
        tabs,
    }
}
