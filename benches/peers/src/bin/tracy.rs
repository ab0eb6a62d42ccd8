//! Tracy starts its threads when it is linked, so it has a program of its own.

use timevar_peers::{common::time, job, measure, viewer::Viewer};

fn main() -> std::io::Result<()> {
    let _client = tracy_client::Client::start();
    let viewer = Viewer::start(job().1)?;
    measure(
        |scopes| _ = time(scopes, || drop(tracy_client::span!("scope"))),
        || viewer.count(),
        |zones| zones,
    );
    // SAFETY: it only ends the process, which Tracy's own exit would hold up.
    unsafe { libc::_exit(0) }
}
