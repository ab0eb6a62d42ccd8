//! What nests on one thread. ITT's ends name nothing, so the tokens are kept here.

use crate::handles::{Domain, StringHandle, Text, as_handle, phase_in};
use crate::pending::{Id, key};
use std::cell::Cell;
use std::ffi::c_void;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use timevar::{Counter, Parent, Phase, Token};

/// Time in deeper tasks goes to the task at this depth, and they are counted under `itt`.
const MAX_DEPTH: usize = 1024;

struct Open {
    depth: Cell<usize>,
    tokens: [Cell<u64>; MAX_DEPTH],
    /// The latest task to begin, and its token.
    latest_task: Cell<(u32, u64)>,
}

// Constant and with no destructor, since a heap function may be the allocator itself.
thread_local!(static OPEN: Open = const { Open { depth: Cell::new(0), latest_task: Cell::new((0, 0)), tokens: [const { Cell::new(0) }; MAX_DEPTH] } });

#[inline(always)]
fn begin(push: impl FnOnce(&Open) -> Token) {
    OPEN.with(|open| match open.tokens.get(open.depth.replace(open.depth.get() + 1)) {
        Some(token) => token.set(push(open).to_bits()),
        None => crate::numbers::count("tasks too deep"),
    });
}

/// `blamed` is the phase that an end with no begin counts against.
#[inline(always)]
fn end(blamed: impl FnOnce() -> Phase) {
    #[cold]
    fn stray(phase: Phase) {
        if phase.group().is_recording() {
            timevar::pop(Token::never_pushed(phase));
        }
    }
    OPEN.with(|open| match open.depth.get().checked_sub(1) {
        Some(depth) => {
            open.depth.set(depth);
            open.tokens.get(depth).inspect(|token| timevar::pop(Token::from_bits(token.get())));
        }
        None => stray(blamed()),
    });
}

pub extern "C" fn task_begin(domain: Option<&Domain>, _: Id, _: Id, name: Option<&StringHandle>) {
    if let Some(domain) = domain {
        let phase = domain.task(name);
        begin(|open| {
            let token = timevar::push(phase);
            open.latest_task.set((phase.to_bits(), token.to_bits()));
            token
        });
    }
}

pub extern "C" fn task_begin_ex(
    domain: Option<&Domain>,
    _: usize,
    _: u64,
    id: Id,
    parent: Id,
    name: Option<&StringHandle>,
) {
    task_begin(domain, id, parent, name);
}

pub extern "C" fn task_begin_fn(domain: Option<&Domain>, _: Id, _: Id, function: *const c_void) {
    // SAFETY: `Dl_info` is plain pointers, and `dladdr` only compares the address.
    let symbol = unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        libc::dladdr(function, &mut found);
        (Text(found.dli_sname), function.addr().wrapping_sub(found.dli_fbase.addr()))
    };
    let name = symbol.0.first(1024).unwrap_or_else(|| format!("function at +{:#x}", symbol.1).into());
    domain.inspect(|domain| begin(|_| timevar::push(domain.part(&name))));
}

pub extern "C" fn task_begin_fn_ex(
    domain: Option<&Domain>,
    _: usize,
    _: u64,
    id: Id,
    parent: Id,
    function: *const c_void,
) {
    task_begin_fn(domain, id, parent, function);
}

pub extern "C" fn task_end(domain: Option<&Domain>) {
    if let Some(domain) = domain {
        end(|| domain.phase());
    }
}

pub extern "C" fn model_begin(_: usize, _: usize, name: Text) {
    model_begin_named(name, usize::MAX);
}

pub extern "C" fn model_begin_named(name: Text, len: usize) {
    begin(|_| timevar::push(phase_in("model", &name.first(len.min(1024)).unwrap_or_default())));
}

pub extern "C" fn model_end() {
    end(|| phase_in("model", "model"));
}

/// It has no end of its own, so it is only counted.
pub extern "C" fn model_iteration(name: Text, len: usize) {
    Counter::new(phase_in("model", &name.first(len.min(1024)).unwrap_or_default())).mark();
}

pub extern "C" fn heap_function_create(name: Text, _: Text) -> usize {
    as_handle("heap", &name.get())
}

pub extern "C" fn heap_allocate_begin(function: usize, size: usize) {
    timevar::count_bytes(size);
    Counter::new(Phase::from_bits(function as u32)).add(size.min(i64::MAX as usize) as i64);
    heap_free_begin(function);
}

pub extern "C" fn heap_reallocate_begin(function: usize, _: usize, size: usize) {
    heap_allocate_begin(function, size);
}

pub extern "C" fn heap_free_begin(function: usize) {
    begin(|_| timevar::push(Phase::from_bits(function as u32)));
}

pub extern "C" fn heap_end(function: usize) {
    end(|| Phase::from_bits(function as u32));
}

const MAX_CALLERS: usize = 4096;

/// Each distinct call path, under its hash. They are never freed, so a stale token is harmless.
static CALLERS: [(AtomicU64, OnceLock<Parent>); MAX_CALLERS] =
    [const { (AtomicU64::new(0), OnceLock::new()) }; MAX_CALLERS];

/// One more than the index of the open call path, or else a number past them all.
pub extern "C" fn stack_caller_create() -> usize {
    let parent = Parent::current();
    let key = key(parent);
    let claim = |at: &usize| {
        // Relaxed: the `OnceLock` publishes the path, and only the winner sets it.
        let claimed = CALLERS[*at].0.compare_exchange(0, key, Relaxed, Relaxed);
        claimed.map_or_else(|other| other == key, |_| CALLERS[*at].1.set(parent).is_ok())
    };
    (0..16).map(|step| (key as usize).wrapping_add(step) % MAX_CALLERS).find(claim).unwrap_or(MAX_CALLERS) + 1
}

pub extern "C" fn stack_callee_enter(caller: usize) {
    let parent = CALLERS.get(caller.wrapping_sub(1)).and_then(|slot| slot.1.get());
    begin(|open| {
        let token = parent.map_or(Token::from_bits(0), |parent| parent.enter().into_token());
        // TBB begins its task first, and only then says whose work it is. So the task goes along.
        let (task, its_token) = open.latest_task.get();
        let is_on_top =
            open.tokens.get(open.depth.get().wrapping_sub(2)).is_some_and(|top| top.get() == its_token);
        if token.to_bits() != 0 && is_on_top && Phase::from_bits(task).group().name() == "tbb" {
            let _closed_with_the_parent = Phase::from_bits(task).enter_stretch(false).into_token();
        }
        token
    });
}

pub extern "C" fn stack_callee_leave() {
    end(|| phase_in("stitch", "stitch"));
}
