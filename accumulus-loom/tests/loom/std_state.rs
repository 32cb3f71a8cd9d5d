//! Faults that only state in std's types shows, and only in some orders of running.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::sync::atomic::AtomicUsize as StdAtomic;

use accumulus_checker::check::{Config, FollowUp, Program, Verdict};
use accumulus_loom as loom;
use loom::model::Builder;
use loom::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use loom::sync::atomic::{AtomicBool, AtomicUsize};
use loom::thread;

use crate::{assert_fails, outcomes, within};

#[derive(Default)]
struct Shared {
    lock: AtomicBool,
    value: AtomicUsize,
    count: StdAtomic,
}

/// Two threads run `body`. Returns the count.
fn twice(body: impl Fn(&Shared) + Copy + 'static) -> usize {
    let shared = std::sync::Arc::new(Shared::default());
    let theirs = shared.clone();
    let task = thread::spawn(move || body(&theirs));
    body(&shared);
    task.join().unwrap();
    shared.count.load(Relaxed)
}

fn add_around(count: &StdAtomic, pause: impl FnOnce()) {
    let before = count.load(Relaxed);
    pause();
    count.store(before + 1, Relaxed);
}

fn assert_loses_an_add_unless_right(body: fn(&Shared, bool)) {
    for builder in [within(2), Builder::new()] {
        let check = |is_right| {
            builder.check(move || assert!(twice(move |it| body(it, is_right)) == 2, "lost"));
        };
        check(true);
        assert_fails(&["lost"], || check(false));
    }
}

#[test]
fn a_std_counter_shows_that_two_threads_are_inside_a_lock() {
    assert_loses_an_add_unless_right(|Shared { lock, count, .. }, is_right| {
        let is_taken = || match is_right {
            true => lock.swap(true, Acquire),
            false => lock.load(Acquire),
        };
        while is_taken() {
            thread::yield_now();
        }
        lock.store(true, Relaxed);
        add_around(count, thread::yield_now);
        lock.store(false, Release);
    });
}

#[test]
fn a_yield_lets_the_other_thread_run_between_two_uses_of_stds_state() {
    assert_loses_an_add_unless_right(|Shared { count, .. }, is_right| {
        add_around(count, || _ = (!is_right).then(thread::yield_now));
    });
}

#[test]
fn stores_that_give_one_graph_still_run_in_each_order() {
    assert_loses_an_add_unless_right(|Shared { value, count, .. }, is_right| {
        value.store(1, Relaxed);
        add_around(count, || _ = (!is_right).then(|| value.store(2, Relaxed)));
        value.store(3, Relaxed);
    });
}

#[test]
fn a_search_says_so_if_it_has_left_some_orders_untried() {
    let assumed = |stores, follow_up| {
        let mut config = Config::default();
        (config.allow_hidden_state, config.real_threads) = (true, false);
        config.follow_up = follow_up;
        let store = move |it: &Shared| (0..stores).for_each(|n| it.value.store(n, Relaxed));
        let report = Program::new(move || twice(store)).config(config).run();
        let search = &report.findings()[0];
        assert_eq!(search.verdict(), Verdict::Holds);
        ["orders of running", "schedules were cut short"]
            .map(|words| search.assumptions().iter().any(|it| it.contains(words)))
    };
    let loom = |most, max_branches| FollowUp::LoomSchedules { most, max_branches };
    assert_eq!(assumed(1, FollowUp::Orders), [false, false]);
    assert_eq!(assumed(5, FollowUp::Orders), [true, false]);
    assert_eq!(assumed(5, loom(None, 1000)), [false, false]);
    assert_eq!(assumed(5, loom(None, 5)), [true, true]);
    assert_eq!(assumed(5, loom(Some(10), 1000)), [true, true]);
}

/// One thread stores `STEPS` times while another loads as often. Returns the order in which they
/// ran, with what each load read.
fn log_of_steps<const STEPS: usize>() -> Vec<Option<usize>> {
    let (value, log) = (AtomicUsize::new(0), std::sync::Mutex::new(Vec::new()));
    let steps = |step: &dyn Fn(usize) -> Option<usize>| {
        for entry in (1..=STEPS).map(step) {
            log.lock().unwrap().push(entry);
        }
    };
    thread::scope(|scope| {
        scope.spawn(|| steps(&|_| Some(value.load(Relaxed))));
        steps(&|n| {
            value.store(n, Relaxed);
            None
        });
    });
    log.into_inner().unwrap()
}

#[test]
fn every_interleaving_has_every_stale_read_as_in_loom() {
    let mut builder = Builder::new();
    // The pairs of lattice paths across a square of side 4 in which one stays below the other.
    assert_eq!(outcomes(&builder, log_of_steps::<4>).len(), 1764);
    builder.loom_schedules = Some(0);
    assert!(outcomes(&builder, log_of_steps::<4>).len() < 1764 / 4);
}

#[test]
fn a_test_that_loom_gives_up_on_still_runs_in_every_interleaving() {
    let mut builder = Builder::new();
    builder.max_branches = 10;
    let logs = outcomes(&builder, log_of_steps::<6>);
    let order = |log: &Vec<Option<usize>>| Vec::from_iter(log.iter().map(Option::is_some));
    // The ways to interleave two threads of six steps.
    assert_eq!(BTreeSet::from_iter(logs.iter().map(order)).len(), 924);
}

#[test]
fn a_fault_that_needs_an_order_and_a_stale_read_is_found_and_replays() {
    let late_and_stale = [None, None, Some(0), None, Some(1), None, Some(1), Some(3)];
    let test = move || assert!(log_of_steps::<4>() != late_and_stale, "that order");
    let (mut builder, folder) = (Builder::new(), tempfile::tempdir().unwrap());
    builder.checkpoint_file = Some(folder.path().join("failure.json"));
    builder.loom_schedules = Some(0);
    builder.check(test);
    builder.loom_schedules = None;
    for words in ["It is saved in", "This is a replay"] {
        assert_fails(&["that order", words], || builder.check(test));
    }
}

#[test]
fn a_part_of_the_search_is_followed_by_as_much_of_looms() {
    let mut builder = Builder::new();
    (builder.max_permutations, builder.checkpoint_interval) = (Some(20), 1);
    let with_schedules = outcomes(&builder, log_of_steps::<4>);
    builder.loom_schedules = Some(0);
    let without = outcomes(&builder, log_of_steps::<4>);
    assert!((1..=20).contains(&(with_schedules.len() - without.len())));
}

/// Threads that drop one `Arc` have one graph. loom runs them in each order, several times over.
#[test]
fn with_no_bound_a_fault_is_found_however_late_loom_comes_to_it() {
    static RUNS: StdAtomic = StdAtomic::new(0);
    let test = || {
        RUNS.fetch_add(1, Relaxed);
        let (handle, log) = (
            loom::sync::Arc::new(()),
            Rc::new(RefCell::new(String::new())),
        );
        let spawn = |name| {
            let (handles, log) = (vec![handle.clone(); 5], Rc::clone(&log));
            thread::spawn(move || {
                for handle in handles {
                    drop(handle);
                    log.borrow_mut().push(name);
                }
            })
        };
        for task in ['a', 'b', 'c'].map(spawn) {
            task.join().unwrap();
        }
        assert!(*log.borrow() != "aaabcbcabbbaccc", "that order");
    };
    assert_fails(&["that order"], || loom::model(test));
    assert!(RUNS.load(Relaxed) > 300_000, "{RUNS:?}");
}
