//! How a value is shared between threads.
//!
//! | Variant | Values | Writers | Whole snapshots | An add costs |
//! | --- | --- | --- | --- | --- |
//! | [`SingleWriter`] | [`Fixed`] | One | Yes | A few plain stores |
//! | [`Mutex`] | Any [`Value`] | Any number | Yes | A lock |
//! | [`Atomic`] | [`Numeric`] | Any number | **No** | Two read-modify-writes |
//! | [`Volatile`] | [`Numeric`] | One; a second **loses adds** | **No** | Two fenced stores |
//! | [`Plain`] | [`Numeric`] | One, and no other thread | | Two plain stores |
//!
//! Take [`SingleWriter`] if one thread adds, and [`Mutex`] otherwise. Each has `add`, `merge`,
//! `reset` and `snapshot`. Read the sum, the count and the average from one snapshot, so that
//! they belong together.
//!
//! [`Fixed`]: crate::value::Fixed
//! [`Numeric`]: crate::value::Numeric
//! [`Value`]: crate::value::Value

mod atomic;
mod mutex;
mod plain;
mod single_writer;
mod volatile;

pub use atomic::Atomic;
pub use mutex::Mutex;
pub use plain::Plain;
pub use single_writer::{Reader, SingleWriter};
pub use volatile::Volatile;

/// `new` for the default backend alone, so that it needs no annotation, and `Debug`.
macro_rules! new_and_debug {
    ($variant:ident, $bound:path) => {
        impl<V: $bound> $variant<V> {
            /// An accumulator at zero. For another backend, use [`Default`].
            #[must_use]
            pub fn new() -> Self {
                Self::default()
            }
        }

        impl<V: $bound + std::fmt::Debug, B: Backend> std::fmt::Debug for $variant<V, B> {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_tuple(stringify!($variant))
                    .field(&self.snapshot())
                    .finish()
            }
        }
    };
}
use new_and_debug;
