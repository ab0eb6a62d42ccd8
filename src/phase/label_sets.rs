//! A phase id for each set of labels that units are given, so that each set can have a row of totals.
//!
//! Any thread may use it, even in a signal handler. A label such as a request's id has endless values,
//! so each key has a limit of its own, and such a label cannot crowd out the others.

use super::group::Group;
use super::id::PhaseId;
use super::names::{Case, Names};
use std::sync::atomic::AtomicU16;
use std::sync::atomic::Ordering::{Acquire, Release};
use timevar_profile::raw::{OTHER_VALUE, spell_label_set};

pub(crate) const MAX_LABELS: usize = 4;
pub(crate) const MAX_LABEL_BYTES: usize = 32;
const MAX_KEYS: usize = 32;
const MAX_VALUES: usize = 64;
const MAX_SETS: usize = 512;

static KEYS: Names<MAX_KEYS, { MAX_KEYS * MAX_LABEL_BYTES }> = Names::new();
/// By key.
static VALUES: [Names<MAX_VALUES, { MAX_VALUES * MAX_LABEL_BYTES }>; MAX_KEYS] =
    [const { Names::new() }; MAX_KEYS];
/// A set is spelt with two bytes for each label: the indexes of its key and of its value.
static SETS: Names<MAX_SETS, { MAX_SETS * 2 * MAX_LABELS }> = Names::new();
/// By set: its phase, or 0 until that has been named.
static PHASES: [AtomicU16; MAX_SETS] = [const { AtomicU16::new(0) }; MAX_SETS];

/// The phase of these keys and values, in whatever order, or `OTHER` if there is no room for it.
pub(crate) fn of_labels<'a>(labels: impl Iterator<Item = [&'a str; 2]>) -> PhaseId {
    find_or_add(labels).unwrap_or(PhaseId::OTHER)
}

fn find_or_add<'a>(labels: impl Iterator<Item = [&'a str; 2]>) -> Option<PhaseId> {
    let (mut indexes, mut count) = ([[0; 2]; MAX_LABELS], 0);
    for (place, [key, value]) in indexes.iter_mut().zip(labels) {
        let key = KEYS.intern(0, key, Case::Exact)?;
        let value = VALUES.get(key)?.intern(0, value, Case::Exact);
        *place = [key, value.unwrap_or(MAX_VALUES)].map(|it| it as u8);
        count += 1;
    }
    let indexes = indexes.get_mut(..count)?;
    indexes.sort_unstable();
    // Every index is below 128, so the bytes are text.
    let set = SETS.intern(0, str::from_utf8(indexes.as_flattened()).ok()?, Case::Exact)?;
    let known = PHASES.get(set)?;
    // Acquire: pairs with the store below, so that the phase's name can be read.
    match known.load(Acquire) {
        0 => {
            let phase = name(indexes)?;
            // Release: see the load. Threads that race here store the same id.
            known.store(phase.0, Release);
            Some(phase)
        }
        id => Some(PhaseId(id)),
    }
}

#[cold]
#[inline(never)]
fn name(indexes: &[[u8; 2]]) -> Option<PhaseId> {
    let texts = indexes.iter().filter_map(|&[key, value]| {
        let value = VALUES.get(usize::from(key))?.get(value.into());
        Some([
            KEYS.get(key.into())?.1,
            value.map_or(OTHER_VALUE, |it| it.1),
        ])
    });
    // Each byte of a key or a value may need another before it, and the separators need some more.
    let (mut name, mut len) = ([0; 5 * MAX_LABELS * MAX_LABEL_BYTES], 0);
    spell_label_set(texts, |byte| {
        if let Some(place) = name.get_mut(len) {
            (*place, len) = (byte, len + 1);
        }
    });
    Some(PhaseId::of(
        Group::DEFAULT,
        str::from_utf8(name.get(..len)?).ok()?,
    ))
}
