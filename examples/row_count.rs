//! Counts the rows of a stream, with live progress, through a `take(10)` and a failed task.

use std::time::Duration;

use accumulus::local::{JobError, Runner, Task, TaskError};
use accumulus::protocol::{Driver, Options};
use accumulus::value::{Ledger, Long, PartitionId};

const DATASET: u64 = 0;
const PARTITIONS: u32 = 4;
const ROWS_A_PARTITION: u32 = 250;

/// A slow source, so that there is progress to see.
fn read(partition: u32) -> impl Iterator<Item = u32> {
    let first = partition * ROWS_A_PARTITION;
    (first..first + ROWS_A_PARTITION).inspect(|_| std::thread::sleep(Duration::from_millis(1)))
}

fn main() -> Result<(), JobError> {
    let driver = Driver::new();
    let naive = driver.register::<Long>(Options::named("rows, naive"));
    let once = driver.register::<Ledger<Long>>(Options::named("rows"));

    // The transformation: the same rows, counted both ways as they pass.
    let rows = |task: &Task| -> Result<_, TaskError> {
        let mut naive = task.context().register(&naive.zero_copy())?;
        let once = task.context().register_buffered(&once.zero_copy())?;
        let partition = PartitionId::new(DATASET, task.partition());
        Ok(once
            .track(partition, read(task.partition()), |_| 1)
            .inspect(move |_| naive.add(1)))
    };
    let runner = Runner::new(&driver).threads(2).on_heartbeat(|| {
        let live = naive.live();
        eprintln!(
            "  {:4} rows merged, {:3} in flight",
            live.committed.sum(),
            live.in_flight.sum()
        );
    });

    let first = runner
        .run(1, |task| Ok(rows(task)?.take(10).collect::<Vec<_>>()))?
        .concat();
    println!("take(10): {first:?}");
    println!(
        "not counted yet: partitions {:?}",
        once.snapshot().missing(DATASET, PARTITIONS)
    );

    runner.run(PARTITIONS, |task| {
        for row in rows(task)? {
            if row == 400 && task.attempt() == 0 {
                println!(
                    "partition {} fails at row {row}, and is retried",
                    task.partition()
                );
                return Err("the connection was reset".into());
            }
        }
        Ok(())
    })?;

    let ledger = once.snapshot();
    assert!(ledger.is_complete(DATASET, PARTITIONS));
    println!("naive total:        {}", naive.snapshot().sum());
    println!("once per partition: {}", ledger.total().sum());
    Ok(())
}
