//! Races on the executor: the task thread against the heartbeat thread.

use super::{Job, NO_ERROR, TaskContext, Twin, total, update};
use crate::check::Program;
use crate::check::subject::Subject;
use crate::model::rt::marks::end_prologue;
use crate::model::thread;
use crate::protocol::{EndReason, Options, StageKind};
use crate::suite::variants::{SumAndCount, summing};
use crate::value::{Long, Value};
use crate::variant::SingleWriter;

/// The writer is a task's copy. A read is a heartbeat, as the driver then shows it.
pub(super) fn heartbeat() -> Subject {
    let create = || {
        let job = Job::new(StageKind::Result, 1);
        let task = TaskContext::from(job.start(0));
        (
            task.register(&job.total.zero_copy()).expect(NO_ERROR),
            (job, task),
        )
    };
    summing(
        create,
        SingleWriter::add,
        SingleWriter::merge,
        |(job, task)| {
            send_heartbeat(job, task);
            job.total.live().in_flight
        },
    )
}

fn send_heartbeat(job: &Job, task: &TaskContext) {
    job.driver
        .heartbeat(&task.heartbeat().expect(NO_ERROR))
        .expect(NO_ERROR);
}

/// Broken twin: the task adds to the second accumulator first.
pub(super) fn register(_: usize, twin: Twin) -> Program<Vec<SumAndCount>> {
    Program::new(move || {
        let job = Job::new(StageKind::Result, 1);
        let both = [job.total.clone(), job.driver.register(Options::default())];
        let task = TaskContext::from(job.start(0));
        end_prologue();

        let (beating, context) = (job.clone(), task.clone());
        let heartbeat = thread::named("heartbeat", move || send_heartbeat(&beating, &context));
        let mut copies = Vec::new();
        for accumulator in &both {
            copies.push(task.register(&accumulator.zero_copy()).expect(NO_ERROR));
            if twin == Twin::Shipped {
                copies.last_mut().expect(NO_ERROR).add(1);
            }
        }
        if twin == Twin::Broken {
            copies.iter_mut().rev().for_each(|copy| copy.add(1));
        }
        heartbeat.join().expect(NO_ERROR);
        both.iter()
            .map(|one| SumAndCount(one.live().in_flight))
            .collect()
    })
    .invariant(
        "a heartbeat has all that was added before its last registration",
        |seen: &Vec<_>| {
            [[0, 0], [1, 0], [1, 1]]
                .iter()
                .any(|adds| *seen == adds.map(total))
        },
    )
    .reaches("the heartbeat falls between the two", |seen| {
        *seen == [total(1), total(0)]
    })
}

/// Broken twin: the reader takes the progress and the merged value in two steps.
pub(super) fn task_end(_: usize, twin: Twin) -> Program<Vec<SumAndCount>> {
    let everything = move |job: &Job| {
        let mut live = job.total.live();
        if twin == Twin::Broken {
            live.committed = job.total.snapshot();
        }
        live.committed.merge(&live.in_flight);
        [live.committed, live.in_flight].map(SumAndCount)
    };
    Program::new(move || {
        let job = Job::new(StageKind::ShuffleMap, 1);
        let task = TaskContext::from(job.start(0));
        task.register(&job.total.zero_copy())
            .expect(NO_ERROR)
            .merge(&update(0));
        end_prologue();

        let (beating, context, reading) = (job.clone(), task.clone(), job.clone());
        let heartbeat = thread::named("heartbeat", move || send_heartbeat(&beating, &context));
        let reader = thread::named("reader", move || everything(&reading));
        job.end(&task.finish(EndReason::Success).expect(NO_ERROR));
        heartbeat.join().expect(NO_ERROR);
        [reader.join().expect(NO_ERROR), everything(&job)].concat()
    })
    .invariant("the add is never counted twice", |seen| seen[0] <= total(1))
    .invariant("the final value wins", |seen| {
        seen[2..] == [total(1), SumAndCount(Long::default())]
    })
    .reaches("the reader sees the add in flight", |seen| {
        seen[1] == total(1)
    })
}
