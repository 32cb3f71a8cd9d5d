//! Each model type, in a program that is right and in its broken twin.

use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::time::Duration;

use accumulus::check::{Coverage, Program, Property};
use accumulus::model::cell::{Cell, UnsafeCell};
use accumulus::model::sync::atomic::{AtomicBool, AtomicI8, AtomicU64, fence};
use accumulus::model::sync::{Arc, Condvar, Mutex, RwLock};
use accumulus::model::{hint, thread};
use loom_tests::{fault, outcomes, race};

#[test]
fn a_deadlock_is_a_violation_with_a_trace() {
    type Locks = (Mutex<()>, Mutex<()>);
    let in_order = |(left, right): &Locks| drop((left.lock(), right.lock()));
    let reversed = |(left, right): &Locks| drop((right.lock(), left.lock()));
    Program::new(move || race(in_order, in_order)).assert();
    let explanation = fault(Property::Completes, move || race(in_order, reversed));
    assert_eq!(
        explanation,
        "Deadlock: main waits to lock left, and thread 1 waits to lock right."
    );
}

#[test]
fn a_panic_while_others_hold_guards_is_a_violation() {
    struct LocksOnDrop<'a>(&'a Mutex<u8>);
    impl Drop for LocksOnDrop<'_> {
        fn drop(&mut self) {
            *self.0.lock().unwrap() += 1;
        }
    }

    let explanation = fault(Property::Completes, || {
        race::<(Mutex<u8>, AtomicU64), _, _>(
            |(lock, x)| {
                let _later = LocksOnDrop(lock);
                let _guard = lock.lock().unwrap();
                x.store(1, Relaxed);
                x.store(0, Relaxed);
            },
            |(lock, x)| {
                let _later = LocksOnDrop(lock);
                assert!(x.load(Relaxed) == 0, "caught in the act");
            },
        )
    });
    assert!(
        explanation.starts_with("Panic in main at ")
            && explanation.ends_with(": caught in the act")
    );
}

#[test]
fn a_panic_that_is_caught_poisons_the_mutex() {
    let poisoned = outcomes(|| {
        let poison = |lock: &Mutex<()>| {
            let body = || drop(lock.lock().map(|_guard| panic!("poison")));
            std::panic::catch_unwind(body).is_err()
        };
        race(poison, |lock| lock.lock().is_err())
    });
    assert_eq!(poisoned, [(true, false), (true, true)]);
}

#[test]
fn a_large_stack_frame_fits() {
    let work = |x: &AtomicU64| {
        std::hint::black_box([0u8; 256 << 10]).len() as u64 + x.fetch_add(1, Relaxed)
    };
    let program = Program::new(move || race(work, work));
    assert_eq!(program.outcomes().unwrap().set.len(), 2);
}

#[test]
fn try_lock_can_fail() {
    assert_eq!(
        outcomes(|| race::<Mutex<()>, _, _>(|m| drop(m.lock()), |m| m.try_lock().is_ok()).1),
        [false, true]
    );
    assert_eq!(
        outcomes(|| race::<RwLock<()>, _, _>(|l| drop(l.read()), |l| l.try_write().is_ok()).1),
        [false, true]
    );
    assert_eq!(
        outcomes(|| race::<RwLock<()>, _, _>(|l| drop(l.read()), |l| l.try_read().is_ok()).1),
        [true]
    );
}

#[test]
fn a_write_lock_excludes_and_a_read_lock_does_not() {
    type Guarded = RwLock<Cell<u8>>;
    assert_eq!(
        outcomes(|| race::<Guarded, _, _>(
            |l| l.write().unwrap().set(1),
            |l| l.read().unwrap().get()
        )
        .1),
        [0, 1]
    );
    let explanation = fault(Property::RaceFree, || {
        race::<Guarded, _, _>(|l| l.read().unwrap().set(1), |l| l.read().unwrap().get())
    });
    assert!(explanation.starts_with("Data race"), "{explanation}");
}

#[test]
fn a_second_read_lock_deadlocks_behind_a_waiting_writer() {
    let model = || {
        race::<RwLock<()>, _, _>(
            |lock| drop(lock.write()),
            |lock| drop((lock.read(), lock.read())),
        )
    };
    assert!(fault(Property::Completes, model).starts_with("Deadlock"));
}

type Flag = (Mutex<bool>, Condvar);

fn raise((flag, changed): &Flag) {
    *flag.lock().unwrap() = true;
    changed.notify_one();
}

#[test]
fn a_wait_must_be_in_a_loop() {
    let in_a_loop = || {
        race(raise, |(flag, changed)| {
            *changed.wait_while(flag.lock().unwrap(), |up| !*up).unwrap()
        })
        .1
    };
    assert_eq!(outcomes(in_a_loop), [true]);
    let just_once = || {
        let wait = |(flag, changed): &Flag| {
            let guard = flag.lock().unwrap();
            *guard || *changed.wait(guard).unwrap()
        };
        race(raise, wait).1
    };
    assert_eq!(outcomes(just_once), [false, true]);
}

#[test]
fn a_missed_notification_is_a_deadlock() {
    let model = || {
        race(raise, |(flag, changed)| {
            drop(changed.wait(flag.lock().unwrap()))
        })
    };
    assert_eq!(
        fault(Property::Completes, model),
        "Deadlock: main waits on changed."
    );
}

#[test]
fn a_timed_wait_may_or_may_not_time_out() {
    let model = || {
        let wait = |(flag, changed): &Flag| {
            let waited = changed.wait_timeout_while(flag.lock().unwrap(), Duration::MAX, |up| !*up);
            waited
                .map(|(up, result)| (*up, result.timed_out()))
                .unwrap()
        };
        race(raise, wait).1
    };
    assert_eq!(outcomes(model), [(false, true), (true, false)]);
}

#[test]
fn a_weak_exchange_can_fail_for_no_reason() {
    assert_eq!(
        outcomes(|| AtomicU64::new(0).compare_exchange(0, 1, SeqCst, SeqCst)),
        [Ok(0)]
    );
    assert_eq!(
        outcomes(|| AtomicU64::new(0).compare_exchange_weak(0, 1, SeqCst, SeqCst)),
        [Ok(0), Err(0)]
    );
}

fn spinlock(acquire: Ordering, release: Ordering) -> Program<(u8, u8)> {
    let increment = move |(is_held, count): &(AtomicBool, Cell<u8>)| {
        while is_held.swap(true, acquire) {
            hint::spin_loop();
        }
        let old = count.replace(count.get() + 1);
        is_held.store(false, release);
        old
    };
    Program::new(move || race(increment, increment))
}

#[test]
fn two_spinning_threads_finish_and_need_their_orderings() {
    let outcomes = spinlock(Acquire, Release).outcomes().unwrap();
    assert_eq!(
        (outcomes.set, outcomes.coverage),
        ([(0, 1), (1, 0)].into(), Coverage::Bounded)
    );
    assert_eq!(
        spinlock(Relaxed, Release).run().violated(),
        [Property::RaceFree].into()
    );

    let audit = spinlock(AcqRel, SeqCst).audit().unwrap();
    for site in audit.orderings() {
        // Something weaker would do, but a search with a wait in it cannot show that.
        assert_eq!(site.breaks(), Some(Property::RaceFree));
        assert!(site.is_needed() && site.inconclusive().unwrap().contains("bounded"));
    }
}

#[test]
fn a_stale_read_after_a_spin_loop_is_found() {
    let message = |order| {
        let send = |(data, ready): &(AtomicU64, AtomicBool)| {
            data.store(1, Relaxed);
            ready.store(true, Release);
        };
        let receive = move |(data, ready): &(AtomicU64, AtomicBool)| {
            while !ready.load(order) {
                thread::yield_now();
            }
            data.load(Relaxed)
        };
        Program::new(move || race(send, receive).1)
            .outcomes()
            .unwrap()
            .set
    };
    assert_eq!(
        (message(Acquire), message(Relaxed)),
        ([1].into(), [0, 1].into())
    );
}

#[test]
fn seq_cst_fences_alone_do_not_hide_a_race() {
    let write = |cell: &Cell<u8>| {
        cell.set(1);
        fence(SeqCst);
    };
    let read = |cell: &Cell<u8>| {
        fence(SeqCst);
        cell.get()
    };
    assert!(fault(Property::RaceFree, move || race(write, read)).starts_with("Data race on cell"));
}

#[test]
#[expect(unsafe_code, reason = "a user's own cell code")]
fn an_unsafe_cell_is_checked_until_its_closure_ends() {
    #[derive(Default)]
    struct Slot(UnsafeCell<u8>, AtomicBool);
    // SAFETY: the checker runs one thread at a time, and reports what would be a race.
    unsafe impl Sync for Slot {}

    // SAFETY: as above.
    let read = |slot: &Slot| {
        slot.1
            .load(Acquire)
            .then(|| slot.0.with(|value| unsafe { *value }))
    };
    let write = |publishes_early| {
        move |slot: &Slot| {
            slot.0.with_mut(|value| {
                slot.1.store(publishes_early, Release);
                // SAFETY: as above.
                unsafe { *value = 7 };
            });
            slot.1.store(true, Release);
        }
    };
    let right = Program::new(move || race(write(false), read).1);
    assert_eq!(right.outcomes().unwrap().set, [None, Some(7)].into());
    assert!(fault(Property::RaceFree, move || race(write(true), read)).starts_with("Data race"));
}

#[test]
fn a_static_starts_each_execution_afresh() {
    static TOTAL: AtomicU64 = AtomicU64::new(10);
    let add = |(): &()| TOTAL.fetch_add(1, Relaxed);
    assert_eq!(
        Program::new(move || race(add, add)).outcomes().unwrap().set,
        [(10, 11), (11, 10)].into()
    );
    assert_eq!(TOTAL.load(Relaxed), 10);
}

macro_rules! every_method {
    ($atomic:ty) => {
        || {
            let mut x = <$atomic>::new(100);
            let mut seen = vec![
                x.fetch_add(100, SeqCst),
                x.fetch_max(-3, SeqCst),
                x.fetch_sub(127, SeqCst),
                x.fetch_min(5, SeqCst),
                x.fetch_nand(6, SeqCst),
                x.fetch_xor(9, SeqCst),
                x.fetch_or(3, SeqCst),
                x.fetch_and(-2, SeqCst),
                x.swap(-1, SeqCst),
                x.compare_exchange(-1, 4, SeqCst, SeqCst).unwrap(),
                x.compare_exchange(-1, 4, SeqCst, SeqCst).unwrap_err(),
                x.try_update(SeqCst, SeqCst, |old| Some(old * 2)).unwrap(),
            ];
            *x.get_mut() += 1;
            x.fetch_add(1, SeqCst);
            seen.extend([format!("{x:?}").parse::<i8>().unwrap(), x.into_inner()]);
            seen
        }
    };
}

#[test]
fn an_atomic_computes_as_stds_does_inside_a_check_and_outside() {
    let expected = every_method!(std::sync::atomic::AtomicI8)();
    assert_eq!(every_method!(AtomicI8)(), expected);
    assert_eq!(outcomes(every_method!(AtomicI8)), [expected]);
}

#[test]
fn outside_a_check_the_threads_and_locks_are_real() {
    let shared = Arc::<(Flag, RwLock<u32>)>::default();
    let theirs = Arc::clone(&shared);
    let spawned = thread::spawn(move || {
        *theirs.1.write().unwrap() += 1;
        raise(&theirs.0);
        std::thread::current().id()
    });
    let ((flag, changed), count) = &*shared;
    drop(changed.wait_while(flag.lock().unwrap(), |up| !*up));
    assert_eq!(*count.read().unwrap(), 1);
    assert_ne!(spawned.join().unwrap(), std::thread::current().id());
}

#[test]
fn a_timed_wait_can_wake_for_no_reason() {
    let model = || {
        let (flag, changed) = Flag::default();
        changed
            .wait_timeout(flag.lock().unwrap(), Duration::MAX)
            .unwrap()
            .1
            .timed_out()
    };
    assert_eq!(outcomes(model), [false, true]);
}

#[test]
fn into_inner_agrees_with_what_was_read_before() {
    let program = Program::new(|| {
        let x = Arc::new(AtomicU64::new(0));
        let theirs = Arc::clone(&x);
        let other = thread::spawn(move || theirs.store(1, Relaxed));
        x.store(2, Relaxed);
        let seen = x.load(Relaxed);
        other.join().unwrap();
        (seen, Arc::into_inner(x).unwrap().into_inner())
    });
    assert_eq!(
        program.outcomes().unwrap().set,
        [(1, 1), (2, 1), (2, 2)].into()
    );
}

#[test]
fn a_loop_can_wait_on_data_under_a_lock() {
    let wait = |flag: &Mutex<bool>| {
        while !*flag.lock().unwrap() {
            thread::yield_now();
        }
    };
    Program::new(move || race(|flag: &Mutex<bool>| *flag.lock().unwrap() = true, wait)).assert();
}
