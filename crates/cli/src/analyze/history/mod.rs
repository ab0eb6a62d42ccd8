//! What the histories of some processes say together: figures over time, and steps in them.

mod course;
mod levels;
mod steps;

pub use course::{Course, Figures, Stretch, Subject};
pub use steps::{Step, steps};
