//! The temporary folder in which the command's processes leave their logs.
//!
//! Invariant: it is removed only once every process that was told of it has ended. A runtime may
//! fail if the place for its log goes away, so those that outlive the command get a janitor: a copy
//! of this program that waits for them, and then cleans up.

use super::procfs::Handle;
use anyhow::{Context, Result, ensure};
use nix::poll::PollTimeout;
use nix::sys::statvfs::statvfs;
use nix::unistd::{Pid, geteuid};
use serde::{Deserialize, Serialize};
use std::fs::DirBuilder;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, symlink};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// No log is started on a disk that has less than this free.
const ROOM_BYTES: u64 = 48 << 20;
/// These are tried in turn if `TMPDIR` will not do.
const OTHER_PLACES: [&str; 3] = ["/tmp", "/var/tmp", "/dev/shm"];
/// It has a link for each process that needs the folder, named after its id.
const USERS: &str = "users";
/// Where such a link leads if the process leaves no file outside this folder.
const NO_STRAY: &str = "none";
/// The name of every folder of wrappers. One timevar can be under another, and a wrapper that took
/// the other's for the real compiler would start a loop.
pub const WRAPPER_FOLDER: &str = "timevar-wrappers";
const JANITOR_FLAG: &str = "--clean-up-after-command";

pub fn check_room(folder: &Path) -> Result<()> {
    let disk = statvfs(folder).with_context(|| folder.display().to_string())?;
    let bytes = u128::from(disk.blocks_available()) * u128::from(disk.fragment_size());
    // A file system that counts no blocks or no files has no limit on them.
    let has_bytes = disk.blocks() == 0 || bytes >= ROOM_BYTES.into();
    let has_files = disk.files() == 0 || disk.files_available() > 100;
    ensure!(
        has_bytes && has_files,
        "the disk for its log is nearly full"
    );
    Ok(())
}

/// What a folder holds, in order. One that is missing holds nothing.
pub fn entries_of(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    itertools::sorted(entries.map(|entry| entry.path())).collect()
}

/// Whether `path` can stand in any runtime's options, and in a script's first line, without quotes.
pub fn is_plain(path: &Path) -> bool {
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"/._-+@".contains(byte);
    path.as_os_str().as_encoded_bytes().iter().all(is_plain)
}

/// Moves a trace of clang's out of the build's tree, or removes it. Any other file that has appeared
/// in its place is the build's.
pub fn take_away(stray: &Path, to: Option<&Path>) -> std::io::Result<()> {
    const OPENING: &[u8] = b"{\"traceEvents\":";
    let (mut file, mut opening) = (std::fs::File::open(stray)?, Vec::new());
    std::io::copy(
        &mut std::io::Read::take(&mut file, OPENING.len() as u64),
        &mut opening,
    )?;
    if !OPENING.starts_with(&opening) {
        return Ok(());
    }
    let copied = to.map(|to| std::fs::copy(stray, to)).transpose();
    std::fs::remove_file(stray).and(copied).map(drop)
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Scratch(PathBuf);

impl Scratch {
    /// Makes it in the first place that has room and a plain name, or else in any that can be written.
    pub fn new() -> Result<Self> {
        let asked = std::path::absolute(std::env::temp_dir()).unwrap_or_default();
        let places = [&*asked].into_iter().chain(OTHER_PLACES.map(Path::new));
        let good = (places.clone()).filter(|place| is_plain(place) && check_room(place).is_ok());
        let mut builder = tempfile::Builder::new();
        builder.prefix("timevar-");
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let mut made = good.chain(places).map(|place| builder.tempdir_in(place));
        let folder = made.find_map(Result::ok);
        let folder = folder.context("no temporary folder can be made. Set TMPDIR to one")?;
        Ok(Self(folder.keep()))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub fn wrapper_folder(&self) -> PathBuf {
        self.0.join(WRAPPER_FOLDER)
    }

    pub fn entries_of(&self, folder: &str) -> Vec<PathBuf> {
        entries_of(&self.0.join(folder))
    }

    /// The folder `name` within it. Both are made again if the command has cleaned them away.
    pub fn folder(&self, name: &str) -> Result<PathBuf> {
        let folder = self.0.join(name);
        for path in [&self.0, &folder] {
            let _ = DirBuilder::new().mode(0o700).create(path);
            let made = path.symlink_metadata();
            let is_ours = made.is_ok_and(|it| it.is_dir() && it.uid() == geteuid().as_raw());
            ensure!(is_ours, "timevar's temporary folder has been removed");
        }
        Ok(folder)
    }

    /// As `folder`, for logs that the process `user` writes, and that it may fail without.
    pub fn folder_for(&self, user: Pid, name: &str) -> Result<PathBuf> {
        let folder = self.folder(name)?;
        check_room(&folder)?;
        self.add_user(user, None)?;
        Ok(folder)
    }

    /// `stray` is a trace that the process will leave in the build's tree.
    pub fn add_user(&self, user: Pid, stray: Option<&Path>) -> Result<()> {
        self.remove_user(user);
        let link = self.folder(USERS)?.join(user.to_string());
        Ok(symlink(stray.unwrap_or(NO_STRAY.as_ref()), link)?)
    }

    pub fn remove_user(&self, user: Pid) {
        let _ = std::fs::remove_file(self.0.join(USERS).join(user.to_string()));
    }

    fn users(&self) -> Vec<(Option<Handle>, Option<PathBuf>)> {
        let user = |link: &PathBuf| {
            let pid = Pid::from_raw(link.file_name()?.to_str()?.parse().ok()?);
            let stray = link.read_link().ok().filter(|it| it.is_absolute());
            Some((Handle::of(pid), stray))
        };
        self.entries_of(USERS).iter().filter_map(user).collect()
    }

    fn wait_and_remove(&self) {
        let mut users = self.users();
        // Compilers end soon, while a server may run for days.
        users.sort_by_key(|(_, stray)| stray.is_none());
        for (process, stray) in users {
            process.map(|it| it.ends_within(PollTimeout::NONE));
            stray.map(|stray| take_away(&stray, None));
        }
        let _ = std::fs::remove_dir_all(&self.0);
    }

    pub fn remove(&self) {
        let is_running = |process: &Handle| !process.ends_within(PollTimeout::ZERO);
        if !(self.users().iter()).any(|user| user.0.as_ref().is_some_and(is_running)) {
            return self.wait_and_remove();
        }
        let mut janitor = Command::new("/proc/self/exe");
        janitor.arg0("timevar").arg(JANITOR_FLAG).arg(&self.0);
        janitor.current_dir("/").stdin(Stdio::null());
        janitor.stdout(Stdio::null()).stderr(Stdio::null());
        super::relay::restore_inherited_state(&mut janitor);
        // If it cannot start, the folder stays, which harms no process.
        let _ = janitor.process_group(0).spawn();
    }
}

/// Gives `false` at once if this program was not started as the janitor.
pub fn serve_as_janitor() -> bool {
    let mut arguments = std::env::args_os().skip(1);
    let flag = arguments.next().filter(|flag| flag == JANITOR_FLAG);
    let folder = flag.and(arguments.next()).map(PathBuf::from);
    let folder = folder.filter(|folder| folder.join(USERS).is_dir());
    folder.map(|it| Scratch(it).wait_and_remove()).is_some()
}
