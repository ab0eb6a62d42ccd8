//! A JIT's setbacks: the code that it threw away, and the compilations that failed.

use super::is_default;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use timevar_profile::{Error, Run};

/// The name of the attachment, which is its key in a stored run.
const NAME: &str = "jit_setbacks";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SetbackKind {
    /// Compiled code was left or thrown away, because something that it assumed did not hold.
    #[default]
    Deoptimisation,
    /// A compilation gave no code.
    Failure,
}

/// All of one method's setbacks of one kind and for one reason.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Setback {
    pub kind: SetbackKind,
    /// In the runtime's words. Ours stand in brackets, where it gives none.
    pub reason: String,
    /// Where in the source the last one was, which may be in a method that was inlined.
    #[serde(skip_serializing_if = "is_default")]
    pub place: String,
    pub count: u64,
    /// How many compilations were lost to them. Code can be left many times and still be kept.
    pub lost: u64,
    /// The time of those compilations, and of the quick ones that stood in for them. It is absent if
    /// none of them was timed.
    #[serde(skip_serializing_if = "is_default")]
    pub wall_ns: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct MethodSetbacks {
    /// Several methods may share it, as the lambdas of one class do.
    pub name: String,
    pub setbacks: Vec<Setback>,
    /// The most compilations that were lost for one reason at one spot in its code.
    pub most_alike: u64,
    /// How many of the most thorough compiler's were lost, for any reason.
    pub lost_at_top_tier: u64,
    /// When the last one was, from the start of the run.
    pub last_ns: u64,
    /// After a failure, the runtime settled for the code of its quick compiler.
    #[serde(skip_serializing_if = "is_default")]
    pub is_given_up: bool,
}

impl MethodSetbacks {
    pub fn all_of(run: &Run) -> Arc<Vec<Self>> {
        Self::read(run).ok().flatten().unwrap_or_default()
    }

    pub(super) fn read(run: &Run) -> Result<Option<Arc<Vec<Self>>>, Error> {
        run.attachments.get(NAME)
    }

    pub fn attach_all(methods: &[Self], run: &mut Run) -> Result<(), Error> {
        match methods {
            [] => Ok(()),
            _ => run.attachments.set(NAME, methods),
        }
    }

    /// The sum of one figure over its setbacks.
    pub fn sum(&self, figure: impl Fn(&Setback) -> u64) -> u64 {
        self.setbacks
            .iter()
            .map(figure)
            .fold(0, u64::saturating_add)
    }

    pub fn wall_ns(&self) -> Option<u64> {
        let times = self.setbacks.iter().filter_map(|it| it.wall_ns);
        times.reduce(u64::saturating_add)
    }

    /// Adds `more` to the setback with its kind and reason.
    pub fn add(&mut self, more: Setback) {
        let mut all = self.setbacks.iter_mut();
        let Some(same) = all.find(|it| (it.kind, &it.reason) == (more.kind, &more.reason)) else {
            return self.setbacks.push(more);
        };
        same.count = same.count.saturating_add(more.count);
        same.lost = same.lost.saturating_add(more.lost);
        same.wall_ns = [same.wall_ns, more.wall_ns]
            .into_iter()
            .flatten()
            .reduce(u64::saturating_add);
        if !more.place.is_empty() {
            same.place = more.place;
        }
    }
}
