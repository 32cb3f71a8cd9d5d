//! Loops that wait for another thread.
//!
//! The engines' own yields hide stale reads, so they are not told of a spin until a turn of the
//! loop has done exactly what the one before it did. From there the execution is no longer varied:
//! if the loop only waits, any execution with more such turns also exists with fewer. If it turns
//! out to end by itself, the search starts again and lets turns repeat more often.

use std::ops::Range;

use super::event::{Action, Event, Site};
use super::execution::{Execution, Phase};
use super::{engine, with};
use crate::model::findings::Bound;

pub(crate) const MOST_SPIN_REPEATS: usize = 16;

#[derive(Clone, Copy, Default)]
pub(super) struct Spins {
    /// Where in the log the thread's last two turns ended.
    ends: [usize; 2],
    repeats: usize,
}

/// The end of one turn.
pub(crate) fn spin() {
    if with(Execution::is_waiting) {
        engine(|engine| engine.idle());
    }
}

fn place(event: &Event) -> (Option<Site>, Option<usize>) {
    (event.site, event.object)
}

fn values(event: &Event) -> Option<(Option<u64>, Option<u64>)> {
    match event.action {
        Action::Atomic { read, written, .. } => Some((read.map(|read| read.value), written)),
        Action::Count { strong, weak, .. } => Some((Some(strong as u64), Some(weak as u64))),
        _ => None,
    }
}

impl Execution {
    fn events_of(
        &self,
        thread: usize,
        span: Range<usize>,
    ) -> impl DoubleEndedIterator<Item = &Event> + Clone {
        let counts =
            move |event: &&Event| event.thread == thread && event.action != Action::LockWait;
        self.log[span].iter().filter(counts)
    }

    fn is_waiting(&mut self) -> bool {
        let (me, end) = (self.current, self.log.len());
        let Spins {
            ends: [before_last, last],
            repeats,
        } = self.me().spins;
        let length = self.events_of(me, last..end).count();
        if length == 0 {
            return self.phase == Phase::Aborted;
        }
        // From the end, because the first turn also holds whatever came before the loop.
        let turn = |span| {
            self.events_of(me, span)
                .rev()
                .map(|event| (place(event), values(event)))
        };
        let is_repeat = turn(last..end).eq(turn(before_last..last).take(length));
        let repeats = if is_repeat { repeats + 1 } else { 0 };
        self.me().spins = Spins {
            ends: [last, end],
            repeats,
        };

        let is_waiting = repeats >= self.rules.spin_repeats;
        if is_waiting {
            self.bounds.insert(Bound::Spins);
            self.first_wait.get_or_insert((me, last..end));
        }
        is_waiting
    }

    /// Whether the thread that seemed to wait left its loop without having seen anything new.
    pub(crate) fn cut_a_finite_loop(&self) -> bool {
        let Some((thread, span)) = self.first_wait.clone().filter(|_| !self.is_discarded) else {
            return false;
        };
        let turn = self.events_of(thread, span.clone());
        let mut later = self
            .events_of(thread, span.end..self.log.len())
            .zip(turn.clone().cycle());
        let differs =
            |(new, old): &(&Event, &Event)| place(new) != place(old) || values(new) != values(old);
        let Some((new, old)) = later.find(differs) else {
            return false;
        };
        // What is under a lock or in a cell cannot be compared, so any other access may be news.
        let is_opaque = |event: &Event| {
            event.object.is_some()
                && turn
                    .clone()
                    .any(|own| own.object == event.object && values(own).is_none())
        };
        let mut meanwhile = self.log[span.start..]
            .iter()
            .take_while(|event| !std::ptr::eq(*event, new));
        place(new) != place(old)
            && new.action != Action::Spurious
            && !meanwhile.any(|event| event.thread != thread && is_opaque(event))
    }
}
