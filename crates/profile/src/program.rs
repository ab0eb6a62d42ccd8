//! Which program a process is said to run, in a run and in the record of a build.

use std::path::Path;

/// The path or the name of a process's program. `folder` is its working folder, and `executable` is
/// the file that the kernel ran, or is empty if that is not known.
///
/// The first argument can be any text, even a secret: a parent chooses it, and a program can put its
/// title there. So it is believed only if it names a file. It is still preferred to the executable,
/// which is often a link's target with a less familiar name, or one program that goes by many.
pub fn program_of(first_argument: &Path, executable: &Path, folder: &Path) -> String {
    let executable = executable.to_string_lossy();
    let executable = Path::new(executable.trim_end_matches(" (deleted)"));
    let names_a_file = if first_argument.components().count() > 1 {
        first_argument == executable || folder.join(first_argument).is_file()
    } else {
        Some(first_argument.as_os_str()) == executable.file_name() || is_on_path(first_argument)
    };
    let program = if names_a_file {
        first_argument
    } else {
        executable
    };
    match program.file_name() {
        Some(_) => program.to_string_lossy().into(),
        None => "(unknown)".into(),
    }
}

fn is_on_path(name: &Path) -> bool {
    let folders = std::env::var_os("PATH").unwrap_or_default();
    std::env::split_paths(&folders).any(|folder| folder.join(name).is_file())
}
