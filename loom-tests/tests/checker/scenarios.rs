//! Bugs that need a third thread or a second kind of update, and correct types that must pass there.

use std::collections::BTreeMap;
use std::fmt::Debug;
use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};
use std::time::Duration;

use accumulus::check::Property::{Consistent, Exact, Monotonic, Publishes};
use accumulus::check::Scenario::{Contended, Heartbeat, JobEnd, TwoReaders};
use accumulus::check::{Check, Engine};
use accumulus::model::hint::spin_loop;
use accumulus::model::sync::Mutex;
use accumulus::model::sync::atomic::AtomicU64;
use loom_tests::failing;

/// Adds what the source has grown by to a total, and returns the total.
fn scrape([source, last, total]: &[AtomicU64; 3]) -> u64 {
    let now = source.load(SeqCst);
    let growth = now.wrapping_sub(last.load(SeqCst));
    last.store(now, SeqCst);
    total.fetch_add(growth, SeqCst).wrapping_add(growth)
}

#[test]
fn two_scrapes_at_once_count_the_same_growth_twice() {
    let add = |counter: &[AtomicU64; 3], n| _ = counter[0].fetch_add(n, SeqCst);
    let check = Check::shared(Default::default, [1], add, scrape).reads(1);
    let report = check.engine(Engine::Shuttle).preemptions(2).run();
    assert_eq!(failing(&report), ["two-readers"]);
    assert_eq!(report.violated(), [Exact, Consistent].into());
    let advice = ".scenarios([Scenario::Heartbeat, Scenario::Listener, Scenario::JobEnd, \
                  Scenario::TwoWriters, Scenario::Contended, Scenario::Pairs])";
    assert!(report.to_string().contains(advice), "{report}");
    assert!(
        !report.to_string().contains("Property::RaceFree"),
        "{report}"
    );
}

#[test]
fn scrapes_that_take_turns_are_right() {
    type Scraped = ([AtomicU64; 3], Mutex<()>);
    let add = |(counter, _): &Scraped, n| _ = counter[0].fetch_add(n, SeqCst);
    let read = |(counter, turn): &Scraped| turn.lock().map(|_turn| scrape(counter)).unwrap();
    let check = Check::shared(Scraped::default, [1], add, read);
    check.scenarios([TwoReaders]).reads(1).assert();
}

#[test]
fn two_readers_must_not_drain_the_same_add() {
    let check = |drain: fn(&AtomicU64) -> u64| {
        let add = |total: &AtomicU64, n| _ = total.fetch_add(n, AcqRel);
        let check = Check::shared(AtomicU64::default, [1], add, drain).reads(1);
        check.scenarios([Heartbeat, TwoReaders]).run()
    };
    check(|total| total.swap(0, AcqRel)).assert();
    let subtracting = check(|total| {
        let seen = total.load(Acquire);
        total.fetch_sub(seen, AcqRel);
        seen
    });
    assert_eq!(failing(&subtracting), ["two-readers"]);
    assert_eq!(subtracting.violated(), [Exact, Consistent].into());
}

#[test]
fn a_slow_reader_must_not_put_an_old_value_in_a_cache() {
    let check = |refresh: fn(&AtomicU64, u64)| {
        let add = |[total, _]: &[AtomicU64; 2], n| _ = total.fetch_add(n, SeqCst);
        let read = move |[total, cache]: &[AtomicU64; 2]| {
            refresh(cache, total.load(SeqCst));
            cache.load(SeqCst)
        };
        let check = Check::shared(Default::default, [1], add, read).engine(Engine::Shuttle);
        check.scenarios([Heartbeat, TwoReaders]).run()
    };
    check(|cache, n| _ = cache.fetch_max(n, SeqCst)).assert();
    let report = check(|cache, n| cache.store(n, SeqCst));
    assert_eq!(
        (failing(&report), report.violated()),
        (vec!["two-readers"], [Monotonic].into())
    );
}

#[test]
fn a_seqlock_whose_writers_do_not_exclude_each_other_tears() {
    type Seqlock = ([AtomicU64; 3], Mutex<()>);
    let check = |excludes: bool| {
        let add = move |([version, sum, count], turn): &Seqlock, n| {
            let _turn = excludes.then(|| turn.lock().unwrap());
            version.fetch_add(1, SeqCst);
            sum.fetch_add(n, SeqCst);
            count.fetch_add(1, SeqCst);
            version.fetch_add(1, SeqCst);
        };
        let read = |([version, sum, count], _): &Seqlock| loop {
            let before = version.load(SeqCst);
            let value = (sum.load(SeqCst), count.load(SeqCst));
            if before % 2 == 0 && version.load(SeqCst) == before {
                return value;
            }
            spin_loop();
        };
        let check = Check::shared(Seqlock::default, [1], add, read).reads(1);
        check.engine(Engine::Shuttle).preemptions(2).run()
    };
    check(true).assert();
    let report = check(false);
    assert_eq!(
        (failing(&report), report.violated()),
        (vec!["contended"], [Consistent].into())
    );
}

#[test]
fn a_reader_must_come_after_each_writer_whose_add_it_shows() {
    let check = |inputs: [u64; 2], second: Ordering| {
        let add = move |shards: &[AtomicU64; 2], (shard, n): (usize, u64)| {
            shards[shard].store(n, [Release, second][shard]);
        };
        let read = |[a, b]: &[AtomicU64; 2]| a.load(Acquire) + b.load(Acquire);
        let check = Check::shared(Default::default, inputs.into_iter().enumerate(), add, read);
        check.scenarios([Contended]).reads(1).run()
    };
    check([1, 2], Release).assert();
    // Either writer explains a total of 1.
    check([1, 1], Release).assert();
    let report = check([1, 2], Relaxed);
    assert_eq!(report.violated(), [Publishes].into());
    assert!(
        report
            .counterexample()
            .unwrap()
            .explanation()
            .ends_with("before adding (1, 2).")
    );
}

/// A value under a lock is right, whatever it is.
#[track_caller]
fn assert_passes<T: Default + Send + 'static, S: PartialEq + Debug + Send + 'static>(
    add: fn(&mut T, u64),
    read: fn(&mut T) -> S,
) {
    let add = move |value: &Mutex<T>, n| add(&mut value.lock().unwrap(), n);
    let read = move |value: &Mutex<T>| read(&mut value.lock().unwrap());
    let check = Check::shared(Mutex::default, [1500, 3], add, read);
    check.scenarios([TwoReaders, Contended]).run().assert();
}

#[test]
fn no_kind_of_value_raises_a_false_alarm() {
    assert_passes(|gauge: &mut u64, n| *gauge = n, |gauge| *gauge);
    assert_passes(
        |max: &mut Option<u64>, n| *max = Some(n).max(*max),
        Option::take,
    );
    assert_passes(|list: &mut Vec<u64>, n| list.push(n), std::mem::take);
    assert_passes(
        |map: &mut BTreeMap<_, _>, n| _ = map.insert(n, map.len()),
        |map| map.clone(),
    );
    assert_passes(
        |time: &mut Duration, n| *time += Duration::from_millis(n),
        |time| *time,
    );
    assert_passes(
        |(sum, count): &mut (f64, f64), n| (*sum, *count) = (*sum + n as f64, *count + 1.0),
        |(sum, count)| *sum / *count,
    );
}

#[test]
fn a_last_value_beside_a_count_is_exact_and_monotonic_though_it_tears() {
    let add = |[last, count]: &[AtomicU64; 2], n| {
        last.store(n, SeqCst);
        count.fetch_add(1, SeqCst);
    };
    let read = |[last, count]: &[AtomicU64; 2]| (last.load(SeqCst), count.load(SeqCst));
    let check = Check::shared(Default::default, [9, 2], add, read).engine(Engine::Shuttle);
    let report = check
        .scenarios([Contended])
        .claims([Exact, Monotonic, Consistent])
        .run();
    assert_eq!(report.violated(), [Consistent].into());
    assert!(
        report.findings().iter().all(|one| one.note().is_none()),
        "{report}"
    );
}

#[test]
fn three_threads_run_at_a_small_size_unless_they_are_named() {
    let check = || {
        let add = |total: &Mutex<u64>, n: u64| *total.lock().unwrap() += n;
        Check::shared(Mutex::default, [1, 2, 4], add, |total| {
            *total.lock().unwrap()
        })
        .engine(Engine::Shuttle)
        .sample(50, 0)
    };
    assert!(
        check()
            .run()
            .to_string()
            .contains("two-readers, 2 adds x 2 reads")
    );
    let named = check().scenarios([TwoReaders]).run();
    assert!(named.to_string().contains("two-readers, 3 adds x 2 reads"));
}

#[test]
fn a_second_kind_of_update_needs_no_enum() {
    let check = |halve: fn(&AtomicU64)| {
        let add = |total: &AtomicU64, n| _ = total.fetch_add(n, SeqCst);
        Check::shared(AtomicU64::default, [8], add, |total| total.load(SeqCst))
            .merge(move |into, from| add(into, from.load(SeqCst)))
            .update("decay", halve)
            .scenarios([Heartbeat, JobEnd, Contended])
            .reads(1)
            .run()
    };
    check(|total| _ = total.fetch_update(SeqCst, SeqCst, |n| Some(n / 2))).assert();
    let racy = check(|total| total.store(total.load(SeqCst) / 2, SeqCst));
    assert_eq!(failing(&racy), ["contended"]);
    assert!(racy.violated().contains(&Exact));
    assert!(racy.counterexample().unwrap().to_string().contains("decay"));
}
