use std::collections::VecDeque;
use std::sync::Arc;

use crate::model::sync::{Condvar, Mutex};
use crate::sync::primitives::Lock;

/// A queue between model threads.
pub(crate) struct Mailbox<T> {
    queue: Mutex<VecDeque<T>>,
    arrival: Condvar,
}

impl<T: Send> Mailbox<T> {
    /// Two handles on one new mailbox.
    pub(crate) fn pair(name: &str) -> (Arc<Self>, Arc<Self>) {
        let mailbox = Arc::new(Self {
            queue: Lock::named(format_args!("{name}"), VecDeque::new()),
            arrival: Condvar::new(),
        });
        (Arc::clone(&mailbox), mailbox)
    }

    pub(crate) fn send(&self, message: T) {
        // Under the lock, so that the notification adds no interleavings of its own.
        self.queue.with(|queue| {
            queue.push_back(message);
            self.arrival.notify_all();
        });
    }

    pub(crate) fn receive(&self) -> T {
        const UNPOISONED: &str = "nothing panics under the lock";
        let mut queue = self.queue.lock().expect(UNPOISONED);
        loop {
            if let Some(message) = queue.pop_front() {
                return message;
            }
            // A spurious wake-up would only repeat this turn, and tell nothing of the checked code.
            queue = self.arrival.wait_until_notified(queue).expect(UNPOISONED);
        }
    }
}
