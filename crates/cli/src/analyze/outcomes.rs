//! How the commands behind some profiles went: whether they ran to their ends, and how much of
//! their work the profiles cover. A build that failed did only part of its work, so it looks fast.

use std::time::Duration;
use timevar::__private::CommandRecord;
use timevar::Profile;

/// What a command cost, as the kernel counted it.
pub struct CommandCost {
    pub wall: Duration,
    pub cpu: Duration,
    /// The part of `cpu` that is in no profile, and its percentage. It is `None` if there is no
    /// profile, or one that lacks CPU time.
    pub uncovered: Option<(Duration, f64)>,
}

impl CommandCost {
    pub fn of(wall: Duration, cpu: Duration, profile: Option<&Profile>) -> Self {
        let covered = profile.and_then(|profile| profile.total_time().cpu());
        let uncovered = covered.filter(|_| !cpu.is_zero()).map(|covered| {
            let rest = cpu.saturating_sub(covered);
            (rest, 100.0 * rest.div_duration_f64(cpu))
        });
        Self {
            wall,
            cpu,
            uncovered,
        }
    }
}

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
