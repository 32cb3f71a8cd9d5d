//! How a failure reads. `SNAPSHOTS=overwrite` writes the golden files anew.

use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};

use accumulus::check::{Check, Program, Property, Report};
use accumulus::model::sync::Mutex;
use accumulus::model::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64};
use loom_tests::race;
use snapbox::{assert_data_eq, file};

fn trace(report: &Report) -> String {
    format!("{}\n", report.counterexample().unwrap())
}

#[derive(Default)]
struct Timer {
    seconds: AtomicU64,
    is_done: AtomicBool,
}

fn stale_timer() -> Report {
    let finish = |timer: &Timer| {
        timer.seconds.store(1.5_f64.to_bits(), Relaxed);
        timer.is_done.store(true, Relaxed);
    };
    let read = |timer: &Timer| {
        let is_done = timer.is_done.load(Acquire);
        is_done && timer.seconds.load(Relaxed) == 0
    };
    let program = Program::new(move || race(finish, read).1);
    program
        .invariant("a finished timer has its time", |is_stale| !is_stale)
        .run()
}

#[test]
fn a_stale_read_names_the_store_that_it_missed_and_the_cure() {
    assert_data_eq!(trace(&stale_timer()), file!["golden/stale_read.txt"]);
}

#[test]
fn a_program_can_get_at_the_steps() {
    let report = stale_timer();
    let counterexample = report.counterexample().unwrap();
    let stale: Vec<_> = counterexample
        .steps()
        .iter()
        .filter(|it| it.is_stale())
        .collect();
    assert_eq!(stale.len(), 1);
    assert_eq!(counterexample.threads()[stale[0].thread()], "main");
    assert!(stale[0].location().unwrap().contains("traces.rs:"));
    assert!(!report.findings()[0].elapsed().is_zero());
}

#[test]
fn a_lock_shows_what_it_holds() {
    let add = |total: &Mutex<u64>, n| {
        let old = *total.lock().unwrap();
        *total.lock().unwrap() = old + n;
    };
    let check = Check::shared(Mutex::default, [1, 2], add, |total| *total.lock().unwrap());
    let report = check.claims([Property::Exact]).run();
    assert_data_eq!(trace(&report), file!["golden/lock.txt"]);
}

#[test]
fn a_long_trace_is_folded_round_the_steps_that_matter() {
    #[derive(Default)]
    struct Registry {
        padding: [AtomicU64; 2],
        newest: AtomicPtr<u8>,
    }
    let busy = |counter: &AtomicU64| (1..=30).for_each(|n| counter.store(n, SeqCst));
    let register = move |registry: &Registry| {
        busy(&registry.padding[0]);
        registry
            .newest
            .store(std::ptr::from_ref(registry).cast_mut().cast(), Release);
    };
    let read = move |registry: &Registry| {
        let is_empty = registry.newest.load(Acquire).is_null();
        busy(&registry.padding[1]);
        is_empty
    };
    let program = Program::new(move || race(register, read).1);
    let report = program.invariant("nothing is registered", |it| *it).run();
    assert_data_eq!(trace(&report), file!["golden/folded.txt"]);
    let whole = format!("{:#}", report.counterexample().unwrap());
    assert!(whole.lines().count() > 62);
}
