//! A stable sort of which a program has only one copy. The standard library's adds some 7 KB of code for each
//! place that uses it, and a program that is being timed should not pay that for a report's many small lists.

use std::cmp::Ordering;

/// As the slice's own `sort_by`.
pub fn sort_by<T>(items: &mut [T], compare: impl Fn(&T, &T) -> Ordering) {
    for (a, b) in swaps_that_sort(items.len(), &|a, b| compare(&items[a], &items[b])) {
        items.swap(a, b);
    }
}

/// As the slice's own `sort_by_key`.
pub fn sort_by_key<T, K: Ord>(items: &mut [T], key: impl Fn(&T) -> K) {
    sort_by(items, |a, b| key(a).cmp(&key(b)));
}

#[inline(never)]
fn swaps_that_sort(len: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<(usize, usize)> {
    // For each place, the index of the item that belongs there.
    let mut sources = Vec::from_iter(0..len);
    sources.sort_by(|&a, &b| compare(a, b));
    let mut swaps = Vec::new();
    for first in 0..len {
        // The item from `first` moves along its cycle until it reaches its own place.
        let mut at = first;
        while sources[at] != first && sources[at] != at {
            let source = std::mem::replace(&mut sources[at], at);
            swaps.push((at, source));
            at = source;
        }
        sources[at] = at;
    }
    swaps
}

#[cfg(test)]
proptest::proptest! {
    #[test]
    fn it_gives_the_order_of_the_standard_stable_sort(mut items: Vec<(u8, u8)>) {
        let mut expected = items.clone();
        expected.sort_by_key(|it| it.0 / 32);
        sort_by_key(&mut items, |it| it.0 / 32);
        assert_eq!(items, expected);
    }
}
