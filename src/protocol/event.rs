//! What a listener hears.

use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

use super::{Accumulator, AccumulatorId, EndReason, Tally, TaskId};
use crate::sync::Backend;

/// A task has ended, and its updates have been merged.
///
/// For each named accumulator that the task changed, it holds the update and the value just after.
#[derive(Clone, Debug)]
pub struct TaskEnd {
    pub(super) task: TaskId,
    pub(super) reason: EndReason,
    pub(super) changes: Vec<Change>,
}

#[derive(Clone, Debug)]
pub(super) struct Change {
    pub(super) id: AccumulatorId,
    pub(super) name: String,
    pub(super) update: Arc<dyn AnyValue>,
    pub(super) value: Arc<dyn AnyValue>,
}

pub(super) trait AnyValue: Any + Debug + Send + Sync {}

impl<T: Any + Debug + Send + Sync> AnyValue for T {}

impl TaskEnd {
    /// The task that ended.
    #[must_use]
    pub fn task(&self) -> TaskId {
        self.task
    }

    /// How it ended.
    #[must_use]
    pub fn reason(&self) -> EndReason {
        self.reason
    }

    /// What the task added to a named accumulator, if that was merged.
    #[must_use]
    pub fn update<T: Tally, B: Backend>(&self, of: &Accumulator<T, B>) -> Option<&T::Update> {
        (&*self.change(of.id())?.update as &dyn Any).downcast_ref()
    }

    /// A named accumulator's value just after this task's update, if that was merged.
    #[must_use]
    pub fn value<T: Tally, B: Backend>(&self, of: &Accumulator<T, B>) -> Option<&T> {
        (&*self.change(of.id())?.value as &dyn Any).downcast_ref()
    }

    /// Each name with its update and its value, for a log that does not know their types.
    pub fn changes(&self) -> impl Iterator<Item = (&str, &dyn Debug, &dyn Debug)> {
        self.changes.iter().map(|change| {
            let (update, value): (&dyn Debug, &dyn Debug) = (&change.update, &change.value);
            (change.name.as_str(), update, value)
        })
    }

    fn change(&self, id: AccumulatorId) -> Option<&Change> {
        self.changes.iter().find(|change| change.id == id)
    }
}
