//! Stands in for [`std::sync::atomic`]. Each method is as std's of the same name.
//!
//! A `static` starts each execution with its declared value. A check also has
//! `compare_exchange_weak` fail for no reason. There is no `as_ptr` or
//! `from_ptr`, since a check could not see what is done through them.

use std::fmt;
use std::panic::Location;
use std::ptr;
use std::sync::atomic as native;
#[doc(no_inline)]
pub use std::sync::atomic::{Ordering, compiler_fence};

use crate::model::event::op::{Class, Effect, Method, Op, Point, StepKind};
use crate::model::rt::object::{Fresh, Id, Word};
use crate::model::rt::state::Notation;
use crate::model::rt::{self, marks, spurious};

const READ: Class = Class::Read(|_, _| Effect::Read);

static FENCE: Method = Method::new("fence", StepKind::Fence, Class::Fence).audited();
static LOAD: Method = Method::new("load", StepKind::Load, READ)
    .audited()
    .at(Point::Load);
static LOAD_EXCLUSIVELY: Method = Method::new("load", StepKind::Load, Class::ReadExclusively);
static STORE: Method = Method::new("store", StepKind::Store, Class::Store)
    .audited()
    .at(Point::Write);
static EXCHANGE: Method = exchange(Class::Read(|old, [current, new]| match old == current {
    true => Effect::Write(new),
    false => Effect::Read,
}));
static FAIL_TO_EXCHANGE: Method = exchange(READ);

const fn exchange(class: Class) -> Method {
    let method = Method::new("compare_exchange", StepKind::Modify, class);
    method
        .or_else("compare_exchange", StepKind::Load)
        .audited()
        .at(Point::Write)
}

/// As [`spin_loop`](crate::model::hint::spin_loop).
#[deprecated(note = "use `hint::spin_loop`")]
pub fn spin_loop_hint() {
    crate::model::hint::spin_loop();
}

/// As [`std::sync::atomic::fence`].
#[track_caller]
pub fn fence(order: Ordering) {
    // std's also for an ordering that it refuses, so that this panics as it does.
    if !rt::is_checking() || order == Ordering::Relaxed {
        return native::fence(order);
    }
    let op = Op::new(&FENCE, Some(Location::caller()));
    let orders = (order.into(), order.into());
    rt::perform(Op { orders, ..op });
}

#[track_caller]
fn access(word: Word, method: &'static Method, operands: [u64; 2], orders: [Ordering; 2]) -> u64 {
    rt::perform(Op {
        operands,
        orders: (orders[0].into(), orders[1].into()),
        ..word.op(method, Some(Location::caller()))
    })
}

/// A value that an atomic can hold, as the 64 bits that a check keeps.
trait Bits: Copy {
    const NOTATION: Notation;
    fn to_bits(self) -> u64;
    fn from_bits(bits: u64) -> Self;
}

impl Bits for bool {
    const NOTATION: Notation = Notation::Bool;

    fn to_bits(self) -> u64 {
        self.into()
    }

    fn from_bits(bits: u64) -> Self {
        bits != 0
    }
}

impl<T> Bits for *mut T {
    const NOTATION: Notation = Notation::Pointer;

    fn to_bits(self) -> u64 {
        self.expose_provenance() as u64
    }

    fn from_bits(bits: u64) -> Self {
        ptr::with_exposed_provenance_mut(bits as usize)
    }
}

/// Methods that combine the old value, as a `$as`, with an `$operand`.
macro_rules! read_modify_writes {
    ($value:ty, $operand:ty, $as:ty; $($method:ident: $apply:expr),* $(,)?) => {$(
        /// As std's.
        #[track_caller]
        pub fn $method(&self, operand: $operand, order: Ordering) -> $value {
            static METHOD: Method = Method::new(
                stringify!($method),
                StepKind::Modify,
                Class::Read(|old, [operand, _]| {
                    let apply: fn($as, $as) -> $as = $apply;
                    Effect::Write(apply(Bits::from_bits(old), Bits::from_bits(operand)).to_bits())
                }),
            )
            .audited()
            .at(Point::Write);
            match self.word() {
                Some(word) => Bits::from_bits(access(word, &METHOD, [operand.to_bits(), 0], [order; 2])),
                None => self.inner.$method(operand, order),
            }
        }
    )*};
}

macro_rules! atomic {
    ($name:ident $(<$param:ident>)? ($value:ty)) => {
        #[doc = concat!("As [`std::sync::atomic::", stringify!($name), "`].")]
        pub struct $name $(<$param>)? {
            pub(in crate::model) id: Id,
            inner: native::$name $(<$param>)?,
            /// Its first value, which code outside a check may have changed in `inner`.
            declared: native::$name $(<$param>)?,
        }

        impl $(<$param>)? $name $(<$param>)? {
            /// An atomic that holds `value`.
            #[must_use]
            pub const fn new(value: $value) -> Self {
                Self { id: Id::new(), inner: native::$name::new(value), declared: native::$name::new(value) }
            }

            /// As std's.
            #[track_caller]
            pub fn load(&self, order: Ordering) -> $value {
                // std's also for an ordering that it refuses, so that this panics as it does.
                match self.word().filter(|_| can_load(order)) {
                    Some(word) => Bits::from_bits(access(word, &LOAD, [0; 2], [order; 2])),
                    None => (self.id.described_value().filter(|_| can_load(order))).map_or_else(|| self.inner.load(order), Bits::from_bits),
                }
            }

            /// As std's.
            #[track_caller]
            pub fn store(&self, value: $value, order: Ordering) {
                match self.word().filter(|_| !matches!(order, Ordering::Acquire | Ordering::AcqRel)) {
                    Some(word) => _ = access(word, &STORE, [value.to_bits(), 0], [order; 2]),
                    None => self.inner.store(value, order),
                }
            }

            read_modify_writes!($value, $value, u64; swap: |_, new| new);

            /// As std's.
            #[track_caller]
            pub fn compare_exchange(
                &self, current: $value, new: $value, success: Ordering, failure: Ordering,
            ) -> Result<$value, $value> {
                let Some(word) = self.word().filter(|_| can_load(failure)) else {
                    return self.inner.compare_exchange(current, new, success, failure);
                };
                let old = access(word, &EXCHANGE, [current.to_bits(), new.to_bits()], [success, failure]);
                if old == current.to_bits() { Ok(current) } else { Err(Bits::from_bits(old)) }
            }

            /// As std's.
            #[track_caller]
            pub fn compare_exchange_weak(
                &self, current: $value, new: $value, success: Ordering, failure: Ordering,
            ) -> Result<$value, $value> {
                match self.word().filter(|_| can_load(failure)) {
                    None => self.inner.compare_exchange_weak(current, new, success, failure),
                    Some(word) if spurious::fails_exchange(Some(word), Location::caller()) => {
                        Err(Bits::from_bits(access(word, &FAIL_TO_EXCHANGE, [0; 2], [success, failure])))
                    }
                    Some(_) => self.compare_exchange(current, new, success, failure),
                }
            }

            /// As std's.
            #[deprecated(note = "use `compare_exchange` or `compare_exchange_weak`")]
            #[track_caller]
            pub fn compare_and_swap(&self, current: $value, new: $value, order: Ordering) -> $value {
                let failure = match order {
                    Ordering::Release => Ordering::Relaxed,
                    Ordering::AcqRel => Ordering::Acquire,
                    other => other,
                };
                let (Ok(old) | Err(old)) = self.compare_exchange(current, new, order, failure);
                old
            }

            /// As std's.
            #[track_caller]
            pub fn try_update(
                &self, set: Ordering, fetch: Ordering,
                mut change: impl FnMut($value) -> Option<$value>,
            ) -> Result<$value, $value> {
                let mut seen = self.load(fetch);
                while let Some(new) = change(seen) {
                    match self.compare_exchange_weak(seen, new, set, fetch) {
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

            /// A read that races with any store that is not ordered with it.
            #[track_caller]
            pub fn load_plainly(&self) -> $value {
                match self.word() {
                    Some(word) => Bits::from_bits(word.call(&rt::cells::RAW_READ, 0, Location::caller())),
                    // Relaxed: the caller says that nothing races with it.
                    None => self.inner.load(Ordering::Relaxed),
                }
            }

            /// A write that races with any access that is not ordered with it.
            #[track_caller]
            pub fn store_plainly(&self, value: $value) {
                match self.word() {
                    Some(word) => _ = word.call(&rt::cells::RAW_WRITE, value.to_bits(), Location::caller()),
                    // Relaxed: as above.
                    None => self.inner.store(value, Ordering::Relaxed),
                }
            }

            #[track_caller]
            fn final_value(&mut self) -> $value {
                self.id.claim(Location::caller());
                match self.word() {
                    Some(word) => Bits::from_bits(word.call(&LOAD_EXCLUSIVELY, 0, Location::caller())),
                    None => *self.inner.get_mut(),
                }
            }

            #[inline]
            pub(in crate::model) fn word(&self) -> Option<Word> {
                self.id.word_of(&|is_static| Fresh {
                    // Relaxed: within a check nothing writes to either.
                    value: if is_static { &self.declared } else { &self.inner }.load(Ordering::Relaxed).to_bits(),
                    notation: <$value>::NOTATION,
                    is_chain: false,
                })
            }
        }

        impl $(<$param>)? Default for $name $(<$param>)? {
            fn default() -> Self {
                Self::new(Bits::from_bits(0))
            }
        }

        impl $(<$param>)? From<$value> for $name $(<$param>)? {
            fn from(value: $value) -> Self {
                Self::new(value)
            }
        }

        impl $(<$param>)? fmt::Debug for $name $(<$param>)? {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                marks::begin_debug();
                // Relaxed: as std's.
                self.load(Ordering::Relaxed).fmt(f)
            }
        }
    };
}

fn can_load(order: Ordering) -> bool {
    !matches!(order, Ordering::Release | Ordering::AcqRel)
}

macro_rules! integers {
    ($notation:ident: $($name:ident($value:ty)),*) => {$(
        impl Bits for $value {
            const NOTATION: Notation = Notation::$notation;

            fn to_bits(self) -> u64 {
                self as u64
            }

            fn from_bits(bits: u64) -> Self {
                bits as Self
            }
        }

        atomic!($name($value));

        impl $name {
            read_modify_writes! {
                $value, $value, $value;
                fetch_add: <$value>::wrapping_add,
                fetch_sub: <$value>::wrapping_sub,
                fetch_max: <$value>::max,
                fetch_min: <$value>::min,
                fetch_and: |old, mask| old & mask,
                fetch_nand: |old, mask| !(old & mask),
                fetch_or: |old, mask| old | mask,
                fetch_xor: |old, mask| old ^ mask,
            }
        }
    )*};
}

integers!(Unsigned: AtomicU8(u8), AtomicU16(u16), AtomicU32(u32), AtomicU64(u64), AtomicUsize(usize));
integers!(Signed: AtomicI8(i8), AtomicI16(i16), AtomicI32(i32), AtomicI64(i64), AtomicIsize(isize));
atomic!(AtomicBool(bool));
atomic!(AtomicPtr<T>(*mut T));

impl AtomicBool {
    read_modify_writes! {
        bool, bool, bool;
        fetch_and: |old, mask| old & mask,
        fetch_nand: |old, mask| !(old & mask),
        fetch_or: |old, mask| old | mask,
        fetch_xor: |old, mask| old ^ mask,
    }

    /// As std's.
    #[track_caller]
    pub fn fetch_not(&self, order: Ordering) -> bool {
        self.fetch_xor(true, order)
    }
}

impl<T> AtomicPtr<T> {
    read_modify_writes! {
        *mut T, usize, usize;
        fetch_byte_add: usize::wrapping_add,
        fetch_byte_sub: usize::wrapping_sub,
        fetch_and: |old, mask| old & mask,
        fetch_or: |old, mask| old | mask,
        fetch_xor: |old, mask| old ^ mask,
    }

    /// As std's.
    #[track_caller]
    pub fn fetch_ptr_add(&self, count: usize, order: Ordering) -> *mut T {
        self.fetch_byte_add(count.wrapping_mul(size_of::<T>()), order)
    }

    /// As std's.
    #[track_caller]
    pub fn fetch_ptr_sub(&self, count: usize, order: Ordering) -> *mut T {
        self.fetch_byte_sub(count.wrapping_mul(size_of::<T>()), order)
    }
}

impl<T> fmt::Pointer for AtomicPtr<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // Relaxed: as std's.
        fmt::Pointer::fmt(&self.load(Ordering::Relaxed), f)
    }
}
