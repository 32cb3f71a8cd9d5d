//! A channel. A message that is neither received nor dropped fails the test.

pub use std::sync::mpsc::{RecvError, RecvTimeoutError, SendError, TryRecvError};
use std::time::Duration;

use accumulus_checker::model::sync::{Arc, mpsc as model};

use crate::leaks::{Message, token};

/// As std's.
#[must_use]
#[track_caller]
pub fn channel<T>() -> (Sender<T>, Receiver<T>) {
    let (sender, receiver) = model::channel();
    (Sender(sender), Receiver(receiver))
}

/// As std's.
#[derive(Debug)]
pub struct Sender<T>(model::Sender<(T, Arc<Message>)>);

/// As std's.
#[derive(Debug)]
pub struct Receiver<T>(model::Receiver<(T, Arc<Message>)>);

impl<T> Sender<T> {
    /// As std's.
    ///
    /// # Errors
    ///
    /// If the receiver is gone.
    #[track_caller]
    pub fn send(&self, value: T) -> Result<(), SendError<T>> {
        let sent = self.0.send((value, token(Message)));
        sent.map_err(|SendError((value, _))| SendError(value))
    }
}

impl<T> Clone for Sender<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> Receiver<T> {
    /// As std's.
    ///
    /// # Errors
    ///
    /// If the channel is empty and every sender is gone.
    #[track_caller]
    pub fn recv(&self) -> Result<T, RecvError> {
        Ok(self.0.recv()?.0)
    }

    /// As std's.
    ///
    /// # Errors
    ///
    /// As `recv`, or if timeouts are on and this one runs out.
    #[track_caller]
    pub fn recv_timeout(&self, timeout: Duration) -> Result<T, RecvTimeoutError> {
        Ok(self.0.recv_timeout(timeout)?.0)
    }

    /// As std's.
    ///
    /// # Errors
    ///
    /// If the channel is empty.
    #[track_caller]
    pub fn try_recv(&self) -> Result<T, TryRecvError> {
        Ok(self.0.try_recv()?.0)
    }
}
