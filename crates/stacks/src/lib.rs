//! Lets [`timevar`] sample the code that runs within each phase, and what each phase waits for.
//!
//! A program needs only this line, and does no more than before until `TIMEVAR_STACKS=on` is set:
//!
//! ```
//! use timevar_stacks as _;
//! ```
//!
//! It works on Linux with glibc, on x86-64 and AArch64.

pub mod files;
mod jit;
#[cfg(all(
    target_os = "linux",
    target_env = "gnu",
    target_pointer_width = "64",
    any(target_arch = "x86_64", target_arch = "aarch64")
))]
mod linux;
mod names;

pub use jit::name_code;
pub use names::readable_name;

/// Hands the sampler to timevar. That also happens by itself as a Rust program is loaded, but a C linker leaves
/// out whatever nothing refers to.
pub fn link() {
    #[cfg(all(
        target_os = "linux",
        target_env = "gnu",
        target_pointer_width = "64",
        any(target_arch = "x86_64", target_arch = "aarch64")
    ))]
    std::hint::black_box(linux::AT_LOAD)();
}
