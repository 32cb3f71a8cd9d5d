//! Loops that look like waits, and count, give up or do work.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use accumulus::check::Property::{Completes, Invariant};
use accumulus::check::{Cause, Program, Verdict};
use accumulus::model::hint::spin_loop;
use accumulus::model::sync::Mutex;
use accumulus::model::sync::atomic::{AtomicBool, AtomicU64};
use accumulus::model::thread;
use loom_tests::{race, violation, weak_outcomes};

/// Adds 1, unless it fails `budget` times. Returns how often it failed.
fn add(total: &Mutex<u64>, budget: Option<usize>) -> usize {
    let mut failures = 0;
    while Some(failures) != budget {
        if let Ok(mut total) = total.try_lock() {
            *total += 1;
            break;
        }
        failures += 1;
        spin_loop();
    }
    failures
}

fn both_count(
    first: impl Fn(&Mutex<u64>) + Send + Sync + 'static,
    second: impl Fn(&Mutex<u64>) + Send + Sync + 'static,
) -> Program<u64> {
    let program = Program::new(move || {
        let total = Mutex::new(0);
        thread::scope(|scope| drop((scope.spawn(|| first(&total)), second(&total))));
        total.into_inner().unwrap()
    });
    program.invariant("both adds count", |total| *total == 2)
}

#[test]
fn one_helper_serves_a_caller_that_waits_and_one_that_gives_up() {
    let program = |budget| {
        both_count(
            move |total| _ = add(total, budget),
            |total| _ = add(total, None),
        )
    };
    program(None).assert();
    violation(Invariant, &program(Some(500)));
}

#[test]
fn a_loop_that_gives_up_very_late_does_not_pass() {
    let program = both_count(
        |total| _ = add(total, Some(100_000)),
        |total| *total.lock().unwrap() += 1,
    );
    assert_ne!(program.run().verdict(), Verdict::Holds);
}

#[test]
fn a_bounded_search_lets_a_loop_give_up_before_the_news_comes() {
    let program = |tries| {
        let wait = move |is_set: &AtomicBool| (0..tries).any(|_| is_set.load(Acquire));
        let program = Program::new(move || race(|it: &AtomicBool| it.store(true, Release), wait).1);
        program
            .invariant("it sees the flag", |sees| *sees)
            .preemptions(0)
            .stale_reads(0)
    };
    program(u64::MAX).assert();
    violation(Invariant, &program(9));
}

#[test]
fn a_budget_that_is_read_under_a_lock_is_another_way_into_the_loop() {
    let program = |new_budget| {
        let program = Program::new(move || {
            let (budget, total) = (Mutex::new(None), Mutex::new(0));
            thread::scope(|scope| {
                scope.spawn(|| {
                    *budget.lock().unwrap() = new_budget;
                    *total.lock().unwrap() += 1;
                });
                let budget = *budget.lock().unwrap();
                add(&total, budget);
            });
            total.into_inner().unwrap()
        });
        program.invariant("both adds count", |total| *total == 2)
    };
    program(None).assert();
    violation(Invariant, &program(Some(3)));
}

#[test]
fn a_count_of_turns_may_run_past_a_table() {
    let program = |last: usize| {
        let record = move |total: &Mutex<u64>| _ = [0; 4][add(total, None).min(last)];
        both_count(record, record)
    };
    program(3).assert();
    assert!(violation(Completes, &program(usize::MAX)).contains("out of bounds"));
}

#[test]
fn a_poller_may_get_every_item_in_a_batch_of_its_own() {
    type Queue = Mutex<(usize, bool)>;
    let program = |most_batches: usize| {
        let produce = |queue: &Queue| {
            (0..6).for_each(|_| queue.lock().unwrap().0 += 1);
            queue.lock().unwrap().1 = true;
        };
        let poll = move |queue: &Queue| {
            let mut batches = Vec::new();
            loop {
                let (batch, is_done) = std::mem::take(&mut *queue.lock().unwrap());
                batches.extend((batch > 0 && batches.len() < most_batches).then_some(batch));
                if is_done {
                    return batches.iter().sum::<usize>();
                }
                thread::yield_now();
            }
        };
        Program::new(move || race(produce, poll).1)
            .invariant("no item is lost", |count| *count == 6)
    };
    program(6).assert();
    violation(Invariant, &program(4));
}

#[test]
fn a_mailbox_is_followed_to_its_last_item_though_it_can_be_cancelled() {
    const ITEMS: u64 = 8;
    let program = |wanted: u64| {
        let program = Program::new(move || {
            let (slot, is_cancelled) = (Mutex::new(None), AtomicBool::new(false));
            let goes_on = || (thread::yield_now(), !is_cancelled.load(Acquire)).1;
            thread::scope(|scope| {
                scope.spawn(|| {
                    let mut next = 1;
                    while next <= ITEMS && goes_on() {
                        let mut slot = slot.lock().unwrap();
                        next += u64::from(slot.is_none() && slot.replace(next).is_none());
                    }
                });
                let consumer = scope.spawn(|| {
                    let mut items = Vec::new();
                    while items.len() < wanted as usize {
                        goes_on().then_some(())?;
                        items.extend(slot.lock().unwrap().take());
                    }
                    Some(items.iter().sum::<u64>())
                });
                is_cancelled.store(true, Release);
                consumer.join().unwrap()
            })
        });
        program.invariant("a finished run has every item", |sum| {
            sum.is_none_or(|sum| sum == 36)
        })
    };
    violation(Invariant, &program(ITEMS - 1));
    assert_eq!(
        program(ITEMS).max_executions(5000).run().violated(),
        [].into()
    );
}

#[test]
fn a_wait_is_a_wait_whatever_it_makes() {
    let program = |wanted| {
        let wait = move |shard: &AtomicU64| {
            while AtomicU64::new(shard.load(Relaxed)).load(Relaxed) != wanted {
                thread::yield_now();
            }
        };
        Program::new(move || race(|it: &AtomicU64| it.fetch_add(1, Relaxed), wait))
    };
    program(1).assert();
    violation(Completes, &program(2));
}

#[test]
fn a_long_loop_is_no_hang() {
    let add = |total: &AtomicU64| (0..200_000).for_each(|_| _ = total.fetch_add(1, Relaxed));
    let report = Program::new(move || race(add, add)).max_steps(10_000).run();
    assert_eq!(
        report.findings()[0].cause(),
        Some(Cause::Length),
        "{report}"
    );
}

#[test]
fn threads_that_hand_work_back_and_forth_hang_only_if_one_stops_passing_it() {
    let program = |passes_until: u64| {
        let player = move |side: u64| {
            move |ball: &AtomicU64| {
                for round in 0..100_000 {
                    while ball.load(Acquire) != side {}
                    if round < passes_until {
                        ball.store(1 - side, Release);
                    } else {
                        while ball.load(Acquire) == side {}
                    }
                }
            }
        };
        Program::new(move || race(player(0), player(1))).max_steps(10_000)
    };
    let report = program(u64::MAX).run();
    let cause = report.findings()[0].cause();
    assert_eq!(cause, Some(Cause::Length), "{report}");
    assert!(violation(Completes, &program(3)).starts_with("Hang"));
}

/// The second add looks like a poll, and the second wait like one more turn of the first.
#[test]
fn two_waits_in_a_row_are_ended_by_a_loop_of_adds() {
    let wait = |count: &AtomicU64| loop {
        match count.load(Acquire) {
            0 => spin_loop(),
            seen => return seen,
        }
    };
    let add = |count: &AtomicU64| (0..2).for_each(|_| _ = count.fetch_add(1, Release));
    let seen = weak_outcomes(move || race(add, |count| [count; 2].map(wait)).1);
    assert_eq!(seen, [[1, 1], [1, 2], [2, 2]]);
}
