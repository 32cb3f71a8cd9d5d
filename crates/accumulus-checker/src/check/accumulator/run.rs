//! Running a check: which scenarios at which sizes, and the report.

use std::path::Path;
use std::time::Instant;

use super::advice;
use super::describe::Check;
use crate::check::cause::{Cause, Reason};
use crate::check::config::Config;
use crate::check::counterexample::{Label, MAX_SIZE, Saved};
use crate::check::finding::unexplored_finding;
use crate::check::harness::{AnyHarness, Harness};
use crate::check::scenario::Staging;
use crate::check::shrink::shrink;
use crate::check::subject::Observation;
use crate::check::{
    Audit, Counterexample, Engine, Finding, Property, ReplayError, Report, Scenario, Verdict,
};

/// The most updates, and the most reads, of a scenario with three threads that was not asked for.
const MOST_FOR_THREE_THREADS: usize = 2;

const MOST_RUNS_TO_COMPARE: u64 = 20_000;
const MOST_RUNS_UNASKED: u64 = 5_000;

/// A scenario, and how many of the updates its rounds are to reach.
type Reaching = (Scenario, usize);

impl<H> Check<H> {
    /// Explores every scenario, and judges every claim.
    ///
    /// # Panics
    ///
    /// If the type cannot take part in a scenario that was asked for.
    #[track_caller]
    pub fn run(&self) -> Report {
        self.run_at(self.updates(), self.reads)
    }

    /// Runs the check, and passes only if everything holds. It tries one add and one read first,
    /// so that a shallow bug fails at once.
    ///
    /// # Panics
    ///
    /// As [`Report::assert`], and as [`run`](Self::run).
    #[track_caller]
    pub fn assert(&self) {
        let smallest = self.run_at(1, 1);
        if smallest.verdict() == Verdict::Violated {
            smallest.assert();
        }
        self.run().assert();
    }

    /// Weakens each ordering in turn, and finds which the claims need.
    ///
    /// # Errors
    ///
    /// With the report, if the check does not pass as it is.
    ///
    /// # Panics
    ///
    /// As [`run`](Self::run).
    #[track_caller]
    pub fn audit(&self) -> Result<Audit, Report> {
        let judged = self.judged();
        if self
            .claims
            .iter()
            .flatten()
            .any(|claim| !judged.contains(claim) && !Property::ALWAYS.contains(claim))
        {
            return Err(self.run());
        }
        let labels = self.labels(self.updates(), self.reads).into_iter();
        let harness = |(scenario, label)| {
            let reach = self.reach(scenario, self.updates());
            self.harness(scenario, label, reach, self.config.deadline())
        };
        Audit::of_passing(&labels.map(harness).collect::<Vec<_>>(), &self.config)
    }

    /// Runs a saved counterexample again, in one execution.
    ///
    /// # Errors
    ///
    /// If the file is damaged, or its schedule no longer fits or no longer fails.
    pub fn replay(&self, path: impl AsRef<Path>) -> Result<Counterexample, ReplayError> {
        let saved = Saved::load(path.as_ref())?;
        let scenario = Scenario::named(&saved.label.scenario)
            .filter(|scenario| scenario.obstacle(&self.subject).is_none() && !saved.label.crowded)
            .ok_or_else(|| ReplayError::OtherCheck(saved.label.to_string()))?;
        self.harness(
            scenario,
            saved.label.clone(),
            MAX_SIZE,
            self.config.deadline(),
        )
        .replay(&self.config, &saved)
    }

    #[track_caller]
    fn run_at(&self, adds: usize, reads: usize) -> Report {
        let run = |(scenario, label): (Scenario, Label)| -> Vec<Finding> {
            let (most_adds, most_reads) = scenario.small_size();
            let small = Label {
                adds: label.adds.min(most_adds),
                reads: label.reads.min(most_reads),
                ..label.clone()
            };
            let scenario = (scenario, self.reach(scenario, adds));
            if self.scenarios.is_none() && scenario.0.has_three_threads() {
                return self.explore_unasked(scenario, label);
            }
            if !self.config.cross_check {
                return self.explore(scenario, label, &self.config);
            }
            let mut compared = self.compare_engines(scenario, small);
            if compared.iter().all(|one| one.label != label) {
                let alone = Config {
                    cross_check: false,
                    ..self.config.clone()
                };
                compared.splice(..0, self.explore(scenario, label, &alone));
            }
            compared
        };
        let findings = self.labels(adds, reads).into_iter().flat_map(run);
        let mut report = Report::new(findings.collect());
        for &claim in self.claims.iter().flatten() {
            if report.violated().is_empty() && report.0.iter().all(|one| one.property != claim) {
                report.0.push(self.unjudged(claim));
            }
        }
        report.1 = self.advice(&report);
        report
    }

    /// A scenario of three threads that the user did not name. It must not make a check slow or
    /// inconclusive, so the graph engine takes it over if it is too much for loom or shuttle.
    fn explore_unasked(&self, scenario: Reaching, label: Label) -> Vec<Finding> {
        let mut config = Config {
            cross_check: false,
            ..self.config.clone()
        };
        if config.engine != Engine::Graph && config.sample.is_none() {
            let briefly = Config {
                max_executions: config.max_executions.min(MOST_RUNS_UNASKED),
                ..config.clone()
            };
            let findings = self.explore(scenario, label.clone(), &briefly);
            if findings
                .iter()
                .all(|one| one.cause != Some(Cause::Executions))
            {
                return findings;
            }
            config.engine = Engine::Graph;
        }
        self.explore(scenario, label, &config)
    }

    /// All three engines at `small`, or at one add and one read if that is too much for loom.
    fn compare_engines(&self, scenario: Reaching, small: Label) -> Vec<Finding> {
        let smallest = Label {
            adds: 1,
            reads: small.reads.min(1),
            ..small.clone()
        };
        if small != smallest {
            let briefly = Config {
                max_executions: self.config.max_executions.min(MOST_RUNS_TO_COMPARE),
                ..self.config.clone()
            };
            let findings = self.explore(scenario, small, &briefly);
            if findings
                .iter()
                .all(|one| one.cause != Some(Cause::Executions))
            {
                return findings;
            }
        }
        self.explore(scenario, smallest, &self.config)
    }

    fn explore(&self, (scenario, reach): Reaching, label: Label, config: &Config) -> Vec<Finding> {
        let deadline = config.deadline();
        let mut findings = self
            .harness(scenario, label, reach, deadline)
            .run(config, deadline);
        shrink(&mut findings, config, deadline, |label, deadline| {
            self.harness(scenario, label, reach, deadline)
        });
        findings
    }

    fn unjudged(&self, claim: Property) -> Finding {
        let label = Label {
            scenario: "none".to_owned(),
            ..Label::default()
        };
        let mut cause = format!("no chosen scenario and engine can judge `{claim}`");
        if claim == Property::Monotonic && self.reads < 2 {
            cause.push_str(", which needs at least 2 reads");
        }
        unexplored_finding(
            &label,
            claim,
            self.config.engine,
            Reason(Cause::NothingToJudge, cause),
        )
    }

    fn advice(&self, report: &Report) -> Vec<String> {
        let mut advice = Vec::new();
        if self.claims.is_none() {
            let mut judged = self.judged();
            judged.retain(|&one| self.config.engine.can_judge(one));
            advice.extend(advice::on_default_claims(report, &judged));
        }
        if self.scenarios.is_none() {
            advice.extend(advice::on_default_scenarios(report, &self.chosen()));
        }
        advice
    }

    /// Leaving out `pairs` says that not every two updates may meet, and `contended` keeps to that.
    fn reach(&self, scenario: Scenario, updates: usize) -> usize {
        let has_pairs = (self.scenarios.as_ref()).is_none_or(|it| it.contains(&Scenario::Pairs));
        match scenario {
            Scenario::Contended if !has_pairs => 0,
            _ => updates,
        }
    }

    fn updates(&self) -> usize {
        self.adds.unwrap_or(self.subject.updates.len())
    }

    /// The properties that some chosen scenario can judge.
    #[track_caller]
    fn judged(&self) -> Vec<Property> {
        let scenarios = self.chosen().into_iter();
        let mut judged: Vec<_> = (scenarios.flat_map(|one| one.properties(self.reads))).collect();
        judged.sort();
        judged.dedup();
        judged
    }

    #[track_caller]
    fn chosen(&self) -> Vec<Scenario> {
        let mut chosen = Vec::new();
        for &scenario in self.scenarios.as_deref().unwrap_or(Scenario::ALL) {
            match scenario.obstacle(&self.subject) {
                None => chosen.push(scenario),
                Some(obstacle) => assert!(
                    self.scenarios.is_none(),
                    "`{scenario}` cannot run: {obstacle}"
                ),
            }
        }
        chosen
    }

    #[track_caller]
    fn labels(&self, adds: usize, reads: usize) -> Vec<(Scenario, Label)> {
        let label = |scenario: Scenario| {
            let (mut adds, mut reads) = (adds, reads);
            if self.scenarios.is_none() && scenario.has_three_threads() {
                // Named updates alternate with the inputs, so two inputs take twice the room.
                let kinds = 1 + usize::from(self.subject.named_updates() > 0);
                adds = adds.min(kinds * MOST_FOR_THREE_THREADS);
                reads = reads.min(MOST_FOR_THREE_THREADS);
            }
            let adds = scenario.share_of(adds);
            (
                scenario,
                scenario.label(&self.subject.name, adds, reads, false),
            )
        };
        self.chosen().into_iter().map(label).collect()
    }

    fn harness(
        &self,
        scenario: Scenario,
        label: Label,
        reach: usize,
        deadline: Instant,
    ) -> Box<dyn AnyHarness> {
        let mut harness = scenario.harness(&self.subject, label, reach, deadline);
        harness.properties.retain(|property| {
            self.claims
                .as_ref()
                .is_none_or(|claims| claims.contains(property))
        });
        boxed(harness)
    }
}

/// Not generic, so that the search is compiled here. The user's crate is seldom optimised.
#[inline(never)]
fn boxed(harness: Harness<Observation>) -> Box<dyn AnyHarness> {
    Box::new(harness)
}
