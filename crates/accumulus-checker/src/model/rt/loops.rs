//! Loops that wait for another thread.
//!
//! A wait has executions of every length, so a search must cut it. If a loop only waits, any
//! execution with a repeated turn also exists without it. So a thread is stopped once a turn has
//! done what the one before it did, whether it spins, yields, sleeps or gives no hint. It goes on
//! in the executions in which that turn reads something newer.
//!
//! A store is *news* to a turn unless the turn before read it too, or its thread is only polling.
//! Without that exception, two threads that poll under one lock would show each other news for ever.
//!
//! But `for _ in 0..3 { try_lock }` repeats too, and a poller may be counting its turns. A local
//! variable is no event. So the search runs past each cut, in `search::loops`, and a search that
//! cut a wait is `bounded`.

use std::panic::Location;

use super::context::try_with;
use super::perform::perform;
use super::state::{Loop, State};
use crate::model::event::graph::{Event, Kind, Source};
use crate::model::event::id::{EventId, IdVec, ThreadId};
use crate::model::event::op::{Awaits, Class, Effect, Method, Op, StepKind, mix};
use crate::model::event::order::Order;
use crate::model::event::visible::Visible;

/// How many earlier calls from the same place are tried as the start of a turn.
const MOST_CALLS_PER_TURN: usize = 6;
/// The longest turn in which another thread is seen to poll.
const MOST_EVENTS_PER_POLL: usize = 256;
/// A loop may have hints and no operation. After this many, each hint is an operation.
const MOST_HINTS: u32 = 2048;

static PAUSE: Method = Method::new("spin", StepKind::Load, Class::Read(|_, _| Effect::Read));
static WASTED_TURN: Method = Method::hidden(Class::Note);

/// A [`hint`] that is a yield in loom too.
#[track_caller]
pub(crate) fn yield_now() -> bool {
    try_with(|state| state.me().yields = state.me().yields.saturating_add(1));
    hint()
}

/// The current thread offers to give way. Returns whether it is in a check.
#[track_caller]
pub(crate) fn hint() -> bool {
    let is_step = try_with(|state| {
        state.me().hints += 1;
        if let (2.., Some(fast_forward)) = (state.me().hints, &mut state.fast_forward) {
            fast_forward.extra_hints += 1;
        }
        state.me().hints > MOST_HINTS || state.rules.visible.contains(&Visible::Hints)
    });
    if is_step == Some(true) {
        pause();
    }
    is_step.is_some()
}

/// With hidden state, it matters when a thread's first code runs. So that needs a step too.
pub(super) fn mark_start() {
    if try_with(|state| state.rules.visible.contains(&Visible::Hints)) == Some(true) {
        pause();
    }
}

fn pause() {
    perform(Op {
        object: try_with(State::own_object),
        ..Op::new(&PAUSE, None)
    });
}

/// The user vouches that the turn which ends here changed nothing.
#[track_caller]
pub(crate) fn wasted_turn() {
    perform(Op::new(&WASTED_TURN, Some(Location::caller())));
}

pub(super) fn is_wasted_turn(op: &Op) -> bool {
    std::ptr::eq(op.method, &WASTED_TURN)
}

/// Names a loop by the calls in a turn, wherever that is taken to begin. It is never 0.
fn key_of<'a>(turn: impl Iterator<Item = &'a Event>) -> u64 {
    let calls = turn.map(|event| event.op.fingerprint());
    let (least, most) = calls.fold((u64::MAX, 0), |all, it| (all.0.min(it), all.1.max(it)));
    mix(least, most) | 1
}

impl State {
    /// The loop that `thread` is stopped in. It depends only on the thread's own events.
    #[inline]
    pub(crate) fn looping(&mut self, thread: ThreadId) -> Option<Loop> {
        if self.threads[thread].looping.is_none() {
            self.threads[thread].looping = Some(self.find_loop(thread));
        }
        self.threads[thread].looping.flatten()
    }

    /// Lets a stopped thread take two more turns.
    pub(crate) fn forget_turns(&mut self, thread: ThreadId) {
        self.threads[thread].steps.clear();
        self.threads[thread].looping = Some(None);
    }

    fn find_loop(&self, thread: ThreadId) -> Option<Loop> {
        let (op, steps) = (self.threads[thread].pending?, &self.threads[thread].steps);
        if is_wasted_turn(&op) {
            return Some(Loop {
                key: 0,
                turn: 0,
                quiet: 0,
                is_blind: false,
            });
        }
        if !matches!(op.method.class, Class::Read(_)) || self.is_half_way(thread) {
            return None;
        }
        // A turn that began earlier has no room to have come twice.
        let since = *steps.get(steps.len().div_ceil(2))?;
        let accesses = (self.graph).accesses_from(self.graph.objects[op.object()].last_access);
        accesses
            .take_while(|&(id, _)| id >= since)
            .filter(|(_, it)| it.thread == thread && it.is_read() && it.op.is_same_call(&op))
            .take(MOST_CALLS_PER_TURN)
            .find_map(|(start, _)| {
                self.repeats(steps, steps.len() - steps.binary_search(&start).ok()?)
            })
    }

    /// Whether the last `turn` of `steps` are a turn that has repeated often enough.
    fn repeats(&self, steps: &[EventId], turn: usize) -> Option<Loop> {
        let event = |back: usize| &self.graph.events[steps[steps.len() - 1 - back]];
        let is_repeat = |back: usize| self.is_alike(event(back), event(back + turn), turn);
        if steps.len() < 2 * turn || !(0..turn).all(is_repeat) {
            return None;
        }
        let last_turn = || (0..turn).map(event);
        if last_turn().any(|event| event.op.method.awaits == Awaits::News) {
            return None;
        }
        let key = key_of(last_turn());
        let quiet = turn + self.rules.unrolling(key);
        if steps.len() < turn + quiet {
            return None;
        }
        let is_quiet = |back: usize| {
            let (now, before) = (event(back), event(back + turn));
            is_repeat(back)
                && !(now.is_read()
                    && now.source != before.source
                    && self.is_news(now.source, now.thread))
        };
        (0..quiet).all(is_quiet).then(|| Loop {
            key,
            turn,
            quiet,
            is_blind: last_turn().all(|it| std::ptr::eq(it.op.method, &PAUSE)),
        })
    }

    /// Whether two events of a thread are the same step of two turns of this length.
    fn is_alike(&self, a: &Event, b: &Event, turn: usize) -> bool {
        a.kind == b.kind
            && a.op.is_same_call(&b.op)
            && (a.op.object == b.op.object
                || self.is_temporary(a, turn) && self.is_temporary(b, turn))
    }

    /// Whether the object of `access` was made by its thread within the turn.
    fn is_temporary(&self, access: &Event, turn: usize) -> bool {
        let birth = access.op.object.and_then(|it| self.objects[it].birth);
        let birth = birth.map(|it| &self.graph.events[it]);
        birth.is_some_and(|it| {
            it.thread == access.thread && (access.index - it.index) as usize <= turn
        })
    }

    fn is_news(&self, store: Source, reader: ThreadId) -> bool {
        (self.graph.store(store))
            .is_none_or(|store| store.thread != reader && self.poll_of(store).is_none())
    }

    /// `last`, and the steps of its thread before it.
    fn back_from<'a>(&'a self, last: &'a Event) -> impl Iterator<Item = &'a Event> {
        let all = std::iter::successors(Some(last), |it| Some(&self.graph.events[it.previous?]));
        all.filter(|it| it.kind != Kind::Attempt)
    }

    /// If `store` ends a turn that has repeated for longer than its loop is known to last, the key of
    /// that loop and the length of a turn.
    fn poll_of(&self, store: &Event) -> Option<(u64, usize)> {
        let back = || self.back_from(store);
        let earlier = back().enumerate().take(MOST_EVENTS_PER_POLL).skip(1);
        let turns = earlier.filter(|&(turn, it)| self.is_alike(store, it, turn));
        turns.take(MOST_CALLS_PER_TURN).find_map(|(turn, _)| {
            let key = key_of(back().take(turn));
            let needed = turn + self.rules.unrolling(key);
            let pairs = back().zip(back().skip(turn)).take(needed);
            let is_poll = store.index as usize > turn + needed
                && !back()
                    .take(turn)
                    .any(|it| it.op.method.awaits == Awaits::News)
                && pairs.take_while(|(a, b)| self.is_alike(a, b, turn)).count() == needed;
            is_poll.then_some((key, turn))
        })
    }

    /// As [`poll_of`](Self::poll_of), for another thread's store that gave a new value to the turn
    /// which ends with `last`.
    pub(crate) fn poll_with_new_value(&self, last: EventId, turn: usize) -> Option<(u64, usize)> {
        let back = || self.back_from(&self.graph.events[last]);
        let pairs = back().zip(back().skip(turn)).take(turn);
        (pairs.filter(|(now, before)| now.is_read() && now.value != before.value))
            .filter_map(|(now, _)| {
                self.graph
                    .store(now.source)
                    .filter(|it| it.thread != now.thread)
            })
            .find_map(|store| self.poll_of(store))
    }

    /// The thread's last turn, with the value that each load or choice would go on giving.
    pub(super) fn last_turn(&self, thread: ThreadId, length: usize) -> Vec<(Op, Option<u64>)> {
        let steps = &self.threads[thread].steps;
        let turn = || (steps[steps.len() - length..].iter()).map(|&id| &self.graph.events[id]);
        let is_written = |object| turn().any(|it| it.is_write() && it.op.object == object);
        let expected = |it: &Event| {
            let object = it.op.object.filter(|_| !self.is_temporary(it, length));
            let is_fixed = it.kind == Kind::Load && object.is_some() && !is_written(object);
            (
                Op { object, ..it.op },
                (is_fixed || it.is_spurious()).then_some(it.value),
            )
        };
        turn()
            .filter(|it| it.kind != Kind::Put)
            .map(expected)
            .collect()
    }

    /// A hash of all that a thread has done and seen up to `last`, which decides what it does next.
    pub(crate) fn history_at(&self, last: EventId) -> u64 {
        let graph = &self.graph;
        let mut hashes = IdVec::<EventId, u64>::with_capacity(graph.events.len());
        for event in graph.events.before(last.next()) {
            let before = event
                .previous
                .map_or(self.threads[event.thread].id, |it| hashes[it]);
            // Addresses differ from run to run.
            let value = event.value.min(u64::from(u32::MAX));
            // A lock hands over data of which its word says nothing, and so does an acquiring load.
            let handed = match (event.source.event(), graph.store(event.source)) {
                (Some(store), _)
                    if event.op.object.is_some_and(|it| graph.objects[it].is_chain) =>
                {
                    hashes.get(store).copied().unwrap_or(0)
                }
                (_, Some(store)) if event.order.acquires() || event.order == Order::Plain => {
                    mix(self.threads[store.thread].id, store.op.fingerprint())
                }
                _ => 0,
            };
            hashes.push(match event.kind {
                Kind::Attempt => before,
                _ => mix(mix(mix(before, event.op.fingerprint()), value), handed),
            });
        }
        hashes[last]
    }
}
