//! Paths that are too long for a unit's label. A short text stands for each while the compiler runs,
//! and the path takes its place in the stored profile.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char};
use std::sync::{Arc, Mutex, PoisonError};
use timevar_profile::Run;
use timevar_profile::raw::spell_label_set;

/// The runtime cuts a label's value to this length.
const MAX_LABEL_BYTES: usize = 32;
/// The only label that the plugin sets.
const KEY: &str = "source";

/// Each long path, and the text that stands for it. No entry is ever removed.
static STAND_INS: Mutex<BTreeMap<CString, CString>> = Mutex::new(BTreeMap::new());

/// A number keeps it apart from others. The path's end is for a trace, in which nothing replaces it.
fn stand_in(path: &CStr, number: usize) -> CString {
    let (path, start) = (path.to_string_lossy(), format!("{number}…"));
    let mut ends = path.char_indices().map(|(at, _)| &path[at..]);
    let end = ends.find(|it| start.len() + it.len() <= MAX_LABEL_BYTES);
    CString::new(start + end.unwrap_or_default()).unwrap_or_default()
}

/// The text to label a unit with, for the source file at `path`.
///
/// # Safety
///
/// `path` must point to a C string.
#[unsafe(no_mangle)]
unsafe extern "C" fn timevar_gcc_label_for(path: *const c_char) -> *const c_char {
    // SAFETY: the caller has promised that.
    let whole = unsafe { CStr::from_ptr(path) };
    if whole.count_bytes() <= MAX_LABEL_BYTES {
        return path;
    }
    let mut all = STAND_INS.lock().unwrap_or_else(PoisonError::into_inner);
    let number = all.len();
    let label = all.entry(whole.into());
    label.or_insert_with(|| stand_in(whole, number)).as_ptr()
}

/// The name of the phase that has the totals of the units with this label.
fn name_of_totals(value: &str) -> String {
    let mut name = Vec::new();
    spell_label_set([[KEY, value]].into_iter(), |byte| name.push(byte));
    String::from_utf8_lossy(&name).into()
}

/// Puts each path in the place of the text that stood for it.
pub fn restore(run: &mut Run) {
    let all = STAND_INS.lock().unwrap_or_else(PoisonError::into_inner);
    let paths = all
        .iter()
        .map(|(path, it)| (it.to_string_lossy(), path.to_string_lossy()));
    let paths = BTreeMap::from_iter(paths);
    let units = [
        &mut run.slowest_units,
        &mut run.slowest_by_kind,
        &mut run.lately_slow_units,
    ];
    for label in units
        .into_iter()
        .flatten()
        .filter_map(|it| it.labels.get_mut(KEY))
    {
        if let Some(path) = paths.get(label.as_str()) {
            *label = path.to_string();
        }
    }
    let names = paths.iter().map(|(it, path)| (name_of_totals(it), path));
    let names = BTreeMap::from_iter(names);
    for phase in run.phases.values_mut() {
        if let Some(path) = names.get(&*phase.name) {
            Arc::make_mut(phase).name = name_of_totals(path).into();
        }
    }
}
