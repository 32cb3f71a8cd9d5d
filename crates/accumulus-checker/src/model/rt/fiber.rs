//! A stack for a model thread, which can be suspended and resumed.
//!
//! A fiber that is dropped before it ends is never unwound: its destructors would run in states
//! that the program cannot reach, and could abort the process. Something may still borrow from its
//! frames, or from the thread-locals of the OS thread that it ran on. So both are kept for good.

#![expect(
    unsafe_code,
    reason = "a coroutine is suspended from deep in its own stack"
)]

use std::cell::Cell;
use std::ptr::NonNull;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{self, JoinHandle};

use corosensei::Yielder;
use corosensei::stack::Stack as _;

use super::context::Context;
use super::instrument::Instrument;
use super::stack::{self, Stack};
use super::state::Body;

/// What model threads run on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stacks {
    /// Coroutines of the engine's thread. They are fast, and share std's thread-locals.
    Coroutines,
    /// An OS thread each, of which one runs at a time.
    OsThreads,
}

/// It yields the lowest address that it has in use.
type Coroutine = corosensei::Coroutine<(), usize, (), &'static mut Stack>;

thread_local! {
    /// Suspends the fiber that is running.
    static YIELDER: Cell<Option<NonNull<Yielder<(), usize>>>> = const { Cell::new(None) };
    static HAS_ABANDONED: Cell<bool> = const { Cell::new(false) };
}

/// Hands control to the engine, until it resumes this fiber.
///
/// Only the frames above its caller's are sure to count as [`Fiber::locals`], or to be kept if the
/// fiber is abandoned. So its caller must be `#[inline(never)]`, and have a small frame.
// After a switch of stacks the processor mispredicts each return, so a frame fewer saves time.
#[inline(always)]
pub(super) fn suspend() {
    let mine = YIELDER.get().expect("only a model thread is suspended");
    // SAFETY: `resume` clears the pointer however the fiber stops, and each fiber sets its own when
    // it goes on. So it is that of the running coroutine.
    unsafe { mine.as_ref() }.suspend((&raw const mine).addr());
    YIELDER.set(Some(mine));
}

/// For an OS thread that has run executions, and has no more to do. It returns only if the thread
/// may end.
pub(crate) fn outlive_abandoned() {
    stack::share();
    while HAS_ABANDONED.get() {
        thread::park();
    }
}

fn coroutine(stack: &'static mut Stack, body: Body) -> Coroutine {
    Coroutine::with_stack(stack, move |yielder, ()| {
        YIELDER.set(Some(yielder.into()));
        body();
    })
}

/// Returns the lowest address that the coroutine has in use, unless it has ended.
#[inline]
fn resume(coroutine: &mut Coroutine, context: Context) -> Option<usize> {
    struct Restore(Option<NonNull<Yielder<(), usize>>>);

    impl Drop for Restore {
        #[inline]
        fn drop(&mut self) {
            YIELDER.set(self.0);
        }
    }

    let _outer = Restore(YIELDER.get());
    context.enter(|| coroutine.resume(()).as_yield())
}

pub(super) struct Fiber {
    /// `None` once it has ended.
    running: Option<Running>,
    /// The coroutine borrows it.
    stack: NonNull<Stack>,
    bytes: usize,
    /// The lowest address in use when it was last suspended.
    frames: usize,
}

enum Running {
    Coroutine(Coroutine, Context),
    /// The thread runs a coroutine too, so that every model thread has a stack of ours.
    OsThread {
        go: Sender<()>,
        paused: Receiver<usize>,
        thread: JoinHandle<()>,
    },
}

impl Fiber {
    /// `body` must not unwind. The fiber must be resumed at least once.
    pub(super) fn new(stacks: Stacks, size: Option<usize>, context: Context, body: Body) -> Self {
        let (bytes, stack) = stack::take(size);
        let mut stack = NonNull::from(Box::leak(stack));
        // SAFETY: a coroutine reads it only when it is made and while it is resumed or dropped, and
        // this fiber uses it only in between.
        let lent = unsafe { stack.as_mut() };
        let running = match stacks {
            Stacks::Coroutines => Running::Coroutine(coroutine(lent, body), context),
            Stacks::OsThreads => {
                let ((go, turn), (pause, paused)) = (channel(), channel());
                let wait_for_turn = move || {
                    while turn.recv().is_err() {
                        thread::park();
                    }
                };
                let thread = thread::spawn(move || {
                    wait_for_turn();
                    let mut coroutine = coroutine(lent, body);
                    while let Some(frames) = resume(&mut coroutine, context) {
                        let _ = pause.send(frames);
                        wait_for_turn();
                    }
                });
                Running::OsThread { go, paused, thread }
            }
        };
        Self {
            running: Some(running),
            stack,
            bytes,
            frames: 0,
        }
    }

    /// Runs the fiber until it is suspended, with `stamp` on the objects that it makes. Returns
    /// whether it ended instead.
    #[inline]
    pub(super) fn resume(&mut self, stamp: u64) -> bool {
        let running = self
            .running
            .as_mut()
            .expect("an ended fiber is not resumed");
        // SAFETY: as in `new`.
        stack::set_stamp(unsafe { self.stack.as_mut() }, stamp);
        let frames = match running {
            Running::Coroutine(coroutine, context) => resume(coroutine, *context),
            Running::OsThread { go, paused, .. } => {
                go.send(()).ok().and_then(|()| paused.recv().ok())
            }
        };
        match frames {
            Some(frames) => self.frames = frames,
            None => {
                // Its std thread-locals are dropped before any other model thread runs.
                if let Some(Running::OsThread { thread, .. }) = self.running.take() {
                    drop(thread.join());
                }
            }
        }
        frames.is_none()
    }

    /// A hash of a suspended fiber's local variables, where the platform allows it.
    pub(super) fn locals(&self, instrument: Option<&dyn Instrument>) -> Option<u64> {
        self.running.as_ref()?;
        // SAFETY: as in `new`.
        let own = unsafe { self.stack.as_ref() }.base().get();
        let base = instrument.and_then(|it| it.stack_base(self.frames));
        stack::hash(self.frames, base.unwrap_or(own))
    }

    /// Called once, when the coroutine is gone or will never run again.
    fn take_stack(&mut self) -> (usize, Box<Stack>) {
        // SAFETY: the pointer came from a box, and nothing else uses it any more.
        (self.bytes, unsafe { Box::from_raw(self.stack.as_ptr()) })
    }
}

impl Drop for Fiber {
    fn drop(&mut self) {
        match self.running.take() {
            None => return stack::give_back(self.take_stack()),
            Some(Running::Coroutine(coroutine, _)) => {
                std::mem::forget(coroutine);
                // The random tests leave millions of threads in deadlocks, and nothing outside an
                // execution borrows from those.
                if cfg!(test) {
                    return stack::give_back(self.take_stack());
                }
                HAS_ABANDONED.set(true);
            }
            // With its channel closed, it parks for good.
            Some(Running::OsThread { .. }) => {}
        }
        stack::give_back_below(self.take_stack(), self.frames);
    }
}
