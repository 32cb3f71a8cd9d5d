use std::sync::Arc;

use super::message::Update;
use super::{
    AccumulatorId, Buffered, EndReason, Error, Heartbeat, Portable, TaskId, TaskResult, WireError,
    ZeroCopy,
};
use crate::sync::primitives::Lock;
use crate::sync::{Backend, DefaultBackend};
use crate::value::Fixed;
use crate::variant::SingleWriter;

/// One task attempt's accumulators, on its executor.
///
/// The task thread registers copies and adds to them. A clone lets the heartbeat thread read them.
pub struct TaskContext<B: Backend = DefaultBackend> {
    id: TaskId,
    state: Arc<B::Lock<State>>,
}

#[derive(Default)]
pub struct State {
    copies: Vec<Registered>,
    heartbeats: u64,
    ended: bool,
}

struct Registered {
    id: AccumulatorId,
    count_failed_values: bool,
    /// The copy's cumulative value, unless that is zero.
    update: Box<dyn FnMut() -> Result<Option<Update>, WireError> + Send>,
}

impl State {
    fn updates(&mut self, reason: EndReason) -> Result<Vec<Update>, WireError> {
        self.copies
            .iter_mut()
            .filter(|copy| reason.counts(copy.count_failed_values))
            .filter_map(|copy| (copy.update)().transpose())
            .collect()
    }
}

impl TaskContext {
    /// The context of the attempt that [`Driver::start_task`](super::Driver::start_task) named.
    /// For another backend, use [`From`].
    #[must_use]
    pub fn new(id: TaskId) -> Self {
        id.into()
    }
}

impl<B: Backend> From<TaskId> for TaskContext<B> {
    fn from(id: TaskId) -> Self {
        let state = Arc::new(Lock::named(format_args!("task context"), State::default()));
        Self { id, state }
    }
}

impl<B: Backend> TaskContext<B> {
    /// The attempt's id.
    #[must_use]
    pub fn id(&self) -> TaskId {
        self.id
    }

    /// This task's copy of a fixed-size value. An add to it involves no lock and no look-up.
    ///
    /// # Errors
    ///
    /// If this task already has a copy of the accumulator, or has ended.
    pub fn register<V: Portable + Fixed>(
        &self,
        zero: &ZeroCopy<V>,
    ) -> Result<SingleWriter<V, B>, Error> {
        let (writer, id) = (SingleWriter::default(), zero.id);
        let reader = writer.reader();
        self.insert(zero, move || non_zero(id, &reader.snapshot()))?;
        Ok(writer)
    }

    /// This task's copy of any value: a collection, or the partitions for a ledger.
    ///
    /// # Errors
    ///
    /// If this task already has a copy of the accumulator, or has ended.
    pub fn register_buffered<V: Portable>(
        &self,
        zero: &ZeroCopy<V>,
    ) -> Result<Buffered<V, B>, Error> {
        let (writer, id) = (Buffered::<V, B>::new(), zero.id);
        let (buffer, mut drained) = (writer.clone(), Some(V::default()));
        self.insert(zero, move || {
            // Taken out meanwhile: after a merge that panics, a short value must not be sent.
            let lost = || WireError::Malformed(format!("a merge panicked and lost adds to {id}"));
            let mut value = drained.take().ok_or_else(lost)?;
            value.merge(&buffer.drain());
            non_zero(id, drained.insert(value))
        })?;
        Ok(writer)
    }

    /// The current value of every copy. It is harmless to send after the task has ended.
    ///
    /// # Errors
    ///
    /// If serde refuses a value, or a buffered value's merge has panicked.
    pub fn heartbeat(&self) -> Result<Heartbeat, Error> {
        // Numbered and read under one lock, so that a higher number never has older values.
        self.state.with(|state| {
            state.heartbeats += 1;
            Ok(Heartbeat {
                task: self.id,
                sequence: state.heartbeats,
                updates: state.updates(EndReason::Success)?,
            })
        })
    }

    /// Ends the task, and gathers the values that count for `reason`. Later adds are not sent.
    ///
    /// # Errors
    ///
    /// If the task has already ended, or as [`heartbeat`](Self::heartbeat).
    pub fn finish(self, reason: EndReason) -> Result<TaskResult, Error> {
        self.state.with(|state| {
            if state.ended {
                return Err(Error::TaskEnded(self.id));
            }
            let updates = state.updates(reason)?;
            state.ended = true;
            Ok(TaskResult {
                task: self.id,
                reason,
                updates,
            })
        })
    }

    fn insert<V>(
        &self,
        zero: &ZeroCopy<V>,
        update: impl FnMut() -> Result<Option<Update>, WireError> + Send + 'static,
    ) -> Result<(), Error> {
        self.state.with(|state| {
            if state.ended {
                return Err(Error::TaskEnded(self.id));
            }
            if state.copies.iter().any(|copy| copy.id == zero.id) {
                return Err(Error::AlreadyRegistered(zero.id));
            }
            state.copies.push(Registered {
                id: zero.id,
                count_failed_values: zero.count_failed_values,
                update: Box::new(update),
            });
            Ok(())
        })
    }
}

fn non_zero<V: Portable>(id: AccumulatorId, value: &V) -> Result<Option<Update>, WireError> {
    (!value.is_zero())
        .then(|| Update::new(id, value))
        .transpose()
}

impl<B: Backend> Clone for TaskContext<B> {
    fn clone(&self) -> Self {
        Self {
            id: self.id,
            state: Arc::clone(&self.state),
        }
    }
}

super::opaque_debug!(TaskContext<B: Backend>, id);
