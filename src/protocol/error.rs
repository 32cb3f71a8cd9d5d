use std::fmt;

use super::{AccumulatorId, TaskId, WireError};

/// What the protocol can refuse or report.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A task registered one accumulator twice.
    #[error("{0} is already registered with this task")]
    AlreadyRegistered(AccumulatorId),
    /// A task registered an accumulator, or ended again, after it had ended.
    #[error("{0} has already ended")]
    TaskEnded(TaskId),
    /// A task was started in a stage that has ended, or that another driver started.
    #[error("the stage has ended, or belongs to another driver")]
    StageGone,
    /// A task was started for a partition that its stage does not have.
    #[error("there is no partition {partition} in a stage of {partitions}")]
    #[non_exhaustive]
    NoSuchPartition {
        /// The partition that was asked for.
        partition: u32,
        /// How many the stage has.
        partitions: u32,
    },
    /// A stage was ended before all its partitions had succeeded.
    #[error("the stage ended with {0} partitions unfinished")]
    Unfinished(u32),
    /// An update could not be encoded or decoded. Nothing has changed.
    #[error(transparent)]
    Wire(#[from] WireError),
    /// These merges failed or panicked. All others went through, and the task has ended.
    #[error("{}", .0.iter().map(ToString::to_string).collect::<Vec<_>>().join("; "))]
    Merge(Vec<MergeFailure>),
}

/// One merge that failed or panicked. The accumulator keeps whatever the merge had done by then.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct MergeFailure {
    /// The accumulator whose value is now in doubt.
    pub accumulator: AccumulatorId,
    /// Its name, if it has one.
    pub name: Option<String>,
    /// The task whose update it was, or `None` for an add on the driver.
    pub task: Option<TaskId>,
    /// The error's or the panic's text.
    pub cause: String,
}

impl fmt::Display for MergeFailure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "a merge into {}", self.accumulator)?;
        if let Some(name) = &self.name {
            write!(f, " ({name})")?;
        }
        if let Some(task) = self.task {
            write!(f, " from {task}")?;
        }
        write!(f, " failed: {}", self.cause)
    }
}
