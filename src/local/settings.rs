//! What a runner tells its event loop.

use super::retries::Backoff;
use super::{Cancellation, Progress};
use crate::protocol::Driver;
use crate::sync::Std;

pub(super) struct Settings<'a> {
    pub(super) driver: &'a Driver<Std>,
    pub(super) threads: usize,
    pub(super) max_attempts: u32,
    pub(super) backoff: Backoff,
    pub(super) cancellation: Cancellation,
    pub(super) on_heartbeat: Box<dyn Fn() + Send + Sync + 'a>,
    pub(super) on_progress: Box<dyn Fn(Progress) + Send + Sync + 'a>,
}
