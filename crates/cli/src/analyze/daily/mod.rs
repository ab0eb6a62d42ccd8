//! The builds of every day: why one did what it did, what touching a header costs, how the
//! compiler's cache fared, and how builds change over time.

mod cache;
mod causes;
mod costs;
mod touches;
mod trend;

pub use cache::{CacheUse, is_hit};
pub use causes::{RootCause, root_causes};
pub use touches::{Touch, Touches};
pub use trend::{Growth, growths};
