//! Running past the point where a loop was cut, to see whether more turns lead to anything new.
//!
//! Each way into a loop gets a *solo run*: the thread repeats its turn alone. If it leaves the loop, the
//! search starts again and follows that many turns. If not, the others run to their end, and the
//! result is judged like any other, since the loop may have been counting. Loops that were cut
//! together also take turns, since each may be waiting for the other's next one.
//!
//! A thread whose local variables repeat can only be counting on the heap, so its solo run is shorter.

use rustc_hash::FxHashSet;

use super::runner::{Discovery, Runner};
use crate::model::event::graph::Graph;
use crate::model::event::op::mix;
use crate::model::event::run_order::causes_of;
use crate::model::rt::ending::{Ending, Stopped};
use crate::model::rt::execution::Execution;
use crate::model::rt::fault::Limit;
use crate::model::rt::rules::{MAX_UNROLLING, Refinement};
use crate::model::rt::state::State;

/// The operations in a solo run, if the thread's local variables repeat and if they do not: the first
/// time that it is in a loop, the next few ways in, and all others.
const FIRST_SOLO_RUN: (usize, usize) = (50_000, 2_000_000);
const NEXT_SOLO_RUN: (usize, usize) = (400, 20_000);
const LATER_SOLO_RUN: (usize, usize) = (400, 400);
const NEXT_SOLO_RUNS: usize = 64;
/// How many ways into a loop are remembered.
const MOST_HISTORIES: usize = 4096;
/// How many turns loops take together: the first time, and then for each new way in.
const ROUNDS: (usize, usize) = (256, 16);
/// The operations in which a thread may get past weak exchanges that all fail.
const SPURIOUS_SOLO_RUN: (usize, usize) = (4_000, 100);

/// Whether a finished execution, with its outcome, violates something that none has so far.
pub(super) type IsNews<'a, T> = &'a dyn Fn(&State, Option<&T>) -> bool;

/// What has been tried already.
#[derive(Clone, Default)]
pub(super) struct SoloRuns {
    /// The loops that have had their long run, and did not end in it.
    pub(super) loops: FxHashSet<u64>,
    histories: FxHashSet<u64>,
    count: usize,
}

impl SoloRuns {
    fn is_new(&mut self, history: u64) -> bool {
        if self.histories.len() >= MOST_HISTORIES {
            self.histories.clear();
        }
        self.histories.insert(history)
    }

    /// `is_brief` is whether an earlier search has made the long runs.
    pub(super) fn try_loops<T: Send + 'static>(
        &mut self,
        runner: &Runner<T>,
        state: &State,
        ending: &Ending,
        is_brief: bool,
        is_news: IsNews<'_, T>,
    ) -> Option<Discovery<T>> {
        let is_unvouched = |it: &&Stopped| it.stopped.key != 0;
        let loops = Vec::from_iter(ending.loops.iter().filter(is_unvouched).copied());
        let mut has_new_way = false;
        for it in loops.iter().chain(ending.woken.iter().filter(is_unvouched)) {
            if !self.is_new(it.history) {
                continue;
            }
            has_new_way = true;
            self.count += 1;
            let name = mix(it.stopped.key, state.threads[it.thread].id);
            let fuel = match self.loops.insert(name) {
                true if is_brief => NEXT_SOLO_RUN,
                true => FIRST_SOLO_RUN,
                false if self.count <= NEXT_SOLO_RUNS && !is_brief => NEXT_SOLO_RUN,
                false => LATER_SOLO_RUN,
            };
            if let found @ Some(_) = try_alone(runner, state, it, fuel, is_news) {
                self.loops.remove(&name);
                return found;
            }
        }
        if loops.len() < 2 {
            return None;
        }
        let together = loops.iter().map(|it| it.stopped.key).fold(0, mix);
        let most = match self.loops.insert(together) {
            true => ROUNDS.0,
            false if has_new_way => ROUNDS.1,
            false => return None,
        };
        take_turns(runner, &state.graph, &loops, ROUNDS.1..=most, is_news)
    }

    /// For an execution in which a thread met another weak exchange just after one had failed.
    pub(super) fn try_spurious_run<T: Send + 'static>(
        &mut self,
        runner: &Runner<T>,
        state: &State,
    ) -> Option<Discovery<T>> {
        let (choice, key) = state.spurious_retry?;
        let event = state.graph.events.get(choice)?;
        if !self.is_new(mix(key, state.history_at(choice))) {
            return None;
        }
        let is_first = self.loops.insert(mix(key, state.threads[event.thread].id));
        let fuel = if is_first {
            SPURIOUS_SOLO_RUN.0
        } else {
            SPURIOUS_SOLO_RUN.1
        };
        let mut execution = runner.along(
            &state.graph,
            &causes_of(&state.graph, &[event.previous()]),
            |_| {},
        )?;
        let thread = execution.state().graph.events.last()?.thread;
        let more = execution.fail_spuriously(thread, fuel);
        runner.discard(execution);
        let allowed = runner.rules.spurious_runs.get(&key).copied().unwrap_or(1);
        if more > 0 {
            self.loops.remove(&mix(key, state.threads[event.thread].id));
        }
        (more > 0).then_some(Discovery::Refinement(Refinement::SpuriousRun(
            key,
            allowed + more,
        )))
    }
}

/// Only the causes of `loops`, so that their turns find nothing new.
fn up_to<T: Send + 'static>(
    runner: &Runner<T>,
    graph: &Graph,
    loops: &[Stopped],
) -> Option<Execution> {
    let ends = Vec::from_iter(loops.iter().map(|it| it.last));
    runner.along(graph, &causes_of(graph, &ends), |_| {})
}

fn try_alone<T: Send + 'static>(
    runner: &Runner<T>,
    state: &State,
    it: &Stopped,
    fuel: (usize, usize),
    is_news: IsNews<'_, T>,
) -> Option<Discovery<T>> {
    let (Stopped { stopped, .. }, alone) = (*it, std::slice::from_ref(it));
    let graph = &state.graph;
    let mut execution = up_to(runner, graph, alone)?;
    let thread = execution.state().graph.events.last()?.thread;
    let left_after = execution.run_alone(thread, stopped, fuel);
    execution.finish();
    let outcome = runner.take_outcome();
    let is_wrong = is_news(&execution.state(), outcome.as_ref());
    execution.release(outcome);

    let (unrolling, most) = (
        runner.rules.unrolling(stopped.key),
        runner.rules.max_steps.0,
    );
    let follow = |needed| Discovery::Refinement(Refinement::Unrolling(vec![(stopped.key, needed)]));
    let too_long = Discovery::Limit(Limit::LongLoop);
    match left_after.map(|events| stopped.quiet + events) {
        // To come to that end, the search would try every shorter number of turns first.
        Some(needed) if needed > most || is_wrong && needed > MAX_UNROLLING => Some(too_long),
        Some(needed) => {
            // If a store that was taken for a poll has ended a wait, to follow the wait for longer only
            // moves that end. The loop of the store has to be followed too.
            let poll = state.poll_with_new_value(it.last, stopped.turn);
            let longer = |(key, turn)| (key, runner.rules.unrolling(key) + turn);
            let poll = poll.filter(|_| unrolling > 0).map(longer);
            let loops = poll.into_iter().chain([(stopped.key, needed)]).collect();
            Some(Discovery::Refinement(Refinement::Unrolling(loops)))
        }
        None if is_wrong => {
            let rounds = 1..=fuel.1.min(most / 2 / stopped.turn);
            let shown = take_turns(runner, graph, alone, rounds, is_news);
            shown.or(Some(if unrolling < MAX_UNROLLING {
                follow(2 * unrolling + 8)
            } else {
                too_long
            }))
        }
        None => None,
    }
}

/// The first run to go wrong in which `loops` take more turns, doubling from the least to the most.
fn take_turns<T: Send + 'static>(
    runner: &Runner<T>,
    graph: &Graph,
    loops: &[Stopped],
    rounds: std::ops::RangeInclusive<usize>,
    is_news: IsNews<'_, T>,
) -> Option<Discovery<T>> {
    let doubling = std::iter::successors(Some(*rounds.start()), |it| Some(2 * it));
    for rounds in doubling.take_while(|it| rounds.contains(it)) {
        let mut execution = up_to(runner, graph, loops)?;
        execution.take_turns(rounds);
        let ending = execution.finish();
        let (outcome, refinement) = (runner.take_outcome(), execution.state().refinement.take());
        if let Some(refinement) = refinement {
            return Some(Discovery::Refinement(refinement));
        } else if is_news(&execution.state(), outcome.as_ref()) {
            let length = ending.length(&execution.state());
            return Some(Discovery::Violation(execution.into(), outcome, length));
        }
        execution.release(outcome);
    }
    None
}
