//! timevar's figures as Prometheus metrics.
//!
//! ```
//! use prometheus_client::{encoding::text::encode, registry::Registry};
//! timevar::init();
//! let mut registry = Registry::default();
//! registry.register_collector(Box::new(timevar_prometheus::Metrics::of_this_process()));
//!
//! drop(timevar::scope!("parse"));
//! let mut text = String::new();
//! encode(&mut text, &registry).unwrap();
//! assert!(text.contains("phase=\"parse\"} 1\n"));
//! ```

mod buckets;
mod encode;
mod exemplars;
mod families;
mod figures;
mod labels;
mod native;
mod series;
mod totals;
mod waits;

use prometheus_client::collector::Collector;
use prometheus_client::encoding::DescriptorEncoder;
use prometheus_client::registry::Registry;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use timevar::Run;
use totals::Totals;

/// Metrics over any number of runs. No counter among them ever goes down. Clones share them.
///
/// There are at most 100 sets of a program and its labels, and over all of those 1,000 phases and 1,000 kinds of wait. The
/// rest share the program `(other)` and the phase `(other phases)`. There are at most 500 sets of a kind of unit and
/// its labels, and the rest share the label `unit_overflow`.
#[derive(Clone, Debug, Default)]
pub struct Metrics {
    totals: Arc<Mutex<Totals>>,
    takes_snapshots: bool,
    omits_exemplars: bool,
}

impl Metrics {
    /// Metrics that take a snapshot of this process at each scrape.
    pub fn of_this_process() -> Self {
        Self {
            takes_snapshots: true,
            ..Self::default()
        }
    }

    /// The same metrics, with no slow units as exemplars. A scraper cannot read those in a response that
    /// calls itself `text/plain`.
    pub fn without_exemplars(self) -> Self {
        Self {
            omits_exemplars: true,
            ..self
        }
    }

    fn totals(&self) -> MutexGuard<'_, Totals> {
        self.totals.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Adds whatever `run` has done since it was last observed.
    pub fn observe(&self, run: &Run) {
        self.totals().observe(run);
    }

    /// Frees what is kept about the run with this id. Its part in the counters stays, so it must not
    /// be observed again.
    pub fn forget(&self, id: &str) {
        self.totals().forget(id);
    }

    fn alone(&self) -> Registry {
        let mut registry = Registry::default();
        registry.register_collector(Box::new(self.clone()));
        registry
    }

    /// The metrics alone, in Prometheus's binary format. Lengths of calls are there both as classic and
    /// as native histograms.
    #[cfg(feature = "protobuf")]
    pub fn to_protobuf(&self) -> Vec<u8> {
        prometheus_client::encoding::prometheus_protobuf::encode_to_vec(&self.alone())
            .expect("a vector has room for any message")
    }

    /// The metrics alone, as OpenMetrics text.
    pub fn to_open_metrics(&self) -> String {
        let mut text = String::new();
        prometheus_client::encoding::text::encode(&mut text, &self.alone())
            .expect("a string takes any text");
        text
    }

    /// The same in Prometheus's older text format, where a counter's family has its `_total`, and which has no exemplars.
    pub fn to_text(&self) -> String {
        let others = [
            families::HISTOGRAM,
            families::UNIT_HISTOGRAM,
            families::LEVEL,
        ];
        let is_counter = |family: &str| !others.contains(&family);
        let text = self.clone().without_exemplars().to_open_metrics();
        let older = |line: &str| match line.splitn(4, ' ').collect::<Vec<_>>()[..] {
            ["#", "EOF"] => String::new(),
            ["#", kind, family, rest] if is_counter(family) => {
                format!("# {kind} {family}_total {rest}\n")
            }
            _ => format!("{line}\n"),
        };
        text.split_terminator('\n').map(older).collect()
    }
}

impl Collector for Metrics {
    fn encode(&self, encoder: DescriptorEncoder) -> std::fmt::Result {
        if self.takes_snapshots {
            for run in timevar::snapshot().runs() {
                self.observe(run);
            }
        }
        encode::all(&self.totals(), !self.omits_exemplars, encoder)
    }
}
