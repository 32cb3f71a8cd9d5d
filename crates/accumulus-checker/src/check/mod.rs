//! Is my accumulator right, and which interleaving breaks it?
//!
//! Build your type from the [`model`](crate::model) types. Then:
//!
//! - [`Check`] runs an accumulator through every [`Scenario`] and judges every [`Property`].
//! - [`Program`] explores any closure of your own threads, for its outcomes or an invariant.
//!
//! Both run in an ordinary `#[test]`, can [`audit`](Check::audit) your memory orderings, and can
//! [`replay`](Check::replay) a saved [`Counterexample`].

mod accumulator;
pub(crate) mod audit;
pub(crate) mod cause;
pub(crate) mod config;
pub(crate) mod counterexample;
mod erased;
mod evidence;
mod fault;
pub(crate) mod finding;
pub(crate) mod harness;
pub(crate) mod program;
pub(crate) mod progress;
mod reference;
mod report;
pub(crate) mod scenario;
pub(crate) mod shrink;
mod story;
pub(crate) mod subject;
pub(crate) mod table;
pub(crate) mod vocabulary;

pub use crate::model::rt::rules::Timing;
pub use crate::model::search::plan::FollowUp;
pub use crate::model::trace::Step;
pub use accumulator::Check;
pub use audit::{Audit, AuditedOrdering};
pub use cause::Cause;
pub use config::Config;
pub use counterexample::{Counterexample, ReplayError};
pub use fault::Fault;
pub use finding::Finding;
pub use program::{Incomplete, Outcomes, Program};
pub use report::Report;
pub use scenario::Scenario;
pub use vocabulary::{Coverage, Engine, Property, Verdict};
