//! Sampling of hot call paths, on the recording thread.
//!
//! A path whose calls are very frequent and very short is made hot. Its calls are then counted in
//! the lane's `HotTable`, and only one in some hundreds is timed, as a sample. The collector works
//! out the path's time from those samples and from the watchdog's looks, and takes it from the self time
//! of the path's caller.

mod candidates;
mod demand;
mod hot_path;
mod look_weight;
mod promotion;
mod sampler;
mod samples;

pub(super) use sampler::HotSampler;
pub(in crate::record) use sampler::MIN_STALL;
pub(crate) use sampler::WATCHDOG_PERIOD;
pub(crate) use samples::SampleTimes;
