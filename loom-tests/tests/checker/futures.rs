//! `block_on`, where a lost wake-up never ends.

use std::future::poll_fn;
use std::sync::atomic::Ordering::SeqCst;
use std::task::{Poll, Waker};

use accumulus::check::Property::Completes;
use accumulus::model::future::block_on;
use accumulus::model::sync::Mutex;
use accumulus::model::sync::atomic::AtomicU64;
use loom_tests::{fault, race, real_outcomes};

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
