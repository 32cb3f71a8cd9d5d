//! The clock.
//!
//! If every reading were an access to one object, the search would try every order of the readings,
//! though a thread can compare only those that have reached it. So time travels along causes: a
//! thread's time is the latest that it or any of its causes has come to. Readings then never go back
//! in any way that a program can see.
//!
//! Sleeps and timeouts move a thread's time by their length, and each reading by a tick. A reading
//! may also *leap*, as if the process had been stalled for as long as [`Timing`] allows. Any thread
//! that has not yet heard of a leap may make it too, so several can find that something has expired.

use std::time::{Duration, Instant};

use super::context::{describing, try_with, with};
use super::fault::Bound;
use super::loops;
use super::perform::perform;
use super::rules::Timing;
use super::state::{LocalTime, State};
use crate::model::event::id::ThreadId;
use crate::model::event::op::{Awaits, Class, Effect, Method, Op, StepKind};
use crate::model::event::order::Site;

const TICK: Duration = Duration::from_micros(1);
/// A leap with no limit. Its nanoseconds fit in 63 bits, even beside a date.
const TEN_YEARS: Duration = Duration::from_secs(10 * 365 * 86_400);
/// The clock stops here, so that it can be added to any `Instant`.
const END_OF_TIME: Duration = Duration::from_secs(1000 * 365 * 86_400);

static LEAP: Method = Method::new("stall", StepKind::Spurious, Class::Spurious);
static READ: Method = Method::new(
    "read the clock",
    StepKind::Load,
    Class::Read(|_, _| Effect::Read),
);
static SLEEP: Method =
    Method::new("wake", StepKind::Wake, Class::Read(|_, _| Effect::Wait)).awaiting(Awaits::News);
static TIME_OUT: Method = Method::new("time out", StepKind::Timeout, Class::Timeout);

/// The time since the execution began.
pub(crate) fn read(site: Site) -> Duration {
    let (leap, may_leap, object) = with(|state| {
        let leap = match state.rules.timing {
            Timing::AnyStall => Some(TEN_YEARS),
            Timing::MaxStall(most) => Some(most),
            Timing::NoTimeouts => None,
        };
        let leap = leap.filter(|_| state.rules.tries_spurious);
        state.bounds.insert(Bound::Clock);
        (leap, !state.has_heard_of_leap(), state.own_object())
    });
    let leap = leap.filter(|_| perform(Op::new(&LEAP, Some(site)).with(may_leap.into())) == 1);
    let object = Some(object);
    perform(Op {
        object,
        ..Op::new(&READ, Some(site))
    });
    let now = with(|state| {
        let now = state.now();
        // Once the engine has left, time must run fast enough to end a loop that waits for it.
        let tick = if state.has_fast_forwarded() {
            now / 8 + TICK
        } else {
            TICK
        };
        state.move_to(now.saturating_add(leap.unwrap_or(tick)));
        if leap.is_some() {
            let next = state.next_index();
            state.me().time.leapt_before.get_or_insert(next);
        }
        state.now()
    });
    describing(|labels, event| drop(labels.events.insert(event, format!("{now:?}"))));
    now
}

pub(crate) fn sleep(duration: Duration, site: Site) {
    let timer = Timer::start(duration);
    if timer.is_short() || !timer.can_run_out {
        timer.give_way();
        return timer.run_out();
    }
    let object = Some(with(State::own_object));
    timer.wait(Op {
        object,
        ..Op::new(&SLEEP, Some(site))
    });
}

/// The timeout of one wait.
///
/// A *short* one may run out while other threads could run. The wait then only [gives
/// way](Self::give_way) and looks once, since that look may come at any moment. Any other blocks in
/// [`wait`](Self::wait).
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Timer {
    timeout: Duration,
    end: Duration,
    is_short: bool,
    can_run_out: bool,
}

impl Timer {
    pub(crate) fn start(timeout: Duration) -> Self {
        with(|state| Self {
            timeout,
            end: state.now().saturating_add(timeout),
            is_short: match state.rules.timing {
                Timing::AnyStall => true,
                Timing::MaxStall(most) => state.me().time.stalled.saturating_add(timeout) <= most,
                Timing::NoTimeouts => timeout.is_zero(),
            },
            can_run_out: state.rules.timing != Timing::NoTimeouts,
        })
    }

    pub(crate) fn is_short(self) -> bool {
        self.is_short
    }

    pub(crate) fn can_run_out(self) -> bool {
        self.can_run_out || self.is_short
    }

    pub(crate) fn give_way(self) {
        loops::hint();
    }

    /// For a wait that has found nothing.
    pub(crate) fn run_out(self) {
        with(|state| {
            let time = &mut state.me().time;
            time.stalled = match self.is_short {
                true => time.stalled.saturating_add(self.timeout),
                false => Duration::ZERO,
            };
            state.move_to(self.end);
        });
    }

    /// Performs `op`, which may block. `None` if the time runs out first.
    pub(crate) fn wait(self, op: Op) -> Option<u64> {
        if !self.can_run_out {
            return Some(perform(op));
        }
        with(|state| state.me().time.deadline = Some(self.end));
        let found = perform(op);
        let has_run_out = with(|state| state.me().time.deadline.take().is_none());
        if has_run_out {
            self.run_out();
        }
        (!has_run_out).then_some(found)
    }
}

/// Measures time inside a stand-in, with no step. Outside a check it measures real time.
pub(crate) enum Stopwatch {
    Model(Duration),
    Real(Instant),
}

impl Stopwatch {
    pub(crate) fn start() -> Self {
        try_with(|state| Self::Model(state.now())).unwrap_or_else(|| Self::Real(Instant::now()))
    }

    pub(crate) fn elapsed(&self) -> Duration {
        match self {
            Self::Model(start) => with(|state| state.now()) - *start,
            Self::Real(start) => start.elapsed(),
        }
    }
}

impl State {
    /// Each thread's time, and the index of its first event that is no cause of the current thread.
    fn times_heard_of(&self) -> impl Iterator<Item = (&LocalTime, u32)> {
        let causes = self.last_event().map(|it| self.graph.causes(it));
        self.threads.iter_ids().map(move |(id, thread)| {
            let causes = causes.filter(|_| id != self.current);
            (&thread.time, causes.map_or(u32::MAX, |it| it[id.index()]))
        })
    }

    /// The current thread's time.
    fn now(&self) -> Duration {
        let times = self.times_heard_of().filter_map(|(time, heard)| {
            let known = time.history.partition_point(|it| it.0 <= heard);
            Some(time.history[..known].last()?.1)
        });
        times.max().unwrap_or_default()
    }

    fn has_heard_of_leap(&self) -> bool {
        (self.times_heard_of()).any(|(time, heard)| time.leapt_before.is_some_and(|it| it <= heard))
    }

    /// The index that the current thread's next event will have.
    fn next_index(&self) -> u32 {
        (self.last_event()).map_or(u32::MAX, |it| self.graph.events[it].index + 1)
    }

    fn move_to(&mut self, time: Duration) {
        // A leap takes a loop to its deadline from any turn. So the deadline is no reason to follow
        // more turns, and the clock stands still while a loop runs solo.
        if self.is_running_solo() {
            return;
        }
        let (next, time) = (self.next_index(), time.max(self.now()).min(END_OF_TIME));
        let history = &mut self.me().time.history;
        history.pop_if(|last| last.0 == next);
        history.push((next, time));
    }

    /// The blocked thread whose timeout runs out first. Nothing wakes a thread that was detached.
    pub(crate) fn next_to_time_out(&self) -> Option<ThreadId> {
        let waiting = self.threads.iter_ids().filter_map(|(id, thread)| {
            let deadline = thread.time.deadline?;
            self.is_blocked(&thread.pending?).then_some((deadline, id))
        });
        let first = waiting.min().filter(|_| !self.has_only_detached());
        first.map(|(_, thread)| thread)
    }

    /// Puts a timeout in the place of the thread's wait, if that is a timed one.
    pub(crate) fn expire(&mut self, thread: ThreadId) {
        if let Some(thread) = self.threads.get_mut(thread)
            && let Some(wait) = &mut thread.pending
            && thread.time.deadline.take().is_some()
        {
            *wait = Op::new(&TIME_OUT, wait.site);
        }
    }
}
