//! Follows `docs/production.md`: each planted problem shows in the profile that the service writes.

use std::process::Command;
use std::time::Duration;
use timevar::Profile;

#[test]
fn the_profile_alone_shows_all_three_problems() {
    let folder = tempfile::tempdir().unwrap();
    let mut service = Command::new(env!("CARGO_BIN_EXE_web"));
    let output = service.arg("4").env("TIMEVAR_OUT", folder.path()).output();
    assert!(output.unwrap().status.success());
    let file = std::fs::read_dir(&folder).unwrap().next().unwrap().unwrap();
    // On a slow machine the service lasts long enough to keep a history beside its profile.
    let profile = Profile::load(file.path().with_extension("json")).unwrap();
    let blocked_share = |name| {
        let phase = profile.phase(name).unwrap();
        let (blocked, preempted) = phase
            .causes()
            .map(|it| (it.blocked(), it.preempted()))
            .unwrap();
        // On a busy machine, any phase may lose its core.
        blocked.div_duration_f64(phase.self_time().wall() - preempted)
    };

    assert!(blocked_share("/export") > 0.9, "{profile}");
    let polls = profile.phase("/export").unwrap().polls().cloned().unwrap();
    assert!(polls.min().unwrap() >= Duration::from_millis(20));

    assert!(blocked_share("lock the ledger") > 0.9, "{profile}");
    assert!(blocked_share("update the ledger") < 0.1, "{profile}");
    assert!(blocked_share("render") < 0.1, "{profile}");

    let mut old = profile.runs()[0]
        .pending_futures()
        .filter(|(_, age)| age.as_secs() >= 2);
    assert_eq!(
        (old.next().map(|it| it.0), old.next()),
        (Some("/notify"), None)
    );
}
