//! loom 0.7's API, on the graph engine of accumulus. To switch, change one line:
//!
//! ```toml
//! loom = { package = "accumulus-loom", version = "0.1" }
//! ```
//!
//! ```
//! # use accumulus_loom as loom;
//! use loom::sync::atomic::{AtomicUsize, Ordering::Relaxed};
//! use loom::{sync::Arc, thread};
//!
//! loom::model(|| {
//!     let count = Arc::new(AtomicUsize::new(0));
//!     let shared = Arc::clone(&count);
//!     let task = thread::spawn(move || shared.fetch_add(1, Relaxed));
//!     count.fetch_add(1, Relaxed);
//!     task.join().unwrap();
//!     assert_eq!(count.load(Relaxed), 2);
//! });
//! ```
//!
//! `docs/loom.md` in the repository says what differs from loom.

#![warn(missing_docs, missing_debug_implementations)]

pub mod alloc;
pub mod cell;
#[cfg(feature = "futures")]
pub mod future;
pub mod lazy_static;
mod leaks;
pub mod model;
pub mod sync;
pub mod thread;
#[cfg(feature = "futures")]
mod waker;

pub use accumulus_checker::model::thread_local;
pub use model::model;

/// Hints to the processor and the compiler.
pub mod hint {
    pub use accumulus_checker::model::hint::{spin_loop, unreachable_unchecked};
}

/// loom's limit, for code that sizes something by it. There is no limit here.
pub const MAX_THREADS: usize = 5;

/// In loom, ends a stretch that is not explored. Here every stretch is explored.
pub fn explore() {}

/// In loom, begins a stretch that is not explored. Here every stretch is explored.
pub fn stop_exploring() {}

/// In loom, gives up the rest of this execution's branches. Here they are explored.
pub fn skip_branch() {}
