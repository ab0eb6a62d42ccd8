//! Sampled code and marked locks, as a Rust program sees them. The tests share one recording, and no phases.
#![cfg(all(target_os = "linux", target_env = "gnu"))]

use std::hint::black_box;
use std::io::{Read, Write};
use std::sync::{Barrier, Condvar, Mutex, RwLock};
use std::thread::sleep;
use std::time::{Duration, Instant};
use timevar::{Builder, HotMode, Lock, Phase, Profile, Unit, Wait, scope};
use timevar_document::Block;
use timevar_profile::report::PhaseTables;
use timevar_stacks as _;

const HOLD: Duration = Duration::from_millis(100);

/// Runs each job on a thread of its own, and gives the profile so far.
fn run(jobs: &[&(dyn Fn() + Sync)]) -> Profile {
    static START: std::sync::Once = std::sync::Once::new();
    START.call_once(|| Builder::new().stacks(true).hot(HotMode::Sample).init());
    std::thread::scope(|pool| jobs.iter().for_each(|job| drop(pool.spawn(job))));
    timevar::snapshot()
}

#[inline(always)]
fn steps(count: u64) {
    black_box((0..black_box(count)).fold(3u64, |value, step| value.wrapping_mul(value) ^ step));
}

#[inline(never)]
fn large() {
    steps(3000);
}

#[inline(never)]
fn small() {
    steps(1000);
}

#[inline(never)]
fn tiny() {
    steps(20);
}

fn total(profile: &Profile, phase: &str, function: &str) -> Duration {
    let functions = profile.functions();
    let own = functions
        .iter()
        .find(|it| it.phase == phase && it.name == function);
    own.map_or(Duration::ZERO, |it| it.total_time)
}

fn repeat_for_cpu(milliseconds: u128, step: impl Fn()) {
    let own_ms = || {
        let mut time = libc::timespec::default();
        // SAFETY: the call only writes `time`.
        unsafe { libc::clock_gettime(libc::CLOCK_THREAD_CPUTIME_ID, &mut time) };
        Duration::new(time.tv_sec as u64, time.tv_nsec as u32).as_millis()
    };
    let start = own_ms();
    while own_ms() < start + milliseconds {
        (0..100).for_each(|_| step());
    }
}

#[test]
fn a_phases_cpu_time_is_shared_among_its_functions_and_survives_being_stored_summed_and_subtracted()
{
    let mix = || {
        let _unit = Unit::new("mixed", "the only one");
        repeat_for_cpu(1500, || _ = (large(), small()));
    };
    let earlier = run(&[&mix]);
    let stored = Profile::from_json(&earlier.to_json()).unwrap();
    let only_small = || {
        let _guard = scope!("mixed");
        repeat_for_cpu(200, small);
    };
    let later = run(&[&only_small]);
    for (profile, share) in [
        (&earlier, 0.75),
        (&stored, 0.75),
        (&earlier.collapsed(), 0.75),
        (&later.since(&earlier), 0.0),
    ] {
        let cpu = profile.phase("mixed").unwrap().self_time().cpu().unwrap();
        let own = profile
            .functions()
            .into_iter()
            .filter(|it| it.phase == "mixed");
        assert_eq!(own.map(|it| it.self_time).sum::<Duration>(), cpu);
        let found = total(profile, "mixed", "inside::large").div_duration_f64(cpu);
        assert!((found - share).abs() < 0.12, "{found}\n{profile}");
    }
    let stacks = earlier.stacks();
    assert!(stacks.iter().all(|it| &*it.frames[0].name != "(cut short)"));
    let Some(Block::Flame(frames)) = PhaseTables::of(&earlier, Default::default()).flame() else {
        panic!("there is no flame graph");
    };
    let mut within = frames.iter().skip_while(|it| it.name != "mixed");
    let wall = earlier
        .phase("mixed")
        .unwrap()
        .self_time()
        .wall()
        .as_nanos() as u64;
    let own = within.next().unwrap().self_ns;
    let code = Vec::from_iter(within.take_while(|it| it.depth > 0));
    assert_eq!(own + code.iter().map(|it| it.self_ns).sum::<u64>(), wall);
    assert!(code.iter().any(|it| it.name == "inside::large"));
    let units = stored.slowest_units();
    let unit = units.iter().find(|it| it.kind() == "mixed").unwrap();
    assert_eq!(&*unit.functions[0].0, "inside::large");
}

#[test]
fn a_sample_in_an_untimed_call_belongs_to_its_hot_path() {
    let hot = || {
        let _guard = scope!("around hot");
        repeat_for_cpu(500, || {
            let _guard = scope!("hot");
            tiny();
        });
    };
    let profile = run(&[&hot]);
    let phase = profile.phase("hot").unwrap();
    assert!(phase.untimed_calls() > 0 || profile.runs()[0].clock().name == "os");
    assert!(
        total(&profile, "hot", "inside::tiny") > phase.self_time().cpu().unwrap() / 4,
        "{profile}"
    );
    assert_eq!(
        total(&profile, "around hot", "inside::tiny"),
        Duration::ZERO
    );
}

#[test]
#[cfg(target_arch = "x86_64")]
fn generated_code_is_named_by_its_jit_and_by_the_perf_map() {
    // dec rdi; jnz back; ret
    const COUNT_DOWN: [u8; 6] = [0x48, 0xff, 0xcf, 0x75, 0xfb, 0xc3];
    let map = format!("/tmp/perf-{}.map", std::process::id());
    let generate = || {
        let (rights, flags) = (7, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
        // SAFETY: the page is new, and each copy is a whole function that takes a count.
        let [reported, mapped] = unsafe {
            let page =
                libc::mmap(std::ptr::null_mut(), 4096, rights, flags, -1, 0).cast::<[u8; 6]>();
            [page, page.add(10)].map(|place| {
                place.write(COUNT_DOWN);
                std::mem::transmute::<*mut [u8; 6], extern "C" fn(u64)>(place)
            })
        };
        timevar_stacks::name_code(reported as usize as u64, 6, "Reported.run");
        std::fs::write(&map, format!("{:x} 6 JS:*mapped a.js\n", mapped as usize)).unwrap();
        let _guard = scope!("generated");
        repeat_for_cpu(400, || _ = (reported(9999), mapped(9999)));
    };
    let profile = run(&[&generate]);
    std::fs::remove_file(map).unwrap();
    for name in ["Reported.run", "JS:*mapped a.js"] {
        assert!(
            total(&profile, "generated", name) > Duration::ZERO,
            "{profile}"
        );
    }
}

fn longest_wait(profile: &Profile, phase: &str) -> Wait {
    let own = profile.waits().into_iter().find(|it| &*it.phase == phase);
    own.unwrap_or_else(|| panic!("{phase}\n{profile}"))
}

#[test]
fn blocked_time_is_told_apart_by_what_the_thread_slept_on() {
    let ((pipe, pipes_end), (socket, sockets_end)) = (
        std::io::pipe().unwrap(),
        std::os::unix::net::UnixStream::pair().unwrap(),
    );
    let (mutex, condition, flag, start) = (
        Mutex::new(()),
        Condvar::new(),
        Mutex::new(false),
        Barrier::new(2),
    );
    let file = tempfile::NamedTempFile::new().unwrap();
    let wake_all = || {
        let held = (mutex.lock(), file.as_file().lock());
        start.wait();
        let guard = scope!("sleep");
        sleep(Duration::from_secs(4));
        drop((guard, held, file.as_file().unlock()));
        (&pipes_end)
            .write_all(b"!")
            .and((&sockets_end).write_all(b"!"))
            .unwrap();
        *flag.lock().unwrap() = true;
        condition.notify_all();
    };
    let within = |phase: &str, wait: &dyn Fn()| {
        let _guard = Phase::new(phase).enter();
        wait();
    };
    let on_lock_and_file = || {
        start.wait();
        std::thread::scope(|pool| {
            pool.spawn(|| within("file", &|| file.reopen().unwrap().lock().unwrap()));
            within("lock", &|| drop(mutex.lock()));
        });
    };
    let profile = run(&[
        &wake_all,
        &on_lock_and_file,
        &|| within("pipe", &|| (&pipe).read_exact(&mut [0]).unwrap()),
        &|| within("socket", &|| (&socket).read_exact(&mut [0]).unwrap()),
        &|| {
            within("condition", &|| {
                drop(condition.wait_while(flag.lock().unwrap(), |it| !*it))
            })
        },
    ]);
    for kind in ["sleep", "lock", "file", "pipe", "socket", "condition"] {
        let (wait, blocked) = (
            longest_wait(&profile, kind),
            profile.phase(kind).unwrap().causes().unwrap().blocked(),
        );
        assert_eq!((&*wait.kind, &*wait.holder_phase), (kind, ""));
        assert!(
            (0.7..=1.0).contains(&wait.time().div_duration_f64(blocked)),
            "{profile}"
        );
    }
    assert_eq!(
        *longest_wait(&profile, "file").object,
        *file.path().to_string_lossy()
    );
}

/// Has the phase `NAME holder` keep a lock that the unit `NAME waiter` wants, and checks the profile.
fn assert_blames_holder<'a, A, B>(
    name: &str,
    hold: impl Fn() -> A + Sync + 'a,
    wait: impl Fn() -> B + Sync + 'a,
) {
    let ([holder, waiter], start) = (
        ["holder", "waiter"].map(|it| format!("{name} {it}")),
        Barrier::new(2),
    );
    let waited = Mutex::new(Duration::ZERO);
    let keep = || {
        let (_guard, held) = (Phase::new(&holder).enter(), hold());
        start.wait();
        sleep(3 * HOLD);
        drop(held);
    };
    let want = || {
        let _unit = Unit::new(&*waiter, "one");
        start.wait();
        let asked = Instant::now();
        drop(wait());
        *waited.lock().unwrap() = asked.elapsed();
    };
    let profile = run(&[&keep, &want]);
    let mut rows = profile.waits();
    rows.retain(|it| *it.phase == waiter && &*it.kind == Wait::LOCK);
    assert!(
        rows.iter().all(|it| it.is_marked && &*it.object == name),
        "{profile}"
    );
    assert_eq!(*rows[0].holder_phase, holder);
    let (sum, waited): (Duration, _) = (rows.iter().map(Wait::time).sum(), *waited.lock().unwrap());
    assert!(
        sum < waited.mul_f64(1.01) && sum + HOLD > waited,
        "{waited:?}\n{profile}"
    );
    let units = profile.slowest_units_by_kind();
    assert_eq!(
        *units.iter().find(|it| it.kind() == waiter).unwrap().waits[0].holder_phase,
        holder
    );
}

#[test]
fn any_marked_lock_names_its_holder() {
    let mutex = Lock::new("std", Mutex::new(()));
    assert_blames_holder("std", || mutex.lock(), || mutex.lock());
    let shared = Lock::new("shared", RwLock::new(()));
    assert_blames_holder("shared", || shared.read(), || shared.write());
    let parking = Lock::new("parking_lot", parking_lot::Mutex::new(()));
    assert_blames_holder(
        "parking_lot",
        || parking.hold(|it| it.lock()),
        || parking.hold(|it| it.lock()),
    );
    let awaited = Lock::new("tokio", tokio::sync::Mutex::new(()));
    let take = || {
        let executor = tokio::runtime::Builder::new_current_thread()
            .build()
            .unwrap();
        executor.block_on(awaited.hold_async(|it| it.lock()))
    };
    assert_blames_holder("tokio", take, take);
}

#[test]
fn readers_that_overlap_and_a_wait_that_is_given_up_blame_nobody() {
    let (shared, awaited) = (
        Lock::new("readers", RwLock::new(())),
        Lock::new("given up", tokio::sync::Mutex::new(())),
    );
    let profile = run(&[&|| {
        drop((shared.read(), shared.read()));
        let executor = tokio::runtime::Builder::new_current_thread()
            .enable_time()
            .build()
            .unwrap();
        executor.block_on(async {
            let _held = awaited.hold_async(|it| it.lock()).await;
            assert!(
                tokio::time::timeout(HOLD, awaited.hold_async(|it| it.lock()))
                    .await
                    .is_err()
            );
        });
    }]);
    let ours = profile
        .waits()
        .into_iter()
        .filter(|it| ["readers", "given up"].contains(&&*it.object));
    let ours = Vec::from_iter(ours.map(|it| (it.time() >= HOLD / 2, it.object, it.holder_phase)));
    assert_eq!(ours, [(true, "given up".into(), "".into())]);
}

#[test]
fn a_brief_reader_is_not_blamed_for_the_long_one_that_it_joins() {
    let (lock, start) = (
        Lock::new("joined", parking_lot::RwLock::new(())),
        Barrier::new(3),
    );
    let long = || {
        let (_guard, held) = (scope!("long reader"), lock.hold(|it| it.read()));
        start.wait();
        sleep(6 * HOLD);
        drop(held);
    };
    let brief = || {
        let _guard = scope!("brief reader");
        start.wait();
        sleep(4 * HOLD);
        drop(lock.hold(|it| it.read_recursive()));
    };
    let writer = || {
        let _guard = scope!("writer");
        start.wait();
        drop(lock.hold(|it| it.write()));
    };
    let wait = longest_wait(&run(&[&long, &brief, &writer]), "writer");
    assert!(
        &*wait.holder_phase == "long reader" && wait.time() > 4 * HOLD,
        "{wait:?}"
    );
}
