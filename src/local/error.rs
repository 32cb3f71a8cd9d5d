use crate::protocol;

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
}
