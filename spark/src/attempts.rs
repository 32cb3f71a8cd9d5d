//! Works out which commits belong to one attempt at a stage.
//!
//! When Spark runs a stage again, the stage keeps its id, and PySpark does not tell a task which
//! attempt it belongs to. It does tell a task its own id, and ids rise as tasks start. So:
//!
//! - An attempt's tasks all come after those of the attempt before it.
//! - A *run* of consecutive ids lies within one attempt. Between two attempts there is a gap: the
//!   task that found the shuffle files lost, or those that wrote them again.
//! - A gap alone means nothing, since a retry or another job leaves one too. But a run that repeats
//!   a partition of the present attempt begins a new one.
//!
//! This may put the first tasks of an attempt into the one before, until one of its partitions is a
//! repeat. From then on they are called stale if the data has changed, which errs on the safe side.
//! No grouping alters the total, since each partition has the value of its greatest task id.

use std::collections::HashSet;

use accumulus::value::{Computation, Latest, PartitionId, Value};

use crate::measures::Measures;

/// One task's value for one partition.
#[derive(Clone)]
pub(crate) struct Commit {
    pub(crate) stage: u64,
    pub(crate) task: u64,
    pub(crate) partition: PartitionId,
    pub(crate) measures: Measures,
}

impl Commit {
    /// An attempt is numbered by its first task.
    fn in_attempt(self, first_task: u64) -> <Latest<Measures> as Value>::Input {
        let computation = Computation::new(self.stage, first_task);
        (self.partition, computation, self.measures)
    }
}

/// Every commit so far.
#[derive(Default)]
pub(crate) struct Attempts {
    earlier_stages: Latest<Measures>,
    /// Kept as they came, because one that is still to come may close a gap.
    newest_stage: Vec<Commit>,
}

impl Attempts {
    pub(crate) fn record(&mut self, commit: Commit) {
        match self.newest_stage.first().map(|newest| newest.stage) {
            Some(newest) if commit.stage < newest => {
                // Its neighbours are forgotten, so it is an attempt of its own.
                let task = commit.task;
                self.earlier_stages.add(commit.in_attempt(task));
            }
            Some(newest) if commit.stage > newest => {
                let commits = std::mem::replace(&mut self.newest_stage, vec![commit]);
                add_stage(&mut self.earlier_stages, commits);
            }
            _ => self.newest_stage.push(commit),
        }
    }

    pub(crate) fn latest(&self) -> Latest<Measures> {
        let mut latest = self.earlier_stages.clone();
        add_stage(&mut latest, self.newest_stage.clone());
        latest
    }
}

fn add_stage(latest: &mut Latest<Measures>, mut commits: Vec<Commit>) {
    commits.sort_by_key(|commit| commit.task);
    let mut first_tasks = Vec::with_capacity(commits.len());
    let (mut first_task, mut partitions) = (0, HashSet::new());
    for run in commits.chunk_by(|left, right| right.task - left.task <= 1) {
        let repeats = |commit: &Commit| partitions.contains(&commit.partition);
        if partitions.is_empty() || run.iter().any(repeats) {
            (first_task, partitions) = (run[0].task, HashSet::new());
        }
        partitions.extend(run.iter().map(|commit| commit.partition));
        first_tasks.extend(run.iter().map(|_| first_task));
    }
    for (commit, first_task) in commits.into_iter().zip(first_tasks) {
        latest.add(commit.in_attempt(first_task));
    }
}
