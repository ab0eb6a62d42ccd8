//! What `timevar serve` does: it watches a folder, keeps that from growing, and answers Prometheus.

pub mod archive;
pub mod fleet;
pub mod http;
pub mod metrics;
pub mod old_histories;
pub mod pprof;
