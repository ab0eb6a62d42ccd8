//! What `timevar serve` does: it watches a folder, keeps that from growing, and answers Prometheus.

pub mod archive;
pub mod fleet;
pub mod http;
pub mod leftovers;
pub mod metrics;
pub mod pprof;
