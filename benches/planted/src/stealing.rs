//! Programs on rayon. Each gives the time that it took.

use crate::common::*;
use rayon::prelude::*;
use std::sync::Mutex;
use std::time::Duration;
use timevar::{Parent, scope};

fn link(work: impl FnOnce(&dyn Fn(u32, &(dyn Fn(u32) + Sync)))) -> Duration {
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(WORKERS as usize)
        .build()
        .unwrap();
    let _link = scope!("link");
    let parent = Parent::current();
    let in_parallel = |jobs: u32, job: &(dyn Fn(u32) + Sync)| {
        let within_link = |number| drop((parent.enter(), job(number)));
        pool.install(|| {
            (0..jobs)
                .into_par_iter()
                .with_max_len(1)
                .for_each(within_link)
        });
    };
    time_of(|| work(&in_parallel))
}

fn optimise(time: Duration) {
    drop((scope!("optimise"), compute(time)));
}

pub fn serial_between_rounds(twin: Twin) -> Duration {
    let propagate = |time| drop((scope!("propagate"), compute(time)));
    link(|in_parallel| {
        for _ in 0..20 {
            match twin {
                Twin::Planted => propagate(24 * MS),
                Twin::Healthy => in_parallel(24, &|_| propagate(MS)),
            }
            in_parallel(24, &|_| optimise(MS));
        }
    })
}

pub fn one_huge_job(twin: Twin) -> Duration {
    link(|in_parallel| match twin {
        Twin::Planted => in_parallel(11, &|job| {
            optimise(if job == 0 { 700 * MS } else { 10 * MS })
        }),
        Twin::Healthy => in_parallel(80, &|_| optimise(10 * MS)),
    })
}

pub fn unmarked_lock(twin: Twin) -> Duration {
    let types = Mutex::new(());
    link(|in_parallel| {
        in_parallel(100, &|_| {
            let _job = scope!("optimise");
            let held = twin
                .choose(true, false)
                .then(|| (scope!("lock types"), types.lock()).1);
            drop((scope!("unify"), compute(8 * MS)));
            drop(held);
        })
    })
}
