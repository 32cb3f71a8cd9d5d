//! The driver's accumulators, by id and whatever their types.

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use super::event::Change;
use super::message::Update;
use super::{AccumulatorId, MergeFailure, Options, Tally, TaskId, WireError, panic_message};
use crate::sync::Backend;
use crate::sync::primitives::Lock;

pub(super) struct Entry<T: Tally, B: Backend> {
    pub(super) id: AccumulatorId,
    pub(super) options: Options,
    pub(super) values: B::Lock<Values<T>>,
}

/// Under one lock, so that a task's adds leave `in_flight` as they enter `committed`.
pub struct Values<T: Tally> {
    pub(super) committed: T,
    pub(super) in_flight: BTreeMap<TaskId, T::Update>,
}

impl<T: Tally, B: Backend> Entry<T, B> {
    pub(super) fn new(id: AccumulatorId, options: Options) -> Self {
        let values = Values {
            committed: T::default(),
            in_flight: BTreeMap::new(),
        };
        Self {
            id,
            options,
            values: Lock::named(format_args!("accumulator"), values),
        }
    }

    pub(super) fn absorb(
        &self,
        values: &mut Values<T>,
        update: &T::Update,
        task: Option<TaskId>,
    ) -> Result<(), MergeFailure> {
        // Unwind safety: a half-done merge stays, and the failure tells the caller so.
        let cause = match catch_unwind(AssertUnwindSafe(|| values.committed.absorb(update))) {
            Ok(Ok(())) => return Ok(()),
            Ok(Err(error)) => error.to_string(),
            Err(panic) => panic_message(&*panic),
        };
        Err(MergeFailure {
            accumulator: self.id,
            name: self.options.name.clone(),
            task,
            cause,
        })
    }
}

/// An [`Entry`] of any type.
trait AnyEntry: Send + Sync {
    fn decode(self: Arc<Self>, update: &Update) -> Result<Box<dyn Decoded>, WireError>;
    fn forget_progress(&self, task: TaskId);
}

/// An update that is known to fit its accumulator, and that has changed nothing yet.
pub(super) trait Decoded {
    fn id(&self) -> AccumulatorId;
    fn counts_failed_values(&self) -> bool;
    /// Replaces the task's progress.
    fn show(self: Box<Self>, task: TaskId);
    /// Merges in place of the task's progress. Only for a listener is the running value copied.
    fn merge(self: Box<Self>, task: TaskId, listened: bool)
    -> Result<Option<Change>, MergeFailure>;
}

impl<T: Tally, B: Backend> AnyEntry for Entry<T, B> {
    fn decode(self: Arc<Self>, update: &Update) -> Result<Box<dyn Decoded>, WireError> {
        let value: T::Update = update.value()?;
        Ok(Box::new((self, value)))
    }

    fn forget_progress(&self, task: TaskId) {
        self.values.with(|values| values.in_flight.remove(&task));
    }
}

impl<T: Tally, B: Backend> Decoded for (Arc<Entry<T, B>>, T::Update) {
    fn id(&self) -> AccumulatorId {
        self.0.id
    }

    fn counts_failed_values(&self) -> bool {
        self.0.options.count_failed_values
    }

    fn show(self: Box<Self>, task: TaskId) {
        let (entry, update) = *self;
        entry
            .values
            .with(|values| values.in_flight.insert(task, update));
    }

    fn merge(
        self: Box<Self>,
        task: TaskId,
        listened: bool,
    ) -> Result<Option<Change>, MergeFailure> {
        let (entry, update) = *self;
        entry.values.with(|values| {
            values.in_flight.remove(&task);
            entry.absorb(values, &update, Some(task))?;
            let name = entry.options.name.as_ref().filter(|_| listened);
            Ok(name.map(|name| Change {
                id: entry.id,
                name: name.clone(),
                update: Arc::new(update),
                value: Arc::new(values.committed.clone()),
            }))
        })
    }
}

#[derive(Default)]
pub(super) struct Registry(BTreeMap<AccumulatorId, Arc<dyn AnyEntry>>);

impl Registry {
    pub(super) fn insert<T: Tally, B: Backend>(&mut self, entry: Arc<Entry<T, B>>) {
        self.0.insert(entry.id, entry);
    }

    pub(super) fn remove(&mut self, id: AccumulatorId) {
        self.0.remove(&id);
    }

    /// Decodes all of `updates` or none. Those of dropped accumulators are skipped.
    pub(super) fn decode(&self, updates: &[Update]) -> Result<Vec<Box<dyn Decoded>>, WireError> {
        updates
            .iter()
            .filter_map(|update| Some(Arc::clone(self.0.get(&update.id)?).decode(update)))
            .collect()
    }

    pub(super) fn forget_progress(&self, task: TaskId, shown: &[AccumulatorId]) {
        for entry in shown.iter().filter_map(|id| self.0.get(id)) {
            entry.forget_progress(task);
        }
    }
}
