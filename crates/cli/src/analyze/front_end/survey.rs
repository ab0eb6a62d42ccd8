//! Gathering the headers and templates of runs, and choosing rows from them.

use super::headers::{HeaderRow, HeaderSums};
use super::templates::{TemplateRow, TemplateSums};
use crate::import::Index;
use crate::records::FrontEnd;
use itertools::Itertools;
use std::cmp::Reverse;
use std::time::Duration;
use timevar::{Order, Run};
use timevar_profile::report::Selection;

/// Both lists have the costliest first.
#[derive(Default)]
pub struct FrontEndCosts {
    /// How many source files had their headers and templates timed.
    pub files: u64,
    /// How many of those have times from clang's traces. The others' are from samples of GCC.
    pub traced_files: u64,
    pub headers: Vec<HeaderRow>,
    pub templates: Vec<TemplateRow>,
    /// The time of all headers. It overlaps that of the templates.
    pub header_time: Duration,
    pub template_time: Duration,
    roots: Vec<String>,
}

pub struct FrontEndSurvey {
    headers: HeaderSums,
    templates: TemplateSums,
    costs: FrontEndCosts,
}

impl FrontEndSurvey {
    /// For the runs of `index`, which have yet to be added.
    pub fn new(index: &Index) -> Self {
        let builds = index.commands().iter().flat_map(|command| &command.build);
        Self::under(builds.map(|build| build.root.clone()).collect())
    }

    fn under(roots: Vec<String>) -> Self {
        Self {
            headers: HeaderSums::under(roots.clone()),
            templates: TemplateSums::default(),
            costs: FrontEndCosts {
                roots,
                ..FrontEndCosts::default()
            },
        }
    }

    pub fn add(&mut self, run: &Run) {
        if let Some(front_end) = FrontEnd::of(run) {
            self.add_source(&front_end);
        }
    }

    fn add_source(&mut self, front_end: &FrontEnd) {
        self.headers.add(front_end);
        self.templates.add(front_end);
        self.costs.files += 1;
        self.costs.traced_files += u64::from(!front_end.sampled);
    }

    pub fn finish(self) -> FrontEndCosts {
        let mut headers = Vec::from_iter(self.headers.rows());
        // Of two headers with one cost, the outer one comes first.
        headers.sort_by(|a, b| {
            (b.cost(), a.chain.len(), &a.name).cmp(&(a.cost(), b.chain.len(), &b.name))
        });
        let mut templates = Vec::from_iter(self.templates.rows());
        templates.sort_by(|a, b| (b.total, &a.name).cmp(&(a.total, &b.name)));
        FrontEndCosts {
            header_time: sum(headers.iter().map(|row| row.self_time)),
            template_time: sum(templates.iter().map(|row| row.self_time)),
            headers,
            templates,
            ..self.costs
        }
    }
}

fn sum(times: impl Iterator<Item = Duration>) -> Duration {
    times.fold(Duration::ZERO, Duration::saturating_add)
}

/// `keys` gives a row's name, self time and number of files. The rows are in order of their costs.
fn select<'a, Row>(
    rows: &'a [Row],
    selection: Selection,
    keys: fn(&Row) -> (&str, Duration, u64),
) -> Vec<&'a Row> {
    let named = rows
        .iter()
        .filter(|row| keys(row).0.contains(selection.name));
    let mut chosen = named.collect_vec();
    match selection.order {
        Some(Order::Name) => chosen.sort_by_key(|&row| keys(row).0),
        Some(Order::SelfTime) => chosen.sort_by_key(|row| Reverse(keys(row).1)),
        Some(Order::Calls) => chosen.sort_by_key(|row| Reverse(keys(row).2)),
        _ => {}
    }
    chosen.truncate(selection.limit());
    chosen
}

impl FrontEndCosts {
    /// Whether some of the times are from samples of GCC.
    pub fn is_sampled(&self) -> bool {
        self.traced_files < self.files
    }

    pub fn select_headers(&self, selection: Selection) -> Vec<&HeaderRow> {
        select(&self.headers, selection, |row| {
            (&row.name, row.self_time, row.files)
        })
    }

    pub fn select_templates(&self, selection: Selection) -> Vec<&TemplateRow> {
        select(&self.templates, selection, |row| {
            (&row.name, row.self_time, row.files)
        })
    }

    /// The costs of one of the source files by itself.
    pub fn of_source(&self, front_end: &FrontEnd) -> Self {
        let mut survey = FrontEndSurvey::under(self.roots.clone());
        survey.add_source(front_end);
        survey.finish()
    }
}
