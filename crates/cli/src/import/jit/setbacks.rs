//! What a JIT's setbacks cost each method, whichever runtime reported them.
//!
//! Invariant: the time of a compilation is charged to at most one setback.

use crate::import::contents::run_id;
use crate::records::{MethodSetbacks, Setback, SetbackKind};
use anyhow::Result;
use itertools::Itertools;
use std::cmp::Reverse;
use std::collections::HashMap;
use std::hash::Hash;
use timevar_profile::Run;
use timevar_profile::raw::truncated;

/// The setbacks of any later compilations are left out.
pub const MAX_ATTEMPTS: usize = 1 << 20;
/// A run keeps this many methods, which are those whose setbacks cost most.
const MAX_METHODS: usize = 10_000;
const MAX_REASONS: usize = 64;
const MAX_TEXT_BYTES: usize = 256;

/// One compilation, and what became of its code.
#[derive(Default)]
pub struct Attempt {
    pub method: String,
    /// Tells methods of one name apart.
    pub identity: u64,
    /// It was made by the most thorough compiler.
    pub is_top_tier: bool,
    /// It was made by a quick compiler, with no aim to reach a higher tier.
    pub is_last_resort: bool,
    pub end: u64,
    pub wall_ns: Option<u64>,
    pub incidents: Vec<Incident>,
}

/// The setbacks of one compilation that have one reason.
pub struct Incident {
    pub kind: SetbackKind,
    pub reason: String,
    pub place: String,
    /// Tells spots apart more finely than `place`, since one line may have many.
    pub spot: u64,
    pub count: u64,
    /// When the last one was.
    pub at: u64,
    /// Otherwise the code was kept.
    pub is_loss: bool,
}

impl Incident {
    /// A single one, that loses its compilation.
    pub fn loss(kind: SetbackKind, reason: &str, at: u64) -> Self {
        Self {
            kind,
            reason: truncated(reason, MAX_TEXT_BYTES).into(),
            place: String::new(),
            spot: 0,
            count: 1,
            at,
            is_loss: true,
        }
    }

    pub fn in_place(self, place: &str, spot: impl Hash) -> Self {
        let place = truncated(place, MAX_TEXT_BYTES).into();
        Self {
            place,
            spot: run_id(spot),
            ..self
        }
    }
}

impl Attempt {
    pub fn add(&mut self, more: Incident) {
        let is_full = self.incidents.len() >= MAX_REASONS;
        match self
            .incidents
            .iter_mut()
            .find(|it| it.reason == more.reason)
        {
            Some(same) => {
                *same = Incident {
                    count: same.count + more.count,
                    is_loss: same.is_loss || more.is_loss,
                    ..more
                };
            }
            None if is_full => {}
            None => self.incidents.push(more),
        }
    }

    pub fn is_lost(&self) -> bool {
        self.incidents.iter().any(|it| it.is_loss)
    }
}

/// `attempts` are those of one method, oldest first.
fn of_method(attempts: impl Iterator<Item = Attempt>, origin: u64) -> MethodSetbacks {
    let mut method = MethodSetbacks::default();
    // The last loss of top-tier code, after which the method has to climb the tiers again.
    let mut fall: Option<Setback> = None;
    let mut losses = HashMap::<_, u64>::new();
    for attempt in attempts {
        let mut cost = Some(attempt.wall_ns);
        if let Some(fall) = fall
            .as_ref()
            .filter(|_| !attempt.is_top_tier && !attempt.is_lost())
        {
            method.is_given_up |= attempt.is_last_resort && fall.kind == SetbackKind::Failure;
            let wall_ns = attempt.wall_ns;
            method.add(Setback {
                wall_ns,
                ..fall.clone()
            });
        }
        method.is_given_up &= !attempt.is_top_tier || attempt.is_lost();
        for incident in attempt.incidents {
            let named = Setback {
                kind: incident.kind,
                reason: incident.reason,
                ..Setback::default()
            };
            let loss = cost.take_if(|_| incident.is_loss);
            *losses
                .entry((named.reason.clone(), incident.spot))
                .or_default() += u64::from(loss.is_some());
            if loss.is_some() && attempt.is_top_tier {
                fall = Some(named.clone());
                method.lost_at_top_tier += 1;
            }
            method.last_ns = method.last_ns.max(incident.at.saturating_sub(origin));
            method.add(Setback {
                place: incident.place,
                count: incident.count,
                lost: loss.is_some().into(),
                // Code that was kept has cost nothing more.
                wall_ns: loss.unwrap_or(Some(0)),
                ..named
            });
        }
        method.name = attempt.method;
    }
    method.most_alike = losses.into_values().max().unwrap_or(0);
    method.name = truncated(&method.name, MAX_TEXT_BYTES).into();
    method
}

/// `origin` is when `run` started, by the clock of `attempts`.
pub fn attach_setbacks(mut attempts: Vec<Attempt>, origin: u64, run: &mut Run) -> Result<()> {
    attempts.sort_by_key(|it| (it.identity, it.end));
    let by_method = attempts.into_iter().chunk_by(|it| it.identity);
    let methods = by_method.into_iter().map(|(_, all)| of_method(all, origin));
    let mut methods = Vec::from_iter(methods.filter(|it| !it.setbacks.is_empty()));
    methods.sort_by_cached_key(|it| {
        (
            Reverse((it.wall_ns(), it.sum(|it| it.count))),
            it.name.clone(),
        )
    });
    if methods.len() > MAX_METHODS {
        methods.truncate(MAX_METHODS);
        run.notes.push(format!("Deoptimisations are kept only for the {MAX_METHODS} methods of a process that lost most to them."));
    }
    Ok(MethodSetbacks::attach_all(&methods, run)?)
}
