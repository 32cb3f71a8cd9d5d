//! The driver's time for one task, in a job of 100,000 and in one of 1,000,000.

use std::time::{Duration, Instant};

use accumulus::protocol::{Driver, EndReason, Options, StageKind, TaskContext};
use accumulus::value::{Ledger, Long, PartitionId};
use criterion::{Criterion, SamplingMode, criterion_group, criterion_main};

/// Tasks run in waves, as they do on a cluster with this many cores.
const WAVE: u32 = 1000;

/// The time spent in the driver's own calls.
fn job(tasks: u32) -> Duration {
    let driver = Driver::new();
    let rows = driver.register::<Long>(Options::named("rows"));
    let ledger = driver.register::<Ledger<Long>>(Options::default());
    let stage = driver.start_stage(StageKind::Result, tasks);
    let run = |id| {
        let task = TaskContext::new(id);
        task.register(&rows.zero_copy()).unwrap().add(1);
        let copy = task.register_buffered(&ledger.zero_copy()).unwrap();
        copy.add((PartitionId::new(0, id.partition()), Long::new(1, 1)));
        (
            task.heartbeat().unwrap(),
            task.finish(EndReason::Success).unwrap(),
        )
    };

    let mut in_driver = Duration::ZERO;
    for first in (0..tasks).step_by(WAVE as usize) {
        let start = Instant::now();
        let ids: Vec<_> = (first..first + WAVE)
            .map(|index| driver.start_task(&stage, index).unwrap())
            .collect();
        in_driver += start.elapsed();

        let messages: Vec<_> = ids.into_iter().map(run).collect();
        let start = Instant::now();
        messages
            .iter()
            .for_each(|(heartbeat, _)| driver.heartbeat(heartbeat).unwrap());
        messages
            .iter()
            .for_each(|(_, result)| driver.end_task(result).unwrap());
        in_driver += start.elapsed();
    }
    assert_eq!(rows.snapshot().count(), u64::from(tasks));
    assert!(ledger.snapshot().is_complete(0, tasks));
    in_driver
}

fn driver(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("driver");
    group
        .sampling_mode(SamplingMode::Flat)
        .sample_size(10)
        .warm_up_time(Duration::from_millis(1));
    for tasks in [100_000, 1_000_000] {
        group.bench_function(format!("{tasks}-tasks"), |bencher| {
            bencher.iter_custom(|jobs| (0..jobs).map(|_| job(tasks)).sum::<Duration>() / tasks);
        });
    }
}

criterion_group!(benches, driver);
criterion_main!(benches);
