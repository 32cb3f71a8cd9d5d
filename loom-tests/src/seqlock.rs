//! A seqlock over a sum and a count, with one ordering or one step open to change.

use std::sync::atomic::Ordering::{self, Acquire, Relaxed, Release};

use accumulus::check::{Check, Scenario};
use accumulus::model::hint::spin_loop;
use accumulus::model::sync::atomic::{AtomicU64, fence};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Flaw {
    #[default]
    None,
    /// Correct, and stronger than it need be.
    NeedlessSeqCst,
    NoReleaseFence,
    NoAcquireFence,
    RelaxedPublish,
    RelaxedFirstLoad,
    ReleaseStoreForFence,
    AcquireLoadForFence,
    NoOddMark,
    NoOddCheck,
    NoSecondLoad,
    EarlyPublish,
}

#[derive(Default)]
pub struct Seqlock {
    flaw: Flaw,
    sequence: AtomicU64,
    sum: AtomicU64,
    count: AtomicU64,
}

impl Seqlock {
    fn unless(&self, flaw: Flaw, right: Ordering, flawed: Ordering) -> Ordering {
        if self.flaw == flaw { flawed } else { right }
    }

    fn add(&self, input: u64) {
        let sequence = self.sequence.load(Relaxed);
        if self.flaw != Flaw::NoOddMark {
            self.sequence.store(
                sequence + 1,
                self.unless(Flaw::ReleaseStoreForFence, Relaxed, Release),
            );
        }
        if !matches!(self.flaw, Flaw::NoReleaseFence | Flaw::ReleaseStoreForFence) {
            fence(Release);
        }
        let order = self.unless(Flaw::NeedlessSeqCst, Relaxed, Ordering::SeqCst);
        self.sum.store(self.sum.load(Relaxed) + input, order);
        if self.flaw == Flaw::EarlyPublish {
            self.sequence.store(sequence + 2, Release);
        }
        self.count.store(sequence / 2 + 1, Relaxed);
        self.sequence.store(
            sequence + 2,
            self.unless(Flaw::RelaxedPublish, Release, Relaxed),
        );
    }

    fn read(&self) -> (u64, u64) {
        loop {
            let before = self
                .sequence
                .load(self.unless(Flaw::RelaxedFirstLoad, Acquire, Relaxed));
            if before.is_multiple_of(2) || self.flaw == Flaw::NoOddCheck {
                let value = (self.sum.load(Relaxed), self.count.load(Relaxed));
                if !matches!(self.flaw, Flaw::NoAcquireFence | Flaw::AcquireLoadForFence) {
                    fence(Acquire);
                }
                let order = self.unless(Flaw::AcquireLoadForFence, Relaxed, Acquire);
                if self.flaw == Flaw::NoSecondLoad || self.sequence.load(order) == before {
                    return value;
                }
            }
            spin_loop();
        }
    }
}

/// One add against one read.
pub fn check(flaw: Flaw) -> Check<std::sync::Arc<Seqlock>> {
    let create = move || Seqlock {
        flaw,
        ..Seqlock::default()
    };
    Check::shared(create, [1], Seqlock::add, Seqlock::read)
        .scenarios([Scenario::Heartbeat])
        .reads(1)
}
