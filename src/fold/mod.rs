//! Folding: adding events up into totals. Nothing here reads a clock or starts a thread.
//!
//! It takes two steps. A [`Tally`] sums events per call path without the allocator, so that the
//! collector or a recording thread can do it. The collector then empties tallies into a thread's
//! [`Ledger`], which turns them into a profile's rows. [`RunTotals`] holds what all the threads of
//! a run have in common.

mod busy;
mod causes;
mod estimates;
mod history;
mod ledger;
mod lengths;
mod occupancies;
mod open_frames;
mod run_totals;
mod scale;
mod tally;
mod triggers;
mod unit_text;
mod units;

pub(crate) use causes::CauseTotals;
pub(crate) use history::History;
pub(crate) use ledger::{Ledger, TreeSource};
pub(crate) use open_frames::{OpenFrame, OpenFrames};
pub(crate) use run_totals::{RunTotals, SlowestSince};
pub(crate) use scale::Scale;
pub(crate) use tally::Tally;
pub(crate) use triggers::{Overrun, Trigger};
pub(crate) use unit_text::UnitText;
pub(crate) use units::{FinishedUnit, MAX_UNIT_PARTS, TooQuick, UnitPart, UnitRetention};
