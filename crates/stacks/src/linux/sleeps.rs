//! What a sleeping thread waits for. The kernel tells its system call and that call's arguments, with no signal
//! and no privilege.

use super::address_space::AddressSpace;
use super::memory;
use libc::c_long;
use std::io::Read;
use std::os::unix::fs::FileTypeExt;
use timevar::Wait;
use timevar::host::Sleep;

/// A futex is what the innermost frame with one of these in its name makes of it.
const FUTEX_USERS: [(&str, &str, &str); 13] = [
    ("pthread_cond_", "condition", ""),
    ("ondvar", "condition", ""),
    ("pthread_mutex_", Wait::LOCK, "mutex"),
    ("lll_lock_wait", Wait::LOCK, "mutex"),
    ("Mutex", Wait::LOCK, "mutex"),
    ("pthread_rwlock_", Wait::LOCK, "read-write lock"),
    ("RwLock", Wait::LOCK, "read-write lock"),
    ("sem_wait", "semaphore", ""),
    ("pthread_barrier_", "barrier", ""),
    ("join", "thread", ""),
    ("mpmc", "channel", ""),
    ("crossbeam_channel", "channel", ""),
    ("thread::park", "condition", ""),
];
/// Those frames lie within this much of the top of the stack.
const FUTEX_STACK_BYTES: usize = 2048;
const FUTEX_FRAMES: usize = 5;

/// The calls whose first argument is the descriptor that they wait for.
const ON_A_DESCRIPTOR: [(&str, &[c_long]); 5] = {
    use libc::*;
    [
        (
            "read",
            &[
                SYS_read,
                SYS_readv,
                SYS_pread64,
                SYS_preadv,
                SYS_preadv2,
                SYS_recvfrom,
                SYS_recvmsg,
                SYS_recvmmsg,
            ],
        ),
        (
            "write",
            &[
                SYS_write,
                SYS_writev,
                SYS_pwrite64,
                SYS_pwritev,
                SYS_pwritev2,
                SYS_sendto,
                SYS_sendmsg,
                SYS_sendmmsg,
            ],
        ),
        ("accept", &[SYS_accept, SYS_accept4]),
        ("connect", &[SYS_connect]),
        (
            "",
            &[
                SYS_fsync,
                SYS_fdatasync,
                SYS_flock,
                SYS_fcntl,
                SYS_ftruncate,
                SYS_fallocate,
                SYS_getdents64,
                SYS_ioctl,
            ],
        ),
    ]
};

/// Only x86-64 has the older forms of these calls.
#[cfg(target_arch = "x86_64")]
const OLD_CALLS: [c_long; 4] = [
    libc::SYS_poll,
    libc::SYS_select,
    libc::SYS_epoll_wait,
    libc::SYS_pause,
];
#[cfg(not(target_arch = "x86_64"))]
const OLD_CALLS: [c_long; 4] = [c_long::MIN; 4];
const POLL: c_long = OLD_CALLS[0];
const SELECT: c_long = OLD_CALLS[1];
const EPOLL_WAIT: c_long = OLD_CALLS[2];
const PAUSE: c_long = OLD_CALLS[3];

fn sleep(kind: &'static str, object: &str) -> Sleep {
    Sleep {
        kind,
        object: object.into(),
        holder: None,
    }
}

fn task_file(thread: u32, name: &str) -> Option<String> {
    let (mut file, mut bytes) = (
        std::fs::File::open(format!("/proc/self/task/{thread}/{name}")).ok()?,
        [0; 256],
    );
    // The kernel gives all of such a file at the first read.
    let len = file.read(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes[..len]).trim_end().into())
}

pub fn of_thread(thread: u32, space: &mut AddressSpace) -> Option<Sleep> {
    // It says "running", or else gives the call, six arguments, the stack pointer and the program counter.
    let text = task_file(thread, "syscall")?;
    let mut words = text.split(' ');
    let call: c_long = words.next()?.parse().ok()?;
    let numbers = Vec::from_iter(words.map_while(|it| u64::from_str_radix(it.get(2..)?, 16).ok()));
    let [first, second, third, _, _, _, stack, program] = numbers[..] else {
        return Some(sleep("page fault", ""));
    };
    if let Some((action, _)) = ON_A_DESCRIPTOR.iter().find(|it| it.1.contains(&call)) {
        return on_descriptor(thread, first as u32, action);
    }
    #[allow(unreachable_patterns, reason = "some processors lack the older calls")]
    Some(match call {
        libc::SYS_futex => {
            let on_mutex = owner_of_glibc_mutex(first, second as i32, third as u32);
            // This also reads the modules of the callers, one of which has the lock if that is a static.
            let mut sleep = on_futex([program, stack, 0, 0], space);
            if let Some(holder) = on_mutex {
                sleep = Sleep {
                    holder: Some(holder),
                    ..self::sleep(Wait::LOCK, "mutex")
                };
            }
            let name = space.known_module(first).and_then(|it| it.symbol_at(first));
            Sleep {
                object: name.unwrap_or(sleep.object),
                ..sleep
            }
        }
        libc::SYS_nanosleep | libc::SYS_clock_nanosleep => sleep("sleep", ""),
        POLL | libc::SYS_ppoll if second == 0 => sleep("sleep", ""),
        SELECT | libc::SYS_pselect6 if first as u32 == 0 => sleep("sleep", ""),
        POLL | libc::SYS_ppoll if second == 1 => {
            on_descriptor(thread, memory::words::<1>(first)?[0], "poll")?
        }
        POLL | SELECT | EPOLL_WAIT | libc::SYS_ppoll | libc::SYS_pselect6 => sleep("poll", ""),
        libc::SYS_epoll_pwait | libc::SYS_epoll_pwait2 | libc::SYS_io_uring_enter => {
            sleep("poll", "")
        }
        libc::SYS_wait4 | libc::SYS_waitid => sleep("child", ""),
        PAUSE | libc::SYS_rt_sigsuspend | libc::SYS_rt_sigtimedwait => sleep("signal", ""),
        _ => sleep("other", &format!("system call {call}")),
    })
}

fn on_descriptor(thread: u32, descriptor: u32, action: &str) -> Option<Sleep> {
    let link = format!("/proc/self/task/{thread}/fd/{descriptor}");
    let target = std::fs::read_link(&link).ok()?;
    let target = target.to_string_lossy();
    Some(
        match target.split_once(':').filter(|_| !target.starts_with('/')) {
            Some(("socket", _)) => sleep("socket", action),
            Some(("pipe", _)) => sleep("pipe", action),
            Some((_, "[timerfd]")) => sleep("sleep", ""),
            Some((_, other)) => sleep("other", other.trim_matches(['[', ']'])),
            None if std::fs::metadata(link).is_ok_and(|it| it.file_type().is_fifo()) => {
                sleep("pipe", &target)
            }
            None => sleep("file", &target),
        },
    )
}

/// Other locks have futexes too, so all of the mutex's fields have to fit, and its owner has to be one of our threads.
fn owner_of_glibc_mutex(address: u64, operation: i32, value: u32) -> Option<(u32, String)> {
    const CONTENDED: u32 = 2;
    const KIND_BITS: u32 = 0x3ff;
    let [word, _, owner, users, kind] = memory::words(address)?;
    let is_plain = matches!(
        operation & libc::FUTEX_CMD_MASK,
        libc::FUTEX_WAIT | libc::FUTEX_WAIT_BITSET
    ) && (value, word) == (CONTENDED, CONTENDED);
    // A robust mutex, or one that inherits priority, has its owner in the futex itself.
    let has_owner_in_word = word & libc::FUTEX_TID_MASK == owner;
    ((is_plain || has_owner_in_word) && (1..1 << 16).contains(&users) && kind & !KIND_BITS == 0)
        .then_some(())?;
    Some((owner, task_file(owner, "comm")?))
}

/// The frame pointer is not given, but the few innermost frames seldom need it.
fn on_futex(registers: [u64; 4], space: &mut AddressSpace) -> Sleep {
    let (addresses, _) = space.walk(
        registers,
        memory::read(registers[1], &mut [0; FUTEX_STACK_BYTES]),
    );
    let name = |&address: &u64| space.known_module(address)?.symbol_at(address);
    let mut names = addresses.iter().take(FUTEX_FRAMES).filter_map(name);
    let user = names.find_map(|name| FUTEX_USERS.iter().find(|it| name.contains(it.0)));
    user.map_or_else(
        || sleep("futex", ""),
        |&(_, kind, object)| sleep(kind, object),
    )
}
