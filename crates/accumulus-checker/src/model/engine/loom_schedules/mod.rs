//! Runs the very schedules that loom 0.7 runs, and the reads that it tries in each.
//!
//! A test may depend on what no graph records: state in std's types, or the number of turns that a
//! wait took. Which of its faults loom finds then depends on the order in which loom happens to run
//! the threads. No reduction is sure to keep that, so this engine makes the same choices as loom, by
//! the same algorithm: dynamic partial-order reduction (Flanagan and Godefroid, 2005), with the extra
//! switches that a bound needs (Coons, Musuvathi and McKinley, 2013).
//!
//! It is no search in its own right, since it also leaves out all that loom leaves out. Where loom
//! does what the memory model or std forbids, this does not follow, but it tries each switch that
//! such a run could lead loom to. It gives up where loom does.

mod clock;
mod conflicts;
mod path;
mod reads;
mod run;
mod stores;

use std::rc::Rc;

use super::{Engine, Host};
use crate::model::engine;
use crate::model::rt::fault::{Assumption, Limit};
use path::Path;
use reads::Reads;
use run::{Run, Stop};

pub(crate) struct LoomSchedules {
    path: Path,
    reads: Reads,
    most_branches: usize,
    has_finished: bool,
    /// The events in the last run, as a guess for the next.
    last_length: usize,
}

impl LoomSchedules {
    /// The arguments are loom's `preemption_bound` and `max_branches`.
    pub(crate) fn new(preemptions: Option<u8>, most_branches: usize) -> Self {
        Self {
            path: Path::new(preemptions),
            reads: Reads::default(),
            most_branches,
            has_finished: false,
            last_length: 0,
        }
    }

    fn run(&mut self, host: &dyn Host) {
        let mut execution = host.begin();
        execution.state().graph.reserve(self.last_length);
        let (path, reads) = (&mut self.path, &mut self.reads);
        let result = Run::new(&mut execution, path, reads, self.most_branches).go_to_end();
        if result == Err(Stop::Diverged) {
            (execution.state().assumptions).insert(Assumption::OrdersAlike);
        }
        self.last_length = host.end(execution, engine::Run::Allowed).events.len();
        match result {
            Err(Stop::TooManyBranches) => host.limit(Limit::Steps(self.most_branches)),
            Err(Stop::TooManyThreads) => host.limit(Limit::Threads(clock::MOST_THREADS)),
            _ => self.has_finished = !self.path.advance(),
        }
    }
}

impl Engine for LoomSchedules {
    fn explore(&mut self, host: &Rc<dyn Host>) -> bool {
        while !self.has_finished && host.wants_more() {
            self.run(&**host);
        }
        self.has_finished
    }

    fn can_pause(&self) -> bool {
        true
    }
}
