//! Which checks a call of `accumulus check` comes to.

use super::protocol::{self, ProtocolScenario};
use super::recount::{Dedupe, Fault};
use super::variants::{VARIANTS, Variant};
use crate::check::counterexample::Label;
use crate::check::settings::{SAMPLED_SCHEDULES, Settings};
use crate::check::{Engine, Finding, Property, Scenario};

/// Beyond this many adds and reads together, shuttle samples.
const MOST_FOR_DEPTH_FIRST: usize = 6;
const SAMPLED_SIZE: (usize, usize) = (4, 2);
/// The adds per writer and the reads of a scenario with three threads.
const THREE_THREAD_SIZE: (usize, usize) = (1, 1);
const DEFAULT_PREEMPTIONS: u8 = 1;

/// What the user asked for. An empty list means all, and `None` the default.
#[derive(Default)]
pub(crate) struct Selection {
    pub(crate) scenarios: Vec<String>,
    pub(crate) variants: Vec<String>,
    pub(crate) engine: Option<Engine>,
    pub(crate) adds: Option<usize>,
    pub(crate) reads: Option<usize>,
    pub(crate) preemptions: Option<Option<u8>>,
    pub(crate) seed: u64,
}

pub(crate) fn scenario_names() -> Vec<&'static str> {
    let own = protocol::SCENARIOS
        .iter()
        .filter(|entry| entry.meaning.is_some());
    (Scenario::ALL.iter().map(|scenario| scenario.name()))
        .chain(own.map(|entry| entry.name))
        .chain(Fault::ALL.iter().map(|fault| fault.name()))
        .collect()
}

pub(crate) fn variant_names() -> Vec<&'static str> {
    (VARIANTS.iter().map(|variant| variant.name))
        .chain([protocol::VARIANT])
        .chain(Dedupe::ALL.iter().map(|dedupe| dedupe.name()))
        .collect()
}

/// Whether `name` is among `chosen`, where none means all.
pub(crate) fn includes(chosen: &[String], name: &str) -> bool {
    chosen.is_empty() || chosen.iter().any(|one| one == name)
}

impl Selection {
    pub(crate) fn checks(&self) -> Vec<(Label, Settings)> {
        let mut checks = Vec::new();
        for (scenario, variant) in self.pairs().filter(|&pair| obstacle(pair).is_none()) {
            self.plan_variant(scenario, variant, &mut checks);
        }
        for entry in protocol::SCENARIOS {
            // A scenario of one size is no answer to a call that names another.
            let fits = entry.meaning.is_none() || !self.is_sized() || !self.scenarios.is_empty();
            if fits
                && includes(&self.scenarios, entry.name)
                && includes(&self.variants, protocol::VARIANT)
            {
                self.plan_protocol(entry, &mut checks);
            }
        }
        checks.retain(|(_, settings)| self.engine.is_none_or(|one| settings.engine == Some(one)));
        checks
    }

    /// The chosen pairs of which there can be no check, because the code would not compile.
    pub(crate) fn impossible(&self) -> Vec<(String, String)> {
        let pairs = self.pairs().filter(|&pair| obstacle(pair).is_some());
        pairs
            .map(|(scenario, variant)| (scenario.to_string(), variant.name.to_owned()))
            .collect()
    }

    /// The second matrix has no engine and one size, so a call that names either must ask for it.
    pub(crate) fn faults(&self) -> Vec<Fault> {
        let is_named = !self.scenarios.is_empty() || !self.variants.is_empty();
        let fits = is_named || !self.is_sized() && self.engine.is_none();
        let has_dedupe = Dedupe::ALL.iter().any(|&dedupe| self.has_dedupe(dedupe));
        let is_chosen =
            |fault: &Fault| fits && has_dedupe && includes(&self.scenarios, fault.name());
        Fault::ALL.iter().copied().filter(is_chosen).collect()
    }

    pub(crate) fn has_dedupe(&self, dedupe: Dedupe) -> bool {
        includes(&self.variants, dedupe.name())
    }

    fn pairs(&self) -> impl Iterator<Item = (Scenario, &'static Variant)> {
        let scenarios = Scenario::ALL
            .iter()
            .filter(|one| includes(&self.scenarios, one.name()));
        scenarios.flat_map(|&scenario| {
            Variant::chosen(&self.variants)
                .into_iter()
                .map(move |variant| (scenario, variant))
        })
    }

    fn is_sized(&self) -> bool {
        self.adds.is_some() || self.reads.is_some()
    }

    fn size_or(&self, (adds, reads): (usize, usize)) -> (usize, usize) {
        (self.adds.unwrap_or(adds), self.reads.unwrap_or(reads))
    }

    fn exploring(&self, engine: Option<Engine>, preemptions: Option<u8>) -> Settings {
        Settings {
            engine,
            preemptions: self.preemptions.unwrap_or(preemptions),
            seed: self.seed,
            ..Settings::default()
        }
    }

    fn sampling(&self) -> Settings {
        Settings {
            engine: Some(Engine::Shuttle),
            sample: Some(SAMPLED_SCHEDULES),
            seed: self.seed,
            ..Settings::default()
        }
    }

    /// Both engines at `label`'s size, unless that is too large for shuttle to try it all.
    fn plan_size(&self, label: Label, checks: &mut Vec<(Label, Settings)>) {
        let scenario = Scenario::named(&label.scenario);
        let has_two_writers = scenario.is_some_and(Scenario::has_two_writers);
        let has_three_threads = scenario.is_some_and(Scenario::has_three_threads);
        let operations = if has_three_threads {
            2 * (label.adds + label.reads)
        } else if has_two_writers {
            2 * label.adds
        } else {
            label.adds + label.reads
        };
        if operations <= MOST_FOR_DEPTH_FIRST || self.preemptions.is_some() {
            checks.push((label, self.exploring(self.engine, None)));
            return;
        }
        let crowded = label.variant != protocol::VARIANT
            && !has_three_threads
            && (has_two_writers || label.reads > 0);
        checks.push((label.clone(), self.exploring(Some(Engine::Loom), None)));
        checks.push((Label { crowded, ..label }, self.sampling()));
    }

    fn plan_variant(
        &self,
        scenario: Scenario,
        variant: &Variant,
        checks: &mut Vec<(Label, Settings)>,
    ) {
        let label = |(adds, reads), crowded| scenario.label(variant.name, adds, reads, crowded);
        if scenario.has_three_threads() {
            return self.plan_size(label(self.size_or(THREE_THREAD_SIZE), false), checks);
        }
        let sizes = if scenario.is_polled() && !self.is_sized() {
            variant.sizes
        } else {
            &[(2, 2)]
        };
        for &size in sizes {
            self.plan_size(label(self.size_or(size), false), checks);
        }
        if self.is_sized() {
            return;
        }
        if let Some(size) = variant.bounded_size
            && scenario.is_polled()
            && self.preemptions != Some(None)
        {
            let settings = self.exploring(Some(Engine::Loom), Some(DEFAULT_PREEMPTIONS));
            checks.push((label(size, false), settings));
        }
        if label(SAMPLED_SIZE, true).crowded {
            checks.push((label(SAMPLED_SIZE, true), self.sampling()));
        }
    }

    fn plan_protocol(&self, entry: &ProtocolScenario, checks: &mut Vec<(Label, Settings)>) {
        let (adds, reads) = if entry.meaning.is_none() {
            self.size_or(entry.size)
        } else {
            entry.size
        };
        let label = Label {
            scenario: entry.name.to_owned(),
            variant: protocol::VARIANT.to_owned(),
            adds,
            reads: if entry.size.1 == 0 { 0 } else { reads },
            crowded: false,
        };
        if entry.is_sampled {
            checks.push((label, self.sampling()));
        } else {
            self.plan_size(label, checks);
        }
    }
}

fn obstacle((scenario, variant): (Scenario, &Variant)) -> Option<&'static str> {
    scenario.obstacle(&(variant.modelled)())
}

/// What a check would have judged, for one that could not run.
pub(crate) fn unexplored(label: &Label, settings: &Settings, cause: &str) -> Vec<Finding> {
    let own = protocol::property(&label.scenario).filter(|_| label.variant == protocol::VARIANT);
    let properties = match (own, Scenario::named(&label.scenario)) {
        (None, Some(scenario)) => scenario.properties(label.reads),
        _ => [Property::RaceFree].into_iter().chain(own).collect(),
    };
    let of_engine = |engine: Engine| {
        let judged = properties
            .iter()
            .filter(move |&&property| engine.can_judge(property));
        judged.map(move |&property| Finding::unexplored(label, property, engine, cause.to_owned()))
    };
    let is_used = |engine: &Engine| settings.engine.is_none_or(|only| only == *engine);
    Engine::ALL
        .iter()
        .copied()
        .filter(is_used)
        .flat_map(of_engine)
        .collect()
}
