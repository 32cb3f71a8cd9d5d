//! Shares a search among workers, so that their number changes nothing in the result.
//!
//! A search is cut into *tasks*. Each runs for a fixed number of executions, and what it has left
//! becomes one or two new tasks. Tasks enter a window of fixed size, any worker may run any of
//! them, and they leave it in the order in which they entered. Only then are their findings merged,
//! their successors made, and the decision taken whether to stop. So all of that happens in the same
//! order however the workers are timed, unless the time runs out.
//!
//! One more task, the *scout*, runs the cheap executions first. It gets about an eighth of the runs.

use std::any::Any;
use std::collections::VecDeque;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::{Duration, Instant};

use super::findings::Found;
use super::hidden_state;
use super::host::{MOST_CRASHES, Part, Signals};
use super::plan::{ModelFn, Plan};
use super::probes::Probes;
use super::progress::Progress;
use crate::model::engine::{Engine, Host};
use crate::model::rt::fault::Limit;
use crate::model::rt::pulse::Pulse;
use crate::model::rt::rules::Refinement;
use crate::model::rt::{fiber, unpoisoned};

/// The executions in a task, and the tasks in the window. No more workers than that are of use.
const QUOTA: u64 = 256;
const WINDOW: usize = 64;
/// How long a search goes on after a violation, for a simpler counterexample and for other claims.
const RUNS_AFTER_VIOLATION: u64 = 10_000;

const TICK: Duration = Duration::from_millis(50);
/// How many ticks with no step make a hang, and how many do so past the deadline.
const TICKS_TO_HANG: u32 = 200;
const TICKS_OF_GRACE: u32 = 40;

struct Task {
    engine: Box<dyn Engine>,
    probes: Probes,
    is_scout: bool,
}

struct Slot<T> {
    quota: u64,
    is_scout: bool,
    findings: Arc<Mutex<Found<T>>>,
    /// The task's share of the search when it entered.
    share: Option<f64>,
    stage: Stage,
}

enum Stage {
    Queued(Task),
    Running,
    Done {
        task: Task,
        is_finished: bool,
        refinement: Option<Refinement>,
        is_final: bool,
    },
}

struct Board<T> {
    waiting: Vec<Task>,
    /// The scout, while it is not in the window, and how many other tasks are unfinished.
    scout: Option<Task>,
    unfinished: usize,
    /// How many runs there had been at the first violation.
    first_violation: Option<u64>,
    window: VecDeque<Slot<T>>,
    /// How many tasks have left the window.
    merged: usize,
    findings: Found<T>,
    refinement: Option<Refinement>,
    /// A panic outside the model, as in an invariant.
    panic: Option<Box<dyn Any + Send>>,
    workers: usize,
    running: usize,
    is_stopped: bool,
}

struct Pool<T> {
    model: ModelFn<T>,
    plan: Plan<T>,
    board: Mutex<Board<T>>,
    has_work: Condvar,
    has_ended: Condvar,
    signals: Arc<Signals>,
}

/// Returns what was found, and any refinement that makes it void.
pub(super) fn run<T: Ord + Send + 'static>(
    model: ModelFn<T>,
    mut plan: Plan<T>,
    engine: Box<dyn Engine>,
    scout: Option<Box<dyn Engine>>,
) -> (Found<T>, Option<Refinement>) {
    // A worker that an earlier search left behind may still be running.
    plan.rules.pulse = Pulse::default();
    let task = |engine, is_scout| Task {
        engine,
        probes: Probes::default(),
        is_scout,
    };
    let pool = Arc::new(Pool {
        model,
        plan,
        board: Mutex::new(Board {
            waiting: vec![task(engine, false)],
            scout: scout.map(|engine| task(engine, true)),
            unfinished: 1,
            first_violation: None,
            window: VecDeque::new(),
            merged: 0,
            findings: Found::default(),
            refinement: None,
            panic: None,
            workers: 0,
            running: 0,
            is_stopped: false,
        }),
        has_work: Condvar::new(),
        has_ended: Condvar::new(),
        signals: Arc::default(),
    });
    pool.advance(&mut unpoisoned(&pool.board));
    let mut board = pool.watch();
    if let Some(payload) = board.panic.take() {
        drop(board);
        resume_unwind(payload);
    }
    (std::mem::take(&mut board.findings), board.refinement.take())
}

impl<T: Ord + Send + 'static> Pool<T> {
    /// Waits for the end. A thread cannot be stopped from outside, so one that hangs is left behind.
    fn watch(&self) -> MutexGuard<'_, Board<T>> {
        let (start, mut idle_ticks, mut late_ticks) = (Instant::now(), 0, 0);
        let mut board = unpoisoned(&self.board);
        while !board.is_stopped || board.running > 0 {
            let waited = self.has_ended.wait_timeout(board, TICK);
            board = waited.unwrap_or_else(PoisonError::into_inner).0;
            late_ticks += u32::from(Instant::now() > self.plan.deadline);
            // A short execution ends by itself first, and so leaves no stacks behind.
            let has_beaten = self.plan.rules.pulse.take(late_ticks > 1);
            idle_ticks = if has_beaten { 0 } else { idle_ticks + 1 };
            if idle_ticks > TICKS_TO_HANG || idle_ticks.min(late_ticks) > TICKS_OF_GRACE {
                self.abandon(&mut board);
                break;
            }
            if let Some(observer) = &self.plan.observer {
                let waiting = board.waiting.iter().map(|task| task.engine.share_left());
                let left: Option<f64> = waiting.chain(board.window.iter().map(|it| it.share)).sum();
                observer(Progress {
                    runs: self.signals.runs.load(Relaxed),
                    elapsed: start.elapsed(),
                    share: left.map(|left| (1.0 - left).max(0.0)),
                });
            }
        }
        board
    }

    fn abandon(&self, board: &mut Board<T>) {
        if !board.is_stopped {
            for slot in std::mem::take(&mut board.window) {
                // A worker that hangs while it holds the lock keeps what it has found.
                if let Ok(mut findings) = slot.findings.try_lock() {
                    board.findings.merge(std::mem::take(&mut findings));
                }
            }
            board.findings.limit = Some(Limit::Hang);
        }
        self.stop(board);
    }

    fn stop(&self, board: &mut Board<T>) {
        board.is_stopped = true;
        self.signals.is_stopped.store(true, Relaxed);
        self.has_work.notify_all();
        self.has_ended.notify_all();
    }

    fn work(self: Arc<Self>) {
        let mut board = unpoisoned(&self.board);
        while !board.is_stopped {
            let is_queued = |slot: &Slot<T>| matches!(slot.stage, Stage::Queued(_));
            let Some(place) = board.window.iter().position(is_queued) else {
                board = self
                    .has_work
                    .wait(board)
                    .unwrap_or_else(PoisonError::into_inner);
                continue;
            };
            let (number, slot) = (board.merged + place, &mut board.window[place]);
            let Stage::Queued(task) = std::mem::replace(&mut slot.stage, Stage::Running) else {
                unreachable!("it was just found to be queued");
            };
            let (quota, findings) = (slot.quota, Arc::clone(&slot.findings));
            board.running += 1;
            drop(board);
            // Unwind safety: the search ends, and the panic goes on in its caller.
            let done = catch_unwind(AssertUnwindSafe(|| self.run_task(task, quota, findings)));

            board = unpoisoned(&self.board);
            board.running -= 1;
            match done {
                _ if board.is_stopped => self.has_ended.notify_all(),
                Ok(done) => {
                    let place = number - board.merged;
                    board.window[place].stage = done;
                    self.advance(&mut board);
                }
                Err(payload) => {
                    board.panic = Some(payload);
                    self.stop(&mut board);
                }
            }
            // This worker is spoilt. Its task stops the search, and those before it have started.
            if thread::panicking() {
                return;
            }
        }
    }

    fn run_task(&self, task: Task, quota: u64, findings: Arc<Mutex<Found<T>>>) -> Stage {
        let Task {
            mut engine,
            probes,
            is_scout,
        } = task;
        let search = (Arc::clone(&self.model), self.plan.clone());
        let part = Rc::new(Part::new(
            search,
            Arc::clone(&self.signals),
            quota,
            findings,
            probes,
        ));
        let is_finished = engine.explore(&(Rc::clone(&part) as Rc<dyn Host>));
        let (refinement, probes) = (part.refinement.take(), part.probes.take());
        if !is_finished && !part.is_final.get() && (quota == 0 || !engine.can_pause()) {
            part.limit(Limit::Executions(self.plan.most_executions));
        }
        Stage::Done {
            task: Task {
                engine,
                probes,
                is_scout,
            },
            is_finished,
            refinement,
            is_final: part.is_final.get(),
        }
    }

    /// Merges the tasks that are done at the head of the window, and lets new ones in after each.
    fn advance(self: &Arc<Self>, board: &mut Board<T>) {
        self.admit(board);
        while let Some(slot) = board
            .window
            .pop_front_if(|it| matches!(it.stage, Stage::Done { .. }))
        {
            let Stage::Done {
                mut task,
                is_finished,
                refinement,
                is_final,
            } = slot.stage
            else {
                unreachable!("it was just found to be done");
            };
            board.merged += 1;
            let mut findings = std::mem::take(&mut *unpoisoned(&slot.findings));
            if task.is_scout {
                findings.counts.count_as_reruns();
            }
            board.findings.merge(findings);
            (board.findings.known_waits).extend(&task.probes.solo_runs.loops);
            let tried = task.probes.reorderings.tried.iter().copied();
            hidden_state::remember(&mut board.findings.reordered, tried);
            board.refinement = refinement;
            let has_rest = task.engine.rejoin() || !is_finished;
            board.unfinished -= usize::from(!has_rest && !task.is_scout);
            if board.unfinished > 0 && self.has_found_enough(board) {
                board.findings.note_limit(Limit::FirstViolation);
                return self.stop(board);
            } else if is_final || board.refinement.is_some() || board.unfinished == 0 {
                return self.stop(board);
            }
            if has_rest && task.is_scout {
                board.scout = Some(task);
            } else if has_rest {
                let most_parts = task.engine.most_parts(board.findings.counts.runs());
                let has_room = board.waiting.len() < WINDOW && board.unfinished < most_parts;
                let half = has_room.then(|| task.engine.split());
                if let Some(engine) = half.flatten() {
                    let probes = task.probes.clone();
                    board.waiting.push(Task {
                        engine,
                        probes,
                        is_scout: false,
                    });
                    board.unfinished += 1;
                }
                board.waiting.push(task);
            }
            self.admit(board);
        }
        while board.workers < self.plan.workers.min(board.window.len()) {
            board.workers += 1;
            let pool = Arc::clone(self);
            thread::spawn(move || {
                pool.work();
                fiber::outlive_abandoned();
            });
        }
        self.has_work.notify_all();
    }

    fn has_found_enough(&self, board: &mut Board<T>) -> bool {
        let counts = board.findings.counts;
        if !board.findings.witnesses.is_empty() && !self.plan.keeps_going {
            board.first_violation.get_or_insert(counts.runs());
        }
        let runs_since = board.first_violation.map(|first| counts.runs() - first);
        counts.crashes >= MOST_CRASHES || runs_since >= Some(RUNS_AFTER_VIOLATION)
    }

    /// Probes are costly, so each task is told of those that have been merged.
    fn queued(&self, mut task: Task, so_far: &Found<T>) -> Stage {
        let known = self.plan.known_waits.iter().chain(&so_far.known_waits);
        task.probes.solo_runs.loops.extend(known);
        let reordered = self.plan.reordered.iter().chain(&so_far.reordered).copied();
        hidden_state::remember(&mut task.probes.reorderings.tried, reordered);
        Stage::Queued(task)
    }

    fn admit(&self, board: &mut Board<T>) {
        // A search that ends within its first task needs no scout, nor does one that has a violation.
        let is_wanted = board.merged > 0
            && board.findings.witnesses.is_empty()
            && board.findings.counts.runs() < self.plan.most_executions;
        if let Some(scout) = board.scout.take_if(|_| is_wanted) {
            board.window.push_back(Slot {
                quota: QUOTA / 8 * board.unfinished.min(WINDOW) as u64,
                is_scout: true,
                findings: Arc::default(),
                share: Some(0.0),
                stage: self.queued(scout, &board.findings),
            });
        }
        while board.window.len() < WINDOW {
            let counted = || board.window.iter().filter(|slot| !slot.is_scout);
            let reserved = counted().map(|slot| slot.quota).sum::<u64>();
            let is_first = counted().next().is_none();
            let allowance = self.plan.most_executions
                - board.findings.counts.runs().min(self.plan.most_executions);
            let allowance = allowance.saturating_sub(reserved);
            // With no allowance left, a task can still turn out to have nothing to run.
            let Some(task) = board.waiting.pop_if(|_| allowance > 0 || is_first) else {
                return;
            };
            board.window.push_back(Slot {
                quota: if task.engine.can_pause() {
                    allowance.min(QUOTA)
                } else {
                    allowance
                },
                is_scout: false,
                findings: Arc::default(),
                share: task.engine.share_left(),
                stage: self.queued(task, &board.findings),
            });
        }
    }
}
