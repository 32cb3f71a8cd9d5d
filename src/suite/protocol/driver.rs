//! Races on the driver: the event loop against listeners, callers and readers.

use super::{Job, NO_ERROR, Twin, total, update};
use crate::check::Program;
use crate::check::scenario::Mailbox;
use crate::check::subject::Subject;
use crate::model::rt::marks::end_prologue;
use crate::model::thread;
use crate::protocol::{StageKind, TaskResult};
use crate::suite::variants::{SumAndCount, summing};
use crate::value::Long;

/// A merge is a task's result arriving at the driver.
pub(super) fn driver_read() -> Subject {
    let create = || {
        let job = Job::new(StageKind::ShuffleMap, 1);
        (job.clone(), job)
    };
    summing(
        create,
        |job, input| job.total.add(input).expect(NO_ERROR),
        |job, update| job.end(&job.result(0, update)),
        |job| job.total.snapshot(),
    )
}

fn job_with_results(tasks: usize) -> (Job, Vec<TaskResult>) {
    let job = Job::new(StageKind::Result, tasks);
    let results = (0..tasks)
        .map(|task| job.result(task, &update(task)))
        .collect();
    end_prologue();
    (job, results)
}

/// Broken twin: the listener thread reads the accumulator, and not the event.
pub(super) fn listener(tasks: usize, twin: Twin) -> Program<Vec<SumAndCount>> {
    Program::new(move || {
        let (job, results) = job_with_results(tasks);
        let (bus, events) = Mailbox::pair("listener bus");
        job.driver.on_task_end(move |event| bus.send(event.clone()));

        let accumulator = job.total.clone();
        let listener = thread::named("listener", move || {
            let hear = |_| match (events.receive().value(&accumulator), twin) {
                (Some(&value), Twin::Shipped) => SumAndCount(value),
                _ => SumAndCount(accumulator.snapshot()),
            };
            (0..tasks).map(hear).collect()
        });
        results.iter().for_each(|result| job.end(result));
        listener.join().expect(NO_ERROR)
    })
    .invariant(
        "each event has the value just after its merge",
        move |heard: &Vec<_>| heard.iter().copied().eq((1..=tasks).map(total)),
    )
}

/// Broken twin: the caller does not wait.
pub(super) fn job_end(tasks: usize, twin: Twin) -> Program<Vec<SumAndCount>> {
    Program::new(move || {
        let (job, results) = job_with_results(tasks);
        let merging = job.clone();
        let event_loop = thread::named("event loop", move || {
            results.iter().for_each(|result| merging.end(result));
        });
        if twin == Twin::Shipped {
            job.stage.wait().expect(NO_ERROR);
        }
        let seen = job.snapshot();
        event_loop.join().expect(NO_ERROR);
        vec![seen]
    })
    .invariant("the caller sees every task", move |seen| {
        *seen == [total(tasks)]
    })
}

/// Broken twin: the reader takes the sum and the count from two snapshots.
pub(super) fn reset(_: usize, twin: Twin) -> Program<Vec<SumAndCount>> {
    const BEFORE: i64 = 8;
    let values = [
        Long::new(0, 0),
        Long::new(1, 1),
        Long::new(BEFORE, 1),
        Long::new(BEFORE + 1, 2),
    ];
    Program::new(move || {
        let (job, results) = job_with_results(1);
        job.total.add(BEFORE).expect(NO_ERROR);

        let (merging, reading) = (job.clone(), job.total.clone());
        let event_loop = thread::named("event loop", move || merging.end(&results[0]));
        let reader = thread::named("reader", move || match twin {
            Twin::Shipped => reading.snapshot(),
            Twin::Broken => Long::new(reading.snapshot().sum(), reading.snapshot().count()),
        });
        job.total.reset();
        event_loop.join().expect(NO_ERROR);
        vec![SumAndCount(reader.join().expect(NO_ERROR)), job.snapshot()]
    })
    .invariant("the reader sees a value that there was", move |seen| {
        values.contains(&seen[0].0)
    })
    .invariant("nothing from before the reset is left", |seen| {
        seen[1] <= total(1)
    })
    .reaches("the merge comes after the reset", |seen| {
        seen[1] == total(1)
    })
    .reaches("the merge comes before the reset", |seen| {
        seen[1] == total(0)
    })
}

/// Broken twin: the stage is a map stage, in which every success is merged.
pub(super) fn two_attempts(_: usize, twin: Twin) -> Program<Vec<SumAndCount>> {
    let kind = if twin == Twin::Shipped {
        StageKind::Result
    } else {
        StageKind::ShuffleMap
    };
    let alone = |attempt| SumAndCount(update(attempt));
    Program::new(move || {
        // The second partition keeps the job open, so that only the output's flag decides.
        let job = Job::new(kind, 2);
        let [first, second] = [0, 1].map(|attempt| job.result(0, &update(attempt)));
        end_prologue();

        let other = job.clone();
        let twin = thread::named("second attempt", move || other.end(&second));
        job.end(&first);
        twin.join().expect(NO_ERROR);
        vec![job.snapshot()]
    })
    .invariant("just one attempt is merged", move |seen| {
        seen[0] == alone(0) || seen[0] == alone(1)
    })
    .reaches("the first attempt wins", move |seen| seen[0] == alone(0))
    .reaches("the second attempt wins", move |seen| seen[0] == alone(1))
}
