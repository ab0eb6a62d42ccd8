//! The functions through which the GCC plugin puts headers and templates into its process's profile.

use super::edit::{shorten, split_phase};
use super::long_labels;
use crate::records::{FrontEnd, Include, Template};
use std::cell::RefCell;
use std::ffi::{CStr, c_char};
use std::sync::OnceLock;
use timevar::{Builder, Run};

/// The plugin's row for all that the C++ front end does after preprocessing, and the part of it that
/// samples tell apart.
const PARSING: &str = "(front end: parsing)";
const INSTANTIATION: &str = "(front end: instantiation)";
const SPLIT_NOTE: &str =
    "GCC's parsing and instantiation are told apart by samples, so both are marked ~.";
const UNSAMPLED_NOTE: &str = "GCC had no timer or no signal to spare, so the headers and templates of some files were not timed.";

/// How many passes each function lists. With all of its 300, a file's profile is half a megabyte.
const PASSES_OF_A_FUNCTION: usize = 6;

/// The front end and its share of instantiation, or `None` if it could not be sampled.
static OUTCOME: OnceLock<Option<(FrontEnd, f64)>> = OnceLock::new();

thread_local! {
    static FRONT_END: RefCell<FrontEnd> = RefCell::default();
    static DIRECTIVES: RefCell<Vec<(u32, String)>> = RefCell::default();
}

/// # Safety
///
/// `text` must point to a C string. The same goes for the text that each function below is given.
unsafe fn owned(text: *const c_char) -> String {
    // SAFETY: the caller has promised that.
    unsafe { CStr::from_ptr(text) }.to_string_lossy().into()
}

/// Shortens a profile, and gives it what the functions below have been told by then.
fn amend(run: &mut Run) {
    shorten(run, PASSES_OF_A_FUNCTION);
    long_labels::restore(run);
    match OUTCOME.get() {
        Some(Some((front_end, share))) => {
            let _ = front_end.attach_to(run);
            split_phase(run, PARSING, INSTANTIATION, *share, SPLIT_NOTE);
        }
        Some(None) => run.notes.push(UNSAMPLED_NOTE.into()),
        None => {}
    }
}

/// Starts recording, with `labels` as in `TIMEVAR_LABELS`. Nothing is added to what the compiler prints.
#[unsafe(no_mangle)]
unsafe extern "C" fn timevar_gcc_start(labels: *const c_char) {
    // SAFETY: the plugin passes a C string.
    let labels = unsafe { owned(labels) };
    timevar::host::silence_warnings();
    let builder = Builder::new().variable("TIMEVAR_LABELS", &labels);
    // A compiler has one thread, and forks during a link, so it is not given a second one. A build has
    // thousands of short compilers, so what each spends on its ring and its clock is cut too.
    let builder = builder
        .aggregator(false)
        .ring_bytes(32 << 10)
        .budget_percent(0.4);
    // A function is all passes, so the waiting for a core that these readings attract would be a row of its own.
    let builder = builder.read_for_units(false);
    builder.amend_runs(amend).init();
}

/// Adds the source file, which must come first, or a reading of a header.
#[unsafe(no_mangle)]
unsafe extern "C" fn timevar_gcc_add_include(file: *const c_char, parent: u32, self_ns: u64) {
    // SAFETY: the plugin passes a C string.
    let file = unsafe { owned(file) };
    FRONT_END.with_borrow_mut(|it| {
        it.includes.push(Include {
            file,
            parent,
            self_ns,
            deferred_ns: 0,
        })
    });
}

/// Adds an `#include` of `name`, in the file that has the index `from`.
#[unsafe(no_mangle)]
unsafe extern "C" fn timevar_gcc_add_directive(from: u32, name: *const c_char) {
    // SAFETY: the plugin passes a C string.
    let name = unsafe { owned(name) };
    DIRECTIVES.with_borrow_mut(|directives| directives.push((from, name)));
}

#[unsafe(no_mangle)]
unsafe extern "C" fn timevar_gcc_add_template(name: *const c_char, total_ns: u64, self_ns: u64) {
    // SAFETY: the plugin passes a C string.
    let name = unsafe { owned(name) };
    FRONT_END.with_borrow_mut(|it| {
        it.templates.push(Template {
            name,
            total_ns,
            self_ns,
        })
    });
}

/// Has the profile include all that was added. `instantiation_share` is a share of [`PARSING`].
#[unsafe(no_mangle)]
extern "C" fn timevar_gcc_finish(instantiation_share: f64) {
    let folder = std::env::current_dir().unwrap_or_default();
    let mut front_end = FrontEnd {
        folder: folder.to_string_lossy().into(),
        sampled: true,
        ..FRONT_END.take()
    };
    // A file that was preprocessed earlier has headers, but no directives left.
    let directives = DIRECTIVES.take();
    if !directives.is_empty() {
        front_end.resolve_directives(directives.iter().map(|(from, name)| (*from, &**name)));
    }
    OUTCOME.get_or_init(|| Some((front_end, instantiation_share)));
}

#[unsafe(no_mangle)]
extern "C" fn timevar_gcc_cannot_sample() {
    OUTCOME.get_or_init(|| None);
}
