//! Finds the iterators in a row, which a measure would use up.

use pyo3::prelude::*;
use pyo3::types::{PyDict, PyFloat, PyInt, PyIterator, PyList, PyString, PyTuple};

/// How many containers deep an iterator is looked for. A join's `(key, (left, right))` is 2 deep.
pub(crate) const SEARCH_DEPTH: u8 = 3;
/// How many of a container's items are looked at. Rows may share one large table.
pub(crate) const SEARCH_WIDTH: usize = 32;
/// A quick search passes over larger containers, which would cost more than all else for a row. It
/// still finds a row that is an iterator, and one in the pairs that Spark's operations make.
const QUICK_SIZE: usize = 3;

/// Whether `row` is an iterator, or has one in its tuples, lists and dicts.
#[pyfunction]
#[pyo3(signature = (row, /))]
pub(crate) fn holds_iterator(row: &Bound<'_, PyAny>) -> bool {
    search(row, SEARCH_DEPTH, false)
}

#[inline]
pub(crate) fn search(object: &Bound<'_, PyAny>, depth: u8, is_quick: bool) -> bool {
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
