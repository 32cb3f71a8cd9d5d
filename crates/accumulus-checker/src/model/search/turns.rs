//! How many turns loom could give a wait, with no bound on preemptions.
//!
//! TruSt has no order of running, so its waits cannot earn turns as they go (`bounded::turns`). A
//! first search cuts each as usual, and counts what the other threads do meanwhile. The search then
//! starts again, and follows each wait for the most turns that any execution has allowed.
//!
//! In loom each yield of a wait lets another thread run, up to a point where that one yields, blocks,
//! ends or is preempted. Once there is news, the wait reads it. So a wait has no more turns than the
//! others have such points, between what it had seen and the news.
//!
//! If two threads can wait for one store, loom puts a turn of each before it again and again, until it
//! gives up. A bound stops that only if it leaves no preemption. So no test that loom can pass has
//! that, and the waits of one that does stay cut, with a bound or without.

use std::collections::{BTreeMap, BTreeSet};
use std::iter;

use rustc_hash::FxHashMap;

use crate::model::event::graph::{Event, Graph, Kind, Source};
use crate::model::event::id::EventId;
use crate::model::event::order::Order;
use crate::model::rt::ending::{Ending, Stopped};
use crate::model::rt::rules::{Refinement, Rules};
use crate::model::rt::state::State;

/// What the executions of one search have shown.
#[derive(Default)]
pub(super) struct Turns {
    /// For each loop that yields, how many of its turns can repeat.
    repeats: BTreeMap<u64, usize>,
    /// The calls in those turns.
    calls: BTreeSet<u64>,
}

impl Turns {
    /// Takes in an execution that has run to its end.
    pub(super) fn note(&mut self, state: &State, ending: &Ending) {
        for wait in waits(ending) {
            (self.calls).extend(last_turn(&state.graph, wait).map(|it| it.op.fingerprint()));
            let most = self.repeats.entry(wait.stopped.key).or_default();
            *most = most_turns(state, wait).saturating_sub(1).max(*most);
        }
    }

    pub(super) fn merge(&mut self, other: Self) {
        self.calls.extend(other.calls);
        for (key, repeats) in other.repeats {
            let most = self.repeats.entry(key).or_default();
            *most = repeats.max(*most);
        }
    }

    /// For a search that has finished.
    pub(super) fn refinement(&self, rules: &Rules) -> Option<Refinement> {
        let more = (self.repeats.iter()).filter(|&(&key, &it)| it > rules.repeats(key));
        let more = Vec::from_iter(more.map(|(&key, &it)| (key, it)));
        (!more.is_empty()).then(|| Refinement::Repeats(more, self.calls.clone()))
    }
}

/// Whether an execution that has ended shows that loom would give up, at a bound of `preemptions`.
pub(super) fn is_endless_in_loom(state: &State, ending: &Ending, preemptions: Option<u8>) -> bool {
    let is_shared = |(place, wait)| {
        (waits(ending).take(place)).any(|other| await_one_store(&state.graph, [wait, other]))
    };
    preemptions.is_none_or(|most| state.preemptions < most)
        && waits(ending).enumerate().any(is_shared)
}

fn waits(ending: &Ending) -> impl Iterator<Item = &Stopped> {
    (ending.loops.iter().chain(&ending.woken)).filter(|it| it.stopped.has_hint)
}

/// `last`, and the steps of its thread before it.
fn back_from(graph: &Graph, last: EventId) -> impl Iterator<Item = (EventId, &Event)> + Clone {
    let ids = iter::successors(Some(last), |&it| graph.events[it].previous);
    (ids.map(|id| (id, &graph.events[id]))).filter(|(_, it)| it.kind != Kind::Attempt)
}

fn last_turn<'a>(
    graph: &'a Graph,
    wait: &Stopped,
) -> impl Iterator<Item = &'a Event> + Clone + use<'a> {
    (back_from(graph, wait.last).take(wait.stopped.turn)).map(|it| it.1)
}

/// The turns that repeated, and the one before them. From the last event.
fn equal_turns<'a>(graph: &'a Graph, wait: &Stopped) -> impl Iterator<Item = EventId> + use<'a> {
    let length = wait.stopped.quiet + wait.stopped.turn;
    back_from(graph, wait.last).take(length).map(|it| it.0)
}

/// The stores to what `read` read, that come after the one which it got.
fn newer_stores<'a>(graph: &'a Graph, read: &Event) -> impl Iterator<Item = EventId> + use<'a> {
    let last = graph.objects[read.object()].last_access;
    (graph.stores_from_rank(last, graph.rank(read.source) + 1)).filter_map(|it| it.event())
}

/// Whether loom comes to both waits, neither has news by then, and the first news to come is a third
/// thread's store to what each reads after its yield.
fn await_one_store(graph: &Graph, waits: [&Stopped; 2]) -> bool {
    let is_cause = |id| (waits.iter()).any(|it| graph.events[id].is_in(graph.causes(it.last)));
    let is_poll = |id| (waits.iter()).any(|wait| equal_turns(graph, wait).any(|it| it == id));
    // loom may leave out what needs a stale read, something spurious, or a thread that has yielded.
    let is_plain = |(id, event): (EventId, &Event)| {
        let is_stale = || newer_stores(graph, event).any(|it| it < id && is_cause(it));
        let is_early_yield = || event.op.follows_hint && !is_poll(event.previous());
        !(event.is_spurious() || event.is_read() && is_stale() || is_early_yield())
    };
    let reads = |wait| last_turn(graph, wait).filter(|it| it.is_read());
    let newer = waits.into_iter().flat_map(reads);
    let newer = Vec::from_iter(newer.flat_map(|it| newer_stores(graph, it)));
    let is_first_for_both = |&id: &EventId| {
        let store = &graph.events[id];
        let awaits_it =
            |wait| reads(wait).any(|it| it.op.follows_hint && it.op.object == store.op.object);
        let is_earlier = |it| it != id && !is_poll(it) && graph.events[it].is_in(graph.causes(id));
        waits
            .into_iter()
            .all(|it| it.thread != store.thread && awaits_it(it))
            && !newer.iter().copied().any(is_earlier)
    };
    waits[0].thread != waits[1].thread
        && !newer.iter().any(|&it| is_cause(it) && !is_poll(it))
        && newer.iter().any(is_first_for_both)
        && (graph.events.iter_ids().filter(|it| is_cause(it.0))).all(is_plain)
}

fn most_turns(state: &State, wait: &Stopped) -> usize {
    // What the only other thread does before the news comes before all that follows the wait. So loom
    // preempts it only where it conflicts with a turn, though it may have left it anywhere.
    let is_pair = state.threads.len() == 2 && !state.rules.has_hidden_state;
    let turn = last_turn(&state.graph, wait);
    let conflicts = |event: &Event| turn.clone().any(|it| it.op.object == event.op.object);
    let (mut turns, mut other_points) = (0, 0);
    for (id, event) in meanwhile(state, wait) {
        let pause = state.pause_before(id);
        turns += pause.yields as usize;
        other_points += pause.quiet_changes as usize;
        match is_point_in_loom(event) {
            true if conflicts(event) => turns += 1,
            true => other_points += 1,
            false => {}
        }
    }
    turns
        + if is_pair {
            other_points.min(1)
        } else {
            other_points
        }
}

/// The events of other threads that the wait had not seen, and that do not follow its news.
fn meanwhile<'a>(
    state: &'a State,
    wait: &'a Stopped,
) -> impl Iterator<Item = (EventId, &'a Event)> {
    let graph = &state.graph;
    let seen = graph.causes(equal_turns(graph, wait).last().unwrap_or(wait.last));
    let reads = last_turn(graph, wait).filter(|it| it.is_read());
    let news = reads.flat_map(|it| newer_stores(graph, it));
    let news = Vec::from_iter(news.filter(|&it| state.is_news(Source::Event(it), wait.thread)));
    let follows_news = move |event: &Event| {
        let causes = event.previous.map(|it| graph.causes(it));
        causes.is_some_and(|causes| news.iter().any(|&it| graph.events[it].is_in(causes)))
    };
    // The turns that were added to one wait must not add to another, or there would be no end.
    let mut calls = FxHashMap::default();
    let mut is_added = move |event: &Event| {
        let call = event.op.fingerprint();
        let count = calls
            .entry((event.thread, call, event.kind as u8))
            .or_insert(0);
        *count += 1;
        *count > 2 && state.rules.repeated_calls.contains(&call)
    };
    graph.events.iter_ids().filter(move |(_, it)| {
        it.thread != wait.thread && !it.is_in(seen) && !follows_news(it) && !is_added(it)
    })
}

/// Whether loom may switch threads before `event`.
fn is_point_in_loom(event: &Event) -> bool {
    let is_own = matches!(
        event.kind,
        Kind::Put | Kind::Choice | Kind::Fence | Kind::Spawn
    );
    !is_own && event.order != Order::Plain
}
