//! The bounded engine on random programs, as sets of graphs.
//!
//! Set `RANDOM_PROGRAMS` for a longer run.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::harness::{self, Model, Visited};
use super::naive::{self, Bound, Graphs};
use super::random::seeds;
use super::script::{self, Script};
use crate::model::engine::bounded::{Bounded, Budget, Reduction};
use crate::model::rt::context::with;
use crate::model::rt::rules::Rules;
use crate::model::search;
use crate::model::search::plan::{Plan, Strategy};

fn visit(model: &Model, budget: Budget, reduction: Reduction, yields_give_way: bool) -> Visited {
    let rules = Rules {
        yields_give_way,
        ..Rules::default()
    };
    harness::explore_on(model, rules, || Bounded::new(budget, reduction), true)
}

fn graphs(model: &Model, budget: Budget, reduction: Reduction) -> (Graphs, usize) {
    let visited = visit(model, budget, reduction, false);
    (
        visited.graphs.unwrap(),
        visited.complete + visited.deadlocks,
    )
}

/// With the threads that the naive search has.
fn spawned(script: &Script) -> Model {
    let script = script.clone();
    Arc::new(move || _ = script::run(&script))
}

/// For every other few seeds, the first thread takes part.
fn model_of(script: &Script, seed: u64) -> Model {
    let copy = script.clone();
    match seed / 6 % 2 {
        0 => Arc::new(move || script::run_with_main(&copy)),
        _ => spawned(script),
    }
}

fn preemptions(most: u64) -> Budget {
    Budget {
        preemptions: Some(most as u8),
        stale_reads: None,
    }
}

fn contains(whole: &Graphs, part: &Graphs) -> bool {
    whole.complete.is_superset(&part.complete)
        && whole.stuck.is_superset(&part.stuck)
        && whole.has_race >= part.has_race
}

/// The naive search has only what `rc11` allows. With no stale reads the two sides are the same.
#[test]
fn a_bound_has_what_is_within_it_at_the_highest_prices_and_nothing_beyond_the_lowest() {
    for seed in seeds(300) {
        let script = script::with_yields(script::random(seed, false), seed);
        let preemptions = (seed % 3) as u8;
        let stale_reads = [None, Some(0), None, Some(1)][seed as usize % 4];
        let naive = |has_highest_prices| {
            let bound = Bound {
                preemptions,
                stale_reads: stale_reads.unwrap_or(100),
                has_highest_prices,
            };
            naive::graphs(&script, Some(bound))
        };
        let budget = Budget {
            preemptions: Some(preemptions),
            stale_reads,
        };
        let found = graphs(&spawned(&script), budget, Reduction::Graphs).0;
        let context = format!("seed {seed}, {budget:?}: {script:?}");
        assert!(contains(&found, &naive(true)), "too few, {context}");
        assert!(contains(&naive(false), &found), "too many, {context}");
    }
}

#[test]
fn the_reductions_save_runs_and_lose_no_graph() {
    let mut runs = [0; 3];
    for seed in seeds(45) {
        let script = script::with_yields(script::random(seed, false), seed);
        let budget = Budget {
            preemptions: Some(1 + u8::from(script.len() == 2 || seed % 8 == 0)),
            stale_reads: (seed % 5 < 2).then_some(u8::from(seed % 5 == 0)),
        };
        let found = [Reduction::Graphs, Reduction::Orders, Reduction::None]
            .map(|reduction| graphs(&model_of(&script, seed), budget, reduction));
        for (runs, (graphs, count)) in runs.iter_mut().zip(&found) {
            assert_eq!(*graphs, found[2].0, "seed {seed}, {budget:?}: {script:?}");
            *runs += count;
        }
    }
    assert!(runs[0] < runs[1] && 2 * runs[1] < runs[2], "{runs:?}");
}

#[test]
fn with_no_bound_it_has_every_graph() {
    for seed in seeds(100) {
        let script = script::random(seed, false);
        let found = graphs(&spawned(&script), Budget::default(), Reduction::Graphs).0;
        assert_eq!(
            found,
            naive::graphs(&script, None),
            "seed {seed}: {script:?}"
        );
    }
}

/// `Orders` remembers no states. These programs are too long for a search with no reduction at all.
#[test]
fn remembering_states_loses_no_graph() {
    for seed in seeds(40) {
        let script = script::with_yields(script::random_of_size(seed, false, 7..=9), seed);
        let budget = preemptions(1 + u64::from(script.len() < 4));
        let [some, all] = [Reduction::Graphs, Reduction::Orders]
            .map(|it| graphs(&model_of(&script, seed), budget, it).0);
        assert_eq!(some, all, "seed {seed}, {budget:?}: {script:?}");
    }
}

/// A search is split after every few hundred runs, and its parts then rely on each other's states.
#[test]
fn the_parts_of_a_search_lose_no_graph_by_sharing_states() {
    let mut most_runs = 0;
    for seed in seeds(12) {
        let script = script::with_yields(script::random_of_size(seed, false, 9..=10), seed);
        let budget = preemptions(2);
        let alone = graphs(&spawned(&script), budget, Reduction::Graphs).0;
        if !alone.stuck.is_empty() {
            continue;
        }
        let context = format!("seed {seed}: {script:?}");
        let model = Arc::new(move || (script::run(&script), with(|it| naive::shape(&it.graph))).1);
        let deadline = Instant::now() + Duration::from_secs(600);
        let [one, three] = [1, 3].map(|workers| {
            let plan = Plan::new(Strategy::Bounded(budget), deadline);
            search::explore(model.clone(), Plan { workers, ..plan })
        });
        assert_eq!(
            (&one.limit, one.counts.runs()),
            (&None, three.counts.runs()),
            "{context}"
        );
        most_runs = most_runs.max(one.counts.runs());
        assert_eq!(
            BTreeSet::from_iter(three.outcomes.into_keys()),
            alone.complete,
            "{context}"
        );
    }
    assert!(most_runs > 1000, "no search was split twice: {most_runs}");
}

#[test]
fn reading_only_the_oldest_of_equal_values_saves_runs_and_loses_no_outcome() {
    let mut runs = [0; 2];
    for seed in seeds(150) {
        let script = script::with_few_values(script::random_of_size(seed, false, 5..=8));
        let (script, budget) = (script::with_yields(script, seed), preemptions(seed % 3));
        let [some, all] = [Reduction::Values, Reduction::Graphs]
            .map(|it| visit(&model_of(&script, seed), budget, it, seed % 2 == 0));
        let context = format!("seed {seed}, {budget:?}: {script:?}");
        assert!(contains(&some.values, &all.values), "too few, {context}");
        // An older read may make a later one cheaper, but it must not make one possible.
        if some.values != all.values {
            let allowed = visit(
                &model_of(&script, seed),
                Budget::default(),
                Reduction::Graphs,
                false,
            );
            assert!(
                contains(&allowed.values, &some.values),
                "too many, {context}"
            );
        }
        runs = [runs[0] + some.complete, runs[1] + all.complete];
    }
    assert!(runs[0] < runs[1], "{runs:?}");
}

#[test]
fn an_older_store_that_releases_more_stands_in_for_no_newer_one() {
    let threads = [
        &[
            "store y 1 Relaxed",
            "store x 1 Release",
            "store x 1 Relaxed",
        ][..],
        &["load x Acquire", "load y Relaxed"],
    ];
    let script = threads.map(|it| it.iter().copied().map(script::parse).collect());
    let [some, all] = [Reduction::Values, Reduction::Graphs]
        .map(|it| visit(&spawned(&script.to_vec()), preemptions(0), it, false).values);
    assert_eq!((some.complete.len(), some), (4, all));
}

#[test]
fn the_reductions_lose_no_graph_where_a_yield_gives_way() {
    let mut narrower = 0;
    for seed in seeds(80) {
        let script = script::with_yields(script::random(seed, false), seed);
        let script = script::with_yields(script, seed + 1);
        let budget = preemptions(seed % if script.len() == 2 { 3 } else { 2 });
        let graphs = |reduction, gives_way| {
            visit(&model_of(&script, seed), budget, reduction, gives_way)
                .graphs
                .unwrap()
        };
        let (found, if_free) = (
            graphs(Reduction::Graphs, true),
            graphs(Reduction::Graphs, false),
        );
        let context = format!("seed {seed}, {budget:?}: {script:?}");
        assert!(
            contains(&found, &graphs(Reduction::None, true)),
            "too few, {context}"
        );
        assert!(contains(&if_free, &found), "too many, {context}");
        narrower += usize::from(found != if_free);
    }
    assert!(narrower > 0, "giving way left nothing out");
}
