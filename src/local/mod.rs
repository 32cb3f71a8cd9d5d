//! Runs a job's partitions on threads, with retries, heartbeats, progress and cancellation.
//!
//! This is the smallest scheduler that drives the [`protocol`](crate::protocol). It is not a data
//! engine: there are no datasets and no shuffle.
//!
//! ```
//! use accumulus::local::Runner;
//! use accumulus::protocol::{Driver, Options};
//! use accumulus::value::Long;
//!
//! let driver = Driver::new();
//! let rows = driver.register::<Long>(Options::named("rows"));
//!
//! Runner::new(&driver).run(4, |task| {
//!     let mut copy = task.context().register(&rows.zero_copy())?;
//!     (0..25).for_each(|_| copy.add(1));
//!     if task.partition() == 1 && task.attempt() == 0 {
//!         return Err("the disk hiccuped".into());
//!     }
//!     Ok(())
//! })?;
//! assert_eq!(rows.snapshot().sum(), 100);
//! # Ok::<(), accumulus::local::JobError>(())
//! ```

mod error;
mod event_loop;
mod executor;
mod progress;
mod retries;
mod runner;
mod settings;
mod task;

pub use error::{JobError, TaskError};
pub use progress::Progress;
pub use runner::Runner;
pub use task::{Cancellation, Task};
