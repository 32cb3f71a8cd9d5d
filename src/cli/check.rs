//! `accumulus check`.

use std::time::Duration;

use super::args::{CheckArgs, CheckFormat};
use super::worker::Job;
use super::{Error, Outcome, pool};
use crate::report;
use crate::suite::plan::{self, Selection};
use crate::suite::recount::{Dedupe, Recount};
use crate::suite::results::{Results, Standing};

pub(super) fn run(args: CheckArgs) -> Outcome {
    let selection = Selection {
        scenarios: args.scenario,
        variants: args.variant,
        engine: args.engine,
        adds: args.adds,
        reads: args.reads,
        preemptions: args.preemptions.map(|preemptions| preemptions.0),
        seed: args.seed,
    };
    let results = explore(&selection, args.shard, args.timeout)?;
    let text = match args.format {
        CheckFormat::Table => report::table(&results),
        CheckFormat::Json => serde_json::to_string_pretty(&results)?,
        CheckFormat::Junit => report::junit(&results)?,
        CheckFormat::Html => report::html(&results)?,
    };
    Ok((text, Standing::worst(results.standings())))
}

pub(super) fn explore(
    selection: &Selection,
    (shard, shards): (usize, usize),
    timeout: Duration,
) -> Result<Results, Error> {
    let checks = selection
        .checks()
        .into_iter()
        .map(|(label, settings)| Job::Check(label, settings));
    let jobs: Vec<_> = checks
        .chain(selection.faults().into_iter().map(Job::Recount))
        .collect();
    let impossible = selection.impossible();
    if jobs.is_empty() && impossible.is_empty() {
        return Err(
            "no check has that scenario, variant and engine; `accumulus list` shows which \
                    go together"
                .into(),
        );
    }
    let jobs: Vec<_> = jobs.into_iter().skip(shard - 1).step_by(shards).collect();

    let (mut findings, mut recounts) = (Vec::new(), Vec::<Recount>::new());
    for (job, answer) in jobs.iter().zip(pool::run(&jobs, timeout)) {
        if let Job::Check(label, settings) = job {
            let unexplored = |cause: String| plan::unexplored(label, settings, &cause);
            findings.extend(answer.parse().unwrap_or_else(unexplored));
        } else if let Job::Recount(fault) = *job {
            recounts.extend(answer.parse().unwrap_or_else(|cause: String| {
                let unexplored = |&dedupe| Recount::unexplored(fault, dedupe, cause.clone());
                Dedupe::ALL.iter().map(unexplored).collect::<Vec<_>>()
            }));
        }
    }
    recounts.retain(|recount| selection.has_dedupe(recount.dedupe));
    Ok(Results::new(findings, recounts, impossible))
}

/// One scenario of one variant, as the default run checks it.
pub(super) fn explore_pair(scenario: &str, variant: &str) -> Result<Results, Error> {
    let selection = Selection {
        scenarios: vec![scenario.to_owned()],
        variants: vec![variant.to_owned()],
        ..Selection::default()
    };
    explore(&selection, (1, 1), pool::AMPLE)
}
