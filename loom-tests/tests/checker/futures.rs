//! `block_on`, where a lost wake-up never ends.

use std::future::poll_fn;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::task::{Poll, Waker};

use accumulus::check::Property::Completes;
use accumulus::model::future::block_on;
use accumulus::model::sync::Mutex;
use accumulus::model::sync::atomic::AtomicU64;
use loom_tests::{fault, race, real_outcomes, weak_outcomes};

type Signal = (AtomicU64, Mutex<Option<Waker>>);

fn receive(looks_again: bool) -> u64 {
    let send = |(value, waker): &Signal| {
        value.store(7, SeqCst);
        waker
            .lock()
            .unwrap()
            .take()
            .into_iter()
            .for_each(Waker::wake);
    };
    let wait = |(value, waker): &Signal| {
        block_on(poll_fn(|context| {
            let mut seen = value.load(SeqCst);
            if seen == 0 {
                *waker.lock().unwrap() = Some(context.waker().clone());
                seen = if looks_again { value.load(SeqCst) } else { 0 };
            }
            if seen == 0 {
                Poll::Pending
            } else {
                Poll::Ready(seen)
            }
        }))
    };
    race(send, wait).1
}

#[test]
fn a_future_must_look_again_after_it_has_left_its_waker() {
    assert_eq!(real_outcomes(|| receive(true)), [7]);
    assert!(fault(Completes, || receive(false)).starts_with("Deadlock"));
}

#[test]
fn a_future_that_yields_in_a_loop_is_a_wait() {
    let program = |publish, sets_flag: bool| {
        move || {
            let send = move |[data, flag]: &[AtomicU64; 2]| {
                data.store(7, Relaxed);
                flag.store(sets_flag.into(), publish);
            };
            let receive = |[data, flag]: &[AtomicU64; 2]| {
                block_on(poll_fn(|context| match flag.load(Acquire) {
                    0 => (context.waker().wake_by_ref(), Poll::Pending).1,
                    _ => Poll::Ready(data.load(Relaxed)),
                }))
            };
            let shared = Default::default();
            accumulus::model::thread::scope(|scope| {
                scope.spawn(|| send(&shared));
                receive(&shared)
            })
        }
    };
    assert_eq!(weak_outcomes(program(Release, true)), [7]);
    assert_eq!(weak_outcomes(program(Relaxed, true)), [0, 7]);
    assert!(fault(Completes, program(Release, false)).starts_with("Hang"));
}
