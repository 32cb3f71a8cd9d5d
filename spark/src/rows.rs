//! The work that is done for every row, and would be too slow in Python.

use std::sync::OnceLock;

use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyList};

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

impl Fold {
    #[inline]
    fn add(&self, row: &Bound<'_, PyAny>) -> PyResult<()> {
        let value = self.measure.bind(row.py()).call1((row,))?;
        let batch = self.batch.bind(row.py());
        match &self.sieve {
            Some(sieve) => batch.append(sieve.get().offer(&value)?),
            None => batch.append(value),
        }
    }
}

/// Measures rows and passes them on. It ends when the batches are full, at a row that holds an
/// iterator, and at an error.
#[pyclass(frozen, module = "accumulus._native")]
pub(crate) struct MeasuredRows {
    rows: Py<PyIterator>,
    folds: Vec<Fold>,
    is_quick: bool,
    held: OnceLock<Py<PyAny>>,
    error: OnceLock<PyErr>,
}

#[pymethods]
impl MeasuredRows {
    #[new]
    fn new(rows: Py<PyIterator>, folds: Vec<Fold>, is_quick: bool) -> Self {
        Self {
            rows,
            folds,
            is_quick,
            held: OnceLock::new(),
            error: OnceLock::new(),
        }
    }

    /// A list of the row that it stopped at and did not pass on, if there is one.
    #[getter]
    fn held(&self) -> Vec<&Py<PyAny>> {
        Vec::from_iter(self.held.get())
    }

    /// An error is raised here, since from `__next__` a measure's `StopIteration` would pass for the
    /// end of the rows.
    fn raise_error(&self, py: Python<'_>) -> PyResult<()> {
        self.error.get().map_or(Ok(()), |it| Err(it.clone_ref(py)))
    }

    fn __iter__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }

    fn __next__<'py>(&self, py: Python<'py>) -> Option<Bound<'py, PyAny>> {
        self.step(py).unwrap_or_else(|error| {
            self.error.get_or_init(|| error);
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
            self.held.get_or_init(|| row.unbind());
            return Ok(None);
        }
        let measured = self.folds.iter().try_for_each(|fold| fold.add(&row));
        measured.inspect_err(|_| _ = self.held.set(row.clone().unbind()))?;
        Ok(Some(row))
    }
}
