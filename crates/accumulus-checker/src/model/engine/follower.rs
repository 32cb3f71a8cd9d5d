//! Runs the program again along a graph, and checks that each operation is the recorded one.
//!
//! A load is given the *store* that it read, and takes the value from this run. So an address that
//! differs between runs needs no translation.

use crate::model::event::graph::{Event, Graph, Kind, Source};
use crate::model::event::id::{EventId, IdVec, ThreadId};
use crate::model::event::op::Class;
use crate::model::rt::execution::Execution;
use crate::model::rt::step::Choice;

/// Why the program did not follow the graph.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Astray {
    /// It did something else in the place of this event.
    Diverged(EventId),
    /// A load was given a value in advance, and the store was not made with it.
    StoreNotMade,
    /// It crashed first.
    Crashed,
}

/// Steps a new execution through every event of `script`, which then have the same numbers in both.
pub(crate) fn follow(execution: &mut Execution, script: &Graph) -> Result<(), Astray> {
    // A run numbers threads and objects as it meets them, and the script may have left some out.
    let mut threads = IdVec::from(vec![None; script.threads.len()]);
    let mut objects = IdVec::from(vec![None; script.objects.len()]);
    threads[ThreadId::MAIN] = Some(ThreadId::MAIN);
    let mut early_load: Option<&Event> = None;

    for (id, event) in script.events.iter_ids() {
        let astray = match early_load {
            Some(_) => Astray::StoreNotMade,
            None => Astray::Diverged(id),
        };
        if execution.is_over() {
            return Err(if early_load.is_some() {
                astray
            } else {
                Astray::Crashed
            });
        }
        let thread = threads[event.thread].ok_or(astray)?;
        if matches!(event.op.method.class, Class::Timeout) {
            execution.state().expire(thread);
        }
        let op = execution
            .pending(thread)
            .filter(|op| op.is_same_call(&event.op));
        let op = op.ok_or(astray)?;
        if let Some(object) = event.op.object.map(|it| &mut objects[it]) {
            let is_new = || {
                execution.state().graph.objects[op.object()]
                    .last_access
                    .is_none()
            };
            if *object != op.object && (object.is_some() || !is_new()) {
                return Err(astray);
            }
            *object = op.object;
        }
        let choice = match event.kind {
            Kind::Load | Kind::Take if event.source.is_after(id) => {
                early_load = Some(event);
                Choice::ReadAhead(event.value)
            }
            Kind::Load if execution.state().graph.would_take_again(&op, event.source) => {
                execution.step(thread, Choice::Newest);
                return Err(astray);
            }
            Kind::Load | Kind::Take | Kind::Attempt => Choice::Read(event.source),
            Kind::Store | Kind::Put => Choice::Rank(event.rank),
            Kind::Choice => Choice::Option(event.value),
            Kind::Join
                if script
                    .store(event.source)
                    .and_then(|exit| threads[exit.thread])
                    != Some(op.joined()) =>
            {
                return Err(astray);
            }
            _ => Choice::Newest,
        };
        execution.step(thread, choice);

        let graph = &mut execution.state().graph;
        let Some(made) = graph.events.get(id) else {
            return Err(if early_load.is_some() {
                astray
            } else {
                Astray::Crashed
            });
        };
        if made.kind != event.kind {
            return Err(astray);
        }
        if made.kind == Kind::Spawn {
            threads[ThreadId::from_bits(event.value)] = Some(ThreadId::from_bits(made.value));
        }
        if let Some(load) = early_load.take_if(|load| load.source == Source::Event(id)) {
            if made.value != load.value {
                return Err(Astray::StoreNotMade);
            }
            graph.resolve_future_read(id);
        }
    }
    Ok(())
}
