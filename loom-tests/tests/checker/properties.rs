//! What each property catches, and what it must let pass.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::{self, Debug};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::time::Duration;

use accumulus::check::Property::{Completes, Consistent, Exact, Monotonic, Publishes};
use accumulus::check::Scenario::{Heartbeat, JobEnd, TwoWriters};
use accumulus::check::Verdict::{Holds, Inconclusive, Violated};
use accumulus::check::{Check, Engine, Finding, Property, Report, Verdict};
use accumulus::model::sync::Mutex;
use accumulus::model::sync::atomic::AtomicU64;

type Pair = [AtomicU64; 2];

/// Judges one claim with one reader beside one writer.
fn judge<H>(claim: Property, check: Check<H>) -> Report {
    check.claims([claim]).scenarios([Heartbeat]).run()
}

#[track_caller]
fn assert_verdict(report: &Report, verdict: Verdict, reason: &str) {
    let explanation = report.counterexample().map(|one| one.explanation());
    let mut notes = report.findings().iter().filter_map(Finding::note);
    let has_reason = explanation.is_some_and(|text| text.contains(reason))
        || notes.any(|text| text.contains(reason));
    assert!(report.verdict() == verdict && has_reason, "{report}");
}

fn add_to_pair([sum, count]: &Pair, n: u64) {
    sum.fetch_add(n, SeqCst);
    count.fetch_add(1, SeqCst);
}

fn add_locked(total: &Mutex<u64>, n: u64) {
    *total.lock().unwrap() += n;
}

fn read_locked<T: Clone>(value: &Mutex<T>) -> T {
    value.lock().unwrap().clone()
}

mod monotonic {
    use super::*;

    const WENT_BACK: &str = "went back";

    /// A total that passes through `detour` on its way from 0 to 1,000, read through `show`.
    fn by_way_of<S>(detour: u64, show: fn(u64) -> S) -> Check<Arc<AtomicU64>>
    where
        S: PartialEq + Debug + Send + 'static,
    {
        let add = move |total: &AtomicU64, n| {
            total.store(detour, SeqCst);
            total.store(n, SeqCst);
        };
        Check::shared(AtomicU64::default, [1000], add, move |total| {
            show(total.load(SeqCst))
        })
    }

    #[track_caller]
    fn assert_only_overshoot_fails<S: PartialEq + Debug + Send + 'static>(show: fn(u64) -> S) {
        judge(Monotonic, by_way_of(999, show)).assert();
        assert_verdict(
            &judge(Monotonic, by_way_of(1001, show)),
            Violated,
            WENT_BACK,
        );
    }

    #[derive(PartialEq)]
    struct Bytes(u64);

    impl Debug for Bytes {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            write!(f, "{} bytes", self.0)
        }
    }

    #[derive(PartialEq)]
    struct Opaque(u64);

    impl Debug for Opaque {
        fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
            f.debug_struct("Opaque").finish_non_exhaustive()
        }
    }

    #[test]
    fn a_number_is_found_in_any_shape() {
        assert_only_overshoot_fails(Duration::from_millis);
        assert_only_overshoot_fails(Bytes);
        assert_only_overshoot_fails(|n| (n > 0).then_some(n));
        assert_only_overshoot_fails(|n| HashMap::from([("a, b: {", n), ("c", 0)]));
        // A minimum, and a mean that starts as NaN.
        assert_only_overshoot_fails(|n| u64::MAX - n);
        assert_only_overshoot_fails(|n| (n * n) as f64 / n as f64);
    }

    #[test]
    fn a_count_in_a_map_may_appear_and_rise_but_not_fall_or_vanish() {
        type Counts = Mutex<BTreeMap<u8, u64>>;
        let passing_through = |counts: &'static [Option<u64>]| {
            let add = move |map: &Counts, key| {
                for &count in counts {
                    *map.lock().unwrap() = count.map(|count| (key, count)).into_iter().collect();
                }
            };
            judge(
                Monotonic,
                Check::shared(Counts::default, [7], add, read_locked),
            )
        };
        passing_through(&[Some(0), Some(1)]).assert();
        assert_verdict(
            &passing_through(&[Some(2), Some(1)]),
            Violated,
            "{7: 2}, then {7: 1}",
        );
        assert_verdict(
            &passing_through(&[Some(1), None, Some(1)]),
            Violated,
            "{7: 1}, then {}",
        );
    }

    #[test]
    fn a_hash_map_is_judged_by_key_and_always_reads_the_same() {
        let read = |[sum, count]: &Pair| {
            HashMap::from([("sum", sum.load(SeqCst)), ("count", count.load(SeqCst))])
        };
        let run = || {
            let check = Check::shared(Pair::default, [5, 7], add_to_pair, read);
            judge(Monotonic, check.engine(Engine::Shuttle))
        };
        let first = run();
        first.assert();
        let torn = r#"{"count": 0, "sum": 5}, then {"count": 2, "sum": 12}"#;
        assert!(first.findings()[0].outcomes().contains(torn));
        (0..3).for_each(|_| assert_eq!(run(), first));
    }

    #[test]
    fn an_item_may_join_a_list_anywhere() {
        let add = |slots: &Pair, n: u64| slots[n as usize % 2].store(n, SeqCst);
        let read = |slots: &Pair| -> Vec<_> {
            let items = slots.iter().map(|slot| slot.load(SeqCst));
            items.filter(|&item| item > 0).collect()
        };
        judge(Monotonic, Check::shared(Pair::default, [2, 1], add, read)).assert();
    }

    #[test]
    fn one_read_cannot_judge_it() {
        let check = || by_way_of(1001, |n| n).reads(1).scenarios([Heartbeat]);
        assert_verdict(&judge(Monotonic, check()), Inconclusive, "at least 2 reads");
        assert!(check().claims([Monotonic]).audit().is_err());
        let unclaimed = check().run();
        assert!(
            unclaimed
                .findings()
                .iter()
                .all(|one| one.property() != Monotonic)
        );
    }

    #[test]
    fn without_a_known_order_it_is_inconclusive_until_the_user_gives_one() {
        let hidden = |detour| by_way_of(detour, Opaque);
        assert_verdict(
            &judge(Monotonic, hidden(1001)),
            Inconclusive,
            "monotonic_by",
        );
        let ordered = |detour| judge(Monotonic, hidden(detour).monotonic_by(|it: &Opaque| it.0));
        ordered(999).assert();
        assert_verdict(&ordered(1001), Violated, "`monotonic_by` fell");

        let text = by_way_of(1001, |n| format!("{n}/{n}"));
        assert_verdict(&judge(Monotonic, text), Inconclusive, "no known order");
    }

    #[test]
    fn a_given_order_covers_only_its_keys() {
        let check = || by_way_of(1001, |n| (n.min(1), n)).monotonic_by(|it: &(u64, u64)| it.0);
        judge(Monotonic, check()).assert();
        let both = check().monotonic_by(|it: &(u64, u64)| it.1);
        assert_verdict(
            &judge(Monotonic, both),
            Violated,
            "(1, 1001), then (1, 1000)",
        );
    }

    #[test]
    #[should_panic(expected = "takes a `&u32`, but the check's `read` returns a `u64`")]
    fn an_order_on_another_type_is_refused() {
        _ = by_way_of(1, |n| n).monotonic_by(|n: &u32| *n);
    }
}

mod drains {
    use super::*;

    fn swap(field: &AtomicU64) -> u64 {
        field.swap(0, SeqCst)
    }

    fn load_then_clear(field: &AtomicU64) -> u64 {
        (field.load(SeqCst), field.store(0, SeqCst)).0
    }

    fn exact<S: PartialEq + Debug + Send + 'static>(
        inputs: &[u64],
        add: fn(&Pair, u64),
        drain: impl Fn(&Pair) -> S + Send + Sync + 'static,
    ) -> Report {
        judge(
            Exact,
            Check::shared(Pair::default, inputs.to_vec(), add, drain).reads(1),
        )
    }

    #[test]
    fn a_torn_drain_is_exact_if_it_loses_nothing() {
        let check = |take: fn(&AtomicU64) -> u64| {
            exact(&[5], add_to_pair, move |[sum, count]| {
                (swap(sum), take(count))
            })
        };
        check(swap).assert();
        assert_eq!(check(load_then_clear).violated(), [Exact].into());
    }

    #[test]
    fn a_loss_that_shows_only_in_a_torn_drain_is_found() {
        let drain = |[sum, count]: &Pair| match (swap(sum), swap(count)) {
            (0, _) => (0, 0),
            both => both,
        };
        assert_verdict(
            &exact(&[5], add_to_pair, drain),
            Violated,
            "Together they lose an add",
        );
    }

    #[test]
    fn shards_may_be_drained_out_of_order() {
        let add = |shards: &Pair, n: u64| _ = shards[usize::from(n > 1)].fetch_add(n, SeqCst);
        let check = |take: fn(&AtomicU64) -> u64| {
            exact(&[1, 2], add, move |shards| {
                Duration::from_millis(600 * shards.iter().map(take).sum::<u64>())
            })
        };
        check(swap).assert();
        assert_eq!(check(load_then_clear).violated(), [Exact].into());
    }

    #[test]
    fn a_drained_maximum_is_exact_beside_a_count() {
        let add = |[max, count]: &Pair, n| {
            max.fetch_max(n, SeqCst);
            count.fetch_add(1, SeqCst);
        };
        let check = |take: fn(&AtomicU64) -> u64| {
            exact(&[5, 3], add, move |[max, count]| (take(max), swap(count)))
        };
        check(swap).assert();
        assert_eq!(check(load_then_clear).violated(), [Exact].into());
    }

    #[test]
    fn a_value_computed_from_a_torn_drain_cannot_be_judged() {
        let text = |[sum, count]: &Pair| format!("{}/{}", swap(sum), swap(count));
        assert_verdict(
            &exact(&[5], add_to_pair, text),
            Inconclusive,
            "does not add up",
        );
    }
}

mod merges {
    use super::*;

    type MeanAndCount = (f64, u64);
    type Mean = Mutex<MeanAndCount>;

    fn mean(merge: fn(MeanAndCount, MeanAndCount) -> MeanAndCount) -> Report {
        let add = |state: &Mean, n: f64| {
            let (mean, count) = &mut *state.lock().unwrap();
            *count += 1;
            *mean += (n - *mean) / *count as f64;
        };
        Check::shared(Mean::default, [0.1, 0.7, 0.3], add, read_locked)
            .merge(move |into, from| {
                let mut into = into.lock().unwrap();
                *into = merge(*into, read_locked(from));
            })
            .scenarios([JobEnd])
            .run()
    }

    fn weighted((a, m): (f64, u64), (b, n): (f64, u64)) -> (f64, u64) {
        ((a * m as f64 + b * n as f64) / (m + n) as f64, m + n)
    }

    #[test]
    fn a_merge_may_round_differently() {
        mean(weighted).assert();
    }

    #[test]
    fn a_merge_that_overwrites_is_not_exact() {
        let check = Check::shared(Mutex::default, [1, 2], add_locked, read_locked)
            .merge(|into, from| *into.lock().unwrap() = read_locked(from));
        let report = check.scenarios([JobEnd]).run();
        assert_eq!(report.violated(), [Exact].into());
        assert_verdict(
            &report,
            Violated,
            "Adding 1, 2 gives 3, and merging a result per input gives 2.",
        );
    }

    #[test]
    fn a_merge_that_takes_a_result_for_one_add_is_not_exact() {
        let report = mean(|into, (from, _)| weighted(into, (from, 1)));
        assert_verdict(&report, Violated, "a result that holds 0.1, 0.7");
    }

    #[test]
    fn a_wrong_weight_shows_only_when_both_sides_hold_adds() {
        let report = mean(|into, from| (weighted(into, (from.0, 1)).0, into.1 + from.1));
        let steps = "adding 0.1, then merging a result that holds 0.7, 0.3";
        assert_verdict(&report, Violated, steps);
    }

    #[test]
    fn a_gauge_may_merge_by_overwriting() {
        let set = |gauge: &Mutex<u64>, n| *gauge.lock().unwrap() = n;
        Check::shared(Mutex::default, [9, 2], set, read_locked)
            .merge(move |into, from| set(into, read_locked(from)))
            .scenarios([JobEnd])
            .assert();
    }
}

mod refusals {
    use super::*;

    #[test]
    fn a_read_may_decline_if_it_has_no_effect() {
        let check = |drops_the_count: bool| {
            let add = |(total, _): &(Mutex<u64>, AtomicU64), n| add_locked(total, n);
            let drain = move |(total, debt): &(Mutex<u64>, AtomicU64)| {
                let Ok(mut total) = total.try_lock() else {
                    debt.fetch_add(u64::from(drops_the_count), SeqCst);
                    return None;
                };
                Some(std::mem::take(&mut *total).saturating_sub(debt.swap(0, SeqCst)))
            };
            Check::shared(Default::default, [2], add, drain).scenarios([Heartbeat])
        };
        let declining = |check: Check<_>| check.declines_when(Option::<u64>::is_none).run();
        assert!(check(false).run().violated().contains(&Consistent));
        declining(check(false)).assert();
        assert!(declining(check(true)).violated().contains(&Exact));
    }

    #[test]
    fn a_read_may_decline_until_there_is_an_add_but_not_for_ever() {
        let check = |declines: fn(&u64) -> bool| {
            let check = Check::shared(Mutex::default, [1], add_locked, read_locked);
            check.declines_when(declines).scenarios([Heartbeat]).run()
        };
        check(|&total| total == 0).assert();
        assert_eq!(check(|_| true).verdict(), Inconclusive);
    }

    fn quota(add: fn(&AtomicU64, u64)) -> Check<Arc<AtomicU64>> {
        Check::shared(AtomicU64::default, [2, 3], add, |used| used.load(SeqCst))
            .scenarios([Heartbeat, TwoWriters])
    }

    fn reserve(used: &AtomicU64, n: u64) {
        let fits = |used| Some(used + n).filter(|&total| total <= 4);
        used.fetch_update(SeqCst, SeqCst, fits).expect("over quota");
    }

    #[test]
    fn only_the_expected_panic_is_a_refusal() {
        quota(reserve).expect_panic("over quota").assert();
        for unexpected in [quota(reserve), quota(reserve).expect_panic("overflow")] {
            assert_eq!(unexpected.run().violated(), [Completes].into());
        }
    }

    #[test]
    fn an_add_that_should_have_been_refused_is_not_exact() {
        let check_then_add = |used: &AtomicU64, n| {
            assert!(used.load(SeqCst) + n <= 4, "over quota");
            used.fetch_add(n, SeqCst);
        };
        let report = quota(check_then_add).expect_panic("over quota").run();
        assert_verdict(&report, Violated, "one thread would refuse");
    }

    #[test]
    fn an_add_that_is_refused_for_overlapping_must_have_no_effect() {
        let check = |counts_first: bool| {
            let add = move |[busy, total]: &Pair, n| {
                total.fetch_add(if counts_first { n } else { 0 }, SeqCst);
                assert!(busy.swap(1, SeqCst) == 0, "in use");
                total.fetch_add(if counts_first { 0 } else { n }, SeqCst);
                busy.store(0, SeqCst);
            };
            let check = Check::shared(Pair::default, [1, 2], add, |pair| pair[1].load(SeqCst));
            check.expect_panic("in use").scenarios([TwoWriters]).run()
        };
        check(false).assert();
        assert_eq!(check(true).violated(), [Exact].into());
    }

    #[test]
    fn a_read_may_panic_and_a_check_of_refusals_alone_is_inconclusive() {
        let mean = |total: &Mutex<u64>| 6 / read_locked(total);
        let check = Check::shared(Mutex::default, [1, 2], add_locked, mean);
        check
            .expect_panic("divide by zero")
            .scenarios([Heartbeat])
            .assert();

        let never = quota(|used, _| reserve(used, 9)).expect_panic("over quota");
        assert_verdict(&never.run(), Inconclusive, "every update was refused");
    }
}

#[test]
fn a_failure_on_a_default_claim_gives_the_line_to_write() {
    let counter = || {
        let add = |[total]: &[AtomicU64; 1], n| _ = total.fetch_add(n, Relaxed);
        Check::shared(Default::default, [1, 2], add, |[total]| total.load(Relaxed))
            .scenarios([Heartbeat])
    };
    let panic = catch_unwind(AssertUnwindSafe(|| counter().assert())).unwrap_err();
    let message = panic.downcast_ref::<String>().unwrap();
    for part in [
        "heartbeat, [AtomicU64; 1], 1 add",
        "does not promise `publishes`",
        ".claims([Property::Exact, Property::Consistent, Property::Monotonic])",
    ] {
        assert!(message.contains(part), "{part} is not in {message}");
    }
    let advised = counter().claims([Exact, Consistent, Monotonic]);
    assert_eq!(advised.run().verdict(), Holds);

    let claimed = counter().claims([Publishes]).run();
    assert_eq!(claimed.violated(), BTreeSet::from([Publishes]));
    assert!(!claimed.to_string().contains(".claims("));
}
