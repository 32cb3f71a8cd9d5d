//! What a `Min` or a `Max` asks of a batch of values, and would be too slow in Python.

use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt, PyList, PyString, PyTuple};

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

/// Whether a tuple among `values`, or a tuple in that, has a NaN.
#[pyfunction]
#[pyo3(signature = (values, /))]
pub(crate) fn has_nan_in_tuple(values: &Bound<'_, PyList>) -> bool {
    let mut tuples = Vec::from_iter(
        values
            .iter()
            .filter_map(|it| it.cast_into::<PyTuple>().ok()),
    );
    while let Some(tuple) = tuples.pop() {
        for item in tuple {
            if item.cast::<PyFloat>().is_ok_and(|it| it.value().is_nan()) {
                return true;
            }
            tuples.extend(item.cast_into().ok());
        }
    }
    false
}
