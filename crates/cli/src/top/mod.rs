//! What `timevar top` does: it watches a folder, and draws what its processes are doing now.

pub mod dashboard;
pub mod live;
pub mod rates;
