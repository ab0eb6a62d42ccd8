//! Declaring phases in one table.

/// Declares phases as an enum, in the order that reports list them.
///
/// Each line gives a name, and may give a `parent`, a `group` and a `short` name. A variant goes
/// wherever a [`Phase`](crate::Phase) does, and `ALL` lists them.
///
/// ```
/// timevar::phases! {
///     /// The JIT's passes.
///     pub enum Pass {
///         Import = "Importation", short = "IMP";
///         Allocate = "Register allocation", group = "backend";
///         Build = "Build intervals", group = "backend", parent = Allocate;
///     }
/// }
/// timevar::init();
/// drop(timevar::scope!(Pass::Build));
/// let profile = timevar::snapshot();
/// assert!(profile.path(&["Register allocation", "Build intervals"]).is_some());
/// assert_eq!(profile.table()[0].short_name(), Some("IMP"));
/// ```
#[macro_export]
macro_rules! phases {
    ($(#[$meta:meta])* $vis:vis enum $table:ident {
        $($(#[$line_meta:meta])* $id:ident = $name:literal $(, $key:ident = $value:tt)*;)+
    }) => {
        $(#[$meta])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        $vis enum $table {
            $(#[doc = $name] #[doc = ""] $(#[$line_meta])* $id,)+
        }

        impl $table {
            /// Every phase of the table, in order.
            pub const ALL: &[Self] = &[$(Self::$id),+];

            /// The phase that this line declares.
            #[inline(always)]
            pub fn phase(self) -> $crate::Phase {
                static TABLE: $crate::__private::Table<{ $table::ALL.len() }> = $crate::__private::Table::new([
                    $($crate::__private::Line::new($name) $(.$key($crate::phases!(@value $table $key $value)))*),+
                ]);
                TABLE.phase(self as usize)
            }
        }

        impl ::core::convert::From<$table> for $crate::Phase {
            #[inline(always)]
            fn from(line: $table) -> Self {
                line.phase()
            }
        }

        impl $crate::__private::ToPhase for $table {
            #[inline(always)]
            fn to_phase(&self) -> $crate::Phase {
                self.phase()
            }
        }
    };
    (@value $table:ident parent $parent:ident) => { $table::$parent as usize };
    (@value $table:ident $key:ident $text:literal) => { $text };
}
