//! loom: every order of conflicting accesses, and every store that a load may read.
//!
//! Only loom's atomics and its parking are used. Its locks, cells, joins and yields each hide
//! executions or abort the process, so the runtime has its own. loom is never told of more
//! synchronisation than there is, so it offers too much, and the runtime refuses the excess.

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

use corosensei::stack::DefaultStack;
use loom::sync::atomic::{AtomicU64, fence};

use super::{Body, Engine, Met, Need, Pick, STACK_BYTES, StaleReads};
use crate::model::findings::Limit;
use crate::model::rt;
use crate::model::rt::event::Order;
use crate::model::rt::execution::MAX_STEPS;
use crate::model::search::{Ending, Search};
use crate::protocol::panic_message;

/// How many stores loom remembers for each atomic.
pub(crate) const HISTORY: usize = 7;

/// What the model has turned out to need. When it grows, the search starts again.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Needs {
    /// loom's atomics must all be made before the first spawn.
    atomics: usize,
    met: Met,
}

thread_local! {
    static NEEDS: Cell<Needs> =
        const { Cell::new(Needs { atomics: 4, met: Met::NONE }) };
    static SPARE_STACKS: RefCell<Vec<DefaultStack>> = const { RefCell::new(Vec::new()) };
}

/// Unwinds out of `Builder::check`, which has no other way to stop that differs from a pass.
struct Stop(Ending);

pub(crate) fn explore(search: &Arc<dyn Search>, preemptions: Option<u8>) -> Ending {
    let needs = NEEDS.get();
    let model = {
        let search = Arc::clone(search);
        move || {
            if NEEDS.get() != needs {
                resume_unwind(Box::new(Stop(Ending::Outgrown)));
            }
            on_large_stack(|| {
                if !search.harvest() {
                    resume_unwind(Box::new(Stop(Ending::Stopped)));
                }
                search.begin(Rc::new(Loom::new(needs, preemptions.is_none())));
                search.run();
            });
        }
    };
    // Unwind safety: nothing of a failed run is used again.
    match catch_unwind(AssertUnwindSafe(|| builder(preemptions).check(model))) {
        Ok(()) if NEEDS.get() != needs => Ending::Outgrown,
        Ok(()) if search.harvest_last() => Ending::Finished,
        Ok(()) => Ending::Stopped,
        Err(payload) => match payload.downcast::<Stop>() {
            Ok(stop) => stop.0,
            Err(payload) => Ending::Failed(Limit::Engine(panic_message(&*payload))),
        },
    }
}

/// `Builder::new` reads the `LOOM_*` variables, so every field is set again.
fn builder(preemptions: Option<u8>) -> loom::model::Builder {
    let mut builder = loom::model::Builder::new();
    builder.max_threads = loom::MAX_THREADS;
    // No step makes this many branches, so the runtime's own limit is always met first.
    builder.max_branches = 12 * MAX_STEPS;
    builder.max_permutations = None;
    builder.max_duration = None;
    builder.preemption_bound = preemptions.map(usize::from);
    builder.checkpoint_file = None;
    builder.checkpoint_interval = usize::MAX;
    builder.expect_explicit_explore = false;
    builder.location = false;
    builder.log = false;
    builder
}

/// loom gives a thread 32 KiB, and its first thread cannot ask for more.
fn on_large_stack(body: impl FnOnce()) {
    let fresh = || DefaultStack::new(STACK_BYTES).expect("no memory for a model thread's stack");
    let mut stack = SPARE_STACKS.with_borrow_mut(Vec::pop).unwrap_or_else(fresh);
    corosensei::on_stack(&mut stack, body);
    SPARE_STACKS.with_borrow_mut(|spare| spare.push(stack));
}

/// An object's place in the pool of atomics.
#[derive(Clone, Copy, Default)]
struct Slots {
    data: Option<usize>,
    /// loom remembers one last access an atomic, so a store forgets all but the last load before
    /// it. Each thread's load therefore also stores to a twin, which the next store touches too.
    twins: [Option<usize>; loom::MAX_THREADS],
    has_loaded: [bool; loom::MAX_THREADS],
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Interest {
    Exploring,
    /// No more branches, but loom still hears of each access, and so of each race.
    Watching,
    Abandoned,
}

struct Loom {
    needs: Needs,
    is_unbounded: bool,
    pool: Vec<AtomicU64>,
    used: Cell<usize>,
    slots: RefCell<Vec<Slots>>,
    threads: RefCell<Vec<loom::thread::Thread>>,
    interest: Cell<Interest>,
}

impl Loom {
    fn new(needs: Needs, is_unbounded: bool) -> Self {
        Self {
            needs,
            is_unbounded,
            pool: (0..needs.atomics).map(|_| AtomicU64::new(0)).collect(),
            used: Cell::new(0),
            slots: RefCell::default(),
            threads: RefCell::new(vec![loom::thread::current()]),
            interest: Cell::new(Interest::Exploring),
        }
    }

    fn slots<R>(&self, object: usize, access: impl FnOnce(&mut Slots) -> R) -> R {
        let mut slots = self.slots.borrow_mut();
        if slots.len() <= object {
            slots.resize(object + 1, Slots::default());
        }
        access(&mut slots[object])
    }

    /// The atomic in `slot`, or `None` if the execution is abandoned.
    fn atomic(&self, slot: &mut Option<usize>) -> Option<&AtomicU64> {
        let index = *slot.get_or_insert_with(|| self.used.replace(self.used.get() + 1));
        if self.interest.get() == Interest::Abandoned {
            return None;
        }
        if index >= self.pool.len() {
            self.outgrow(|needs| needs.atomics += needs.atomics / 2);
        }
        self.pool.get(index)
    }

    fn data(&self, object: usize) -> Option<&AtomicU64> {
        self.slots(object, |slots| self.atomic(&mut slots.data))
    }

    fn outgrow(&self, grow: impl FnOnce(&mut Needs)) {
        let mut needs = NEEDS.get();
        grow(&mut needs);
        NEEDS.set(needs);
        self.abandon();
    }

    fn touch_twin(&self, object: usize, thread: usize) {
        if let Some(twin) = self.slots(object, |slots| self.atomic(&mut slots.twins[thread])) {
            // Relaxed: a twin must order nothing.
            in_one_step(|| twin.store(0, Relaxed));
        }
    }

    fn touch_twins_of_earlier_loads(&self, object: usize, me: usize) {
        let has_loaded = self.slots(object, |slots| std::mem::take(&mut slots.has_loaded));
        for thread in (0..loom::MAX_THREADS).filter(|&thread| thread != me && has_loaded[thread]) {
            self.touch_twin(object, thread);
        }
    }
}

/// Makes `access` a part of the access before it.
fn in_one_step(access: impl FnOnce()) {
    loom::stop_exploring();
    access();
    loom::explore();
}

fn current_thread() -> usize {
    rt::with(|execution| execution.current)
}

// `SeqCst` goes to loom as acquire and release, and `rc11` enforces the rest.
fn store_ordering(order: Order) -> std::sync::atomic::Ordering {
    if order.releases() { Release } else { Relaxed }
}

impl Engine for Loom {
    fn max_threads(&self) -> usize {
        loom::MAX_THREADS
    }

    fn spawn(&self, body: Body) {
        let handle = loom::thread::spawn(move || on_large_stack(body));
        self.threads.borrow_mut().push(handle.thread().clone());
    }

    fn park(&self) {
        loom::thread::park();
    }

    fn unpark(&self, thread: usize) {
        self.threads.borrow()[thread].unpark();
    }

    fn idle(&self) {
        if self.interest.get() == Interest::Exploring {
            self.interest.set(Interest::Watching);
            loom::skip_branch();
        }
        loom::thread::yield_now();
    }

    fn abandon(&self) {
        self.interest.set(Interest::Abandoned);
        loom::skip_branch();
    }

    fn conflict(&self, object: usize) {
        if let Some(data) = self.data(object) {
            // Relaxed: this only asks for both orders. The runtime does the synchronising.
            data.store(0, Relaxed);
        }
    }

    fn is_met(&self, need: Need) -> bool {
        self.needs.met.has(need)
    }

    fn require(&self, need: Need) {
        if !self.is_met(need) {
            self.outgrow(|needs| needs.met = needs.met.with(need));
        }
    }

    fn load(&self, object: usize, acquires: bool, is_settled: bool) -> Pick {
        let Some(data) = (!is_settled).then(|| self.data(object)).flatten() else {
            return Pick::Newest;
        };
        let me = current_thread();
        let token = data.load(if acquires { Acquire } else { Relaxed });
        self.slots(object, |slots| slots.has_loaded[me] = true);
        self.touch_twin(object, me);
        match self.interest.get() {
            Interest::Exploring => Pick::Token {
                token,
                remembered: HISTORY,
                stale_reads: match (self.is_unbounded, self.is_met(Need::WeakMemory)) {
                    (true, false) => StaleReads::None,
                    (true, true) => StaleReads::Unrepeated,
                    (false, _) => StaleReads::All,
                },
            },
            Interest::Watching | Interest::Abandoned => Pick::Newest,
        }
    }

    fn store(&self, object: usize, token: u64, order: Order) {
        let me = current_thread();
        if let Some(data) = self.data(object) {
            data.store(token, store_ordering(order));
            self.touch_twins_of_earlier_loads(object, me);
        }
    }

    // A load and a store, because loom's own read-modify-write reads only the newest store.
    fn finish_modify(&self, object: usize, token: u64, order: Order) {
        in_one_step(|| {
            if let Some(data) = self.data(object) {
                data.store(token, store_ordering(order));
            }
        });
        self.touch_twins_of_earlier_loads(object, current_thread());
    }

    fn fence(&self, acquires: bool, releases: bool) {
        if acquires {
            fence(Acquire);
        }
        if releases {
            fence(Release);
        }
    }
}
