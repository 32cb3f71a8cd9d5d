//! One running execution.
//!
//! Each model thread runs on a stack of its own. When it calls a stand-in type, it announces one
//! operation and is suspended. An engine then chooses which thread steps, and how: which store it
//! reads, or where its store lands. The step adds an event to the graph, and the thread runs on to
//! its next operation. So only one thread runs at a time, and user code never runs on a choice
//! that the engine has not checked.

pub(crate) mod abort;
pub(crate) mod accesses;
pub(crate) mod birth;
pub(crate) mod cells;
pub(crate) mod context;
pub(crate) mod counts;
pub(crate) mod ending;
pub(crate) mod execution;
mod fast_forward;
pub(crate) mod fault;
pub(crate) mod fiber;
mod identity;
pub(crate) mod instrument;
mod life;
pub(crate) mod loops;
pub(crate) mod marks;
pub(crate) mod memory;
pub(crate) mod object;
pub(crate) mod panics;
mod perform;
mod poison;
pub(crate) mod pulse;
mod races;
pub(crate) mod rules;
mod solo;
pub(crate) mod spurious;
mod stack;
pub(crate) mod state;
pub(crate) mod statics;
pub(crate) mod step;
pub(crate) mod stray_wakes;
pub(crate) mod threads;
pub(crate) mod time;

pub(crate) use context::{has_points_of_loom, is_checking};
pub(crate) use perform::perform;
pub(crate) use poison::unpoisoned;
