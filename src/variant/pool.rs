//! Gives each of many writers a single-writer accumulator of its own, called a shard.
//!
//! The hard part is a writer that leaves. If its adds were moved into a common total, a snapshot
//! taken meanwhile could miss them or count them twice. So nothing is ever moved: a shard stays
//! listed with all that it holds, and the next writer carries on from there.
//!
//! A reset cannot clear a shard, which only its writer may store to. It retires the whole list
//! and starts an empty one. Each writer notices on its next add, and takes a new shard.

use std::mem;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use crate::sync::Backend;
use crate::sync::locals::{Key, Local};
use crate::sync::padded::CachePadded;
use crate::sync::primitives::{Lock, Word};

/// The writing handle of a single-writer accumulator.
pub(super) trait Shard: Send + Sized + 'static {
    /// What it takes to make one.
    type Setup: Send + Sync;
    type Reader: Clone + Send + Sync;

    fn create(setup: &Self::Setup) -> (Self, Self::Reader);
    /// A handle that takes this one's place. `Drop` cannot move the handle itself.
    fn successor(&self) -> Self;
}

pub(super) struct Pool<S: Shard, B: Backend> {
    key: Key,
    shared: Arc<Shared<S, B>>,
}

struct Shared<S: Shard, B: Backend> {
    setup: S::Setup,
    shards: B::Lock<Generation<S, B>>,
}

/// The shards made since the last reset.
struct Generation<S: Shard, B: Backend> {
    /// One per shard. A snapshot clones the `Arc`, and so reads the shards without the lock.
    readers: Arc<Vec<S::Reader>>,
    /// The shards that have no writer.
    vacant: Vec<S>,
    /// 1 after a reset. Every add loads it, so it has a cache line that nothing else dirties.
    retired: Arc<CachePadded<B::Word>>,
}

impl<S: Shard, B: Backend> Generation<S, B> {
    fn new() -> Self {
        Self {
            readers: Arc::default(),
            vacant: Vec::new(),
            retired: Arc::new(CachePadded::new(Word::named(format_args!("retired"), 0))),
        }
    }
}

impl<S: Shard, B: Backend> Pool<S, B> {
    pub(super) fn new(setup: S::Setup) -> Self {
        let shards = Lock::named(format_args!("shards"), Generation::new());
        Self {
            key: Key::unique(),
            shared: Arc::new(Shared { setup, shards }),
        }
    }

    pub(super) fn setup(&self) -> &S::Setup {
        &self.shared.setup
    }

    pub(super) fn lease(&self) -> Lease<S, B> {
        Lease::new(&self.shared)
    }

    /// Runs `update` on the shard that this thread keeps until it ends.
    #[inline]
    pub(super) fn on_this_thread<R>(&self, update: impl FnOnce(&mut S) -> R) -> R {
        let (mut update, mut result) = (Some(update), None);
        B::with_locals(|locals| {
            if let Some(mut lease) = locals.get(self.key, || self.lease()) {
                result = update.take().map(|update| update(lease.shard()));
            }
        });
        result.unwrap_or_else(|| self.on_a_spare(update.expect("it has not run")))
    }

    /// For an update from a thread-local's destructor, or from inside a value's own `add`.
    #[cold]
    fn on_a_spare<R>(&self, update: impl FnOnce(&mut S) -> R) -> R {
        update(self.lease().shard())
    }

    pub(super) fn readers(&self) -> Arc<Vec<S::Reader>> {
        self.shared
            .shards
            .with(|shards| Arc::clone(&shards.readers))
    }

    pub(super) fn reset(&self) {
        // Returned, so that the old shards are freed after the lock is released.
        let _old = self.shared.shards.with(|shards| {
            // Relaxed: it carries no data, and an add that comes after the reset cannot miss it.
            shards.retired.store(1, Relaxed);
            mem::replace(shards, Generation::new())
        });
    }
}

/// The sole right to write to one shard, until this is dropped.
pub(super) struct Lease<S: Shard, B: Backend> {
    shard: S,
    retired: Arc<CachePadded<B::Word>>,
    /// Weak, so that a thread that once added does not keep every shard alive.
    pool: Weak<Shared<S, B>>,
}

impl<S: Shard, B: Backend> Lease<S, B> {
    fn new(pool: &Arc<Shared<S, B>>) -> Self {
        // The lock puts the last writer's stores to a vacant shard before the next writer's.
        pool.shards.with(|shards| Self {
            shard: shards.vacant.pop().unwrap_or_else(|| {
                let (shard, reader) = S::create(&pool.setup);
                Arc::make_mut(&mut shards.readers).push(reader);
                shard
            }),
            retired: Arc::clone(&shards.retired),
            pool: Arc::downgrade(pool),
        })
    }

    #[inline]
    pub(super) fn shard(&mut self) -> &mut S {
        // Relaxed: an add that misses the flag races with the reset, and counts as before it.
        if self.retired.load(Relaxed) != 0 {
            self.renew();
        }
        &mut self.shard
    }

    #[cold]
    fn renew(&mut self) {
        if let Some(pool) = self.pool.upgrade() {
            let mut retired = mem::replace(self, Self::new(&pool));
            // A retired shard is not given back, so its drop need not take the lock.
            retired.pool = Weak::new();
        }
    }
}

impl<S: Shard, B: Backend> Drop for Lease<S, B> {
    fn drop(&mut self) {
        if let Some(pool) = self.pool.upgrade() {
            pool.shards.with(|shards| {
                if Arc::ptr_eq(&shards.retired, &self.retired) {
                    shards.vacant.push(self.shard.successor());
                }
            });
        }
    }
}

impl<S: Shard, B: Backend> Local for Lease<S, B> {
    fn is_orphan(&self) -> bool {
        self.pool.strong_count() == 0
    }
}
