//! Exploring a closure of the user's own threads.

use std::collections::BTreeSet;
use std::fmt::{self, Debug};
use std::path::Path;
use std::sync::Arc;

use super::audit::Audit;
use super::config::{Config, config_methods};
use super::counterexample::{Counterexample, Label, ReplayError, Saved};
use super::erased::Erased;
use super::harness::{AnyHarness, Harness, Judge};
use super::report::Report;
use super::vocabulary::{Coverage, Property};
use crate::model::rt::instrument::as_user_code;
use crate::model::search::plan::ModelFn;

type Predicate<T> = Arc<dyn Fn(&T) -> bool + Send + Sync>;

/// A closure that spawns [`model`](crate::model) threads and returns an outcome.
///
/// It is run once for every execution, so it must be deterministic, and make what it shares anew.
/// A data race, a deadlock, a hang, a panic or a memory fault in it is always a violation.
///
/// ```
/// # extern crate accumulus_checker as accumulus;
/// use accumulus::check::{Program, Property};
/// use accumulus::model::sync::atomic::{AtomicU64, Ordering::Relaxed};
/// use accumulus::model::{sync::Arc, thread};
///
/// let lost_update = Program::new(|| {
///     let total = Arc::new(AtomicU64::new(0));
///     let shared = Arc::clone(&total);
///     let task = thread::spawn(move || shared.store(shared.load(Relaxed) + 1, Relaxed));
///     total.store(total.load(Relaxed) + 2, Relaxed);
///     task.join().unwrap();
///     total.load(Relaxed)
/// });
/// assert_eq!(lost_update.outcomes().unwrap().set, [1, 2, 3].into());
///
/// let report = lost_update.invariant("both adds count", |total| *total == 3).run();
/// assert_eq!(report.violated(), [Property::Invariant].into());
/// ```
#[must_use = "a program is not explored until it is run"]
pub struct Program<T> {
    model: ModelFn<Erased>,
    claims: Claims<T>,
    expected_panics: Vec<String>,
    config: Config,
}

struct Claims<T> {
    /// What a broken invariant is reported as.
    property: Property,
    invariants: Vec<(String, Predicate<T>)>,
    goals: Vec<(String, Predicate<T>)>,
    expects_a_race: bool,
}

/// Every outcome of a [`Program`] whose search finished.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Outcomes<T> {
    /// The distinct outcomes.
    pub set: BTreeSet<T>,
    /// How much was explored. It is never `partial`.
    pub coverage: Coverage,
    /// As [`Finding::executions`](super::Finding::executions).
    pub executions: u64,
}

/// A search for outcomes that was cut short, or met a data race, a deadlock or a panic.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
#[non_exhaustive]
pub struct Incomplete<T> {
    /// The limit that was touched, or the counterexample.
    pub cause: String,
    /// The outcomes that were seen all the same.
    pub seen: BTreeSet<T>,
}

impl<T: Ord + Debug + Send + 'static> Program<T> {
    /// A program with no invariant yet.
    pub fn new(threads: impl Fn() -> T + Send + Sync + 'static) -> Self {
        Self {
            model: Arc::new(move || Erased::new(as_user_code(&threads))),
            claims: Claims {
                property: Property::Invariant,
                invariants: Vec::new(),
                goals: Vec::new(),
                expects_a_race: true,
            },
            expected_panics: Vec::new(),
            config: Config::default(),
        }
    }

    /// Claims that `holds` is true of every outcome. `name` says it in words.
    pub fn invariant(
        mut self,
        name: &str,
        holds: impl Fn(&T) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.claims
            .invariants
            .push((name.to_owned(), Arc::new(holds)));
        self
    }

    /// Names an outcome that the program exists for. If no execution has it, the threads did not
    /// race as was meant, and nothing holds.
    pub fn reaches(
        mut self,
        name: &str,
        is_it: impl Fn(&T) -> bool + Send + Sync + 'static,
    ) -> Self {
        self.claims.goals.push((name.to_owned(), Arc::new(is_it)));
        self
    }

    /// Says that a panic whose message contains `text` is intended. It ends its thread, whose
    /// `join` gives an error. This may be called several times.
    pub fn expect_panic(mut self, text: impl Into<String>) -> Self {
        self.expected_panics.push(text.into());
        self
    }

    config_methods!();

    /// The outcomes that RC11 allows, or those that the chosen [`engine`](Self::engine) finds.
    /// Unlike [`run`](Self::run), this leaves out load buffering, as RC11 does.
    ///
    /// # Errors
    ///
    /// If the set may not be whole.
    pub fn outcomes(&self) -> Result<Outcomes<T>, Incomplete<T>>
    where
        T: Clone,
    {
        let mut set = BTreeSet::new();
        let mut keep = |outcome: &Erased| _ = set.insert(outcome.get::<T>().clone());
        match list_outcomes(&self.harness(), &self.config, &mut keep) {
            Err(cause) => Err(Incomplete { cause, seen: set }),
            Ok((coverage, executions)) => Ok(Outcomes {
                set,
                coverage,
                executions,
            }),
        }
    }

    /// Explores the program, and judges its invariants.
    pub fn run(&self) -> Report {
        Report::new(boxed(self.harness()).run(&self.config, self.config.deadline()))
    }

    /// Runs the program, and passes only if everything holds.
    ///
    /// # Panics
    ///
    /// As [`Report::assert`].
    #[track_caller]
    pub fn assert(&self) {
        self.run().assert();
    }

    /// Weakens each ordering in turn, and finds which are needed.
    ///
    /// # Errors
    ///
    /// With the report, if the program does not pass as it is.
    pub fn audit(&self) -> Result<Audit, Report> {
        Audit::of_passing(&[boxed(self.harness())], &self.config)
    }

    /// Runs a saved counterexample again, in one execution.
    ///
    /// # Errors
    ///
    /// If the file is damaged, or its schedule no longer fits or no longer fails.
    pub fn replay(&self, path: impl AsRef<Path>) -> Result<Counterexample, ReplayError> {
        let (saved, harness) = (Saved::load(path.as_ref())?, self.harness());
        if saved.label != harness.label {
            return Err(ReplayError::OtherCheck(saved.label.to_string()));
        }
        boxed(harness).replay(&self.config, &saved)
    }

    fn harness(&self) -> Harness<Erased> {
        let label = Label {
            scenario: "program".to_owned(),
            ..Label::default()
        };
        self.harness_as(label, self.claims.property)
    }

    fn harness_as(&self, label: Label, property: Property) -> Harness<Erased> {
        Harness {
            label,
            orders: vec![Arc::clone(&self.model)],
            properties: vec![Property::RaceFree, property],
            expected_panics: self.expected_panics.clone(),
            judge: Arc::new(Claims {
                property,
                invariants: self.claims.invariants.clone(),
                goals: self.claims.goals.clone(),
                expects_a_race: self.config.expects_sharing,
            }),
        }
    }
}

/// Generic code is compiled in the user's crate, which is seldom optimised. So all that searches is
/// reached through this function and the next, which are compiled here.
#[inline(never)]
fn boxed(harness: Harness<Erased>) -> Box<dyn AnyHarness> {
    Box::new(harness)
}

/// Hands each outcome to `keep`. Returns the coverage and the number of executions, or why the
/// outcomes may not be all.
#[inline(never)]
fn list_outcomes(
    harness: &Harness<Erased>,
    config: &Config,
    keep: &mut dyn FnMut(&Erased),
) -> Result<(Coverage, u64), String> {
    let deadline = config.deadline();
    let plan = |engine| {
        let mut plan = harness.plan(config, engine, deadline);
        (plan.rules.tries_load_buffering, plan.classify) = (false, None);
        plan.has_scout = false;
        plan
    };
    let evidence = harness.gather(config, plan).swap_remove(0);
    evidence.outcomes().into_iter().for_each(keep);
    if evidence.is_faulty() {
        return Err(Report::new(harness.findings(config, evidence)).to_string());
    }
    let vacuity = || {
        harness
            .vacuity(&evidence)
            .filter(|_| !evidence.any(|it| it.saw_access))
    };
    match evidence.cause().or_else(vacuity) {
        Some(reason) => Err(reason.1),
        None => Ok((evidence.coverage(), evidence.executions())),
    }
}

/// `program` under another label, with its invariants reported as `property`.
pub fn program_harness<T: Ord + Debug + Send + 'static>(
    program: &Program<T>,
    label: Label,
    property: Property,
) -> Box<dyn AnyHarness> {
    boxed(program.harness_as(label, property))
}

impl<T: Debug + 'static> Judge<Erased> for Claims<T> {
    fn violation(&self, outcome: &Erased, property: Property) -> Option<String> {
        let outcome: &T = outcome.get();
        let (name, _) = self.invariants.iter().find(|(_, holds)| !holds(outcome))?;
        (property == self.property)
            .then(|| format!("The outcome {outcome:?} breaks the invariant that {name}."))
    }

    fn show(&self, outcome: &Erased, _: Property) -> Vec<String> {
        vec![format!("{:?}", outcome.get::<T>())]
    }

    fn asks_what_happened_before(&self) -> bool {
        false
    }

    fn has_one_outcome(&self) -> bool {
        size_of::<T>() == 0
    }

    fn expects_a_race(&self) -> bool {
        self.expects_a_race
    }

    fn why_vacuous(&self, outcomes: &BTreeSet<&Erased>) -> Option<String> {
        let is_missed =
            |(_, is_it): &&(_, Predicate<T>)| !outcomes.iter().any(|one| is_it(one.get()));
        let (name, _) = self.goals.iter().find(is_missed)?;
        Some(format!("there is no execution in which {name}"))
    }
}

impl<T> Debug for Program<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Program")
            .field("config", &self.config)
            .finish_non_exhaustive()
    }
}
