use std::fmt::Debug;

use accumulus::value::{Collection, Double, Fixed, Long, PartitionId, PerPartition, Value};
use proptest::collection::vec;
use proptest::prelude::*;

use crate::support::seeded;

fn of<V: Value>(inputs: impl IntoIterator<Item = V::Input>) -> V {
    let mut value = V::default();
    inputs.into_iter().for_each(|input| value.add(input));
    value
}

fn merged<V: Value>(mut left: V, right: &V) -> V {
    left.try_merge(right).unwrap();
    left
}

fn obeys_the_laws<V: Value<Input: Clone> + PartialEq + Debug>(tasks: &[Vec<V::Input>; 3]) {
    let [a, b, c] = tasks.clone().map(of::<V>);
    assert_eq!(a.is_zero(), tasks[0].is_empty());
    assert_eq!(merged(V::default(), &a), a, "zero is neutral");
    assert_eq!(merged(a.clone(), &V::default()), a, "zero is neutral");
    let mut whole = merged(merged(a.clone(), &b), &c);
    assert_eq!(whole, merged(a, &merged(b, &c)), "merge is associative");
    assert_eq!(whole, of(tasks.concat()), "any split gives the same total");
    whole.reset();
    assert_eq!(whole, V::default());
}

fn tasks<S: Strategy + Clone>(input: S) -> impl Strategy<Value = [Vec<S::Value>; 3]> {
    proptest::array::uniform3(vec(input, 0..6))
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn long_obeys_the_laws(tasks in tasks(any::<i64>())) {
        obeys_the_laws::<Long>(&tasks);
    }

    #[test]
    fn double_obeys_the_laws_where_its_arithmetic_is_exact(tasks in tasks(any::<i32>().prop_map(f64::from))) {
        obeys_the_laws::<Double>(&tasks);
    }

    #[test]
    fn collection_obeys_the_laws(tasks in tasks(any::<u8>())) {
        obeys_the_laws::<Collection<u8>>(&tasks);
    }

    #[test]
    fn per_partition_obeys_the_laws(tasks in tasks((0..2u64, 0..3u32, any::<i64>()))) {
        let commit = |(dataset, index, sum)| (PartitionId::new(dataset, index), Long::new(sum, 1));
        obeys_the_laws::<PerPartition<Long>>(&tasks.map(|task| task.into_iter().map(commit).collect()));
    }

    #[test]
    fn words_hold_the_whole_value(words in any::<[u64; 2]>()) {
        prop_assert_eq!(Long::from_words(words).to_words(), words);
        prop_assert_eq!(Double::from_words(words).to_words(), words);
    }
}

#[test]
fn sparks_own_example_gives_count_4_and_sum_5() {
    let long = merged(of::<Long>([0, 1, 2]), &of([2]));
    assert_eq!((long.count(), long.sum(), long.avg()), (4, 5, 1.25));
}

#[test]
fn long_wraps() {
    assert_eq!(of::<Long>([i64::MAX, 1]).sum(), i64::MIN);
}

#[test]
fn the_average_of_nothing_is_nan() {
    assert!(Long::default().avg().is_nan() && Double::default().avg().is_nan());
}

#[test]
fn adding_zero_makes_a_value_non_zero() {
    assert!(!of::<Long>([0]).is_zero() && !of::<Double>([0.0]).is_zero());
}

#[test]
fn a_double_depends_on_the_order_of_its_merges() {
    assert_eq!(of::<Double>([1e16, 1.0, -1e16]).sum(), 0.0);
    assert_eq!(of::<Double>([1e16, -1e16, 1.0]).sum(), 1.0);
}

#[test]
fn a_collection_keeps_merge_order() {
    let all = merged(Collection::from(vec![3]), &of([1, 2]));
    assert_eq!(all.items(), [3, 1, 2]);
    assert_eq!(Vec::from(all), [3, 1, 2]);
}
