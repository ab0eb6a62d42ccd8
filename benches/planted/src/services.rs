//! Servers with more threads than they need. Each gives the mean length of its slowest requests.

use crate::common::*;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;
use timevar::{Unit, scope};

const REQUESTS: u32 = 300;

fn serve(handle: impl Fn(u32) + Copy + Send + 'static) -> Duration {
    let (pool, lengths) = (Pool::new(3), Arc::new(Mutex::new(Vec::new())));
    for number in 0..REQUESTS {
        drop((scope!("accept"), thread::sleep(2 * MS)));
        let lengths = lengths.clone();
        pool.submit(move || {
            let length = time_of(|| {
                let _unit = Unit::new("request", &format!("GET /{number}"));
                drop((scope!("parse"), compute(MS / 10)));
                handle(number);
            });
            lengths.lock().unwrap().push(length);
        });
    }
    pool.join();
    tail_of(lengths.lock().unwrap().clone())
}

pub fn lock_held_by_a_sweep(twin: Twin) -> Duration {
    static SESSIONS: Mutex<()> = Mutex::new(());
    thread::spawn(move || {
        thread::sleep(200 * MS);
        let _sweep = scope!("expire");
        let _held = twin.choose(true, false).then(|| SESSIONS.lock());
        thread::sleep(150 * MS);
    });
    serve(|_| drop((scope!("lock sessions"), SESSIONS.lock())))
}

pub fn rare_slow_input(twin: Twin) -> Duration {
    serve(move |number| {
        let is_slow = twin == Twin::Planted && number % 100 == 50;
        drop((
            scope!("match pattern"),
            compute(if is_slow { 100 * MS } else { MS / 10 }),
        ));
    })
}
