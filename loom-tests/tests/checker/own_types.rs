//! Accumulators that are not sums, each beside its broken twin.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

use accumulus::check::Property::{Consistent, Exact, Monotonic, Publishes};
use accumulus::check::Scenario::{DriverRead, Heartbeat, JobEnd, Listener, TwoWriters};
use accumulus::check::{Check, ReplayError};
use accumulus::model::sync::atomic::AtomicU64;
use accumulus::model::sync::{Arc, Mutex, RwLock};

#[derive(Default)]
struct Histogram {
    buckets: [AtomicU64; 2],
    count: AtomicU64,
}

impl Histogram {
    fn record(&self, millis: u64) {
        self.buckets[usize::from(millis > 10)].fetch_add(1, Relaxed);
        self.count.fetch_add(1, Release);
    }

    fn snapshot(&self) -> (u64, Vec<u64>) {
        let count = self.count.load(Acquire);
        (
            count,
            self.buckets
                .iter()
                .map(|bucket| bucket.load(Relaxed))
                .collect(),
        )
    }
}

fn histogram() -> Check<std::sync::Arc<Histogram>> {
    Check::shared(
        Histogram::default,
        [1, 20],
        Histogram::record,
        Histogram::snapshot,
    )
}

#[test]
fn a_histogram_of_atomics_tears_and_one_under_a_lock_does_not() {
    assert_eq!(histogram().run().violated(), [Consistent, Publishes].into());
    let record = |buckets: &RwLock<[u64; 2]>, bucket: usize| buckets.write().unwrap()[bucket] += 1;
    Check::shared(RwLock::default, [0, 1], record, |buckets| {
        *buckets.read().unwrap()
    })
    .assert();
}

#[test]
fn a_maximum_needs_a_read_modify_write() {
    let check = |raise: fn(&AtomicU64, u64)| {
        Check::shared(AtomicU64::default, [3, 5], raise, |max| max.load(Acquire))
    };
    check(|max, n| _ = max.fetch_max(n, AcqRel)).assert();
    let racy = check(|max, n| max.store(max.load(Acquire).max(n), Release));
    assert_eq!(racy.run().violated(), [Exact, Monotonic].into());
}

#[test]
fn a_gauge_may_fall_and_end_on_either_writer() {
    Check::shared(
        AtomicU64::default,
        [9, 2, 9],
        |gauge, n| gauge.store(n, Release),
        |gauge| gauge.load(Acquire),
    )
    .assert();
}

#[test]
fn a_read_and_reset_counter_must_do_both_at_once() {
    let check = |take: fn(&AtomicU64) -> u64| {
        Check::shared(
            AtomicU64::default,
            [1, 2],
            |total, n| _ = total.fetch_add(n, AcqRel),
            take,
        )
    };
    check(|total| total.swap(0, AcqRel)).assert();
    let in_two_steps = check(|total| (total.load(Acquire), total.store(0, Release)).0);
    let report = in_two_steps.claims([Exact]).run();
    assert_eq!(
        report.counterexample().unwrap().explanation(),
        "The final value is 0, where one thread would get 1."
    );
}

#[test]
fn a_reader_that_alternates_between_copies_goes_back() {
    let create = || {
        let copies = Arc::<[Mutex<u64>; 2]>::default();
        (Arc::clone(&copies), (copies, 0))
    };
    let add = |copies: &mut Arc<[Mutex<u64>; 2]>, n| {
        copies.iter().for_each(|copy| *copy.lock().unwrap() += n)
    };
    let check = |step: usize| {
        Check::split(create, [1], add, move |(copies, next)| {
            *next += step;
            *copies[(*next + 1) % 2].lock().unwrap()
        })
    };
    check(0).assert();
    assert_eq!(check(1).run().violated(), [Monotonic].into());
}

#[test]
fn only_the_drivers_scenarios_go_through_merge() {
    let check = || {
        Check::shared(
            Mutex::<u64>::default,
            [1, 2],
            |total, n: u64| *total.lock().unwrap() += n,
            |total| *total.lock().unwrap(),
        )
        .merge(|into, from| {
            let (old, more) = (
                std::mem::take(&mut *into.lock().unwrap()),
                *from.lock().unwrap(),
            );
            *into.lock().unwrap() = old + more;
        })
    };
    check()
        .scenarios([Heartbeat, TwoWriters, Listener, JobEnd])
        .assert();
    assert!(
        check()
            .scenarios([DriverRead])
            .run()
            .violated()
            .contains(&Monotonic)
    );
}

#[test]
fn a_nan_is_the_same_snapshot_as_a_nan() {
    let add = |mean: &Mutex<(f64, f64)>, n: f64| {
        let mut mean = mean.lock().unwrap();
        *mean = (mean.0 + n, mean.1 + 1.0);
    };
    Check::shared(Mutex::default, [1.0, 2.0], add, |mean| {
        mean.lock().map(|mean| mean.0 / mean.1).unwrap()
    })
    .assert();
}

#[test]
fn a_failing_test_shows_field_names_and_how_to_replay() {
    let panic = catch_unwind(AssertUnwindSafe(|| histogram().assert())).unwrap_err();
    let message = panic.downcast_ref::<String>().unwrap();
    for part in [
        "Histogram, 1 add x 1 read",
        "fetch_add Histogram.count = 0 -> 1 (Release)",
        "own_types.rs:",
        "never had",
    ] {
        assert!(message.contains(part), "{part} is not in {message}");
    }
    let path = message
        .split(".replay(\"")
        .nth(1)
        .unwrap()
        .split('"')
        .next()
        .unwrap();
    assert!(message.contains(&histogram().replay(path).unwrap().to_string()));
}

#[test]
fn a_saved_schedule_says_when_the_code_has_changed() {
    use loom_tests::seqlock::{Flaw, check};

    let file = tempfile::NamedTempFile::new().unwrap();
    let report = check(Flaw::RelaxedPublish).claims([Consistent]).run();
    report.counterexample().unwrap().save(&file).unwrap();
    assert_eq!(
        check(Flaw::RelaxedPublish).replay(&file).ok().as_ref(),
        report.counterexample()
    );

    let error = |flaw| check(flaw).replay(&file).unwrap_err().to_string();
    assert!(error(Flaw::None).contains("the memory model forbids"));
    assert!(error(Flaw::NoOddMark).starts_with("the schedule no longer fits the code: step "));

    let torn = histogram().run();
    torn.counterexample().unwrap().save(&file).unwrap();
    let count_only = Check::shared(Histogram::default, [1, 20], Histogram::record, |all| {
        all.snapshot().0
    });
    assert!(matches!(
        count_only.replay(&file),
        Err(ReplayError::NoLongerFails(Consistent))
    ));
}

#[test]
fn an_add_that_a_weak_exchange_drops_is_not_the_reference() {
    let add = |total: &AtomicU64, n| {
        let old = total.load(Acquire);
        _ = total.compare_exchange_weak(old, old + n, AcqRel, Acquire);
    };
    let check = Check::shared(AtomicU64::default, [1, 2], add, |total| total.load(Acquire));
    assert_eq!(
        check.scenarios([TwoWriters]).run().violated(),
        [Exact].into()
    );
}

#[test]
fn a_total_that_overshoots_and_falls_is_not_monotonic() {
    let add = |total: &AtomicU64, n| {
        total.fetch_add(2 * n, AcqRel);
        total.fetch_sub(n, AcqRel);
    };
    let check = Check::shared(AtomicU64::default, [1], add, |total| total.load(Acquire));
    assert_eq!(
        check.claims([Exact, Monotonic]).run().violated(),
        [Monotonic].into()
    );
}

#[test]
fn sampling_reports_an_unpublished_add_when_it_sees_one() {
    let report = histogram()
        .claims([Publishes])
        .scenarios([Heartbeat])
        .sample(200, 0)
        .run();
    assert_eq!(report.violated(), [Publishes].into());
}
