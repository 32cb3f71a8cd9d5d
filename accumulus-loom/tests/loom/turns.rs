//! Tests that count the turns of a wait.

use accumulus_loom as loom;
use loom::model::Builder;
use loom::sync::Arc;
use loom::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use loom::sync::atomic::{AtomicBool, AtomicUsize};
use loom::thread;

use crate::{assert_fails, outcomes, within};

/// How often a wait goes round, for a thread that yields four times first.
fn turns() -> usize {
    let flag = Arc::new(AtomicBool::new(false));
    let theirs = Arc::clone(&flag);
    let task = thread::spawn(move || {
        (0..4).for_each(|_| thread::yield_now());
        theirs.store(true, Release);
    });
    let mut turns = 0;
    while !flag.load(Acquire) {
        turns += 1;
        thread::yield_now();
    }
    task.join().unwrap();
    turns
}

#[test]
fn a_wait_has_a_turn_for_each_yield_of_another_thread() {
    for builder in [within(0), within(2), Builder::new()] {
        builder.check(|| assert!(turns() != 50, "too many to be tried"));
        assert_fails(&["five turns"], || {
            builder.check(|| assert!(turns() != 5, "five turns"));
        });
    }
}

#[test]
fn without_looms_schedules_a_wait_is_cut_once_a_turn_repeats() {
    let mut builder = Builder::new();
    builder.loom_schedules = Some(0);
    let mut turns = outcomes(&builder, turns);
    // One run takes very many, to see whether the loop ends by itself.
    turns.retain(|&it| it < 1000);
    assert_eq!(turns, [0, 1, 2]);
}

#[test]
fn a_failure_that_needs_those_turns_replays() {
    for mut builder in [within(2), Builder::new()] {
        let folder = tempfile::tempdir().unwrap();
        builder.checkpoint_file = Some(folder.path().join("failure.json"));
        for words in ["It is saved in", "This is a replay"] {
            assert_fails(&["five turns", words], || {
                builder.check(|| assert!(turns() != 5, "five turns"));
            });
        }
    }
}

/// loom gives up on this, since the two that wait take turns for ever.
#[test]
fn waits_that_go_on_at_once_do_not_keep_each_other_going() {
    fn test() -> usize {
        let shared = Arc::new((AtomicBool::new(false), AtomicUsize::new(0)));
        let add = |(lock, total): &(AtomicBool, AtomicUsize)| {
            while lock
                .compare_exchange(false, true, Acquire, Relaxed)
                .is_err()
            {
                thread::yield_now();
            }
            total.store(total.load(Relaxed) + 1, Relaxed);
            lock.store(false, Release);
        };
        let others = [shared.clone(), shared.clone()].map(|it| thread::spawn(move || add(&it)));
        add(&shared);
        others.into_iter().for_each(|it| it.join().unwrap());
        shared.1.load(Relaxed)
    }
    for builder in [within(2), Builder::new()] {
        assert_eq!(outcomes(&builder, test), [3]);
    }
}
