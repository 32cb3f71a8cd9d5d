//! Reading several accumulators at one moment.

use std::any::Any;
use std::fmt::Debug;
use std::sync::Arc;

use super::entry::{AnyEntry, AnyValue};
use super::{Accumulator, AccumulatorId, Options, Tally};
use crate::sync::Backend;

/// One line of [`Driver::accumulators`](super::Driver::accumulators).
///
/// It shares the merged value with the driver, and does not keep the accumulator registered.
#[derive(Clone, Debug)]
pub struct Listed {
    id: AccumulatorId,
    options: Options,
    type_name: String,
    value: Arc<dyn AnyValue>,
}

impl Listed {
    pub(super) fn new(id: AccumulatorId, entry: &dyn AnyEntry, value: Arc<dyn AnyValue>) -> Self {
        Self {
            id,
            options: entry.options().clone(),
            type_name: entry.type_name(),
            value,
        }
    }

    /// The accumulator's id.
    #[must_use]
    pub fn id(&self) -> AccumulatorId {
        self.id
    }

    /// Its name, if it has one.
    #[must_use]
    pub fn name(&self) -> Option<&str> {
        self.options.name.as_deref()
    }

    /// Whether the adds of a failed or killed task count too.
    #[must_use]
    pub fn counts_failed_values(&self) -> bool {
        self.options.count_failed_values
    }

    /// The [name](super::Portable::type_name) of the type that tasks send to it.
    #[must_use]
    pub fn type_name(&self) -> &str {
        &self.type_name
    }

    /// Its merged value, for a log or a page that does not know the type.
    #[must_use]
    pub fn value(&self) -> &dyn Debug {
        &self.value
    }

    /// Its merged value, if the accumulator was registered as a `T`.
    #[must_use]
    pub fn value_as<T: Tally>(&self) -> Option<&T> {
        (&*self.value as &dyn Any).downcast_ref()
    }
}

/// What [`Driver::snapshot`](super::Driver::snapshot) takes: a reference to an [`Accumulator`], or
/// a tuple (of up to 12), an array or a slice of those. This trait is sealed.
pub trait Accumulators: sealed::Sealed {
    /// Their values, in the same shape. An array or a slice gives a `Vec`.
    type Values;

    #[doc(hidden)]
    fn push_ids(&self, ids: &mut Vec<AccumulatorId>);

    /// Takes one value from `next` for each id, in the order of `push_ids`.
    #[doc(hidden)]
    fn values<'a>(&self, next: &mut dyn FnMut() -> &'a dyn Any) -> Self::Values;
}

mod sealed {
    pub trait Sealed {}
}

impl<T: Tally, B: Backend> sealed::Sealed for Accumulator<T, B> {}

impl<T: Tally, B: Backend> Accumulators for Accumulator<T, B> {
    type Values = T;

    fn push_ids(&self, ids: &mut Vec<AccumulatorId>) {
        ids.push(self.id());
    }

    fn values<'a>(&self, next: &mut dyn FnMut() -> &'a dyn Any) -> T {
        let value: &T = next().downcast_ref().expect("an id has one type");
        value.clone()
    }
}

impl<A: Accumulators + ?Sized> sealed::Sealed for &A {}

impl<A: Accumulators + ?Sized> Accumulators for &A {
    type Values = A::Values;

    fn push_ids(&self, ids: &mut Vec<AccumulatorId>) {
        A::push_ids(self, ids);
    }

    fn values<'a>(&self, next: &mut dyn FnMut() -> &'a dyn Any) -> A::Values {
        A::values(self, next)
    }
}

macro_rules! lists {
    ($([$($generics:tt)*] $list:ty),*) => {$(
        impl<$($generics)*> sealed::Sealed for $list {}

        impl<$($generics)*> Accumulators for $list {
            type Values = Vec<A::Values>;

            fn push_ids(&self, ids: &mut Vec<AccumulatorId>) {
                self.iter().for_each(|one| one.push_ids(ids));
            }

            fn values<'a>(&self, next: &mut dyn FnMut() -> &'a dyn Any) -> Self::Values {
                self.iter().map(|one| one.values(next)).collect()
            }
        }
    )*};
}

lists!([A: Accumulators] [A], [A: Accumulators] Vec<A>, [A: Accumulators, const N: usize] [A; N]);

/// Implements the trait for a tuple of these members, and for each shorter one.
macro_rules! tuples {
    () => {};
    ($_first:ident $_name:ident $(, $member:ident $name:ident)*) => {
        tuples!(@one $_first $_name $(, $member $name)*);
        tuples!($($member $name),*);
    };
    (@one $($member:ident $name:ident),*) => {
        impl<$($member: Accumulators),*> sealed::Sealed for ($($member,)*) {}

        impl<$($member: Accumulators),*> Accumulators for ($($member,)*) {
            type Values = ($($member::Values,)*);

            fn push_ids(&self, ids: &mut Vec<AccumulatorId>) {
                let ($($name,)*) = self;
                $($name.push_ids(ids);)*
            }

            fn values<'a>(&self, next: &mut dyn FnMut() -> &'a dyn Any) -> Self::Values {
                let ($($name,)*) = self;
                ($($name.values(next),)*)
            }
        }
    };
}

tuples!(A a, B b, C c, D d, E e, F f, G g, H h, I i, J j, K k, L l);
