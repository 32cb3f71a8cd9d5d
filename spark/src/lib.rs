//! `accumulus._native`: exact sums, the messages and the driver's ledger, for `accumulus.spark`.

#![forbid(unsafe_code)]

mod attempts;
mod ledger;
mod measures;
mod partial;
mod rows;
mod sum;
mod version_1;

#[pyo3::pymodule]
mod _native {
    #[pymodule_export]
    use crate::ledger::{Ledger, Reading};
    #[pymodule_export]
    use crate::partial::{Partial, commit};
    #[pymodule_export]
    use crate::rows::{PlainRows, holds_iterator, rank};

    #[pymodule_export]
    const SEARCH_DEPTH: u8 = crate::rows::SEARCH_DEPTH;
    #[pymodule_export]
    const SEARCH_WIDTH: usize = crate::rows::SEARCH_WIDTH;
}
