//! One model at one size: explores it, and turns what is found into verdicts.

mod replay;
mod searches;
mod verdicts;
mod weakening;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use super::config::Config;
use super::counterexample::{Counterexample, Label, ReplayError, Saved};
use super::finding::Finding;
use super::vocabulary::Property;
use crate::model::event::order::{Order, OrderSite};
use crate::model::search::plan::ModelFn;

pub(super) const NO_ACCESS: &str = "no model type was used: import the atomics and locks from \
                         `accumulus::model::sync`, not from `std::sync`";

/// Why the audit could not judge an ordering.
#[derive(Debug, thiserror::Error)]
pub enum Unjudged {
    /// No larger budget would judge it.
    #[error(
        "the weaker ordering lets a load read a later store (load buffering), and only one such \
         load per execution is explored"
    )]
    LoadBuffering,
    /// Any other cause, in words.
    #[error("{0}")]
    Other(String),
}

/// What a harness's outcomes mean.
pub(crate) trait Judge<T>: Send + Sync {
    /// One sentence on how `outcome` violates `property`, if it does.
    fn violation(&self, outcome: &T, property: Property) -> Option<String>;
    /// The parts of `outcome` that bear on `property`.
    fn show(&self, outcome: &T, property: Property) -> Vec<String>;
    /// Why a search that saw only these outcomes is no evidence.
    fn why_vacuous(&self, outcomes: &BTreeSet<&T>) -> Option<String>;
    /// Whether an outcome may say what happened before what, beyond the values that were read.
    fn asks_what_happened_before(&self) -> bool {
        true
    }
    /// Whether the type of the outcomes has only one value.
    fn has_one_outcome(&self) -> bool {
        false
    }
    /// Whether a model whose threads share nothing is a mistake.
    fn expects_a_race(&self) -> bool {
        true
    }
    /// Why these outcomes, none of which violates `property`, do not show that it holds.
    fn why_unjudged(&self, _property: Property, _outcomes: &BTreeSet<&T>) -> Option<String> {
        None
    }
}

pub(crate) struct Harness<T> {
    pub(crate) label: Label,
    /// The same model, once for each spawn order.
    pub(crate) orders: Vec<ModelFn<T>>,
    pub(crate) properties: Vec<Property>,
    pub(crate) judge: Arc<dyn Judge<T>>,
    /// A panic with one of these in its message ends its thread, and is no failure.
    pub(crate) expected_panics: Vec<String>,
}

/// A harness as it stands, before an audit weakens it.
#[derive(Debug)]
pub struct Survey {
    pub(crate) findings: Vec<Finding>,
    /// The orderings that were executed.
    pub(crate) sites: BTreeSet<OrderSite>,
    /// Whether the checker saw the accesses that `unsafe` code makes: some went through a model
    /// `UnsafeCell`, and no atomic held a pointer.
    pub(crate) sees_raw_memory: bool,
    /// Whether something unseen orders the end of an object after its last use.
    pub(crate) has_unseen_order: bool,
}

/// One model at one size, whatever the type of its outcomes.
pub trait AnyHarness {
    /// Explores it, and judges each property.
    fn run(&self, config: &Config, deadline: Instant) -> Vec<Finding>;
    /// Runs one saved execution of it.
    fn replay(&self, config: &Config, saved: &Saved) -> Result<Counterexample, ReplayError>;
    /// Explores it for an audit.
    fn survey(&self, config: &Config) -> Survey;
    /// The first of `properties` to break with one ordering weakened, or why that is unknown.
    fn weaken(
        &self,
        config: &Config,
        weakening: (OrderSite, Order),
        survey: &Survey,
        properties: &[Property],
    ) -> Result<Option<Property>, Unjudged>;
}

impl<T: Ord + Send + 'static> AnyHarness for Harness<T> {
    fn run(&self, config: &Config, deadline: Instant) -> Vec<Finding> {
        let evidence = self.gather(config, |engine| self.plan(config, engine, deadline));
        evidence
            .into_iter()
            .flat_map(|evidence| self.findings(config, evidence))
            .collect()
    }

    fn replay(&self, config: &Config, saved: &Saved) -> Result<Counterexample, ReplayError> {
        self.run_again(config, saved)
    }

    fn survey(&self, config: &Config) -> Survey {
        self.as_it_stands(config)
    }

    fn weaken(
        &self,
        config: &Config,
        weakening: (OrderSite, Order),
        survey: &Survey,
        properties: &[Property],
    ) -> Result<Option<Property>, Unjudged> {
        self.first_to_break(config, weakening, (survey, properties))
    }
}
