//! Faults that loom finds through the particular ways of its scheduler and its types.

use std::cell::{Cell, RefCell};
use std::rc::Rc;

use accumulus_loom as loom;
use loom::sync::atomic::AtomicUsize;
use loom::sync::atomic::Ordering::{AcqRel, Relaxed};
use loom::sync::{Condvar, Mutex};
use loom::thread;

use crate::{assert_fails, within};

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

/// loom tries a read here that the memory model forbids. A guess at what it then finds has the two
/// waits take turns for ever, and that must not end loom's own schedules.
#[test]
fn a_guess_that_never_ends_hides_none_of_them() {
    let check = |wrong_order: &'static str| {
        within(1).check(move || {
            let (total, arrivals) = (AtomicUsize::new(0), AtomicUsize::new(0));
            let (is_open, log) = (Cell::new(false), RefCell::new(String::new()));
            let shared = Rc::new((total, arrivals, is_open, log));
            let (opener, adder) = (Rc::clone(&shared), Rc::clone(&shared));
            let wait = |is_open: &Cell<bool>| {
                while !is_open.get() {
                    thread::yield_now();
                }
            };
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
    check("jwoam");
    assert_fails(&["that order"], || check("amojw"));
}
