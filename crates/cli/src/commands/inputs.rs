//! The arguments that say which files to read, which several subcommands share.

use crate::analyze::outcomes::first_failure;
use crate::import::history::{When, Window};
use crate::import::{Detail, Index, Label, Query};
use crate::messages::say;
use anyhow::{Context, Result};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct Inputs {
    /// Files, or folders to search
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Read only runs with this label. `program` and `host` count as labels
    #[arg(long = "label", value_name = "KEY=VALUE", value_parser = parse_label)]
    labels: Vec<Label>,
    /// Read only the compiling of this source file, which the end of its path is enough to name
    #[arg(long, value_name = "SOURCE")]
    pub file: Option<String>,
    /// Read only what a service did from then on: 14:05, "2026-03-01 14:05", or 10m before its end
    #[arg(long, value_name = "T")]
    since: Option<When>,
    /// Read only what it did up to then
    #[arg(long, value_name = "T")]
    until: Option<When>,
}

pub fn parse_label(text: &str) -> Result<Label> {
    text.split_once('=')
        .map(|(key, value)| (key.into(), value.into()))
        .context("expected KEY=VALUE")
}

impl Inputs {
    pub fn query(&self, detail: Detail) -> Query<'_> {
        Query {
            labels: &self.labels,
            source: self.file.as_deref(),
            window: Window {
                since: self.since,
                until: self.until,
            },
            detail,
        }
    }

    /// Finds the runs, and warns if they are of a command that did not succeed.
    pub fn index(&self, detail: Detail) -> Index {
        let index = Index::matching(&self.paths, self.query(detail));
        if let Some(failure) = first_failure(index.commands()) {
            say(format!(
                "warning: {failure}, so its profiles may be of only a part of its work"
            ));
        }
        index
    }
}
