//! Histograms, all with the same bounds and the same inputs.

use std::hint::black_box;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use accumulus::value::Bounds;
use accumulus::variant::{ShardedHistogram, SingleWriterHistogram};
use criterion::Criterion;

use super::{Group, beside};

const INPUTS: usize = 4096;
type Inputs = [f64; INPUTS];

/// The bounds 1, 2, 3 and so on, which make so many buckets.
pub fn bounds(buckets: u32) -> Bounds {
    Bounds::explicit((1..buckets).map(f64::from)).unwrap()
}

/// Inputs that are spread evenly over those buckets, in a fixed random order.
pub fn inputs(buckets: u32) -> Inputs {
    let mut random = fastrand::Rng::with_seed(0);
    std::array::from_fn(|_| f64::from(random.u32(..buckets)) + 0.5)
}

/// The one loop that every histogram gets.
#[inline(never)]
fn add_all<H>(histogram: &mut H, add: &impl Fn(&mut H, f64), inputs: &Inputs, adds: u64) {
    for index in 0..adds as usize {
        add(histogram, black_box(inputs[index % INPUTS]));
    }
}

/// Fails if the adds did not all happen.
pub fn alone<H>(
    group: &mut Group<'_>,
    (id, inputs): (&str, &Inputs),
    mut histogram: H,
    add: impl Fn(&mut H, f64),
    mut count: impl FnMut(&H) -> u64,
) {
    group.bench_function(id, |bencher| {
        bencher.iter_custom(|adds| {
            let (before, start) = (count(&histogram), Instant::now());
            add_all(black_box(&mut histogram), &add, inputs, adds);
            let elapsed = start.elapsed();
            assert_eq!(count(&histogram) - before, adds);
            elapsed
        });
    });
}

pub fn add(criterion: &mut Criterion) {
    for (name, buckets) in [("histogram", 16), ("histogram-1024", 1024)] {
        let group = &mut criterion.benchmark_group(name);
        let (bounds, inputs) = (bounds(buckets), &inputs(buckets));

        // A binary search and one `fetch_add`: no sum, and no whole snapshot.
        let counts: Vec<_> = (0..buckets).map(|_| AtomicU64::new(0)).collect();
        alone(
            group,
            ("fetch-add", inputs),
            (bounds.to_vec(), counts),
            |(bounds, counts), input| {
                counts[bounds.partition_point(|&bound| bound < input)].fetch_add(1, Relaxed);
            },
            |(_, counts)| counts.iter().map(|count| count.load(Relaxed)).sum(),
        );
        alone(
            group,
            ("single-writer", inputs),
            SingleWriterHistogram::new(bounds.clone()),
            |writer, input| writer.add(input),
            |writer| writer.reader().snapshot().count(),
        );
        let shared = ShardedHistogram::new(bounds.clone());
        alone(
            group,
            ("sharded", inputs),
            shared.writer(),
            |writer, input| writer.add(input),
            |_| shared.snapshot().count(),
        );
        alone(
            group,
            ("sharded-by-thread", inputs),
            shared,
            |shared, input| shared.add(input),
            |shared| shared.snapshot().count(),
        );

        let options = prometheus::HistogramOpts::new("rows", "rows").buckets(bounds.to_vec());
        let peer = prometheus::Histogram::with_opts(options).unwrap();
        alone(
            group,
            ("prometheus-local", inputs),
            peer.local(),
            |local, input| local.observe(input),
            |local| local.get_sample_count(),
        );
        alone(
            group,
            ("prometheus", inputs),
            peer,
            |peer, input| peer.observe(input),
            |peer| peer.get_sample_count(),
        );
    }
}

pub fn snapshot(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("histogram-snapshot");
    for buckets in [16, 1024] {
        let (mut writer, inputs) = (SingleWriterHistogram::new(bounds(buckets)), inputs(buckets));
        let reader = writer.reader();
        group.bench_function(format!("{buckets}-idle"), |bencher| {
            bencher.iter(|| reader.snapshot());
        });
        group.bench_function(format!("{buckets}-busy"), |bencher| {
            beside(
                || add_all(&mut writer, &SingleWriterHistogram::add, &inputs, 1 << 16),
                || bencher.iter(|| reader.snapshot()),
            );
        });
    }
}
