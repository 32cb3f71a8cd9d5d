//! The short way to count a dataset's rows once.

use super::{Accumulator, Buffered, Driver, Error, Options, TaskContext};
use crate::sync::{Backend, DefaultBackend};
use crate::value::{Ledger, Long, PartitionId, PerPartition};

/// A row count has a ledger to itself.
const DATASET: u64 = 0;

/// The number of rows in one dataset, however often its partitions are computed.
///
/// It is a [`Ledger`] that knows how many partitions to expect, so it gives no total that is short.
///
/// ```
/// use accumulus::local::Runner;
/// use accumulus::protocol::{Driver, RowCount};
///
/// let driver = Driver::new();
/// let rows = RowCount::new(&driver, "rows", 4);
/// for _action in 0..2 {
///     Runner::new(&driver).run(4, |task| {
///         Ok(rows.track(task, task.partition(), 0..25)?.max())
///     })?;
/// }
/// assert_eq!(rows.total()?, 100);
/// # Ok::<(), accumulus::local::JobError>(())
/// ```
pub struct RowCount<B: Backend = DefaultBackend> {
    ledger: Accumulator<Ledger<Long>, B>,
    partitions: u32,
}

impl<B: Backend> RowCount<B> {
    /// Registers a named count for a dataset of this many partitions.
    #[must_use = "the driver forgets an accumulator that is dropped"]
    pub fn new(driver: &Driver<B>, name: impl Into<String>, partitions: u32) -> Self {
        Self {
            ledger: driver.register(Options::named(name)),
            partitions,
        }
    }

    /// Passes the `rows` of one partition through, and counts them when they run out.
    ///
    /// `partition` is the index in the counted dataset. That is not always the task's own: after a
    /// `coalesce`, one task calls this for several partitions.
    ///
    /// # Errors
    ///
    /// If the dataset has no such partition, or the task has ended.
    pub fn track<T: AsRef<TaskContext<B>>, I: IntoIterator>(
        &self,
        task: &T,
        partition: u32,
        rows: I,
    ) -> Result<impl Iterator<Item = I::Item> + use<T, I, B>, Error> {
        let (copy, partition) = self.copy_for(task.as_ref(), partition)?;
        Ok(copy.track(partition, rows, |_| 1))
    }

    /// Where `task` commits the count of `partition`.
    pub(crate) fn copy_for(
        &self,
        task: &TaskContext<B>,
        partition: u32,
    ) -> Result<(Buffered<PerPartition<Long>, B>, PartitionId), Error> {
        if partition >= self.partitions {
            return Err(Error::OutsideDataset {
                partition,
                partitions: self.partitions,
            });
        }
        let copy = task.buffered(&self.ledger.zero_copy())?;
        Ok((copy, PartitionId::new(DATASET, partition)))
    }

    /// The number of rows in the whole dataset.
    ///
    /// # Errors
    ///
    /// [`Error::Uncounted`] if some partition was not read to its end by a task that succeeded.
    pub fn total(&self) -> Result<u64, Error> {
        let ledger = self.ledger.snapshot();
        let (counted, missing) = (
            ledger.total().count(),
            ledger.missing(DATASET, self.partitions),
        );
        if missing.is_empty() {
            return Ok(counted);
        }
        Err(Error::Uncounted { counted, missing })
    }

    /// The accumulator underneath, for listeners and joint snapshots. Its dataset id is 0.
    #[must_use]
    pub fn accumulator(&self) -> &Accumulator<Ledger<Long>, B> {
        &self.ledger
    }
}

impl<B: Backend> Clone for RowCount<B> {
    fn clone(&self) -> Self {
        Self {
            ledger: self.ledger.clone(),
            partitions: self.partitions,
        }
    }
}

super::opaque_debug!(RowCount<B: Backend>, accumulator);
