use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;

use accumulus::protocol::EndReason::*;
use accumulus::protocol::{Error, Ignored, Options, StageKind, TaskEnd, TaskResult};
use accumulus::value::{Collection, Long};
use serde::{Deserialize, Serialize};

use crate::support::{Job, Picky, assert_scales};

fn listen(job: &Job) -> mpsc::Receiver<TaskEnd> {
    let (bus, events) = mpsc::channel();
    job.driver
        .on_task_end(move |event| bus.send(event.clone()).unwrap());
    events
}

#[test]
fn a_listener_hears_each_named_update_with_its_running_value() {
    let job = Job::new(StageKind::ShuffleMap, 2);
    let unnamed = job.driver.register::<Long>(Options::default());
    assert_eq!((job.sum.name(), unnamed.name()), (Some("sum"), None));
    let events = listen(&job);

    job.sum.add(100).unwrap();
    let task = job.adding(1, 5);
    let id = task.id();
    task.register(&unnamed.zero_copy()).unwrap().add(1);
    job.driver.end_task(&task.finish(Success).unwrap()).unwrap();
    job.driver
        .end_task(&TaskResult::without_updates(id, Resubmitted))
        .unwrap();

    let merged = events.try_recv().unwrap();
    assert_eq!((merged.task(), merged.reason()), (id, Success));
    assert_eq!(merged.update(&job.sum), Some(&Long::new(5, 1)));
    assert_eq!(merged.value(&job.sum), Some(&Long::new(105, 2)));
    assert_eq!(merged.value(&unnamed), None);
    assert_eq!(
        format!("{:?}", Vec::from_iter(merged.changes())),
        r#"[("sum", Long { sum: 5, count: 1 }, Long { sum: 105, count: 2 })]"#
    );
    let resubmitted = events.try_recv().unwrap();
    assert_eq!(
        (resubmitted.reason(), resubmitted.changes().count()),
        (Resubmitted, 0)
    );
}

#[test]
fn a_finished_job_takes_no_task_even_while_its_listeners_run() {
    let job = Job::new(StageKind::Result, 1);
    let (driver, stage, (bus, attempts)) = (job.driver.clone(), job.stage.clone(), mpsc::channel());
    job.driver.on_task_end(move |_| {
        // Were this to end the stage now, the caller would wake before the listener was done.
        driver.end_stage(&stage);
        bus.send(driver.start_task(&stage, 0)).unwrap();
    });
    job.driver.end_task(&job.success(0, 1)).unwrap();
    assert_eq!(attempts.try_recv(), Ok(Err(Error::StageGone)));
    assert_eq!(job.stage.wait(), Ok(()));
}

#[test]
fn a_listener_that_panics_does_not_strand_the_caller() {
    let job = Job::new(StageKind::Result, 1);
    let (bus, events) = mpsc::channel();
    job.driver.on_task_end(|_| panic!("deaf"));
    job.driver
        .on_task_end(move |event| bus.send(event.reason()).unwrap());
    let panic =
        catch_unwind(AssertUnwindSafe(|| job.driver.end_task(&job.success(0, 1)))).unwrap_err();
    assert_eq!(panic.downcast_ref(), Some(&"deaf"));
    assert_eq!((events.try_recv(), job.stage.wait()), (Ok(Success), Ok(())));
}

#[test]
fn a_listener_can_tell_a_result_that_was_ignored() {
    let job = Job::new(StageKind::Result, 2);
    let events = listen(&job);
    let [first, twin, last, straggler] = [0, 0, 1, 1].map(|partition| job.success(partition, 1));
    let failed = job.start(1).finish(Exception).unwrap();
    for result in [&first, &first, &twin, &failed, &last, &straggler] {
        job.driver.end_task(result).unwrap();
    }
    let heard = events.try_iter().map(|end| (end.reason(), end.ignored()));
    assert_eq!(
        Vec::from_iter(heard),
        [
            (Success, None),
            (Success, Some(Ignored::TaskEnded)),
            (Success, Some(Ignored::PartitionFinished)),
            (Exception, None),
            (Success, None),
            (Success, Some(Ignored::StageEnded)),
        ]
    );
    assert_eq!(job.live(), (2, 0));
}

#[test]
fn a_listener_hears_of_a_failed_merge() {
    let job = Job::new(StageKind::Result, 1);
    let picky = job.driver.register::<Picky<1, 0>>(Options::named("picky"));
    let (events, task) = (listen(&job), job.start(0));
    task.register_buffered(&picky.zero_copy()).unwrap().add(1);
    let outcome = job.driver.end_task(&task.finish(Success).unwrap());
    let event = events.try_recv().unwrap();
    assert_eq!(outcome, Err(Error::Merge(event.failures().to_vec())));
    assert_eq!(event.value(&picky), None);
}

#[test]
fn an_event_that_is_kept_keeps_its_value() {
    let job = Job::new(StageKind::Result, 2);
    let events = listen(&job);
    job.driver.end_task(&job.success(0, 1)).unwrap();
    job.sum.add(2).unwrap();
    job.driver.end_task(&job.success(1, 4)).unwrap();
    job.sum.reset();
    let sums = events
        .try_iter()
        .map(|end| end.value(&job.sum).unwrap().sum());
    assert_eq!(Vec::from_iter(sums), [1, 7]);
}

#[test]
fn a_clone_that_panics_anywhere_spares_the_other_updates_and_is_reported() {
    /// It can be cloned this many more times, over all its generations.
    #[derive(Debug, Serialize, Deserialize)]
    struct Fragile(u8);
    impl Clone for Fragile {
        fn clone(&self) -> Self {
            Self(self.0.checked_sub(1).expect("clone failed"))
        }
    }

    // An item is cloned by its merge, and by each later merge for the kept event.
    for (clones, failed_merges) in [(0, 2), (1, 1), (2, 0)] {
        let job = Job::new(StageKind::Result, 2);
        let list = (job.driver).register::<Collection<Fragile>>(Options::named("list"));
        let _kept = listen(&job);
        for partition in 0..2 {
            let task = job.start(partition);
            let copy = task.register_buffered(&list.zero_copy()).unwrap();
            copy.add(Fragile(clones));
            task.register(&job.sum.zero_copy()).unwrap().add(25);
            drop(job.driver.end_task(&task.finish(Success).unwrap()));
        }
        let causes = match job.stage.wait() {
            Err(Error::Merge(failures)) => failures.into_iter().map(|one| one.cause).collect(),
            other => other.map(|()| Vec::new()).unwrap(),
        };
        assert_eq!(causes, vec!["clone failed"; failed_merges]);
        assert_eq!(job.live(), (50, 0));
    }
}

#[test]
fn a_listener_reads_a_growing_value_without_a_copy() {
    assert_scales(100, |tasks| {
        let job = Job::new(StageKind::Result, tasks);
        let list = (job.driver).register::<Collection<[u64; 32]>>(Options::named("list"));
        let heard = list.clone();
        job.driver.on_task_end(move |event| {
            let length = event.value(&heard).unwrap().items().len();
            assert_eq!(length, event.task().partition() as usize + 1);
        });
        for partition in 0..tasks {
            let task = job.start(partition);
            let copy = task.register_buffered(&list.zero_copy()).unwrap();
            copy.add([0; 32]);
            job.driver.end_task(&task.finish(Success).unwrap()).unwrap();
        }
    });
}
