//! One model at one size: explores it, and turns what is found into verdicts.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use super::cause::{Cause, Doubt};
use super::counterexample::{Counterexample, Label, ReplayError, Saved};
use super::evidence::Evidence;
use super::finding::{Elapsed, Finding};
use super::progress;
use super::settings::{SAMPLED_SCHEDULES, Settings};
use super::vocabulary::{Coverage, Engine, Property, Verdict};
use crate::model::event::order::{Order, OrderSite};
use crate::model::rt::fault::Limit;
use crate::model::rt::rules::Rules;
use crate::model::search;
use crate::model::search::findings::Witness;
use crate::model::search::plan::{ModelFn, Plan, Strategy};
use crate::model::search::replay::{Wanted, replay};
use crate::model::trace::Trace;

/// What a trial's outcomes mean.
pub(crate) trait Judge<T>: Send + Sync {
    /// One sentence on how `outcome` violates `property`, if it does.
    fn violation(&self, outcome: &T, property: Property) -> Option<String>;
    /// The parts of `outcome` that bear on `property`.
    fn show(&self, outcome: &T, property: Property) -> Vec<String>;
    /// Why a search that saw only these outcomes is no evidence.
    fn doubt(&self, outcomes: &BTreeSet<&T>) -> Option<String>;
    /// Whether a model whose threads share nothing is a mistake.
    fn expects_a_race(&self) -> bool {
        true
    }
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
    /// A panic with one of these in its message ends its thread, and is no failure.
    pub(crate) expected_panics: Vec<String>,
}

/// A trial as it stands, before an audit weakens it.
pub(crate) struct Survey {
    pub(crate) findings: Vec<Finding>,
    /// The orderings that were executed.
    pub(crate) sites: BTreeSet<OrderSite>,
    /// Whether the checker saw the accesses that `unsafe` code makes: some went through a model
    /// `UnsafeCell`, and no atomic held a pointer.
    pub(crate) sees_raw_memory: bool,
}

/// A [`Trial`] of any outcome type.
pub(crate) trait AnyTrial {
    fn run(&self, settings: &Settings, deadline: Instant) -> Vec<Finding>;
    fn replay(&self, saved: &Saved) -> Result<Counterexample, ReplayError>;
    fn survey(&self, settings: &Settings) -> Survey;
    /// The first of `properties` to break with one ordering weakened, or why that is unknown.
    fn weaken(
        &self,
        settings: &Settings,
        weakening: (OrderSite, Order),
        properties: &[Property],
    ) -> Result<Option<Property>, String>;
}

const MOST_FOR_A_SECOND_OPINION: u64 = 3_000;
pub(super) const NO_ACCESS: &str = "no model type was used: import the atomics and locks from \
                         `accumulus::model::sync`, not from `std::sync`";
pub(crate) const MEETS_LOAD_BUFFERING: &str = "the weaker ordering lets a load read a later store \
    (load buffering), and only one such load per execution is explored";
const NO_SHARING: &str = "no two threads used the same model object, so nothing raced: spawn \
                          with `accumulus::model::thread`, and share model types only";

impl<T: Ord + Send + 'static> Trial<T> {
    fn rules(&self) -> Rules {
        Rules {
            tries_spurious: true,
            expected_panics: self.expected_panics.clone(),
            ..Rules::default()
        }
    }

    pub(super) fn plan(&self, settings: &Settings, engine: Engine, deadline: Instant) -> Plan<T> {
        let (judge, mut claims) = (Arc::clone(&self.judge), self.properties.clone());
        claims.retain(|claim| !Property::ALWAYS.contains(claim));
        Plan {
            most_executions: settings.most_executions,
            workers: settings.worker_count(),
            rules: Rules {
                tries_load_buffering: engine == Engine::Graph && settings.tries_load_buffering,
                has_tight_bound: settings.has_tight_bound,
                reports_leaks: !settings.allows_leaks,
                ..self.rules()
            },
            classify: Some(Arc::new(move |outcome| violated(&*judge, &claims, outcome))),
            seeks_hidden_state: true,
            observer: Some(progress::observer(format!("{} ({engine})", self.label))),
            ..Plan::new(settings.strategy(engine), deadline)
        }
    }

    /// Each engine's evidence. `plan` gives each one's search.
    pub(super) fn gather(
        &self,
        settings: &Settings,
        plan: impl Fn(Engine) -> Plan<T>,
    ) -> Vec<Evidence<T>> {
        let mut first = self.search(plan(settings.engine));
        if !settings.cross_checks {
            return vec![first];
        }
        // If shuttle cannot try everything soon, it samples.
        let every_interleaving = plan(Engine::Shuttle);
        let time_left = every_interleaving
            .deadline
            .saturating_duration_since(Instant::now());
        let mut shuttle = self.search(Plan {
            deadline: Instant::now() + time_left / 3,
            most_executions: settings.most_executions.min(MOST_FOR_A_SECOND_OPINION),
            ..every_interleaving
        });
        if shuttle.any(|search| matches!(search.limit, Some(Limit::Time | Limit::Executions(_)))) {
            let (schedules, seed) = (SAMPLED_SCHEDULES, settings.seed);
            let strategy = Strategy::Pct { schedules, seed };
            shuttle = self.search(Plan {
                strategy,
                ..plan(Engine::Shuttle)
            });
        }
        let mut loom = self.search(plan(Engine::Loom));
        first.compare_with(&loom);
        first.compare_with(&shuttle);
        loom.compare_with(&shuttle);
        // loom does not try load buffering.
        if first.counts().buffered == 0 {
            loom.compare_with(&first);
        }
        vec![first, loom, shuttle]
    }

    fn search(&self, plan: Plan<T>) -> Evidence<T> {
        let (engine, is_whole) = match plan.strategy {
            Strategy::Graph { preemptions } => (Engine::Graph, preemptions.is_none()),
            Strategy::Loom => (Engine::Loom, true),
            Strategy::DepthFirst { preemptions } => (Engine::Shuttle, preemptions.is_none()),
            Strategy::Pct { .. } => (Engine::Shuttle, false),
        };
        // A search of every execution cannot depend on the spawn order.
        let orders = self
            .orders
            .iter()
            .take(if is_whole { 1 } else { usize::MAX });
        let start = Instant::now();
        Evidence {
            engine,
            is_sampled: matches!(plan.strategy, Strategy::Pct { .. }),
            searches: orders
                .map(|model| search::explore(Arc::clone(model), plan.clone()))
                .collect(),
            elapsed: start.elapsed(),
            doubt: None,
        }
    }

    pub(super) fn findings(&self, mut evidence: Evidence<T>) -> Vec<Finding> {
        let is_faulty = evidence.is_faulty();
        if !is_faulty && self.judge.expects_a_race() {
            match (evidence.cause(), || self.vacuity(&evidence)) {
                (None, vacuity) => evidence.doubt = vacuity(),
                // That no import was swapped at all is the plainer thing to say.
                (Some(Doubt(Cause::HiddenState, _)), vacuity) => {
                    if let Some(doubt) = vacuity().filter(|doubt| doubt.1 == NO_ACCESS) {
                        evidence.doubt = Some(doubt);
                        evidence.searches.iter_mut().for_each(|it| it.limit = None);
                    }
                }
                _ => {}
            }
        }
        let properties: BTreeSet<_> = self
            .properties
            .iter()
            .copied()
            .chain(Property::ALWAYS)
            .collect();
        let judged = properties.into_iter().filter_map(|property| {
            let witness = evidence.witness(property);
            let is_claimed = self.properties.contains(&property);
            // Code with a data race, a deadlock or a panic promises nothing, so nothing holds.
            let is_reported = match (property, witness) {
                (Property::Publishes, Some(_)) => !is_faulty,
                (_, Some(_)) => true,
                (_, None) => is_claimed && !is_faulty && evidence.engine.can_judge(property),
            };
            is_reported.then(|| self.finding(&evidence, property, witness))
        });
        judged.collect()
    }

    pub(super) fn vacuity(&self, evidence: &Evidence<T>) -> Option<Doubt> {
        let sentence = if !evidence.any(|search| search.saw_access) {
            NO_ACCESS.to_owned()
        } else if !evidence.any(|search| search.saw_sharing) {
            NO_SHARING.to_owned()
        } else {
            self.judge.doubt(&evidence.outcomes())?
        };
        Some(Doubt(Cause::NothingToJudge, sentence))
    }

    fn finding(
        &self,
        evidence: &Evidence<T>,
        property: Property,
        witness: Option<(usize, &Witness)>,
    ) -> Finding {
        let outcomes = evidence.outcomes();
        let shown = outcomes
            .iter()
            .flat_map(|outcome| self.judge.show(outcome, property));
        let threads = evidence.searches.iter().map(|search| search.threads);
        let (counts, doubt) = (evidence.counts(), evidence.cause());
        let mut finding = Finding {
            label: self.label.clone(),
            property,
            engine: evidence.engine,
            verdict: Verdict::Holds,
            coverage: evidence.coverage(),
            cause: doubt.as_ref().map(|doubt| doubt.0),
            note: doubt.map(|doubt| doubt.1).or_else(|| evidence.bounds()),
            assumptions: evidence.assumptions(),
            threads: threads.max().unwrap_or(0),
            executions: evidence.executions(),
            blocked: counts.blocked,
            buffered: counts.buffered,
            reruns: counts.reruns,
            elapsed: Elapsed(evidence.elapsed),
            outcomes: shown.collect(),
            counterexample: None,
        };
        let doubt = match witness.map(|witness| self.confirm(property, witness)) {
            Some(Ok(counterexample)) => {
                (finding.verdict, finding.counterexample) =
                    (Verdict::Violated, Some(counterexample));
                return finding;
            }
            Some(Err(_)) if finding.cause == Some(Cause::HiddenState) => evidence.cause(),
            Some(Err(error)) => Some(Doubt(
                Cause::Nondeterministic,
                format!(
                    "a violation was seen and did not repeat on real threads, so the model is not \
                     deterministic, or uses std's `thread_local!` or a std `HashMap`'s order ({error})"
                ),
            )),
            None => evidence.cause().or_else(|| {
                Some(Doubt(
                    Cause::NothingToJudge,
                    self.judge.doubt_about(property, &outcomes)?,
                ))
            }),
        };
        doubt
            .into_iter()
            .for_each(|doubt| finding.cast_doubt(doubt));
        finding
    }

    /// Runs a witness again, from what a file would hold.
    fn confirm(
        &self,
        property: Property,
        (order, witness): (usize, &Witness),
    ) -> Result<Counterexample, ReplayError> {
        let replay = |schedule: &_| {
            self.replay(&Saved::new(
                &self.label,
                property,
                order,
                Clone::clone(schedule),
            ))
        };
        let [readable, as_run] = &witness.schedules;
        replay(readable).or_else(|_| replay(as_run))
    }
}

/// A bit for each of `claims` that `outcome` violates.
fn violated<T>(judge: &dyn Judge<T>, claims: &[Property], outcome: &T) -> u32 {
    let violated = claims
        .iter()
        .filter(|&&claim| judge.violation(outcome, claim).is_some());
    violated.map(|&claim| 1 << claim as u32).sum()
}

impl<T: Ord + Send + 'static> AnyTrial for Trial<T> {
    fn run(&self, settings: &Settings, deadline: Instant) -> Vec<Finding> {
        let evidence = self.gather(settings, |engine| self.plan(settings, engine, deadline));
        evidence
            .into_iter()
            .flat_map(|evidence| self.findings(evidence))
            .collect()
    }

    fn replay(&self, saved: &Saved) -> Result<Counterexample, ReplayError> {
        let model = self.orders.get(saved.spawn_order).ok_or_else(|| {
            ReplayError::Damaged(format!("there is no spawn order {}", saved.spawn_order))
        })?;
        let run = |records_callers| {
            let seeks_leak = saved.property == Property::MemorySafe;
            let wanted = Wanted {
                seeks_leak,
                records_callers,
            };
            replay(
                Arc::clone(model),
                self.rules(),
                saved.schedule.clone(),
                wanted,
                Trace::new,
            )
            .map_err(|misfit| ReplayError::DoesNotFit(misfit.to_string()))
        };
        let mut run = match run(false)? {
            plain if plain.needs_callers => run(true).unwrap_or(plain),
            plain => plain,
        };
        let judged = || self.judge.violation(run.outcome.as_ref()?, saved.property);
        let whole = |sentence| (sentence, usize::MAX);
        let violation = match saved.property {
            Property::RaceFree => run.race.take(),
            Property::Completes => run.crash.take().map(whole),
            Property::MemorySafe => run.memory_fault.take().map(whole),
            Property::Exact => judged().map(whole),
            _ => judged().map(|sentence| (sentence, run.before_epilogue)),
        };
        let (explanation, lines) = violation.ok_or(ReplayError::NoLongerFails(saved.property))?;
        run.steps.truncate(lines);
        Ok(Counterexample {
            saved: saved.clone(),
            explanation,
            threads: run.threads,
            trace: run.steps,
        })
    }

    fn survey(&self, settings: &Settings) -> Survey {
        let mut plan = self.plan(settings, Engine::Graph, settings.deadline());
        plan.rules.collects_sites = true;
        let evidence = self.search(plan);
        Survey {
            sites: evidence
                .searches
                .iter()
                .flat_map(|search| &search.sites)
                .copied()
                .collect(),
            sees_raw_memory: evidence.any(|it| it.saw_raw_cell)
                && !evidence.any(|it| it.saw_pointer),
            findings: self.findings(evidence),
        }
    }

    fn weaken(
        &self,
        settings: &Settings,
        weakening: (OrderSite, Order),
        properties: &[Property],
    ) -> Result<Option<Property>, String> {
        let mut plan = self.plan(settings, Engine::Graph, settings.deadline());
        let (judge, watched) = (Arc::clone(&self.judge), properties.to_vec());
        plan.classify = Some(Arc::new(move |outcome| {
            violated(&*judge, &watched, outcome)
        }));
        (plan.rules.weakening, plan.stops_at_violation) = (Some(weakening), true);
        let evidence = self.search(plan);
        let mut candidates = Property::ALWAYS
            .into_iter()
            .chain(properties.iter().copied());
        if let Some(broken) = candidates.find(|&property| evidence.witness(property).is_some()) {
            // The search stopped at once, so a more basic property may break as well.
            let is_more_basic = |one: &Property| *one < broken && !Property::ALWAYS.contains(one);
            let others = Vec::from_iter(properties.iter().copied().filter(is_more_basic));
            if others.is_empty() || Property::ALWAYS.contains(&broken) {
                return Ok(Some(broken));
            }
            let other = self.weaken(settings, weakening, &others).ok().flatten();
            return Ok(other.or(Some(broken)));
        }
        let outcomes = evidence.outcomes();
        let cause = match evidence.coverage() {
            Coverage::Exhaustive if evidence.counts().buffered > 0 => {
                Some(MEETS_LOAD_BUFFERING.to_owned())
            }
            Coverage::Exhaustive => {
                (properties.iter()).find_map(|&one| self.judge.doubt_about(one, &outcomes))
            }
            Coverage::Bounded => evidence
                .bounds()
                .map(|bounds| format!("the search is bounded: {bounds}")),
            _ => evidence.cause().map(|doubt| doubt.1),
        };
        cause.map_or(Ok(None), Err)
    }
}
