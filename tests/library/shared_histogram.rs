use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::thread;

use accumulus::value::{Bounds, Histogram, HistogramError, Value};
use accumulus::variant::{ShardedHistogram, SingleWriterHistogram};
use proptest::prelude::*;

use crate::support::seeded;

/// Input `n` goes to bucket `n`.
fn bounds(buckets: u32) -> Bounds {
    Bounds::explicit((0..buckets - 1).map(f64::from)).unwrap()
}

#[derive(Clone, Debug)]
enum Step {
    Add(f64),
    Merge(Vec<f64>),
    Reset,
}

fn any_step() -> impl Strategy<Value = Step> {
    let input = || prop_oneof![9 => (-1..6).prop_map(f64::from), 1 => Just(f64::NAN)];
    prop_oneof![
        8 => input().prop_map(Step::Add),
        3 => proptest::collection::vec(input(), 0..4).prop_map(Step::Merge),
        1 => Just(Step::Reset),
    ]
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn both_variants_agree_with_the_value(steps in proptest::collection::vec(any_step(), 0..40)) {
        let (mut value, mut single) = (Histogram::new(bounds(4)), SingleWriterHistogram::new(bounds(4)));
        let (by_thread, by_handle) = (ShardedHistogram::new(bounds(4)), ShardedHistogram::new(bounds(4)));
        let mut handle = by_handle.writer();
        for step in steps {
            match step {
                Step::Add(input) => {
                    value.add(input);
                    single.add(input);
                    by_thread.add(input);
                    handle.add(input);
                }
                Step::Merge(inputs) => {
                    let mut other = Histogram::new(bounds(4));
                    inputs.into_iter().for_each(|input| other.add(input));
                    value.merge(&other);
                    single.merge(&other).unwrap();
                    by_thread.merge(&other).unwrap();
                    handle.merge(&other).unwrap();
                }
                Step::Reset => {
                    value.reset();
                    single.reset();
                    by_thread.reset();
                    by_handle.reset();
                }
            }
            let read = single.reader().snapshot();
            for seen in [single.snapshot(), read, by_thread.snapshot(), by_handle.snapshot()] {
                prop_assert_eq!(&seen, &value);
            }
        }
    }
}

/// Calls each of `writers` with 0, 1, 2 and so on round the buckets, until two readers have
/// each seen the total rise often enough. So it ends only if the writers starve no reader.
fn read_beside<const N: usize>(
    buckets: u32,
    writers: [impl FnMut(f64) + Send; N],
    snapshot: impl Fn() -> Histogram + Sync,
) {
    let read = || {
        let (mut last, mut rises) = (0, 0);
        while rises < 8 {
            let seen = snapshot();
            let weighted = (0..).zip(seen.counts()).map(|(input, count)| input * count);
            assert_eq!(seen.sum(), weighted.sum::<u64>() as f64);
            let (first, end) = (seen.counts()[0], seen.counts()[buckets as usize - 1]);
            assert!(seen.counts().is_sorted_by(|a, b| a >= b) && first - end <= N as u64);
            assert!(seen.count() >= last);
            rises += u32::from(seen.count() > last);
            last = seen.count();
        }
    };
    let is_done = &AtomicBool::new(false);
    thread::scope(|scope| {
        for add in writers {
            let inputs = (0..buckets).cycle().take_while(|_| !is_done.load(Relaxed));
            scope.spawn(|| inputs.map(f64::from).for_each(add));
        }
        let results = [scope.spawn(read), scope.spawn(read)].map(|reader| reader.join());
        is_done.store(true, Relaxed);
        assert!(
            results.iter().all(Result::is_ok),
            "a snapshot was not whole"
        );
    });
}

#[test]
fn readers_get_whole_snapshots_of_a_writer_that_is_flat_out() {
    for buckets in [2, 1024] {
        let mut writer = SingleWriterHistogram::new(bounds(buckets));
        let reader = writer.reader();
        read_beside(buckets, [|input| writer.add(input)], || reader.snapshot());
    }
}

#[test]
fn readers_get_whole_snapshots_of_two_writers_that_are_flat_out() {
    let shared = ShardedHistogram::new(bounds(64));
    read_beside(64, [|input| shared.add(input); 2], || shared.snapshot());
    assert!(shared.shards() <= 2);
}

#[test]
fn a_merge_of_other_bounds_is_refused_and_changes_nothing() {
    let (mut single, sharded) = (
        SingleWriterHistogram::new(bounds(4)),
        ShardedHistogram::new(bounds(4)),
    );
    let mut other = Histogram::new(bounds(3));
    assert_eq!(single.merge(&other), Ok(()));
    other.add(1.0);
    for result in [
        single.merge(&other),
        sharded.merge(&other),
        sharded.writer().merge(&other),
    ] {
        assert!(matches!(
            result,
            Err(HistogramError::DifferentBounds { index: 2, .. })
        ));
    }
    assert!(single.snapshot().is_zero() && sharded.snapshot().is_zero());
}

#[test]
fn an_add_never_allocates() {
    let mut writer = SingleWriterHistogram::new(bounds(1024));
    let allocations = allocation_counter::measure(|| (0..1024).for_each(|n| writer.add(n.into())));
    assert_eq!(allocations.count_total, 0);
    assert_eq!(writer.snapshot().counts(), [1; 1024]);
}
