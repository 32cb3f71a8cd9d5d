//! A parallel iterator that measures its items, and knows whether it saw them all.
//!
//! rayon pushes items into a *consumer*, which it splits into *folders* that take the items and
//! *reducers* that join their results. Each of the three is wrapped here, to carry a value beside
//! the real result. rayon skips items only after a consumer or a folder has said that it is *full*,
//! so the value is whole if none ever has.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use rayon::iter::ParallelIterator;
use rayon::iter::plumbing::{Consumer, Folder, Reducer, UnindexedConsumer};

use crate::value::Value;

pub(super) struct Tracked<I, V, M, C> {
    items: I,
    measure: M,
    commit: C,
    value: PhantomData<V>,
}

impl<I, V, M, C: FnOnce(V)> Tracked<I, V, M, C> {
    pub(super) fn new(items: I, measure: M, commit: C) -> Self {
        Self {
            items,
            measure,
            commit,
            value: PhantomData,
        }
    }
}

impl<I, V, M, C> ParallelIterator for Tracked<I, V, M, C>
where
    I: ParallelIterator,
    V: Value,
    M: Fn(&I::Item) -> V::Input + Send + Sync,
    C: FnOnce(V) + Send,
{
    type Item = I::Item;

    fn drive_unindexed<N: UnindexedConsumer<I::Item>>(self, next: N) -> N::Result {
        let pass = Pass {
            measure: self.measure,
            is_cut_short: AtomicBool::new(false),
            value: PhantomData::<V>,
        };
        let (result, value) = self.items.drive_unindexed(Measuring { next, pass: &pass });
        if !pass.is_cut_short.into_inner() {
            (self.commit)(*value);
        }
        result
    }
}

/// What all the threads of one pass over the items share.
struct Pass<V, M> {
    measure: M,
    is_cut_short: AtomicBool,
    value: PhantomData<V>,
}

impl<V, M> Pass<V, M> {
    fn note_if_full(&self, is_full: bool) -> bool {
        if is_full {
            // Relaxed: it is read only after rayon has joined all the work.
            self.is_cut_short.store(true, Relaxed);
        }
        is_full
    }
}

/// Wraps a consumer.
struct Measuring<'a, N, V, M> {
    next: N,
    pass: &'a Pass<V, M>,
}

impl<'a, T, N, V, M> Consumer<T> for Measuring<'a, N, V, M>
where
    N: Consumer<T>,
    V: Value,
    M: Fn(&T) -> V::Input + Sync,
{
    type Folder = Adding<'a, N::Folder, V, M>;
    type Reducer = Merging<N::Reducer>;
    // Boxed, because rayon recurses with it.
    type Result = (N::Result, Box<V>);

    fn split_at(self, index: usize) -> (Self, Self, Self::Reducer) {
        let ((left, right, reducer), pass) = (self.next.split_at(index), self.pass);
        let wrap = |next| Self { next, pass };
        (wrap(left), wrap(right), Merging(reducer))
    }

    fn into_folder(self) -> Self::Folder {
        Adding {
            next: self.next.into_folder(),
            pass: self.pass,
            value: Box::default(),
        }
    }

    fn full(&self) -> bool {
        self.pass.note_if_full(self.next.full())
    }
}

impl<T, N, V, M> UnindexedConsumer<T> for Measuring<'_, N, V, M>
where
    N: UnindexedConsumer<T>,
    V: Value,
    M: Fn(&T) -> V::Input + Sync,
{
    fn split_off_left(&self) -> Self {
        Self {
            next: self.next.split_off_left(),
            pass: self.pass,
        }
    }

    fn to_reducer(&self) -> Self::Reducer {
        Merging(self.next.to_reducer())
    }
}

/// Wraps a folder.
struct Adding<'a, F, V, M> {
    next: F,
    pass: &'a Pass<V, M>,
    value: Box<V>,
}

impl<T, F: Folder<T>, V: Value, M: Fn(&T) -> V::Input> Folder<T> for Adding<'_, F, V, M> {
    type Result = (F::Result, Box<V>);

    fn consume(mut self, item: T) -> Self {
        self.value.add((self.pass.measure)(&item));
        self.next = self.next.consume(item);
        self
    }

    fn complete(self) -> Self::Result {
        (self.next.complete(), self.value)
    }

    fn full(&self) -> bool {
        self.pass.note_if_full(self.next.full())
    }
}

/// Wraps a reducer.
struct Merging<R>(R);

impl<T, R: Reducer<T>, V: Value> Reducer<(T, Box<V>)> for Merging<R> {
    fn reduce(self, (left, mut value): (T, Box<V>), (right, later): (T, Box<V>)) -> (T, Box<V>) {
        value.merge(&later);
        (self.0.reduce(left, right), value)
    }
}
