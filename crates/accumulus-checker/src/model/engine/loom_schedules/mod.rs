//! Runs the very schedules that loom 0.7 runs, and the reads that it tries in each.
//!
//! A test may depend on what no graph records: state in std's types, or the number of turns that a
//! wait took. Which of its faults loom finds then depends on the order in which loom happens to run
//! the threads. No reduction is sure to keep that, so this engine makes the same choices as loom, by
//! the same algorithm: dynamic partial-order reduction, with the extra switches that a bound needs.
//!
//! It is no search in its own right, since it also leaves out all that loom leaves out. Where loom
//! does what the memory model or std forbids, this does not follow, but it tries switches that
//! such a run could lead loom to. It gives up where loom does. For a join that returns too early,
//! see [`ahead`].

mod ahead;
mod clock;
mod conflicts;
mod path;
mod reads;
mod run;
mod stores;

use std::rc::Rc;

use super::{Engine, Host};
use crate::model::engine;
use crate::model::rt::execution::Execution;
use crate::model::rt::fault::{Assumption, Limit};
pub(crate) use clock::MOST_THREADS;
use path::Path;
use reads::Reads;
use run::{Run, Stop};

/// Guesses can outnumber loom's own runs without end, as when two waits take turns. So they get so
/// many steps, and so many more for each of loom's own. If that is too few, the result says so.
const LEAST_GUESSED_STEPS: u64 = 1 << 24;
const GUESSED_STEPS_PER_STEP: u64 = 16;

/// As loom's `preemption_bound`, `max_branches` and `max_permutations`.
#[derive(Clone, Copy)]
pub(crate) struct Limits {
    pub(crate) preemptions: Option<u8>,
    pub(crate) branches: usize,
    pub(crate) schedules: u64,
}

#[derive(Default)]
struct Work {
    runs: u64,
    steps: u64,
}

pub(crate) struct LoomSchedules {
    limits: Limits,
    path: Path,
    reads: Reads,
    /// The runs so far that loom makes too, and those with a guess.
    own: Work,
    guessed: Work,
    has_left_out_guesses: bool,
    has_finished: bool,
}

impl LoomSchedules {
    pub(crate) fn new(limits: Limits) -> Self {
        Self {
            limits,
            path: Path::new(limits.preemptions),
            reads: Reads::default(),
            own: Work::default(),
            guessed: Work::default(),
            has_left_out_guesses: false,
            has_finished: false,
        }
    }

    fn run(&mut self, host: &dyn Host) {
        let mut execution = host.begin();
        let (path, reads) = (&mut self.path, &mut self.reads);
        let result = Run::new(&mut execution, path, reads, self.limits.branches).go_to_end();
        if result == Err(Stop::Diverged) {
            note_divergence(&execution);
        }
        let steps = host.end(execution, engine::Run::Allowed).events.len();
        let work = match self.path.is_guess() {
            true => &mut self.guessed,
            false => &mut self.own,
        };
        (work.runs, work.steps) = (work.runs + 1, work.steps + steps as u64);
        let gives_up = match result {
            Err(Stop::TooManyBranches) => Some(Limit::Branches(self.limits.branches)),
            Err(Stop::TooManyThreads) => Some(Limit::Threads(MOST_THREADS)),
            _ => None,
        };
        match gives_up {
            // Either loom does not take the last guess, or it gives up here.
            Some(_) if self.path.is_guess() => self.path.abandon_guess(),
            Some(Limit::Branches(_)) if self.path.is_in_doubt() => {
                return host.limit(Limit::Guesses);
            }
            Some(limit) => return host.limit(limit),
            None => {}
        }
        self.advance();
        if !self.has_finished && self.own.runs >= self.limits.schedules {
            host.limit(Limit::Executions(self.own.runs));
        } else if self.has_finished && self.has_left_out_guesses {
            host.limit(Limit::Guesses);
        }
    }

    /// Once a guess is left out, loom's own runs go on alone. They may still show a fault.
    fn advance(&mut self) {
        self.has_finished = !self.path.advance();
        let most_steps = LEAST_GUESSED_STEPS + GUESSED_STEPS_PER_STEP * self.own.steps;
        let is_spent =
            self.guessed.steps >= most_steps || self.guessed.runs >= self.limits.schedules;
        while self.path.is_guess() && (is_spent || self.has_left_out_guesses) {
            self.path.abandon_guess();
            (self.has_finished, self.has_left_out_guesses) = (!self.path.advance(), true);
        }
    }
}

/// What follows a schedule that cannot be repeated is left out. As in the bounded search, that may
/// pass only if the allocator can be the cause. loom's own run would then depend on it too.
fn note_divergence(execution: &Execution) {
    let has_pointer = (execution.state().graph.objects.iter()).any(|it| it.is_pointer);
    match has_pointer {
        true => _ = (execution.state().assumptions).insert(Assumption::OrdersAlike),
        false => execution.give_up(Limit::Nondeterministic),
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
