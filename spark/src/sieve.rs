//! Turns away nearly all the items that are offered to a sample, without a step of Python.

use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use pyo3::prelude::*;
use pyo3::types::PyInt;

/// Calls `keep(rank, item)` for each item whose rank is at most what `keep` last returned.
#[pyclass(frozen, module = "accumulus._native")]
pub(crate) struct Sieve {
    keep: Py<PyAny>,
    /// `Relaxed` is enough, as one task owns the sieve.
    greatest_rank: AtomicU64,
}

#[pymethods]
impl Sieve {
    #[new]
    fn new(keep: Py<PyAny>) -> Self {
        let greatest_rank = AtomicU64::new(u64::MAX);
        Self {
            keep,
            greatest_rank,
        }
    }

    /// Returns whether there was an item. A batch keeps only that, since an item may be a whole row.
    pub(crate) fn offer(&self, item: &Bound<'_, PyAny>) -> PyResult<bool> {
        if item.is_none() {
            return Ok(false);
        }
        let rank = rank(item)?;
        if rank <= self.greatest_rank.load(Relaxed) {
            let greatest = self.keep.bind(item.py()).call1((rank, item))?.extract()?;
            self.greatest_rank.store(greatest, Relaxed);
        }
        Ok(true)
    }
}

/// A hash of the `repr` of `item` that is the same in every process.
fn rank(item: &Bound<'_, PyAny>) -> PyResult<u64> {
    let hasher = BuildHasherDefault::<DefaultHasher>::new();
    if let Ok(int) = item.cast_exact::<PyInt>()
        && let Ok(int) = int.extract::<i64>()
    {
        return Ok(hasher.hash_one(int));
    }
    Ok(hasher.hash_one(item.repr()?.to_string_lossy()))
}
