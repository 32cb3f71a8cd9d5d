//! The stand-ins for parking_lot's locks.

use std::time::Duration;

use accumulus::check::Property::Completes;
use accumulus::model::parking_lot::{
    Condvar, Mutex, MutexGuard, RwLock, RwLockReadGuard, RwLockWriteGuard,
};
use loom_tests::{fault, race, real_outcomes};

#[test]
fn a_mapped_guard_keeps_the_lock_and_an_unlocked_stretch_does_not() {
    type Pair = Mutex<(u8, u8)>;
    let mapped = || {
        let add = |pair: &Pair| {
            let mut first = MutexGuard::map(pair.lock(), |pair| &mut pair.0);
            *first += 1;
            *first
        };
        race(add, add)
    };
    assert_eq!(real_outcomes(mapped), [(1, 2), (2, 1)]);
    let unlocked = || {
        let add = |pair: &Pair| {
            let mut guard = pair.lock();
            let old = guard.0;
            guard.0 = MutexGuard::unlocked(&mut guard, || old + 1);
            guard.0
        };
        race(add, add)
    };
    assert_eq!(real_outcomes(unlocked), [(1, 1), (1, 2), (2, 1)]);
}

#[test]
fn a_downgrade_lets_no_writer_in_and_a_second_lock_does() {
    fn write_then(read: fn(&RwLock<u8>, RwLockWriteGuard<'_, u8>) -> u8) -> u8 {
        let main = |lock: &RwLock<u8>| {
            let mut guard = lock.write();
            *guard = 1;
            read(lock, guard)
        };
        race(|lock: &RwLock<u8>| *lock.write() = 2, main).1
    }
    let downgraded = || {
        write_then(|_, guard| *RwLockReadGuard::map(RwLockWriteGuard::downgrade(guard), |it| it))
    };
    assert_eq!(real_outcomes(downgraded), [1]);
    assert_eq!(
        real_outcomes(|| write_then(|lock, guard| (drop(guard), *lock.read()).1)),
        [1, 2]
    );
}

#[test]
fn a_timed_lock_may_run_out() {
    let model = || {
        race::<Mutex<()>, _, _>(
            |it| drop(it.lock()),
            |it| it.try_lock_for(Duration::from_micros(1)).is_some(),
        )
        .1
    };
    assert_eq!(real_outcomes(model), [false, true]);
}

#[test]
fn a_wait_must_look_at_its_condition_first() {
    fn wait(with: fn(&Condvar, &mut MutexGuard<'_, bool>)) -> bool {
        let raise = |(flag, changed): &(Mutex<bool>, Condvar)| {
            *flag.lock() = true;
            changed.notify_one();
        };
        let main = |(flag, changed): &(Mutex<bool>, Condvar)| {
            let mut guard = flag.lock();
            with(changed, &mut guard);
            *guard
        };
        race(raise, main).1
    }
    assert_eq!(
        real_outcomes(|| wait(|it, guard| it.wait_while(guard, |up| !*up))),
        [true]
    );
    assert!(fault(Completes, || wait(|it, guard| it.wait(guard))).starts_with("Deadlock"));
}

#[test]
fn a_condition_variable_serves_one_mutex_at_a_time() {
    fn wait_under(second: usize) {
        let (locks, idle) = ([Mutex::new(()), Mutex::new(())], Condvar::new());
        let wait = |lock: usize| _ = idle.wait_for(&mut locks[lock].lock(), Duration::ZERO);
        accumulus::model::thread::scope(|scope| (drop(scope.spawn(|| wait(second))), wait(0)));
    }
    assert_eq!(real_outcomes(|| wait_under(0)), [()]);
    assert!(fault(Completes, || wait_under(1)).ends_with("more than one mutex"));
}
