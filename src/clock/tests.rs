//! Calibration, on scripted clocks.

use super::script::{Doing, Script, TICKS_PER_NS};
use super::*;

const SECOND: u64 = 1_000_000_000;

#[test]
fn a_counter_that_stands_still_is_not_used() {
    assert!(Clock::of_counter(Script::starting_at(7)).is_none());
}

#[test]
fn calibration_ends_where_no_bracket_is_tight() {
    let script = Script::starting_at(0);
    script.state().read_ns = 5_000_000;
    let rate = Clock::of_counter(script).unwrap().rate();
    assert_eq!(rate.ticks_per_ns, TICKS_PER_NS as f64);
    assert!(rate.error < 0.01);
}

#[test]
fn the_steps_of_a_coarse_os_clock_do_not_pass_for_a_straying_counter() {
    for start_ns in (0..100).step_by(7) {
        let script = Script::starting_at(0);
        script.state().steady_step_ns = Some(100);
        script.spend(Doing::User, start_ns);
        script.state().read_ns = 7;
        let clock = Clock::of_counter(script).unwrap();
        script.spend(Doing::User, SECOND);
        clock.read();
        assert!(clock.uses_counter(), "{start_ns}");
    }
}

#[test]
fn even_rough_readings_give_a_fine_rate_within_a_second() {
    for (read_ns, after_ns) in [(10, 4_000_000), (5000, SECOND)] {
        let script = Script::starting_at(0);
        let clock = script.clock();
        script.spend(Doing::User, after_ns);
        script.state().read_ns = read_ns;
        clock.read_tightly();
        assert!(clock.rate().error <= 1e-4);
    }
}

#[test]
fn the_rate_follows_a_drift_of_500_ppm_over_minutes() {
    let script = Script::starting_at(u64::MAX - SECOND);
    let clock = script.clock();
    script.state().drift_ppm = 500;
    for _ in 0..600 {
        script.spend(Doing::User, SECOND);
        clock.read();
    }
    assert!(clock.uses_counter());
    assert!((clock.rate().ticks_per_ns / TICKS_PER_NS as f64 - 1.0005).abs() < 1e-6);
}

#[test]
fn a_jump_either_way_gives_up_the_counter_and_leaves_no_seam() {
    for jump_ns in [SECOND as i64, -(SECOND as i64), 500_000] {
        let script = Script::starting_at(0);
        let clock = script.clock();
        script.spend(Doing::User, SECOND);
        let before = clock.read();
        script.jump(jump_ns);
        script.spend(Doing::User, 1000);
        let after = clock.read();
        assert!(!clock.uses_counter());
        assert_eq!(
            (
                clock.rate().nanos(after.stamp - before.stamp).0,
                clock.stamp()
            ),
            (1000, after.stamp)
        );
    }
}

#[test]
fn a_change_of_rate_gives_up_the_counter() {
    let script = Script::starting_at(0);
    let clock = script.clock();
    script.spend(Doing::User, SECOND);
    clock.read();
    script.state().drift_ppm = 100_000;
    script.spend(Doing::User, 4_000_000);
    clock.read();
    assert!(!clock.uses_counter());
}
