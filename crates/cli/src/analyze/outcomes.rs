//! How the commands behind some profiles went: whether they ran to their ends.
//! A build that failed did only part of its work, so it looks fast.

use crate::records::CommandRecord;

/// A clause about the first of `commands` that did not succeed, if there is one.
pub fn first_failure(commands: &[CommandRecord]) -> Option<String> {
    commands.iter().find_map(|command| {
        let how = match (command.exit_code, command.signal) {
            (Some(0), _) if command.lost_profiles == 0 => return None,
            (Some(0), _) => format!("lost {} of its profiles", command.lost_profiles),
            (Some(code), _) => format!("failed with exit status {code}"),
            (None, Some(signal)) => format!("was killed by signal {signal}"),
            (None, None) => "was killed, or is still running".into(),
        };
        Some(format!("the command `{}` {how}", command.program))
    })
}
