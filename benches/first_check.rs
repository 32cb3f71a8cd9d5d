//! How long a user waits for a first check. Run it with `--profile unoptimised`.

use std::sync::atomic::Ordering::Relaxed;

use accumulus::check::{Check, Property};
use accumulus::model::sync::Mutex;
use accumulus::model::sync::atomic::AtomicU64;
use criterion::{Criterion, SamplingMode, criterion_group, criterion_main};

/// The README's, once it is right.
fn histogram() {
    let record = |buckets: &Mutex<[u64; 2]>, millis: u64| {
        buckets.lock().unwrap()[usize::from(millis > 10)] += 1;
    };
    Check::shared(Mutex::default, [1, 20], record, |it| *it.lock().unwrap()).assert();
}

fn relaxed_counter() {
    let add = |total: &AtomicU64, n| _ = total.fetch_add(n, Relaxed);
    Check::shared(AtomicU64::default, [1, 2], add, |it| it.load(Relaxed))
        .claims([Property::Exact, Property::Consistent, Property::Monotonic])
        .assert();
}

fn first_check(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("first-check");
    group
        .sampling_mode(SamplingMode::Flat)
        .sample_size(10)
        .nresamples(1001);
    group.bench_function("histogram", |bencher| bencher.iter(histogram));
    group.bench_function("relaxed-counter", |bencher| bencher.iter(relaxed_counter));
}

criterion_group!(benches, first_check);
criterion_main!(benches);
