//! Once per partition, on 1 to 100, in each job that defeats a known cure.

use std::ops::Range;

use accumulus::protocol::{Accumulator, Driver, EndReason, Options, StageKind, TaskContext};
use accumulus::value::{Ledger, Long, PartitionId, PerPartition, Tracked, Value};

use crate::support::{Job, Picky};

const ALL: usize = usize::MAX;

struct Dataset {
    driver: Driver,
    partitions: u32,
    ledger: Accumulator<Ledger<Long>>,
    map: Accumulator<PerPartition<Long>>,
}

impl Dataset {
    fn new(partitions: u32) -> Self {
        let driver = Driver::new();
        let (ledger, map) = (
            driver.register(Options::default()),
            driver.register(Options::default()),
        );
        Self {
            driver,
            partitions,
            ledger,
            map,
        }
    }

    /// One task that reads at most `limit` records of `partitions`.
    fn task(&self, partitions: Range<u32>, limit: usize, end: EndReason) {
        let stage = self.driver.start_stage(StageKind::ShuffleMap, 1);
        let task = TaskContext::new(self.driver.start_task(&stage, 0).unwrap());
        let ledger = task.register_buffered(&self.ledger.zero_copy()).unwrap();
        let map = task.register_buffered(&self.map.zero_copy()).unwrap();
        let size = i64::from(100 / self.partitions);
        let records = partitions.flat_map(|index| {
            let (id, first) = (PartitionId::new(7, index), i64::from(index) * size + 1);
            map.track(id, ledger.track(id, first..first + size, |n| *n), |n| *n)
        });
        records.take(limit).for_each(drop);
        self.driver.end_task(&task.finish(end).unwrap()).unwrap();
    }

    fn whole_job(&self) -> &Self {
        (0..self.partitions).for_each(|index| self.task(index..index + 1, ALL, EndReason::Success));
        self
    }

    fn take_ten(&self) -> &Self {
        self.task(0..self.partitions, 10, EndReason::Success);
        self
    }

    #[track_caller]
    fn assert(&self, sum: i64, missing: &[u32]) {
        let (ledger, map) = (self.ledger.snapshot(), self.map.snapshot());
        assert_eq!(
            (ledger.total().sum(), &*ledger.missing(7, self.partitions)),
            (sum, missing)
        );
        assert_eq!(
            (map.total().sum(), &*map.missing(7, self.partitions)),
            (sum, missing)
        );
        assert_eq!(ledger.is_complete(7, self.partitions), missing.is_empty());
    }
}

#[test]
fn two_actions_count_once() {
    Dataset::new(4).whole_job().whole_job().assert(5050, &[]);
}

#[test]
fn a_take_before_or_after_the_job_counts_once() {
    for partitions in [4, 25] {
        Dataset::new(partitions)
            .take_ten()
            .whole_job()
            .assert(5050, &[]);
        Dataset::new(partitions)
            .whole_job()
            .take_ten()
            .assert(5050, &[]);
    }
    Dataset::new(4).take_ten().assert(0, &[0, 1, 2, 3]);
}

#[test]
fn a_coalesce_counts_once() {
    let dataset = Dataset::new(4);
    dataset.task(0..2, ALL, EndReason::Success);
    dataset.task(2..4, ALL, EndReason::Success);
    dataset.whole_job().assert(5050, &[]);
}

#[test]
fn a_partition_that_is_cached_and_then_fails_is_named_as_missing() {
    let dataset = Dataset::new(4);
    dataset.task(1..2, ALL, EndReason::Exception);
    for computed in [0..1, 1..1, 2..4] {
        dataset.task(computed, ALL, EndReason::Success);
    }
    dataset.assert(4100, &[1]);
}

#[test]
fn a_partition_commits_once_however_often_it_is_polled() {
    let mut commits = Vec::new();
    // Not fused: it has another record after its end.
    let mut script = [Some(4), None, Some(5)].into_iter();
    let records = std::iter::from_fn(|| script.next().flatten());
    let mut tracked = Tracked::new(records, |n| *n, |sum: Long| commits.push(sum));
    assert_eq!(
        [(); 4].map(|()| tracked.next()),
        [Some(4), None, None, None]
    );
    drop(tracked);
    assert_eq!(commits, [Long::new(4, 1)]);
}

fn commits<V: Value<Input = i64>>(all: &[(u64, u32, i64)]) -> PerPartition<V> {
    let mut update = PerPartition::default();
    for &(dataset, index, input) in all {
        let mut value = V::default();
        value.add(input);
        update.add((PartitionId::new(dataset, index), value));
    }
    update
}

#[test]
fn the_first_complete_value_stays_and_datasets_are_apart() {
    let mut ledger = Ledger::<Long>::default();
    ledger.record(&commits(&[(0, 0, 1)])).unwrap();
    ledger.record(&commits(&[(0, 0, 2), (5, 0, 4)])).unwrap();
    assert_eq!(ledger.total().sum(), 5);
    assert_eq!(
        (ledger.missing(5, 2), ledger.missing(6, 1)),
        (vec![1], vec![0])
    );
}

#[test]
fn a_refused_partition_stays_missing() {
    let mut ledger = Ledger::<Picky<2, 0>>::default();
    let error = ledger
        .record(&commits(&[(0, 0, 1), (0, 1, 2), (0, 2, 4)]))
        .unwrap_err();
    assert_eq!(error.to_string(), "refused");
    assert_eq!((ledger.total().0.sum(), ledger.missing(0, 3)), (5, vec![1]));
}

#[test]
fn a_counted_partition_is_not_also_in_flight() {
    let job = Job::new(StageKind::Result, 1);
    let ledger = job.driver.register::<Ledger<Long>>(Options::default());
    ledger
        .add((PartitionId::new(0, 0), Long::new(1, 1)))
        .unwrap();
    let task = job.start(0);
    task.register_buffered(&ledger.zero_copy())
        .unwrap()
        .merge(&commits(&[(0, 0, 1), (0, 1, 2)]));
    job.driver.heartbeat(&task.heartbeat().unwrap()).unwrap();
    assert_eq!(ledger.live().in_flight, commits(&[(0, 1, 2)]));
}

#[test]
fn a_kept_partition_is_not_also_in_flight() {
    let job = Job::new(StageKind::Result, 1);
    let each = (job.driver).register::<PerPartition<Long>>(Options::default());
    each.merge(&commits(&[(0, 0, 1)])).unwrap();
    let task = job.start(0);
    task.register_buffered(&each.zero_copy())
        .unwrap()
        .merge(&commits(&[(0, 0, 1), (0, 1, 2)]));
    job.driver.heartbeat(&task.heartbeat().unwrap()).unwrap();
    let live = each.live();
    assert_eq!(
        (live.committed, live.in_flight),
        (commits(&[(0, 0, 1)]), commits(&[(0, 1, 2)]))
    );
}

#[test]
fn a_million_partitions_take_under_256_kib() {
    let mut ledger = Ledger::<Long>::default();
    // A stride that is prime to a million, so that they arrive out of order.
    let scattered = (0..1_000_000u64).map(|n| (n * 7919 % 1_000_000) as u32);
    let memory = allocation_counter::measure(|| {
        scattered.for_each(|index| ledger.record(&commits(&[(0, index, 1)])).unwrap());
    });
    assert!(ledger.is_complete(0, 1_000_000));
    assert!(memory.bytes_max < 256 << 10, "{memory:?}");
}
