//! Stands in for [`std::sync::atomic`]. Each method is as std's of the same name.
//!
//! A check never changes the atomic itself, so a `static` starts each execution afresh. It also
//! explores one spurious failure of `compare_exchange_weak` an execution.

use std::fmt;
use std::panic::Location;
use std::sync::atomic as native;
#[doc(no_inline)]
pub use std::sync::atomic::{Ordering, compiler_fence};

use crate::model::rt;
use crate::model::rt::atomics::{self, Atomic, Notation};
use crate::model::rt::object::Id;

/// As [`std::sync::atomic::fence`].
#[track_caller]
pub fn fence(order: Ordering) {
    // First in any case, so that an ordering which std refuses panics here too.
    native::fence(order);
    if rt::is_checking() {
        atomics::fence(order.into(), Location::caller());
    }
}

macro_rules! read_modify_writes {
    ($value:ty, $from_bits:expr; $($method:ident: $apply:expr),* $(,)?) => {$(
        /// As std's.
        #[track_caller]
        pub fn $method(&self, operand: $value, order: Ordering) -> $value {
            let Some(atomic) = self.checked() else {
                return self.inner.$method(operand, order);
            };
            let apply = |old| $apply($from_bits(old), operand) as u64;
            $from_bits(atomic.modify(stringify!($method), order.into(), apply))
        }
    )*};
}

macro_rules! atomic {
    ($name:ident($value:ty), $notation:ident, $from_bits:expr; $($more:tt)*) => {
        #[doc = concat!("As [`std::sync::atomic::", stringify!($name), "`].")]
        #[derive(Default)]
        pub struct $name {
            pub(in crate::model) id: Id,
            inner: native::$name,
        }

        impl $name {
            /// An atomic that holds `value`.
            #[must_use]
            pub const fn new(value: $value) -> Self {
                Self { id: Id::new(), inner: native::$name::new(value) }
            }

            /// As std's.
            #[track_caller]
            pub fn load(&self, order: Ordering) -> $value {
                // In any case, so that an ordering which std refuses panics here too.
                let native = self.inner.load(order);
                self.checked().map_or(native, |atomic| $from_bits(atomic.load(order.into())))
            }

            /// As std's.
            #[track_caller]
            pub fn store(&self, value: $value, order: Ordering) {
                let Some(atomic) = self.checked() else {
                    return self.inner.store(value, order);
                };
                // Only so that an ordering which std refuses panics here too.
                native::$name::default().store(value, order);
                atomic.store(value as u64, order.into());
            }

            /// As std's.
            #[track_caller]
            pub fn compare_exchange(
                &self, current: $value, new: $value, success: Ordering, failure: Ordering,
            ) -> Result<$value, $value> {
                let Some(atomic) = self.checked() else {
                    return self.inner.compare_exchange(current, new, success, failure);
                };
                // Only so that an ordering which std refuses panics here too.
                self.inner.load(failure);
                atomic
                    .compare_exchange(current as u64, new as u64, success.into(), failure.into())
                    .map($from_bits)
                    .map_err($from_bits)
            }

            /// As std's.
            #[track_caller]
            pub fn compare_exchange_weak(
                &self, current: $value, new: $value, success: Ordering, failure: Ordering,
            ) -> Result<$value, $value> {
                match self.checked() {
                    None => self.inner.compare_exchange_weak(current, new, success, failure),
                    Some(atomic) if rt::marks::is_spurious(atomic.site) => {
                        Err($from_bits(atomic.fail_exchange(failure.into())))
                    }
                    Some(_) => self.compare_exchange(current, new, success, failure),
                }
            }

            /// As std's.
            #[track_caller]
            pub fn try_update(
                &self, set: Ordering, fetch: Ordering,
                mut change: impl FnMut($value) -> Option<$value>,
            ) -> Result<$value, $value> {
                let mut seen = self.load(fetch);
                while let Some(new) = change(seen) {
                    match self.compare_exchange(seen, new, set, fetch) {
                        Err(newer) => seen = newer,
                        exchanged => return exchanged,
                    }
                }
                Err(seen)
            }

            /// As std's.
            #[track_caller]
            pub fn fetch_update<F: FnMut($value) -> Option<$value>>(
                &self, set: Ordering, fetch: Ordering, change: F,
            ) -> Result<$value, $value> {
                self.try_update(set, fetch, change)
            }

            /// As std's.
            #[track_caller]
            pub fn update(
                &self, set: Ordering, fetch: Ordering, mut change: impl FnMut($value) -> $value,
            ) -> $value {
                let (Ok(old) | Err(old)) = self.try_update(set, fetch, |old| Some(change(old)));
                old
            }

            /// As std's.
            #[track_caller]
            pub fn get_mut(&mut self) -> &mut $value {
                // Nobody else can reach it, so to the check it becomes a new atomic.
                *self = Self::new(self.final_value());
                self.inner.get_mut()
            }

            /// As std's.
            #[must_use]
            #[track_caller]
            pub fn into_inner(mut self) -> $value {
                self.final_value()
            }

            #[track_caller]
            fn final_value(&mut self) -> $value {
                let exclusive = self.checked().map(|atomic| atomic.load_exclusively());
                exclusive.map_or(*self.inner.get_mut(), $from_bits)
            }

            read_modify_writes! {
                $value, $from_bits;
                swap: |_: $value, new| new,
                fetch_and: |old: $value, mask: $value| old & mask,
                fetch_nand: |old: $value, mask: $value| !(old & mask),
                fetch_or: |old: $value, mask: $value| old | mask,
                fetch_xor: |old: $value, mask: $value| old ^ mask,
                $($more)*
            }

            #[track_caller]
            fn checked(&self) -> Option<Atomic> {
                // Relaxed: within a check nothing writes to `inner`.
                let initial = || self.inner.load(Ordering::Relaxed) as u64;
                Atomic::find(&self.id, initial, Notation::$notation, Location::caller())
            }

            fn peek(&self) -> $value {
                // Relaxed: it is only printed.
                atomics::newest(&self.id).map_or(self.inner.load(Ordering::Relaxed), $from_bits)
            }
        }

        impl From<$value> for $name {
            fn from(value: $value) -> Self {
                Self::new(value)
            }
        }

        impl fmt::Debug for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.peek().fmt(f)
            }
        }
    };
}

macro_rules! integers {
    ($notation:ident: $($name:ident($value:ty)),*) => {$(
        atomic! {
            $name($value), $notation, |bits: u64| bits as $value;
            fetch_add: <$value>::wrapping_add,
            fetch_sub: <$value>::wrapping_sub,
            fetch_max: <$value>::max,
            fetch_min: <$value>::min,
        }
    )*};
}

integers!(Unsigned: AtomicU8(u8), AtomicU16(u16), AtomicU32(u32), AtomicU64(u64), AtomicUsize(usize));
integers!(Signed: AtomicI8(i8), AtomicI16(i16), AtomicI32(i32), AtomicI64(i64), AtomicIsize(isize));
atomic!(AtomicBool(bool), Bool, |bits: u64| bits != 0;);

impl AtomicBool {
    /// As std's.
    #[track_caller]
    pub fn fetch_not(&self, order: Ordering) -> bool {
        self.fetch_xor(true, order)
    }
}
