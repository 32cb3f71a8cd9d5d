//! Condition variables.

use super::event::{Action, Site};
use super::object::Id;
use super::{conflict_on, marks, spins, threads, try_with, with};
use crate::model::findings::Bound;

pub(crate) fn wait(id: &Id, site: Site, unlock: impl FnOnce()) {
    if marks::is_spurious(site) {
        return unlock();
    }
    let object = enqueue(id, site);
    unlock();
    if with(|execution| {
        execution.objects[object]
            .waiters
            .contains(&execution.current)
    }) {
        threads::block();
    }
}

/// A wait that may time out at any moment. Returns whether it did.
pub(crate) fn wait_briefly(id: &Id, site: Site, unlock: impl FnOnce()) -> bool {
    if marks::is_spurious(site) {
        unlock();
        return false;
    }
    let object = enqueue(id, site);
    unlock();
    spins::spin();
    conflict_on(object);
    with(|execution| {
        execution.record(Action::Wake, Some(object), Some(site));
        let (me, waiters) = (execution.current, &mut execution.objects[object].waiters);
        let place = waiters.iter().position(|&waiter| waiter == me);
        place.map(|place| waiters.remove(place)).is_some()
    })
}

pub(crate) fn notify(id: &Id, at_most: usize, site: Site) {
    let Some(object) = try_with(|execution| execution.object(id)) else {
        return;
    };
    conflict_on(object);
    let woken = with(|execution| {
        execution.record(Action::Notify, Some(object), Some(site));
        let waiters = &mut execution.objects[object].waiters;
        if waiters.len() > at_most {
            execution.bounds.insert(Bound::Waiters);
        }
        let woken: Vec<_> = waiters.drain(..at_most.min(waiters.len())).collect();
        // A notification orders the schedule, and no memory: the mutex does that.
        let scheduled = execution.me().past.scheduled;
        for &waiter in &woken {
            execution.threads[waiter].past.scheduled.join(&scheduled);
        }
        woken
    });
    woken.into_iter().for_each(threads::wake);
}

fn enqueue(id: &Id, site: Site) -> usize {
    let object = with(|execution| execution.object(id));
    conflict_on(object);
    with(|execution| {
        execution.objects[object].waiters.push(execution.current);
        execution.record(Action::Wait, Some(object), Some(site));
    });
    object
}
