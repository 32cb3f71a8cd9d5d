//! The driver's side: from the tasks' messages to the totals.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use accumulus::protocol::{Message, WireError};
use accumulus::value::Latest;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::attempts::{Attempts, Commit};
use crate::measures::{DATASET, Measured, Measures};
use crate::version_1;

/// Takes in messages. Any thread may use it.
///
/// Spark's scheduler waits for `record`, and a read takes time for each partition. So a message is
/// only queued while a read is under way, and a read lets go of the interpreter.
#[pyclass(frozen, module = "accumulus._native")]
#[derive(Default)]
pub(crate) struct Ledger {
    queue: Mutex<Vec<Commit>>,
    recorded: Mutex<Recorded>,
}

#[derive(Default)]
struct Recorded {
    attempts: Attempts,
    /// The last reading and its number of partitions, until the next commit.
    reading: Option<(u32, Reading)>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Ledger {
    fn drain_into(&self, recorded: &mut Recorded) {
        let commits = std::mem::take(&mut *lock(&self.queue));
        for commit in commits {
            recorded.attempts.record(commit);
            recorded.reading = None;
        }
    }
}

#[pymethods]
impl Ledger {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn record(&self, message: &[u8]) -> PyResult<()> {
        let update = match Latest::<Measures>::decode(message) {
            Err(WireError::WrongType { .. }) => version_1::decode(message),
            update => update,
        };
        let update = update.map_err(|error| PyValueError::new_err(error.to_string()))?;
        let commits = update.iter().map(|(partition, by, measures)| Commit {
            stage: by.stage(),
            task: by.attempt(),
            partition,
            measures: measures.clone(),
        });
        lock(&self.queue).extend(commits);
        if let Ok(mut recorded) = self.recorded.try_lock() {
            self.drain_into(&mut recorded);
        }
        Ok(())
    }

    /// Everything about an RDD of this many `partitions`, at one moment.
    fn read(&self, py: Python<'_>, partitions: u32) -> Reading {
        py.detach(|| {
            let recorded = &mut *lock(&self.recorded);
            self.drain_into(recorded);
            match &recorded.reading {
                Some((read, reading)) if *read == partitions => reading.clone(),
                _ => {
                    let reading = Reading::of(&recorded.attempts.latest(), partitions);
                    recorded.reading.insert((partitions, reading)).1.clone()
                }
            }
        })
    }
}

/// A [`Ledger`] at one moment. A measure is given by its position.
#[pyclass(frozen, module = "accumulus._native")]
#[derive(Clone)]
pub(crate) struct Reading {
    total: Arc<Measures>,
    missing: Arc<[u32]>,
    stale: Arc<[u32]>,
    changed: Arc<[u32]>,
    #[pyo3(get)]
    pieced: bool,
}

impl Reading {
    fn of(latest: &Latest<Measures>, partitions: u32) -> Self {
        Self {
            total: latest.total().into(),
            missing: latest.missing(DATASET, partitions).into(),
            stale: latest.stale(DATASET).into(),
            changed: latest.changed(DATASET).into(),
            pieced: latest.is_pieced(DATASET),
        }
    }

    fn with<T>(&self, measure: usize, read: impl FnOnce(&Measured) -> T) -> T {
        read(self.total.0.get(measure).unwrap_or(&Measured::default()))
    }
}

#[pymethods]
impl Reading {
    #[getter]
    fn complete(&self) -> bool {
        self.missing.is_empty() && self.stale.is_empty()
    }

    #[getter]
    fn missing(&self) -> &[u32] {
        &self.missing
    }

    #[getter]
    fn stale(&self) -> &[u32] {
        &self.stale
    }

    #[getter]
    fn changed(&self) -> &[u32] {
        &self.changed
    }

    fn count(&self, measure: usize) -> u64 {
        self.with(measure, |measured| measured.count)
    }

    fn skipped(&self, measure: usize) -> u64 {
        self.with(measure, |measured| measured.skipped)
    }

    fn sum<'py>(&self, py: Python<'py>, measure: usize) -> PyResult<Bound<'py, PyAny>> {
        self.with(measure, |measured| measured.sum.to_python(py))
    }

    fn avg(&self, py: Python<'_>, measure: usize) -> PyResult<f64> {
        self.with(measure, |it| it.sum.divided_by(py, it.count))
    }

    /// Each partition's pickled state, in partition order.
    fn states(&self, measure: usize) -> Vec<Vec<u8>> {
        self.with(measure, |measured| {
            let states = measured.states.iter();
            states.map(|state| state.pickle.to_vec()).collect()
        })
    }
}
