//! How many turns a wait takes when yields give way, as in loom.
//!
//! A wait is stopped once a turn repeats. But its thread may be counting the turns, and loom takes
//! more of them: after each yield it runs another thread, and when that gives way or is preempted, the
//! wait has its next turn. So here too a wait that yields *earns* turns, at least one for each of loom's:
//!
//! - One whenever another thread yields, blocks or ends. The repeated turns of another wait earn
//!   nothing, or two waits would go on for ever. loom does not finish with those either.
//! - One for each preemption that is spent. A wait may spend one just to take a turn, since the search
//!   leaves out the preemptions that change no graph.
//!
//! An earned turn need not be taken, so every smaller number is explored too. With no bound there
//! is nothing to spend, and `search::turns` does this job.

use super::signature::{Hash, absorb};
use crate::model::event::graph::Kind;
use crate::model::event::id::{IdVec, ThreadId};
use crate::model::event::op::{Awaits, Class, Op};
use crate::model::rt::state::State;

/// One run's.
#[derive(Default)]
pub(super) struct Turns {
    waits: Vec<Wait>,
    yields: IdVec<ThreadId, Yields>,
}

/// A thread whose last turn repeated the one before it, and had a yield.
struct Wait {
    thread: ThreadId,
    /// The steps in a turn.
    turn: usize,
    steps_left: usize,
}

/// Where a thread has yielded: the index of the event before, and its number of yields by then.
#[derive(Default)]
struct Yields(Vec<(usize, usize)>);

impl Yields {
    fn total(&self) -> usize {
        self.0.last().map_or(0, |it| it.1)
    }

    fn since(&self, index: usize) -> usize {
        let earlier = self.0.iter().rfind(|it| it.0 < index);
        self.total() - earlier.map_or(0, |it| it.1)
    }
}

fn last_index(state: &State, thread: ThreadId) -> usize {
    state.graph.events[state.graph.last(thread)].index as usize
}

/// How often `thread` gives way before its next step, if that step has to wait whenever it can.
fn chances_to_give_way(state: &State, thread: ThreadId) -> usize {
    let may_block =
        |op: Op| op.method.awaits != Awaits::Nothing || matches!(op.method.class, Class::Join);
    let thread = &state.threads[thread];
    thread.pause.yields as usize
        + usize::from(thread.pause.yields > 0 && thread.pending.is_some_and(may_block))
}

impl Turns {
    /// Whether `thread` has a turn left. `None` if it is in no wait that yields.
    #[inline]
    pub(super) fn has_left(&self, thread: ThreadId) -> Option<bool> {
        let wait = self.waits.iter().find(|it| it.thread == thread);
        wait.map(|it| it.steps_left > 0)
    }

    /// Gives each wait so many more turns.
    #[inline]
    pub(super) fn earn(&mut self, turns: usize) {
        (self.waits.iter_mut()).for_each(|it| it.steps_left += turns * it.turn);
    }

    /// Gives the wait of `thread` one turn to read its news. Returns whether it is in one.
    pub(super) fn grant(&mut self, thread: ThreadId) -> bool {
        let wait = self.waits.iter_mut().find(|it| it.thread == thread);
        wait.map(|it| it.steps_left += it.turn).is_some()
    }

    /// Takes in each step, in order. Returns whether it was part of a repeated turn.
    #[inline]
    pub(super) fn note(&mut self, state: &mut State, thread: ThreadId) -> bool {
        if let yields @ 1.. = state.threads[thread].pause.yields as usize {
            let own = self.yields.entry(thread);
            own.0
                .push((last_index(state, thread), own.total() + yields));
        }
        if let Some(place) = self.waits.iter().position(|it| it.thread == thread) {
            let wait = &mut self.waits[place];
            if state.goes_on_repeating(thread, wait.turn) {
                wait.steps_left = wait.steps_left.saturating_sub(1);
                return true;
            }
            self.waits.remove(place);
        }
        if !self.waits.is_empty() {
            self.earn_by_step(state, thread);
        }
        if self.yields.get(thread).is_some_and(|it| it.0.len() >= 2) {
            self.look_for_wait(state, thread);
        }
        false
    }

    fn earn_by_step(&mut self, state: &mut State, thread: ThreadId) {
        if state.is_half_way(thread) {
            return;
        }
        let next = state.threads[thread].pending;
        let stops = next.is_none_or(|op| state.is_blocked(&op)) || state.looping(thread).is_some();
        let turns = chances_to_give_way(state, thread).max(stops.into());
        if turns > 0 {
            // This step may have ended another wait, which still makes the yields of its last turn.
            self.earn(turns);
            self.earn_by_last_turns(state);
        }
    }

    fn earn_by_last_turns(&mut self, state: &State) {
        let further_yields = |wait: &Wait| {
            let start = last_index(state, wait.thread) + 1 - wait.turn;
            self.yields[wait.thread].since(start).saturating_sub(1)
        };
        let all: usize = self.waits.iter().map(further_yields).sum();
        for place in 0..self.waits.len() {
            let turns = all - further_yields(&self.waits[place]);
            self.waits[place].steps_left += turns * self.waits[place].turn;
        }
    }

    fn look_for_wait(&mut self, state: &mut State, thread: ThreadId) -> Option<()> {
        let stopped = state.looping(thread).filter(|it| it.key != 0)?;
        let steps_since_yield = last_index(state, thread) - self.yields[thread].0.last()?.0;
        let steps_to_yield = stopped
            .turn
            .checked_sub(steps_since_yield)
            .filter(|&it| it > 0)?;
        let steps_left =
            steps_to_yield % stopped.turn + self.earned_before(state, thread) * stopped.turn;
        self.waits.push(Wait {
            thread,
            turn: stopped.turn,
            steps_left,
        });
        // The loop may yet be one that ends by itself.
        state.woken.push((state.graph.last(thread), stopped));
        Some(())
    }

    /// The turns that a new wait of `thread` has earned already.
    fn earned_before(&self, state: &State, thread: ThreadId) -> usize {
        let graph = &state.graph;
        let others = || (state.threads.ids()).filter(|&it| it != thread && !state.has_ended(it));
        let total = |it| self.yields.get(it).map_or(0, Yields::total);
        // The search takes a thread's yields all at once, and runs a join early.
        let held_over = |it| {
            let has_joined =
                graph.threads[it].is_some_and(|it| graph.events[it].kind == Kind::Join);
            chances_to_give_way(state, it).saturating_sub(1) + usize::from(has_joined)
        };
        let held_over: usize = (others().filter(|&it| self.has_left(it).is_none()))
            .map(held_over)
            .sum();
        // loom prefers the thread that has yielded least, so two waits run until they have caught up.
        let most_yields = others().map(total).max().filter(|_| others().count() > 1);
        let behind = most_yields.unwrap_or(0).saturating_sub(total(thread));
        held_over + behind
    }

    /// What the waits have left.
    #[inline]
    pub(super) fn signature(&self, state: &State) -> Hash {
        let of = |it: &Wait| absorb(state.threads[it.thread].id.into(), it.steps_left as Hash);
        self.waits.iter().map(of).fold(0, Hash::wrapping_add)
    }
}
