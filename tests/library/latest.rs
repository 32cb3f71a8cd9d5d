//! Partitions that may differ when they are computed again.

use std::collections::BTreeSet;

use accumulus::protocol::{EndReason, Options, StageKind};
use accumulus::value::{Computation, Latest, Long, PartitionId, Tracked, Value};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::support::{Job, seeded};

/// A stage, a partition of dataset 0, and its sum.
type Commit = (u64, u32, i64);

fn after(commits: &[Commit]) -> Latest<Long> {
    let mut latest = Latest::default();
    for &(stage, index, sum) in commits {
        let computation = Computation::new(stage, 0);
        latest.add((PartitionId::new(0, index), computation, Long::new(sum, 1)));
    }
    latest
}

/// The total, and the partitions that are stale and that have changed.
fn outcome(commits: &[Commit]) -> (i64, Vec<u32>, Vec<u32>) {
    let latest = after(&[&[(1, 0, 1), (1, 1, 2), (1, 2, 4)], commits].concat());
    assert_eq!(latest.is_complete(0, 3), latest.stale(0).is_empty());
    (latest.total().sum(), latest.stale(0), latest.changed(0))
}

#[test]
fn a_partition_that_comes_back_the_same_changes_nothing() {
    assert_eq!(outcome(&[(1, 1, 2), (2, 0, 1)]), (7, vec![], vec![]));
}

#[test]
fn a_change_makes_the_others_stale_until_they_are_computed_again() {
    assert_eq!(outcome(&[(2, 1, 20)]), (25, vec![0, 2], vec![1]));
    assert_eq!(outcome(&[(2, 1, 20), (2, 0, 1)]), (25, vec![2], vec![1]));
    let whole = [(2, 1, 20), (2, 0, 1), (2, 2, 40)];
    assert_eq!(outcome(&whole), (61, vec![], vec![]));
}

#[test]
fn reading_part_of_the_changed_data_again_leaves_it_complete() {
    let commits = [(2, 0, 10), (2, 1, 20), (2, 2, 40), (3, 0, 10)];
    assert_eq!(outcome(&commits), (70, vec![], vec![]));
}

#[test]
fn a_partition_that_was_confirmed_before_the_change_is_stale() {
    let commits = [(2, 0, 1), (3, 1, 20), (3, 2, 40)];
    assert_eq!(outcome(&commits), (61, vec![0], vec![1, 2]));
}

#[test]
fn a_late_result_of_an_earlier_computation_is_not_taken() {
    assert_eq!(outcome(&[(0, 1, 20)]), (7, vec![], vec![]));
}

#[test]
fn two_values_from_one_computation_spoil_all_of_it() {
    assert_eq!(outcome(&[(1, 1, 20)]), (25, vec![0, 1, 2], vec![1]));
    let again = [(1, 1, 20), (2, 0, 1), (2, 1, 20), (2, 2, 4)];
    assert_eq!(outcome(&again), (25, vec![], vec![]));
}

#[test]
fn halves_from_two_computations_are_pieced_until_one_covers_both() {
    let halves = [(1, 0, 1), (2, 1, 2)];
    assert!(after(&halves).is_complete(0, 2) && after(&halves).is_pieced(0));
    assert!(!after(&[&halves[..], &[(2, 0, 1), (3, 1, 2)]].concat()).is_pieced(0));
    assert!(!after(&[]).is_pieced(0));
}

#[test]
fn a_value_that_comes_back_is_not_known_to_have_held_in_between() {
    assert!(after(&[(1, 0, 1), (2, 1, 20), (3, 0, 1)]).is_pieced(0));
    assert!(!after(&[(1, 0, 1), (1, 1, 20), (3, 0, 1)]).is_pieced(0));
}

#[test]
fn partitions_that_are_left_from_a_finer_split_make_a_total_incomplete() {
    let coarser = after(&[(1, 0, 5), (1, 1, 5), (2, 0, 10)]);
    assert_eq!(
        (coarser.is_complete(0, 1), coarser.stale(0)),
        (false, vec![1])
    );
    assert!(!after(&[(1, 0, 0), (1, 1, 5), (2, 0, 0)]).is_complete(0, 1));
}

#[test]
fn datasets_are_judged_apart() {
    let mut latest = after(&[(1, 0, 1), (1, 1, 2), (2, 0, 10)]);
    let other = PartitionId::new(1, 0);
    latest.add((other, Computation::new(1, 0), Long::new(4, 1)));
    assert!(!latest.is_complete(0, 2) && latest.is_complete(1, 1));
    assert_eq!(
        (latest.is_complete(1, 2), latest.missing(1, 2)),
        (false, vec![1])
    );
}

/// The stale partitions by their definition, from every commit.
fn stale_by_definition(commits: &[Commit]) -> BTreeSet<u32> {
    let of = |index| commits.iter().filter(move |commit| commit.1 == index);
    let last = |index| of(index).map(|commit| commit.0).max();
    // A partition is stale if some partition gave two values, the later one after that.
    let outdates = |stage, (left, right): (&Commit, &Commit)| {
        let same_stage = left.0 == right.0;
        let confirmed = of(right.1).any(|it| it.2 == right.2 && left.0 < it.0 && it.0 <= stage);
        left.2 != right.2
            && Some(right.0) == last(right.1)
            && if same_stage {
                stage <= right.0
            } else {
                !confirmed
            }
    };
    let pairs = || {
        commits
            .iter()
            .flat_map(|left| of(left.1).map(move |right| (left, right)))
    };
    (0..3)
        .filter(|&index| last(index).is_some_and(|stage| pairs().any(|it| outdates(stage, it))))
        .collect()
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_order_of_arrival_hides_a_stale_partition(
        mut commits in vec((0..5u64, 0..3u32, 0..2i64), 0..12),
        cut in 0..12usize,
    ) {
        let stale = stale_by_definition(&commits);
        let (left, right) = commits.split_at(cut.min(commits.len()));
        let mut any_order = after(left);
        any_order.merge(&after(right));
        prop_assert!(stale.is_subset(&any_order.stale(0).into_iter().collect()));
        prop_assert_eq!(any_order.stale(0).is_empty(), any_order.changed(0).is_empty());

        commits.sort_by_key(|commit| commit.0);
        prop_assert_eq!(after(&commits).stale(0), Vec::from_iter(stale));
    }

    #[test]
    fn a_whole_computation_decides_the_total_whenever_the_others_arrive(
        commits in vec((0..5u64, 0..3u32, 0..9i64), 0..9)
            .prop_map(|earlier| [earlier, vec![(5, 0, 1), (5, 1, 2), (5, 2, 4)]].concat())
            .prop_shuffle(),
    ) {
        let latest = after(&commits);
        prop_assert_eq!((latest.total().sum(), latest.is_complete(0, 3)), (7, true));
    }
}

#[test]
fn a_partition_that_is_being_computed_again_is_not_in_flight() {
    let job = Job::new(StageKind::ShuffleMap, 2);
    let sum = job.driver.register::<Latest<Long>>(Options::default());
    let compute = |attempt, index, records: [i64; 2]| {
        let task = job.start(index);
        let copy = task.register_buffered(&sum.zero_copy()).unwrap();
        let (id, computation) = (PartitionId::new(0, index), Computation::new(0, attempt));
        Tracked::new(records, |n| *n, |value| copy.add((id, computation, value))).for_each(drop);
        job.driver.heartbeat(&task.heartbeat().unwrap()).unwrap();
        task.finish(EndReason::Success).unwrap()
    };
    job.driver.end_task(&compute(0, 0, [1, 2])).unwrap();

    let rerun = [compute(1, 0, [1, 4]), compute(1, 1, [2, 8])];
    let live = sum.live();
    assert_eq!(
        (live.committed.total().sum(), live.in_flight.total().sum()),
        (3, 10)
    );
    for result in &rerun {
        job.driver.end_task(result).unwrap();
    }
    assert_eq!(sum.snapshot().total(), Long::new(15, 4));
    assert!(sum.snapshot().is_complete(0, 2));
}
