//! The threads that wait on a condition variable, in a check.
//!
//! The queue is kept beside a word that every wait and every notification changes, so it is the
//! same in every order of running one graph. Each waiter sleeps on a signal of its own. All of it is
//! `Relaxed`: a notification orders no memory, as the mutex does that.

use std::time::Duration;

use crate::model::event::op::{Awaits, Class, Effect, Method, Point, Rule, StepKind};
use crate::model::event::order::Site;
use crate::model::rt::object::{Fresh, Id, Word};
use crate::model::rt::time::Timer;
use crate::model::rt::{self, marks, spurious, stray_wakes};

/// Set while `notify_one` chooses among the waiters.
const CHOOSING: u64 = 1;
/// One waiter. Those that time out stay counted.
const WAITER: u64 = 2;

const fn unless_choosing(old: u64, new: u64) -> Effect {
    if old & CHOOSING == 0 {
        Effect::Write(new)
    } else {
        Effect::Wait
    }
}

const fn queueing(name: &'static str, step: StepKind, rule: Rule) -> Method {
    Method::new(name, step, Class::Read(rule))
        .awaiting(Awaits::Lock)
        .at(Point::Other)
}

static ENQUEUE: Method = queueing("wait on", StepKind::Wait, |old, _| {
    unless_choosing(old, old + WAITER)
})
.waits("on");
static TIME_OUT: Method = queueing("stop waiting on", StepKind::Wake, |old, _| {
    unless_choosing(old, old)
});
static NOTIFY_ALL: Method = queueing("notify", StepKind::Notify, |old, _| unless_choosing(old, 0));
static NOTIFY_ONE: Method = queueing("notify", StepKind::Notify, |old, _| {
    unless_choosing(
        old,
        old.saturating_sub(WAITER) | if old > WAITER { CHOOSING } else { 0 },
    )
});
static END_CHOICE: Method = Method::hidden(Class::Read(|old, _| Effect::Write(old & !CHOOSING)));
static SIGNAL: Method = Method::hidden(Class::Read(|_, _| Effect::Write(1)));
static SLEEP: Method = Method::hidden(Class::Read(|signal, _| match signal {
    0 => Effect::Wait,
    _ => Effect::Read,
}))
.awaiting(Awaits::News);

#[derive(Default)]
struct Queue {
    /// Each waiter's ticket, and its signal unless it only waits briefly.
    waiters: Vec<(u64, Option<Word>)>,
    tickets: u64,
    /// The address of the last waiter's mutex.
    mutex: usize,
}

#[derive(Clone, Copy)]
pub(in crate::model) struct Waiters(Word);

impl Waiters {
    /// `None` outside a check.
    pub(in crate::model) fn of(id: &Id) -> Option<Self> {
        id.word(|| Fresh::chain(0)).map(Self)
    }

    pub(in crate::model) fn wait(self, site: Site, unlock: impl FnOnce()) {
        match spurious::ends_wait(site) {
            true => unlock(),
            false if rt::has_points_of_loom() => self.wait_as_in_loom(site, unlock),
            false => self.wait_until_notified(site, unlock),
        }
    }

    fn wait_as_in_loom(self, site: Site, unlock: impl FnOnce()) {
        let signal = Word::new(Fresh::chain(0));
        let ticket = self.enqueue(Some(signal), site);
        unlock();
        stray_wakes::sleep(signal, site, || _ = signal.call(&SLEEP, 0, site));
        (self.0).beside(|queue: &mut Queue| queue.waiters.retain(|it| it.0 != ticket));
    }

    /// A wait that never ends spuriously.
    pub(in crate::model) fn wait_until_notified(self, site: Site, unlock: impl FnOnce()) {
        let signal = Word::new(Fresh::chain(0));
        self.enqueue(Some(signal), site);
        unlock();
        signal.call(&SLEEP, 0, site);
    }

    /// A wait that may time out. Returns whether it did.
    pub(in crate::model) fn wait_at_most(
        self,
        timeout: Duration,
        site: Site,
        unlock: impl FnOnce(),
    ) -> bool {
        if spurious::ends_wait(site) {
            unlock();
            return false;
        } else if rt::has_points_of_loom() && !Timer::start(timeout).can_run_out() {
            self.wait_as_in_loom(site, unlock);
            return false;
        }
        self.wait_until_notified_or_timed_out(timeout, site, unlock)
    }

    /// The same, never ending spuriously.
    pub(in crate::model) fn wait_until_notified_or_timed_out(
        self,
        timeout: Duration,
        site: Site,
        unlock: impl FnOnce(),
    ) -> bool {
        let timer = Timer::start(timeout);
        let signal = (!timer.is_short()).then(|| Word::new(Fresh::chain(0)));
        let ticket = self.enqueue(signal, site);
        unlock();
        match signal {
            Some(signal) if timer.wait(signal.op(&SLEEP, Some(site))).is_some() => return false,
            Some(_) => {}
            None => timer.give_way(),
        }
        self.0.call(&TIME_OUT, 0, site);
        let has_timed_out = self.0.beside(|queue: &mut Queue| {
            queue.waiters.extract_if(.., |it| it.0 == ticket).count() > 0
        });
        if has_timed_out {
            timer.run_out();
        }
        has_timed_out
    }

    /// For a thread that has just joined the queue. parking_lot's panics likewise.
    pub(in crate::model) fn assert_one_mutex(self, mutex: usize) {
        let is_one = self.0.beside(|queue: &mut Queue| {
            std::mem::replace(&mut queue.mutex, mutex) == mutex || queue.waiters.len() == 1
        });
        assert!(
            is_one,
            "a condition variable is used with more than one mutex"
        );
    }

    /// Returns whether there was a waiter.
    pub(in crate::model) fn notify_one(self, site: Site) -> bool {
        let must_choose = self.0.call(&NOTIFY_ONE, 0, site) > WAITER;
        let count = self.0.beside(|queue: &mut Queue| queue.waiters.len());
        let chosen = marks::choose(count);
        let woken = self
            .0
            .beside(|queue: &mut Queue| (count > 0).then(|| queue.waiters.remove(chosen)));
        if must_choose {
            self.0.call(&END_CHOICE, 0, site);
        }
        wake(woken, site) > 0
    }

    /// Returns how many waiters there were.
    pub(in crate::model) fn notify_all(self, site: Site) -> usize {
        self.0.call(&NOTIFY_ALL, 0, site);
        wake(
            self.0
                .beside(|queue: &mut Queue| std::mem::take(&mut queue.waiters)),
            site,
        )
    }

    fn enqueue(self, signal: Option<Word>, site: Site) -> u64 {
        self.0.call(&ENQUEUE, 0, site);
        self.0.beside(|queue: &mut Queue| {
            queue.tickets += 1;
            queue.waiters.push((queue.tickets, signal));
            queue.tickets
        })
    }
}

fn wake(waiters: impl IntoIterator<Item = (u64, Option<Word>)>, site: Site) -> usize {
    let mut count = 0;
    for (_, signal) in waiters {
        signal.inspect(|signal| _ = signal.call(&SIGNAL, 0, site));
        count += 1;
    }
    count
}
