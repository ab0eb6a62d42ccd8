//! What the stored structs have in common: fields that are left out of a file when they are zero,
//! and counters that can be added and subtracted without overflow.

/// Tells serde to leave out a field that is zero, false or empty.
pub(crate) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

/// Subtracts the smaller number from both. Unlike a plain subtraction, this leaves in `theirs` what
/// `ours` was too small to absorb, so that the caller can take the rest from somewhere else.
pub(crate) fn cancel(ours: &mut u64, theirs: &mut u64) {
    let common = (*ours).min(*theirs);
    (*ours, *theirs) = (*ours - common, *theirs - common);
}

/// Declares a struct of counters that add up, and that are stored only where they are not zero.
/// A last field such as `..metrics: Metrics` holds more of them, which are stored beside the rest.
macro_rules! counters {
    ($(#[$meta:meta])* $vis:vis struct $name:ident { $($(#[$doc:meta])* $field:ident,)* $(..$more:ident: $type:ty)? }) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
        #[serde(default)]
        $(#[$meta])*
        $vis struct $name {
            $($(#[$doc])* #[serde(skip_serializing_if = "crate::fields::is_default")] pub $field: u64,)*
            $(#[doc = "The quantities that are measured beside time."] #[serde(flatten)] pub $more: $type,)?
        }

        impl $name {
            /// Adds each counter of `other`.
            pub fn add(&mut self, other: &Self) {
                $(self.$field = self.$field.saturating_add(other.$field);)*
                $(self.$more.add(&other.$more);)?
            }

            /// The counters in the order of their declaration, without those of a last field of more.
            #[allow(dead_code, reason = "only the sums of rows are stored by position")]
            pub(crate) fn to_array(self) -> [u64; [$(stringify!($field)),*].len()] {
                [$(self.$field),*]
            }

            #[allow(dead_code, reason = "as for `to_array`")]
            pub(crate) fn from_array([$($field),*]: [u64; [$(stringify!($field)),*].len()]) -> Self {
                Self { $($field,)* $($more: Default::default())? }
            }

            /// For each counter, subtracts the smaller of the two values from both.
            pub fn cancel(&mut self, other: &mut Self) {
                $(crate::fields::cancel(&mut self.$field, &mut other.$field);)*
                $(self.$more.cancel(&mut other.$more);)?
            }
        }
    };
}
pub(crate) use counters;
