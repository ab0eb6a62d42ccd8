//! All the views of a profile together, as the tabs of a page.

use super::{Details, Request, VIEWS, View};
use crate::analyze::Overview;
use crate::formats::page::{Site, Tab};
use itertools::chain;
use timevar_document::{Document, quoted};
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
    Site {
        title: match overview.builds.first() {
            Some(build) => format!("timevar: a build by {}", build.steps[0].name),
            None => report::title(&overview.profile),
        },
        notice: notice(request),
        first_tab,
        tabs: VIEWS.iter().filter_map(tab).collect(),
        details: Vec::from_iter(
            details
                .finish(overview)
                .into_iter()
                .map(|(link, it)| (link, marked(it))),
        ),
    }
}
