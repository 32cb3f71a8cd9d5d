//! Public accumulator bugs, each as a broken model and its cure.
//!
//! They model the mechanism in each public report, and are not those projects' code. They use the
//! public API alone, so in the order of the list they are a course on it.

mod ballista_1652;
mod presto_1747;
mod prometheus_314;
mod spark_12469;
mod spark_17463;
mod spark_20342;
mod spark_20977;
mod spark_21425;
mod spark_22681;
mod spark_25568;
mod spark_39696;
mod spark_41497;

use accumulus::check::{Property, Report};

pub(crate) struct Incident {
    pub(crate) id: &'static str,
    pub(crate) report: &'static str,
    pub(crate) bug: &'static str,
    pub(crate) cure: &'static str,
    /// What the broken model must violate to count as reproduced.
    pub(crate) violates: Property,
    pub(crate) broken: fn() -> Report,
    pub(crate) fixed: fn() -> Report,
}

impl Incident {
    pub(crate) fn named(id: &str) -> Option<&'static Self> {
        INCIDENTS.iter().find(|incident| incident.id == id)
    }
}

pub(crate) const INCIDENTS: &[Incident] = &[
    spark_21425::INCIDENT,
    spark_17463::INCIDENT,
    prometheus_314::INCIDENT,
    spark_20977::INCIDENT,
    spark_39696::INCIDENT,
    spark_20342::INCIDENT,
    spark_22681::INCIDENT,
    spark_12469::INCIDENT,
    spark_41497::INCIDENT,
    spark_25568::INCIDENT,
    ballista_1652::INCIDENT,
    presto_1747::INCIDENT,
];
