//! Accumulates from rayon's parallel iterators: alone, and inside the tasks of a job.

use accumulus::local::{JobError, Runner};
use accumulus::parallel::ParallelAccumulate;
use accumulus::protocol::{Driver, RowCount};
use accumulus::value::{Collection, Long};
use rayon::prelude::*;

fn main() -> Result<(), JobError> {
    let lines: Vec<String> = (0..100_000)
        .map(|n| match n % 40_000 {
            7 => format!("oops {n}"),
            _ => n.to_string(),
        })
        .collect();

    // With no driver: any value can be the end of a parallel iterator.
    let numbers = lines.par_iter().filter_map(|line| line.parse().ok());
    let total: Long = numbers.accumulate();
    println!(
        "{} numbers, with a mean of {:.1}",
        total.count(),
        total.avg()
    );

    let unreadable = lines.par_iter().filter(|line| line.parse::<i64>().is_err());
    let unreadable: Collection<String> = unreadable.cloned().accumulate();
    println!("unreadable, in order: {:?}", unreadable.items());

    // With a driver: each partition is read in parallel, and counted once.
    let (driver, partitions) = (Driver::new(), Vec::from_iter(lines.chunks(25_000)));
    let rows = RowCount::new(&driver, "rows", 4);
    let runner = Runner::new(&driver);

    runner.run(4, |task| {
        let lines = partitions[task.partition() as usize];
        let tracked = rows.par_track(task, task.partition(), lines)?;
        Ok(tracked.any(|line| line.starts_with("oops")))
    })?;
    if let Err(partial) = rows.total() {
        println!("after a search that stops early: {partial}");
    }

    runner.run(4, |task| {
        let lines = partitions[task.partition() as usize];
        let tracked = rows.par_track(task, task.partition(), lines)?;
        Ok(tracked.map(String::len).max())
    })?;
    println!("after a full pass: {} rows", rows.total()?);
    Ok(())
}
