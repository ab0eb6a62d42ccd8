//! A row in a history, where it takes about a fifth of the room that it does in JSON. Its extremes
//! are left out, since they do not subtract.
//!
//! Invariant: sections, sums and metrics are stored by their positions, so new ones go at the end.

use super::numbers::{put, put_signed, put_sparse, take, take_signed, take_sparse};
use crate::metric::Metric;
use crate::raw::{Histogram, Row, Section, Sums, Under};
use crate::values::Values;

const SECTIONS: [Section; 9] = [
    Section::Thread,
    Section::LeftOpen,
    Section::NotOpen,
    Section::Span,
    Section::WallSpan,
    Section::Counter,
    Section::Gauge,
    Section::Unit,
    Section::SelectedUnit,
];

pub(super) fn put_row(out: &mut Vec<u8>, row: &Row) {
    let parent = match row.parent {
        Under::Row(index) => index.into(),
        Under::Section(section) => !(section as i64),
    };
    put_signed(out, parent);
    put(out, row.phase.into());
    put_sparse(out, &row.sums.to_array());
    put_sparse(out, &Metric::ALL.map(|metric| row.sums.metrics[metric]));
    let values = row.values.map_or([0; 4], |it| {
        [it.count, it.sum as u64, it.last.0, it.last.1 as u64]
    });
    put_sparse(out, &values);
    put_histogram(out, &row.histogram);
}

pub(super) fn take_row(input: &mut &[u8]) -> Option<Row> {
    let parent = match take_signed(input)? {
        index @ 0.. => Under::Row(index.try_into().ok()?),
        section => Under::Section(*SECTIONS.get(usize::try_from(!section).ok()?)?),
    };
    let mut row = Row::new(parent, take(input)?.try_into().ok()?);
    row.sums = Sums::from_array(take_sparse(input)?);
    let amounts: [u64; Metric::ALL.len()] = take_sparse(input)?;
    for (metric, amount) in Metric::ALL.into_iter().zip(amounts) {
        row.sums.metrics[metric] = amount;
    }
    let [count, sum, last_at, last] = take_sparse(input)?;
    row.values = (count > 0).then_some(Values {
        count,
        sum: sum as i64,
        extremes: None,
        last: (last_at, last as i64),
    });
    row.histogram = take_histogram(input)?;
    Some(row)
}

/// Each series of neighbouring buckets has its length, its first bucket and its counts. Neighbours
/// have much the same count, so each is stored as its difference from the one before.
fn put_histogram(out: &mut Vec<u8>, histogram: &Histogram) {
    let mut before = 0;
    for series in histogram.0.chunk_by(|a, b| a.0 + 1 == b.0) {
        put(out, series.len() as u64);
        put(out, series[0].0.into());
        for &(_, count) in series {
            put_signed(out, count.wrapping_sub(before) as i64);
            before = count;
        }
    }
    put(out, 0);
}

fn take_histogram(input: &mut &[u8]) -> Option<Histogram> {
    let (mut buckets, mut count) = (Vec::new(), 0u64);
    while let length @ 1.. = take(input)? {
        let first = take(input)?;
        for bucket in first..first.checked_add(length)? {
            count = count.wrapping_add_signed(take_signed(input)?);
            buckets.push((bucket.try_into().ok()?, count));
        }
    }
    Some(Histogram(buckets))
}
