//! The child process that does one job: a line of JSON in, and a line of JSON out.

use std::io::{self, Read};
use std::time::{Duration, Instant};
use std::{process, thread};

use serde::{Deserialize, Serialize};

use super::Outcome;
use crate::check::counterexample::Label;
use crate::check::settings::Settings;
use crate::incidents::Incident;
use crate::suite;
use crate::suite::recount::{self, Fault};
use crate::suite::results::Standing;

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Job {
    /// Answered by a `Vec<Finding>`.
    Check(Label, Settings),
    /// Answered by a `Vec<Recount>`.
    Recount(Fault),
    /// Answered by a `Result<Vec<AuditedOrdering>, String>`.
    Audit(Vec<Label>),
    /// Answered by a `[Vec<Finding>; 2]`: the broken model's and the cure's.
    Incident(String),
}

pub(super) fn serve() -> Outcome {
    let mut request = String::new();
    io::stdin().read_line(&mut request)?;
    let (job, timeout): (Job, Duration) = serde_json::from_str(&request)?;
    // The parent holds the pipe open, so it closes however the parent ends, even by SIGKILL.
    thread::spawn(|| {
        let _ = io::stdin().read(&mut [0]);
        process::exit(1);
    });

    let answer = match job {
        Job::Check(label, settings) => serde_json::to_string(&suite::check(
            &label,
            &Settings {
                timeout,
                ..settings
            },
        )),
        Job::Recount(fault) => {
            serde_json::to_string(&recount::explore(fault, Instant::now() + timeout))
        }
        Job::Audit(labels) => {
            let audit = suite::audit(
                &labels,
                &Settings {
                    timeout,
                    ..Settings::default()
                },
            );
            serde_json::to_string(
                &audit
                    .map(|audit| audit.0)
                    .map_err(|report| report.to_string()),
            )
        }
        Job::Incident(id) => {
            let incident = Incident::named(&id).ok_or("no such incident")?;
            serde_json::to_string(&[incident.broken, incident.fixed].map(|model| model().0))
        }
    };
    Ok((answer?, Standing::AsExpected))
}
