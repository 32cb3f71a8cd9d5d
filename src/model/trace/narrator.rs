//! The lines and the sentences of a trace.

use super::Line;
use super::source::{location, object_names};
use crate::model::event::graph::{Event, INITIAL, Kind};
use crate::model::event::op::{Awaits, Class, NONE, Op};
use crate::model::event::order::Order;
use crate::model::event::schedule::step_kind;
use crate::model::rt::counts::WEAK;
use crate::model::rt::fault::Crash;
use crate::model::rt::marks::{END_OF_PROLOGUE, EPILOGUE};
use crate::model::rt::state::{Notation, State};

pub(super) struct Narrator<'a> {
    state: &'a State,
    events: &'a [Event],
    /// The events that get a line. A read-modify-write has one, at its second half.
    shown: Vec<usize>,
    names: Vec<String>,
}

impl<'a> Narrator<'a> {
    pub(super) fn new(state: &'a State, length: usize) -> Self {
        let events = &state.graph.events[..];
        let prologue = events
            .iter()
            .position(|it| std::ptr::eq(it.op.method, &END_OF_PROLOGUE));
        let is_shown = |&id: &usize| {
            let event = &events[id];
            step_kind(event).is_some()
                && !event.op.method.name.is_empty()
                && event.kind != Kind::Join
        };
        Self {
            state,
            events,
            shown: (prologue.unwrap_or(0)..length).filter(is_shown).collect(),
            names: object_names(state),
        }
    }

    fn lines_before(&self, event: usize) -> usize {
        self.shown.partition_point(|&shown| shown < event)
    }

    pub(super) fn before_epilogue(&self) -> usize {
        let mut events = self.events.iter();
        self.lines_before(
            events
                .position(|it| std::ptr::eq(it.op.method, &EPILOGUE))
                .unwrap_or(NONE),
        )
    }

    pub(super) fn thread(&self, thread: usize) -> String {
        match &self.state.threads[thread].name {
            Some(name) => name.clone(),
            None if thread == 0 => "main".to_owned(),
            None => format!("thread {thread}"),
        }
    }

    /// A line per event, and then one per operation that a crash has kept from running.
    pub(super) fn lines(&self) -> Vec<Line> {
        let unfinished = match self.state.crash {
            Some(Crash::Deadlock | Crash::Hang) => self.waits().collect(),
            Some(Crash::UseAfterFree(thread)) => Vec::from_iter(self.pending(thread)),
            _ => Vec::new(),
        };
        self.shown
            .iter()
            .map(|&event| self.line(event))
            .chain(unfinished)
            .collect()
    }

    fn call(&self, thread: usize, op: &Op) -> Line {
        Line {
            thread,
            action: op.method.name.to_owned(),
            field: match op.method.class {
                Class::Join => Some(self.thread(op.operands[0] as usize)),
                _ => self
                    .names
                    .get(op.object)
                    .cloned()
                    .filter(|name| !name.is_empty()),
            },
            location: op.site.map(location),
            ..Line::default()
        }
    }

    fn pending(&self, thread: usize) -> Option<Line> {
        let op = self.state.threads[thread]
            .pending
            .filter(|op| op.site.is_some())?;
        Some(self.call(thread, &op))
    }

    /// What each thread that is blocked waits for.
    fn waits(&self) -> impl Iterator<Item = Line> {
        (0..self.state.threads.len()).filter_map(|thread| {
            let op = self.state.threads[thread].pending?;
            if op.method.awaits == Awaits::Nothing || !self.state.is_blocked(&op) {
                return None;
            }
            // A hidden wait belongs to the last visible one, such as that on a condition variable.
            let is_wait =
                |it: &&Event| it.thread == thread && it.op.method.name.starts_with("wait");
            let named = self
                .events
                .iter()
                .rfind(is_wait)
                .filter(|_| op.method.name.is_empty());
            let line = self.call(thread, named.map_or(&op, |event| &event.op));
            let action = match &*line.action {
                "park" => "wait to be unparked".to_owned(),
                action if action.starts_with("wait") => line.action,
                action => format!("wait to {action}"),
            };
            Some(Line { action, ..line })
        })
    }

    fn line(&self, id: usize) -> Line {
        let event = &self.events[id];
        let mut line = self.call(event.thread, &event.op);
        if let (Kind::Load, Some((name, _))) = (event.kind, event.op.method.unwritten) {
            line.action = name.to_owned();
        }
        if event.op.method.is_audited || matches!(event.op.method.class, Class::ReadExclusively) {
            line.ordering = Some(format!("{:?}", event.order));
        }
        let label = (self.state.labels.as_ref()).and_then(|labels| labels.events.get(&id));
        line.value = label.cloned().or_else(|| self.values(event));
        if matches!(event.kind, Kind::Load | Kind::Put) {
            let mut earlier = self.state.graph.stores_from(event.earlier_access);
            let is_ahead = event.source > id && event.source != INITIAL;
            line.early = is_ahead;
            line.stale = !is_ahead && earlier.next() != Some(event.source);
            // A lock's word would only add arrows that say nothing.
            let says_something = !self.state.graph.objects[event.op.object].is_chain || line.stale;
            line.reads_from = self
                .shown
                .binary_search(&event.source)
                .ok()
                .filter(|_| says_something);
        }
        line
    }

    fn values(&self, event: &Event) -> Option<String> {
        let notation = self.state.objects.get(event.op.object)?.notation;
        let show = |bits: u64| match notation {
            Notation::Unsigned => Some(bits.to_string()),
            Notation::Signed => Some(bits.cast_signed().to_string()),
            Notation::Bool => Some((bits != 0).to_string()),
            Notation::Pointer => Some(self.pointer(bits)),
            Notation::Counts if bits < WEAK => Some(format!("{bits} strong")),
            Notation::Counts => Some(format!("{} strong, {} weak", bits % WEAK, bits / WEAK)),
            Notation::Hidden => None,
        };
        match event.kind {
            Kind::Put if notation != Notation::Counts => Some(format!(
                "{} -> {}",
                show(self.events[event.previous].value)?,
                show(event.value)?
            )),
            _ => show(event.value),
        }
    }

    /// Addresses differ from run to run, so pointers are numbered as they appear.
    fn pointer(&self, bits: u64) -> String {
        const TAG: u64 = 7;
        let is_pointer = |event: &&Event| {
            let object = self.state.objects.get(event.op.object);
            object.is_some_and(|object| object.notation == Notation::Pointer) && event.value > TAG
        };
        let mut addresses = Vec::new();
        for event in self.events.iter().filter(is_pointer) {
            if !addresses.contains(&(event.value & !TAG)) {
                addresses.push(event.value & !TAG);
            }
        }
        let place = addresses.iter().position(|&address| address == bits & !TAG);
        let name = place.map_or("null".to_owned(), |place| format!("ptr{}", place + 1));
        match bits & TAG {
            0 => name,
            tag => format!("{name}|{tag}"),
        }
    }

    pub(super) fn race(&self) -> Option<(String, usize)> {
        let (first, second) = self.state.race?;
        let doing = |event: usize| {
            let line = self.call(self.events[event].thread, &self.events[event].op);
            let verb = match &*line.action {
                "" if self.events[event].is_write() => "write",
                "" => "read",
                "make" => "creation",
                action => action,
            };
            format!("the {verb} by {}", self.thread(line.thread))
        };
        let field = &self.names[self.events[second].op.object];
        let sentence = format!(
            "Data race on {field}: nothing orders {} and {}.",
            doing(first),
            doing(second)
        );
        let last = second + usize::from(self.events[second].kind == Kind::Take);
        Some((sentence, self.lines_before(last + 1)))
    }

    pub(super) fn explain(&self, crash: &Crash) -> Option<String> {
        let waits = || {
            self.waits().map(|line| {
                let awaited = [line.action.replacen("wait", "waits", 1)]
                    .into_iter()
                    .chain(line.field);
                format!(
                    "{} {}",
                    self.thread(line.thread),
                    Vec::from_iter(awaited).join(" ")
                )
            })
        };
        Some(match crash {
            Crash::Race => return None,
            Crash::Deadlock => format!("Deadlock: {}.", Vec::from_iter(waits()).join(", and ")),
            Crash::Hang => {
                let loops =
                    (0..self.state.threads.len()).filter_map(|thread| self.endless_loop(thread));
                format!(
                    "Hang: {}.",
                    Vec::from_iter(loops.chain(waits())).join(", and ")
                )
            }
            Crash::Panic(panic) => {
                let at = panic.site.as_ref().map(|site| format!(" at {site}"));
                let (thread, at) = (self.thread(panic.thread), at.unwrap_or_default());
                format!("Panic in {thread}{at}: {}", panic.message)
            }
            &Crash::UseAfterFree(thread) => self.use_after_free(thread),
            Crash::Leak(type_name, site) => {
                let made = site.map(|site| format!(" that was made at {}", location(site)));
                format!(
                    "Leak: an Arc<{type_name}>{} is never dropped.",
                    made.unwrap_or_default()
                )
            }
        })
    }

    fn endless_loop(&self, thread: usize) -> Option<String> {
        self.state.threads[thread]
            .pending
            .filter(|op| !self.state.is_blocked(op))?;
        let is_read = |it: &&Event| it.thread == thread && it.is_read() && it.order != Order::Plain;
        let last = self
            .events
            .iter()
            .rfind(is_read)
            .map(|it| self.call(thread, &it.op));
        let place =
            last.and_then(|line| Some(format!(" on {} at {}", line.field?, line.location?)));
        Some(format!(
            "{} loops for ever{}",
            self.thread(thread),
            place.unwrap_or_default()
        ))
    }

    fn use_after_free(&self, thread: usize) -> String {
        let op = self.state.threads[thread]
            .pending
            .filter(|op| op.site.is_some());
        let Some((op, line)) = op.zip(self.pending(thread)) else {
            return format!(
                "Use after free: {} uses an Arc whose last handle was dropped.",
                self.thread(thread)
            );
        };
        let freed_by = self.state.objects[op.object]
            .freed_by
            .filter(|&it| it < self.state.threads.len());
        format!(
            "Use after free: {} would {} {}, which {} has dropped.",
            self.thread(thread),
            line.action,
            line.field.unwrap_or_else(|| "an object".to_owned()),
            freed_by.map_or("some thread".to_owned(), |it| self.thread(it)),
        )
    }
}
