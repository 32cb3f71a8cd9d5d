//! One run. A thread goes on until it comes to a [`Point`], yields, waits or ends, and only then is
//! there a choice of threads.

use super::ahead::{Ahead, Step};
use super::clock::{Clock, MOST_THREADS};
use super::conflicts::Conflicts;
use super::path::{Diverged, Path, Threads, only};
use super::reads::Reads;
use super::stores::Stores;
use crate::model::event::graph::Source;
use crate::model::event::id::{EventId, ThreadId, ids};
use crate::model::event::op::{Awaits, Class, Op, Point};
use crate::model::rt::execution::Execution;
use crate::model::rt::fault::Assumption;
use crate::model::rt::state::State;
use crate::model::rt::step::Choice;

/// A destructor that yields more often than this is taken to wait for another thread.
const YIELDS_BEFORE_A_WAIT: usize = 16;

/// Why a run was left before its end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stop {
    /// The program did not do what it did before.
    Diverged,
    /// The memory model forbids every read that is left to try.
    Forbidden,
    TooManyBranches,
    TooManyThreads,
}

impl From<Diverged> for Stop {
    fn from(Diverged: Diverged) -> Self {
        Self::Diverged
    }
}

pub(super) struct Run<'a> {
    execution: &'a mut Execution,
    path: &'a mut Path,
    reads: &'a mut Reads,
    /// How many more switches, reads and spurious choices loom allows.
    branches_left: usize,
    current: ThreadId,
    /// Whether `current` has yielded, and has had no thread to give way to since.
    gives_way: bool,
    yields: Clock,
    /// The threads that stood before a `try_lock` while another took the lock. loom has them wait.
    overtaken: Threads,
    ahead: Ahead,
    conflicts: Conflicts,
    stores: Stores,
    readable: Vec<Source>,
}

impl<'a> Run<'a> {
    pub(super) fn new(
        execution: &'a mut Execution,
        path: &'a mut Path,
        reads: &'a mut Reads,
        most_branches: usize,
    ) -> Self {
        Self {
            execution,
            path,
            reads,
            branches_left: most_branches,
            current: ThreadId::MAIN,
            gives_way: false,
            yields: Clock::default(),
            overtaken: 0,
            ahead: Ahead::default(),
            conflicts: Conflicts::default(),
            stores: Stores::default(),
            readable: Vec::new(),
        }
    }

    pub(super) fn go_to_end(mut self) -> Result<(), Stop> {
        while (self.ahead.first(self.current).is_some() || self.go_to_switch()?) && self.switch()? {
            let taken = self.ahead.pop(self.current);
            let step = taken.map_or_else(|| self.next_step(), Ok)?;
            if let Some(point) = step.op.method.point.filter(|_| !step.is_yield) {
                (self.conflicts).note(self.current, &step.op, point, self.path.last_switch());
            }
            self.ahead.note(self.current, &step.op);
            if taken.is_some() {
                if self.ahead.is_unsure(self.current) {
                    self.part_from_loom();
                }
                continue;
            }
            let is_early_join = matches!(step.op.method.class, Class::Join)
                && self.execution.state().is_blocked(&step.op);
            if is_early_join && !self.run_ahead(step.op.joined())? {
                break;
            }
            self.take(&step)?;
        }
        Ok(())
    }

    #[inline]
    fn next_step(&self) -> Result<Step, Stop> {
        let op = self.execution.pending(self.current).ok_or(Stop::Diverged)?;
        let is_yield = self.has_yielded();
        Ok(Step { op, is_yield })
    }

    #[inline]
    fn take(&mut self, step: &Step) -> Result<(), Stop> {
        if step.is_yield {
            self.execution.step(self.current, Choice::Newest);
            (self.stores).note_yield(&self.execution.state().graph, self.current);
        } else if let Some(point) = step.op.method.point {
            self.pass_point(&step.op, point)?;
        }
        Ok(())
    }

    /// Runs `joined` to its end, [ahead](Ahead) of loom. While it waits, the others take steps in
    /// turn. Returns whether the execution goes on.
    #[cold]
    fn run_ahead(&mut self, joined: ThreadId) -> Result<bool, Stop> {
        let (joiner, mut last, mut yields) = (self.current, joined.index(), 0);
        for _ in 0..=self.branches_left {
            let state = self.execution.state();
            let has_yielded = state.threads[joined].yields > 0;
            yields += usize::from(has_yielded);
            if state.has_ended(joined) {
                self.current = joiner;
                return Ok(true);
            } else if state.can_run(joined) && !(has_yielded && yields > YIELDS_BEFORE_A_WAIT) {
                self.current = joined;
            } else {
                let count = state.threads.len();
                let mut in_turn = (1..=count).map(|it| ThreadId::new((last + it) % count));
                let Some(next) = in_turn.find(|&it| state.can_run(it)) else {
                    return Ok(false);
                };
                (self.current, last) = (next, next.index());
            }
            drop(state);
            if self.current != joined {
                // This step comes before the joiner's next, and in loom it comes after.
                self.part_from_loom();
                (self.execution.state().assumptions).insert(Assumption::OrdersAlike);
            }
            let step = self.next_step()?;
            self.ahead.push(self.current, step);
            self.take(&step)?;
            if !self.go_to_switch()? {
                return Ok(false);
            }
        }
        Err(Stop::TooManyBranches)
    }

    /// For where the steps that were taken ahead may not be loom's.
    #[cold]
    fn part_from_loom(&mut self) {
        self.guess_open_races();
        self.path.doubt();
    }

    /// Whether the next step of the current thread stands for a yield.
    #[inline]
    fn has_yielded(&self) -> bool {
        self.execution.state().threads[self.current].yields > 0
    }

    /// Runs the current thread for as long as loom would. Returns whether the execution goes on.
    #[inline]
    fn go_to_switch(&mut self) -> Result<bool, Stop> {
        while !self.execution.is_over() {
            let op = self.execution.pending(self.current);
            let goes_on = |op: &Op| {
                op.method.point.is_none()
                    && !self.has_yielded()
                    && !self.execution.state().is_blocked(op)
            };
            match op.filter(goes_on) {
                Some(op) => self.step_plainly(&op)?,
                None => {
                    // loom does not wait for the maker of a `lazy_static!`. It makes another value.
                    let waits =
                        |op: Op| op.method.point.is_none() && op.method.awaits == Awaits::Lock;
                    if op.is_some_and(waits) && !self.has_yielded() {
                        self.guess_open_races();
                    }
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    #[inline]
    fn step_plainly(&mut self, op: &Op) -> Result<(), Stop> {
        let (thread, next) = (self.current, self.execution.state().graph.events.next_id());
        let choice = match op.method.class {
            Class::Spurious => {
                self.count_branch()?;
                Choice::Option(self.path.take_pick(2, |_| true)?.unwrap_or(0) as u64)
            }
            Class::Spawn => {
                let child = self.execution.state().threads.next_id();
                if child.index() == MOST_THREADS {
                    return Err(Stop::TooManyThreads);
                }
                self.conflicts.note_spawn(thread, child);
                Choice::Newest
            }
            Class::Read(_) | Class::ReadExclusively => {
                let graph = &mut self.execution.state().graph;
                (self.stores.last_made(op.object()))
                    .filter(|&it| self.reads.allow(graph, thread, op, it))
                    .map_or(Choice::Newest, Choice::Read)
            }
            _ => Choice::Newest,
        };
        self.execution.step_whole(thread, choice);
        let graph = &self.execution.state().graph;
        events_from(graph.events.len(), next).for_each(|it| self.stores.note_plain(graph, it));
        Ok(())
    }

    #[inline]
    fn pass_point(&mut self, op: &Op, point: Point) -> Result<(), Stop> {
        let thread = self.current;
        self.overtaken &= !only(thread);
        match point {
            Point::Load | Point::Write => return self.access_atomic(op, point),
            Point::Lock(admits) | Point::TryLock(admits) => {
                let state = &*self.execution.state();
                let is_taken = admits(state.newest_value(op.object()));
                let is_rival = |&it: &ThreadId| {
                    let next = state.threads[it].pending;
                    is_taken && it != thread && next.is_some_and(|it| it.object == op.object)
                };
                let rivals = state.threads.ids().filter(is_rival);
                rivals.for_each(|it| self.overtaken |= only(it));
            }
            _ => {}
        }
        self.execution.step_whole(thread, Choice::Newest);
        Ok(())
    }

    #[inline]
    fn access_atomic(&mut self, op: &Op, point: Point) -> Result<(), Stop> {
        let (thread, next) = (self.current, self.execution.state().graph.events.next_id());
        (self.stores).begin_history(&self.execution.state(), op.object());
        let choice = match op.method.class {
            Class::Store => Choice::Newest,
            _ => Choice::Read(self.pick_store(op, point)?),
        };
        self.execution.step_whole(thread, choice);
        let graph = &self.execution.state().graph;
        events_from(graph.events.len(), next).for_each(|it| self.stores.note(graph, it));
        Ok(())
    }

    #[inline]
    fn pick_store(&mut self, op: &Op, point: Point) -> Result<Source, Stop> {
        self.count_branch()?;
        let (thread, mut state, mut has_refused) = (self.current, self.execution.state(), false);
        (self.stores).list(&state.graph, (thread, op, point), &mut self.readable);
        let taken = self.path.take_pick(self.readable.len(), |it| {
            let is_allowed = (self.reads).allow(&mut state.graph, thread, op, self.readable[it]);
            has_refused |= !is_allowed;
            is_allowed
        })?;
        drop(state);
        if has_refused {
            self.guess_open_races();
        }
        Ok(self.readable[taken.ok_or(Stop::Forbidden)?])
    }

    /// For where loom goes on with a run that is forbidden. The races that it finds there can lead it
    /// to runs that are allowed, so each that it could find is a guess.
    #[cold]
    fn guess_open_races(&mut self) {
        // A race with a step that is yet to come can ask for a switch at the start of this turn.
        self.path.guess_race(self.path.last_switch());
        let state = self.execution.state();
        let threads = state
            .threads
            .ids()
            .filter(|&it| self.ahead.next_op(&state, it).is_some());
        for switch in threads.flat_map(|it| self.conflicts.open_races(it)) {
            self.path.guess_race(switch);
        }
    }

    /// Chooses the thread that goes next. Returns whether any can.
    #[inline]
    fn switch(&mut self) -> Result<bool, Stop> {
        self.count_branch()?;
        let taken = self.ahead.first(self.current);
        if taken.map_or_else(|| self.has_yielded(), |it| it.is_yield) {
            self.gives_way = true;
            self.yields[self.current] += 1;
        }
        self.gives_way &= self.is_enabled(&self.execution.state(), self.current);
        if self.path.is_new() && !self.add_switch() {
            return Ok(false);
        }
        let next = self.path.take_switch()?;
        self.gives_way &= next == self.current;
        self.current = next;
        match self.is_enabled(&self.execution.state(), next) {
            true => Ok(true),
            false => Err(Stop::Diverged),
        }
    }

    /// Returns whether any thread can run.
    fn add_switch(&mut self) -> bool {
        let state = &*self.execution.state();
        let mut enabled = 0;
        for thread in state.threads.ids() {
            enabled |= only(thread) * Threads::from(self.is_enabled(state, thread));
            let op = self.ahead.next_op(state, thread).copied();
            let race = |op: Op| self.conflicts.race(thread, &op, op.method.point?);
            if let Some(switch) = op.and_then(race) {
                self.path.reverse_race(switch, thread);
            }
        }
        let runnable = enabled & !(only(self.current) * Threads::from(self.gives_way));
        let threads = state.threads.ids().filter(|&it| runnable & only(it) != 0);
        let first = threads.min_by_key(|&it| (it != self.current, self.yields[it]));
        let first = first.or(self.gives_way.then_some(self.current));
        first.inspect(|&it| self.path.add_switch(it, runnable, enabled));
        first.is_some()
    }

    #[inline]
    fn is_enabled(&self, state: &State, thread: ThreadId) -> bool {
        let op = self.ahead.next_op(state, thread);
        op.is_some_and(|op| match op.method.point {
            // A step that is taken waits for nothing, but another thread's lock holds it up in loom.
            Some(Point::Lock(admits)) if state.has_ended(thread) => {
                admits(state.newest_value(op.object()))
            }
            _ if self.ahead.first(thread).is_some() => true,
            Some(Point::TryLock(_)) if self.overtaken & only(thread) == 0 => true,
            Some(Point::Lock(admits) | Point::TryLock(admits)) => {
                admits(state.newest_value(op.object()))
            }
            // loom's join does not wait for the destructors of thread-locals.
            _ if matches!(op.method.class, Class::Join) => {
                self.conflicts.has_returned(op.joined()) || !state.is_blocked(op)
            }
            _ => !state.is_blocked(op),
        })
    }

    #[inline]
    fn count_branch(&mut self) -> Result<(), Stop> {
        self.branches_left = (self.branches_left.checked_sub(1)).ok_or(Stop::TooManyBranches)?;
        Ok(())
    }
}

fn events_from(length: usize, first: EventId) -> impl Iterator<Item = EventId> {
    ids(first.index()..length)
}
