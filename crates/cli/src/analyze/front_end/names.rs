//! One name for each header, however the compilers spelled the way to it.

use crate::import::paths::resolved;
use std::collections::HashMap;

/// Stands for a header, as an index of [`HeaderNames`].
pub type HeaderId = u32;

#[derive(Default)]
pub struct HeaderNames {
    /// The root folders of the builds. A file under one is named from there, so that two checkouts
    /// can be compared.
    roots: Vec<String>,
    ids: HashMap<String, HeaderId>,
    names: Vec<String>,
    /// Most paths are absolute, and are spelled alike in every source file.
    ids_of_absolute_paths: HashMap<String, HeaderId>,
}

impl HeaderNames {
    pub fn under(roots: Vec<String>) -> Self {
        Self {
            roots,
            ..Self::default()
        }
    }

    /// The name to show for `file`, which a compiler that ran in `folder` has given.
    fn name_for(&self, folder: &str, file: &str) -> String {
        let path = resolved(folder, file);
        let roots = self.roots.iter().filter(|root| !root.is_empty());
        let within = roots.filter_map(|root| path.strip_prefix(&**root)?.strip_prefix('/'));
        within.min_by_key(|name| name.len()).unwrap_or(&path).into()
    }

    pub fn id_for(&mut self, folder: &str, file: &str) -> HeaderId {
        if let Some(&id) = self.ids_of_absolute_paths.get(file) {
            return id;
        }
        let entry = self.ids.entry(self.name_for(folder, file));
        let id = *entry.or_insert_with_key(|name| {
            self.names.push(name.clone());
            self.names.len() as HeaderId - 1
        });
        if file.starts_with('/') {
            self.ids_of_absolute_paths.insert(file.into(), id);
        }
        id
    }

    pub fn name(&self, id: HeaderId) -> &str {
        &self.names[id as usize]
    }

    pub fn len(&self) -> usize {
        self.names.len()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn spellings_of_one_header_have_one_name() {
        let names = super::HeaderNames::under(vec!["/p".into()]);
        for (folder, file, expected) in [
            ("/p/out", "../src/./a.h", "src/a.h"),
            ("/p/out", "/p/src//a.h", "src/a.h"),
            ("/p", "/project/a.h", "/project/a.h"),
            ("/p", "/usr/bin/../include/b.h", "/usr/include/b.h"),
            ("", "./../../x/../a.h", "../../a.h"),
        ] {
            assert_eq!(names.name_for(folder, file), expected);
        }
    }
}
