//! A method that only observes shared state is a step, and orders what std's does.

use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release};

use accumulus::check::Property::Completes;
use accumulus::check::{Engine, Program};
use accumulus::model::cell::Cell;
use accumulus::model::sync::atomic::{AtomicBool, AtomicU64};
use accumulus::model::sync::{Arc, Barrier, Condvar, Mutex, Once, RwLock};
use accumulus::model::thread;
use loom_tests::{race, real_outcomes, violation, weak_outcomes};

/// Whether `looks_undone` can be true once a flag, which is raised after `act`, has been seen.
fn can_lag<T: Send + Sync + 'static>(
    create: fn() -> T,
    act: fn(&T),
    looks_undone: fn(&T) -> bool,
    (publish, observe): (Ordering, Ordering),
) -> bool {
    let seen = weak_outcomes(move || {
        let (shared, flag) = (create(), AtomicBool::new(false));
        thread::scope(|scope| {
            scope.spawn(|| {
                act(&shared);
                flag.store(true, publish);
            });
            flag.load(observe) && looks_undone(&shared)
        })
    });
    seen.contains(&true)
}

#[track_caller]
fn assert_lags_only_behind_a_relaxed_flag<T: Send + Sync + 'static>(
    create: fn() -> T,
    act: fn(&T),
    looks_undone: fn(&T) -> bool,
) {
    assert!(can_lag(create, act, looks_undone, (Relaxed, Relaxed)));
    assert!(!can_lag(create, act, looks_undone, (Release, Acquire)));
}

#[test]
fn a_failed_try_lock_can_be_stale() {
    assert_lags_only_behind_a_relaxed_flag(
        Mutex::<()>::default,
        |it| drop(it.lock()),
        |it| it.try_lock().is_err(),
    );
    assert_lags_only_behind_a_relaxed_flag(
        RwLock::<()>::default,
        |it| drop(it.write()),
        |it| it.try_read().is_err(),
    );
    assert_lags_only_behind_a_relaxed_flag(
        RwLock::<()>::default,
        |it| drop(it.read()),
        |it| it.try_write().is_err(),
    );
}

#[test]
fn the_poison_flag_and_a_completed_once_can_be_stale() {
    let poison = |lock: &Mutex<()>| {
        let body = || {
            drop(
                lock.lock()
                    .map(|_guard| std::panic::resume_unwind(Box::new(()))),
            )
        };
        assert!(std::panic::catch_unwind(body).is_err());
    };
    assert_lags_only_behind_a_relaxed_flag(Mutex::default, poison, |it| !it.is_poisoned());
    assert_lags_only_behind_a_relaxed_flag(
        Once::new,
        |it| it.call_once(|| {}),
        |it| !it.is_completed(),
    );
}

#[test]
fn a_count_of_owners_can_be_stale() {
    let create = || {
        let mine = Arc::new(());
        (Mutex::new(Some(Arc::clone(&mine))), mine)
    };
    assert_lags_only_behind_a_relaxed_flag(
        create,
        |it| drop(it.0.lock().unwrap().take()),
        |it| Arc::strong_count(&it.1) == 2,
    );
}

#[test]
fn threads_that_read_one_cell_may_still_take_a_lock_in_either_order() {
    type Mean = (Mutex<u8>, Mutex<u8>, Cell<u8>);
    let add = |(sum, count, config): &Mean| {
        *sum.lock().unwrap() += 1;
        *count.lock().unwrap() += 1;
        config.get();
    };
    let read = |(sum, count, config): &Mean| {
        let sum = *sum.lock().unwrap();
        config.get();
        (sum, *count.lock().unwrap())
    };
    for &engine in &[Engine::Graph, Engine::Loom, Engine::Shuttle] {
        let found = Program::new(move || race(add, read).1)
            .engine(engine)
            .outcomes()
            .unwrap();
        assert_eq!(
            found.set,
            [(0, 0), (0, 1), (1, 0), (1, 1)].into(),
            "{engine}"
        );
    }
}

#[test]
fn a_barrier_has_one_leader_and_orders_what_came_before_it() {
    fn meet(count: usize) -> ((bool, u64), (bool, u64)) {
        let (barrier, arrived) = (Barrier::new(count), AtomicU64::new(0));
        let arrive = || {
            arrived.fetch_add(1, Relaxed);
            (barrier.wait().is_leader(), arrived.load(Relaxed))
        };
        thread::scope(|scope| {
            let other = scope.spawn(arrive);
            (arrive(), other.join().unwrap())
        })
    }
    assert_eq!(
        real_outcomes(|| meet(2)),
        [((false, 2), (true, 2)), ((true, 2), (false, 2))]
    );
    let too_few = Program::new(|| meet(3)).run();
    assert!(
        too_few
            .counterexample()
            .unwrap()
            .explanation()
            .starts_with("Deadlock")
    );
}

#[test]
fn to_notify_one_of_two_waiters_is_a_deadlock_whose_trace_replays() {
    fn open(wake: fn(&Condvar), holds_lock: bool) {
        let (is_open, opened) = (Mutex::new(false), Condvar::new());
        let wait = || drop(opened.wait_while(is_open.lock().unwrap(), |is_open| !*is_open));
        thread::scope(|scope| {
            (0..2).for_each(|_| drop(scope.spawn(wait)));
            let mut guard = is_open.lock().unwrap();
            *guard = true;
            let _held = holds_lock.then_some(guard);
            wake(&opened);
        });
    }
    for holds_lock in [false, true] {
        Program::new(move || open(Condvar::notify_all, holds_lock)).assert();
        let one = Program::new(move || open(Condvar::notify_one, holds_lock));
        assert!(violation(Completes, &one).starts_with("Deadlock"));
    }
}
