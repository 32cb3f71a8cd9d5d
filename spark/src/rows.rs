//! Questions that are asked of every row, and would be too slow in Python.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::OnceLock;

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyInt, PyIterator, PyList, PyString, PyTuple};

/// How many containers deep an iterator is looked for. A join's `(key, (left, right))` is 2 deep.
pub(crate) const SEARCH_DEPTH: u8 = 3;
/// How many of a container's items are looked at. Rows may share one large table.
pub(crate) const SEARCH_WIDTH: usize = 32;
/// A quick search passes over larger containers, which would cost more than all else for a row. It
/// still finds a row that is an iterator, and one in the pairs that Spark's operations make.
const QUICK_SIZE: usize = 3;

/// Passes rows on until one holds an iterator. A step of this costs less than a call from Python.
#[pyclass(frozen, module = "accumulus._native")]
pub(crate) struct PlainRows {
    rows: Py<PyIterator>,
    is_quick: bool,
    stopped_at: OnceLock<Py<PyAny>>,
}

#[pymethods]
impl PlainRows {
    #[new]
    fn new(rows: Py<PyIterator>, is_quick: bool) -> Self {
        Self {
            rows,
            is_quick,
            stopped_at: OnceLock::new(),
        }
    }

    /// The row that holds an iterator, or `None` if there has been none.
    #[getter]
    fn stopped_at(&self) -> Option<&Py<PyAny>> {
        self.stopped_at.get()
    }

    fn __iter__(this: Bound<'_, Self>) -> Bound<'_, Self> {
        this
    }

    fn __next__<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyAny>>> {
        match self.rows.bind(py).clone().next().transpose()? {
            Some(row) if search(&row, SEARCH_DEPTH, self.is_quick) => {
                self.stopped_at.get_or_init(|| row.unbind());
                Ok(None)
            }
            row => Ok(row),
        }
    }
}

/// Whether `row` is an iterator, or has one in its tuples, lists and dicts.
#[pyfunction]
#[pyo3(signature = (row, /))]
pub(crate) fn holds_iterator(row: &Bound<'_, PyAny>) -> bool {
    search(row, SEARCH_DEPTH, false)
}

#[inline]
fn search(object: &Bound<'_, PyAny>, depth: u8, is_quick: bool) -> bool {
    // These checks compare one pointer. The others call into the interpreter.
    let is_plain = object.is_exact_instance_of::<PyInt>()
        || object.is_exact_instance_of::<PyString>()
        || object.is_exact_instance_of::<PyFloat>()
        || object.is_none();
    !is_plain && search_inside(object, depth, is_quick)
}

fn search_inside(object: &Bound<'_, PyAny>, depth: u8, is_quick: bool) -> bool {
    let enters = |size| depth > 0 && !(is_quick && size > QUICK_SIZE);
    let inside = |item: &Bound<'_, PyAny>| search(item, depth - 1, is_quick);
    if let Ok(tuple) = object.cast_exact().or_else(|_| object.cast::<PyTuple>()) {
        let items = tuple.iter_borrowed();
        enters(items.len()) && items.take(SEARCH_WIDTH).any(|item| inside(&item))
    } else if let Ok(list) = object.cast::<PyList>() {
        enters(list.len()) && list.iter().take(SEARCH_WIDTH).any(|item| inside(&item))
    } else if let Ok(dict) = object.cast::<PyDict>() {
        enters(dict.len())
            && dict
                .iter()
                .take(SEARCH_WIDTH)
                .any(|(_, item)| inside(&item))
    } else {
        object.is_instance_of::<PyIterator>()
    }
}

/// A hash of the `repr` of `item` that is the same in every process, for a sample to choose by.
#[pyfunction]
#[pyo3(signature = (item, /))]
pub(crate) fn rank(item: &Bound<'_, PyAny>) -> PyResult<u64> {
    let hasher = BuildHasherDefault::<DefaultHasher>::new();
    if let Ok(int) = item.cast_exact::<PyInt>()
        && let Ok(int) = int.extract::<i64>()
    {
        return Ok(hasher.hash_one(int));
    }
    Ok(hasher.hash_one(item.repr()?.to_string_lossy()))
}
