//! Shows the value under a lock or in a cell, in a trace.
//!
//! Those take any type, as std's do, and stable Rust cannot ask whether a type has `Debug`. So the
//! common types are listed. For any other, call [`note`](crate::model::note).

#![expect(
    unsafe_code,
    reason = "a value is read as the type that its id says it is"
)]

use std::any::TypeId;
use std::fmt::Debug;
use std::ops::{Deref, DerefMut};

use crate::model::rt::context::{describing, is_reported, with};

pub(super) fn text<T: ?Sized>(value: &T) -> Option<String> {
    // SAFETY: the pointer is to a value of that type.
    unsafe { text_at(typeid::of::<T>(), std::ptr::from_ref(value).cast()) }
}

/// # Safety
///
/// `value` must point to a borrowed value of the type `id`.
unsafe fn text_at(id: TypeId, value: *const ()) -> Option<String> {
    unsafe fn show<T: Debug + 'static>(id: TypeId, value: *const ()) -> Option<String> {
        // SAFETY: the id leaves out lifetimes, and none of the types below has any.
        (id == TypeId::of::<T>()).then(|| format!("{:?}", unsafe { &*value.cast::<T>() }))
    }
    macro_rules! known {
        ($($one:ty),*) => {
            [$(
                show::<$one>, show::<Option<$one>>, show::<Vec<$one>>,
                show::<($one, $one)>, show::<($one, u64)>, show::<($one, usize)>,
                show::<[$one; 2]>, show::<[$one; 3]>, show::<[$one; 4]>,
            )*]
        };
    }
    let known = known!(bool, u8, u32, u64, usize, i32, i64, f64, String);
    // SAFETY: the caller's promise.
    known.iter().find_map(|show| unsafe { show(id, value) })
}

/// std's guard. It shows its data beside the step that took the lock, and the one that frees it.
pub(super) struct Shown<G: Deref>(Option<G>);

impl<G: Deref> Shown<G> {
    #[inline]
    pub(super) fn new(guard: G) -> Self {
        describing(|labels, event| labels.events.extend(text(&*guard).map(|it| (event, it))));
        Self(Some(guard))
    }

    pub(super) fn into_inner(mut self) -> G {
        self.0.take().expect("it is taken only here")
    }
}

impl<G: Deref> Drop for Shown<G> {
    #[inline]
    fn drop(&mut self) {
        if is_reported()
            && let Some(guard) = &self.0
        {
            with(|state| state.me().unlocked_contents = text(&**guard));
        }
    }
}

impl<G: Deref> Deref for Shown<G> {
    type Target = G::Target;

    fn deref(&self) -> &G::Target {
        self.0.as_ref().expect("it is taken only at its end")
    }
}

impl<G: DerefMut> DerefMut for Shown<G> {
    fn deref_mut(&mut self) -> &mut G::Target {
        self.0.as_mut().expect("it is taken only at its end")
    }
}
