use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc;

use accumulus::protocol::EndReason::{self, *};
use accumulus::protocol::{Driver, Error, Options, StageKind, TaskResult};
use accumulus::value::Long;
use proptest::prelude::*;

use crate::support::{Job, Picky, seeded};

const REASONS: [EndReason; 9] = [
    Success,
    Exception,
    Killed,
    SpeculativeLoser,
    FetchFailed,
    CommitDenied,
    ResultLost,
    ExecutorLost,
    Resubmitted,
];

#[derive(Clone, Debug)]
enum Event {
    Start(u32),
    /// These pick an attempt by its place among all that were started, ended ones too.
    Heartbeat(prop::sample::Index),
    End(prop::sample::Index, EndReason),
    EndStage,
}

fn events() -> impl Strategy<Value = Vec<Event>> {
    let reason = prop_oneof![Just(Success), prop::sample::select(&REASONS[..])];
    let event = prop_oneof![
        20 => (0..5u32).prop_map(Event::Start),
        10 => any::<prop::sample::Index>().prop_map(Event::Heartbeat),
        20 => (any::<prop::sample::Index>(), reason).prop_map(|(task, reason)| Event::End(task, reason)),
        1 => Just(Event::EndStage),
    ];
    prop::collection::vec(event, 0..60)
}

/// Spark's rules, as plainly as they can be put. Attempt `n` adds bit `n`.
#[derive(Default)]
struct Reference {
    is_gone: bool,
    finished: BTreeSet<u32>,
    running: i64,
    shown: i64,
    sum: i64,
    sum_with_failed: i64,
}

impl Reference {
    fn end(&mut self, kind: StageKind, bit: i64, partition: u32, reason: EndReason) {
        if self.is_gone || self.running & bit == 0 {
            return;
        }
        self.running &= !bit;
        let counts =
            reason == Success && (self.finished.insert(partition) || kind == StageKind::ShuffleMap);
        self.sum += if counts { bit } else { 0 };
        self.sum_with_failed += if counts || matches!(reason, Exception | Killed) {
            bit
        } else {
            0
        };
        self.is_gone = kind == StageKind::Result && self.finished.len() == 5;
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_history_follows_the_reference(events in events(), is_result in any::<bool>()) {
        let kind = if is_result { StageKind::Result } else { StageKind::ShuffleMap };
        let (job, mut reference, mut attempts) = (Job::new(kind, 5), Reference::default(), Vec::new());
        let with_failed = job.driver.register::<Long>(Options::default().count_failed_values(true));
        for event in events {
            match event {
                Event::Start(partition) if reference.is_gone => {
                    prop_assert_eq!(job.driver.start_task(&job.stage, partition), Err(Error::StageGone));
                }
                Event::Start(partition) => {
                    let (bit, task) = (1 << attempts.len(), job.adding(partition, 1 << attempts.len()));
                    task.register(&with_failed.zero_copy()).unwrap().add(bit);
                    reference.running |= bit;
                    attempts.push((bit, task, None));
                }
                Event::Heartbeat(_) | Event::End(..) if attempts.is_empty() => {}
                Event::Heartbeat(pick) => {
                    let (bit, task, _) = pick.get(&attempts);
                    job.driver.heartbeat(&task.heartbeat().unwrap()).unwrap();
                    reference.shown |= bit;
                }
                Event::End(pick, reason) => {
                    let (bit, task, result) = pick.get_mut(&mut attempts);
                    let result = result.get_or_insert_with(|| task.clone().finish(reason).unwrap());
                    job.driver.end_task(result).unwrap();
                    reference.end(kind, *bit, task.id().partition(), result.reason());
                }
                Event::EndStage => {
                    job.driver.end_stage(&job.stage);
                    reference.is_gone = true;
                }
            }
            let in_flight = if reference.is_gone { 0 } else { reference.shown & reference.running };
            prop_assert_eq!(job.live(), (reference.sum, in_flight));
            prop_assert_eq!(with_failed.snapshot().sum(), reference.sum_with_failed);
        }
    }
}

#[test]
fn a_caller_learns_how_its_stage_ended() {
    let job = Job::new(StageKind::Result, 3);
    job.driver.end_task(&job.success(1, 5)).unwrap();
    job.driver.end_stage(&job.stage);
    assert_eq!(job.stage.wait(), Err(Error::Unfinished(2)));
    assert_eq!(job.live(), (5, 0), "nothing is subtracted");
    assert_eq!(job.driver.start_stage(StageKind::Result, 0).wait(), Ok(()));
}

#[test]
fn a_task_needs_a_partition_of_this_drivers_stage() {
    let job = Job::new(StageKind::Result, 2);
    let error = job.driver.start_task(&job.stage, 2).unwrap_err();
    assert_eq!(error.to_string(), "there is no partition 2 in a stage of 2");
    let other = Job::new(StageKind::Result, 2);
    assert_ne!(other.stage.id(), job.stage.id());
    assert_eq!(
        other.driver.start_task(&job.stage, 0),
        Err(Error::StageGone)
    );
    other.driver.end_task(&job.success(0, 5)).unwrap();
    assert_eq!(other.live(), (0, 0));
}

#[test]
fn an_update_for_a_dropped_accumulator_is_skipped() {
    let job = Job::new(StageKind::Result, 1);
    let dropped = job.driver.register::<Picky<1, 0>>(Options::default());
    let task = job.adding(0, 5);
    task.register_buffered(&dropped.zero_copy()).unwrap().add(1);
    drop(dropped);
    assert_eq!(job.driver.end_task(&task.finish(Success).unwrap()), Ok(()));
    assert_eq!(job.live(), (5, 0));
}

#[test]
fn a_failed_merge_spares_the_others_and_reaches_the_caller() {
    let job = Job::new(StageKind::Result, 1);
    let refusing = job
        .driver
        .register::<Picky<1, 0>>(Options::named("refusing"));
    let panicking = job.driver.register::<Picky<0, 1>>(Options::default());
    let task = job.start(0);
    task.register_buffered(&refusing.zero_copy())
        .unwrap()
        .add(1);
    task.register_buffered(&panicking.zero_copy())
        .unwrap()
        .add(1);
    task.register(&job.sum.zero_copy()).unwrap().add(5);
    let id = task.id();

    let error = job
        .driver
        .end_task(&task.finish(Success).unwrap())
        .unwrap_err();
    let (first, second) = (refusing.id(), panicking.id());
    assert_eq!(
        error.to_string(),
        format!(
            "a merge into {first} (refusing) from {id} failed: refused; a merge into {second} from {id} failed: fatal 1"
        )
    );
    assert_eq!(job.stage.wait(), Err(error));
    assert_eq!(job.live(), (5, 0));
    assert!(matches!(refusing.add(1), Err(Error::Merge(failures)) if failures[0].task.is_none()));
}

#[test]
fn a_listener_hears_each_named_update_with_its_running_value() {
    let job = Job::new(StageKind::ShuffleMap, 2);
    let unnamed = job.driver.register::<Long>(Options::default());
    assert_eq!((job.sum.name(), unnamed.name()), (Some("sum"), None));
    let (bus, events) = mpsc::channel();
    job.driver
        .on_task_end(move |event| bus.send(event.clone()).unwrap());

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
fn nothing_is_kept_for_ended_tasks_ended_jobs_or_dropped_accumulators() {
    let driver = Driver::new();
    let kept = driver.register::<Long>(Options::default());
    let run_jobs = |jobs| {
        for _ in 0..jobs {
            let stage = driver.start_stage(StageKind::Result, 1);
            let job = Job {
                driver: driver.clone(),
                stage,
                sum: driver.register(Options::default()),
            };
            let [straggler, winner] = [job.adding(0, 1), job.adding(0, 1)];
            for task in [&straggler, &winner] {
                task.register(&kept.zero_copy()).unwrap().add(1);
                driver.heartbeat(&task.heartbeat().unwrap()).unwrap();
            }
            driver.end_task(&winner.finish(Success).unwrap()).unwrap();
        }
    };
    run_jobs(1);
    assert_eq!(
        allocation_counter::measure(|| run_jobs(500)).bytes_current,
        0
    );
    assert_eq!(kept.snapshot().count(), 501);
}

#[test]
fn the_drivers_own_flag_decides_whether_failed_values_count() {
    let job = Job::new(StageKind::Result, 1);
    let mut zero = serde_json::to_value(job.sum.zero_copy()).unwrap();
    zero["count_failed_values"] = true.into();
    let task = job.start(0);
    task.register::<Long>(&serde_json::from_value(zero).unwrap())
        .unwrap()
        .add(5);
    job.driver
        .end_task(&task.finish(Exception).unwrap())
        .unwrap();
    assert_eq!(job.live(), (0, 0));
}
