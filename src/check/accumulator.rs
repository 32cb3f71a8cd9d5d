//! Checking an accumulator in every scenario.

use std::fmt::{self, Debug};
use std::marker::PhantomData;
use std::path::Path;
use std::sync::Arc;
use std::time::Instant;

use super::counterexample::{Label, MAX_SIZE, Saved};
use super::settings::{Settings, settings_methods};
use super::shrink::shrink;
use super::subject::{Handle, Subject, clone_as, downcast};
use super::trial::AnyTrial;
use super::{
    Audit, Counterexample, Engine, Finding, Property, ReplayError, Report, Scenario, Verdict,
};

/// An accumulator of your own, to be put through every [`Scenario`].
///
/// What is right is whatever your own code does on one thread, in any order of whole adds and
/// reads. So histograms, gauges and read-and-reset counters work as sums do.
///
/// ```
/// use accumulus::check::{Check, Property};
/// use accumulus::model::sync::atomic::{AtomicU64, Ordering::Relaxed};
///
/// #[derive(Default)]
/// struct Mean { sum: AtomicU64, count: AtomicU64 }
///
/// impl Mean {
///     fn add(&self, n: u64) {
///         self.sum.fetch_add(n, Relaxed);
///         self.count.fetch_add(1, Relaxed);
///     }
///     fn read(&self) -> (u64, u64) {
///         (self.sum.load(Relaxed), self.count.load(Relaxed))
///     }
/// }
///
/// let check = Check::shared(Mean::default, [1, 2], Mean::add, Mean::read);
/// assert_eq!(check.run().violated(), [Property::Consistent, Property::Publishes].into());
/// check.claims([Property::Exact, Property::Monotonic]).assert();
/// ```
///
/// `H` is `Arc<T>` for a [`shared`](Self::shared) type, and `(W, R)` for [`split`](Self::split)
/// handles.
#[must_use = "a check does nothing until it is run or asserted"]
pub struct Check<H> {
    subject: Subject,
    scenarios: Option<Vec<Scenario>>,
    /// `None` for whatever the scenarios and engines can judge.
    claims: Option<Vec<Property>>,
    adds: usize,
    reads: usize,
    settings: Settings,
    handles: PhantomData<fn() -> H>,
}

impl<T: Send + Sync + 'static> Check<Arc<T>> {
    /// A type that threads share: how to `create` it, the `inputs` to `add`, and how to `read` it.
    ///
    /// The writer adds each input once, and the reader reads twice. Choose inputs so that each
    /// changes what is read.
    ///
    /// # Panics
    ///
    /// If there are no inputs, or more than 8.
    #[track_caller]
    pub fn shared<I, S>(
        create: impl Fn() -> T + Send + Sync + 'static,
        inputs: impl IntoIterator<Item = I>,
        add: impl Fn(&T, I) + Send + Sync + 'static,
        read: impl Fn(&T) -> S + Send + Sync + 'static,
    ) -> Self
    where
        I: Clone + Debug + Send + Sync + 'static,
        S: PartialEq + Debug + Send + 'static,
    {
        let create = move || {
            let shared = Arc::new(create());
            (Arc::clone(&shared), shared)
        };
        let split = Check::split(
            create,
            inputs,
            move |w, input| add(w, input),
            move |r| read(r),
        );
        Self::new(Subject {
            name: short_name::<T>(),
            clone_writer: Some(clone_as::<Arc<T>>),
            clone_reader: Some(clone_as::<Arc<T>>),
            ..split.subject
        })
    }

    /// How to merge the second into the first. Each task's result is a new one with one add.
    ///
    /// Without this there is no `driver-read`, and the event loop's other scenarios use `add`.
    pub fn merge(self, merge: impl Fn(&T, &T) + Send + Sync + 'static) -> Self {
        self.merging(move |into: &mut Arc<T>, from: &mut Arc<T>| merge(into, from))
    }
}

impl<W: Send + 'static, R: Send + 'static> Check<(W, R)> {
    /// As [`shared`](Self::shared), for a writer handle and a reader handle. There is no
    /// `two-writers`.
    ///
    /// # Panics
    ///
    /// If there are no inputs, or more than 8.
    #[track_caller]
    pub fn split<I, S>(
        create: impl Fn() -> (W, R) + Send + Sync + 'static,
        inputs: impl IntoIterator<Item = I>,
        add: impl Fn(&mut W, I) + Send + Sync + 'static,
        read: impl Fn(&mut R) -> S + Send + Sync + 'static,
    ) -> Self
    where
        I: Clone + Debug + Send + Sync + 'static,
        S: PartialEq + Debug + Send + 'static,
    {
        let inputs: Vec<_> = inputs.into_iter().take(MAX_SIZE + 1).collect();
        assert!(
            (1..=MAX_SIZE).contains(&inputs.len()),
            "a check takes 1 to {MAX_SIZE} inputs"
        );
        Self::new(Subject::new(short_name::<W>(), create, inputs, add, read))
    }

    /// How to merge another accumulator, given by its reader, into a writer.
    pub fn merge(self, merge: impl Fn(&mut W, &mut R) + Send + Sync + 'static) -> Self {
        self.merging(merge)
    }
}

impl<H> Check<H> {
    fn new(subject: Subject) -> Self {
        Self {
            adds: subject.inputs.len(),
            subject,
            scenarios: None,
            claims: None,
            reads: 2,
            settings: Settings::default(),
            handles: PhantomData,
        }
    }

    fn merging<W: 'static, R: 'static>(
        mut self,
        merge: impl Fn(&mut W, &mut R) + Send + Sync + 'static,
    ) -> Self {
        let (Subject { create, add, .. }, merge) = (self.subject.clone(), Arc::new(merge));
        self.subject.task_result = Some(Arc::new(move |update| {
            let (merge, (mut writer, mut reader)) = (Arc::clone(&merge), create());
            add(&mut writer, update);
            Box::new(move |into: &mut Handle| {
                merge(downcast(into), downcast(&mut reader));
                drop(writer);
            })
        }));
        self
    }

    /// Claims only these properties. A data race, a deadlock or a panic fails a check regardless.
    /// A claim that no chosen scenario and engine can judge is inconclusive.
    pub fn claims(mut self, properties: impl IntoIterator<Item = Property>) -> Self {
        self.claims = Some(properties.into_iter().collect());
        self
    }

    /// Runs only these scenarios. By default all run that the type can take part in.
    pub fn scenarios(mut self, scenarios: impl IntoIterator<Item = Scenario>) -> Self {
        self.scenarios = Some(scenarios.into_iter().collect());
        self
    }

    /// How many updates a writer makes. The inputs repeat if there are too few. In `two-writers`
    /// each thread makes half as many, rounded up.
    ///
    /// # Panics
    ///
    /// Unless `adds` is from 1 to 8.
    #[track_caller]
    pub fn adds(mut self, adds: usize) -> Self {
        assert!(
            (1..=MAX_SIZE).contains(&adds),
            "a check makes 1 to {MAX_SIZE} adds"
        );
        self.adds = adds;
        self
    }

    /// How many snapshots the reader takes. `monotonic` needs two.
    ///
    /// # Panics
    ///
    /// Unless `reads` is from 1 to 8.
    #[track_caller]
    pub fn reads(mut self, reads: usize) -> Self {
        assert!(
            (1..=MAX_SIZE).contains(&reads),
            "a check makes 1 to {MAX_SIZE} reads"
        );
        self.reads = reads;
        self
    }

    settings_methods!();

    /// Explores every scenario, and judges every claim.
    ///
    /// # Panics
    ///
    /// If the type cannot take part in a scenario that was asked for.
    #[track_caller]
    pub fn run(&self) -> Report {
        self.run_at(self.adds, self.reads)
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
        let labels = self.labels(self.adds, self.reads).into_iter();
        let trial = |(scenario, label)| self.trial(scenario, label, self.settings.deadline());
        Audit::of_passing(&labels.map(trial).collect::<Vec<_>>(), &self.settings)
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
        self.trial(scenario, saved.label.clone(), self.settings.deadline())
            .replay(&saved)
    }

    #[track_caller]
    fn run_at(&self, adds: usize, reads: usize) -> Report {
        let run = |(scenario, label): (Scenario, Label)| -> Vec<Finding> {
            let deadline = self.settings.deadline();
            let mut findings = self
                .trial(scenario, label, deadline)
                .run(&self.settings, deadline);
            shrink(&mut findings, deadline, |label, deadline| {
                self.trial(scenario, label, deadline)
            });
            findings
        };
        let mut report = Report(self.labels(adds, reads).into_iter().flat_map(run).collect());
        for &claim in self.claims.iter().flatten() {
            if report.violated().is_empty() && report.0.iter().all(|one| one.property != claim) {
                let label = Label {
                    scenario: "none".to_owned(),
                    ..Label::default()
                };
                let engine = self.settings.engine.unwrap_or(Engine::Loom);
                let cause = format!("no chosen scenario and engine can judge `{claim}`");
                report
                    .0
                    .push(Finding::unexplored(&label, claim, engine, cause));
            }
        }
        report
    }

    #[track_caller]
    fn labels(&self, adds: usize, reads: usize) -> Vec<(Scenario, Label)> {
        let mut labels = Vec::new();
        for &scenario in self.scenarios.as_deref().unwrap_or(Scenario::ALL) {
            if let Some(obstacle) = scenario.obstacle(&self.subject) {
                assert!(
                    self.scenarios.is_none(),
                    "`{scenario}` cannot run: {obstacle}"
                );
                continue;
            }
            let adds = scenario.share_of(adds);
            labels.push((
                scenario,
                scenario.label(&self.subject.name, adds, reads, false),
            ));
        }
        labels
    }

    fn trial(&self, scenario: Scenario, label: Label, deadline: Instant) -> Box<dyn AnyTrial> {
        let mut trial = scenario.trial(&self.subject, label, deadline);
        trial.properties.retain(|property| {
            self.claims
                .as_ref()
                .is_none_or(|claims| claims.contains(property))
        });
        Box::new(trial)
    }
}

/// `Histogram`, for `my_crate::metrics::Histogram<u64>`.
fn short_name<T>() -> String {
    let path = std::any::type_name::<T>()
        .split('<')
        .next()
        .unwrap_or_default();
    path.rsplit("::").next().unwrap_or_default().to_owned()
}

impl<H> Debug for Check<H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Check")
            .field("claims", &self.claims)
            .field("adds", &self.adds)
            .field("reads", &self.reads)
            .field("settings", &self.settings)
            .finish_non_exhaustive()
    }
}
