//! The views of what lies inside phases: the functions that ran there, and what they waited for.

use super::{Request, Room, View, request::ROWS_OF_A_PAGE};
use crate::analyze::Overview;
use crate::import::Detail;
use anyhow::{Result, ensure};
use timevar_document::{Block, Document};
use timevar_profile::report::{self, PhaseTables};

const ROWS_ON_SCREEN: usize = 30;
const HOW_TO_SAMPLE: &str = "Record with `timevar run --stacks`, or with TIMEVAR_STACKS=on";

pub const FUNCTIONS: View = View {
    names: &["functions"],
    title: "Functions",
    help: "The sampled code within each phase, with its hottest lines",
    detail: Detail::Everything,
    has_tab: |it| it.profile.has_code(),
    document: functions,
};

pub const WAITS: View = View {
    names: &["waits"],
    title: "Waits",
    help: "What each phase waited for, and who held it",
    detail: Detail::Everything,
    has_tab: |it| it.profile.runs().iter().any(|run| !run.waits.is_empty()),
    document: waits,
};

fn tables<'a>(overview: &'a Overview, request: Request<'a>) -> PhaseTables<'a> {
    PhaseTables::of(
        &overview.profile,
        request.rows(ROWS_ON_SCREEN, ROWS_OF_A_PAGE),
    )
}

fn functions(overview: &Overview, request: Request) -> Result<Document> {
    let profile = &overview.profile;
    ensure!(
        profile.has_code(),
        "no stacks were sampled. {HOW_TO_SAMPLE}"
    );
    ensure!(
        profile.total_time().cpu().is_some(),
        "functions share a phase's CPU time, which was not measured. Record without TIMEVAR_CPU=wall"
    );
    let table = tables(overview, request).functions(0.0);
    let has_lines = profile
        .stacks()
        .iter()
        .flat_map(|it| &it.frames)
        .any(|it| it.line.is_some());
    let legend = "Each phase's own CPU time is shared among its functions by their samples, so ~ marks estimates.";
    let no_lines = "No lines were found. They need a build with debug information, which --symbols can point to.";
    let notes = [Some(legend), (!has_lines).then_some(no_lines)]
        .into_iter()
        .flatten();
    let notes = notes.map(String::from).chain(report::lost_samples(profile));
    Ok(Document::default().with([table.into(), Block::Notes(notes.collect())]))
}

fn waits(overview: &Overview, request: Request) -> Result<Document> {
    let profile = &overview.profile;
    let legend = match profile.has_code() {
        true => "~ marks a part of a phase's blocked time, by how often its threads were seen to wait for that.".into(),
        false => format!("These are the waits for marked locks. {HOW_TO_SAMPLE} for all others."),
    };
    let findings = report::findings(profile).filter(|_| request.room == Room::Screen);
    let table = tables(overview, request).waits(0.0);
    Ok(Document::default()
        .with([table.into(), Block::Notes(vec![legend])])
        .with(findings))
}
