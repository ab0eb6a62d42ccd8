//! What stands in for `word.rs` in tests. A thread can be interrupted before any atomic step, and
//! under loom any one ordering can be weakened.

#[cfg(loom)]
use loom::sync::atomic;
#[cfg(not(loom))]
use std::sync::atomic;
use std::sync::atomic::Ordering;

// The ring needs a size that is a power of two.
#[cfg_attr(loom, repr(align(64)))]
pub(crate) struct Word(atomic::AtomicU64, LatestStore);

// SAFETY: an atomic integer of zero bytes holds 0. Under loom, a region constructs its values.
unsafe impl bytemuck::Zeroable for Word {}

impl Default for Word {
    fn default() -> Self {
        Self::new(0)
    }
}

impl Word {
    pub fn new(value: u64) -> Self {
        Self(
            atomic::AtomicU64::new(value),
            LatestStore::of_new_word(value),
        )
    }

    #[track_caller]
    pub fn load(&self, order: Ordering) -> u64 {
        self.0.load(step(order))
    }

    #[track_caller]
    pub fn store(&self, value: u64, order: Ordering) {
        let order = step(order);
        // loom does not order a store after another thread's earlier read-modify-write, as the memory
        // model does. It would let a later load see the older value, unless the store is a swap.
        if self.1.has_had_update() {
            self.0.swap(value, order);
        } else if !self.1.is_repeated_by(value, order) {
            self.0.store(value, order);
        }
    }

    #[track_caller]
    pub fn fetch_add(&self, value: u64, order: Ordering) -> u64 {
        self.1.note_update();
        self.0.fetch_add(value, step(order))
    }

    #[track_caller]
    pub fn fetch_or(&self, value: u64, order: Ordering) -> u64 {
        self.1.note_update();
        self.0.fetch_or(value, step(order))
    }

    #[track_caller]
    pub fn fetch_and(&self, value: u64, order: Ordering) -> u64 {
        self.1.note_update();
        self.0.fetch_and(value, step(order))
    }

    #[track_caller]
    pub fn compare_exchange(
        &self,
        old: u64,
        new: u64,
        order: Ordering,
        on_failure: Ordering,
    ) -> Result<u64, u64> {
        self.1.note_update();
        self.0.compare_exchange(old, new, step(order), on_failure)
    }
}

/// loom tries a load with each store that it could see, so every store multiplies the executions.
/// A relaxed store of what the same thread last stored, or of the first value, cannot be told from
/// that one, and is left out.
#[cfg(loom)]
struct LatestStore {
    /// The value, and the thread that stored it unless it is the first.
    store: std::sync::Mutex<(u64, Option<loom::thread::ThreadId>)>,
    /// The word has had a read-modify-write, so its value is not known here.
    has_had_update: std::sync::OnceLock<()>,
}

#[cfg(loom)]
impl LatestStore {
    fn of_new_word(value: u64) -> Self {
        Self {
            store: (value, None).into(),
            has_had_update: Default::default(),
        }
    }

    fn is_repeated_by(&self, value: u64, order: Ordering) -> bool {
        let (mut latest, thread) = (
            self.store.lock().unwrap(),
            Some(loom::thread::current().id()),
        );
        let is_repeated =
            order == Ordering::Relaxed && [(value, None), (value, thread)].contains(&latest);
        if !is_repeated {
            *latest = (value, thread);
        }
        is_repeated
    }

    fn has_had_update(&self) -> bool {
        self.has_had_update.get().is_some()
    }

    fn note_update(&self) {
        self.has_had_update.get_or_init(|| ());
    }
}

/// Without loom, every store is made.
#[cfg(not(loom))]
struct LatestStore;

#[cfg(not(loom))]
impl LatestStore {
    fn of_new_word(_: u64) -> Self {
        Self
    }

    fn is_repeated_by(&self, _: u64, _: Ordering) -> bool {
        false
    }

    fn has_had_update(&self) -> bool {
        false
    }

    fn note_update(&self) {}
}

/// # Safety
/// It has no conditions here, but the function that it stands in for has.
pub(crate) unsafe fn read_own(word: &Word) -> u64 {
    // Relaxed: the caller reads its own store.
    word.load(Ordering::Relaxed)
}

#[inline(always)]
pub(crate) fn store_stack_pointer(word: &Word) {
    // Relaxed: the caller orders the store as it needs.
    word.store(super::signals::stack_pointer(), Ordering::Relaxed);
}

pub(crate) fn add_in_one_step(word: &Word, amount: i32) {
    // Relaxed: a count publishes no other data.
    word.fetch_add(i64::from(amount) as u64, Ordering::Relaxed);
}

pub(crate) fn add_constant<const AMOUNT: i32>(word: &Word) {
    add_in_one_step(word, AMOUNT);
}

#[track_caller]
pub(crate) fn fence(order: Ordering) {
    match step(order) {
        Ordering::Relaxed => {}
        order => atomic::fence(order),
    }
}

#[cfg(not(loom))]
pub(crate) use interruption::*;

#[cfg(not(loom))]
mod interruption {
    use std::cell::Cell;

    type Interruption = (usize, Box<dyn FnOnce()>);
    thread_local!(static NEXT: Cell<Option<Interruption>> = const { Cell::new(None) });

    pub(super) fn step<T>(order: T) -> T {
        // A thread's exit hook runs after its thread-locals are gone.
        let Ok(next) = NEXT.try_with(Cell::take) else {
            return order;
        };
        match next {
            // A signal handler would run this far down, too.
            Some((0, interruption)) => crate::os::far_down_the_stack(interruption),
            next => NEXT.set(next.map(|(steps, interruption)| (steps - 1, interruption))),
        }
        order
    }

    /// Runs `work`, and freezes it after `steps` atomic steps for as long as `meanwhile` runs.
    /// Returns whether `work` took that many steps.
    pub fn freezing(steps: usize, meanwhile: impl FnOnce() + 'static, work: impl FnOnce()) -> bool {
        NEXT.set(Some((steps, Box::new(meanwhile))));
        work();
        NEXT.take().is_none()
    }
}

/// With `WEAKEN=FILE:LINE:Acquire` or `Release` set, the atomic step on that line loses that ordering.
#[cfg(loom)]
#[track_caller]
fn step(order: Ordering) -> Ordering {
    use Ordering::*;
    static WEAKEN: std::sync::LazyLock<String> =
        std::sync::LazyLock::new(|| std::env::var("WEAKEN").unwrap_or_default());
    let at = std::panic::Location::caller();
    let half = WEAKEN
        .strip_prefix(at.file())
        .and_then(|rest| rest.strip_prefix(&format!(":{}:", at.line())));
    match (order, half) {
        (Acquire, Some("Acquire")) | (Release, Some("Release")) => Relaxed,
        (AcqRel, Some("Acquire")) => Release,
        (AcqRel, Some("Release")) => Acquire,
        _ => order,
    }
}
