//! Everything that one execution knows. The files beside this one each work on a part of it.

use std::any::Any;
use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use rustc_hash::FxHashMap;

use super::fault::{Assumption, Bound, Crash, Limit, Panic};
use super::identity::Serial;
use super::rules::{Refinement, Rules};
use crate::model::event::graph::Graph;
use crate::model::event::id::{EventId, IdVec, ObjectId, ThreadId};
use crate::model::event::op::{Class, Method, Op, mix};
use crate::model::event::order::{OrderSite, Site};
use crate::model::event::visible::Visible;

pub(crate) type Body = Box<dyn FnOnce() + Send>;

static START: Method = Method::hidden(Class::Start);

/// How a trace shows an object's values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Notation {
    Unsigned,
    Signed,
    Bool,
    Pointer,
    /// An `Arc`'s: the strong count in the low half, and the weak count in the high half.
    Counts,
    /// The value means nothing to a user.
    #[default]
    Hidden,
}

/// Where an object comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Origin {
    /// A stand-in keeps it for its own purposes.
    #[default]
    Internal,
    Own,
    Static,
    /// It was made outside any check, so no execution may change it.
    Captured,
    /// It is left over from another execution, and its value is unknown.
    Stale,
}

/// A point between two steps of a thread.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Moment {
    pub(crate) thread: ThreadId,
    /// `None` past the end of the graph.
    pub(crate) after: Option<EventId>,
}

/// What touches a whole object, and is no event.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Act {
    Creation,
    /// `get_mut` and the like.
    Claim(Site),
    Drop,
}

/// An access to an object, and an [`Act`] on it that the model does not order with that.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Unordered {
    pub(crate) access: EventId,
    pub(crate) act: Act,
    /// The last event of the acting thread.
    pub(crate) after: EventId,
}

#[derive(Default)]
pub(crate) struct Object {
    pub(crate) origin: Origin,
    /// The event after which its thread made it, if that is known.
    pub(crate) birth: Option<EventId>,
    /// Where it was when it was first used.
    pub(super) address: usize,
    pub(crate) notation: Notation,
    /// Its last access when its owner last had it to itself.
    pub(super) claimed_after: Option<EventId>,
    /// The last call of `UnsafeCell::get`.
    pub(super) last_lent: Option<EventId>,
    /// Set once it is dropped, with the thread that did so if that is known.
    pub(crate) freed_by: Option<Option<ThreadId>>,
    pub(super) last_plain_write: Option<EventId>,
    pub(super) has_plain_read: bool,
    /// Accesses that have begun and not ended.
    pub(super) open: Vec<EventId>,
    /// Accesses that had steps inside them, each with the index in its thread at which it ended.
    pub(super) ends: Vec<(EventId, u32)>,
    /// Whatever a stand-in keeps for the length of an execution, such as a queue of waiters.
    pub(super) side: Option<Box<dyn Any>>,
}

/// A loop whose turns have begun to repeat.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Loop {
    /// Names the loop by the calls in a turn. It is 0 if the user vouched that a turn is wasted.
    pub(crate) key: u64,
    /// The events in a turn, and those since the thread last saw something new.
    pub(crate) turn: usize,
    pub(crate) quiet: usize,
    /// Whether a turn touches no model object, so that only hidden state can bring it news.
    pub(crate) is_blind: bool,
}

/// What one thread knows of the clock.
#[derive(Default)]
pub(super) struct LocalTime {
    /// Each time that it has come to, with the index of the event that followed.
    pub(super) history: Vec<(u32, Duration)>,
    /// The index of the event that followed its leap.
    pub(super) leapt_before: Option<u32>,
    /// How long its short waits have lasted since it last let all others run.
    pub(super) stalled: Duration,
    /// When its pending operation runs out, if no other thread can run.
    pub(super) deadline: Option<Duration>,
}

/// A thread's last answers that were spurious, with no other between.
#[derive(Clone, Copy)]
pub(super) struct SpuriousRun {
    /// The place of the first.
    pub(super) key: u64,
    pub(super) length: usize,
    /// The atomic of the last, if it was a known exchange.
    pub(super) object: Option<ObjectId>,
}

/// A thread that is yet to start.
pub(crate) struct Child {
    pub(crate) name: Option<String>,
    pub(crate) stack_size: Option<usize>,
    pub(crate) body: Body,
}

impl From<Body> for Child {
    fn from(body: Body) -> Self {
        Self {
            name: None,
            stack_size: None,
            body,
        }
    }
}

#[derive(Default)]
pub(crate) struct Thread {
    pub(crate) name: Option<String>,
    /// Made from who spawned it and when, so it is the same in every execution.
    pub(crate) id: u64,
    /// The operation that it stands before. `None` once it has ended.
    pub(crate) pending: Option<Op>,
    pub(super) reply: Option<u64>,
    pub(super) body: Option<Body>,
    pub(super) stack_size: Option<usize>,
    pub(super) spawn: Option<EventId>,
    pub(super) children: u64,
    pub(super) is_joined: bool,
    /// What it panicked with, until it is joined.
    pub(crate) payload: Option<Box<dyn Any + Send>>,
    /// Whether it has made a wait that std makes by parking.
    pub(crate) may_have_parked: bool,
    /// What its pending spawn will start.
    pub(super) child: Option<Child>,

    /// Its events, but for failed attempts, since it was last known not to be in a loop.
    pub(super) steps: Vec<EventId>,
    /// Whether it is looping, if that has been worked out since its last step.
    pub(super) looping: Option<Option<Loop>>,
    pub(super) hints: u32,
    /// How often it has yielded since its last step.
    pub(crate) yields: u32,
    /// An object that no other thread has, for steps that touch no memory and can repeat in a loop.
    pub(super) own_object: Option<ObjectId>,
    pub(super) time: LocalTime,
    pub(super) accesses: usize,

    pub(super) is_unwinding: bool,
    /// The panic that it is unwinding from, and how many came before it.
    pub(super) panic: Option<(usize, Panic)>,
    /// In the destructor of an `Arc` that another schedule would run elsewhere: that `Arc`'s type,
    /// and the changes of the owners that might have run it.
    pub(super) drops_by_chance: Option<(&'static str, Vec<u32>)>,
    /// What the drops of `Arc`s that were no steps have ordered before it.
    pub(super) acquired: Vec<u32>,
    pub(super) spurious_run: Option<SpuriousRun>,
    /// The parkers from which it has returned for no reason.
    pub(super) left_parkers: Vec<ObjectId>,
    /// See [`stray_wakes`](super::stray_wakes).
    pub(super) has_stray_wake: bool,
    pub(super) sleeps_on: Option<ObjectId>,
    /// Whether any of its weak exchanges has failed for no reason, and whether the last one did.
    pub(super) has_failed_exchange: bool,
    pub(super) has_failed_last_exchange: bool,
    /// What a trace is to show beside its next unlock.
    pub(crate) unlocked_contents: Option<String>,
    /// Its thread-locals by key. A value that has been dropped is `None`.
    pub(crate) locals: VecDeque<(usize, Option<Box<dyn Any>>)>,
    /// What `thread::current` returns.
    pub(crate) handle: Option<Box<dyn Any>>,
}

/// Which changes of an `Arc`'s counts are steps.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Visibility {
    Nothing,
    Drops,
    Everything,
}

pub(super) struct Counts {
    pub(super) type_name: &'static str,
    pub(super) site: Option<Site>,
    pub(super) serial: usize,
    pub(super) visibility: Visibility,
    pub(super) object: Option<ObjectId>,
    /// For each thread, the event that follows its last change.
    pub(super) changes: Vec<u32>,
    /// What happened before the drops that were no steps.
    pub(super) released: Vec<u32>,
    /// The strong count that it starts with.
    pub(super) initial: u64,
    /// Whether a handle has become a raw pointer.
    pub(super) is_raw: bool,
    /// If std's handles share the allocation, how many of ours there are.
    pub(super) handles_beside_std: Option<usize>,
    /// Set once the value is dropped. It keeps the allocation, so that no address is used twice.
    pub(super) remains: Option<Box<dyn FnOnce()>>,
}

/// Running on with no graph: each operation acts on the newest value.
#[derive(Default)]
pub(super) struct FastForward {
    pub(super) values: IdVec<ObjectId, u64>,
    /// How many more operations the running thread may make.
    pub(super) fuel: usize,
    /// A turn that the running thread is expected to repeat, with the stale value of each load.
    pub(super) turn: VecDeque<(Op, Option<u64>)>,
    pub(super) has_left_turn: bool,
    /// The hints that followed another hint.
    pub(super) extra_hints: usize,
    /// If every spurious choice is to say yes, the places of those so far.
    pub(super) spurious: Option<Vec<u64>>,
    /// Whether a thread has given way, and whether a value has changed, since these were cleared.
    pub(super) has_hinted: bool,
    pub(super) has_changed: bool,
}

/// The text that only a reported run keeps.
#[derive(Default)]
pub(crate) struct Labels {
    pub(crate) objects: Vec<(ObjectId, String)>,
    pub(crate) events: BTreeMap<EventId, String>,
    /// The stack at each event, in a run that records them. That is slow.
    pub(crate) callers: Option<BTreeMap<EventId, backtrace::Backtrace>>,
}

/// An execution's own copy of the data in a static.
pub(super) struct StaticCopy {
    pub(super) original: usize,
    pub(super) copy: *mut u8,
    /// Drops and frees it, unless something may still borrow from it. Says whether it did.
    pub(super) reclaim: Option<Box<dyn FnOnce() -> bool>>,
    pub(super) needs_drop: bool,
}

/// Where an object was when it was dropped.
pub(super) struct Freed {
    pub(super) address: usize,
    pub(super) moment: Moment,
    /// `None` if the execution had not used it.
    pub(super) object: Option<ObjectId>,
}

#[derive(Default)]
pub(crate) struct State {
    pub(crate) rules: Arc<Rules>,
    pub(crate) graph: Graph,
    pub(crate) threads: IdVec<ThreadId, Thread>,
    pub(crate) objects: IdVec<ObjectId, Object>,
    pub(crate) current: ThreadId,
    pub(crate) labels: Option<Labels>,
    pub(crate) memory: super::memory::record::Memory,

    /// The first two events that race.
    pub(crate) race: Option<(EventId, EventId)>,
    pub(crate) crash: Option<Crash>,
    pub(crate) limit: Option<Limit>,
    pub(crate) refinement: Option<Refinement>,
    pub(crate) bounds: BTreeSet<Bound>,
    pub(crate) assumptions: BTreeSet<Assumption>,
    pub(crate) sites: BTreeSet<OrderSite>,
    /// An access that races with the making or the end of its object.
    pub(crate) life_race: Option<Unordered>,
    /// Those that may race with an object's end. Only another run can tell.
    pub(crate) suspects: Vec<Unordered>,
    /// Whether this is that run.
    pub(crate) confirms_suspects: bool,
    /// Threads by id, each with the index of the event after which it is not to run on.
    pub(crate) held_back: Vec<(u64, u32)>,
    /// Each loop that an engine has woken a thread from, with the last event before that.
    pub(crate) woken: Vec<(EventId, Loop)>,
    pub(super) static_copies: Vec<StaticCopy>,
    /// A choice that could have carried on a run of spurious failures, and the run's key.
    pub(crate) spurious_retry: Option<(EventId, u64)>,

    pub(super) serial: Serial,
    /// The objects whose identity outlasts the execution.
    pub(super) foreign: FxHashMap<u64, ObjectId>,
    pub(super) freed: Vec<Freed>,
    /// Whether some object was made by zeroing memory, and not by `new`.
    pub(super) has_zeroed_objects: bool,
    /// By the address of the value.
    pub(super) arcs: FxHashMap<usize, Counts>,
    pub(super) fast_forward: Option<FastForward>,
    pub(super) panics: usize,
    pub(super) has_real_threads: bool,
    /// Whether a thread asked if it was unwinding while another coroutine was.
    pub(super) has_guessed_unwinding: bool,
    /// Whether a thread has taken a step inside a model type's `Debug`.
    pub(crate) has_stepped_in_debug: bool,
    pub(super) unjoined: usize,
}

impl State {
    /// Has the search start again with `what` as steps, unless it has them.
    pub(crate) fn require_visible(&mut self, what: Visible) {
        if !self.rules.visible.contains(&what) {
            self.refinement = Some(Refinement::Visible(what));
        }
    }

    #[inline]
    pub(crate) fn me(&mut self) -> &mut Thread {
        &mut self.threads[self.current]
    }

    pub(super) fn add_thread(&mut self, child: Child, spawn: Option<EventId>) -> ThreadId {
        let id = self.threads.get_mut(self.current).map_or(0, |parent| {
            parent.children += 1;
            mix(parent.id, parent.children)
        });
        self.unjoined += usize::from(!self.threads.is_empty());
        self.threads.push(Thread {
            name: child.name,
            stack_size: child.stack_size,
            id,
            pending: Some(Op::new(&START, None)),
            body: Some(child.body),
            spawn,
            steps: Vec::with_capacity(32),
            ..Thread::default()
        });
        self.graph.add_thread()
    }

    pub(super) fn add_object(
        &mut self,
        initial: u64,
        notation: Notation,
        is_chain: bool,
    ) -> ObjectId {
        self.objects.push(Object {
            notation,
            ..Object::default()
        });
        if let Some(fast_forward) = &mut self.fast_forward {
            fast_forward.values.push(initial);
        }
        let object = self.graph.add_object(initial, is_chain);
        self.graph.objects[object].is_pointer = notation == Notation::Pointer;
        object
    }

    /// The current thread's [`Thread::own_object`].
    pub(super) fn own_object(&mut self) -> ObjectId {
        let known = self.me().own_object;
        let object = known.unwrap_or_else(|| self.add_object(0, Notation::Hidden, false));
        *self.me().own_object.insert(object)
    }

    /// The value that a thread reads in the end, if it waits long enough.
    #[inline]
    pub(crate) fn newest_value(&self, object: ObjectId) -> u64 {
        match &self.fast_forward {
            Some(fast_forward) => fast_forward.values[object],
            None => self.graph.newest_value(object),
        }
    }

    /// The current thread's last event. While fast-forwarding there is none to speak of.
    #[inline]
    pub(super) fn last_event(&self) -> Option<EventId> {
        self.graph.threads[self.current].filter(|_| self.fast_forward.is_none())
    }

    #[inline]
    pub(crate) fn has_ended(&self, thread: ThreadId) -> bool {
        self.threads[thread].pending.is_none()
    }

    /// Whether `thread` has a next step, and that is not blocked.
    #[inline]
    pub(crate) fn can_run(&self, thread: ThreadId) -> bool {
        (self.threads[thread].pending).is_some_and(|op| !self.is_blocked(&op))
    }

    /// Whether the threads that are left may wait for ever.
    pub(super) fn has_only_detached(&self) -> bool {
        self.rules.allows_detached && self.has_ended(ThreadId::MAIN)
    }

    /// Whether a thread is repeating its turn alone, to show what kind of loop it is in.
    pub(super) fn is_running_solo(&self) -> bool {
        self.fast_forward
            .as_ref()
            .is_some_and(|it| !it.turn.is_empty())
    }

    /// Whether it has a data race of any kind.
    pub(crate) fn has_race(&self) -> bool {
        self.race.is_some() || self.life_race.is_some()
    }

    /// Whether the execution went on past what its graph records.
    pub(crate) fn has_fast_forwarded(&self) -> bool {
        self.fast_forward.is_some()
    }

    /// Ends the execution. If some thread is unwinding, its panic came first and is the failure.
    pub(super) fn fail(&mut self, crash: Crash) {
        let unwinding = self.threads.iter().filter(|thread| thread.is_unwinding);
        let first = unwinding.filter_map(|thread| thread.panic.as_ref());
        let is_unexpected = |(_, panic): &&(usize, Panic)| !self.expects(panic);
        let first = first
            .filter(is_unexpected)
            .min_by_key(|(number, _)| *number);
        let first = first.map(|(_, panic)| Crash::Panic(panic.clone()));
        self.crash.get_or_insert(first.unwrap_or(crash));
    }

    /// Ends the execution, which the checker cannot follow.
    pub(crate) fn refuse(&mut self, limit: Limit) {
        (self.limit, self.crash) = (Some(limit), Some(Crash::Refused));
    }

    pub(super) fn expects(&self, panic: &Panic) -> bool {
        let mut expected = self.rules.expected_panics.iter();
        expected.any(|text| panic.message.contains(text))
    }
}
