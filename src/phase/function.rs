//! The name of the phase that `#[timed]` gives a function.
//!
//! An attribute sees only the function, and not the `impl` block around it. So the macro declares a
//! type inside the function, and this module reads the enclosing type from that type's full name.
//! It runs on the thread that first calls the function, which may be in a signal handler, so it
//! does not allocate.

use super::names::MAX_NAME_BYTES;
use timevar_profile::raw::truncated;

/// What the macro knows about a function.
#[doc(hidden)]
pub struct Function {
    pub name: &'static str,
    /// Whether its first parameter is `self`.
    pub has_receiver: bool,
    /// The `module_path!` of the function.
    pub module: &'static str,
    /// Gives the `type_name` of a type that is declared in the function's body.
    pub inner_type: fn() -> &'static str,
}

impl Function {
    /// Calls `take` with `name` for a free function, and with `Type::name` or
    /// `<Type as Trait>::name` for a method. The type keeps its modules, but not its crate.
    pub(super) fn with_phase_name<R>(&self, take: impl FnOnce(&str) -> R) -> R {
        let Some(owner) = self.owner() else {
            return take(self.name);
        };
        let mut name = NameBuffer::new();
        // The compiler writes `module::<impl Trait for Type>` for a block in another module than its type.
        let block = owner.split_once("<impl ").map(|(_, block)| block);
        let block = block.and_then(|block| block.strip_suffix('>'));
        match block.and_then(|block| block.split_once(" for ")) {
            Some((implemented, of)) => name.push_type(&["<", of, " as ", implemented, ">"]),
            None => name.push_type(&[block.unwrap_or(owner)]),
        }
        name.push("::");
        name.push(self.name);
        take(name.as_str())
    }

    /// The path of the type or trait that the function belongs to, if there is one.
    fn owner(&self) -> Option<&'static str> {
        let path = (self.inner_type)();
        let owner = path.rmatch_indices("::").find_map(|(at, _)| {
            let (owner, rest) = path.split_at(at);
            let next = rest.split("::").nth(1)?;
            (next.trim_start_matches("r#") == self.name).then_some(owner)
        })?;
        // A path does not say whether a segment is a type or an enclosing function, but its case does.
        let last = owner.rsplit("::").next()?;
        let is_type = last.ends_with('>') || last.starts_with(char::is_uppercase);
        (self.has_receiver || is_type && owner != self.module).then_some(owner)
    }
}

/// A name that is put together on the stack. What does not fit is left out.
struct NameBuffer {
    bytes: [u8; MAX_NAME_BYTES],
    len: usize,
}

impl NameBuffer {
    fn new() -> Self {
        Self {
            bytes: [0; MAX_NAME_BYTES],
            len: 0,
        }
    }

    fn push(&mut self, text: &str) {
        let text = truncated(text, MAX_NAME_BYTES - self.len);
        self.bytes[self.len..][..text.len()].copy_from_slice(text.as_bytes());
        self.len += text.len();
    }

    /// Appends the parts of a type's name, with its paths shortened. The first path is the type's own,
    /// and loses only its crate. The paths of traits and generic arguments keep their last segment.
    fn push_type(&mut self, parts: &[&str]) {
        let ends_path = |c: char| !(c.is_alphanumeric() || "_:#{}".contains(c));
        let mut is_first_path = true;
        for part in parts {
            // Lifetimes and generic parameters appear as placeholders, which tell no two types apart.
            let part = part.trim_end_matches("<_>").trim_end_matches("<'_>");
            for word in part.split_inclusive(ends_path) {
                let halves = if is_first_path {
                    word.split_once("::")
                } else {
                    word.rsplit_once("::")
                };
                is_first_path &= halves.is_none();
                self.push(halves.map_or(word, |(_, kept)| kept));
            }
        }
    }

    fn as_str(&self) -> &str {
        str::from_utf8(&self.bytes[..self.len]).unwrap_or_default()
    }
}
