//! Runs a model under an engine, on a thread of its own and within a budget.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use super::engine::schedulers::{DepthFirst, Once, Pct};
use super::engine::{self, Engine};
use super::findings::{Bound, Findings, Limit};
use super::rt::event::Step;
use super::rt::execution::{Execution, Labels, Phase, Rules};
use super::rt::spins::MOST_SPIN_REPEATS;
use super::rt::{self, unpoisoned};
use super::trace::{Misfit, Replayed};

/// How long one execution may take before it counts as hung.
const PATIENCE: Duration = Duration::from_secs(10);
/// How long past the deadline the last execution may take.
const GRACE: Duration = Duration::from_millis(500);

pub(crate) type ModelFn<T> = Arc<dyn Fn() -> T + Send + Sync>;
pub(crate) type Predicate<T> = Arc<dyn Fn(&T) -> bool + Send + Sync>;

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Strategy {
    Loom { preemptions: Option<u8> },
    DepthFirst { preemptions: Option<u8> },
    Pct { schedules: u64, seed: u64 },
    Replay(Vec<Step>),
}

pub(crate) struct Plan<T> {
    pub(crate) strategy: Strategy,
    pub(crate) deadline: Instant,
    pub(crate) rules: Rules,
    /// Ends the search at the first fault, or the first outcome that this accepts.
    pub(crate) stop_at: Option<Predicate<T>>,
    pub(crate) most_executions: u64,
    pub(crate) tries_spurious: bool,
}

impl<T> Plan<T> {
    pub(crate) fn new(strategy: Strategy, deadline: Instant) -> Self {
        Self {
            strategy,
            deadline,
            rules: Rules::default(),
            stop_at: None,
            most_executions: u64::MAX,
            tries_spurious: true,
        }
    }
}

impl<T> Clone for Plan<T> {
    fn clone(&self) -> Self {
        Self {
            strategy: self.strategy.clone(),
            stop_at: self.stop_at.clone(),
            ..*self
        }
    }
}

/// A search, as an engine sees it.
pub(crate) trait Search: Send + Sync {
    /// Takes in the execution that has just ended, if any. Returns whether to run another.
    fn harvest(&self) -> bool;
    /// As `harvest`, when the engine has no more. Returns whether that ends the search well.
    fn harvest_last(&self) -> bool;
    fn begin(&self, engine: Rc<dyn Engine>);
    /// The life of the first thread.
    fn run(&self);
}

pub(crate) enum Ending {
    Finished,
    Stopped,
    /// The engine has to start again, better equipped.
    Outgrown,
    Failed(Limit),
}

pub(crate) fn explore<T: Ord + Send + 'static>(model: ModelFn<T>, plan: Plan<T>) -> Findings<T> {
    Session::watch(model, plan).findings
}

/// Runs `model` once, along `schedule`, and keeps the text for a counterexample.
pub(crate) fn replay<T>(model: ModelFn<T>, schedule: &[Step]) -> Result<Replayed<T>, Misfit>
where
    T: Ord + Send + 'static,
{
    let plan = Plan::new(
        Strategy::Replay(schedule.to_vec()),
        Instant::now() + PATIENCE,
    );
    let state = Session::watch(model, plan);
    let limit = || Misfit::Limit(state.findings.limit.unwrap_or(Limit::Hang));
    state.replayed.unwrap_or_else(|| Err(limit()))
}

struct Session<T> {
    model: ModelFn<T>,
    plan: Plan<T>,
    state: Mutex<State<T>>,
    /// For the watchdog. Relaxed: it only has to change.
    executions: AtomicU64,
}

struct State<T> {
    findings: Findings<T>,
    outcome: Option<T>,
    /// Each thread's chances to fail or wake spuriously, over all executions.
    chances: BTreeSet<(usize, usize)>,
    spin_repeats: usize,
    replayed: Option<Result<Replayed<T>, Misfit>>,
}

impl<T> State<T> {
    fn new() -> Self {
        Self {
            findings: Findings::default(),
            outcome: None,
            chances: BTreeSet::new(),
            spin_repeats: 1,
            replayed: None,
        }
    }
}

thread_local! {
    static SPURIOUS: Cell<Option<(usize, usize)>> = const { Cell::new(None) };
}

impl<T: Ord + Send + 'static> Session<T> {
    /// A thread cannot be stopped from outside, so one that hangs is left behind.
    fn watch(model: ModelFn<T>, plan: Plan<T>) -> State<T> {
        let deadline = plan.deadline + GRACE;
        let state = Mutex::new(State::new());
        let session = Arc::new(Self {
            model,
            plan,
            state,
            executions: AtomicU64::new(0),
        });
        let (running, done) = mpsc::channel::<()>();
        let searcher = Arc::clone(&session);
        let searcher = std::thread::spawn(move || {
            let _running = running;
            rt::panics::silence();
            searcher.search();
        });

        let mut progress = (0, Instant::now());
        let hang = loop {
            if done.recv_timeout(Duration::from_millis(50)) != Err(RecvTimeoutError::Timeout) {
                let panic = searcher.join().err();
                break panic.map(|panic| Limit::Engine(crate::protocol::panic_message(&*panic)));
            }
            let (executions, now) = (session.executions.load(Relaxed), Instant::now());
            if executions != progress.0 {
                progress = (executions, now);
            } else if now > progress.1 + PATIENCE || now > deadline.max(progress.1 + GRACE) {
                break Some(Limit::Hang);
            }
        };
        let mut left_behind = State::new();
        left_behind.findings.limit = Some(Limit::Hang);
        // A searcher that hangs while it holds the lock keeps what it has found.
        let mut state = match session.state.try_lock() {
            Ok(mut state) => std::mem::replace(&mut *state, left_behind),
            Err(_) => left_behind,
        };
        state.findings.limit = hang.or(state.findings.limit);
        state
    }

    /// One pass with nothing spurious, and then one for each chance of it.
    fn search(self: &Arc<Self>) {
        if !self.pass() {
            return;
        }
        if let Strategy::Loom { preemptions } | Strategy::DepthFirst { preemptions } =
            self.plan.strategy
        {
            let mut state = unpoisoned(&self.state);
            state
                .findings
                .bounds
                .extend(preemptions.map(Bound::Preemptions));
            let chances = std::mem::take(&mut state.chances);
            drop(state);
            chances.into_iter().all(|chance| {
                SPURIOUS.set(Some(chance));
                self.pass()
            });
        }
    }

    /// Returns whether the pass finished.
    fn pass(self: &Arc<Self>) -> bool {
        let search = &(Arc::clone(self) as Arc<dyn Search>);
        loop {
            let spin_repeats = unpoisoned(&self.state).spin_repeats;
            let ending = match &self.plan.strategy {
                Strategy::Loom { preemptions } => engine::loom::explore(search, *preemptions),
                Strategy::DepthFirst { preemptions } => {
                    engine::shuttle::explore(search, DepthFirst::new(*preemptions), None)
                }
                Strategy::Pct { schedules, seed } => {
                    engine::shuttle::explore(search, Pct::new(*schedules, *seed), None)
                }
                Strategy::Replay(script) => {
                    engine::shuttle::explore(search, Once::default(), Some(script.clone()))
                }
            };
            rt::replace(None);
            let mut state = unpoisoned(&self.state);
            state.outcome = None;
            match ending {
                Ending::Outgrown => {}
                Ending::Stopped
                    if (spin_repeats + 1..=MOST_SPIN_REPEATS).contains(&state.spin_repeats) => {}
                Ending::Finished => return true,
                Ending::Stopped => return false,
                Ending::Failed(limit) => {
                    state.findings.limit = Some(limit);
                    return false;
                }
            }
        }
    }
}

impl<T: Ord + Send + 'static> Search for Session<T> {
    fn harvest(&self) -> bool {
        if !self.harvest_last() {
            return false;
        }
        let findings = &mut unpoisoned(&self.state).findings;
        let has_time =
            Instant::now() < self.plan.deadline && findings.executions < self.plan.most_executions;
        if !has_time {
            findings.limit = Some(Limit::Time);
        }
        has_time
    }

    fn harvest_last(&self) -> bool {
        let mut state = unpoisoned(&self.state);
        let state = &mut *state;
        if let Some(mut execution) = rt::replace(None) {
            let outcome = state
                .outcome
                .take()
                .filter(|_| execution.phase != Phase::Aborted);
            if let Strategy::Replay(script) = &self.plan.strategy {
                state.replayed = Some(Replayed::new(&execution, outcome, script));
                return true;
            }
            if execution.cut_a_finite_loop() {
                state.spin_repeats *= 2;
                if state.spin_repeats > MOST_SPIN_REPEATS {
                    state.findings.limit = Some(Limit::FiniteLoop);
                }
                return false;
            }
            let threads = execution.threads.iter().enumerate();
            for (thread, state_of) in threads.filter(|_| self.plan.tries_spurious) {
                state
                    .chances
                    .extend((0..state_of.spurious_chances).map(|nth| (thread, nth)));
            }
            let findings = &mut state.findings;
            let outcomes = findings.outcomes.len();
            findings.add(&mut execution, outcome);
            if let Some(stop_at) = &self.plan.stop_at
                && (findings.race.is_some()
                    || findings.crash.is_some()
                    || findings.outcomes.len() > outcomes
                        && findings.outcomes.keys().any(|outcome| stop_at(outcome)))
            {
                findings.limit = Some(Limit::FirstViolation);
            }
        }
        // An overflow loses some executions, and the rest may still hold a violation.
        matches!(state.findings.limit, None | Some(Limit::History))
    }

    fn begin(&self, engine: Rc<dyn Engine>) {
        self.executions.fetch_add(1, Relaxed);
        let rules = Rules {
            spurious: SPURIOUS.get(),
            spin_repeats: unpoisoned(&self.state).spin_repeats,
            ..self.plan.rules
        };
        let mut execution = Execution::new(engine, rules);
        if matches!(self.plan.strategy, Strategy::Replay(_)) {
            execution.labels = Some(Labels::default());
        }
        rt::replace(Some(execution));
    }

    fn run(&self) {
        rt::threads::run(0, || {
            let outcome = (self.model)();
            unpoisoned(&self.state).outcome = Some(outcome);
        });
    }
}
