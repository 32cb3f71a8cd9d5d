//! Takes in the executions of one part of a search.

use std::cell::{Cell, RefCell};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use super::findings::{Found, Wrong};
use super::plan::{ModelFn, Plan};
use super::probes::Probes;
use super::runner::{Discovery, Runner};
use super::witness;
use crate::model::engine::{Host, Run};
use crate::model::event::graph::{Graph, Kind};
use crate::model::rt::ending::{Ending, Stopped};
use crate::model::rt::execution::Execution;
use crate::model::rt::fault::{Assumption, Bound, Crash, Limit};
use crate::model::rt::fiber::Stacks;
use crate::model::rt::rules::{Refinement, Rules};
use crate::model::rt::state::{Notation, State};
use crate::model::rt::unpoisoned;

/// Each crash leaks the stacks of its threads. A few give a choice of counterexamples.
pub(super) const MOST_CRASHES: u64 = 16;

/// What the workers of a search share, outside its lock. Relaxed: neither stands for other memory.
#[derive(Default)]
pub(super) struct Signals {
    pub(super) runs: AtomicU64,
    pub(super) is_stopped: AtomicBool,
}

pub(super) struct Part<T> {
    pub(super) plan: Plan<T>,
    runner: Runner<T>,
    signals: Arc<Signals>,
    /// How many more executions it may run.
    quota: Cell<u64>,
    /// Under a lock, so that the watchdog can save them from a worker that hangs.
    findings: Arc<Mutex<Found<T>>>,
    pub(super) probes: RefCell<Probes>,
    pub(super) refinement: RefCell<Option<Refinement>>,
    /// Whether the whole search has to stop.
    pub(super) is_final: Cell<bool>,
}

impl<T: Ord + Send + 'static> Part<T> {
    pub(super) fn new(
        (model, plan): (ModelFn<T>, Plan<T>),
        signals: Arc<Signals>,
        quota: u64,
        findings: Arc<Mutex<Found<T>>>,
        probes: Probes,
    ) -> Self {
        Self {
            runner: Runner::new(model, plan.rules.clone()),
            plan,
            signals,
            quota: Cell::new(quota),
            findings,
            probes: RefCell::new(probes),
            refinement: RefCell::new(None),
            is_final: Cell::new(false),
        }
    }

    fn note(&self, change: impl FnOnce(&mut Found<T>)) {
        change(&mut unpoisoned(&self.findings));
    }

    fn take_in(&self, execution: &mut Execution, ending: &Ending, run: Run, outcome: Option<T>) {
        let is_complete = ending.loops.is_empty() && run != Run::Refused;
        self.note(|findings| {
            let counts = &mut findings.counts;
            *match run {
                Run::Buffered => &mut counts.buffered,
                _ if is_complete => &mut counts.complete,
                _ => &mut counts.blocked,
            } += 1;
            findings.loops.extend(
                ending
                    .loops
                    .iter()
                    .map(|it| it.stopped.key)
                    .filter(|&key| key != 0),
            );
            survey(findings, &mut execution.state());
        });
        let limit = execution.state().limit.take();
        let is_meaningless = limit
            .as_ref()
            .is_some_and(|limit| !limit.lets_search_go_on());
        limit.into_iter().for_each(|limit| self.limit(limit));
        if is_meaningless {
            return;
        }

        self.look_for_cycles(&execution.state().graph, ending.explored);
        let is_sound = execution.state().crash.is_none() && !execution.state().has_race();
        let discovery = self.probes.borrow_mut().try_all(
            (&self.runner, &self.plan),
            (&execution.state(), ending, run),
            outcome.as_ref(),
            |it| self.classify(it),
        );
        match discovery {
            Some(Discovery::Refinement(refinement)) => {
                execution.release(outcome);
                return self.refine(refinement);
            }
            Some(Discovery::Limit(Limit::LongLoop)) => return self.limit(Limit::LongLoop),
            Some(Discovery::Limit(limit)) => self.limit(limit),
            Some(Discovery::Violation(rerun, outcome, length)) => {
                let state = rerun.state();
                if let Some(outcome) = outcome.filter(|_| state.crash.is_none()) {
                    self.take_outcome(&state, length, outcome);
                }
                self.take_faults(&state, length);
            }
            None if self.has_left_blind_loop(&execution.state(), ending) => {
                let sign = "a loop that touches no model type ended";
                self.limit(Limit::HiddenState(sign.to_owned()));
            }
            None => {}
        }
        // What follows a refused choice is possible too, but may be no part of this search.
        let length = ending.length(&execution.state());
        let is_judged = run != Run::Refused && execution.state().crash.is_none();
        let had_outcome = outcome.is_some();
        let spare = match outcome {
            Some(outcome) if is_judged => self.take_outcome(&execution.state(), length, outcome),
            other => other,
        };
        // An outcome that is kept may borrow from the copy of a static.
        if spare.is_some() || !had_outcome {
            execution.release(spare);
        }
        if self.plan.rules.reports_leaks
            && is_judged
            && is_sound
            && execution.state().has_live_arc()
        {
            self.look_for_leak(&mut execution.state());
        }
        self.take_faults(&execution.state(), length);
    }

    /// It did not leave by itself in its solo run, so something that is no model type let it go.
    fn has_left_blind_loop(&self, state: &State, ending: &Ending) -> bool {
        let has_left = |it: &Stopped| it.stopped.is_blind && state.has_ended(it.thread);
        !self.plan.rules.has_hidden_state && ending.loops.iter().any(has_left)
    }

    fn look_for_cycles(&self, graph: &Graph, length: usize) {
        let rules = &self.plan.rules;
        if !rules.tries_load_buffering || self.plan.strategy.budget().is_none() {
            return;
        }
        let findings = &mut *unpoisoned(&self.findings);
        if graph.may_read_ahead {
            findings.cycles.note_buffered(graph, length);
            if findings.cycles.has_left_out() {
                findings.bounds.insert(Bound::LoadBuffering);
            }
            return;
        }
        (findings.cycles).note_races(graph, length, &mut self.probes.borrow_mut().known_races);
        if rules.has_load_buffering {
            findings.cycles.note_histories(graph);
        } else if findings.cycles.has_scripts() {
            self.refine(Refinement::LoadBuffering);
        }
    }

    /// A bit for each claim that `outcome` violates.
    fn classify(&self, outcome: &T) -> u32 {
        let known = unpoisoned(&self.findings).outcomes.get(outcome).copied();
        known.unwrap_or_else(|| {
            (self.plan.classify.as_ref()).map_or(0, |classify| classify(outcome))
        })
    }

    /// Returns the outcome if it was known already.
    fn take_outcome(&self, state: &State, length: usize, outcome: T) -> Option<T> {
        let known = unpoisoned(&self.findings).outcomes.get(&outcome).copied();
        let violated = known.unwrap_or_else(|| self.classify(&outcome));
        self.probes.borrow_mut().violated |= violated;
        for claim in (0..u32::BITS).filter(|claim| violated >> claim & 1 == 1) {
            self.offer(state, length, Wrong::Claim(claim));
        }
        if known.is_some() {
            return Some(outcome);
        }
        self.note(|findings| _ = findings.outcomes.insert(outcome, violated));
        None
    }

    /// An `Arc` that is alive at the end may be part of the outcome, or of something that is made
    /// once and kept. It is a leak only if a second run, which drops its outcome, leaves one too.
    fn look_for_leak(&self, state: &mut State) {
        let mut may_hide_leak = state.may_hide_leak();
        if state.leak().is_some() && state.crash.is_none() {
            let all = Vec::from_iter(state.graph.events.ids());
            if let Some(mut rerun) = self.runner.along(&state.graph, &all, |_| {}) {
                rerun.finish();
                rerun.release(self.runner.take_outcome());
                let rerun = rerun.state();
                (state.crash, may_hide_leak) = (rerun.leak(), rerun.may_hide_leak());
            }
        }
        if may_hide_leak {
            self.bound(Bound::HeldByStatic);
        }
    }

    fn take_faults(&self, state: &State, length: usize) {
        self.probes.borrow_mut().has_fault |= state.has_race() || state.crash.is_some();
        if state.has_race() {
            self.offer(state, state.graph.events.len(), Wrong::Race);
        }
        let Some(crash) = &state.crash else {
            return;
        };
        match crash {
            Crash::Refused => return,
            Crash::Race => {}
            Crash::Memory(fault) => self.offer(state, length, Wrong::from(fault)),
            Crash::UseAfterFree(_) | Crash::Leak(..) => self.offer(state, length, Wrong::Memory),
            Crash::Deadlock | Crash::Hang | Crash::Panic(_) => {
                self.offer(state, length, Wrong::Crash)
            }
        }
        let mut findings = unpoisoned(&self.findings);
        findings.counts.crashes += 1;
        // Only a deadlock leaves nothing of its execution unexplored.
        if *crash != Crash::Deadlock {
            findings.note_limit(Limit::FirstViolation);
        }
        // A hang is slow to confirm.
        let is_enough = findings.counts.crashes >= MOST_CRASHES || *crash == Crash::Hang;
        drop(findings);
        if is_enough {
            self.limit(Limit::FirstViolation);
        }
    }

    fn offer(&self, state: &State, length: usize, wrong: Wrong) {
        let best = unpoisoned(&self.findings)
            .witnesses
            .get(&wrong)
            .map(|it| it.cost);
        let events = witness::needed(state, length, wrong);
        if let Some(best) = best.filter(|best| !best.reads_ahead) {
            let accesses = witness::accesses(&state.graph, &events);
            let is_tie = accesses == best.accesses;
            if accesses > best.accesses || is_tie && !self.probes.borrow_mut().may_try_tie() {
                return;
            }
        }
        if let Some(witness) = witness::simpler(state, length, wrong, &events, best) {
            self.note(|findings| findings.offer(wrong, witness));
        }
        if self.plan.stops_at_violation {
            self.limit(Limit::FirstViolation);
        }
    }
}

/// Notes what an execution touched.
fn survey<T>(findings: &mut Found<T>, state: &mut State) {
    findings.bounds.extend(std::mem::take(&mut state.bounds));
    findings
        .assumptions
        .extend(std::mem::take(&mut state.assumptions));
    (findings.assumptions).extend(state.suspects.first().map(|_| Assumption::UnseenOrder));
    findings.saw_debug |= state.has_stepped_in_debug;
    findings.sites.extend(std::mem::take(&mut state.sites));
    findings.most_steps = findings.most_steps.max(state.graph.events.len());
    findings.threads = findings.threads.max(state.threads.len());
    if state.rules.collects_sites {
        findings.saw_raw_cell |= state.graph.events.iter().any(|it| it.op.method.is_raw);
        findings.saw_pointer |= state
            .objects
            .iter()
            .any(|it| it.notation == Notation::Pointer);
    }
    // An instrument misses no import, and its threads may share plain memory alone.
    if state.rules.instrument.is_some() {
        (findings.saw_access, findings.saw_sharing) = (true, true);
    } else if !findings.saw_sharing {
        let events = &state.graph.events;
        findings.saw_access |= events
            .iter()
            .any(|it| it.op.object.is_some() || it.kind == Kind::Fence);
        findings.saw_sharing = events.iter().any(|it| {
            it.earlier_access
                .is_some_and(|other| events[other].thread != it.thread)
        });
    }
}

impl<T: Ord + Send + 'static> Host for Part<T> {
    fn rules(&self) -> &Rules {
        &self.plan.rules
    }

    fn wants_more(&self) -> bool {
        if self.is_final.get() || self.refinement.borrow().is_some() || self.quota.get() == 0 {
            return false;
        }
        if Instant::now() >= self.plan.deadline {
            self.limit(Limit::Time);
        }
        !self.is_final.get() && !self.signals.is_stopped.load(Relaxed)
    }

    fn begin(&self) -> Execution {
        self.quota.set(self.quota.get() - 1);
        self.signals.runs.fetch_add(1, Relaxed);
        self.runner.begin(Stacks::Coroutines)
    }

    fn end(&self, mut execution: Execution, run: Run) -> Graph {
        let ending = execution.finish();
        self.runner.last_size.set(execution.size());
        let (outcome, refinement) = (
            self.runner.take_outcome(),
            execution.state().refinement.take(),
        );
        if run == Run::StoreNotMade {
            self.bound(Bound::LoadBuffering);
        } else if let Some(refinement) = refinement {
            execution.release(outcome);
            self.refine(refinement);
        } else {
            self.take_in(&mut execution, &ending, run, outcome);
        }
        self.note(|findings| findings.counts.reruns += self.runner.reruns.take());
        // A thread that was left while it unwound makes this true on this worker for good.
        if std::thread::panicking() && self.refinement.borrow().is_none() {
            self.limit(match run {
                Run::StoreNotMade => Limit::Nondeterministic,
                _ => Limit::FirstViolation,
            });
        }
        std::mem::take(&mut execution.state().graph)
    }

    fn refine(&self, refinement: Refinement) {
        self.refinement.borrow_mut().get_or_insert(refinement);
    }

    fn limit(&self, limit: Limit) {
        let starts_again = self.plan.allows_hidden_state && matches!(limit, Limit::HiddenState(_));
        self.is_final
            .set(self.is_final.get() || !limit.lets_search_go_on() || starts_again);
        self.note(|findings| findings.note_limit(limit));
    }

    fn bound(&self, bound: Bound) {
        self.note(|findings| _ = findings.bounds.insert(bound));
    }
}
