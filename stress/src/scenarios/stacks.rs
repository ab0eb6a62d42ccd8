//! A host must not notice that its stacks are sampled.

use crate::trial::{Trial, spin, under_load};
use libc::c_int;
use std::ptr::{null, null_mut};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;
use timevar::scope;
use timevar_stacks as _;

/// Runs `work` in a phase, and checks that it was sampled all the while.
fn sampled(trial: &Trial, work: impl FnOnce() -> String) -> String {
    if trial.sanitized {
        return "left out under a sanitizer".into();
    }
    timevar::Builder::new().stacks(true).init();
    let seen = {
        let _guard = scope!("host");
        work()
    };
    let profile = timevar::snapshot();
    let own = profile
        .stacks()
        .into_iter()
        .filter(|it| it.phases == ["host"]);
    let (samples, cpu) = (
        own.map(|it| it.samples).sum::<u64>(),
        profile.phase("host").and_then(|it| it.self_time().cpu()),
    );
    let sampled = timevar::host::Sampler::PERIOD * samples as u32;
    assert!(
        sampled + Duration::from_millis(50) > cpu.expect("CPU time is measured") / 2,
        "{profile}"
    );
    format!("{seen}; {samples} samples")
}

/// The host resets every handler, has its own `SIGPROF`, sleeps, waits for any signal and changes its user.
pub fn signals(trial: &Trial) -> String {
    /// Relaxed: it is only a count.
    static TICKS: AtomicU64 = AtomicU64::new(0);
    extern "C" fn count_tick(_: c_int) {
        TICKS.fetch_add(1, Relaxed);
    }
    let time = |tv_nsec| libc::timespec { tv_sec: 0, tv_nsec };
    // SAFETY: all values are plain data, and the handler only counts.
    sampled(trial, || unsafe {
        (1..=libc::SIGRTMAX()).for_each(|signal| _ = libc::signal(signal, libc::SIG_DFL));
        let (mut all, mut none) = std::mem::zeroed();
        let _ = (libc::sigfillset(&mut all), libc::sigemptyset(&mut none));
        libc::pthread_sigmask(libc::SIG_BLOCK, &all, null_mut());
        let sleeps = trial.repeat(|| {
            spin(Duration::from_micros(40));
            assert_eq!(libc::nanosleep(&time(20_000), null_mut()), 0);
            assert_eq!(libc::ppoll(null_mut(), 0, &time(20_000), &none), 0);
            assert_eq!(libc::sigtimedwait(&all, null_mut(), &time(20_000)), -1);
            assert_eq!(*libc::__errno_location(), libc::EAGAIN);
        });
        libc::pthread_sigmask(libc::SIG_SETMASK, &none, null_mut());
        libc::signal(libc::SIGPROF, count_tick as extern "C" fn(c_int) as usize);
        let period = libc::timeval {
            tv_sec: 0,
            tv_usec: 10_000,
        };
        libc::setitimer(
            libc::ITIMER_PROF,
            &libc::itimerval {
                it_interval: period,
                it_value: period,
            },
            null_mut(),
        );
        // The C library makes this call on every thread, by way of the signal that the sampler shares.
        let change_user = || trial.repeat(|| assert_eq!(libc::setuid(libc::getuid()), 0));
        let mut changes = 0;
        under_load(1, || drop(scope!("other")), || changes = change_user());
        let ticks = TICKS.load(Relaxed);
        assert!(ticks > 0);
        format!(
            "{sleeps} rounds of whole sleeps, {ticks} of the host's SIGPROF, {changes} of setuid"
        )
    })
}

/// The host forks, execs, and loads and unloads a library, while threads come and go.
pub fn processes(trial: &Trial) -> String {
    let brief_thread = || {
        let work = || drop((scope!("brief"), spin(Duration::from_micros(500))));
        std::thread::spawn(work).join().expect("it does not panic");
    };
    // SAFETY: the child only spins and execs. The function is called while its library is loaded.
    let round = || unsafe {
        let (child, mut status) = (libc::fork(), 0);
        if child == 0 {
            spin(Duration::from_millis(6));
            libc::execlp(c"true".as_ptr(), c"true".as_ptr(), null::<u8>());
            libc::_exit(1);
        }
        let library = libc::dlopen(c"libz.so.1".as_ptr(), libc::RTLD_NOW);
        let checksum: Option<unsafe extern "C" fn(u64, *const u8, u32) -> u64> =
            std::mem::transmute(libc::dlsym(library, c"crc32".as_ptr()));
        let bytes = vec![7; 1 << 20];
        (0..20).for_each(|_| _ = checksum.expect("zlib is installed")(0, bytes.as_ptr(), 1 << 20));
        libc::dlclose(library);
        assert_eq!((libc::waitpid(child, &mut status, 0), status), (child, 0));
    };
    sampled(trial, || {
        let mut rounds = 0;
        let threads = under_load(1, brief_thread, || rounds = trial.repeat(round)).steps;
        let timers = std::fs::read_to_string("/proc/self/timers").unwrap_or_default();
        assert!(timers.matches("ID:").count() <= 3, "{timers}");
        format!("{rounds} children and libraries, {threads} threads")
    })
}

/// The host runs on a stack that has no room for a signal's frame, with nothing mapped on either side.
pub fn fibers(trial: &Trial) -> String {
    const PAGE: usize = 64 << 10;
    const ROOM: usize = 512;
    extern "C" fn count_down() {
        let mut left = 1_000_000u32;
        while std::hint::black_box(left) > 0 {
            left -= 1;
        }
    }
    // SAFETY: the fiber's stack is mapped, and it returns to a context that outlives it.
    sampled(trial, || unsafe {
        let guarded = libc::mmap(
            null_mut(),
            3 * PAGE,
            libc::PROT_NONE,
            libc::MAP_PRIVATE | libc::MAP_ANONYMOUS,
            -1,
            0,
        );
        let stack = guarded.byte_add(PAGE);
        libc::mprotect(stack, PAGE, libc::PROT_READ | libc::PROT_WRITE);
        let address = stack.expose_provenance();
        let switch = || {
            let (mut home, mut fiber): (libc::ucontext_t, libc::ucontext_t) = std::mem::zeroed();
            libc::getcontext(&mut fiber);
            (fiber.uc_stack.ss_sp, fiber.uc_stack.ss_size) =
                (std::ptr::with_exposed_provenance_mut(address), ROOM);
            fiber.uc_link = &raw mut home;
            libc::makecontext(&mut fiber, count_down, 0);
            libc::swapcontext(&raw mut home, &fiber);
        };
        let with_hosts = trial.repeat(switch);
        let without = std::thread::scope(|pool| {
            let work = || {
                // Rust gives each thread a signal stack. A thread of a C program has none.
                let none = libc::stack_t {
                    ss_sp: null_mut(),
                    ss_flags: libc::SS_DISABLE,
                    ss_size: 0,
                };
                libc::sigaltstack(&none, null_mut());
                let _guard = scope!("host");
                trial.repeat(switch)
            };
            pool.spawn(work).join().expect("it does not panic")
        });
        format!(
            "{with_hosts} fibers of {ROOM} bytes with the host's signal stack, {without} without"
        )
    })
}

/// The host forbids the sampler's system calls to all threads, on pain of death.
pub fn sandbox(trial: &Trial) -> String {
    use libc::{BPF_ABS, BPF_JEQ, BPF_JMP, BPF_K, BPF_LD, BPF_RET, BPF_W};
    let step = |code: u32, k: u32, jf| libc::sock_filter {
        code: code as u16,
        jt: 0,
        jf,
        k,
    };
    let forbidden = [
        libc::SYS_process_vm_readv,
        libc::SYS_timer_create,
        libc::SYS_timer_delete,
    ];
    let tests = forbidden.into_iter().flat_map(|call| {
        [
            step(BPF_JMP | BPF_JEQ | BPF_K, call as u32, 1),
            step(BPF_RET, libc::SECCOMP_RET_KILL_PROCESS, 0),
        ]
    });
    let first_and_last = (
        [step(BPF_LD | BPF_W | BPF_ABS, 0, 0)],
        [step(BPF_RET, libc::SECCOMP_RET_ALLOW, 0)],
    );
    let mut filter = Vec::from_iter(
        first_and_last
            .0
            .into_iter()
            .chain(tests)
            .chain(first_and_last.1),
    );
    let seen = sampled(trial, || {
        spin(trial.duration / 4);
        "sampled until then".into()
    });
    let program = libc::sock_fprog {
        len: filter.len() as u16,
        filter: filter.as_mut_ptr(),
    };
    // SAFETY: the kernel copies the filter.
    unsafe {
        libc::prctl(libc::PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
        let (mode, flags) = (
            libc::SECCOMP_SET_MODE_FILTER,
            libc::SECCOMP_FILTER_FLAG_TSYNC,
        );
        assert_eq!(libc::syscall(libc::SYS_seccomp, mode, flags, &program), 0);
    }
    let threads = trial.repeat(|| {
        let work = || drop((scope!("confined"), spin(Duration::from_millis(5))));
        std::thread::spawn(work).join().expect("it does not panic");
        work();
    });
    assert_eq!(
        crate::trial::count(&timevar::snapshot(), "confined"),
        2 * threads as u64
    );
    format!("{threads} threads in the sandbox; {seen}")
}
