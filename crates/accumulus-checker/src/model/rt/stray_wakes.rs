//! The wake-ups that end a wait on a condition variable in loom, though they are not meant for it.
//!
//! loom waits by parking. So an `unpark` ends the wait, and so does one that came before it and was
//! not used. A notification of a `Notify` unparks too, if another thread stands before that. std
//! allows all this, as a spurious wake-up. So loom's schedules have it, and at no cost in preemptions.

use super::context::with;
use super::object::Word;
use super::perform::perform;
use super::spurious;
use super::state::Thread;
use crate::model::event::op::{Class, Effect, Method};
use crate::model::event::order::Site;

static DISTURB: Method = Method::hidden(Class::Read(|_, _| Effect::Write(1)));

/// Follows an `unpark` of the thread with this id.
pub(crate) fn note_unpark(id: u64) {
    let signal = with(|state| {
        state.rules.has_points_of_loom().then_some(())?;
        let thread = state.threads.iter_mut().find(|it| it.id == id)?;
        thread.has_stray_wake = thread.sleeps_on.is_none();
        thread.sleeps_on.take()
    });
    signal.inspect(|&it| _ = perform(Word(it).op(&DISTURB, None)));
}

/// Follows a notification of `parker`. `was_given`: it had its token, and so held no thread up.
pub(crate) fn note_notification(Word(parker): Word, was_given: bool) {
    with(|state| {
        if !state.rules.has_points_of_loom() {
            return;
        }
        let is_unparked = |(id, it): &(_, &mut Thread)| {
            let op = it.pending.filter(|op| op.object == Some(parker));
            *id != state.current && op.is_some_and(|op| was_given || op.effect(0) != Effect::Wait)
        };
        let threads = state.threads.ids().zip(state.threads.iter_mut());
        (threads.filter(is_unparked)).for_each(|(_, it)| it.has_stray_wake = true);
    });
}

/// Follows a `park`, which has used the wake-up.
pub(crate) fn note_park() {
    with(|state| state.me().has_stray_wake = false);
}

/// Calls `sleep`, which waits until `signal` is not 0, unless a stray wake-up has come already.
pub(crate) fn sleep(Word(signal): Word, site: Site, sleep: impl FnOnce()) {
    // loom forgets it whenever the thread yields or is blocked, so both ways are tried.
    let has_come = with(|state| std::mem::take(&mut state.me().has_stray_wake));
    if !(has_come && spurious::ends_wait_in_loom(site)) {
        with(|state| state.me().sleeps_on = Some(signal));
        sleep();
        with(|state| state.me().sleeps_on = None);
    }
}
