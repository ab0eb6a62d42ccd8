//! The `#include` lines of the files that clang has just compiled.
//!
//! Its trace lacks any header that was skipped because of its guard, so only the files themselves can
//! tell who else needs a header. Conditions are not evaluated: a line counts if the header that it
//! names was read for that source file.

use crate::records::FrontEnd;
use regex::bytes::Regex;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

static INCLUDE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?m-u)^(?:\xEF\xBB\xBF)?[ \t]*#[ \t]*(?:include|include_next|import)[ \t]*[<"]([^>"\n]+)"#).expect("a valid pattern")
});

struct ScannedFile {
    /// Its real path, if it was spelled with `..`, which means something else after a link.
    real_path: Option<String>,
    /// What stands between the quotes or brackets of each line.
    included: Vec<String>,
}

/// Reads each file once. Any thread may use it.
#[derive(Default)]
pub struct IncludeLines(Mutex<HashMap<PathBuf, Option<Arc<ScannedFile>>>>);

fn scan(path: &Path) -> Option<ScannedFile> {
    let text = std::fs::read(Some(path).filter(|path| path.is_file())?).ok()?;
    let lines = INCLUDE.captures_iter(&text);
    let goes_up = path.iter().any(|part| part == "..");
    let real_path = goes_up.then(|| path.canonicalize().ok()).flatten();
    Some(ScannedFile {
        real_path: real_path.map(|path| path.to_string_lossy().into()),
        included: lines
            .map(|line| String::from_utf8_lossy(&line[1]).into())
            .collect(),
    })
}

impl IncludeLines {
    fn of(&self, path: PathBuf) -> Option<Arc<ScannedFile>> {
        let mut files = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        files
            .entry(path)
            .or_insert_with_key(|path| scan(path).map(Arc::new))
            .clone()
    }

    /// Adds the directives, unless the source file is gone.
    pub fn complete(&self, front_end: &mut FrontEnd) {
        let folder = Path::new(&front_end.folder);
        let mut files = Vec::new();
        for include in &mut front_end.includes {
            let file = self.of(folder.join(&include.file));
            if let Some(path) = file.as_ref().and_then(|file| file.real_path.as_ref()) {
                include.file.clone_from(path);
            }
            files.push(file);
        }
        if files[0].is_some() {
            front_end.resolve_directives((0..).zip(&files).flat_map(|(index, file)| {
                let names = file.iter().flat_map(|file| &file.included);
                names.map(move |name| (index, &**name))
            }));
        }
    }
}
