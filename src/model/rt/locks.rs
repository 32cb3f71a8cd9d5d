//! Mutexes and read-write locks.
//!
//! A lock is granted in the order in which it was asked for. So only the requests conflict, and
//! trying every order of requests tries every order of critical sections.

use std::collections::VecDeque;

use super::clock::Past;
use super::event::{Action, Site};
use super::execution::{Execution, Poison};
use super::object::Id;
use super::{conflict_on, engine, engine_regardless, quiet_step, threads, try_with, with};
use crate::model::engine::Need;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mode {
    Mutex,
    Read,
    Write,
}

#[derive(Default)]
pub(super) struct Lock {
    holders: Vec<(usize, Mode)>,
    queue: VecDeque<(usize, Mode)>,
    /// What the writers released, and what everyone did. Readers do not order each other.
    by_writers: Past,
    by_all: Past,
}

impl Lock {
    pub(super) fn is_held(&self) -> bool {
        !self.holders.is_empty()
    }

    fn admits(&self, mode: Mode) -> bool {
        let shares = |&(_, held): &(usize, Mode)| held == Mode::Read && mode == Mode::Read;
        self.holders.iter().all(shares)
    }
}

/// A lock that the model has granted, until this is dropped. Outside a check it is empty.
pub(crate) struct Held(Option<Grant>);

#[derive(Clone, Copy)]
struct Grant {
    object: usize,
    mode: Mode,
    site: Site,
    /// std poisons a lock only for a panic that begins while it is held.
    can_poison: bool,
}

pub(crate) fn lock(id: &Id, mode: Mode, site: Site) -> Held {
    /// Leaves the queue if the wait is cut short by unwinding.
    struct Queued(usize);

    impl Drop for Queued {
        fn drop(&mut self) {
            hand_over(self.0);
        }
    }

    let Some(object) = try_with(|execution| execution.object(id)) else {
        return Held(None);
    };
    with(|execution| execution.me().approaching = (mode == Mode::Mutex).then_some(object));
    if !request(object, mode) {
        with(|execution| {
            let me = execution.current;
            execution.objects[object].lock.queue.push_back((me, mode));
            execution.record(Action::LockWait, Some(object), Some(site));
        });
        let queued = Queued(object);
        threads::block();
        quiet_step();
        std::mem::forget(queued);
    }
    with(|execution| execution.acquire(object, mode, site))
}

pub(crate) fn try_lock(id: &Id, mode: Mode, site: Site) -> Option<Held> {
    let Some(object) = try_with(|execution| execution.object(id)) else {
        return Some(Held(None));
    };
    engine(|engine| engine.require(Need::VisibleUnlocks));
    let is_granted = request(object, mode);
    with(|execution| {
        if !is_granted {
            execution.record(Action::LockBusy, Some(object), Some(site));
        }
        is_granted.then(|| execution.acquire(object, mode, site))
    })
}

/// Takes the lock if it is free.
fn request(object: usize, mode: Mode) -> bool {
    conflict_on(object);
    with(|execution| {
        execution.me().approaching = None;
        let lock = &mut execution.objects[object].lock;
        let is_granted = lock.queue.is_empty() && lock.admits(mode);
        if is_granted {
            lock.holders.push((execution.current, mode));
        }
        is_granted
    })
}

/// Gives up this thread's place, and wakes those who are next.
fn hand_over(object: usize) {
    let next = with(|execution| {
        let (me, lock) = (execution.current, &mut execution.objects[object].lock);
        let queued = lock.queue.iter().position(|&(thread, _)| thread == me);
        let holding = lock.holders.iter().position(|&(thread, _)| thread == me);
        match (queued, holding) {
            (Some(place), _) => drop(lock.queue.remove(place)),
            (None, Some(place)) => drop(lock.holders.remove(place)),
            (None, None) => {}
        }
        let mut next = Vec::new();
        while let Some(&(thread, mode)) = lock.queue.front()
            && lock.admits(mode)
        {
            lock.holders.extend(lock.queue.pop_front());
            next.push(thread);
        }
        next
    });
    next.into_iter().for_each(threads::wake);
}

impl Drop for Held {
    fn drop(&mut self) {
        let Some(Grant {
            object,
            mode,
            site,
            can_poison,
        }) = self.0
        else {
            return;
        };
        if can_poison && std::thread::panicking() {
            with(|execution| {
                let poison = if execution.is_unwinding() {
                    Poison::Real
                } else {
                    Poison::False
                };
                execution.poison = poison.max(execution.poison);
            });
        }
        // Only a `try_lock` can tell when exactly a lock was released. No unwinding from here:
        // the lock would stay held.
        let conflicts =
            engine_regardless(|engine| engine.conflict_if(Need::VisibleUnlocks, object));
        with(|execution| {
            if conflicts {
                execution.order_write(object);
            }
            execution.tick_and_record(Action::Unlock, Some(object), site);
            let past = execution.me().past;
            let lock = &mut execution.objects[object].lock;
            lock.by_all.join(&past);
            if mode != Mode::Read {
                lock.by_writers.join(&past);
            }
        });
        hand_over(object);
    }
}

impl Execution {
    fn acquire(&mut self, object: usize, mode: Mode, site: Site) -> Held {
        let lock = &self.objects[object].lock;
        let released = if mode == Mode::Read {
            lock.by_writers
        } else {
            lock.by_all
        };
        self.me().past.join(&released);
        self.tick_and_record(Action::Lock(mode), Some(object), site);
        let can_poison = mode != Mode::Read && !std::thread::panicking();
        Held(Some(Grant {
            object,
            mode,
            site,
            can_poison,
        }))
    }
}
