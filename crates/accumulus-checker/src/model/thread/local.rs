//! Thread-locals with a slot per model thread.

#![expect(unsafe_code, reason = "a value is lent out of the execution's state")]

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::{fmt, ptr};

use crate::model::cell;
use crate::model::rt::context::{try_with, with};

const IS_DESTROYED: &str = "cannot access a Thread Local Storage value during or after destruction";

/// As [`std::thread_local!`]. In a check each model thread has its own value, which is dropped
/// when the thread ends.
#[doc(hidden)]
#[macro_export]
macro_rules! __model_thread_local {
    () => {};
    ($(#[$attribute:meta])* $visibility:vis static $name:ident: $type:ty = const $value:block $(; $($rest:tt)*)?) => {
        $crate::__model_thread_local!($(#[$attribute])* $visibility static $name: $type = $value $(; $($rest)*)?);
    };
    ($(#[$attribute:meta])* $visibility:vis static $name:ident: $type:ty = $value:expr $(; $($rest:tt)*)?) => {
        $(#[$attribute])*
        $visibility static $name: $crate::model::thread::LocalKey<$type> = {
            #[allow(unused_imports)]
            use $crate::model::thread::__local::Unlisted as _;
            #[allow(unused_braces)]
            fn __initialise() -> $type {
                $value
            }
            fn __first_value() -> $type {
                __GIVEN.with(|given| given.take()).unwrap_or_else(__initialise)
            }
            $crate::model::thread::__local::native! {
                static __GIVEN: $crate::model::thread::__local::Given<$type> = const {
                    $crate::model::thread::__local::nothing_given()
                };
                static __DROPPED: $type = __first_value();
                static __KEPT: $crate::model::thread::__local::ManuallyDrop<$type> =
                    $crate::model::thread::__local::ManuallyDrop::new(__first_value());
            }
            $crate::model::thread::__local::key(
                __initialise,
                $crate::model::thread::__local::Original::<$type>::NEEDS_DROP,
                (__GIVEN, __DROPPED, __KEPT),
            )
        };
        $crate::__model_thread_local!($($($rest)*)?);
    };
}

/// As [`std::thread::LocalKey`].
pub struct LocalKey<T: 'static> {
    initialise: fn() -> T,
    /// Whether the value would have a destructor with std's types in the place of the stand-ins.
    needs_drop: bool,
    native: Native<T>,
}

/// std's keys, for use outside a check: the way by which `set` gives a first value, and the value
/// if it needs dropping, or else if it does not.
type Native<T> = (
    std::thread::LocalKey<Given<T>>,
    std::thread::LocalKey<T>,
    std::thread::LocalKey<ManuallyDrop<T>>,
);

/// It has no destructor, so that it works for as long as the thread does.
pub type Given<T> = ManuallyDrop<Cell<Option<T>>>;

/// As a thread starts.
pub const fn nothing_given<T>() -> Given<T> {
    ManuallyDrop::new(Cell::new(None))
}

/// The key of one `thread_local!`.
pub const fn key<T>(initialise: fn() -> T, needs_drop: bool, native: Native<T>) -> LocalKey<T> {
    LocalKey {
        initialise,
        needs_drop,
        native,
    }
}

/// As [`std::thread::AccessError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("already destroyed")]
#[non_exhaustive]
pub struct AccessError;

impl<T: 'static> LocalKey<T> {
    /// As std's.
    ///
    /// # Panics
    ///
    /// During or after the value's destructor.
    #[track_caller]
    pub fn with<F: FnOnce(&T) -> R, R>(&'static self, access: F) -> R {
        self.try_with(access).expect(IS_DESTROYED)
    }

    /// As std's.
    ///
    /// # Errors
    ///
    /// During or after the value's destructor.
    pub fn try_with<F: FnOnce(&T) -> R, R>(&'static self, access: F) -> Result<R, AccessError> {
        self.initialise_with(None, |_, value| access(value))
    }

    /// Makes `given` the first value, or hands it to `access` if there is a value already.
    fn initialise_with<R>(
        &'static self,
        mut given: Option<T>,
        access: impl FnOnce(Option<T>, &T) -> R,
    ) -> Result<R, AccessError> {
        let key = ptr::from_ref(self).addr();
        let value = loop {
            match find(key) {
                Slot::NoCheck => return self.natively(given, access),
                Slot::Destroyed => return Err(AccessError),
                Slot::Holds(value) => break value,
                Slot::Empty => {
                    let value = Box::new(given.take().unwrap_or_else(self.initialise));
                    insert(key, value, self.needs_drop);
                }
            }
        };
        // SAFETY: only a `T` is put under this key. It is boxed, and is dropped only by this thread,
        // after its body has ended and outside any other destructor.
        Ok(access(given, unsafe { &*value.cast::<T>() }))
    }

    fn natively<R>(
        &'static self,
        given: Option<T>,
        access: impl FnOnce(Option<T>, &T) -> R,
    ) -> Result<R, AccessError> {
        let (first, dropped, kept) = &self.native;
        first.with(|first| first.set(given));
        let unused = || first.with(|first| first.take());
        let result = match self.needs_drop {
            true => dropped.try_with(|value| access(unused(), value)),
            false => kept.try_with(|value| access(unused(), value)),
        };
        drop(unused());
        result.or(Err(AccessError))
    }

    /// Makes `value` the first value, or has `replace` put it in the place of the one that there is.
    #[track_caller]
    fn set_with(&'static self, value: T, replace: impl FnOnce(&T, T)) {
        let set = |unused: Option<T>, old: &T| unused.map(|new| replace(old, new));
        self.initialise_with(Some(value), set).expect(IS_DESTROYED);
    }
}

/// What the current model thread has under a key.
enum Slot {
    NoCheck,
    Empty,
    Holds(*const dyn Any),
    Destroyed,
}

fn find(key: usize) -> Slot {
    let slot = try_with(|state| {
        state.depend_on_thread();
        match state.me().locals.iter().find(|(it, _)| *it == key) {
            Some((_, Some(value))) => Slot::Holds(&raw const **value),
            Some((_, None)) => Slot::Destroyed,
            None => Slot::Empty,
        }
    });
    slot.unwrap_or(Slot::NoCheck)
}

fn insert(key: usize, value: Box<dyn Any>, needs_drop: bool) {
    // Locals are dropped from the back. One with no destructor stays usable, as in std.
    with(|state| match needs_drop {
        true => state.me().locals.push_back((key, Some(value))),
        false => state.me().locals.push_front((key, Some(value))),
    });
}

macro_rules! cell_methods {
    ($($cell:ident)::+) => {
        impl<T: 'static> LocalKey<$($cell)::+<T>> {
            /// As std's. It does not run the initialiser.
            #[track_caller]
            pub fn set(&'static self, value: T) {
                self.set_with($($cell)::+::new(value), |old, new| old.set(new.into_inner()));
            }

            /// As std's.
            pub fn get(&'static self) -> T
            where
                T: Copy,
            {
                self.with(|cell| cell.get())
            }

            /// As std's.
            pub fn take(&'static self) -> T
            where
                T: Default,
            {
                self.replace(T::default())
            }

            /// As std's.
            pub fn replace(&'static self, value: T) -> T {
                self.with(|cell| cell.replace(value))
            }
        }
    };
}

cell_methods!(Cell);
cell_methods!(cell::Cell);

impl<T: 'static> LocalKey<RefCell<T>> {
    /// As std's.
    pub fn with_borrow<F: FnOnce(&T) -> R, R>(&'static self, access: F) -> R {
        self.with(|cell| access(&cell.borrow()))
    }

    /// As std's.
    pub fn with_borrow_mut<F: FnOnce(&mut T) -> R, R>(&'static self, access: F) -> R {
        self.with(|cell| access(&mut cell.borrow_mut()))
    }

    /// As std's. It does not run the initialiser.
    #[track_caller]
    pub fn set(&'static self, value: T) {
        self.set_with(RefCell::new(value), |old, new| {
            *old.borrow_mut() = new.into_inner()
        });
    }

    /// As std's.
    pub fn take(&'static self) -> T
    where
        T: Default,
    {
        self.with(RefCell::take)
    }

    /// As std's.
    pub fn replace(&'static self, value: T) -> T {
        self.with(|cell| cell.replace(value))
    }
}

impl<T: 'static> fmt::Debug for LocalKey<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocalKey").finish_non_exhaustive()
    }
}
