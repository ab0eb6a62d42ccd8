//! Letting go of the processes that tracing would break.
//!
//! A process can have only one tracer, and debuggers and LeakSanitizer need to be that tracer. A
//! set-uid program does not get its rights while it is traced. Such a program is recognised when it
//! has been loaded, before its first instruction. Only its start and its end are then recorded.

use super::observed::Observed;
use crate::capture::executable::sections_match;
use crate::capture::inject;
use crate::capture::procfs::{self, FileVersion, Handle};
use nix::libc;
use nix::poll::PollTimeout;
use nix::sys::ptrace;
use nix::unistd::{Pid, getegid, geteuid};
use regex::bytes::Regex;
use std::collections::HashMap;
use std::fs::{File, Metadata};
use std::os::fd::AsRawFd;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::sync::{Arc, LazyLock, OnceLock};
use std::time::Instant;

/// Debuggers that have no symbol `ptrace`, since they make the call directly or in a library.
const DEBUGGERS: [&str; 4] = ["/dlv", "/rr", "/lldb", "/lldb-server"];

/// The symbols of a program that traces, or that has a sanitizer with a leak check.
static TRACING_SYMBOL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)\x00(ptrace\x00|__(a|l|hwa)san_init\x00|lib(a|l|hwa)san\.so)")
        .expect("a valid pattern")
});
/// The file of such a sanitizer, which can be preloaded into a program that was built without it.
static SANITIZER_LIBRARY: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(?-u)(a|l)san[.-]").expect("a valid pattern"));

#[derive(Clone, Copy, PartialEq)]
pub enum Reason {
    NeedsTracer,
    /// It is set-uid or set-gid, or has capabilities.
    Rights,
}

#[derive(Default)]
pub struct Handovers {
    programs: HashMap<FileVersion, Option<Reason>>,
    /// By the index of the process.
    ends: Vec<(usize, Arc<OnceLock<Instant>>)>,
}

/// Starts a thread that notes the end of a process which is neither traced nor our child. That
/// needs Linux 5.3. Without it, the process seems to last as long as its parent.
fn watch(pid: Pid) -> Option<Arc<OnceLock<Instant>>> {
    let process = Handle::of(pid)?;
    let end = Arc::new(OnceLock::new());
    let shared = Arc::clone(&end);
    let wait = move || {
        if process.ends_within(PollTimeout::NONE) {
            shared.get_or_init(Instant::now);
        }
    };
    std::thread::Builder::new().spawn(wait).ok().map(|_| end)
}

fn needs_tracer(program: &Path) -> bool {
    let path = program.canonicalize().unwrap_or_default();
    let path = path.to_string_lossy();
    DEBUGGERS.iter().any(|name| path.ends_with(name))
        || sections_match(program, &[".dynstr", ".strtab"], &TRACING_SYMBOL)
}

/// The dynamic loader can be run as a program, and then loads the files that its arguments name.
fn loads_one_that_needs_tracer(process: &Observed) -> bool {
    let name = process
        .executable
        .file_name()
        .unwrap_or_default()
        .to_string_lossy();
    if !(name.starts_with("ld") && name.contains(".so")) {
        return false;
    }
    let arguments = process.arguments();
    let mut words = arguments.iter().skip(1).flat_map(|it| it.split([':', ' ']));
    words.any(|word| {
        let file = process.folder.join(word);
        SANITIZER_LIBRARY.is_match(word.as_bytes()) || (file.is_file() && needs_tracer(&file))
    })
}

fn has_capabilities(file: &File) -> bool {
    let name = c"security.capability";
    // SAFETY: with a size of 0, the call writes nothing and only gives the attribute's length.
    unsafe { libc::fgetxattr(file.as_raw_fd(), name.as_ptr(), std::ptr::null_mut(), 0) > 0 }
}

fn inspect(program: &Path, metadata: &Metadata) -> Option<Reason> {
    let sets_user = metadata.mode() & libc::S_ISUID != 0 && metadata.uid() != geteuid().as_raw();
    let sets_group = metadata.mode() & libc::S_ISGID != 0 && metadata.gid() != getegid().as_raw();
    let file = File::open(program).ok();
    if sets_user || sets_group || file.as_ref().is_some_and(has_capabilities) {
        return Some(Reason::Rights);
    }
    needs_tracer(program).then_some(Reason::NeedsTracer)
}

/// The kernel withheld the program's rights when it loaded it. This replaces the program's first
/// instructions, in this process only, with a call that loads it again, which it will do untraced.
#[cfg(target_arch = "x86_64")]
fn arrange_reload(pid: Pid) -> Option<()> {
    use std::os::unix::ffi::OsStringExt;
    use std::os::unix::fs::FileExt;
    // mov eax, 59 (execve); syscall; and if that fails: mov edi, 126; mov eax, 231 (exit_group); syscall
    const CODE: &[u8] = b"\xb8\x3b\0\0\0\x0f\x05\xbf\x7e\0\0\0\xb8\xe7\0\0\0\x0f\x05";

    let mut registers = crate::capture::tracee::registers(pid).ok()?;
    let program = std::fs::read_link(procfs::path(pid, "exe")).ok()?;
    let program = [program.into_os_string().into_vec(), vec![0]].concat();
    // A new stack holds the number of arguments, then their addresses, a zero, and the environment's.
    let count = ptrace::read(pid, registers.rsp as ptrace::AddressType).ok()? as u64;
    registers.rdi = registers.rsp - program.len() as u64;
    registers.rsi = registers.rsp + 8;
    registers.rdx = registers.rsi + 8 * (count + 1);
    let memory = File::options()
        .write(true)
        .open(procfs::path(pid, "mem"))
        .ok()?;
    memory.write_all_at(&program, registers.rdi).ok()?;
    memory.write_all_at(CODE, registers.rip).ok()?;
    ptrace::setregs(pid, registers).ok()
}

#[cfg(not(target_arch = "x86_64"))]
fn arrange_reload(_: Pid) -> Option<()> {
    None
}

impl Handovers {
    /// Why a process that has just loaded a program must not be traced, if it must not.
    pub fn reason_for(&mut self, process: &Observed) -> Option<Reason> {
        // This program has the symbol `ptrace`, but traces nothing when it stands in for another.
        if inject::is_wrapper(&process.arguments()) {
            return None;
        }
        let program = procfs::path(process.pid, "exe");
        let Ok(file) = std::fs::metadata(&program) else {
            // The kernel hides a program that may be run but not read, as set-uid ones often are.
            let path = process.folder.join(process.arguments().first()?);
            let is_set_uid = std::fs::metadata(path).ok()?.mode() & libc::S_ISUID != 0;
            return is_set_uid.then_some(Reason::Rights);
        };
        let known = self.programs.entry(procfs::version_of(&file));
        known
            .or_insert_with(|| inspect(&program, &file))
            .or_else(|| {
                let environment = procfs::read(process.pid, "environ")?;
                let mut variables = environment.split(|&byte| byte == 0);
                let is_preloaded = variables
                    .any(|it| it.starts_with(b"LD_PRELOAD=") && SANITIZER_LIBRARY.is_match(it));
                (is_preloaded || loads_one_that_needs_tracer(process))
                    .then_some(Reason::NeedsTracer)
            })
    }

    /// Stops tracing a process. Gives whether it will run as if it had never been traced.
    pub fn let_go(&mut self, pid: Pid, index: usize, reason: Reason) -> bool {
        let is_unharmed = reason != Reason::Rights || arrange_reload(pid).is_some();
        self.ends.extend(watch(pid).map(|end| (index, end)));
        // This fails only if the process has been killed.
        let _ = ptrace::detach(pid, None);
        is_unharmed
    }

    /// When each process that was let go has ended, by its index.
    pub fn ends(&self) -> impl Iterator<Item = (usize, Instant)> {
        self.ends
            .iter()
            .filter_map(|(index, end)| Some((*index, *end.get()?)))
    }
}
