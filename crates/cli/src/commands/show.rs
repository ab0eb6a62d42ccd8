//! Showing some runs: where a view meets a format.

use super::view_options::{Format, ViewOptions};
use crate::analyze::build::Build;
use crate::analyze::groups::Grouping;
use crate::analyze::lines::Lines;
use crate::analyze::{Overview, stacks};
use crate::formats::output::{Output, Syntax, warn_of_command_lines};
use crate::formats::{csv, folded, markdown, page, perfetto, pprof};
use crate::import::{Detail, Index};
use crate::messages::say;
use crate::records::CommandRecord;
use crate::views::{self, Details, Request, Room};
use anyhow::{Context, Result, bail, ensure};
use clap::ValueEnum;
use std::io::Write;
use timevar_document::{Block, Document};

impl Format {
    pub fn syntax(self) -> Syntax {
        match self {
            Self::Csv => Syntax::Csv,
            Self::Json | Self::Perfetto => Syntax::Json,
            Self::Pprof => Syntax::Binary,
            _ => Syntax::Text,
        }
    }

    /// How much of a view it can hold, or `None` if it is another tool's format, which holds no view.
    pub fn room(self) -> Option<Room> {
        match self {
            Self::Text | Self::Markdown => Some(Room::Screen),
            Self::Csv => Some(Room::Export),
            Self::Html => Some(Room::Page),
            _ => None,
        }
    }

    /// A page is made of many documents, so this is for the other formats.
    pub fn write(self, document: Document, out: &mut dyn Write) -> Result<()> {
        match self {
            Self::Csv => csv::write(&document, out),
            Self::Markdown => Ok(markdown::write(&document, out)?),
            _ => Ok(write!(out, "{document}")?),
        }
    }
}

impl ViewOptions {
    /// How much of each run must be read.
    pub fn detail(&self) -> Detail {
        match (self.view, self.format.unwrap_or(Format::Text).room()) {
            (Some(view), Some(Room::Screen | Room::Export)) => view.detail,
            _ => Detail::Everything,
        }
    }

    /// Whether the report can have figures over time, or a finding about them.
    pub fn shows_history(&self) -> bool {
        match self.format.unwrap_or(Format::Text).room() {
            Some(Room::Export) => self.view.is_some_and(|it| it.names[0] == "history"),
            room => room.is_some(),
        }
    }

    /// Writes the report, and gives what it was made from. `source` is the file that the runs were chosen by.
    pub fn show(&self, runs: &Index, source: Option<&str>, output: Output) -> Result<Overview> {
        let format = self.format.unwrap_or(Format::Text);
        let request = format.room().map(|room| Request {
            selection: self.selection(),
            source,
            shows_all: self.all,
            room,
        });
        let mut details = request
            .filter(|it| it.room == Room::Page)
            .map(|it| Details::new(it, runs));
        let mut grouping = self.group_keys()?.map(Grouping::by);
        if let Some(missing) = self.symbols.iter().find(|it| !it.exists()) {
            bail!("{}: no such file or folder", missing.display());
        }
        // A stored profile keeps its addresses, so that lines can still be looked up elsewhere.
        let lines = (format != Format::Json).then(|| Lines::new(&self.symbols));
        let mut overview = Overview::of(runs, self.collapse_recursion, lines, |run, profile| {
            grouping.iter_mut().for_each(|it| it.add(run));
            details.iter_mut().for_each(|it| it.add(run, profile));
        })?;
        if self.shows_history() {
            overview.add_history(runs);
        }
        // Where a format has no place for sentences, they go to standard error.
        let cover = runs.cover.clone();
        if request.is_none_or(|it| it.room == Room::Export) {
            cover.iter().for_each(say);
        }
        overview.groups = grouping.map_or(Ok(Vec::new()), Grouping::finish)?;
        let warn_of_secrets = || runs.holds_whole_command_lines().then(warn_of_command_lines);
        output.write(format.syntax(), |out| match (request, details) {
            (Some(request), Some(details)) => {
                warn_of_secrets();
                let mut site = views::site(&overview, details, request, self.view);
                site.notice = cover
                    .into_iter()
                    .chain(site.notice)
                    .reduce(|a, b| a + " " + &b);
                page::write(&site, out)
            }
            (Some(request), None) => {
                let usual =
                    (request.room == Room::Export).then(|| views::usual_for_export(&overview));
                let view = self
                    .view
                    .or(usual)
                    .map_or(views::first_screen as fn(&_, Request) -> _, |it| {
                        it.document
                    });
                let mut document = view(&overview, request)?
                    .with_times_estimated_if(overview.profile.has_assumed_rate());
                if document.shown().next().is_none() {
                    document
                        .blocks
                        .push(Block::Notes(vec!["There are no such rows.".into()]));
                }
                document.blocks.insert(0, Block::Notes(cover));
                if format == Format::Csv
                    && csv::keys_of(&document).is_some_and(|it| it.contains(&"command"))
                {
                    warn_of_secrets();
                }
                format.write(document, out)
            }
            (None, _) if format.syntax() == Syntax::Json => {
                warn_of_secrets();
                write_whole(&overview, format, out)
            }
            (None, _) => self.write_phases(&overview, format, out),
        })?;
        Ok(overview)
    }

    fn write_phases(&self, overview: &Overview, format: Format, out: &mut dyn Write) -> Result<()> {
        let (profile, stacks) = (
            &overview.profile,
            stacks::named(&overview.profile, &self.name),
        );
        match format {
            Format::Pprof => pprof::write(profile, &Vec::from_iter(stacks), out)?,
            Format::Folded => folded::write(profile, stacks, out)?,
            _ => {
                let name = format.to_possible_value();
                let layout =
                    name.and_then(|name| timevar_layouts::render(profile, name.get_name()));
                out.write_all(layout.context("there is no such layout")?.as_bytes())?;
            }
        }
        // These formats have no way to mark a figure or to leave it empty.
        overview.import_notes.iter().for_each(say);
        folded::notes(profile)
            .filter(|_| format == Format::Folded)
            .for_each(say);
        Ok(())
    }
}

fn write_whole(overview: &Overview, format: Format, out: &mut dyn Write) -> Result<()> {
    if format == Format::Perfetto {
        ensure!(!overview.builds.is_empty(), Build::NONE);
        return Ok(perfetto::write_builds(&overview.builds, out)?);
    }
    let mut profile = CommandRecord::profile_of(&overview.commands)?;
    profile.merge(overview.profile.clone());
    Ok(writeln!(out, "{}", profile.to_json())?)
}
