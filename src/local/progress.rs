/// How far a job has come, as [`Runner::on_progress`](super::Runner::on_progress) shows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// How many partitions the job has.
    pub partitions: u32,
    /// Those that have succeeded and are merged.
    pub succeeded: u32,
    /// Those with an attempt running.
    pub running: u32,
    /// Those that have failed, and wait for their next attempt.
    pub awaiting_retry: u32,
    /// How many attempts have failed, over all partitions.
    pub failed_attempts: u64,
}
