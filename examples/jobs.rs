//! The README's first program: two threads run jobs that wait and then compute.

use std::{thread, time::Duration};
use timevar::scope;

fn job() {
    let _job = scope!("job"); // A phase lasts until the end of its block.
    {
        let _fetch = scope!("fetch");
        thread::sleep(Duration::from_millis(10));
    }
    let _sort = scope!("sort");
    Vec::from_iter((0..20_000).map(|number| number.to_string())).sort();
}

fn main() {
    timevar::init();
    let work = || (0..20).for_each(|_| job());
    thread::scope(|pool| drop([pool.spawn(work), pool.spawn(work)]));
    println!("{}", timevar::snapshot());
}
