//! Scoped threads, parking, identities and thread-locals.

use std::cell::{OnceCell, RefCell};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::time::Duration;

use accumulus::check::Program;
use accumulus::check::Property::{Completes, Invariant};
use accumulus::model::cell::Cell;
use accumulus::model::sync::atomic::{AtomicBool, AtomicU64};
use accumulus::model::sync::{Arc, Mutex, mpsc};
use accumulus::model::{thread, thread_local};
use loom_tests::{fault, race, real_outcomes, violation, weak_outcomes};

fn two_workers(add: fn(&AtomicU64)) -> u64 {
    let rows = AtomicU64::new(0);
    thread::scope(|scope| (0..2).for_each(|_| drop(scope.spawn(|| add(&rows)))));
    rows.load(Relaxed)
}

#[test]
fn a_scope_joins_the_threads_that_borrow_from_it() {
    assert_eq!(
        real_outcomes(|| two_workers(|rows| _ = rows.fetch_add(1, Relaxed))),
        [2]
    );
    assert_eq!(
        real_outcomes(|| two_workers(|rows| rows.store(rows.load(Relaxed) + 1, Relaxed))),
        [1, 2]
    );
}

#[test]
fn a_panic_in_a_scope_is_reported_and_frees_nothing_early() {
    let model = || two_workers(|rows| assert!(rows.fetch_add(1, Relaxed) == 0, "came second"));
    assert!(fault(Completes, model).ends_with("came second"));
}

/// The main thread sleeps with `wait` until another has set a cell and a flag.
fn parked(wait: fn(&AtomicBool), unparks: bool) -> u8 {
    let (data, is_ready, sleeper) = (Cell::new(0), AtomicBool::new(false), thread::current());
    thread::scope(|scope| {
        scope.spawn(|| {
            data.set(7);
            is_ready.store(true, Release);
            unparks.then(|| sleeper.unpark());
        });
        wait(&is_ready);
        if is_ready.load(Acquire) {
            data.get()
        } else {
            0
        }
    })
}

fn park_until(is_ready: &AtomicBool) {
    while !is_ready.load(Acquire) {
        thread::park();
    }
}

#[test]
fn a_park_needs_a_loop_and_an_unpark() {
    assert_eq!(real_outcomes(|| parked(park_until, true)), [7]);
    assert_eq!(real_outcomes(|| parked(|_| thread::park(), true)), [0, 7]);
    assert!(fault(Completes, || parked(park_until, false)).starts_with("Deadlock"));
}

#[test]
fn a_timed_park_ends_without_an_unpark() {
    let model = || parked(|_| thread::park_timeout(Duration::from_micros(1)), false);
    assert_eq!(real_outcomes(model), [0, 7]);
}

#[test]
fn each_thread_has_its_own_identity_and_name() {
    let model = || {
        let shared = Arc::new(AtomicBool::new(false));
        let theirs = Arc::clone(&shared);
        let whoami = move || (theirs.load(SeqCst), thread::current()).1;
        let task = thread::Builder::new()
            .name("task".to_owned())
            .spawn(whoami)
            .unwrap();
        shared.store(true, SeqCst);
        let (outside, inside) = (task.thread().id(), task.join().unwrap());
        let is_named = inside.name() == Some("task");
        (
            outside == inside.id(),
            outside == thread::current().id(),
            is_named,
        )
    };
    assert_eq!(real_outcomes(model), [(true, false, true)]);
}

#[test]
fn only_the_thread_that_unwinds_is_panicking() {
    struct Report<'a>(&'a Mutex<Vec<bool>>);
    impl Drop for Report<'_> {
        fn drop(&mut self) {
            let is_panicking = thread::panicking();
            self.0
                .lock()
                .unwrap_or_else(|it| it.into_inner())
                .push(is_panicking);
        }
    }
    let model = || {
        let log = Mutex::new(Vec::new());
        let unwind = || {
            let _report = Report(&log);
            std::panic::resume_unwind(Box::new(()))
        };
        thread::scope(|scope| {
            scope.spawn(|| std::panic::catch_unwind(unwind).is_err());
            drop(Report(&log));
        });
        log.into_inner().unwrap_or_else(|it| it.into_inner())
    };
    assert_eq!(real_outcomes(model), [[false, true], [true, false]]);
}

#[test]
fn a_thread_local_is_each_threads_own_and_new_in_each_execution() {
    thread_local!(static CALLS: RefCell<Vec<u64>> = RefCell::default());
    let model = || {
        let call = |turn: &AtomicU64| {
            CALLS.with_borrow_mut(|calls| calls.push(turn.fetch_add(1, SeqCst)));
            CALLS.with_borrow(Vec::clone)
        };
        thread::spawn(move || race(call, call)).join().unwrap()
    };
    assert_eq!(
        real_outcomes(model),
        [(vec![0], vec![1]), (vec![1], vec![0])]
    );
}

/// A total, and the counts that threads have cached.
#[derive(Default)]
struct Cached {
    flushed: AtomicU64,
    caches: Mutex<Vec<u64>>,
}

/// Moves a thread's cached count to the total, with or without the list's lock.
struct Flush(Arc<Cached>, bool);

impl Drop for Flush {
    fn drop(&mut self) {
        let mut caches = self.0.caches.lock().unwrap();
        let count = caches.pop().unwrap();
        let _held = self.1.then_some(caches);
        self.0.flushed.fetch_add(count, SeqCst);
    }
}

#[test]
fn a_thread_locals_destructor_races_with_others_and_ends_before_the_join() {
    thread_local!(static FLUSH: OnceCell<Flush> = const { OnceCell::new() });
    let program = |holds_lock: bool| {
        Program::new(move || {
            let counter = Arc::new(Cached::default());
            counter.caches.lock().unwrap().push(100);
            let flush = Flush(Arc::clone(&counter), holds_lock);
            let worker = thread::spawn(move || FLUSH.with(|slot| _ = slot.get_or_init(|| flush)));
            let read = |caches: &[u64]| counter.flushed.load(SeqCst) + caches.iter().sum::<u64>();
            let during = read(&counter.caches.lock().unwrap());
            worker.join().unwrap();
            (during, read(&[]))
        })
        .invariant("the count is always somewhere", |seen| *seen == (100, 100))
    };
    program(true).assert();
    assert!(violation(Invariant, &program(false)).contains("(0, 100)"));
}

/// Adds 1 to a total when it is dropped.
struct AddOnDrop(Arc<AtomicU64>);

impl Drop for AddOnDrop {
    fn drop(&mut self) {
        self.0.fetch_add(1, SeqCst);
    }
}

/// Adds 10 at once, and 1 more when this thread's locals are dropped.
fn add_now_and_later(total: &Arc<AtomicU64>) {
    thread_local!(static LATER: RefCell<Option<AddOnDrop>> = const { RefCell::new(None) });
    LATER.set(Some(AddOnDrop(Arc::clone(total))));
    total.fetch_add(10, Relaxed);
}

#[test]
fn a_scope_waits_for_a_closure_and_only_a_join_waits_for_its_locals() {
    fn total(joins: bool) -> u64 {
        let total = Arc::new(AtomicU64::new(0));
        thread::scope(|scope| {
            let worker = scope.spawn(|| add_now_and_later(&total));
            joins.then(|| worker.join().unwrap());
        });
        total.load(Relaxed)
    }
    assert_eq!(real_outcomes(|| total(true)), [11]);
    assert_eq!(real_outcomes(|| total(false)), [10, 11]);
    let program = Program::new(|| total(false)).invariant("all is flushed", |&total| total == 11);
    assert!(violation(Invariant, &program).contains("10"));
}

#[test]
fn a_scope_whose_threads_have_locals_still_notices_a_panic_and_a_deadlock() {
    fn after_locals(then: fn()) {
        let total = Arc::new(AtomicU64::new(0));
        thread::scope(|scope| {
            scope.spawn(|| (add_now_and_later(&total), then()));
            scope.spawn(|| add_now_and_later(&total));
        });
    }
    let panics = Program::new(|| after_locals(|| panic!("intended"))).expect_panic("intended");
    assert!(violation(Completes, &panics).ends_with("a scoped thread panicked"));
    let parks_for_ever = || loop {
        thread::park();
    };
    let deadlock = fault(Completes, move || after_locals(parks_for_ever));
    assert!(deadlock.starts_with("Deadlock"), "{deadlock}");
}

#[test]
fn a_thread_is_finished_before_its_locals_are_dropped_and_after_a_panic() {
    fn total(then: fn()) -> u64 {
        let total = Arc::new(AtomicU64::new(0));
        let theirs = Arc::clone(&total);
        let worker = thread::spawn(move || (add_now_and_later(&theirs), then()));
        while !worker.is_finished() {
            thread::yield_now();
        }
        let seen = total.load(Relaxed);
        drop(worker.join());
        seen
    }
    // `is_finished` orders nothing, so even the add before it may be missed.
    assert_eq!(weak_outcomes(|| total(|| {})), [0, 10, 11]);
    let panics = Program::new(|| total(|| panic!("intended"))).expect_panic("intended");
    assert_eq!(panics.outcomes().unwrap().set, [0, 10, 11].into());
}

#[test]
fn a_local_with_no_destructor_outlives_those_with_one() {
    thread_local! {
        static COUNT: std::cell::Cell<u64> = const { std::cell::Cell::new(0) };
        static FLUSH: RefCell<Option<FlushCount>> = const { RefCell::new(None) };
    }
    struct FlushCount(Arc<AtomicU64>);
    impl Drop for FlushCount {
        fn drop(&mut self) {
            self.0.store(COUNT.get(), SeqCst);
        }
    }
    let model = || {
        let total = Arc::new(AtomicU64::new(0));
        let flush = FlushCount(Arc::clone(&total));
        let worker = thread::spawn(|| (FLUSH.set(Some(flush)), COUNT.set(3)));
        worker.join().unwrap();
        total.load(SeqCst)
    };
    assert_eq!(real_outcomes(model), [3]);
}

#[test]
fn join_gives_what_the_thread_panicked_with() {
    let program = Program::new(|| {
        let seen = Arc::new(AtomicU64::new(0));
        let theirs = Arc::clone(&seen);
        let worker = thread::spawn(move || panic!("intended {}", theirs.load(SeqCst)));
        seen.store(1, SeqCst);
        *worker.join().unwrap_err().downcast::<String>().unwrap()
    });
    let messages = program.expect_panic("intended").outcomes().unwrap().set;
    assert_eq!(Vec::from_iter(messages), ["intended 0", "intended 1"]);
}

#[test]
fn a_result_that_nobody_joins_is_dropped_by_its_thread_or_with_its_handle() {
    let model = || {
        let total = Arc::new(AtomicU64::new(0));
        let at_once = thread::scope(|scope| {
            drop(scope.spawn(|| AddOnDrop(Arc::clone(&total))));
            total.load(SeqCst)
        });
        (at_once, total.load(Relaxed))
    };
    assert_eq!(real_outcomes(model), [(0, 1), (1, 1)]);

    struct Locks<'a>(&'a Mutex<()>);
    impl Drop for Locks<'_> {
        fn drop(&mut self) {
            drop(self.0.lock());
        }
    }
    let detaches_under_the_lock = || {
        let lock = Mutex::new(());
        thread::scope(|scope| {
            let _held = lock.lock();
            drop(scope.spawn(|| Locks(&lock)));
        });
    };
    assert!(fault(Completes, detaches_under_the_lock).starts_with("Deadlock"));
}

#[test]
fn a_destructor_that_only_asks_about_its_thread_may_run_in_either() {
    thread_local!(static RETURNED: std::cell::Cell<u8> = const { std::cell::Cell::new(0) });
    struct OnDrop<F: Fn()>(AtomicU64, F);
    impl<F: Fn()> Drop for OnDrop<F> {
        fn drop(&mut self) {
            self.1();
        }
    }
    fn share(on_drop: impl Fn() + Send + Sync + 'static) {
        let mine = Arc::new(OnDrop(AtomicU64::new(0), on_drop));
        let theirs = Arc::clone(&mine);
        let worker = thread::spawn(move || theirs.0.store(1, SeqCst));
        mine.0.load(SeqCst);
        drop(mine);
        worker.join().unwrap();
    }
    let pool = || (share(|| RETURNED.set(1)), RETURNED.take()).1;
    assert_eq!(real_outcomes(pool), [0, 1]);
    let bound_to_its_thread = || {
        let home = thread::current().id();
        share(move || assert!(thread::current().id() == home, "dropped elsewhere"));
    };
    assert!(fault(Completes, bound_to_its_thread).ends_with("dropped elsewhere"));
}

#[test]
fn a_wait_on_a_channel_or_a_scope_may_use_up_the_token_of_a_later_park() {
    /// A worker makes `wait` and then parks until it is told to stop.
    fn stops(wait: fn(&mpsc::Receiver<()>), looks_again: bool) {
        let (stop, (sender, receiver)) = (Arc::new(AtomicBool::new(false)), mpsc::channel());
        let theirs = Arc::clone(&stop);
        let worker = thread::spawn(move || {
            if !theirs.load(Acquire) {
                wait(&receiver);
                match looks_again {
                    true => park_until(&theirs),
                    false => thread::park(),
                }
            }
        });
        stop.store(true, Release);
        worker.thread().unpark();
        drop(sender);
        worker.join().unwrap();
    }
    let receives = |receiver: &mpsc::Receiver<()>| _ = receiver.recv();
    let scopes = |_: &mpsc::Receiver<()>| thread::scope(|scope| drop(scope.spawn(|| {})));
    for wait in [receives, scopes] {
        assert!(fault(Completes, move || stops(wait, false)).starts_with("Deadlock"));
        Program::new(move || stops(wait, true)).assert();
    }
    Program::new(|| stops(|receiver| _ = receiver.try_recv(), false)).assert();
}
