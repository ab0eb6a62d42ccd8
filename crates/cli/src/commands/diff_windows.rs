//! The arguments with which `diff` compares two windows of a service's history.

use crate::import::history::{When, Window};
use anyhow::{Result, ensure};

#[derive(clap::Args)]
#[group(id = "windows", multiple = true)]
#[command(
    next_help_heading = "Windows of a service (T is 14:05, \"2026-03-01 14:05\", or 10m before its end)"
)]
pub struct Windows {
    /// Where the old side begins
    #[arg(long, value_name = "T")]
    old_since: Option<When>,
    /// Where it ends [default without NEW: where the new side begins]
    #[arg(long, value_name = "T")]
    old_until: Option<When>,
    /// Where the new side begins [default without NEW: where the old side ends]
    #[arg(long, value_name = "T")]
    new_since: Option<When>,
    /// Where it ends
    #[arg(long, value_name = "T")]
    new_until: Option<When>,
}

impl Windows {
    pub fn are_given(&self) -> bool {
        [
            self.old_since,
            self.old_until,
            self.new_since,
            self.new_until,
        ] != [None; 4]
    }

    /// The old side's and the new side's. Two sides of one history meet, unless both edges are given.
    pub fn of_sides(&self, is_one_history: bool) -> Result<[Window; 2]> {
        let meeting = self.old_until.or(self.new_since).filter(|_| is_one_history);
        ensure!(
            meeting.is_some() || !is_one_history,
            "to compare two windows of one history, say where they part with --old-until or --new-since"
        );
        let old = (self.old_since, self.old_until.or(meeting));
        let new = (self.new_since.or(meeting), self.new_until);
        Ok([old, new].map(|(since, until)| Window { since, until }))
    }
}
