//! The modules that a link optimised.

use super::is_default;
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use timevar_profile::{Error, Run};

/// The name of the attachment, which is its key in a stored run.
const NAME: &str = "lto_modules";

/// One module that a link with link-time optimisation optimised and generated code for.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LtoModule {
    /// The linker's name for it, which is usually that of an object file.
    pub name: String,
    /// The thread that did so.
    pub thread: String,
    /// How long that took.
    pub wall_ns: u64,
    /// From the start of the link. The first release did not store it.
    #[serde(skip_serializing_if = "is_default")]
    pub start_ns: Option<u64>,
    /// The symbols of its slowest few functions, each with its nanoseconds.
    #[serde(skip_serializing_if = "is_default")]
    pub functions: Vec<(String, u64)>,
}

impl LtoModule {
    /// The modules that `run` optimised, if it was a link that says so.
    pub fn all_of(run: &Run) -> Vec<Self> {
        let modules = Self::read(run).ok().flatten();
        modules.map(Arc::unwrap_or_clone).unwrap_or_default()
    }

    pub(super) fn read(run: &Run) -> Result<Option<Arc<Vec<Self>>>, Error> {
        run.attachments.get(NAME)
    }

    pub fn attach_all(modules: &[Self], run: &mut Run) -> Result<(), Error> {
        match modules {
            [] => Ok(()),
            _ => run.attachments.set(NAME, modules),
        }
    }
}
