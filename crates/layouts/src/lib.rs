//! timevar profiles in the layouts that people's scripts already parse.
//!
//! ```
//! timevar::init();
//! drop(timevar::scope!("parse"));
//! let report = timevar_layouts::Gcc::new(&timevar::snapshot()).to_string();
//! assert!(report.starts_with("\nTime variable"));
//! ```
//!
//! Each report is a function of a `Profile` alone. It keeps no state, and runs on the thread that formats it.

mod cacao;
mod coreclr;
mod gcc;
mod log_file;
mod rows;
mod unit_csv;

pub use cacao::Cacao;
pub use coreclr::CoreClr;
pub use gcc::Gcc;
pub use unit_csv::{UnitCsv, csv_text};

use timevar::{Profile, View};

/// The profile in the layout of this name, if there is one: `tree`, `flat`, `threads`, `units`,
/// `json`, `gcc`, `gcc-details`, `coreclr` or `cacao`.
pub fn render(profile: &Profile, layout: &str) -> Option<String> {
    let view = |view| profile.report().view(view).to_string();
    Some(match layout {
        "tree" => view(View::Tree),
        "flat" => view(View::Flat),
        "threads" => view(View::Threads),
        "units" => view(View::Units),
        "json" => profile.to_json() + "\n",
        "gcc" => Gcc::new(profile).to_string(),
        "gcc-details" => Gcc::new(profile).details(true).to_string(),
        "coreclr" => CoreClr::new(profile).to_string(),
        "cacao" => Cacao::new(profile).to_string(),
        _ => return None,
    })
}
