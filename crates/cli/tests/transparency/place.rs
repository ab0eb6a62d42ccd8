//! The folders in which a row is run. Every run of a row has the same paths, since outputs hold them.

use crate::common::{TIMEVAR, outcome, timevar};
use crate::outcome::{Files, Outcome, files_under};
use crate::row::{End, Mode, Row};
use crate::tools;
use std::fs::{self, File};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant, SystemTime};

/// The working folder, `TMPDIR` and `HOME`.
const COMPARED: [&str; 3] = ["work", "tmp", "home"];

pub struct Place<'a> {
    row: &'a Row,
    scratch: tempfile::TempDir,
}

/// Waits for the leader of a process group, and kills the group if that takes too long.
fn end_of(mut child: Child, limit: Duration) -> End {
    let start = Instant::now();
    while start.elapsed() < limit {
        if let Some(status) = child.try_wait().unwrap() {
            let by_signal = || End::Signal(status.signal().unwrap());
            return status.code().map_or_else(by_signal, End::Status);
        }
        std::thread::sleep(Duration::from_millis(5));
    }
    // SAFETY: the call takes no pointer. The leader is not yet reaped, so the group is still ours.
    unsafe { libc::killpg(child.id() as i32, libc::SIGKILL) };
    child.wait().unwrap();
    End::Hang
}

impl<'a> Place<'a> {
    pub fn new(row: &'a Row) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        Self { row, scratch }
    }

    fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join("run").join(name)
    }

    fn fill(&self) {
        if self.path("").exists() {
            fs::remove_dir_all(self.path("")).unwrap();
        }
        for name in COMPARED.iter().chain(&["spare"]) {
            fs::create_dir_all(self.path(name)).unwrap();
        }
        // Precompiled headers and modules record when their sources were changed.
        let changed = SystemTime::UNIX_EPOCH + Duration::from_secs(1_700_000_000);
        for input in fs::read_dir(tools::inputs()).unwrap().map(Result::unwrap) {
            let copy = self.path("work").join(input.file_name());
            fs::copy(input.path(), &copy).unwrap();
            File::open(copy).unwrap().set_modified(changed).unwrap();
        }
    }

    fn files(&self) -> Files {
        let of_folder = |name| files_under(&self.path(""), Path::new(name));
        COMPARED.into_iter().flat_map(of_folder).collect()
    }

    fn command(&self, mode: Option<Mode>) -> Command {
        let row = self.row;
        // The script moves its standard error to a file of its own, apart from timevar's report.
        let script = format!("exec 2>../stderr\n{}\n", row.script);
        fs::write(self.path("script"), script).unwrap();
        let words = match row.is_direct {
            true => &row.script,
            false => "sh -e ../script",
        };
        let mut command = Command::new("sh");
        let launch = format!("{}\nexec \"$@\" {words}", row.prelude);
        command.args(["-ec", &launch, "sh"]);
        if let Some(mode) = mode {
            command.arg(TIMEVAR).args(mode.words());
            command.arg("-o").arg(self.path("out")).arg("--");
        }
        command.env_clear().envs(tools::environment());
        command.env("TMPDIR", self.path("tmp"));
        command.env("HOME", self.path("home"));
        // These hold times of use, so they are kept out of `HOME`. Every run starts without them.
        for cache in ["CARGO_HOME", "CCACHE_DIR", "GOCACHE", "XDG_CONFIG_HOME"] {
            command.env(cache, self.path("spare").join(cache));
        }
        command
            .current_dir(self.path("work"))
            .process_group(0)
            .stdin(Stdio::null())
            .stdout(File::create(self.path("stdout")).unwrap())
            .stderr(File::create(self.path("report")).unwrap());
        command
    }

    /// Runs the row in fresh folders, under timevar if there is a mode.
    pub fn run(&self, mode: Option<Mode>, limit: Duration) -> Outcome {
        self.fill();
        let (before, start) = (self.files(), Instant::now());
        let end = end_of(self.command(mode).spawn().unwrap(), limit);
        let (wall, files) = (start.elapsed(), self.files());
        // The script's file is missing if timevar never started it.
        let read = |name| fs::read(self.path(name)).unwrap_or_default();
        let stderr = match self.row.is_direct {
            true => "report",
            false => "stderr",
        };
        Outcome {
            end,
            wall,
            stdout: read("stdout"),
            stderr: read(stderr),
            report: String::from_utf8_lossy(&read("report")).into(),
            has_written: files != before,
            files,
        }
    }

    /// Whether the last run stored a profile of the compiler or runtime `name`.
    pub fn has_profile_of(&self, name: &str) -> bool {
        let mut report = timevar(self.path(""), &["report", "out", "--view", "processes"]);
        // The report fails if there is no profile at all, and then has no lines.
        let (_, table, _) = outcome(report.args(["--format", "csv"]));
        let mut roles = table.lines().filter_map(|line| line.split(',').next());
        // Node's role is its title, which is a whole path if it was started by one.
        roles.any(|role| Path::new(role).ends_with(name))
    }
}
