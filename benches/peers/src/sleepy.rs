//! A service whose workers mostly sleep. A request is a sleep and 100 µs of work, in four scopes.

use std::hint::black_box;
use std::time::Duration;

pub const SCOPES_OF_A_REQUEST: u64 = 4;
/// Whatever the number of workers, the service handles about this many requests a second.
pub const REQUESTS_A_SECOND: u64 = 1600;

/// Each step needs the one before, so it takes the same time whatever else the core is doing.
#[inline(never)]
pub fn work(steps: u64) {
    let step = |x: u64, at: u64| {
        let x = x.wrapping_mul(31).wrapping_add(at);
        x ^ x >> 3
    };
    black_box((0..black_box(steps)).fold(1, step));
}

#[derive(Clone, Copy)]
pub struct Load {
    pub workers: u64,
    /// Of each worker.
    pub requests: u64,
    /// The steps of work in each of a request's three busy phases.
    pub steps: u64,
}

impl Load {
    pub fn from_arguments() -> Self {
        let number = |at| std::env::args().nth(at)?.parse().ok();
        let [workers, requests, steps] =
            [1, 2, 3].map(|at| number(at).expect("WORKERS REQUESTS STEPS"));
        Self {
            workers,
            requests,
            steps,
        }
    }

    pub fn scopes(self) -> u64 {
        self.workers * self.requests * SCOPES_OF_A_REQUEST
    }

    pub fn sleep(self) -> Duration {
        Duration::from_micros(1_000_000 * self.workers / REQUESTS_A_SECOND)
    }

    /// The workers start at even intervals, so that they do not all wake at once.
    pub fn run(self, request: impl Fn() + Sync) {
        std::thread::scope(|scope| {
            for worker in 0..self.workers {
                let request = &request;
                scope.spawn(move || {
                    std::thread::sleep(self.sleep().mul_f64(worker as f64 / self.workers as f64));
                    (0..self.requests).for_each(|_| request());
                });
            }
        });
    }
}

/// Runs a load. `$scope` makes the guard of a phase from its name and its number.
#[macro_export]
macro_rules! serve {
    ($load:expr, $scope:ident) => {{
        let load: $crate::sleepy::Load = $load;
        load.run(|| {
            {
                let _guard = $scope!("wait", 0);
                std::thread::sleep(load.sleep());
            }
            {
                let _guard = $scope!("parse", 1);
                $crate::sleepy::work(load.steps);
            }
            {
                let _guard = $scope!("look up", 2);
                $crate::sleepy::work(load.steps);
            }
            let _guard = $scope!("reply", 3);
            $crate::sleepy::work(load.steps);
        })
    }};
}
