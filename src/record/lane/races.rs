//! loom models of a lane's parts by themselves. They are small enough for any number of pre-emptions, which
//! the models of the whole recorder and collector are not.
//!
//! Where a writer loads a word before it stores to it, the writer has to be the thread that runs first. loom
//! remembers only the last load of a word, and would otherwise never try the reader's after the store.

use super::hot_table::HotTable;
use super::looks::Looks;
use super::shared::{SharedLane, Status};
use super::tallies::{Tallies, TallySide};
use crate::clock::script::Script;
use crate::phase::PhaseId;
use crate::record::token::{Place, Token};
use crate::record::{Context, Limits};
use crate::tree::{Node, NodeLimits};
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
    let builder = thread::Builder::new().stack_size(1 << 18);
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
        let threads = looks.clone();
        let thread = spawn(move || {
            let count = threads.count();
            let expected = (1..=count as u32).rev().map(place);
            assert!(threads.between(0, count).eq(expected));
        });
        (1..=2).for_each(|node| looks.add(place(node)));
        thread.join().unwrap();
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
        let collectors = table.clone();
        let collector = spawn(move || {
            let nodes = Vec::from_iter(collectors.paths().map(|(node, _)| node.0));
            assert!(matches!(nodes[..], [1] | [1, 2]), "{nodes:?}");
        });
        open(&table, 1);
        collector.join().unwrap();
    });
}

#[test]
fn whoever_takes_a_lane_over_sees_all_that_was_left_in_it() {
    model(|| {
        let context = Box::leak(Box::new(Context::new(Script::starting_at(0).clock())));
        let limits = Limits {
            depth: 1,
            block: 2,
            blocks: 2,
            nodes: NodeLimits {
                paths: 1,
                over_limit: 0,
                per_phase: 2,
            },
        };
        let lane = Arc::new(SharedLane::new(context, limits, 0).unwrap());
        let collectors = lane.clone();
        let collector = spawn(move || {
            if collectors.take(Status::Retired, Status::Draining) {
                assert_eq!(collectors.counters.skipped.get(), 1);
            }
        });
        lane.counters.skipped.set(1);
        lane.leave_as(Status::Retired);
        collector.join().unwrap();
    });
}
