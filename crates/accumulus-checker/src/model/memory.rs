//! Memory that is known by its address, for code that a compiler has instrumented.
//!
//! `cargo accumulus test` is built on this. Tell the check of each access before it is made, and of
//! each free. A data race, a use after free, a double free or a null pointer then stops the thread,
//! and is a violation. Accesses are checked byte by byte, and add no executions.
//!
//! ```
//! # extern crate accumulus_checker as accumulus;
//! use accumulus::check::{Program, Property};
//! use accumulus::model::memory::{Use, access};
//! use accumulus::model::thread;
//!
//! let report = Program::new(|| {
//!     let writer = thread::spawn(|| access(0x1000, 8, Use::Write));
//!     access(0x1007, 1, Use::Read);
//!     writer.join().unwrap();
//! })
//! .run();
//! assert_eq!(report.violated(), [Property::RaceFree].into());
//! ```

use std::any::Any;
use std::panic::Location;

pub use super::rt::accesses::atomics::{Atomic, Kind, Operation, atomic, fence};
use super::rt::context::is_checking;
use super::rt::context::with;
use super::rt::fault::{Bound, Limit};
pub use super::rt::instrument::{Instrument, set_instrument};
pub use super::rt::memory::shadow::Use;
use super::rt::{abort, marks, spurious};
use super::rt::{accesses::plain, memory::fault::MemoryFault};

/// The current thread is about to use `size` bytes at `address`. Outside a check it does nothing.
///
/// A block that is freed must start on a multiple of 8 bytes, must have its last 8 to itself, and
/// must not be given out again in the same execution.
#[inline]
pub fn access(address: usize, size: usize, kind: Use) {
    plain::access(address, size, kind);
}

/// Whether [`atomic`] and [`fence`] may be called. They may not from within the checker's own code.
#[inline]
#[must_use]
pub fn is_ready() -> bool {
    super::rt::context::is_free()
}

/// Whether this weak exchange fails for no reason.
#[track_caller]
#[must_use]
pub fn fails_spuriously() -> bool {
    is_checking() && spurious::fails_exchange(None, Location::caller())
}

/// Stops the current thread, which did what would end a process. That violates `completes`. `what`
/// follows the thread's name in a sentence, as `aborts` does.
///
/// # Panics
///
/// Outside a check.
pub fn crash(what: &str) -> ! {
    plain::stop(MemoryFault::Fatal(with(|state| state.current), what.into()))
}

/// Says that the execution does something that the check cannot see. The coverage is then at best
/// `bounded`, with `what` in its note.
pub fn note_unseen(what: &'static str) {
    marks::note_bound(Bound::Unseen(what));
}

/// Stops the current thread, and makes the search inconclusive for this reason.
///
/// # Panics
///
/// Outside a check.
pub fn give_up(reason: &str) -> ! {
    with(|state| state.refuse(Limit::Unsupported(reason.to_owned())));
    abort::freeze()
}

/// Keeps `value` until the execution has ended, however it ends. Such values are then dropped outside
/// the check, from the last.
///
/// # Panics
///
/// Outside a check.
pub fn keep(value: Box<dyn Any>) {
    with(|state| state.memory.kept.push_front(value));
}
