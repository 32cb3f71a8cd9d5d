//! `accumulus._native`: exact sums, the messages and the driver's ledger, for `accumulus.spark`.

#![forbid(unsafe_code)]

mod attempts;
mod extremes;
mod iterators;
mod ledger;
mod measures;
mod partial;
mod rows;
mod sieve;
mod sum;
mod version_1;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::extremes::{are_plain, has_nan_in_tuple};
    #[pymodule_export]
    use crate::iterators::holds_iterator;
    #[pymodule_export]
    use crate::ledger::{Ledger, Reading};
    #[pymodule_export]
    use crate::partial::{Partial, commit};
    #[pymodule_export]
    use crate::rows::MeasuredRows;
    #[pymodule_export]
    use crate::sieve::Sieve;

    #[pymodule_export]
    const BATCH: usize = crate::rows::BATCH;
    #[pymodule_export]
    const SEARCH_DEPTH: u8 = crate::iterators::SEARCH_DEPTH;
    #[pymodule_export]
    const SEARCH_WIDTH: usize = crate::iterators::SEARCH_WIDTH;
}
