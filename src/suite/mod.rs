//! The built-in checks: what `accumulus check` runs, and what it expects.

mod histograms;
pub(crate) mod plan;
pub(crate) mod protocol;
pub(crate) mod recount;
pub(crate) mod results;
pub(crate) mod selection;
pub(crate) mod standing;
pub(crate) mod stress;
pub(crate) mod variants;

use std::time::Instant;

use crate::check::counterexample::Label;
use crate::check::settings::Settings;
use crate::check::shrink::shrink;
use crate::check::trial::AnyTrial;
use crate::check::{Audit, Finding, Property, Report, Scenario, Verdict};
use variants::Variant;

/// The built-in model that `label` names, if there is one.
pub(crate) fn trial(label: &Label, deadline: Instant) -> Option<Box<dyn AnyTrial>> {
    if label.variant == protocol::VARIANT {
        return protocol::trial(label, deadline);
    }
    let (scenario, variant) = (
        Scenario::named(&label.scenario)?,
        Variant::named(&label.variant)?,
    );
    let subject = match label.ring {
        None => (variant.modelled)(),
        Some(4) => variant.with_ring_of_four?(),
        Some(_) => return None,
    };
    let can_run = scenario.obstacle(&subject).is_none();
    can_run.then(|| Box::new(scenario.trial(&subject, label.clone(), deadline)) as _)
}

fn planned_trial(label: &Label, deadline: Instant) -> Box<dyn AnyTrial> {
    trial(label, deadline).expect("the plan names only built-in models")
}

pub(crate) fn check(label: &Label, settings: &Settings) -> Vec<Finding> {
    let deadline = settings.deadline();
    let mut findings = planned_trial(label, deadline).run(settings, deadline);
    // A race that shuttle happens on is real, but the matrix compares like with like.
    findings.retain(|finding| finding.engine.can_judge(finding.property));
    shrink(&mut findings, settings, deadline, |label, deadline| {
        planned_trial(&label, deadline)
    });
    findings
}

/// Audits against whatever holds for the variant as it is.
pub(crate) fn audit(labels: &[Label], settings: &Settings) -> Result<Audit, Report> {
    let trials = labels
        .iter()
        .map(|label| planned_trial(label, settings.deadline()));
    Audit::run(&trials.collect::<Vec<_>>(), settings, |baseline| {
        baseline
            .findings()
            .iter()
            .all(|finding| finding.verdict != Verdict::Inconclusive)
    })
}

/// What a verdict is compared with. `None` where a racy variant promises nothing.
pub(crate) fn expected(label: &Label, property: Property) -> Option<Verdict> {
    let mut violated = Vec::new();
    if let (Some(variant), Some(scenario)) = (
        Variant::named(&label.variant),
        Scenario::named(&label.scenario),
    ) {
        if scenario.is_polled() {
            violated.extend(variant.a_reader_violates);
        }
        if scenario.has_two_writers() {
            violated.extend(variant.two_writers_violate);
            // One thread's adds can be seen out of order only if it makes two.
            if scenario.is_polled() && label.adds > 1 {
                violated.extend(variant.changing_writers_violate);
            }
            // A writer that overwrites another's add can lower the sum under a reader's eyes.
            if violated.contains(&Property::Exact) {
                violated.push(Property::Monotonic);
            }
        }
    }
    if violated.contains(&property) {
        return Some(Verdict::Violated);
    }
    let promises_nothing =
        violated.contains(&Property::RaceFree) && !Property::ALWAYS.contains(&property);
    (!promises_nothing).then_some(Verdict::Holds)
}
