//! The executor's side of a job: task threads and the heartbeat thread.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, select, tick};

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
    tasks: &Receiver<Task>,
    events: &Sender<Event<T>>,
) {
    for task in tasks {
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
    watches: &Receiver<Watch>,
    events: &Sender<Event<T>>,
) {
    let (ticks, mut running) = (tick(interval), BTreeMap::new());
    loop {
        select! {
            recv(watches) -> watch => match watch {
                Ok(Watch::Start(context)) => drop(running.insert(context.id(), context)),
                Ok(Watch::Stop(task)) => drop(running.remove(&task)),
                Err(_) => return,
            },
            recv(ticks) -> _ => {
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
