//! Servers on tokio. Each gives the mean length of its slowest requests, or else the time for which
//! its executor's threads were blocked.

use crate::common::*;
use std::sync::Mutex;
use std::time::{Duration, Instant};
use timevar::{Timed, scope};
use tokio::time::{sleep, timeout};

/// Gives the length of each request that finished. It waits for the others for at most `patience`.
fn serve<F: Future<Output = ()> + Send + 'static>(
    handle: impl Fn(u32) -> F,
    patience: Duration,
) -> Vec<Duration> {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let runtime = builder.worker_threads(3).enable_time().build().unwrap();
    let heartbeat = async {
        loop {
            sleep(50 * MS).timed("heartbeat").await;
        }
    };
    runtime.spawn(heartbeat.timed("monitor"));
    let lengths = runtime.block_on(async {
        let mut requests = Vec::new();
        for number in 0..200 {
            sleep(2 * MS).timed("accept").await;
            let request = handle(number).timed_unit("request", &format!("GET /{number}"));
            requests.push(tokio::spawn(async {
                let start = Instant::now();
                request.await;
                start.elapsed()
            }));
        }
        let mut lengths = Vec::new();
        for request in requests {
            lengths.extend(timeout(patience, request).await.map(Result::unwrap));
        }
        lengths
    });
    // Its threads stay, idle or stuck, until the profile has been taken.
    std::mem::forget(runtime);
    lengths
}

pub fn blocking_call(twin: Twin) -> Duration {
    static BLOCKED: Mutex<Duration> = Mutex::new(Duration::ZERO);
    let handle = |_| async move {
        drop((scope!("render"), compute(MS / 5)));
        if twin == Twin::Planted {
            let time = time_of(|| drop((scope!("read template"), std::thread::sleep(3 * MS))));
            *BLOCKED.lock().unwrap() += time;
        }
    };
    serve(handle, Duration::MAX);
    *BLOCKED.lock().unwrap()
}

pub fn slow_await(twin: Twin) -> Duration {
    let handle = |number| async move {
        sleep(MS).timed("cache").await;
        let is_slow = twin == Twin::Planted && number % 100 == 50;
        let query = sleep(if is_slow { 200 * MS } else { MS }).timed("query");
        query.timed("load user").await;
    };
    tail_of(serve(handle, Duration::MAX))
}

pub fn stuck_in_first_poll(twin: Twin) -> Duration {
    let handle = |number| async move {
        let _resolve = scope!("resolve host");
        if twin == Twin::Planted && number == 20 {
            std::thread::sleep(Duration::MAX);
        }
    };
    tail_of(serve(handle, 1800 * MS))
}
