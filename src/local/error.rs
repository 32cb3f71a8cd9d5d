use crate::protocol::{self, MergeFailure};

/// Why one attempt failed.
pub type TaskError = Box<dyn std::error::Error + Send + Sync>;

/// Why a job failed. What its finished tasks added stays merged, as in Spark.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum JobError {
    /// A partition failed on every attempt.
    #[error("partition {partition} failed {attempts} times, the last with: {last}")]
    #[non_exhaustive]
    TaskFailed {
        /// The partition.
        partition: u32,
        /// How often it was tried.
        attempts: u32,
        /// The last attempt's error, or the text of its panic.
        #[source]
        last: TaskError,
    },
    /// The job was cancelled.
    #[error("the job was cancelled")]
    Cancelled,
    /// The protocol reported an error, such as a failed merge.
    #[error(transparent)]
    Protocol(#[from] protocol::Error),
    /// Merges failed, and the job then stopped for another reason. Their accumulators may lack
    /// what finished tasks added.
    #[error("{cause}; before that, {}", MergeFailure::list(failures))]
    #[non_exhaustive]
    StoppedAfterFailedMerge {
        /// Why the job stopped.
        #[source]
        cause: Box<JobError>,
        /// The merges that failed.
        failures: Vec<MergeFailure>,
    },
}

impl JobError {
    /// The merges that failed, however the job ended.
    #[must_use]
    pub fn merge_failures(&self) -> &[MergeFailure] {
        match self {
            Self::Protocol(protocol::Error::Merge(failures))
            | Self::StoppedAfterFailedMerge { failures, .. } => failures,
            _ => &[],
        }
    }
}
