//! Futures on model threads.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::{PoisonError, TryLockError};
use std::task::{Context, Waker};

use accumulus_checker::model::sync::{Arc, Mutex, MutexGuard};
use accumulus_checker::model::{future, has_points_of_loom};

use crate::thread::yield_now;
use crate::waker::{Count, counted};

/// Polls `future` until it is ready, and sleeps whenever it is not. A wake-up that is lost is a
/// deadlock, and a waker that is never dropped is a leak.
#[track_caller]
pub fn block_on<F: IntoFuture>(future: F) -> F::Output {
    let (mut future, mut waker) = (pin!(future.into_future()), None);
    // Made here, so that a leak names the caller.
    let mut count = Some(Arc::new(Count));
    future::block_on(poll_fn(|context| {
        let waker = waker.get_or_insert_with(|| {
            counted(
                context.waker().clone(),
                count.take().expect("only the first poll takes it"),
            )
        });
        future.as_mut().poll(&mut Context::from_waker(waker))
    }))
}

/// A place for the waker of one task, which any thread may wake.
#[derive(Debug, Default)]
pub struct AtomicWaker(Mutex<Option<Waker>>);

impl AtomicWaker {
    /// One with no waker.
    #[must_use]
    pub fn new() -> Self {
        Self::default()
    }

    /// Keeps `waker` in the place of the last. If another thread is registering, this may wake
    /// `waker` and keep nothing.
    #[track_caller]
    pub fn register(&self, waker: Waker) {
        // Only in loom's schedules is a `take_waker` one step, so that it never makes this fail.
        let mut slot = match has_points_of_loom().then(|| self.0.try_lock()) {
            None => self.slot(),
            Some(Ok(slot)) => slot,
            Some(Err(TryLockError::Poisoned(poison))) => poison.into_inner(),
            Some(Err(TryLockError::WouldBlock)) => {
                waker.wake();
                return yield_now();
            }
        };
        // As in loom, a wake waits until the last one is dropped.
        *slot = Some(waker);
    }

    /// As [`register`](Self::register), with a clone.
    #[track_caller]
    pub fn register_by_ref(&self, waker: &Waker) {
        self.register(waker.clone());
    }

    /// Wakes the task, if it has registered since it was last woken.
    #[track_caller]
    pub fn wake(&self) {
        self.take_waker().into_iter().for_each(Waker::wake);
    }

    /// Takes the waker out.
    #[track_caller]
    pub fn take_waker(&self) -> Option<Waker> {
        self.slot().take()
    }

    #[track_caller]
    fn slot(&self) -> MutexGuard<'_, Option<Waker>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
