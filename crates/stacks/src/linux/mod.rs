//! The sampler for Linux with glibc.
//!
//! | File | Job | Runs on |
//! |---|---|---|
//! | `memory`, `registers` | Reading what may be gone, and what differs by processor | Any thread |
//! | `signal`, `timer` | Interrupting a thread by its CPU time, and copying its stack | The host's threads |
//! | `module`, `address_space` | Unwinding a copy, and naming its frames | The sampler's thread |
//! | `sleeps` | What a sleeping thread waits for | The sampler's thread |

mod address_space;
mod memory;
mod module;
mod registers;
mod signal;
mod sleeps;
mod timer;

use address_space::AddressSpace;
use timevar::host::{CodeBuilder, Inspector, Location, Sampler, Sleep, StackCopy};

static SAMPLER: Sampler = Sampler {
    prepare: || signal::install().inspect(|()| crate::jit::accept_reports()),
    begin_thread: |thread| _ = timer::start(thread),
    end_thread: timer::stop,
    new_inspector: || Box::new(AddressSpace::default()),
};

/// The number puts it before timevar's own, which may start recording.
#[used]
#[unsafe(link_section = ".init_array.00200")]
pub static AT_LOAD: extern "C" fn() = {
    extern "C" fn at_load() {
        timevar::host::set_sampler(&SAMPLER);
    }
    at_load
};

impl Inspector for AddressSpace {
    fn catch_up(&mut self) {
        self.forget_unloaded_code();
    }

    fn unwind(&mut self, copy: &StackCopy, code: &mut CodeBuilder) -> Vec<Location> {
        let (addresses, is_whole) = self.walk(copy.registers, &copy.bytes[..copy.len]);
        let lost_start = (!is_whole).then(|| Location::named("(cut short)"));
        let frames = addresses.iter().rev().map(|&it| self.location(it, code));
        lost_start.into_iter().chain(frames).collect()
    }

    fn sleep_of(&mut self, thread: u32) -> Option<Sleep> {
        sleeps::of_thread(thread, self)
    }
}
