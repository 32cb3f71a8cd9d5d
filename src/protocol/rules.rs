//! Which of a task's updates the driver merges.

use serde::{Deserialize, Serialize};

/// What a stage's tasks produce.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum StageKind {
    /// A job's last stage. Each output is merged once, and the stage ends with its last output.
    Result,
    /// A stage that writes shuffle data. Every success is merged, until the stage is ended.
    ShuffleMap,
}

/// How a task attempt ended.
// The wire format holds a variant's position, so a new variant goes last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum EndReason {
    /// It succeeded.
    Success,
    /// It failed. Only accumulators that count failed values are merged.
    Exception,
    /// It was killed, and its executor said so. Merged as an exception is.
    Killed,
    /// It succeeded after a speculative twin had. Nothing is merged.
    SpeculativeLoser,
    /// It could not fetch shuffle data. Nothing is merged.
    FetchFailed,
    /// It was not allowed to commit its output. Nothing is merged.
    CommitDenied,
    /// Its result never reached the driver. Nothing is merged.
    ResultLost,
    /// Its executor died. Nothing is merged.
    ExecutorLost,
    /// A second end for a map task whose output was lost. The earlier merge stays.
    Resubmitted,
}

impl EndReason {
    /// Whether an update counts, as far as the end reason decides it.
    pub(super) fn counts(self, count_failed_values: bool) -> bool {
        match self {
            Self::Success => true,
            Self::Exception | Self::Killed => count_failed_values,
            Self::SpeculativeLoser
            | Self::FetchFailed
            | Self::CommitDenied
            | Self::ResultLost
            | Self::ExecutorLost
            | Self::Resubmitted => false,
        }
    }
}
