//! How a stand-in finds its object in the current execution.

use std::any::Any;
use std::fmt::Arguments;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::context::{describing, is_describing, is_reported, peek, try_with, with};
use super::identity::{self, DROPPED, Stranger};
use super::perform::perform;
use super::state::{Act, Moment, Notation, Origin, State};
use crate::model::event::id::ObjectId;
use crate::model::event::op::{Method, Op};
use crate::model::event::order::Site;

/// An [identity](super::identity) that survives a move.
#[derive(Debug)]
pub(crate) struct Id(AtomicU64);

/// What an object is when an execution first uses it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Fresh {
    pub(crate) value: u64,
    pub(crate) notation: Notation,
    /// Whether it is only ever written by read-modify-writes. They then run in the order of its
    /// stores, so that each may also change what is [`beside`](Word::beside) it.
    pub(crate) is_chain: bool,
}

impl Fresh {
    /// The word of a lock or the like.
    pub(crate) fn chain(value: u64) -> Self {
        Self {
            value,
            notation: Notation::Hidden,
            is_chain: true,
        }
    }
}

impl Id {
    pub(crate) const fn new() -> Self {
        Self(AtomicU64::new(identity::newborn()))
    }

    /// The object in the current execution. `None` outside a check.
    #[inline]
    pub(crate) fn word(&self, fresh: impl Fn() -> Fresh) -> Option<Word> {
        self.word_of(&|_| fresh())
    }

    /// As [`word`](Self::word). `fresh` is told whether the object is a `static`.
    pub(crate) fn word_of(&self, fresh: &dyn Fn(bool) -> Fresh) -> Option<Word> {
        let found = try_with(|state| state.known(self).unwrap_or_else(|| state.meet(self, fresh)));
        if found.is_none() && !is_describing() {
            identity::note_use_outside(self.bits());
        }
        found.map(Word)
    }

    /// As [`word`](Self::word), if the execution has used it.
    pub(crate) fn known_word(&self) -> Option<Word> {
        try_with(|state| state.known(self).map(Word))?
    }

    /// The newest value, for the text of a trace. `None` in any other code.
    pub(crate) fn described_value(&self) -> Option<u64> {
        peek(|state| Some(state.newest_value(state.known(self)?)))?
    }

    /// The owner takes the object apart, or changes it through `&mut`. Every access must have
    /// happened before.
    pub(crate) fn claim(&self, site: Site) {
        try_with(|state| {
            state
                .known(self)
                .map(|it| state.claim(it, Act::Claim(site)))
        });
    }

    /// Names the object in a counterexample. `meet` must ask for its [`word`](Self::word).
    #[inline]
    pub(crate) fn name(&self, name: Arguments<'_>, meet: impl FnOnce() -> Option<Word>) {
        if is_reported()
            && let Some(Word(object)) = meet()
        {
            describing(|labels, _| labels.objects.push((object, name.to_string())));
        }
    }

    #[inline(always)]
    fn bits(&self) -> u64 {
        // Relaxed: the word stands for nothing else in memory.
        self.0.load(Relaxed)
    }

    fn address(&self) -> usize {
        std::ptr::from_ref(self).addr()
    }
}

impl Default for Id {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for Id {
    fn drop(&mut self) {
        try_with(|state| state.free(self.address(), state.known(self)));
        *self.0.get_mut() = DROPPED;
        // Or the compiler removes the store, since the memory is about to be freed.
        std::hint::black_box(&self.0);
    }
}

/// An object of the current execution.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Word(pub(super) ObjectId);

impl Word {
    /// Its object, as an operand.
    pub(crate) fn to_bits(self) -> u64 {
        self.0.index() as u64
    }

    /// An object that has no [`Id`], and lives as long as the execution.
    pub(crate) fn new(fresh: Fresh) -> Self {
        with(|state| {
            let object = state.add_object(fresh.value, fresh.notation, fresh.is_chain);
            state.objects[object].birth = state.last_event();
            Self(object)
        })
    }

    #[inline]
    pub(crate) fn op(self, method: &'static Method, site: Option<Site>) -> Op {
        Op {
            object: Some(self.0),
            ..Op::new(method, site)
        }
    }

    /// Performs `method`, and returns the value that it found.
    pub(crate) fn call(self, method: &'static Method, operand: u64, site: Site) -> u64 {
        perform(self.op(method, Some(site)).with(operand))
    }

    /// The newest value, with no step. Only for printing, or where no other thread can write.
    pub(crate) fn peek(self) -> u64 {
        with(|state| state.newest_value(self.0))
    }

    /// Lends what the execution keeps beside this object. `access` must run no user code.
    pub(crate) fn beside<S: Any + Default, R>(self, access: impl FnOnce(&mut S) -> R) -> R {
        with(|state| {
            let side = &mut state.objects[self.0].side;
            let side = side.get_or_insert_with(|| Box::new(S::default()));
            access(
                side.downcast_mut()
                    .expect("an object keeps one type beside it"),
            )
        })
    }
}

impl State {
    /// For the objects that the current thread makes before its next step.
    #[inline]
    pub(super) fn stamp(&self) -> u64 {
        self.serial.stamp(self.last_event())
    }

    #[inline]
    fn known(&self, id: &Id) -> Option<ObjectId> {
        match self.serial.object_of(id.bits()) {
            None if !self.serial.is_stamp(id.bits()) => self.foreign.get(&id.bits()).copied(),
            own => own,
        }
    }

    fn meet(&mut self, id: &Id, fresh: &dyn Fn(bool) -> Fresh) -> ObjectId {
        let object = self.objects.next_id();
        let (origin, birth, foreign) = match identity::identify(&id.0, self.serial) {
            // An instrument makes a lock at its first use, and maybe on a stack that has no stamps.
            // Its hooks see when the user's lock is made.
            Stranger::Own(_) | Stranger::Captured(_) if self.rules.instrument.is_some() => {
                (Origin::Own, None, None)
            }
            Stranger::Own(birth) => (Origin::Own, birth, None),
            // Some code makes its atomics by zeroing memory, and may well do so at an old address.
            Stranger::Zeroed
                if self.has_zeroed_objects || self.freed_at(id.address()).is_none() =>
            {
                self.has_zeroed_objects = true;
                (Origin::Own, None, None)
            }
            Stranger::Static(word) => (Origin::Static, None, Some(word)),
            Stranger::Captured(word) => (Origin::Captured, None, Some(word)),
            Stranger::Stale(word) => (Origin::Stale, None, Some(word)),
            Stranger::Zeroed | Stranger::Dangling => return self.dangling(id),
        };
        match foreign {
            Some(word) => _ = self.foreign.insert(word, object),
            // Relaxed: as in `bits`.
            None => id.0.store(self.serial.word_of(object), Relaxed),
        }
        let fresh = fresh(origin == Origin::Static);
        self.add_object(fresh.value, fresh.notation, fresh.is_chain);
        let new = &mut self.objects[object];
        (new.origin, new.birth, new.address) = (origin, birth, id.address());
        object
    }

    /// The object that was at the address of `id`, which holds no identity any more.
    fn dangling(&mut self, id: &Id) -> ObjectId {
        let was_here = self.freed_at(id.address());
        let (object, moment) = was_here.map_or((None, None), |it| (it.object, Some(it.moment)));
        let object = object.unwrap_or_else(|| self.add_object(0, Notation::Hidden, false));
        self.objects[object].freed_by = Some(moment.map(|it: Moment| it.thread));
        object
    }
}
