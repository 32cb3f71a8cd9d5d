use accumulus::protocol::{EndReason, StageKind};

use crate::support::Job;

#[test]
fn a_repeated_or_overtaken_heartbeat_changes_nothing() {
    let job = Job::new(StageKind::Result, 1);
    let task = job.start(0);
    let mut copy = task.register(&job.sum.zero_copy()).unwrap();
    let [first, second] = [1, 2].map(|input| {
        copy.add(input);
        task.heartbeat().unwrap()
    });
    assert_eq!(first.task(), task.id());
    for heartbeat in [&second, &second, &first] {
        job.driver.heartbeat(heartbeat).unwrap();
        assert_eq!(job.live(), (0, 3));
    }
}

#[test]
fn a_late_heartbeat_never_overrides_the_final_value() {
    let job = Job::new(StageKind::ShuffleMap, 1);
    let task = job.adding(0, 5);
    let late = task.heartbeat().unwrap();
    job.driver
        .end_task(&task.finish(EndReason::Success).unwrap())
        .unwrap();
    job.driver.heartbeat(&late).unwrap();
    assert_eq!(job.live(), (5, 0));
}

#[test]
fn progress_goes_when_a_copy_is_reset() {
    let job = Job::new(StageKind::Result, 1);
    let task = job.start(0);
    let mut copy = task.register(&job.sum.zero_copy()).unwrap();
    copy.add(5);
    job.driver.heartbeat(&task.heartbeat().unwrap()).unwrap();
    copy.reset();
    job.driver.heartbeat(&task.heartbeat().unwrap()).unwrap();
    assert_eq!(job.live(), (0, 0));
}

#[test]
fn a_reset_on_the_driver_leaves_running_tasks_alone() {
    let job = Job::new(StageKind::Result, 1);
    job.sum.add(7).unwrap();
    job.driver
        .heartbeat(&job.adding(0, 5).heartbeat().unwrap())
        .unwrap();
    job.sum.reset();
    assert_eq!(job.live(), (0, 5));
}
