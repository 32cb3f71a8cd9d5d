//! `accumulus._native`: the crate's values, wire format and ledger, for `accumulus.spark`.

#![forbid(unsafe_code)]

mod numbers;

#[pyo3::pymodule]
mod _native {
    use std::sync::{Mutex, MutexGuard, PoisonError};

    use accumulus::protocol::Message;
    use accumulus::value::{self, PartitionId, PerPartition, Value};
    use pyo3::exceptions::PyValueError;
    use pyo3::prelude::*;

    use crate::numbers::{Number, Numbers};

    /// Each tracked RDD has a ledger of its own.
    const DATASET: u64 = 0;

    fn value_error(error: impl ToString) -> PyErr {
        PyValueError::new_err(error.to_string())
    }

    /// What one pass over one partition has added so far.
    #[pyclass(module = "accumulus._native")]
    #[derive(Default)]
    struct Partial(Numbers);

    #[pymethods]
    impl Partial {
        #[new]
        fn new() -> Self {
            Self::default()
        }

        fn add(&mut self, number: &Bound<'_, PyAny>) -> PyResult<()> {
            Number::of(number).map(|number| self.0.add(number))
        }

        /// The message that says that this is the whole of `partition`.
        fn commit(&self, partition: u32) -> PyResult<Vec<u8>> {
            let mut update = PerPartition::default();
            update.add((PartitionId::new(DATASET, partition), self.0));
            update.encode().map_err(value_error)
        }
    }

    /// The driver's total. Any thread may use it.
    #[pyclass(frozen, module = "accumulus._native")]
    #[derive(Default)]
    struct Ledger(Mutex<value::Ledger<Numbers>>);

    impl Ledger {
        fn lock(&self) -> MutexGuard<'_, value::Ledger<Numbers>> {
            self.0.lock().unwrap_or_else(PoisonError::into_inner)
        }
    }

    #[pymethods]
    impl Ledger {
        #[new]
        fn new() -> Self {
            Self::default()
        }

        fn record(&self, message: &[u8]) -> PyResult<()> {
            let update = PerPartition::decode(message).map_err(value_error)?;
            self.lock().record(&update).map_err(value_error)
        }

        /// The sum, the count, the average and whether none of `partitions` is missing, at once.
        fn totals(&self, partitions: u32) -> (Number, u64, f64, bool) {
            let ledger = self.lock();
            let (sum, all) = (ledger.total().sum(), ledger.total().as_double());
            (
                sum,
                all.count(),
                all.avg(),
                ledger.is_complete(DATASET, partitions),
            )
        }

        fn missing(&self, partitions: u32) -> Vec<u32> {
            self.lock().missing(DATASET, partitions)
        }
    }
}
