//! The numbers of threads, objects and events within one graph. Each has a type of its own, so that
//! none can be taken for another.

use std::fmt;
use std::marker::PhantomData;
use std::num::NonZeroU32;
use std::ops::{Deref, DerefMut, Index, IndexMut, Range};

/// A place in an [`IdVec`].
pub(crate) trait Id: Copy {
    fn new(index: usize) -> Self;
    fn index(self) -> usize;
}

// Users' tests are seldom optimised, and every step goes through these. Hence `inline(always)`.
macro_rules! id {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        // One more than the index, so that an `Option` takes no more room.
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub(crate) struct $name(NonZeroU32);

        impl $name {
            #[inline(always)]
            pub(crate) const fn new(index: usize) -> Self {
                debug_assert!(index < u32::MAX as usize);
                match NonZeroU32::new(index as u32 + 1) {
                    Some(number) => Self(number),
                    None => panic!("the limit on steps keeps every id within 32 bits"),
                }
            }

            #[inline(always)]
            pub(crate) const fn index(self) -> usize {
                self.0.get() as usize - 1
            }
        }

        impl Id for $name {
            #[inline(always)]
            fn new(index: usize) -> Self {
                Self::new(index)
            }

            #[inline(always)]
            fn index(self) -> usize {
                self.index()
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                write!(f, "{}({})", stringify!($name), self.index())
            }
        }
    };
}

id! {
    /// Threads are numbered as they are spawned.
    ThreadId
}
id! {
    /// Objects are numbered as they are first used.
    ObjectId
}
id! {
    /// Events are numbered as they are added, so a lower one ran earlier.
    EventId
}

impl ThreadId {
    pub(crate) const MAIN: Self = Self::new(0);

    /// As the operand of a join, or the value of a spawn.
    pub(crate) fn to_bits(self) -> u64 {
        self.index() as u64
    }

    pub(crate) fn from_bits(bits: u64) -> Self {
        Self::new(bits as usize)
    }
}

impl Default for ThreadId {
    fn default() -> Self {
        Self::MAIN
    }
}

impl EventId {
    pub(crate) fn next(self) -> Self {
        Self::new(self.index() + 1)
    }
}

/// The ids with these indices.
#[inline]
pub(crate) fn ids<I: Id>(
    indices: Range<usize>,
) -> impl DoubleEndedIterator<Item = I> + ExactSizeIterator + Clone + use<I> {
    indices.map(I::new)
}

/// A vector that only ids of one type can index.
#[derive(Clone, Debug)]
pub(crate) struct IdVec<I, T>(Vec<T>, PhantomData<I>);

impl<I: Id, T> IdVec<I, T> {
    pub(crate) fn with_capacity(capacity: usize) -> Self {
        Vec::with_capacity(capacity).into()
    }

    pub(crate) fn capacity(&self) -> usize {
        self.0.capacity()
    }

    /// The id that [`push`](Self::push) gives next.
    #[inline(always)]
    pub(crate) fn next_id(&self) -> I {
        I::new(self.0.len())
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, item: T) -> I {
        let id = self.next_id();
        self.0.push(item);
        id
    }

    #[inline(always)]
    pub(crate) fn get(&self, id: I) -> Option<&T> {
        self.0.get(id.index())
    }

    #[inline(always)]
    pub(crate) fn get_mut(&mut self, id: I) -> Option<&mut T> {
        self.0.get_mut(id.index())
    }

    #[inline]
    pub(crate) fn ids(
        &self,
    ) -> impl DoubleEndedIterator<Item = I> + ExactSizeIterator + Clone + use<I, T> {
        ids(0..self.0.len())
    }

    #[inline]
    pub(crate) fn iter_ids(&self) -> impl DoubleEndedIterator<Item = (I, &T)> + Clone {
        let items = self.0.iter().enumerate();
        items.map(|(index, item)| (I::new(index), item))
    }

    /// The items with a lower id.
    #[inline]
    pub(crate) fn before(&self, id: I) -> &[T] {
        &self.0[..id.index()]
    }

    /// The item with this id, which is made if there is none yet.
    #[inline]
    pub(crate) fn entry(&mut self, id: I) -> &mut T
    where
        T: Default,
    {
        if self.0.len() <= id.index() {
            self.0.resize_with(id.index() + 1, T::default);
        }
        &mut self[id]
    }

    pub(crate) fn clear(&mut self) {
        self.0.clear();
    }

    /// Starts again with `length` copies of `item`.
    #[inline]
    pub(crate) fn refill(&mut self, length: usize, item: T)
    where
        T: Clone,
    {
        self.0.clear();
        self.0.resize(length, item);
    }
}

impl<I, T> Default for IdVec<I, T> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<I, T> From<Vec<T>> for IdVec<I, T> {
    fn from(items: Vec<T>) -> Self {
        Self(items, PhantomData)
    }
}

impl<I, T> FromIterator<T> for IdVec<I, T> {
    fn from_iter<Items: IntoIterator<Item = T>>(items: Items) -> Self {
        Vec::from_iter(items).into()
    }
}

impl<I, T> Deref for IdVec<I, T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<I, T> DerefMut for IdVec<I, T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}

impl<I: Id, T> Index<I> for IdVec<I, T> {
    type Output = T;

    #[inline(always)]
    fn index(&self, id: I) -> &T {
        &self.0.as_slice()[id.index()]
    }
}

impl<I: Id, T> IndexMut<I> for IdVec<I, T> {
    #[inline(always)]
    fn index_mut(&mut self, id: I) -> &mut T {
        &mut self.0.as_mut_slice()[id.index()]
    }
}
