//! The ways in which the next event of a thread can turn out, in an execution that is being run.

use super::graph::seq_cst;
use crate::model::event::graph::{Event, Graph, Kind, Source};
use crate::model::event::id::{EventId, ThreadId, ids};
use crate::model::event::op::{Class, Effect, Method, Op};
use crate::model::event::order::Order;
use crate::model::rt::execution::Execution;
use crate::model::rt::step::Choice;

/// How many stores of an atomic loom keeps.
pub(super) const LOOM_HISTORY: usize = 7;

/// As a [`Choice`], but it means the same in every run that has come the same way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Pick {
    Newest,
    /// The event reads this store, or lands just after it, although there is a newer one.
    Stale(Source),
    Option(u64),
    TimeOut,
}

impl Pick {
    #[inline(always)]
    pub(super) fn step(self, execution: &mut Execution, thread: ThreadId) {
        let choice = match self {
            Self::Newest => Choice::Newest,
            Self::Option(option) => Choice::Option(option),
            Self::TimeOut => Choice::TimeOut,
            Self::Stale(store) => match execution.pending(thread) {
                Some(op) if matches!(op.method.class, Class::Store) => {
                    Choice::Rank(execution.state().graph.make_room_after(op.object(), store))
                }
                _ => Choice::Read(store),
            },
        };
        execution.step(thread, choice);
    }
}

/// The methods whose one spurious choice a run has made. See [`Graph::may_be_spurious`].
#[derive(Default)]
pub(super) struct Spurious(Vec<&'static Method>);

impl Spurious {
    pub(super) fn allows(&self, op: &Op) -> bool {
        op.operands[0] == 1 || !self.0.iter().any(|&it| std::ptr::eq(it, op.method))
    }

    pub(super) fn note(&mut self, op: &Op) {
        self.0.push(op.method);
    }
}

/// The stores that coherence lets `op` read or follow, apart from the newest, from the last that
/// ran. Each comes with the number of such stores that ran after it.
#[inline]
pub(super) fn stale_stores<'a>(
    graph: &'a Graph,
    thread: ThreadId,
    op: &'a Op,
) -> Option<impl Iterator<Item = (usize, Source)> + 'a> {
    let object = op.object?;
    let (last, newest) = (
        graph.objects[object].last_access,
        graph.objects[object].newest,
    );
    // A cell is real memory, which has one value at a time.
    if newest == Source::Initial
        || op.orders.0 == Order::Plain
        || matches!(op.method.class, Class::ReadExclusively)
    {
        return None;
    }
    let floor = graph.floor(graph.last(thread), last);
    let is_possible = move |&(_, store): &(usize, Source)| {
        let is_untaken = || graph.taken_by(object, store).is_none();
        store != newest
            && match (op.method.class, op.effect(graph.value(object, store))) {
                (Class::Store, _) | (_, Effect::Write(_)) => is_untaken(),
                (_, Effect::Read) => true,
                (_, Effect::Wait) => false,
            }
    };
    (floor < graph.rank(newest))
        .then(|| (graph.stores_from_rank(last, floor).enumerate()).filter(is_possible))
}

/// Whether `op` writes when it finds, or follows, `store`.
#[inline]
pub(super) fn writes(graph: &Graph, op: &Op, store: Source) -> bool {
    matches!(op.method.class, Class::Store)
        || matches!(op.effect(graph.value(op.object(), store)), Effect::Write(_))
}

/// Whether `SeqCst` lets `op` be stale at `store`, after the first `length` events of `graph`.
///
/// A new cycle must leave the new event, so there is none unless that is `SeqCst` or comes after a
/// `SeqCst` fence.
pub(super) fn is_consistent(
    checker: &mut seq_cst::Checker,
    (graph, length): (&Graph, usize),
    (thread, op): (ThreadId, &Op),
    store: Source,
) -> bool {
    let (mut graph, _) = graph.select(&ids::<EventId>(0..length).collect::<Vec<_>>());
    let is_store = matches!(op.method.class, Class::Store);
    let read = (!is_store).then(|| graph.add_read(thread, op, store));
    if read.is_none_or(|read| graph.events[read].kind == Kind::Take) {
        let rank = graph.make_room_after(op.object(), store);
        graph.add_write(thread, op, rank);
    }
    checker.holds(&graph)
}

#[inline]
pub(super) fn is_seq_cst(op: &Op) -> bool {
    op.orders.0 == Order::SeqCst || op.orders.1 == Order::SeqCst
}

#[inline]
pub(super) fn is_seq_cst_fence(op: &Op) -> bool {
    op.orders.0 == Order::SeqCst && matches!(op.method.class, Class::Fence)
}

/// A hidden one is inside a channel, and loom's channels have none.
#[inline]
pub(super) fn is_seq_cst_fence_in_loom(op: &Op) -> bool {
    is_seq_cst_fence(op) && op.method.step.is_some()
}

/// Whether the thread that made `store` had not seen the newest store before it.
#[inline]
pub(super) fn is_concurrent_store(graph: &Graph, store: &Event) -> bool {
    let newest = graph.rank(graph.newest_at(store.earlier_access));
    graph.floor(store.previous(), store.earlier_access) < newest
}
