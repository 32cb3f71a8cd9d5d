//! Python's two kinds of number, in the crate's two numeric values.

use accumulus::protocol::Portable;
use accumulus::value::{Double, Long, Value};
use pyo3::exceptions::{PyOverflowError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyFloat, PyInt};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, IntoPyObject)]
pub(crate) enum Number {
    Int(i64),
    Float(f64),
}

impl Number {
    /// The abstract classes let NumPy's scalars in, and keep out strings and `Decimal`.
    pub(crate) fn of(object: &Bound<'_, PyAny>) -> PyResult<Self> {
        let is = |class| object.is_instance(&object.py().import("numbers")?.getattr(class)?);
        if let Ok(float) = object.cast::<PyFloat>() {
            Ok(Self::Float(float.value()))
        } else if object.is_instance_of::<PyInt>() || is("Integral")? {
            let too_wide =
                |_| PyOverflowError::new_err("the measure returned an int of over 64 bits");
            object.extract().map(Self::Int).map_err(too_wide)
        } else if is("Real")? {
            object.extract().map(Self::Float)
        } else {
            let (kind, text) = (object.get_type().name()?, object.repr()?.to_string());
            Err(PyTypeError::new_err(format!(
                "the measure must return an int or a float, not {kind}: {text:.80}"
            )))
        }
    }
}

/// Ints are kept apart from floats, so that their sum stays exact.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Numbers {
    ints: Long,
    floats: Double,
}

impl Numbers {
    /// An int, unless a float was added.
    pub(crate) fn sum(&self) -> Number {
        if self.floats.is_zero() {
            return Number::Int(self.ints.sum());
        }
        Number::Float(self.as_double().sum())
    }

    pub(crate) fn as_double(&self) -> Double {
        let mut all = Double::new(self.ints.sum() as f64, self.ints.count());
        all.merge(&self.floats);
        all
    }
}

impl Value for Numbers {
    type Input = Number;

    fn add(&mut self, number: Number) {
        match number {
            Number::Int(int) => self.ints.add(int),
            Number::Float(float) => self.floats.add(float),
        }
    }

    fn merge(&mut self, other: &Self) {
        self.ints.merge(&other.ints);
        self.floats.merge(&other.floats);
    }

    fn is_zero(&self) -> bool {
        self.ints.is_zero() && self.floats.is_zero()
    }
}

impl Portable for Numbers {
    fn type_name() -> String {
        "python-numbers".into()
    }
}
