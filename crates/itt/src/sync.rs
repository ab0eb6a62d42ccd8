//! The program's own locks and other objects that threads wait for. Each wait is a span, and an object with a name
//! is a marked lock too.

use crate::phases::phase_in;
use crate::recent::{begin_here, end_here};
use crate::shared_table::{SLOTS, SharedTable, key};
use crate::text::Text;
use std::cell::RefCell;
use std::ffi::c_int;
use timevar::host::{LockMark, LockWait};
use timevar::{Phase, Stamp};

/// The mark of each slot of `OBJECTS`.
static MARKS: [LockMark; SLOTS] = [const { LockMark::new() }; SLOTS];

/// A thread keeps track of this many objects that it holds or waits for.
const MAX_IN_USE: usize = 32;

/// A slot, with the wait for it, or with `None` if the thread holds it.
type Use = (usize, Option<LockWait>);

thread_local!(static IN_USE: RefCell<Vec<Use>> = const { RefCell::new(Vec::new()) });

/// Has `step` make the next state of this thread's use of an object out of the one so far. A program may report
/// any of its steps without the others, but a mark needs them all.
fn change_use(
    address: usize,
    step: impl FnOnce(&LockMark, Option<Option<LockWait>>) -> Option<Option<LockWait>>,
) {
    let Some(slot) = OBJECTS.slot(key(address)) else {
        return;
    };
    let _ = IN_USE.try_with(|uses| {
        let mut uses = uses.try_borrow_mut().ok()?;
        let so_far = uses
            .iter()
            .position(|it| it.0 == slot)
            .map(|at| uses.remove(at).1);
        // The oldest is most likely one that is never released, such as a barrier.
        if uses.len() == MAX_IN_USE {
            match uses.remove(0) {
                (slot, Some(wait)) => end_wait(&MARKS[slot], &wait, false, None),
                (slot, None) => MARKS[slot].release(),
            }
        }
        uses.extend(step(&MARKS[slot], so_far).map(|next| (slot, next)));
        Some(())
    });
}

fn begin_wait(mark: &LockMark) -> LockWait {
    let mut wait = LockWait::default();
    mark.begin_wait(&mut wait, true);
    wait
}

fn end_wait(mark: &LockMark, wait: &LockWait, has_lock: bool, span: Option<Phase>) {
    let name = || {
        phase_in(
            "sync",
            span.map_or("(unnamed)", |it| it.name().trim_start_matches("wait: ")),
        )
    };
    mark.end_wait(wait, has_lock, &name);
}

/// The phase of waiting for each named object, by its address.
static OBJECTS: SharedTable<()> = SharedTable::new();

pub extern "C" fn sync_destroy(address: usize) {
    OBJECTS.remove(key(address));
}

fn name_object(address: usize, name: Option<&str>) {
    sync_destroy(address);
    if let Some(name) = name {
        OBJECTS.insert(key(address), phase_in("sync", &format!("wait: {name}")), ());
    }
}

pub extern "C" fn sync_create(address: usize, kind: Text, name: Text) {
    name_object(
        address,
        name.name()
            .filter(|name| !name.is_empty())
            .or(kind.name())
            .as_deref(),
    );
}

pub extern "C" fn sync_rename(address: usize, name: Text) {
    name_object(address, name.name().as_deref());
}

pub extern "C" fn notify_sync_name(
    address: usize,
    kind: Text,
    kind_len: c_int,
    name: Text,
    name_len: c_int,
) -> c_int {
    let name = name.first(name_len.try_into().unwrap_or(0));
    let kind = kind.first(kind_len.try_into().unwrap_or(0));
    name_object(
        address,
        name.filter(|name| !name.is_empty()).or(kind).as_deref(),
    );
    0
}

pub extern "C" fn sync_prepare(address: usize) {
    // A thread that spins may call this repeatedly, and its wait began at the first call.
    begin_here(
        key(address),
        end_here(key(address)).unwrap_or_else(Stamp::now),
    );
    change_use(address, |mark, so_far| {
        if let Some(None) = so_far {
            mark.release();
        }
        Some(so_far.flatten().or_else(|| Some(begin_wait(mark))))
    });
}

pub extern "C" fn sync_releasing(address: usize) {
    change_use(address, |mark, so_far| match so_far {
        Some(None) => {
            mark.release();
            None
        }
        other => other,
    });
}

/// Ends a wait, whether the object was acquired or the wait was cancelled.
pub extern "C" fn sync_waited<const IS_ACQUIRED: bool>(address: usize) {
    change_use(address, |mark, so_far| {
        match so_far {
            Some(Some(wait)) => end_wait(mark, &wait, IS_ACQUIRED, OBJECTS.phase(key(address))),
            None if IS_ACQUIRED => {
                end_wait(mark, &begin_wait(mark), true, OBJECTS.phase(key(address)))
            }
            _ => return so_far,
        }
        IS_ACQUIRED.then_some(None)
    });
    if let Some(began) = end_here(key(address)) {
        OBJECTS
            .phase(key(address))
            .unwrap_or_else(|| phase_in("sync", "wait: (unnamed)"))
            .add_span(began, Stamp::now());
    }
}
