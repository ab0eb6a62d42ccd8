//! Writes the totals through prometheus-client's encoder, on the thread that serves a scrape.

use crate::exemplars::{self, SlowUnits};
use crate::families::{
    ADDED, Family, HISTOGRAM, LEVEL, OF_PHASES, OF_RUNS, OF_UNITS, SUBTRACTED, UNIT_HISTOGRAM,
    WAITS,
};
use crate::figures::Figure;
use crate::series::Series;
use crate::totals::Totals;
use crate::{buckets, native};
use prometheus_client::encoding::{
    DescriptorEncoder, NativeHistogram, NativeHistogramBuckets, NoLabelSet,
};
use prometheus_client::metrics::MetricType;
use std::collections::HashMap;
use std::fmt;

pub fn all(totals: &Totals, has_exemplars: bool, mut encoder: DescriptorEncoder) -> fmt::Result {
    let (phases, encoder) = (&totals.phases, &mut encoder);
    families(&OF_PHASES, phases, encoder)?;
    let help = "Lengths of finished calls, each within 5%.";
    let slow = has_exemplars.then_some(&totals.slow_in_phases);
    histograms(HISTOGRAM, help, phases, slow, encoder)?;
    families(&OF_UNITS, &totals.units, encoder)?;
    let help = "Lengths of finished units, each within 5%.";
    let slow = has_exemplars.then_some(&totals.slow_in_units);
    histograms(UNIT_HISTOGRAM, help, &totals.units, slow, encoder)?;
    let help = "How far the sum of the amounts given to the phase has risen.";
    counters(ADDED, help, Figure::Added, phases, encoder)?;
    let help = "How far the sum of the amounts given to the phase has fallen.";
    counters(SUBTRACTED, help, Figure::Subtracted, phases, encoder)?;
    let help = "Time that the phase waited, by what for and by which phase held it.";
    counters(WAITS, help, Figure::Waited, &totals.waits, encoder)?;
    levels(totals, encoder)?;
    families(&OF_RUNS, &totals.programs, encoder)
}

fn families<Of>(
    families: &[Family<Of>],
    series: &Series,
    encoder: &mut DescriptorEncoder,
) -> fmt::Result {
    for (at, family) in families.iter().enumerate() {
        counters(
            family.name,
            family.help,
            Figure::Family(at),
            series,
            encoder,
        )?;
    }
    Ok(())
}

fn counters(
    name: &str,
    help: &str,
    figure: Figure,
    series: &Series,
    encoder: &mut DescriptorEncoder,
) -> fmt::Result {
    let mut metric = encoder.encode_descriptor(name, help, None, MetricType::Counter)?;
    for (labels, figures) in &series.totals {
        let Some(value) = figures.get(figure) else {
            continue;
        };
        let mut counter = metric.encode_family(labels)?;
        if name.ends_with("seconds") {
            counter.encode_counter::<NoLabelSet, _, u64>(&(value as f64 / 1e9), None)?;
        } else {
            counter.encode_counter::<NoLabelSet, _, u64>(&value, None)?;
        }
    }
    Ok(())
}

fn histograms(
    name: &str,
    help: &str,
    series: &Series,
    slow: Option<&SlowUnits>,
    encoder: &mut DescriptorEncoder,
) -> fmt::Result {
    let mut metric = encoder.encode_descriptor(name, help, None, MetricType::Histogram)?;
    for (labels, figures) in &series.totals {
        let Some(first_used) = figures.first_used_bucket() else {
            continue;
        };
        let calls = |at| figures.get(Figure::Bucket(at)).unwrap_or(0);
        let buckets =
            Vec::from_iter(buckets::exported(first_used).map(|(at, bound)| (bound, calls(at))));
        let count = buckets
            .iter()
            .map(|bucket| bucket.1)
            .fold(0, u64::saturating_add);
        let sum = figures.get(Figure::LengthSum).unwrap_or(0) as f64 / 1e9;
        let native::Buckets { spans, deltas } = &figures.native_buckets();
        let native = NativeHistogram {
            schema: native::SCHEMA,
            zero_threshold: 0.0,
            zero_count: 0,
            negative: NativeHistogramBuckets {
                spans: &[],
                deltas: &[],
            },
            positive: NativeHistogramBuckets { spans, deltas },
            created: None,
        };
        let unit = slow.and_then(|units| units.of(labels));
        let named = unit.map(exemplars::labels_of).unwrap_or_default();
        let exemplars = HashMap::from_iter(unit.and_then(|unit| {
            let seconds = unit.time().wall().as_secs_f64();
            let bucket = buckets.partition_point(|bucket| bucket.0 < seconds);
            Some((bucket, exemplars::exemplar(unit, &named)?))
        }));
        metric.encode_family(labels)?.encode_histogram_with_native(
            sum,
            count,
            &buckets,
            Some(&exemplars),
            native,
        )?;
    }
    Ok(())
}

fn levels(totals: &Totals, encoder: &mut DescriptorEncoder) -> fmt::Result {
    let help = "The latest level that the phase was given.";
    let mut metric = encoder.encode_descriptor(LEVEL, help, None, MetricType::Gauge)?;
    for (labels, level) in &totals.levels {
        metric.encode_family(labels)?.encode_gauge(&level.value)?;
    }
    Ok(())
}
