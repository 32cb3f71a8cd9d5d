//! Faults that loom finds through the particular ways of its scheduler and its types.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use accumulus_loom as loom;
use loom::model::Builder;
use loom::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use loom::sync::atomic::{AtomicPtr, AtomicUsize};
use loom::sync::{Condvar, Mutex, Notify, mpsc};
use loom::thread;

use crate::{assert_fails, outcomes, printed_by, within};

fn wait(is_open: &Cell<bool>) {
    while !is_open.get() {
        thread::yield_now();
    }
}

#[test]
fn an_unpark_ends_a_wait_on_a_condition_variable() {
    let check = |waits_again: bool, unparks: bool| {
        within(0).check(move || {
            let shared = Rc::new((Mutex::new(false), Condvar::new()));
            let (theirs, waiter) = (Rc::clone(&shared), thread::current());
            let task = thread::spawn(move || {
                unparks.then(|| waiter.unpark());
                thread::yield_now();
                *theirs.0.lock().unwrap() = true;
                theirs.1.notify_one();
            });
            let mut is_set = shared.1.wait(shared.0.lock().unwrap()).unwrap();
            while waits_again && !*is_set {
                is_set = shared.1.wait(is_set).unwrap();
            }
            assert!(*is_set, "woken early");
            drop(is_set);
            task.join().unwrap();
        });
    };
    check(true, true);
    check(false, false);
    assert_fails(&["woken early"], || check(false, true));
}

/// The task must be preempted to stand before the `Notify`, so no spurious wake-up is within the bound.
#[test]
fn a_notification_ends_the_next_wait_of_a_thread_that_stood_before_it() {
    let check = |notified: usize| {
        within(1).check(move || {
            let (stage, notifies) = (AtomicUsize::new(0), [Notify::new(), Notify::new()]);
            let shared = Rc::new((stage, notifies, Mutex::new(false), Condvar::new()));
            let theirs = Rc::clone(&shared);
            let task = thread::spawn(move || {
                let (stage, notifies, is_ready, change) = &*theirs;
                stage.fetch_add(1, AcqRel);
                notifies[0].notify();
                if stage.fetch_add(1, AcqRel) == 2 {
                    let is_ready = is_ready.lock().unwrap();
                    assert!(*is_ready || *change.wait(is_ready).unwrap(), "woken early");
                }
            });
            let (stage, notifies, is_ready, change) = &*shared;
            thread::yield_now();
            notifies[notified].notify();
            _ = stage.compare_exchange(1, 2, AcqRel, Acquire);
            thread::yield_now();
            *is_ready.lock().unwrap() = true;
            change.notify_one();
            task.join().unwrap();
        });
    };
    check(1);
    assert_fails(&["woken early"], || check(0));
}

/// loom holds the yield over until there is a thread to give way to, and a step at which to do so.
/// It has one schedule here, and that is the last to run.
#[test]
fn a_receiver_that_drops_a_message_gives_way() {
    let task_runs_first = |messages: usize| {
        let last_outcome = std::sync::Arc::new(std::sync::Mutex::new(None));
        let outcome = std::sync::Arc::clone(&last_outcome);
        within(0).check(move || {
            let (sender, receiver) = mpsc::channel();
            (0..messages).for_each(|it| sender.send(it).unwrap());
            thread::yield_now();
            let has_run = Rc::new(Cell::new(false));
            let theirs = Rc::clone(&has_run);
            thread::spawn(move || theirs.set(true));
            drop(receiver);
            *outcome.lock().unwrap() = Some(has_run.get());
        });
        last_outcome.lock().unwrap().unwrap()
    };
    assert_eq!([0, 1].map(task_runs_first), [false, true]);
}

/// loom tries a read here that the memory model forbids. The guesses at what it then finds have the
/// two waits take ever more turns.
#[test]
fn guesses_with_no_end_are_no_pass_and_hide_none_of_looms_own_schedules() {
    let check = |wrong_order: &'static str, loom_schedules| {
        let mut builder = within(1);
        (builder.loom_schedules, builder.max_branches) = (loom_schedules, 4000);
        builder.check(move || {
            let (total, arrivals) = (AtomicUsize::new(0), AtomicUsize::new(0));
            let (is_open, log) = (Cell::new(false), RefCell::new(String::new()));
            let shared = Rc::new((total, arrivals, is_open, log));
            let (opener, adder) = (Rc::clone(&shared), Rc::clone(&shared));
            let opener = thread::spawn(move || {
                opener.2.set(true);
                opener.3.borrow_mut().push('o');
            });
            let adder = thread::spawn(move || {
                let (total, arrivals, is_open, log) = &*adder;
                log.borrow_mut().push('a');
                wait(is_open);
                log.borrow_mut().push('w');
                total.fetch_add(1000, AcqRel);
                arrivals.fetch_add(1, AcqRel);
            });
            let (total, arrivals, is_open, log) = &*shared;
            arrivals.fetch_add(1, AcqRel);
            log.borrow_mut().push('m');
            wait(is_open);
            total.store(5, Relaxed);
            total.load(Relaxed);
            opener.join().unwrap();
            log.borrow_mut().push('j');
            adder.join().unwrap();
            assert!(*log.borrow() != wrong_order, "that order");
        });
    };
    let advice = ["inconclusive", "ACCUMULUS_LOOM_SCHEDULES"];
    assert_fails(&advice, || check("jwoam", None));
    check("jwoam", Some(100));
    assert_fails(&["that order"], || check("amojw", None));
}

/// The test changes its steps only once the search is over, so only loom's schedules can tell.
#[test]
fn a_schedule_that_cannot_be_repeated_is_no_pass_unless_an_address_may_be_the_cause() {
    let runs_of = |loom_schedules, changes_at: usize, has_pointer: bool| {
        let runs = std::sync::Arc::new(std::sync::atomic::AtomicUsize::new(0));
        let (mut builder, so_far) = (within(2), std::sync::Arc::clone(&runs));
        builder.loom_schedules = loom_schedules;
        builder.check(move || {
            let (total, null) = (Rc::new(AtomicUsize::new(0)), std::ptr::null_mut::<u8>());
            if has_pointer {
                _ = AtomicPtr::new(null).compare_exchange(null, null, Relaxed, Relaxed);
            }
            if so_far.fetch_add(1, Relaxed) >= changes_at {
                total.load(Relaxed);
            }
            let theirs = Rc::clone(&total);
            let task = thread::spawn(move || theirs.fetch_add(1, Relaxed));
            total.fetch_add(1, Relaxed);
            task.join().unwrap();
        });
        runs.load(Relaxed)
    };
    let changes_late = |has_pointer| {
        let last = runs_of(None, usize::MAX, has_pointer) - 1;
        assert!(last >= runs_of(Some(0), usize::MAX, has_pointer));
        runs_of(None, last, has_pointer);
    };
    assert_fails(&["inconclusive", "ACCUMULUS_SAMPLE"], || {
        changes_late(false)
    });
    changes_late(true);
}

/// The destructor yields, so loom's join returns before it has ended.
fn join_a_thread_whose_destructor_waits(for_another: bool) {
    struct Farewell(Rc<[AtomicUsize; 2]>);

    impl Drop for Farewell {
        fn drop(&mut self) {
            let [is_open, farewells] = &*self.0;
            thread::yield_now();
            while is_open.load(Acquire) == 0 {
                thread::yield_now();
            }
            farewells.fetch_add(1, Relaxed);
        }
    }

    loom::thread_local!(static FAREWELL: RefCell<Option<Farewell>> = RefCell::default());
    within(0).check(move || {
        let shared = Rc::new([usize::from(!for_another), 0].map(AtomicUsize::new));
        let (farewell, opener) = (Farewell(Rc::clone(&shared)), Rc::clone(&shared));
        let task = thread::spawn(|| FAREWELL.with(|it| *it.borrow_mut() = Some(farewell)));
        if for_another {
            thread::spawn(move || {
                (0..4).for_each(|_| thread::yield_now());
                opener[0].store(1, Relaxed);
            });
        }
        task.join().unwrap();
        assert_eq!(shared[1].load(Relaxed), 1);
    });
}

#[test]
fn a_join_waits_for_a_destructor_that_yields() {
    join_a_thread_whose_destructor_waits(false);
}

#[test]
fn a_join_waits_for_a_destructor_that_waits() {
    join_a_thread_whose_destructor_waits(true);
}

#[test]
fn a_thread_that_must_run_before_its_turn_in_loom_is_an_assumption() {
    let assumes_orders_alike = |ending: &str| {
        let test = format!("schedules::a_join_waits_for_a_destructor_that_{ending}");
        printed_by(&test, &[]).contains("assumed: state outside the model")
    };
    assert_eq!(["yields", "waits"].map(assumes_orders_alike), [false, true]);
}

/// loom comes to this order only through a run in which it makes the static twice.
#[test]
fn an_order_that_follows_from_a_static_made_twice_is_run() {
    std::thread_local!(static TOTAL: RefCell<Option<Rc<AtomicUsize>>> = RefCell::default());
    loom::lazy_static! {
        static ref FIRST: usize = TOTAL.take().unwrap().fetch_add(1, AcqRel);
    }
    let test = || {
        let (total, log) = (Rc::new(AtomicUsize::new(0)), Log::default());
        TOTAL.set(Some(Rc::clone(&total)));
        let (their_total, their_log) = (Rc::clone(&total), log.clone());
        let task = thread::spawn(move || {
            their_log.push(*FIRST);
            their_log.push(10 + their_total.load(Acquire));
        });
        log.push(20 + total.fetch_add(1, AcqRel));
        log.push(30 + *FIRST);
        task.join().unwrap();
        log.0.take()
    };
    let (mut builder, late_and_stale) = (Builder::new(), vec![0, 21, 30, 11]);
    assert!(outcomes(&builder, test).contains(&late_and_stale));
    builder.loom_schedules = Some(0);
    assert!(!outcomes(&builder, test).contains(&late_and_stale));
}

#[derive(Clone, Default)]
struct Log(Rc<RefCell<Vec<usize>>>);

impl Log {
    fn push(&self, entry: usize) {
        self.0.borrow_mut().push(entry);
    }
}

#[cfg(feature = "futures")]
#[test]
fn a_waker_is_woken_if_another_is_being_registered() {
    use std::task::{Wake, Waker};

    /// Its drop is a step, at which loom may switch.
    struct Last(#[expect(dead_code)] loom::sync::Arc<()>);
    struct Unwanted;

    impl Wake for Last {
        fn wake(self: std::sync::Arc<Self>) {}
    }

    impl Wake for Unwanted {
        fn wake(self: std::sync::Arc<Self>) {
            panic!("woken for nothing");
        }
    }

    let check = |registers_at_once: bool| {
        loom::model(move || {
            let (slot, count) = (
                Rc::new(loom::future::AtomicWaker::new()),
                Default::default(),
            );
            let last = Last(loom::sync::Arc::clone(&count));
            slot.register(std::sync::Arc::new(last).into());
            let theirs = Rc::clone(&slot);
            let task = thread::spawn(move || {
                drop(count);
                match registers_at_once {
                    true => theirs.register(std::sync::Arc::new(Unwanted).into()),
                    false => drop(theirs.take_waker()),
                }
            });
            slot.register(Waker::noop().clone());
            task.join().unwrap();
        });
    };
    check(false);
    assert_fails(&["woken for nothing"], || check(true));
}
