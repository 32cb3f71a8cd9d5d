//! Stands in for [`std::thread`].

use std::panic::Location;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fmt, io};

use super::rt;

/// As [`std::thread::spawn`]. In a check, a panic in the thread is a violation.
///
/// # Panics
///
/// Outside a check, if the system cannot make a thread.
#[track_caller]
pub fn spawn<F, T>(body: F) -> JoinHandle<T>
where
    F: FnOnce() -> T + Send + 'static,
    T: Send + 'static,
{
    Builder::new().spawn(body).expect("failed to spawn thread")
}

/// As [`std::thread::yield_now`]. In a check it is [`spin_loop`](super::hint::spin_loop).
pub fn yield_now() {
    if rt::is_checking() {
        rt::spins::spin();
    } else {
        std::thread::yield_now();
    }
}

/// As [`std::thread::sleep`]. A check has no clock, so there it is [`yield_now`].
pub fn sleep(duration: Duration) {
    if rt::is_checking() {
        rt::spins::spin();
    } else {
        std::thread::sleep(duration);
    }
}

/// As [`std::thread::Builder`]. The name heads the thread's column in a counterexample.
#[derive(Debug, Default)]
#[must_use]
pub struct Builder {
    name: Option<String>,
}

impl Builder {
    /// A thread with no name.
    pub fn new() -> Self {
        Self::default()
    }

    /// Names the thread.
    pub fn name(mut self, name: String) -> Self {
        self.name = Some(name);
        self
    }

    /// Starts the thread.
    ///
    /// # Errors
    ///
    /// Outside a check, if the system cannot make a thread.
    #[track_caller]
    pub fn spawn<F, T>(self, body: F) -> io::Result<JoinHandle<T>>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        if !rt::is_checking() {
            let mut builder = std::thread::Builder::new();
            if let Some(name) = self.name {
                builder = builder.name(name);
            }
            return builder.spawn(body).map(Handle::Std).map(JoinHandle);
        }
        let result = Arc::new(Mutex::new(None));
        let slot = Arc::clone(&result);
        let body = Box::new(move || {
            let value = body();
            *rt::unpoisoned(&slot) = Some(value);
        });
        let thread = rt::threads::spawn(self.name, body, Location::caller());
        Ok(JoinHandle(Handle::Model(thread, result)))
    }
}

/// As [`std::thread::JoinHandle`].
pub struct JoinHandle<T>(Handle<T>);

enum Handle<T> {
    Std(std::thread::JoinHandle<T>),
    Model(usize, Arc<Mutex<Option<T>>>),
}

impl<T> JoinHandle<T> {
    /// Waits for the thread to end.
    ///
    /// # Errors
    ///
    /// If the thread panicked.
    #[track_caller]
    pub fn join(self) -> std::thread::Result<T> {
        match self.0 {
            Handle::Std(handle) => handle.join(),
            Handle::Model(thread, result) => {
                rt::threads::join(thread, Location::caller());
                let result = rt::unpoisoned(&result).take();
                result.ok_or_else(|| Box::new("the execution was abandoned") as _)
            }
        }
    }
}

impl<T> fmt::Debug for JoinHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinHandle").finish_non_exhaustive()
    }
}

/// Spawns a named thread of a built-in scenario.
#[track_caller]
pub(crate) fn named<T: Send + 'static>(
    name: &str,
    body: impl FnOnce() -> T + Send + 'static,
) -> JoinHandle<T> {
    let thread = Builder::new().name(name.to_owned());
    thread.spawn(body).expect("a check can always spawn")
}
