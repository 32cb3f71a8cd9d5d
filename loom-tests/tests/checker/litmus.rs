//! Checks the checker, on programs whose exact outcomes are known.
//!
//! `data/litmus.json` was made for this project. Locations start at 0. `sc` is the set of outcomes
//! from all interleavings, and `rc11` the set from a brute-force enumeration of RC11's axioms. In
//! the `one-writer` group each location has one writing thread.

use accumulus::check::{Coverage, Engine};
use loom_tests::litmus::{Op, OutcomeSet, program, random};
use loom_tests::oracle;
use serde::Deserialize;

#[derive(Deserialize)]
struct Recorded {
    name: String,
    threads: Vec<Vec<String>>,
    sc: OutcomeSet,
    rc11: OutcomeSet,
}

/// loom's one difference from RC11. Its `x` has eight values and loom remembers seven.
const OVERFLOWS_HISTORY: &str = "seven-stores";

fn recorded() -> impl Iterator<Item = (Vec<Vec<Op>>, Recorded)> {
    let all: Vec<Recorded> = serde_json::from_str(include_str!("../../data/litmus.json")).unwrap();
    assert_eq!(all.len(), 165);
    all.into_iter().map(|litmus| {
        let parse = |ops: &Vec<String>| ops.iter().map(|op| Op::parse(op)).collect();
        (litmus.threads.iter().map(parse).collect(), litmus)
    })
}

#[track_caller]
fn explore(threads: &[Vec<Op>], first_on_main: bool, engine: Engine) -> OutcomeSet {
    let outcomes = program(threads, first_on_main).engine(engine).outcomes();
    let outcomes = outcomes.unwrap_or_else(|error| panic!("{error}: {threads:?}"));
    assert_eq!(outcomes.coverage, Coverage::Exhaustive);
    outcomes.set
}

#[test]
fn the_graph_engine_finds_exactly_what_rc11_allows() {
    for (threads, litmus) in recorded() {
        for on_main in [false, true] {
            let found = explore(&threads, on_main, Engine::Graph);
            assert_eq!(found, litmus.rc11, "{}", litmus.name);
        }
    }
}

#[test]
fn shuttle_finds_exactly_the_interleavings() {
    for (threads, litmus) in recorded() {
        for on_main in [false, true] {
            assert_eq!(
                explore(&threads, on_main, Engine::Shuttle),
                litmus.sc,
                "{}",
                litmus.name
            );
        }
    }
}

#[test]
fn loom_finds_exactly_what_rc11_allows() {
    for (threads, litmus) in recorded().filter(|(_, litmus)| litmus.name != OVERFLOWS_HISTORY) {
        for on_main in [false, true] {
            assert_eq!(
                explore(&threads, on_main, Engine::Loom),
                litmus.rc11,
                "{}",
                litmus.name
            );
        }
    }
}

#[test]
fn the_one_program_that_overflows_the_history_says_so() {
    let (threads, litmus) = recorded()
        .find(|(_, one)| one.name == OVERFLOWS_HISTORY)
        .unwrap();
    let error = program(&threads, false)
        .engine(Engine::Loom)
        .outcomes()
        .unwrap_err();
    assert!(error.cause.contains("history of 7 stores"), "{error}");
    assert!(error.seen.is_superset(&litmus.sc));
    assert_eq!(&litmus.rc11 - &error.seen, [vec![1, 0]].into());
}

#[test]
fn the_oracle_agrees_with_the_recorded_sets() {
    for (threads, litmus) in recorded() {
        assert_eq!(oracle::rc11(&threads), litmus.rc11, "{}", litmus.name);
    }
}

/// Set `LITMUS_PROGRAMS` for a longer run.
#[test]
fn both_weak_memory_engines_agree_with_the_oracle_on_random_programs() {
    let programs: u64 =
        std::env::var("LITMUS_PROGRAMS").map_or(200, |count| count.parse().unwrap());
    for seed in 0..programs {
        let threads = random(&mut fastrand::Rng::with_seed(seed), 8);
        let allowed = oracle::rc11(&threads);
        // loom takes a hundred times as long.
        let second = seed.is_multiple_of(5).then_some(Engine::Loom);
        for engine in second.into_iter().chain([Engine::Graph]) {
            let found = explore(&threads, seed % 2 == 0, engine);
            assert_eq!(found, allowed, "{engine}, seed {seed}: {threads:?}");
        }
    }
}
