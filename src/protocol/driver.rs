use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::registry::{Entry, Registry};
use super::stage::{Ending, Record};
use super::{
    Accumulator, AccumulatorId, EndReason, Error, Heartbeat, MergeFailure, Options, Stage,
    StageKind, Tally, TaskEnd, TaskId, TaskResult,
};
use crate::sync::primitives::Lock;
use crate::sync::{Backend, DefaultBackend};

/// Keeps the accumulators, and decides which updates are merged into them.
///
/// One event loop usually makes the calls, but any thread may. Clones are the same driver. It
/// keeps nothing for a task or a stage that has ended.
pub struct Driver<B: Backend = DefaultBackend> {
    state: Arc<B::Lock<State>>,
}

type Listener = Arc<dyn Fn(&TaskEnd) + Send + Sync>;

#[derive(Default)]
pub struct State {
    pub(super) registry: Registry,
    stages: BTreeMap<u64, Record>,
    listeners: Vec<Listener>,
}

/// Unique in the process, so that one driver's message can never be taken for another's.
fn next_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    // Relaxed: the ids only have to differ.
    NEXT.fetch_add(1, Relaxed)
}

impl Driver {
    /// A driver with no accumulators. For another backend, use [`Default`].
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }
}

impl<B: Backend> Driver<B> {
    /// A new accumulator, at zero.
    #[must_use = "the driver forgets an accumulator that is dropped"]
    pub fn register<T: Tally>(&self, options: Options) -> Accumulator<T, B> {
        let entry = Arc::new(Entry::new(AccumulatorId(next_id()), options));
        self.state
            .with(|state| state.registry.insert(Arc::clone(&entry)));
        Accumulator::new(entry, Arc::downgrade(&self.state))
    }

    /// Calls `listener` in every later [`end_task`](Self::end_task): after the merge, before the
    /// stage's caller wakes, and with no lock held.
    pub fn on_task_end(&self, listener: impl Fn(&TaskEnd) + Send + Sync + 'static) {
        self.state
            .with(|state| state.listeners.push(Arc::new(listener)));
    }

    /// Starts a stage of this many partitions. All of Spark's attempts at a stage are one here.
    ///
    /// A result stage ends by itself when every partition has succeeded. Any other stage lasts
    /// until [`end_stage`](Self::end_stage).
    #[must_use]
    pub fn start_stage(&self, kind: StageKind, partitions: u32) -> Stage<B> {
        let (id, ending) = (next_id(), Arc::new(Ending::<B>::new()));
        let announcer = Arc::clone(&ending);
        let record = Record::new(kind, partitions, move |outcome| announcer.announce(outcome));
        if record.is_finished_job() {
            record.wake_caller();
        } else {
            self.state.with(|state| state.stages.insert(id, record));
        }
        Stage { id, ending }
    }

    /// Names a new attempt at `partition`: a first try, a retry or a speculative twin.
    ///
    /// # Errors
    ///
    /// If the stage has ended or has no such partition.
    pub fn start_task(&self, stage: &Stage<B>, partition: u32) -> Result<TaskId, Error> {
        self.state.with(|state| {
            let record = state.stages.get_mut(&stage.id).ok_or(Error::StageGone)?;
            record.start_task(stage.id, partition)
        })
    }

    /// Shows a running task's progress in [`Accumulator::live`]. A heartbeat that is repeated,
    /// overtaken or later than its task's end is ignored.
    ///
    /// # Errors
    ///
    /// If an update does not fit its accumulator. Nothing has changed then.
    pub fn heartbeat(&self, heartbeat: &Heartbeat) -> Result<(), Error> {
        self.state.with(|state| state.show(heartbeat))
    }

    /// Merges what counts of `result`, tells the listeners, and wakes the caller of a finished job.
    ///
    /// Nothing is merged for a task that has already ended, so a result may be delivered twice.
    ///
    /// # Errors
    ///
    /// [`Error::Wire`] if an update does not fit its accumulator. Nothing has changed then.
    /// [`Error::Merge`] if a merge failed or panicked, which [`Stage::wait`] reports as well.
    ///
    /// # Panics
    ///
    /// If a listener does, once the other listeners have run and the caller has been woken.
    pub fn end_task(&self, result: &TaskResult) -> Result<(), Error> {
        let merged = self.state.with(|state| state.merge(result))?;
        let mut panic = None;
        for listener in &merged.listeners {
            // Unwind safety: the panic is resumed below.
            panic = panic.or(catch_unwind(AssertUnwindSafe(|| listener(&merged.event))).err());
        }
        if merged.holds_stage {
            self.change_stage(result.task.stage, |record, _| record.posting -= 1);
        }
        match panic {
            Some(panic) => resume_unwind(panic),
            None if merged.failures.is_empty() => Ok(()),
            None => Err(Error::Merge(merged.failures)),
        }
    }

    /// Ends a stage that is done, has failed or is cancelled. Nothing more is merged for it, and
    /// what was merged stays. It is harmless to end a stage twice.
    pub fn end_stage(&self, stage: &Stage<B>) {
        self.change_stage(stage.id, close);
    }

    /// Applies `change`, and wakes the caller if that was the last thing that the stage awaited.
    fn change_stage(&self, id: u64, change: impl FnOnce(&mut Record, &Registry)) {
        let over = self.state.with(|state| {
            let record = state.stages.get_mut(&id)?;
            change(record, &state.registry);
            record.is_over().then(|| state.stages.remove(&id))?
        });
        if let Some(record) = over {
            record.wake_caller();
        }
    }
}

/// A task end that is merged and not yet posted.
struct Merged {
    event: TaskEnd,
    listeners: Vec<Listener>,
    failures: Vec<MergeFailure>,
    /// Whether it is counted in its stage's `posting`.
    holds_stage: bool,
}

impl State {
    fn show(&mut self, heartbeat: &Heartbeat) -> Result<(), Error> {
        let task = heartbeat.task;
        let updates = self.registry.decode(&heartbeat.updates)?;
        let record = self.stages.get_mut(&task.stage);
        let progress = record.and_then(|record| record.running.get_mut(&task));
        let Some(progress) = progress.filter(|last| last.sequence < heartbeat.sequence) else {
            return Ok(());
        };
        progress.sequence = heartbeat.sequence;
        let shown: Vec<_> = updates.iter().map(|update| update.id()).collect();
        // A copy that was reset is zero, and so is no longer in the heartbeat.
        progress.shown.retain(|id| !shown.contains(id));
        self.registry.forget_progress(task, &progress.shown);
        progress.shown = shown;
        updates.into_iter().for_each(|update| update.show(task));
        Ok(())
    }

    fn merge(&mut self, result: &TaskResult) -> Result<Merged, Error> {
        let (task, reason) = (result.task, result.reason);
        let mut updates = self.registry.decode(&result.updates)?;
        let mut merged = Merged {
            event: TaskEnd {
                task,
                reason,
                changes: Vec::new(),
            },
            listeners: self.listeners.clone(),
            failures: Vec::new(),
            holds_stage: false,
        };
        let Some(record) = self.stages.get_mut(&task.stage) else {
            return Ok(merged);
        };
        let Some(mut progress) = record.running.remove(&task) else {
            return Ok(merged);
        };

        let is_repeat = reason == EndReason::Success && !record.succeed(task.partition);
        updates.retain(|update| !is_repeat && reason.counts(update.counts_failed_values()));
        for update in updates {
            progress.shown.retain(|id| *id != update.id());
            match update.merge(task, !merged.listeners.is_empty()) {
                Ok(change) => merged.event.changes.extend(change),
                Err(failure) => merged.failures.push(failure),
            }
        }
        self.registry.forget_progress(task, &progress.shown);

        record.failures.extend_from_slice(&merged.failures);
        record.posting += 1;
        merged.holds_stage = true;
        if record.is_finished_job() {
            close(record, &self.registry);
        }
        Ok(merged)
    }
}

fn close(record: &mut Record, registry: &Registry) {
    for (task, progress) in record.close() {
        registry.forget_progress(task, &progress.shown);
    }
}

impl<B: Backend> Default for Driver<B> {
    fn default() -> Self {
        Self {
            state: Arc::new(Lock::named(format_args!("driver"), State::default())),
        }
    }
}

impl<B: Backend> Clone for Driver<B> {
    fn clone(&self) -> Self {
        Self {
            state: Arc::clone(&self.state),
        }
    }
}

super::opaque_debug!(Driver<B: Backend>);
