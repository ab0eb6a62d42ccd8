//! The importers for the two logs of .NET's JIT: `JitTimeLogCsv`, with a row for each method, and
//! `JitTimeLogFile`, with a summary for each process. Processes append to both.

mod columns;
mod log;
mod methods;
mod rate;
mod row;
mod summary;

pub use methods::read_methods;
pub use rate::CounterRate;
pub use summary::read_summaries;
