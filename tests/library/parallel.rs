use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;

use accumulus::local::Runner;
use accumulus::parallel::ParallelAccumulate;
use accumulus::protocol::{Driver, RowCount};
use accumulus::value::{Collection, Long};
use rayon::prelude::*;

const ROWS: i64 = 1000;

/// Split into many pieces, however few cores there are.
fn rows() -> impl IndexedParallelIterator<Item = i64> {
    Vec::from_iter(1..=ROWS).into_par_iter().with_max_len(7)
}

fn track(
    rows: impl ParallelIterator<Item = i64>,
    commits: &Mutex<Vec<Long>>,
) -> impl ParallelIterator<Item = i64> {
    rows.tracked(|row| *row, |all| commits.lock().unwrap().push(all))
}

#[test]
fn items_are_accumulated_in_their_order() {
    let all: Collection<i64> = rows().accumulate();
    assert_eq!(all.items(), Vec::from_iter(1..=ROWS));
    assert_eq!(rows().take(0).accumulate::<Long>(), Long::default());

    let mut committed = None;
    let tracked = rows().tracked(|row| *row, |all| committed = Some(all));
    assert_eq!(tracked.collect::<Vec<_>>(), all.items());
    assert_eq!(committed, Some(all));
}

#[test]
fn a_full_pass_commits_once_whatever_the_source() {
    let commits = Mutex::default();
    assert_eq!(track(rows(), &commits).count(), 1000);
    assert_eq!(track((1..=ROWS).par_bridge(), &commits).max(), Some(ROWS));
    assert!(!track(rows().flat_map(|row| [row]), &commits).any(|row| row < 0));
    assert!(track(rows().take(400).chain(rows().skip(400)), &commits).all(|row| row > 0));
    assert_eq!(*commits.lock().unwrap(), [Long::new(500_500, 1000); 4]);
}

#[test]
fn a_pass_that_stops_early_commits_nothing() {
    let commits = Mutex::default();
    for stop in [20, 500, ROWS - 20] {
        let tracked = || track(rows(), &commits);
        assert_eq!(tracked().find_any(|row| *row == stop), Some(stop));
        assert_eq!(tracked().find_first(|row| *row >= stop), Some(stop));
        assert_eq!(tracked().take_any(stop as usize).count(), stop as usize);
        assert_eq!(
            tracked().try_for_each(|row| (row != stop).then_some(())),
            None
        );
        assert!(track((1..=ROWS).par_bridge(), &commits).any(|row| row == stop));
        assert!(track(rows().flat_map(|row| [row]), &commits).any(|row| row == stop));
        assert!(track(rows().flat_map_iter(|row| [row]), &commits).any(|row| row == stop));
    }
    assert_eq!(track(rows(), &commits).take_any(0).count(), 0);
    let failing = || track(rows(), &commits).for_each(|row| assert_ne!(row, 500));
    assert!(catch_unwind(AssertUnwindSafe(failing)).is_err());
    assert_eq!(*commits.lock().unwrap(), []);
}

/// Whether `find_last` skips anything depends on the timing.
#[test]
fn whatever_is_committed_is_whole() {
    let commits = Mutex::default();
    for stop in (1..=ROWS).step_by(50) {
        let tracked = track(rows().flat_map(|row| [row]), &commits);
        assert_eq!(tracked.find_last(|row| *row <= stop), Some(stop));
    }
    let mut partial = commits.into_inner().unwrap();
    partial.retain(|all| *all != Long::new(500_500, 1000));
    assert_eq!(partial, []);
}

#[test]
fn a_partition_that_is_read_in_parallel_counts_once() {
    let driver = Driver::new();
    let (count, runner) = (RowCount::new(&driver, "rows", 2), Runner::new(&driver));
    let search = |wanted: [i64; 2]| {
        let job = runner.run(2, |task| {
            let (index, tracked) = (
                task.partition(),
                count.par_track(task, task.partition(), rows())?,
            );
            Ok(tracked.any(|row| row == wanted[index as usize]))
        });
        assert_eq!(job.unwrap(), wanted.map(|row| row > 0));
        count.total().map_err(|error| error.to_string())
    };
    assert_eq!(
        search([5, 0]).unwrap_err(),
        "1000 rows are counted, but not those of partitions [0]"
    );
    assert_eq!(search([0, 0]), Ok(2000));
}
