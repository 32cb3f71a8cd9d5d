//! Runs the very schedules that loom 0.7 runs, and the reads that it tries in each.
//!
//! A test may depend on what no graph records: state in std's types, or the number of turns that a
//! wait took. Which of its faults loom finds then depends on the order in which loom happens to run
//! the threads. No reduction is sure to keep that, so this engine makes the same choices as loom, by
//! the same algorithm: dynamic partial-order reduction, with the extra switches that a bound needs.
//!
//! It is no search in its own right, since it also leaves out all that loom leaves out. Where loom
//! does what the memory model or std forbids, this does not follow, but it tries switches that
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

/// Guesses can outnumber loom's own runs a thousand times. They get so many, and one more for each.
const LEAST_GUESSES: u64 = 1000;

/// As loom's `preemption_bound`, `max_branches` and `max_permutations`.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub(crate) preemptions: Option<u8>,
    pub(crate) branches: usize,
    pub(crate) schedules: u64,
}

pub(crate) struct LoomSchedules {
    limits: Limits,
    path: Path,
    reads: Reads,
    /// The runs so far that loom makes too, and those with a guess.
    schedules: u64,
    guesses: u64,
    has_finished: bool,
    /// The events in the last run, for the room that the next may need.
    last_length: usize,
}

impl LoomSchedules {
    pub(crate) fn new(limits: Limits) -> Self {
        Self {
            limits,
            path: Path::new(limits.preemptions),
            reads: Reads::default(),
            schedules: 0,
            guesses: 0,
            has_finished: false,
            last_length: 0,
        }
    }

    fn run(&mut self, host: &dyn Host) {
        let mut execution = host.begin();
        execution.state().graph.reserve(self.last_length);
        let (path, reads) = (&mut self.path, &mut self.reads);
        let result = Run::new(&mut execution, path, reads, self.limits.branches).go_to_end();
        let is_guess = self.path.is_guess();
        self.schedules += u64::from(!is_guess);
        self.guesses += u64::from(is_guess);
        let limit = match result {
            Err(Stop::TooManyBranches) => Some(Limit::Steps(self.limits.branches)),
            Err(Stop::TooManyThreads) => Some(Limit::Threads(clock::MOST_THREADS)),
            _ => None,
        };
        let has_left_out = self.advance(is_guess && limit.is_some());
        if has_left_out || result == Err(Stop::Diverged) {
            (execution.state().assumptions).insert(Assumption::OrdersAlike);
        }
        self.last_length = host.end(execution, engine::Run::Allowed).events.len();
        if let Some(limit) = limit.filter(|_| !is_guess) {
            host.limit(limit);
        } else if !self.has_finished && self.schedules >= self.limits.schedules {
            host.limit(Limit::Executions(self.schedules));
        }
    }

    /// Goes on to the next path. Returns whether it has abandoned a guess on the way.
    fn advance(&mut self, abandons_guess: bool) -> bool {
        let mut has_abandoned = abandons_guess;
        if abandons_guess {
            self.path.abandon_guess();
        }
        self.has_finished = !self.path.advance();
        while self.path.is_guess() && self.guesses >= LEAST_GUESSES + self.schedules {
            self.path.abandon_guess();
            (self.has_finished, has_abandoned) = (!self.path.advance(), true);
        }
        has_abandoned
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
