//! Tests as a loom user writes them.

#![expect(unsafe_code, reason = "loom's cells and allocator are unsafe to use")]

mod bounds;
mod like_loom;
mod schedules;
mod std_state;
mod turns;

use std::collections::BTreeSet;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::process::Command;
use std::time::Duration;

use accumulus_loom as loom;
use loom::cell::UnsafeCell;
use loom::model::Builder;
use loom::sync::atomic::Ordering::{self, Acquire, Relaxed, Release, SeqCst};
use loom::sync::atomic::{AtomicBool, AtomicUsize};
use loom::sync::{Arc, Mutex, Notify};
use loom::thread;

/// The outcomes, collected outside the model.
fn outcomes<T: Ord + Clone + Send + 'static>(builder: &Builder, test: fn() -> T) -> Vec<T> {
    let seen = std::sync::Arc::new(std::sync::Mutex::new(BTreeSet::new()));
    let log = std::sync::Arc::clone(&seen);
    builder.check(move || {
        let outcome = test();
        log.lock().unwrap().insert(outcome);
    });
    Vec::from_iter(seen.lock().unwrap().clone())
}

#[track_caller]
fn assert_fails(words: &[&str], test: impl FnOnce()) {
    let panic = catch_unwind(AssertUnwindSafe(test)).unwrap_err();
    let message = panic.downcast_ref::<String>().unwrap();
    assert!(words.iter().all(|it| message.contains(it)), "{message}");
}

/// What another test of this suite prints, in a process of its own.
fn printed_by(test: &str, variables: &[(&str, &str)]) -> String {
    let mut command = Command::new(std::env::current_exe().unwrap());
    command.args(["--exact", test, "--show-output"]);
    let output = command.envs(variables.iter().copied()).output().unwrap();
    String::from_utf8(output.stdout).unwrap()
}

fn within(bound: usize) -> Builder {
    let mut builder = Builder::new();
    builder.preemption_bound = Some(bound);
    builder
}

fn two_adds() -> usize {
    let total = Arc::new(AtomicUsize::new(0));
    let add = |total: &AtomicUsize| total.store(total.load(SeqCst) + 1, SeqCst);
    let theirs = Arc::clone(&total);
    let task = thread::spawn(move || add(&theirs));
    add(&total);
    task.join().unwrap();
    total.load(SeqCst)
}

#[test]
fn outcomes_can_be_collected_in_stds_types() {
    assert_eq!(outcomes(&Builder::new(), two_adds), [1, 2]);
}

#[test]
fn a_failure_prints_the_trace() {
    let test = || loom::model(|| assert!(two_adds() == 2, "an add is lost"));
    assert_fails(&["an add is lost", "| store ", "tests/loom/main.rs:"], test);
}

#[test]
fn a_limit_in_the_tests_own_code_asks_for_a_part_of_the_search() {
    let mut builder = Builder::new();
    builder.max_permutations = Some(1);
    assert_eq!(outcomes(&builder, two_adds), [1, 2]);
    (builder.checkpoint_interval, builder.loom_schedules) = (1, Some(0));
    assert_eq!(outcomes(&builder, two_adds), [2]);
    builder.max_duration = Some(Duration::ZERO);
    assert!(outcomes(&builder, two_adds).is_empty());
}

#[test]
fn looms_variables_are_read() {
    let run = |name: &str, value: &str| {
        let variables = [(name, value), ("LOOM_CHECKPOINT_INTERVAL", "1")];
        printed_by("outcomes_can_be_collected_in_stds_types", &variables)
    };
    assert!(run("LOOM_LOG", "1").contains("exhaustive: 4 executions"));
    assert!(run("LOOM_MAX_PREEMPTIONS", "1").contains("bounded: "));
    assert!(run("LOOM_MAX_PERMUTATIONS", "1").contains("inconclusive"));
    assert!(run("LOOM_MAX_BRANCHES", "many").contains("must be a whole number"));
    assert!(run("ACCUMULUS_LOOM_SCHEDULES", "no").contains("must be a whole number"));
    assert!(run("LOOM_MAX_DURATION", "soon").contains("must be a whole number"));
}

#[test]
fn a_bound_keeps_stale_reads_and_charges_for_a_spurious_failure() {
    let within = |bound| {
        let mut builder = Builder::new();
        builder.preemption_bound = Some(bound);
        builder
    };
    let unpublished = || {
        let pair = Arc::new([AtomicBool::new(false), AtomicBool::new(false)]);
        let theirs = Arc::clone(&pair);
        let reader = thread::spawn(move || theirs[1].load(Relaxed) && !theirs[0].load(Relaxed));
        pair.iter().for_each(|flag| flag.store(true, Relaxed));
        reader.join().unwrap()
    };
    assert_eq!(outcomes(&within(0), unpublished), [false, true]);
    let exchange = || {
        AtomicUsize::new(0)
            .compare_exchange_weak(0, 1, SeqCst, SeqCst)
            .is_ok()
    };
    assert_eq!(outcomes(&within(0), exchange), [true]);
    assert_eq!(outcomes(&within(1), exchange), [false, true]);
}

fn message(publish: Ordering) {
    let shared = Arc::new((UnsafeCell::new(0), AtomicBool::new(false)));
    let theirs = Arc::clone(&shared);
    thread::spawn(move || {
        // SAFETY: the flag orders the accesses, which is what is checked.
        theirs.0.with_mut(|value| unsafe { *value = 7 });
        theirs.1.store(true, publish);
    });
    while !shared.1.load(Acquire) {
        thread::yield_now();
    }
    // SAFETY: as above.
    assert_eq!(unsafe { *shared.0.get().deref() }, 7);
}

#[test]
fn a_data_race_is_a_causality_violation() {
    loom::model(|| message(Release));
    assert_fails(&["Causality violation", "Data race"], || {
        loom::model(|| message(Relaxed))
    });
}

#[test]
fn a_notification_that_never_comes_is_a_deadlock() {
    let test = |notifies: bool| {
        loom::model(move || {
            let notify = Arc::new(Notify::new());
            let theirs = Arc::clone(&notify);
            thread::spawn(move || notifies.then(|| theirs.notify()));
            notify.wait();
        });
    };
    test(true);
    assert_fails(&["deadlock"], || test(false));
}

#[test]
fn leaks_are_reported() {
    use loom::alloc::{Layout, Track, alloc, dealloc};

    // SAFETY: the layout is not empty, and the pointer is freed once.
    loom::model(|| unsafe { dealloc(alloc(Layout::new::<u8>()), Layout::new::<u8>()) });
    loom::model(|| drop((Track::new(1), Arc::new(1))));
    assert_fails(&["Arc leaked"], || {
        loom::model(|| std::mem::forget(Arc::new(1)))
    });
    assert_fails(&["Allocation leaked"], || {
        loom::model(|| std::mem::forget(Track::new(1)))
    });
    // SAFETY: the layout is not empty.
    assert_fails(&["Allocation leaked"], || {
        loom::model(|| _ = unsafe { alloc(Layout::new::<u8>()) })
    });
}

#[test]
fn statics_and_thread_locals_are_new_in_each_execution() {
    loom::lazy_static! {
        static ref ARRIVALS: Arc<Mutex<Vec<u8>>> = Arc::default();
    }
    loom::thread_local! {
        static CALLS: std::cell::Cell<u8> = std::cell::Cell::new(0);
    }
    let test = || {
        let arrive = |name| {
            let calls = CALLS.with(|it| it.replace(it.get() + 1));
            ARRIVALS.lock().unwrap().push(name + 10 * calls);
        };
        let task = thread::spawn(move || arrive(1));
        arrive(2);
        task.join().unwrap();
        ARRIVALS.lock().unwrap().clone()
    };
    assert_eq!(outcomes(&Builder::new(), test), [[1, 2], [2, 1]]);
}

#[test]
fn load_buffering_is_tried_on_request() {
    let test = || {
        let pair = Arc::new([AtomicBool::new(false), AtomicBool::new(false)]);
        let side = |pair: &[AtomicBool; 2], from: usize| {
            (
                pair[from].load(Relaxed),
                pair[1 - from].store(true, Relaxed),
            )
                .0
        };
        let theirs = Arc::clone(&pair);
        let task = thread::spawn(move || side(&theirs, 0));
        assert!(!(side(&pair, 1) & task.join().unwrap()));
    };
    let mut builder = Builder::new();
    builder.check(test);
    builder.load_buffering = true;
    assert_fails(&["load buffering"], || builder.check(test));
}

#[cfg(feature = "futures")]
#[test]
fn a_waker_must_be_registered_before_the_flag_is_read() {
    use std::task::Poll;

    let test = |registers_first: bool| {
        loom::model(move || {
            let shared = Arc::new((AtomicBool::new(false), loom::future::AtomicWaker::new()));
            let theirs = Arc::clone(&shared);
            thread::spawn(move || (theirs.0.store(true, Release), theirs.1.wake()));
            loom::future::block_on(std::future::poll_fn(|context| {
                let register = || shared.1.register_by_ref(context.waker());
                registers_first.then(register);
                let is_ready = shared.0.load(Acquire);
                register();
                if is_ready {
                    Poll::Ready(())
                } else {
                    Poll::Pending
                }
            }));
        });
    };
    test(true);
    assert_fails(&["deadlock"], || test(false));
}
