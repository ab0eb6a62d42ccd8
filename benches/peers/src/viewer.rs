//! The process that receives Tracy's zones, which `viewer.cpp` is the source of.

use std::io::{BufRead, BufReader, Lines};
use std::process::{Child, ChildStdout, Command, Stdio};

pub struct Viewer {
    process: Child,
    lines: Lines<BufReader<ChildStdout>>,
}

impl Viewer {
    /// Returns once it has connected to this process.
    pub fn start(expected_zones: u64) -> std::io::Result<Self> {
        let mut process = Command::new(std::env::current_exe()?.with_file_name("viewer"))
            .arg(std::env::var("TRACY_PORT").expect("a port that is ours"))
            .arg(expected_zones.to_string())
            .stdout(Stdio::piped())
            .spawn()?;
        let mut lines = BufReader::new(process.stdout.take().expect("a pipe")).lines();
        lines.next().expect("the viewer connects")?;
        Ok(Self { process, lines })
    }

    /// Waits for the zones to arrive, and returns their number.
    pub fn count(mut self) -> Option<u64> {
        let line = self.lines.next();
        self.process.wait().ok()?;
        line?.ok()?.parse().ok()
    }
}

/// A port for `TRACY_PORT` that nothing else is using.
pub fn free_port() -> std::io::Result<String> {
    let listener = std::net::TcpListener::bind("127.0.0.1:0")?;
    Ok(listener.local_addr()?.port().to_string())
}
