//! One model at one size: explores it, and turns what is found into verdicts.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use super::counterexample::{Label, ReplayError, Saved};
use super::evidence::Evidence;
use super::settings::{SAMPLED_SCHEDULES, Settings};
use super::{Counterexample, Coverage, Engine, Finding, Property, Verdict};
use crate::model::findings::{Limit, Witness};
use crate::model::rt::event::{Order, OrderSite};
use crate::model::search::{self, ModelFn, Plan, Predicate, Strategy};

/// What a trial's outcomes mean.
pub(crate) trait Judge<T>: Send + Sync {
    /// One sentence on how `outcome` violates `property`, if it does.
    fn violation(&self, outcome: &T, property: Property) -> Option<String>;
    /// The parts of `outcome` that bear on `property`.
    fn show(&self, outcome: &T, property: Property) -> Vec<String>;
    /// Why a search that saw only these outcomes is no evidence.
    fn doubt(&self, outcomes: &BTreeSet<&T>) -> Option<String>;
    /// Why these outcomes, none of which violates `property`, do not show that it holds.
    fn doubt_about(&self, _property: Property, _outcomes: &BTreeSet<&T>) -> Option<String> {
        None
    }
}

pub(crate) struct Trial<T> {
    pub(crate) label: Label,
    /// The same model, once for each spawn order.
    pub(crate) orders: Vec<ModelFn<T>>,
    pub(crate) properties: Vec<Property>,
    pub(crate) judge: Arc<dyn Judge<T>>,
}

/// A [`Trial`] of any outcome type.
pub(crate) trait AnyTrial {
    fn run(&self, settings: &Settings, deadline: Instant) -> Vec<Finding>;
    fn replay(&self, saved: &Saved) -> Result<Counterexample, ReplayError>;
    /// Runs under loom, and also returns the orderings that were executed.
    fn survey(&self, settings: &Settings) -> (Vec<Finding>, BTreeSet<OrderSite>);
    /// The first of `properties` to break with one ordering weakened, or why that is unknown.
    fn weaken(
        &self,
        settings: &Settings,
        weakening: (OrderSite, Order),
        properties: &[Property],
    ) -> Result<Option<Property>, String>;
}

const MOST_FOR_A_SECOND_OPINION: u64 = 50_000;
pub(super) const NO_ACCESS: &str = "no model type was used: import the atomics and locks from \
                         `accumulus::model::sync`, not from `std::sync`";
const NO_SHARING: &str = "no two threads used the same model object, so nothing raced: spawn \
                          with `accumulus::model::thread`, and share model types only";

impl<T: Ord + Send + 'static> Trial<T> {
    /// Each engine's evidence, with loom's checked against shuttle's.
    pub(super) fn gather(&self, settings: &Settings, deadline: Instant) -> Vec<Evidence<T>> {
        let plan = |engine| Plan::new(settings.strategy(engine), deadline);
        if let Some(engine) = settings.engine {
            return vec![self.search(plan(engine))];
        }
        // Beside loom, shuttle is a second opinion. If it cannot try everything soon, it samples.
        let mut shuttle = self.search(Plan {
            deadline: Instant::now() + deadline.saturating_duration_since(Instant::now()) / 3,
            most_executions: MOST_FOR_A_SECOND_OPINION,
            ..plan(Engine::Shuttle)
        });
        if shuttle.any(|search| search.limit == Some(Limit::Time)) {
            let (schedules, seed) = (SAMPLED_SCHEDULES, settings.seed);
            shuttle = self.search(Plan::new(Strategy::Pct { schedules, seed }, deadline));
        }
        let mut loom = self.search(plan(Engine::Loom));
        let missed = shuttle.outcomes().difference(&loom.outcomes()).count();
        if loom.coverage() == Coverage::Exhaustive && missed > 0 {
            loom.doubt = Some(format!(
                "loom missed {missed} of shuttle's outcomes, so its search is incomplete: the \
                 threads may share something that is not a model type"
            ));
        }
        vec![loom, shuttle]
    }

    fn search(&self, plan: Plan<T>) -> Evidence<T> {
        // A search of every interleaving cannot depend on the spawn order.
        let is_symmetric = plan.strategy == Strategy::DepthFirst { preemptions: None };
        let orders = self
            .orders
            .iter()
            .take(if is_symmetric { 1 } else { usize::MAX });
        let is_loom = matches!(plan.strategy, Strategy::Loom { .. });
        Evidence {
            engine: if is_loom {
                Engine::Loom
            } else {
                Engine::Shuttle
            },
            is_sampled: matches!(plan.strategy, Strategy::Pct { .. }),
            searches: orders
                .map(|model| search::explore(Arc::clone(model), plan.clone()))
                .collect(),
            doubt: None,
        }
    }

    /// The simplest execution that violates `property`.
    fn witness<'a>(
        &self,
        evidence: &'a Evidence<T>,
        property: Property,
    ) -> Option<(usize, &'a Witness)> {
        match property {
            Property::RaceFree => evidence.simplest(|search| &search.race),
            Property::Completes => evidence.simplest(|search| &search.crash),
            _ => evidence.simplest(|search| {
                let outcomes = search.outcomes.iter();
                let violates = |outcome| self.judge.violation(outcome, property).is_some();
                outcomes
                    .filter(move |(outcome, _)| violates(outcome))
                    .map(|(_, witness)| witness)
            }),
        }
    }

    pub(super) fn findings(&self, mut evidence: Evidence<T>) -> Vec<Finding> {
        let is_faulty = evidence.any(|search| search.race.is_some() || search.crash.is_some());
        if !is_faulty && evidence.doubt.is_none() {
            evidence.doubt = self.vacuity(&evidence);
        }
        let always = [Property::RaceFree, Property::Completes];
        let properties: BTreeSet<_> = self.properties.iter().copied().chain(always).collect();
        let judged = properties.into_iter().filter_map(|property| {
            let witness = self.witness(&evidence, property);
            let is_claimed = self.properties.contains(&property);
            // Code with a data race, a deadlock or a panic promises nothing, so nothing holds.
            let is_reported = match (property, witness) {
                (Property::RaceFree | Property::Completes, Some(_)) => true,
                (Property::Publishes, Some(_)) => is_claimed && !is_faulty,
                (_, Some(_)) => is_claimed,
                (_, None) => is_claimed && !is_faulty && evidence.engine.can_judge(property),
            };
            is_reported.then(|| self.finding(&evidence, property, witness))
        });
        judged.collect()
    }

    pub(super) fn vacuity(&self, evidence: &Evidence<T>) -> Option<String> {
        if !evidence.any(|search| search.saw_access) {
            Some(NO_ACCESS.to_owned())
        } else if !evidence.any(|search| search.saw_sharing) {
            Some(NO_SHARING.to_owned())
        } else {
            self.judge.doubt(&evidence.outcomes())
        }
    }

    fn finding(
        &self,
        evidence: &Evidence<T>,
        property: Property,
        witness: Option<(usize, &Witness)>,
    ) -> Finding {
        let shown = evidence.outcomes().into_iter();
        let shown = shown.flat_map(|outcome| self.judge.show(outcome, property));
        let threads = evidence.searches.iter().map(|search| search.threads);
        let mut finding = Finding {
            verdict: Verdict::Holds,
            coverage: evidence.coverage(),
            note: evidence.cause().or_else(|| evidence.bounds()),
            threads: threads.max().unwrap_or(0),
            executions: evidence.executions(),
            outcomes: shown.collect(),
            ..Finding::unexplored(&self.label, property, evidence.engine, String::new())
        };
        let Some((spawn_order, witness)) = witness else {
            if finding.coverage == Coverage::Partial {
                finding.verdict = Verdict::Inconclusive;
            } else if let Some(doubt) = self.judge.doubt_about(property, &evidence.outcomes()) {
                (finding.verdict, finding.coverage) = (Verdict::Inconclusive, Coverage::Partial);
                finding.note = Some(doubt);
            }
            return finding;
        };
        let schedule = witness.schedule.clone();
        match self.replay(&Saved::new(&self.label, property, spawn_order, schedule)) {
            Ok(counterexample) => {
                finding.verdict = Verdict::Violated;
                finding.counterexample = Some(counterexample);
            }
            Err(error) => {
                (finding.verdict, finding.coverage) = (Verdict::Inconclusive, Coverage::Partial);
                finding.note = Some(format!(
                    "a violation was seen and did not repeat, so the model is not deterministic \
                     ({error})"
                ));
            }
        }
        finding
    }
}

impl<T: Ord + Send + 'static> AnyTrial for Trial<T> {
    fn run(&self, settings: &Settings, deadline: Instant) -> Vec<Finding> {
        let evidence = self.gather(settings, deadline).into_iter();
        evidence
            .flat_map(|evidence| self.findings(evidence))
            .collect()
    }

    fn replay(&self, saved: &Saved) -> Result<Counterexample, ReplayError> {
        let model = self.orders.get(saved.spawn_order).ok_or_else(|| {
            ReplayError::Damaged(format!("there is no spawn order {}", saved.spawn_order))
        })?;
        let mut run = search::replay(Arc::clone(model), &saved.schedule)
            .map_err(|misfit| ReplayError::DoesNotFit(misfit.to_string()))?;
        let judged = || self.judge.violation(run.outcome.as_ref()?, saved.property);
        let violation = match saved.property {
            Property::RaceFree => run.race.take(),
            Property::Completes => run.crash.take().map(|sentence| (sentence, usize::MAX)),
            Property::Exact => judged().map(|sentence| (sentence, usize::MAX)),
            _ => judged().map(|sentence| (sentence, run.before_epilogue)),
        };
        let (explanation, lines) = violation.ok_or(ReplayError::NoLongerFails(saved.property))?;
        run.lines.truncate(lines);
        Ok(Counterexample {
            saved: saved.clone(),
            explanation,
            threads: run.threads,
            trace: run.lines,
        })
    }

    fn survey(&self, settings: &Settings) -> (Vec<Finding>, BTreeSet<OrderSite>) {
        let mut plan = Plan::new(settings.strategy(Engine::Loom), settings.deadline());
        plan.rules.collects_sites = true;
        let evidence = self.search(plan);
        let sites = evidence.searches.iter().flat_map(|search| &search.sites);
        let sites = sites.copied().collect();
        (self.findings(evidence), sites)
    }

    fn weaken(
        &self,
        settings: &Settings,
        weakening: (OrderSite, Order),
        properties: &[Property],
    ) -> Result<Option<Property>, String> {
        let mut plan = Plan::new(settings.strategy(Engine::Loom), settings.deadline());
        plan.rules.weakening = Some(weakening);
        let (judge, watched) = (Arc::clone(&self.judge), properties.to_vec());
        let breaks: Predicate<T> = Arc::new(move |outcome| {
            watched
                .iter()
                .any(|&property| judge.violation(outcome, property).is_some())
        });
        plan.stop_at = Some(breaks);
        let evidence = self.search(plan);
        let always = [Property::RaceFree, Property::Completes];
        let mut candidates = always.into_iter().chain(properties.iter().copied());
        match candidates.find(|&property| self.witness(&evidence, property).is_some()) {
            Some(broken) => Ok(Some(broken)),
            None => {
                let outcomes = evidence.outcomes();
                let doubt = |&property| self.judge.doubt_about(property, &outcomes);
                let cause = evidence
                    .cause()
                    .or_else(|| properties.iter().find_map(doubt));
                cause.map_or(Ok(None), Err)
            }
        }
    }
}
