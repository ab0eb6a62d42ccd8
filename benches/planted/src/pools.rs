//! Batches of jobs on a pool of threads. Each program gives the time that it took.

use crate::common::*;
use std::sync::Mutex;
use std::time::Duration;
use timevar::{Lock, Unit, scope};

fn compile(pool: &Pool, name: &'static str, time: Duration) {
    pool.submit(move || drop((Unit::new("compile", name), compute(time))));
}

fn batch(submit: impl FnOnce(&Pool)) -> Duration {
    time_of(|| {
        let pool = Pool::new(WORKERS);
        submit(&pool);
        pool.join();
    })
}

pub fn serial_stretch(twin: Twin) -> Duration {
    let merge = |time| drop((scope!("merge symbols"), compute(time)));
    batch(|pool| {
        match twin {
            Twin::Planted => merge(400 * MS),
            Twin::Healthy => (0..40).for_each(|_| pool.submit(move || merge(10 * MS))),
        }
        (0..60).for_each(|_| compile(pool, "small.c", 10 * MS));
    })
}

pub fn late_job(twin: Twin) -> Duration {
    batch(|pool| {
        for place in 0..=50 {
            match place == twin.choose(50, 0) {
                true => compile(pool, "huge.c", 450 * MS),
                false => compile(pool, "small.c", 10 * MS),
            }
        }
    })
}

pub fn marked_lock(twin: Twin) -> Duration {
    static SYMBOLS: Lock<Mutex<()>> = Lock::new("symbols", Mutex::new(()));
    let job = move || {
        let _unit = Unit::new("compile", "small.c");
        let _intern = scope!("intern");
        let _held = twin.choose(true, false).then(|| SYMBOLS.lock().unwrap());
        compute(8 * MS);
    };
    batch(|pool| (0..100).for_each(|_| pool.submit(job)))
}

pub fn starved_queue(twin: Twin) -> Duration {
    batch(|pool| {
        for _ in 0..100 {
            // The input comes from a slow device, so reading it takes no core from the workers.
            let read = Unit::new("read input", "small.c");
            std::thread::sleep(twin.choose(8 * MS, MS));
            drop(read);
            compile(pool, "small.c", 6 * MS);
        }
    })
}

/// The planted twin is started on one core.
pub fn too_few_cores(_: Twin) -> Duration {
    batch(|pool| (0..80).for_each(|_| compile(pool, "small.c", 10 * MS)))
}

pub fn uneven_shares(twin: Twin) -> Duration {
    let share = |jobs| move || (0..jobs).for_each(|_| drop((scope!("scan"), compute(10 * MS))));
    batch(|pool| {
        twin.choose([80, 20], [50, 50])
            .into_iter()
            .for_each(|it| pool.submit(share(it)))
    })
}
