//! The bounded engine: visits every execution within a budget of preemptions and stale reads.
//!
//! TruSt adds events in an order of its own, and so can only tell afterwards what a graph costs.
//! Under a bound, most of its runs would be outside it. This engine chooses the order too, and
//! spends its budgets as it runs.
//!
//! A run repeats the beginning of an earlier one step by step, and takes one other turn. From there
//! it stays on each thread and reads the newest store. Where a thread waits, ends or yields, every
//! thread that can run is tried for free. A switch anywhere else is a preemption, and is tried only
//! where it can make a difference (`conflicts`). Some stale reads cost a preemption too (`prices`).
//!
//! Unlike TruSt it may come upon one graph several times, but it explores what follows only once
//! (`visited`).
//!
//! An exchange of a pointer may succeed only because the allocator has used an address again, which
//! a later run cannot ask of it. A run that finds the other result explores what follows that, and
//! its own turn is tried again. If it never comes, the result says that executions were left out.

mod conflicts;
mod equal_values;
pub(crate) mod levels;
mod path;
mod prices;
mod run;
mod signature;
mod visited;

use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::follower::{Astray, follow};
use super::graph::seq_cst;
use super::picks::{self, Pick};
use super::{Engine, Host, every_other};
use crate::model::engine;
use crate::model::event::graph::Graph;
use crate::model::event::id::{EventId, ThreadId};
use crate::model::event::op::Op;
use crate::model::rt::execution::Execution;
use crate::model::rt::fault::{Bound, Limit};
pub(crate) use conflicts::Reduction;
use path::{Place, Segment};
pub(crate) use prices::Budget;
use run::{Cut, Fork, Run};
use visited::Visited;

/// How often a path is tried again, when the allocator has turned a run off it.
const MOST_RETRIES: u8 = 8;
/// After how many more runs a search may have one more part.
const RUNS_PER_PART: u64 = 4096;

pub(crate) struct Bounded {
    stack: Vec<Task>,
    budget: Budget,
    reduction: Reduction,
    /// Marks the segments that were made since it last split or rejoined.
    owner: Arc<()>,
    /// Preemptions on segments that other parts have too. Whichever part rejoins first gets each.
    deferred: Vec<Place>,
    /// Those, by the address of the segment and the step.
    is_deferred: FxHashSet<(usize, usize)>,
    visited: Visited,
    /// Whether there are other parts. If not, it need not wait to be asked to rejoin.
    has_split: bool,
    seq_cst: seq_cst::Checker,
}

struct Task {
    start: Start,
    /// A guess at its share of the whole search.
    share: f64,
    retries: u8,
}

enum Start {
    /// After the events of a script, if there is one.
    Root(Option<Arc<Graph>>),
    Fork {
        place: Place,
        fork: Fork,
        /// For a pick that `SeqCst` may forbid: a graph that begins with the path, and the operation.
        unchecked: Option<(Arc<Graph>, Op)>,
    },
}

impl Bounded {
    pub(crate) fn new(budget: Budget, reduction: Reduction) -> Self {
        Self::from_scripts(budget, reduction, [None])
    }

    /// A search of what can follow each script. The scripts themselves cost nothing.
    pub(crate) fn from_scripts(
        budget: Budget,
        reduction: Reduction,
        scripts: impl IntoIterator<Item = Option<Graph>>,
    ) -> Self {
        let task = |script: Option<Graph>| Task {
            start: Start::Root(script.map(Arc::new)),
            share: 0.0,
            retries: 0,
        };
        let mut stack: Vec<_> = scripts.into_iter().map(task).collect();
        let share = 1.0 / stack.len() as f64;
        stack.iter_mut().for_each(|task| task.share = share);
        Self::of(stack, budget, reduction)
    }

    fn of(stack: Vec<Task>, budget: Budget, reduction: Reduction) -> Self {
        Self {
            stack,
            budget,
            reduction,
            owner: Arc::default(),
            deferred: Vec::new(),
            is_deferred: FxHashSet::default(),
            visited: Visited::default(),
            has_split: false,
            seq_cst: seq_cst::Checker::default(),
        }
    }

    fn push(&mut self, place: Place, fork: Fork, unchecked: Option<(Arc<Graph>, Op)>) {
        let start = Start::Fork {
            place,
            fork,
            unchecked,
        };
        self.stack.push(Task {
            start,
            share: 0.0,
            retries: 0,
        });
    }

    /// Returns whether the task is to be run again.
    fn retry(&mut self, place: Place, fork: Fork, retries: u8) -> bool {
        if retries < MOST_RETRIES {
            self.push(place, fork, None);
            self.stack.last_mut().expect("it was just pushed").retries = retries + 1;
        }
        retries < MOST_RETRIES
    }

    fn next_task(&mut self) -> Option<Task> {
        if self.stack.is_empty() && !self.has_split {
            self.rejoin();
        }
        self.stack.pop()
    }

    fn preempt(&mut self, place: Place) {
        if place.claim() {
            let (nth, preempts) = (0, true);
            self.push(place, Fork::Switch { nth, preempts }, None);
        }
    }

    /// Settles whether the memory model allows the task, before any user code runs on it.
    fn is_allowed(&mut self, start: &mut Start) -> bool {
        if let Start::Fork {
            place,
            fork,
            unchecked,
        } = start
            && let (Some((graph, op)), Fork::Repick { made, .. }) = (unchecked.take(), fork)
            && let Pick::Stale(store) = made.pick
        {
            let checker = &mut self.seq_cst;
            return picks::is_consistent(checker, (&graph, place.at), (made.thread, &op), store);
        }
        true
    }

    fn run(&mut self, task: Task, host: &dyn Host) {
        let (mut place, fork, script) = match task.start {
            Start::Root(script) => (None, None, script),
            Start::Fork { place, fork, .. } => {
                let script = place.segment.script.clone();
                (Some(place), Some(fork), script)
            }
        };
        let mut execution = host.begin();
        if let Some(Err(astray)) = script.as_ref().map(|it| follow(&mut execution, it)) {
            return end_astray(execution, astray, host);
        }
        let start = place.as_ref().map(|it| it.at);
        let mut start = start.unwrap_or_else(|| execution.state().graph.events.len());
        let mut run = Run::new(&mut execution, self.budget, self.reduction);
        let path = place.as_ref().map(Place::path).unwrap_or_default();
        let mut steps = path.into_iter().flatten();
        let mut result =
            (steps.try_for_each(|step| run.replay(step))).and_then(|()| run.go_on(fork));
        let (mut repicks, mut is_lost) = (matches!(fork, Some(Fork::Repick { .. })), false);
        if result == Err(Cut::OtherAddress)
            && let Some((missed, fork)) = place.take().zip(fork)
        {
            (start, repicks) = (run.length() - 1, true);
            place = missed.claim_other_result(start);
            is_lost = !self.retry(missed, fork, task.retries);
            if place.is_some() {
                result = run.go_on(None);
            }
        }
        if result == Err(Cut::NoSuchTurn)
            && let Some((missed, fork)) = place.take().zip(fork)
        {
            is_lost = !self.retry(missed, fork, task.retries);
        }
        run.mark_waits();
        // A script's loads read ahead, and so have no causes to be named by.
        let remembers = script.is_none() && self.reduction.ignores_order();
        let names = if remembers {
            run.marked_names()
        } else {
            Vec::new()
        };
        let (marked, junctions) = (run.conflicts.marked, run.junctions);
        let (mut steps, forks) = (run.steps, run.forks);
        if result == Err(Cut::Diverged) {
            return end_astray(execution, Astray::Diverged(EventId::new(start)), host);
        }
        (execution.state().bounds).extend(is_lost.then_some(Bound::ReusedAddress));
        if matches!(result, Err(Cut::OtherAddress | Cut::NoSuchTurn)) {
            return drop(host.end(execution, engine::Run::Refused));
        }
        // A run that was cut before a step has the operation in no event.
        let pending = |thread: ThreadId| execution.pending(thread);
        let last_op = forks.last().and_then(|(_, fork)| match fork {
            Fork::Repick { made, .. } => pending(made.thread),
            Fork::Switch { .. } => None,
        });
        let kind = match (result, &script) {
            (Err(_), _) if execution.loops().is_empty() => engine::Run::Refused,
            (_, Some(_)) => engine::Run::Buffered,
            (_, None) => engine::Run::Allowed,
        };
        let graph = Arc::new(host.end(execution, kind));

        let end = start + steps.len();
        let known = remembers
            .then(|| self.visited.first_known(&junctions))
            .flatten();
        self.visited.mark(names.into_iter());
        if let Some(at) = known {
            steps.truncate(at - start);
            steps.shrink_to_fit();
        }
        let segment = Arc::new(Segment {
            parent: place.map(|it| it.segment),
            start,
            steps,
            repicks,
            script,
            owner: Arc::clone(&self.owner),
        });
        self.preempt_at(&segment, marked);
        if let Some(at) = known {
            let segment = Arc::clone(&segment);
            self.visited.watch(Place { segment, at });
        }
        for (at, fork) in forks
            .into_iter()
            .take_while(|it| known.is_none_or(|at| it.0 < at))
        {
            let op = || match at < end {
                true => Some(graph.events[EventId::new(at)].op),
                false => last_op,
            };
            let unchecked = match fork {
                Fork::Repick {
                    may_break_seq_cst, ..
                } if may_break_seq_cst => op(),
                _ => None,
            };
            let segment = Arc::clone(&segment);
            self.push(
                Place { segment, at },
                fork,
                unchecked.map(|op| (Arc::clone(&graph), op)),
            );
        }
    }

    fn preempt_at(&mut self, mut segment: &Arc<Segment>, mut marked: Vec<EventId>) {
        marked.sort_unstable();
        marked.dedup();
        let height = self.stack.len();
        for at in marked.into_iter().rev().map(EventId::index) {
            let Some(found) = Segment::with_step(segment, at) else {
                break;
            };
            segment = found;
            if !segment.is_open(at) {
                continue;
            }
            let place = Place {
                segment: Arc::clone(segment),
                at,
            };
            if Arc::ptr_eq(&segment.owner, &self.owner) {
                self.preempt(place);
            } else if self.is_deferred.insert((Arc::as_ptr(segment).addr(), at)) {
                self.deferred.push(place);
            }
        }
        // The latest is tried first.
        self.stack[height..].reverse();
    }
}

fn end_astray(execution: Execution, astray: Astray, host: &dyn Host) {
    if let Astray::Diverged(_) = astray {
        execution.give_up(Limit::Nondeterministic);
    }
    let kind = match astray {
        Astray::StoreNotMade => engine::Run::StoreNotMade,
        _ => engine::Run::Allowed,
    };
    host.end(execution, kind);
}

impl Engine for Bounded {
    fn explore(&mut self, host: &Rc<dyn Host>) -> bool {
        while let Some(mut task) = self.next_task() {
            if host.rules().pulse.beat() && !self.is_allowed(&mut task.start) {
                continue;
            }
            if !host.wants_more() {
                self.stack.push(task);
                return false;
            }
            let (height, share) = (self.stack.len(), task.share);
            self.run(task, &**host);
            let children = &mut self.stack[height..];
            let share = share / children.len() as f64;
            children.iter_mut().for_each(|child| child.share = share);
        }
        true
    }

    fn can_pause(&self) -> bool {
        true
    }

    fn rejoin(&mut self) -> bool {
        self.is_deferred.clear();
        let due = self.visited.rejoin();
        for place in due.into_iter().chain(std::mem::take(&mut self.deferred)) {
            self.preempt(place);
        }
        // Any part may now be given the steps that watch for marks.
        self.owner = Arc::default();
        !self.stack.is_empty()
    }

    /// Parts that run at once do not know each other's latest states, and so repeat some work.
    fn most_parts(&self, runs: u64) -> usize {
        2 + (runs / RUNS_PER_PART) as usize
    }

    fn split(&mut self) -> Option<Box<dyn Engine>> {
        let given = every_other(&mut self.stack)?;
        (self.owner, self.has_split) = (Arc::default(), true);
        Some(Box::new(Self {
            visited: self.visited.split(),
            has_split: true,
            ..Self::of(given, self.budget, self.reduction)
        }))
    }

    fn share_left(&self) -> Option<f64> {
        Some(self.stack.iter().map(|task| task.share).sum())
    }
}
