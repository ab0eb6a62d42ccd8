//! Who has used a lane since it was last free.
//!
//! That is usually one thread. When threads end faster than the collector frees their lanes, a new
//! thread carries on in an ended one's lane, and the figures are then those of them all. The lane's
//! current thread writes these fields, and the collector reads them.

use crate::os::{self, ThreadId};
use crate::sync::RelaxedWord;
use crate::time::Nanos;
use timevar_profile::raw::Measured;
use timevar_profile::raw::truncated;

const NAME_WORDS: usize = 8;

/// A name that is cut, or padded with zeros, to a fixed length.
#[derive(Clone, Copy, PartialEq)]
pub(in crate::record) struct ThreadName([u8; NAME_WORDS * 8]);

impl ThreadName {
    pub fn new(name: &[u8]) -> Self {
        Self(std::array::from_fn(|at| name.get(at).copied().unwrap_or(0)))
    }
}

#[derive(Default)]
pub(crate) struct ThreadInfo {
    count: RelaxedWord,
    /// The id and the name of the latest thread.
    id: RelaxedWord,
    name: [RelaxedWord; NAME_WORDS],
    /// Not 0 while the latest thread may have been given another name than that, unknown to us.
    is_name_provisional: RelaxedWord,
    /// Not 0 if the threads' names differ.
    has_mixed_names: RelaxedWord,
    /// The least that was measured of any of them.
    measured: RelaxedWord,
    /// Not 0 if, for any of them, the kernel does not tell why it waited.
    lacks_causes: RelaxedWord,
    /// How many of the threads have ended and told their time on the run queue, and that time.
    ended_with_run_queue: RelaxedWord,
    ended_run_queue: RelaxedWord,
}

impl ThreadInfo {
    pub fn count(&self) -> u64 {
        self.count.get()
    }

    pub fn id(&self) -> ThreadId {
        ThreadId(self.id.get() as u32)
    }

    pub fn measured(&self) -> Measured {
        let levels = [Measured::Wall, Measured::Cpu, Measured::UserAndSystem];
        levels[self.measured.get().min(2) as usize]
    }

    pub(in crate::record) fn set_measured(&self, measured: Measured) {
        self.measured.set(measured as u64);
    }

    pub fn has_causes(&self) -> bool {
        self.lacks_causes.get() == 0 && self.measured() != Measured::Wall
    }

    pub(in crate::record) fn note_lack_of_causes(&self) {
        self.lacks_causes.add(1);
    }

    /// Undoes one call of `note_lack_of_causes`.
    pub(in crate::record) fn withdraw_lack_of_causes(&self) {
        self.lacks_causes
            .set(self.lacks_causes.get().saturating_sub(1));
    }

    pub(in crate::record) fn name(&self) -> ThreadName {
        ThreadName(std::array::from_fn(|at| {
            self.name[at / 8].get().to_le_bytes()[at % 8]
        }))
    }

    fn set_name(&self, name: &ThreadName) {
        self.is_name_provisional.set(0);
        for (word, &bytes) in self.name.iter().zip(name.0.as_chunks().0) {
            word.set(u64::from_le_bytes(bytes));
        }
    }

    fn current_name(&self) -> ThreadName {
        let is_provisional = self.is_name_provisional.get() != 0;
        let of_system = is_provisional.then(|| os::name_of(self.id())).flatten();
        of_system.map_or_else(|| self.name(), |name| ThreadName::new(&name))
    }

    /// Has the system asked for the calling thread's name whenever that is needed.
    pub fn make_name_provisional(&self) {
        self.is_name_provisional.set(1);
    }

    /// Keeps the calling thread's name, which the kernel forgets when it ends.
    pub fn note_final_name(&self) {
        self.set_name(&self.current_name());
    }

    /// The threads' name, unless they had different ones.
    pub fn common_name(&self) -> Option<String> {
        let ThreadName(name) = self.current_name();
        let text = name.split(|&byte| byte == 0).next().unwrap_or_default();
        (self.has_mixed_names.get() == 0).then(|| String::from_utf8_lossy(text).into_owned())
    }

    /// Gives the calling thread, which has the lane, a new name.
    pub fn rename(&self, name: &str) {
        let name = truncated(name, size_of::<ThreadName>());
        self.set_name(&ThreadName::new(name.as_bytes()));
    }

    /// Notes that the calling thread has taken the lane.
    pub(in crate::record) fn add_caller(&self, name: &ThreadName, measured: Measured) {
        if self.count() == 0 {
            self.has_mixed_names.set(0);
            self.lacks_causes.set(0);
            self.set_measured(measured);
        } else {
            self.has_mixed_names.add((self.name() != *name).into());
            self.set_measured(measured.min(self.measured()));
        }
        self.set_name(name);
        self.id.set(os::thread_id().0.into());
        self.count.add(1);
    }

    /// Notes the calling thread's time on the run queue, which the kernel forgets when it ends.
    pub fn note_final_run_queue(&self) {
        if let Some(time) = os::run_queue_time(self.id()) {
            self.ended_run_queue.add(time.0);
            self.ended_with_run_queue.add(1);
        }
    }

    /// The time on the run queue of all the threads, if each one's is known. `of_live` gives that of
    /// the latest, if it has not ended.
    pub(super) fn run_queue_time(&self, of_live: impl FnOnce() -> Option<Nanos>) -> Option<Nanos> {
        let of_ended = Nanos(self.ended_run_queue.get());
        match self.count().checked_sub(self.ended_with_run_queue.get())? {
            0 => Some(of_ended),
            1 => Some(of_ended + of_live()?),
            _ => None,
        }
    }

    pub(in crate::record) fn clear(&self) {
        self.count.set(0);
        self.ended_with_run_queue.set(0);
        self.ended_run_queue.set(0);
    }
}
