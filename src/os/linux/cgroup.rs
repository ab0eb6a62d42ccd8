//! For how long the cgroups of this process have been held to their CPU quotas.

use crate::time::Nanos;
use std::io::{self, ErrorKind};
use std::path::Path;

/// The name and the throttled time of this process's cgroup, and of each one above it. Each level
/// counts only what its own quota caused. The list is empty if the figures cannot be read just now.
pub fn throttled_times() -> Vec<(String, Nanos)> {
    levels(|path| std::fs::read_to_string(path)).unwrap_or_default()
}

/// `read` gives the text of a file.
fn levels(read: impl Fn(&str) -> io::Result<String>) -> io::Result<Vec<(String, Nanos)>> {
    let mut levels = Vec::new();
    for line in read("/proc/self/cgroup")?.lines() {
        let Some((controllers, path)) = line.split_once(':').and_then(|it| it.1.split_once(':'))
        else {
            continue;
        };
        let (field, unit_ns) = match controllers {
            "" => ("throttled_usec ", 1000),
            _ if controllers.split(',').any(|name| name == "cpu") => ("throttled_time ", 1),
            _ => continue,
        };
        for folder in Path::new(path).ancestors() {
            let file = format!("/sys/fs/cgroup/{controllers}{}/cpu.stat", folder.display());
            let stat = match read(&file) {
                // In a container our cgroup may be mounted as the top, or those above it may be hidden.
                Err(it)
                    if matches!(it.kind(), ErrorKind::NotFound | ErrorKind::PermissionDenied) =>
                {
                    continue;
                }
                // Any other error may pass, and the level that it hides may be the one that matters.
                stat => stat?,
            };
            let figure = |line: &str| line.strip_prefix(field)?.parse::<u64>().ok();
            let time = stat.lines().find_map(figure);
            levels.extend(time.map(|time| (file, Nanos(time.saturating_mul(unit_ns)))));
        }
    }
    Ok(levels)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The nanoseconds of each level. A file whose text is empty fails for want of descriptors.
    fn times(cgroups: &str, files: &[(&str, &str)]) -> Option<Vec<u64>> {
        let read = |path: &str| {
            let is_it = |name| {
                path.replace("//", "/")
                    == format!("/sys/fs/cgroup/{name}/cpu.stat").replace("/./", "/")
            };
            match files.iter().find(|file| is_it(file.0)) {
                _ if path == "/proc/self/cgroup" => Ok(cgroups.into()),
                Some((_, "")) => Err(io::Error::from_raw_os_error(libc::EMFILE)),
                Some((_, text)) => Ok((*text).into()),
                None => Err(ErrorKind::NotFound.into()),
            }
        };
        Some(levels(read).ok()?.iter().map(|level| level.1.0).collect())
    }

    #[test]
    fn each_level_is_found_in_either_version() {
        let files = [
            ("pod/app", "throttled_usec 1\n"),
            ("pod", "nr_throttled 2\nthrottled_usec 7\n"),
            (".", "usage_usec 5\n"),
        ];
        assert_eq!(times("0::/pod/app\n", &files), Some(vec![1000, 7000]));
        let old = "3:cpuset:/\n2:cpu,cpuacct:/docker/abc\n0::/\n";
        let files = [("cpu,cpuacct", "throttled_time 9\n")];
        assert_eq!(times(old, &files), Some(vec![9]));
    }

    #[test]
    fn a_level_that_fails_for_the_moment_fails_the_whole_reading() {
        let files = [("pod/app", ""), ("pod", "throttled_usec 7\n")];
        assert_eq!(times("0::/pod/app\n", &files), None);
    }
}
