//! The scenarios: who touches an accumulator, and when.

mod job_end;
mod listener;
mod mailbox;
mod polling;
mod two_writers;

use std::sync::Arc;
use std::time::Instant;

use super::Property;
use super::counterexample::Label;
use super::reference::{Reference, Turns};
use super::subject::{Cast, Reader, Reading, Seen, Subject, Via, Writer};
use super::trial::Trial;
use super::vocabulary::named_enum;
use crate::model::rt::{marks, threads};
use crate::model::search::ModelFn;
use crate::model::thread;
#[cfg(feature = "cli")]
pub(crate) use mailbox::Mailbox;

named_enum! {
    /// The threads that an accumulator is put between.
    pub enum Scenario {
        /// A task adds while the executor's heartbeat thread reads.
        Heartbeat = "heartbeat",
        /// The event loop merges task results while another driver thread reads.
        DriverRead = "driver-read",
        /// The loop merges and posts a task-end event; a listener thread reads the value in it.
        Listener = "listener",
        /// The loop merges and wakes the job's caller, which then reads.
        JobEnd = "job-end",
        /// Two threads add to one accumulator.
        TwoWriters = "two-writers",
    }
}

/// How many threads join the first in a crowded run.
const CROWD: usize = 5;

/// What one execution of a scenario saw.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Observation {
    pub(super) readers: Vec<Vec<Reading>>,
    pub(super) last: Seen,
    pub(super) is_blind: bool,
}

/// One execution's handles, and which of its roles the first thread plays.
struct Scene {
    writers: Vec<Writer>,
    readers: Vec<Reader>,
    reads: usize,
    is_reversed: bool,
}

impl Scenario {
    fn script(self) -> fn(Scene) -> Observation {
        match self {
            Self::Heartbeat => |scene| polling::play(scene, "task", "heartbeat"),
            Self::DriverRead => |scene| polling::play(scene, "event loop", "driver thread"),
            Self::Listener => listener::play,
            Self::JobEnd => job_end::play,
            Self::TwoWriters => two_writers::play,
        }
    }

    /// Whether a reader runs beside the writer, so that `reads` is part of the size.
    pub(crate) fn is_polled(self) -> bool {
        matches!(self, Self::Heartbeat | Self::DriverRead)
    }

    pub(crate) fn properties(self) -> &'static [Property] {
        if self.is_polled() {
            &Property::OF_ACCUMULATORS
        } else {
            &[Property::RaceFree, Property::Exact]
        }
    }

    /// How many of `adds` fall to each writer.
    pub(crate) fn share_of(self, adds: usize) -> usize {
        if self == Self::TwoWriters {
            adds.div_ceil(2)
        } else {
            adds
        }
    }

    /// Why `subject` cannot take part.
    pub(crate) fn obstacle(self, subject: &Subject) -> Option<&'static str> {
        match self {
            Self::DriverRead if subject.task_result.is_none() => Some("it needs a `merge`"),
            Self::TwoWriters if subject.clone_writer.is_none() => Some("there is only one writer"),
            _ => None,
        }
    }

    pub(crate) fn label(self, variant: &str, adds: usize, reads: usize, crowded: bool) -> Label {
        Label {
            scenario: self.name().to_owned(),
            variant: variant.to_owned(),
            adds,
            reads: if self.is_polled() { reads } else { 0 },
            crowded: crowded && (self.is_polled() || self == Self::TwoWriters),
        }
    }

    pub(crate) fn trial(
        self,
        subject: &Subject,
        label: Label,
        deadline: Instant,
    ) -> Trial<Observation> {
        let subject = Arc::new(subject.clone());
        let others = if label.crowded { CROWD } else { 1 };
        let (via, writers, readers, reads) = match self {
            Self::Heartbeat => (Via::Add, 1, others, label.reads),
            Self::DriverRead => (Via::Merge, 1, others, label.reads),
            Self::Listener => (Via::Merge, 1, 1, label.adds),
            Self::JobEnd => (Via::Merge, 1, 1, 0),
            Self::TwoWriters => (Via::Add, 1 + others, 1, 0),
        };
        let adds = label.adds;
        let cast = Cast {
            via,
            writers,
            readers,
            adds,
            reads,
        };
        // Only the built-in sums are ever crowded, and one order of their adds is as good as any.
        let is_scripted = self == Self::Listener || writers > 2;
        let turns = if is_scripted {
            Turns::Alternating
        } else {
            Turns::Any
        };

        let order = |is_reversed| -> ModelFn<Observation> {
            let subject = Arc::clone(&subject);
            Arc::new(move || {
                let (writers, readers) = subject.open(cast);
                self.script()(Scene {
                    writers,
                    readers,
                    reads,
                    is_reversed,
                })
            })
        };
        Trial {
            label,
            orders: vec![order(false), order(true)],
            properties: self.properties().to_vec(),
            judge: Arc::new(Reference::new(&subject, cast, turns, deadline)),
        }
    }
}

/// One thread's name and work.
type Role<T> = (&'static str, Box<dyn FnOnce() -> T + Send>);

fn role<T>(name: &'static str, work: impl FnOnce() -> T + Send + 'static) -> Role<T> {
    (name, Box::new(work))
}

/// Runs `first` and `others` at once. One of them has the calling thread: `first`, or the last of
/// the others if `is_reversed`. What a bounded search covers depends on which.
fn together<A: Send + 'static, B: Send + 'static>(
    is_reversed: bool,
    first: Role<A>,
    mut others: Vec<Role<B>>,
) -> (A, Vec<B>) {
    fn here<T>((name, work): Role<T>) -> T {
        threads::name_current(name);
        work()
    }
    fn spawn<T: Send + 'static>((name, work): Role<T>) -> impl FnOnce() -> T {
        let thread = thread::named(name, work);
        move || thread.join().expect("a panic ends the whole execution")
    }

    let mine = others.pop_if(|_| is_reversed);
    let others: Vec<_> = others.into_iter().map(spawn).collect();
    let (first, mine) = match mine {
        None => (here(first), None),
        Some(mine) => {
            let first = spawn(first);
            let mine = here(mine);
            (first(), Some(mine))
        }
    };
    (
        first,
        others.into_iter().map(|join| join()).chain(mine).collect(),
    )
}

/// Takes the final value, unless `last` already has it.
fn conclude(mut readers: Vec<Reader>, last: Option<Reading>) -> Observation {
    marks::begin_epilogue();
    let last = last.unwrap_or_else(|| readers[0].read()).seen;
    readers[0].readings.pop();
    Observation {
        last,
        is_blind: readers.iter().any(|reader| reader.is_blind),
        readers: readers.into_iter().map(|reader| reader.readings).collect(),
    }
}
