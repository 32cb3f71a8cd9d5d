//! The word by which an atomic, a cell or a lock is known, wherever it has moved.
//!
//! At first it says [where the object was made](super::birth). The first execution to use the object
//! replaces that with its own number for it.

#![cfg_attr(
    unix,
    expect(unsafe_code, reason = "the loader is asked about an address")
)]

use std::collections::VecDeque;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use super::birth::{self, Birth};
use super::poison::unpoisoned;
use crate::model::event::id::{EventId, ObjectId};

// The word has a tag, an execution's serial number and an index. None is 0, which is what freed
// memory most often holds once it is used for something else.
const INDEX_BITS: u32 = 30;
const TAG_SHIFT: u32 = 56;
const INDEX: u64 = (1 << INDEX_BITS) - 1;
const SERIAL: u64 = (1 << TAG_SHIFT) - 1 - INDEX;
const CONSTANT: u64 = 0xf7e5_f7e5_f7e5_f7e5;
const OUTSIDE: u64 = 0xf7e6_f7e6_f7e6_f7e6;
const STAMP: u64 = 0xa6 << TAG_SHIFT;
const OWN: u64 = 0xa7 << TAG_SHIFT;
const STATIC: u64 = 0xa8 << TAG_SHIFT;
const CAPTURED: u64 = 0xa9 << TAG_SHIFT;
pub(super) const DROPPED: u64 = 0xde << TAG_SHIFT;

/// Tells an execution from all that ran lately.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Serial(u64);

impl Serial {
    pub(super) fn next() -> Self {
        Self(unique() << INDEX_BITS & SERIAL)
    }

    /// For what is made just after `event`.
    #[inline]
    pub(super) fn stamp(self, event: Option<EventId>) -> u64 {
        STAMP | self.0 | event.map_or(0, |it| (it.index() as u64 + 1) & INDEX)
    }

    /// Whether this is the word of an object that the execution has made, and not yet used.
    #[inline]
    pub(super) fn is_stamp(self, word: u64) -> bool {
        word & !INDEX == STAMP | self.0
    }

    #[inline]
    pub(super) fn word_of(self, object: ObjectId) -> u64 {
        OWN | self.0 | object.index() as u64
    }

    /// The inverse of [`word_of`](Self::word_of).
    #[inline(always)]
    pub(super) fn object_of(self, word: u64) -> Option<ObjectId> {
        match word & !INDEX == OWN | self.0 {
            true => Some(ObjectId::new((word & INDEX) as usize)),
            false => None,
        }
    }
}

fn unique() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    // Relaxed: the numbers only have to differ.
    NEXT.fetch_add(1, Relaxed)
}

/// The word of a new object.
pub(super) const fn newborn() -> u64 {
    match birth::now() {
        Birth::Constant => CONSTANT,
        Birth::Outside => OUTSIDE,
        Birth::Stamped(stamp) => stamp,
    }
}

/// What an execution makes of a word that it does not know.
pub(super) enum Stranger {
    /// It was made in this execution, after this event if that is known.
    Own(Option<EventId>),
    /// Its memory was zeroed, to make it or after it was freed.
    Zeroed,
    /// A `static`, which keeps this word in every execution.
    Static(u64),
    /// It was made outside any check, and keeps this word.
    Captured(u64),
    /// Another execution made it or used it.
    Stale(u64),
    Dangling,
}

pub(super) fn identify(place: &AtomicU64, serial: Serial) -> Stranger {
    // Relaxed: a word stands for nothing else in memory. Checks that run at once may share it.
    let settle = |old, tag| {
        let new = tag | unique();
        (place.compare_exchange(old, new, Relaxed, Relaxed)).map_or_else(|other| other, |_| new)
    };
    let word = place.load(Relaxed);
    match (word, word & !(SERIAL | INDEX)) {
        (0, _) => Stranger::Zeroed,
        (CONSTANT, _) if is_static(place) => Stranger::Static(settle(word, STATIC)),
        (CONSTANT, _) => Stranger::Own(None),
        (OUTSIDE, _) => Stranger::Captured(settle(word, CAPTURED)),
        (_, STATIC) => Stranger::Static(word),
        (_, CAPTURED) => Stranger::Captured(word),
        _ if serial.is_stamp(word) => Stranger::Own(
            (word & INDEX)
                .checked_sub(1)
                .map(|it| EventId::new(it as usize)),
        ),
        // Where births are unknown, only a second execution shows that an object lasts.
        (_, OWN) if !birth::is_run_time() => Stranger::Static(word),
        (_, STAMP | OWN) => Stranger::Stale(word),
        _ => Stranger::Dangling,
    }
}

/// Whether `value` is in the memory of the program's file, or a library's.
#[cfg(unix)]
pub(super) fn is_static<T: ?Sized>(value: &T) -> bool {
    let mut found = std::mem::MaybeUninit::uninit();
    // SAFETY: the address is only looked up, and `found` has room for the answer.
    unsafe { libc::dladdr(std::ptr::from_ref(value).cast(), found.as_mut_ptr()) != 0 }
}

#[cfg(not(unix))]
pub(super) fn is_static<T: ?Sized>(_: &T) -> bool {
    false
}

/// The last executions whose objects a thread outside them has used. Most had ended by then.
static STRAYED: Mutex<VecDeque<Serial>> = Mutex::new(VecDeque::new());
/// Spares the lock. Relaxed: a use that matters happens before its execution's end, by a join.
static HAS_STRAYED: AtomicBool = AtomicBool::new(false);
const MOST_STRAYED: usize = 256;

/// A thread that is no model thread has used the object with this word.
#[inline]
pub(super) fn note_use_outside(word: u64) {
    if matches!(word & !(SERIAL | INDEX), STAMP | OWN) {
        let (mut strayed, serial) = (unpoisoned(&STRAYED), Serial(word & SERIAL));
        if !strayed.contains(&serial) {
            strayed.truncate(MOST_STRAYED);
            strayed.push_front(serial);
        }
        HAS_STRAYED.store(true, Relaxed);
    }
}

pub(super) fn was_used_outside(serial: Serial) -> bool {
    HAS_STRAYED.load(Relaxed) && unpoisoned(&STRAYED).contains(&serial)
}
