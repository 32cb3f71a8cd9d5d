//! The work that is done for every row, and would be too slow in Python.

use std::sync::OnceLock;

use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt, PyIterator, PyList, PyString};

use crate::iterators::{SEARCH_DEPTH, search};
use crate::sieve::Sieve;

/// How many values of a measure are gathered before they are folded. Rows are never held back.
pub(crate) const BATCH: usize = 2048;

/// The attributes of a Python `Fold` that a row needs.
#[derive(FromPyObject)]
struct Fold {
    measure: Py<PyAny>,
    batch: Py<PyList>,
    sieve: Option<Py<Sieve>>,
}

/// Measures rows and passes them on. It ends when the batches are full, at a row that holds an
/// iterator, and at an error.
#[pyclass(frozen, module = "accumulus._native")]
pub(crate) struct MeasuredRows {
    rows: Py<PyIterator>,
    folds: Vec<Fold>,
    is_quick: bool,
    stopped_at: OnceLock<PyResult<Py<PyAny>>>,
}

#[pymethods]
impl MeasuredRows {
    #[new]
    fn new(rows: Py<PyIterator>, folds: Vec<Fold>, is_quick: bool) -> Self {
        Self {
            rows,
            folds,
            is_quick,
            stopped_at: OnceLock::new(),
        }
    }

    /// The row that holds an iterator, or `None` if there has been none.
    ///
    /// An error is raised here and not by `__next__`, where a measure's `StopIteration` would pass
    /// for the end of the rows, and where the job could catch an error and go on without its row.
    fn stopped_at(&self, py: Python<'_>) -> PyResult<Option<&Py<PyAny>>> {
        let stop = self.stopped_at.get().map(Result::as_ref).transpose();
        stop.map_err(|error| error.clone_ref(py))
    }

    fn __iter__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }

    fn __next__<'py>(&self, py: Python<'py>) -> Option<Bound<'py, PyAny>> {
        self.step(py).unwrap_or_else(|error| {
            self.stopped_at.get_or_init(|| Err(error));
            None
        })
    }
}

impl MeasuredRows {
    #[inline]
    fn step<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        let is_full = |fold: &Fold| fold.batch.bind(py).len() == BATCH;
        if self.folds.first().is_some_and(is_full) {
            return Ok(None);
        }
        let Some(row) = self.rows.bind(py).clone().next().transpose()? else {
            return Ok(None);
        };
        if search(&row, SEARCH_DEPTH, self.is_quick) {
            self.stopped_at.get_or_init(|| Ok(row.unbind()));
            return Ok(None);
        }
        for fold in &self.folds {
            let value = fold.measure.bind(py).call1((&row,))?;
            if let Some(sieve) = &fold.sieve {
                sieve.get().offer(&value)?;
            }
            fold.batch.bind(py).append(value)?;
        }
        Ok(Some(row))
    }
}

#[pyfunction]
#[pyo3(signature = (values, /))]
pub(crate) fn count_none(values: &Bound<'_, PyList>) -> usize {
    values.iter().filter(|value| value.is_none()).count()
}

/// Whether each value is an int, a string, or a float other than NaN.
#[pyfunction]
#[pyo3(signature = (values, /))]
pub(crate) fn are_plain(values: &Bound<'_, PyList>) -> bool {
    values.iter().all(|value| {
        value.is_exact_instance_of::<PyInt>()
            || value.is_exact_instance_of::<PyString>()
            || (value.cast_exact::<PyFloat>()).is_ok_and(|float| !float.value().is_nan())
    })
}
