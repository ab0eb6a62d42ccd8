//! The arguments that say what to show and in which format, which `report`, `run` and `build` share.

use crate::analyze::groups::Keys;
use crate::views::{Room, VIEWS, View};
use anyhow::{Result, bail};
use clap::ValueEnum;
use clap::builder::{ArgPredicate, PossibleValue, PossibleValuesParser, TypedValueParser};
use timevar::Order;
use timevar_profile::report::Selection;

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum Format {
    Text,
    /// The rows of one view, with times in nanoseconds
    Csv,
    /// For a comment on a pull request
    #[value(alias = "md")]
    Markdown,
    /// One page that works offline
    Html,
    /// The merged profile
    Json,
    /// Stacks and their self time in microseconds, for flame graph tools
    Folded,
    /// Time and its causes by call path, for `go tool pprof`
    Pprof,
    /// The timeline of a build, for ui.perfetto.dev
    Perfetto,
    /// As -ftime-report
    Gcc,
    /// As -ftime-report-details
    GccDetails,
    /// As CoreCLR's JitTimeLogFile
    Coreclr,
    /// As CACAO's rt-timing
    Cacao,
}

/// The names of each order, of which the first is shown in the help.
const ORDERS: &[(&[&str], Order)] = &[
    (&["total"], Order::Total),
    (&["self"], Order::SelfTime),
    (&["cpu"], Order::Cpu),
    (&["waiting"], Order::Waiting),
    (&["calls", "count"], Order::Calls),
    (&["p99"], Order::P99),
    (&["name"], Order::Name),
];

/// Accepts the names of the entries of `table`, and gives the entry.
fn one_of<T: Sync>(
    table: &'static [T],
    describe: fn(&T) -> PossibleValue,
) -> impl TypedValueParser<Value = &'static T> {
    PossibleValuesParser::new(table.iter().map(describe)).map(move |name| {
        let entry = table.iter().find(|it| describe(it).matches(&name, false));
        entry.expect("the parser accepts only the names in the table")
    })
}

fn named(names: &'static [&'static str]) -> PossibleValue {
    PossibleValue::new(names[0]).aliases(&names[1..])
}

#[derive(Clone, clap::Args)]
pub struct ViewOptions {
    /// How to write it [default: text, or what the output's name ends in]
    #[arg(long, value_enum)]
    pub format: Option<Format>,
    /// What a row is [default: summary for a build, flat for CSV and for GCC's passes, units for JITs, or else tree]
    #[arg(long, value_parser = one_of(VIEWS, |view| named(view.names).help(view.help)), default_value_if("group_by", ArgPredicate::IsPresent, "groups"))]
    pub view: Option<&'static View>,
    /// Group processes, phases and units by this label of a run or a unit. `host` and `program` count as labels
    #[arg(long, alias = "by", value_name = "KEY")]
    pub group_by: Option<String>,
    /// What to order rows by
    #[arg(long, value_parser = one_of(ORDERS, |order| named(order.0)).map(|order| order.1))]
    sort: Option<Order>,
    /// Show at most N rows, under each parent
    #[arg(long, value_name = "N")]
    top: Option<usize>,
    /// Show only rows with this in their names
    #[arg(
        long,
        alias = "filter",
        value_name = "TEXT",
        default_value = "",
        hide_default_value = true
    )]
    pub name: String,
    /// Fold away no small rows
    #[arg(long)]
    pub all: bool,
    /// In trees and stacks, add a phase that is within itself to its outer row
    #[arg(long)]
    pub collapse_recursion: bool,
    /// Also look here for the lines of sampled code: a program, a debug file, or a folder of them
    #[arg(long, value_name = "PATH")]
    pub symbols: Vec<std::path::PathBuf>,
}

impl ViewOptions {
    /// The labels to group by, if the report has groups.
    pub fn group_keys(&self) -> Result<Option<Keys<'_>>> {
        let room = self.format.unwrap_or(Format::Text).room();
        let is_shown = room.is_some() && self.view.is_some_and(|it| it.names[0] == "groups");
        let is_page = room == Some(Room::Page);
        Ok(match &self.group_by {
            Some(key) if is_shown || is_page => Some(Keys::Only(key)),
            Some(_) => {
                bail!("--group-by needs the view `groups`, as text, CSV, Markdown or a page")
            }
            None if is_shown => Some(Keys::All),
            None => is_page.then_some(Keys::Notable),
        })
    }

    pub fn selection(&self) -> Selection<'_> {
        Selection {
            name: &self.name,
            order: self.sort,
            top: self.top,
        }
    }
}
