//! What a thread's first scope asks of the kernel. It is counted, since times are too noisy for a test.
#![cfg(all(target_os = "linux", not(feature = "posix")))]

mod common;

use common::*;
use std::io::Read;
use std::sync::{Barrier, mpsc};
use timevar::{Builder, Unit, scope};

const THREADS: usize = 256;

/// The number at `index` among the words of a file, read without the allocator.
fn figure(path: &str, index: usize) -> u64 {
    let mut text = [0; 256];
    let len = std::fs::File::open(path).unwrap().read(&mut text).unwrap();
    let mut words = str::from_utf8(&text[..len]).unwrap().split_whitespace();
    words.nth(index).unwrap().parse().unwrap()
}

/// The pages that the process has mapped, and this thread's page faults.
fn totals() -> [u64; 2] {
    // SAFETY: `rusage` is plain integers, which the call overwrites.
    let usage = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_THREAD, &mut usage);
        usage
    };
    [figure("/proc/self/statm", 0), usage.ru_minflt as u64]
}

/// For each of the two totals, what `first` added on each thread, least first. The threads start one
/// after another and all stay alive, so that none is given the lane of an earlier one.
fn costs(first: fn()) -> [Vec<u64>; 2] {
    Builder::new().aggregator(false).init();
    let (all, spawned) = (Barrier::new(THREADS + 1), Barrier::new(2));
    let (sender, receiver) = mpsc::sync_channel(1);
    let work = || {
        spawned.wait();
        let before = totals();
        first();
        let after = totals();
        sender
            .send([0, 1].map(|it| after[it].abs_diff(before[it])))
            .unwrap();
        all.wait();
    };
    let mut costs = [(); 2].map(|()| Vec::with_capacity(THREADS));
    std::thread::scope(|pool| {
        for _ in 0..THREADS {
            pool.spawn(work);
            spawned.wait();
            let of_thread = receiver.recv().unwrap();
            (0..2).for_each(|it| costs[it].push(of_thread[it]));
        }
        all.wait();
    });
    assert_eq!(count(&timevar::snapshot(), "first"), THREADS as u64);
    costs.iter_mut().for_each(|it| it.sort());
    costs
}

fn assert_seldom_maps(first: fn(), max_faults: u64) {
    let [mapped, faults] = costs(first);
    let mappers = mapped.iter().filter(|&&pages| pages > 0).count();
    assert!(mappers <= 6, "{mapped:?}");
    assert!(faults[THREADS / 2] <= max_faults, "{faults:?}");
}

#[test]
fn natively_a_first_scope_seldom_maps_memory_and_touches_few_pages() {
    isolated(&[], || assert_seldom_maps(|| drop(scope!("first")), 20));
}

#[test]
fn natively_the_same_holds_for_a_unit_on_a_thread_that_samples_hot_paths() {
    isolated(&[("TIMEVAR_HOT", "sample")], || {
        // Sampling brings the aggregator, which maps memory of its own while it starts.
        timevar::init();
        aggregators();
        assert_seldom_maps(|| drop(Unit::new("first", "one")), 32);
    });
}
