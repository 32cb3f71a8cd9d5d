//! One run: it follows a path, leaves it, and goes on at no cost until it ends.

mod step;
mod threads;

use std::sync::atomic::AtomicBool;

use super::conflicts::{Conflicts, Reduction};
use super::path::{Call, Move, Step};
use super::prices::{Budget, Prices};
use super::signature::{EventName, Hash, Signature, absorb};
use super::visited::Junction;
use crate::model::engine::picks::{Pick, Spurious, is_seq_cst_fence};
use crate::model::engine::waits::{Readiness, Waits};
use crate::model::event::graph::{Kind, Source};
use crate::model::event::id::{EventId, ThreadId, ids};
use crate::model::event::op::Op;
use crate::model::rt::execution::Execution;

/// How a run leaves the path that it has followed.
#[derive(Clone, Copy)]
pub(super) enum Fork {
    /// The thread with this place among those that can run goes next.
    Switch { nth: usize, preempts: bool },
    /// The same thread goes next, with another pick.
    Repick {
        made: Move,
        /// Whether `SeqCst` may forbid it.
        may_break_seq_cst: bool,
    },
}

/// Why a run did not go as far as it could.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cut {
    /// Other runs have all that could follow.
    Redundant,
    /// The program did not do what it did before.
    Diverged,
    /// An exchange of a pointer turned out the other way, as the allocator used an address again in
    /// only one of the runs. That is the last event.
    OtherAddress,
    /// For the same reason, the path has a step that this run cannot take.
    NoSuchTurn,
}

/// A thread that was preempted, and has not run since.
struct Sleeper {
    thread: ThreadId,
    /// The first event after its preemption.
    since: EventId,
    signature: Hash,
}

pub(super) struct Run<'a> {
    execution: &'a mut Execution,
    reduction: Reduction,
    budget: Budget,
    last: ThreadId,
    /// Whether `last` has done anything that another thread could see, since it was switched to.
    has_acted: bool,
    /// See [`Move::keeps_yield`].
    keeps_yield: bool,
    /// Whether the last event is the join of a [`joiner`](Self::joiner).
    has_just_joined: bool,
    spurious: Spurious,
    /// The preemptions that it began with.
    bound: Option<u8>,
    sleepers: Vec<Sleeper>,
    /// The last step after a yield at which another thread could have run.
    declined_yield: Option<EventId>,
    waits: Waits,
    prices: Prices,
    picks: Vec<(Pick, Budget)>,
    signature: Signature,

    pub(super) junctions: Vec<Junction>,
    pub(super) conflicts: Conflicts,
    /// The steps that are not on the path.
    pub(super) steps: Vec<Step>,
    /// The other ways to go, each with the number of the step that it replaces.
    pub(super) forks: Vec<(usize, Fork)>,
}

impl<'a> Run<'a> {
    /// `execution` may have followed a script.
    pub(super) fn new(execution: &'a mut Execution, budget: Budget, reduction: Reduction) -> Self {
        let capacity = execution.state().graph.events.capacity();
        let events = execution.state().graph.events.ids();
        let mut run = Self {
            execution,
            reduction,
            budget,
            last: ThreadId::MAIN,
            has_acted: false,
            keeps_yield: false,
            has_just_joined: false,
            spurious: Spurious::default(),
            bound: budget.preemptions,
            signature: Signature::with_capacity(capacity),
            junctions: Vec::new(),
            sleepers: Vec::new(),
            declined_yield: None,
            waits: Waits::default(),
            prices: Prices::default(),
            picks: Vec::new(),
            conflicts: Conflicts::default(),
            steps: Vec::with_capacity(64),
            forks: Vec::new(),
        };
        events.for_each(|event| _ = run.note(event, None, 0));
        run
    }

    #[inline]
    pub(super) fn replay(&mut self, step: &Step) -> Result<(), Cut> {
        let Call {
            method,
            site,
            object,
            kind,
        } = step.call;
        let is_same = |op: &Op| op.object == object && op.is_same_call(&Op::new(method, site));
        let fits = !self.execution.is_over()
            && (self.execution.state().threads.get(step.made.thread))
                .and_then(|it| it.pending.as_ref())
                .is_some_and(|op| is_same(op) || step.made.pick == Pick::TimeOut);
        if !fits {
            return Err(Cut::Diverged);
        } else if !self.is_possible(step.made) {
            return Err(Cut::NoSuchTurn);
        }
        match self.make(step.made) {
            Some(made) if made == kind => Ok(()),
            Some(_) if self.is_on_pointer(step.call) => {
                self.record(step.made, false, false);
                // What follows its other result is the path that this run has left.
                *self.steps[0].has_turned.get_mut() = true;
                Err(Cut::OtherAddress)
            }
            _ => Err(Cut::Diverged),
        }
    }

    #[cold]
    fn is_on_pointer(&self, call: Call) -> bool {
        (call.object).is_some_and(|it| self.execution.state().graph.objects[it].is_pointer)
    }

    /// How many events it has made.
    pub(super) fn length(&self) -> usize {
        self.execution.state().graph.events.len()
    }

    pub(super) fn go_on(&mut self, fork: Option<Fork>) -> Result<(), Cut> {
        match fork {
            Some(Fork::Repick { made, .. }) if !self.is_possible(made) => {
                return Err(Cut::NoSuchTurn);
            }
            Some(Fork::Repick { made, .. }) => {
                let op = self.execution.pending(made.thread).ok_or(Cut::Diverged)?;
                let passes_stores = self.list_picks(made.thread, &op, self.budget);
                self.add(made, passes_stores, false);
            }
            Some(Fork::Switch { nth, preempts }) => {
                (self.switch(nth, preempts, false)).ok_or_else(|| self.why_no_candidate())??;
            }
            None => {}
        }
        while !self.execution.is_over() {
            let last = self.last;
            let op = self.execution.pending(last);
            if self.execution.state().is_half_way(last) {
                self.add(self.plain_move(last), false, false);
            } else if let Some(joiner) = op.is_none().then(|| self.joiner()).flatten() {
                self.add(self.plain_move(joiner), false, false);
            } else if op.is_some_and(|op| !op.follows_hint)
                && self.execution.is_ready(last)
                && !(self.has_just_joined || self.keeps_yield)
            {
                let is_open = op.is_some_and(|op| self.may_preempt(&op));
                self.advance(self.plain_move(last), is_open, true)?;
            } else if let Some(start) = op.and_then(|_| self.turn_in_vain(last)) {
                // A preemption inside the turn could give it news, and no later event will show that.
                let turn = ids::<EventId>(start.index()..self.length());
                self.conflicts.marked.extend(turn);
                return Err(Cut::Redundant);
            } else if let Some(result) = self.switch(0, false, true) {
                result?;
            } else if (self.sleepers.iter()).any(|it| self.execution.is_ready(it.thread)) {
                return Err(Cut::Redundant);
            } else {
                let Some(thread) = self.execution.state().next_to_time_out() else {
                    break;
                };
                let pick = Pick::TimeOut;
                self.add(
                    Move {
                        pick,
                        ..self.plain_move(thread)
                    },
                    false,
                    false,
                );
            }
        }
        Ok(())
    }

    /// For when it has ended.
    pub(super) fn mark_waits(&mut self) {
        self.conflicts.mark_waits(&self.execution.state());
    }

    /// The names of the events that it has marked.
    pub(super) fn marked_names(&self) -> Vec<EventName> {
        let graph = &self.execution.state().graph;
        let name = |&it: &EventId| self.signature.name_after(graph.events[it].previous);
        self.conflicts.marked.iter().map(name).collect()
    }

    /// Notes the state before the next step, from which there is more than one way on.
    #[inline]
    fn note_junction(&mut self) {
        if !self.reduction.ignores_order() {
            return;
        }
        // A thread that cannot go on has no claim to the next step.
        let readiness = self.waits.readiness(self.execution, self.last);
        let state = &*self.execution.state();
        let last = match readiness {
            Readiness::Waits => 0,
            _ => {
                let flags = [true, self.has_acted, self.has_just_joined, self.keeps_yield];
                let how = (flags.into_iter()).fold(0, |all, it| all << 1 | u128::from(it));
                u128::from(state.threads[self.last].id) << 64 | how
            }
        };
        let stale_reads = u128::from(self.budget.stale_reads.unwrap_or(0)) << 8;
        let sleepers = self.sleepers.iter().map(|it| it.signature);
        let sum = sleepers.fold(self.signature.of_graph(state), Hash::wrapping_add);
        self.junctions.push(Junction {
            at: state.graph.events.len(),
            state: absorb(sum, last | stale_reads),
            preemptions: self.bound.unwrap_or(0) - self.budget.preemptions.unwrap_or(0),
        });
    }

    #[inline]
    fn plain_move(&self, thread: ThreadId) -> Move {
        Move {
            thread,
            pick: Pick::Newest,
            preempts: false,
            wakes: false,
            keeps_yield: self.keeps_yield && thread == self.last,
            budget: self.budget,
        }
    }

    /// Makes a move that is not on the path.
    #[inline]
    fn add(&mut self, made: Move, passes_stores: bool, is_open: bool) {
        if self.make(made).is_some() {
            self.record(made, passes_stores, is_open);
        }
    }

    #[inline]
    fn record(&mut self, made: Move, passes_stores: bool, is_open: bool) {
        let graph = &self.execution.state().graph;
        let id = graph.last(made.thread);
        self.steps.push(Step {
            made,
            call: Call::of(&graph.events[id]),
            name: self.signature.name_after(graph.events[id].previous),
            is_watching: AtomicBool::new(false),
            is_open: AtomicBool::new(is_open),
            has_turned: AtomicBool::new(false),
        });
        self.conflicts.mark(graph, &graph.events[id], passes_stores);
        #[cfg(test)]
        if self.reduction == Reduction::None {
            self.conflicts.marked.push(id);
        }
    }

    /// The kind of the event. `None` if the execution crashed before that was added.
    #[inline]
    fn make(&mut self, made: Move) -> Option<Kind> {
        let id = self.execution.state().graph.events.next_id();
        if !self.sleepers.is_empty() {
            self.sleepers.retain(|it| it.thread != made.thread);
        }
        if made.preempts && self.reduction.lets_threads_sleep() {
            let sleeper = &self.execution.state().threads[self.last];
            self.sleepers.push(Sleeper {
                thread: self.last,
                since: id,
                signature: self.signature.of_sleep(sleeper.id, sleeper.pending),
            });
        }
        let wake = match made.wakes {
            true => 1 + self.waits.wake(self.execution, made.thread),
            false => 0,
        };
        (self.budget, self.keeps_yield) = (made.budget, made.keeps_yield);
        made.pick.step(self.execution, made.thread);
        let stale = match made.pick {
            Pick::Stale(store) => Some(store),
            _ => None,
        };
        self.note(id, stale, wake)
    }

    #[inline]
    fn note(&mut self, id: EventId, stale: Option<Source>, wake: u8) -> Option<Kind> {
        let graph = &self.execution.state().graph;
        let event = graph.events.get(id)?;
        self.signature.note(graph, stale, wake);
        self.prices.note(graph, id, event);
        if is_seq_cst_fence(&event.op) {
            self.conflicts.note_fence(id);
        }
        if event.is_spurious() {
            self.spurious.note(&event.op);
        }
        self.has_acted = self.has_acted && self.last == event.thread
            || !matches!(
                event.kind,
                Kind::Start | Kind::Join | Kind::Choice | Kind::Note
            );
        self.has_just_joined = event.kind == Kind::Join
            && self.reduction.ignores_order()
            && event.source.event().is_some_and(|exit| exit.next() == id);
        self.last = event.thread;
        Some(event.kind)
    }
}
