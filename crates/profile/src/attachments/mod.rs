//! Data that travels in a profile, and that only its writer and its readers understand.
//!
//! Invariant: an attachment's JSON is stored again just as it was read, except for line breaks, so
//! a program that knows nothing of it loses none of it.

mod extra_keys;

pub(crate) use extra_keys::ExtraKeys;

use crate::error::Error;
use crate::raw::sort_by_key;
use serde::de::DeserializeOwned;
use serde::{Serialize, Serializer};
use serde_json::value::{RawValue, to_raw_value};
use std::any::Any;
use std::collections::BTreeMap;
use std::fmt;
use std::panic::RefUnwindSafe;
use std::sync::{Arc, OnceLock};

/// Named pieces of JSON, which a [`Run`](crate::Run) or a [`Profile`](crate::Profile) keeps whole.
///
/// Each is stored under its name, beside the keys that `docs/format.md` lists, so it must not be
/// named as one of those. Any key that this release does not know is read as an attachment.
///
/// ```
/// use timevar_profile::Profile;
///
/// let mut profile = Profile::default();
/// profile.attachments_mut().set("flags", &["-O2", "-g"])?;
/// let read = Profile::from_json(&profile.to_json())?;
/// let flags = read.attachments().get::<Vec<String>>("flags")?;
/// assert_eq!(*flags.unwrap(), ["-O2", "-g"]);
/// # Ok::<(), timevar_profile::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attachments {
    by_name: BTreeMap<String, Arc<Attachment>>,
}

struct Attachment {
    json: Box<RawValue>,
    /// What `json` was first parsed into. It can be large, and several views may ask for it.
    parsed: OnceLock<Arc<dyn Any + Send + Sync + RefUnwindSafe>>,
}

impl fmt::Debug for Attachment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.json.get())
    }
}

impl PartialEq for Attachment {
    fn eq(&self, other: &Self) -> bool {
        self.json.get() == other.json.get()
    }
}

impl Attachments {
    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.by_name.is_empty()
    }

    /// The attachment of this name, if there is one. It is parsed only the first time, and it is
    /// an error if it is not a `T`.
    pub fn get<T>(&self, name: &str) -> Result<Option<Arc<T>>, Error>
    where
        T: DeserializeOwned + Any + Send + Sync + RefUnwindSafe,
    {
        let Some(attachment) = self.by_name.get(name) else {
            return Ok(None);
        };
        if let Some(parsed) = attachment.parsed.get().cloned()
            && let Ok(value) = (parsed as Arc<dyn Any + Send + Sync>).downcast()
        {
            return Ok(Some(value));
        }
        let value = serde_json::from_str::<T>(attachment.json.get())
            .map(Arc::new)
            .map_err(|cause| Error::damaged(format_args!("{cause} of `{name}`")))?;
        attachment.parsed.get_or_init(|| value.clone());
        Ok(Some(value))
    }

    /// Adds or replaces an attachment. It fails only if `value` cannot be written as JSON.
    pub fn set(&mut self, name: &str, value: &(impl Serialize + ?Sized)) -> Result<(), Error> {
        self.insert(name.into(), to_raw_value(value).map_err(Error::new)?);
        Ok(())
    }

    /// Each one's name and JSON.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, &RawValue)> {
        self.by_name.iter().map(|(name, it)| (&**name, &*it.json))
    }

    fn insert(&mut self, name: String, mut json: Box<RawValue>) {
        // A stored profile is one line. JSON has line breaks only between its tokens.
        if json.get().contains('\n') {
            let one_line = json.get().lines().map(str::trim_ascii).collect();
            json = RawValue::from_string(one_line).unwrap_or(json);
        }
        let parsed = OnceLock::new();
        self.by_name
            .insert(name, Attachment { json, parsed }.into());
    }

    /// Adds those of `other`, by the rule that [`Profile::merge`](crate::Profile::merge) states.
    pub(crate) fn merge(&mut self, other: Self) {
        for (name, theirs) in other.by_name {
            let ours = self.by_name.entry(name.clone()).or_insert(theirs.clone());
            if *ours != theirs
                && let Ok(list) = joined([&ours.json, &theirs.json])
            {
                self.insert(name, list);
            }
        }
    }
}

/// One list with the entries of both, ordered by `id`. It fails unless both are lists.
fn joined(lists: [&RawValue; 2]) -> serde_json::Result<Box<RawValue>> {
    let mut entries = Vec::new();
    for list in lists {
        for entry in serde_json::from_str::<Vec<&RawValue>>(list.get())? {
            let keys: BTreeMap<String, &RawValue> =
                serde_json::from_str(entry.get()).unwrap_or_default();
            let id = keys.get("id").unwrap_or(&entry).get();
            entries.push((id, keys.len(), entry));
        }
    }
    sort_by_key(&mut entries, |&(id, keys, entry)| {
        (id, std::cmp::Reverse(keys), entry.get())
    });
    entries.dedup_by_key(|&mut (id, ..)| id);
    to_raw_value(&Vec::from_iter(entries.iter().map(|(.., entry)| entry)))
}

impl Serialize for Attachments {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}
