//! As `sleepy-peer`, for Tracy, which starts its threads when it is linked.

use timevar_peers::{common::process_cpu, serve, sleepy::Load, viewer::Viewer};

fn main() -> std::io::Result<()> {
    let (_client, load) = (tracy_client::Client::start(), Load::from_arguments());
    let viewer = Viewer::start(load.scopes())?;
    macro_rules! scope(($name:literal, $_:literal) => { tracy_client::span!($name) });
    serve!(load, scope);
    assert_eq!(viewer.count(), Some(load.scopes()));
    println!("{} 0", process_cpu().as_secs_f64());
    // SAFETY: it only ends the process, which Tracy's own exit would hold up.
    unsafe { libc::_exit(0) }
}
