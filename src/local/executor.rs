//! The executor's side of a job: task threads and the heartbeat thread.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, RecvTimeoutError, SyncSender};
use std::time::{Duration, Instant};

use super::{Task, TaskError};
use crate::protocol::{EndReason, Heartbeat, TaskContext, TaskId, TaskResult, panic_message};
use crate::sync::Std;

/// What the event loop hears.
pub(super) enum Event<T> {
    Heartbeats(Vec<Heartbeat>),
    Ended {
        result: TaskResult,
        attempt: u32,
        output: Result<T, TaskError>,
    },
}

/// What the heartbeat thread hears.
pub(super) enum Watch {
    Start(TaskContext<Std>),
    Stop(TaskId),
}

pub(super) fn run_tasks<T>(
    compute: &impl Fn(&Task) -> Result<T, TaskError>,
    tasks: &Mutex<Receiver<Task>>,
    events: &SyncSender<Event<T>>,
) {
    // A function, so that the lock is released before the task runs.
    let next = || tasks.lock().ok()?.recv().ok();
    while let Some(task) = next() {
        let mut output = caught(|| compute(&task));
        // A task that was asked to stop may return `Ok` with half its work done.
        let reason = match &output {
            _ if task.is_cancelled() => EndReason::Killed,
            Ok(_) => EndReason::Success,
            Err(_) => EndReason::Exception,
        };
        let (id, attempt) = (task.context.id(), task.attempt);
        let result = caught(|| Ok(task.context.finish(reason)?)).unwrap_or_else(|error| {
            output = Err(error);
            TaskResult::without_updates(id, EndReason::ResultLost)
        });
        let ended = Event::Ended {
            result,
            attempt,
            output,
        };
        if events.send(ended).is_err() {
            return;
        }
    }
}

pub(super) fn send_heartbeats<T>(
    interval: Duration,
    watches: Receiver<Watch>,
    events: &SyncSender<Event<T>>,
) {
    let (mut last_beat, mut running) = (Instant::now(), BTreeMap::new());
    loop {
        match watches.recv_timeout(interval.saturating_sub(last_beat.elapsed())) {
            Ok(Watch::Start(context)) => drop(running.insert(context.id(), context)),
            Ok(Watch::Stop(task)) => drop(running.remove(&task)),
            Err(RecvTimeoutError::Disconnected) => return,
            Err(RecvTimeoutError::Timeout) => {
                last_beat = Instant::now();
                // A value that cannot be sent now fails its task at the end, which reports it.
                let beat = |context: &TaskContext<Std>| caught(|| Ok(context.heartbeat()?)).ok();
                let heartbeats = running.values().filter_map(beat).collect();
                if events.send(Event::Heartbeats(heartbeats)).is_err() {
                    return;
                }
            }
        }
    }
}

fn caught<T>(work: impl FnOnce() -> Result<T, TaskError>) -> Result<T, TaskError> {
    // Unwind safety: the attempt is thrown away, and its retry starts from new copies.
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|panic| Err(format!("panic: {}", panic_message(&*panic)).into()))
}
