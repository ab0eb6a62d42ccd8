//! A unit's name and labels, in a fixed amount of memory, so that a recording thread can keep them
//! without the allocator.

use crate::phase::{self, MAX_LABEL_BYTES, MAX_LABELS, PhaseId};
use bytemuck::Zeroable;
use std::collections::BTreeMap;
use timevar_profile::raw::truncated;

const MAX_NAME_BYTES: usize = 256;

/// Text of up to `32 × PIECES` bytes. It is in pieces, because only short arrays have a default value.
#[derive(Clone, Copy, Zeroable)]
struct ShortText<const PIECES: usize> {
    bytes: [[u8; 32]; PIECES],
    len: u16,
}

impl<const PIECES: usize> Default for ShortText<PIECES> {
    fn default() -> Self {
        Self::zeroed()
    }
}

impl<const PIECES: usize> ShortText<PIECES> {
    /// Longer text is cut between two characters.
    fn set(&mut self, text: &str) {
        let text = truncated(text, 32 * PIECES).as_bytes();
        self.bytes.as_flattened_mut()[..text.len()].copy_from_slice(text);
        self.len = text.len() as u16;
    }

    fn as_bytes(&self) -> &[u8] {
        &self.bytes.as_flattened()[..self.len.into()]
    }

    fn to_text(self) -> String {
        String::from_utf8_lossy(self.as_bytes()).into()
    }
}

#[derive(Clone, Copy, Default, Zeroable)]
pub(crate) struct UnitText {
    name: ShortText<{ MAX_NAME_BYTES / 32 }>,
    /// Keys with their values.
    labels: [[ShortText<{ MAX_LABEL_BYTES / 32 }>; 2]; MAX_LABELS],
    label_count: usize,
}

impl UnitText {
    /// It also removes the labels, which were those of an earlier unit.
    pub fn set_name(&mut self, name: &str) {
        self.name.set(name);
        self.label_count = 0;
    }

    /// A key beyond the limit is left out.
    pub fn set_label(&mut self, key: &str, value: &str) {
        let (key, labels) = (truncated(key, MAX_LABEL_BYTES), self.labels.iter());
        let known = labels
            .take(self.label_count)
            .position(|[it, _]| it.as_bytes() == key.as_bytes());
        let index = known.unwrap_or(self.label_count);
        if let Some([its_key, its_value]) = self.labels.get_mut(index) {
            its_key.set(key);
            its_value.set(value);
            self.label_count = self.label_count.max(index + 1);
        }
    }

    #[inline]
    pub fn has_labels(&self) -> bool {
        self.label_count > 0
    }

    /// The phase that stands for its labels together.
    pub fn phase_of_labels(&self) -> PhaseId {
        let labels = self.labels.iter().take(self.label_count);
        phase::of_labels(labels.map(|label| {
            label
                .each_ref()
                .map(|it| str::from_utf8(it.as_bytes()).unwrap_or_default())
        }))
    }

    pub fn name_contains(&self, text: &str) -> bool {
        str::from_utf8(self.name.as_bytes()).is_ok_and(|name| name.contains(text))
    }

    pub(super) fn name(&self) -> String {
        self.name.to_text()
    }

    pub(super) fn labels(&self) -> BTreeMap<String, String> {
        let labels = self.labels.iter().take(self.label_count);
        labels
            .map(|[key, value]| (key.to_text(), value.to_text()))
            .collect()
    }
}
