//! What an add, a merge and a snapshot cost, beside the peers.

#[path = "add/contestants.rs"]
mod contestants;
#[path = "add/histogram.rs"]
mod histogram;
#[cfg(feature = "metrics")]
#[path = "add/recorder.rs"]
mod recorder;

use std::hint::black_box;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use accumulus::value::{Double, Long};
use accumulus::variant::{Atomic, Mutex, Plain, Sharded, Volatile};
use contestants::{
    Contestant, Floor, HandWritten, Handle, Merging, Metrics, Number, Readable, single_writer,
};
use criterion::measurement::WallTime;
use criterion::{BenchmarkGroup, Criterion, SamplingMode, criterion_group, criterion_main};
use crossbeam_utils::atomic::AtomicCell;
use portable_atomic::AtomicU128;

type Group<'a> = BenchmarkGroup<'a, WallTime>;

/// The one loop that every contestant gets.
#[inline(never)]
fn add_ones(contestant: &mut impl Contestant, adds: u64) {
    for _ in 0..adds {
        contestant.add(black_box(1));
    }
}

/// Fails if the adds did not all happen.
fn timed(contestant: &mut impl Contestant, adds: u64) -> Duration {
    let (before, start) = (contestant.sum(), Instant::now());
    add_ones(black_box(contestant), adds);
    let elapsed = start.elapsed();
    assert_eq!(contestant.sum() - before, adds);
    elapsed
}

fn alone(group: &mut Group<'_>, id: &str, mut contestant: impl Contestant) {
    group.bench_function(id, |bencher| {
        bencher.iter_custom(|adds| timed(&mut contestant, adds))
    });
}

/// Runs `measure` while another thread repeats `step`.
fn beside<T>(mut step: impl FnMut() + Send, measure: impl FnOnce() -> T) -> T {
    struct Stop<'a>(&'a AtomicBool);
    impl Drop for Stop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Relaxed);
        }
    }

    let is_done = &crossbeam_utils::CachePadded::new(AtomicBool::new(false));
    thread::scope(|scope| {
        scope.spawn(move || {
            while !is_done.load(Relaxed) {
                step();
            }
        });
        let _stop = Stop(is_done);
        measure()
    })
}

/// Calls `$measure(group, id, contestant)` for each that another thread can read whole or not.
macro_rules! each_readable {
    ($measure:expr, $group:expr) => {
        $measure($group, "atomic", Arc::new(Atomic::<Long>::new()));
        $measure($group, "volatile", Arc::new(Volatile::<Long>::new()));
        $measure($group, "mutex", Arc::new(Mutex::<Long>::new()));
        $measure($group, "single-writer", single_writer::<Long>());
        $measure($group, "sharded", Handle::<Long>::new());
        $measure(
            $group,
            "crossbeam-atomic-cell",
            Arc::new(AtomicCell::new(Long::default())),
        );
        $measure($group, "portable-atomic-u128", Arc::new(AtomicU128::new(0)));
        $measure(
            $group,
            "parking_lot",
            Arc::new(parking_lot::Mutex::new(Long::default())),
        );
        $measure(
            $group,
            "seqlock",
            Arc::new(seqlock::SeqLock::new(Long::default())),
        );
    };
}

fn add(criterion: &mut Criterion) {
    let group = &mut criterion.benchmark_group("add");
    alone(group, "floor", Arc::new(Floor::default()));
    alone(group, "plain", Plain::<Long>::new());
    each_readable!(alone, group);
    alone(group, "hand-written", HandWritten::new());
    alone(group, "sharded-by-thread", Arc::new(Sharded::<Long>::new()));

    let counter = prometheus::IntCounter::new("rows", "rows").unwrap();
    let histogram =
        prometheus::Histogram::with_opts(prometheus::HistogramOpts::new("rows", "rows"));
    alone(group, "prometheus-local-counter", counter.local());
    alone(group, "prometheus-counter", Arc::new(counter));
    alone(group, "prometheus-histogram", Arc::new(histogram.unwrap()));
    alone(group, "metrics", Metrics::new());
}

fn double(criterion: &mut Criterion) {
    fn variants<V: Number>(group: &mut Group<'_>) {
        alone(group, "plain", Plain::<V>::new());
        alone(group, "atomic", Arc::new(Atomic::<V>::new()));
        alone(group, "volatile", Arc::new(Volatile::<V>::new()));
        alone(group, "mutex", Arc::new(Mutex::<V>::new()));
        alone(group, "single-writer", single_writer::<V>());
        alone(group, "sharded", Handle::<V>::new());
    }
    variants::<Double>(&mut criterion.benchmark_group("double"));
}

fn merge(criterion: &mut Criterion) {
    let group = &mut criterion.benchmark_group("merge");
    alone(group, "plain", Merging(Plain::<Long>::new()));
    alone(group, "atomic", Merging(Arc::new(Atomic::<Long>::new())));
    alone(
        group,
        "volatile",
        Merging(Arc::new(Volatile::<Long>::new())),
    );
    alone(group, "mutex", Merging(Arc::new(Mutex::<Long>::new())));
    alone(group, "single-writer", Merging(single_writer::<Long>()));
}

fn with_a_reader(criterion: &mut Criterion) {
    fn read_every<const MILLIS: u64>(
        group: &mut Group<'_>,
        id: &str,
        mut contestant: impl Readable,
    ) {
        group.bench_function(id, |bencher| {
            let read = contestant.reader();
            let step = move || {
                black_box(read());
                if MILLIS > 0 {
                    thread::sleep(Duration::from_millis(MILLIS));
                }
            };
            beside(step, || {
                bencher.iter_custom(|adds| timed(&mut contestant, adds))
            });
        });
    }
    let mut group = criterion.benchmark_group("heartbeat-reader");
    each_readable!(read_every::<1>, &mut group);
    group.finish();
    let group = &mut criterion.benchmark_group("spinning-reader");
    each_readable!(read_every::<0>, group);
}

/// Two threads add at once. The time is that of one add, over both.
fn contended(group: &mut Group<'_>, id: &str, contestant: impl Contestant + Clone + Send) {
    group.bench_function(id, |bencher| {
        bencher.iter_custom(|adds| {
            let (before, start) = (contestant.sum(), Instant::now());
            thread::scope(|scope| {
                for mut writer in [contestant.clone(), contestant.clone()] {
                    scope.spawn(move || add_ones(&mut writer, adds));
                }
            });
            let elapsed = start.elapsed();
            assert_eq!(contestant.sum() - before, 2 * adds);
            elapsed / 2
        });
    });
}

fn two_writers(criterion: &mut Criterion) {
    let group = &mut criterion.benchmark_group("two-writers");
    group.sampling_mode(SamplingMode::Flat);
    contended(group, "sharded", Handle::<Long>::new());
    contended(group, "sharded-by-thread", Arc::new(Sharded::<Long>::new()));
    contended(group, "metrics", Metrics::new());
    contended(group, "atomic", Arc::new(Atomic::<Long>::new()));
    contended(group, "mutex", Arc::new(Mutex::<Long>::new()));
    contended(
        group,
        "parking_lot",
        Arc::new(parking_lot::Mutex::new(Long::default())),
    );
    contended(
        group,
        "seqlock",
        Arc::new(seqlock::SeqLock::new(Long::default())),
    );
}

fn snapshot(criterion: &mut Criterion) {
    fn idle(group: &mut Group<'_>, id: &str, contestant: impl Readable) {
        let read = contestant.reader();
        group.bench_function(id, |bencher| bencher.iter(&read));
    }

    /// What criterion reports as the time is the 99th percentile, the clock's own cost included.
    fn p99(group: &mut Group<'_>, id: &str, mut contestant: impl Readable + Send) {
        let read = contestant.reader();
        let latency = |_| {
            // A pause, in which the writer gets its cache lines back and comes up to speed.
            let pause = Instant::now();
            while pause.elapsed() < Duration::from_micros(5) {}
            let start = Instant::now();
            black_box(read());
            start.elapsed()
        };
        group.bench_function(id, |bencher| {
            let sample = |reads| {
                let mut latencies: Vec<_> = (0..reads).map(latency).collect();
                latencies.sort_unstable();
                latencies[latencies.len() * 99 / 100] * reads as u32
            };
            beside(
                || add_ones(&mut contestant, 1 << 16),
                || bencher.iter_custom(sample),
            );
        });
    }

    let mut group = criterion.benchmark_group("snapshot");
    each_readable!(idle, &mut group);
    group.finish();
    let group = &mut criterion.benchmark_group("snapshot-p99");
    group.sampling_mode(SamplingMode::Flat).sample_size(10);
    each_readable!(p99, group);
}

fn many_shards(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("sharded-snapshot");
    for writers in [1, 8, 64] {
        let shared = Sharded::<Long>::new();
        let mut handles: Vec<_> = (0..writers).map(|_| shared.writer()).collect();
        handles.iter_mut().for_each(|handle| handle.add(1));
        assert_eq!(shared.snapshot().sum(), writers);
        group.bench_function(writers.to_string(), |bencher| {
            bencher.iter(|| shared.snapshot())
        });
    }
}

fn recorders(_criterion: &mut Criterion) {
    #[cfg(feature = "metrics")]
    recorder::measure(_criterion);
}

criterion_group! {
    name = benches;
    config = Criterion::default()
        .warm_up_time(Duration::from_millis(200))
        .measurement_time(Duration::from_millis(800))
        .sample_size(50)
        .nresamples(10_000);
    targets = add, double, merge, with_a_reader, two_writers, snapshot, many_shards,
        histogram::add, histogram::snapshot, recorders
}
criterion_main!(benches);
