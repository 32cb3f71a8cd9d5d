//! The engines, which choose the executions to run.
//!
//! An engine sees an [`Execution`] as threads that each stand before an operation. It picks a
//! thread and a [`Choice`](super::rt::step::Choice), again and again. Each keeps its own
//! workarounds, and none knows any stand-in type.

pub(crate) mod bounded;
pub(crate) mod follower;
pub(crate) mod graph;
#[cfg(feature = "check")]
pub(crate) mod loom;
pub(crate) mod loom_schedules;
mod picks;
pub(crate) mod replayer;
pub(crate) mod sampler;
#[cfg(feature = "check")]
pub(crate) mod shuttle;
mod waits;

use std::rc::Rc;

use super::event::graph::Graph;
use super::rt::execution::Execution;
use super::rt::fault::{Bound, Limit};
use super::rt::rules::{Refinement, Rules};

/// A search, or a part of one.
pub(crate) trait Engine: Send {
    /// Runs executions until `host` wants no more. Returns whether none is left.
    fn explore(&mut self, host: &Rc<dyn Host>) -> bool;

    /// Whether [`explore`](Self::explore) goes on where it stopped, if it is called again.
    fn can_pause(&self) -> bool {
        false
    }

    /// Takes on what it had to leave while other parts ran, and returns whether anything is left.
    /// The parts of a search are asked one at a time, and always in the same order.
    fn rejoin(&mut self) -> bool {
        false
    }

    /// How many parts the search may have at once, after so many runs.
    fn most_parts(&self, _runs: u64) -> usize {
        usize::MAX
    }

    /// Gives away about half of what is left.
    fn split(&mut self) -> Option<Box<dyn Engine>> {
        None
    }

    /// A guess at the share of the whole search that this part has left.
    fn share_left(&self) -> Option<f64> {
        None
    }
}

/// Takes every other task, since those at the bottom of a stack are much the largest.
fn every_other<T>(stack: &mut Vec<T>) -> Option<Vec<T>> {
    let mut is_given = true;
    let give = |_: &mut T| {
        is_given = !is_given;
        is_given
    };
    let given: Vec<_> = stack.extract_if(.., give).collect();
    (!given.is_empty()).then_some(given)
}

/// What an engine makes of an execution that it has driven as far as it will.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Run {
    /// The memory model allows it.
    Allowed,
    /// The same, and one of its loads reads a later store.
    Buffered,
    /// The engine left off early: the memory model forbids its next choice, or other runs have it.
    Refused,
    /// A load read a value that was then not stored. Nothing that follows means anything.
    StoreNotMade,
}

/// What runs an engine, and takes in its executions.
pub(crate) trait Host {
    fn rules(&self) -> &Rules;
    fn wants_more(&self) -> bool;
    fn begin(&self) -> Execution;
    /// Finishes the execution, and returns its graph.
    fn end(&self, execution: Execution, run: Run) -> Graph;
    fn refine(&self, refinement: Refinement);
    fn limit(&self, limit: Limit);
    fn bound(&self, bound: Bound);
}
