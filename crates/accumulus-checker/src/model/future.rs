//! Runs a future on a model thread.

use std::panic::Location;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::task::{Context, Poll, Wake, Waker};

use super::event::id::ThreadId;
use super::rt::context::{has_points_of_loom, try_with};
use super::thread::token::Parker;

/// Polls `future` until it is ready, and sleeps whenever it is not.
///
/// In a check, a wake-up that is lost is a deadlock. One poll per execution may come with no
/// wake-up, as any executor's may.
#[track_caller]
pub fn block_on<F: IntoFuture>(future: F) -> F::Output {
    let alarm = Arc::new(Alarm {
        token: Parker::new(),
        sleeper: model_thread(),
        has_woken_itself: AtomicBool::new(false),
    });
    let (waker, mut future) = (Waker::from(Arc::clone(&alarm)), pin!(future.into_future()));
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending
                if alarm.has_woken_itself.swap(false, Relaxed) && !has_points_of_loom() =>
            {
                alarm.token.take_own(Location::caller())
            }
            Poll::Pending => alarm.token.park(),
        }
    }
}

fn model_thread() -> Option<ThreadId> {
    try_with(|state| state.current)
}

struct Alarm {
    /// Not the thread's own token, which the future may use as well.
    token: Parker,
    sleeper: Option<ThreadId>,
    /// A future that yields does so, and a loop of yields is a spin. `Relaxed`, as only the sleeper
    /// touches it.
    has_woken_itself: AtomicBool,
}

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        if self.sleeper.is_some() && self.sleeper == model_thread() {
            self.has_woken_itself.store(true, Relaxed);
        }
        self.token.give(None);
    }
}
