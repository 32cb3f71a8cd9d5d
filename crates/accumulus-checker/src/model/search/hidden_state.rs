//! Running a graph again, to find state that the checker cannot see.
//!
//! If threads share only model types, and plain memory that those protect, a graph decides the
//! outcome: every order of running that has causes first gives the same one. So a difference
//! between two orders proves that they share something else, such as an import that was not
//! swapped. A difference on real threads shows std's thread-locals. Only some graphs are run again,
//! so this can miss such state. It never accuses code that has none. Where such state is allowed,
//! `search::orders` and `search::loom_schedules` look further.

use rustc_hash::FxHashSet;

use super::plan::Plan;
use super::runner::{Discovery, Runner};
use crate::model::engine::follower::{Astray, follow};
use crate::model::event::graph::{Event, Graph, Kind};
use crate::model::event::id::{EventId, ThreadId};
use crate::model::event::op::mix;
use crate::model::event::run_order::favouring;
use crate::model::rt::execution::Execution;
use crate::model::rt::fault::{Crash, Limit};
use crate::model::rt::fiber::Stacks;
use crate::model::rt::state::State;

/// A search's first graphs are all run in other orders, and after that each with new calls in it.
const FIRST_GRAPHS: usize = 24;
const MOST_NEW_PATHS: usize = 512;
/// How many of the graphs that were run again are remembered.
const MOST_TRIED: usize = 512;
const MOST_ON_REAL_THREADS: usize = 3;
const MOST_ORDERS_PER_GRAPH: usize = 4;

/// What has been run again already.
#[derive(Clone, Default)]
pub(super) struct Reorderings {
    graphs: usize,
    paths: FxHashSet<u64>,
    /// The graphs themselves, in this attempt at the search or an earlier one.
    pub(super) tried: FxHashSet<u64>,
    on_real_threads: usize,
    has_found_hidden_state: bool,
}

impl Reorderings {
    /// Runs a complete graph in other orders, if it is worth it. If the model has one outcome, as
    /// `()` is, a graph that comes a second time can show nothing new.
    pub(super) fn try_orders<T: Ord + Send + 'static>(
        &mut self,
        runner: &Runner<T>,
        state: &State,
        outcome: Option<&T>,
        plan: &Plan<T>,
    ) -> Option<Discovery<T>> {
        let (graph, threads) = (&state.graph, state.graph.threads.len());
        if self.has_found_hidden_state || threads == 1 {
            return None;
        }
        self.graphs += 1;
        let calls = graph
            .events
            .iter()
            .map(|it| mix(it.op.fingerprint(), it.kind as u64));
        let is_new_path = self.paths.len() < MOST_NEW_PATHS
            && self.paths.insert(calls.fold(0, u64::wrapping_add));
        // The runs are better spent on `orders`, where there will be such a search.
        let is_early = self.graphs <= FIRST_GRAPHS && !plan.allows_hidden_state;
        if !(is_new_path || is_early || self.graphs.is_multiple_of(128)) {
            return None;
        }

        let name = plan.has_one_outcome.then(|| name_of(state));
        if name.is_some_and(|it| self.tried.contains(&it)) {
            return None;
        }

        let as_run: Vec<_> = graph.events.ids().collect();
        // A thread that is printing holds a lock of std's, on which a real thread would block.
        let on_real_threads = is_new_path
            && self.on_real_threads < MOST_ON_REAL_THREADS
            && !runner.rules.avoids_real_threads
            && !state.has_stepped_in_debug;
        self.on_real_threads += usize::from(on_real_threads);
        let real = on_real_threads.then(|| (as_run.clone(), Stacks::OsThreads));
        let favoured = (0..threads.min(MOST_ORDERS_PER_GRAPH))
            .map(|it| ThreadId::new((it + self.graphs) % threads));
        let mut orders = Vec::new();
        for order in favoured.map(|it| favouring(graph, it)) {
            if order != as_run && !orders.contains(&order) {
                orders.push(order);
            }
        }
        for (order, stacks) in real
            .into_iter()
            .chain(orders.into_iter().map(|it| (it, Stacks::Coroutines)))
        {
            let (execution, difference) = again(runner, graph, &order, stacks, outcome);
            let refinement = execution.state().refinement.take();
            if let Some(refinement) = refinement {
                return Some(Discovery::Refinement(refinement));
            } else if let Some(limit) = execution.state().limit.clone() {
                return Some(Discovery::Limit(limit));
            } else if matches!(execution.state().crash, Some(Crash::UseAfterFree(_))) {
                let length = execution.state().graph.events.len();
                return Some(Discovery::Violation(execution.into(), None, length));
            }
            let Some(difference) = difference else {
                continue;
            };
            self.has_found_hidden_state = true;
            // std's thread-locals also outlive an execution, but only on coroutines.
            let repeats = again(runner, graph, &as_run, Stacks::Coroutines, outcome)
                .1
                .is_none();
            return Some(Discovery::Limit(match stacks {
                Stacks::Coroutines if repeats => Limit::HiddenState(difference),
                _ if repeats_on_real_threads(runner) => Limit::HiddenThreadLocal(difference),
                _ => Limit::Nondeterministic,
            }));
        }
        remember(&mut self.tried, name);
        None
    }
}

/// Adds `graphs` to those that were run again, as far as there is room.
pub(super) fn remember(tried: &mut FxHashSet<u64>, graphs: impl IntoIterator<Item = u64>) {
    let room = MOST_TRIED.saturating_sub(tried.len());
    tried.extend(graphs.into_iter().take(room));
}

/// A hash of the graph, in whatever order it ran.
fn name_of(state: &State) -> u64 {
    let graph = &state.graph;
    let place = |it: &Event| mix(state.threads[it.thread].id, it.index.into());
    let events = graph.events.iter().map(|it| {
        let option = if it.kind == Kind::Choice {
            it.value
        } else {
            it.rank as u64
        };
        let source = graph.store(it.source).map_or(0, place);
        // The high bits of `mix` are its best.
        [it.op.fingerprint(), option, source]
            .into_iter()
            .fold(place(it), mix)
            .rotate_left(32)
    });
    events.fold(0, u64::wrapping_add)
}

/// Runs `order` of `graph`, and then on to the end. Also says how that differs from `outcome`.
fn again<T: Ord + Send + 'static>(
    runner: &Runner<T>,
    graph: &Graph,
    order: &[EventId],
    stacks: Stacks,
    outcome: Option<&T>,
) -> (Execution, Option<String>) {
    let (script, mut execution) = (graph.select(order).0, runner.begin_again(stacks));
    let followed = follow(&mut execution, &script);
    // A pointer's exchange that turns out the other way shows only that an address was reused.
    let has_other_address = matches!(followed, Err(Astray::Diverged(at))
        if execution.state().graph.events.get(at).is_some()
            && (script.events[at].op.object).is_some_and(|it| script.objects[it].is_pointer));
    execution.finish();
    let own = runner.take_outcome();
    let difference = match followed {
        _ if has_other_address => None,
        Err(Astray::Diverged(event)) => Some(format!(
            "a thread did not come to {}",
            script.events[event].op.place()
        )),
        _ if execution.state().crash.is_some() => Some("a thread failed".to_owned()),
        _ => (own.as_ref() != outcome).then(|| "the same reads gave another outcome".to_owned()),
    };
    execution.release(own);
    (execution, difference)
}

/// Whether some runs on real threads, each on the newest values, agree.
fn repeats_on_real_threads<T: Ord + Send + 'static>(runner: &Runner<T>) -> bool {
    let run = || {
        let mut execution = runner.begin_again(Stacks::OsThreads);
        execution.finish();
        let steps = execution
            .state()
            .graph
            .events
            .iter()
            .map(|it| it.op.fingerprint())
            .fold(0, mix);
        (steps, runner.take_outcome())
    };
    let first = run();
    (0..4).all(|_| run() == first)
}
