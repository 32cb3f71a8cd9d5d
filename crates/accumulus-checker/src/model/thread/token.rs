//! A wake-up that is kept until a thread waits for it.

use std::panic::Location;
use std::sync::{Condvar, Mutex};

use crate::model::event::op::{Awaits, Class, Effect, Method, Point, StepKind};
use crate::model::event::order::Order::{Acquire, Relaxed, Release};
use crate::model::event::order::Site;
use crate::model::rt::object::{Fresh, Id, Word};
use crate::model::rt::time::Timer;
use crate::model::rt::{loops, perform, spurious, stray_wakes, unpoisoned};

const TAKE: Method = Method::new(
    "park",
    StepKind::Wake,
    Class::Read(|token, _| {
        if token == 0 {
            Effect::Wait
        } else {
            Effect::Write(0)
        }
    }),
)
.ordered(Acquire, Relaxed)
.waits("to be unparked")
.awaiting(Awaits::News);
const GIVE: Method = Method::new(
    "unpark",
    StepKind::Notify,
    Class::Read(|_, _| Effect::Write(1)),
)
.ordered(Release, Relaxed);

static PARK: Method = TAKE;
static UNPARK: Method = GIVE;
static PARK_BRIEFLY: Method =
    Method::new("park", StepKind::Wake, Class::Read(|_, _| Effect::Write(0)))
        .ordered(Acquire, Relaxed);
// A `Parker` stands for loom's `Notify`, at which loom switches. It does not at a thread's token.
static WAIT: Method = TAKE.at(Point::Other);
static NOTIFY: Method = GIVE.at(Point::Other);

/// Takes the token in `word`, or returns spuriously.
pub(super) fn take(word: Word, site: Option<Site>) {
    if !site.is_some_and(spurious::ends_park) {
        perform(word.op(&PARK, site));
    }
}

/// Takes the token in `word`, if it is there.
pub(super) fn clear(word: Word, site: Site) {
    word.call(&PARK_BRIEFLY, 0, site);
}

/// Takes the token in `word`, unless the time runs out first.
pub(super) fn take_within(word: Word, timeout: std::time::Duration, site: Site) {
    let timer = Timer::start(timeout);
    if spurious::ends_wait(site) {
        return;
    } else if !timer.is_short() {
        timer.wait(word.op(&PARK, Some(site)));
        return;
    }
    timer.give_way();
    if word.call(&PARK_BRIEFLY, 0, site) == 0 {
        timer.run_out();
    }
}

pub(super) fn give(word: Word, site: Option<Site>) {
    perform(word.op(&UNPARK, site));
}

/// [`park`](super::park) and `unpark`, apart from any thread.
///
/// ```
/// # extern crate accumulus_checker as accumulus;
/// let parker = accumulus::model::thread::Parker::new();
/// parker.unpark();
/// parker.park();
/// ```
#[derive(Debug, Default)]
pub struct Parker {
    id: Id,
    is_given: Mutex<bool>,
    given: Condvar,
}

impl Parker {
    /// One with no token.
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }

    /// Waits for the token, and takes it. It may return without one.
    #[track_caller]
    pub fn park(&self) {
        if let Some(word) = self.word() {
            let site = Location::caller();
            if !spurious::leaves_parker(word, site) {
                perform(word.op(&WAIT, Some(site)));
            }
            return;
        }
        let waited = (self.given).wait_while(unpoisoned(&self.is_given), |is_given| !*is_given);
        *waited.expect("nothing panics under the lock") = false;
    }

    /// In a check, takes a token that this thread gave itself. That is a yield, and no wait.
    pub(in crate::model) fn take_own(&self, site: Site) {
        loops::hint();
        self.word().inspect(|&word| clear(word, site));
    }

    /// Wakes the thread that waits, or else the next one that does.
    #[track_caller]
    pub fn unpark(&self) {
        self.give(Some(Location::caller()));
    }

    pub(in crate::model) fn give(&self, site: Option<Site>) {
        if let Some(word) = self.word() {
            let was_given = perform(word.op(&NOTIFY, site)) == 1;
            return stray_wakes::note_notification(word, was_given);
        }
        *unpoisoned(&self.is_given) = true;
        self.given.notify_one();
    }

    fn word(&self) -> Option<Word> {
        self.id.word(|| Fresh::chain(0))
    }
}
