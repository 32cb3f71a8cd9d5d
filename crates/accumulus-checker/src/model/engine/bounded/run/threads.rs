//! Which thread goes next.

use super::{Cut, Fork, Run, Sleeper};
use crate::model::engine::bounded::conflicts::Reduction;
use crate::model::engine::bounded::path::Move;
use crate::model::engine::picks::{Pick, is_seq_cst_fence};
use crate::model::engine::waits::Readiness;
use crate::model::event::graph::{Event, Kind};
use crate::model::event::id::{EventId, ThreadId};
use crate::model::event::op::{Class, Effect, Op};

impl Run<'_> {
    /// `None` if there is no such thread. `is_new` is whether no run has been here on this path.
    pub(super) fn switch(
        &mut self,
        nth: usize,
        preempts: bool,
        is_new: bool,
    ) -> Option<Result<(), Cut>> {
        let budget = |thread| match preempts || self.declines(thread) {
            true => self.budget.after_preemption(),
            false => Some(self.budget),
        };
        let candidates = self.candidates(preempts);
        let candidates = candidates.filter_map(|(thread, it)| Some((thread, it, budget(thread)?)));
        let mut candidates = candidates.skip(nth);
        let ((thread, readiness, budget), has_next) =
            (candidates.next()?, candidates.next().is_some());
        drop(candidates);
        let at = self.execution.state().graph.events.next_id();
        if has_next && is_new {
            self.note_junction();
        }
        if has_next {
            let nth = nth + 1;
            self.forks
                .push((at.index(), Fork::Switch { nth, preempts }));
        }
        if (has_next || nth > 0 || preempts) && self.execution.pending(thread)?.follows_hint {
            self.declined_yield = Some(at);
        }
        let made = Move {
            preempts,
            wakes: readiness == Readiness::HasNews,
            keeps_yield: self.would_keep_yield(thread),
            budget,
            ..self.plain_move(thread)
        };
        Some(self.advance(made, false, is_new && !has_next))
    }

    /// The threads that can run, from the one after the last. That one comes at the end.
    #[inline]
    fn candidates(&self, preempts: bool) -> impl Iterator<Item = (ThreadId, Readiness)> {
        let count = self.execution.threads().len();
        let threads = (1..count + usize::from(!preempts))
            .map(move |offset| ThreadId::new((self.last.index() + offset) % count));
        threads
            .map(|thread| (thread, self.waits.readiness(self.execution, thread)))
            .filter(|&(thread, it)| it != Readiness::Waits && self.may_matter(thread, None))
    }

    /// Whether the running thread could be preempted before `op`, to any purpose. If it has not
    /// acted yet, the other thread could have been switched to in its place.
    #[inline]
    pub(super) fn may_preempt(&self, op: &Op) -> bool {
        let may_conflict = op.object.is_some() || is_seq_cst_fence(op);
        self.budget.preemptions != Some(0)
            && match self.reduction {
                Reduction::Values | Reduction::Graphs => may_conflict && self.has_acted,
                Reduction::Orders => may_conflict,
                #[cfg(test)]
                Reduction::None => true,
            }
            && self.candidates(true).next().is_some()
    }

    /// Whether `thread` is awake, for this pick or with `None` for any.
    #[inline]
    pub(super) fn may_matter(&self, thread: ThreadId, pick: Option<Pick>) -> bool {
        let Some(&Sleeper { since, .. }) = self.sleepers.iter().find(|it| it.thread == thread)
        else {
            return true;
        };
        // Where order counts, to read an old store late is not the same as to have read it early.
        let pick = pick.filter(|_| self.reduction.ignores_order());
        let state = &*self.execution.state();
        state.threads[thread].pending.is_none_or(|op| {
            let concurrent = op.object.and_then(|it| self.prices.concurrent_store(it));
            // Its stale reads may have become free.
            concurrent.is_some_and(|store| store >= since)
                || self.conflicts.has_arisen(state, (thread, &op), pick, since)
        })
    }

    /// Whether `thread` would go on after a yield at which it has to give way. That costs a
    /// preemption.
    fn declines(&self, thread: ThreadId) -> bool {
        // A thread may hand the turn straight back with no step: by a second yield, by a wait just
        // after a yield, or after a join that ran early.
        let may_hand_back = |it| {
            let waits = self.waits.readiness(self.execution, it) == Readiness::Waits;
            let state = self.execution.state();
            let last = state.graph.threads[it].map(|it| state.graph.events[it].kind);
            state.threads[it].yields > u32::from(!waits) || last == Some(Kind::Join)
        };
        let is_exit = |op: Op| matches!(op.method.class, Class::Exit);
        thread == self.last
            && self.execution.state().rules.yields_give_way
            && self.has_yielded(thread)
            && !self.execution.pending(thread).is_some_and(is_exit)
            && !self.others_than(thread).any(may_hand_back)
            && self.can_give_way(thread)
    }

    /// Whether a yield is still in force once `thread` has taken its next step. loom holds one over
    /// until there is a thread to give way to, and so has a free switch there.
    fn would_keep_yield(&self, thread: ThreadId) -> bool {
        let yields = self.execution.state().threads[thread].yields;
        let is_in_force = match thread == self.last {
            true => self.keeps_yield || yields > 0,
            // The switch away from it has spent one.
            false => yields > 1,
        };
        is_in_force && !self.can_give_way(thread)
    }

    fn has_yielded(&self, thread: ThreadId) -> bool {
        self.execution.state().threads[thread].yields > 0
    }

    /// Whether loom would have another thread to run. It holds back one that stands before a lock
    /// that is taken, even if that would only try it.
    fn can_give_way(&self, thread: ThreadId) -> bool {
        let is_at_taken_lock = |it| {
            let state = self.execution.state();
            state.threads[it].pending.is_some_and(|op| {
                let lock = op.object.filter(|&it| state.graph.objects[it].is_chain);
                lock.is_some_and(|it| op.effect(state.newest_value(it)) == Effect::Read)
            })
        };
        self.others_than(thread).any(|it| {
            self.waits.readiness(self.execution, it) != Readiness::Waits && !is_at_taken_lock(it)
        })
    }

    fn others_than(&self, thread: ThreadId) -> impl Iterator<Item = ThreadId> + use<> {
        self.execution.threads().filter(move |&it| it != thread)
    }

    /// The thread that waits for the one that has just ended. Its join conflicts with nothing, so it
    /// runs at once, and the free switch comes after it. Otherwise a thread that joins several others
    /// would be switched to only to wait again.
    pub(super) fn joiner(&self) -> Option<ThreadId> {
        let joins = |op: Op| matches!(op.method.class, Class::Join) && op.joined() == self.last;
        let mut threads = (self.execution.threads()).filter(|_| self.reduction.ignores_order());
        threads.find(|&it| self.execution.pending(it).is_some_and(joins))
    }

    /// Where the last turn of `thread` began, if it is stopped after one that it need not have taken:
    /// it read a stale value again, or went on after a yield when another thread could have run. The
    /// turn repeated the one before it, so the same execution exists without it, and costs no more.
    pub(super) fn turn_in_vain(&self, thread: ThreadId) -> Option<EventId> {
        let state = &mut *self.execution.state();
        let stopped = state.looping(thread).filter(|it| it.key != 0)?;
        let graph = &state.graph;
        let is_stale = |event: &Event| {
            let newest = graph.newest_at(event.earlier_access);
            match self.reduction {
                // An older store of the same value may be the only pick.
                Reduction::Values => event.value != graph.value(event.object(), newest),
                _ => event.source != newest,
            }
        };
        let is_in_vain = |(id, event): (EventId, &Event)| {
            self.declined_yield == Some(id) || event.is_read() && is_stale(event)
        };
        let turn = || self.waits.last_turn(graph, thread, stopped);
        turn()
            .any(is_in_vain)
            .then(|| turn().last())?
            .map(|it| it.0)
    }

    /// Whether a thread is awake can depend on whether its exchange of a pointer would succeed.
    #[cold]
    pub(super) fn why_no_candidate(&self) -> Cut {
        let is_at_pointer = |it: &Sleeper| {
            let object = self.execution.pending(it.thread).and_then(|op| op.object);
            object.is_some_and(|it| self.execution.state().graph.objects[it].is_pointer)
        };
        match self.sleepers.iter().any(is_at_pointer) {
            true => Cut::NoSuchTurn,
            false => Cut::Diverged,
        }
    }
}
