//! Looking at a running program, again and again.

use crate::fold::SlowestSince;
use crate::runtime::{Runtime, snapshot};
use timevar_profile::Profile;

/// Gives what has happened since its own last look. Cursors do not disturb one another.
///
/// ```
/// timevar::init();
/// let mut cursor = timevar::Cursor::new();
/// drop(timevar::scope!("request"));
/// assert_eq!(cursor.advance().phase("request").unwrap().count(), 1);
/// assert!(cursor.advance().phase("request").is_none());
/// ```
#[derive(Debug)]
pub struct Cursor {
    seen: Profile,
    slowest: SlowestSince,
}

impl Cursor {
    /// A cursor at the present.
    #[allow(clippy::new_without_default, reason = "it takes a snapshot")]
    pub fn new() -> Self {
        let mut cursor = Self {
            seen: Profile::default(),
            slowest: SlowestSince::default(),
        };
        cursor.advance();
        cursor
    }

    /// The time since the last look, with its own percentiles and slowest units. As with
    /// [`Profile::since`], it has no extremes or elapsed times.
    pub fn advance(&mut self) -> Profile {
        let Some(runtime) = Runtime::current() else {
            return Profile::default();
        };
        let (now, slowest) = snapshot::take_with(runtime, |totals| totals.advance(&self.slowest));
        let earlier = std::mem::replace(&mut self.seen, now);
        let mut runs = self.seen.since(&earlier).runs().to_vec();
        if let [run] = &mut runs[..] {
            run.slowest_units = slowest;
        }
        Profile::from_iter(runs)
    }
}
