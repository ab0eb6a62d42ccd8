//! Why real threads waited, checked against what the kernel says of each phase.
#![cfg(all(target_os = "linux", not(feature = "posix")))]

mod common;

use common::*;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Barrier, Mutex};
use std::time::{Duration, Instant};
use timevar::{Phase, Unit};

const PHASES: [&str; 4] = ["spin", "lock", "compete", "touch"];
const PAGES: usize = 512;

/// Blocked and pre-empted seconds, and page faults, by the kernel's own figures for this thread.
fn kernels_totals(since: Instant) -> [f64; 3] {
    loop {
        let (before, cpu) = (since.elapsed(), thread_cpu());
        let figures = std::fs::read_to_string("/proc/thread-self/schedstat").unwrap();
        let queued = figures.split(' ').nth(1).unwrap().parse::<f64>().unwrap() / 1e9;
        // SAFETY: `rusage` is plain integers, which the call overwrites.
        let usage = unsafe {
            let mut usage: libc::rusage = std::mem::zeroed();
            libc::getrusage(libc::RUSAGE_THREAD, &mut usage);
            usage
        };
        // A pre-emption between the readings would spoil them.
        if since.elapsed() - before < Duration::from_micros(300) {
            let blocked = before.as_secs_f64() - cpu.as_secs_f64() - queued;
            return [blocked, queued, usage.ru_minflt as f64];
        }
    }
}

fn burn(time: Duration) {
    let until = thread_cpu() + time;
    while thread_cpu() < until {}
}

fn touch_fresh_pages() {
    let (len, flags) = (PAGES << 12, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: the mapping is new, is written only within its length, and is not used after its end.
    unsafe {
        let start = libc::mmap(std::ptr::null_mut(), len, libc::PROT_WRITE, flags, -1, 0);
        libc::madvise(start, len, libc::MADV_NOHUGEPAGE);
        (0..PAGES).for_each(|page| start.cast::<u8>().add(page << 12).write_volatile(1));
        libc::munmap(start, len);
    }
}

#[test]
fn natively_each_kind_of_waiting_and_the_faults_land_on_the_right_phase() {
    isolated(&[], || {
        timevar::init();
        let (core, start) = (core_affinity::get_core_ids().unwrap()[0], Instant::now());
        let (lock, turn, is_competing) = (Mutex::new(()), Barrier::new(2), AtomicBool::new(false));
        let (rounds, mut truth) = (150, [[0.0; 3]; 4]);
        let mut phase = |index: usize, work: &dyn Fn()| {
            let _guard = Phase::new(PHASES[index]).enter();
            let before = kernels_totals(start);
            work();
            let after = kernels_totals(start);
            (0..3).for_each(|cause| truth[index][cause] += after[cause] - before[cause]);
        };
        let rival = || {
            assert!(core_affinity::set_for_current(core));
            for _ in 0..rounds {
                let held = lock.lock().unwrap();
                turn.wait();
                std::thread::sleep(Duration::from_millis(3));
                drop(held);
                turn.wait();
                // Relaxed, all: the flag guards no data.
                while is_competing.load(Relaxed) {
                    std::hint::spin_loop();
                }
            }
        };
        std::thread::scope(|pool| {
            pool.spawn(rival);
            assert!(core_affinity::set_for_current(core));
            for _ in 0..rounds {
                turn.wait();
                phase(0, &|| burn(Duration::from_millis(1)));
                phase(1, &|| drop(lock.lock()));
                is_competing.store(true, Relaxed);
                turn.wait();
                phase(2, &|| burn(Duration::from_millis(3)));
                is_competing.store(false, Relaxed);
                phase(3, &touch_fresh_pages);
            }
        });
        let profile = timevar::snapshot();
        // A hypervisor's stolen time is pre-emption to us, and the kernel's figures call it nothing.
        for (index, cause) in [(1, 0), (2, 1), (3, 2)] {
            let found = PHASES.map(|name| {
                let causes = profile.phase(name).unwrap().causes().unwrap();
                let times = [causes.blocked(), causes.preempted()].map(|it| it.as_secs_f64());
                [times[0], times[1], causes.page_faults() as f64][cause]
            });
            let share = found[index] / truth[index][cause];
            eprintln!(
                "{}: {:.1}% of the kernel's figure",
                PHASES[index],
                100.0 * share
            );
            assert!(
                share >= 0.9 && truth[index][cause] > 0.0,
                "{truth:?}\n{profile}"
            );
            // On a busy machine every phase is pre-empted, but only one sleeps, and one takes faults.
            assert!(
                cause == 1 || found[index] >= 0.9 * found.iter().sum::<f64>(),
                "{profile}"
            );
        }
    });
}

#[test]
fn natively_a_trace_marks_its_call_with_its_causes_and_what_other_threads_were_in() {
    let folder = tempfile::tempdir().unwrap();
    let variables = [
        ("TIMEVAR_OUT", folder.path().to_str().unwrap()),
        ("TIMEVAR_TRACE_OVER", "request=100ms"),
    ];
    isolated(&variables, || {
        let (lock, is_held) = (Mutex::new(()), Barrier::new(2));
        std::thread::scope(|pool| {
            pool.spawn(|| {
                timevar::set_thread_name("janitor");
                let (_guard, _held) = (timevar::scope!("vacuum"), lock.lock());
                is_held.wait();
                std::thread::sleep(Duration::from_millis(1000));
            });
            is_held.wait();
            let _unit = Unit::new("request", "GET /");
            let _guard = timevar::scope!("commit");
            drop(lock.lock());
        });
        let is_slow =
            |path: &std::path::PathBuf| path.to_str().unwrap().ends_with("slow-0.trace.json");
        let trace = (0..6000).find_map(|_| {
            std::thread::sleep(Duration::from_millis(10));
            let files = std::fs::read_dir(std::env::var("TIMEVAR_OUT").unwrap()).ok()?;
            std::fs::read(files.map(|it| it.unwrap().path()).find(is_slow)?).ok()
        });
        let trace: serde_json::Value = serde_json::from_slice(&trace.unwrap()).unwrap();
        let events = trace["traceEvents"].as_array().unwrap().iter();
        let marked =
            Vec::from_iter(events.filter(|it| !it["args"]["set off this trace"].is_null()));
        assert_eq!(
            (marked.len(), marked[0]["name"].as_str()),
            (1, Some("GET / (request)"))
        );
        let trigger = &trace["otherData"]["trigger"];
        let blocked_us = trigger["causes"]["blocked_ns"].as_f64().unwrap() / 1e3;
        assert!(
            (0.5..=1.001).contains(&(blocked_us / marked[0]["dur"].as_f64().unwrap())),
            "{trigger}"
        );
        let other = &trigger["other threads"][0];
        assert_eq!(
            (other["thread"].as_str(), other["in"][0].as_str()),
            (Some("janitor"), Some("vacuum"))
        );
    });
}

#[test]
fn natively_causes_are_absent_while_the_host_is_out_of_descriptors_and_come_back_after() {
    isolated(&[], || {
        timevar::Builder::new().aggregator(false).init();
        let sleep_in = |name| {
            let _guard = Phase::new(name).enter();
            std::thread::sleep(Duration::from_millis(150));
        };
        let allow_descriptors = |count| {
            let limit = libc::rlimit {
                rlim_cur: count,
                rlim_max: 64,
            };
            // SAFETY: the limit is initialised.
            assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_NOFILE, &limit) }, 0);
        };
        sleep_in("before");
        allow_descriptors(0);
        sleep_in("during");
        allow_descriptors(64);
        // The first reading that succeeds has no earlier one to be compared with.
        sleep_in("recovering");
        sleep_in("after");
        let profile = timevar::snapshot();
        let is_blocked = ["before", "during", "after"].map(|name| {
            let causes = profile.phase(name).unwrap().causes();
            causes.map(|it| it.blocked() > Duration::from_millis(140))
        });
        assert_eq!(is_blocked, [Some(true), None, Some(true)], "{profile}");
    });
}
