//! An accumulator of any type, as the scenarios handle it.

use std::any::Any;
use std::fmt::Debug;
use std::sync::{Arc, Mutex};

use crate::model::note;
use crate::model::rt::marks::{self, Mark};
use crate::model::rt::unpoisoned;

/// The user's writer or reader.
pub(crate) type Handle = Box<dyn Any + Send>;
/// A task's result, which merges itself into a writer.
pub(crate) type TaskResult = Box<dyn FnOnce(&mut Handle) + Send>;
/// A distinct snapshot, by its number in [`Snapshots`].
pub(crate) type Seen = usize;

type Create = dyn Fn() -> (Handle, Handle) + Send + Sync;
type Add = dyn Fn(&mut Handle, usize) + Send + Sync;
type Read = dyn Fn(&mut Handle) -> Seen + Send + Sync;

#[derive(Clone)]
pub(crate) struct Subject {
    pub(crate) name: String,
    /// The inputs as text. Update `n` uses input `n`, and they repeat if there are too few.
    pub(super) inputs: Vec<String>,
    pub(crate) create: Arc<Create>,
    pub(crate) add: Arc<Add>,
    pub(crate) read: Arc<Read>,
    pub(crate) task_result: Option<Arc<dyn Fn(usize) -> TaskResult + Send + Sync>>,
    pub(crate) clone_writer: Option<fn(&Handle) -> Handle>,
    pub(crate) clone_reader: Option<fn(&Handle) -> Handle>,
    pub(crate) snapshots: Arc<Snapshots>,
}

pub(crate) fn downcast<T: 'static>(handle: &mut Handle) -> &mut T {
    handle
        .downcast_mut()
        .expect("a handle keeps the type that it was made with")
}

pub(crate) fn clone_as<T: Clone + Send + 'static>(handle: &Handle) -> Handle {
    let handle: &T = handle
        .downcast_ref()
        .expect("a handle keeps the type that it was made with");
    Box::new(handle.clone())
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Via {
    Add,
    Merge,
}

/// Who takes part in a scenario.
#[derive(Clone, Copy)]
pub(super) struct Cast {
    pub(super) via: Via,
    pub(super) writers: usize,
    pub(super) readers: usize,
    /// How many updates each writer makes, and how many snapshots each reader takes.
    pub(super) adds: usize,
    pub(super) reads: usize,
}

impl Subject {
    /// One writer, one reader and no merge.
    pub(crate) fn new<W, R, I, S>(
        name: String,
        create: impl Fn() -> (W, R) + Send + Sync + 'static,
        inputs: Vec<I>,
        add: impl Fn(&mut W, I) + Send + Sync + 'static,
        read: impl Fn(&mut R) -> S + Send + Sync + 'static,
    ) -> Self
    where
        W: Send + 'static,
        R: Send + 'static,
        I: Clone + Debug + Send + Sync + 'static,
        S: PartialEq + Debug + Send + 'static,
    {
        let snapshots = Arc::new(Snapshots::default());
        Self {
            name,
            inputs: inputs.iter().map(|input| format!("{input:?}")).collect(),
            snapshots: Arc::clone(&snapshots),
            create: Arc::new(move || {
                let (writer, reader) = create();
                (Box::new(writer), Box::new(reader))
            }),
            add: Arc::new(move |writer, update| {
                add(downcast(writer), inputs[update % inputs.len()].clone());
            }),
            read: Arc::new(move |reader| snapshots.number(read(downcast(reader)))),
            task_result: None,
            clone_writer: None,
            clone_reader: None,
        }
    }

    /// A new accumulator, with its handles and its task results made ready.
    pub(super) fn open(self: &Arc<Self>, cast: Cast) -> (Vec<Writer>, Vec<Reader>) {
        let (writer, reader) = (self.create)();
        let marks = Arc::new(Mutex::new(Vec::new()));
        let writers = multiply(writer, self.clone_writer, cast.writers).enumerate();
        let writers = writers.map(|(index, handle)| {
            let results = self.task_result.as_ref().filter(|_| cast.via == Via::Merge);
            let updates = (index * cast.adds..(index + 1) * cast.adds).rev();
            Writer {
                subject: Arc::clone(self),
                handle,
                updates: updates
                    .map(|n| (n, results.map(|result| result(n))))
                    .collect(),
                marks: Arc::clone(&marks),
            }
        });
        let writers = writers.collect();
        let readers = multiply(reader, self.clone_reader, cast.readers).map(|handle| Reader {
            subject: Arc::clone(self),
            handle,
            marks: Arc::clone(&marks),
            readings: Vec::new(),
            is_blind: true,
        });
        let readers = readers.collect();
        marks::end_prologue();
        (writers, readers)
    }

    pub(super) fn input(&self, update: usize) -> &str {
        &self.inputs[update % self.inputs.len()]
    }
}

fn multiply(
    first: Handle,
    clone: Option<fn(&Handle) -> Handle>,
    count: usize,
) -> impl Iterator<Item = Handle> {
    let more: Vec<_> = (1..count).filter_map(|_| Some(clone?(&first))).collect();
    std::iter::once(first).chain(more)
}

pub(super) struct Writer {
    subject: Arc<Subject>,
    handle: Handle,
    /// What is still to do, from the last.
    updates: Vec<(usize, Option<TaskResult>)>,
    /// The moment before each update. The checker must not see this lock.
    marks: Arc<Mutex<Vec<Mark>>>,
}

impl Writer {
    pub(super) fn is_done(&self) -> bool {
        self.updates.is_empty()
    }

    pub(super) fn update(&mut self) {
        let Some((update, result)) = self.updates.pop() else {
            return;
        };
        let verb = if result.is_some() { "merge" } else { "add" };
        let mark = marks::mark(format_args!("{verb} {}", self.subject.input(update)));
        unpoisoned(&self.marks).push(mark);
        match result {
            Some(merge) => merge(&mut self.handle),
            None => (self.subject.add)(&mut self.handle, update),
        }
    }

    /// Makes every update. The handle lives on, since to drop it may be an update too.
    pub(super) fn finish(mut self) -> Self {
        while !self.is_done() {
            self.update();
        }
        self
    }
}

/// One snapshot, and before how many updates the writer's work was visible to its reader.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Reading {
    pub(super) seen: Seen,
    pub(super) published: usize,
}

pub(super) struct Reader {
    subject: Arc<Subject>,
    handle: Handle,
    marks: Arc<Mutex<Vec<Mark>>>,
    pub(super) readings: Vec<Reading>,
    /// Whether no read has used any model type.
    pub(super) is_blind: bool,
}

impl Reader {
    pub(super) fn read(&mut self) -> Reading {
        let before = marks::accesses();
        let seen = (self.subject.read)(&mut self.handle);
        self.is_blind &= marks::accesses() == before;
        note(std::fmt::from_fn(|f| {
            write!(f, "sees {}", self.subject.snapshots.text(seen))
        }));
        let marks = unpoisoned(&self.marks);
        let published = marks
            .iter()
            .take_while(|&&mark| marks::happened_before(mark))
            .count();
        self.readings.push(Reading { seen, published });
        Reading { seen, published }
    }

    pub(super) fn finish(mut self, reads: usize) -> Self {
        for _ in 0..reads {
            self.read();
        }
        self
    }
}

/// The distinct snapshots of a check, so that an execution's outcome is a few numbers.
#[derive(Default)]
pub(crate) struct Snapshots(Mutex<Vec<Snapshot>>);

struct Snapshot {
    value: Box<dyn Any + Send>,
    text: String,
    fields: Vec<String>,
}

impl Snapshots {
    pub(super) fn number<S: PartialEq + Debug + Send + 'static>(&self, value: S) -> Seen {
        let mut known = unpoisoned(&self.0);
        if let Some(seen) = known
            .iter()
            .position(|one| one.value.downcast_ref() == Some(&value))
        {
            return seen;
        }
        // A NaN does not equal itself.
        let text = format!("{value:?}");
        #[expect(clippy::eq_op)]
        let is_nan = value != value;
        known
            .iter()
            .position(|one| is_nan && one.text == text)
            .unwrap_or_else(|| {
                // The pretty form has a line for each leaf, so the user need not name the fields.
                let leaf = |line: &str| line.trim().trim_end_matches(',').to_owned();
                let fields = format!("{value:#?}").lines().map(leaf).collect();
                let value = Box::new(value);
                known.push(Snapshot {
                    value,
                    text,
                    fields,
                });
                known.len() - 1
            })
    }

    pub(super) fn text(&self, seen: Seen) -> String {
        unpoisoned(&self.0)[seen].text.clone()
    }

    /// One reader's snapshots, as an outcome shows them.
    pub(crate) fn sequence(&self, snapshots: impl IntoIterator<Item = Seen>) -> String {
        let texts: Vec<_> = snapshots.into_iter().map(|seen| self.text(seen)).collect();
        texts.join(", then ")
    }

    pub(super) fn fields(&self, seen: Seen) -> Vec<String> {
        unpoisoned(&self.0)[seen].fields.clone()
    }
}
