//! Runs a future on a model thread.

use std::panic::Location;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};

use super::thread::token::Token;

/// Polls `future` until it is ready, and sleeps whenever it is not.
///
/// In a check, a wake-up that is lost is a deadlock. One poll per execution may come with no
/// wake-up, as any executor's may.
#[track_caller]
pub fn block_on<F: IntoFuture>(future: F) -> F::Output {
    let alarm = Arc::new(Alarm(Token::new()));
    let (waker, mut future) = (Waker::from(Arc::clone(&alarm)), pin!(future.into_future()));
    loop {
        match future.as_mut().poll(&mut Context::from_waker(&waker)) {
            Poll::Ready(output) => return output,
            Poll::Pending => alarm.0.take(Some(Location::caller())),
        }
    }
}

/// Not the thread's own token, which the future may use as well.
struct Alarm(Token);

impl Wake for Alarm {
    fn wake(self: Arc<Self>) {
        self.0.give(None);
    }
}
