//! The rows that hold the totals of the units with one set of labels.
//!
//! Under a kind's row is an empty row of the phase `(labels)`, and under that a row for each set. The set
//! is spelt in the name of that row's phase, as in `(labels) method=GET,route=/a\,b`. So these rows
//! merge and subtract as any others do, and a release that does not know them passes over them.

use std::collections::BTreeMap;

/// The phase whose row, under that of a kind of unit, has the rows of the kind's sets of labels under it.
pub const LABELS_NAME: &str = "(labels)";
/// Stands for all the values that a label was given after it had too many.
pub const OTHER_VALUE: &str = "(other)";

const SPECIAL: [u8; 3] = *b"\\,=";

/// Gives `write` each byte of the name of the phase for these keys and values. It does not allocate.
pub fn spell_label_set<'a>(labels: impl Iterator<Item = [&'a str; 2]>, mut write: impl FnMut(u8)) {
    LABELS_NAME.bytes().for_each(&mut write);
    for (at, [key, value]) in labels.enumerate() {
        for (separator, text) in [(if at == 0 { b' ' } else { b',' }, key), (b'=', value)] {
            write(separator);
            for byte in text.bytes() {
                if SPECIAL.contains(&byte) {
                    write(b'\\');
                }
                write(byte);
            }
        }
    }
}

/// The labels that a phase's name spells, if it spells any.
pub(crate) fn label_set(name: &str) -> Option<BTreeMap<String, String>> {
    let mut letters = name.strip_prefix(LABELS_NAME)?.strip_prefix(' ')?.chars();
    let (mut labels, mut key, mut text) = (BTreeMap::new(), None, String::new());
    while let Some(letter) = letters.next() {
        match letter {
            '\\' => text.push(letters.next()?),
            '=' => key = Some(std::mem::take(&mut text)),
            ',' => _ = labels.insert(key.take()?, std::mem::take(&mut text)),
            _ => text.push(letter),
        }
    }
    labels.insert(key?, text);
    Some(labels)
}
