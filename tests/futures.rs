//! Timed futures, polled by hand so that the test decides when and where each poll happens.

mod common;

use common::*;
use std::pin::{Pin, pin};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};
use std::time::{Duration, Instant};
use timevar::{Timed, scope};

const PAUSE: Duration = Duration::from_millis(40);

fn poll<F: Future + ?Sized>(future: Pin<&mut F>, waker: &Waker) -> bool {
    future.poll(&mut Context::from_waker(waker)).is_ready()
}

/// Is pending once, and leaves its waker in `slot`.
async fn wait_once(slot: &Mutex<Option<Waker>>) {
    let mut has_waited = false;
    let wait = |context: &mut Context| match std::mem::replace(&mut has_waited, true) {
        true => Poll::Ready(()),
        false => {
            *slot.lock().unwrap() = Some(context.waker().clone());
            Poll::Pending
        }
    };
    std::future::poll_fn(wait).await
}

#[derive(Default)]
struct Wakes(AtomicU32);

impl Wake for Wakes {
    fn wake(self: Arc<Self>) {
        // Relaxed: it is only a count.
        self.0.fetch_add(1, Relaxed);
    }
}

#[test]
fn the_delay_from_a_wake_to_its_poll_is_apart_from_the_wait_for_that_wake() {
    isolated(&[], || {
        timevar::init();
        let (slot, wakes) = (Mutex::new(None), Arc::new(Wakes::default()));
        let (mut future, waker) = (pin!(wait_once(&slot).timed("read")), wakes.clone().into());
        assert!(!poll(future.as_mut(), &waker));
        std::thread::sleep(5 * PAUSE);
        let pending = timevar::snapshot();
        let [(name, age)] = Vec::from_iter(pending.runs()[0].pending_futures())[..] else {
            panic!("{pending}");
        };
        assert!(name == "read" && age >= 5 * PAUSE.mul_f64(0.99));
        let (given, woken) = (slot.lock().unwrap().take().unwrap(), Instant::now());
        given.wake_by_ref();
        std::thread::sleep(PAUSE);
        assert!(poll(future, &waker));
        let (most, profile) = (woken.elapsed(), timevar::snapshot());
        let read = profile.phase("read").unwrap();
        let (delays, polls) = (read.wake_delays().unwrap(), read.polls().unwrap());
        assert_eq!((read.count(), polls.count(), delays.count()), (1, 2, 2));
        assert!((PAUSE.mul_f64(0.99)..most.mul_f64(1.01)).contains(&delays.max().unwrap()));
        assert_eq!(profile.runs()[0].pending_futures().count(), 0);
        assert!(profile.to_string().contains("waited") && profile.phase("(polls)").is_none());
        // Whoever has kept the waker can still reach the executor.
        given.wake();
        assert_eq!(wakes.0.load(Relaxed), 2);
    });
}

#[test]
fn a_request_that_moves_between_threads_is_one_unit_with_its_phases() {
    isolated(&[], || {
        timevar::init();
        let slot = Mutex::new(None);
        let handler = async {
            drop((scope!("parse"), spin(Duration::from_millis(2))));
            wait_once(&slot).timed("query").await;
            drop((scope!("write"), std::thread::sleep(PAUSE)));
        };
        let start = Instant::now();
        let mut request = Box::pin(
            handler
                .timed_unit("request", "GET /a")
                .with_label("tier", "gold"),
        );
        let states = [(); 2].map(|()| {
            let on_new_thread = || poll(request.as_mut(), Waker::noop());
            let is_ready = std::thread::scope(|pool| pool.spawn(on_new_thread).join().unwrap());
            slot.lock()
                .unwrap()
                .take()
                .into_iter()
                .for_each(Waker::wake);
            std::thread::sleep(if is_ready { Duration::ZERO } else { PAUSE });
            is_ready
        });
        let (outside, profile) = (start.elapsed(), timevar::snapshot());
        let [unit] = profile.slowest_units()[..] else {
            panic!("{profile}");
        };
        assert_eq!(
            (states, unit.name(), &*unit.labels()["tier"]),
            ([false, true], "GET /a", "gold")
        );
        let mut calls = Vec::from_iter(unit.phases().iter().map(|it| (it.name(), it.count())));
        calls.sort();
        assert_eq!(
            calls,
            [
                ("(wake to poll)", 0),
                ("parse", 1),
                ("query", 1),
                ("request", 0),
                ("write", 1)
            ]
        );
        let (time, nearly) = (unit.time(), PAUSE.mul_f64(0.9));
        assert!(
            (2 * nearly..outside.mul_f64(1.01)).contains(&time.wall()),
            "{profile}"
        );
        // A unit this short has no CPU time where the CPU clock is coarse, as under Wine.
        let is_idle = time.cpu().map_or(cfg!(windows), |cpu| cpu < PAUSE);
        assert!(is_idle && unit.queued().unwrap() >= nearly, "{profile}");
        let write = profile.phase("write").unwrap().self_time().wall();
        let plausible = PAUSE / 2..write.mul_f64(1.01);
        let is_blocked = unit.causes().map(|it| plausible.contains(&it.blocked()));
        assert_eq!(is_blocked, ON_LINUX.then_some(true), "{profile}");
        assert_eq!(
            (
                count(&profile, "request"),
                profile.units()[0].whole().count()
            ),
            (1, 1)
        );
        assert!(
            profile
                .phase("request")
                .unwrap()
                .polls()
                .unwrap()
                .max()
                .unwrap()
                >= nearly
        );
    });
}

#[test]
fn a_unit_that_is_cancelled_or_panics_leaves_nothing_open() {
    isolated(&[], || {
        timevar::init();
        let mut cancelled =
            Box::pin(std::future::pending::<()>().timed_unit("request", "cancelled"));
        assert!(!poll(cancelled.as_mut(), Waker::noop()));
        drop(cancelled);
        let fails = || {
            poll(
                pin!(async { panic!("on purpose") }.timed_unit("request", "fails")),
                Waker::noop(),
            )
        };
        assert!(std::panic::catch_unwind(fails).is_err());
        drop(scope!("after"));
        let profile = timevar::snapshot();
        assert_eq!(
            Vec::from_iter(profile.slowest_units().iter().map(|it| it.name())),
            ["cancelled"]
        );
        assert_eq!(
            (
                count(&profile, "request"),
                profile.runs()[0].pending_futures().count()
            ),
            (2, 0)
        );
        assert!(profile.path(&["after"]).is_some() && !profile.to_string().contains("Misuse"));
    });
}

#[test]
fn a_units_suspended_time_goes_to_the_innermost_future_that_it_awaits() {
    isolated(&[], || {
        timevar::init();
        let slot = Mutex::new(None);
        let handler = async {
            wait_once(&slot).timed("query").timed("load user").await;
            wait_once(&slot).await;
            wait_once(&slot).timed("reply").await;
        };
        let mut request = Box::pin(handler.timed_unit("request", "cancelled"));
        for pauses in [3, 1, 2] {
            assert!(!poll(request.as_mut(), Waker::noop()));
            std::thread::sleep(pauses * PAUSE);
            slot.lock().unwrap().take().unwrap().wake();
        }
        drop(request);
        let profile = timevar::snapshot();
        let unit = profile.slowest_units()[0];
        let time = |name| {
            unit.phases()
                .iter()
                .find(|it| it.name() == name)
                .unwrap()
                .self_time()
        };
        for (name, pauses) in [("query", 3), ("request", 1), ("reply", 2)] {
            assert!(time(name) >= pauses * PAUSE.mul_f64(0.99), "{profile}");
        }
        let parts: Duration = unit.phases().iter().map(|it| it.self_time()).sum();
        assert!(
            parts.abs_diff(unit.time().wall()) < PAUSE / 100,
            "{profile}"
        );
    });
}

#[test]
fn a_future_is_pending_during_its_first_poll() {
    isolated(&[], || {
        timevar::init();
        let pending = || {
            Vec::from_iter(
                timevar::snapshot().runs()[0]
                    .pending_futures()
                    .map(|it| it.0.to_owned()),
            )
        };
        let within = async { assert_eq!(pending(), ["request"]) };
        assert!(poll(pin!(within.timed("request")), Waker::noop()) && pending().is_empty());
    });
}
