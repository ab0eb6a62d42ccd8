//! Advice on a link with link-time optimisation, in words.

use crate::analyze::lto::{LinkChange, Remedy};
use timevar_document::{Cell, counted};

/// `name` is that of the link's step.
pub fn evidence_and_remedy(name: &str, change: &LinkChange) -> [String; 2] {
    let (flags, took) = (&change.flags, Cell::nanoseconds(change.parallel_ns));
    let pieces = counted(change.pieces, change.noun);
    match &change.remedy {
        Remedy::MoreJobs { jobs, replaced } => [
            format!(
                "{name} is a {}serial LTO link: its {pieces} ran {jobs} at a time, for {took}.",
                if *jobs == 1 { "" } else { "partly " },
            ),
            match replaced {
                Some(old) => format!("Link with {flags} in the place of {old}."),
                None => format!("Link with {flags}."),
            },
        ],
        Remedy::MorePartitions => [
            format!("{name} has too few partitions for the cores: its {pieces} took {took}."),
            format!("Link with {flags}, after its other flags."),
        ],
        Remedy::Cache => [
            format!(
                "{name} has no ThinLTO cache, so each link optimises its {pieces} anew, which took {took}."
            ),
            format!(
                "Link with {flags}. The saving is that of a later link with the same code, and shrinks with each module that changes."
            ),
        ],
    }
}
