//! Reading a struct whose unknown keys are attachments.
//!
//! serde's `flatten` would do that by first building a tree of every value, which is slow and large
//! for the processes of a build. This passes over each attachment once, and copies its text.

use super::Attachments;
use serde::de::{DeserializeSeed, Deserializer, IntoDeserializer, MapAccess, Visitor};
use std::fmt;

/// Gives a derived `Deserialize` only the keys that it has fields for, and keeps the others.
pub(crate) struct ExtraKeys<'a, Inner> {
    /// In turn the real deserializer, the struct's visitor, and the real map.
    inner: Inner,
    fields: &'static [&'static str],
    extra: &'a mut Attachments,
}

impl<'a, Inner> ExtraKeys<'a, Inner> {
    pub fn new(inner: Inner, extra: &'a mut Attachments) -> Self {
        let fields = &[];
        Self {
            inner,
            fields,
            extra,
        }
    }
}

impl<'de, D: Deserializer<'de>> Deserializer<'de> for ExtraKeys<'_, D> {
    type Error = D::Error;

    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, D::Error> {
        self.inner.deserialize_map(ExtraKeys {
            fields,
            ..ExtraKeys::new(visitor, self.extra)
        })
    }

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, D::Error> {
        self.inner.deserialize_any(visitor)
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 u8 u16 u32 u64 f32 f64 char str string bytes byte_buf option unit
        unit_struct newtype_struct seq tuple tuple_struct map enum identifier ignored_any
    }
}

impl<'de, V: Visitor<'de>> Visitor<'de> for ExtraKeys<'_, V> {
    type Value = V::Value;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.inner.expecting(f)
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<V::Value, A::Error> {
        self.inner.visit_map(ExtraKeys {
            fields: self.fields,
            ..ExtraKeys::new(map, self.extra)
        })
    }
}

impl<'de, A: MapAccess<'de>> MapAccess<'de> for ExtraKeys<'_, A> {
    type Error = A::Error;

    fn next_key_seed<K: DeserializeSeed<'de>>(
        &mut self,
        seed: K,
    ) -> Result<Option<K::Value>, A::Error> {
        while let Some(key) = self.inner.next_key::<String>()? {
            if self.fields.contains(&&*key) {
                return seed.deserialize(key.into_deserializer()).map(Some);
            }
            self.extra.insert(key, self.inner.next_value()?);
        }
        Ok(None)
    }

    fn next_value_seed<V: DeserializeSeed<'de>>(&mut self, seed: V) -> Result<V::Value, A::Error> {
        self.inner.next_value_seed(seed)
    }
}
