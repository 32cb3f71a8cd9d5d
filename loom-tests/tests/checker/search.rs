//! The graph engine's workers, its bound, and what it refuses to run.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};

use accumulus::check::Property::Invariant;
use accumulus::check::{Check, Engine, Program, Scenario, Verdict};
use accumulus::model::sync::Mutex;
use accumulus::model::sync::atomic::{AtomicBool, AtomicU64, fence};
use accumulus::model::thread;
use loom_tests::{race, violation};

fn mean() -> Check<std::sync::Arc<[AtomicU64; 2]>> {
    let add = |[sum, count]: &[AtomicU64; 2], n| {
        sum.fetch_add(n, Relaxed);
        count.fetch_add(1, Relaxed);
    };
    let read = |[sum, count]: &[AtomicU64; 2]| (sum.load(Relaxed), count.load(Relaxed));
    Check::shared(Default::default, [1, 2, 4, 8], add, read)
        .scenarios([Scenario::Heartbeat])
        .reads(4)
}

#[test]
fn any_number_of_workers_gives_the_same_json() {
    for most in [u64::MAX, 1500] {
        let json = |workers| {
            let report = mean().workers(workers).max_executions(most).run();
            let executions = report.findings()[0].executions();
            (
                executions,
                serde_json::to_string(report.findings()).unwrap(),
            )
        };
        let alone = json(1);
        assert_eq!(alone.0 == 4900, most == u64::MAX);
        assert!([2, 7].iter().all(|&workers| json(workers) == alone));
    }
}

#[test]
fn a_bound_finds_a_stale_read_within_it() {
    let model = || {
        let (data, flag, lock) = (AtomicU64::new(0), AtomicU64::new(0), Mutex::new(()));
        thread::scope(|scope| {
            scope.spawn(|| {
                data.store(3, Relaxed);
                flag.store(4, Relaxed);
                drop(lock.lock());
            });
            let second = scope.spawn(|| {
                let seen = flag.load(Relaxed);
                data.store(7, Relaxed);
                flag.store(8, Relaxed);
                seen
            });
            let seen = (flag.load(Relaxed), data.load(Relaxed));
            (second.join().unwrap(), seen)
        })
    };
    let program = || {
        Program::new(model)
            .invariant("the flag publishes", |seen| *seen != (4, (8, 0)))
            .preemptions(1)
    };
    violation(Invariant, &program());
    assert_eq!(
        program().engine(Engine::Loom).run().verdict(),
        Verdict::Violated
    );
}

#[test]
fn a_bound_costs_less_than_the_full_search() {
    let add = |total: &AtomicU64| (0..5).map(|_| total.fetch_add(1, SeqCst)).last();
    let program = || Program::new(move || race(add, add));
    let executions = |program: Program<_>| program.outcomes().unwrap().executions;
    assert_eq!(executions(program()), 252);
    assert!(executions(program().preemptions(1)) < 60);
}

#[test]
fn user_code_never_runs_in_a_forbidden_execution() {
    let both_won = |fences: bool| {
        let seen = std::sync::Arc::new(std::sync::atomic::AtomicBool::new(false));
        let claim = move |me: usize| {
            move |flags: &[AtomicBool; 2]| {
                flags[me].store(true, Relaxed);
                fences.then(|| fence(SeqCst));
                !flags[1 - me].load(Relaxed)
            }
        };
        let log = std::sync::Arc::clone(&seen);
        Program::new(move || _ = log.fetch_or(race(claim(0), claim(1)) == (true, true), Relaxed))
            .assert();
        seen.load(Relaxed)
    };
    assert_eq!((both_won(false), both_won(true)), (true, false));
}

#[test]
fn one_call_has_loom_and_shuttle_confirm_a_users_type() {
    let add = |total: &Mutex<u64>, n| *total.lock().unwrap() += n;
    let check = Check::shared(Mutex::default, [1, 2, 4], add, |total| {
        *total.lock().unwrap()
    });
    let report = check.scenarios([Scenario::Heartbeat]).cross_check().run();
    report.assert();
    let mut searches: Vec<_> = report
        .findings()
        .iter()
        .map(|one| (one.engine(), one.adds()))
        .collect();
    searches.dedup();
    assert_eq!(
        searches,
        [
            (Engine::Graph, 3),
            (Engine::Graph, 2),
            (Engine::Loom, 2),
            (Engine::Shuttle, 2)
        ]
    );
}
