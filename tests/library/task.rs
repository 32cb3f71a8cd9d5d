use accumulus::protocol::{EndReason, Error, Message, Options, StageKind};
use accumulus::value::Collection;

use crate::support::Job;

#[test]
fn a_copy_starts_at_zero_whatever_the_driver_holds() {
    let job = Job::new(StageKind::Result, 1);
    job.sum.add(7).unwrap();
    assert_eq!(
        job.start(0)
            .register(&job.sum.zero_copy())
            .unwrap()
            .snapshot()
            .count(),
        0
    );
}

#[test]
fn registering_twice_is_an_error() {
    let job = Job::new(StageKind::Result, 1);
    let error = job
        .adding(0, 1)
        .register_buffered(&job.sum.zero_copy())
        .unwrap_err();
    assert_eq!(error, Error::AlreadyRegistered(job.sum.id()));
    assert!(error.to_string().starts_with("accumulator "), "{error}");
}

#[test]
fn an_ended_task_takes_no_registration_and_no_second_end() {
    let job = Job::new(StageKind::Result, 3);
    let task = job.start(2);
    let (id, clone) = (task.id(), task.clone());
    let result = task.finish(EndReason::Killed).unwrap();
    assert_eq!((result.task(), result.reason()), (id, EndReason::Killed));
    assert_eq!((id.stage(), id.partition()), (job.stage.id(), 2));
    assert_eq!(
        clone.register(&job.sum.zero_copy()).unwrap_err(),
        Error::TaskEnded(id)
    );
    assert_eq!(clone.finish(EndReason::Success), Err(Error::TaskEnded(id)));
    assert_eq!(
        id.to_string(),
        format!("task 0 (stage {}, partition 2)", id.stage())
    );
}

#[test]
fn a_result_carries_no_zero_and_after_a_failure_no_ordinary_value() {
    let job = Job::new(StageKind::Result, 1);
    let size = |task: accumulus::protocol::TaskContext, end| {
        task.finish(end).unwrap().encode().unwrap().len()
    };
    let empty = size(job.start(0), EndReason::Success);

    let untouched = job.start(0);
    untouched.register(&job.sum.zero_copy()).unwrap();
    assert_eq!(size(untouched, EndReason::Success), empty);
    assert_eq!(size(job.adding(0, 1), EndReason::Exception), empty);
    assert!(size(job.adding(0, 0), EndReason::Success) > empty);
}

#[test]
fn a_collection_is_whole_and_in_order_across_heartbeats() {
    let job = Job::new(StageKind::Result, 1);
    let list = job.driver.register::<Collection<u8>>(Options::default());
    let task = job.start(0);
    let copy = task.register_buffered(&list.zero_copy()).unwrap();
    for item in 1..=3 {
        copy.add(item);
        job.driver.heartbeat(&task.heartbeat().unwrap()).unwrap();
        assert_eq!(list.live().in_flight.items(), Vec::from_iter(1..=item));
    }
    copy.merge(&vec![4, 5].into());
    job.driver
        .end_task(&task.finish(EndReason::Success).unwrap())
        .unwrap();
    assert_eq!(list.snapshot().items(), [1, 2, 3, 4, 5]);
}

#[test]
fn a_heartbeat_copies_a_collection_outside_the_writers_lock() {
    use std::sync::{Barrier, LazyLock};

    static COPYING: LazyLock<Barrier> = LazyLock::new(|| Barrier::new(2));

    /// To copy a slow item waits for the test, twice.
    #[derive(Debug, serde::Serialize, serde::Deserialize)]
    struct Item {
        is_slow: bool,
    }
    impl Clone for Item {
        fn clone(&self) -> Self {
            if self.is_slow {
                COPYING.wait();
                COPYING.wait();
            }
            Self { is_slow: false }
        }
    }

    let job = Job::new(StageKind::Result, 1);
    let list = job.driver.register::<Collection<Item>>(Options::default());
    let task = job.start(0);
    let copy = task.register_buffered(&list.zero_copy()).unwrap();
    copy.add(Item { is_slow: true });
    std::thread::scope(|scope| {
        scope.spawn(|| task.heartbeat().unwrap());
        COPYING.wait();
        copy.add(Item { is_slow: false });
        COPYING.wait();
    });
    job.driver
        .end_task(&task.finish(EndReason::Success).unwrap())
        .unwrap();
    assert_eq!(list.snapshot().items().len(), 2);
}

#[test]
fn a_merge_that_panics_in_a_heartbeat_fails_the_task() {
    #[derive(Debug, serde::Serialize, serde::Deserialize)]
    struct Uncopyable;
    impl Clone for Uncopyable {
        fn clone(&self) -> Self {
            panic!("uncopyable")
        }
    }

    let job = Job::new(StageKind::Result, 1);
    let list = job
        .driver
        .register::<Collection<Uncopyable>>(Options::default());
    let task = job.start(0);
    task.register_buffered(&list.zero_copy())
        .unwrap()
        .add(Uncopyable);
    assert!(std::thread::scope(|scope| scope
        .spawn(|| task.heartbeat())
        .join()
        .is_err()));
    let error = task.finish(EndReason::Success).unwrap_err();
    assert!(error.to_string().contains("lost adds"), "{error}");
}
