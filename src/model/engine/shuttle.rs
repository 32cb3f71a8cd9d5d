//! shuttle: interleavings in which every load reads the newest store, and the replay of any
//! execution from its schedule.

use std::cell::{Cell, RefCell};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::rc::Rc;
use std::sync::Arc;
use std::time::Duration;

use shuttle::scheduler::{Schedule, Task, TaskId};

use super::schedulers::Scheduler;
use super::{Body, Engine, Met, Need, Pick, STACK_BYTES};
use crate::model::findings::Limit;
use crate::model::rt;
use crate::model::rt::clock::MAX_THREADS;
use crate::model::rt::event::{Kind, Order, Step};
use crate::model::rt::execution::{Execution, Status};
use crate::model::search::{Ending, Search};
use crate::protocol::panic_message;

thread_local! {
    /// When it grows, the search starts again. Cell accesses are always steps here, and no read
    /// is stale, so those two needs ask for nothing more.
    static MET: Cell<Met> =
        const { Cell::new(Met::NONE.with(Need::RacyCells).with(Need::WeakMemory)) };
}

/// With a `script`, each step and each load follows it for as long as it can.
pub(crate) fn explore(
    search: &Arc<dyn Search>,
    scheduler: impl Scheduler + 'static,
    script: Option<Vec<Step>>,
) -> Ending {
    if script.iter().flatten().any(|step| step.1 == Kind::Count) {
        MET.set(MET.get().with(Need::VisibleCounts));
    }
    let engine = Rc::new(Shuttle {
        scheduler: RefCell::new(Box::new(scheduler)),
        script,
        is_ready: Default::default(),
        ready: RefCell::default(),
        decided: Cell::new(None),
        last: Cell::new(0),
        is_finished: Cell::new(false),
        met: MET.get(),
    });
    let mut config = shuttle::Config::new();
    config.stack_size = STACK_BYTES;
    config.failure_persistence = shuttle::FailurePersistence::None;
    config.max_steps = shuttle::MaxSteps::None;
    config.silence_warnings = true;

    let runner = shuttle::Runner::new(Adapter(Rc::clone(&engine), Arc::clone(search)), config);
    let search = Arc::clone(search);
    // Unwind safety: nothing of a failed run is used again.
    match catch_unwind(AssertUnwindSafe(|| runner.run(move || search.run()))) {
        Err(payload) => Ending::Failed(Limit::Engine(panic_message(&*payload))),
        Ok(_) if engine.is_outgrown() => Ending::Outgrown,
        Ok(_) if engine.scheduler.borrow().saw_nondeterminism() => {
            Ending::Failed(Limit::Nondeterministic)
        }
        Ok(_) if engine.is_finished.get() => Ending::Finished,
        Ok(_) => Ending::Stopped,
    }
}

struct Shuttle {
    scheduler: RefCell<Box<dyn Scheduler>>,
    script: Option<Vec<Step>>,
    /// Which threads stand before a step. The others run on to one without being a choice.
    is_ready: [Cell<bool>; MAX_THREADS],
    /// Scratch space for the threads to pick from.
    ready: RefCell<Vec<usize>>,
    decided: Cell<Option<usize>>,
    last: Cell<usize>,
    is_finished: Cell<bool>,
    met: Met,
}

impl Shuttle {
    fn is_outgrown(&self) -> bool {
        self.script.is_none() && MET.get() != self.met
    }

    /// Switches only if another thread is next, which saves most trips through shuttle.
    fn step(&self) {
        let other = rt::with(|execution| {
            self.is_ready[execution.current].set(true);
            self.next_thread(execution)
                .filter(|&next| next != execution.current)
        });
        if other.is_some() {
            self.decided.set(other);
            self.park();
        }
    }

    fn scripted(&self, execution: &Execution) -> Option<Step> {
        self.script.as_ref()?.get(execution.log.len()).copied()
    }

    fn next_thread(&self, execution: &Execution) -> Option<usize> {
        let is_awake = |thread: &usize| execution.threads[*thread].status == Status::Runnable;
        let awake = || (0..execution.threads.len()).filter(is_awake);
        let is_between_steps = |thread: &usize| !self.is_ready[*thread].get();
        // The current thread first: it may be inside a call to shuttle that must return unbroken.
        let current = awake().filter(|&thread| thread == execution.current);
        if let Some(thread) = current.chain(awake()).find(is_between_steps) {
            return Some(thread);
        }

        let scripted = self.scripted(execution).map(|Step(thread, ..)| thread);
        let next = awake()
            .find(|&thread| Some(thread) == scripted)
            .or_else(|| {
                // To queue for a held mutex now is the same as to ask for it later.
                let mut ready = self.ready.borrow_mut();
                ready.clear();
                ready.extend(awake().filter(|&t| !execution.would_queue(t)));
                if ready.is_empty() {
                    ready.push(awake().next()?);
                }
                Some(self.scheduler.borrow_mut().pick(&ready, self.last.get()))
            })?;
        self.is_ready[next].set(false);
        self.last.set(next);
        Some(next)
    }
}

impl Engine for Shuttle {
    fn max_threads(&self) -> usize {
        MAX_THREADS
    }

    fn spawn(&self, body: Body) {
        shuttle::thread::spawn(body);
    }

    fn park(&self) {
        // shuttle's plainest scheduling point. `next_thread` never picks a blocked thread.
        shuttle::thread::sleep(Duration::ZERO);
    }

    fn idle(&self) {
        let me = rt::with(|execution| execution.current);
        self.scheduler.borrow_mut().idle(me);
    }

    fn abandon(&self) {
        self.scheduler.borrow_mut().abandon();
    }

    fn quiet_step(&self) {
        if self.script.is_some() {
            self.step();
        }
    }

    fn conflict(&self, _object: usize) {
        self.step();
    }

    fn is_met(&self, need: Need) -> bool {
        self.met.has(need)
    }

    fn require(&self, need: Need) {
        MET.set(MET.get().with(need));
    }

    fn load(&self, _object: usize, _acquires: bool, _is_settled: bool) -> Pick {
        self.step();
        match rt::with(|execution| self.scripted(execution)) {
            Some(Step(.., Some(store))) => Pick::Numbered(store),
            _ => Pick::Newest,
        }
    }

    fn store(&self, _object: usize, _token: u64, _order: Order) {
        self.step();
    }

    fn replays_spurious(&self) -> Option<bool> {
        let script = self.script.as_ref()?;
        let (me, done) = rt::with(|execution| (execution.current, execution.log.len()));
        let mine = script
            .iter()
            .skip(done)
            .find(|Step(thread, ..)| *thread == me);
        Some(matches!(mine, Some(Step(_, Kind::Spurious, ..))))
    }

    fn choose(&self, options: usize) -> usize {
        self.scheduler.borrow_mut().choose(options)
    }
}

struct Adapter(Rc<Shuttle>, Arc<dyn Search>);

impl shuttle::scheduler::Scheduler for Adapter {
    fn new_execution(&mut self) -> Option<Schedule> {
        let Self(engine, search) = self;
        if engine.is_outgrown() {
            return None;
        }
        if !engine.scheduler.borrow_mut().advance() {
            engine.is_finished.set(search.harvest_last());
            return None;
        }
        search.harvest().then(|| {
            engine.last.set(0);
            search.begin(Rc::clone(engine) as _);
            Schedule::new(0)
        })
    }

    fn next_task(&mut self, alive: &[&Task], _: Option<TaskId>, _: bool) -> Option<TaskId> {
        let next = self.0.decided.take().or_else(|| {
            rt::with(|execution| {
                // shuttle has one more scheduling point on a thread's way out.
                let mut alive = alive.iter().map(|task| usize::from(task.id()));
                let leaving =
                    alive.find(|&thread| execution.threads[thread].status == Status::Done);
                leaving.or_else(|| self.0.next_thread(execution))
            })
        });
        next.map(TaskId::from)
    }

    fn next_u64(&mut self) -> u64 {
        unreachable!("the model types ask shuttle for no random numbers")
    }
}
