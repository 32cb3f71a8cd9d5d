//! What each shipped variant promises, one claim a test, at 2 adds and 2 reads.

use std::collections::BTreeSet;

use accumulus::check::Property::{Consistent, Exact, Publishes, RaceFree};
use accumulus::check::Scenario::{DriverRead, Heartbeat, JobEnd, Listener, TwoWriters};
use accumulus::check::{Check, Coverage, Engine, Property, Report, Scenario};
use accumulus::model::Model;
use accumulus::value::{Double, Long};
use accumulus::variant::{Atomic, Mutex, Plain, Reader, SingleWriter, Volatile};

macro_rules! check {
    ($variant:ident) => {
        Check::shared(
            $variant::<Long, Model>::default,
            [1, 2],
            $variant::add,
            $variant::snapshot,
        )
        .merge(|into, from| into.merge(&from.snapshot()))
    };
}

fn single_writer() -> Check<(SingleWriter<Long, Model>, Reader<Long, Model>)> {
    let create = || {
        let writer = SingleWriter::default();
        let reader = writer.reader();
        (writer, reader)
    };
    // 0 stands for a reset.
    let add = |writer: &mut SingleWriter<_, _>, n| {
        if n == 0 {
            writer.reset()
        } else {
            writer.add(n)
        }
    };
    Check::split(create, [1, 2, 0], add, |reader| reader.snapshot())
        .merge(|into, from| into.merge(&from.snapshot()))
        .adds(2)
}

/// What is violated in each of `scenarios`, which must be the same, by an exhaustive search.
#[track_caller]
fn violated<H>(check: Check<H>, scenarios: &[Scenario]) -> BTreeSet<Property> {
    let report = check.scenarios(scenarios.to_vec()).run();
    assert!(
        report
            .findings()
            .iter()
            .all(|one| one.coverage() == Coverage::Exhaustive),
        "{report}"
    );
    let violations = report
        .findings()
        .iter()
        .filter_map(|one| one.counterexample());
    assert_eq!(
        violations.count(),
        report.violated().len() * scenarios.len(),
        "{report}"
    );
    report.violated()
}

#[test]
fn plain_races_and_tears_beside_a_reader() {
    assert_eq!(
        violated(check!(Plain), &[Heartbeat, DriverRead]),
        [RaceFree, Consistent].into()
    );
}

#[test]
fn atomic_tears_and_publishes_nothing() {
    assert_eq!(
        violated(check!(Atomic), &[Heartbeat, DriverRead]),
        [Consistent, Publishes].into()
    );
}

#[test]
fn volatile_tears() {
    assert_eq!(
        violated(check!(Volatile), &[Heartbeat, DriverRead]),
        [Consistent].into()
    );
}

#[test]
fn mutex_keeps_every_promise() {
    assert_eq!(
        violated(
            check!(Mutex),
            &[Heartbeat, DriverRead, Listener, JobEnd, TwoWriters]
        ),
        [].into()
    );
}

#[test]
fn single_writer_keeps_every_promise() {
    assert_eq!(
        violated(single_writer(), &[Heartbeat, DriverRead, Listener, JobEnd]),
        [].into()
    );
}

#[test]
fn single_writer_resets_whole() {
    assert_eq!(
        violated(single_writer().adds(3).reads(1), &[Heartbeat]),
        [].into()
    );
}

#[test]
fn single_writer_needs_every_ordering() {
    let audit = single_writer()
        .scenarios([Heartbeat])
        .reads(1)
        .audit()
        .unwrap();
    let breaks: Vec<_> = audit
        .orderings()
        .iter()
        .map(|site| (site.is_needed(), site.breaks()))
        .collect();
    assert_eq!(breaks, [(true, Some(Consistent)); 4]);
}

/// A reader that waited for a writer would spin, and the search would not be exhaustive. With
/// one add the ring cannot be lapped before the add is whole, so no attempt fails in mid-add.
#[test]
fn a_writer_suspended_in_mid_add_blocks_no_reader() {
    let outcomes = accumulus::check::Program::new(|| {
        let mut writer = SingleWriter::<Long, Model>::default();
        let reader = writer.reader();
        accumulus::model::thread::spawn(move || writer.add(5));
        reader.try_snapshot().ok_or_else(|| reader.try_snapshot())
    });
    let (zero, five) = (Long::default(), Long::new(5, 1));
    // A failed attempt has seen the add finish, and so the next one succeeds.
    assert_eq!(
        outcomes.outcomes().unwrap().set,
        [Ok(zero), Ok(five), Err(Some(five))].into()
    );
}

#[test]
fn an_event_or_a_wake_up_makes_even_plain_safe() {
    assert_eq!(violated(check!(Plain), &[Listener, JobEnd]), [].into());
    assert_eq!(violated(check!(Atomic), &[Listener, JobEnd]), [].into());
    assert_eq!(violated(check!(Volatile), &[Listener, JobEnd]), [].into());
}

#[test]
fn two_writers_lose_an_add_without_a_read_modify_write() {
    assert_eq!(
        violated(check!(Plain), &[TwoWriters]),
        [RaceFree, Exact].into()
    );
    assert_eq!(violated(check!(Volatile), &[TwoWriters]), [Exact].into());
    assert_eq!(violated(check!(Atomic), &[TwoWriters]), [].into());
    let double = Check::shared(
        Atomic::<Double, Model>::default,
        [0.5, 2.0],
        Atomic::add,
        Atomic::snapshot,
    );
    assert_eq!(violated(double, &[TwoWriters]), [].into());
}

#[test]
fn the_reader_sees_as_many_sequences_as_the_axioms_give() {
    fn counts<H>(check: Check<H>, size: usize) -> Vec<usize> {
        let check = check
            .scenarios([Heartbeat])
            .claims([Consistent])
            .adds(size)
            .reads(size);
        let count = |report: Report| report.findings()[0].outcomes().len();
        let on_the_graph = count(check.run());
        let check = check.engine(Engine::Loom);
        assert_eq!(count(check.run()), on_the_graph);
        vec![on_the_graph, count(check.engine(Engine::Shuttle).run())]
    }
    // With stale reads, and then with interleavings alone.
    assert_eq!(
        [counts(check!(Atomic), 1), counts(check!(Atomic), 2)],
        [[4, 4], [36, 26]]
    );
    assert_eq!(
        [counts(check!(Volatile), 1), counts(check!(Volatile), 2)],
        [[4, 4], [26, 26]]
    );
    assert_eq!(
        [counts(check!(Mutex), 1), counts(check!(Mutex), 2)],
        [[2, 2], [6, 6]]
    );
}
