//! The driver's side of a job: launches attempts, and passes on what becomes of them.

use std::collections::BTreeMap;
use std::ops::Range;

use crossbeam_channel::{Receiver, Sender};

use super::executor::{Event, Watch};
use super::{Cancellation, JobError, Runner, Task, TaskError};
use crate::protocol::{self, EndReason, Stage, StageKind, TaskContext, TaskResult};
use crate::sync::Std;

pub(super) struct EventLoop<'a, T> {
    runner: &'a Runner<'a>,
    stage: Stage<Std>,
    tasks: Sender<Task>,
    watches: Sender<Watch>,
    waiting: Range<u32>,
    running: usize,
    outputs: BTreeMap<u32, T>,
    failure: Option<JobError>,
    abort: Cancellation,
}

impl<'a, T> EventLoop<'a, T> {
    pub(super) fn new(
        runner: &'a Runner<'a>,
        partitions: u32,
        tasks: Sender<Task>,
        watches: Sender<Watch>,
    ) -> Self {
        Self {
            runner,
            stage: runner.driver.start_stage(StageKind::Result, partitions),
            tasks,
            watches,
            waiting: 0..partitions,
            running: 0,
            outputs: BTreeMap::new(),
            failure: None,
            abort: Cancellation::default(),
        }
    }

    pub(super) fn run(mut self, events: Receiver<Event<T>>) -> Result<Vec<T>, JobError> {
        loop {
            while self.running < self.runner.threads
                && let Some(partition) = self.waiting.next()
            {
                self.launch(partition, 0)?;
            }
            if self.running == 0 {
                break;
            }
            match events.recv().expect("executors outlive the event loop") {
                Event::Heartbeats(heartbeats) => {
                    for heartbeat in &heartbeats {
                        self.runner.driver.heartbeat(heartbeat)?;
                    }
                    (self.runner.on_heartbeat)();
                }
                Event::Ended {
                    result,
                    attempt,
                    output,
                } => self.end(&result, attempt + 1, output)?,
            }
        }
        if let Some(failure) = self.failure.take() {
            return Err(failure);
        }
        self.stage.wait()?;
        Ok(std::mem::take(&mut self.outputs).into_values().collect())
    }

    fn launch(&mut self, partition: u32, attempt: u32) -> Result<(), JobError> {
        if self.runner.cancellation.is_cancelled() {
            self.fail(JobError::Cancelled);
            return Ok(());
        }
        let context = TaskContext::from(self.runner.driver.start_task(&self.stage, partition)?);
        self.watch(Watch::Start(context.clone()));
        let task = Task {
            context,
            attempt,
            cancellations: [self.runner.cancellation.clone(), self.abort.clone()],
        };
        self.tasks
            .send(task)
            .expect("executors outlive the event loop");
        self.running += 1;
        Ok(())
    }

    fn end(
        &mut self,
        result: &TaskResult,
        attempts: u32,
        output: Result<T, TaskError>,
    ) -> Result<(), JobError> {
        self.running -= 1;
        self.watch(Watch::Stop(result.task()));
        match self.runner.driver.end_task(result) {
            // The job goes on, and `Stage::wait` reports every failed merge at its end.
            Ok(()) | Err(protocol::Error::Merge(_)) => {}
            Err(error) => return Err(error.into()),
        }
        let partition = result.task().partition();
        match output {
            _ if self.failure.is_some() => {}
            _ if result.reason() == EndReason::Killed => self.fail(JobError::Cancelled),
            Ok(output) => drop(self.outputs.insert(partition, output)),
            Err(_) if attempts < self.runner.max_attempts => self.launch(partition, attempts)?,
            Err(last) => self.fail(JobError::TaskFailed {
                partition,
                attempts,
                last,
            }),
        }
        Ok(())
    }

    /// Starts nothing more. The loop goes on until the running attempts have reported.
    fn fail(&mut self, failure: JobError) {
        self.failure.get_or_insert(failure);
        self.waiting = 0..0;
        self.abort.cancel();
    }

    fn watch(&self, watch: Watch) {
        self.watches
            .send(watch)
            .expect("the heartbeat thread outlives the event loop");
    }
}

/// However the loop ends, a listener's panic included, no task and no stage is left behind.
impl<T> Drop for EventLoop<'_, T> {
    fn drop(&mut self) {
        self.abort.cancel();
        self.runner.driver.end_stage(&self.stage);
    }
}
