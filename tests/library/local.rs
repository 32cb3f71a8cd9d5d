use std::sync::Mutex;
use std::sync::atomic::{AtomicI64, Ordering::SeqCst};
use std::time::{Duration, Instant};

use accumulus::local::{Cancellation, JobError, Runner, Task, TaskError};
use accumulus::protocol::{Accumulator, Driver, Error, Options};
use accumulus::value::Long;

use crate::support::Picky;

struct Counters {
    driver: Driver,
    ordinary: Accumulator<Long>,
    with_failed: Accumulator<Long>,
}

impl Counters {
    fn new() -> Self {
        let driver = Driver::new();
        let ordinary = driver.register(Options::default());
        let with_failed = driver.register(Options::default().count_failed_values(true));
        Self {
            driver,
            ordinary,
            with_failed,
        }
    }

    fn count(&self, task: &Task) -> Result<(), TaskError> {
        for counter in [&self.ordinary, &self.with_failed] {
            task.context().register(&counter.zero_copy())?.add(1);
        }
        Ok(())
    }

    fn sums(&self) -> (i64, i64) {
        (
            self.ordinary.snapshot().sum(),
            self.with_failed.snapshot().sum(),
        )
    }
}

/// Gives up at last, so that a broken runner fails the test and does not hang it.
fn wait_until(condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(60);
    while !condition() {
        assert!(Instant::now() < deadline, "the condition never came true");
        std::thread::sleep(Duration::from_millis(1));
    }
}

#[test]
fn errors_and_panics_are_retried_and_outputs_keep_their_order() {
    let counters = Counters::new();
    let outputs = Runner::new(&counters.driver).threads(3).run(20, |task| {
        counters.count(task)?;
        match (task.partition(), task.attempt()) {
            (3, 0) => Err("flaky".into()),
            (7, 0 | 1) => panic!("flakier"),
            (partition, _) => Ok(partition * 2),
        }
    });
    assert_eq!(outputs.unwrap(), Vec::from_iter((0..40).step_by(2)));
    assert_eq!(counters.sums(), (20, 23));
}

#[test]
fn a_partition_that_always_fails_ends_the_job_and_leaves_a_partial_value() {
    let counters = Counters::new();
    let failed = Runner::new(&counters.driver)
        .threads(1)
        .max_attempts(2)
        .run(9, |task| {
            counters.count(task)?;
            assert!(task.partition() != 2, "bad row");
            Ok(())
        });
    assert_eq!(
        failed.unwrap_err().to_string(),
        "partition 2 failed 2 times, the last with: panic: bad row"
    );
    assert_eq!(counters.sums(), (2, 4));
}

#[test]
fn a_failed_job_stops_its_other_tasks() {
    let driver = Driver::new();
    let failed = Runner::new(&driver)
        .threads(2)
        .max_attempts(1)
        .run(2, |task| {
            if task.partition() == 0 {
                return Err("fatal".into());
            }
            wait_until(|| task.is_cancelled());
            Ok(())
        });
    assert!(
        matches!(failed, Err(JobError::TaskFailed { partition: 0, .. })),
        "{failed:?}"
    );
}

#[test]
fn a_cancelled_task_is_killed_even_if_it_returns_ok() {
    let (counters, cancellation) = (Counters::new(), Cancellation::default());
    let runner = Runner::new(&counters.driver)
        .threads(1)
        .cancellation(&cancellation);
    let cancelled = runner.run(9, |task| {
        if task.partition() == 1 {
            cancellation.cancel();
        }
        counters.count(task)
    });
    assert!(
        matches!(cancelled, Err(JobError::Cancelled)),
        "{cancelled:?}"
    );
    assert!(matches!(
        runner.run(1, |task| counters.count(task)),
        Err(JobError::Cancelled)
    ));
    assert_eq!(
        counters.sums(),
        (1, 1),
        "nothing merges once the job is gone"
    );
}

#[test]
fn heartbeats_show_a_running_tasks_progress() {
    let (counters, shown) = (Counters::new(), AtomicI64::new(0));
    let runner = Runner::new(&counters.driver)
        .heartbeat_interval(Duration::from_millis(1))
        .on_heartbeat(|| shown.store(counters.ordinary.live().in_flight.sum(), SeqCst));
    let merged_meanwhile = runner.run(1, |task| {
        counters.count(task)?;
        wait_until(|| shown.load(SeqCst) == 1);
        Ok(counters.sums())
    });
    assert_eq!(
        (merged_meanwhile.unwrap(), counters.sums()),
        (vec![(0, 0)], (1, 1))
    );
}

#[test]
fn a_failed_merge_reaches_the_caller_after_the_rest_is_merged() {
    let counters = Counters::new();
    let picky = counters.driver.register::<Picky<1, -1>>(Options::default());
    let failed = Runner::new(&counters.driver).run(3, |task| {
        task.context()
            .register_buffered(&picky.zero_copy())?
            .add(task.partition().into());
        counters.count(task)
    });
    assert!(
        matches!(failed, Err(JobError::Protocol(Error::Merge(_)))),
        "{failed:?}"
    );
    assert_eq!(counters.sums(), (3, 3));
}

#[test]
fn a_job_of_no_partitions_is_done_at_once() {
    assert_eq!(
        Runner::new(&Driver::new()).run(0, |_| Ok(1)).unwrap(),
        [0; 0]
    );
}

/// Spark's recorded `job-cancelled`: two partitions succeed, and two are killed after ten records.
#[test]
fn a_cancelled_job_leaves_sparks_values() {
    let (counters, cancellation) = (Counters::new(), Cancellation::default());
    let blocked = AtomicI64::new(0);
    let runner = Runner::new(&counters.driver)
        .threads(4)
        .cancellation(&cancellation);
    let cancelled = runner.run(4, |task| {
        let first = i64::from(task.partition()) * 25 + 1;
        let records = if first < 50 { 25 } else { 10 };
        for counter in [&counters.ordinary, &counters.with_failed] {
            let mut copy = task.context().register(&counter.zero_copy())?;
            (first..first + records).for_each(|record| copy.add(record));
        }
        if records == 10 {
            blocked.fetch_add(1, SeqCst);
            wait_until(|| blocked.load(SeqCst) == 2 && counters.sums() == (1275, 1275));
            cancellation.cancel();
        }
        Ok(())
    });
    assert!(
        matches!(cancelled, Err(JobError::Cancelled)),
        "{cancelled:?}"
    );
    assert_eq!(counters.sums(), (1275, 1275));
}

#[test]
fn the_tasks_that_a_failed_job_kills_are_not_merged() {
    let counters = Counters::new();
    let runner = Runner::new(&counters.driver).threads(2).max_attempts(1);
    let failed = runner.run(2, |task| {
        counters.count(task)?;
        wait_until(|| task.partition() == 0 || task.is_cancelled());
        Err::<(), _>("fatal".into())
    });
    assert!(
        matches!(failed, Err(JobError::TaskFailed { partition: 0, .. })),
        "{failed:?}"
    );
    assert_eq!(counters.sums(), (0, 1));
}

#[test]
fn a_failed_merge_reaches_the_caller_however_the_job_ends() {
    for (end, cause) in [
        (
            "fail",
            "partition 1 failed 4 times, the last with: bad disk; before that, ",
        ),
        ("cancel", "the job was cancelled; before that, "),
        ("succeed", ""),
    ] {
        let (driver, cancellation) = (Driver::new(), Cancellation::default());
        let picky = driver.register::<Picky<1, -1>>(Options::default());
        let runner = Runner::new(&driver).threads(1).cancellation(&cancellation);
        let job = runner.run(2, |task| {
            match (task.partition(), end) {
                (0, _) => task.context().register_buffered(&picky.zero_copy())?.add(1),
                (_, "fail") => return Err("bad disk".into()),
                (_, "cancel") => cancellation.cancel(),
                _ => {}
            }
            Ok(())
        });
        let error = job.unwrap_err();
        let [failure] = error.merge_failures() else {
            panic!("{error:?}");
        };
        assert_eq!(failure.cause, "refused");
        assert_eq!(error.to_string(), format!("{cause}{failure}"));
    }
}

#[test]
fn a_job_that_adds_to_another_drivers_accumulator_fails() {
    let counters = Counters::new();
    let failed = Runner::new(&Driver::new()).run(4, |task| counters.count(task));
    assert_eq!(
        failed.unwrap_err().to_string(),
        format!("{} belongs to another driver", counters.ordinary.id())
    );
}

#[test]
fn progress_follows_each_attempt() {
    let (driver, shown) = (Driver::new(), Mutex::new(Vec::new()));
    let job = Runner::new(&driver)
        .threads(1)
        .on_progress(|job| {
            let counts = (
                job.partitions,
                job.succeeded,
                job.running,
                job.failed_attempts,
            );
            shown.lock().unwrap().push(counts);
        })
        .run(2, |task| match (task.partition(), task.attempt()) {
            (1, 0) => Err("flaky".into()),
            _ => Ok(()),
        });
    assert_eq!(job.unwrap().len(), 2);
    assert_eq!(
        shown.into_inner().unwrap(),
        [(2, 0, 1, 0), (2, 1, 1, 0), (2, 1, 1, 1), (2, 2, 0, 1)]
    );
}

#[test]
fn each_retry_waits_at_least_its_backoff() {
    let (driver, starts) = (Driver::new(), Mutex::new(Vec::new()));
    let [first, longest] = [10, 20].map(Duration::from_millis);
    let job = Runner::new(&driver).backoff(first, longest).run(1, |_| {
        starts.lock().unwrap().push(Instant::now());
        Err::<(), _>("down".into())
    });
    assert!(
        matches!(job, Err(JobError::TaskFailed { attempts: 4, .. })),
        "{job:?}"
    );
    let starts = starts.into_inner().unwrap();
    for (retry, least) in [first, longest, longest].into_iter().enumerate() {
        assert!(starts[retry + 1] - starts[retry] >= least, "{starts:?}");
    }
}

#[test]
fn a_backoff_holds_up_neither_other_partitions_nor_a_cancellation() {
    let (driver, cancellation) = (Driver::new(), Cancellation::default());
    let job = Runner::new(&driver)
        .threads(1)
        .backoff(Duration::MAX, Duration::MAX)
        .heartbeat_interval(Duration::from_secs(3600))
        .cancellation(&cancellation)
        .on_progress(|job| {
            if (job.succeeded, job.running, job.awaiting_retry) == (2, 0, 1) {
                cancellation.cancel();
            }
        })
        .run(3, |task| match task.partition() {
            0 => Err("down".into()),
            _ => Ok(()),
        });
    assert!(matches!(job, Err(JobError::Cancelled)), "{job:?}");
}

#[test]
#[should_panic(expected = "the first backoff, 2s, is longer than the longest, 1s")]
fn a_backoff_in_the_wrong_order_is_refused() {
    let [first, longest] = [2, 1].map(Duration::from_secs);
    drop(Runner::new(&Driver::new()).backoff(first, longest));
}
