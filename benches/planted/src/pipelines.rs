//! Stages that pass items on through bounded queues. Each program gives the time that it took.

use crate::common::*;
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::thread;
use std::time::Duration;
use timevar::Phase;

const ITEMS: u32 = 150;

fn stage(name: &str, time: Duration, from: Option<Receiver<()>>, to: Option<SyncSender<()>>) {
    for _ in 0..ITEMS {
        if let Some(from) = &from {
            drop((timevar::scope!("receive"), from.recv().unwrap()));
        }
        drop((Phase::new(name).enter(), compute(time)));
        if let Some(to) = &to {
            drop((timevar::scope!("send"), to.send(()).unwrap()));
        }
    }
}

fn pipeline([decode, resize, encode]: [Duration; 3]) -> Duration {
    let ((decoded, to_resize), (resized, to_encode)) = (sync_channel(8), sync_channel(8));
    time_of(|| {
        thread::scope(|threads| {
            threads.spawn(|| stage("decode", decode, None, Some(decoded)));
            threads.spawn(|| stage("resize", resize, Some(to_resize), Some(resized)));
            threads.spawn(|| stage("encode", encode, Some(to_encode), None));
        })
    })
}

pub fn slow_middle(twin: Twin) -> Duration {
    pipeline([2 * MS, twin.choose(6 * MS, 2 * MS), MS / 20])
}

pub fn slow_end(twin: Twin) -> Duration {
    pipeline([MS / 20, 3 * MS, twin.choose(7 * MS, 3 * MS)])
}
