//! What a preemption bound covers. Each program has an outcome that is just within it.

use std::ptr::{null_mut, without_provenance_mut};

use accumulus_loom as loom;
use loom::sync::atomic::Ordering::{Relaxed, SeqCst};
use loom::sync::atomic::{AtomicBool, AtomicPtr, AtomicUsize, fence};
use loom::sync::{Arc, Notify, mpsc};
use loom::thread;

use crate::{outcomes, within};

/// What `main` returns, with `other` beside it.
fn beside<S: Default + 'static, T>(other: fn(&S), main: fn(&S) -> T) -> T {
    let shared = Arc::new(S::default());
    let theirs = Arc::clone(&shared);
    let task = thread::spawn(move || other(&theirs));
    let outcome = main(&shared);
    task.join().unwrap();
    outcome
}

#[test]
fn to_go_straight_on_after_a_yield_costs_a_preemption() {
    fn test() -> usize {
        beside(
            |count: &AtomicUsize| _ = count.fetch_add(1, Relaxed),
            |count| (thread::yield_now(), count.fetch_add(1, Relaxed)).1,
        )
    }
    assert_eq!(outcomes(&within(0), test), [1]);
    assert_eq!(outcomes(&within(1), test), [0, 1]);
}

#[test]
fn a_yield_with_no_thread_to_give_way_to_is_held_over() {
    fn test<const YIELDS: bool>() -> usize {
        let (count, (wake, woken)) = (Arc::new(AtomicUsize::new(0)), mpsc::channel());
        let theirs = Arc::clone(&count);
        let task = thread::spawn(move || {
            YIELDS.then(thread::yield_now);
            wake.send(()).unwrap();
            theirs.fetch_add(1, Relaxed);
        });
        woken.recv().unwrap();
        let seen = count.fetch_add(1, Relaxed);
        task.join().unwrap();
        seen
    }
    assert_eq!(outcomes(&within(0), test::<false>), [1]);
    assert_eq!(outcomes(&within(0), test::<true>), [0, 1]);
}

#[test]
fn a_thread_that_yields_just_before_it_ends_can_hand_the_turn_back() {
    fn test<const YIELDS: bool>() -> usize {
        let idle = thread::spawn(|| _ = YIELDS.then(thread::yield_now));
        let last = beside(
            |count: &AtomicUsize| _ = count.fetch_add(10, Relaxed),
            |count| [(); 2].map(|()| (thread::yield_now(), count.fetch_add(1, Relaxed)).1)[1],
        );
        idle.join().unwrap();
        last
    }
    assert_eq!(outcomes(&within(0), test::<false>), [11]);
    assert_eq!(outcomes(&within(0), test::<true>), [1, 11]);
}

#[test]
fn a_wake_for_no_reason_can_see_the_waker_half_way() {
    fn test() -> bool {
        let wake = |(stage, notify): &(AtomicUsize, Notify)| {
            stage.fetch_add(1, SeqCst);
            stage.fetch_add(1, SeqCst);
            notify.notify();
        };
        beside(wake, |(stage, notify)| {
            notify.wait();
            stage.fetch_add(0, SeqCst) == 1
        })
    }
    assert_eq!(outcomes(&within(0), test), [false]);
    assert_eq!(outcomes(&within(1), test), [false, true]);
}

#[cfg(feature = "futures")]
#[test]
fn each_block_on_may_poll_once_for_no_reason() {
    use std::{future::poll_fn, task::Poll};

    fn is_polled_early() -> bool {
        let (is_done, mut task, mut is_early) = (Arc::new(AtomicBool::new(false)), None, false);
        loom::future::block_on(poll_fn(|context| {
            if is_done.swap(false, SeqCst) {
                return Poll::Ready(());
            }
            is_early |= task.is_some();
            let (is_done, waker) = (Arc::clone(&is_done), context.waker().clone());
            task.get_or_insert_with(|| {
                thread::spawn(move || (is_done.store(true, SeqCst), waker.wake()))
            });
            Poll::Pending
        }));
        task.unwrap().join().unwrap();
        is_early
    }
    let seen = outcomes(&within(2), || [is_polled_early(), is_polled_early()]);
    assert_eq!(
        seen,
        [[false, false], [false, true], [true, false], [true, true]]
    );
}

#[test]
fn a_turn_that_begins_like_the_last_can_be_preempted() {
    fn test() -> bool {
        let finish = |(is_done, value): &(AtomicBool, AtomicUsize)| {
            thread::yield_now();
            is_done.store(true, SeqCst);
            value.store(1, SeqCst);
        };
        beside(finish, |(is_done, value)| {
            let mut seen = Vec::new();
            while !is_done.load(SeqCst) {
                seen.push(value.load(SeqCst));
                thread::yield_now();
            }
            seen.starts_with(&[0, 1])
        })
    }
    assert_eq!(outcomes(&within(0), test), [false]);
    assert_eq!(outcomes(&within(1), test), [false, true]);
}

#[test]
fn the_fence_inside_a_channel_makes_no_stale_read_dearer() {
    fn test() -> usize {
        let (value, (wake, woken)) = (Arc::new(AtomicUsize::new(0)), mpsc::channel());
        let theirs = Arc::clone(&value);
        let task = thread::spawn(move || {
            wake.send(()).unwrap();
            fence(SeqCst);
            theirs.load(Relaxed)
        });
        value.store(1, Relaxed);
        woken.recv().unwrap();
        task.join().unwrap()
    }
    assert_eq!(outcomes(&within(0), test), [0, 1]);
}

#[test]
fn spurious_failures_in_a_row_cost_a_preemption_for_each_atomic() {
    fn failures<const SECOND: usize>() -> usize {
        let atomics = [0, 0].map(AtomicUsize::new);
        let first = atomics[0].compare_exchange_weak(0, 0, SeqCst, SeqCst);
        let second = atomics[SECOND].compare_exchange_weak(0, 0, SeqCst, SeqCst);
        usize::from(first.is_err()) + usize::from(second.is_err())
    }
    assert_eq!(outcomes(&within(1), failures::<0>), [0, 1, 2]);
    assert_eq!(outcomes(&within(1), failures::<1>), [0, 1]);
    assert_eq!(outcomes(&within(2), failures::<1>), [0, 1, 2]);
}

/// The search plans a failure on an old pointer. In the run that follows, that is the address that
/// the exchange expects, and a swap has taken it already.
#[test]
fn an_address_that_comes_back_does_not_let_two_threads_take_one_pointer() {
    fn test() -> usize {
        static RUNS: std::sync::atomic::AtomicUsize = std::sync::atomic::AtomicUsize::new(0);
        let address = if RUNS.fetch_add(1, Relaxed).is_multiple_of(2) {
            16
        } else {
            8
        };
        let head = Arc::new(AtomicPtr::new(without_provenance_mut::<u8>(8)));
        let theirs = Arc::clone(&head);
        let task = thread::spawn(move || {
            let expected = without_provenance_mut(address);
            theirs.compare_exchange(expected, null_mut(), Relaxed, Relaxed)
        });
        let swapped = head.swap(null_mut(), Relaxed);
        usize::from(!swapped.is_null()) + usize::from(task.join().unwrap().is_ok())
    }
    for _ in 0..2 {
        assert_eq!(outcomes(&within(2), test), [1]);
    }
}
