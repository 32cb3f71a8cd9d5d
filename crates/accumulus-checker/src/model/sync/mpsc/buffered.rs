//! A channel with room for messages: std's `list` if it is unbounded, and otherwise its `array`.
//!
//! A sender takes the next number from the *tail*, and then fills the *slot* of that number, through
//! which the receiver synchronises with it. The receiver does not write the tail until it hangs up,
//! so a sender learns nothing of it. The exception is a bounded channel, where message `n` waits
//! until message `n - capacity` has been received.

use std::sync::mpsc::{TryRecvError, TrySendError};
use std::sync::{Mutex, MutexGuard};

use super::wait::Wait;
use crate::model::event::op::{Awaits, Class, Effect, Method, Op, Point, Rule, StepKind};
use crate::model::event::order::Order::{self, Acquire, Relaxed, Release, SeqCst};
use crate::model::event::order::Site;
use crate::model::rt::object::{Fresh, Word};
use crate::model::rt::time::Timer;
use crate::model::rt::{self, unpoisoned};

/// Set in the tail once either end has hung up. The bits below it count the sends.
const DISCONNECTED: u64 = 1 << 32;

/// The states of a slot.
const EMPTY: u64 = 0;
const FULL: u64 = 1;
const RECEIVED: u64 = 2;
/// Its message will never be sent, or never be received.
const ABANDONED: u64 = 3;

const fn sending(rule: Rule, if_not: Order) -> Method {
    Method::new("send on", StepKind::Modify, Class::Read(rule))
        .ordered(SeqCst, if_not)
        .or_else("fail to send on", StepKind::Load)
}

const fn looking(name: &'static str, order: Order) -> Method {
    Method::new(name, StepKind::Load, Class::Read(|_, _| Effect::Read))
        .ordered(order, order)
        .or_else(name, StepKind::Load)
}

const NEXT_NUMBER: Rule = |tail, _| match tail & DISCONNECTED {
    0 => Effect::Write(tail + 1),
    _ => Effect::Read,
};

// The steps on the tail.
static SEND_UNBOUNDED: Method = sending(NEXT_NUMBER, Acquire).at(Point::Other);
static SEND_BOUNDED: Method = sending(NEXT_NUMBER, Relaxed);
static SEND_IF_UNCHANGED: Method = sending(
    |tail, [seen, _]| match tail == seen {
        true => Effect::Write(tail + 1),
        false => Effect::Read,
    },
    Relaxed,
);
static LOOK_AT_TAIL: Method = looking("look at", Relaxed);
static SEE_DISCONNECTION: Method =
    Method::hidden(Class::Read(|tail, _| match tail & DISCONNECTED {
        0 => Effect::Wait,
        _ => Effect::Read,
    }))
    .awaiting(Awaits::News);
static DISCONNECT: Method = Method::new(
    "close",
    StepKind::Modify,
    Class::Read(|tail, _| Effect::Write(tail | DISCONNECTED)),
)
.ordered(SeqCst, Relaxed);

// The steps on a slot.
static FILL: Method =
    Method::hidden(Class::Read(|_, _| Effect::Write(FULL))).ordered(Release, Relaxed);
static TAKE: Method = Method::new(
    "receive on",
    StepKind::Modify,
    Class::Read(|slot, _| match slot {
        EMPTY => Effect::Wait,
        FULL => Effect::Write(RECEIVED),
        _ => Effect::Read,
    }),
)
.ordered(SeqCst, Relaxed)
.or_else("find nothing on", StepKind::Load)
.awaiting(Awaits::News)
.at(Point::Receive);
static DISCARD: Method = Method::hidden(Class::Read(|slot, _| match slot {
    EMPTY => Effect::Wait,
    _ => Effect::Write(ABANDONED),
}))
.ordered(Acquire, Relaxed)
.awaiting(Awaits::News);
static ABANDON: Method = Method::hidden(Class::Read(|_, _| Effect::Write(ABANDONED)));
static LOOK_FOR_MESSAGE: Method = looking("look for a message on", Acquire);
static LOOK_FOR_ROOM: Method = looking("look for room on", Acquire);
static FIND_ROOM: Method = Method::new(
    "find room on",
    StepKind::Wake,
    Class::Read(|slot, _| match slot {
        EMPTY | FULL => Effect::Wait,
        _ => Effect::Read,
    }),
)
.ordered(Acquire, Acquire)
.awaiting(Awaits::News);

/// loom's receiver receives what is left when it is dropped.
static DRAIN: Method = Method::new("", StepKind::Note, Class::Note).at(Point::Receive);
static FENCE: Method = Method::hidden(Class::Fence).ordered(SeqCst, SeqCst);

/// std has one before each look at the other end's count.
fn fence(site: Site) {
    rt::perform(Op::new(&FENCE, Some(site)));
}

pub(super) struct Buffered<T> {
    tail: Word,
    capacity: Option<u64>,
    slots: Mutex<Slots<T>>,
}

struct Slots<T> {
    /// By number. A slot is made by whichever end comes to it first.
    all: Vec<(Word, Option<T>)>,
    /// How many messages have been received.
    head: u64,
}

impl<T> Buffered<T> {
    pub(super) fn new(capacity: Option<usize>) -> Self {
        Self {
            tail: Word::new(Fresh::chain(0)),
            capacity: capacity.map(|it| it as u64),
            slots: Mutex::new(Slots {
                all: Vec::new(),
                head: 0,
            }),
        }
    }

    pub(super) fn is_bounded(&self) -> bool {
        self.capacity.is_some()
    }

    /// It takes its number before it waits for room. That is as if it had come a little later.
    pub(super) fn send(&self, value: T, site: Site) -> Result<(), T> {
        let send = match self.capacity {
            Some(_) => &SEND_BOUNDED,
            None => &SEND_UNBOUNDED,
        };
        let number = self.tail.call(send, 0, site);
        let is_abandoned = |earlier: Word| earlier.call(&FIND_ROOM, 0, site) == ABANDONED;
        if number & DISCONNECTED != 0 || self.slot_in_the_way(number).is_some_and(is_abandoned) {
            return Err(value);
        }
        self.fill(number, value, site);
        Ok(())
    }

    pub(super) fn try_send(&self, value: T, site: Site) -> Result<(), TrySendError<T>> {
        let mut tail = self.tail.call(&LOOK_AT_TAIL, 0, site);
        while tail & DISCONNECTED == 0 {
            if let Some(earlier) = self.slot_in_the_way(tail)
                && earlier.call(&LOOK_FOR_ROOM, 0, site) != RECEIVED
            {
                fence(site);
                if earlier.call(&LOOK_FOR_ROOM, 0, site) != RECEIVED {
                    return Err(TrySendError::Full(value));
                }
            }
            let found = self.tail.call(&SEND_IF_UNCHANGED, tail, site);
            if found == tail {
                self.fill(tail, value, site);
                return Ok(());
            }
            tail = found;
        }
        Err(TrySendError::Disconnected(value))
    }

    pub(super) fn receive(&self, wait: Wait, site: Site) -> Result<T, TryRecvError> {
        let head = self.slots().head;
        let slot = self.slot(head);
        let timer = match wait {
            Wait::AtMost(timeout) => Some(Timer::start(timeout)),
            _ => None,
        };
        let (short, long) = (
            timer.filter(|it| it.is_short()),
            timer.filter(|it| !it.is_short()),
        );
        short.into_iter().for_each(Timer::give_way);
        // A bounded channel looks at the slot first, and needs no fence if the message is there.
        if wait == Wait::Forever || long.is_some() {
            if !self.is_bounded() {
                fence(site);
            }
        } else if !self.is_bounded() || slot.call(&LOOK_FOR_MESSAGE, 0, site) != FULL {
            fence(site);
            match self.tail.call(&LOOK_AT_TAIL, 0, site) {
                tail if tail == head => {
                    short.into_iter().for_each(Timer::run_out);
                    return Err(TryRecvError::Empty);
                }
                tail if tail == head | DISCONNECTED => return Err(TryRecvError::Disconnected),
                _ => {}
            }
        }
        let found = match long {
            Some(timer) => timer
                .wait(slot.op(&TAKE, Some(site)).with(self.tail.to_bits()))
                .ok_or(TryRecvError::Empty)?,
            None => slot.call(&TAKE, self.tail.to_bits(), site),
        };
        if found == FULL {
            self.slots().head += 1;
            return Ok(self.remove(head).expect("a full slot has a message"));
        }
        if self.is_bounded() {
            fence(site);
        }
        self.tail.call(&SEE_DISCONNECTION, 0, site);
        Err(TryRecvError::Disconnected)
    }

    pub(super) fn disconnect_senders(&self) {
        let tail = rt::perform(self.tail.op(&DISCONNECT, None));
        if tail & DISCONNECTED == 0 {
            rt::perform(self.slot(tail).op(&ABANDON, None));
        }
    }

    /// Drops the messages that are left. The senders that still wait for room keep theirs.
    pub(super) fn disconnect_receiver(&self) {
        let tail = rt::perform(self.tail.op(&DISCONNECT, None)) & !DISCONNECTED;
        let head = self.slots().head;
        for number in head..tail {
            let has_room = self.capacity.is_none_or(|room| number - head < room);
            let method = if has_room { &DISCARD } else { &ABANDON };
            if rt::has_points_of_loom() {
                rt::perform(Op::new(&DRAIN, None).with(self.tail.to_bits()));
            }
            rt::perform(self.slot(number).op(method, None));
            drop(self.remove(number));
        }
    }

    fn fill(&self, number: u64, value: T, site: Site) {
        let slot = self.slot(number);
        self.slots().all[number as usize].1 = Some(value);
        slot.call(&FILL, 0, site);
    }

    fn remove(&self, number: u64) -> Option<T> {
        self.slots().all[number as usize].1.take()
    }

    /// The slot that must have been received before message `number` has room.
    fn slot_in_the_way(&self, number: u64) -> Option<Word> {
        Some(self.slot(number.checked_sub(self.capacity?)?))
    }

    fn slot(&self, number: u64) -> Word {
        let all = &mut self.slots().all;
        while all.len() <= number as usize {
            all.push((Word::new(Fresh::chain(EMPTY)), None));
        }
        all[number as usize].0
    }

    fn slots(&self) -> MutexGuard<'_, Slots<T>> {
        unpoisoned(&self.slots)
    }
}
