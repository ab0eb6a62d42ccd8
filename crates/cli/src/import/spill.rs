//! A temporary file for runs that are not to stay in memory, and would be slow to import again.

use anyhow::{Context, Result};
use std::fs::File;
use std::io::{Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::{Mutex, PoisonError};
use timevar_profile::Run;

/// Any thread may use it. The file is made when the first run is put in it.
#[derive(Default)]
pub struct Spill(Mutex<Option<File>>);

impl Spill {
    fn with_file<T>(&self, work: impl FnOnce(&mut File) -> std::io::Result<T>) -> Result<T> {
        let mut file = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let file = match &mut *file {
            Some(file) => Ok(file),
            none => tempfile::tempfile().map(|file| none.insert(file)),
        };
        file.and_then(work).context("cannot use a temporary file")
    }

    /// Gives the run's place in the file.
    pub fn put(&self, run: &Run) -> Result<Range<u64>> {
        let bytes = serde_json::to_vec(run)?;
        self.with_file(|file| {
            let start = file.seek(SeekFrom::End(0))?;
            file.write_all(&bytes)?;
            Ok(start..start + bytes.len() as u64)
        })
    }

    pub fn get(&self, place: &Range<u64>) -> Result<Run> {
        let mut bytes = vec![0; (place.end - place.start) as usize];
        self.with_file(|file| {
            file.seek(SeekFrom::Start(place.start))?;
            file.read_exact(&mut bytes)
        })?;
        Ok(serde_json::from_str(std::str::from_utf8(&bytes)?)?)
    }
}
