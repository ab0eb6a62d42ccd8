//! loom models of a lane's parts by themselves. They are small enough for any number of pre-emptions, which
//! the models of the whole recorder and collector are not.

use super::hot_table::HotTable;
use super::looks::Looks;
use super::tallies::{Tallies, TallySide};
use crate::phase::PhaseId;
use crate::record::token::{Place, Token};
use crate::tree::Node;
use loom::thread;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

fn model(body: impl Fn() + Copy + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = None;
    builder.check(move || spawn(body).join().unwrap());
}

fn spawn(work: impl FnOnce() + Send + 'static) -> thread::JoinHandle<()> {
    let builder = thread::Builder::new().stack_size(1 << 16);
    builder.spawn(work).unwrap()
}

fn place(node: u32) -> Place {
    Place::new(Node(node), 0)
}

#[test]
fn a_tally_that_is_swapped_or_handed_over_is_taken_once() {
    /// Relaxed, both: the executions run one after another.
    static HAS_HANDED_OVER: AtomicBool = AtomicBool::new(false);
    // A side's timestamp stands in for its totals.
    let take = |side: &mut TallySide| std::mem::take(&mut side.last_stamp.0);
    model(move || {
        let tallies = Arc::new(Tallies::new(1, 1, 1.0).unwrap());
        let writers = tallies.clone();
        let writer = spawn(move || {
            for amount in [1, 100] {
                writers.begin_fold(|side| side.last_stamp.0 += amount);
                writers.end_fold();
                if amount == 1 {
                    writers.hand_over(|side| side.last_stamp.0 += 10);
                }
            }
        });
        let collect = || {
            let mut ours = tallies.for_reader();
            HAS_HANDED_OVER.fetch_or(ours.was_handed_over, Relaxed);
            let handed_over = take(ours.side());
            if ours.swap() {
                return handed_over + take(ours.side());
            }
            ours.request_handover();
            handed_over
        };
        let meanwhile = collect() + collect();
        writer.join().unwrap();
        assert_eq!(meanwhile + collect(), 111);
    });
    assert!(HAS_HANDED_OVER.load(Relaxed));
}

#[test]
fn a_thread_finds_the_place_of_each_look_that_it_counts() {
    model(|| {
        let looks = Arc::new(Looks::default());
        let watchdogs = looks.clone();
        let watchdog = spawn(move || (1..=2).for_each(|node| watchdogs.add(place(node))));
        let count = looks.count();
        let expected = (1..=count as u32).rev().map(place);
        assert!(looks.between(0, count).eq(expected));
        watchdog.join().unwrap();
    });
}

#[test]
fn a_collector_never_finds_a_hot_path_twice() {
    model(|| {
        let table = Arc::new(HotTable::default());
        let open = |table: &HotTable, phase: u16| {
            let token = Token::untimed(place(0), place(u32::from(phase) + 1));
            assert_eq!(table.open(PhaseId(phase), token.unwrap()), Some(phase));
        };
        open(&table, 0);
        let threads = table.clone();
        let thread = spawn(move || open(&threads, 1));
        let nodes = Vec::from_iter(table.paths().map(|(node, _)| node.0));
        assert!(matches!(nodes[..], [1] | [1, 2]), "{nodes:?}");
        thread.join().unwrap();
    });
}
