//! The files that each header and each template cost their time in.

use super::ranking::{Allowance, Rankings};
use crate::analyze::Overview;
use crate::analyze::daily::{Touch, Touches};
use crate::analyze::front_end::{FrontEndCosts, HeaderRow, TemplateRow};
use crate::views::front_end::{self, Header};
use crate::views::{Request, daily, links, processes};
use std::collections::HashMap;
use timevar_document::{Document, Table};

/// The lists of each sort share this many rows.
const ROWS_OF_ALL: usize = 6_000;

#[derive(Default)]
pub struct FrontEndRankings {
    headers: Rankings,
    templates: Rankings,
}

impl FrontEndRankings {
    /// `costs` are those of the one file that the process compiled.
    pub fn add(&mut self, process: usize, costs: &FrontEndCosts) {
        for it in &costs.headers {
            (self.headers).add(&it.name, process, it.cost(), it.is_cost_estimated());
        }
        for it in &costs.templates {
            (self.templates).add(&it.name, process, it.total, it.is_estimated);
        }
    }
}

pub struct Headers<'a> {
    overview: &'a Overview,
    rankings: FrontEndRankings,
    headers: HashMap<&'a str, &'a HeaderRow>,
    templates: HashMap<&'a str, &'a TemplateRow>,
    build: Option<Touches<'a>>,
    /// Each has its index among the headers of `build`.
    touches: HashMap<&'a str, (usize, Touch<'a>)>,
    /// For the times of headers, their includers, and the times of templates.
    allowances: [Allowance; 3],
}

fn files(
    overview: &Overview,
    rankings: &Rankings,
    name: &str,
    allowance: &mut Allowance,
) -> Option<Table> {
    let ranking = rankings.get(name)?;
    let file = |index: usize| match &overview.processes[index] {
        it if it.file.is_empty() => (it.name(), processes::link(index)),
        it => (it.file.clone(), processes::link(index)),
    };
    let most = allowance.take(ranking.count());
    Some(ranking.table(["Its cost in each file", "file"], most, file))
}

impl<'a> Headers<'a> {
    pub fn of(overview: &'a Overview, rankings: FrontEndRankings, request: Request) -> Self {
        let (costs, build) = (&overview.front_end, front_end::touches(overview, request));
        let touches = build.iter().flat_map(Touches::all).enumerate();
        Self {
            overview,
            rankings,
            headers: costs.headers.iter().map(|it| (&*it.name, it)).collect(),
            templates: costs.templates.iter().map(|it| (&*it.name, it)).collect(),
            touches: touches.map(|it| (it.1.header, it)).collect(),
            build,
            allowances: [(); 3].map(|()| Allowance::of(ROWS_OF_ALL, request)),
        }
    }

    pub fn of_header(&mut self, name: &str) -> Option<Document> {
        let (timed, touch) = (self.headers.get(name).copied(), self.touches.get(name));
        if timed.is_none() && touch.is_none() {
            return None;
        }
        let [of_times, of_includers, _] = &mut self.allowances;
        let includers = self.build.as_ref().zip(touch).map(|(build, &(index, _))| {
            let most = of_includers.take(build.readers_of(index).count());
            daily::includers_of(build, index, most)
        });
        let touch = touch.map(|it| &it.1);
        let figures = front_end::header_table("", "header", &[Header { name, timed, touch }]);
        let files = files(self.overview, &self.rankings.headers, name, of_times);
        let document = links::place(name, None).with([figures]);
        Some(document.with(files).with(includers))
    }

    pub fn of_template(&mut self, name: &str) -> Option<Document> {
        let figures = front_end::template_table("", "template", &[self.templates.get(name)?]);
        let allowance = &mut self.allowances[2];
        let files = files(self.overview, &self.rankings.templates, name, allowance);
        Some(links::place(name, None).with([figures]).with(files))
    }
}
