//! What is shown first: the answer in a sentence, and the top of the other views' tables.

use super::{
    Request, Room, View, build, daily, front_end, history, lto, phases, processes, setbacks, twice,
    units,
};
use crate::analyze::Overview;
use crate::analyze::outcomes::first_failure;
use crate::analyze::processes::{is_gcc_build, select};
use crate::import::Detail;
use anyhow::Result;
use itertools::chain;
use timevar_document::{Block, Cell, Document, Table, quoted};
use timevar_profile::report::{self, PhaseTables, Selection};
use timevar_profile::{Profile, Stats};

/// The length of each list, but for those of a build on a screen.
pub const TOP: usize = 10;
const PASSES_OF_GCC: usize = 25;
const MOST_LINKS: usize = 3;

pub const VIEW: View = View {
    names: &["summary"],
    title: "Summary",
    help: "What held a build up, or the top of each table",
    detail: Detail::Everything,
    has_tab: |_| true,
    document: summary,
};

/// What is printed when the user names no view.
pub fn first_screen(overview: &Overview, mut request: Request) -> Result<Document> {
    if !overview.builds.is_empty() && request.source.is_none() {
        return summary(overview, request);
    }
    let more = within_compilers(overview, request);
    let document = if is_gcc_build(&overview.processes) {
        // GCC's passes do not nest, and there are hundreds, so they get a short flat table.
        request.selection = request.rows(PASSES_OF_GCC, PASSES_OF_GCC);
        let roles = (!request.shows_all).then(|| processes::roles(&overview.processes));
        (phases::FLAT.document)(overview, request)?.with(roles)
    } else if overview.units.censuses > 0 {
        request.selection = request.rows(units::ROWS_ON_SCREEN, units::ROWS_ON_SCREEN);
        units::units(overview, request)?
    } else {
        (phases::TREE.document)(overview, request)?
    };
    Ok(document.with(more))
}

fn summary(overview: &Overview, request: Request) -> Result<Document> {
    let mut more = within_compilers(overview, request);
    let Some((last, earlier)) = overview.builds.split_last() else {
        let mut document = of_profile(overview, request, more);
        history::add_finding(&mut document, 1, overview);
        return Ok(setbacks::leading(document, overview, request));
    };
    more.extend(report::findings(&overview.profile).filter(|_| request.room == Room::Page));
    more.extend(twice::note(last));
    if overview.builds.len() >= daily::BUILDS_OF_A_TREND {
        let last_one = format!(
            "What follows is of the last build, {}.",
            quoted(&overview.recordings[last.index])
        );
        return Ok(Document::default()
            .with(daily::trend_blocks(overview, "", TOP))
            .with([Block::Notes(vec![last_one])])
            .with(build::summary(last, request, more)));
    }
    // What is in `more` is of all builds together, so it is shown once, with the last.
    let earlier = earlier
        .iter()
        .flat_map(|it| build::summary(it, request, Vec::new()));
    Ok(Document::default()
        .with(earlier)
        .with(build::summary(last, request, more)))
}

fn within_compilers(overview: &Overview, request: Request) -> Vec<Block> {
    let costliest = front_end::costliest(&overview.front_end, request.largest(build::TOP, TOP));
    let hint = "`--view headers` and `--view templates` list and explain them all.";
    let hint = (!costliest.is_empty()).then(|| Block::Hint(hint.into()));
    let links = 0..overview.lto_links.len().min(MOST_LINKS);
    let links =
        links.map(|index| lto::table(overview, index, build::TOP, Selection::default().at_most(0)));
    let excerpt = |table: Table| Block::Table(table.excerpt());
    chain!(costliest.into_iter().map(excerpt), hint, links.map(excerpt)).collect()
}

/// Names the phase with the most self time that was not idle.
fn headline(profile: &Profile, tables: &PhaseTables) -> Option<String> {
    let busy = |it: &Stats| {
        it.self_time()
            .wall()
            .saturating_sub(profile.idle_time(it.name()))
    };
    let (time, name) = profile
        .phases()
        .iter()
        .map(|it| (busy(it), it.name()))
        .max()?;
    let (whole, all) = (profile.busy_time(), profile.total_time().wall());
    let (share, name) = (Cell::share(time, whole), quoted(name));
    (!time.is_zero()).then(|| match whole < all.mul_f64(0.99) {
        true => format!(
            "The busiest phase is {name}, with {share} of the {} for which threads were not idle.",
            tables.wall(whole, false)
        ),
        false => format!(
            "The phase with the most self time is {name}, with {} of the {} that all threads took.",
            Cell::share(time, all),
            tables.wall(all, false)
        ),
    })
}

fn of_profile(overview: &Overview, request: Request, more: Vec<Block>) -> Document {
    let (profile, few) = (&overview.profile, request.largest(TOP, TOP));
    let (tables, activity) = (
        PhaseTables::of(profile, few).roomy(),
        overview.units.activity(),
    );
    let longest = headline(profile, &tables).map(|it| vec![it]);
    let failure = first_failure(&overview.commands);
    let failure = failure.map(|it| {
        vec![format!(
            "These profiles may be of only a part of the work: {it}."
        )]
    });
    let mut runs = select(
        &overview.processes,
        Selection {
            order: None,
            ..request.all_rows()
        },
    );
    runs.retain(|_| overview.processes.len() > 1);
    let mut longest_phases = tables.flat("Phases with the most time");
    longest_phases.rows.retain(|row| !row.is_footer);
    let [kinds, _, slowest_units, ..] =
        tables.unit_tables(&|unit| processes::of_unit(overview, unit));
    let excerpt = |table: Table| Block::Table(table.excerpt());
    Document::default().with(chain!(
        activity
            .as_ref()
            .map(|it| units::warm_up(&overview.units, it))
            .or(longest)
            .map(Block::Lead),
        failure.map(Block::Lead),
        report::findings(profile),
        (overview.units.censuses > 0).then(|| excerpt(kinds)),
        activity.map(|it| units::activity(&it).into()),
        processes::timeline(&runs),
        [excerpt(
            processes::table("Slowest processes", &runs[..runs.len().min(few.limit())])
                .out_of(runs.len())
        )],
        request.phase_tables(profile).flame(),
        [
            longest_phases,
            tables.causes(profile.phases().iter()),
            slowest_units
        ]
        .map(excerpt),
        tables.inside_phases(TOP).map(Block::Table),
        more,
        [Block::Notes(
            [report::legend(profile, false), report::warnings(profile)].concat()
        )],
    ))
}
