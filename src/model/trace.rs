//! A replayed execution, put into words.

use serde::{Deserialize, Serialize};

use super::findings::{Fault, Limit};
use super::rc11;
use super::rt::atomics::Notation;
use super::rt::event::{Action, Event, Step, schedule};
use super::rt::execution::Execution;
use super::rt::locks::Mode;
use super::source::{location, object_names};

/// One line of a counterexample.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Line {
    pub(crate) thread: usize,
    /// A method such as `load` or `lock`, or `note`.
    pub(crate) action: String,
    pub(crate) field: Option<String>,
    pub(crate) value: Option<String>,
    pub(crate) ordering: Option<String>,
    pub(crate) location: Option<String>,
    pub(crate) stale: bool,
    /// The line whose write this one read.
    pub(crate) reads_from: Option<usize>,
}

/// Why a schedule cannot be followed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub(crate) enum Misfit {
    #[error("step {at} should be {expected}, but is {found}")]
    Diverged {
        at: usize,
        expected: String,
        found: String,
    },
    #[error("with the orderings that the code has now, the memory model forbids its stale reads")]
    Forbidden,
    #[error(transparent)]
    Limit(Limit),
}

pub(crate) struct Replayed<T> {
    pub(crate) outcome: Option<T>,
    pub(crate) threads: Vec<String>,
    pub(crate) lines: Vec<Line>,
    /// How many lines come before the gathering of the final value.
    pub(crate) before_epilogue: usize,
    /// What is wrong, and how many lines it takes to show it.
    pub(crate) race: Option<(String, usize)>,
    pub(crate) crash: Option<String>,
}

impl<T> Replayed<T> {
    pub(super) fn new(
        execution: &Execution,
        outcome: Option<T>,
        script: &[Step],
    ) -> Result<Self, Misfit> {
        follows(&execution.log, script)?;
        let narrator = Narrator::new(execution);
        let (mut race, mut crash) = (None, None);
        for fault in &execution.faults {
            let sentence = narrator.explain(fault);
            match fault {
                Fault::Race(_, second) => {
                    race = Some((sentence, narrator.lines_before(second + 1)))
                }
                Fault::Deadlock | Fault::Panic { .. } => crash = Some(sentence),
            }
        }
        let epilogue = execution
            .log
            .iter()
            .position(|event| event.action == Action::Epilogue);
        Ok(Self {
            outcome,
            threads: (0..execution.threads.len())
                .map(|t| narrator.thread(t))
                .collect(),
            lines: narrator
                .shown
                .iter()
                .map(|&event| narrator.line(event))
                .collect(),
            before_epilogue: narrator.lines_before(epilogue.unwrap_or(usize::MAX)),
            race,
            crash,
        })
    }
}

fn follows(log: &[Event], script: &[Step]) -> Result<(), Misfit> {
    let word = |step: Option<Step>| step.map_or("the end".to_owned(), |step| format!("a {step}"));
    let steps = schedule(log);
    for at in 0..log.len().max(script.len()) {
        let (expected, found) = (script.get(at).copied(), steps.get(at).copied());
        if expected != found {
            let (at, expected, found) = (at + 1, word(expected), word(found));
            return Err(Misfit::Diverged {
                at,
                expected,
                found,
            });
        }
    }
    rc11::allows(log).then_some(()).ok_or(Misfit::Forbidden)
}

struct Narrator<'a> {
    execution: &'a Execution,
    /// The events that get a line.
    shown: Vec<usize>,
    names: Vec<String>,
}

impl<'a> Narrator<'a> {
    fn new(execution: &'a Execution) -> Self {
        let is_shown = |&event: &usize| match execution.log[event].action {
            Action::Spawn | Action::Exit | Action::Join(_) | Action::Epilogue => false,
            Action::JoinWait(_) => execution.faults.contains(&Fault::Deadlock),
            _ => true,
        };
        let mut actions = execution.log.iter().map(|event| event.action);
        let prologue = actions.position(|action| action == Action::EndOfPrologue);
        let first = prologue.map_or(0, |end| end + 1);
        let shown = (first..execution.log.len()).filter(is_shown).collect();
        Self {
            execution,
            shown,
            names: object_names(execution),
        }
    }

    fn lines_before(&self, event: usize) -> usize {
        self.shown.partition_point(|&shown| shown < event)
    }

    fn thread(&self, thread: usize) -> String {
        match &self.execution.threads[thread].name {
            Some(name) => name.clone(),
            None if thread == 0 => "main".to_owned(),
            None => format!("thread {thread}"),
        }
    }

    fn line(&self, index: usize) -> Line {
        let event = &self.execution.log[index];
        let label = self
            .execution
            .labels
            .as_ref()
            .and_then(|labels| labels.events.get(&index));
        let mut line = Line {
            thread: event.thread,
            field: event.object.map(|object| self.names[object].clone()),
            value: label.cloned(),
            location: event.site.map(location),
            stale: event.is_stale(),
            reads_from: self
                .source(index)
                .and_then(|source| self.shown.binary_search(&source).ok()),
            ..Line::default()
        };
        line.action = match event.action {
            Action::Atomic {
                method,
                order,
                read,
                written,
            } => {
                let show = |bits| self.value(event, bits);
                let values = read.map(|read| read.value).into_iter().chain(written);
                line.value = Some(values.map(show).collect::<Vec<_>>().join(" -> "));
                line.ordering = Some(format!("{order:?}"));
                method
            }
            Action::Fence(order) => {
                line.ordering = Some(format!("{order:?}"));
                "fence"
            }
            Action::Count {
                method,
                strong,
                weak,
            } => {
                line.value = Some(match weak {
                    0 => format!("{strong} strong"),
                    _ => format!("{strong} strong, {weak} weak"),
                });
                method
            }
            Action::JoinWait(thread) => {
                line.field = Some(self.thread(thread));
                "wait to join"
            }
            Action::CellRead => "read",
            Action::CellWrite => "write",
            Action::Lock(Mode::Mutex) => "lock",
            Action::Lock(Mode::Read) => "read-lock",
            Action::Lock(Mode::Write) => "write-lock",
            Action::LockBusy => "fail to lock",
            Action::LockWait => "wait to lock",
            Action::Unlock => "unlock",
            Action::Wait => "wait on",
            Action::Wake => "stop waiting on",
            Action::Notify => "notify",
            Action::Spurious => "return spuriously",
            Action::Note => "note",
            Action::Spawn
            | Action::Join(_)
            | Action::Exit
            | Action::EndOfPrologue
            | Action::Epilogue => "",
        }
        .to_owned();
        line
    }

    fn value(&self, event: &Event, bits: u64) -> String {
        let notation = event
            .object
            .map(|object| self.execution.objects[object].history.notation);
        match notation.unwrap_or_default() {
            Notation::Unsigned => bits.to_string(),
            Notation::Signed => bits.cast_signed().to_string(),
            Notation::Bool => (bits != 0).to_string(),
        }
    }

    /// The event whose write this one read, unless that is the initial value.
    fn source(&self, index: usize) -> Option<usize> {
        let log = &self.execution.log;
        let mut earlier = (0..index).filter(|&other| log[other].object == log[index].object);
        if log[index].action == Action::CellRead {
            return earlier.rfind(|&other| log[other].action == Action::CellWrite);
        }
        earlier
            .filter(|&other| log[other].is_store())
            .nth(log[index].read()?.store.checked_sub(1)?)
    }

    fn explain(&self, fault: &Fault) -> String {
        let doing = |event: usize| {
            let Line {
                thread,
                action,
                field,
                ..
            } = self.line(event);
            (self.thread(thread), action, field.unwrap_or_default())
        };
        match fault {
            Fault::Race(first, second) => {
                let ((one, first, field), (other, second, _)) = (doing(*first), doing(*second));
                format!(
                    "Data race on {field}: nothing orders the {first} by {one} and the {second} by {other}."
                )
            }
            Fault::Deadlock => {
                let log = &self.execution.log;
                let stuck = (0..self.execution.threads.len()).filter_map(|thread| {
                    let is_last = |e: &Event| e.thread == thread && e.action != Action::Unlock;
                    let last = log.iter().rposition(is_last)?;
                    let (thread, action, field) = doing(last);
                    let awaited = action.strip_prefix("wait ")?;
                    Some(format!("{thread} waits {awaited} {field}"))
                });
                format!("Deadlock: {}.", stuck.collect::<Vec<_>>().join(", and "))
            }
            Fault::Panic {
                thread,
                message,
                site,
            } => {
                let at = site
                    .as_ref()
                    .map(|site| format!(" at {site}"))
                    .unwrap_or_default();
                format!("Panic in {}{at}: {message}", self.thread(*thread))
            }
        }
    }
}
