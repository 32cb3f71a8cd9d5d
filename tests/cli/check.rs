use std::collections::BTreeSet;

use crate::{command, finish, items, json, run};

const SMALL: &str = "check --scenario heartbeat --variant atomic --variant volatile";

#[test]
fn the_default_run_is_as_expected_and_is_what_the_readme_shows() {
    let table = run("", 0);
    assert!(
        table
            .lines()
            .all(|line| line.len() <= 100 && line.is_ascii() && !line.contains('\x1b'))
    );
    assert!(
        table.ends_with(" 0 unexpected, 0 inconclusive.\n"),
        "{table}"
    );
    let (threads, recounts) = (
        table.split("\n\n").next().unwrap(),
        table.split("\n\n").nth(2).unwrap(),
    );
    assert!(
        include_str!("../../README.md")
            .replace('\r', "")
            .contains(threads),
        "{threads}"
    );
    assert!(
        include_str!("../../docs/protocol.md")
            .replace('\r', "")
            .contains(recounts),
        "{recounts}"
    );
}

#[test]
fn shuttle_judges_neither_races_nor_publication() {
    let report = json(
        "check --scenario heartbeat --variant plain --variant mutex --engine shuttle",
        0,
    );
    let cell = |result: &serde_json::Value| {
        format!("{} {}", result["variant"], result["property"]).replace('"', "")
    };
    let cells: BTreeSet<_> = items(&report, "results").iter().map(cell).collect();
    assert_eq!(
        Vec::from_iter(cells),
        [
            "mutex consistent",
            "mutex exact",
            "mutex monotonic",
            "plain consistent"
        ]
    );
}

#[test]
fn sampling_has_six_threads_and_follows_its_seed_alone() {
    let sampled = |seed: u8| {
        json(
            &format!("{SMALL} --engine shuttle --adds 8 --reads 3 --seed {seed}"),
            0,
        )
    };
    let first = sampled(1);
    assert!(
        items(&first, "results")
            .iter()
            .all(|one| one["threads"] == 6 && one["coverage"] == "sampled")
    );
    assert_eq!(first, sampled(1));
    assert_ne!(first, sampled(2));
}

#[test]
fn no_variable_of_an_engine_changes_a_result() {
    let arguments = format!("{SMALL} --format json");
    let clean = run(&arguments, 0);
    for value in ["0", "banana"] {
        let names = [
            "LOOM_MAX_PREEMPTIONS",
            "LOOM_MAX_BRANCHES",
            "LOOM_MAX_PERMUTATIONS",
            "SHUTTLE_RANDOM_SEED",
        ];
        let hostile = finish(command(&arguments).envs(names.map(|name| (name, value))));
        assert_eq!(hostile, (0, clean.clone(), String::new()));
    }
}

#[test]
fn the_shards_together_are_the_whole() {
    let found = |shard: &str| {
        let report = json(
            &format!("{SMALL} --scenario failure --variant ledger --shard {shard}"),
            0,
        );
        [items(&report, "results"), items(&report, "recounts")]
            .concat()
            .iter()
            .map(ToString::to_string)
            .collect::<Vec<_>>()
    };
    let (mut whole, mut parts) = (found("1/1"), ["1/3", "2/3", "3/3"].map(found).concat());
    whole.sort();
    parts.sort();
    assert_eq!(whole, parts);
}

#[test]
fn a_search_cut_short_is_inconclusive_and_the_others_still_run() {
    let report = json(
        "check --scenario heartbeat --variant single-writer --variant mutex --engine loom --adds 6 --reads 3 --timeout 4",
        3,
    );
    for result in items(&report, "results") {
        if result["variant"] == "mutex" {
            assert_eq!(
                (&result["verdict"], &result["coverage"]),
                (&"holds".into(), &"exhaustive".into())
            );
        } else {
            assert_eq!(
                (&result["verdict"], &result["coverage"]),
                (&"inconclusive".into(), &"partial".into())
            );
            assert!(result["note"].as_str().unwrap().contains("time ran out"));
        }
    }
}

#[test]
fn a_missed_violation_is_a_surprise() {
    // With no preemption, shuttle runs each writer from start to end.
    let table = run(
        "check --scenario two-writers --variant volatile --engine shuttle --adds 1 --preemptions 0",
        1,
    );
    assert!(
        table.contains("!HOLDS") && table.contains("a violation was expected"),
        "{table}"
    );
}

#[test]
fn a_wrong_call_gets_status_2_and_the_valid_choices() {
    for (arguments, choices) in [
        ("check --variant seqlock", "single-writer"),
        ("check --scenario heartbreak", "driver-read"),
        ("check --engine miri", "shuttle"),
        ("check --adds 0", "1..=8"),
        ("check --reads 9", "1..=8"),
        ("check --preemptions some", "unbounded"),
        ("check --timeout 0", "above 0"),
        ("check --shard 0/2", "1 to N"),
        ("check --scenario reset --variant mutex", "accumulus list"),
        ("explain heartbeat mutex speedy", "monotonic"),
        ("stress --variant plain", "atomic"),
        ("incidents spark-1", "spark-21425"),
    ] {
        let (status, output, errors) = finish(&mut command(arguments));
        assert!(
            status == 2 && output.is_empty() && errors.contains(choices),
            "{arguments}: {errors}"
        );
    }
}
